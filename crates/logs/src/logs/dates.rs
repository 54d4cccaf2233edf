//! Dates and times of day, in the usual spellings.

use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use jiff::fmt::strtime;
use jiff::tz::Offset;

pub(super) const DAY: i64 = 86_400_000_000_000;

const DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%a, %d %b %Y",
    "%Y%m%d",
];
const JOINS: &[&str] = &["T", " ", "/", "_", "-", ", "];
const TIMES: &[&str] =
    &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H-%M-%S%.f", "%H%M%S%.f"];
const ZONES: &[&str] = &["", "Z", "%:z", "%z", " %:z", " %z", "%:::z", " UTC", " GMT"];

static DATE_ALONE: LazyLock<Vec<&str>> =
    LazyLock::new(|| DATES.iter().copied().chain(["%Y-%m"]).collect());

/// The instant in nanoseconds, and its zone. Without a zone it is UTC; without a date, 1970-01-01.
pub(super) fn parse(format: &str, text: &str) -> Option<(i64, Offset)> {
    let parts = strtime::parse(format, text).ok()?;
    if let Some(instant) = parts.timestamp() {
        return Some((instant.as_nanosecond().try_into().ok()?, Offset::UTC));
    }
    let date = match (parts.year(), parts.month(), parts.day()) {
        (None, None, None) => Date::constant(1970, 1, 1),
        (Some(year), Some(month), None) => Date::new(year, month, 1).ok()?,
        _ => parts.to_date().ok()?,
    };
    let time = if parts.hour().is_some() {
        parts.to_time().ok()?
    } else {
        let [minute, second] = [parts.minute(), parts.second()].map(|part| part.unwrap_or(0));
        Time::new(0, minute, second, parts.subsec_nanosecond().unwrap_or(0)).ok()?
    };
    let offset = parts.offset().unwrap_or(Offset::UTC);
    Some((
        offset.to_timestamp(date.to_datetime(time)).ok()?.as_nanosecond().try_into().ok()?,
        offset,
    ))
}

pub(super) fn write(format: &str, offset: Offset, time: i64) -> Option<String> {
    let instant = jiff::Timestamp::from_nanosecond(time.into()).ok()?;
    strtime::format(format, &instant.to_zoned_datetime(offset.to_time_zone())).ok()
}

/// The first format that reads this text. Days come before months unless `month_first`.
pub(super) fn detect(text: &str, month_first: bool) -> Option<String> {
    // A name of a month or a day has three letters, unlike the start of a heading such as `r100`.
    let is_heading = matches!(text.as_bytes(), [first, second, ..] if first.is_ascii_alphabetic() && second.is_ascii_digit());
    if is_heading || text.len() > 64 || text.bytes().filter(u8::is_ascii_digit).count() < 3 {
        return None;
    }
    let begins = |format: &str| strtime::BrokenDownTime::parse_prefix(format, text).is_ok();
    let refused = if month_first { ["%d/%m", "%d-%m"] } else { ["%m/%d", "%m-%d"] };
    let allowed =
        |date: &&&str| !refused.iter().any(|start| date.starts_with(start)) && begins(date);
    let alone = DATE_ALONE.iter().filter(allowed).map(|date| date.to_string());
    let dated = DATES
        .iter()
        .filter(allowed)
        .flat_map(|date| JOINS.iter().map(move |join| format!("{date}{join}")));
    let timed = dated
        .flat_map(|start| TIMES.iter().map(move |time| format!("{start}{time}")))
        .chain(TIMES[..4].iter().map(|time| time.to_string()));
    let zoned = timed
        .filter(|format| begins(format))
        .flat_map(|format| ZONES.iter().map(move |zone| format!("{format}{zone}")));
    alone.chain(zoned).find(|format| parse(format, text).is_some())
}

/// The text before the name of a time zone, and that name.
fn split_zone(text: &str) -> Option<(&str, &str)> {
    text.rsplit_once(' ').filter(|(_, zone)| {
        (2..=5).contains(&zone.len()) && zone.bytes().all(|byte| byte.is_ascii_uppercase())
    })
}

fn detect_either_order(text: &str) -> Option<String> {
    detect(text, false).or_else(|| detect(text, true))
}

pub(super) fn is_date(text: &str) -> bool {
    detect_either_order(text).or_else(|| detect_either_order(split_zone(text)?.0)).is_some()
}

/// How often a format's stamps come round again, if it has no date.
pub(super) fn period(format: &str) -> Option<i64> {
    let has = |letters: &str| {
        format.split('%').skip(1).any(|rest| {
            rest.trim_start_matches(['-', '_', '0']).starts_with(|letter| letters.contains(letter))
        })
    };
    match () {
        () if has("YyFDsGgc") => None,
        () if has("HIklTRXr") => Some(DAY),
        () if has("M") => Some(DAY / 24),
        () => Some(DAY / 24 / 60),
    }
}

/// What to do about a time that no usual format reads.
pub(super) fn advice(text: &str) -> String {
    if let Some((rest, zone)) = split_zone(text)
        && let Some(format) = detect_either_order(rest)
    {
        return format!(
            "the name of a time zone does not fix its offset; to take the clock as it reads, set `columns.time.format = \"{format} {zone}\"`"
        );
    }
    let date = text.split([' ', 'T']).next().unwrap_or_default();
    let parts: Vec<_> = date.split(['/', '-', '.']).collect();
    if parts.len() == 3
        && parts.iter().all(|part| {
            (1..=2).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
        })
    {
        return "with a two-digit year the order of the parts cannot be told; give `columns.time.format`, as in \"%d/%m/%y %H:%M:%S\"".into();
    }
    if !text.contains(|letter: char| letter.is_ascii_digit()) {
        return "if this line is a message or a heading, delete it or begin it with `#`".into();
    }
    "give `columns.time` a `unit` or a `format`, or delete the line if it is no row".into()
}
