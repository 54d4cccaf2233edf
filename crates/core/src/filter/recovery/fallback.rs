//! The belief from before a recovery, which stays on as a hypothesis until the readings decide.
//!
//! Readings that set off a recovery may have been wrong themselves, and a fresh cloud can always find some place
//! that explains them. So one block of the old particles is carried along by the motion alone. If it goes on
//! to explain the readings better than the new cloud does, the filter returns to it, parameters and all.

use crate::cloud::Cloud;
use crate::error::Result;
use crate::filter::particle::blocks::{Blocks, Motion, Observed};
use crate::filter::particle::plan::Plan;
use crate::filter::particle::workers::Worker;
use crate::math::columns::Columns;
use crate::math::lanes::BLOCK;
use crate::math::{exp, ln};
use crate::random::{Key, fill_normals};

/// It is dropped once the new cloud has explained this many readings.
const PROBATION: u64 = 50;
/// One reading counts for at most this, as a logarithm of odds, and the first unit of that is left to chance.
const MOST_EVIDENCE: f64 = 3.0;
const DECISIVE: f64 = 8.0;

#[doc(hidden)]
pub struct Fallback {
    pub states: Columns<f64>,
    /// The readings that it has left; 0 if there is no former belief.
    pub probation: u64,
    pub favour: f64,
}

impl Clone for Fallback {
    fn clone(&self) -> Self {
        Self { states: self.states.clone(), ..*self }
    }

    fn clone_from(&mut self, source: &Self) {
        (self.probation, self.favour) = (source.probation, source.favour);
        if source.probation > 0 {
            self.states.clone_from(&source.states);
        }
    }
}

impl Fallback {
    #[doc(hidden)]
    pub fn with_room(states: Columns<f64>) -> Self {
        Self { states, probation: 0, favour: 0.0 }
    }

    /// A map belongs to its particles' paths, so a filter that maps keeps no former belief.
    pub(crate) fn new(plan: &Plan) -> Result<Self> {
        let is_kept = plan.patience.is_finite() && !plan.description.maps;
        Columns::new(if is_kept { plan.description.width() } else { 0 }).map(Self::with_room)
    }

    /// An earlier one that is still on probation is the more trusted, and stays.
    pub(crate) fn keep(&mut self, cloud: &Cloud) {
        if self.probation > 0 || self.states.is_empty() {
            return;
        }
        let (mut chosen, mut taken, mut reached) = ([0; BLOCK], 0, 0.5);
        for (index, particle) in cloud.particles().enumerate() {
            reached += BLOCK as f64 * particle.weight();
            let end = (reached as usize).clamp(taken, BLOCK);
            chosen[taken..end].fill(index as u32);
            taken = end;
        }
        cloud.gather(&chosen, &mut self.states);
        (self.probation, self.favour) = (PROBATION, 0.0);
    }

    pub(crate) fn follow(
        &mut self,
        motion: Motion,
        (model, plan): (&dyn Blocks, &Plan),
        key: Key,
        worker: &mut Worker,
    ) {
        let Worker { scratch, noise, states: [moved, _], .. } = worker;
        let noise = &mut noise[..plan.description.draws];
        scratch.len = BLOCK;
        fill_normals(key, BLOCK, noise);
        model.transition(motion, &self.states, noise, moved, scratch);
        crate::model::wrap_angles(&plan.description.components, moved, BLOCK);
        self.states.copy_from_slice(moved);
    }

    /// Holds a reading's log-likelihood against that under the new cloud. Returns whether that decides it.
    pub(crate) fn wins(
        &mut self,
        observed: Observed,
        [rival, least_plausible]: [f64; 2],
        model: &dyn Blocks,
        worker: &mut Worker,
    ) -> bool {
        let mut scores = [0.0; BLOCK];
        worker.scratch.len = BLOCK;
        model.score(observed, &self.states, &mut scores, &mut worker.scratch);
        let peak = scores.iter().fold(f64::MIN, |peak, &score| peak.max(score));
        let own =
            peak + ln(scores.iter().map(|score| exp(score - peak)).sum::<f64>() / BLOCK as f64);
        let evidence = if own.is_finite() && own >= least_plausible {
            (own - rival - 1.0).clamp(-MOST_EVIDENCE, MOST_EVIDENCE)
        } else {
            -MOST_EVIDENCE
        };
        self.favour = (self.favour + evidence).max(0.0);
        self.probation -= u64::from(evidence < 0.0 && rival >= least_plausible);
        self.favour >= DECISIVE
    }

    /// Fills a cloud with copies of it.
    pub(crate) fn bring_back(&mut self, count: usize, cloud: &mut Cloud) -> Result<()> {
        self.probation = 0;
        cloud.set_len(count);
        cloud.rewrite(None, &mut |block| block.states.copy_from_slice(&self.states))
    }
}
