//! Carries a covariance through a sparse Jacobian: `F P Fᵀ + G Gᵀ`, a vector of each row at a time.

use alloc::vec;
use alloc::vec::Vec;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use crate::math::lanes::vectorised;
use crate::model::Slope;

const WIDTH: usize = 8;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lanes([f64; WIDTH]);

/// Its matrices are padded to whole vectors both ways.
pub(super) struct Sandwich {
    size: usize,
    /// The vectors in a row.
    stride: usize,
    /// `P Fᵀ` after a step, and room for two more.
    matrices: [Vec<Lanes>; 3],
    /// A row for each draw: its column of `G`.
    draws: Vec<[f64; WIDTH]>,
    /// A covariance as it is stored, with room for a vector to run over its end.
    flat: Vec<f64>,
}

/// Multiplies a Jacobian, whose entries come row by row, by a matrix. `load` gives a vector of one of that matrix's rows.
#[inline(always)]
fn multiply<S: Simd>(
    simd: S,
    entries: &[Slope],
    stride: usize,
    load: impl Fn(usize, usize) -> f64x8<S>,
    out: &mut [Lanes],
) {
    out.fill(Lanes::default());
    for part in 0..stride {
        let (mut last, mut sum) = (usize::MAX, f64x8::splat(simd, 0.0));
        for &(row, column, slope) in entries {
            let term = load(column, part) * slope;
            sum = if row == last { sum + term } else { term };
            sum.store_slice(&mut out[row * stride + part].0);
            last = row;
        }
    }
}

/// Three perfect shuffles of eight vectors turn their rows into columns.
#[inline(always)]
fn transpose<S: Simd>(simd: S, from: &[Lanes], stride: usize, to: &mut [Lanes]) {
    for down in 0..stride {
        for across in 0..stride {
            let mut rows = [f64x8::splat(simd, 0.0); WIDTH];
            for row in 0..WIDTH {
                rows[row] =
                    f64x8::from_slice(simd, &from[(down * WIDTH + row) * stride + across].0);
            }
            for _ in 0..3 {
                let before = rows;
                for pair in 0..WIDTH / 2 {
                    (rows[2 * pair], rows[2 * pair + 1]) =
                        before[pair].interleave(before[pair + WIDTH / 2]);
                }
            }
            for row in 0..WIDTH {
                rows[row].store_slice(&mut to[(across * WIDTH + row) * stride + down].0);
            }
        }
    }
}

impl Sandwich {
    pub(super) fn new(size: usize, draws: usize) -> Self {
        let stride = size.div_ceil(WIDTH);
        Self {
            size,
            stride,
            matrices: [(); 3].map(|()| vec![Lanes::default(); stride * stride * WIDTH]),
            draws: vec![[0.0; WIDTH]; draws * stride],
            flat: vec![0.0; size * size + WIDTH],
        }
    }

    /// The entries by the draws have the same places every time, in columns that follow the state's. The result is exactly symmetric.
    pub(super) fn carry(
        &mut self,
        [by_state, by_draw]: [&[Slope]; 2],
        covariance: &[f64],
    ) -> &[f64] {
        let Self { size, stride, matrices: [cross, product, mirror], draws, flat } = self;
        let (size, stride) = (*size, *stride);
        let (cross, product, mirror, draws, flat) =
            (&mut cross[..], &mut product[..], &mut mirror[..], &mut draws[..], &mut flat[..]);
        for &(row, column, slope) in by_draw {
            draws[(column - size) * stride + row / WIDTH][row % WIDTH] = slope;
        }
        flat[..size * size].copy_from_slice(covariance);
        vectorised!(with simd => {
            // What runs over the end of a row lands in rows of the transpose that nothing reads.
            multiply(simd, by_state, stride, #[inline(always)] |row, part| f64x8::from_slice(simd, &flat[row * size + part * WIDTH..][..WIDTH]), product);
            transpose(simd, product, stride, cross);
            multiply(simd, by_state, stride, #[inline(always)] |row, part| f64x8::from_slice(simd, &cross[row * stride + part].0), product);
            for part in 0..stride {
                for &(row, column, slope) in by_draw {
                    let (sum, draw) = (&mut product[row * stride + part].0, &draws[(column - size) * stride + part]);
                    (f64x8::from_slice(simd, sum) + f64x8::from_slice(simd, draw) * slope).store_slice(sum);
                }
            }
            transpose(simd, product, stride, mirror);
            for row in 0..size {
                for part in 0..stride {
                    let (own, other) = (&product[row * stride + part].0, &mirror[row * stride + part].0);
                    let mean = (f64x8::from_slice(simd, own) + f64x8::from_slice(simd, other)) * 0.5;
                    mean.store_slice(&mut flat[row * size + part * WIDTH..][..WIDTH]);
                }
            }
        });
        &self.flat[..size * size]
    }

    /// Writes the covariance of a component before the latest step with each one after it.
    pub(super) fn cross(&self, component: usize, out: &mut [f64]) {
        for (out, lanes) in out.chunks_mut(WIDTH).zip(&self.matrices[0][component * self.stride..])
        {
            out.copy_from_slice(&lanes.0[..out.len()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;

    #[test]
    fn it_equals_the_dense_products_at_any_size() {
        let mut generator = crate::random::Key::new(1).generator();
        for size in [1, 3, 8, 9, 16, 21] {
            let mut sparse =
                |columns| DMatrix::from_fn(size, columns, |_, _| generator.normal().max(0.0));
            let (root, slopes, noise) = (sparse(size), sparse(size), sparse(4));
            let covariance = &root * root.transpose();
            let by_state = (0..size * size)
                .map(|entry| (entry / size, entry % size, slopes[(entry / size, entry % size)]));
            let by_draw =
                (0..size * 4).map(|entry| (entry % size, size + entry / size, noise[entry]));
            let [by_state, by_draw] =
                [by_state.collect::<Vec<_>>(), by_draw.collect()].map(|mut entries| {
                    entries.retain(|entry| entry.2 != 0.0);
                    entries
                });
            let mut sandwich = Sandwich::new(size, 4);
            let carried = DMatrix::from_row_slice(
                size,
                size,
                sandwich.carry([&by_state, &by_draw], covariance.as_slice()),
            );
            let cross = &covariance * slopes.transpose();
            assert!((&carried - &slopes * &cross - &noise * noise.transpose()).amax() < 1e-11);
            assert_eq!(carried, carried.transpose());
            let mut row = vec![0.0; size];
            sandwich.cross(size - 1, &mut row);
            assert!(
                row.iter()
                    .zip(&cross.row(size - 1))
                    .all(|(own, exact)| (own - exact).abs() < 1e-11)
            );
        }
    }
}
