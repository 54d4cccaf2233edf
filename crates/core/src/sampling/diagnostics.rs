//! Convergence diagnostics of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

use alloc::vec;
use alloc::vec::Vec;
use core::f64::consts::LN_10;

use crate::error::{Result, require};
use crate::math::lanes::{dot, vectorised};
use crate::math::order::{order, sort_numbers};
use crate::math::{ln, normal_quantile, sqrt};

/// Whether chains have sampled one quantity enough.
///
/// ```
/// use motes_core::sampling::{Metropolis, RandomWalk, Schedule};
/// let sampler = Metropolis::new(RandomWalk, Schedule::new(5000).burn_in(500));
/// let chain = sampler.run(|x| -0.5 * x[0] * x[0], &[0.0], &mut motes_core::Generator::new(1))?;
/// let summary = motes_core::sampling::diagnose(&[chain.component(0)])?;
/// assert!(summary.mean.abs() < 4.0 * summary.standard_error);
/// # Ok::<(), motes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// The mean of all draws.
    pub mean: f64,
    /// Their standard deviation.
    pub sd: f64,
    /// The Monte Carlo standard error of the mean.
    pub standard_error: f64,
    /// Rank-normalised split R-hat: near 1 when the chains agree, infinite when they never move.
    pub r_hat: f64,
    /// The effective sample size for the centre of the distribution.
    pub bulk_ess: f64,
    /// The effective sample size for its 5% and 95% quantiles.
    pub tail_ess: f64,
}

impl Diagnostics {
    /// R-hat is under 1.01 and both effective sample sizes are at least 400.
    pub fn converged(&self) -> bool {
        self.r_hat < 1.01 && self.bulk_ess >= 400.0 && self.tail_ess >= 400.0
    }
}

/// Diagnoses one quantity from one or more chains of equal length.
///
/// # Errors
/// The chains differ in length, have fewer than 8 draws, or hold a value that is not finite.
pub fn diagnose(chains: &[impl AsRef<[f64]>]) -> Result<Diagnostics> {
    let length = chains.first().map_or(0, |chain| chain.as_ref().len());
    let even = length >= 8 && chains.iter().all(|chain| chain.as_ref().len() == length);
    require(even, "chains", "of one length, at least 8")?;
    let all: Vec<f64> = chains.iter().flat_map(|chain| chain.as_ref()).copied().collect();
    require(all.iter().all(|value| value.is_finite()), "draws", "finite")?;
    let half = length / 2;
    let split: Vec<f64> = all
        .chunks(length)
        .flat_map(|chain| [&chain[..half], &chain[length - half..]])
        .flatten()
        .copied()
        .collect();
    let (mean, variance) = moments(&all);
    let sd = sqrt(variance);
    if split.chunks(half).all(|chain| chain.iter().all(|&value| value == chain[0])) {
        let unknown = f64::INFINITY;
        return Ok(Diagnostics {
            mean,
            sd,
            standard_error: unknown,
            r_hat: unknown,
            bulk_ess: 0.0,
            tail_ess: 0.0,
        });
    }
    let (ranked, median) = (normal_scores(&split), quantile(&split, 0.5));
    let folded: Vec<f64> = split.iter().map(|value| (value - median).abs()).collect();
    let tail = |probability| {
        let edge = quantile(&all, probability);
        ess(
            &split.iter().map(|&value| f64::from(u8::from(value <= edge))).collect::<Vec<_>>(),
            half,
        )
    };
    Ok(Diagnostics {
        mean,
        sd,
        standard_error: sd / sqrt(ess(&split, half)),
        r_hat: r_hat(&ranked, half).max(r_hat(&normal_scores(&folded), half)),
        bulk_ess: ess(&ranked, half),
        tail_ess: tail(0.05).min(tail(0.95)),
    })
}

/// The mean and the unbiased variance.
pub fn moments(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (
        mean,
        values.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>()
            / (count - 1.0).max(1.0),
    )
}

/// Interpolates between order statistics. NaN if there are none.
pub fn quantile(values: &[f64], probability: f64) -> f64 {
    let mut sorted = values.to_vec();
    sort_numbers(&mut sorted);
    let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN };
    let position = probability * last as f64;
    let below = position as usize;
    sorted[below] + (position - below as f64) * (sorted[(below + 1).min(last)] - sorted[below])
}

/// Replaces each value by the normal quantile of its rank; ties share their mean rank.
fn normal_scores(values: &[f64]) -> Vec<f64> {
    let order = order(values.len(), &|a, b| values[a].total_cmp(&values[b]));
    let (mut scores, mut below) = (vec![0.0; values.len()], 0.0);
    for tied in order.chunk_by(|&a, &b| values[a as usize] == values[b as usize]) {
        let rank = below + 0.5 * (tied.len() as f64 + 1.0);
        let score = normal_quantile((rank - 0.375) / (values.len() as f64 + 0.25));
        tied.iter().for_each(|&index| scores[index as usize] = score);
        below += tied.len() as f64;
    }
    scores
}

/// The variance within chains, and the pooled estimate that adds the variance between them.
fn variances(values: &[f64], length: usize) -> (f64, f64) {
    let (means, within): (Vec<f64>, Vec<f64>) = values.chunks(length).map(moments).unzip();
    let within = moments(&within).0;
    (within, within * (1.0 - 1.0 / length as f64) + moments(&means).1)
}

fn r_hat(values: &[f64], length: usize) -> f64 {
    let (within, pooled) = variances(values, length);
    sqrt(pooled / within)
}

/// Sums autocorrelations in pairs while they stay positive and falling (Geyer's rule).
fn ess(values: &[f64], length: usize) -> f64 {
    let (total, (within, pooled)) = (values.len() as f64, variances(values, length));
    if pooled == 0.0 {
        return total;
    }
    let centre = |chain: &[f64]| -> Vec<f64> {
        let mean = moments(chain).0;
        chain.iter().map(|value| value - mean).collect()
    };
    let centred: Vec<Vec<f64>> = values.chunks(length).map(centre).collect();
    let correlation = |lag: usize| {
        let products: f64 = centred
            .iter()
            .map(|chain| vectorised!(with simd => dot(simd, &chain[lag..], &chain[..length - lag])))
            .sum();
        1.0 - (within - products / total) / pooled
    };
    let (mut time, mut least, mut lag) = (-1.0, f64::INFINITY, 0);
    let (mut even, mut odd) = (1.0, correlation(1));
    while lag + 4 < length && even + odd > 0.0 {
        least = least.min(even + odd);
        time += 2.0 * least;
        lag += 2;
        (even, odd) = (correlation(lag), correlation(lag + 1));
    }
    total / (time + even.max(0.0)).max(LN_10 / ln(total))
}
