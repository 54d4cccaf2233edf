//! Units of a column, and their conversion to metres, seconds and radians.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use motes_core::math::wrap_angle;
use motes_core::model::Quantity;

const DEGREE: f64 = PI / 180.0;

/// Spellings, the quantity, and the size in SI units.
const UNITS: &[(&[&str], &str, f64)] = &[
    (&["none", "1", "-", ""], "", 1.0),
    (&["m", "metres", "meters"], "length", 1.0),
    (&["mm"], "length", 1e-3),
    (&["cm"], "length", 1e-2),
    (&["km"], "length", 1e3),
    (&["ft", "feet"], "length", 0.3048),
    (&["in"], "length", 0.0254),
    (&["mi"], "length", 1609.344),
    (&["nmi"], "length", 1852.0),
    (&["m/s", "m s^-1", "mps"], "speed", 1.0),
    (&["mm/s"], "speed", 1e-3),
    (&["cm/s"], "speed", 1e-2),
    (&["km/h", "km/hr", "kmh", "kph"], "speed", 1.0 / 3.6),
    (&["knots", "knot", "kn", "kt", "kts"], "speed", 1852.0 / 3600.0),
    (&["ft/s"], "speed", 0.3048),
    (&["mph"], "speed", 0.44704),
    (&["m/s^2", "m/s2", "m/s²", "m s^-2"], "acceleration", 1.0),
    (&["g"], "acceleration", motes_core::model::STANDARD_GRAVITY),
    (&["mg"], "acceleration", 1e-3 * motes_core::model::STANDARD_GRAVITY),
    (&["uT", "µT", "μT", "microtesla"], "magnetic field", 1.0),
    (&["nT"], "magnetic field", 1e-3),
    (&["tesla"], "magnetic field", 1e6),
    (&["gauss"], "magnetic field", 100.0),
    (&["mgauss", "milligauss"], "magnetic field", 0.1),
    (&["Pa"], "pressure", 1.0),
    (&["hPa", "mbar"], "pressure", 100.0),
    (&["kPa"], "pressure", 1e3),
    (&["rad", "radians"], "angle", 1.0),
    (&["mrad"], "angle", 1e-3),
    (&["deg", "degrees", "degree", "°"], "angle", DEGREE),
    (&["ddmm"], "angle", DEGREE),
    (&["compass"], "angle", DEGREE),
    (&["compass rad"], "angle", 1.0),
    (&["rad/s", "rad s^-1"], "turn rate", 1.0),
    (&["deg/s", "deg/sec", "°/s", "dps"], "turn rate", DEGREE),
    (&["deg/min"], "turn rate", DEGREE / 60.0),
    (&["rpm"], "turn rate", TAU / 60.0),
    (&["s", "sec", "secs", "seconds"], "time", 1.0),
    (&["ms", "msec", "msecs", "millis", "milliseconds"], "time", 1e-3),
    (&["us", "µs", "μs", "usec", "usecs", "micros", "microseconds"], "time", 1e-6),
    (&["ns", "nsec", "nsecs", "nanos", "nanoseconds"], "time", 1e-9),
    (&["min", "mins", "minutes"], "time", 60.0),
    (&["h", "hr", "hrs", "hours"], "time", 3600.0),
    (&["days", "day"], "time", 86_400.0),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    pub(crate) name: String,
    pub quantity: &'static str,
    pub(crate) factor: f64,
    notation: Notation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Notation {
    Plain,
    /// Clockwise from north.
    Compass,
    /// Degrees times 100, plus minutes, as NMEA has them.
    Packed,
}

impl Unit {
    /// A unit may have a factor before it: `1e-7 deg`, `-1 deg/s`.
    pub fn parse(text: &str) -> Option<Self> {
        let name = text.trim().trim_matches(['[', ']', '(', ')']).trim();
        let (first, rest) = name.split_once(' ').unwrap_or((name, ""));
        let (scale, base) = first.parse::<f64>().map_or((1.0, name), |scale| (scale, rest.trim()));
        let &(spellings, quantity, size) = UNITS
            .iter()
            .find(|unit| unit.0.iter().any(|spelling| spelling.eq_ignore_ascii_case(base)))?;
        (scale.is_normal()).then(|| Self {
            name: name.into(),
            quantity,
            factor: scale * size,
            notation: match spellings[0] {
                "compass" | "compass rad" => Notation::Compass,
                "ddmm" => Notation::Packed,
                _ => Notation::Plain,
            },
        })
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        UNITS.iter().map(|unit| unit.0[0])
    }

    pub fn spellings() -> impl Iterator<Item = &'static str> {
        UNITS.iter().flat_map(|unit| unit.0).copied()
    }

    /// Latitude and longitude stay in degrees.
    pub(super) fn in_degrees(self) -> Self {
        let factor = self.factor / DEGREE;
        // Keeps `1e-7 deg` exactly 1e-7.
        let written = self
            .name
            .split(' ')
            .next()
            .and_then(|first| first.parse().ok())
            .filter(|written: &f64| (written / factor - 1.0).abs() < 1e-12);
        if self.quantity == "angle" {
            Self { factor: written.unwrap_or(factor), ..self }
        } else {
            self
        }
    }

    pub fn is_compass(&self) -> bool {
        self.notation == Notation::Compass
    }

    pub(super) fn is_packed(&self) -> bool {
        self.notation == Notation::Packed
    }

    /// Whether it counts degrees or parts of one.
    pub(super) fn is_degrees(&self) -> bool {
        let size =
            Self::parse(self.name.rsplit(' ').next().unwrap_or_default()).map(|base| base.factor);
        size == Some(DEGREE) && !self.is_packed()
    }

    #[inline]
    pub fn convert(&self, value: f64) -> f64 {
        match self.notation {
            Notation::Plain => value * self.factor,
            Notation::Compass => wrap_angle(FRAC_PI_2 - value * self.factor),
            Notation::Packed => ((value / 100.0).trunc() + value % 100.0 / 60.0) * self.factor,
        }
    }

    pub fn revert(&self, value: f64) -> f64 {
        match self.notation {
            Notation::Plain => value / self.factor,
            Notation::Compass => (FRAC_PI_2 - value).rem_euclid(TAU) / self.factor,
            Notation::Packed => {
                100.0 * (value / self.factor).trunc() + 60.0 * (value / self.factor).fract()
            }
        }
    }
}

/// As the table of units names it.
pub(super) fn quantity_name(quantity: Quantity) -> &'static str {
    match quantity {
        Quantity::Length | Quantity::Range => "length",
        Quantity::Speed => "speed",
        Quantity::Angle | Quantity::Bearing => "angle",
        Quantity::TurnRate => "turn rate",
        Quantity::Acceleration => "acceleration",
        Quantity::MagneticField => "magnetic field",
        Quantity::Pressure => "pressure",
        _ => "",
    }
}
