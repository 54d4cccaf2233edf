//! The first stage of the auxiliary particle filter, which resamples towards the parents that look
//! likely before it moves them.
//!
//! Pitt and Shephard (1999), "Filtering via simulation: auxiliary particle filters". A share of the
//! weight stays where it was, as in the defensive mixtures of Hesterberg (1995).

use alloc::vec::Vec;

use super::candidates::{CandidateBlock, Proposing, Target};
use crate::cloud::Cloud;
use crate::error::Result;
use crate::filter::particle::plan::Plan;
use crate::filter::particle::workers::Worker;
use crate::math::columns::filled;
use crate::math::lanes::{BLOCK, add, vectorised};
use crate::math::{exp_weight, ln, log_add_exp};
use crate::random::Key;
use crate::sampling::log_sum_and_ess;

/// The share of the weight left where it was, which bounds the second-stage weights.
const DEFENSIVE_SHARE: f64 = 0.2;

pub(crate) struct LookAhead {
    /// Each parent's log-weight, and after `undo` each child's.
    pub(crate) priors: Vec<f64>,
    /// The logarithm of the factor by which each parent is favoured.
    promise: Vec<f64>,
}

impl LookAhead {
    pub(crate) fn new(plan: &Plan) -> Result<Self> {
        let count = if plan.has_proposal { plan.settings.particles } else { 0 };
        Ok(Self { priors: filled(0.0, count)?, promise: filled(0.0, count)? })
    }

    /// Writes the weights to resample by. Returns false if the proposal does not look ahead.
    pub(crate) fn weigh(
        &mut self,
        cloud: &Cloud,
        (model, target): (&dyn Proposing, Target),
        draws: usize,
        worker: &mut Worker,
        key: Key,
        weights: &mut [f64],
    ) -> bool {
        let priors = &mut self.priors[..cloud.len()];
        let promise = &mut self.promise[..cloud.len()];
        for (index, promise) in promise.chunks_mut(BLOCK).enumerate() {
            worker.scratch.len = promise.len();
            worker.noise[..draws].as_flattened_mut().fill(0.0);
            let block = CandidateBlock {
                target,
                parents: cloud.states(index),
                noise: &mut worker.noise[..draws],
                states: &mut worker.states[0],
                scratch: &mut worker.scratch,
                kept: &mut worker.spare_noise[..draws],
                residuals: &mut worker.residuals,
                algebra: &mut worker.algebra,
                corrections: [0.0; BLOCK],
                scores: [0.0; BLOCK],
                key: key.with(index as u64),
            };
            if !model.look_ahead(block, promise) {
                return false;
            }
            let prior = &mut priors[index * BLOCK..][..promise.len()];
            prior.fill(0.0);
            add(prior, cloud.log_weights(index), -cloud.log_total());
        }
        let (log_mean, _) = log_sum_and_ess(priors, promise, 1.0);
        vectorised!(for ((weight, promise), prior) in
            weights.iter_mut().zip(promise.iter_mut()).zip(priors.iter())
        {
            *promise =
                log_add_exp(*promise - log_mean + ln(1.0 - DEFENSIVE_SHARE), ln(DEFENSIVE_SHARE));
            *weight = exp_weight(prior + *promise);
        });
        log_mean.is_finite()
    }

    /// Gives each child the prior weight that undoes its parent's favour.
    pub(crate) fn undo(&mut self, ancestors: &[u32]) {
        for (prior, &ancestor) in self.priors.iter_mut().zip(ancestors) {
            *prior = -self.promise[ancestor as usize];
        }
    }
}
