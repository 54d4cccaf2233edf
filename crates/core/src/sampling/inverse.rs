//! Inverse-CDF sampling.
//!
//! A uniform number, put through the inverse of a distribution function, has that distribution.
//! Devroye (1986), "Non-uniform random variate generation", chapter 2.

use alloc::vec::Vec;
use core::ops::RangeInclusive;

use rand::{Rng, RngExt};
use rand_distr::Distribution;

use crate::error::{Result, require};
use crate::math::exp;

/// A distribution over `0..n`, sampled in `O(log n)`. It is a `rand` distribution.
///
/// ```
/// let coin = motes_core::sampling::Categorical::new(&[1.0, 3.0])?;
/// assert_eq!([0.2, 0.3].map(|uniform| coin.quantile(uniform)), [0, 1]);
/// # Ok::<(), motes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Categorical {
    cumulative: Vec<f64>,
}

impl Categorical {
    /// From weights that need not sum to 1.
    ///
    /// # Errors
    /// A weight is negative or not finite, or all are zero.
    pub fn new(weights: &[f64]) -> Result<Self> {
        let total: f64 = weights.iter().sum();
        let valid = weights.iter().all(|&weight| weight >= 0.0) && total > 0.0 && total.is_finite();
        require(valid, "weights", "finite, not negative and not all zero")?;
        let running = |sum: &mut f64, weight: &f64| {
            *sum += weight;
            Some(*sum / total)
        };
        Ok(Self { cumulative: weights.iter().scan(0.0, running).collect() })
    }

    /// From the logarithms of weights, however small.
    ///
    /// # Errors
    /// One is NaN or plus infinity, or all are minus infinity.
    pub fn from_log_weights(log_weights: &[f64]) -> Result<Self> {
        let peak = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        Self::new(&log_weights.iter().map(|log_weight| exp(log_weight - peak)).collect::<Vec<_>>())
    }

    /// The first index whose cumulative probability exceeds `uniform`. Never one of weight zero.
    pub fn quantile(&self, uniform: f64) -> usize {
        let uniform = if uniform > 0.0 { uniform } else { 0.0 };
        self.cumulative.partition_point(|&reached| reached <= uniform && reached < 1.0)
    }
}

impl Distribution<usize> for Categorical {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> usize {
        self.quantile(rng.random())
    }
}

/// Draws from a continuous distribution by bisecting its distribution function, which need not be
/// normalised. The draw is confined to `support`.
///
/// # Errors
/// The support is not finite, or `cdf` does not rise across it or returns NaN.
pub fn inverse_cdf(
    cdf: impl Fn(f64) -> f64,
    support: RangeInclusive<f64>,
    rng: &mut impl Rng,
) -> Result<f64> {
    let (mut low, mut high) = support.into_inner();
    require(low < high && (high - low).is_finite(), "the support", "a finite interval")?;
    let (floor, mass) = (cdf(low), cdf(high) - cdf(low));
    require(
        mass > 0.0 && mass.is_finite(),
        "the distribution function",
        "rising across the support",
    )?;
    let target = floor + mass * rng.random::<f64>();
    loop {
        let middle = low + 0.5 * (high - low);
        if middle <= low || middle >= high {
            // Where the function jumps, the mass is at the upper end.
            return Ok(high);
        }
        let reached = cdf(middle);
        require(
            !reached.is_nan(),
            "the distribution function",
            "a number everywhere in the support",
        )?;
        if reached <= target { low = middle } else { high = middle }
    }
}
