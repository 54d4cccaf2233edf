//! Marginalised particles: each carries a Kalman filter for what is linear and Gaussian given its path.
//!
//! Schön, Gustafsson and Nordlund (2005), "Marginalized particle filters for mixed linear/nonlinear
//! state-space models". A sampled component that such states drive is drawn with them integrated out, and
//! they are then conditioned on it as on a reading. The result is again a model over columns, so the one
//! engine runs it.
//!
//! A model that maps is linearised too. Its pose stays a Gaussian until a landmark is seen, and is drawn
//! once that reading has been taken: Montemerlo, Thrun, Koller and Wegbreit (2003), "FastSLAM 2.0".

mod algebra;
mod compile;
mod declared;
mod layout;
mod split;

use alloc::{boxed::Box, string::String, vec, vec::Vec};

pub(super) use self::compile::{Compiler, compile};
pub(crate) use self::declared::{Function, PartCompiler, Sensing};
pub(crate) use self::layout::MAP_COLUMNS;
use self::layout::Writer;
use super::EquationModel;
use super::program::{Arguments, Program};
use crate::error::Result;
use crate::math::lanes::{Column, Draws};
use crate::model::{Description, ResidualBlock, Scratch};

/// Which components to marginalise.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Request {
    /// As many as can be, if it pays.
    All,
    Only(Vec<usize>),
}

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

enum Programs {
    Equations {
        model: EquationModel,
        start: Box<Writer>,
        motion: Vec<Writer>,
        glimpse: Box<Writer>,
        sensors: Vec<SensorPrograms>,
    },
    Declared(Box<declared::Declared>),
}

pub(crate) struct Marginal {
    /// With the carried columns, and room for these programs as well as the model's own.
    pub(crate) description: Description,
    /// Whether nothing at all is sampled, so that one particle is the whole answer.
    pub(crate) is_gaussian: bool,
    /// The normals for the model's own transition, for taking a reading, and for drawing a plain state.
    pub(crate) plain_draws: usize,
    pub(crate) update_draws: usize,
    /// Those that a transition takes under a sound control. A stale one takes more.
    sound_draws: usize,
    pub(crate) sampler_draws: usize,
    sampler: Program,
    programs: Programs,
}

/// A step or a reading as numbers. A model in Rust shows none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Numbers<'a> {
    /// The time, the step's length, and its share.
    pub(crate) clock: [f64; 3],
    pub(crate) sensor: usize,
    pub(crate) values: &'a [f64],
    pub(crate) doubts: &'a [f64],
    /// Whether it is of a landmark that has no place yet.
    pub(crate) is_glimpse: bool,
}

impl Marginal {
    /// Also returns why each component that is sampled has to be. `locates` says whether the filter may draw
    /// its cloud from a reading.
    pub(crate) fn new(
        plain: &Description,
        equations: Option<&EquationModel>,
        request: &Request,
        locates: bool,
    ) -> Result<(Vec<Option<String>>, Option<Self>)> {
        if let Some(equations) = equations {
            return (equations.0.marginalise)(equations, request, locates);
        }
        let marginal = plain.linear_part.as_ref().map(|part| part.compiler.0(plain, part, locates));
        Ok((vec![None; plain.dimension()], marginal.transpose()?))
    }

    fn arguments<'a>(
        &self,
        numbers: Numbers<'a>,
        states: &'a [Column],
        noise: &'a [Draws],
    ) -> Arguments<'a> {
        let shared = self.description.carried.as_ref().map_or(0, |carried| carried.shared_columns);
        let shared = states[states.len().saturating_sub(shared)..].as_flattened();
        Arguments {
            clock: numbers.clock,
            fields: numbers.values,
            doubts: numbers.doubts,
            shared,
            states,
            next: &[],
            noise,
        }
    }

    pub(crate) fn motion_draws(&self, numbers: Numbers) -> usize {
        if numbers.doubts.iter().any(|&doubt| doubt != 0.0) {
            self.description.draws
        } else {
            self.sound_draws
        }
    }

    /// A transition, or with no `states` the start. `own` is the model's.
    pub(crate) fn advance(
        &self,
        own: Function,
        numbers: Numbers,
        (states, noise): (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        let arguments = self.arguments(numbers, states, noise);
        let (writer, requirements) = match &self.programs {
            Programs::Declared(declared) => return declared.advance(own, &arguments, out, scratch),
            Programs::Equations { model, start, .. } if states.is_empty() => {
                (&**start, &model.0.start.requirements)
            }
            Programs::Equations { model, motion, .. } => (
                &motion[usize::from(numbers.doubts.iter().any(|&doubt| doubt != 0.0))],
                &model.0.motion.requirements,
            ),
        };
        writer.run(&arguments, out, scratch);
        requirements.explain(
            &Arguments { noise: &[], ..arguments },
            &out[..self.description.dimension()],
            scratch,
        );
    }

    fn sensor(&self, numbers: Numbers) -> Option<&SensorPrograms> {
        if let Programs::Equations { sensors, .. } = &self.programs {
            sensors.get(numbers.sensor)
        } else {
            None
        }
    }

    pub(crate) fn score(
        &self,
        own: Sensing,
        numbers: Numbers,
        states: &[Column],
        out: &mut Column,
        scratch: &mut Scratch,
    ) {
        let arguments = self.arguments(numbers, states, &[]);
        match (&self.programs, self.sensor(numbers).and_then(|sensor| sensor.kalman.as_ref())) {
            _ if numbers.is_glimpse => out.fill(0.0),
            (Programs::Declared(declared), _) => {
                *out = declared.observe(own, states, None, scratch)
            }
            (Programs::Equations { model, .. }, Some(kalman)) => {
                kalman.score.run_into(&arguments, scratch, core::slice::from_mut(out));
                model.0.sensors[numbers.sensor].requirements.explain(
                    &arguments,
                    core::slice::from_ref(out),
                    scratch,
                );
            }
            _ => (own.score)(&states[..self.description.dimension()], out, scratch),
        }
    }

    /// Whether a reading changes the particles as well as their weights.
    pub(crate) fn is_updated_by(&self, numbers: Numbers) -> bool {
        self.sensor(numbers).is_none_or(|sensor| sensor.kalman.is_some())
    }

    pub(crate) fn update(
        &self,
        own: Sensing,
        numbers: Numbers,
        (states, noise): (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        let arguments = self.arguments(numbers, states, noise);
        match (&self.programs, self.sensor(numbers).and_then(|sensor| sensor.kalman.as_ref())) {
            (Programs::Declared(declared), _) => {
                _ = declared.observe(own, states, Some(out), scratch)
            }
            (Programs::Equations { glimpse, .. }, _) if numbers.is_glimpse => {
                glimpse.run(&arguments, out, scratch)
            }
            (_, Some(kalman)) => kalman.update.run(&arguments, out, scratch),
            _ => out.copy_from_slice(states),
        }
    }

    pub(crate) fn locate(
        &self,
        numbers: Numbers,
        lost: bool,
        (prior, noise): (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        if let Some(writer) =
            self.sensor(numbers).and_then(|sensor| sensor.starts.get(usize::from(lost)))
        {
            writer.run(&self.arguments(numbers, prior, noise), out, scratch);
        }
    }

    /// Draws a plain state from each particle.
    pub(crate) fn sample(
        &self,
        states: &[Column],
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        self.sampler.run_into(
            &self.arguments(Numbers::default(), states, noise),
            scratch,
            &mut out[..self.description.dimension()],
        );
    }

    /// For a sensor that maps: the landmark's id, its surveyed x and y, and the doubt about those.
    pub(crate) fn landmark(&self, numbers: Numbers) -> Option<[f64; 4]> {
        let Programs::Equations { model, .. } = &self.programs else { return None };
        model.0.sensors[numbers.sensor]
            .mapping
            .map(|fields| fields.map(|field| numbers.values[field]))
    }

    /// The residuals of a sensor that maps, whose noise includes each particle's own spread.
    pub(crate) fn residuals(
        &self,
        numbers: Numbers,
        states: &[Column],
        out: &mut ResidualBlock,
        scratch: &mut Scratch,
    ) {
        out.count = 0;
        let kalman = self.sensor(numbers).and_then(|sensor| sensor.kalman.as_ref());
        if let (Programs::Equations { model, .. }, Some(kalman), false) =
            (&self.programs, kalman, numbers.is_glimpse)
        {
            model.0.sensors[numbers.sensor].fill_residuals(
                &kalman.residuals,
                &self.arguments(numbers, states, &[]),
                out,
                scratch,
            );
        }
    }

    /// Writes six columns: the sensor's x and y, the distance and its noise, and the direction and its noise.
    pub(crate) fn sight_line(
        &self,
        numbers: Numbers,
        states: &[Column],
        out: &mut [Column; 6],
        scratch: &mut Scratch,
    ) {
        if let Some(program) = self.sensor(numbers).and_then(|sensor| sensor.sight_line.as_ref()) {
            program.run_into(&self.arguments(numbers, states, &[]), scratch, out);
        }
    }
}
