//! What a catalogue model declares of its settings and columns, so that nothing has to be read off
//! their names elsewhere.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::model::Quantity;

/// The values that a setting may have.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Domain {
    Any,
    /// A standard deviation.
    Spread,
    Positive,
    /// In radians, and at most half a turn either way.
    Angle,
    Flag,
    /// A whole number from the first to the second.
    Count(u64, u64),
    /// A list or a table, which the model checks itself.
    Structure,
}

/// One setting of a catalogue model.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub(crate) name: &'static str,
    /// An expression, or empty if there is none.
    pub(crate) default: &'static str,
    pub(crate) domain: Domain,
    /// The units that a number may be followed by, each with its size.
    units: &'static [(&'static str, f64)],
}

impl Key {
    pub(super) const fn with_units(self, units: &'static [(&'static str, f64)]) -> Self {
        Self { units, ..self }
    }

    /// The value of a number with a unit, as in `150 ug/sqrt(Hz)`. None if the text is not of that form.
    pub(crate) fn in_own_unit(&self, text: &str) -> Option<Result<f64, String>> {
        let (number, unit) = text.trim().split_once(' ').filter(|_| !self.units.is_empty())?;
        let number = number.parse::<f64>().ok().filter(|number| number.is_finite())?;
        let plain = |unit: &str| {
            let unit =
                unit.to_lowercase().replace("sqrt", "√").replace("rt", "√").replace("hr", "h");
            unit.replace(['µ', 'μ'], "u")
                .replace('°', "deg")
                .replace('²', "2")
                .replace([' ', '(', ')', '^'], "")
        };
        unit.trim().starts_with(|letter: char| letter.is_alphabetic() || letter == '°').then(|| {
            let known = self.units.iter().find(|own| plain(own.0) == plain(unit));
            let names: Vec<_> = self.units.iter().map(|own| own.0).collect();
            known
                .map(|own| number * own.1)
                .ok_or_else(|| format!("unknown unit `{unit}`; this takes {}", names.join(", ")))
        })
    }
}

pub(crate) type Keys = &'static [Key];

pub(super) const fn key(name: &'static str, default: &'static str) -> Key {
    Key { name, default, domain: Domain::Any, units: &[] }
}

pub(super) const fn spread(name: &'static str, default: &'static str) -> Key {
    Key { name, default, domain: Domain::Spread, units: &[] }
}

pub(super) const fn positive(name: &'static str, default: &'static str) -> Key {
    Key { name, default, domain: Domain::Positive, units: &[] }
}

pub(super) const fn angle(name: &'static str, default: &'static str) -> Key {
    Key {
        name,
        default,
        domain: Domain::Angle,
        units: &[("deg", core::f64::consts::PI / 180.0), ("rad", 1.0)],
    }
}

pub(super) const fn shaped(name: &'static str, domain: Domain) -> Key {
    Key { name, default: "", domain, units: &[] }
}

/// The columns that a catalogue model may read.
pub(crate) type Measures = &'static [(&'static str, Quantity)];

/// What a sensor's row holds as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum RowForm {
    #[default]
    Values,
    /// A position in the local frame.
    Position,
    /// Latitude and longitude, which become a position.
    Geodetic,
    /// A laser's ranges.
    Scan,
}
