//! Monte Carlo building blocks, usable without a filter.
//!
//! Targets are log-densities that need not be normalised. Samplers take any `rand` generator,
//! such as a seeded [`Generator`].
//!
//! | To | Use |
//! |---|---|
//! | draw from a table or a distribution function | [`Categorical`], [`inverse_cdf`] |
//! | draw exactly, under an envelope | [`rejection`] |
//! | estimate from the wrong distribution | [`importance`] |
//! | explore in many dimensions | [`Metropolis`], [`Gibbs`] |
//! | find every peak, and the integral | [`Sequential`] |
//! | follow a finite chain | [`MarkovChain`] |
//! | know whether that was enough | [`diagnose`] |
//!
//! ```
//! use motes_core::Generator;
//! use motes_core::sampling::{Metropolis, RandomWalk, Schedule, diagnose};
//!
//! let target = |x: &[f64]| -0.5 * (x[0] - 3.0).powi(2);
//! let sampler = Metropolis::new(RandomWalk, Schedule::new(5_000).burn_in(500));
//! let first = sampler.run(target, &[0.0], &mut Generator::new(1))?;
//! let second = sampler.run(target, &[9.0], &mut Generator::new(2))?;
//! let verdict = diagnose(&[first.component(0), second.component(0)])?;
//! assert!(verdict.converged() && (verdict.mean - 3.0).abs() < 4.0 * verdict.standard_error);
//! # Ok::<(), motes_core::Error>(())
//! ```

mod chain;
mod diagnostics;
mod gibbs;
mod importance;
mod inverse;
mod markov;
mod metropolis;
mod mixture;
mod rejection;
mod sequential;

pub use chain::{Chain, Schedule};
#[cfg(feature = "std")]
#[doc(hidden)]
pub use diagnostics::moments;
#[cfg(feature = "threads")]
#[doc(hidden)]
pub use diagnostics::quantile;
pub use diagnostics::{Diagnostics, diagnose};
pub use gibbs::Gibbs;
#[doc(hidden)]
pub use importance::log_sum_and_ess;
pub use importance::{Expectation, Weighted, importance};
pub(crate) use importance::{keep_newest, tempering_step};
pub use inverse::{Categorical, inverse_cdf};
pub use markov::MarkovChain;
pub(crate) use metropolis::tuned;
pub use metropolis::{Metropolis, Move, RandomWalk};
#[doc(hidden)]
pub use mixture::Mixture;
pub(crate) use rejection::accepts;
pub use rejection::{Accepted, rejection};
pub use sequential::{Population, Sequential};

#[doc(inline)]
pub use crate::random::Generator;

/// Refuses a log-density that is NaN or plus infinity.
fn checked(log_density: f64, sample: usize) -> crate::error::Result<f64> {
    if log_density < f64::INFINITY {
        Ok(log_density)
    } else {
        Err(crate::error::Error::InvalidScore { particle: sample })
    }
}
