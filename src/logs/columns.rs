//! The keys that say how to read a log, and the search for each column in its header.

use encoding_rs::Encoding;

use super::layout::{Heading, Layout};
use super::source::Source;
use super::time::{SECOND, nanoseconds};
use super::units::{Unit, quantity_of};
use crate::catalog::Section;
use crate::equations::{Field, Formula};
use crate::error::{Error, Result};
use crate::suggest::{hint, nearest};

/// Other headings that a column is found under, the likeliest first.
const ALIASES: &[(&str, &[&str])] = &[
    (
        "time",
        &[
            "t",
            "timestamp",
            "stamp",
            "__time",
            "datetime",
            "time_s",
            "time_ms",
            "time_us",
            "time_ns",
            "millis",
            "date",
        ],
    ),
    ("latitude", &["lat"]),
    ("longitude", &["lon", "lng", "long"]),
    ("height", &["altitude", "alt"]),
    ("landmark", &["id"]),
];

const SEPARATORS: &[(&str, u8)] = &[
    (",", b','),
    (";", b';'),
    ("\t", b'\t'),
    ("tab", b'\t'),
    ("|", b'|'),
    (" ", b' '),
    (":", b':'),
];

/// A column by its heading, or by its position from 1.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    pub(crate) text: String,
    key: String,
}

impl Place {
    fn read(section: &Section, name: &str) -> Option<Self> {
        section.text(name).map(|text| Self { text: text.into(), key: section.key(name) })
    }

    pub(crate) fn position(&self) -> Option<usize> {
        self.text.parse::<usize>().ok()?.checked_sub(1)
    }

    /// The unit that a heading such as `speed [km/h]` carries.
    pub(crate) fn unit(&self) -> Option<Unit> {
        Heading::new(&self.text, None).unit
    }

    pub(super) fn find(&self, layout: &Layout, source: &Source) -> Result<usize> {
        let refuse = |message: String| {
            Error::model(&self.key, None, format!("{} {message}", source.path.display()))
        };
        match (self.position(), layout.find(&self.text).map_err(refuse)?) {
            (Some(position), _) => Ok(position),
            (_, Some(column)) => Ok(column),
            _ if self.text == "0" => Err(refuse("has no column 0; positions count from 1".into())),
            _ if layout.header.is_empty() => {
                Err(refuse(format!("has no header, so give `{}` as a position from 1", self.text)))
            }
            _ => Err(refuse(format!(
                "has no column `{}`{}",
                self.text,
                hint(&self.text, layout.names())
            ))),
        }
    }
}

impl Layout {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.header.iter().map(|heading| heading.name.as_str())
    }

    /// An exact match comes before one in another case or spacing.
    pub(super) fn find(&self, name: &str) -> Result<Option<usize>, String> {
        let loose = |text: &str| {
            text.trim().trim_start_matches(['#', '%']).to_lowercase().replace([' ', '-'], "_")
        };
        for exact in [true, false] {
            let is_named =
                |text: &str| if exact { text == name } else { loose(text) == loose(name) };
            let mut found = (0..self.header.len()).filter(|&column| {
                is_named(&self.header[column].text) || is_named(&self.header[column].name)
            });
            match (found.next(), found.next()) {
                (Some(first), Some(second)) => {
                    return Err(format!(
                        "has `{name}` as both column {} and column {}; give a position",
                        first + 1,
                        second + 1
                    ));
                }
                (Some(column), None) => return Ok(Some(column)),
                _ => {}
            }
        }
        Ok(None)
    }

    /// A column that the user has not placed: under its own name, or a usual other one.
    pub(crate) fn guess(&self, name: &str) -> Result<Option<usize>, String> {
        let aliases = ALIASES.iter().filter(|entry| entry.0 == name).flat_map(|entry| entry.1);
        std::iter::once(&name)
            .chain(aliases)
            .find_map(|name| self.find(name).transpose())
            .transpose()
    }
}

/// One entry of `columns`.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnSpec {
    pub(crate) name: String,
    pub(crate) key: String,
    pub(crate) place: Option<Place>,
    pub(crate) unit: Option<Unit>,
    pub(crate) missing: Vec<String>,
    pub(crate) formula: Option<Formula>,
    pub(crate) format: Option<String>,
    /// For the time: a column of nanoseconds to add, or of dates to put before it.
    pub(crate) nanoseconds: Option<Place>,
    pub(crate) date: Option<Place>,
}

fn texts(section: &Section, name: &str) -> Vec<String> {
    let items = (0..).map_while(|index| section.text(&format!("{name}.{index}")));
    section.text(name).into_iter().chain(items).map(String::from).collect()
}

impl ColumnSpec {
    fn read(columns: &Section, name: &str) -> Result<Self> {
        let section = columns.section(name);
        let parse = |text| {
            Unit::parse(text).ok_or_else(|| {
                section.error("unit", format!("unknown unit `{text}`{}", hint(text, Unit::names())))
            })
        };
        let unit = section.text("unit").map(parse).transpose()?;
        if name == "time"
            && unit
                .as_ref()
                .is_some_and(|unit| unit.quantity != "time" || !(1e-9..=1e6).contains(&unit.factor))
        {
            return Err(section.error("unit", "a time's unit is s, ms, us, ns, min, h or days"));
        }
        let formula = match (section.text("expression"), &texts(&section, "quaternion")[..]) {
            (Some(text), _) => Some(Formula::new(&section.key("expression"), text)?),
            (None, []) => None,
            (None, [x, y, z, w]) => Some(Formula::new(
                &section.key("quaternion"),
                &format!("yaw(`{x}`, `{y}`, `{z}`, `{w}`)"),
            )?),
            _ => {
                return Err(
                    section.error("quaternion", "a quaternion is four columns: x, y, z and w")
                );
            }
        };
        let place = Place::read(columns, name).or(Place::read(&section, "column"));
        if formula.is_some()
            && (place.is_some() || ["time", "track", "landmark", "ranges"].contains(&name))
        {
            return Err(columns.error(name, format!("`{name}` cannot be both read and computed")));
        }
        let (format, nanoseconds, date) = (
            section.text("format").map(String::from),
            Place::read(&section, "nanoseconds"),
            Place::read(&section, "date"),
        );
        if name != "time" && (format.is_some() || nanoseconds.is_some() || date.is_some()) {
            return Err(
                columns.error(name, "only the time takes `format`, `nanoseconds` or `date`")
            );
        }
        Ok(Self {
            name: name.into(),
            key: columns.key(name),
            place,
            unit,
            missing: texts(&section, "missing"),
            formula,
            format,
            nanoseconds,
            date,
        })
    }

    /// For a column with no unit: refuses a heading that implies one, and notes one that may.
    pub(super) fn doubt_unit(&self, heading: &Heading, source: &Source) -> Result<Option<String>> {
        let (path, text, key) = (source.path.display(), &heading.text, &self.key);
        let quantity = match self.name.as_str() {
            "x" | "y" | "z" => Some("length"),
            "latitude" | "longitude" | "landmark" | "id" => return Ok(None),
            name => quantity_of(name),
        };
        if let Some(unit) = heading
            .implied_unit()
            .filter(|unit| Some(unit.quantity) == quantity && unit.factor != 1.0)
        {
            let message = format!(
                "`{text}` in {path} seems to be in {0}; set `{key}.unit` to \"{0}\", or to \"none\" to take it as it is",
                unit.name
            );
            return Err(Error::model(key, None, message));
        }
        Ok(heading.unknown_unit().map(|unit| format!("{path}: `{text}` was read as SI, since {unit} is no known unit; set `{key}.unit` to be sure")))
    }

    /// The unit to convert from: the user's, or else the header's.
    pub(crate) fn unit_or(&self, heading: Option<&Unit>, checked: bool) -> Result<Option<Unit>> {
        let Some(unit) = self.unit.as_ref().or(heading).cloned() else { return Ok(None) };
        if let Some(quantity) = quantity_of(&self.name)
            .filter(|&quantity| checked && !unit.quantity.is_empty() && quantity != unit.quantity)
        {
            return Err(Error::model(
                &self.key,
                None,
                format!(
                    "`{}` needs a unit of {quantity}, and `{}` is one of {}",
                    self.name, unit.name, unit.quantity
                ),
            ));
        }
        Ok(Some(if ["latitude", "longitude"].contains(&self.name.as_str()) {
            unit.in_degrees()
        } else {
            unit
        }))
    }
}

/// What a wanted column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Number,
    /// A number that is refused if it looks like degrees and has no unit.
    Angle,
    /// An id.
    Label,
    /// This many numbers, side by side or as a list in one cell.
    Ranges(usize),
}

/// A column that a reader is asked for.
#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub(crate) name: String,
    pub(crate) role: Role,
    /// An optional column that a file lacks is all missing.
    pub(crate) optional: bool,
    /// Where equations first use it.
    pub(crate) origin: Option<Field>,
}

impl Wanted {
    pub(crate) fn new(name: &str, role: Role) -> Self {
        Self { name: name.into(), role, optional: false, origin: None }
    }

    /// Whether a model of the catalogue reads it, and so fixes what it measures.
    pub(super) fn is_catalogue(&self) -> bool {
        self.origin.as_ref().is_none_or(|field| field.span.is_none())
    }

    pub(crate) fn width(&self) -> usize {
        if let Role::Ranges(count) = self.role { count } else { 1 }
    }
}

/// How to read one log.
#[derive(Clone, Debug, Default)]
pub(crate) struct LogSpec {
    /// Its table in the scenario.
    pub(crate) key: String,
    pub(crate) file: Option<String>,
    pub(crate) columns: Vec<ColumnSpec>,
    pub(crate) separator: Option<u8>,
    pub(crate) decimal: Option<char>,
    pub(crate) encoding: Option<&'static Encoding>,
    pub(crate) header: Option<bool>,
    pub(crate) skip: usize,
    pub(crate) missing: Vec<String>,
    /// Only rows with this text in this column count.
    pub(crate) tag: Option<(Place, String)>,
    pub(crate) offset: i64,
}

impl LogSpec {
    pub(crate) fn read(section: &Section) -> Result<Self> {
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
        let offset = |text| {
            nanoseconds(text, SECOND).ok_or_else(|| {
                section.error("time_offset", "`time_offset` must be a number of seconds")
            })
        };
        if section.has("tag.column") && !section.has("tag.value") {
            return Err(
                section.error("tag.column", "a tag needs the `value` that this log's rows have")
            );
        }
        let tag_column = Place::read(section, "tag.column")
            .unwrap_or(Place { text: "1".into(), key: section.key("tag") });
        Ok(Self {
            key: section.prefix.clone(),
            file: section.text("file").map(String::from),
            columns: names
                .iter()
                .map(|name| ColumnSpec::read(&columns, name))
                .collect::<Result<_>>()?,
            separator: section.choice("separator", SEPARATORS).map_err(|_| {
                section.error("separator", r#"`separator` is ",", ";", "tab", " ", "|" or ":""#)
            })?,
            decimal: section
                .choice("decimal", &[(".", '.'), (",", ',')])
                .map_err(|_| section.error("decimal", r#"`decimal` is "." or ",""#))?,
            encoding: section.text("encoding").map(encoding).transpose()?,
            header: section.flag("header")?,
            skip: section.count("skip", 0, 1_000_000)?.unwrap_or(0),
            missing: texts(section, "missing"),
            tag: section
                .text("tag")
                .or(section.text("tag.value"))
                .map(|value| (tag_column, value.into())),
            offset: section.text("time_offset").map(offset).transpose()?.unwrap_or(0),
        })
    }

    pub(crate) fn column(&self, name: &str) -> ColumnSpec {
        let given = self.columns.iter().find(|column| column.name == name).cloned();
        given.unwrap_or_else(|| ColumnSpec {
            name: name.into(),
            key: format!("{}.columns.{name}", self.key),
            ..ColumnSpec::default()
        })
    }

    pub(crate) fn place(&mut self, name: &str, position: usize) {
        self.columns.push(ColumnSpec {
            place: Some(Place { text: position.to_string(), key: self.key.clone() }),
            ..self.column(name)
        });
    }

    /// A reader of times, from the scenario's word alone.
    pub(crate) fn time_reader(&self) -> super::TimeReader {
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

    pub(crate) fn names(&self, name: &str) -> bool {
        self.columns.iter().any(|column| column.name == name)
    }

    /// Refuses an entry of `columns` that nothing reads.
    pub(crate) fn check_names(&self, wanted: &[Wanted]) -> Result<()> {
        let wanted = || wanted.iter().map(|column| column.name.as_str()).chain(["time", "track"]);
        let operands = || {
            self.columns
                .iter()
                .flat_map(|column| &column.formula)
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
