//! Sequential quasi-Monte Carlo: particles in the order of a Hilbert curve get noise from a scrambled Sobol
//! sequence, so that neighbours get draws that are far apart.
//!
//! Gerber and Chopin (2015), "Sequential quasi Monte Carlo". Stratified resampling is the first coordinate of
//! the point set. Each point is still uniform, so the likelihood stays unbiased.

use crate::cloud::Cloud;
use crate::math::lanes::{BLOCK, Draws, dot, lanes, vectorised};
use crate::math::{HALF_LN_TAU, exp, floor, ln, normal_cdf, polynomial, sqrt};
use crate::model::Description;
use crate::random::Key;

/// The inner coefficients of a primitive polynomial, and the first direction numbers, from Joe and Kuo (2008),
/// "Constructing Sobol sequences with better two-dimensional projections".
const SEEDS: [(u32, &[u32]); 15] = [
    (0, &[1]),
    (1, &[1, 3]),
    (1, &[1, 3, 1]),
    (2, &[1, 1, 1]),
    (1, &[1, 1, 3, 3]),
    (4, &[1, 3, 5, 13]),
    (2, &[1, 1, 5, 5, 17]),
    (4, &[1, 1, 5, 5, 5]),
    (7, &[1, 1, 7, 11, 19]),
    (11, &[1, 1, 5, 1, 1]),
    (13, &[1, 1, 1, 3, 11]),
    (14, &[1, 3, 5, 5, 31]),
    (1, &[1, 3, 3, 9, 7, 49]),
    (13, &[1, 1, 1, 15, 21, 21]),
    (16, &[1, 3, 1, 13, 27, 49]),
];

/// For each dimension and each bit of a point's number, what that bit adds. The bits run from the highest
/// place to the lowest, which is the way round that scrambling wants them.
static DIRECTIONS: [[u32; 32]; 16] = {
    let mut all = [[0; 32]; 16];
    let mut entry = 0;
    while entry < 16 * 32 {
        let (dimension, bit) = (entry / 32, entry % 32);
        let (inner, first) = SEEDS[if dimension == 0 { 0 } else { dimension - 1 }];
        let (own, degree) = (&mut all[dimension], first.len());
        own[bit] = if dimension == 0 {
            1 << bit
        } else if bit < degree {
            (first[bit] << (31 - bit)).reverse_bits()
        } else {
            let (mut sum, mut back) = (own[bit - degree] ^ own[bit - degree] << degree, 1);
            while back < degree {
                sum ^= (inner >> (degree - 1 - back) & 1) * own[bit - back];
                back += 1;
            }
            sum
        };
        entry += 1;
    }
    all
};

/// Flips each bit by a hash of the lower ones, which is Owen's nested scrambling. Every step is one to one, and
/// the first is a uniform shift. Burley (2020), "Practical hash-based Owen scrambling".
#[inline(always)]
fn scramble(bits: u32, [shift, first, second]: [u32; 3]) -> u32 {
    let mut bits = bits.wrapping_add(shift);
    bits ^= bits.wrapping_mul(first << 1);
    bits = bits.wrapping_mul(second | 1);
    bits ^= bits.wrapping_mul(0x9e37_79ba);
    bits ^ bits.wrapping_mul(second.rotate_left(16) << 1)
}

/// Abramowitz and Stegun's formula 26.2.23 and one step of Halley's method, which is right to 1e-8.
#[inline(always)]
fn normal_at(bits: u32) -> f32 {
    let offset = f64::from(bits as i32) + 0.5;
    let tail = 0.5 - offset.abs() * (1.0 / 4_294_967_296.0);
    let t = sqrt(-2.0 * ln(tail));
    let z = polynomial(t, [2.515517, 0.802853, 0.010328])
        / polynomial(t, [1.0, 1.432788, 0.189269, 0.001308])
        - t;
    let step = (normal_cdf(z) - tail) * exp(0.5 * z * z + HALF_LN_TAU);
    (z - step / (1.0 + 0.5 * z * step)).copysign(offset) as f32
}

/// The noise of one block. Draws past the sixteenth are ordinary ones.
pub(crate) fn fill_normals(key: Key, block: usize, len: usize, noise: &mut [Draws]) {
    let (even, rest) = noise.split_at_mut(noise.len().min(DIRECTIONS.len()));
    crate::random::fill_normals(key.with(block as u64), len, rest);
    for (dimension, (column, directions)) in even.iter_mut().zip(&DIRECTIONS).enumerate() {
        let seeds =
            [0, 1, 2].map(|index| key.with(u64::MAX).bits(3 * dimension as u64 + index) as u32);
        let mut points = [0; BLOCK];
        points[0] =
            (8..32).fold(0, |sum, bit| sum ^ ((block as u32 >> (bit - 8) & 1) * directions[bit]));
        for (bit, direction) in directions[..8].iter().enumerate() {
            (0..1 << bit).for_each(|lane| points[lane + (1 << bit)] = points[lane] ^ direction);
        }
        vectorised!(for lane in lanes(len) {
            column[lane] = normal_at(scramble(points[lane], seeds).reverse_bits());
        });
    }
}

/// The most components that the order goes by.
const AXES: usize = 16;

/// Turns cells along each axis into places on the curve. Skilling (2004), "Programming the Hilbert curve".
#[inline(always)]
fn hilbert(axes: &mut [[u32; BLOCK]], bits: usize) -> [u32; BLOCK] {
    let Some((first, others)) = axes.split_first_mut() else { return [0; BLOCK] };
    if others.is_empty() {
        return *first;
    }
    for bit in (1..bits).rev() {
        let lower = (1 << bit) - 1;
        first.iter_mut().for_each(|own| *own ^= (*own >> bit & 1).wrapping_neg() & lower);
        for other in others.iter_mut() {
            for lane in 0..BLOCK {
                let is_set = (other[lane] >> bit & 1).wrapping_neg();
                let swapped = (first[lane] ^ other[lane]) & lower & !is_set;
                (first[lane], other[lane]) =
                    (first[lane] ^ swapped ^ lower & is_set, other[lane] ^ swapped);
            }
        }
    }
    // The bits, taken in turn from each axis, are the place's Gray code.
    let mut places = [0; BLOCK];
    for bit in (0..bits).rev() {
        for axis in axes.iter() {
            (0..BLOCK).for_each(|lane| {
                places[lane] = places[lane] << 1 | (axis[lane] >> bit ^ places[lane]) & 1
            });
        }
    }
    places
}

/// Leaves the particles' numbers in the low halves of `order`, sorted along the curve.
pub(crate) fn sort(cloud: &Cloud, description: &Description, order: &mut [u64]) {
    // The mean of a marginalised component follows from the path, so only the sampled ones count, if there are any.
    let is_any_sampled = (0..description.dimension()).any(|own| !description.is_marginalised(own));
    let (mut scales, mut count) = ([(0, 0.0, 0.0); AXES], 0);
    for component in (0..description.dimension())
        .filter(|&own| !(is_any_sampled && description.is_marginalised(own)))
    {
        let mean = cloud.linear_mean(component);
        let square = |block: usize| {
            let ((weights, scale), len) = (cloud.weights(block), cloud.block_len(block));
            vectorised!(with simd => {
                let squares = cloud.states(block)[component].map(|value| (value - mean) * (value - mean));
                scale * dot(simd, &squares[..len], &weights[..len])
            })
        };
        let sd = sqrt((0..cloud.blocks()).map(square).sum());
        if sd > 1e-12 * mean.abs() && count < AXES {
            scales[count] = (component, mean, 0.5 / sd);
            count += 1;
        }
    }
    let bits = (30 / count.max(1)).max(2);
    let mut axes = [[0; BLOCK]; AXES];
    for (block, order) in order.chunks_mut(BLOCK).enumerate() {
        let states = cloud.states(block);
        let places = vectorised!({
            for (axis, &(component, mean, scale)) in axes.iter_mut().zip(&scales[..count]) {
                for lane in lanes(order.len()) {
                    let z = (states[component][lane] - mean) * scale;
                    let share = 0.5 + 0.499_999 * z / sqrt(1.0 + z * z);
                    axis[lane] = (floor(share * f64::from(1 << bits)) + (1u64 << 52) as f64)
                        .to_bits() as u32;
                }
            }
            hilbert(&mut axes[..count], bits)
        });
        order
            .iter_mut()
            .zip(places)
            .zip(block * BLOCK..)
            .for_each(|((own, place), particle)| *own = u64::from(place) << 32 | particle as u64);
    }
    order.sort_unstable();
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn neighbours_on_the_curve_are_neighbours_in_space() {
        for (count, bits) in [(2, 4), (4, 2)] {
            let cell =
                |lane: usize, axis: usize| (lane >> (axis * bits) & ((1 << bits) - 1)) as u32;
            let mut axes: Vec<[u32; BLOCK]> =
                (0..count).map(|axis| core::array::from_fn(|lane| cell(lane, axis))).collect();
            let places = hilbert(&mut axes, bits);
            let at = |place: u32| places.iter().position(|&own| own == place).unwrap();
            for place in 1..BLOCK as u32 {
                assert_eq!(
                    (0..count)
                        .map(|axis| cell(at(place), axis).abs_diff(cell(at(place - 1), axis)))
                        .sum::<u32>(),
                    1
                );
            }
        }
    }

    #[test]
    fn each_draw_falls_once_in_each_slice_and_the_first_two_once_in_each_square() {
        let mut shares = alloc::vec![Vec::new(); 16];
        for block in 0..4 {
            let mut noise = [[0.0; BLOCK]; 16];
            fill_normals(Key::new(5), block, BLOCK, &mut noise);
            shares
                .iter_mut()
                .zip(noise)
                .for_each(|(own, column)| own.extend(column.map(|z| normal_cdf(z.into()))));
        }
        let distinct = |cells: &mut dyn Iterator<Item = f64>| {
            cells.map(|cell| cell as u32).collect::<alloc::collections::BTreeSet<_>>().len()
        };
        shares.iter().for_each(|own| {
            assert_eq!(distinct(&mut own.iter().map(|share| share * 1024.0)), 1024)
        });
        assert_eq!(
            distinct(
                &mut shares[0]
                    .iter()
                    .zip(&shares[1])
                    .map(|(a, b)| 32.0 * floor(32.0 * a) + 32.0 * b)
            ),
            1024
        );
    }
}
