//! Systematic resampling without a data-dependent branch.

use super::{Resampler, last_positive};
use crate::math::lanes::{BLOCK, vectorised};

/// One draw places a comb of evenly spaced teeth on the weights.
#[derive(Clone, Copy, Debug, Default)]
pub struct Systematic;

/// Fractional bits of a position along the output.
const FRACTION: u32 = 32;

impl Resampler for Systematic {
    fn resample(&self, weights: &[f64], uniform: &mut dyn FnMut() -> f64, ancestors: &mut [u32]) {
        if weights.is_empty() {
            return;
        }
        // The running sum is fixed-point, since an integer addition takes one cycle.
        let one = (1u64 << FRACTION) as f64;
        let scale = ancestors.len() as f64 * one;
        let mut position =
            ((1 << FRACTION) - 1) - ((uniform() * one) as u64).min((1 << FRACTION) - 1);
        ancestors.fill(0);
        let mut particle = 0;
        let mut widths = [0u64; BLOCK];
        for chunk in weights[..=last_positive(weights)].chunks(BLOCK) {
            vectorised!(for (width, &weight) in widths.iter_mut().zip(chunk) {
                *width = fixed_point(weight * scale);
            });
            // Each particle marks its first slot. One without children is overwritten by the next.
            for width in &widths[..chunk.len()] {
                if let Some(slot) = ancestors.get_mut((position >> FRACTION) as usize) {
                    *slot = particle;
                }
                position = position.wrapping_add(*width);
                particle += 1;
            }
        }
        let mut owner = 0;
        for slot in ancestors {
            owner = owner.max(*slot);
            *slot = owner;
        }
    }
}

/// Rounds to an integer in two halves, by additions that vectorise where a cast would not.
#[inline(always)]
fn fixed_point(value: f64) -> u64 {
    const LOW: f64 = 1.5 * (1u64 << 52) as f64;
    const HIGH: f64 = LOW * (1u64 << 32) as f64;
    let high = value + HIGH;
    let low = (value - (high - HIGH)) + LOW;
    (high.to_bits() << 32).wrapping_add(low.to_bits().wrapping_sub(LOW.to_bits()))
}
