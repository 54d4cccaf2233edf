//! How to read one log, as its keys say.

use encoding_rs::Encoding;
use motes_core::error::{Error, Result};
use motes_core::suggest::{hint, nearest};
use motes_models::equations::{Field, Formula};
use motes_models::keys::Section;

use super::columns::{ColumnSpec, Place, Wanted, texts};
use super::keys::{CLOCKS, DECIMALS, LOG, SEPARATORS};
use super::layout::Layout;
use super::source::Source;
use super::time::{SECOND, nanoseconds};

/// What a user says of a clock that runs back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClockPolicy {
    /// The stamps are right, and the rows out of order.
    Sort,
    /// The rows are in order, and the clock was set back.
    Continue,
    /// The stamps are rounded down, and the rows evenly spaced.
    Spread,
}

/// How to read one log.
#[derive(Clone, Debug, Default)]
pub struct LogSpec {
    /// Its table in the scenario.
    pub key: String,
    pub file: Option<String>,
    /// Set if the file is a recording.
    pub topic: Option<String>,
    pub columns: Vec<ColumnSpec>,
    pub separator: Option<u8>,
    pub decimal: Option<char>,
    pub encoding: Option<&'static Encoding>,
    pub header: Option<bool>,
    pub skip: usize,
    pub missing: Vec<String>,
    /// Only rows with this text in this column count.
    pub tag: Option<(Place, String)>,
    /// Only rows for which all these hold count.
    pub keep: Vec<Formula>,
    /// Whether the column `accuracy` comes from a covariance, in which 0 means that there is none.
    pub has_covariance: bool,
    /// The pose on the body of the frame that its messages are in, if they have to be brought from there.
    pub mount: Option<motes_core::nalgebra::Isometry3<f64>>,
    /// Whether the scenario says which way the world's axes point in it.
    pub has_frame: bool,
    /// The first and last line of each stretch that is left out.
    pub ignored: Vec<[u64; 2]>,
    pub comments: Option<bool>,
    pub clock: Option<ClockPolicy>,
    pub offset: i64,
    /// The unknown parameter that is added to every stamp, if one is.
    pub unknown_offset: Option<String>,
}

/// The nanoseconds to add to each stamp, or the name of the unknown parameter that gives them.
fn time_offset(section: &Section) -> Result<(i64, Option<String>)> {
    let Some(text) = section.text("time_offset") else { return Ok((0, None)) };
    let parameter = section.root().section("parameters").text(text.trim());
    match (nanoseconds(parameter.unwrap_or(text).trim(), SECOND), parameter) {
        (Some(offset), _) => Ok((offset, None)),
        (None, Some(prior)) if motes_models::equations::is_drawn(prior) => Ok((0, Some(text.trim().into()))),
        _ => Err(section.error(
            "time_offset",
            "`time_offset` must be a number of seconds, or the name of a parameter that is a number or a distribution",
        )),
    }
}

impl LogSpec {
    pub fn read(section: &Section) -> Result<Self> {
        let section = &section.of(&[LOG]);
        let columns = section.section("columns");
        let mut names: Vec<String> = Vec::new();
        for (rest, _) in columns.settings() {
            let parts = if rest.starts_with("landmark.")
                && ["x", "y", "z"].contains(&rest.split('.').nth(1).unwrap_or(""))
            {
                2
            } else {
                1
            };
            let name = rest.split('.').take(parts).collect::<Vec<_>>().join(".");
            names.extend((!names.contains(&name)).then_some(name));
        }
        let encoding = |label: &str| {
            Encoding::for_label(label.as_bytes()).ok_or_else(|| {
                section.error(
                    "encoding",
                    format!("unknown encoding `{label}`; try \"windows-1252\" or \"utf-16le\""),
                )
            })
        };
        let (offset, unknown_offset) = time_offset(section)?;
        if section.has("tag.column") && !section.has("tag.value") {
            return Err(
                section.error("tag.column", "a tag needs the `value` that this log's rows have")
            );
        }
        if section.has("topic") {
            if !cfg!(feature = "recordings") {
                return Err(section.error("topic", "a `topic` needs the feature `recordings`"));
            }
            let of_text = ["separator", "decimal", "encoding", "header", "skip", "comments"];
            if let Some(key) = of_text.into_iter().find(|key| section.has(key)) {
                return Err(section.error(
                    key,
                    format!("`{key}` is for a text file, and has no effect on a topic"),
                ));
            }
        }
        let line =
            |pair: usize, end: usize| section.text(&format!("ignore.{pair}.{end}"))?.parse().ok();
        let tag_column = Place::read(section, "tag.column")
            .unwrap_or(Place { text: "1".into(), key: section.key("tag") });
        Ok(Self {
            key: section.prefix.clone(),
            file: section.text("file").map(String::from),
            columns: names
                .iter()
                .map(|name| ColumnSpec::read(&columns, name))
                .collect::<Result<_>>()?,
            separator: section.choice("separator", &SEPARATORS)?,
            decimal: section.choice("decimal", &DECIMALS)?,
            encoding: section.text("encoding").map(encoding).transpose()?,
            header: section.get::<bool>("header")?,
            skip: section.value("skip")?,
            missing: texts(section, "missing"),
            tag: section
                .text("tag")
                .or(section.text("tag.value"))
                .map(|value| (tag_column, value.into())),
            keep: (section.text("keep").into_iter())
                .map(|text| Formula::new(&section.key("keep"), text))
                .collect::<Result<_>>()?,
            has_covariance: false,
            ignored: (0..).map_while(|pair| Some([line(pair, 0)?, line(pair, 1)?])).collect(),
            mount: None,
            has_frame: section.has("frame"),
            topic: section.text("topic").map(String::from),
            comments: section.get::<bool>("comments")?,
            clock: section.choice("clock", &CLOCKS)?,
            offset,
            unknown_offset,
        })
    }

    pub fn column(&self, name: &str) -> ColumnSpec {
        let given = self.columns.iter().find(|column| column.name == name).cloned();
        given.unwrap_or_else(|| ColumnSpec {
            name: name.into(),
            key: format!("{}.columns.{name}", self.key),
            ..ColumnSpec::default()
        })
    }

    pub fn place(&mut self, name: &str, position: usize) {
        self.columns.push(ColumnSpec {
            place: Some(Place { text: position.to_string(), key: self.key.clone() }),
            ..self.column(name)
        });
    }

    /// Takes only the rows with this text in this column.
    pub fn select(&mut self, column: &str, text: &str) {
        self.tag = Some((Place { text: column.into(), key: self.key.clone() }, text.into()));
    }

    /// A reader of times, from the scenario's word alone.
    pub fn time_reader(&self) -> super::TimeReader {
        let time = self.column("time");
        super::TimeReader::new(
            time.place.as_ref().map_or("", |place| &place.text),
            time.unit
                .clone()
                .or(time
                    .place
                    .as_ref()
                    .and_then(Place::unit)
                    .filter(|unit| unit.quantity == "time"))
                .as_ref(),
            time.format.as_deref(),
        )
    }

    /// Every heading that its keys mention.
    #[cfg(feature = "recordings")]
    pub(super) fn mentioned(&self) -> impl Iterator<Item = &str> {
        let places = self
            .columns
            .iter()
            .flat_map(|column| [&column.place, &column.nanoseconds, &column.date]);
        let places = places.flatten().chain(self.tag.iter().map(|tag| &tag.0));
        let formulas = self.columns.iter().flat_map(|column| &column.formula).chain(&self.keep);
        let operands =
            formulas.flat_map(|formula| &formula.fields).map(|field| field.name.as_str());
        places.map(|place| place.text.as_str()).chain(operands)
    }

    pub fn names(&self, name: &str) -> bool {
        self.columns.iter().any(|column| column.name == name)
    }

    /// Refuses an entry of `columns` that nothing reads.
    pub fn check_names(&self, wanted: &[Wanted]) -> Result<()> {
        let wanted = || wanted.iter().map(|column| column.name.as_str()).chain(["time", "track"]);
        let operands = || {
            self.columns
                .iter()
                .flat_map(|column| &column.formula)
                .chain(&self.keep)
                .flat_map(|formula| &formula.fields)
                .map(|field| field.name.as_str())
        };
        match self
            .columns
            .iter()
            .find(|column| !wanted().chain(operands()).any(|name| name == column.name))
        {
            Some(column) => Err(Error::model(
                &column.key,
                None,
                format!("nothing reads a column `{}`{}", column.name, hint(&column.name, wanted())),
            )),
            None => Ok(()),
        }
    }

    /// The column's index, or `None` for an optional one that the file lacks.
    pub(super) fn locate(
        &self,
        wanted: &Wanted,
        layout: &Layout,
        source: &Source,
    ) -> Result<Option<usize>> {
        let (name, path) = (&wanted.name, source.path.display());
        if let Some(place) = self.column(name).place {
            return place.find(layout, source).map(Some);
        }
        let file_key = format!("{}.file", self.key);
        let found = layout
            .guess(name)
            .map_err(|message| Error::model(&file_key, None, format!("{path} {message}")))?;
        if found.is_some() || wanted.optional && !self.names(name) {
            return Ok(found);
        }
        if let Some(Field { key, span: span @ Some(_), alternatives, .. }) = &wanted.origin {
            let known = alternatives.iter().map(String::as_str).chain(layout.names());
            return Err(Error::model(
                key,
                span.clone(),
                format!("`{name}` is neither defined nor a column of {path}{}", hint(name, known)),
            ));
        }
        let choice =
            nearest(name, layout.names()).map_or("…".into(), |meant| format!("\"{meant}\""));
        let has = if layout.header.is_empty() {
            "has no header, so count from 1".into()
        } else {
            format!("has {}", layout.names().take(16).collect::<Vec<_>>().join(", "))
        };
        let key = if self.key.ends_with("landmarks") { "landmarks.columns" } else { "columns" };
        Err(Error::model(
            &file_key,
            None,
            format!("which column is `{name}`? Set `{key}.{name} = {choice}`; {path} {has}"),
        ))
    }
}
