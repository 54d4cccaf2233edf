//! A Kalman update of each particle's noise.

use super::proposal::{Candidates, Proposal};
use crate::math::lanes::{BLOCK, Column, lanes, vectorised};
use crate::math::{ln, sqrt};
use crate::model::{MAX_RESIDUALS, Model};

/// Aims each particle at the observation, by a Kalman update of its noise through sigma points.
///
/// It is the locally optimal proposal for a linear model, and the best choice for a sharp sensor.
/// It needs the model's [`residuals`](crate::StateSpaceModel::residuals), and without them changes
/// nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Guided;

/// Whole unrolled vector loops, with no scalar remainder.
const LANES: usize = 32;

/// The working columns needed for this many draws.
pub(super) fn columns(draws: usize) -> usize {
    MAX_RESIDUALS * (2 + draws) + draws * (draws + 2) + 3
}

impl<M: Model> Proposal<M> for Guided {
    fn propose(&self, block: &mut Candidates<M>) {
        // This proposal needs few particles, so a block is often short. Spare lanes are ignored.
        let (len, draws) = (block.len().next_multiple_of(LANES).min(BLOCK), block.draws());
        block.kept.copy_from_slice(block.noise);
        block.noise.iter_mut().for_each(|column| column[..len].fill(0.0));
        block.measure_residuals();
        let count = block.residuals.count;
        let algebra = core::mem::take(&mut block.algebra);
        let (centre, rest) = algebra.split_at_mut(MAX_RESIDUALS);
        let (sds, rest) = rest.split_at_mut(MAX_RESIDUALS);
        let (slopes, rest) = rest.split_at_mut(MAX_RESIDUALS * draws);
        for index in 0..count {
            centre[index][..len].copy_from_slice(&block.residuals.miss[index][..len]);
            sds[index][..len].copy_from_slice(&block.residuals.sd[index][..len]);
        }
        // One sigma point for each draw, a standard deviation out, gives the slope of each residual.
        for draw in 0..if count > 0 { draws } else { 0 } {
            block.noise[draw][..len].fill(1.0);
            block.measure_residuals();
            block.noise[draw][..len].fill(0.0);
            let residuals = &*block.residuals;
            vectorised!(for index in 0..count {
                let (slope, miss, centre) =
                    (&mut slopes[index * draws + draw], &residuals.miss[index], &centre[index]);
                for lane in lanes(len) {
                    slope[lane] = residuals.wrap(index, miss[lane] - centre[lane]);
                }
            });
        }
        let mut posterior = Posterior::standard(len, draws, rest);
        for index in 0..count {
            posterior.condition(&mut centre[index], &slopes[index * draws..][..draws], &sds[index]);
        }
        let (noise, standard, mut corrections) = (&mut *block.noise, &*block.kept, [0.0; BLOCK]);
        vectorised!({
            for lane in lanes(len) {
                corrections[lane] = 0.5 * ln(posterior.determinant[lane]);
            }
            for row in 0..draws {
                let value = &mut posterior.mean[row];
                for (factor, standard) in
                    posterior.factor[row * draws..][..draws].iter().zip(standard)
                {
                    for lane in lanes(len) {
                        value[lane] += factor[lane] * f64::from(standard[lane]);
                    }
                }
                let (noise, standard) = (&mut noise[row], &standard[row]);
                for lane in lanes(len) {
                    let before = f64::from(standard[lane]);
                    corrections[lane] += 0.5 * (before * before - value[lane] * value[lane]);
                    noise[lane] = value[lane] as f32;
                }
            }
        });
        // Where a sigma point left the model's domain, the plain noise stands.
        for lane in lanes(len).filter(|&lane| !corrections[lane].is_finite()) {
            noise
                .iter_mut()
                .zip(standard)
                .for_each(|(noise, standard)| noise[lane] = standard[lane]);
        }
        // Added, and the space handed back, since a user's proposal may have steps before and after.
        for (total, correction) in block.corrections.iter_mut().zip(&corrections[..len]) {
            *total += if correction.is_finite() { *correction } else { 0.0 };
        }
        block.algebra = algebra;
    }
}

/// A normal distribution over each lane's noise, in Potter's square-root form.
struct Posterior<'a> {
    len: usize,
    mean: &'a mut [Column],
    factor: &'a mut [Column],
    projected: &'a mut [Column],
    /// Of the covariance.
    determinant: &'a mut Column,
    spare: &'a mut [Column],
}

impl<'a> Posterior<'a> {
    fn standard(len: usize, draws: usize, space: &'a mut [Column]) -> Self {
        let (spare, rest) = space.split_at_mut(2);
        let (determinant, rest) = rest.split_at_mut(1);
        let (mean, rest) = rest.split_at_mut(draws);
        determinant[0][..len].fill(1.0);
        let (projected, factor) = rest.split_at_mut(draws);
        mean.iter_mut().for_each(|column| column[..len].fill(0.0));
        for (index, column) in factor.iter_mut().enumerate() {
            column[..len].fill(f64::from(u8::from(index % (draws + 1) == 0)));
        }
        Self { len, mean, factor, projected, determinant: &mut determinant[0], spare }
    }

    /// Takes in that `miss + slopes · noise` is normal about zero with this `sd`.
    fn condition(&mut self, miss: &mut Column, slopes: &[Column], sd: &Column) {
        let (len, draws) = (self.len, slopes.len());
        let [shrink, gain] = &mut *self.spare else { return };
        vectorised!({
            for (column, projected) in self.projected.iter_mut().enumerate() {
                sum_products(projected, self.factor[column..].iter().step_by(draws), slopes, len);
                multiply_add(miss, &slopes[column], &self.mean[column], len);
            }
            sum_products(shrink, self.projected.iter(), self.projected, len);
            for lane in lanes(len) {
                let noise = sd[lane] * sd[lane];
                let total = shrink[lane] + noise;
                let reciprocal = 1.0 / total;
                miss[lane] *= -reciprocal;
                shrink[lane] = -1.0 / (total + sqrt(total * noise));
                self.determinant[lane] *= noise * reciprocal;
            }
            for (factor, mean) in self.factor.chunks_mut(draws).zip(self.mean.iter_mut()) {
                sum_products(gain, factor.iter(), self.projected, len);
                multiply_add(mean, gain, miss, len);
                for lane in lanes(len) {
                    gain[lane] *= shrink[lane];
                }
                for (factor, projected) in factor.iter_mut().zip(self.projected.iter()) {
                    multiply_add(factor, gain, projected, len);
                }
            }
        });
    }
}

#[inline(always)]
fn sum_products<'a>(
    total: &mut Column,
    a: impl Iterator<Item = &'a Column> + Clone,
    b: &[Column],
    len: usize,
) {
    for (group, total) in total.as_chunks_mut::<LANES>().0.iter_mut().enumerate().take(len / LANES)
    {
        let mut sums = [0.0; LANES];
        for (a, b) in a.clone().zip(b) {
            for lane in 0..LANES {
                sums[lane] += a[group * LANES + lane] * b[group * LANES + lane];
            }
        }
        *total = sums;
    }
}

#[inline(always)]
fn multiply_add(total: &mut Column, a: &Column, b: &Column, len: usize) {
    for lane in lanes(len) {
        total[lane] += a[lane] * b[lane];
    }
}
