//! Carries a covariance through a sparse Jacobian: `F P Fᵀ + G Gᵀ`, a vector of each row at a time.

use alloc::vec;
use alloc::vec::Vec;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use crate::math::lanes::vectorised;
use crate::model::Slope;

const WIDTH: usize = 8;
/// The columns in a strip.
const STRIP: usize = 2 * WIDTH;

/// A row of a strip.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Row([[f64; WIDTH]; 2]);

impl Row {
    #[inline(always)]
    fn times<S: Simd>(&self, simd: S, factor: f64) -> [f64x8<S>; 2] {
        [f64x8::from_slice(simd, &self.0[0]) * factor, f64x8::from_slice(simd, &self.0[1]) * factor]
    }

    #[inline(always)]
    fn plus<S: Simd>(&self, simd: S, [low, high]: [f64x8<S>; 2]) -> [f64x8<S>; 2] {
        [f64x8::from_slice(simd, &self.0[0]) + low, f64x8::from_slice(simd, &self.0[1]) + high]
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, [low, high]: [f64x8<S>; 2]) {
        low.store_slice(&mut self.0[0]);
        high.store_slice(&mut self.0[1]);
    }
}

/// Its matrices are held as strips of columns, one after another, with rows to fill whole vectors.
pub(super) struct Sandwich {
    size: usize,
    /// `P Fᵀ` after a step, and room for two more.
    matrices: [Vec<Row>; 3],
    /// The transpose of `G`, in strips too.
    noise: Vec<Row>,
}

/// Multiplies a Jacobian, whose entries come row by row, by a matrix of this height.
#[inline(always)]
fn multiply<S: Simd>(simd: S, entries: &[Slope], height: usize, matrix: &[Row], out: &mut [Row]) {
    for (strip, out) in matrix.chunks_exact(height).zip(out.chunks_exact_mut(height)) {
        let mut entries = entries.iter().peekable();
        for (row, out) in out.iter_mut().enumerate() {
            let mut sums = [f64x8::splat(simd, 0.0); 2];
            while let Some(&(_, column, slope)) = entries.next_if(|entry| entry.0 == row) {
                let terms = strip[column].times(simd, slope);
                sums = [sums[0] + terms[0], sums[1] + terms[1]];
            }
            out.set(sums);
        }
    }
}

/// Three perfect shuffles of eight vectors turn their rows into columns.
#[inline(always)]
fn transpose<S: Simd>(simd: S, height: usize, from: &[Row], to: &mut [Row]) {
    for down in 0..height / WIDTH {
        for across in 0..height / WIDTH {
            let from = &from[across / 2 * height + down * WIDTH..][..WIDTH];
            let mut rows = [f64x8::splat(simd, 0.0); WIDTH];
            for row in 0..WIDTH {
                rows[row] = f64x8::from_slice(simd, &from[row].0[across % 2]);
            }
            for _ in 0..3 {
                let before = rows;
                for pair in 0..WIDTH / 2 {
                    (rows[2 * pair], rows[2 * pair + 1]) =
                        before[pair].interleave(before[pair + WIDTH / 2]);
                }
            }
            let to = &mut to[down / 2 * height + across * WIDTH..][..WIDTH];
            for row in 0..WIDTH {
                rows[row].store_slice(&mut to[row].0[down % 2]);
            }
        }
    }
}

/// Copies as much as fits, which is a whole row of a strip but at the very end of a matrix.
#[inline(always)]
fn copy(from: &[f64], to: &mut [f64]) {
    match (from.first_chunk::<STRIP>(), to.first_chunk_mut()) {
        (Some(from), Some(to)) => *to = *from,
        _ => to.iter_mut().zip(from).for_each(|(to, from)| *to = *from),
    }
}

impl Sandwich {
    pub(super) fn new(size: usize, draws: usize) -> Self {
        let strips = |height: usize| vec![Row::default(); size.div_ceil(STRIP) * height];
        Self {
            size,
            matrices: [(); 3].map(|()| strips(size.next_multiple_of(WIDTH))),
            noise: strips(draws.max(1)),
        }
    }

    /// The entries by the draws have the same places every time, in columns that follow the state's. The result is exactly symmetric.
    pub(super) fn carry(
        &mut self,
        [by_state, by_draw]: [&[Slope]; 2],
        covariance: &[f64],
        out: &mut [f64],
    ) {
        let Self { size, matrices: [cross, product, mirror], noise } = self;
        let (size, height, strips) = (*size, size.next_multiple_of(WIDTH), size.div_ceil(STRIP));
        let (cross, product, mirror, draws) =
            (&mut cross[..], &mut product[..], &mut mirror[..], noise.len() / strips);
        for &(row, column, slope) in by_draw {
            noise[row / STRIP * draws + column - size].0.as_flattened_mut()[row % STRIP] = slope;
        }
        vectorised!(with simd => {
            // What runs over the end of a row lands in rows of the transpose that nothing reads.
            for (index, strip) in mirror.chunks_exact_mut(height).enumerate() {
                for (row, own) in strip[..size].iter_mut().enumerate() {
                    copy(&covariance[row * size + index * STRIP..], own.0.as_flattened_mut());
                }
            }
            multiply(simd, by_state, height, mirror, product);
            transpose(simd, height, product, cross);
            multiply(simd, by_state, height, cross, product);
            for (noise, strip) in noise.chunks_exact(draws).zip(product.chunks_exact_mut(height)) {
                for &(row, column, slope) in by_draw {
                    let sum = strip[row].plus(simd, noise[column - size].times(simd, slope));
                    strip[row].set(sum);
                }
            }
            transpose(simd, height, product, mirror);
            // Each row is written over what ran past the end of the one before.
            for row in 0..size {
                for strip in 0..strips {
                    let mut mean = mirror[strip * height + row];
                    let sum = mean.plus(simd, product[strip * height + row].times(simd, 1.0));
                    mean.set([sum[0] * 0.5, sum[1] * 0.5]);
                    copy(mean.0.as_flattened(), &mut out[row * size + strip * STRIP..]);
                }
            }
        });
    }

    /// Writes the covariance of a component before the latest step with each one after it.
    pub(super) fn cross(&self, component: usize, out: &mut [f64]) {
        for (out, strip) in out
            .chunks_mut(STRIP)
            .zip(self.matrices[0].chunks_exact(self.size.next_multiple_of(WIDTH)))
        {
            copy(strip[component].0.as_flattened(), out);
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
            let mut carried = DMatrix::zeros(size, size);
            sandwich.carry([&by_state, &by_draw], covariance.as_slice(), carried.as_mut_slice());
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
