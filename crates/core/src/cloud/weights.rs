//! Normalising weights in one visit to each block.
//!
//! A block exponentiates against its own largest log-weight while it is in cache, and sums its
//! states there too. Joining the blocks in order afterwards gives the same bits on any number of
//! threads. A NaN anywhere reaches those sums, so checking them checks every particle.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8};

use super::{BlockMut, Cloud};
use crate::error::{Error, Result};
use crate::math::lanes::{BLOCK, Column, dot, peak, sum, vectorised};
use crate::math::{exp_weight, exp_weights, ln};

/// The weights that are worked out together.
const GROUP: usize = BLOCK.div_ceil(4).next_multiple_of(16);

const PEAK: usize = 0;
const TOTAL: usize = 1;
const SQUARES: usize = 2;
/// What turns the block's weights into shares of the whole.
const SCALE: usize = 3;
pub(super) const ENTRIES: usize = 4;

impl BlockMut<'_> {
    /// Call after writing the states and the log-weights.
    pub(crate) fn weigh(&mut self) {
        let (len, log_weights, weights) =
            (self.len.min(BLOCK), &*self.log_weights, &mut *self.weights);
        let sums = vectorised!(with simd => {
            let peak = peak(simd, &log_weights[..len]);
            let shift = if peak == f64::NEG_INFINITY { 0.0 } else { peak };
            let groups = log_weights.as_chunks::<GROUP>().0.iter().zip(weights.as_chunks_mut::<GROUP>().0);
            for (logarithms, weights) in groups.take(len.div_ceil(GROUP)) {
                let mut singles = [f32x16::splat(simd, 0.0); GROUP / 16];
                for (single, own) in singles.iter_mut().zip(logarithms.as_chunks::<16>().0) {
                    *single = simd.narrow_f64x8(f64x8::from_slice(simd, &own[..8]) - shift, f64x8::from_slice(simd, &own[8..]) - shift);
                }
                let singles = exp_weights(simd, singles);
                for (&single, own) in singles.iter().zip(weights.as_chunks_mut::<16>().0) {
                    let (low, high) = simd.widen_f32x16(single);
                    low.store_slice(&mut own[..8]);
                    high.store_slice(&mut own[8..]);
                }
            }
            [peak, sum(simd, &weights[..len]), dot(simd, &weights[..len], &weights[..len])]
        });
        self.sums[..SCALE].copy_from_slice(&sums);
        self.sum_states();
    }

    /// Call after writing the states of equally weighted particles.
    pub(crate) fn weigh_equally(&mut self) {
        self.log_weights.fill(0.0);
        self.weights.fill(1.0);
        self.sums[..SCALE].copy_from_slice(&[0.0, self.len as f64, self.len as f64]);
        self.sum_states();
    }

    /// Call after writing the states of particles that keep their weights in `source`.
    pub(crate) fn weigh_as(&mut self, source: &Cloud) {
        *self.log_weights = *source.log_weights(self.index);
        *self.weights = *source.weights(self.index).0;
        self.sums[..SCALE].copy_from_slice(&source.block_sums(self.index)[..SCALE]);
        self.sum_states();
    }

    fn sum_states(&mut self) {
        let weights = &self.weights[..self.len];
        vectorised!(with simd => for (column, sum) in self.states.iter().zip(&mut self.sums[ENTRIES..]) {
            *sum = dot(simd, &column[..weights.len()], weights);
        });
    }
}

impl Cloud {
    #[doc(hidden)]
    pub fn likeliest(&self) -> Option<crate::cloud::Particle<'_>> {
        self.particles().max_by(|a, b| a.log_weight().total_cmp(&b.log_weight()))
    }

    fn block_sums(&self, block: usize) -> &[f64] {
        &self.sums[block * (self.dimension + ENTRIES)..][..self.dimension + ENTRIES]
    }

    /// A block's weights, and the factor that normalises them.
    pub(crate) fn weights(&self, block: usize) -> (&Column, f64) {
        (&self.columns[block * self.stride() + self.dimension + 1], self.block_sums(block)[SCALE])
    }

    /// A block's share of the weight.
    pub(crate) fn share(&self, block: usize) -> f64 {
        self.block_sums(block)[SCALE] * self.block_sums(block)[TOTAL]
    }

    /// The logarithm of the weights' sum before normalising: minus infinity if all are zero.
    pub(crate) fn log_total(&self) -> f64 {
        self.log_total
    }

    /// Joins the blocks once each has been weighed.
    pub(crate) fn normalise(&mut self) -> Result<()> {
        let width = self.dimension + ENTRIES;
        let sums = &mut self.sums[..self.count.div_ceil(BLOCK) * width];
        let peak =
            sums.chunks_exact(width).fold(f64::NEG_INFINITY, |peak, block| peak.max(block[PEAK]));
        let shift = if peak == f64::NEG_INFINITY { 0.0 } else { peak };
        let (mut total, mut squares) = (0.0, 0.0);
        for block in sums.chunks_exact_mut(width) {
            block[SCALE] = exp_weight(block[PEAK] - shift);
            total += block[SCALE] * block[TOTAL];
            squares += block[SCALE] * block[SCALE] * block[SQUARES];
        }
        self.linear_mean.fill(0.0);
        let reciprocal = if total == 0.0 { 0.0 } else { 1.0 / total };
        for block in sums.chunks_exact_mut(width) {
            block[SCALE] *= reciprocal;
            for (mean, sum) in self.linear_mean.iter_mut().zip(&block[ENTRIES..]) {
                *mean += block[SCALE] * sum;
            }
        }
        self.log_total = shift + ln(total);
        self.ess = if total == 0.0 { 0.0 } else { total * total / squares };
        if self.linear_mean.iter().all(|mean| mean.is_finite()) {
            Ok(())
        } else {
            Err(self.first_fault())
        }
    }

    #[cold]
    fn first_fault(&self) -> Error {
        // States beyond this overflow their sum or their variance.
        let unusable = |value: f64| value.is_nan() || value.abs() > 1e300;
        for (particle, state) in self.particles().enumerate() {
            if let Some(component) =
                (0..self.dimension).find(|&index| unusable(state.component(index)))
            {
                return Error::InvalidState {
                    particle,
                    component: self.owner(component, &unusable),
                };
            }
        }
        let score = |particle: usize| self.log_weights(particle / BLOCK)[particle % BLOCK];
        let particle = (0..self.count)
            .find(|&particle| score(particle).is_nan() || score(particle) == f64::INFINITY);
        Error::InvalidScore { particle: particle.unwrap_or(0) }
    }

    /// Writes the normalised weights side by side, as a resampler reads them.
    #[doc(hidden)]
    pub fn copy_weights(&self, out: &mut [f64]) {
        for (block, out) in out[..self.count].chunks_mut(BLOCK).enumerate() {
            let (weights, scale) = self.weights(block);
            vectorised!(for (out, weight) in out.iter_mut().zip(weights) {
                *out = weight * scale;
            });
        }
    }

    /// Lends storage for one number a particle, from a cloud whose contents are spent.
    pub(crate) fn as_buffer(&mut self) -> &mut [f64] {
        self.columns.as_flattened_mut()
    }
}
