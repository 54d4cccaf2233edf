//! How a command runs: where its results go, and who watches it.

use std::path::PathBuf;
use std::sync::Arc;

use motes_core::error::{Error, Result};

use crate::output::Folder;

type Progress = Arc<dyn Fn(&str, f64) -> bool + Send + Sync>;

/// Where a command's results go, and who watches it. By default they stay in memory.
#[derive(Clone, Default)]
#[must_use]
pub struct Run {
    out: Option<PathBuf>,
    #[doc(hidden)]
    pub smooth: bool,
    #[doc(hidden)]
    pub forecast: Option<String>,
    pub(crate) report: bool,
    progress: Option<Progress>,
}

impl Run {
    /// Keeps results in memory, and neither smooths nor draws.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes files into this folder in place of tables in memory.
    pub fn out(self, folder: impl Into<PathBuf>) -> Self {
        Self { out: Some(folder.into()), ..self }
    }

    /// Whether a replay also smooths.
    pub fn smooth(self, smooth: bool) -> Self {
        Self { smooth, ..self }
    }

    /// Makes a replay or a fit also forecast this far past the logs: in seconds, or as in `"6 days"`.
    pub fn forecast(self, span: impl std::fmt::Display) -> Self {
        Self { forecast: Some(span.to_string()), ..self }
    }

    /// Whether to draw plots and `report.html` into the output folder.
    #[cfg(feature = "report")]
    pub fn report(self, report: bool) -> Self {
        Self { report, ..self }
    }

    /// Calls this often, from any thread, with a phase's name and the share of it that is done.
    /// If it returns false, the command stops with [`Error::Interrupted`], or a fit with what it has.
    pub fn progress(self, progress: impl Fn(&str, f64) -> bool + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    #[doc(hidden)]
    pub fn tell(&self, phase: &str, share: f64) -> Result<()> {
        if self.progress.as_ref().is_none_or(|progress| progress(phase, share)) {
            Ok(())
        } else {
            Err(Error::Interrupted)
        }
    }

    #[doc(hidden)]
    pub fn destination(&self) -> Option<&std::path::Path> {
        self.out.as_deref()
    }

    #[doc(hidden)]
    pub fn folder(&self, inputs: Vec<PathBuf>) -> Option<Folder> {
        self.out.as_ref().map(|out| Folder::new(out, inputs))
    }

    #[doc(hidden)]
    pub fn draws(&self) -> bool {
        self.report && self.out.is_some()
    }
}
