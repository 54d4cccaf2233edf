//! State-space tracking with vectorised particle filters.
//!
//! | To | Start at |
//! |---|---|
//! | Write a model in Rust | [`StateSpaceModel`] |
//! | Use ready-made models, or equations | [`EquationModel`] |
//! | Filter step by step | [`ParticleFilter`], [`UnscentedFilter`] |
//! | Run on a robot, with time stamps and late readings | [`Tracker`] |
//! | Track many targets that have no ids | `TargetTracker`, with the feature `std` |
//! | Replay, simulate, study or fit a scenario file | `Scenario`, with the feature `scenario` |
//! | Smooth a whole log, or simulate one | [`smooth`], [`Simulator`] |
//! | Find out whether a model vectorised | `Profile`, with the feature `std` |
//! | Sample without a filter | [`sampling`] |
//!
//! A seed gives the same bits in every run and on any number of threads, but may give others in a
//! later release. Without default features the crate needs only `alloc`.
#![cfg_attr(not(feature = "std"), no_std)]
// The core holds a few crate-private items that only scenario files call.
#![cfg_attr(not(feature = "scenario"), allow(dead_code))]

extern crate alloc;

mod catalog;
mod cloud;
#[cfg(feature = "scenario")]
mod commands;
mod damage;
mod digest;
mod equations;
mod error;
#[cfg(feature = "scenario")]
mod files;
mod filter;
mod finding;
#[cfg(feature = "threads")]
pub mod fit;
#[cfg(feature = "scenario")]
mod logs;
pub mod math;
#[cfg(feature = "scenario")]
mod memory;
mod model;
#[cfg(feature = "scenario")]
mod output;
#[cfg(feature = "threads")]
mod parallel;
mod random;
#[cfg(feature = "recordings")]
mod recordings;
#[cfg(feature = "scenario")]
mod replay;
#[cfg(feature = "report")]
mod report;
pub mod resample;
pub mod sampling;
#[cfg(feature = "scenario")]
mod scenario;
mod simulation;
pub mod smooth;
#[cfg(feature = "scenario")]
mod stream;
#[cfg(feature = "scenario")]
mod study;
mod suggest;
#[cfg(feature = "scenario")]
mod survey;
#[cfg(feature = "std")]
mod targets;
mod tracker;

pub use catalog::{Occupancy, OccupancyGrid};
pub use cloud::{Attitude, Cloud, Estimate, Mode, Particle};
#[cfg(feature = "recordings")]
pub use commands::recorded;
#[cfg(feature = "scenario")]
pub use commands::{Stream, Study, compare, init};
pub use equations::{Control, EquationModel, Lookup, ModelBuilder, Outside, Reading};
#[cfg(feature = "scenario")]
pub use error::CheckpointFault;
pub use error::{Error, ModelError, Result};
pub use filter::{
    AdaptiveSize, FilterBuilder, Landmark, Outcome, ParticleFilter, PredictiveResidual,
    Rejuvenation, Report, UnscentedFilter, proposal,
};
pub use finding::{Finding, FindingKind, Health, Verdict};
pub use model::{
    Component, Kind, LinearPart, Model, Residuals, SensorInfo, State, StateSpaceModel, Step, Timing,
};
#[cfg(feature = "std")]
pub use model::{Cost, Profile};
#[cfg(feature = "scenario")]
pub use output::{Column, Output, Run, Table};
pub use random::{Generator, Noise};
#[cfg(feature = "scenario")]
pub use scenario::{Scenario, ScenarioTargets, ScenarioTracker};
pub use simulation::Simulator;
#[cfg(feature = "scenario")]
pub use study::Trial;
#[cfg(feature = "std")]
pub use targets::{Coverage, Detection, Target, TargetBuilder, TargetTracker};
pub use tracker::{Counts, Forecast, Outlook, Recording, Tracker, TrackerBuilder};
pub use {nalgebra, rand, rand_distr};

/// Runs the manual's Rust examples.
#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/sampling.md")]
#[doc = include_str!("../docs/tutorials/particle-filter.md")]
#[doc = include_str!("../docs/tutorials/robot-loop.md")]
struct Manual;
