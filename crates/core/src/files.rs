//! Files that are replaced whole or not at all.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// The start of a draft's name.
const DRAFT: &str = ".motes-";

/// A file being written beside the place that it will take. While it is open it is locked, and while it is closed
/// its folder is. So one that has neither lock was left by a run that was killed.
pub struct Draft {
    pub path: PathBuf,
    file: Option<BufWriter<File>>,
    own_path: PathBuf,
    /// Where `path` leads, if it is a link.
    target: PathBuf,
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// What a folder is locked by. Only Unix can lock the folder itself.
fn latch(folder: &Path) -> io::Result<File> {
    if cfg!(unix) {
        return File::open(folder);
    }
    let name = crate::digest::digest([&*folder.canonicalize()?.to_string_lossy()]);
    File::create(std::env::temp_dir().join(format!("motes-{name:016x}.lock")))
}

/// Waits until no other run holds a folder, and holds it while the result lives. Some file systems have no locks.
pub fn lock(folder: &Path) -> Option<File> {
    latch(folder).ok().filter(|latch| latch.lock().is_ok())
}

/// Removes the drafts that killed runs have left in a folder.
pub fn sweep(folder: &Path) {
    let Some(_held) = latch(folder).ok().filter(|latch| latch.try_lock().is_ok()) else { return };
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        // A draft that has only just been made may not be locked yet, but is still empty.
        let is_settled = |facts: std::fs::Metadata| {
            let age = facts.modified().ok().and_then(|time| time.elapsed().ok());
            facts.is_file() && (facts.len() > 0 || age.is_some_and(|age| age.as_secs() > 60))
        };
        if entry.file_name().to_string_lossy().starts_with(DRAFT)
            && entry.metadata().is_ok_and(is_settled)
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

impl Draft {
    pub fn new(path: &Path) -> Result<Self> {
        let mut target = path.to_owned();
        for _ in 0..40 {
            let Ok(next) = target.read_link() else { break };
            target = folder_of(&target).join(next);
        }
        let folder = folder_of(&target);
        let own_path = folder.join(format!("{DRAFT}{:016x}", RandomState::new().hash_one(path)));
        let create = || {
            std::fs::create_dir_all(folder)?;
            File::create_new(&own_path)
        };
        let file = create().map_err(|cause| Error::io(folder, cause))?;
        // Some file systems have neither locks nor permissions.
        let _ = file.try_lock();
        if let Ok(old) = target.metadata() {
            let _ = file.set_permissions(old.permissions());
        }
        // A length shows that it is locked.
        let marked = file.set_len(1);
        let file = Some(BufWriter::with_capacity(1 << 16, file));
        let draft = Self { path: path.into(), file, own_path, target };
        marked.map(|()| draft).map_err(|cause| Error::io(path, cause))
    }

    /// Where it is until it is committed. Windows lets it be read there only once it is closed.
    pub fn own_path(&self) -> &Path {
        &self.own_path
    }

    /// Lets go of the open file, of which a process may have only a few hundred. It can still be written to.
    pub fn close(&mut self) -> Result<()> {
        let finish = |mut file: BufWriter<File>| {
            let length = file.stream_position()?;
            file.get_ref().set_len(length)
        };
        self.file.take().map_or(Ok(()), finish).map_err(|cause| Error::io(&self.path, cause))
    }

    /// A `durable` file is on the disk, under its name, when this returns, and so survives a power cut.
    pub fn commit(mut self, durable: bool) -> Result<()> {
        let mut finish = || {
            if let Some(file) = &mut self.file {
                let length = file.stream_position()?;
                file.get_ref().set_len(length)?;
                if durable {
                    file.get_ref().sync_all()?;
                }
            }
            std::fs::rename(&self.own_path, &self.target)?;
            // The new name is part of the folder. Only Unix can open a folder to sync it.
            if durable && cfg!(unix) {
                File::open(folder_of(&self.target))?.sync_all()?;
            }
            Ok(())
        };
        finish().map_err(|cause| Error::io(&self.path, cause))
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.file {
            Some(file) => file.write(bytes),
            None => File::options().append(true).open(&self.own_path)?.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.as_mut().map_or(Ok(()), BufWriter::flush)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.own_path);
    }
}

/// Replaces a file so that it survives a power cut.
pub fn save(path: &Path, contents: &[u8]) -> Result<()> {
    let mut draft = Draft::new(path)?;
    sweep(folder_of(&draft.target));
    draft.write_all(contents).map_err(|cause| Error::io(path, cause))?;
    draft.commit(true)
}
