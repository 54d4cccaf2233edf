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

/// The working columns needed for this many draws.
pub(super) fn columns(draws: usize) -> usize {
    MAX_RESIDUALS * (2 + draws) + draws * (draws + 2)
}

impl<M: Model> Proposal<M> for Guided {
    fn propose(&self, block: &mut Candidates<M>) {
        let (len, draws) = (block.len(), block.draws());
        block.kept.copy_from_slice(block.noise);
        block.noise.iter_mut().for_each(|column| column.fill(0.0));
        block.measure_residuals();
        let count = block.residuals.count;
        let algebra = core::mem::take(&mut block.algebra);
        let (centre, rest) = algebra.split_at_mut(MAX_RESIDUALS);
        let (sds, rest) = rest.split_at_mut(MAX_RESIDUALS);
        let (slopes, rest) = rest.split_at_mut(MAX_RESIDUALS * draws);
        centre[..count].copy_from_slice(&block.residuals.miss[..count]);
        sds[..count].copy_from_slice(&block.residuals.sd[..count]);
        // One sigma point for each draw, a standard deviation out, gives the slope of each residual.
        for draw in 0..if count > 0 { draws } else { 0 } {
            block.noise[draw].fill(1.0);
            block.measure_residuals();
            block.noise[draw].fill(0.0);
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
            posterior.condition(&centre[index], &slopes[index * draws..][..draws], &sds[index]);
        }
        let (noise, standard, mut corrections) = (&mut *block.noise, &*block.kept, [0.0; BLOCK]);
        vectorised!({
            for lane in lanes(len) {
                corrections[lane] = 0.5 * ln(posterior.determinant[lane]);
            }
            for row in 0..draws {
                let mut value = posterior.mean[row];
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
        for (total, correction) in block.corrections.iter_mut().zip(corrections) {
            *total += if correction.is_finite() { correction } else { 0.0 };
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
    determinant: Column,
}

impl<'a> Posterior<'a> {
    fn standard(len: usize, draws: usize, space: &'a mut [Column]) -> Self {
        let (mean, rest) = space.split_at_mut(draws);
        let (projected, factor) = rest.split_at_mut(draws);
        mean.iter_mut().for_each(|column| column.fill(0.0));
        for (index, column) in factor.iter_mut().enumerate() {
            column.fill(f64::from(u8::from(index % (draws + 1) == 0)));
        }
        Self { len, mean, factor, projected, determinant: [1.0; BLOCK] }
    }

    /// Takes in that `centre + slopes · noise` is normal about zero with this `sd`.
    fn condition(&mut self, centre: &Column, slopes: &[Column], sd: &Column) {
        let (len, draws) = (self.len, slopes.len());
        let (mut miss, mut variance, mut shrink) = (*centre, [0.0; BLOCK], [0.0; BLOCK]);
        vectorised!({
            for column in 0..draws {
                let mut projected = [0.0; BLOCK];
                for row in 0..draws {
                    multiply_add(
                        &mut projected,
                        &self.factor[row * draws + column],
                        &slopes[row],
                        len,
                    );
                }
                multiply_add(&mut variance, &projected, &projected, len);
                multiply_add(&mut miss, &slopes[column], &self.mean[column], len);
                self.projected[column] = projected;
            }
            for lane in lanes(len) {
                let noise = sd[lane] * sd[lane];
                let total = variance[lane] + noise;
                let reciprocal = 1.0 / total;
                miss[lane] *= -reciprocal;
                shrink[lane] = -1.0 / (total + sqrt(total * noise));
                self.determinant[lane] *= noise * reciprocal;
            }
            for row in 0..draws {
                let (factor, mut gain) = (&mut self.factor[row * draws..][..draws], [0.0; BLOCK]);
                for (factor, projected) in factor.iter().zip(self.projected.iter()) {
                    multiply_add(&mut gain, factor, projected, len);
                }
                multiply_add(&mut self.mean[row], &gain, &miss, len);
                for lane in lanes(len) {
                    gain[lane] *= shrink[lane];
                }
                for (factor, projected) in factor.iter_mut().zip(self.projected.iter()) {
                    multiply_add(factor, &gain, projected, len);
                }
            }
        });
    }
}

#[inline(always)]
fn multiply_add(total: &mut Column, a: &Column, b: &Column, len: usize) {
    for lane in lanes(len) {
        total[lane] += a[lane] * b[lane];
    }
}
