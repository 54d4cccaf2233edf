//! Turns time-stamped events into a filter's steps.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use motes_core::cloud::Estimate;
use motes_core::error::{Error, Result, require};
use motes_core::filter::{Estimator, Intervention, Outcome, Report};
use motes_core::health::{Fault, Place};
use motes_core::math::columns::reusable;
use motes_core::math::{round, seconds};
use motes_core::model::{Composition, Description, Model, Step, Timing};

use super::backlog::{Composer, Demand};
use super::health::Monitor;
use super::mapper::{Mapper, Reckoning};
use crate::damage::{Inspector, Row, Ruling};

/// The most transitions of a fixed-step model between two events.
const MAX_GAP: f64 = 1e6;
/// A robot may be carried while its wheels are still, so one in this many scans that are not due is held against the map.
const CAST_EVERY: u64 = 4;

fn nearest_step(start: i64, time: i64, step: f64) -> f64 {
    round(seconds(time.saturating_sub(start)) / step)
}

pub(super) enum Action<'a, Input, Observation> {
    Wait,
    /// A control that applies from now, and for an increment ends at this time.
    Control(&'a Input, i64),
    Read(&'a Observation),
}

impl<Input, Observation> Clone for Action<'_, Input, Observation> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Input, Observation> Copy for Action<'_, Input, Observation> {}

/// Where a value came from.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    /// Zero if it came from no file.
    pub line: u64,
    /// Whether it only repeats the sensor's last reading, and is to be watched but not fused.
    pub is_echo: bool,
    /// Whether it is for the mapper alone.
    pub is_withheld: bool,
}

/// What a clock drives.
pub(super) struct Driven<M: Model> {
    pub(super) estimator: Estimator<M>,
    pub(super) mapper: Option<Box<dyn Mapper<M>>>,

    /// Room for a control that has gone stale.
    pub(super) stale: M::Input,
    pub(super) composer: Composer<M::Input>,
}

impl<M: Model> Driven<M> {
    /// The filter's estimate at a clock's time. Unless it is to be `whole`, only the diagonal of its covariance may be right.
    pub(super) fn estimate(
        &mut self,
        description: &Description,
        clock: &Clock<M::Input>,
        whole: bool,
    ) -> &Estimate {
        match self.composer.estimate(
            (&mut self.estimator, description),
            &clock.backlog,
            clock.seconds(),
        ) {
            Some(estimate) => estimate,
            None if whole => self.estimator.estimate(),
            None => self.estimator.spreads(),
        }
    }

    /// Brings the filter itself up to a clock's time.
    pub(super) fn catch_up(&mut self, clock: &mut Clock<M::Input>) -> Result<()> {
        let time = clock.seconds();
        self.composer.catch_up(&mut self.estimator, &mut clock.backlog, time)
    }

    /// Call when the filter's belief and the clock have been replaced.
    pub(super) fn rejoin(&mut self, clock: &Clock<M::Input>) {
        self.composer.forget();
        self.estimator.lag_by(clock.backlog);
    }
}

reusable! {
    /// All that a tracker remembers beside its filter's belief.
    pub(super) struct Clock<Input> {
        /// The start and the present, once there has been an event.
        pub(super) span: Option<(i64, i64)>,
        pub(super) control: Input,
        /// The stretch of time that the control describes.
        pub(super) interval: (i64, i64),
        /// The distance and turn since each sensor was last used.
        pub(super) travel: Vec<[f64; 2]>,
        pub(super) monitor: Monitor,
        pub(super) inspector: Inspector,
        pub(super) reckoning: Reckoning,
        /// The steps that it has been through, and its filter has not.
        pub(super) backlog: Composition,
    }
}

impl<Input: Clone> Clock<Input> {
    pub(super) fn new(description: &Description, start: Option<i64>, control: Input) -> Self {
        let travel = vec![[f64::INFINITY; 2]; description.sensors.len()];
        Self {
            span: start.map(|start| (start, start)),
            control,
            interval: (0, 0),
            travel,
            monitor: Monitor::new(description),
            inspector: Inspector::new(description),
            reckoning: Reckoning::default(),
            backlog: Composition::default(),
        }
    }

    pub(super) fn now(&self) -> Option<i64> {
        self.span.map(|span| span.1)
    }

    fn seconds(&self) -> f64 {
        seconds(self.now().unwrap_or(0))
    }

    /// The number of steps to a time, the length of each, and the end of the last in seconds.
    pub(super) fn steps(&self, description: &Description, time: i64) -> (f64, f64, f64) {
        let (start, now) = self.span.unwrap_or((time, time));
        description.steps(start, now, time)
    }

    /// The part of the present increment that falls between now and this time.
    fn covered(&self, place: impl Fn(i64) -> i64, now: i64, time: i64) -> f64 {
        let (from, until) = (place(self.interval.0), place(self.interval.1));
        place(time).min(until).saturating_sub(place(now).max(from)).max(0) as f64
            / until.saturating_sub(from).max(1) as f64
    }

    #[inline(never)]
    pub(super) fn apply<M: Model<Input = Input>>(
        &mut self,
        driven: &mut Driven<M>,
        description: &Description,
        time: i64,
        action: Action<Input, M::Observation>,
        origin: Origin,
    ) -> Result<Report> {
        let Driven { estimator, mapper, stale, composer } = driven;
        let (start, now) = self.span.unwrap_or((time, time));
        let (count, dt, end) = self.steps(description, time);
        require(count <= MAX_GAP, "a gap", "at most a million of the model's steps")?;
        // A fixed-step model moves only in whole steps, so an increment is shared among those.
        let position = |time: i64| {
            description.fixed_step.map_or(time, |step| nearest_step(start, time, step) as i64)
        };
        let is_increment = description.timing == Timing::Increment;
        if let (Action::Control(_, until), true, Some(_)) =
            (action, is_increment, description.fixed_step)
        {
            require(
                position(until) > position(time),
                "an increment",
                "at least one fixed step long",
            )?;
        }
        let share =
            if is_increment { self.covered(position, now, time) / count.max(1.0) } else { 1.0 };
        let plain = Step::new(end, dt, &self.control).part(share);
        let (mut step, mut is_doubted) = (plain, false);
        if let Some(amounts) = self.inspector.doubts(description, now, time).filter(|_| dt > 0.0) {
            stale.clone_from(&self.control);
            let offered = estimator.model().offers();
            let values = offered.control_mut(stale);
            self.inspector.stop_stale(description, (now, time), values);
            // Past the end of an increment nothing is travelled, but the doubt still has to act.
            if is_increment && share == 0.0 && !values.is_empty() {
                values.fill(0.0);
                step.share = 1.0;
            }
            let length =
                if is_increment { step.share } else { dt } * motes_core::math::sqrt(count.max(1.0));
            offered
                .doubts_mut(stale)
                .iter_mut()
                .zip(amounts)
                .for_each(|(doubt, amount)| *doubt = amount / length);
            (step.input, is_doubted) = (stale, true);
        }
        let model = estimator.model();
        let spaced = description.sensors.iter().any(|sensor| sensor.spacing.is_some());
        let moved = if spaced {
            model.offers().travel(&step).map(|part| count.max(1.0) * part.abs())
        } else {
            [0.0; 2]
        };
        let place = Place { time, line: origin.line };
        let (mut reading, mut is_withheld, mut reckoning) = (None, false, self.reckoning);
        if let Action::Read(observation) = action {
            let sensor = model.source(observation)?;
            is_withheld = description.sensor(sensor)?.is_withheld || origin.is_withheld;
            let values = model.offers().reading(observation);
            let is_blank =
                model.offers().scan(observation).is_some_and(|scan| scan.finder.is_blank(scan));
            let is_near = |least: [f64; 2]| {
                (0..2).all(|part| self.travel[sensor][part] + moved[part] < least[part])
            };
            let is_due = if origin.is_echo {
                self.inspector.is_held_too_long(sensor, time)
            } else {
                !description.sensors[sensor].spacing.is_some_and(is_near)
            };
            let is_cast = description.sensors[sensor].is_scan
                && !is_withheld
                && self.monitor.sensors[sensor].counts.skipped.is_multiple_of(CAST_EVERY);
            let is_due = is_due
                || is_cast && !origin.is_echo && moved[1] < 0.01 && {
                    let estimate =
                        composer.estimate((estimator, description), &self.backlog, seconds(now));
                    estimator.is_contradicted_by(observation, estimate)
                };
            reading = Some((
                observation,
                Row { sensor, place, values, is_blank, is_echo: origin.is_echo },
                is_due,
            ));
        }

        let demand = match reading {
            Some((_, row, true)) if description.sensors[row.sensor].is_scan => Demand::Itself,
            _ if is_doubted => Demand::Itself,
            Some((.., true)) => Demand::Reading,
            _ => Demand::Nothing,
        };
        let (step, backlog) = composer.admit(estimator, &mut self.backlog, step, demand)?;

        let mut take = |time: f64, reading: Option<(&M::Observation, Row, bool)>| {
            if let Some(mapper) = mapper.as_mut().filter(|_| dt > 0.0) {
                mapper.reckon(
                    estimator,
                    &Step::new(time, step.dt, step.input).part(step.share),
                    &mut reckoning,
                );
            }
            let mut attempt = |step: &Step<Input>| {
                let step = Step::new(time, step.dt, step.input).part(step.share);
                Ok(match reading {
                    Some((_, row, true)) if is_withheld => {
                        estimator.advance(Some(&step), None)?;
                        let mut report = Report::unused(row.sensor, Outcome::Fused);
                        let ruling = self.inspector.judge(description, &row, &report);
                        if matches!(ruling, Ruling::LeaveOut(_) | Ruling::Ignore) {
                            (report.outcome, report.intervention) =
                                (Outcome::Skipped, Some(Intervention::LeftOut));
                        }
                        (report, ruling)
                    }
                    Some((observation, row, true)) => {
                        read(estimator, &step, observation, &|report| {
                            self.inspector.judge(description, &row, report)
                        })?
                    }
                    Some((_, row, false)) => {
                        estimator.advance(Some(&step), None)?;
                        (Report::unused(row.sensor, Outcome::Skipped), Ruling::Use)
                    }
                    None => (estimator.advance(Some(&step), None)?, Ruling::Use),
                })
            };
            // Doubt can take a control out of the range that a model allows, and then the step is made without it.
            match attempt(&step) {
                Err(Error::InvalidState { .. } | Error::Model(_)) if is_doubted => attempt(&plain),
                done => done,
            }
        };
        for remaining in (1..count as usize).rev() {
            take(end - remaining as f64 * dt, None)?;
        }
        let is_idle = step.dt == 0.0 && reading.is_none();
        let (report, ruling) =
            if is_idle { (Report::default(), Ruling::Use) } else { take(end, reading)? };
        self.backlog = backlog;
        estimator.lag_by(backlog);
        // An increment that has no time left is travelled at once.
        let sudden = match action {
            Action::Control(input, until) if is_increment && until == time => Some(input),
            _ => None,
        };
        if let Some(input) = sudden {
            composer.catch_up(estimator, &mut self.backlog, end)?;
            let step = Step::new(end, 1e-9, input);
            mapper.iter_mut().for_each(|mapper| mapper.reckon(estimator, &step, &mut reckoning));
            estimator.advance(Some(&step), None)?;
        }
        self.reckoning = reckoning;
        self.inspector.pass_time(now, time);
        self.travel
            .iter_mut()
            .for_each(|travel| *travel = [travel[0] + moved[0], travel[1] + moved[1]]);
        if let Some((_, row, is_due)) = reading {
            self.inspector.reading(description, &row, is_due.then_some(&report), ruling);
            if is_due && report.intervention != Some(Intervention::LeftOut) {
                // A cloud that has only been scattered needs the very next reading.
                let scattered = matches!(report.outcome, Outcome::Located | Outcome::Recovered);
                self.travel[row.sensor] = [if scattered { f64::INFINITY } else { 0.0 }; 2];
            }
            if !(row.is_echo || is_withheld && report.outcome == Outcome::Fused) {
                let gains =
                    if description.sensors[row.sensor].is_loose { &[] } else { estimator.gains() };
                self.monitor.record(time, &report, gains);
            }
        }
        if let (Action::Control(control, until), None) = (action, sudden) {
            let model = estimator.model();
            let given = model.offers().control(control);
            if given.iter().any(|value| value.is_nan()) {
                let held = model.offers().control_mut(&mut self.control);
                held.iter_mut()
                    .zip(given)
                    .filter(|pair| !pair.1.is_nan())
                    .for_each(|(held, given)| *held = *given);
            } else {
                self.control.clone_from(control);
            }
            self.interval = (time, until);
            self.inspector.control(description, place, until, given);
        }

        self.span = Some((start, time));
        Ok(report)
    }
}

/// Takes a step and scores a reading at its end, which is then fused or not as `judge` rules.
fn read<M: Model>(
    estimator: &mut Estimator<M>,
    step: &Step<M::Input>,
    observation: &M::Observation,
    judge: &dyn Fn(&Report) -> Ruling,
) -> Result<(Report, Ruling)> {
    let mut ruling = Ruling::Use;
    let mut report = estimator.advance_if(Some(step), observation, &mut |report| {
        ruling = judge(report);
        matches!(ruling, Ruling::Use | Ruling::UseDespite(_))
    })?;
    match ruling {
        Ruling::Use | Ruling::UseDespite(_) => {}
        Ruling::Widen(widening) => {
            estimator.widen(widening)?;
            report = estimator.advance(Some(step), Some(observation))?;
            report.intervention = Some(Intervention::Widened(widening));
        }
        Ruling::LeaveOut(_) | Ruling::Ignore => {
            estimator.advance(Some(step), None)?;
            let is_wild = ruling == Ruling::LeaveOut(Fault::Wild);
            report.outcome = if is_wild { Outcome::Gated } else { Outcome::Skipped };
            report.outlier = is_wild;
            // A wild reading is left out of the estimate, but the model still has to answer for it.
            if !(is_wild && report.log_likelihood.is_finite()) {
                report.log_likelihood = 0.0;
            }
            report.ess = estimator.particles().map_or(0.0, |filter| filter.own_cloud().ess());
            report.intervention = Some(Intervention::LeftOut);
        }
    }
    Ok((report, ruling))
}
