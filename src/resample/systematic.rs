//! Systematic resampling with no branch that depends on the weights.

use fearless_simd::{prelude::*, u32x16};

use super::{Resampler, last_positive};
use crate::cloud::Cloud;
use crate::math::lanes::{BLOCK, vectorised};
use crate::math::traffic::prefetch;

/// One draw places a comb of evenly spaced teeth on the weights.
#[derive(Clone, Copy, Debug, Default)]
pub struct Systematic;

/// Fractional bits of a position along the output.
const FRACTION: u32 = 32;
const GROUP: usize = 8;

impl Resampler for Systematic {
    fn resample(&self, weights: &[f64], uniform: &mut dyn FnMut() -> f64, ancestors: &mut [u32]) {
        if !weights.is_empty() {
            Self::comb(
                |block| (&weights[block * BLOCK..], 1.0),
                last_positive(weights),
                uniform,
                ancestors,
            );
        }
    }

    fn resample_cloud(
        &self,
        cloud: &Cloud,
        uniform: &mut dyn FnMut() -> f64,
        ancestors: &mut [u32],
    ) -> bool {
        let last =
            (0..cloud.len()).rfind(|&index| cloud.particle(index).weight() > 0.0).unwrap_or(0);
        Self::comb(
            |block| (&cloud.weights(block).0[..], cloud.weights(block).1),
            last,
            uniform,
            ancestors,
        );
        true
    }
}

impl Systematic {
    /// `blocks` gives a block's weights with their factor, and `last` is the last particle that has any.
    fn comb<'a>(
        blocks: impl Fn(usize) -> (&'a [f64], f64),
        last: usize,
        uniform: &mut dyn FnMut() -> f64,
        ancestors: &mut [u32],
    ) {
        // The running sum is fixed-point, since an integer addition takes one cycle.
        let one = (1u64 << FRACTION) as f64;
        let scale = ancestors.len() as f64 * one;
        let mut position =
            ((1 << FRACTION) - 1) - ((uniform() * one) as u64).min((1 << FRACTION) - 1);
        let mut widths = [0u64; BLOCK];
        // Each particle marks its first slot, where one with no children is overwritten by the next.
        ancestors.fill(0);
        for block in 0..last.div_ceil(BLOCK) {
            let (weights, factor) = blocks(block);
            let (chunk, scale) = (&weights[..(last - block * BLOCK).min(BLOCK)], factor * scale);
            vectorised!(for (width, &weight) in widths.iter_mut().zip(chunk) {
                *width = fixed_point(weight * scale);
            });
            widths[chunk.len()..].fill(0);
            if (block + 2) * BLOCK <= last {
                prefetch(&blocks(block + 1).0[..BLOCK]);
            }
            for (group, widths) in
                widths.as_chunks::<GROUP>().0.iter().take(chunk.len().div_ceil(GROUP)).enumerate()
            {
                // All of a group's loads come before its stores, which a processor may not let them pass.
                for (member, width) in (*widths).into_iter().enumerate() {
                    if let Some(slot) = ancestors.get_mut((position >> FRACTION) as usize) {
                        *slot = (block * BLOCK + group * GROUP + member) as u32;
                    }
                    position = position.wrapping_add(width);
                }
            }
        }
        // The last particle takes what is left, so rounding cannot leave a slot empty.
        if let Some(slot) = ancestors.get_mut((position >> FRACTION) as usize) {
            *slot = last as u32;
        }
        vectorised!(with simd => spread_marks(simd, ancestors));
    }
}

/// Gives each slot the latest mark at or before it, which is also the largest.
#[inline(always)]
fn spread_marks(simd: impl Simd, slots: &mut [u32]) {
    let (vectors, rest) = slots.as_chunks_mut::<16>();
    let mut latest = 0;
    for vector in vectors {
        let marks = u32x16::from_slice(simd, vector);
        let marks = marks.max(marks.shift_elements_right::<1>(0));
        let marks = marks.max(marks.shift_elements_right::<2>(0));
        let marks = marks.max(marks.shift_elements_right::<4>(0));
        let marks = marks.max(marks.shift_elements_right::<8>(0));
        marks.max(latest).store_slice(vector);
        latest = latest.max(marks[15]);
    }
    for slot in rest {
        latest = latest.max(*slot);
        *slot = latest;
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
