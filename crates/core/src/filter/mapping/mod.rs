//! The map of landmarks that each particle carries.

pub(super) mod landmarks;
pub(super) mod sightings;
pub(super) mod triangulation;
