//! Files that are replaced whole or not at all.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// The start of a draft's name.
const DRAFT: &str = ".motes-";

/// A file being written beside the place that it will take. It is locked for as long as it lives, so
/// one that is not locked was left by a run that was killed.
pub struct Draft {
    pub path: PathBuf,
    pub file: BufWriter<File>,
    own_path: PathBuf,
    /// Where `path` leads, if it is a link.
    target: PathBuf,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Removes the drafts that killed runs have left in a folder.
pub fn sweep(folder: &Path) {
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
        let file =
            BufWriter::with_capacity(1 << 16, create().map_err(|cause| Error::io(folder, cause))?);
        let mut draft = Self { path: path.into(), file, own_path, target };
        draft.claim().map_err(|cause| Error::io(path, cause))?;
        Ok(draft)
    }

    /// Where it is until it is committed.
    pub fn own_path(&self) -> &Path {
        &self.own_path
    }

    /// Locks the draft, shows that it is locked by giving it a length, and copies the permissions of
    /// the file that it will replace. Some file systems have neither locks nor permissions.
    fn claim(&mut self) -> io::Result<()> {
        let file = self.file.get_ref();
        let _ = file.try_lock();
        if let Ok(old) = self.target.metadata() {
            let _ = file.set_permissions(old.permissions());
        }
        file.set_len(1)
    }

    /// A `durable` file is on the disk, under its name, when this returns, and so survives a power cut.
    pub fn commit(mut self, durable: bool) -> Result<()> {
        let mut finish = || {
            let length = self.file.stream_position()?;
            self.file.get_ref().set_len(length)?;
            if durable {
                self.file.get_ref().sync_all()?;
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

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.own_path);
    }
}

/// Replaces a file so that it survives a power cut.
pub fn save(path: &Path, contents: &[u8]) -> Result<()> {
    let mut draft = Draft::new(path)?;
    sweep(folder_of(&draft.target));
    draft.file.write_all(contents).map_err(|cause| Error::io(path, cause))?;
    draft.commit(true)
}
