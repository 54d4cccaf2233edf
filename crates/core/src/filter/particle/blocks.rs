//! The block interface: all that the engine knows of a model.
//!
//! No type of the model's own appears here, so the engine is compiled once for all models. A control
//! or an observation is named by its [`Slot`].

use crate::math::lanes::{Column, Draws};
use crate::model::{Numbers, ResidualBlock, Scratch};

/// Where a control or an observation is held.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Slot {
    /// It came with the present call.
    Given,
    /// It was kept at this place for the rejuvenation window.
    Kept(usize),
}

/// A [`Step`](crate::model::Step) without the type of its control.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Motion {
    pub(crate) time: f64,
    pub(crate) dt: f64,
    pub(crate) share: f64,
    pub(crate) input: Slot,
}

/// An observation and its time in seconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observed {
    pub(crate) time: f64,
    pub(crate) observation: Slot,
}

/// Each method works on the first `scratch.len` lanes of its columns.
pub(crate) trait Blocks: Sync {
    fn initial(&self, noise: &[Draws], out: &mut [Column], scratch: &mut Scratch);

    /// Angles may come out unwrapped.
    fn transition(
        &self,
        motion: Motion,
        from: &[Column],
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    );

    /// Returns false where the model has no density.
    fn transition_density(
        &self,
        motion: Motion,
        from: &[Column],
        to: &[Column],
        out: &mut Column,
        scratch: &mut Scratch,
    ) -> bool;

    fn score(&self, observed: Observed, states: &[Column], out: &mut Column, scratch: &mut Scratch);

    fn residuals(
        &self,
        observed: Observed,
        states: &[Column],
        out: &mut ResidualBlock,
        scratch: &mut Scratch,
    );

    /// Draws states that explain the observation. When `lost`, the prior's start no longer holds.
    fn locate(
        &self,
        observed: Observed,
        prior: &[Column],
        lost: bool,
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    );

    /// A step or a reading as numbers, if the model shows its values.
    fn motion_numbers(&self, motion: Motion) -> Numbers<'_>;

    fn reading_numbers(&self, observed: Observed) -> Numbers<'_>;

    /// Takes a reading into the Gaussians that marginalised particles carry.
    fn update(
        &self,
        _observed: Observed,
        _from: (&[Column], &[Draws]),
        _out: &mut [Column],
        _scratch: &mut Scratch,
    ) {
    }

    /// The model behind one that is marginalised.
    fn plain(&self) -> Option<&dyn Blocks> {
        None
    }

    /// Copies the given control to this place.
    fn keep_input(&mut self, place: usize);

    /// Copies the given observation to this place.
    fn keep_observation(&mut self, place: usize);
}
