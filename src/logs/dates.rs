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
    let date = match (parts.year(), parts.month(), parts.day()) {
        (None, None, None) => Date::constant(1970, 1, 1),
        (Some(year), Some(month), None) => Date::new(year, month, 1).ok()?,
        _ => parts.to_date().ok()?,
    };
    let time = if parts.hour().is_some() { parts.to_time().ok()? } else { Time::midnight() };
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
    if text.len() > 64 || text.bytes().filter(u8::is_ascii_digit).count() < 3 {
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

pub(super) fn is_date(text: &str) -> bool {
    detect(text, false).or_else(|| detect(text, true)).is_some()
}
