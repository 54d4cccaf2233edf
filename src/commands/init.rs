//! `init`: a first scenario, drafted from logs or unpacked from the examples.

use std::path::{Path, PathBuf};

pub use super::examples::unpack;
use crate::error::Result;
use crate::files::create;
use crate::output::Output;

/// Looks at logs and writes `scenario.toml` for them into a folder, with each guess marked as one.
///
/// # Errors
/// A log cannot be read, or the scenario exists.
pub fn draft(logs: &[PathBuf], folder: &Path) -> Result<Output> {
    let (scenario, remarks) =
        crate::survey::draft(logs, folder).map_err(|error| error.typed_if(false))?;
    let files = create(folder, &[("scenario.toml".into(), scenario.into())])?;
    let text = format!("wrote {0}\n{remarks}next: motes replay {0}\n", files[0].display());
    Ok(Output { text, files, ..Output::default() })
}
