//! The files of one run, which take their places together or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use motes_core::error::{Error, Result};
use motes_core::files::{Draft, folder_of, lock, sweep};
use serde_json::Value;

use super::ownership::{Checksum, Ownership, SUMMARY, checksum};

fn refuse(path: &Path, reason: &str) -> Error {
    Error::file(path, format!("{reason}, and will not be overwritten; choose another `--out`"))
}

const FOREIGN: &str = "this is not a result that motes left here";

/// Writes files that are the user's from then on: all of them or, if one exists already, none.
pub fn create(folder: &Path, contents: &[(PathBuf, Vec<u8>)]) -> Result<Vec<PathBuf>> {
    let mut folder = Folder::new(folder, []);
    for (name, bytes) in contents {
        let path = folder.path.join(name);
        if path.symlink_metadata().is_ok() {
            return Err(refuse(&path, "this exists"));
        }
        folder.write(&name.to_string_lossy(), bytes)?;
    }
    folder.hold()?;
    folder.place()
}

/// The one writer of every command. It replaces and removes only what motes wrote.
#[doc(hidden)]
pub struct Folder {
    pub path: PathBuf,
    inputs: Vec<PathBuf>,
    /// Each with its name, and its checksum if that was taken as it was written.
    drafts: Vec<(String, Draft, Option<Checksum>)>,
    /// The folders that this run may have made, which a failure takes away again.
    made: Vec<PathBuf>,
    lock: Option<File>,
}

impl Folder {
    pub fn new(path: &Path, inputs: impl IntoIterator<Item = PathBuf>) -> Self {
        sweep(path);
        Self {
            path: path.into(),
            inputs: inputs.into_iter().filter_map(|input| input.canonicalize().ok()).collect(),
            drafts: Vec::new(),
            made: missing(path),
            lock: None,
        }
    }

    pub(crate) fn draft(&self, name: &str) -> Result<Draft> {
        let path = self.path.join(name);
        if self.is_input(&path) {
            return Err(refuse(&path, "this is an input"));
        }
        if path.is_dir() {
            return Err(Error::file(&path, "a folder is in the way"));
        }
        Draft::new(&path)
    }

    /// For a file that takes long to make, so that the work is not done only to be refused.
    pub(crate) fn claim(&self, name: &str) -> Result<Draft> {
        let (path, draft) = (self.path.join(name), self.draft(name)?);
        let _held = self.lock.is_none().then(|| lock(&self.path));
        if path.exists() && !Ownership::read(&self.path).may_hold(name) {
            return Err(refuse(&path, FOREIGN));
        }
        Ok(draft)
    }

    pub fn is_input(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.inputs.contains(&path))
    }

    pub(crate) fn keep(&mut self, name: &str, draft: Draft, checksum: Option<Checksum>) {
        self.drafts.push((name.into(), draft, checksum));
    }

    pub(crate) fn write(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(name, |out| out.write_all(contents.as_ref()))
    }

    pub fn write_with(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.made.splice(..0, missing(folder_of(&self.path.join(name))));
        let mut draft = self.draft(name)?;
        write(&mut draft).map_err(|cause| Error::io(&draft.path, cause))?;
        self.keep(name, draft, None);
        Ok(())
    }

    /// Keeps other runs out from now on, and closes the drafts.
    pub(crate) fn hold(&mut self) -> Result<()> {
        if self.lock.is_none() {
            std::fs::create_dir_all(&self.path).map_err(|cause| Error::io(&self.path, cause))?;
            self.lock = lock(&self.path);
        }
        self.drafts.iter_mut().try_for_each(|(_, draft, _)| draft.close())
    }

    fn place(&mut self) -> Result<Vec<PathBuf>> {
        let place = |(_, draft, _): (_, Draft, _)| {
            let path = draft.path.clone();
            draft.commit(false).map(|()| path)
        };
        self.drafts.drain(..).map(place).collect()
    }

    /// Lists the files in the summary, puts them all in place, and removes what the same command left before.
    pub(crate) fn commit(mut self, summary: &mut Value) -> Result<Vec<PathBuf>> {
        self.hold()?;
        let mut earlier = Ownership::read(&self.path);
        let (command, mut own) = (summary["command"].clone(), Ownership::default());
        for (name, draft, known) in &self.drafts {
            let sum = known
                .as_ref()
                .map_or_else(|| checksum(draft.own_path()), |known| Ok(known.text()))
                .map_err(|cause| Error::io(&draft.path, cause))?;
            // Nothing is lost where the bytes are the same.
            let is_same = || checksum(&draft.path).is_ok_and(|old| old == sum);
            if draft.path.exists() && !earlier.holds(name) && !is_same() {
                return Err(refuse(&draft.path, FOREIGN));
            }
            earlier.forget(name);
            own.add(name, &command, sum);
        }
        if self.path.join(SUMMARY).exists() && !earlier.has_summary() {
            return Err(refuse(&self.path.join(SUMMARY), FOREIGN));
        }
        summary["files"] = self.names().into();
        let mut stale = Vec::new();
        for (name, author, sum) in earlier.intact() {
            let path = self.path.join(name);
            if *author == command && !self.is_input(&path) {
                stale.push(path);
            } else {
                own.add(name, author, sum);
            }
        }
        own.write(summary);
        self.write(SUMMARY, format!("{summary:#}\n"))?;
        self.hold()?;
        let placed = self.place()?;
        stale.iter().for_each(|path| _ = std::fs::remove_file(path));
        Ok(placed)
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.drafts.iter().map(|draft| draft.0.clone()).collect()
    }
}

/// A folder and those above it, as far as they do not exist.
fn missing(folder: &Path) -> Vec<PathBuf> {
    folder.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect()
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.drafts.clear();
        // Only an empty folder can be removed in this way.
        self.made.iter().for_each(|folder| _ = std::fs::remove_dir(folder));
    }
}
