//! A vectorised particle filter for any state-space model, with Kalman filters, smoothers and samplers beside it.
//!
//! | To | Start at |
//! |---|---|
//! | Write a model | [`model`], and its trait [`StateSpaceModel`] |
//! | Filter step by step | [`filter`], and its [`ParticleFilter`] |
//! | Choose or write a resampler | [`resample`] |
//! | Smooth a whole log | [`smooth`] |
//! | Sample without a filter | [`sampling`] |
//!
//! It knows nothing of files or of any one kind of robot, and without default features it needs only
//! `alloc`. The `motes` crate re-exports all of it, and adds equations, trackers, logs and the program.
//!
//! A seed gives the same bits in every run and on any number of threads, but may give others in a
//! later release. Items that these pages do not show serve the other motes crates, and may change at any time.
#![cfg_attr(not(feature = "std"), no_std)]

extern crate alloc;

#[doc(hidden)]
pub mod cloud;
#[doc(hidden)]
pub mod digest;
#[doc(hidden)]
pub mod error;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod files;
pub mod filter;
#[doc(hidden)]
pub mod health;
pub mod math;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod memory;
pub mod model;
#[doc(hidden)]
pub mod random;
pub mod resample;
pub mod sampling;
pub mod smooth;
#[doc(hidden)]
pub mod suggest;

#[doc(inline)]
pub use error::{CheckpointFault, Error, ModelError, Result};
#[doc(no_inline)]
pub use filter::{Estimate, ParticleFilter};
#[doc(no_inline)]
pub use model::{Component, Kind, Noise, Residuals, SensorInfo, State, StateSpaceModel, Step};
pub use nalgebra;
pub use rand;
pub use rand_distr;
#[doc(no_inline)]
pub use sampling::Generator;
