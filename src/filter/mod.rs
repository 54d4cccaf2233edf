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
mod sigma;
mod spread;
mod temper;
mod unscented;
mod window;
mod workers;

pub use builder::FilterBuilder;
pub use particle::ParticleFilter;
#[cfg(feature = "report")]
pub(crate) use report::OUTLIER;
pub use report::{Outcome, PredictiveResidual, Report};
#[cfg(feature = "scenario")]
pub(crate) use settings::MAX_PARTICLES;
#[cfg(feature = "threads")]
pub(crate) use settings::Settings;
pub use settings::{AdaptiveSize, Rejuvenation};
pub use unscented::UnscentedFilter;
pub(crate) use {
    particle::Memory,
    recovery::REASSURANCE,
    report::Gains,
    sigma::Sigma,
    unscented::{Gaussian, is_narrow},
    window::store,
};
