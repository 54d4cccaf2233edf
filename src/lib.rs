//! State-space tracking with particle filters.
#![cfg_attr(not(feature = "std"), no_std)]

extern crate alloc;

mod catalog;
mod cloud;
mod equations;
mod suggest;
mod tracker;
mod error;
#[cfg(feature = "scenario")]
mod files;
mod filter;
pub mod math;
mod model;
mod random;
pub mod resample;
pub mod sampling;

pub use catalog::{Cell, OccupancyGrid};
pub use equations::{Control, EquationModel, ModelBuilder, Reading};
pub use filter::UnscentedFilter;
pub use tracker::{Counts, Finding, Health, Recording, Tracker, TrackerBuilder, Verdict};
pub use cloud::{Cloud, Estimate, Mode, Particle};
pub use error::{Error, ModelError, Result};
pub use filter::{
    AdaptiveSize, FilterBuilder, Outcome, ParticleFilter, Rejuvenation, Report, Residual, proposal,
};
pub use model::{
    Component, Kind, Model, Residuals, SensorInfo, State, StateSpaceModel, Step, Timing,
};
pub use random::{Generator, Noise};
pub use {nalgebra, rand, rand_distr};
