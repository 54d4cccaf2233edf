//! RTKLIB's `.pos`: a solution on each line, under a header whose last line names the columns.

use super::input::{Input, damage};
use super::lines::{self, Flaw, number, stamp};
use super::scan::{Scan, Stop, Topic};
use super::shape::Shape;
use crate::logs::TimeReader;

/// The Unix time at which GPS weeks begin, and their length.
const GPS_EPOCH: f64 = 315_964_800.0;
const WEEK: f64 = 604_800.0;

/// The names after the time's, if this is the line that has them.
fn headings(line: &str) -> Option<Vec<&str>> {
    let mut words = line.strip_prefix('%')?.split([' ', ',', '\t']).filter(|word| !word.is_empty());
    words.next().filter(|clock| ["GPST", "UTC", "JST"].contains(clock))?;
    Some(words.collect()).filter(|names: &Vec<_>| names.contains(&"Q") && names.contains(&"ns"))
}

pub(super) fn is_log(head: &str) -> bool {
    head.lines().any(|line| headings(line.trim()).is_some())
}

/// The times stay on the clock that the file has them on.
pub(super) fn read(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let (mut solution, mut clock) = (None, TimeReader::new("", None, None));
    lines::each(input, scan, &mut |line, scan| {
        if let Some(names) = headings(line) {
            if !["latitude(deg)", "e-baseline(m)"].contains(&names[0]) {
                return Err(Stop::from(damage(format!("its positions are given as `{}`; export them as latitude and longitude in degrees", names[0]))).into());
            }
            let plain = |name: &&str| match name.split('(').next().unwrap_or_default() {
                "e-baseline" => "x".to_owned(),
                "n-baseline" => "y".to_owned(),
                "u-baseline" => "z".to_owned(),
                name => name.to_owned(),
            };
            let names: Vec<_> = names.iter().map(plain).collect();
            let shape = Shape::of_numbers(&names.iter().map(String::as_str).collect::<Vec<_>>());
            solution =
                Some((scan.declare(Topic::plain("position", "RTKLIB", Ok(shape)))?, names.len()));
        }
        let Some((topic, count)) = solution.filter(|_| !line.starts_with('%')) else {
            return Ok(());
        };
        let words: Vec<_> = line.split([' ', ',', '\t']).filter(|word| !word.is_empty()).collect();
        let [day, time, values @ ..] = &words[..] else { return Err("there is no time".into()) };
        if values.len() != count {
            return Err(Flaw::Line(format!(
                "there are {} numbers for {count} columns",
                values.len()
            )));
        }
        let time = match number(day) {
            Ok(week) => stamp(GPS_EPOCH + week * WEEK + number(time)?),
            Err(_) => Some(clock.read(&format!("{day} {time}")).map_err(Flaw::Line)?),
        };
        let values = values.iter().map(|word| number(word)).collect::<Result<Vec<_>, _>>()?;
        Ok(scan.deliver_numbers(topic, time, &values)?)
    })
}
