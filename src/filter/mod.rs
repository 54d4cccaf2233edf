//! The particle filter with its proposals and moves, and the unscented filter beside it.
//!
//! A particle filter stands for what it knows by many weighted guesses at the state. It moves each by
//! the model, weighs each by how well it explains a reading, and now and then resamples, so that the
//! likely ones multiply. Doucet and Johansen (2009), "A tutorial on particle filtering and smoothing".
//!
//! Each group below uses only those above it.

// The terms that the rest is written in.
mod blocks;
mod plan;
mod report;
mod settings;
mod suspicion;
mod workers;

// The algorithms, each of which owns its state and its scratch room.
mod ancestry;
mod atlas;
mod candidates;
#[cfg(feature = "threads")]
mod crew;
mod extended;
mod former;
mod guided;
mod headings;
mod kalman;
mod levelling;
mod look_ahead;
mod marginal;
mod moves;
mod placing;
mod probe;
mod quasi;
mod recovery;
mod regularisation;
mod rest;
mod spread;
mod tempering;
mod window;

// What a filter knows, and the room that it works in.
mod belief;
mod workspace;

// The engine, which is compiled once for all models.
mod commit;
mod engine;
mod mapping;
mod pass;
mod reset;
mod score;

// The parts that know a model's types.
mod binding;
mod builder;
mod particle;
pub mod proposal;
mod search;
mod sigma;
mod steady;
mod stepper;
mod unscented;
mod views;

pub use atlas::Landmark;
pub use builder::FilterBuilder;
#[cfg(feature = "scenario")]
pub(crate) use headings::Headings;
pub use particle::ParticleFilter;
#[cfg(feature = "report")]
pub(crate) use report::OUTLIER;
pub use report::{Outcome, PredictiveResidual, Report};
pub(crate) use search::gives_fixes;
#[cfg(feature = "threads")]
pub(crate) use settings::Settings;
pub use settings::{AdaptiveSize, Rejuvenation};
#[cfg(feature = "std")]
pub(crate) use steady::Steadiness;
pub use unscented::UnscentedFilter;
#[cfg(feature = "scenario")]
pub(crate) use {
    atlas::Chart,
    belief::Belief,
    binding::Kept,
    former::Former,
    moves::Moves,
    plan::split,
    recovery::Recovery,
    regularisation::Regularisation,
    settings::{MAX_PARTICLES, NEEDS_GAUSSIANS},
    spread::Spread,
    window::{Entry, Ring, Window},
};
pub(crate) use {
    headings::UNKNOWN,
    particle::Memory,
    report::{Gains, Intervention, Widening},
    reset::Placement,
    search::Gaussian,
    sigma::Sigma,
    stepper::Stepper,
    suspicion::Suspicion,
    unscented::is_narrow,
};
