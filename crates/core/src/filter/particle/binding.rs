//! Binds a model to the values of one call, and so meets the block interface.
//!
//! Beside the public type, this is all of the particle filter that is compiled again for each model.

use alloc::vec::Vec;

use super::blocks::{Blocks, Motion, Observed, Slot};
use crate::filter::proposal::candidates::{CandidateBlock, Proposing};
use crate::filter::proposal::{Candidates, Proposal};
use crate::math::columns::{reusable, store};
use crate::math::lanes::{BLOCK, Column, Draws};
use crate::model::{Evidence, Model, Numbers, ResidualBlock, Scratch, Step, View};

reusable! {
    /// The controls and observations that a belief's window refers to.
#[doc(hidden)]
    pub struct Kept<Input, Observation> {
        pub inputs: Vec<Option<Input>>,
        pub observations: Vec<Option<Observation>>,
pub views: Vec<View>,
    }
}

pub(crate) struct Binding<'a, M: Model> {
    pub(crate) model: &'a M,
    pub(crate) proposal: Option<&'a dyn Proposal<M>>,
    pub(crate) input: Option<&'a M::Input>,
    pub(crate) observation: Option<&'a M::Observation>,
    pub(crate) view: View,
    pub(crate) kept: &'a mut Kept<M::Input, M::Observation>,
}

impl<M: Model> Binding<'_, M> {
    fn step(&self, Motion { time, dt, share, input }: Motion) -> Option<Step<'_, M::Input>> {
        let input = match input {
            Slot::Given => self.input?,
            Slot::Kept(place) => self.kept.inputs[place].as_ref()?,
        };
        Some(Step { time, dt, share, input })
    }

    fn evidence(&self, observed: Observed) -> Option<Evidence<'_, M::Observation>> {
        let (observation, view) = match observed.observation {
            Slot::Given => (self.observation?, self.view),
            Slot::Kept(place) => {
                (self.kept.observations[place].as_ref()?, *self.kept.views.get(place)?)
            }
        };
        Some(Evidence { observation, time: observed.time, view })
    }

    fn candidates<'b>(&'b self, block: CandidateBlock<'b>) -> Option<Candidates<'b, M>> {
        let step = self.step(block.target.motion)?;
        Some(Candidates { model: self.model, step, observation: self.observation?, block })
    }
}

impl<M: Model> Blocks for Binding<'_, M> {
    fn initial(&self, noise: &[Draws], out: &mut [Column], scratch: &mut Scratch) {
        self.model.initial_block(noise, out, scratch);
    }

    fn transition(
        &self,
        motion: Motion,
        from: &[Column],
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        if let Some(step) = self.step(motion) {
            self.model.transition_block(from, &step, noise, out, scratch);
        }
    }

    fn transition_density(
        &self,
        motion: Motion,
        from: &[Column],
        to: &[Column],
        out: &mut Column,
        scratch: &mut Scratch,
    ) -> bool {
        self.step(motion)
            .is_some_and(|step| self.model.transition_density_block(from, to, &step, out, scratch))
    }

    fn score(
        &self,
        observed: Observed,
        states: &[Column],
        out: &mut Column,
        scratch: &mut Scratch,
    ) {
        if let Some(evidence) = self.evidence(observed) {
            self.model.score_block(states, &evidence, out, scratch);
        }
    }

    fn residuals(
        &self,
        observed: Observed,
        states: &[Column],
        out: &mut ResidualBlock,
        scratch: &mut Scratch,
    ) {
        if let Some(evidence) = self.evidence(observed) {
            self.model.residual_block(states, &evidence, out, scratch);
        }
    }

    fn locate(
        &self,
        observed: Observed,
        prior: &[Column],
        lost: bool,
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        if let Some(evidence) = self.evidence(observed) {
            self.model.locate_block(prior, &evidence, lost, noise, out, scratch);
        }
    }

    fn motion_numbers<'a>(&'a self, motion: Motion) -> Numbers<'a> {
        let clock = [motion.time, motion.dt, motion.share];
        self.step(motion).map_or(Numbers { clock, ..Numbers::default() }, |step| {
            self.model.offers().numbers(&step)
        })
    }

    fn reading_numbers(&self, observed: Observed) -> Numbers<'_> {
        let Some(Evidence { observation, time, .. }) = self.evidence(observed) else {
            return Numbers::default();
        };
        let (sensor, values) =
            (self.model.source(observation).unwrap_or(0), self.model.offers().reading(observation));
        Numbers { clock: [time, 0.0, 0.0], sensor, values, ..Numbers::default() }
    }

    fn keep_input(&mut self, place: usize) {
        if let Some(input) = self.input {
            store(&mut self.kept.inputs[place], input);
        }
    }

    fn keep_observation(&mut self, place: usize) {
        if let Some(observation) = self.observation {
            store(&mut self.kept.observations[place], observation);
            self.kept.views[place] = self.view;
        }
    }
}

impl<M: Model> Proposing for Binding<'_, M> {
    fn propose(&self, block: CandidateBlock) -> Column {
        let Some((proposal, mut candidates)) = self.proposal.zip(self.candidates(block)) else {
            return [0.0; BLOCK];
        };
        proposal.propose(&mut candidates);
        candidates.block.corrections
    }

    fn look_ahead(&self, block: CandidateBlock, log_likelihoods: &mut [f64]) -> bool {
        self.proposal.zip(self.candidates(block)).is_some_and(|(proposal, mut candidates)| {
            proposal.look_ahead(&mut candidates, log_likelihoods)
        })
    }
}
