//! Reads a log's rows into numbers.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use super::cells::{canonical, is_missing, number};
use super::columns::{Role, Wanted};
use super::extract::Fault;
use super::layout::{Layout, Preview, csv_reader};
use super::row::RowReader;
use super::source::{MAX_LINE, Source};
use super::spec::LogSpec;
use super::time::{SECOND, TimeForm};
use crate::error::{Error, Result};
use crate::files;
use crate::math::order::{order, sort_by};

pub(crate) const MAX_TRACKS: usize = 100_000;

/// Ids, each stored once and known by its index.
#[derive(Clone, Debug, Default)]
pub(crate) struct Labels {
    pub(crate) texts: Vec<String>,
    indices: HashMap<String, u32>,
}

impl Labels {
    pub(crate) fn find(&self, text: &str) -> Option<u32> {
        self.indices.get(&*canonical(text)).copied()
    }

    pub(crate) fn intern(&mut self, text: &str) -> u32 {
        self.find(text).unwrap_or_else(|| {
            self.indices.insert(canonical(text).into(), self.texts.len() as u32);
            self.texts.push(text.into());
            self.texts.len() as u32 - 1
        })
    }
}

/// A log in memory. Rows are counted in order of track and time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    pub(super) times: Vec<i64>,
    /// Row after row; an id is its index in `labels`.
    pub(super) values: Vec<f64>,
    pub(super) tracks: Vec<u32>,
    /// Each row that is not on the line after the row before, with its line.
    lines: Vec<(u32, u32)>,
    /// Empty if the file was in order.
    order: Vec<u32>,
    pub(crate) width: usize,
    pub(crate) labels: Labels,
    pub(crate) form: TimeForm,
    pub(crate) layout: Layout,
    /// Each wanted column's name, and how it was read; `None` if the file lacks it.
    pub(crate) columns: Vec<(String, Option<String>)>,
    /// Rows stamped before the row above them, of the same track.
    pub(crate) disordered: usize,
    pub(crate) untimed: usize,
    pub(crate) notes: Vec<String>,
}

/// In a file of aligned columns, tabs are spaces too.
struct Spaced<R>(R, bool);

impl<R: Read> Read for Spaced<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.0.read(buffer)?;
        if self.1 {
            buffer[..count]
                .iter_mut()
                .for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
        }
        Ok(count)
    }
}

impl Log {
    pub(super) fn of_width(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// The id that a value of a column of ids stands for.
    pub(crate) fn label(&self, value: f64) -> Option<&str> {
        self.labels.texts.get(value as usize).filter(|_| !value.is_nan()).map(String::as_str)
    }

    /// `tracks` gathers the ids of all a scenario's logs. A table of landmarks has none, and no times.
    pub(crate) fn read(
        source: &Source,
        spec: &LogSpec,
        wanted: &[Wanted],
        mut tracks: Option<&mut Labels>,
    ) -> Result<Self> {
        let preview = Preview::new(source, spec)?;
        let mut reader = RowReader::new(source, spec, &preview, wanted, tracks.is_some())?;
        let mut log = Self::read_rows(source, spec, &preview, &mut reader, tracks.as_deref_mut());
        if let Some(time) = reader.time.as_ref().filter(|time| time.reader.needs_month_first) {
            let month_first = !time.reader.month_first;
            reader = RowReader::new(source, spec, &preview, wanted, true)?;
            reader.time.iter_mut().for_each(|time| time.reader.month_first = month_first);
            log = Self::read_rows(source, spec, &preview, &mut reader, tracks);
        }
        let mut log = log?;
        if log.len() == 0 {
            let tag = spec.tag.as_ref().map_or(String::new(), |tag| format!(" tagged `{}`", tag.1));
            let needed = if spec.names("track") { "a time and a track's id" } else { "a time" };
            let lacking =
                if log.untimed > 0 { format!("; each needs {needed}") } else { String::new() };
            return Err(files::error(
                &source.path,
                format!("there are no rows{tag} to read{lacking}"),
            ));
        }
        log.sort();
        log.check_angles(source, spec, wanted, &reader)?;
        if let Some(time) = reader.time {
            log.check_times(source, spec, &time.reader)?;
            log.form = time.reader.form.unwrap_or_default();
        }
        log.notes.extend(reader.notes);
        (log.columns, log.layout) = (reader.described, preview.layout);
        Ok(log)
    }

    fn read_rows(
        source: &Source,
        spec: &LogSpec,
        preview: &Preview,
        reader: &mut RowReader,
        mut tracks: Option<&mut Labels>,
    ) -> Result<Self> {
        let (layout, mut log) = (&preview.layout, Self { width: reader.width, ..Self::default() });
        let mut text = BufReader::new(source.lines(spec.encoding)?);
        for _ in 0..layout.skipped {
            text.skip_until(b'\n').map_err(|cause| files::io_error(&source.path, cause))?;
        }
        let spaced = layout.separator == b' ';
        let (mut records, mut record, mut packed) = (
            csv_reader(Spaced(text, spaced), layout.separator, 1 << 16),
            csv::ByteRecord::new(),
            csv::ByteRecord::new(),
        );
        loop {
            let start = records.position().line() + layout.skipped;
            if !records
                .read_byte_record(&mut record)
                .map_err(|cause| source.error_at(start, cause))?
            {
                return Ok(log);
            }
            let line = records.position().line() + layout.skipped - 1;
            if line > start
                && (record.as_slice().ends_with(b"\n") && records.is_done()
                    || record.as_slice().len() > MAX_LINE
                    || record.as_slice().ends_with(b"\n") && record.len() != layout.width)
            {
                return Err(source.error_at(start, "a quote opens here and is never closed"));
            }
            if spaced {
                packed.clear();
                packed.extend(record.iter().filter(|cell| !cell.is_empty()));
                std::mem::swap(&mut record, &mut packed);
            }
            if reader.is_comment(&record) {
                continue;
            }
            let unfinished = records.get_ref().0.get_ref().unfinished == Some(line);
            let (rows, values) = (log.times.len(), log.values.len());
            let read = if unfinished && is_cut(&record, preview) {
                Err(Fault::Cell(String::new()))
            } else {
                reader.read(&record, layout, &mut log, tracks.as_deref_mut())
            };
            match read {
                Ok(()) => {
                    log.note_lines(rows, line).map_err(|cause| source.error_at(line, cause))?
                }
                Err(fault) => {
                    log.times.truncate(rows);
                    log.tracks.truncate(rows);
                    log.values.truncate(values);
                    match fault {
                        _ if is_aside(&record, layout) => {}
                        Fault::Untimed => log.untimed += 1,
                        _ if unfinished && rows > 0 => log.notes.push(format!(
                            "{}:{line}: the last line is cut short, and was left out",
                            source.path.display()
                        )),
                        Fault::Cell(cause) => return Err(source.error_at(line, cause)),
                    }
                }
            }
        }
    }

    fn note_lines(&mut self, first: usize, line: u64) -> Result<(), String> {
        for row in first..self.times.len() {
            let (Ok(row), Ok(line)) = (u32::try_from(row), u32::try_from(line)) else {
                return Err("a log may have at most 4 billion rows".into());
            };
            if self
                .lines
                .last()
                .is_none_or(|last| u64::from(last.1) + u64::from(row - last.0) != u64::from(line))
            {
                self.lines.push((row, line));
            }
        }
        let room = self.values.capacity() - self.values.len();
        if room < 64 * self.width
            && (self.values.try_reserve(64 * self.width).is_err()
                || self.times.try_reserve(64).is_err())
        {
            return Err("the log does not fit in memory".into());
        }
        Ok(())
    }

    fn sort(&mut self) {
        let (times, tracks) = (&self.times, &self.tracks);
        let key = |row: &u32| (tracks.get(*row as usize), times[*row as usize], *row);
        if !(0..times.len() as u32).is_sorted_by_key(|row| key(&row)) {
            self.order = order(times.len(), &|a, b| key(&(a as u32)).cmp(&key(&(b as u32))));
            let mut last = HashMap::new();
            self.disordered = (0..times.len())
                .filter(|&row| {
                    last.insert(tracks.get(row), times[row])
                        .is_some_and(|before| times[row] < before)
                })
                .count();
        }
    }

    fn check_angles(
        &self,
        source: &Source,
        spec: &LogSpec,
        wanted: &[Wanted],
        reader: &RowReader,
    ) -> Result<()> {
        for (index, column) in wanted
            .iter()
            .enumerate()
            .filter(|(index, column)| column.role == Role::Angle && !reader.has_unit(*index))
        {
            if let Some(row) = (0..self.len()).find(|&row| self.row(row)[index].abs() > 7.0) {
                let (name, value) = (&column.name, self.row(row)[index]);
                let advice = format!(
                    "set `{}.columns.{name}.unit` to \"deg\", \"compass\" or \"rad\"",
                    spec.key
                );
                return Err(source.error_at(
                    self.line(row),
                    format!("`{name}` is {value}, more than a turn in radians; {advice}"),
                ));
            }
        }
        Ok(())
    }

    fn check_times(
        &mut self,
        source: &Source,
        spec: &LogSpec,
        reader: &super::TimeReader,
    ) -> Result<()> {
        let (path, key) = (source.path.display(), format!("{}.columns.time", spec.key));
        if reader.is_ambiguous() {
            return Err(Error::File(format!(
                "{path}: its dates could have the day or the month first; set `{key}.format`, as in \"%d/%m/%Y %H:%M:%S\""
            )));
        }
        // A spreadsheet counts days from 1900, and these are the years 2009 to 2036.
        let is_serial = |time: &i64| {
            (40_000 * SECOND..50_000 * SECOND).contains(&time.wrapping_sub(spec.offset))
        };
        if reader.assumed && self.times.iter().all(is_serial) {
            self.notes.push(format!(
                "{path}: its times were read as seconds, but may be a spreadsheet's dates; set `{key}.unit` to \"s\" or \"days\""
            ));
        }
        let step = self.intervals().1;
        if reader.assumed
            && reader.decimal == super::cells::Decimal::Unknown
            && step >= 10 * SECOND
            && self.times.iter().all(|time| time.wrapping_sub(spec.offset) % SECOND == 0)
        {
            let doubt =
                format!("{path}: its times are whole numbers about {} apart", step / SECOND);
            if step >= 100 * SECOND {
                return Err(Error::File(format!(
                    "{doubt}, in an unknown unit; set `{key}.unit` to \"s\", \"ms\", \"us\" or \"ns\""
                )));
            }
            self.notes
                .push(format!("{doubt}, and were read as seconds; set `{key}.unit` to be sure"));
        }
        Ok(())
    }

    /// The longest interval between rows with the row that ends it, and the median of a sample of those above zero.
    pub(crate) fn intervals(&self) -> ((i64, usize), i64) {
        let steps = || {
            (1..self.len())
                .filter(|&row| self.track(row) == self.track(row - 1))
                .map(|row| (self.time(row).saturating_sub(self.time(row - 1)), row))
        };
        let mut sample: Vec<_> =
            steps().map(|step| step.0).filter(|&step| step > 0).take(10_000).collect();
        sort_by(&mut sample, i64::cmp);
        (steps().max().unwrap_or_default(), sample.get(sample.len() / 2).copied().unwrap_or(0))
    }

    pub(crate) fn len(&self) -> usize {
        self.times.len()
    }

    #[inline]
    fn stored(&self, row: usize) -> usize {
        self.order.get(row).map_or(row, |&stored| stored as usize)
    }

    #[inline]
    pub(crate) fn time(&self, row: usize) -> i64 {
        self.times[self.stored(row)]
    }

    #[inline]
    pub(crate) fn row(&self, row: usize) -> &[f64] {
        &self.values[self.stored(row) * self.width..][..self.width]
    }

    pub(crate) fn track(&self, row: usize) -> Option<u32> {
        self.tracks.get(self.stored(row)).copied()
    }

    pub(crate) fn line(&self, row: usize) -> u64 {
        let stored = self.stored(row) as u32;
        let (first, line) = self.lines[self.lines.partition_point(|run| run.0 <= stored) - 1];
        u64::from(line) + u64::from(stored - first)
    }

    /// A log without ids belongs to every track.
    pub(crate) fn rows_of(&self, track: u32) -> std::ops::Range<usize> {
        let below = |limit: u32| match &self.order[..] {
            [] => self.tracks.partition_point(|&other| other < limit),
            order => order.partition_point(|&row| self.tracks[row as usize] < limit),
        };
        if self.tracks.is_empty() { 0..self.len() } else { below(track)..below(track + 1) }
    }

    pub(crate) fn span(&self) -> (i64, i64) {
        self.times
            .iter()
            .fold((i64::MAX, i64::MIN), |span, &time| (span.0.min(time), span.1.max(time)))
    }
}

/// An empty row, a comment, or the header again where logs were joined.
fn is_aside(record: &csv::ByteRecord, layout: &Layout) -> bool {
    let cells: Vec<_> =
        record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
    let repeated = !layout.header.is_empty()
        && cells.iter().zip(&layout.header).all(|(cell, heading)| *cell == heading.text);
    repeated
        || cells.iter().all(String::is_empty)
        || cells[0].starts_with(['#', '%']) && !is_missing(&cells[0])
        || cells[0].starts_with("//")
}

/// Whether a last cell has fewer decimals than every one above it.
fn is_cut(record: &csv::ByteRecord, preview: &Preview) -> bool {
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
