//! Ready-made motion and sensor models. Each writes its equations for the settings at hand, so the
//! library and the scenario file share one definition, and any of its numbers can be unknown.
//!
//! In these equations `$name` is a setting and `row.name` a column.

mod definition;
mod grid;
mod key;
mod kinematic;
mod laser;
mod linear;
mod sensors;
mod wheeled;

use alloc::{format, string::String, vec::Vec};

pub(crate) use definition::{Definition, Section, below};
pub use grid::{Occupancy, OccupancyGrid};
use key::key;
pub(crate) use key::{Domain, Key, Keys, Measures, Quantity, RowForm};
pub(crate) use laser::Laser;
#[cfg(feature = "scenario")]
pub(crate) use {definition::Setting, grid::MAX_CELLS};

use crate::error::Result;
use crate::model::{Kind, Timing};
use crate::suggest::hint;

/// The prior of a position that the user left out, until a reading locates it.
pub(crate) const ANYWHERE: &str = "normal(0, 1000)";

/// A component that a motion model moves.
#[derive(Clone, Debug)]
pub(crate) struct Moved {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// Empty where the user has to give one.
    pub(crate) prior: &'static str,
}

impl Moved {
    fn new(name: &str, prior: &'static str) -> Self {
        Self {
            name: name.into(),
            kind: if name == "heading" { Kind::Angle } else { Kind::Real },
            prior,
        }
    }
}

/// A model written out.
#[derive(Debug, Default)]
pub(crate) struct Written {
    pub(crate) equations: String,
    pub(crate) states: Vec<Moved>,
    pub(crate) timing: Timing,
    pub(crate) cumulative: bool,
    /// Whether it chooses among the motions under `regimes`.
    pub(crate) switches: bool,
    /// Equations that put the state where it explains a reading.
    pub(crate) locate: String,
    pub(crate) measures: Measures,
    pub(crate) form: RowForm,
}

/// One model of the catalogue.
pub(crate) struct Entry {
    pub(crate) name: &'static str,
    pub(crate) settings: &'static [Keys],
    /// Takes its section and, for a sensor, the names of the states.
    pub(crate) write: fn(&Section, &[&str]) -> Result<Written>,
}

pub(crate) const MOTIONS: &[Entry] = &[
    kinematic::RANDOM_WALK,
    kinematic::CONSTANT_VELOCITY,
    kinematic::CONSTANT_ACCELERATION,
    kinematic::COORDINATED_TURN,
    kinematic::TURN_RATE_SPEED,
    wheeled::UNICYCLE,
    wheeled::DIFFERENTIAL_DRIVE,
    wheeled::BICYCLE,
    wheeled::ODOMETRY,
    wheeled::ODOMETRY_POSE,
    linear::LINEAR,
    Entry {
        name: "switching",
        settings: &[&[key("regimes", ""), key("transition", "")]],
        write: |_, _| Ok(Written { switches: true, ..Written::default() }),
    },
];

pub(crate) const SENSORS: &[Entry] = &[
    sensors::POSITION,
    sensors::GPS,
    sensors::RANGE,
    sensors::BEARING,
    sensors::RANGE_BEARING,
    sensors::AZIMUTH_ELEVATION,
    sensors::SPEED,
    sensors::HEADING,
    sensors::TURN_RATE,
    Entry {
        name: "laser",
        settings: &[laser::SETTINGS],
        write: |_, _| Ok(Written { form: RowForm::Scan, ..Written::default() }),
    },
];

/// Keys that any motion takes.
pub(crate) const MOTION_KEYS: &[&str] = &["model", "equations", "step", "timing"];
/// Keys that any sensor takes.
pub(crate) const SENSOR_KEYS: &[&str] = &[
    "model",
    "equations",
    "locate",
    "gate",
    "student_t",
    "clutter.share",
    "clutter.density",
    "association.detection",
    "association.clutter_density",
    "every.distance",
    "every.turn",
];

impl Entry {
    pub(crate) fn keys(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.settings.iter().flat_map(|group| group.iter().map(|setting| setting.name))
    }

    pub(crate) fn setting(&self, name: &str) -> Option<Key> {
        self.settings.iter().copied().flatten().find(|setting| setting.name == name).copied()
    }
}

/// The model that a section names, once its keys are known to be that model's.
/// `others` are keys that someone else reads, for suggestions.
pub(crate) fn find(
    section: &Section,
    entries: &'static [Entry],
    common: &[&str],
    others: &[&str],
) -> Result<Option<&'static Entry>> {
    let choices: Vec<_> = entries.iter().map(|entry| (entry.name, entry)).collect();
    let entry = section.choice("model", &choices)?;
    let mut keys: Vec<&str> = entry.iter().flat_map(|entry| entry.keys()).collect();
    keys.extend(common);
    for (name, _) in section.settings() {
        let listed = |key: &&str| {
            below(name, key).is_some_and(|rest| {
                *key == "regimes" || rest.starts_with(|letter: char| letter.is_ascii_digit())
            })
        };
        if keys.contains(&name) || keys.iter().any(listed) {
            continue;
        }
        let parts: Vec<_> = keys.iter().filter_map(|key| below(key, name)).collect();
        let message = if parts.is_empty() {
            format!("unknown key `{name}`{}", hint(name, keys.iter().chain(others).copied()))
        } else {
            format!("`{name}` is a table here, with the keys {}", parts.join(", "))
        };
        return Err(section.error(name, message));
    }
    if entry.is_none() && !section.has("equations") {
        let message = format!("`{}` needs a `model` or `equations`", section.prefix);
        return Err(crate::Error::model(&section.prefix, None, message));
    }
    Ok(entry)
}
