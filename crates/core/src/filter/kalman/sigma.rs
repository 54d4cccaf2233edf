//! Sigma points in state and noise together, which carry a Gaussian through any smooth model.
//!
//! There is a pair of points along each axis of the Gaussian, and the moments of where they land stand
//! for those of the whole. Wan and van der Merwe (2000), "The unscented Kalman filter for nonlinear
//! estimation".

use alloc::vec;
use alloc::vec::Vec;

use crate::cloud::Estimate;
use crate::error::{Error, Result};
use crate::math::columns::Columns;
use crate::math::lanes::{ACCUMULATORS, BLOCK, Column, dot, sum, vectorised};
use crate::math::matrix::cholesky;
use crate::math::rotation::ANY_ANGLE;
use crate::math::{rotation, wrap_angle};
use crate::model::groups::{flatten, rotations, triple, unflatten};
use crate::model::{Component, Description, Evidence, Kind, MAX_COMPONENTS, Model, Scratch, Step};

/// √3 as the noise's precision holds it, which matches a normal's fourth moment along each axis.
const REACH: f64 = 1.732_050_8_f32 as f64;
pub(crate) const WEIGHT: f64 = 0.5 / (REACH * REACH);

#[doc(hidden)]
pub struct Sigma {
    /// The mean, then a pair of points for each direction.
    pub(crate) points: Columns<f64>,
    moved: Columns<f64>,
    pub(super) noise: Columns<f32>,
    /// The Cholesky factor of the covariance that was last spread.
    pub(crate) factor: Vec<f64>,
    pub(crate) scratch: Scratch,
    /// The noise is multiplied by this.
    pub(crate) noise_share: f64,
}

/// Turns values at the points into deviations from the first, and returns their mean.
///
/// Moments about that point keep a covariance positive, and are still exact for a linear model.
pub(crate) fn centre(values: &mut Column, len: usize, wrap: impl Fn(f64) -> f64) -> f64 {
    let first = values[0];
    values[..len].iter_mut().for_each(|value| *value = wrap(*value - first));
    wrap(first + WEIGHT * values[..len].iter().sum::<f64>())
}

/// A pair of points that lie over half a turn out on either side would wrap round to a narrow spread.
fn keep_within_half_a_turn(values: &mut [f64]) {
    let (middle, most) = (values[0], REACH * ANY_ANGLE);
    for pair in values[1..].chunks_exact_mut(2) {
        let [high, low] = [pair[0] - middle, pair[1] - middle];
        if high * low < 0.0 && high.abs().min(low.abs()) > most {
            pair.copy_from_slice(&[middle + most.copysign(high), middle + most.copysign(low)]);
        }
    }
}

/// No angle can be less known than one that may be anywhere.
pub(crate) fn limit_angles(components: &[Component], estimate: &mut Estimate) {
    for (index, component) in components.iter().enumerate() {
        if matches!(component.kind(), Kind::Angle | Kind::Rotation) {
            estimate.limit_spread(index, ANY_ANGLE);
        }
    }
}

/// As [`centre`] and [`covariance`] for every component, in whole vectors.
fn moments(components: &[Component], points: &mut [Column], len: usize, out: &mut Estimate) {
    let (size, padded) = (components.len(), len.next_multiple_of(ACCUMULATORS));
    vectorised!(with simd => for (row, component) in components.iter().enumerate() {
        let (first, is_angle) = (points[row][0], component.kind() == Kind::Angle);
        let (mut from, mut to) = (padded, 0);
        for (group, values) in points[row][..padded].as_chunks_mut::<ACCUMULATORS>().0.iter_mut().enumerate() {
            let (start, mut is_moved) = (group * ACCUMULATORS, false);
            for lane in 0..ACCUMULATORS {
                let deviation = if start + lane < len { values[lane] - first } else { 0.0 };
                values[lane] = if is_angle { wrap_angle(deviation) } else { deviation };
                is_moved |= deviation != 0.0;
            }
            // Few points move any one component of a large state, so the rest are skipped.
            if is_moved {
                (from, to) = (from.min(start), start + ACCUMULATORS);
            }
        }
        let moved = from.min(to)..to;
        out.mean[row] = component.wrap(first + WEIGHT * sum(simd, &points[row][moved.clone()]));
        for other in 0..row + 1 {
            let entry = WEIGHT * dot(simd, &points[row][moved.clone()], &points[other][moved.clone()]);
            (out.covariance[row * size + other], out.covariance[other * size + row]) = (entry, entry);
        }
    });
}

pub(crate) fn covariance(a: &Column, b: &Column, len: usize) -> f64 {
    WEIGHT * a[..len].iter().zip(b).map(|(a, b)| a * b).sum::<f64>()
}

impl Sigma {
    pub(crate) fn new(description: &Description) -> Result<Self> {
        let (size, draws) =
            (description.dimension(), description.draws.max(description.start_draws));
        if 2 * (size + draws) >= BLOCK {
            return Err(Error::Unsupported(
                "sigma points serve at most 127 components and draws together, or 15 with `compact`",
            ));
        }
        let (points, moved, noise) =
            (Columns::new(size)?, Columns::new(size)?, Columns::new(draws)?);
        Ok(Self {
            points,
            moved,
            noise,
            factor: vec![0.0; size * size],
            scratch: Scratch::new(description)?,
            noise_share: 1.0,
        })
    }

    /// Lays out points round an estimate, and then round zero noise in `draws` directions.
    pub(crate) fn spread(
        &mut self,
        components: &[Component],
        estimate: &Estimate,
        draws: usize,
    ) -> usize {
        let size = estimate.mean.len();
        let len = 1 + 2 * (size + draws);
        self.factor.copy_from_slice(&estimate.covariance);
        cholesky(&mut self.factor, size);
        for (row, points) in self.points.iter_mut().enumerate() {
            points[..len].fill(estimate.mean[row]);
            for (direction, entry) in self.factor[row * size..][..=row].iter().enumerate() {
                points[1 + 2 * direction] += REACH * entry;
                points[2 + 2 * direction] -= REACH * entry;
            }
        }
        if rotations(components).next().is_some() {
            (1..=2 * size)
                .for_each(|lane| unflatten(components, &estimate.mean, &mut self.points, lane));
        }
        self.spread_noise(size, draws)
    }

    /// Lays out points round zero noise alone, with the state at its mean.
    pub(crate) fn gather(&mut self, estimate: &Estimate, draws: usize) -> usize {
        self.points
            .iter_mut()
            .zip(&estimate.mean)
            .for_each(|(points, &mean)| points[..1 + 2 * draws].fill(mean));
        self.spread_noise(0, draws)
    }

    fn spread_noise(&mut self, size: usize, draws: usize) -> usize {
        let len = 1 + 2 * (size + draws);
        for (draw, noise) in self.noise[..draws].iter_mut().enumerate() {
            noise[..len].fill(0.0);
            let reach = (self.noise_share * REACH) as f32;
            noise[1 + 2 * (size + draw)..][..2].copy_from_slice(&[reach, -reach]);
        }
        (self.scratch.len, self.scratch.hashed) = (len, false);
        len
    }

    /// The covariance of a component of the state as spread, with values that `centre` has treated.
    pub(crate) fn cross(&self, component: usize, values: &Column) -> f64 {
        let entries = self.factor[component * self.points.len()..][..=component].iter();
        WEIGHT
            * REACH
            * entries
                .zip(values[1..].chunks(2))
                .map(|(entry, pair)| entry * (pair[0] - pair[1]))
                .sum::<f64>()
    }

    /// The deviations of a component after the last move.
    pub(crate) fn moved(&self, component: usize) -> &Column {
        &self.moved[component]
    }

    pub(crate) fn start<M: Model>(
        &mut self,
        model: &M,
        description: &Description,
        out: &mut Estimate,
    ) -> Result<()> {
        self.spread(&description.components, out, description.start_draws);
        model.initial_block(
            &self.noise[..description.start_draws],
            &mut self.moved,
            &mut self.scratch,
        );
        self.summarise(description, out)
    }

    /// Moves an estimate to where a reading says that the state is.
    pub(crate) fn locate<M: Model>(
        &mut self,
        model: &M,
        description: &Description,
        evidence: &Evidence<M::Observation>,
        estimate: &mut Estimate,
    ) -> Result<()> {
        self.spread(&description.components, estimate, description.start_draws);
        self.moved.iter_mut().zip(self.points.iter()).for_each(|(moved, points)| *moved = *points);
        let noise = &self.noise[..description.start_draws];
        model.locate_block(
            &self.points,
            evidence,
            false,
            noise,
            &mut self.moved,
            &mut self.scratch,
        );
        self.summarise(description, estimate)
    }

    pub(crate) fn propagate<M: Model>(
        &mut self,
        model: &M,
        description: &Description,
        from: &Estimate,
        step: &Step<M::Input>,
        out: &mut Estimate,
    ) -> Result<()> {
        self.spread(&description.components, from, description.draws);
        self.transition(model, description, step, out)
    }

    /// The mean after a step, and the covariance that its noise alone makes.
    pub(crate) fn propagate_noise<M: Model>(
        &mut self,
        model: &M,
        description: &Description,
        from: &Estimate,
        step: &Step<M::Input>,
        out: &mut Estimate,
    ) -> Result<()> {
        self.gather(from, description.draws);
        self.transition(model, description, step, out)
    }

    fn transition<M: Model>(
        &mut self,
        model: &M,
        description: &Description,
        step: &Step<M::Input>,
        out: &mut Estimate,
    ) -> Result<()> {
        model.transition_block(
            &self.points,
            step,
            &self.noise[..description.draws],
            &mut self.moved,
            &mut self.scratch,
        );
        self.summarise(description, out)
    }

    fn summarise(&mut self, description: &Description, out: &mut Estimate) -> Result<()> {
        if self.scratch.hashed {
            return Err(Error::Unsupported(
                "a Kalman filter needs draws that vary smoothly with normal noise: no discrete ones, none through `rand`, and no more than the model declares",
            ));
        }
        let (len, size) = (self.scratch.len, description.dimension());
        let components = &description.components;
        let mut middle = [0.0; MAX_COMPONENTS];
        (0..size).for_each(|row| middle[row] = self.moved[row][0]);
        if description.has(Kind::Rotation) {
            (1..len).for_each(|lane| flatten(components, &middle, &mut self.moved, lane));
        }
        for (row, _) in components.iter().enumerate().filter(|own| own.1.kind() == Kind::Angle) {
            keep_within_half_a_turn(&mut self.moved[row][..len]);
        }
        moments(components, &mut self.moved, len, out);
        if let Some(component) =
            (0..size).find(|row| !(out.mean[*row] + out.covariance[row * (size + 1)]).is_finite())
        {
            return Err(Error::InvalidState { particle: 0, component });
        }
        for first in rotations(components) {
            let shift = [0, 1, 2].map(|part| out.mean[first + part] - middle[first + part]);
            out.mean[first..][..3].copy_from_slice(&rotation::plus(triple(&middle, first), shift));
        }
        limit_angles(components, out);
        Ok(())
    }
}
