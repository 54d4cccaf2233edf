//! `check` and `export` for a recording: a ROS bag, an MCAP or `.db3` file, a ROS 2 folder, a ULog, an NMEA
//! log or a GPX file. A scenario reads one by naming it as a `file`, with a `topic`.

use std::path::Path;

use motes_core::error::Result;
use motes_logs::logs::Source;
use motes_logs::output::{Output, Run};
use motes_logs::recordings;
use motes_logs::recordings::Format;

fn source(path: impl AsRef<Path>) -> Source {
    Source { path: path.as_ref().into(), contents: None }
}

/// Whether a file or folder is a recording, by its first bytes.
pub fn is_recording(path: impl AsRef<Path>) -> bool {
    Format::of(&source(path)).is_some()
}

/// Lists a recording's topics, with their types, counts and rates.
///
/// # Errors
/// It is no recording, or is damaged.
pub fn check(path: impl AsRef<Path>, run: &Run) -> Result<String> {
    recordings::describe(&source(path), run)
}

/// Writes a CSV file for each topic: into the run's folder, or else into [`contents`](Output::contents).
///
/// # Errors
/// As for [`check`], or a file cannot be written.
pub fn export(path: impl AsRef<Path>, run: &Run) -> Result<Output> {
    recordings::export(&source(path), run)
}
