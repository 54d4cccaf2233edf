//! Simulation: one true state drawn from any model, and the whole world that a scenario describes.

#[cfg(feature = "scenario")]
mod driver;
#[cfg(feature = "scenario")]
mod files;
#[cfg(feature = "scenario")]
mod path;
#[cfg(feature = "scenario")]
mod results;
#[cfg(feature = "scenario")]
mod rows;
#[cfg(feature = "scenario")]
mod sensor;
mod simulator;
#[cfg(feature = "scenario")]
mod targets;
#[cfg(feature = "scenario")]
mod world;

pub use simulator::Simulator;
#[cfg(feature = "scenario")]
pub(crate) use {results::simulate, world::World};
