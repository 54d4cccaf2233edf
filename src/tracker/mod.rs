//! The online face of a filter: its clock, late readings, health and checkpoints.

mod builder;
#[cfg(feature = "scenario")]
pub(crate) mod checkpoint;
mod clock;
mod corrections;
mod estimator;
mod findings;
mod health;
mod history;
mod online;
mod recording;

pub use builder::TrackerBuilder;
pub(crate) use clock::seconds;
pub(crate) use estimator::Estimator;
pub use findings::{Finding, Health, Verdict};
pub use health::Counts;
pub use online::Tracker;
pub use recording::Recording;
pub(crate) use recording::Stage;
