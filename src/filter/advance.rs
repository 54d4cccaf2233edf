//! One pass over the cloud: gather, move, score and weigh each block while it is in cache.

use super::particle::Purpose;
use super::proposal::Candidates;
use super::{Outcome, ParticleFilter, Report};
use crate::error::{Error, Result};
use crate::math::gather::gather_near;
use crate::math::lanes::{BLOCK, lanes, vectorised};
use crate::math::traffic::{Home, Prefetcher, prefetch};
use crate::math::{ln, log_add_exp};
use crate::model::{Evidence, Model, Step};
use crate::random::fill_normals;

/// The share of the look-ahead's weight left where it was, which bounds the second-stage weights.
const DEFENSIVE_SHARE: f64 = 0.2;
/// An update that keeps less than this share of the ESS is worth tempering.
const SHARP: f64 = 0.2;

/// Where a pass finds each particle's parent and prior weight.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parents {
    InPlace,
    Resampled,
    /// Resampled by the look-ahead, with prior log-weights in the first buffer.
    Anticipated,
}

impl<M: Model> ParticleFilter<M> {
    /// Everything that `predict`, `update` and `step` do.
    pub(crate) fn advance(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: Option<&M::Observation>,
    ) -> Result<Report> {
        if let Some(step) = step {
            self.description.check_step(step.dt)?;
            self.model.check_input(step.input)?;
            self.check_density(step)?;
        }
        let time = step.map_or(self.time(), |step| step.time);
        let step = step.filter(|step| step.dt > 0.0);
        let Some(observation) = observation else {
            if step.is_some() {
                let parents = self.choose_parents()?;
                self.coast(step, parents)?;
            }
            return Ok(Report::default());
        };
        let evidence = Evidence { observation, time };
        let mut report = Report::new(self.model.source(observation)?);
        let sensor = self.description.sensor(report.sensor)?;
        let (gate, locates) = (sensor.gate, sensor.locates && self.model.is_whole(observation));
        let parents = self.choose_parents()?;
        if locates && !self.is_located() {
            self.start_from(step, &evidence, parents, &mut report)?;
            return Ok(report);
        }
        self.measure_residuals(step, &evidence, parents, &mut report);
        report.judge(gate);
        if self.is_lost(&report, locates) {
            self.recover(&evidence, locates, &mut report)?;
            return Ok(report);
        }
        if report.outcome == Outcome::Gated {
            self.coast(step, parents)?;
        } else {
            self.fuse(step, &evidence, parents, &mut report)?;
        }
        if report.outcome != Outcome::Fused {
            report.ess = self.cloud().ess();
        }
        report.outlier |= report.log_likelihood < self.model.least_plausible(observation);
        self.memory.progress.log_likelihood += report.log_likelihood;
        self.weigh_suspicion(&report);
        Ok(report)
    }

    /// A user's move is weighed by the transition density.
    pub(super) fn check_density(&mut self, step: &Step<M::Input>) -> Result<()> {
        if step.dt > 0.0
            && self.settings.rejuvenation.as_ref().is_some_and(|settings| settings.custom.is_some())
        {
            let (states, scratch) = (self.memory.cloud.states(0), &mut self.workers.all[0].scratch);
            scratch.len = 1;
            if !self.model.transition_density_block(
                states,
                states,
                step,
                &mut [0.0; BLOCK],
                scratch,
            ) {
                return Err(Error::Unsupported(
                    "this model has no transition density: rejuvenate in noise space instead",
                ));
            }
        }
        Ok(())
    }

    pub(super) fn needs_resampling(&self) -> bool {
        self.cloud().ess() < self.settings.threshold * (1.0 - 1e-12) * self.cloud().len() as f64
    }

    /// A plain filter resamples as it next moves, which saves a pass and keeps its estimate sharper.
    pub(super) fn choose_parents(&mut self) -> Result<Parents> {
        if !self.needs_resampling() {
            return Ok(Parents::InPlace);
        }
        self.resample_cloud(self.cloud().len()).map(|()| Parents::Resampled)
    }

    /// Moves without an observation.
    fn coast(&mut self, step: Option<&Step<M::Input>>, parents: Parents) -> Result<()> {
        if step.is_some() {
            self.pass(step, None, parents, false)?;
            self.commit(step, None, parents);
        }
        Ok(())
    }

    fn fuse(
        &mut self,
        step: Option<&Step<M::Input>>,
        evidence: &Evidence<M::Observation>,
        plain: Parents,
        report: &mut Report,
    ) -> Result<()> {
        // A proposal would chase an outlier.
        let guided = self.proposal.is_some() && step.is_some() && !report.outlier;
        let mut parents = plain;
        if let Some(step) = step.filter(|_| guided) {
            parents = self.look_ahead(step, evidence)?.unwrap_or(plain);
        }
        let prior_ess =
            if plain == Parents::InPlace { self.cloud().ess() } else { self.cloud().len() as f64 };
        self.pass(step, Some(evidence), parents, guided)?;
        let sharp = |filter: &Self| {
            filter.can_temper() && !report.outlier && filter.spare.ess() < SHARP * prior_ess
        };
        if guided && sharp(self) {
            parents = self.choose_parents()?;
            self.pass(step, Some(evidence), parents, false)?;
        }
        let sharp = sharp(self);
        if self.spare.ess() == 0.0 {
            let parents = self.choose_parents()?;
            self.coast(step, parents)?;
            (report.outcome, report.outlier, report.log_likelihood) =
                (Outcome::Impossible, true, f64::NEG_INFINITY);
            return Ok(());
        }
        self.commit(step, Some(evidence), parents);
        report.log_likelihood = self.cloud().log_total();
        if sharp && self.can_move() {
            self.temper(evidence, report);
        }
        self.settle(report);
        Ok(())
    }

    /// Writes the next cloud into the spare one. Its log-weights sum to the observation's likelihood.
    pub(super) fn pass(
        &mut self,
        step: Option<&Step<M::Input>>,
        evidence: Option<&Evidence<M::Observation>>,
        parents: Parents,
        guided: bool,
    ) -> Result<()> {
        let (noise_key, proposal_key) =
            (self.key(Purpose::Transition), self.key(Purpose::Proposal));
        let Self { model, description, memory, spare, workers, ancestors, buffers, .. } = self;
        let (model, description, cloud) = (&*model, &*description, &memory.cloud);
        let proposal = self.proposal.as_deref().filter(|_| guided);
        let (stride, free) = (memory.window.stride(), memory.window.free_column());
        let (equal, log_total) = (-ln(cloud.len() as f64), cloud.log_total());
        let home = cloud.home();
        spare.set_len(cloud.len());
        workers.run(
            spare.strip(),
            (&mut memory.window.noise, stride),
            home == Home::Memory,
            &|worker, block, stored| {
                let (index, len) = (block.index, block.len);
                let [gathered, _] = &mut worker.states;
                let from = if parents == Parents::InPlace {
                    cloud.states(index)
                } else {
                    gather_near(
                        cloud.columns(),
                        cloud.stride(),
                        &ancestors[index * BLOCK..][..len],
                        gathered,
                    );
                    &gathered[..]
                };
                let mut ahead = Prefetcher::new(match parents {
                    _ if home == Home::OwnCache || index + 2 >= cloud.blocks() => &[],
                    Parents::InPlace => cloud.states_and_log_weights(index + 1),
                    _ => cloud.states(ancestors[(index + 2) * BLOCK - 1] as usize / BLOCK),
                });
                if home == Home::SharedCache {
                    prefetch(block.states.as_flattened());
                }
                ahead.ask();
                let mut corrections = None;
                if let Some(step) = step {
                    let noise =
                        &mut (if stride > 0 { &mut stored[free..] } else { &mut worker.noise[..] })
                            [..description.draws];
                    fill_normals(noise_key.with(index as u64), len, noise);
                    if let (Some(proposal), Some(evidence)) = (proposal, evidence) {
                        let space = (
                            &mut worker.scratch,
                            &mut worker.spare_noise[..],
                            &mut *worker.residuals,
                            &mut worker.algebra[..],
                        );
                        let key = proposal_key.with(index as u64);
                        let mut candidates = Candidates::new(
                            (model, description),
                            (step, evidence),
                            (from, noise, block.states),
                            space,
                            key,
                        );
                        proposal.propose(&mut candidates);
                        corrections = Some(candidates.corrections);
                    }
                    ahead.ask();
                    model.transition_block(from, step, noise, block.states, &mut worker.scratch);
                    block.wrap_angles(&description.components);
                } else {
                    block.states.copy_from_slice(from);
                }
                let Some(evidence) = evidence else {
                    return if parents == Parents::InPlace {
                        block.weigh_as(cloud)
                    } else {
                        block.weigh_equally()
                    };
                };
                ahead.ask();
                if home == Home::SharedCache {
                    block.prefetch_weights();
                }
                model.score_block(block.states, evidence, block.log_weights, &mut worker.scratch);
                let log_weights = &mut block.log_weights[..len];
                match parents {
                    Parents::InPlace => add(log_weights, cloud.log_weights(index), -log_total),
                    Parents::Resampled => add(log_weights, &[0.0; BLOCK], equal),
                    Parents::Anticipated => add(log_weights, &buffers[0][index * BLOCK..], equal),
                }
                if let Some(corrections) = &corrections {
                    add(log_weights, corrections, 0.0);
                }
                ahead.ask();
                block.weigh();
            },
        );
        spare.normalise()
    }

    /// Makes the spare cloud the filter's own. Nothing can fail from here on.
    pub(super) fn commit(
        &mut self,
        step: Option<&Step<M::Input>>,
        evidence: Option<&Evidence<M::Observation>>,
        parents: Parents,
    ) {
        let Self { model, description, memory, workers, .. } = self;
        let (window, particles) = (&mut memory.window, memory.cloud.len());
        if window.is_used() {
            if step.is_some() && (window.is_empty() || window.length() == 1) {
                window.anchor_at(&memory.cloud, description.dimension());
            }
            if parents != Parents::InPlace {
                window.follow(
                    &self.ancestors[..particles],
                    description.dimension(),
                    &mut self.spare_window,
                );
            }
            if step.is_some() {
                if window.is_full(true) {
                    window.evict(model, description, particles, &mut workers.all[0]);
                }
                window.push_move(step);
            }
            if let Some(evidence) = evidence {
                while window.is_full(false) {
                    window.evict(model, description, particles, &mut workers.all[0]);
                }
                window.push_read(evidence);
            }
        }
        memory.progress.time = step.map_or(memory.progress.time, |step| step.time);
        if parents != Parents::InPlace {
            self.follow_lineage(particles);
        }
        self.swap_clouds();
    }

    pub(super) fn swap_clouds(&mut self) {
        core::mem::swap(&mut self.memory.cloud, &mut self.spare);
        self.memory.progress.changes += 1;
        self.forget_prediction();
    }

    /// The auxiliary filter's first stage: resamples towards the parents that look likely.
    fn look_ahead(
        &mut self,
        step: &Step<M::Input>,
        evidence: &Evidence<M::Observation>,
    ) -> Result<Option<Parents>> {
        let key = self.key(Purpose::Proposal).with(u64::MAX);
        let Self { model, description, memory, spare, workers, buffers: [priors, promise], .. } =
            self;
        let (Some(proposal), cloud, worker) = (&self.proposal, &memory.cloud, &mut workers.all[0])
        else {
            return Ok(None);
        };
        let count = cloud.len();
        for (index, promise) in promise[..count].chunks_mut(BLOCK).enumerate() {
            worker.scratch.len = promise.len();
            let space = (
                &mut worker.scratch,
                &mut worker.spare_noise[..],
                &mut *worker.residuals,
                &mut worker.algebra[..],
            );
            let block = (
                cloud.states(index),
                &mut worker.noise[..description.draws],
                &mut worker.states[0][..],
            );
            block.1.iter_mut().for_each(|column| column.fill(0.0));
            let mut candidates = Candidates::new(
                (model, description),
                (step, evidence),
                block,
                space,
                key.with(index as u64),
            );
            if !proposal.look_ahead(&mut candidates, promise) {
                return Ok(None);
            }
            let prior = &mut priors[index * BLOCK..][..promise.len()];
            prior.fill(0.0);
            add(prior, cloud.log_weights(index), -cloud.log_total());
        }
        let (log_mean, _) =
            crate::sampling::log_sum_and_ess(&priors[..count], &promise[..count], 1.0);
        if !log_mean.is_finite() {
            return Ok(None);
        }
        let weights = &mut spare.as_buffer()[..count];
        vectorised!(for ((weight, promise), prior) in
            weights.iter_mut().zip(promise.iter_mut()).zip(priors.iter())
        {
            *promise =
                log_add_exp(*promise - log_mean + ln(1.0 - DEFENSIVE_SHARE), ln(DEFENSIVE_SHARE));
            *weight = crate::math::exp_weight(prior + *promise);
        });
        self.draw_ancestors(count)?;
        let [priors, promise] = &mut self.buffers;
        for (prior, &ancestor) in priors.iter_mut().zip(&self.ancestors[..count]) {
            *prior = -promise[ancestor as usize];
        }
        Ok(Some(Parents::Anticipated))
    }
}

fn add(values: &mut [f64], terms: &[f64], constant: f64) {
    let len = values.len().min(terms.len());
    vectorised!(for lane in lanes(len) {
        values[lane] += terms[lane] + constant;
    });
}
