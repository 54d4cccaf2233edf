//! What the formats that are lines of text share.

use std::io::{BufRead, Read};

use super::input::{Input, damage};
use super::scan::{Scan, Stop};

const LONGEST_LINE: u64 = 1 << 20;

/// Why a line is of no use, or that the reading has to stop.
pub(super) enum Flaw {
    Line(String),
    Stop(Stop),
}

impl From<Stop> for Flaw {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<&str> for Flaw {
    fn from(cause: &str) -> Self {
        Self::Line(cause.into())
    }
}

/// Hands on each line that is not empty. Damaged ones are left out with a warning, and so is a last one that was cut short.
pub(super) fn each(
    input: &mut Input,
    scan: &mut Scan,
    take: &mut dyn FnMut(&str, &mut Scan) -> Result<(), Flaw>,
) -> Result<(), Stop> {
    let length = input.length;
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .build(input);
    let (mut text, mut line, mut place) = (std::io::BufReader::new(text), String::new(), 0);
    let (mut damaged, mut first) = (0, None);
    for number in 1_u64.. {
        line.clear();
        match text.by_ref().take(LONGEST_LINE).read_line(&mut line)? as u64 {
            0 => break,
            LONGEST_LINE => {
                return Err(
                    damage(format!("line {number} is longer than {LONGEST_LINE} bytes")).into()
                );
            }
            count => place += count,
        }
        scan.reach(place, length)?;
        // Some files end their lines with a carriage return alone.
        for part in line.split('\r').map(str::trim).filter(|part| !part.is_empty()) {
            match take(part, scan) {
                Err(Flaw::Stop(stop)) => return Err(stop),
                Err(Flaw::Line(_)) if line.ends_with(part) => scan.is_unfinished = true,
                Err(Flaw::Line(cause)) => {
                    (damaged, first) = (damaged + 1, first.or(Some((number, cause))))
                }
                Ok(()) => {}
            }
        }
    }
    if let Some((number, cause)) = first {
        scan.warn(&format!(
            "{damaged} line(s) were left out, the first line {number}, where {cause}"
        ));
    }
    Ok(())
}

pub(super) fn number(word: &str) -> Result<f64, Flaw> {
    word.trim().parse().map_err(|_| Flaw::Line(format!("`{:.40}` is not a number", word.trim())))
}

/// Seconds as nanoseconds, by way of whole microseconds, which a Unix time in double precision still holds.
pub(super) fn stamp(seconds: f64) -> Option<i64> {
    seconds.is_finite().then(|| ((seconds * 1e6).round() as i64).checked_mul(1000)).flatten()
}
