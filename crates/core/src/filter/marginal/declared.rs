//! Marginalises the linear part that a model in Rust has declared. Its slopes come from differences, which
//! are exact for what is linear, and one more point checks that it is.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::gaussians::{Gaussians, add_product, entry, triangle};
use super::{Function, Marginal, Programs, Sensing};
use crate::error::{Error, Result, require};
use crate::math::lanes::{BLOCK, Column, Draws, lanes, vectorised};
use crate::math::normal_log_density;
use crate::model::{
    Carried, Component, Description, Kind, LinearPart, Numbers, ResidualBlock, Scratch, Slot,
};

/// Small, so that an angle which it drives does not go round.
const STEP: f64 = 1.0 / 64.0;
const NOT_LINEAR: Error = Error::Unsupported(
    "the model is not linear and Gaussian in the part that it declares, or a sensor of that part lacks `residuals`",
);

/// How far the check moves each variable. No two are alike, so that errors do not cancel.
fn reach(variable: usize) -> f64 {
    -0.75 - 0.125 * (variable % 5) as f64
}

/// A particle is its components, and then the lower triangle of the linear ones' covariance.
struct Declared {
    part: LinearPart,
    components: Vec<Component>,
    /// The index of every component, and of those that are sampled.
    all: Vec<usize>,
    sampled: Vec<usize>,
    /// The normals that the model itself takes for the start, and for a transition.
    draws: [usize; 2],
}

pub(super) fn marginalise(
    plain: &Description,
    part: &LinearPart,
    locates: bool,
) -> Result<Marginal> {
    let (size, linear, draws) =
        (plain.dimension(), &part.components, [plain.start_draws, plain.draws]);
    let is_set = |indices: &[usize], count: usize| {
        indices
            .iter()
            .enumerate()
            .all(|(place, index)| *index < count && !indices[..place].contains(index))
    };
    let is_real =
        |&index: &usize| matches!(plain.components[index].kind(), Kind::Real | Kind::Parameter);
    let is_sound = is_set(linear, size)
        && !linear.is_empty()
        && linear.iter().all(is_real)
        && (0..2).all(|stage| is_set(&part.draws[stage], draws[stage]));
    require(
        is_sound,
        "a linear part",
        "some of the model's own draws, and of its components that are neither angles nor discrete",
    )?;
    if locates && plain.sensors.iter().any(|sensor| sensor.locates) {
        return Err(Error::Unsupported(
            "a model with a linear part cannot start or recover from a reading",
        ));
    }
    let pairs = (0..linear.len()).flat_map(|row| (0..=row).map(move |column| (row, column)));
    let slot =
        |(row, column)| (linear[row], linear[column], Slot::Column(size + entry(row, column)));
    let carried = Carried {
        components: linear.clone(),
        entries: pairs.map(slot).collect(),
        columns: triangle(linear.len()),
        shared_columns: 0,
    };
    let sampled: Vec<_> = (0..size).filter(|index| !linear.contains(index)).collect();
    let variables = linear.len() + part.draws[0].len().max(part.draws[1].len());
    let description = Description {
        carried: Some(Arc::new(carried)),
        start_draws: (draws[0] + sampled.len()).max(linear.len()),
        draws: draws[1] + sampled.len(),
        spare_columns: (variables + 4) * size + triangle(size),
        ..plain.clone()
    };
    let (components, all) = (plain.components.clone(), (0..size).collect());
    Ok(Marginal {
        is_gaussian: false,
        plain_draws: plain.draws,
        update_draws: 0,
        sampler_draws: linear.len(),
        sound_draws: description.draws,
        description,
        programs: Box::new(Declared { part: part.clone(), components, all, sampled, draws }),
    })
}

impl Declared {
    /// Copies the components, with each linear one moved by its `shift`.
    fn shifted(&self, from: &[Column], shift: &dyn Fn(usize) -> f64, point: &mut [Column]) {
        point.copy_from_slice(&from[..point.len()]);
        for (variable, &index) in self.part.components.iter().enumerate() {
            let shift = shift(variable);
            point[index].iter_mut().for_each(|value| *value += shift);
        }
    }

    /// Writes the covariance of all the components after a step. `slopes` has every component's slope by each
    /// variable in turn: by the linear states that have the covariance `before`, and then by independent normals.
    fn spread(
        &self,
        (states, before): (usize, &[Column]),
        slopes: &[Column],
        out: &mut [Column],
        room: &mut [Column],
        len: usize,
    ) {
        let size = self.components.len();
        for row in 0..size {
            for (state, across) in room[..states].iter_mut().enumerate() {
                across.fill(0.0);
                for other in 0..states {
                    add_product(
                        1.0,
                        [&slopes[other * size + row], &before[entry(state, other)]],
                        across,
                        len,
                    );
                }
            }
            for column in 0..=row {
                let sum = &mut out[entry(row, column)];
                sum.fill(0.0);
                for (variable, slopes) in slopes.chunks(size).enumerate() {
                    let across = if variable < states { &room[variable] } else { &slopes[row] };
                    add_product(1.0, [across, &slopes[column]], sum, len);
                }
            }
        }
    }

    /// Writes a residual's slope by each linear component, and returns whether it is linear in them. The block
    /// comes with that residual at `states`.
    fn sensor_slopes(
        &self,
        (sensor, states): (Sensing, &[Column]),
        block: &mut ResidualBlock,
        [point, slopes]: [&mut [Column]; 2],
        scratch: &mut Scratch,
    ) -> bool {
        let (miss, noise, len) = (block.miss[0], block.sd[0], scratch.len);
        self.shifted(states, &reach, point);
        (sensor.residuals)(point, block, scratch);
        let (mut far, has_fixed_noise) = (block.miss[0], block.sd[0][..len] == noise[..len]);
        for (moved, slope) in slopes.iter_mut().enumerate() {
            self.shifted(states, &|variable| if variable == moved { STEP } else { 0.0 }, point);
            (sensor.residuals)(point, block, scratch);
            for lane in lanes(len) {
                slope[lane] = block.wrap(0, block.miss[0][lane] - miss[lane]) / STEP;
                far[lane] -= reach(moved) * slope[lane];
            }
        }
        let tolerance = 1e-8 + 1e-11 * block.observed[0].abs();
        has_fixed_noise
            && !lanes(len).any(|lane| block.wrap(0, far[lane] - miss[lane]).abs() > tolerance)
    }

    /// Takes a reading's residuals one at a time. Leaves the particles in `out`, if it is given, and returns their scores.
    fn observe(
        &self,
        sensor: Sensing,
        states: &[Column],
        out: Option<&mut [Column]>,
        scratch: &mut Scratch,
    ) -> Column {
        let Some(mut spare) = scratch.spare.take() else { return [f64::NAN; BLOCK] };
        let (size, len, linear) = (self.components.len(), scratch.len, &self.part.components[..]);
        let (current, rest) = spare.columns.split_at_mut(states.len());
        let (point, rest) = rest.split_at_mut(size);
        let (slopes, room) = rest.split_at_mut(linear.len());
        let block = &mut *spare.residuals;
        current.copy_from_slice(states);
        let [mut plain, mut far, mut total] = [[0.0; BLOCK]; 3];
        (sensor.score)(&states[..size], &mut plain, scratch);
        self.shifted(states, &reach, point);
        (sensor.score)(point, &mut far, scratch);
        // A reading that does not depend on the linear part keeps the model's own density, whatever that is.
        let is_blind = plain[..len] == far[..len];
        let (mut is_linear, mut unexplained) = (true, plain);
        for residual in (0..).take_while(|_| !is_blind) {
            block.skipped = residual;
            (sensor.residuals)(&states[..size], block, scratch);
            if block.count == 0 {
                // The residuals have to be the whole density, but for a constant.
                let varies = |lane: usize| {
                    (unexplained[lane] - unexplained[0]).abs()
                        > 1e-5 * (1.0 + plain[lane].abs() + plain[0].abs())
                };
                is_linear &= residual > 0 && !lanes(len).any(varies);
                break;
            }
            add_log_densities(-1.0, [&block.miss[0], &block.sd[0]], &mut unexplained, len);
            (sensor.residuals)(&current[..size], block, scratch);
            let (miss, noise) = (block.miss[0], block.sd[0]);
            is_linear &= self.sensor_slopes((sensor, current), block, [point, slopes], scratch);
            let (means, covariance) = current.split_at_mut(size);
            let sd = Gaussians { means, places: linear, covariance, room, len }
                .measure(&miss, &noise, slopes);
            add_log_densities(1.0, [&miss, &sd], &mut total, len);
        }
        if let Some(out) = out {
            out.copy_from_slice(current);
        }
        scratch.spare = Some(spare);
        if !is_linear {
            scratch.misuse = Some(NOT_LINEAR);
            return [f64::NAN; BLOCK];
        }
        lanes(len).for_each(|lane| total[lane] += unexplained[lane]);
        total
    }
}

fn add_log_densities(sign: f64, [miss, sd]: [&Column; 2], out: &mut Column, len: usize) {
    vectorised!(for lane in lanes(len) {
        out[lane] += sign * normal_log_density(miss[lane], 0.0, sd[lane]);
    });
}

impl Programs for Declared {
    fn advance(
        &self,
        function: Function,
        _: Numbers,
        (from, normals): (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        let Some(mut spare) = scratch.spare.take() else { return };
        let (stage, size, len) =
            (usize::from(!from.is_empty()), self.components.len(), scratch.len);
        let (linear, linear_draws) = (&self.part.components, &self.part.draws[stage]);
        let states = stage * linear.len();
        let (model_normals, own_normals) = normals.split_at(self.draws[stage]);
        let (room, rest) = spare.columns.split_at_mut(2 * size);
        let (covariance, slopes) = rest.split_at_mut(triangle(size));
        let slopes = &mut slopes[..(states + linear_draws.len()) * size];
        let (means, carried) = out.split_at_mut(size);
        let (point, far) = room.split_at_mut(size);
        let noise = &mut spare.noise[..model_normals.len()];
        let mut evaluate = |shift: &dyn Fn(usize) -> f64, out: &mut [Column]| {
            if !from.is_empty() {
                self.shifted(from, shift, point);
            }
            noise.copy_from_slice(model_normals);
            for (&draw, variable) in linear_draws.iter().zip(states..) {
                noise[draw].fill(shift(variable) as f32);
            }
            function(point, noise, out, scratch);
        };
        evaluate(&|_| 0.0, means);
        evaluate(&reach, far);
        for (moved, slopes) in slopes.chunks_mut(size).enumerate() {
            evaluate(&|variable| if variable == moved { STEP } else { 0.0 }, slopes);
            for (row, component) in self.components.iter().enumerate() {
                for lane in lanes(len) {
                    slopes[row][lane] = component.wrap(slopes[row][lane] - means[row][lane]) / STEP;
                    far[row][lane] -= reach(moved) * slopes[row][lane];
                }
            }
        }
        let is_bent = (0..size).any(|row| {
            let gap = |lane: usize| self.components[row].wrap(far[row][lane] - means[row][lane]);
            lanes(len).any(|lane| gap(lane).abs() > 1e-8 + 1e-11 * means[row][lane].abs())
        });
        self.spread((states, from.get(size..).unwrap_or_default()), slopes, covariance, room, len);
        Gaussians { means, places: &self.all, covariance, room, len }
            .draw(&self.sampled, own_normals);
        for (row, &first) in linear.iter().enumerate() {
            for (column, &second) in linear[..=row].iter().enumerate() {
                carried[entry(row, column)] = covariance[entry(first, second)];
            }
        }
        if is_bent {
            (means[0][0], scratch.misuse) = (f64::NAN, Some(NOT_LINEAR));
        }
        scratch.spare = Some(spare);
    }

    fn score(
        &self,
        sensor: Sensing,
        _: Numbers,
        states: &[Column],
        out: &mut Column,
        scratch: &mut Scratch,
    ) {
        *out = self.observe(sensor, states, None, scratch);
    }

    fn update(
        &self,
        sensor: Sensing,
        _: Numbers,
        (states, _): (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        self.observe(sensor, states, Some(out), scratch);
    }

    fn sample(
        &self,
        states: &[Column],
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        let Some(spare) = &mut scratch.spare else { return };
        let (size, places) = (self.components.len(), &self.part.components[..]);
        let (covariance, room) = spare.columns.split_at_mut(states.len() - size);
        out[..size].copy_from_slice(&states[..size]);
        covariance.copy_from_slice(&states[size..]);
        Gaussians { means: out, places, covariance, room, len: scratch.len }
            .draw(&self.all[..places.len()], noise);
    }
}
