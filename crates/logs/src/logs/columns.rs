//! One column of a log: how the scenario names it, and the search for it in a header.

use motes_core::error::{Error, Result};
use motes_core::model::Quantity;
use motes_core::suggest::hint;
use motes_models::equations::{Field, Formula};
use motes_models::keys::Section;

use super::layout::{Heading, Layout};
use super::source::Source;
use super::units::Unit;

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
            "gpst",
            "date",
        ],
    ),
    ("latitude", &["lat"]),
    ("longitude", &["lon", "lng", "long"]),
    ("height", &["altitude", "alt"]),
    ("landmark", &["id"]),
];

/// A column by its heading, or by its position from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub text: String,
    pub(super) key: String,
}

impl Place {
    pub(super) fn read(section: &Section, name: &str) -> Option<Self> {
        section.text(name).map(|text| Self { text: text.into(), key: section.key(name) })
    }

    pub fn position(&self) -> Option<usize> {
        self.text.parse::<usize>().ok()?.checked_sub(1)
    }

    /// The unit that a heading such as `speed [km/h]` carries.
    pub fn unit(&self) -> Option<Unit> {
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
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.header.iter().map(|heading| heading.name.as_str())
    }

    /// An exact match comes before one in another case or spacing.
    pub fn find(&self, name: &str) -> Result<Option<usize>, String> {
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
    pub fn guess(&self, name: &str) -> Result<Option<usize>, String> {
        let aliases = ALIASES.iter().filter(|entry| entry.0 == name).flat_map(|entry| entry.1);
        std::iter::once(&name)
            .chain(aliases)
            .find_map(|name| self.find(name).transpose())
            .transpose()
    }
}

/// One entry of `columns`.
#[derive(Clone, Debug, Default)]
pub struct ColumnSpec {
    pub name: String,
    pub key: String,
    pub place: Option<Place>,
    pub unit: Option<Unit>,
    pub missing: Vec<String>,
    pub formula: Option<Formula>,
    pub(super) is_quaternion: bool,
    /// For a counter: the count, as written, at which it goes round.
    pub wrap: Option<f64>,
    pub(crate) format: Option<String>,
    /// For the time: a column of nanoseconds to add, or of dates to put before it.
    pub nanoseconds: Option<Place>,
    pub date: Option<Place>,
}

pub(super) fn texts(section: &Section, name: &str) -> Vec<String> {
    let items = (0..).map_while(|index| section.text(&format!("{name}.{index}")));
    section.text(name).into_iter().chain(items).map(String::from).collect()
}

impl ColumnSpec {
    pub(super) fn read(columns: &Section, name: &str) -> Result<Self> {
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
        let wrap = if section.has("wrap") { section.get("wrap")? } else { None };
        if wrap.is_some() && ["time", "track", "landmark", "ranges"].contains(&name) {
            return Err(section.error(
                "wrap",
                format!("`{name}` takes no `wrap`; a clock that goes round is found by itself"),
            ));
        }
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
            is_quaternion: section.has("quaternion") && !section.has("expression"),
            wrap,
            formula,
            format,
            nanoseconds,
            date,
        })
    }

    /// For a column with no unit: refuses a heading that implies one, and notes one that may.
    pub(super) fn doubt_unit(
        &self,
        heading: &Heading,
        wanted: &Wanted,
        source: &Source,
    ) -> Result<Option<String>> {
        let (path, text, key) = (source.path.display(), &heading.text, &self.key);
        if wanted.role == Role::Label || self.is_geodetic() {
            return Ok(None);
        }
        let quantity = wanted.quantity().map(super::units::quantity_name);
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
    pub(crate) fn unit_or(&self, heading: Option<&Unit>, wanted: &Wanted) -> Result<Option<Unit>> {
        let Some(unit) = self.unit.as_ref().or(heading).cloned() else { return Ok(None) };
        if let Some(quantity) =
            wanted.quantity().map(super::units::quantity_name).filter(|&quantity| {
                wanted.is_catalogue() && !unit.quantity.is_empty() && quantity != unit.quantity
            })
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
        Ok(Some(self.in_own_terms(unit)))
    }

    fn is_geodetic(&self) -> bool {
        ["latitude", "longitude"].contains(&self.name.as_str())
    }

    /// Latitude and longitude stay in degrees.
    pub fn in_own_terms(&self, unit: Unit) -> Unit {
        if self.is_geodetic() { unit.in_degrees() } else { unit }
    }

    /// The period of a counter, in metres, seconds or radians.
    pub fn period(&self) -> Option<f64> {
        Some(self.wrap? * self.unit.as_ref().map_or(1.0, |unit| unit.factor.abs()))
    }
}

/// What a wanted column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Number,
    /// A number that is refused if it looks like degrees and has no unit.
    Angle,
    /// An id.
    Label,
    /// Numbers side by side, or as a list in one cell: this many, or as many as each row has.
    Ranges(Option<usize>),
}

/// A column that a reader is asked for.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub name: String,
    pub role: Role,
    /// An optional column that a file lacks is all missing.
    pub optional: bool,
    /// Where equations first use it.
    pub origin: Option<Field>,
}

impl Wanted {
    pub fn new(name: &str, role: Role) -> Self {
        Self { name: name.into(), role, optional: false, origin: None }
    }

    /// Whether a model of the catalogue reads it, and so fixes what it measures.
    pub(super) fn is_catalogue(&self) -> bool {
        self.origin.as_ref().is_none_or(|field| field.span.is_none())
    }

    pub fn width(&self) -> usize {
        if let Role::Ranges(count) = self.role { count.unwrap_or(0) } else { 1 }
    }

    /// What it measures: as the model says, or for a column that a scenario reads itself, by its name.
    pub(super) fn quantity(&self) -> Option<Quantity> {
        match (&self.origin, self.name.as_str()) {
            (Some(field), _) => field.quantity,
            (None, "x" | "y" | "z" | "height" | "ranges") => Some(Quantity::Length),
            (None, "latitude" | "longitude" | "heading") => Some(Quantity::Angle),
            (None, "speed") => Some(Quantity::Speed),
            (None, "turn_rate") => Some(Quantity::TurnRate),
            _ => None,
        }
    }
}
