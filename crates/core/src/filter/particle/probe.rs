//! Predictive residuals: how far a reading lies from what the filter expected of it.
//!
//! They come from one block's worth of the cloud, so that their cost does not grow with it. Under the
//! right model they have mean 0 and variance 1, and are independent: Bar-Shalom, Li and Kirubarajan
//! (2001), "Estimation with applications to tracking and navigation", section 5.4.

use alloc::vec::Vec;

use super::blocks::{Blocks, Motion, Observed};
use super::plan::Plan;
use super::workers::Worker;
use crate::cloud::Cloud;
use crate::error::Result;
use crate::filter::report::{Gains, PredictiveResidual, Report};
use crate::math::columns::{Columns, filled};
use crate::math::lanes::{BLOCK, Column, dot, lanes, sum, vectorised};
use crate::math::{atan2, normal_quantile, sin_cos, sqrt, wrap_angle};
use crate::model::{Component, Description, Kind, ResidualBlock};
use crate::random::{Key, fill_normals};

pub(crate) struct Probe {
    states: [Columns<f64>; 2],
    /// For the latest report with residuals.
    pub(crate) gains: Vec<Gains>,
}

/// The particles to probe, and how they move before the reading.
pub(crate) struct Sample<'a> {
    pub(crate) cloud: &'a Cloud,
    /// Given if the cloud is about to be resampled.
    pub(crate) ancestors: Option<&'a [u32]>,
    pub(crate) motion: Option<Motion>,
    pub(crate) key: Key,
}

impl Sample<'_> {
    /// Evenly spaced particles, and their weights.
    fn choose(&self, len: usize) -> ([u32; BLOCK], Column) {
        let cloud = self.cloud;
        let mut chosen = [0; BLOCK];
        let mut weights = [1.0; BLOCK];
        let mut block = 0;
        let mut own = cloud.weights(0);
        let spacing = ((cloud.len() as u64) << 16) / len as u64;
        for lane in lanes(len) {
            let particle = ((lane as u64 * spacing) >> 16) as usize;
            if let Some(ancestors) = self.ancestors {
                chosen[lane] = ancestors[particle];
                continue;
            }
            if particle / BLOCK != block {
                block = particle / BLOCK;
                own = cloud.weights(block);
            }
            chosen[lane] = particle as u32;
            weights[lane] = own.0[particle % BLOCK] * own.1;
        }
        (chosen, weights)
    }
}

impl Probe {
    pub(crate) fn new(description: &Description) -> Result<Self> {
        Ok(Self {
            states: [Columns::new(description.width())?, Columns::new(description.width())?],
            gains: filled(Gains::default(), description.dimension())?,
        })
    }

    pub(crate) fn measure(
        &mut self,
        sample: Sample,
        observed: Observed,
        (model, plan): (&dyn Blocks, &Plan),
        worker: &mut Worker,
        report: &mut Report,
    ) {
        let Worker { scratch, residuals, noise, .. } = worker;
        let cloud = sample.cloud;
        // Marginalised particles are probed by plain draws from them, unless that would need a whole map.
        let marginal = plan
            .marginal
            .as_ref()
            .filter(|own| own.programs.landmark(model.reading_numbers(observed)).is_none());
        let (model, width, draws) = match marginal.zip(model.plain()) {
            Some((marginal, plain)) => (plain, plan.description.dimension(), marginal.plain_draws),
            None => (model, plan.description.width(), plan.description.draws),
        };
        let is_gated = plan.description.sensors[report.sensor].gate.is_some();
        let chance = || sample.key.with(u64::MAX).generator().uniform();
        (scratch.len, residuals.chance) = (1, (plan.settings.ranks || is_gated).then(chance));
        model.residuals(observed, &cloud.states(0)[..width], residuals, scratch);
        if residuals.count == 0 {
            residuals.chance = None;
            return;
        }
        let len = if marginal.is_some() { BLOCK } else { cloud.len().min(BLOCK) };
        let (chosen, weights) = sample.choose(len);
        let [states, moved] = &mut self.states;
        cloud.gather(&chosen[..len], states);
        scratch.len = len;
        if let Some(marginal) = marginal {
            let noise = &mut noise[..marginal.sampler_draws];
            fill_normals(sample.key.with(0), len, noise);
            marginal.programs.sample(states, noise, moved, scratch);
            core::mem::swap(states, moved);
        }
        if let Some(motion) = sample.motion {
            let noise = &mut noise[..draws];
            fill_normals(sample.key, len, noise);
            model.transition(motion, &states[..width], noise, &mut moved[..width], scratch);
            core::mem::swap(states, moved);
        }
        model.residuals(observed, &states[..width], residuals, scratch);
        residuals.chance = None;
        summarise(residuals, &weights[..len], report);
        let components = states.iter().zip(&plan.description.components);
        for ((values, component), gains) in components.zip(&mut self.gains) {
            *gains = correlate(values, component, residuals, &weights[..len], report);
        }
    }
}

/// The standard normal of the same rank. Dunn and Smyth (1996), "Randomized quantile residuals".
///
/// One block cannot see far into the tail of the state's spread, so a far rank counts only as much as the
/// plain residual bears it out.
#[inline(never)]
fn quantile_residual(rank: f64, plain: f64) -> f64 {
    let most = plain.abs().max(3.0);
    // Past the ranks that a double can tell apart, the plain residual is all there is.
    if rank.min(1.0 - rank) < 1e-15 && most > 8.0 {
        return plain;
    }
    normal_quantile(rank.clamp(1e-16, 1.0 - 1e-16)).clamp(-most, most)
}

/// Leaves the deviations of the reported misses from their means in the first columns of `block`.
fn summarise(block: &mut ResidualBlock, weights: &[f64], report: &mut Report) {
    let (len, mut first, mut second) = (weights.len().min(BLOCK), [0.0; BLOCK], [0.0; BLOCK]);
    vectorised!(with simd => for index in 0..block.count {
        let (misses, sds, total) = (&block.miss[index], &block.sd[index], sum(simd, weights));
        let miss = if block.angular[index] {
            for lane in lanes(len) {
                (first[lane], second[lane]) = sin_cos(misses[lane]);
            }
            atan2(dot(simd, &first[..len], weights), dot(simd, &second[..len], weights))
        } else {
            dot(simd, &misses[..len], weights) / total
        };
        let deviations = &mut [0.0; BLOCK];
        for lane in lanes(len) {
            deviations[lane] = block.wrap(index, misses[lane] - miss);
            (first[lane], second[lane]) =
                (deviations[lane] * deviations[lane], sds[lane] * sds[lane]);
        }
        block.miss[report.residual_count] = *deviations;
        let (spread, noise) =
            (dot(simd, &first[..len], weights) / total, dot(simd, &second[..len], weights) / total);
        let (channel, expected) = (block.channel[index], block.observed[index] - miss);
        let sd = sqrt(spread + noise);
        let rank = dot(simd, &block.rank[index][..len], weights) / total;
        let miss = if block.is_ranked[index] { sd * quantile_residual(rank, miss / sd) } else { miss };
        report.push(PredictiveResidual {
            channel,
            expected,
            miss,
            sd,
            noise_sd: sqrt(noise),
        });
    });
}

fn correlate(
    values: &Column,
    component: &Component,
    deviations: &ResidualBlock,
    weights: &[f64],
    report: &Report,
) -> Gains {
    let (len, mut gains) = (weights.len().min(BLOCK), Gains::default());
    let (mut offsets, mut weighted) = ([0.0; BLOCK], [0.0; BLOCK]);
    if component.kind() == Kind::Rotation {
        return gains;
    }
    let is_angle = component.kind() == Kind::Angle;
    vectorised!(with simd => {
        for lane in lanes(len) {
            let offset = values[lane] - values[0];
            offsets[lane] = if is_angle { wrap_angle(offset) } else { offset };
            weighted[lane] = offsets[lane] * weights[lane];
        }
        let (weighted, share) = (&weighted[..len], 1.0 / sum(simd, weights));
        let mean = sum(simd, weighted) * share;
        let sd = sqrt(dot(simd, weighted, &offsets[..len]) * share - mean * mean);
        for (index, residual) in report.residuals().iter().enumerate() {
            gains[index] =
                dot(simd, weighted, &deviations.miss[index][..len]) * share / (sd * residual.sd);
        }
    });
    gains
}
