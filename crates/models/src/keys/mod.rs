//! Settings as keys and values, spelled as in a scenario file.
//!
//! Each key is declared once, as a [`Key`] with its shape, range, default and help. A [`Section`] reads a value by
//! that declaration, and a scenario's checks and its schema come from the same ones.

mod definition;
mod key;
mod model;
mod shape;

pub use definition::{Definition, Section, Setting, below};
pub use key::{Key, Keys, Preset, declare};
pub(crate) use model::{KINDS, TIMINGS};
pub use model::{MODEL, MOTION, REGIME, SENSOR};
pub use shape::{Names, Range, Shape, Value};
