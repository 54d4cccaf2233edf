//! NMEA 0183 logs: the fixes of GGA, GNS, GLL and RMC, and the dates of RMC and ZDA, from any talker.

use std::io::{BufRead, Read};

use super::input::Input;
use super::scan::{Scan, Stop, Topic};
use super::shape::Shape;
use crate::logs::{SECOND, nanoseconds};

const DAY: i64 = 86_400 * SECOND;
const KNOT: f64 = 1852.0 / 3600.0;
const LONGEST_SENTENCE: u64 = 1 << 12;
/// Fixes wait for a date, but not beyond this many.
const MOST_WAITING: usize = 100_000;

/// The sentences that give fixes, each with the fields of its topic.
const TOPICS: [(&str, &[&str]); 4] = [
    ("GGA", &["latitude", "longitude", "altitude", "quality", "satellites", "hdop"]),
    ("RMC", &["latitude", "longitude", "speed", "course"]),
    ("GNS", &["latitude", "longitude", "altitude", "satellites", "hdop"]),
    ("GLL", &["latitude", "longitude"]),
];

/// The fields of the sentence that follows a `$`, if its checksum is right.
fn body(text: &[u8]) -> Option<&str> {
    let (body, rest) = text.split_at(memchr::memchr(b'*', text)?);
    let sum = u8::from_str_radix(str::from_utf8(rest.get(1..3)?).ok()?, 16).ok()?;
    let name = body.split(|&byte| byte == b',').next()?;
    let is_sound = name.len() >= 4
        && name.iter().all(u8::is_ascii_alphanumeric)
        && body.iter().fold(0, |sum, byte| sum ^ byte) == sum;
    str::from_utf8(body).ok().filter(|_| is_sound)
}

/// The last line of some text, if a line ends in it.
fn last_line(text: &[u8]) -> Option<&[u8]> {
    memchr::memrchr2(b'\n', b'\r', text).map(|end| &text[end + 1..])
}

/// Whether this start of a line makes the rest a comment. A binary message may hold a `#` by chance.
fn is_comment(start: &[u8]) -> bool {
    start.starts_with(b"#") && !start.iter().any(|byte| byte.is_ascii_control() && *byte != b'\t')
}

/// Whether a file that begins in this way is a receiver's log, and does not only mention a sentence.
pub(super) fn is_log(head: &[u8]) -> bool {
    memchr::memchr_iter(b'$', head).any(|start| {
        let before = last_line(&head[..start]).unwrap_or(&head[..start]);
        let is_fix = |body: &str| TOPICS.iter().any(|topic| body.get(2..5) == Some(topic.0));
        let is_logged = !is_comment(before) && !before.ends_with(b"\"");
        body(&head[start + 1..]).is_some_and(|body| before.is_empty() || is_logged && is_fix(body))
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

/// The start of a day. GPS began in 1980, which settles a year of two digits.
fn midnight(day: &str, month: &str, year: &str) -> Option<i64> {
    let year = match year.parse::<i16>().ok()? {
        year @ 0..80 => year + 2000,
        year @ 80..100 => year + 1900,
        year @ 1980..2200 => year,
        _ => return None,
    };
    let date = jiff::civil::Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()?;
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

/// What one sentence says.
#[derive(Default)]
struct Sentence {
    time_of_day: i64,
    midnight: Option<i64>,
    /// Its place in `TOPICS`, and its values.
    fix: Option<(usize, Vec<f64>)>,
    /// Whether its fix was typed in or simulated, and so is no measurement.
    is_made_up: bool,
}

impl Sentence {
    fn new(body: &str) -> Option<Self> {
        let fields: Vec<_> = body.split(',').collect();
        let field = |index: usize| fields.get(index).copied().unwrap_or_default();
        let kind = field(0).get(2..).filter(|_| !body.starts_with('P'))?;
        let time_of_day = time_of_day(field(if kind == "GLL" { 5 } else { 1 }))?;
        let value = |index| number(field(index));
        // Each gives the place of its latitude, its other values, and a letter for its mode.
        let (first, rest, mode) = match kind {
            "ZDA" => {
                let midnight = midnight(field(2), field(3), field(4));
                return Some(Self { time_of_day, midnight, ..Self::default() });
            }
            "GGA" if value(6) > 0.0 => {
                let mode = if ["7", "8"].contains(&field(6)) { "M" } else { "A" };
                (2, [9, 6, 7, 8].map(value).into(), mode)
            }
            "RMC" if field(2) == "A" => (3, vec![KNOT * value(7), value(8)], field(12)),
            "GNS" => (2, [9, 7, 8].map(value).into(), field(6)),
            "GLL" if field(6) == "A" => (1, Vec::new(), field(7)),
            _ => return None,
        };
        let date = |date: &str| midnight(date.get(..2)?, date.get(2..4)?, date.get(4..6)?);
        let midnight = if kind == "RMC" { Some(date(field(9))?) } else { None };
        let [latitude, longitude] =
            [first, first + 2].map(|own| degrees(field(own), field(own + 1)));
        let values = [latitude?, longitude?].into_iter().chain(rest).collect();
        // GNS has a letter for each constellation. Sentences from before version 2.3 have none.
        let is_measured = mode.is_empty() || mode.contains(|letter| !"NMS".contains(letter));
        let fix = TOPICS.iter().position(|topic| topic.0 == kind).filter(|_| is_measured);
        let is_made_up = !is_measured && mode.contains(['M', 'S']);
        Some(Self { time_of_day, midnight, fix: fix.zip(Some(values)), is_made_up })
    }
}

#[derive(Default)]
struct Receiver {
    /// The time of the last sentence that had a date, or of the last fix since.
    now: Option<i64>,
    /// The fixes since that sentence, each with its time of day and its topic.
    waiting: Vec<(i64, usize, Vec<f64>)>,
    is_dated: bool,
}

impl Receiver {
    /// Dates the fixes that wait by the date before them or the one after, whichever is nearer.
    fn release(&mut self, next: Option<i64>, scan: &mut Scan) -> Result<(), Stop> {
        let mut later = next;
        let step = |fix: &(i64, _, _)| {
            let before = later?;
            later = Some(nearest(fix.0, before));
            later.map(|time| (time, (time - next.unwrap_or(time)).abs()))
        };
        let mut backwards: Vec<_> = self.waiting.iter().rev().map(step).collect();
        let last = self.now;
        for (time_of_day, topic, values) in std::mem::take(&mut self.waiting) {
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

/// A sentence begins at any `$`, since receivers mix binary messages in and end their lines in every way.
pub(super) fn read(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let declare = |scan: &mut Scan, kind: usize| {
        scan.declare(Topic::plain(TOPICS[kind].0, "NMEA", Ok(Shape::of_numbers(TOPICS[kind].1))))
    };
    let mut topics = [Some(declare(scan, 0)?), Some(declare(scan, 1)?), None, None];
    let (mut receiver, mut text) = (Receiver::default(), Vec::new());
    let (mut line, mut bad, mut made_up) = (1, (0, 0), 0);
    let (mut is_sentence, mut in_comment, mut is_first) = (false, false, true);
    while input.by_ref().take(LONGEST_SENTENCE).read_until(b'$', &mut text)? > 0 {
        scan.reach(input.place, input.length)?;
        match (is_sentence && !in_comment).then(|| body(&text)) {
            None => {}
            Some(None) if last_line(&text).is_none() && input.left() == 0 => {
                scan.is_unfinished = true
            }
            Some(None) => bad = (bad.0 + 1, if bad.0 == 0 { line } else { bad.1 }),
            Some(Some(body)) => {
                let sentence = Sentence::new(body).unwrap_or_default();
                made_up += u64::from(sentence.is_made_up);
                if let Some((kind, values)) = sentence.fix {
                    let topic = topics[kind].map_or_else(|| declare(scan, kind), Ok)?;
                    topics[kind] = Some(topic);
                    receiver.waiting.push((sentence.time_of_day, topic, values));
                }
                let time = sentence.midnight.map(|midnight| midnight + sentence.time_of_day);
                if time.is_some() || receiver.waiting.len() >= MOST_WAITING {
                    receiver.release(time, scan)?;
                }
            }
        }
        let start = last_line(&text).or(std::mem::take(&mut is_first).then_some(&text));
        (is_sentence, in_comment) = (text.ends_with(b"$"), start.map_or(in_comment, is_comment));
        line += memchr::memchr_iter(b'\n', &text).count();
        text.clear();
    }
    receiver.release(None, scan)?;
    if bad.0 > 0 {
        scan.warn(&format!(
            "{} sentence(s) with a bad or missing checksum were left out, the first on line {}",
            bad.0, bad.1
        ));
    }
    if made_up > 0 {
        scan.warn(&format!("{made_up} fix(es) that were typed in or simulated were left out"));
    }
    if !receiver.is_dated && receiver.now.is_some() {
        scan.warn("no RMC or ZDA sentence gives a date, so its times count from midnight");
    }
    Ok(())
}
