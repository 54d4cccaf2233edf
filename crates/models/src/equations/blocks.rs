//! Runs a compiled model's programs for the filter.

use alloc::vec;
use alloc::vec::Vec;

use motes_core::error::{Result, require};
use motes_core::math::lanes::{BLOCK, Column, Draws, lanes, vectorised};
use motes_core::math::{log_add_exp, wrap_angle};
use motes_core::model::{
    Capabilities, Description, Evidence, MAX_RESIDUALS, Model, ResidualBlock, Scan, Scratch,
    Sealed, Step,
};
use motes_core::random::Generator;

use super::model::MAX_DETECTIONS;
use super::operation::Operand;
use super::program::{Arguments, Program};
use super::sensor::{Channel, Sensor};
use super::{Control, EquationModel, Reading};
use crate::catalog::{MAX_RAYS, Totals};

/// Room is kept for scans this long, if their length is not given. A longer one allocates.
const USUAL_RAYS: usize = 2048;

pub(super) fn moving<'a>(step: &Step<'a, Control>, states: &'a [Column]) -> Arguments<'a> {
    Arguments {
        clock: [step.time, step.dt, step.share],
        fields: &step.input.values,
        doubts: &step.input.doubts,
        composed: &step.input.composed,
        states,
        ..Arguments::default()
    }
}

fn observing<'a>(evidence: &Evidence<'a, Reading>, states: &'a [Column]) -> Arguments<'a> {
    Arguments {
        clock: [evidence.time, 0.0, 0.0],
        fields: &evidence.observation.values,
        states,
        ..Arguments::default()
    }
}

fn add(column: &Column, term: Operand, out: &mut Column, len: usize) {
    term.copy_to(out, len);
    motes_core::math::lanes::add(&mut out[..len], column, 0.0);
}

fn add_logarithms(column: &Column, term: Operand, out: &mut Column, len: usize) {
    term.copy_to(out, len);
    vectorised!(for lane in lanes(len) {
        out[lane] = log_add_exp(column[lane], out[lane]);
    });
}

impl EquationModel {
    /// The distance and direction from a sensor to what it looks at, for the state in lane 0.
    #[doc(hidden)]
    pub fn sight(
        &self,
        state: &[Column],
        evidence: &Evidence<Reading>,
        scratch: &mut Scratch,
    ) -> Option<[f64; 2]> {
        let outputs = self.0.sensors[evidence.observation.sensor]
            .sight
            .as_ref()?
            .run(&observing(evidence, state), scratch);
        Some([outputs.get(0).first(), outputs.get(1).first()])
    }

    /// With data association: the probability of a detection, and the density of clutter.
    #[doc(hidden)]
    pub fn association(
        &self,
        state: &[Column],
        evidence: &Evidence<Reading>,
        scratch: &mut Scratch,
    ) -> Option<[f64; 2]> {
        let outputs = self.0.sensors[evidence.observation.sensor]
            .association
            .as_ref()?
            .run(&observing(evidence, state), scratch);
        let detection = 1.0 - motes_core::math::exp(outputs.get(0).first());
        Some([detection, detection / motes_core::math::exp(outputs.get(1).first())])
    }
}

impl Sealed for EquationModel {}

impl Model for EquationModel {
    type Input = Control;
    type Observation = Reading;

    fn description(&self) -> Description {
        self.0.description.clone()
    }

    fn initial_block(&self, noise: &[Draws], out: &mut [Column], scratch: &mut Scratch) {
        let (start, arguments) = (&self.0.start, Arguments { noise, ..Arguments::default() });
        scratch.hashed |= start.jumps;
        start.program.run_into(&arguments, scratch, out);
        start.requirements.explain(&arguments, out, scratch);
    }

    fn transition_block(
        &self,
        from: &[Column],
        step: &Step<Control>,
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        scratch.hashed |= self.0.motion.jumps;
        let motion = &self.0.motion;
        let stale = motion.stale.as_ref().filter(|_| step.input.is_stale());
        let arguments = Arguments { noise, ..moving(step, from) };
        stale.unwrap_or(&motion.transition).run_into(&arguments, scratch, out);
        motion.requirements.explain(&arguments, out, scratch);
    }

    fn transition_density_block(
        &self,
        from: &[Column],
        next: &[Column],
        step: &Step<Control>,
        out: &mut Column,
        scratch: &mut Scratch,
    ) -> bool {
        let (Some(density), len) = (&self.0.motion.density, scratch.len) else { return false };
        // The density knows nothing of doubts, so it offers a smoother no other parent.
        if step.input.is_stale() {
            out.fill(f64::NEG_INFINITY);
            return true;
        }
        density.run(&Arguments { next, ..moving(step, from) }, scratch).get(0).copy_to(out, len);
        true
    }

    fn score_block(
        &self,
        states: &[Column],
        evidence: &Evidence<Reading>,
        out: &mut Column,
        scratch: &mut Scratch,
    ) {
        let (sensor, len, arguments) = (
            &self.0.sensors[evidence.observation.sensor],
            scratch.len,
            observing(evidence, states),
        );
        if let Some(scan) = sensor.scan(arguments.fields) {
            return scan.finder.score(Scan { view: evidence.view, ..scan }, states, len, out);
        }
        let Some(association) = &sensor.association else {
            sensor.score.run_into(&arguments, scratch, core::slice::from_mut(out));
            return sensor.requirements.explain(&arguments, core::slice::from_ref(out), scratch);
        };
        // At most one detection is the target's, and the rest are clutter.
        let (mut total, mut next) = ([f64::NEG_INFINITY; BLOCK], [0.0; BLOCK]);
        for fields in arguments.fields.chunks(sensor.width()) {
            let score = sensor.score.run(&Arguments { fields, ..arguments }, scratch).get(0);
            add_logarithms(&total, score, &mut next, len);
            total = next;
        }
        let weights = association.run(&arguments, scratch);
        add(&total, weights.get(1), &mut next, len);
        add_logarithms(&next, weights.get(0), out, len);
    }

    fn residual_block(
        &self,
        states: &[Column],
        evidence: &Evidence<Reading>,
        out: &mut ResidualBlock,
        scratch: &mut Scratch,
    ) {
        let sensor = &self.0.sensors[evidence.observation.sensor];
        sensor.fill_residuals(&sensor.residuals, &observing(evidence, states), out, scratch);
    }

    fn locate_block(
        &self,
        prior: &[Column],
        evidence: &Evidence<Reading>,
        lost: bool,
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        let (sensor, len) = (&self.0.sensors[evidence.observation.sensor], scratch.len);
        if let Some(scan) = sensor.scan(&evidence.observation.values) {
            scan.finder.scatter(
                Scan { view: evidence.view, ..scan },
                noise,
                self.0.keeps_heading && !lost,
                len,
                out,
            );
        } else if let Some(programs) = &sensor.locate {
            programs[usize::from(lost)].run_into(
                &Arguments { noise, ..observing(evidence, prior) },
                scratch,
                out,
            );
        }
    }

    fn draw_observation(
        &self,
        state: &[Column],
        like: &Evidence<Reading>,
        generator: &mut Generator,
        scratch: &mut Scratch,
    ) -> Option<Reading> {
        let (sensor, mut reading) =
            (&self.0.sensors[like.observation.sensor], like.observation.clone());
        if let Some(laser) = &sensor.laser {
            return Some(Reading { values: laser.cast(state, generator)?, ..reading });
        }
        let (program, draws) = sensor.draw.as_ref()?;
        // A scan with no detections has no room for the target's.
        reading.values.resize(reading.values.len().max(sensor.width()), f64::NAN);
        let noise: Vec<Draws> = (0..*draws).map(|_| [generator.normal() as f32; BLOCK]).collect();
        // A statement may read a column that another draws, so each round settles at least one more.
        for _ in &sensor.channels {
            let fields = reading.values.clone();
            let outputs = program.run(
                &Arguments { fields: &fields, noise: &noise, ..observing(like, state) },
                scratch,
            );
            for &(output, field) in &sensor.drawn {
                reading.values[field] = outputs.get(output).first();
            }
        }
        if sensor.channels.iter().any(|channel| reading.values[channel.field].is_nan()) {
            let arguments =
                Arguments { fields: &reading.values, noise: &noise, ..observing(like, state) };
            sensor.requirements.explain(&arguments, &[[f64::NAN; BLOCK]], scratch);
        }
        Some(reading)
    }

    fn source(&self, Reading { sensor: index, values }: &Reading) -> Result<usize> {
        self.0.description.sensor(*index)?;
        let (sensor, count) = (&self.0.sensors[*index], values.len());
        if sensor.associates() {
            let whole =
                count.is_multiple_of(sensor.width()) && count <= MAX_DETECTIONS * sensor.width();
            require(
                whole
                    && values
                        .iter()
                        .all(|value| value.is_finite() || sensor.is_unnamed && value.is_nan()),
                "a scan",
                "at most 256 whole detections of finite numbers",
            )?;
        } else {
            require(
                count == sensor.width()
                    || sensor.is_ragged()
                        && (sensor.width()..=sensor.width() + MAX_RAYS).contains(&count),
                "a reading",
                "one number for each of its sensor's columns or rays",
            )?;
            require(
                sensor.laser.is_some() || values.iter().all(|value| !value.is_infinite()),
                "a reading",
                "finite",
            )?;
            require(
                sensor.can_score(values),
                "a reading",
                "given all the columns of at least one statement",
            )?;
            sensor.requirements.check_row(values)?;
        }
        let is_spread = |row: &[f64]| !sensor.noises.iter().any(|&field| row[field] <= 0.0);
        require(
            values.chunks_exact(sensor.width().max(1)).all(is_spread),
            "a reading's standard deviation",
            "above 0, or left out if nothing was measured",
        )?;
        Ok(*index)
    }

    fn is_whole(&self, reading: &Reading) -> bool {
        self.0.sensors[reading.sensor]
            .locate_needs
            .iter()
            .all(|&field| reading.values.get(field).is_some_and(|value| !value.is_nan()))
    }

    fn is_complete(&self, reading: &Reading) -> bool {
        self.0.sensors[reading.sensor]
            .channels
            .iter()
            .all(|channel| channel.is_present(&reading.values))
    }

    fn remainder(&self, reading: &Reading) -> (Option<Reading>, u64) {
        let sensor = &self.0.sensors[reading.sensor];
        let used = || {
            sensor
                .channels
                .iter()
                .enumerate()
                .filter(|own| sensor.locate_needs.contains(&own.1.field))
        };
        let placed = used().fold(0, |bits, own| bits | 1u64.unbounded_shl(own.0 as u32));
        let mut rest = (used().count() < sensor.channels.len()).then(|| reading.clone());
        rest.iter_mut().for_each(|rest| used().for_each(|own| rest.values[own.1.field] = f64::NAN));
        (rest.filter(|rest| sensor.can_score(&rest.values)), placed)
    }

    fn least_plausible(&self, reading: &Reading) -> f64 {
        let sensor = &self.0.sensors[reading.sensor];
        let missed = sensor
            .association
            .as_ref()
            .and_then(|program| program.run_shared(&Arguments::default()));
        match missed {
            // Scans that are likelier as pure clutter mean a lost track, if the target is seldom missed.
            Some([log_missed]) if log_missed < motes_core::math::ln(0.21) => 0.0,
            _ => f64::NEG_INFINITY,
        }
    }

    fn check_input(&self, Control { values, .. }: &Control) -> Result<()> {
        let whole = values.len() == self.control_fields().len()
            && values.iter().all(|value| value.is_finite());
        require(whole, "a control", "a finite number for each of the motion's columns")
    }

    /// Poses become the arc from one to the next: its length ahead and aside, and its turn.
    fn difference(&self, previous: &Control, current: &mut Control) {
        if self.0.motion.totals == Some(Totals::Wheels) {
            let wheels = current.values.iter_mut().zip(&previous.values).take(2);
            return wheels.for_each(|(total, before)| *total -= before);
        }
        let ([x, y, heading, ..], [ahead, aside, turn, ..]) =
            (&previous.values[..], &mut current.values[..])
        else {
            return;
        };
        *turn = wrap_angle(*turn - heading);
        [*ahead, *aside] = motes_core::model::arc_to([*ahead - x, *aside - y], *heading, *turn);
    }

    #[inline]
    fn offers(&self) -> Capabilities<'_, Control, Reading> {
        let mut offered = Capabilities::new().with_values(self).with_scanner(self);
        offered.symbolic = Some(self);
        if self.0.motion.travel.is_some() {
            offered = offered.with_odometer(self);
        }
        if self.0.description.inertial.is_some() {
            offered = offered.with_inertial(self);
        }
        offered
    }

    fn complete_control(&self, control: &mut Control) {
        // One that was saved before any message had given a speed to the side had none.
        if self
            .control_fields()
            .get(control.values.len())
            .is_some_and(|field| field.name == "sideways")
        {
            control.values.push(0.0);
        }
        control.doubts.resize(control.values.len(), 0.0);
    }

    fn blanks(&self) -> (Option<Control>, Option<Reading>) {
        let room = self
            .0
            .sensors
            .iter()
            .map(|sensor| {
                sensor.width() * if sensor.associates() { MAX_DETECTIONS } else { 1 }
                    + if sensor.is_ragged() { USUAL_RAYS } else { 0 }
            })
            .max();
        (
            Some(Control::new(vec![0.0; self.control_fields().len()])),
            Some(Reading { sensor: 0, values: vec![0.0; room.unwrap_or(0)] }),
        )
    }
}

impl Sensor {
    /// `program` gives a miss and a standard deviation for each statement that has them.
    pub(super) fn fill_residuals(
        &self,
        program: &Program,
        arguments: &Arguments,
        out: &mut ResidualBlock,
        scratch: &mut Scratch,
    ) {
        let len = scratch.len;
        (out.count, out.total, out.complete) = (0, 0, self.gaussian && !self.associates());
        if self.laser.is_some() || self.associates() {
            return;
        }
        out.is_ranked = [false; MAX_RESIDUALS];
        for is_ranked in [false, true] {
            let place = |channel: &Channel| if is_ranked { channel.rank } else { channel.residual };
            if is_ranked && out.chance.is_none()
                || self.channels.iter().all(|own| place(own).is_none())
            {
                continue;
            }
            let outputs = if is_ranked { &self.ranks } else { program }.run(arguments, scratch);
            for (index, channel) in self.channels.iter().enumerate() {
                let Some(place) = place(channel).filter(|_| channel.is_present(arguments.fields))
                else {
                    continue;
                };
                out.total += 1;
                if out.total <= out.skipped || out.count == MAX_RESIDUALS {
                    continue;
                }
                let row = out.count;
                outputs.get(place).copy_to(&mut out.miss[row], len);
                outputs.get(place + 1).copy_to(&mut out.sd[row], len);
                if is_ranked {
                    let (chance, mut low) = (out.chance_for(row), [0.0; BLOCK]);
                    outputs.get(place + 2).copy_to(&mut low, len);
                    outputs.get(place + 3).copy_to(&mut out.rank[row], len);
                    lanes(len).for_each(|lane| {
                        out.rank[row][lane] += chance * (low[lane] - out.rank[row][lane])
                    });
                }
                (out.channel[row], out.angular[row], out.is_ranked[row]) =
                    (index, channel.angular, is_ranked);
                out.observed[row] =
                    if channel.is_constraint { 0.0 } else { arguments.fields[channel.field] };
                out.count += 1;
            }
        }
        self.requirements.explain(arguments, &out.miss[..out.count], scratch);
    }
}
