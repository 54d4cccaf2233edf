//! NMEA 0183 logs: the sentences GGA and RMC, from any talker.

use std::io::{BufRead, Read};

use super::input::Input;
use super::scan::{Scan, Stop, Topic};
use super::shape::Shape;
use crate::logs::{SECOND, nanoseconds};

const DAY: i64 = 86_400 * SECOND;
const KNOT: f64 = 1852.0 / 3600.0;
const LONGEST_LINE: u64 = 1 << 12;
/// Fixes wait for a date, but not beyond this many.
const MOST_WAITING: usize = 100_000;

/// Each sentence on a line, without its `$` and its checksum; or none, if that is wrong or missing.
pub(super) fn sentences(line: &str) -> impl Iterator<Item = Option<&str>> {
    line.split('$').skip(1).map(|sentence| {
        let (body, rest) = sentence.split_once('*')?;
        let sum = u8::from_str_radix(rest.get(..2)?, 16).ok()?;
        let is_addressed = body.split(',').next().is_some_and(|name| {
            name.len() >= 4 && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
        });
        (is_addressed && body.bytes().fold(0, |sum, byte| sum ^ byte) == sum).then_some(body)
    })
}

fn number(field: &str) -> f64 {
    field.parse().unwrap_or(f64::NAN)
}

/// `hhmmss.ss` in nanoseconds.
fn time_of_day(field: &str) -> Option<i64> {
    let part = |place: usize| field.get(place..place + 2)?.parse::<u8>().ok().map(i64::from);
    let second =
        nanoseconds(field.get(4..)?, SECOND).filter(|second| (0..61 * SECOND).contains(second))?;
    Some((3600 * part(0)? + 60 * part(2)?) * SECOND + second)
}

/// The start of the day `ddmmyy`. GPS began in 1980.
fn midnight(field: &str) -> Option<i64> {
    let part = |place: usize| field.get(place..place + 2)?.parse::<i8>().ok();
    let year = i16::from(part(4)?);
    let date =
        jiff::civil::Date::new(year + if year < 80 { 2000 } else { 1900 }, part(2)?, part(0)?)
            .ok()?;
    Some(jiff::tz::Offset::UTC.to_timestamp(date.into()).ok()?.as_second() * SECOND)
}

/// `ddmm.mm` and its hemisphere, in degrees.
fn degrees(field: &str, side: &str) -> Option<f64> {
    let split = field.find('.').unwrap_or(field.len()).checked_sub(2)?;
    let size =
        field.get(..split)?.parse::<f64>().ok()? + field.get(split..)?.parse::<f64>().ok()? / 60.0;
    ["N", "E", "S", "W"]
        .iter()
        .position(|own| *own == side)
        .map(|side| if side < 2 { size } else { -size })
}

/// The instant with this time of day that is nearest to another.
fn nearest(time_of_day: i64, other: i64) -> i64 {
    other + (time_of_day - other + DAY / 2).rem_euclid(DAY) - DAY / 2
}

#[derive(Default)]
struct Receiver {
    /// The time of the last RMC that had a fix, or of the last fix since.
    now: Option<i64>,
    /// The GGA sentences since that RMC, each with its time of day.
    waiting: Vec<(i64, [f64; 6])>,
    is_dated: bool,
}

impl Receiver {
    /// Dates the fixes that wait by the RMC before them or the one after, whichever is nearer.
    fn release(&mut self, next: Option<i64>, topic: usize, scan: &mut Scan) -> Result<(), Stop> {
        let mut later = next;
        let step = |fix: &(i64, _)| {
            let before = later?;
            later = Some(nearest(fix.0, before));
            later.map(|time| (time, (time - next.unwrap_or(time)).abs()))
        };
        let mut backwards: Vec<_> = self.waiting.iter().rev().map(step).collect();
        let last = self.now;
        for (time_of_day, values) in std::mem::take(&mut self.waiting) {
            let forwards = self.now.map(|now| nearest(time_of_day, now));
            let distance = forwards.zip(last).map_or(i64::MAX, |(time, last)| (time - last).abs());
            let time = backwards.pop().flatten().filter(|own| own.1 < distance).map(|own| own.0);
            self.now = time.or(forwards).or(Some(time_of_day));
            scan.deliver_numbers(topic, self.now, &values)?;
        }
        self.is_dated |= next.is_some();
        self.now = next.or(self.now);
        Ok(())
    }
}

pub(super) fn read(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let mut declare = |name, fields: &[&str]| {
        scan.declare(Topic::plain(name, "NMEA", Ok(Shape::of_numbers(fields))))
    };
    let gga =
        declare("GGA", &["latitude", "longitude", "altitude", "quality", "satellites", "hdop"])?;
    let rmc = declare("RMC", &["latitude", "longitude", "speed", "course"])?;
    let (mut receiver, mut line, mut count, mut bad) = (Receiver::default(), Vec::new(), 0, (0, 0));
    while input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
        scan.reach(input.place, input.length)?;
        let (text, is_ended) = (String::from_utf8_lossy(&line), line.ends_with(b"\n"));
        for body in sentences(if text.starts_with('#') { "" } else { &text }) {
            let fields: Vec<_> = body.iter().flat_map(|body| body.split(',')).collect();
            match (fields.first().and_then(|name| name.get(2..)), &fields[..]) {
                (_, []) if !is_ended && input.left() == 0 => scan.is_unfinished = true,
                (_, []) => bad = (bad.0 + 1, if bad.0 == 0 { count + 1 } else { bad.1 }),
                (
                    Some("GGA"),
                    [
                        _,
                        time,
                        latitude,
                        north,
                        longitude,
                        east,
                        quality,
                        satellites,
                        hdop,
                        altitude,
                        ..,
                    ],
                ) if number(quality) > 0.0 => {
                    let fix = || {
                        let [altitude, quality, satellites, hdop] =
                            [altitude, quality, satellites, hdop].map(|field| number(field));
                        Some((
                            time_of_day(time)?,
                            [
                                degrees(latitude, north)?,
                                degrees(longitude, east)?,
                                altitude,
                                quality,
                                satellites,
                                hdop,
                            ],
                        ))
                    };
                    receiver.waiting.extend(fix());
                }
                (
                    Some("RMC"),
                    [name, time, "A", latitude, north, longitude, east, speed, course, date, ..],
                ) if !name.starts_with('P') => {
                    let fix = || {
                        Some((
                            midnight(date)? + time_of_day(time)?,
                            degrees(latitude, north)?,
                            degrees(longitude, east)?,
                        ))
                    };
                    if let Some((time, latitude, longitude)) = fix() {
                        receiver.release(Some(time), gga, scan)?;
                        scan.deliver_numbers(
                            rmc,
                            Some(time),
                            &[latitude, longitude, KNOT * number(speed), number(course)],
                        )?;
                    }
                }
                _ => {}
            }
        }
        if receiver.waiting.len() >= MOST_WAITING {
            receiver.release(None, gga, scan)?;
        }
        count += u64::from(is_ended);
        line.clear();
    }
    receiver.release(None, gga, scan)?;
    if bad.0 > 0 {
        scan.warn(&format!(
            "{} sentence(s) with a bad or missing checksum were left out, the first on line {}",
            bad.0, bad.1
        ));
    }
    if !receiver.is_dated && receiver.now.is_some() {
        scan.warn("no RMC sentence gives a date, so its times count from midnight");
    }
    Ok(())
}
