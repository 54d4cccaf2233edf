//! Files that are replaced whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

pub(crate) fn error(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::File(format!("{}: {cause}", path.display()))
}

pub(crate) fn io_error(path: &Path, cause: io::Error) -> Error {
    Error::Io { path: path.into(), kind: cause.kind(), cause: cause.to_string() }
}

/// A file being written beside the place that it will take.
pub(crate) struct Draft {
    pub(crate) path: PathBuf,
    pub(crate) file: BufWriter<NamedTempFile>,
}

impl Draft {
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let create = |path: &Path| std::fs::File::create_new(path);
        let file = std::fs::create_dir_all(folder)
            .and_then(|()| tempfile::Builder::new().prefix(".motes-").make_in(folder, create));
        Ok(Self {
            path: path.into(),
            file: BufWriter::with_capacity(1 << 16, file.map_err(|cause| io_error(folder, cause))?),
        })
    }

    /// A `durable` file is on the disk before it takes its place, and so survives a power cut.
    pub(crate) fn commit(mut self, durable: bool) -> Result<()> {
        let path = self.path;
        self.file.flush().map_err(|cause| io_error(&path, cause))?;
        let file = self.file.into_parts().0;
        if durable {
            file.as_file().sync_all().map_err(|cause| io_error(&path, cause))?;
        }
        file.persist(&path).map(drop).map_err(|cause| io_error(&path, cause.error))
    }
}

/// Replaces a file so that it survives a power cut.
pub(crate) fn save(path: &Path, contents: &[u8]) -> Result<()> {
    let mut draft = Draft::new(path)?;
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
        let mut draft = self.draft(name)?;
        draft.file.write_all(contents.as_ref()).map_err(|cause| io_error(&draft.path, cause))?;
        self.keep(draft);
        Ok(())
    }

    /// `optional` names files that an earlier run may have left, which would now mislead.
    pub(crate) fn commit(mut self, optional: &[&str]) -> Result<Vec<PathBuf>> {
        self.drafts.iter_mut().try_for_each(|draft| {
            draft.file.flush().map_err(|cause| io_error(&draft.path, cause))
        })?;
        let written: Vec<_> = self.drafts.iter().map(|draft| draft.path.clone()).collect();
        let earlier = std::fs::read(self.path.join("summary.json"))
            .ok()
            .and_then(|text| serde_json::from_slice::<serde_json::Value>(&text).ok());
        let was_ours = |name: &str| {
            earlier
                .as_ref()
                .and_then(|summary| summary["files"].as_array())
                .is_some_and(|files| files.iter().any(|file| file == name))
        };
        let stale: Vec<_> = optional
            .iter()
            .filter(|name| was_ours(name))
            .map(|name| self.path.join(name))
            .filter(|path| !written.contains(path) && !self.is_input(path))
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
