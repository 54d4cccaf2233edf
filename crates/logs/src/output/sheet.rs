//! Rows on their way to a CSV file or to a table in memory.

use motes_core::error::Result;

use super::csv_file::{CsvFile, Scribe};
use super::{Column, Output, Table};
use crate::logs::{ROOM, TimeForm, push_number, push_text, write_rounded};
use crate::output::Folder;

#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Cell<'a> {
    Time(i64),
    Number(f64),
    /// A value and its doubt, which says how many digits are worth writing.
    Measured(f64, f64),
    Text(&'a str),
}

/// Where a sheet's rows go.
enum Writer {
    Table,
    File(CsvFile),
    Beside(Scribe),
}

#[doc(hidden)]
pub struct Sheet {
    table: Table,
    writer: Writer,
}

impl Sheet {
    #[doc(hidden)]
    pub fn new(
        name: &str,
        headings: &[String],
        form: &TimeForm,
        folder: Option<&Folder>,
    ) -> Result<Self> {
        let columns =
            headings.iter().map(|heading| (heading.clone(), Column::Numbers(Vec::new()))).collect();
        let mut sheet = Self { table: Table { name: name.into(), columns }, writer: Writer::Table };
        if let Some(folder) = folder {
            sheet.writer = Writer::File(CsvFile::new(
                form.clone(),
                Some(folder.claim(&format!("{name}.csv"))?),
            ));
            sheet.push(headings.iter().map(|heading| Cell::Text(heading)))?;
        }
        Ok(sheet)
    }

    /// Leaves the printing of its numbers to another thread, which gives the same bytes.
    pub fn write_beside(&mut self) -> Result<()> {
        self.writer = match std::mem::replace(&mut self.writer, Writer::Table) {
            Writer::File(file) => Writer::Beside(Scribe::new(file)?),
            writer => writer,
        };
        Ok(())
    }

    /// Takes the file back from any such thread.
    fn file(&mut self) -> Result<Option<&mut CsvFile>> {
        if let Writer::Beside(scribe) = &mut self.writer {
            self.writer = Writer::File(scribe.finish()?);
        }
        Ok(if let Writer::File(file) = &mut self.writer { Some(file) } else { None })
    }

    /// An empty sheet of the same kind, for another thread to fill. This one must not be written beside.
    pub fn part(&self) -> Self {
        let columns = self
            .table
            .columns
            .iter()
            .map(|_| (String::new(), Column::Numbers(Vec::new())))
            .collect();
        let writer = match &self.writer {
            Writer::File(file) => Writer::File(CsvFile::new(file.form.clone(), None)),
            _ => Writer::Table,
        };
        Self { table: Table { name: String::new(), columns }, writer }
    }

    #[doc(hidden)]
    pub fn push<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        self.push_row(&cells.into_iter().collect::<Vec<_>>())
    }

    #[doc(hidden)]
    pub fn push_row(&mut self, cells: &[Cell]) -> Result<()> {
        if let Writer::Beside(scribe) = &mut self.writer
            && scribe.take(cells)
        {
            return Ok(());
        }
        if let Some(file) = self.file()? {
            return file.push(cells);
        }
        for ((_, column), &cell) in self.table.columns.iter_mut().zip(cells) {
            match (&mut *column, cell) {
                (Column::Numbers(numbers), Cell::Number(number) | Cell::Measured(number, _)) => {
                    numbers.push(number)
                }
                (Column::Times(times), Cell::Time(time)) => times.push(time),
                (Column::Texts(texts), Cell::Text(text)) => texts.push(text.into()),
                (_, Cell::Time(time)) => *column = Column::Times(vec![time]),
                (_, Cell::Text(text)) => *column = Column::Texts(vec![text.into()]),
                (_, Cell::Number(number) | Cell::Measured(number, _)) => {
                    *column = Column::Numbers(vec![number])
                }
            }
        }
        Ok(())
    }

    #[doc(hidden)]
    pub fn append(&mut self, part: Self) -> Result<()> {
        if let (Some(file), Writer::File(part)) = (self.file()?, part.writer) {
            file.bytes.extend(part.bytes);
            return file.flush();
        }
        for ((_, own), (_, more)) in self.table.columns.iter_mut().zip(part.table.columns) {
            match (own, more) {
                (Column::Numbers(own), Column::Numbers(more)) => own.extend(more),
                (Column::Times(own), Column::Times(more)) => own.extend(more),
                (Column::Texts(own), Column::Texts(more)) => own.extend(more),
                (_, Column::Numbers(_)) => {}
                (own, more) => *own = more,
            }
        }
        Ok(())
    }

    #[doc(hidden)]
    pub fn finish(mut self, folder: Option<&mut Folder>, output: &mut Output) -> Result<()> {
        self.file()?.map(CsvFile::flush).transpose()?;
        match (self.writer, folder) {
            (Writer::File(CsvFile { draft: Some(draft), checksum, .. }), Some(folder)) => {
                folder.keep(&format!("{}.csv", self.table.name), draft, Some(checksum))
            }
            _ => output.tables.push(self.table),
        }
        Ok(())
    }
}

#[doc(hidden)]
pub fn push_line(mut cells: &[Cell], form: &TimeForm, out: &mut Vec<u8>) {
    while let Some((&cell, rest)) = push_rounded(cells, out).split_first() {
        match cell {
            Cell::Time(time) => form.write(time, out),
            Cell::Number(number) | Cell::Measured(number, _) => push_number(number, out),
            Cell::Text(text) => push_text(text, out),
        }
        out.push(b',');
        cells = rest;
    }
    out.pop();
    out.push(b'\n');
}

/// Writes the first cells for as long as they can be rounded, which most of a long file can. Returns the rest.
fn push_rounded<'a, 'b>(mut cells: &'a [Cell<'b>], out: &mut Vec<u8>) -> &'a [Cell<'b>] {
    let (Some(Cell::Measured(..)), mut end) = (cells.first(), out.len()) else { return cells };
    // No number takes more than half its room.
    out.resize(end + (cells.len() + 1) * ROOM / 2, 0);
    let bytes = &mut out[..];
    while let [Cell::Measured(number, doubt), rest @ ..] = cells
        && let Some(room) = bytes[end..].first_chunk_mut()
        && let Some(length) = write_rounded(*number, *doubt, room)
    {
        room[length] = b',';
        (cells, end) = (rest, end + length + 1);
    }
    out.truncate(end);
    cells
}
