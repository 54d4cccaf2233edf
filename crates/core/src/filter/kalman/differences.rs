//! The slopes of a model in Rust, by central differences. All the points go through the model in one block.

use alloc::vec::Vec;

use super::sigma::Sigma;
use crate::cloud::Estimate;
use crate::error::Result;
use crate::math::columns::{Columns, filled};
use crate::model::groups::{flatten, unflatten};
use crate::model::{
    Description, Evidence, MAX_COMPONENTS, MAX_RESIDUALS, Model, ResidualBlock, Slope, Step,
};

/// A step is this share of the component's standard deviation. A slope only ever multiplies that spread, so
/// the rounding error in their product is the same at any scale, and curvature adds a millionth of its effect.
const STEP: f64 = 1e-3;
/// And it is at least this share of the value, so that adding it changes many bits.
const LEAST_STEP: f64 = 1e-12;

pub(super) struct Differences {
    /// The latest Jacobian, row by row.
    entries: Vec<Slope>,
    /// The distance between each component's two points, or zero if it is certain and so needs no slope.
    spans: Vec<f64>,
    moved: Columns<f64>,
}

impl Differences {
    pub(super) fn new(size: usize, channels: usize) -> Result<Self> {
        Ok(Self {
            entries: Vec::with_capacity(size * size.max(channels)),
            spans: filled(0.0, size)?,
            moved: Columns::new(size)?,
        })
    }

    pub(super) fn latest(&self) -> &[Slope] {
        &self.entries
    }

    /// Lays out the mean, and then a pair of points along each component.
    fn lay_out(&mut self, description: &Description, estimate: &Estimate, sigma: &mut Sigma) {
        let len = 1 + 2 * estimate.mean.len();
        for (row, (points, &mean)) in sigma.points.iter_mut().zip(&estimate.mean).enumerate() {
            let sd = estimate.sd(row);
            let step = if sd > 0.0 { (STEP * sd).max(LEAST_STEP * mean.abs()) } else { 0.0 };
            points[..len].fill(mean);
            points[1 + 2 * row..][..2].copy_from_slice(&[mean + step, mean - step]);
            self.spans[row] = (mean + step) - (mean - step);
        }
        for lane in 1..len {
            unflatten(&description.components, &estimate.mean, &mut sigma.points, lane);
        }
        sigma.noise.iter_mut().for_each(|noise| noise[..len].fill(0.0));
        sigma.scratch.len = len;
        self.entries.clear();
    }

    /// Adds the row of an output that has these values at the points.
    fn push_row(&mut self, row: usize, values: &[f64], wrap: &dyn Fn(f64) -> f64) {
        for (column, (pair, &span)) in values[1..].chunks(2).zip(&self.spans).enumerate() {
            let rise = wrap(pair[0] - pair[1]);
            if span > 0.0 && rise != 0.0 {
                self.entries.push((row, column, rise / span));
            }
        }
    }

    /// Works out the slopes of a step without noise.
    pub(super) fn motion<M: Model>(
        &mut self,
        (model, description, sigma): (&M, &Description, &mut Sigma),
        from: &Estimate,
        step: &Step<M::Input>,
    ) {
        self.lay_out(description, from, sigma);
        let (mut moved, noise) =
            (core::mem::take(&mut self.moved), &sigma.noise[..description.draws]);
        model.transition_block(&sigma.points, step, noise, &mut moved, &mut sigma.scratch);
        let mut middle = [0.0; MAX_COMPONENTS];
        middle.iter_mut().zip(moved.iter()).for_each(|(middle, column)| *middle = column[0]);
        for lane in 1..sigma.scratch.len {
            flatten(&description.components, &middle, &mut moved, lane);
        }
        for (row, component) in description.components.iter().enumerate() {
            self.push_row(row, &moved[row], &|rise| component.wrap(rise));
        }
        self.moved = moved;
    }

    /// The slope of each miss of a reading, in the row of its channel.
    pub(super) fn sensor<M: Model>(
        &mut self,
        (model, description, sigma): (&M, &Description, &mut Sigma),
        estimate: &Estimate,
        evidence: &Evidence<M::Observation>,
        block: &mut ResidualBlock,
    ) -> &[Slope] {
        self.lay_out(description, estimate, sigma);
        for skipped in (0..block.total).step_by(MAX_RESIDUALS) {
            block.skipped = skipped;
            model.residual_block(&sigma.points, evidence, block, &mut sigma.scratch);
            for row in 0..block.count {
                self.push_row(block.channel[row], &block.miss[row], &|rise| block.wrap(row, rise));
            }
        }
        &self.entries
    }
}
