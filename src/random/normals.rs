//! Columns of draws. Normals come from Box-Muller in `f32`, which fills twice the lanes of `f64`.
//!
//! Two uniforms give the radius and the angle of a pair of normals. Box and Muller (1958), "A note on
//! the generation of random normal deviates".

use core::f32::consts::{FRAC_1_SQRT_2, LN_2, PI};

use super::generator::{Key, uniform};
use crate::math::lanes::{BLOCK, Column, Draws, lanes, vectorised};
use crate::math::{polynomial, sqrt_f32};

/// Two independent standard normals. Forty bits set the radius, so the tails reach 7.5.
#[inline(always)]
pub(super) fn normal_pair(bits: u64) -> (f32, f32) {
    let (high, low) = ((bits >> 32) as u32, bits as u32);
    let (radius, (cosine, sine)) = (radius(high, low), direction(low));
    (radius * cosine, radius * sine)
}

#[inline(always)]
fn radius(high: u32, low: u32) -> f32 {
    // A uniform draw times 2³¹; the factor comes off with the exponent.
    let scaled = (high >> 1) as i32 as f32 + (2 * (low & 0x1ff) + 1) as i32 as f32 * (1.0 / 1024.0);
    let offset = scaled.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits());
    let halvings = (31 - (offset as i32 >> 23)) as f32;
    let f = f32::from_bits((offset & 0x7f_ffff) + FRAC_1_SQRT_2.to_bits()) - 1.0;
    let fit =
        [-2.0, 1.0000075, -0.6666921, 0.49937814, -0.39826696, 0.34556412, -0.32252496, 0.19790702];
    sqrt_f32(f * polynomial(f, fit) + halvings * (2.0 * LN_2))
}

#[inline(always)]
fn direction(low: u32) -> (f32, f32) {
    // An angle in the right half-plane, and one bit to mirror it.
    let angle = ((low as i32 >> 9) | 1) as f32 * (PI / (1 << 23) as f32);
    let z = angle * angle;
    let sine = angle * polynomial(z, [1.0, -0.16666658, 0.00833305, -0.00019809017, 2.6051076e-06]);
    let cosine = polynomial(z, [0.99999994, -0.49999905, 0.041663572, -0.001385363, 2.3152417e-05]);
    (f32::from_bits(cosine.to_bits() ^ ((low << 22) & 0x8000_0000)), sine)
}

pub(crate) fn fill_normals(key: Key, len: usize, columns: &mut [Draws]) {
    let half = (len.div_ceil(32) * 16).min(BLOCK / 2);
    vectorised!(for (index, column) in columns.iter_mut().enumerate() {
        // Two short loops overlap better in the processor than one long chain.
        let (mut high, mut low) = ([0; BLOCK / 2], [0; BLOCK / 2]);
        for i in 0..half.min(BLOCK / 2) {
            let bits = key.bits((index * BLOCK + i) as u64);
            (high[i], low[i]) = ((bits >> 32) as u32, bits as u32);
        }
        let (first, second) = column.split_at_mut(half);
        for (((first, second), &high), &low) in first.iter_mut().zip(second).zip(&high).zip(&low) {
            let (radius, (cosine, sine)) = (radius(high, low), direction(low));
            (*first, *second) = (radius * cosine, radius * sine);
        }
    });
}

pub(crate) fn fill_uniforms(key: Key, len: usize, column: &mut Column) {
    vectorised!(for i in lanes(len) {
        column[i] = uniform(key.bits(i as u64));
    });
}

#[cfg(test)]
mod tests {
    use super::*;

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
