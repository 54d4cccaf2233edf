//! Finds what is linear and Gaussian in a model's equations, and writes Kalman's equations for it into their graph.
//!
//! A model that maps is linearised too. Its pose stays a Gaussian until a landmark is seen, and is drawn
//! once that reading has been taken: Montemerlo, Thrun, Koller and Wegbreit (2003), "FastSLAM 2.0".

mod algebra;
mod compile;
mod layout;
mod split;

use alloc::vec::Vec;

use motes_core::filter::marginal::{Function, Programs, Sensing};
use motes_core::math::lanes::{Column, Draws};
use motes_core::model::{Numbers, ResidualBlock, Scratch};

pub(super) use self::compile::compile;
use self::layout::Writer;
pub(super) use self::split::is_scale_mixture;
use super::EquationModel;
use super::program::{Arguments, Program};

struct Kalman {
    score: Program,
    /// Only in a model that maps.
    residuals: Program,
    update: Writer,
}

struct SensorPrograms {
    /// None if it sees nothing that is marginalised.
    kalman: Option<Kalman>,
    /// For the start, and for when the filter is lost.
    starts: Vec<Writer>,
    sight_line: Option<Program>,
}

struct Marginalised {
    model: EquationModel,
    /// How many of a particle's last columns hold what the whole block shares.
    shared_columns: usize,
    start: Writer,
    /// Under a sound control, and under a stale one.
    motion: Vec<Writer>,
    /// For the sighting of a landmark that has no place yet.
    unplaced: Writer,
    sensors: Vec<SensorPrograms>,
    sampler: Program,
}

impl Marginalised {
    fn dimension(&self) -> usize {
        self.model.components().len()
    }

    fn arguments<'a>(
        &self,
        numbers: Numbers<'a>,
        states: &'a [Column],
        noise: &'a [Draws],
    ) -> Arguments<'a> {
        let shared = states[states.len().saturating_sub(self.shared_columns)..].as_flattened();
        Arguments { shared, states, noise, ..numbers.into() }
    }
}

impl Programs for Marginalised {
    fn advance(
        &self,
        _: Function,
        step: Numbers,
        (states, noise): (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        let arguments = self.arguments(step, states, noise);
        let (writer, requirements) = if states.is_empty() {
            (&self.start, &self.model.0.start.requirements)
        } else {
            (&self.motion[usize::from(step.is_stale())], &self.model.0.motion.requirements)
        };
        writer.run(&arguments, out, scratch);
        requirements.explain(
            &Arguments { noise: &[], ..arguments },
            &out[..self.dimension()],
            scratch,
        );
    }

    fn score(
        &self,
        plain: Sensing,
        reading: Numbers,
        states: &[Column],
        out: &mut Column,
        scratch: &mut Scratch,
    ) {
        match &self.sensors[reading.sensor].kalman {
            _ if reading.is_unplaced => out.fill(0.0),
            Some(kalman) => {
                let (arguments, out) =
                    (self.arguments(reading, states, &[]), core::slice::from_mut(out));
                kalman.score.run_into(&arguments, scratch, out);
                self.model.0.sensors[reading.sensor].requirements.explain(&arguments, out, scratch);
            }
            None => (plain.score)(&states[..self.dimension()], out, scratch),
        }
    }

    fn is_updated_by(&self, reading: Numbers) -> bool {
        self.sensors[reading.sensor].kalman.is_some()
    }

    fn update(
        &self,
        _: Sensing,
        reading: Numbers,
        (states, noise): (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        let arguments = self.arguments(reading, states, noise);
        match &self.sensors[reading.sensor].kalman {
            _ if reading.is_unplaced => self.unplaced.run(&arguments, out, scratch),
            Some(kalman) => kalman.update.run(&arguments, out, scratch),
            None => out.copy_from_slice(states),
        }
    }

    fn locate(
        &self,
        reading: Numbers,
        lost: bool,
        (prior, noise): (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        if let Some(writer) = self.sensors[reading.sensor].starts.get(usize::from(lost)) {
            writer.run(&self.arguments(reading, prior, noise), out, scratch);
        }
    }

    fn sample(
        &self,
        states: &[Column],
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        let arguments = self.arguments(Numbers::default(), states, noise);
        self.sampler.run_into(&arguments, scratch, &mut out[..self.dimension()]);
    }

    fn landmark(&self, reading: Numbers) -> Option<[f64; 4]> {
        let fields = self.model.0.sensors[reading.sensor].mapping?;
        Some(fields.map(|field| reading.values[field]))
    }

    fn residuals(
        &self,
        reading: Numbers,
        states: &[Column],
        out: &mut ResidualBlock,
        scratch: &mut Scratch,
    ) {
        out.count = 0;
        if let Some(kalman) = &self.sensors[reading.sensor].kalman
            && !reading.is_unplaced
        {
            let arguments = self.arguments(reading, states, &[]);
            self.model.0.sensors[reading.sensor].fill_residuals(
                &kalman.residuals,
                &arguments,
                out,
                scratch,
            );
        }
    }

    fn sight_line(
        &self,
        reading: Numbers,
        states: &[Column],
        out: &mut [Column; 6],
        scratch: &mut Scratch,
    ) {
        if let Some(program) = &self.sensors[reading.sensor].sight_line {
            program.run_into(&self.arguments(reading, states, &[]), scratch, out);
        }
    }
}
