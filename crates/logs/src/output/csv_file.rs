//! A CSV file that is being written, by the caller or by a thread beside it.

use std::io::Write;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use motes_core::error::{Error, Result};
use motes_core::files::Draft;

use super::ownership::Checksum;
use super::sheet::{Cell, push_line};
use crate::logs::TimeForm;

/// The bytes that are gathered before each write, and the cells before each hand-over to a thread.
const BYTES: usize = 1 << 17;
const CELLS: usize = 1 << 14;

pub(super) struct CsvFile {
    pub(super) form: TimeForm,
    pub(super) bytes: Vec<u8>,
    /// None for a part of a file, which keeps all its bytes.
    pub(super) draft: Option<Draft>,
    pub(super) checksum: Checksum,
}

impl CsvFile {
    pub(super) fn new(form: TimeForm, draft: Option<Draft>) -> Self {
        Self { form, bytes: Vec::new(), draft, checksum: Checksum::default() }
    }

    pub(super) fn push(&mut self, cells: &[Cell]) -> Result<()> {
        push_line(cells, &self.form, &mut self.bytes);
        if self.bytes.len() < BYTES { Ok(()) } else { self.flush() }
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        if let Some(draft) = &mut self.draft {
            draft.write_all(&self.bytes).map_err(|cause| Error::io(&draft.path, cause))?;
            self.checksum.add(&self.bytes);
            self.bytes.clear();
        }
        Ok(())
    }
}

/// Rows of one length, one after another.
type Batch = (usize, Vec<Cell<'static>>);

/// A thread that prints and writes rows of numbers, while the caller works out the next.
pub(super) struct Scribe {
    batch: Batch,
    /// None once it has been waited for.
    thread: Option<(SyncSender<Batch>, JoinHandle<Result<CsvFile>>)>,
}

impl Scribe {
    pub(super) fn new(mut file: CsvFile) -> Result<Self> {
        let (sender, batches) = sync_channel::<Batch>(2);
        let write = move || {
            for (width, cells) in batches {
                cells.chunks(width.max(1)).try_for_each(|row| file.push(row))?;
            }
            Ok(file)
        };
        let thread = std::thread::Builder::new()
            .spawn(write)
            .map_err(|cause| Error::request(format!("cannot start a thread: {cause}")))?;
        Ok(Self { batch: Batch::default(), thread: Some((sender, thread)) })
    }

    /// Returns false, and takes nothing, for a row with text in it or if the thread has failed. `finish` then says why.
    pub(super) fn take(&mut self, cells: &[Cell]) -> bool {
        if (self.batch.0 != cells.len() || self.batch.1.len() >= CELLS) && !self.send(cells.len()) {
            return false;
        }
        let (start, batch) = (self.batch.1.len(), &mut self.batch);
        for cell in cells {
            batch.1.push(match *cell {
                Cell::Time(time) => Cell::Time(time),
                Cell::Number(number) => Cell::Number(number),
                Cell::Measured(number, doubt) => Cell::Measured(number, doubt),
                Cell::Text(_) => {
                    batch.1.truncate(start);
                    return false;
                }
            });
        }
        true
    }

    /// Begins a batch of rows of this width.
    fn send(&mut self, width: usize) -> bool {
        let batch = std::mem::replace(&mut self.batch, (width, Vec::with_capacity(CELLS + width)));
        self.thread.as_ref().is_some_and(|(sender, _)| sender.send(batch).is_ok())
    }

    /// Waits until all its rows are in the file, and gives that back.
    pub(super) fn finish(&mut self) -> Result<CsvFile> {
        self.send(0);
        let thread = self.thread.take().map(|(_, thread)| thread);
        thread
            .and_then(|thread| thread.join().ok())
            .ok_or_else(|| Error::request("a file's writer has stopped"))?
    }
}

/// The draft of a run that fails is gone by the time that the run is over.
impl Drop for Scribe {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
