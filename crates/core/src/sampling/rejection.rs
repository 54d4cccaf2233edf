//! Rejection sampling.
//!
//! Draws from under an envelope are kept with the chance that they also lie under the target, so those
//! kept are exact. Von Neumann (1951), "Various techniques used in connection with random digits".

use alloc::vec::Vec;

use rand::{Rng, RngExt};

use super::checked;
use crate::error::{Error, Result, require};
use crate::math::ln;

/// The test that rejection sampling and Metropolis-Hastings share. A NaN ratio is refused.
#[inline(always)]
pub(crate) fn accepts(log_ratio: f64, uniform: f64) -> bool {
    ln(uniform) < log_ratio
}

/// Exact draws from a target.
///
/// ```
/// // The density 2x, from uniform draws under a bound of 2.
/// let propose = |generator: &mut motes_core::Generator| (generator.uniform(), 0.0);
/// let target = |x: &f64| (2.0 * x).ln();
/// let accepted = motes_core::sampling::rejection(target, propose, 2f64.ln(), 100, 10_000, &mut motes_core::Generator::new(1))?;
/// assert_eq!(accepted.samples.len(), 100);
/// # Ok::<(), motes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Accepted<T> {
    /// The draws.
    pub samples: Vec<T>,
    /// The share of proposals that were kept.
    pub acceptance_rate: f64,
}

/// Draws `count` samples from `log_target`, in at most `budget` proposals.
///
/// `propose` returns a draw with its log-density. The target must nowhere exceed that density
/// times `exp(log_bound)`.
///
/// # Errors
/// A proposal shows that the bound is too low, the budget runs out, or a density is NaN.
pub fn rejection<T, R: Rng>(
    log_target: impl Fn(&T) -> f64,
    mut propose: impl FnMut(&mut R) -> (T, f64),
    log_bound: f64,
    count: usize,
    budget: usize,
    rng: &mut R,
) -> Result<Accepted<T>> {
    require(count > 0, "the number of samples", "at least 1")?;
    let mut samples = Vec::new();
    for proposal in 0..budget {
        let (sample, log_density) = propose(rng);
        let log_ratio = checked(log_target(&sample) - log_density - log_bound, proposal)?;
        if log_ratio > 1e-9 {
            return Err(Error::EnvelopeViolated { log_excess: log_ratio });
        }
        if accepts(log_ratio, rng.random()) {
            samples.push(sample);
        }
        if samples.len() == count {
            return Ok(Accepted { samples, acceptance_rate: count as f64 / (proposal + 1) as f64 });
        }
    }
    Err(Error::BudgetExhausted { accepted: samples.len() })
}
