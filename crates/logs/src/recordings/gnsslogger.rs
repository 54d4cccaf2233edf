//! The text logs of Android's GnssLogger: records of several kinds, each described by a comment at the top.

use std::collections::HashMap;

use super::input::Input;
use super::lines::{self, Flaw, number};
use super::scan::{Scan, Stop, Topic};
use super::shape::Shape;

/// The columns of the milliseconds since 1970, in the versions that there have been.
const TIMES: [&str; 3] = ["(UTC)TimeInMs", "UnixTimeMillis", "utcTimeMillis"];
/// What a fix's columns are called here, since each version has other names for them.
const FIX: [(&str, &str); 6] = [
    ("Latitude", "latitude"),
    ("Longitude", "longitude"),
    ("Altitude", "altitude"),
    ("Speed", "speed"),
    ("Accuracy", "eph"),
    ("VerticalAccuracy", "epv"),
];

pub(super) fn is_log(head: &str) -> bool {
    head.lines().any(|line| line.starts_with("# Fix,Provider,"))
}

fn plain(name: &str) -> &str {
    let stem = ["Degrees", "Meters", "Mps"]
        .iter()
        .find_map(|unit| name.strip_suffix(unit))
        .unwrap_or(name);
    FIX.iter().find(|pair| pair.0 == stem).map_or(name, |pair| pair.1)
}

/// Each provider's fixes are a topic of their own, as in `Fix/gps`.
pub(super) fn read(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let (mut kinds, mut topics) = (HashMap::<String, Vec<String>>::new(), HashMap::new());
    lines::each(input, scan, &mut |line, scan| {
        let words: Vec<_> = line.trim_start_matches(['#', ' ']).split(',').map(str::trim).collect();
        if line.starts_with('#') {
            if words.len() > 2 && !words[0].contains(' ') && kinds.len() < 100 {
                kinds
                    .entry(words[0].into())
                    .or_insert_with(|| words[1..].iter().map(|name| plain(name).into()).collect());
            }
            return Ok(());
        }
        // Navigation messages and NMEA sentences have no time of their own.
        let Some((names, time)) = kinds.get(words[0]).and_then(|names| {
            Some((names, names.iter().position(|name| TIMES.contains(&&**name))?))
        }) else {
            return Ok(());
        };
        let milliseconds = number(words.get(time + 1).ok_or(Flaw::from("there is no time"))?)?;
        if words[0] == "Fix" && words.len() <= names.len() {
            return Err("a fix lacks some of its columns".into());
        }
        let name = if words[0] == "Fix" {
            format!("Fix/{}", words[1].to_lowercase())
        } else {
            words[0].into()
        };
        let topic = match topics.get(&name) {
            Some(&topic) => topic,
            None => {
                let shape =
                    Shape::of_numbers(&names.iter().map(String::as_str).collect::<Vec<_>>());
                let topic = scan.declare(Topic::plain(&name, "GnssLogger", Ok(shape)))?;
                *topics.entry(name).or_insert(topic)
            }
        };
        let values: Vec<_> = (1..=names.len())
            .map(|place| words.get(place).and_then(|word| word.parse().ok()).unwrap_or(f64::NAN))
            .collect();
        Ok(scan.deliver_numbers(topic, lines::stamp(milliseconds / 1e3), &values)?)
    })
}
