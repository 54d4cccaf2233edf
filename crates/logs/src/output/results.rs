//! What a command returns.

use std::path::PathBuf;

use motes_core::error::Result;

use crate::output::Folder;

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

impl Output {
    #[doc(hidden)]
    pub fn new(text: String, files: Vec<PathBuf>) -> Self {
        Self { text, files, ..Self::default() }
    }

    /// The table with this name.
    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.name == name)
    }

    /// Writes the summary, puts all the files in place, and says where they are.
    #[doc(hidden)]
    pub fn finish(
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
        let pictures = names.iter().any(|name| name.ends_with(".png"));
        names.retain(|name| !name.ends_with(".png") && !name.ends_with(".svg"));
        let listed = match names.len() {
            count @ 13.. => format!("{count} files, "),
            _ => names.iter().map(|name| format!("{name}, ")).collect(),
        };
        let pictures = if pictures { " and plots" } else { "" };
        self.text +=
            &format!("wrote {listed}summary.json{pictures} in {}\n", folder.path.display());
        self.files = folder.commit(&mut summary)?;
        self.summary = format!("{summary:#}\n");
        Ok(self)
    }
}
