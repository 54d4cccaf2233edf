//! `init`: a first scenario, drafted from logs or unpacked from the examples.

mod draft;
mod examples;
mod noise;
mod survey;

use std::io::Write;
use std::path::{Path, PathBuf};

pub use draft::draft;
pub use examples::unpack;

use crate::error::Result;
use crate::files;

/// Writes all the files or, if one exists already, none.
fn create(folder: &Path, contents: &[(PathBuf, Vec<u8>)]) -> Result<Vec<PathBuf>> {
    let paths: Vec<_> = contents.iter().map(|file| folder.join(&file.0)).collect();
    if let Some(path) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(files::error(
            path,
            "this exists, and will not be overwritten; choose another `--out`",
        ));
    }
    for (path, (_, bytes)) in paths.iter().zip(contents) {
        let made = std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| std::fs::File::create_new(path)?.write_all(bytes));
        made.map_err(|cause| files::error(path, cause))?;
    }
    Ok(paths)
}
