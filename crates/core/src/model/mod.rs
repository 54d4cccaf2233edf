//! What a filter needs to know of a system.
//!
//! Implement three methods of [`StateSpaceModel`], and every filter, smoother and [`Simulator`] can run the model.
//! Its other methods, and the [`Capabilities`] that it offers, each turn on something more.

mod adapter;
mod blocks;
mod capabilities;
mod composition;
mod description;
#[doc(hidden)]
pub mod groups;
mod inertial;
mod linear;
#[cfg(feature = "std")]
mod profile;
mod residuals;
mod scanner;
mod simulator;
mod state;
mod state_space;
mod symbolic;
#[cfg(test)]
pub(crate) mod testing;

pub use blocks::Model;
pub use capabilities::{Capabilities, Odometer, Values};
#[doc(hidden)]
pub use composition::{Composition, Leg, arc_to};
pub use description::{ColumnInfo, Component, Kind, Quantity, SensorInfo, Timing};
pub use inertial::{Inertial, InertialStates};
pub use linear::LinearPart;
#[cfg(feature = "std")]
pub use profile::{Cost, Profile};
pub use residuals::Residuals;
#[doc(hidden)]
pub use scanner::View;
pub use scanner::{Scan, Scanner};
pub use simulator::Simulator;
pub use state::State;
pub use state_space::{StateSpaceModel, Step};
#[doc(hidden)]
pub use {
    blocks::{Evidence, Scratch, Sealed},
    description::{Description, Digests, MAX_COMPONENTS, wrap_angles},
    inertial::STANDARD_GRAVITY,
    linear::{Carried, Slot},
    residuals::{MAX_RESIDUALS, ResidualBlock},
    scanner::{RangeFinder, SCATTER_DRAWS},
    symbolic::{Factors, Foreseeable, LinearMiss, Linearisation, Numbers, Slope, Symbolic},
};

#[doc(inline)]
pub use crate::random::Noise;
