//! The logs of the Carnegie Mellon robot navigation toolkit (CARMEN): odometry and scans, one on each line.

use std::collections::HashMap;
use std::f64::consts::{FRAC_PI_2, PI};

use super::input::Input;
use super::lines::{self, Flaw, number, stamp};
use super::scan::{Scan, Stop, Topic};
use super::shape::{Scalar, Shape};

const POSE: [&str; 3] = ["x", "y", "theta"];
const SCAN: [&str; 5] = ["angle_min", "angle_increment", "range_min", "range_max", "ahead"];
/// The SICK scanners of these logs give a little over this when they see nothing.
const USUAL_REACH: f64 = 80.0;

pub(super) fn is_log(head: &str) -> bool {
    let is_record = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        words.len() > 8
            && ["ODOM", "FLASER", "ROBOTLASER1"].contains(&words[0])
            && words[words.len() - 2].parse::<f64>().is_err()
    };
    head.starts_with("# CARMEN Logfile") || head.lines().any(is_record)
}

fn scan_shape() -> Shape {
    let double = || Shape::Number(Scalar::Double);
    let ranges = ("ranges".into(), Shape::List(double().into(), None));
    Shape::Record(SCAN.map(|name| (name.into(), double())).into_iter().chain([ranges]).collect())
}

/// Splits off a count and as many numbers.
fn counted(values: &[f64]) -> Result<(&[f64], &[f64]), Flaw> {
    let parts =
        values.split_first().and_then(|(&count, rest)| rest.split_at_checked(count as usize));
    parts.ok_or("there are fewer ranges than it counts".into())
}

/// A scan gives the odometry at its own time too, as `scan_odom`.
pub(super) fn read(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let (mut topics, mut reach) = (HashMap::new(), USUAL_REACH);
    lines::each(input, scan, &mut |line, scan| {
        let words: Vec<_> = line.split_whitespace().collect();
        if let ["PARAM", "robot_front_laser_max", value, ..] = words[..] {
            reach = number(value)?;
        }
        let name = match words[0] {
            "ODOM" => "odom",
            "TRUEPOS" => "truth",
            "FLASER" | "ROBOTLASER1" => "front_laser",
            _ => return Ok(()),
        };
        let [_, values @ .., time, _, _] = &words[..] else {
            return Err("there is no time".into());
        };
        let (values, time) = (
            values.iter().map(|word| number(word)).collect::<Result<Vec<_>, _>>()?,
            stamp(number(time)?),
        );
        let mut topic = |name: &'static str, scan: &mut Scan| match topics.get(name) {
            Some(&topic) => Ok(topic),
            None => {
                let shape =
                    if name == "front_laser" { scan_shape() } else { Shape::of_numbers(&POSE) };
                scan.declare(Topic::plain(name, "CARMEN", Ok(shape)))
                    .map(|topic| *topics.entry(name).or_insert(topic))
            }
        };
        let (geometry, ranges, poses) = match (words[0], &values[..]) {
            ("FLASER", values) => {
                let (ranges, poses) = counted(values)?;
                // Half a turn has 181 or 361 rays, of which some drivers leave out the last.
                ([-FRAC_PI_2, PI / (ranges.len() & !1).max(1) as f64, 0.0, reach], ranges, poses)
            }
            ("ROBOTLASER1", [_, first, _, step, reach, _, _, rest @ ..]) => {
                let (ranges, rest) = counted(rest)?;
                ([*first, *step, 0.0, reach.min(USUAL_REACH)], ranges, counted(rest)?.1)
            }
            ("ODOM" | "TRUEPOS", [x, y, theta, _, _, _]) => {
                let topic = topic(name, scan)?;
                return Ok(scan.deliver_numbers(topic, time, &[*x, *y, *theta])?);
            }
            _ => return Err("there are too few or too many numbers".into()),
        };
        let &[laser_x, laser_y, _, x, y, theta, ..] = poses else {
            return Err("a scan lacks its poses".into());
        };
        let odometry = topic("scan_odom", scan)?;
        scan.deliver_numbers(odometry, time, &[x, y, theta])?;
        // A log whose laser poses were corrected afterwards has them in another frame.
        let ahead = Some((laser_x - x) * theta.cos() + (laser_y - y) * theta.sin())
            .filter(|_| (laser_x - x).hypot(laser_y - y) < 1.0);
        let numbers = |values: &[f64]| {
            values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>()
        };
        let bytes = [
            numbers(&geometry),
            numbers(&[ahead.unwrap_or(f64::NAN)]),
            (ranges.len() as u32).to_le_bytes().into(),
            numbers(ranges),
        ]
        .concat();
        let topic = topic(name, scan)?;
        Ok(scan.deliver(topic, time, &bytes)?)
    })
}
