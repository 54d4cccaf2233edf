//! A model as the engine sees it when its particles are marginalised.

use super::{Marginal, Sensing};
use crate::filter::particle::blocks::{Blocks, Motion, Observed};
use crate::filter::proposal::candidates::{CandidateBlock, Proposing};
use crate::math::lanes::{BLOCK, Column, Draws};
use crate::model::{Numbers, ResidualBlock, Scratch};

/// It has no density, proposal or window: a filter that wants those is plain.
pub(crate) struct Marginalised<'a> {
    pub(crate) plain: &'a dyn Blocks,
    pub(crate) marginal: &'a Marginal,
    /// Whether the reading at hand is of a landmark that has no place yet.
    pub(crate) is_unplaced: bool,
}

impl Marginalised<'_> {
    fn sensing<T>(&self, observed: Observed, work: impl FnOnce(Sensing, Numbers) -> T) -> T {
        let sensing = Sensing {
            score: &|states, out, scratch| self.plain.score(observed, states, out, scratch),
            residuals: &|states, out, scratch| self.plain.residuals(observed, states, out, scratch),
        };
        work(sensing, self.reading_numbers(observed))
    }
}

impl Blocks for Marginalised<'_> {
    fn initial(&self, noise: &[Draws], out: &mut [Column], scratch: &mut Scratch) {
        let own = |_: &[Column], noise: &[Draws], out: &mut [Column], scratch: &mut Scratch| {
            self.plain.initial(noise, out, scratch)
        };
        self.marginal.programs.advance(&own, Numbers::default(), (&[], noise), out, scratch);
    }

    fn transition(
        &self,
        motion: Motion,
        from: &[Column],
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        let own = |from: &[Column], noise: &[Draws], out: &mut [Column], scratch: &mut Scratch| {
            self.plain.transition(motion, from, noise, out, scratch)
        };
        self.marginal.programs.advance(
            &own,
            self.motion_numbers(motion),
            (from, noise),
            out,
            scratch,
        );
    }

    fn transition_density(
        &self,
        _: Motion,
        _: &[Column],
        _: &[Column],
        _: &mut Column,
        _: &mut Scratch,
    ) -> bool {
        false
    }

    fn score(
        &self,
        observed: Observed,
        states: &[Column],
        out: &mut Column,
        scratch: &mut Scratch,
    ) {
        self.sensing(observed, |own, numbers| {
            self.marginal.programs.score(own, numbers, states, out, scratch)
        });
    }

    fn residuals(
        &self,
        observed: Observed,
        states: &[Column],
        out: &mut ResidualBlock,
        scratch: &mut Scratch,
    ) {
        self.marginal.programs.residuals(self.reading_numbers(observed), states, out, scratch);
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
        self.marginal.programs.locate(
            self.reading_numbers(observed),
            lost,
            (prior, noise),
            out,
            scratch,
        );
    }

    fn motion_numbers(&self, motion: Motion) -> Numbers<'_> {
        self.plain.motion_numbers(motion)
    }

    fn reading_numbers(&self, observed: Observed) -> Numbers<'_> {
        Numbers { is_unplaced: self.is_unplaced, ..self.plain.reading_numbers(observed) }
    }

    fn update(
        &self,
        observed: Observed,
        from: (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        self.sensing(observed, |own, numbers| {
            self.marginal.programs.update(own, numbers, from, out, scratch)
        });
    }

    fn plain(&self) -> Option<&dyn Blocks> {
        Some(self.plain)
    }

    fn keep_input(&mut self, _: usize) {}

    fn keep_observation(&mut self, _: usize) {}
}

impl Proposing for Marginalised<'_> {
    fn propose(&self, _: CandidateBlock) -> Column {
        [0.0; BLOCK]
    }

    fn look_ahead(&self, _: CandidateBlock, _: &mut [f64]) -> bool {
        false
    }
}
