//! Systematic resampling with no branch that depends on the weights.
//!
//! A comb of evenly spaced teeth is laid over the running sum of the weights at one random offset, and
//! each particle has a child for each tooth in its stretch. Carpenter, Clifford and Fearnhead (1999),
//! "Improved particle filter for nonlinear problems".

use core::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::{Resampler, last_positive};
use crate::cloud::Cloud;
use crate::math::lanes::{BLOCK, vectorised};
use crate::math::traffic::prefetch;

/// One draw places a comb of evenly spaced teeth on the weights.
///
/// ```
/// use motes_core::resample::{Resampler, Systematic};
/// let mut ancestors = [0; 4];
/// Systematic.resample(&[0.0, 1.0], &mut || 0.3, &mut ancestors);
/// assert_eq!(ancestors, [1; 4]);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Systematic;

/// Fractional bits of a position along the output. It is fixed-point, since an integer addition takes one cycle.
const FRACTION: u32 = 32;
const ONE: f64 = (1u64 << FRACTION) as f64;
const GROUP: usize = 8;
/// The blocks in a stretch, whose children stay in cache while they are placed.
const STRETCH: usize = 16;

impl Resampler for Systematic {
    fn resample(&self, weights: &[f64], uniform: &mut dyn FnMut() -> f64, ancestors: &mut [u32]) {
        if !weights.is_empty() {
            let (position, scale) = (first_position(uniform()), ancestors.len() as f64 * ONE);
            Stretch { first_block: 0, last: last_positive(weights), position, scale, ancestors }
                .comb(|block| (&weights[block * BLOCK..], 1.0));
        }
    }
}

fn first_position(uniform: f64) -> u64 {
    ((1 << FRACTION) - 1) - ((uniform * ONE) as u64).min((1 << FRACTION) - 1)
}

/// A run of particles and the slots of their children, which any thread can fill.
pub(crate) struct Stretch<'a> {
    first_block: usize,
    /// The last particle that has any weight.
    last: usize,
    position: u64,
    /// From a weight to a width along the output.
    scale: f64,
    ancestors: &'a mut [u32],
}

/// Cuts a cloud's resampling at places that its blocks' totals give, whatever the number of threads.
pub(crate) fn stretches<'a>(
    cloud: &'a Cloud,
    uniform: f64,
    mut ancestors: &'a mut [u32],
) -> impl Iterator<Item = Stretch<'a>> {
    let last_of = move |particles: Range<usize>| {
        particles.rev().find(|&index| cloud.particle(index).weight() > 0.0)
    };
    let (mut position, scale) = (first_position(uniform), ancestors.len() as f64 * ONE);
    let final_particle = last_of(0..cloud.len()).unwrap_or(0);
    (0..=final_particle / BLOCK).step_by(STRETCH).filter_map(move |first_block| {
        let (start, end) = (position, (first_block + STRETCH) * BLOCK);
        let children = if end > final_particle {
            ancestors.len()
        } else {
            let share: f64 = (first_block..end / BLOCK).map(|block| cloud.share(block)).sum();
            let next = start + fixed_point(share * scale);
            position = next % (1 << FRACTION);
            ancestors.len().min((next >> FRACTION) as usize)
        };
        let ancestors = ancestors.split_off_mut(..children).filter(|slots| !slots.is_empty())?;
        let last =
            last_of(first_block * BLOCK..end.min(final_particle + 1)).unwrap_or(final_particle);
        Some(Stretch { first_block, last, position: start, scale, ancestors })
    })
}

impl Stretch<'_> {
    pub(crate) fn comb_cloud(self, cloud: &Cloud) {
        self.comb(|block| {
            let (weights, factor) = cloud.weights(block);
            (weights, factor)
        });
    }

    /// `blocks` gives a block's weights with their factor.
    fn comb<'a>(self, blocks: impl Fn(usize) -> (&'a [f64], f64)) {
        let Self { first_block, last, mut position, scale, ancestors } = self;
        let mut widths = [0u64; BLOCK];
        // Each particle marks its first slot, where one with no children is overwritten by the next.
        ancestors.fill(0);
        for block in first_block..last.div_ceil(BLOCK) {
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

#[cfg(test)]
mod tests {
    use alloc::vec;
    use alloc::vec::Vec;

    use super::*;
    use crate::random::Generator;

    #[test]
    fn stretches_give_each_particle_its_share_and_a_weightless_one_nothing() {
        let (count, mut generator) = (6 * STRETCH * BLOCK + 77, Generator::new(1));
        let mut cloud = Cloud::with_capacity(1, count).unwrap();
        for mut block in cloud.strip() {
            // Whole stretches without weight, and weightless ends on the others.
            let is_empty =
                [0, 3, 6].contains(&(block.index / STRETCH)) || block.index % STRETCH > 13;
            block
                .log_weights
                .fill_with(|| if is_empty { f64::NEG_INFINITY } else { 3.0 * generator.normal() });
            block.weigh();
        }
        cloud.normalise().unwrap();
        for (children, uniform) in [(count, 0.0), (count, 1.0 - 1e-16), (3 * count, 0.3), (2, 0.6)]
        {
            let (mut ancestors, mut counts) = (vec![u32::MAX; children], vec![0.0; count]);
            for stretch in stretches(&cloud, uniform, &mut ancestors) {
                stretch.comb_cloud(&cloud);
            }
            assert!(ancestors.is_sorted());
            ancestors.iter().for_each(|&ancestor| counts[ancestor as usize] += 1.0);
            let shares: Vec<_> =
                cloud.particles().map(|particle| particle.weight() * children as f64).collect();
            // The children so far follow one comb, up to the rounding of each width.
            let (mut placed, mut due, rounding) = (0.0, -uniform, count as f64 / ONE);
            for (offspring, share) in counts.into_iter().zip(shares) {
                (placed, due) = (placed + offspring, due + share);
                assert!(share > 0.0 || offspring == 0.0);
                assert!(
                    (-rounding..1.0 + rounding).contains(&(placed - due)),
                    "{placed} against {due}"
                );
            }
        }
    }
}
