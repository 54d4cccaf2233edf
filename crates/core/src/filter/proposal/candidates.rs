//! A block of particles whose noise a proposal is choosing.

use crate::filter::particle::blocks::{Blocks, Motion, Observed};
use crate::math::lanes::{BLOCK, Column, Draws, lanes, overwrite, vectorised};
use crate::model::{Component, ResidualBlock, Scratch, wrap_angles};
use crate::random::{Key, fill_normals, fill_uniforms};

/// A model together with the filter's proposal. Without a proposal, neither method changes anything.
pub(crate) trait Proposing: Blocks {
    /// Changes the block's noise, and returns the corrections to its log-weights.
    fn propose(&self, block: CandidateBlock) -> Column;

    /// Writes a guess at each parent's log-likelihood, or returns false.
    fn look_ahead(&self, block: CandidateBlock, log_likelihoods: &mut [f64]) -> bool;
}

/// What all the blocks of one proposal share.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) model: &'a dyn Blocks,
    pub(crate) components: &'a [Component],
    pub(crate) motion: Motion,
    pub(crate) observed: Observed,
}

pub(crate) struct CandidateBlock<'a> {
    pub(crate) target: Target<'a>,
    pub(crate) parents: &'a [Column],
    pub(crate) noise: &'a mut [Draws],
    pub(crate) states: &'a mut [Column],
    pub(crate) scratch: &'a mut Scratch,
    /// Room for a copy of the noise.
    pub(crate) kept: &'a mut [Draws],
    pub(crate) residuals: &'a mut ResidualBlock,
    /// Room for the guided proposal's matrices.
    pub(crate) algebra: &'a mut [Column],
    pub(crate) corrections: Column,
    pub(crate) scores: Column,
    pub(crate) key: Key,
}

impl CandidateBlock<'_> {
    pub(crate) fn len(&self) -> usize {
        self.scratch.len
    }

    pub(crate) fn redraw(&mut self) {
        self.key = self.key.with(0);
        fill_normals(self.key, self.len(), self.noise);
    }

    pub(crate) fn log_likelihoods(&mut self) -> &[f64] {
        self.transition();
        self.target.model.score(self.target.observed, self.states, &mut self.scores, self.scratch);
        &self.scores[..self.scratch.len]
    }

    fn transition(&mut self) {
        let Target { model, components, motion, .. } = self.target;
        model.transition(motion, self.parents, self.noise, self.states, self.scratch);
        wrap_angles(components, self.states, self.scratch.len);
    }

    pub(crate) fn measure_residuals(&mut self) {
        self.transition();
        let Target { model, observed, .. } = self.target;
        model.residuals(observed, self.states, self.residuals, self.scratch);
    }

    /// Offers fresh noise `tries` times, and keeps it where `take` says, given its scores and a
    /// uniform each. Returns the scores of the noise kept.
    pub(crate) fn choose(
        &mut self,
        tries: usize,
        mut take: impl FnMut(&Column, &Column, &mut [bool; BLOCK]),
    ) -> Column {
        let mut chosen = [f64::NEG_INFINITY; BLOCK];
        let mut uniforms = [0.0; BLOCK];
        let mut taken = [false; BLOCK];
        self.kept.copy_from_slice(self.noise);
        for _ in 0..tries {
            self.redraw();
            self.log_likelihoods();
            fill_uniforms(self.key.with(1), self.len(), &mut uniforms);
            take(&self.scores, &uniforms, &mut taken);
            overwrite(&mut chosen, &self.scores, &taken);
            for (kept, noise) in self.kept.iter_mut().zip(self.noise.iter()) {
                overwrite(kept, noise, &taken);
            }
        }
        self.noise.copy_from_slice(self.kept);
        chosen
    }

    /// Makes each final weight the mean of `tries` weights, given the logarithm of their sum. The
    /// filter will add the chosen score, so that is taken off.
    pub(crate) fn weigh_by_mean(&mut self, chosen: &Column, log_sums: &Column, tries: usize) {
        let len = self.len();
        let log_tries = crate::math::ln(tries as f64);
        let corrections = &mut self.corrections;
        vectorised!(for lane in lanes(len) {
            let wanted = log_sums[lane] - log_tries;
            corrections[lane] =
                if wanted == f64::NEG_INFINITY { wanted } else { wanted - chosen[lane] };
        });
    }
}
