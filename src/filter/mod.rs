//! The particle filter with its proposals and moves, and the unscented filter beside it.

mod advance;
mod builder;
mod guided;
mod particle;
mod probe;
pub mod proposal;
mod recovery;
mod refresh;
mod regularise;
mod rejuvenate;
mod report;
mod settings;
mod temper;
mod window;
mod workers;

pub use builder::FilterBuilder;
pub use particle::ParticleFilter;
pub use report::{Outcome, Report, Residual};
pub use settings::{AdaptiveSize, Rejuvenation};
