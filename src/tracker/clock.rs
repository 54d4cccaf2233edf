//! Turns time-stamped events into a filter's steps.

use alloc::{vec, vec::Vec};

use super::estimator::Estimator;
use super::health::Monitor;
use crate::error::{Result, require};
use crate::filter::{Outcome, Report};
use crate::math::columns::reusable;
use crate::math::round;
use crate::model::{Description, Model, Step, Timing};

/// The most transitions of a fixed-step model between two events.
const MAX_GAP: f64 = 1e6;

pub(crate) fn seconds(nanoseconds: i64) -> f64 {
    nanoseconds as f64 / 1e9
}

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
        }
    }

    pub(super) fn now(&self) -> Option<i64> {
        self.span.map(|span| span.1)
    }

    /// The number of steps to a time, the length of each, and the end of the last in seconds.
    /// A fixed-step model takes an event at its nearest step.
    pub(super) fn steps(&self, description: &Description, time: i64) -> (f64, f64, f64) {
        let (start, now) = self.span.unwrap_or((time, time));
        let Some(step) = description.fixed_step else {
            return (1.0, seconds(time.saturating_sub(now)), seconds(time));
        };
        let [from, to] = [now, time].map(|time| nearest_step(start, time, step));
        (to - from, if to > from { step } else { 0.0 }, seconds(start) + to * step)
    }

    pub(super) fn apply<M: Model<Input = Input>>(
        &mut self,
        estimator: &mut Estimator<M>,
        description: &Description,
        time: i64,
        action: Action<Input, M::Observation>,
    ) -> Result<Report> {
        let (start, now) = self.span.unwrap_or((time, time));
        let (count, dt, end) = self.steps(description, time);
        require(count <= MAX_GAP, "a gap", "at most a million of the model's fixed steps")?;
        // A fixed-step model moves only in whole steps, so an increment is shared among those.
        let place = |time: i64| {
            description.fixed_step.map_or(time, |step| nearest_step(start, time, step) as i64)
        };
        if let (Action::Control(_, until), Timing::Increment, Some(_)) =
            (action, description.timing, description.fixed_step)
        {
            require(place(until) > place(time), "an increment", "at least one fixed step long")?;
        }
        let (from, until) = (place(self.interval.0), place(self.interval.1));
        let covered = place(time).min(until).saturating_sub(place(now).max(from)).max(0) as f64
            / until.saturating_sub(from).max(1) as f64;
        let share =
            if description.timing == Timing::Increment { covered / count.max(1.0) } else { 1.0 };
        let step = Step { dt, time: end, input: &self.control, share };
        let model = estimator.model();
        let spaced = (0..self.travel.len()).any(|sensor| model.spacing(sensor).is_some());
        let moved = if spaced {
            model.travel(&step).map(|part| count.max(1.0) * part.abs())
        } else {
            [0.0; 2]
        };
        let (mut reading, mut skipped) = (None, None);
        if let Action::Read(observation) = action {
            let sensor = model.source(observation)?;
            description.sensor(sensor)?;
            let is_near = |least: [f64; 2]| {
                (0..2).all(|part| self.travel[sensor][part] + moved[part] < least[part])
            };
            if model.spacing(sensor).is_some_and(is_near) {
                skipped = Some(sensor)
            } else {
                reading = Some(observation)
            }
        }
        for remaining in (1..count as usize).rev() {
            estimator.advance(Some(&Step { time: end - remaining as f64 * dt, ..step }), None)?;
        }
        let mut report = estimator.advance(Some(&step), reading)?;
        self.travel
            .iter_mut()
            .for_each(|travel| *travel = [travel[0] + moved[0], travel[1] + moved[1]]);
        if let Some(sensor) = skipped {
            report = Report { outcome: Outcome::Skipped, ..Report::new(sensor) };
        } else if reading.is_some() {
            // A cloud that has only been scattered needs the very next reading.
            let scattered = matches!(report.outcome, Outcome::Located | Outcome::Recovered);
            self.travel[report.sensor] = [if scattered { f64::INFINITY } else { 0.0 }; 2];
        }
        match action {
            Action::Read(_) => self.monitor.record(time, &report, estimator.gains()),
            Action::Control(control, until) => {
                self.control.clone_from(control);
                self.interval = (time, until);
            }
            Action::Wait => {}
        }
        self.span = Some((start, time));
        Ok(report)
    }
}
