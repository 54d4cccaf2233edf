//! The online face of a filter: its clock, late readings, health and checkpoints.

mod backlog;
mod builder;
#[cfg(feature = "checkpoint")]
#[doc(hidden)]
pub mod checkpoint;
mod clock;
mod controls;
mod corrections;
mod exposure;
mod findings;
mod forecast;
mod health;
mod history;
mod leaps;
mod mapper;
mod online;
mod poses;
mod rewind;

pub use builder::TrackerBuilder;
pub use forecast::{Forecast, Outlook};
pub use health::Counts;
pub use online::Tracker;
#[doc(hidden)]
pub use {
    builder::{CAPACITY, LONGEST_WINDOW, WINDOW},
    clock::Origin,
    controls::Supply,
    forecast::forecast_columns,
    mapper::{Mapper, Moment, Reckoning},
};
