//! Predictive residuals, from a small sample of the cloud so that their cost does not grow with it.

use super::advance::Parents;
use super::particle::Purpose;
use super::{ParticleFilter, PredictiveResidual, Report};
use crate::error::Result;
use crate::math::columns::{Columns, gather};
use crate::math::lanes::{BLOCK, dot, lanes, sum, vectorised};
use crate::math::{atan2, sin_cos, sqrt};
use crate::model::{Description, Evidence, Model, ResidualBlock, Step};
use crate::random::fill_normals;

pub(super) struct Probe {
    states: [Columns<f64>; 2],
}

impl Probe {
    pub(super) fn new(model: &Description) -> Result<Self> {
        Ok(Self { states: [Columns::new(model.dimension())?, Columns::new(model.dimension())?] })
    }
}

impl<M: Model> ParticleFilter<M> {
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
        summarise(&worker.residuals, &weights[..len], report);
    }
}

fn summarise(block: &ResidualBlock, weights: &[f64], report: &mut Report) {
    let (len, mut first, mut second) = (weights.len().min(BLOCK), [0.0; BLOCK], [0.0; BLOCK]);
    vectorised!(for index in 0..block.count {
        let (misses, sds, total) = (&block.miss[index], &block.sd[index], sum(weights));
        let miss = if block.angular[index] {
            for lane in lanes(len) {
                (first[lane], second[lane]) = sin_cos(misses[lane]);
            }
            atan2(dot(&first[..len], weights), dot(&second[..len], weights))
        } else {
            dot(&misses[..len], weights) / total
        };
        for lane in lanes(len) {
            let deviation = block.wrap(index, misses[lane] - miss);
            (first[lane], second[lane]) = (deviation * deviation, sds[lane] * sds[lane]);
        }
        let (spread, noise) =
            (dot(&first[..len], weights) / total, dot(&second[..len], weights) / total);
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
