//! Resamplers that walk the running sum once, with positions in rising order.
//!
//! The three differ only in how they draw those positions. Douc, Cappé and Moulines (2005), "Comparison
//! of resampling schemes for particle filtering".

use super::{Resampler, last_positive};
use crate::math::{exp, floor, ln};

/// Independent draws: the simplest to reason about, and the noisiest.
///
/// ```
/// use motes_core::resample::{Resampler, Multinomial};
/// let mut ancestors = [0; 4];
/// Multinomial.resample(&[0.0, 1.0], &mut || 0.3, &mut ancestors);
/// assert_eq!(ancestors, [1; 4]);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Multinomial;

/// One independent draw in each of as many equal strata as there are children.
///
/// ```
/// use motes_core::resample::{Resampler, Stratified};
/// let mut ancestors = [0; 4];
/// Stratified.resample(&[0.0, 1.0], &mut || 0.3, &mut ancestors);
/// assert_eq!(ancestors, [1; 4]);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Stratified;

/// The whole part of each particle's share for certain, and the remainders by independent draws.
///
/// ```
/// use motes_core::resample::{Resampler, Residual};
/// let mut ancestors = [0; 4];
/// Residual.resample(&[0.0, 1.0], &mut || 0.3, &mut ancestors);
/// assert_eq!(ancestors, [1; 4]);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Residual;

fn scan(
    weights: &[f64],
    mass: impl Fn(f64) -> f64,
    positions: impl Iterator<Item = f64>,
    out: &mut [u32],
) {
    let Some(&first) = weights.first() else { return };
    let last = weights
        .iter()
        .rposition(|&weight| mass(weight) > 0.0)
        .unwrap_or_else(|| last_positive(weights));
    let (mut particle, mut reached) = (0, mass(first));
    for (slot, position) in out.iter_mut().zip(positions) {
        while reached <= position && particle < last {
            particle += 1;
            reached += mass(weights[particle]);
        }
        *slot = particle as u32;
    }
}

/// Independent uniforms in rising order: each is the least of those still to come.
fn sorted_uniforms(count: usize, uniform: &mut dyn FnMut() -> f64) -> impl Iterator<Item = f64> {
    let mut log_room = 0.0;
    let mut batch = [0.0; 32];
    (0..count).map(move |k| {
        // In batches, so that the logarithms and exponentials do not wait for each other.
        if k % batch.len() == 0 {
            let batch = &mut batch[..(count - k).min(32)];
            batch.iter_mut().for_each(|value| *value = uniform());
            batch.iter_mut().for_each(|value| *value = ln(1.0 - *value));
            for (offset, value) in batch.iter_mut().enumerate() {
                log_room += *value / (count - k - offset) as f64;
                *value = log_room;
            }
            batch.iter_mut().for_each(|value| *value = 1.0 - exp(*value));
        }
        batch[k % batch.len()]
    })
}

impl Resampler for Multinomial {
    fn resample(&self, weights: &[f64], uniform: &mut dyn FnMut() -> f64, ancestors: &mut [u32]) {
        scan(weights, |weight| weight, sorted_uniforms(ancestors.len(), uniform), ancestors);
    }
}

impl Resampler for Stratified {
    fn resample(&self, weights: &[f64], uniform: &mut dyn FnMut() -> f64, ancestors: &mut [u32]) {
        let width = 1.0 / ancestors.len() as f64;
        let positions = (0..ancestors.len()).map(|stratum| (stratum as f64 + uniform()) * width);
        scan(weights, |weight| weight, positions, ancestors);
    }
}

impl Resampler for Residual {
    fn resample(&self, weights: &[f64], uniform: &mut dyn FnMut() -> f64, ancestors: &mut [u32]) {
        let children = ancestors.len() as f64;
        // 49 × (1/49) is just under 1, and must still count as a whole child.
        let whole = |weight: f64| floor(weight * children * (1.0 + 1e-12));
        let remainder = |weight: f64| (weight * children - whole(weight)).max(0.0);
        let (mut placed, mut leftover) = (0, 0.0);
        for (particle, &weight) in weights.iter().enumerate() {
            let end = (placed + whole(weight) as usize).min(ancestors.len());
            ancestors[placed..end].fill(particle as u32);
            placed = end;
            leftover += remainder(weight);
        }
        let rest = &mut ancestors[placed..];
        scan(weights, remainder, sorted_uniforms(rest.len(), uniform).map(|u| u * leftover), rest);
    }
}
