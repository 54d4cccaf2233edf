//! Compiles the motion: a catalogue model, the user's equations, both, or a switch between several.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use motes_core::error::{Error, Result};
use motes_core::model::{Description, InertialStates, Kind, Timing};

use super::compiler::{Compiler, Field, Scope, Variate};
use super::graph::{Id, Node};
use super::library::{Family, distribution};
use super::misuse::Requirements;
use super::operation::Operation::*;
use super::program::Program;
use super::rotations::Value;
use super::slow::SlowError;
use super::stage::Stage;
use super::start::Start;
use crate::catalog;
use crate::catalog::{DefaultPrior, Entry, Expansion, MOTIONS, Moved, Totals};
use crate::keys::{Keys, MOTION, REGIME, Section, TIMINGS};

const MAX_REGIMES: usize = 8;
/// A step is cut into two to this power parts, in each of which the regime changes at most once.
const SQUARINGS: i32 = 14;

/// A motion as the definition gives it, before the state is known.
pub(super) struct Plan<'d> {
    section: Section<'d>,
    entry: Option<&'static Entry>,
    pub(super) written: Expansion,
    regimes: Vec<(&'d str, Plan<'d>)>,
    /// The sensors that have states of their own, with how those start and wander.
    sensors: Vec<(Section<'d>, &'static Entry, Expansion)>,
    slow: &'d [SlowError<'d>],
}

#[derive(Debug)]
pub(super) struct Motion {
    pub(super) fields: Vec<Field>,
    pub(super) stage: Stage,
    /// With states that reset: whether a step is the first of an interval.
    pub(super) begins_interval: Option<Program>,
    pub(super) transition: Program,
    /// The transition with each column off by its doubt times a draw.
    pub(super) stale: Option<Program>,
    pub(super) totals: Option<Totals>,
    pub(super) density: Option<Program>,
    /// The distance and turn in a step's control.
    pub(super) travel: Option<Program>,
    /// Set if steps can be composed.
    pub(super) leg: Option<Program>,
    /// The specific force and the rate of turn in a control.
    pub(super) imu: Option<Program>,
    /// Whether any draw is discrete.
    pub(super) jumps: bool,
    pub(super) requirements: Requirements,
}

pub(super) fn indicator(regime: &str) -> String {
    format!("regime_{regime}")
}

impl<'d> Plan<'d> {
    pub(super) fn new(section: Section<'d>, is_regime: bool, others: &[Keys]) -> Result<Self> {
        let entry = catalog::find(
            &section,
            MOTIONS,
            if is_regime { &[REGIME] } else { &[MOTION] },
            others,
        )?;
        let section = section.of(entry.map_or(&[], |entry| entry.settings));
        let mut written =
            entry.map_or(Ok(Expansion::default()), |entry| (entry.write)(&section, &[]))?;
        let (all, mut regimes) = (section.section("regimes"), Vec::new());
        if written.switches {
            if !(2..=MAX_REGIMES).contains(&all.names().len()) || is_regime {
                return Err(section.error("model", format!("`switching` needs 2 to {MAX_REGIMES} tables under `regimes`, none of them switching")));
            }
            for name in all.names() {
                let regime = Self::new(all.section(name), true, &[])?;
                for state in &regime.written.states {
                    if written.states.iter().all(|other| other.name != state.name) {
                        written.states.push(state.clone());
                    }
                }
                if regime.written.timing != Timing::Held {
                    written.timing = regime.written.timing;
                    written.totals = regime.written.totals;
                }
                regimes.push((name, regime));
            }
            written.states.extend(all.names().iter().map(|name| Moved {
                name: indicator(name),
                kind: Kind::Discrete,
                prior: DefaultPrior::other("0"),
            }));
        }
        let mut sensors = Vec::new();
        let all = section.root().section("sensors");
        for own in all.names().into_iter().map(|name| all.section(name)).filter(|_| !is_regime) {
            if let Some((entry, states)) = catalog::own_states(&own) {
                written.states.extend(states.states.iter().cloned());
                sensors.push((own, entry, states));
            }
        }
        Ok(Self { section, entry, written, regimes, sensors, slow: &[] })
    }

    pub(super) fn add_slow_errors(&mut self, slow: &'d [SlowError<'d>]) {
        self.slow = slow;
        self.written.states.extend(slow.iter().flat_map(SlowError::states));
    }

    /// Gives the first values that depend on a catalogue model's settings.
    pub(super) fn start(&self, compiler: &mut Compiler) -> Result<()> {
        compiler.catalogue_states =
            self.written.states.iter().map(|state| state.name.clone()).collect();
        let own = self.entry.map(|entry| (&self.section, entry, &self.written));
        for (section, entry, written) in
            own.into_iter().chain(self.sensors.iter().map(|own| (&own.0, own.1, &own.2)))
        {
            compiler.statements(
                &section.key("model"),
                &written.start,
                Scope::Catalogue(section, entry),
            )?;
        }
        Ok(())
    }

    pub(super) fn regimes(&self) -> impl Iterator<Item = &'d str> {
        self.regimes.iter().map(|regime| regime.0)
    }

    /// Adds the equations that keep a speed from going negative, where nothing can tell going backwards
    /// from facing the other way. Returns whether it did.
    pub(super) fn face_forwards(&mut self, is_symmetric: bool) -> Result<bool> {
        let Some(mirror) = self.written.mirror else { return Ok(false) };
        let reverses = self
            .section
            .has("reverses")
            .then(|| self.section.value::<bool>("reverses"))
            .transpose()?;
        let faces_forwards =
            reverses.map_or(is_symmetric && !self.section.has("equations"), |reverses| !reverses);
        if faces_forwards {
            self.written.equations += mirror;
        }
        Ok(faces_forwards)
    }

    /// The names that the user's equations set.
    pub(super) fn assigned(&self) -> Vec<&'d str> {
        let own = super::lexer::targets(self.section.text("equations").unwrap_or(""), "=");
        let rates = super::lexer::targets(self.section.text("rates").unwrap_or(""), "'");
        own.into_iter()
            .chain(rates)
            .chain(self.regimes.iter().flat_map(|regime| regime.1.assigned()))
            .collect()
    }

    /// Moves the compiler's state on. Returns the catalogue model's named values.
    fn apply(&self, compiler: &mut Compiler) -> Result<Vec<(String, Id)>> {
        let mut named = Vec::new();
        if !self.regimes.is_empty() {
            self.switch(compiler)?;
        } else if let Some(entry) = self.entry {
            compiler.catalogue_states =
                self.written.states.iter().map(|state| state.name.clone()).collect();
            compiler.catalogue_vectors.clone_from(&self.written.vectors);
            named = compiler.statements(
                &self.section.key("model"),
                &self.written.equations,
                Scope::Catalogue(&self.section, entry),
            )?;
            compiler.declare(self.written.measures);
            compiler.catalogue_vectors.clear();
        }
        compiler.integrate(&self.section.of(&[MOTION]))?;
        if let Some(text) = self.section.text("equations") {
            compiler.statements(&self.section.key("equations"), text, Scope::User)?;
        }
        Ok(named)
    }

    /// The probability of going from each regime to each other in this step.
    fn chain(&self, compiler: &mut Compiler) -> Result<Vec<Vec<Id>>> {
        let count = self.regimes.len();
        let mut matrix = vec![vec![0; count]; count];
        if self.section.has("transition") {
            let shape = || {
                self.section.error("transition", format!("`transition` needs {count} rows of {count} probabilities that each sum to 1, and a fixed `step`"))
            };
            for (from, row) in matrix.iter_mut().enumerate() {
                for (to, entry) in row.iter_mut().enumerate() {
                    let name = format!("transition.{from}.{to}");
                    *entry = compiler.expression(
                        &self.section.key(&name),
                        self.section.text(&name).ok_or_else(shape)?,
                        Scope::User,
                    )?;
                }
                let total = compiler.total(row);
                let negative = row
                    .iter()
                    .any(|&entry| compiler.graph.value(entry).is_some_and(|value| value < 0.0));
                if negative
                    || compiler.graph.value(total).is_some_and(|total| (total - 1.0).abs() > 1e-6)
                    || !self.section.has("step")
                {
                    return Err(shape());
                }
            }
            return Ok(matrix);
        }
        let (dt, others) =
            (compiler.graph.node(Node::Input(1)), compiler.graph.constant(count as f64 - 1.0));
        let part = compiler.graph.with(Multiply, dt, 1.0 / f64::from(1 << SQUARINGS));
        for (from, (_, Plan { section, .. })) in self.regimes.iter().enumerate() {
            let missing = || {
                Error::model(
                    &section.prefix,
                    None,
                    "a regime needs `dwell`: the seconds above 0 that it lasts on average",
                )
            };
            let dwell = compiler.expression(
                &section.key("dwell"),
                section.text("dwell").ok_or_else(missing)?,
                Scope::User,
            )?;
            if compiler.graph.value(dwell).is_some_and(|dwell| dwell <= 0.0) {
                return Err(missing());
            }
            let stay = compiler.formula("exp(-a / b)", &[("a", part), ("b", dwell)])?;
            matrix[from].fill(compiler.formula("(1 - a) / b", &[("a", stay), ("b", others)])?);
            matrix[from][from] = stay;
        }
        for _ in 0..SQUARINGS {
            matrix = matrix.iter().map(|row| times(compiler, row, &matrix)).collect();
        }
        Ok(matrix)
    }

    fn switch(&self, compiler: &mut Compiler) -> Result<()> {
        let matrix = self.chain(compiler)?;
        let indicators: Vec<_> =
            self.regimes().filter_map(|name| compiler.component(&indicator(name))).collect();
        let current: Vec<_> = indicators.iter().map(|&index| compiler.state()[index]).collect();
        let weights = times(compiler, &current, &matrix);
        let chosen = choose_regime(compiler, weights, &indicators)?;
        let (before, first_draw) = (compiler.values.clone(), compiler.draws);
        let (mut after, mut draws) = (compiler.state(), first_draw);
        for (index, (_, regime)) in self.regimes.iter().enumerate() {
            // Only one regime counts for a particle, so they can share their noise.
            (compiler.values, compiler.draws) = (before.clone(), first_draw);
            regime.apply(compiler)?;
            draws = draws.max(compiler.draws);
            for (after, moved) in after.iter_mut().zip(compiler.state()) {
                *after = if index == 0 || *after == moved {
                    moved
                } else {
                    compiler.graph.apply(Select, [chosen[index], moved, *after])
                };
            }
        }
        (compiler.values, compiler.draws) = (after.into_iter().map(Some).collect(), draws);
        Ok(())
    }

    pub(super) fn compile(
        &self,
        mut compiler: Compiler,
        start: &Start,
        description: &mut Description,
    ) -> Result<Motion> {
        let begins = super::reset::begin_step(&mut compiler)?;
        let begins_interval = begins.map(|id| Program::new(&compiler.graph, &[id], description));
        let named = self.apply(&mut compiler)?;
        let moving_draws = compiler.draws;
        for (section, entry, written) in &self.sensors {
            compiler.catalogue_states =
                written.states.iter().map(|state| state.name.clone()).collect();
            compiler.statements(
                &section.key("model"),
                &written.equations,
                Scope::Catalogue(section, entry),
            )?;
        }
        for error in self.slow {
            let dt = compiler.graph.node(Node::Input(1));
            error.wander(&mut compiler, dt)?;
        }
        let restraint = |&(name, sd): &(&str, f64)| Some((compiler.component(name)?, sd));
        if let Some(attitude) =
            compiler.rotation_state("attitude").filter(|_| self.written.is_inertial)
        {
            let states = description.inertial.get_or_insert(InertialStates::new(attitude));
            let is_strapdown = self.entry.is_some_and(|entry| entry.name == "inertial");
            states.restraints = self.written.restraints.iter().filter_map(restraint).collect();
            states.velocity = compiler.component("vx").filter(|_| is_strapdown);
            let axes = |&(prefix, sd): &(&str, f64)| {
                let first = compiler.component(&format!("{prefix}x"));
                first
                    .into_iter()
                    .flat_map(move |first| (first..first + 3).map(move |axis| (axis, sd)))
            };
            states.open_biases = self.written.open_biases.iter().flat_map(axes).collect();
            states.gyro_bias = compiler.component("gyro_bias_x").filter(|_| self.written.rests);
        }
        let common = self.section.of(&[MOTION]);
        description.timing = common.choice("timing", &TIMINGS)?.unwrap_or(self.written.timing);
        if self.entry.is_some()
            && (description.timing == Timing::Increment)
                != (self.written.timing == Timing::Increment)
        {
            return Err(self.section.error("timing", "a catalogue model reads either rates or increments, and `timing` cannot change which"));
        }
        description.cumulative = self.written.totals.is_some();
        description.fixed_step = common.get("step")?;
        description.max_step = common.get("max_step")?;
        if description.fixed_step.and(description.max_step).is_some() {
            return Err(self
                .section
                .error("max_step", "give a fixed `step` or a `max_step`, not both"));
        }
        // Totals are turned into increments in place, as the first columns.
        if let Some(totals) = self.written.totals {
            let columns = compiler.fields.iter().map(|field| field.name.as_str());
            if !columns.take(totals.columns().len()).eq(totals.columns().iter().copied()) {
                let message = "`odometry_pose` and `encoders` must read their columns before any others: make it the first regime, and keep columns out of `dwell` and `transition`";
                return Err(self.section.error("model", message));
            }
        }
        let reads = |input| compiler.graph.nodes.contains(&Node::Input(input));
        let timed = reads(1) || description.timing == Timing::Increment && reads(2);
        if description.fixed_step.is_none() && !timed && moving_draws > 0 {
            let message = "this noise does not grow with `dt`, so it would depend on how often rows arrive: scale it by `sqrt(dt)`, or give a fixed `step`";
            return Err(self.section.error(
                if self.section.has("equations") { "equations" } else { "model" },
                message,
            ));
        }
        description.draws = compiler.draws.max(1);
        let transition = Program::new(&compiler.graph, &compiler.state(), description);
        description.controls = compiler.fields.iter().map(|field| field.info(false)).collect();
        // The motion's own draws serve again, so that a stale control costs a sound one nothing. While a doubt
        // acts it dwarfs the noise that shares its draw, so their correlation does no harm.
        let (stage, draws) = (Stage::of(&compiler), description.draws);
        let stale = (!compiler.fields.is_empty())
            .then(|| stage.doubted(compiler.fields.len(), |column| column % draws));
        let stale = stale.map(|stale| Program::new(&stale.graph, &stale.outputs, description));
        let value = |name: &str| named.iter().find(|pair| pair.0 == name).map(|pair| pair.1);
        let travel = value("travelled")
            .zip(value("turned"))
            .filter(|&(a, b)| !compiler.graph.varies[a] && !compiler.graph.varies[b]);
        let signed = |(distance, turn): (Id, Id)| {
            let bindings = [("a", value("ahead").unwrap_or(distance)), ("b", distance)];
            compiler.formula("if(a < 0, -b, b)", &bindings).map(|distance| (distance, turn))
        };
        let travel = travel.map(signed).transpose()?;
        let travel = travel
            .map(|(distance, turn)| Program::new(&compiler.graph, &[distance, turn], description));
        // The user's own equations may be right only for short steps.
        let is_plain = self.assigned().is_empty()
            && begins_interval.is_none()
            && description.fixed_step.or(description.max_step).is_none();
        let leg = is_plain
            .then(|| {
                super::composing::leg(
                    &compiler.graph,
                    &value,
                    &compiler.state(),
                    start,
                    description,
                )
            })
            .flatten();
        let vector = |name| match compiler.graph.shape(value(name)?) {
            Value::Vector(parts) => Some(parts),
            _ => None,
        };
        let imu = vector("force").zip(vector("turning"));
        let imu = imu.map(|(force, rate)| {
            Program::new(&compiler.graph, &[force, rate].concat(), description)
        });

        let density =
            self.regimes.is_empty().then(|| super::density::derive(&mut compiler)).flatten();
        let density = density.map(|id| Program::new(&compiler.graph, &[id], description));
        let jumps = !self.regimes.is_empty()
            || compiler.variates.iter().any(|variate| variate.distribution.discrete);
        let has_counts =
            start.jumps || compiler.variates.iter().any(|variate| variate.distribution.discrete);
        let whole = super::whole::always_whole(&compiler, start.whole.clone());
        for (component, is_whole) in description.components.iter_mut().zip(whole) {
            component.is_count = has_counts && is_whole;
        }
        describe_shape(&mut compiler, start, description)?;
        Ok(Motion {
            stage,
            begins_interval,
            requirements: Requirements::of(&compiler),
            fields: compiler.fields,
            transition,
            stale,
            totals: self.written.totals,
            density,
            travel,
            leg,
            imu,
            jumps,
        })
    }
}

/// Notes the range of each state, and how far the motion is from adding normal noise.
fn describe_shape(
    compiler: &mut Compiler,
    start: &Start,
    description: &mut Description,
) -> Result<()> {
    let ranges = super::ranges::always(compiler, start.ranges.clone())?;
    let mut has_real_state = false;
    for ((component, [low, high]), id) in
        description.components.iter_mut().zip(ranges).zip(compiler.state())
    {
        if matches!(component.kind(), Kind::Real | Kind::Parameter) && low <= high {
            component.bounds = (low, high);
        }
        let is_moved =
            matches!(compiler.graph.nodes[id], Node::Apply(..)) && compiler.graph.varies[id];
        has_real_state |= is_moved && component.kind() == Kind::Real && !component.is_count;
    }
    for (index, (component, id)) in
        description.components.iter_mut().zip(compiler.state()).enumerate()
    {
        let is_uncertain = start.stage.graph.varies[start.stage.outputs[index]];
        component.is_unmoved = compiler.graph.nodes[id] == Node::State(index)
            && is_uncertain
            && component.kind() == Kind::Real
            && !component.is_count;
    }
    let leaps = |variate: &Variate| {
        variate.distribution.discrete || variate.distribution.family == Family::StudentT
    };
    description.leaps = has_real_state && compiler.variates.iter().any(leaps);
    Ok(())
}

fn times(compiler: &mut Compiler, row: &[Id], matrix: &[Vec<Id>]) -> Vec<Id> {
    let entry = |to: usize| {
        let terms: Vec<_> = row
            .iter()
            .zip(matrix)
            .map(|(&weight, next)| compiler.graph.binary(Multiply, weight, next[to]))
            .collect();
        compiler.total(&terms)
    };
    (0..row.len()).map(entry).collect()
}

/// Draws a regime, and sets its indicator to 1 and the others to 0.
pub(super) fn choose_regime(
    compiler: &mut Compiler,
    weights: Vec<Id>,
    indicators: &[usize],
) -> Result<Vec<Id>> {
    let distribution =
        distribution("categorical").ok_or(Error::Unsupported("no categorical distribution"))?;
    let regime = compiler.draw(&Variate { value: 0, distribution, arguments: weights })?;
    let chosen: Vec<_> = (0..indicators.len())
        .map(|index| compiler.graph.with(Equal, regime, index as f64))
        .collect();
    indicators.iter().zip(&chosen).for_each(|(&index, &id)| compiler.values[index] = Some(id));
    Ok(chosen)
}
