//! Systematic resampling whose only data-dependent branch is for a particle with many children.

use super::{Resampler, last_positive};
use crate::cloud::Cloud;
use crate::math::lanes::{BLOCK, vectorised};

/// One draw places a comb of evenly spaced teeth on the weights.
#[derive(Clone, Copy, Debug, Default)]
pub struct Systematic;

/// Fractional bits of a position along the output.
const FRACTION: u32 = 32;
const GROUP: usize = 8;
const COPIES: usize = 8;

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
        vectorised!(for block in 0..last.div_ceil(BLOCK) {
            let (weights, factor) = blocks(block);
            let (chunk, scale) = (&weights[..(last - block * BLOCK).min(BLOCK)], factor * scale);
            for (width, &weight) in widths.iter_mut().zip(chunk) {
                *width = fixed_point(weight * scale);
            }
            widths[chunk.len()..].fill(0);
            for (group, widths) in
                widths.as_chunks::<GROUP>().0.iter().take(chunk.len().div_ceil(GROUP)).enumerate()
            {
                // All of a group's loads come before its stores, which a processor may not let them pass.
                let mut slots = [(position >> FRACTION) as usize; GROUP + 1];
                for (slot, width) in slots[1..].iter_mut().zip(widths) {
                    position = position.wrapping_add(*width);
                    *slot = (position >> FRACTION) as usize;
                }
                place((block * BLOCK + group * GROUP) as u32, &slots, ancestors);
            }
        });
        // The last particle takes what is left, so rounding cannot leave a slot empty.
        let rest = ancestors.len().min((position >> FRACTION) as usize);
        ancestors[rest..].fill(last as u32);
    }
}

/// Each particle writes a whole vector of copies at its first slot, and the next overwrites the excess.
#[inline(always)]
fn place(first: u32, slots: &[usize; GROUP + 1], ancestors: &mut [u32]) {
    for member in 0..GROUP {
        let (particle, start, end) = (first + member as u32, slots[member], slots[member + 1]);
        match ancestors.get_mut(start..start + COPIES) {
            Some(copies) if end <= start + COPIES => copies.fill(particle),
            _ => fill(particle, start, end, ancestors),
        }
    }
}

#[cold]
fn fill(particle: u32, start: usize, end: usize, ancestors: &mut [u32]) {
    ancestors.iter_mut().take(end).skip(start).for_each(|slot| *slot = particle);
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
