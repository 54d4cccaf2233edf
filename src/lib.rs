//! State-space tracking with vectorised particle filters.
//!
//! | To | Start at |
//! |---|---|
//! | Write a model in Rust | [`model`], and its trait [`StateSpaceModel`] |
//! | Use ready-made models, or equations | [`equations`] |
//! | Filter step by step | [`filter`] |
//! | Run on a robot, with time stamps and late readings, or follow many targets | [`track`] |
//! | Replay, simulate, study or fit a scenario file | `scenario`, with the feature of that name |
//! | Smooth a whole log, or fit its parameters | [`smooth`]; and `fit`, with the feature `threads` |
//! | Sample without a filter | [`sampling`] |
//!
//! The names that the manual uses are also here at the top. For a filter and nothing else, depend on
//! `motes-core`, which this crate re-exports.
//!
//! A seed gives the same bits in every run and on any number of threads, but may give others in a
//! later release. Without default features the crate needs only `alloc`.
#![cfg_attr(not(feature = "std"), no_std)]

extern crate alloc;

#[cfg(feature = "scenario")]
mod calibration;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "scenario")]
mod commands;
#[cfg(feature = "threads")]
pub mod fit;
#[cfg(feature = "scenario")]
mod mapping;
#[cfg(feature = "threads")]
mod parallel;
#[cfg(feature = "scenario")]
mod replay;
#[cfg(feature = "report")]
mod report;
#[cfg(feature = "scenario")]
pub mod scenario;
#[cfg(feature = "scenario")]
mod simulation;
#[cfg(feature = "scenario")]
mod stream;
#[cfg(feature = "scenario")]
mod study;
#[cfg(feature = "scenario")]
mod survey;

/// Models that are written as equations or taken from the catalogue, with the keys of a scenario file.
pub mod equations {
    pub use motes_models::catalog::{Laser, LaserBuilder, Occupancy, OccupancyGrid};
    pub use motes_models::equations::{
        Control, EquationModel, Lookup, ModelBuilder, Outside, Reading,
    };
}

/// Filters with a clock: time stamps, late readings, health and checkpoints, for one object or for many.
pub mod track {
    pub use motes_core::health::{Finding, FindingKind, Health, Verdict};
    #[cfg(feature = "std")]
    pub use motes_track::targets::{Coverage, Detection, Target, TargetBuilder, TargetTracker};
    pub use motes_track::tracker::{Counts, Forecast, Outlook, Tracker, TrackerBuilder};
}

#[doc(no_inline)]
pub use equations::{EquationModel, Lookup, ModelBuilder, OccupancyGrid, Reading};
#[doc(no_inline)]
pub use filter::{Estimate, FilterBuilder, ParticleFilter, Recording};
#[cfg(feature = "std")]
#[doc(no_inline)]
pub use model::Profile;
#[doc(no_inline)]
pub use model::{
    Component, Kind, Model, Noise, Residuals, SensorInfo, Simulator, StateSpaceModel, Step,
};
#[doc(inline)]
pub use motes_core::{
    CheckpointFault, Error, ModelError, Result, filter, math, model, resample, sampling, smooth,
    state,
};
pub use motes_core::{nalgebra, rand, rand_distr};
#[doc(no_inline)]
pub use sampling::Generator;
#[cfg(feature = "scenario")]
#[doc(no_inline)]
pub use scenario::Scenario;
#[cfg(feature = "std")]
#[doc(no_inline)]
pub use track::TargetTracker;
#[doc(no_inline)]
pub use track::{Tracker, TrackerBuilder};

/// Runs the manual's Rust examples.
#[cfg(doctest)]
#[doc = include_str!("../docs/capabilities.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/sampling.md")]
#[doc = include_str!("../docs/tutorials/particle-filter.md")]
#[doc = include_str!("../docs/tutorials/robot-loop.md")]
struct Manual;

// Linked for the optimised copies of generic code that it holds.
#[cfg(feature = "scenario")]
use motes_compiled as _;
