//! Reads a log's lines into rows.

use std::io::{BufRead, BufReader, Read};

use motes_core::error::{Error, Result};
use motes_core::health::{Fault, Place};

use super::binding::Binding;
use super::cells::number;
use super::columns::Wanted;
use super::extract::Refusal;
use super::labels::Labels;
use super::layout::{Layout, Preview, csv_reader, is_comment, is_value};
use super::log::Log;
use super::row::{MAX_TRACKS, RowReader};
use super::source::{Lines, MAX_LINE, Source};
use super::spec::LogSpec;

/// Torn lines are left out only from a log with this many rows for each. More than that is no accident.
const ROWS_FOR_A_TEAR: usize = 20;

/// The text after the header, as the CSV reader takes it.
struct Text {
    lines: BufReader<Lines>,
    /// In a file of aligned columns, tabs are spaces too.
    is_spaced: bool,
    /// The bytes given out since the last record ended. Only an open quote makes them many.
    in_record: usize,
}

const OPEN_QUOTE: &str = "a quote opens here and is never closed";

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.in_record > 4 * MAX_LINE {
            return Err(std::io::Error::other(OPEN_QUOTE));
        }
        let count = self.lines.read(buffer)?;
        if buffer[..count].iter().any(|&byte| byte != b'\n') {
            self.in_record += count;
        }
        if self.is_spaced {
            buffer[..count].iter_mut().filter(|byte| **byte == b'\t').for_each(|byte| *byte = b' ');
        }
        Ok(count)
    }
}

impl Log {
    /// `tracks` gathers the ids of all a scenario's logs. A table of landmarks has none, and no times.
    pub fn read(
        source: &Source,
        spec: &LogSpec,
        wanted: &[Wanted],
        tracks: Option<&mut Labels>,
    ) -> Result<Self> {
        let preview = &Preview::new(source, spec)?;
        let mut spec = spec.with_conventions(&preview.layout, wanted)?;
        // An exported topic whose stamps were never set goes by the recorder's clock, as the topic itself does.
        let is_unstamped = || {
            preview
                .rows
                .iter()
                .all(|row| row.first().is_some_and(|cell| super::cells::number(cell) == Some(0.0)))
        };
        if preview.layout.names().take(2).eq(["time", "received"])
            && !spec.names("time")
            && is_unstamped()
        {
            spec.place("time", 2);
        }
        let spec = &spec;
        let binding = Binding { source, spec, preview };
        let mut reader = binding.reader(wanted, tracks.is_some())?;
        let mut log = Pass::new(&binding, &mut reader).run();
        if reader.time.as_ref().is_some_and(|time| time.reader.needs_month_first) {
            reader = binding.reader(wanted, true)?;
            reader.time.iter_mut().for_each(|time| time.reader.month_first = true);
            log = Pass::new(&binding, &mut reader).run();
        }
        let mut log = log?.settle(source, spec, wanted, reader, tracks)?;
        log.layout = preview.layout.clone();
        Ok(log)
    }

    /// Puts the rows that have been read in order, and checks them as a whole.
    pub(super) fn settle(
        self,
        source: &Source,
        spec: &LogSpec,
        wanted: &[Wanted],
        reader: RowReader,
        tracks: Option<&mut Labels>,
    ) -> Result<Self> {
        let mut log = self;
        if log.is_empty() {
            let tag = spec.tag.as_ref().map_or(String::new(), |tag| format!(" tagged `{}`", tag.1));
            let needed = if spec.names("track") { "a time and a track's id" } else { "a time" };
            let lacking = match (log.untimed, log.filtered) {
                (0, 0) => String::new(),
                (_, 0) => format!("; each needs {needed}"),
                _ if spec.topic.is_some() => {
                    "; each is void by its own status, or fails `keep`".into()
                }
                _ => "; `keep` holds for none of them".into(),
            };
            return Err(Error::file(
                &source.path,
                format!("there are no rows{tag} to read{lacking}"),
            ));
        }
        if let Some(tracks) = tracks {
            let indices = tracks.adopt(&reader.tracks);
            log.tracks.iter_mut().for_each(|track| *track = indices[*track as usize]);
            if tracks.texts.len() > MAX_TRACKS {
                return Err(Error::file(
                    &source.path,
                    format!("there may be at most {MAX_TRACKS} tracks"),
                ));
            }
        }
        if let Some(time) = &reader.time {
            log.form = time.reader.form.clone().unwrap_or_default();
            log.mend_clock(spec.clock);
            log.sort();
            log.drop_strays();
            if spec.clock == Some(super::spec::ClockPolicy::Spread) {
                log.spread_stamps();
            }
            log.ignore(&spec.ignored);
            log.check_times(source, spec, &time.reader)?;
        }
        log.check_angles(source, spec, wanted, &reader)?;
        log.fill_accuracy(source, spec, wanted)?;
        log.notes.extend(reader.notes);
        log.columns = reader.described;
        Ok(log)
    }
}

/// One pass through a file.
struct Pass<'a> {
    source: &'a Source,
    preview: &'a Preview,
    spec: &'a LogSpec,
    reader: &'a mut RowReader,
    log: Log,
    /// The first torn line's error, and how many there are.
    torn: Option<(Error, usize)>,
    /// The first comment that looks like a row, and how many do.
    commented: Option<(u64, usize)>,
}

impl<'a> Pass<'a> {
    fn new(&Binding { source, spec, preview }: &Binding<'a>, reader: &'a mut RowReader) -> Self {
        Self {
            source,
            preview,
            spec,
            log: Log::of_width(reader.width),
            reader,
            torn: None,
            commented: None,
        }
    }

    fn run(mut self) -> Result<Log> {
        let (source, layout) = (self.source, &self.preview.layout);
        let mut lines = BufReader::new(source.lines(self.spec.encoding)?);
        for _ in 0..layout.skipped {
            lines.skip_until(b'\n').map_err(|cause| Error::io(&source.path, cause))?;
        }
        let is_spaced = layout.separator == b' ';
        let mut records =
            csv_reader(Text { lines, is_spaced, in_record: 0 }, layout.separator, 1 << 16);
        let mut record = csv::ByteRecord::new();
        let mut packed = csv::ByteRecord::new();
        loop {
            let start = records.position().line() + layout.skipped;
            records.get_mut().in_record = 0;
            if !records
                .read_byte_record(&mut record)
                .map_err(|cause| source.error_at(start, cause))?
            {
                return self.finish();
            }
            let line = records.position().line() + layout.skipped - 1;
            if line > start {
                self.check_quotes(&record, [start, line], records.is_done())?;
            }
            if is_spaced {
                packed.clear();
                packed.extend(record.iter().filter(|cell| !cell.is_empty()));
                std::mem::swap(&mut record, &mut packed);
            }
            let lines = records.get_ref().lines.get_ref();
            if lines.has_nul && record.as_slice().contains(&0) {
                self.take_zeroed(&record, line)?;
            } else {
                self.take(&record, line, lines.unfinished == Some(line))?;
            }
        }
    }

    /// A quoted cell may hold line breaks, but not whole rows.
    fn check_quotes(
        &self,
        record: &csv::ByteRecord,
        [first_line, last_line]: [u64; 2],
        is_last: bool,
    ) -> Result<()> {
        let layout = &self.preview.layout;
        let text = record.as_slice();
        let breaks = memchr::memchr_iter(b'\n', text).count() as u64;
        let is_open = text.ends_with(b"\n") && (is_last || record.len() != layout.width);
        // Empty lines may have been passed over before the record began.
        let start = last_line.saturating_sub(breaks).max(first_line);
        if is_open || text.len() > MAX_LINE {
            return Err(self.source.error_at(start, OPEN_QUOTE));
        }
        let is_row = |line: &[u8]| {
            let cells = || line.split(|&byte| byte == layout.separator);
            cells().count() >= layout.width.max(2)
                && cells().filter(|cell| is_value(&String::from_utf8_lossy(cell))).count() >= 2
        };
        if record.iter().any(|cell| cell.split(|&byte| byte == b'\n').skip(1).any(is_row)) {
            let cause = format!(
                "a quote opens here and takes in the rows down to line {last_line}; remove it, or write it as \"\"\"\""
            );
            return Err(self.source.error_at(start, cause));
        }
        Ok(())
    }

    fn note(&mut self, fault: Fault, line: u64, size: f64) {
        let time = self.log.times.last().copied().unwrap_or(0);
        self.log.ledger.note(fault, Place { time, line }, size);
    }

    /// A loss of power leaves NUL bytes where a line was. A whole row may follow them.
    fn take_zeroed(&mut self, record: &csv::ByteRecord, line: u64) -> Result<()> {
        if self.reader.time.is_none() {
            return Err(self.source.error_at(line, "this line has NUL bytes in it"));
        }
        let rows = self.log.len();
        if record.as_slice().starts_with(&[0]) && !record.as_slice()[1..].contains(&0) {
            let rest: csv::ByteRecord =
                record.iter().map(|cell| cell.strip_prefix(&[0]).unwrap_or(cell)).collect();
            let values = self.log.values.len();
            if self.reader.read(&rest, &self.preview.layout, &mut self.log).is_err() {
                self.log.truncate(rows, values);
            }
        }
        self.note(Fault::Torn, line, 0.0);
        self.log.note_lines(rows, line).map_err(|cause| self.source.error_at(line, cause))
    }

    #[inline]
    fn take(&mut self, record: &csv::ByteRecord, line: u64, is_unfinished: bool) -> Result<()> {
        let layout = &self.preview.layout;
        if self.reader.is_comment(record) {
            let is_value = |cell: &[u8]| is_value(String::from_utf8_lossy(cell).trim());
            let is_glued = record[0].get(1).is_some_and(|byte| !byte.is_ascii_whitespace());
            if is_glued && record.len() == layout.width && record.iter().skip(1).any(is_value) {
                self.commented.get_or_insert((line, 0)).1 += 1;
            }
            return Ok(());
        }
        let (rows, values) = (self.log.times.len(), self.log.values.len());
        let mut read = self.reader.read(record, layout, &mut self.log);
        if is_unfinished
            && self.log.times.len() > rows
            && (has_fewer_decimals(record, self.preview) || self.has_fewer_digits())
        {
            read = Err(Refusal::Cell(String::new()));
        }
        let flaw = self.log.flaw.take();
        let Err(refusal) = read else {
            flaw.into_iter().for_each(|(fault, size)| self.note(fault, line, size));
            return self
                .log
                .note_lines(rows, line)
                .map_err(|cause| self.source.error_at(line, cause));
        };
        self.log.truncate(rows, values);
        match refusal {
            _ if is_aside(record, layout, self.reader.has_comments) => {}
            Refusal::Untimed => self.log.untimed += 1,
            Refusal::Flawed(fault) => self.note(fault, line, 0.0),
            _ if is_unfinished && rows > 0 => self.note(Fault::CutShort, line, 0.0),
            Refusal::Torn(cause) if self.reader.time.is_some() => {
                self.note(Fault::Torn, line, 0.0);
                let torn = self.torn.get_or_insert_with(|| (self.source.error_at(line, cause), 0));
                torn.1 += 1;
                if torn.1 > 1000 + rows {
                    return Err(torn.0.clone());
                }
            }
            Refusal::Torn(cause) | Refusal::Cell(cause) => {
                return Err(self.source.error_at(line, cause));
            }
        }
        Ok(())
    }

    /// Whether the last value read has lost digits: it is far smaller than those before, which moved little.
    fn has_fewer_digits(&self) -> bool {
        let log = &self.log;
        let last = log.times.len() - 1;
        let column = (0..self.reader.columns.len().min(log.width))
            .max_by_key(|&index| self.reader.columns[index]);
        let Some(column) =
            column.filter(|&column| self.reader.columns[column] + 1 == self.preview.layout.width)
        else {
            return false;
        };
        let own = |&row: &usize| log.tracks.get(row) == log.tracks.get(last);
        let values: Vec<_> = (0..=last)
            .rev()
            .take(10_000)
            .filter(own)
            .take(30)
            .filter_map(|row| log.stored_row(row).get(column).copied())
            .collect();
        let [value, before, ref earlier @ ..] = values[..] else { return false };
        let largest_step = values[1..]
            .windows(2)
            .fold(0.0, |largest, pair| (pair[0] - pair[1]).abs().max(largest));
        earlier.len() >= 4
            && value.abs() < 0.2 * before.abs()
            && (value - before).abs() > 5.0 * largest_step
            && largest_step > 0.0
    }

    fn finish(mut self) -> Result<Log> {
        if let Some((error, _)) = self.torn.filter(|torn| torn.1 * ROWS_FOR_A_TEAR > self.log.len())
        {
            return Err(error);
        }
        if let Some((line, count)) = self.commented {
            self.log.notes.push(format!(
                "{}:{line}: {count} line(s) that look like rows were taken for comments; to read them, set `{}.comments = false`",
                self.source.path.display(),
                self.spec.key
            ));
        }
        Ok(self.log)
    }
}

/// An empty row, a comment, or the header again where logs were joined.
fn is_aside(record: &csv::ByteRecord, layout: &Layout, has_comments: bool) -> bool {
    let cells: Vec<_> =
        record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
    let repeated = !layout.header.is_empty()
        && cells.iter().zip(&layout.header).all(|(cell, heading)| *cell == heading.text);
    repeated || cells.iter().all(String::is_empty) || has_comments && is_comment(&cells[0])
}

/// Whether a last cell has fewer decimals than every one above it.
fn has_fewer_decimals(record: &csv::ByteRecord, preview: &Preview) -> bool {
    let decimals = |cell: &str| {
        number(cell).map(|_| cell.rsplit_once(['.', ',']).map_or(0, |parts| parts.1.len()))
    };
    let above = &preview.rows[..preview.rows.len() - 1];
    let usual: Vec<_> = above
        .iter()
        .filter(|row| row.len() == record.len())
        .filter_map(|row| decimals(row.last()?))
        .collect();
    let own =
        record.iter().next_back().and_then(|cell| decimals(String::from_utf8_lossy(cell).trim()));
    usual.len() >= 10
        && usual.iter().all(|count| *count == usual[0])
        && own.is_some_and(|own| own < usual[0])
}
