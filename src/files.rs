//! Files that are replaced whole or not at all.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

pub(crate) fn error(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::File(format!("{}: {cause}", path.display()))
}

pub(crate) fn io_error(path: &Path, cause: io::Error) -> Error {
    Error::Io { path: path.into(), kind: cause.kind(), cause: cause.to_string() }
}

/// The start of a draft's name.
const DRAFT: &str = ".motes-";

/// A file being written beside the place that it will take. It is locked for as long as it lives, so
/// one that is not locked was left by a run that was killed.
pub(crate) struct Draft {
    pub(crate) path: PathBuf,
    pub(crate) file: BufWriter<File>,
    own_path: PathBuf,
    /// Where `path` leads, if it is a link.
    target: PathBuf,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Removes the drafts that killed runs have left in a folder.
fn sweep(folder: &Path) {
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
    pub(crate) fn new(path: &Path) -> Result<Self> {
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
            BufWriter::with_capacity(1 << 16, create().map_err(|cause| io_error(folder, cause))?);
        let mut draft = Self { path: path.into(), file, own_path, target };
        draft.claim().map_err(|cause| io_error(path, cause))?;
        Ok(draft)
    }

    /// Where it is until it is committed.
    #[cfg(feature = "recordings")]
    pub(crate) fn own_path(&self) -> &Path {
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
    pub(crate) fn commit(mut self, durable: bool) -> Result<()> {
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
        finish().map_err(|cause| io_error(&self.path, cause))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.own_path);
    }
}

/// Replaces a file so that it survives a power cut.
pub(crate) fn save(path: &Path, contents: &[u8]) -> Result<()> {
    let mut draft = Draft::new(path)?;
    sweep(folder_of(&draft.target));
    draft.file.write_all(contents).map_err(|cause| io_error(path, cause))?;
    draft.commit(true)
}

/// Writes all the files or, if one exists already, none.
pub(crate) fn create(folder: &Path, contents: &[(PathBuf, Vec<u8>)]) -> Result<Vec<PathBuf>> {
    let paths: Vec<_> = contents.iter().map(|file| folder.join(&file.0)).collect();
    if let Some(path) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(error(
            path,
            "this exists, and will not be overwritten; choose another `--out`",
        ));
    }
    for (path, (_, bytes)) in paths.iter().zip(contents) {
        let made = std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| std::fs::File::create_new(path)?.write_all(bytes));
        made.map_err(|cause| error(path, cause))?;
    }
    Ok(paths)
}

/// The files of one run, which take their places together once all are written.
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    inputs: Vec<PathBuf>,
    drafts: Vec<Draft>,
}

impl Folder {
    pub(crate) fn new(path: &Path, inputs: impl IntoIterator<Item = PathBuf>) -> Self {
        sweep(path);
        Self {
            path: path.into(),
            inputs: inputs.into_iter().filter_map(|input| input.canonicalize().ok()).collect(),
            drafts: Vec::new(),
        }
    }

    pub(crate) fn draft(&self, name: &str) -> Result<Draft> {
        let path = self.path.join(name);
        if self.is_input(&path) {
            return Err(error(
                &path,
                "this is an input, and will not be overwritten; choose another `--out`",
            ));
        }
        if path.is_dir() {
            return Err(error(&path, "a folder is in the way"));
        }
        Draft::new(&path)
    }

    pub(crate) fn is_input(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.inputs.contains(&path))
    }

    pub(crate) fn keep(&mut self, draft: Draft) {
        self.drafts.push(draft);
    }

    pub(crate) fn write(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(name, |out| out.write_all(contents.as_ref()))
    }

    pub(crate) fn write_with(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let mut draft = self.draft(name)?;
        write(&mut draft.file).map_err(|cause| io_error(&draft.path, cause))?;
        self.keep(draft);
        Ok(())
    }

    /// The files here that earlier runs wrote, by their summary, and that this run has not written again.
    pub(crate) fn leftovers(&self) -> Vec<String> {
        let text = std::fs::read(self.path.join("summary.json")).unwrap_or_default();
        let summary: serde_json::Value = serde_json::from_slice(&text).unwrap_or_default();
        let listed = ["files", "earlier_files"]
            .into_iter()
            .filter_map(|key| summary[key].as_array())
            .flatten();
        let written = self.names();
        let is_left =
            |name: &&str| self.path.join(name).exists() && !written.iter().any(|own| own == name);
        listed.filter_map(|name| name.as_str()).filter(is_left).map(String::from).collect()
    }

    /// Puts the files in place, and removes those that are `stale`.
    pub(crate) fn commit(mut self, stale: &[String]) -> Result<Vec<PathBuf>> {
        for draft in &mut self.drafts {
            draft.file.flush().map_err(|cause| io_error(&draft.path, cause))?;
        }
        let written = self.drafts.iter().map(|draft| draft.path.clone()).collect();
        let stale: Vec<_> = stale
            .iter()
            .map(|name| self.path.join(name))
            .filter(|path| !self.is_input(path))
            .collect();
        self.drafts.into_iter().try_for_each(|draft| draft.commit(false))?;
        stale.iter().for_each(|path| _ = std::fs::remove_file(path));
        Ok(written)
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.drafts
            .iter()
            .filter_map(|draft| {
                Some(draft.path.strip_prefix(&self.path).ok()?.display().to_string())
            })
            .collect()
    }
}
