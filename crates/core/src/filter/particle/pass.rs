//! One pass over a cloud: gather the parents of each block, predict it and weigh it while it is in cache.

use super::ancestry::Parents;
use super::belief::Belief;
use super::blocks::{Motion, Observed};
use super::plan::{Plan, Purpose};
use super::workspace::Workspace;
use crate::error::Result;
use crate::filter::proposal::candidates::{CandidateBlock, Proposing, Target};
use crate::math::lanes::{BLOCK, add};
use crate::math::ln;
use crate::math::traffic::{Prefetcher, Residence, prefetch};

#[derive(Clone, Copy)]
pub(crate) struct Pass {
    pub(crate) parents: Parents,
    pub(crate) motion: Option<Motion>,
    pub(crate) observed: Option<Observed>,
    /// Whether the proposal chooses the noise.
    pub(crate) proposes: bool,
}

impl Pass {
    /// A move by the model alone, which keeps the weights.
    pub(crate) fn coasting(parents: Parents, motion: Option<Motion>) -> Self {
        Self { parents, motion, observed: None, proposes: false }
    }

    /// Writes the next cloud into the spare one. Its log-weights sum to the observation's likelihood.
    pub(crate) fn run(
        self,
        plan: &Plan,
        belief: &Belief,
        model: &dyn Proposing,
        workspace: &mut Workspace,
    ) -> Result<()> {
        let Self { parents, motion, observed, proposes } = self;
        let Workspace { spare, workers, ancestry, window, look_ahead, .. } = workspace;
        let noise_key = plan.key(belief.changes, Purpose::Transition);
        let proposal_key = plan.key(belief.changes, Purpose::Proposal);
        let components = &plan.description.components[..];
        let draws = plan.description.draws;
        let used = plan
            .marginal
            .as_ref()
            .zip(motion)
            .map_or(draws, |(own, motion)| own.motion_draws(model.motion_numbers(motion)));
        let ancestors = &ancestry.ancestors[..];
        let cloud = &belief.cloud;
        let equal = -ln(cloud.len() as f64);
        let residence = cloud.residence();
        let streams = residence == Residence::Memory;
        spare.set_len(cloud.len());
        workers.run(spare.strip(), window.fresh_noise(), streams, &|worker, block, fresh| {
            let (index, len) = (block.index, block.len);
            let [gathered, _] = &mut worker.states;
            let from = if parents == Parents::InPlace {
                cloud.states(index)
            } else {
                let chosen = &ancestors[index * BLOCK..][..len];
                cloud.gather(chosen, gathered);
                &gathered[..]
            };
            let mut ahead = Prefetcher::new(match parents {
                _ if residence == Residence::OwnCache || index + 2 >= cloud.blocks() => &[],
                Parents::InPlace => cloud.states_and_log_weights(index + 1),
                _ => cloud.states(ancestors[(index + 2) * BLOCK - 1] as usize / BLOCK),
            });
            if residence == Residence::SharedCache {
                prefetch(block.states.as_flattened());
            }
            ahead.ask();
            let mut corrections = None;
            if let Some(motion) = motion {
                let noise = &mut if fresh.is_empty() { &mut worker.noise } else { fresh }[..draws];
                plan.fill_noise(noise_key, (index, len), &mut noise[..used]);
                if let Some(observed) = observed.filter(|_| proposes) {
                    corrections = Some(model.propose(CandidateBlock {
                        target: Target { model, components, motion, observed },
                        parents: from,
                        noise,
                        states: block.states,
                        scratch: &mut worker.scratch,
                        kept: &mut worker.spare_noise[..draws],
                        residuals: &mut worker.residuals,
                        algebra: &mut worker.algebra,
                        corrections: [0.0; BLOCK],
                        scores: [0.0; BLOCK],
                        key: proposal_key.with(index as u64),
                    }));
                }
                ahead.ask();
                model.transition(motion, from, noise, block.states, &mut worker.scratch);
                block.wrap_angles(components);
            } else {
                block.states.copy_from_slice(from);
            }
            let Some(observed) = observed else {
                return match parents {
                    Parents::InPlace => block.weigh_as(cloud),
                    _ => block.weigh_equally(),
                };
            };
            ahead.ask();
            if residence == Residence::SharedCache {
                block.prefetch_weights();
            }
            model.score(observed, block.states, block.log_weights, &mut worker.scratch);
            let log_weights = &mut block.log_weights[..len];
            match parents {
                Parents::InPlace => add(log_weights, cloud.log_weights(index), -cloud.log_total()),
                Parents::Resampled => add(log_weights, &const { [0.0; BLOCK] }, equal),
                Parents::Anticipated => {
                    add(log_weights, &look_ahead.priors[index * BLOCK..], equal)
                }
            }
            if let Some(corrections) = &corrections {
                add(log_weights, corrections, 0.0);
            }
            ahead.ask();
            block.weigh();
        });
        spare.normalise()
    }
}
