//! The guided proposal: a Kalman update of each particle's noise.
//!
//! Sigma points give the slope of each residual in each draw, and the noise is then drawn from its
//! Gaussian posterior given the reading. Van der Merwe, Doucet, de Freitas and Wan (2000), "The
//! unscented particle filter".

use fearless_simd::{Simd, SimdBase, f64x8};

use super::candidates::CandidateBlock;
use crate::math::lanes::{BLOCK, Column, Draws, lanes, vectorised};
use crate::math::{ln, sqrt};
use crate::model::MAX_RESIDUALS;

/// Whole unrolled vector loops, with no scalar remainder.
const LANES: usize = 32;

/// The working columns needed for this many draws.
pub(crate) fn columns(draws: usize) -> usize {
    MAX_RESIDUALS * (2 + draws) + (draws * (draws + 2)).div_ceil(BLOCK / LANES)
}

pub(crate) fn propose(block: &mut CandidateBlock) {
    // This proposal needs few particles, so a block is often short. Spare lanes are ignored.
    let (len, draws) = (block.len().next_multiple_of(LANES).min(BLOCK), block.noise.len());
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
    let (noise, standard, corrections) = (&mut *block.noise, &*block.kept, &mut block.corrections);
    let space = rest.as_flattened_mut().as_chunks_mut().0;
    vectorised!(with simd => for tile in 0..len / LANES {
        let mut posterior = Posterior::standard(simd, tile, draws, space);
        for index in 0..count {
            posterior.condition(&centre[index], &slopes[index * draws..][..draws], &sds[index]);
        }
        posterior.draw(standard, noise, corrections);
    });
    // Handed back, since a user's proposal may have steps after this one.
    block.algebra = algebra;
}

/// A few lanes of a column. All the algebra on one tile stays in the first-level cache.
type Tile = [f64; LANES];

/// A normal distribution over each lane's noise, in Potter's square-root form.
struct Posterior<'a, S> {
    simd: S,
    tile: usize,
    mean: &'a mut [Tile],
    factor: &'a mut [Tile],
    projected: &'a mut [Tile],
    /// Of the covariance.
    determinant: Tile,
}

impl<'a, S: Simd> Posterior<'a, S> {
    #[inline(always)]
    fn standard(simd: S, tile: usize, draws: usize, space: &'a mut [Tile]) -> Self {
        let (mean, rest) = space.split_at_mut(draws);
        let (projected, factor) = rest.split_at_mut(draws);
        let factor = &mut factor[..draws * draws];
        mean.fill([0.0; LANES]);
        factor.fill([0.0; LANES]);
        factor.iter_mut().step_by(draws + 1).for_each(|diagonal| *diagonal = [1.0; LANES]);
        Self { simd, tile, mean, factor, projected, determinant: [1.0; LANES] }
    }

    /// Takes in that `centre + slopes · noise` is normal about zero with this `sd`.
    #[inline(always)]
    fn condition(&mut self, centre: &Column, slopes: &[Column], sd: &Column) {
        let (tile, draws) = (self.tile, slopes.len());
        let (mut miss, mut variance, mut shrink) =
            (*part(centre, tile), [0.0; LANES], [0.0; LANES]);
        for column in 0..draws {
            let mut projected = [0.0; LANES];
            for row in 0..draws {
                multiply_add(
                    self.simd,
                    &mut projected,
                    &self.factor[row * draws + column],
                    part(&slopes[row], tile),
                );
            }
            multiply_add(self.simd, &mut variance, &projected, &projected);
            multiply_add(self.simd, &mut miss, part(&slopes[column], tile), &self.mean[column]);
            self.projected[column] = projected;
        }
        let sd = part(sd, tile);
        for lane in 0..LANES {
            let noise = sd[lane] * sd[lane];
            let total = variance[lane] + noise;
            let reciprocal = 1.0 / total;
            miss[lane] *= -reciprocal;
            shrink[lane] = -1.0 / (total + sqrt(total * noise));
            self.determinant[lane] *= noise * reciprocal;
        }
        for (factor, mean) in self.factor.chunks_exact_mut(draws).zip(self.mean.iter_mut()) {
            let mut gain = [0.0; LANES];
            for (factor, projected) in factor.iter().zip(self.projected.iter()) {
                multiply_add(self.simd, &mut gain, factor, projected);
            }
            multiply_add(self.simd, mean, &gain, &miss);
            for lane in 0..LANES {
                gain[lane] *= shrink[lane];
            }
            for (factor, projected) in factor.iter_mut().zip(self.projected.iter()) {
                multiply_add(self.simd, factor, &gain, projected);
            }
        }
    }

    /// Turns standard noise into a draw, and adds the log-ratio of their densities to the corrections.
    #[inline(always)]
    fn draw(self, standard: &[Draws], noise: &mut [Draws], corrections: &mut Column) {
        let (tile, draws, mut ratio) = (self.tile, standard.len(), [0.0; LANES]);
        for (wide, standard) in self.projected.iter_mut().zip(standard) {
            let standard = part(standard, tile);
            for lane in 0..LANES {
                wide[lane] = standard[lane].into();
            }
        }
        for lane in 0..LANES {
            ratio[lane] = ln(self.determinant[lane]);
        }
        for row in 0..draws {
            let mut value = self.mean[row];
            for (factor, standard) in self.factor[row * draws..].iter().zip(self.projected.iter()) {
                multiply_add(self.simd, &mut value, factor, standard);
            }
            for lane in 0..LANES {
                ratio[lane] += self.projected[row][lane] * self.projected[row][lane]
                    - value[lane] * value[lane];
            }
            self.mean[row] = value;
        }
        // Where a sigma point left the model's domain, the plain noise stands.
        for ((noise, value), plain) in
            noise.iter_mut().zip(self.mean.iter()).zip(self.projected.iter())
        {
            let noise = &mut noise.as_chunks_mut::<LANES>().0[tile];
            for lane in 0..LANES {
                noise[lane] =
                    (if ratio[lane].is_finite() { value[lane] } else { plain[lane] }) as f32;
            }
        }
        let corrections = &mut corrections.as_chunks_mut::<LANES>().0[tile];
        for lane in 0..LANES {
            corrections[lane] += if ratio[lane].is_finite() { 0.5 * ratio[lane] } else { 0.0 };
        }
    }
}

#[inline(always)]
fn part<T>(column: &[T; BLOCK], tile: usize) -> &[T; LANES] {
    &column.as_chunks().0[tile]
}

/// In explicit vectors, since the optimiser leaves half of such a short loop scalar.
#[inline(always)]
fn multiply_add<S: Simd>(simd: S, total: &mut Tile, a: &Tile, b: &Tile) {
    for start in (0..LANES).step_by(8) {
        let (a, b) = (
            f64x8::from_slice(simd, &a[start..start + 8]),
            f64x8::from_slice(simd, &b[start..start + 8]),
        );
        (f64x8::from_slice(simd, &total[start..start + 8]) + a * b)
            .store_slice(&mut total[start..start + 8]);
    }
}
