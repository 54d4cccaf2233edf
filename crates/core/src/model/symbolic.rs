//! The capability of a model that knows its own equations, and so can be differentiated and rewritten.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Description, Scratch};
use crate::error::Result;
use crate::filter::marginal::{Marginal, Request};
use crate::math::lanes::Column;
use crate::random::Key;

/// A step or a reading as numbers, from the model's [`Values`](super::Values).
#[doc(hidden)]
#[derive(Clone, Copy, Default)]
pub struct Numbers<'a> {
    /// The time, the step's length, and its share.
    pub clock: [f64; 3],
    pub sensor: usize,
    pub values: &'a [f64],
    pub doubts: &'a [f64],
    /// Empty unless it stands for several steps.
    pub composed: &'a [f64],
    /// Whether it is of a landmark that has no place yet.
    pub is_unplaced: bool,
}

impl Numbers<'_> {
    /// Whether it is a control that a tracker has come to doubt.
    pub fn is_stale(&self) -> bool {
        self.doubts.iter().any(|&doubt| doubt != 0.0)
    }
}

/// A column of a reading that can be drawn with no row at hand.
#[doc(hidden)]
pub struct Foreseeable {
    pub sensor: usize,
    pub channel: usize,
    pub name: String,
    pub is_angle: bool,
}

#[doc(hidden)]
pub trait Symbolic {
    /// Why each component that is sampled has to be, and the programs for the others. `locates` says whether
    /// the filter may draw its cloud from a reading.
    fn marginalise(
        &self,
        request: &Request,
        locates: bool,
    ) -> Result<(Vec<Option<String>>, Option<Marginal>)>;

    fn linearisation(&self) -> Box<dyn Linearisation>;

    /// The groups of components that nothing ties together, if there are several. It makes room for their programs.
    fn factors(&self, description: &mut Description) -> Option<Box<dyn Factors>>;

    /// Whether Student's t in a sensor is all that keeps the model from being linear and Gaussian.
    fn is_scale_mixture(&self) -> bool;

    /// The statements of a reading of such a model.
    fn linear_misses(&self, reading: Numbers) -> Vec<LinearMiss>;

    /// The magnetic field along the body's axes, if this is a magnetometer's reading.
    fn field(&self, reading: &[f64], sensor: usize) -> Option<[f64; 3]>;

    fn foreseeable(&self) -> Vec<Foreseeable>;

    /// Draws such a column for each particle of a block. It is NaN where a state that resets is not due.
    fn foresee(
        &self,
        column: &Foreseeable,
        states_and_time: (&[Column], f64),
        key: Key,
        out: &mut Column,
        scratch: &mut Scratch,
    );
}

/// An entry of a Jacobian: its row, its column and its value.
#[doc(hidden)]
pub type Slope = (usize, usize, f64);

/// The exact slopes of a model, without those that are always zero.
#[doc(hidden)]
pub trait Linearisation: Send + Sync {
    /// Takes a step without noise. Returns whether that went well, and the slopes describe the noise too.
    fn motion(&mut self, mean: &[f64], step: Numbers, next: &mut [f64]) -> bool;

    /// The slopes of that step by the old components, row by row; and by the draws, column by column.
    fn of_motion(&self) -> [&[Slope]; 2];

    /// The slope of each statement's miss by each component.
    fn sensor(&mut self, mean: &[f64], reading: Numbers) -> &[Slope];
}

/// A miss that is a straight line in the state.
#[doc(hidden)]
pub struct LinearMiss {
    pub at_zero: f64,
    pub slopes: Vec<f64>,
    pub scale: f64,
    /// None for normal noise.
    pub degrees: Option<f64>,
}

/// A posterior that is a product, with one factor for each group of components.
#[doc(hidden)]
pub trait Factors: Send + Sync {
    fn groups(&self) -> &[Vec<usize>];

    /// Writes the part of a reading's log-density that one group decides. Returns false if there is none.
    fn score(
        &self,
        group: usize,
        reading: Numbers,
        states: &[Column],
        out: &mut Column,
        scratch: &mut Scratch,
    ) -> bool;
}
