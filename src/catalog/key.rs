//! What a catalogue model declares of its settings and columns, so that nothing has to be read off
//! their names elsewhere.

use crate::model::Quantity;

/// The values that a setting may have.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Domain {
    Any,
    /// A standard deviation.
    Spread,
    Positive,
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
}

pub(crate) type Keys = &'static [Key];

pub(super) const fn key(name: &'static str, default: &'static str) -> Key {
    Key { name, default, domain: Domain::Any }
}

pub(super) const fn spread(name: &'static str, default: &'static str) -> Key {
    Key { name, default, domain: Domain::Spread }
}

pub(super) const fn positive(name: &'static str, default: &'static str) -> Key {
    Key { name, default, domain: Domain::Positive }
}

pub(super) const fn shaped(name: &'static str, domain: Domain) -> Key {
    Key { name, default: "", domain }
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
