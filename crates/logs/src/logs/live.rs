//! Reads records one at a time, as they come, with the row reader of a log.

use motes_core::error::Result;

use super::binding::Binding;
use super::columns::Wanted;
use super::extract::Refusal;
use super::layout::{Heading, Layout, Preview, csv_reader};
use super::log::Log;
use super::row::RowReader;
use super::source::Source;
use super::spec::LogSpec;
use super::time::TimeReader;

/// The cells of one line.
pub fn cells(line: &str, separator: u8) -> Vec<String> {
    // Making a reader takes far longer than reading a line, and only quotes need one.
    if !line.is_empty() && !line.contains(['"', '\n']) {
        return line.split(char::from(separator)).map(|cell| cell.trim().into()).collect();
    }
    let record = csv_reader(line.as_bytes(), separator, 256).into_records().next();
    record.and_then(|record| record.ok()).iter().flatten().map(|cell| cell.trim().into()).collect()
}

impl Layout {
    pub fn of_headings(headings: &[impl AsRef<str>], separator: u8) -> Self {
        let header: Vec<_> =
            headings.iter().map(|heading| Heading::new(heading.as_ref(), None)).collect();
        Self { separator, width: header.len(), header, skipped: 0 }
    }

    /// A reader for the times in this column, by what its heading says of them.
    pub fn time_reader(&self, column: usize) -> TimeReader {
        let heading = &self.header[column];
        let unit = heading.unit.as_ref().filter(|unit| unit.quantity == "time");
        TimeReader::new(&heading.name, unit, None)
    }
}

pub struct LiveReader {
    reader: RowReader,
    layout: Layout,
    /// The rows that the latest record made.
    rows: Log,
}

impl LiveReader {
    pub fn new(layout: &Layout, spec: &LogSpec, wanted: &[Wanted]) -> Result<Self> {
        let source = Source { path: "the header".into(), contents: None };
        let spec = &spec.with_conventions(layout, wanted)?;
        let preview = Preview { layout: layout.clone(), rows: Vec::new() };
        let reader = Binding { source: &source, spec, preview: &preview }.reader(wanted, false)?;
        let rows = Log::of_width(reader.width);
        Ok(Self { reader, layout: preview.layout, rows })
    }

    /// The columns that it reads, in the order that they are wanted.
    pub fn columns(&self) -> &[usize] {
        &self.reader.columns
    }

    /// Whether it looks at this column, for a value or for `keep`.
    pub fn reads(&self, column: usize) -> bool {
        self.reader.all_columns().any(|own| own == column)
    }

    /// Returns a row for the cells, or one for each item of their lists.
    pub fn read(&mut self, cells: &[impl AsRef<[u8]>]) -> Result<&Log, String> {
        let record: csv::ByteRecord = cells.iter().collect();
        self.layout.width = record.len();
        self.layout.header.clear();
        self.rows = Log::of_width(self.reader.width);
        match self.reader.read(&record, &self.layout, &mut self.rows) {
            Err(Refusal::Cell(cause) | Refusal::Torn(cause)) => Err(cause),
            _ => Ok(&self.rows),
        }
    }
}
