//! Takes a sharp reading in stages, each of which halves the ESS, with moves in between.

use super::{ParticleFilter, Report};
use crate::math::lanes::BLOCK;
use crate::model::{Evidence, Model};
use crate::sampling::{log_sum_and_ess, tempering_step};

const MAX_STAGES: usize = 24;
/// Bisections of the power: enough for a few per cent.
const ROUNDS: usize = 10;

impl<M: Model> ParticleFilter<M> {
    /// Call on a cloud whose normalised prior weights have just been multiplied by the likelihood.
    pub(super) fn temper(&mut self, evidence: &Evidence<M::Observation>, report: &mut Report) {
        let (mut remaining, mut log_likelihood, mut stuck) = (1.0, 0.0, false);
        for stage in 1..=MAX_STAGES {
            self.split_weights(evidence, stage == 1);
            let count = self.cloud().len();
            let (base, scores) = (&self.buffers[0][..count], &self.buffers[1][..count]);
            let target = 0.5 * log_sum_and_ess(base, scores, 0.0).1;
            let last = stage == MAX_STAGES || stuck || !self.can_move();
            let power = if last {
                remaining
            } else {
                tempering_step(base, scores, target, remaining, ROUNDS)
            };
            let cloud = &self.memory.cloud;
            self.spare.set_len(count);
            self.workers.each(self.spare.strip(), &|_, block| {
                block.states.copy_from_slice(cloud.states(block.index));
                let terms = base[block.index * BLOCK..].iter().zip(&scores[block.index * BLOCK..]);
                block
                    .log_weights
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(out, (base, score))| *out = base + power * score);
                block.weigh();
            });
            // If the moves took every particle out of the sensor's support, the stages so far stand.
            if self.spare.normalise().is_err() || self.spare.ess() == 0.0 {
                break;
            }
            self.swap_clouds();
            log_likelihood += self.cloud().log_total();
            (report.log_likelihood, report.stages) = (log_likelihood, stage);
            remaining -= power;
            if remaining <= 0.0 {
                break;
            }
            self.memory.window.set_last_power(1.0 - remaining);
            // A faulty resampler is reported by the next call, and must not cost the rest of the reading.
            let Ok(acceptance_rate) = self.refresh(false) else {
                stuck = true;
                continue;
            };
            (report.resampled, report.acceptance_rate) =
                (true, acceptance_rate.or(report.acceptance_rate));
        }
        self.memory.window.set_last_power(1.0);
    }

    /// Fills the buffers with each particle's normalised log-weight without the reading, and its score.
    fn split_weights(&mut self, evidence: &Evidence<M::Observation>, included: bool) {
        let (cloud, scratch, [base, scores]) =
            (&self.memory.cloud, &mut self.workers.all[0].scratch, &mut self.buffers);
        let mut column = [0.0; BLOCK];
        for (block, (base, scores)) in
            base[..cloud.len()].chunks_mut(BLOCK).zip(scores.chunks_mut(BLOCK)).enumerate()
        {
            scratch.len = base.len();
            self.model.score_block(cloud.states(block), evidence, &mut column, scratch);
            for (lane, (base, score)) in base.iter_mut().zip(scores).enumerate() {
                let prior = cloud.log_weights(block)[lane]
                    - if included { column[lane] } else { cloud.log_total() };
                (*base, *score) = if column[lane].is_finite() {
                    (prior, column[lane])
                } else {
                    (f64::NEG_INFINITY, 0.0)
                };
            }
        }
    }
}
