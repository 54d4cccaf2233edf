//! Columns of draws. Normals come from Box-Muller in `f32`, which fills twice the lanes of `f64`.
//!
//! Two uniforms give the radius and the angle of a pair of normals. Box and Muller (1958), "A note on
//! the generation of random normal deviates".

use core::f32::consts::{FRAC_1_SQRT_2, LN_2, PI};

use super::generator::{Key, uniform};
use crate::math::lanes::{BLOCK, Column, Draws, lanes, vectorised};
use crate::math::sqrt_f32;

/// Two independent standard normals. Forty bits set the radius, so the tails reach 7.5.
#[inline(always)]
pub(super) fn normal_pair(bits: u64) -> (f32, f32) {
    let (high, low) = ((bits >> 32) as u32, bits as u32);
    let (radius, (cosine, sine)) = (radius(split_uniform(high, low)), direction(low));
    (radius * cosine, radius * sine)
}

/// A polynomial in the fewest operations, which are what limits these loops.
#[inline(always)]
fn horner<const N: usize>(x: f32, terms: [f32; N]) -> f32 {
    terms[..N - 1].iter().rfold(terms[N - 1], |sum, term| sum * x + term)
}

/// Splits the uniform behind a radius into its mantissa less 1, and -2 times the logarithm of the rest.
#[inline(always)]
fn split_uniform(high: u32, low: u32) -> (f32, f32) {
    // Nine bits under the exponent of 2¹⁴ count in 512ths.
    let fraction = f32::from_bits(16384f32.to_bits() | low & 0x1ff) - (16384.0 - 1.0 / 1024.0);
    // A uniform draw times 2³¹; the factor comes off with the exponent.
    let scaled = (high >> 1) as i32 as f32 + fraction;
    let offset = scaled.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits() + (31 << 23));
    let mantissa = f32::from_bits((offset & 0x7f_ffff) + FRAC_1_SQRT_2.to_bits());
    (mantissa - 1.0, (offset as i32 >> 23) as f32 * (-2.0 * LN_2))
}

#[inline(always)]
fn radius((f, rest): (f32, f32)) -> f32 {
    let fit =
        [-2.0, 1.0000075, -0.6666921, 0.49937814, -0.39826696, 0.34556412, -0.32252496, 0.19790702];
    sqrt_f32(f * horner(f, fit) + rest)
}

#[inline(always)]
fn direction(low: u32) -> (f32, f32) {
    // An angle in the right half-plane, and one bit to mirror it.
    let angle = ((low as i32 >> 9) | 1) as f32 * (PI / (1 << 23) as f32);
    let z = angle * angle;
    let sine = angle * horner(z, [1.0, -0.16666658, 0.00833305, -0.00019809017, 2.6051076e-06]);
    let cosine = horner(z, [0.99999994, -0.49999905, 0.041663572, -0.001385363, 2.3152417e-05]);
    (f32::from_bits(cosine.to_bits() ^ ((low << 22) & 0x8000_0000)), sine)
}

/// The words of a short run come from a counter. The run's 64 bits choose where that starts, and this stride.
#[inline(always)]
fn stride(run: u64) -> u32 {
    (run >> 32) as u32 | 1
}

/// A counter is mixed in 32 bits, which every vector unit can multiply. The constants are from Wellons's hash prospector.
#[inline(always)]
fn mixed(z: u32) -> u32 {
    let z = (z ^ (z >> 16)).wrapping_mul(0x21f0_aaad);
    let z = (z ^ (z >> 15)).wrapping_mul(0x735a_2d97);
    z ^ (z >> 15)
}

pub fn fill_normals(key: Key, len: usize, columns: &mut [Draws]) {
    vectorised!(if len > BLOCK - 32 {
        // With its length known, each loop is laid out whole.
        fill(key, BLOCK / 2, columns)
    } else {
        fill(key, len.div_ceil(32) * 16, columns)
    });
}

/// Fills the first `half` lanes of each column, and as many after them.
///
/// Short loops overlap better in the processor than one long chain. The columns hold the bits in between.
#[inline(always)]
fn fill(key: Key, half: usize, columns: &mut [Draws]) {
    for (index, column) in columns.iter_mut().enumerate() {
        for (part, values) in column.chunks_exact_mut(half.max(1)).take(2).enumerate() {
            let run = key.bits((2 * index + 1 - part) as u64);
            let mut counter = run as u32;
            for value in values {
                *value = f32::from_bits(mixed(counter));
                counter = counter.wrapping_add(stride(run));
            }
        }
    }
    for column in columns.iter_mut() {
        let (first, second) = column.split_at_mut(half);
        for (high, low) in first.iter_mut().zip(second) {
            *high = radius(split_uniform(high.to_bits(), low.to_bits()));
        }
    }
    for column in columns.iter_mut() {
        let (first, second) = column.split_at_mut(half);
        for (first, second) in first.iter_mut().zip(second) {
            let (cosine, sine) = direction(second.to_bits());
            (*first, *second) = (*first * cosine, *first * sine);
        }
    }
}

pub(crate) fn fill_uniforms(key: Key, len: usize, column: &mut Column) {
    vectorised!(for i in lanes(len) {
        column[i] = uniform(key.bits(i as u64));
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word(run: u64, place: usize) -> u32 {
        mixed((run as u32).wrapping_add(stride(run).wrapping_mul(place as u32)))
    }

    fn radius(high: u32, low: u32) -> f32 {
        super::radius(split_uniform(high, low))
    }

    /// A weak mix would show between neighbours, and most with a stride of 1.
    #[test]
    fn neighbouring_words_are_independent() {
        let (runs, key) = (4000, Key::new(3));
        for (mask, lag, shift) in
            [(u64::MAX, 1, 28), (u64::MAX, 64, 0), (0xffff_ffff, 1, 28), (0xffff_ffff, 2, 9)]
        {
            let mut counts = [0.0f64; 256];
            for (run, place) in (0..runs).flat_map(|run| (0..64).map(move |place| (run, place))) {
                let first = place / lag * 2 * lag + place % lag;
                let [a, b] =
                    [first, first + lag].map(|own| word(key.bits(run) & mask, own) >> shift & 15);
                counts[(16 * a + b) as usize] += 1.0;
            }
            // Pearson's statistic has a mean of 255 and a variance of twice that.
            let due = runs as f64 / 4.0;
            let statistic: f64 = counts.iter().map(|count| (count - due).powi(2) / due).sum();
            assert!((statistic - 255.0).abs() < 4.5 * 510f64.sqrt(), "{mask}, {lag}: {statistic}");
        }
    }

    /// Sampling cannot reach the far tail, but the radius is a known function of its bits.
    #[test]
    fn the_radius_is_right_out_to_seven_standard_deviations() {
        for level in (0..40).flat_map(|power| [1u64 << power, (3 << power) / 4]) {
            let exact = (-2.0 * ((level as f64 + 0.5) / (1u64 << 40) as f64).ln()).sqrt();
            let got = radius((level >> 9 << 1) as u32, level as u32 & 0x1ff);
            assert!((f64::from(got) - exact).abs() < 1e-6, "{level}: {got} against {exact}");
        }
        assert!(radius(0, 0) > 7.5 && radius(u32::MAX, u32::MAX) == 0.0);
    }
}
