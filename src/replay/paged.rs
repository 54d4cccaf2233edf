//! Rows of numbers of which only a page is in memory, and the rest in a file beside the results.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use motes_core::error::{Error, Result};
use motes_core::files::Draft;

/// The rows in a page.
const PAGE: usize = 2048;
/// Fewer bytes than this all stay in memory.
const SMALL: usize = 16 << 20;

pub(super) struct Paged {
    width: usize,
    /// The page at hand, or all the rows if there is no file.
    numbers: Vec<[u8; 8]>,
    page: usize,
    is_changed: bool,
    /// The draft is never committed, so it removes the file.
    file: Option<(File, Draft)>,
}

impl Paged {
    /// For about this many rows. With no folder to put a file in, they stay in memory.
    pub(super) fn new(width: usize, rows: usize, folder: Option<&Path>) -> Result<Self> {
        let (bytes, mut file) = (rows.saturating_mul(8 * width), None);
        match folder.filter(|_| bytes > SMALL) {
            Some(folder) => {
                let mut draft = Draft::new(&folder.join("smoothed.csv"))?;
                draft.close()?;
                let opened = File::options()
                    .read(true)
                    .write(true)
                    .open(draft.own_path())
                    .map_err(|cause| Error::io(folder, cause))?;
                // The lock tells another run that this is no draft that a killed one has left.
                let _ = opened.try_lock();
                file = Some((opened, draft));
            }
            None => motes_core::memory::check(bytes as u64)?,
        }
        Ok(Self { width, numbers: Vec::new(), page: 0, is_changed: false, file })
    }

    fn row(&mut self, mut index: usize) -> Result<&mut [[u8; 8]]> {
        if let Some((file, draft)) = &mut self.file {
            if index / PAGE != self.page {
                self.numbers.resize(PAGE * self.width, [0; 8]);
                let written = std::mem::take(&mut self.is_changed).then_some(self.page);
                exchange(file, self.numbers.as_flattened_mut(), written, index / PAGE)
                    .map_err(|cause| Error::io(&draft.path, cause))?;
                self.page = index / PAGE;
            }
            index %= PAGE;
        }
        let end = (index + 1) * self.width;
        self.numbers.resize(self.numbers.len().max(end), [0; 8]);
        Ok(&mut self.numbers[end - self.width..end])
    }

    pub(super) fn set(&mut self, index: usize, values: &[f64]) -> Result<()> {
        self.row(index)?.iter_mut().zip(values).for_each(|(own, value)| *own = value.to_ne_bytes());
        self.is_changed = true;
        Ok(())
    }

    pub(super) fn get(&mut self, index: usize, values: &mut Vec<f64>) -> Result<()> {
        values.clear();
        values.extend(self.row(index)?.iter().map(|own| f64::from_ne_bytes(*own)));
        Ok(())
    }
}

/// Puts one page away if it has been `written`, and fetches the `wanted` one if the file reaches that far.
fn exchange(
    file: &mut File,
    bytes: &mut [u8],
    written: Option<usize>,
    wanted: usize,
) -> io::Result<()> {
    let length = bytes.len() as u64;
    if let Some(page) = written {
        file.seek(SeekFrom::Start(page as u64 * length))?;
        file.write_all(bytes)?;
    }
    if file.seek(SeekFrom::Start(wanted as u64 * length))? < file.metadata()?.len() {
        file.read_exact(bytes)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_from_the_file_in_any_order_and_leave_nothing_behind() {
        let (folder, rows) = (tempfile::tempdir().unwrap(), 3 * PAGE + 5);
        let (mut paged, mut values) =
            (Paged::new(2, SMALL, Some(folder.path())).unwrap(), Vec::new());
        (0..rows).rev().for_each(|row| paged.set(row, &[row as f64, -0.5]).unwrap());
        for row in (0..rows).chain([7, rows - 1, PAGE]) {
            paged.get(row, &mut values).unwrap();
            assert_eq!(values, [row as f64, -0.5]);
        }
        assert_eq!(paged.numbers.len(), 2 * PAGE);
        drop(paged);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
