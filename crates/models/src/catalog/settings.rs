//! Short ways to declare the settings of a catalogue model. Each takes a name, a default or none, and help.

use crate::keys::{Key, Range, Shape, declare};

pub(super) const fn key(name: &'static str, default: &'static str, help: &'static str) -> Key {
    declare(name, Shape::EXPRESSION, help).or(default)
}

/// A standard deviation.
pub(super) const fn spread(name: &'static str, default: &'static str, help: &'static str) -> Key {
    declare(name, Shape::Expression(Range::NOT_NEGATIVE), help).or(default)
}

pub(super) const fn positive(name: &'static str, default: &'static str, help: &'static str) -> Key {
    declare(name, Shape::Expression(Range::POSITIVE), help).or(default)
}

pub(super) const fn angle(name: &'static str, default: &'static str, help: &'static str) -> Key {
    let units = &[("deg", core::f64::consts::PI / 180.0), ("rad", 1.0)];
    declare(name, Shape::Expression(Range::HALF_TURN), help).or(default).with_units(units)
}
