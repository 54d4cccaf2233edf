//! Importance sampling, and the arithmetic of log-weights.
//!
//! Draws from an easy distribution stand for a hard one once each is weighed by the ratio of the two
//! densities. Kong, Liu and Wong (1994), "Sequential imputations and Bayesian missing data problems",
//! give the effective sample size that says how well they do.

use alloc::vec;
use alloc::vec::Vec;

use rand::{Rng, RngExt};

use super::{accepts, checked};
use crate::error::{Result, require};
use crate::math::lanes::{BLOCK, dot, peak, sum, vectorised};
use crate::math::{exp, exp_weight, ln, log_add_exp, sqrt};
use crate::resample::Resampler;

/// Draws from a proposal, weighted towards a target.
///
/// ```
/// let weighted = motes_core::sampling::Weighted::new(vec![1.0, 3.0], &[0.0, 0.0])?;
/// assert!((weighted.ess() - 2.0).abs() < 1e-9);
/// # Ok::<(), motes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Weighted<T> {
    samples: Vec<T>,
    weights: Vec<f64>,
    log_normaliser: f64,
    ess: f64,
}

/// A Monte Carlo estimate.
///
/// ```
/// let weighted = motes_core::sampling::Weighted::new(vec![1.0, 3.0], &[0.0, 0.0])?;
/// let mean = weighted.self_normalised(|&x| x);
/// assert!((mean.value - 2.0).abs() < 1e-9 && mean.standard_error > 0.0);
/// # Ok::<(), motes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Expectation {
    /// The estimate.
    pub value: f64,
    /// Its standard error, itself unreliable when the ESS is under about 100.
    pub standard_error: f64,
}

/// Weighs `count` draws of `propose`, which returns each with its log-density, by `log_target`.
///
/// # Errors
/// A density is NaN, or no draw has any weight.
pub fn importance<T, R: Rng>(
    log_target: impl Fn(&T) -> f64,
    mut propose: impl FnMut(&mut R) -> (T, f64),
    count: usize,
    rng: &mut R,
) -> Result<Weighted<T>> {
    let (mut samples, mut log_weights) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let (sample, log_density) = propose(rng);
        log_weights.push(log_target(&sample) - log_density);
        samples.push(sample);
    }
    Weighted::new(samples, &log_weights)
}

impl<T> Weighted<T> {
    /// From samples and log-weights made elsewhere, as in likelihood weighting.
    ///
    /// # Errors
    /// The lengths differ, a log-weight is NaN, or all are minus infinity.
    pub fn new(samples: Vec<T>, log_weights: &[f64]) -> Result<Self> {
        require(samples.len() == log_weights.len(), "the log-weights", "as many as the samples")?;
        for (index, &log_weight) in log_weights.iter().enumerate() {
            checked(log_weight, index)?;
        }
        let (log_sum, ess) = log_sum_and_ess(log_weights, log_weights, 0.0);
        require(log_sum.is_finite(), "the target", "above zero at one sample or more")?;
        let mut weights: Vec<f64> =
            log_weights.iter().map(|log_weight| exp(log_weight - log_sum)).collect();
        // Far from zero the log-sum is too coarse to normalise by.
        let total = vectorised!(with simd => sum(simd, &weights));
        weights.iter_mut().for_each(|weight| *weight /= total);
        Ok(Self { log_normaliser: log_sum - ln(samples.len() as f64), samples, weights, ess })
    }

    /// The draws.
    pub fn samples(&self) -> &[T] {
        &self.samples
    }

    /// Their weights, which sum to 1.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The effective sample size.
    pub fn ess(&self) -> f64 {
        self.ess
    }

    /// The logarithm of the target's normalising constant, if the proposal's density is normalised.
    pub fn log_normaliser(&self) -> Expectation {
        let relative_variance = (1.0 / self.ess - 1.0 / self.samples.len() as f64).max(0.0);
        Expectation { value: self.log_normaliser, standard_error: sqrt(relative_variance) }
    }

    /// The plain estimate of the integral of `function` times the target. It is unbiased, and is
    /// an expectation only if the target is normalised.
    pub fn plain(&self, function: impl Fn(&T) -> f64) -> Expectation {
        let (terms, count) = (self.terms(function), self.samples.len() as f64);
        let mean: f64 = terms.iter().map(|(weight, value)| weight * value).sum();
        let squares: f64 =
            terms.iter().map(|(weight, value)| weight * value - mean / count).map(|d| d * d).sum();
        let scale = exp(self.log_normaliser);
        Expectation { value: scale * mean, standard_error: scale * sqrt(squares) }
    }

    /// The self-normalised estimate of the expectation of `function` under the target.
    pub fn self_normalised(&self, function: impl Fn(&T) -> f64) -> Expectation {
        let terms = self.terms(function);
        let mean: f64 = terms.iter().map(|(weight, value)| weight * value).sum();
        let squares: f64 =
            terms.iter().map(|(weight, value)| weight * (value - mean)).map(|d| d * d).sum();
        Expectation { value: mean, standard_error: sqrt(squares) }
    }

    /// The function may be undefined where the target is zero.
    fn terms(&self, function: impl Fn(&T) -> f64) -> Vec<(f64, f64)> {
        let term = |(&weight, sample)| (weight, if weight > 0.0 { function(sample) } else { 0.0 });
        self.weights.iter().zip(&self.samples).map(term).collect()
    }

    /// Turns the weights into `count` equally weighted samples.
    pub fn resample(&self, resampler: &impl Resampler, count: usize, rng: &mut impl Rng) -> Vec<T>
    where
        T: Clone,
    {
        let mut ancestors = vec![0; count];
        resampler.resample(&self.weights, &mut || rng.random(), &mut ancestors);
        ancestors.iter().map(|&index| self.samples[index as usize].clone()).collect()
    }
}

/// One step of choosing among draws in proportion to weight, as they come: adds a draw's weight to
/// `log_sum` and says whether it replaces the one held.
#[inline(always)]
pub(crate) fn keep_newest(log_sum: &mut f64, log_weight: f64, uniform: f64) -> bool {
    *log_sum = log_add_exp(*log_sum, log_weight);
    accepts(log_weight - *log_sum, uniform)
}

/// The log-sum and ESS of the weights `exp(base + power · scores)`.
pub fn log_sum_and_ess(base: &[f64], scores: &[f64], power: f64) -> (f64, f64) {
    let (mut highest, mut total, mut squares) = (f64::MIN, 0.0, 0.0);
    let mut buffer = [0.0; BLOCK];
    vectorised!(with simd => for (base, scores) in base.chunks(BLOCK).zip(scores.chunks(BLOCK)) {
        let weights = &mut buffer[..base.len()];
        for ((weight, base), score) in weights.iter_mut().zip(base).zip(scores) {
            *weight = if power == 0.0 { *base } else { base + power * score };
        }
        let shift = peak(simd, weights).max(highest);
        for weight in weights.iter_mut() {
            *weight = exp_weight(*weight - shift);
        }
        let earlier = exp_weight(highest - shift);
        total = total * earlier + sum(simd, weights);
        squares = squares * earlier * earlier + dot(simd, weights, weights);
        highest = shift;
    });
    (highest + ln(total), if total > 0.0 { total * total / squares } else { 0.0 })
}

/// The power of the likelihood, up to `limit`, that brings the ESS down to `target`.
pub(crate) fn tempering_step(
    base: &[f64],
    scores: &[f64],
    target: f64,
    limit: f64,
    rounds: usize,
) -> f64 {
    let holds = |power: f64| log_sum_and_ess(base, scores, power).1 >= target;
    if holds(limit) {
        return limit;
    }
    // The answer may be of any order of magnitude, so bisect its logarithm.
    let (mut low, mut high) = (limit * 1e-14, limit);
    for _ in 0..rounds {
        let middle = sqrt(low * high);
        if holds(middle) { low = middle } else { high = middle }
    }
    low
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_tempering_step_has_the_right_sign() {
        let step = super::tempering_step(&[0.0; 4], &[0.0, 0.0, 0.0, -10.0], 3.5, 1.0, 40);
        assert!((step - 0.126060).abs() < 1e-6, "{step}");
    }
}
