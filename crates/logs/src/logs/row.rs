//! Reads a record's time, track and values.

use std::borrow::Cow;

use motes_core::health::Fault;

use super::cells::{is_missing, list, number};
use super::extract::{Cells, Computed, Extract, Numbers, Refusal, is_run_together};
use super::labels::Labels;
use super::layout::{Layout, is_comment};
use super::log::Log;
use super::time::{TimeReader, nanoseconds};

pub(super) const MAX_TRACKS: usize = 100_000;

pub(super) struct TimeColumn {
    pub(super) reader: TimeReader,
    pub(super) column: usize,
    pub(super) nanoseconds: Option<usize>,
    pub(super) date: Option<usize>,
    pub(super) offset: i64,
    pub(super) missing: Vec<String>,
}

#[derive(Default)]
pub(super) struct RowReader {
    pub(super) time: Option<TimeColumn>,
    pub(super) track: Option<usize>,
    /// The ids that the track's column has held.
    pub(super) tracks: Labels,
    pub(super) tag: Option<(usize, String)>,
    pub(super) keep: Vec<Computed>,
    pub(super) has_comments: bool,
    pub(super) extracts: Vec<Extract>,
    /// The columns that may hold lists, which make a row for each item.
    pub(super) listed: Vec<usize>,
    /// Every column that a wanted value comes from.
    pub(super) columns: Vec<usize>,
    pub(super) width: usize,
    /// Whether rows end in scans that differ in length.
    pub(super) is_ragged: bool,
    pub(super) described: Vec<(String, Option<String>)>,
    pub(super) notes: Vec<String>,
}

impl RowReader {
    /// Whether the user has said what a wanted column is in.
    pub(super) fn has_unit(&self, index: usize) -> bool {
        !matches!(&self.extracts[index], Extract::Number(Numbers { unit: None, .. }))
    }

    /// Spares these columns the search for marks that group thousands.
    #[cfg(feature = "recordings")]
    pub(super) fn expect_points(&mut self, is_plain: &dyn Fn(usize) -> bool) {
        for extract in &mut self.extracts {
            let all = match extract {
                Extract::Number(numbers) | Extract::Ranges(numbers, _) => {
                    std::slice::from_mut(numbers)
                }
                Extract::Computed { computed, .. } => &mut computed.operands[..],
                Extract::Absent | Extract::Label(_) => &mut [],
            };
            all.iter_mut()
                .filter(|own| is_plain(own.column))
                .for_each(|own| own.decimal = super::cells::Decimal::Point);
        }
    }

    /// Every column that it looks at.
    pub(super) fn all_columns(&self) -> impl Iterator<Item = usize> {
        let times =
            self.time.iter().flat_map(|time| [Some(time.column), time.nanoseconds, time.date]);
        let others = times.chain([self.track, self.tag.as_ref().map(|tag| tag.0)]).flatten();
        self.columns
            .iter()
            .copied()
            .chain(self.keep.iter().flat_map(Computed::columns))
            .chain(others)
    }

    /// Whether a row is commented out. A track's id or a tag may begin like a comment.
    #[inline]
    pub(super) fn is_comment(&self, record: &csv::ByteRecord) -> bool {
        matches!(record.as_slice().first(), Some(b'#' | b'%' | b'/'))
            && self.has_comments
            && self.track != Some(0)
            && self.tag.as_ref().is_none_or(|tag| tag.0 != 0)
            && is_comment(&String::from_utf8_lossy(&record[0]))
    }

    #[inline]
    pub(super) fn read(
        &mut self,
        record: &csv::ByteRecord,
        layout: &Layout,
        log: &mut Log,
    ) -> Result<(), Refusal> {
        let mut cells = Cells {
            record,
            text: std::str::from_utf8(record.as_slice()).ok(),
            items: Vec::new(),
            item: 0,
        };
        if let Some((column, tag)) = &self.tag {
            if !cells.whole(*column).is_ok_and(|cell| {
                cell.trim_start_matches('/').eq_ignore_ascii_case(tag.trim_start_matches('/'))
            }) {
                return Ok(());
            }
        } else if !self.is_ragged
            && (record.len() != layout.width || layout.header.len() + 1 == layout.width)
        {
            check_width(record, layout)?;
        }
        for keep in &mut self.keep {
            if keep.evaluate(&cells)?.is_none_or(|holds| holds == 0.0 || holds.is_nan()) {
                log.filtered += 1;
                return Ok(());
            }
        }
        let time = match &mut self.time {
            Some(time) => time.read(&cells)?,
            None if record
                .iter()
                .all(|cell| std::str::from_utf8(cell.trim_ascii()).is_ok_and(is_missing)) =>
            {
                return Ok(());
            }
            None => 0,
        };
        let mut track = None;
        if let Some(column) = self.track {
            let id =
                Some(cells.whole(column)?).filter(|id| !id.is_empty()).ok_or(Refusal::Untimed)?;
            track = Some(self.tracks.intern(id));
            if self.tracks.texts.len() > MAX_TRACKS {
                return Err(Refusal::Cell(format!("there may be at most {MAX_TRACKS} tracks")));
            }
        }
        for &column in &self.listed {
            let items = list(cells.whole(column)?);
            cells.items.extend(items.map(|items| (column, items.collect())));
        }
        let count = cells.items.first().map_or(1, |first| first.1.len());
        if cells.items.iter().any(|list| list.1.len() != count) {
            return Err(Refusal::Cell("the lists in this row differ in length".into()));
        }
        for item in 0..count {
            cells.item = item;
            self.extracts.iter_mut().try_for_each(|extract| extract.read(&cells, log))?;
            log.ends.extend(self.is_ragged.then_some(log.values.len()));
            log.times.push(time);
            log.tracks.extend(track);
        }
        Ok(())
    }
}

/// Only empty cells at the end may come and go.
fn check_width(record: &csv::ByteRecord, layout: &Layout) -> Result<(), Refusal> {
    let named = layout
        .header
        .iter()
        .rposition(|heading| !heading.text.is_empty())
        .map_or(layout.width, |last| last + 1);
    let spare = record.iter().skip(named).all(|cell| cell.trim_ascii().is_empty());
    if spare && record.len() >= named.min(layout.width) {
        return Ok(());
    }
    let expected = if layout.header.is_empty() { "the others have" } else { "the header has" };
    Err(Refusal::Torn(format!(
        "this row has {} cells and {expected} {named}; if rows differ by kind set `tag`, or else check `separator`",
        record.len()
    )))
}

impl TimeColumn {
    #[inline]
    fn read(&mut self, cells: &Cells) -> Result<i64, Refusal> {
        let cell = cells.whole(self.column)?;
        let is_sentinel = |text: &String| {
            text == cell || number(text).is_some_and(|value| number(cell) == Some(value))
        };
        if self.missing.iter().any(is_sentinel) {
            return Err(Refusal::Untimed);
        }
        let text = self.date.map_or(Ok(Cow::from(cell)), |date| {
            cells.whole(date).map(|date| format!("{date} {cell}").into())
        })?;
        if self.reader.is_leap_second(&text) {
            return Err(Refusal::Flawed(Fault::LeapSecond));
        }
        let time = self.reader.read(&text).map_err(|cause| match cell {
            _ if is_missing(cell) => Refusal::Untimed,
            _ if is_run_together(cell) || number(cell).is_some() => Refusal::Torn(cause),
            _ => Refusal::Cell(cause),
        })?;
        let fraction = |cell: &str| {
            nanoseconds(cell, 1)
                .filter(|fraction| (0..1_000_000_000).contains(fraction))
                .ok_or_else(|| {
                    Refusal::Cell(format!("`{cell}` is not a count of nanoseconds under a second"))
                })
        };
        let fraction = self.nanoseconds.map_or(Ok(0), |column| fraction(cells.whole(column)?))?;
        time.checked_add(fraction)
            .and_then(|time| time.checked_add(self.offset))
            .ok_or_else(|| Refusal::Cell("the time is out of range".into()))
    }
}
