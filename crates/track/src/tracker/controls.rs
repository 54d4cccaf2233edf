//! How a tracker takes a control: placing it in time, and dealing with one that repeats or leaps.

use alloc::format;

use motes_core::error::{Error, Result, require};
use motes_core::filter::{Outcome, Report};
use motes_core::health::{Fault, Place};
use motes_core::math::seconds;
use motes_core::model::{Model, Timing};
use motes_core::suggest::hint;

use super::clock::{Action, Origin};
use super::online::Tracker;
use super::rewind::Run;
use crate::damage::{Intake, Screening};

#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Supply<'a> {
    /// The control has just been made, so its stamp is the present.
    Arrived,
    /// It comes from a log, with the values of the row after it if there is one. A control that describes
    /// the time before its stamp then leaves the clock where that time begins, and needs no rewind.
    ReadAhead(Option<&'a [f64]>),
}

/// Whether a control gives some of its columns, and leaves the others NaN.
pub(super) fn is_partial(values: &[f64]) -> bool {
    values.iter().any(|value| value.is_finite()) && !values.iter().any(|value| value.is_infinite())
}

impl<M: Model> Tracker<M> {
    /// Takes some of a control's columns by name, and leaves the others as they are: the speed from the
    /// wheels, say, and the turn rate from a gyro at another rate. The model has to show its [`Values`](motes_core::model::Values).
    ///
    /// # Errors
    /// A name is unknown, a value is not finite, or the motion's controls do not hold from their stamp.
    pub fn push_inputs(&mut self, time: i64, inputs: &[(&str, f64)]) -> Result<Report> {
        let is_held = self.description.timing == Timing::Held;
        require(
            is_held,
            "a motion with several sources",
            "one whose controls hold from their stamp",
        )?;
        require(inputs.iter().all(|(_, value)| value.is_finite()), "an input", "a finite number")?;
        let names = || self.description.controls.iter().map(|column| column.name.as_str());
        let Some(mut control) = self.partial.take() else {
            return Err(Error::Unsupported("this tracker has no room for inputs"));
        };
        let values = self.model().offers().control_mut(&mut control);
        values.fill(f64::NAN);
        let arranged = inputs.iter().try_for_each(|&(name, value)| {
            let unknown = || {
                Error::model(
                    "motion",
                    None,
                    format!("there is no column `{name}`{}", hint(name, names())),
                )
            };
            values[names().position(|known| known == name).ok_or_else(unknown)?] = value;
            Ok(())
        });
        let taken = arranged
            .and_then(|()| self.take_inputs(Place { time, line: 0 }, &control, Supply::Arrived));
        self.partial = Some(control);
        taken
    }

    #[doc(hidden)]
    #[inline(never)]
    pub fn take_control(
        &mut self,
        place: Place,
        control: &M::Input,
        supply: Supply,
    ) -> Result<Report> {
        self.model().check_input(control)?;
        self.take_checked(place, control, supply)
    }

    /// Takes a held control in which NaN leaves a column as it was. A row that is read ahead has only the
    /// columns that are given.
    #[doc(hidden)]
    #[inline(never)]
    pub fn take_inputs(
        &mut self,
        place: Place,
        control: &M::Input,
        supply: Supply,
    ) -> Result<Report> {
        let values = self.model().offers().control(control);
        require(is_partial(values), "an input", "a finite number")?;
        self.take_checked(place, control, supply)
    }

    fn take_checked(&mut self, place: Place, control: &M::Input, supply: Supply) -> Result<Report> {
        let place =
            Place { time: self.follow_clock(self.description.sensors.len(), place), ..place };
        self.check_gap(place.time)?;
        let is_taken =
            self.despite_leap(place.time, |tracker| tracker.place_control(place, control, supply))?;
        let is_whole = self.model().offers().control(control).iter().all(|value| !value.is_nan());
        if is_whole && matches!(supply, Supply::Arrived) && place.time >= self.reach() {
            self.intake.watch_order(place);
        }
        Ok(Report::unused(
            self.description.sensors.len(),
            if is_taken { Outcome::Fused } else { Outcome::Late },
        ))
    }

    fn place_control(&mut self, place: Place, control: &M::Input, supply: Supply) -> Result<bool> {
        let time = place.time;
        let is_held = self.description.timing == Timing::Held;
        if time < if is_held { self.reach() } else { self.arrivals.stamp.unwrap_or(i64::MIN) } {
            self.refuse_late(self.description.sensors.len(), place);
            return Ok(false);
        }
        let shares_stamp =
            self.description.timing == Timing::Increment && self.arrivals.stamp == Some(time);
        let values = self.model().offers().control(control);
        let is_copy =
            shares_stamp && values == self.model().offers().control(&self.arrivals.control);
        if is_copy
            && values.iter().any(|&value| value != 0.0)
            && (self.description.cumulative || self.intake.seldom_repeats())
        {
            // A total that is logged twice adds nothing, so no harm was done.
            if !self.description.cumulative {
                self.intake.note_motion(Fault::Duplicate, place);
            }
            return Ok(true);
        }
        let start = self.arrivals.covered.or(self.clock.span.map(|span| span.0));
        let from = if is_held { time } else { start.unwrap_or(time).max(self.reach()) };
        // The first control describes no time unless the start came before it. A first total is only an origin,
        // and an IMU that has to be levelled waits for its rows.
        if is_held
            || self.arrivals.stamp.is_some()
            || from < time && !self.description.cumulative && self.description.levels().is_none()
        {
            self.increment.clone_from(control);
            self.driven.estimator.model().complete_control(&mut self.increment);
            if self.description.cumulative {
                self.driven
                    .estimator
                    .model()
                    .difference(&self.arrivals.control, &mut self.increment);
            }
            self.apply_control(place, from, supply)?;
            if shares_stamp
                && !self.description.cumulative
                && values.iter().any(|&value| value != 0.0)
            {
                self.intake.note_motion(Fault::SharedStamp, place);
            }
        } else if matches!(supply, Supply::Arrived) && time >= self.reach() {
            self.submit(
                self.description.sensors.len(),
                &[(time, Action::Wait)],
                Origin::default(),
            )?;
        }
        if !is_held {
            self.arrivals.stamp = Some(time);
            self.arrivals.covered = Some(time.max(from));
            self.arrivals.control.clone_from(control);
        }
        Ok(true)
    }

    /// Screens the control that waits in `increment`, and applies it from this time.
    fn apply_control(&mut self, place: Place, from: i64, supply: Supply) -> Result<()> {
        let description = &self.description;
        let model = self.driven.estimator.model();
        let values = model.offers().control_mut(&mut self.increment);
        // Damage to a control that comes in parts is put down to its first column.
        let input = values
            .iter()
            .position(|value| !value.is_nan())
            .filter(|_| values.iter().any(|value| value.is_nan()));
        let earlier_spike = self.intake.spike_before(description, values);
        let mut screening = self.intake.screen(description, place.time, values);
        let mut fault = None;
        if let (Screening::Suspect(column), Supply::ReadAhead(Some(next))) = (screening, supply)
            && !description.cumulative
            && description.controls[column].quantity.is_some()
            && Intake::falls_back(
                values[column],
                next[values[..column].iter().filter(|value| !value.is_nan()).count()],
            )
        {
            screening = Screening::Impossible;
        }
        if screening == Screening::Impossible {
            self.intake.mend(
                description,
                seconds(place.time.saturating_sub(self.intake.stamp)),
                values,
            );
            fault = Some(if description.cumulative { Fault::Reset } else { Fault::Spike });
        }
        self.submit_control(false, place, from, matches!(supply, Supply::Arrived))?;
        if let Some((spike, is_known)) = earlier_spike {
            let can_mend = is_known && self.history.is_some() && spike.from >= self.reach();
            let is_mended = can_mend && self.replace_spike(spike.place, spike.from).is_ok();
            self.intake.note_input(
                input,
                if is_mended { Fault::Spike } else { Fault::SpikeUsed },
                spike.place,
            );
        }
        if let Some(fault) = fault {
            self.intake.note_input(input, fault, place);
        }
        let values = self.driven.estimator.model().offers().control(&self.increment);
        self.intake.observe(&self.description, place, from, values, screening);
        Ok(())
    }

    /// A later control for the same time takes the place of an earlier one.
    fn replace_spike(&mut self, place: Place, from: i64) -> Result<Report> {
        self.mended.clone_from(&self.increment);
        let values = self.driven.estimator.model().offers().control_mut(&mut self.mended);
        self.intake.mend(&self.description, seconds(place.time.saturating_sub(from)), values);
        self.submit_control(true, place, from, false)
    }

    /// Submits `mended` or `increment`. If it has `arrived`, the clock goes on to its stamp.
    fn submit_control(
        &mut self,
        is_mended: bool,
        place: Place,
        from: i64,
        arrived: bool,
    ) -> Result<Report> {
        let Self { driven, description, clock, history, spare, intake, increment, mended, .. } =
            self;
        let control = if is_mended { &*mended } else { &*increment };
        let until = place.time.max(from);
        let origin = Origin { line: place.line, ..Origin::default() };
        let now = clock.now();
        let reached = if arrived { until } else { from };
        let before_leap = intake.timeline.before_leap(now, reached);
        let is_held = description.timing == Timing::Held;
        let source = description.sensors.len();
        let mut run = Run { driven, description, clock, history };
        let mut events = [(from, Action::Control(control, until)), (until, Action::Wait)];
        let count = if reached > from { 2 } else { 1 };
        let mut report = run.submit(&events[..count], origin, before_leap, spare.as_mut());
        // A held control that the model cannot run would block every later one, so this takes over from it now.
        if let (Err(Error::InvalidState { .. }), Some(now), true) =
            (&report, now, is_held && spare.is_some())
        {
            events[0].0 = now.min(from);
            report = run.submit(&events, origin, before_leap, spare.as_mut()).or(report);
        }
        if report.is_ok() && !is_mended {
            intake.timeline.accept(source, now, Place { time: reached, ..place });
        }
        report
    }
}
