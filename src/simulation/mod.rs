//! Simulation: one true state drawn from any model, and the whole world that a scenario describes.

#[cfg(feature = "scenario")]
mod driver;
#[cfg(feature = "scenario")]
mod files;
#[cfg(feature = "scenario")]
mod results;
#[cfg(feature = "scenario")]
mod sensor;
mod simulator;
#[cfg(feature = "scenario")]
mod world;

pub use simulator::Simulator;
#[cfg(feature = "scenario")]
pub(crate) use {results::simulate, world::World};

/// A row of a log before it is written: values in the order of its port's columns.
#[cfg(feature = "scenario")]
struct Row {
    time: i64,
    arrival: i64,
    values: Vec<f64>,
    landmark: Option<usize>,
}
