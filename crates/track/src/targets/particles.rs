//! A belief as equally weighted particles, of which an unlikely track has fewer.

use motes_core::cloud::{Cloud, Estimate};
use motes_core::error::{Error, Result};
use motes_core::math::lanes::{BLOCK, lanes, vectorised};
use motes_core::math::matrix::cholesky;
use motes_core::math::{exp, sqrt, wrap_angle};
use motes_core::model::groups::{flatten, unflatten};
use motes_core::model::{Evidence, Kind, MAX_RESIDUALS, Model, Step};
use motes_core::random::{Key, fill_normals};
use motes_core::resample::{Resampler, Systematic};

use super::belief::{Candidate, Extend, History, Hypothesis, REACH, Room, Sight, share_inside};
use super::gating::{Gate, Index};
use super::settings::Coverage;

/// A track that is less likely than this has this share of the particles.
const UNLIKELY: f64 = 0.02;
const FEW: usize = 5;

#[derive(Clone)]
pub(super) struct Swarm {
    pub(super) cloud: Cloud,
    /// Each particle's, in runs. Empty unless histories are kept.
    pub(super) histories: Vec<History>,
}

impl<M: Model> Room<M> {
    pub(super) fn particles_for(&self, existence: f64) -> usize {
        if existence < UNLIKELY {
            (self.particles / FEW).max(self.particles.min(BLOCK))
        } else {
            self.particles
        }
    }

    pub(super) fn draw_prior(&mut self, count: usize, key: Key) -> Result<Swarm> {
        self.draw(count, key, None)
    }

    /// From the prior, and then moved to where a reading says that a target is.
    pub(super) fn draw(
        &mut self,
        count: usize,
        key: Key,
        evidence: Option<&Evidence<M::Observation>>,
    ) -> Result<Swarm> {
        let Self { model, description, scratch, noise, states, .. } = self;
        let (mut cloud, noise) = (
            Cloud::with_capacity(description.dimension(), count)?,
            &mut noise[..description.start_draws],
        );
        let drawn = cloud.rewrite(None, &mut |block| {
            let key = key.with(block.index as u64);
            scratch.len = block.len;
            fill_normals(key, block.len, noise);
            model.initial_block(noise, block.states, scratch);
            if let Some(evidence) = evidence {
                states.copy_from_slice(block.states);
                fill_normals(key.with(u64::MAX), block.len, noise);
                model.locate_block(states, evidence, false, noise, block.states, scratch);
            }
            block.wrap_angles(&description.components);
        });
        drawn.map_err(|error| scratch.explain(error))?;
        Ok(Swarm { cloud, histories: Vec::new() })
    }

    pub(super) fn move_particles(
        &mut self,
        swarm: &Swarm,
        step: &Step<M::Input>,
        key: Key,
    ) -> Result<Swarm> {
        let Self { model, description, scratch, noise, .. } = self;
        let (mut cloud, noise) = (
            Cloud::with_capacity(description.dimension(), swarm.cloud.len())?,
            &mut noise[..description.draws],
        );
        let moved = cloud.rewrite(None, &mut |block| {
            scratch.len = block.len;
            fill_normals(key.with(block.index as u64), block.len, noise);
            model.transition_block(
                swarm.cloud.states(block.index),
                step,
                noise,
                block.states,
                scratch,
            );
            block.wrap_angles(&description.components);
        });
        moved.map_err(|error| scratch.explain(error))?;
        Ok(Swarm { cloud, histories: swarm.histories.clone() })
    }

    pub(super) fn sight_particles(
        &mut self,
        swarm: &Swarm,
        like: &Evidence<M::Observation>,
        coverage: &Coverage,
        index: &Index,
    ) -> Sight {
        let (cloud, block, mut parts) = (&swarm.cloud, &mut *self.residuals, Vec::new());
        // For each row: the first particle's miss, the least and the most that others differ by, and the widest noise.
        let mut extents = [[f64::NAN, 0.0, 0.0, 0.0]; MAX_RESIDUALS];
        for own in 0..cloud.blocks() {
            let len = cloud.block_len(own);
            self.scratch.len = len;
            self.model.residual_block(cloud.states(own), like, block, &mut self.scratch);
            for (row, [first, least, most, noise]) in
                extents.iter_mut().enumerate().take(block.count)
            {
                *first = if own == 0 { block.miss[row][0] } else { *first };
                let (is_angle, mut apart) = (block.angular[row], [0.0; BLOCK]);
                vectorised!(for lane in lanes(len) {
                    let miss = block.miss[row][lane] - *first;
                    apart[lane] = if is_angle { wrap_angle(miss) } else { miss };
                });
                let [low, high] = range(&apart[..len]);
                (*least, *most, *noise) =
                    (least.min(low), most.max(high), noise.max(range(&block.sd[row][..len])[1]));
                let Some(view) = coverage.view.get(block.channel[row]).copied().flatten() else {
                    continue;
                };
                let middle = block.observed[row] - *first - 0.5 * (low + high);
                if share_inside(view, is_angle, middle, *noise + 0.5 * (high - low) / REACH) < 1.0 {
                    parts.resize(cloud.len(), 1.0);
                    for (lane, part) in parts[own * BLOCK..][..len].iter_mut().enumerate() {
                        *part *= share_inside(
                            view,
                            is_angle,
                            block.observed[row] - block.miss[row][lane],
                            block.sd[row][lane],
                        );
                    }
                }
            }
        }
        let mut gate = Gate::OPEN;
        for (row, [first, least, most, noise]) in extents.into_iter().enumerate().take(block.count)
        {
            let (channel, middle) =
                (block.channel[row], block.observed[row] - first - 0.5 * (least + most));
            if channel < MAX_RESIDUALS {
                gate.middle[channel] = block.wrap(row, middle);
                gate.reach[channel] =
                    0.5 * (most - least) + REACH * noise.max(index.noise[channel]);
            }
        }
        let visible =
            if parts.is_empty() { 1.0 } else { parts.iter().sum::<f64>() / parts.len() as f64 };
        Sight { gates: vec![gate], visible, parts }
    }

    pub(super) fn score_particles(
        &mut self,
        swarm: &Swarm,
        evidence: &Evidence<M::Observation>,
    ) -> Result<Candidate> {
        let (cloud, mut column) = (&swarm.cloud, [0.0; BLOCK]);
        let mut weights = Vec::with_capacity(cloud.len());
        for own in 0..cloud.blocks() {
            let len = cloud.block_len(own);
            self.scratch.len = len;
            self.model.score_block(cloud.states(own), evidence, &mut column, &mut self.scratch);
            vectorised!(for lane in lanes(len) {
                column[lane] = exp(column[lane]);
            });
            weights.extend_from_slice(&column[..len]);
        }
        let likelihood = vectorised!(with simd => motes_core::math::lanes::sum(simd, &weights))
            / cloud.len() as f64;
        if !likelihood.is_finite() {
            return Err(self.scratch.explain(Error::score(0)));
        }
        Ok(Candidate { likelihood, weights, ..Candidate::default() })
    }

    /// The mean square of a detection's standardised residuals, from a sample of the particles.
    pub(super) fn square(
        &mut self,
        swarm: &Swarm,
        evidence: &Evidence<M::Observation>,
    ) -> Option<f64> {
        let count = swarm.cloud.len().min(BLOCK);
        let chosen: Vec<_> =
            (0..count).map(|own| (own * swarm.cloud.len() / count) as u32).collect();
        swarm.cloud.gather(&chosen, &mut self.states);
        let block = &mut *self.residuals;
        self.scratch.len = count;
        self.model.residual_block(&self.states, evidence, block, &mut self.scratch);
        let square = |row: usize| {
            let (mean, variance) = motes_core::sampling::moments(&block.miss[row][..count]);
            mean * mean / (variance + block.sd[row][0] * block.sd[row][0])
        };
        (block.count > 0).then(|| (0..block.count).map(square).sum::<f64>() / block.count as f64)
    }

    /// Shares the new particles among the hypotheses, and resamples within each.
    pub(super) fn mix_particles(
        &mut self,
        swarm: &Swarm,
        mut hypotheses: Vec<Hypothesis>,
        missed: &[f64],
        (existence, key): (f64, Key),
        extend: Extend,
    ) -> Result<Swarm> {
        let (count, mut generator) = (self.particles_for(existence), key.generator());
        let total: f64 = hypotheses.iter().map(|own| own.0).sum();
        let (offset, mut reached) = (generator.uniform(), 0.0);
        let (mut chosen, mut histories, mut jitters) = (vec![0; count], Vec::new(), Vec::new());
        let mut start = 0;
        let last = hypotheses.len() - 1;
        for (place, (probability, candidate)) in hypotheses.iter_mut().enumerate() {
            reached += *probability / total;
            let end = if place == last {
                count
            } else {
                ((reached * count as f64 + offset) as usize).min(count)
            };
            if end == start {
                continue;
            }
            let mut weights = match candidate {
                Some((_, candidate)) => core::mem::take(&mut candidate.weights),
                None if missed.iter().any(|&own| own > 0.0) => missed.to_vec(),
                None => vec![1.0; swarm.cloud.len()],
            };
            let sum: f64 = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= sum);
            Systematic.resample(&weights, &mut || generator.uniform(), &mut chosen[start..end]);
            let mut known = (History::MAX, 0);
            histories.extend(chosen[start..end].iter().map(|&parent| {
                let before = swarm.histories.get(parent as usize).copied().unwrap_or(0);
                if known.0 != before {
                    known =
                        (before, candidate.as_ref().map_or(before, |own| extend(before, own.0)));
                }
                known.1
            }));
            let ess = 1.0 / weights.iter().map(|weight| weight * weight).sum::<f64>();
            if ess < 0.5 * (end - start) as f64 {
                jitters.push((start..end, self.spread_of(swarm, &weights, ess)));
            }
            start = end;
        }
        let mut cloud = Cloud::with_capacity(self.description.dimension(), count)?;
        let Self { description, noise, .. } = self;
        let (components, size) = (&description.components, description.dimension());
        cloud.rewrite(None, &mut |block| {
            let first = block.index * BLOCK;
            swarm.cloud.gather(&chosen[first..][..block.len], block.states);
            let mut jitters = jitters
                .iter()
                .filter(|own| own.0.start < first + block.len && own.0.end > first)
                .peekable();
            if jitters.peek().is_some() {
                fill_normals(key.with(block.index as u64), block.len, &mut noise[..size]);
            }
            for (members, (spread, bandwidth)) in jitters {
                let members =
                    members.start.max(first) - first..members.end.min(first + block.len) - first;
                let turned = members.clone().filter(|_| description.has(Kind::Rotation));
                turned
                    .clone()
                    .for_each(|lane| flatten(components, &spread.mean, block.states, lane));
                let pull = 1.0 - sqrt(1.0 - bandwidth * bandwidth);
                for (row, component) in
                    components.iter().enumerate().filter(|own| !own.1.is_discrete())
                {
                    let column = &mut block.states[row][members.clone()];
                    column.iter_mut().for_each(|value| {
                        *value -= pull * component.wrap(*value - spread.mean[row])
                    });
                    for (noise, entry) in noise.iter().zip(&spread.covariance[row * size..][..=row])
                    {
                        let draws = column.iter_mut().zip(&noise[members.clone()]);
                        draws.for_each(|(value, &draw)| {
                            *value += bandwidth * entry * f64::from(draw)
                        });
                    }
                }
                turned.for_each(|lane| unflatten(components, &spread.mean, block.states, lane));
            }
            block.wrap_angles(components);
        })?;
        histories.truncate(if histories.iter().any(|&own| own > 0) { count } else { 0 });
        Ok(Swarm { cloud, histories })
    }

    /// The mean and the covariance's factor under these weights, and how much of that spread to jitter by.
    fn spread_of(&mut self, swarm: &Swarm, weights: &[f64], ess: f64) -> (Estimate, f64) {
        let (components, size) = (&self.description.components, self.description.dimension());
        let weigh = |block: usize, out: &mut [f64; BLOCK]| {
            let len = swarm.cloud.block_len(block);
            out[..len].copy_from_slice(&weights[block * BLOCK..][..len]);
            1.0
        };
        let mut spread = Estimate::new(size);
        self.moments.of_part(&swarm.cloud, components, &weigh, &mut spread);
        (0..size)
            .filter(|&own| components[own].is_discrete())
            .for_each(|own| spread.set_apart(own, 0.0));
        cholesky(&mut spread.covariance, size);
        (spread, (0.7 * exp(-motes_core::math::ln(ess) / 6.0)).min(0.9))
    }
}

/// The least and the greatest value, found in several lanes at once.
fn range(values: &[f64]) -> [f64; 2] {
    let (mut least, mut most) = ([values[0]; 8], [values[0]; 8]);
    for group in values.chunks(8) {
        for (lane, &value) in group.iter().enumerate() {
            least[lane] = if value < least[lane] { value } else { least[lane] };
            most[lane] = if value > most[lane] { value } else { most[lane] };
        }
    }
    [least.into_iter().fold(values[0], f64::min), most.into_iter().fold(values[0], f64::max)]
}
