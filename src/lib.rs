//! State-space tracking with particle filters.
#![cfg_attr(not(feature = "std"), no_std)]

extern crate alloc;

mod catalog;
mod cloud;
#[cfg(feature = "scenario")]
mod commands;
mod equations;
mod error;
#[cfg(feature = "scenario")]
mod files;
mod filter;
#[cfg(feature = "threads")]
pub mod fit;
#[cfg(feature = "scenario")]
mod logs;
pub mod math;
mod model;
mod random;
#[cfg(feature = "report")]
mod report;
pub mod resample;
pub mod sampling;
#[cfg(feature = "scenario")]
mod scenario;
mod simulate;
pub mod smooth;
mod suggest;
mod tracker;

pub use catalog::{Cell, OccupancyGrid};
pub use cloud::{Cloud, Estimate, Mode, Particle};
pub use equations::{Control, EquationModel, ModelBuilder, Reading};
pub use error::{Error, ModelError, Result};
pub use filter::UnscentedFilter;
pub use filter::{
    AdaptiveSize, FilterBuilder, Outcome, ParticleFilter, Rejuvenation, Report, Residual, proposal,
};
pub use model::{
    Component, Kind, Model, Residuals, SensorInfo, State, StateSpaceModel, Step, Timing,
};
pub use random::{Generator, Noise};
pub use simulate::Simulator;
pub use tracker::{Counts, Finding, Health, Recording, Tracker, TrackerBuilder, Verdict};
#[cfg(feature = "scenario")]
pub use {
    commands::{Column, Output, Run, Stream, Study, Table, Trial, init},
    scenario::{Scenario, ScenarioTracker},
};
pub use {nalgebra, rand, rand_distr};
