//! Predictive residuals, from a small sample of the cloud so that their cost does not grow with it.

use alloc::vec::Vec;

use super::advance::Parents;
use super::particle::Purpose;
use super::{Gains, ParticleFilter, PredictiveResidual, Report};
use crate::error::Result;
use crate::math::columns::{Columns, filled};
use crate::math::gather::gather;
use crate::math::lanes::{BLOCK, Column, dot, lanes, sum, vectorised};
use crate::math::{atan2, sin_cos, sqrt, wrap_angle};
use crate::model::{Component, Description, Evidence, Kind, Model, ResidualBlock, Step};
use crate::random::fill_normals;

pub(super) struct Probe {
    states: [Columns<f64>; 2],
    gains: Vec<Gains>,
}

impl Probe {
    pub(super) fn new(model: &Description) -> Result<Self> {
        Ok(Self {
            states: [Columns::new(model.dimension())?, Columns::new(model.dimension())?],
            gains: filled(Gains::default(), model.dimension())?,
        })
    }
}

impl<M: Model> ParticleFilter<M> {
    /// For the latest report with residuals.
    pub(crate) fn gains(&self) -> &[Gains] {
        &self.probe.gains
    }

    pub(super) fn measure_residuals(
        &mut self,
        step: Option<&Step<M::Input>>,
        evidence: &Evidence<M::Observation>,
        parents: Parents,
        report: &mut Report,
    ) {
        let key = self.key(Purpose::Probe);
        let (cloud, worker, [from, moved]) =
            (&self.memory.cloud, &mut self.workers.all[0], &mut self.probe.states);
        worker.scratch.len = 1;
        self.model.residual_block(
            cloud.states(0),
            evidence,
            &mut worker.residuals,
            &mut worker.scratch,
        );
        if worker.residuals.count == 0 {
            return;
        }
        let len = cloud.len().min(BLOCK);
        let (mut chosen, mut weights) = ([0; BLOCK], [1.0; BLOCK]);
        let (mut block, mut own) = (0, cloud.weights(0));
        let spacing = ((cloud.len() as u64) << 16) / len as u64;
        for lane in lanes(len) {
            let particle = ((lane as u64 * spacing) >> 16) as usize;
            if parents == Parents::InPlace {
                if particle / BLOCK != block {
                    (block, own) = (particle / BLOCK, cloud.weights(particle / BLOCK));
                }
                (chosen[lane], weights[lane]) = (particle as u32, own.0[particle % BLOCK] * own.1);
            } else {
                chosen[lane] = self.ancestors[particle];
            }
        }
        gather(cloud.columns(), cloud.stride(), &chosen[..len], from);
        worker.scratch.len = len;
        if let Some(step) = step {
            let noise = &mut worker.noise[..self.description.draws];
            fill_normals(key, len, noise);
            self.model.transition_block(from, step, noise, moved, &mut worker.scratch);
            core::mem::swap(from, moved);
        }
        self.model.residual_block(from, evidence, &mut worker.residuals, &mut worker.scratch);
        summarise(&mut worker.residuals, &weights[..len], report);
        let states = from.iter().zip(&self.description.components);
        for ((values, component), gains) in states.zip(&mut self.probe.gains) {
            *gains = correlate(values, component, &worker.residuals, &weights[..len], report);
        }
    }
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
        report.push(PredictiveResidual {
            channel,
            expected,
            miss,
            sd: sqrt(spread + noise),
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
