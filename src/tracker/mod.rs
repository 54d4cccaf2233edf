//! The online face of a filter: its clock, late readings, health and checkpoints.

mod builder;
#[cfg(feature = "scenario")]
pub(crate) mod checkpoint;
mod clock;
mod controls;
mod corrections;
#[cfg(feature = "std")]
pub(crate) mod delay;
mod estimator;
mod findings;
mod forecast;
mod health;
mod history;
#[cfg(feature = "std")]
mod imu;
mod leaps;
#[cfg(feature = "std")]
mod motion_noise;
mod online;
mod poses;
mod recording;
#[cfg(feature = "std")]
mod refilter;
mod rewind;
mod tape;
#[cfg(feature = "std")]
mod trials;
#[cfg(feature = "std")]
mod units;

pub use builder::TrackerBuilder;
pub(crate) use estimator::Estimator;
pub use forecast::{Forecast, Outlook};
pub use health::Counts;
pub use online::Tracker;
pub use recording::Recording;
pub(crate) use recording::Stage;
#[cfg(feature = "scenario")]
pub(crate) use refilter::Tape;
#[cfg(feature = "scenario")]
pub(crate) use {clock::Origin, controls::Supply};
