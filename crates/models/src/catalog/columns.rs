//! What a catalogue model declares of its columns, so that nothing has to be read off their names elsewhere.

use motes_core::model::Quantity;

/// The columns that a catalogue model may read.
pub(crate) type Measures = &'static [(&'static str, Quantity)];

/// What a sensor's row holds as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[doc(hidden)]
pub enum RowForm {
    #[default]
    Values,
    /// A position in the local frame.
    Position,
    /// Latitude and longitude, which become a position.
    Geodetic,
    /// A laser's ranges.
    Scan,
}
