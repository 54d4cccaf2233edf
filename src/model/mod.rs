//! What a filter needs to know of a system: the trait that users implement, and the block
//! interface under it.

mod adapter;
mod blocks;
mod description;
pub(crate) mod groups;
mod linear;
#[cfg(feature = "std")]
mod profile;
mod residuals;
mod state;
mod state_space;

pub use blocks::Model;
pub(crate) use blocks::{Evidence, Scratch, Sealed};
pub(crate) use description::{
    ColumnInfo, Description, Digests, MAX_COMPONENTS, Quantity, wrap_angles,
};
pub use description::{Component, Kind, SensorInfo, Timing};
pub use linear::LinearPart;
pub(crate) use linear::{Carried, Slot};
#[cfg(feature = "std")]
pub use profile::{Cost, Profile};
pub use residuals::Residuals;
pub(crate) use residuals::{MAX_RESIDUALS, ResidualBlock};
pub use state::State;
pub use state_space::{StateSpaceModel, Step};
