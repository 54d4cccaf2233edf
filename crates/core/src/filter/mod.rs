//! The particle filter with its proposals and moves, and the Kalman filters beside it.
//!
//! A particle filter stands for what it knows by many weighted guesses at the state. It moves each by
//! the model, weighs each by how well it explains a reading, and now and then resamples, so that the
//! likely ones multiply. Doucet and Johansen (2009), "A tutorial on particle filtering and smoothing".
//!
//! Start at [`ParticleFilter`]. In the source, `particle/sir.rs` shows one whole step.

mod cusum;
mod estimator;
mod kalman;
mod mapping;
#[doc(hidden)]
pub mod marginal;
mod moves;
mod particle;
pub mod proposal;
mod recording;
mod recovery;
mod report;

pub use kalman::filter::{KalmanFilter, KalmanMethod};
pub use mapping::landmarks::Landmark;
pub use particle::builder::FilterBuilder;
pub use particle::filter::ParticleFilter;
pub use particle::settings::{AdaptiveSize, Rejuvenation};
pub use recording::Recording;
#[doc(hidden)]
pub use recording::Stages;
#[doc(hidden)]
pub use report::Conflict;
pub use report::{Outcome, PredictiveResidual, Report};
#[doc(hidden)]
pub use {
    cusum::Cusum,
    estimator::{AnyBelief, Estimator},
    kalman::filter::is_narrow,
    kalman::gaussian_sum::{GaussianSum, UNKNOWN},
    kalman::search::{Gaussian, gives_fixes},
    kalman::sigma::Sigma,
    kalman::stepper::Stepper,
    mapping::landmarks::LandmarkBelief,
    mapping::triangulation::SightLine,
    moves::regularisation::Regularisation,
    moves::rejuvenation::Moves,
    moves::spread::Spread,
    moves::window::{Entry, Ring, Window},
    particle::belief::Belief,
    particle::binding::Kept,
    particle::filter::Memory,
    particle::plan::split,
    particle::settings::{NEEDS_GAUSSIANS, Settings},
    recording::Stage,
    recovery::fallback::Fallback,
    recovery::reset::Placement,
    recovery::restart::Recovery,
    report::{Gains, Intervention, OUTLIER, Widening},
};

#[doc(inline)]
pub use crate::cloud::{Attitude, Cloud, Estimate, Mode, Particle};
