//! The files of one run, which take their places together or not at all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use motes_core::error::{Error, Result};
use motes_core::files::{Draft, sweep};

/// Writes all the files or, if one exists already, none.
pub fn create(folder: &Path, contents: &[(PathBuf, Vec<u8>)]) -> Result<Vec<PathBuf>> {
    let paths: Vec<_> = contents.iter().map(|file| folder.join(&file.0)).collect();
    if let Some(path) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Error::file(
            path,
            "this exists, and will not be overwritten; choose another `--out`",
        ));
    }
    for (path, (_, bytes)) in paths.iter().zip(contents) {
        let made = std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| std::fs::File::create_new(path)?.write_all(bytes));
        made.map_err(|cause| Error::file(path, cause))?;
    }
    Ok(paths)
}

/// The files of one run, which take their places together once all are written.
#[doc(hidden)]
pub struct Folder {
    pub path: PathBuf,
    inputs: Vec<PathBuf>,
    drafts: Vec<Draft>,
}

impl Folder {
    #[doc(hidden)]
    pub fn new(path: &Path, inputs: impl IntoIterator<Item = PathBuf>) -> Self {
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
            return Err(Error::file(
                &path,
                "this is an input, and will not be overwritten; choose another `--out`",
            ));
        }
        if path.is_dir() {
            return Err(Error::file(&path, "a folder is in the way"));
        }
        Draft::new(&path)
    }

    #[doc(hidden)]
    pub fn is_input(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.inputs.contains(&path))
    }

    pub(crate) fn keep(&mut self, draft: Draft) {
        self.drafts.push(draft);
    }

    pub(crate) fn write(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(name, |out| out.write_all(contents.as_ref()))
    }

    #[doc(hidden)]
    pub fn write_with(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let mut draft = self.draft(name)?;
        write(&mut draft.file).map_err(|cause| Error::io(&draft.path, cause))?;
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
            draft.file.flush().map_err(|cause| Error::io(&draft.path, cause))?;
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
