//! Time stamps: read into whole nanoseconds with no digit lost, and written back in the log's form.

use jiff::tz::Offset;

use super::cells::Decimal;
use super::dates;
use super::dates::DAY;
use super::units::Unit;

pub const SECOND: i64 = 1_000_000_000;

/// A decimal number of `unit`s, to the nearest nanosecond.
pub(crate) fn nanoseconds(text: &str, unit: i64) -> Option<i64> {
    plain_nanoseconds(text.as_bytes(), unit).or_else(|| any_nanoseconds(text, unit))
}

/// The usual case, in 64 bits: digits and at most one point, in a unit that is a power of ten.
#[inline]
fn plain_nanoseconds(text: &[u8], unit: i64) -> Option<i64> {
    const POWERS: [i64; 10] =
        [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, SECOND];
    let (mut digits, mut point) = (0u64, text.len());
    for (index, &byte) in text.iter().enumerate().take(19) {
        match byte {
            b'0'..=b'9' => digits = 10 * digits + u64::from(byte - b'0'),
            b'.' if point == text.len() && index > 0 => point = index,
            _ => return None,
        }
    }
    let places = POWERS
        .iter()
        .rposition(|&power| power == unit)?
        .checked_sub(text.len().saturating_sub(point + 1))?;
    i64::try_from(digits)
        .ok()
        .filter(|_| (1..=19).contains(&text.len()))?
        .checked_mul(POWERS[places])
}

fn any_nanoseconds(text: &str, unit: i64) -> Option<i64> {
    let (negative, text) = text
        .strip_prefix('-')
        .map_or((false, text.strip_prefix('+').unwrap_or(text)), |rest| (true, rest));
    let (mut digits, mut exponent, mut count, mut pointed) = (0u128, 0i32, 0, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' if digits < 10u128.pow(23) => {
                (digits, exponent, count) = (
                    10 * digits + u128::from(byte - b'0'),
                    exponent - i32::from(pointed),
                    count + 1,
                );
            }
            b'0'..=b'9' => exponent += i32::from(!pointed),
            b'.' if !pointed => pointed = true,
            b'e' | b'E' => {
                exponent += i32::from(text[index + 1..].parse::<i16>().ok()?);
                break;
            }
            _ => return None,
        }
    }
    let scale = 10u128.checked_pow(exponent.unsigned_abs());
    let size = digits.checked_mul(unit as u128)?;
    let size = if exponent >= 0 {
        size.checked_mul(scale?)?
    } else {
        scale.map_or(0, |scale| size.saturating_add(scale / 2) / scale)
    };
    i64::try_from(size).ok().filter(|_| count > 0).map(|size| if negative { -size } else { size })
}

/// How a log writes its times.
#[derive(Clone, Debug, PartialEq)]
pub enum TimeForm {
    /// With the nanoseconds in its unit.
    Number(i64),
    Date(String, Offset),
}

impl Default for TimeForm {
    fn default() -> Self {
        Self::Number(SECOND)
    }
}

impl TimeForm {
    pub fn write(&self, time: i64, out: &mut Vec<u8>) {
        let unit = match self {
            Self::Number(unit) => unit.unsigned_abs(),
            Self::Date(format, offset) => {
                // A time between the log's own stamps may need more digits than its format has.
                let own = dates::write(format, *offset, time).filter(|text| {
                    dates::parse(format, text).is_some_and(|read| {
                        time.wrapping_sub(read.0) % dates::period(format).unwrap_or(DAY) == 0
                    })
                });
                let text = own
                    .or_else(|| dates::write("%Y-%m-%dT%H:%M:%S%.f%:z", *offset, time))
                    .unwrap_or_default();
                return super::writer::push_text(&text, out);
            }
        };
        out.extend((time < 0).then_some(b'-'));
        out.extend_from_slice(itoa::Buffer::new().format(time.unsigned_abs() / unit).as_bytes());
        let (mut rest, mut place) = (time.unsigned_abs() % unit, unit);
        out.extend((rest > 0).then_some(b'.'));
        while rest > 0 && place > 0 {
            out.push(b'0' + (10 * rest / unit) as u8);
            (rest, place) = (10 * rest % unit, place / 10);
        }
    }

    pub fn text(&self, time: i64) -> String {
        let mut out = Vec::new();
        self.write(time, &mut out);
        String::from_utf8_lossy(&out).trim_matches('"').into()
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Number(unit) => [(SECOND, "s"), (1_000_000, "ms"), (1000, "us"), (1, "ns")]
                .iter()
                .find(|known| known.0 == *unit)
                .map_or_else(|| format!("{} s", *unit as f64 / 1e9), |known| known.1.into()),
            Self::Date(format, _) => format!("dates as {format}"),
        }
    }
}

/// Reads one column of times, settling their form on the first.
#[derive(Clone, Debug, Default)]
pub struct TimeReader {
    pub form: Option<TimeForm>,
    /// Whether the unit was only assumed to be seconds.
    pub assumed: bool,
    /// Whether the unit was taken from the size of a Unix time.
    pub(super) is_by_size: bool,
    pub(super) decimal: Decimal,
    /// Whether the user gave the format.
    fixed: bool,
    pub(super) month_first: bool,
    /// Set when a date can only be read with the month first.
    pub(super) needs_month_first: bool,
    /// Whether every date so far could also be read with day and month swapped.
    swappable: bool,
    first: Option<i64>,
    last: Option<i64>,
    several_days: bool,
}

impl TimeReader {
    pub fn new(name: &str, unit: Option<&Unit>, format: Option<&str>) -> Self {
        let words: Vec<_> = name.split(|letter: char| !letter.is_alphanumeric()).collect();
        let named = words
            .last()
            .and_then(|word| Unit::parse(word))
            .filter(|unit| unit.quantity == "time" && unit.factor <= 1.0);
        let unit = unit
            .cloned()
            .or(named)
            .map(|unit| TimeForm::Number(((unit.factor * 1e9).round() as i64).max(1)));
        let form = format.map(|format| TimeForm::Date(format.into(), Offset::UTC)).or(unit);
        Self { form, fixed: format.is_some(), swappable: format.is_none(), ..Self::default() }
    }

    #[inline]
    pub fn read(&mut self, text: &str) -> Result<i64, String> {
        if let Some(TimeForm::Number(unit)) = self.form
            && let Some(time) =
                self.decimal.normalise(text).and_then(|text| nanoseconds(&text, unit))
        {
            return Ok(time);
        }
        self.read_slowly(text)
    }

    fn read_slowly(&mut self, text: &str) -> Result<i64, String> {
        let number = super::cells::number(text).filter(|_| !self.fixed);
        match (&self.form, number) {
            (None, Some(value)) => {
                // Only a Unix time this century is so large.
                let unit = [(1e17, 1), (1e14, 1000), (1e11, 1_000_000)]
                    .into_iter()
                    .find(|scale| (3.0 * scale.0..40.0 * scale.0).contains(&value));
                self.form = Some(TimeForm::Number(unit.map_or(SECOND, |scale| scale.1)));
                self.is_by_size = (3e8..4e9).contains(&value) || unit.is_some();
                self.assumed = !self.is_by_size;
                self.read(text)
            }
            (Some(TimeForm::Number(_)), Some(_)) => Err(format!(
                "the time `{text}` is out of range, or mixes decimal marks; give its `unit`"
            )),
            _ => self.read_date(text).ok_or_else(|| {
                let start: String = text.chars().take(60).flat_map(char::escape_debug).collect();
                format!("`{start}` is not a time that matches the rest; {}", dates::advice(text))
            }),
        }
    }

    #[inline]
    pub(super) fn is_leap_second(&self, text: &str) -> bool {
        !matches!(self.form, Some(TimeForm::Number(_))) && text.contains(":59:60")
    }

    /// Lets times of day run on from this time, as after a checkpoint.
    pub fn follow(&mut self, time: i64) {
        self.last = Some(time);
    }

    fn read_date(&mut self, text: &str) -> Option<i64> {
        // A spreadsheet drops the leading zero of hhmmss.
        let is_packed =
            matches!(&self.form, Some(TimeForm::Date(format, _)) if format.starts_with("%H%M%S"));
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        let text = &format!(
            "{}{text}",
            "0".repeat(if is_packed && digits > 0 { 6usize.saturating_sub(digits) } else { 0 })
        )[..];
        let text = &*match text.rsplit_once(',') {
            Some((head, tail))
                if head.contains(':')
                    && tail.starts_with(|letter: char| letter.is_ascii_digit()) =>
            {
                format!("{head}.{tail}").into()
            }
            _ => std::borrow::Cow::from(text),
        };
        let known = if let Some(TimeForm::Date(format, _)) = &self.form {
            Some(format.as_str())
        } else {
            None
        };
        let (mut time, offset) = match known.and_then(|format| dates::parse(format, text)) {
            Some(read) => read,
            None if self.fixed || known.is_none() && self.form.is_some() => return None,
            None => {
                let Some(format) = dates::detect(text, self.month_first) else {
                    self.needs_month_first =
                        !self.month_first && dates::detect(text, true).is_some();
                    return None;
                };
                known
                    .is_none_or(|known| known.contains("%Y") == format.contains("%Y"))
                    .then_some(())?;
                let read = dates::parse(&format, text)?;
                self.form.get_or_insert(TimeForm::Date(format, read.1));
                read
            }
        };
        let Some(TimeForm::Date(format, zone)) = &mut self.form else { return None };
        if self.first.is_none() {
            *zone = offset;
        }
        // A time of day alone runs on past midnight.
        if let Some((period, last)) = dates::period(format).zip(self.last) {
            let turns = last.checked_sub(time)?.checked_add(period / 2)?.div_euclid(period);
            time = time.checked_add(turns.checked_mul(period)?)?;
        }
        self.first.get_or_insert(time);
        self.swappable = self.swappable
            && ["%d/%m", "%d-%m"].iter().any(|start| format.starts_with(start))
            && dates::detect(text, true).is_some();
        self.several_days |=
            self.first.is_some_and(|first| first.div_euclid(DAY) != time.div_euclid(DAY));
        self.last = Some(time);
        Some(time)
    }

    /// Within one day the order of day and month changes no interval.
    pub(super) fn is_ambiguous(&self) -> bool {
        self.swappable && self.several_days
    }
}
