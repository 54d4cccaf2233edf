//! Marginalises the linear part that a model in Rust has declared. Its slopes come from differences, which
//! are exact for what is linear, and one more point checks that it is.

use alloc::{sync::Arc, vec, vec::Vec};

use super::super::graph::{Graph, Id, Node};
use super::super::program::{Arguments, Program};
use super::algebra::Measurement;
use super::layout::{Layout, Writer, Written};
use super::{Marginal, Programs};
use crate::error::{Error, Result, require};
use crate::math::lanes::{BLOCK, Column, Draws, lanes};
use crate::model::{Component, Description, Kind, LinearPart, ResidualBlock, Scratch};

/// Small, so that an angle which it drives does not go round.
const STEP: f64 = 1.0 / 64.0;
const NOT_LINEAR: Error = Error::Unsupported(
    "the model is not linear and Gaussian in the part that it declares, or a sensor of that part lacks `residuals`",
);

/// How far the check moves each variable. No two are alike, so that errors do not cancel.
fn reach(variable: usize) -> f64 {
    -0.75 - 0.125 * (variable % 5) as f64
}

pub(super) struct Declared {
    part: LinearPart,
    components: Vec<Component>,
    /// For the start and for a transition: the program, and how many normals the model takes.
    stages: [(Writer, usize); 2],
    score: Program,
    update: Writer,
}

fn columns(graph: &mut Graph, range: core::ops::Range<usize>) -> Vec<Id> {
    range.map(|column| graph.node(Node::Next(column))).collect()
}

/// Its inputs are the outputs at the mean, and then their slopes by each variable in turn.
fn advance(layout: &Layout, draws: &[usize], all_draws: usize, is_first: bool) -> Written {
    let (mut graph, size) = (Graph::default(), layout.leading);
    let (states, zero) = (if is_first { 0 } else { layout.linear.len() }, graph.constant(0.0));
    let inputs = columns(&mut graph, 0..size * (1 + states + draws.len()));
    let row = |output: usize| {
        vec![zero; layout.linear.len() - states]
            .into_iter()
            .chain(inputs[size + output..].iter().step_by(size).copied())
            .collect()
    };
    let slopes: Vec<_> = (0..size)
        .map(
            |output| {
                if inputs.len() > size { row(output) } else { vec![zero; layout.linear.len()] }
            },
        )
        .collect();
    let driven: Vec<_> = (0..size).filter(|own| !layout.linear.contains(own)).collect();
    layout.advance(graph, &inputs[..size], &slopes, &driven, all_draws)
}

/// Its inputs are one residual's miss and noise, and then its slopes.
fn take(layout: &Layout) -> (Written, Id) {
    let mut graph = Graph::default();
    let ((mut leading, mut joint), inputs) =
        (layout.read(&mut graph), columns(&mut graph, 0..2 + layout.linear.len()));
    let score = joint.measure(
        &mut graph,
        Measurement { miss: inputs[0], sd: inputs[1], slopes: &inputs[2..], degrees: None },
    );
    layout.linear.iter().zip(&joint.mean).for_each(|(&row, &mean)| leading[row] = mean);
    (Written { graph, leading, joint, draws: 0 }, score)
}

/// A linear part carries its compiler, so that firmware which declares none does not link it.
#[derive(Clone, Debug)]
pub(crate) struct PartCompiler(pub(super) fn(&Description, &LinearPart, bool) -> Result<Marginal>);

impl Default for PartCompiler {
    fn default() -> Self {
        Self(compile)
    }
}

impl PartialEq for PartCompiler {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

fn compile(plain: &Description, part: &LinearPart, locates: bool) -> Result<Marginal> {
    let counts = [plain.start_draws, plain.draws];
    let is_set = |all: &[usize], count: usize| {
        all.iter().enumerate().all(|(place, own)| *own < count && !all[..place].contains(own))
    };
    let is_sound = is_set(&part.components, plain.dimension())
        && !part.components.is_empty()
        && part
            .components
            .iter()
            .all(|&own| matches!(plain.components[own].kind(), Kind::Real | Kind::Parameter))
        && (0..2).all(|stage| is_set(&part.draws[stage], counts[stage]));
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
    let mut layout = Layout::new(part.components.clone(), plain.dimension());
    let (stages, (update, score)) = loop {
        let stages =
            [0, 1].map(|stage| advance(&layout, &part.draws[stage], counts[stage], stage == 0));
        let taken = take(&layout);
        if !stages
            .iter()
            .chain([&taken.0])
            .fold(false, |has_grown, written| layout.admit(written) | has_grown)
        {
            break (stages, taken);
        }
    };
    let mut description =
        Description { carried: Some(Arc::new(layout.carried(plain.dimension()))), ..plain.clone() };
    let (sampler, sampler_draws) = layout.sampler(plain.dimension(), &mut description);
    (description.start_draws, description.draws) =
        (stages[0].draws.max(sampler_draws), stages[1].draws);
    let variables = part.components.len() + part.draws[0].len().max(part.draws[1].len());
    description.spare_columns = (variables + 3) * plain.dimension() + 2 * description.width() + 2;
    let declared = Declared {
        part: part.clone(),
        components: plain.components.clone(),
        score: Program::new(&update.graph, &[score], &mut description),
        update: layout.compile(&update, &mut description),
        stages: [0, 1]
            .map(|stage| (layout.compile(&stages[stage], &mut description), counts[stage])),
    };
    let programs = Programs::Declared(declared.into());
    Ok(Marginal {
        is_gaussian: false,
        plain_draws: plain.draws,
        update_draws: 0,
        sound_draws: stages[1].draws,
        description,
        sampler,
        sampler_draws,
        programs,
    })
}

/// A model's own start or transition: states and noise in, and states out.
pub(crate) type Function<'a> = &'a dyn Fn(&[Column], &[Draws], &mut [Column], &mut Scratch);

/// A model's own sensor.
pub(crate) struct Sensing<'a> {
    pub(crate) score: &'a dyn Fn(&[Column], &mut Column, &mut Scratch),
    pub(crate) residuals: &'a dyn Fn(&[Column], &mut ResidualBlock, &mut Scratch),
}

impl Declared {
    /// `arguments` has no states for the start.
    pub(super) fn advance(
        &self,
        function: Function,
        arguments: &Arguments,
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        let Some(mut spare) = scratch.spare.take() else { return };
        let (stage, size, len) =
            (usize::from(!arguments.states.is_empty()), self.components.len(), scratch.len);
        let ((writer, count), draws) = (&self.stages[stage], &self.part.draws[stage]);
        let states = &self.part.components[..stage * self.part.components.len()];
        let (point, rest) = spare.columns.split_at_mut(size);
        let (far, inputs) = rest.split_at_mut(size);
        let noise = &mut spare.noise[..*count];
        let mut evaluate = |shift: &dyn Fn(usize) -> f64, out: &mut [Column]| {
            point.iter_mut().zip(arguments.states).for_each(|(own, state)| *own = *state);
            noise.copy_from_slice(&arguments.noise[..*count]);
            states.iter().enumerate().for_each(|(variable, &own)| {
                point[own].iter_mut().for_each(|value| *value += shift(variable))
            });
            draws
                .iter()
                .zip(states.len()..)
                .for_each(|(&own, variable)| noise[own].fill(shift(variable) as f32));
            function(point, noise, out, scratch);
        };
        let (values, slopes) = inputs.split_at_mut(size);
        evaluate(&|_| 0.0, values);
        evaluate(&reach, far);
        for (moved, slopes) in slopes.chunks_mut(size).take(states.len() + draws.len()).enumerate()
        {
            evaluate(&|variable| if variable == moved { STEP } else { 0.0 }, slopes);
            for (row, component) in self.components.iter().enumerate() {
                for lane in lanes(len) {
                    slopes[row][lane] =
                        component.wrap(slopes[row][lane] - values[row][lane]) / STEP;
                    far[row][lane] -= reach(moved) * slopes[row][lane];
                }
            }
        }
        let is_bent = |row: usize| {
            let gap = |lane: usize| self.components[row].wrap(far[row][lane] - values[row][lane]);
            lanes(len).any(|lane| gap(lane).abs() > 1e-8 + 1e-11 * values[row][lane].abs())
        };
        let is_bent = (0..size).any(is_bent);
        writer.run(&Arguments { next: inputs, ..*arguments }, out, scratch);
        if is_bent {
            (out[0][0], scratch.misuse) = (f64::NAN, Some(NOT_LINEAR));
        }
        scratch.spare = Some(spare);
    }

    /// Takes a reading's residuals one at a time. Leaves the particles in `out`, if it is given, and returns their scores.
    pub(super) fn observe(
        &self,
        sensor: Sensing,
        states: &[Column],
        out: Option<&mut [Column]>,
        scratch: &mut Scratch,
    ) -> Column {
        let Some(mut spare) = scratch.spare.take() else { return [f64::NAN; BLOCK] };
        let (size, len, linear) = (self.components.len(), scratch.len, &self.part.components);
        let (mut current, rest) = spare.columns.split_at_mut(states.len());
        let (mut next, rest) = rest.split_at_mut(states.len());
        let (point, inputs) = rest.split_at_mut(size);
        let block = &mut *spare.residuals;
        let shifted = |point: &mut [Column], from: &[Column], shift: &dyn Fn(usize) -> f64| {
            point.copy_from_slice(&from[..size]);
            linear.iter().enumerate().for_each(|(variable, &own)| {
                point[own].iter_mut().for_each(|value| *value += shift(variable))
            });
        };
        current.copy_from_slice(states);
        let [mut plain, mut far, mut total] = [[0.0; BLOCK]; 3];
        (sensor.score)(&states[..size], &mut plain, scratch);
        shifted(point, states, &reach);
        (sensor.score)(point, &mut far, scratch);
        // A reading that does not depend on the linear part keeps the model's own density, whatever that is.
        let is_blind = lanes(len).all(|lane| plain[lane] == far[lane]);
        let (mut is_bent, mut rest) = (false, plain);
        for residual in (0..).take_while(|_| !is_blind) {
            block.skipped = residual;
            (sensor.residuals)(&states[..size], block, scratch);
            if block.count == 0 {
                // The residuals have to be the whole density, but for a constant.
                is_bent |= residual == 0
                    || lanes(len).any(|lane| {
                        (rest[lane] - rest[0]).abs()
                            > 1e-5 * (1.0 + plain[lane].abs() + plain[0].abs())
                    });
                lanes(len).for_each(|lane| total[lane] += rest[lane]);
                break;
            }
            lanes(len).for_each(|lane| {
                rest[lane] -=
                    crate::math::normal_log_density(block.miss[0][lane], 0.0, block.sd[0][lane])
            });
            (sensor.residuals)(&current[..size], block, scratch);
            (inputs[0], inputs[1]) = (block.miss[0], block.sd[0]);
            shifted(point, current, &reach);
            (sensor.residuals)(point, block, scratch);
            far = block.miss[0];
            is_bent |= lanes(len).any(|lane| block.sd[0][lane] != inputs[1][lane]);
            for moved in 0..linear.len() {
                shifted(point, current, &|variable| if variable == moved { STEP } else { 0.0 });
                (sensor.residuals)(point, block, scratch);
                for lane in lanes(len) {
                    inputs[2 + moved][lane] =
                        block.wrap(0, block.miss[0][lane] - inputs[0][lane]) / STEP;
                    far[lane] -= reach(moved) * inputs[2 + moved][lane];
                }
            }
            is_bent |= lanes(len).any(|lane| {
                block.wrap(0, far[lane] - inputs[0][lane]).abs()
                    > 1e-8 + 1e-11 * block.observed[0].abs()
            });
            let arguments = Arguments { states: current, next: inputs, ..Arguments::default() };
            self.score.run_into(&arguments, scratch, core::slice::from_mut(&mut far));
            lanes(len).for_each(|lane| total[lane] += far[lane]);
            self.update.run(&arguments, next, scratch);
            core::mem::swap(&mut current, &mut next);
        }
        out.into_iter().for_each(|out| out.copy_from_slice(current));
        scratch.spare = Some(spare);
        if is_bent {
            scratch.misuse = Some(NOT_LINEAR);
            return [f64::NAN; BLOCK];
        }
        if is_blind { plain } else { total }
    }
}
