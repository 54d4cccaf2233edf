//! Takes a reading that is much sharper than the cloud in stages, with moves in between.
//!
//! Each stage raises the likelihood to the power that halves the effective sample size, so the cloud
//! can walk towards the reading and need not hit it at once. This is progressive correction: Musso,
//! Oudjane and Le Gland (2001), "Improving regularised particle filters".

use alloc::vec::Vec;

use crate::cloud::Cloud;
use crate::error::Result;
use crate::filter::particle::blocks::{Blocks, Observed};
use crate::filter::particle::plan::Plan;
use crate::filter::particle::workers::{Worker, Workers};
use crate::math::columns::filled;
use crate::math::lanes::BLOCK;
use crate::sampling::{log_sum_and_ess, tempering_step};

pub(crate) const MAX_STAGES: usize = 24;
/// Bisections of the power, which are enough to find it to a few per cent.
const ROUNDS: usize = 10;

pub(crate) struct Tempering {
    /// Each particle's normalised log-weight without the reading.
    base: Vec<f64>,
    /// Each particle's log-likelihood.
    scores: Vec<f64>,
    count: usize,
}

impl Tempering {
    pub(crate) fn new(plan: &Plan) -> Result<Self> {
        let room = if plan.tempers() { plan.settings.particles } else { 0 };
        Ok(Self { base: filled(0.0, room)?, scores: filled(0.0, room)?, count: 0 })
    }

    /// Scores the cloud, whose weights may have the reading `included` already. Returns false if
    /// some score is NaN or plus infinity; such a particle gets no weight.
    pub(crate) fn split(
        &mut self,
        cloud: &Cloud,
        model: &dyn Blocks,
        observed: Observed,
        included: bool,
        worker: &mut Worker,
    ) -> bool {
        let mut is_defined = true;
        self.count = cloud.len();
        let mut column = [0.0; BLOCK];
        let blocks = self.base[..cloud.len()].chunks_mut(BLOCK).zip(self.scores.chunks_mut(BLOCK));
        for (block, (base, scores)) in blocks.enumerate() {
            worker.scratch.len = base.len();
            model.score(observed, cloud.states(block), &mut column, &mut worker.scratch);
            for (lane, (base, score)) in base.iter_mut().zip(scores).enumerate() {
                let prior = cloud.log_weights(block)[lane]
                    - if included { column[lane] } else { cloud.log_total() };
                is_defined &= column[lane] < f64::INFINITY;
                (*base, *score) = if column[lane].is_finite() {
                    (prior, column[lane])
                } else {
                    (f64::NEG_INFINITY, 0.0)
                };
            }
        }
        is_defined
    }

    /// The power that halves the effective sample size, or all that remains.
    pub(crate) fn next_power(&self, remaining: f64) -> f64 {
        let base = &self.base[..self.count];
        let scores = &self.scores[..self.count];
        let (_, ess) = log_sum_and_ess(base, scores, 0.0);
        tempering_step(base, scores, 0.5 * ess, remaining, ROUNDS)
    }

    /// Writes the cloud into `spare`, weighed by this power of the likelihood.
    pub(crate) fn reweigh(
        &self,
        cloud: &Cloud,
        power: f64,
        workers: &mut Workers,
        spare: &mut Cloud,
    ) -> Result<()> {
        spare.set_len(self.count);
        workers.each(spare.strip(), &|_, block| {
            block.states.copy_from_slice(cloud.states(block.index));
            let first = block.index * BLOCK;
            let terms = self.base[first..self.count].iter().zip(&self.scores[first..]);
            for (out, (base, score)) in block.log_weights.iter_mut().zip(terms) {
                *out = base + power * score;
            }
            block.weigh();
        });
        spare.normalise()
    }
}
