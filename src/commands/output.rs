//! How a command runs, and what it returns.

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::files::Folder;
use crate::scenario::Setup;

type Progress = Arc<dyn Fn(&str, f64) -> bool + Send + Sync>;

/// Where a command's results go, and who watches it. By default they stay in memory.
#[derive(Clone, Default)]
#[must_use]
pub struct Run {
    out: Option<PathBuf>,
    pub(super) smooth: bool,
    #[cfg(feature = "report")]
    pub(super) report: bool,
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

    pub(super) fn tell(&self, phase: &str, share: f64) -> Result<()> {
        if self.progress.as_ref().is_none_or(|progress| progress(phase, share)) {
            Ok(())
        } else {
            Err(Error::Interrupted)
        }
    }

    pub(super) fn folder(&self, setup: &Setup) -> Option<Folder> {
        self.out.as_ref().map(|out| Folder::new(out, setup.input_paths()))
    }

    #[cfg(feature = "report")]
    pub(super) fn draws(&self) -> bool {
        self.report && self.out.is_some()
    }
}

/// One column of a [`Table`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// Nanoseconds.
    Times(Vec<i64>),
    /// NaN is a missing one.
    Numbers(Vec<f64>),
    /// Ids and labels.
    Texts(Vec<String>),
}

/// What would be a CSV file, in memory.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// The file's name without its ending.
    pub name: String,
    /// Each with its heading.
    pub columns: Vec<(String, Column)>,
}

impl Table {
    /// The column of numbers with this heading.
    pub fn numbers(&self, name: &str) -> Option<&[f64]> {
        self.columns.iter().find_map(|column| match column {
            (heading, Column::Numbers(numbers)) if heading == name => Some(&numbers[..]),
            _ => None,
        })
    }
}

/// The result of a command.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Output {
    /// A few lines for a person.
    pub text: String,
    /// The JSON of `summary.json`.
    pub summary: String,
    /// The tables, if there was no output folder.
    pub tables: Vec<Table>,
    /// Other results by file name, if there was no output folder: simulated logs, or `fitted.toml`.
    pub contents: Vec<(String, Vec<u8>)>,
    /// The files written, if there was one.
    pub files: Vec<PathBuf>,
    /// True only for a study that broke one of its limits.
    pub failed: bool,
}

/// The files that one command or another may write.
const OPTIONAL: &[&str] = &[
    "smoothed.csv",
    "trajectories.csv",
    "track.tum",
    "track.geojson",
    "report.html",
    "track.png",
    "track.svg",
    "states.png",
    "states.svg",
    "parameters.png",
    "parameters.svg",
    "residuals.png",
    "residuals.svg",
    "ess.png",
    "ess.svg",
];

impl Output {
    /// The table with this name.
    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.name == name)
    }

    /// Writes the summary, puts all the files in place, and says where they are.
    pub(super) fn finish(
        mut self,
        mut summary: serde_json::Value,
        folder: Option<Folder>,
    ) -> Result<Self> {
        let Some(mut folder) = folder else {
            return Ok(Self { summary: format!("{summary:#}\n"), ..self });
        };
        for (name, contents) in self.contents.drain(..) {
            folder.write(&name, contents)?;
        }
        let mut names = folder.names();
        summary["files"] = names.clone().into();
        self.summary = format!("{summary:#}\n");
        folder.write("summary.json", &self.summary)?;
        let pictures = names.iter().any(|name| name.ends_with(".png"));
        names.retain(|name| !name.ends_with(".png") && !name.ends_with(".svg"));
        self.text += &format!(
            "wrote {}, summary.json{} in {}\n",
            names.join(", "),
            if pictures { " and plots" } else { "" },
            folder.path.display()
        );
        self.files = folder.commit(if summary["command"] == "replay" { OPTIONAL } else { &[] })?;
        Ok(self)
    }
}

/// A number to this many significant digits, for a person.
pub(crate) fn brief(value: f64, digits: usize) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if (1e-4..1e9).contains(&size) => {
            format!("{value:.*}", (digits as i32 - 1 - size.log10().floor() as i32).max(0) as usize)
        }
        _ => format!("{value:.*e}", digits - 1),
    }
}

/// A mean to the precision that its standard deviation deserves.
pub(crate) fn with_error(mean: f64, sd: f64) -> String {
    let digits = if sd > 0.0 && mean.is_normal() {
        2.0 + mean.abs().log10().floor() - sd.log10().floor()
    } else {
        4.0
    };
    format!("{} ± {}", brief(mean, digits.clamp(1.0, 12.0) as usize), brief(sd, 2))
}

/// Lines with their columns aligned.
pub(super) fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let line = |row: &Vec<String>| {
        row.iter()
            .enumerate()
            .map(|(column, cell)| format!("{cell:0$}  ", width(column)))
            .collect::<String>()
            .trim_end()
            .to_owned()
            + "\n"
    };
    rows.iter().map(line).collect()
}
