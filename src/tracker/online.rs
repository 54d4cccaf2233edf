//! The tracker's verbs.

use alloc::vec::Vec;

use super::clock::{Action, Clock};
use super::estimator::Estimator;
use super::history::{History, Snapshot};
use super::{Counts, Health, TrackerBuilder};
use crate::cloud::Estimate;
use crate::error::{Result, require};
use crate::filter::{FilterBuilder, Outcome, ParticleFilter, Report, UnscentedFilter};
use crate::math::columns::reusable;
use crate::model::{Component, Description, Model, Timing};

reusable! {
    /// What has arrived, which a rewind does not undo.
    pub(super) struct Arrivals<Input> {
        /// The stamp of the last control that describes the time before it.
        pub(super) stamp: Option<i64>,
        /// The end of the time that it describes: later than its stamp only if it had no time left.
        pub(super) covered: Option<i64>,
        /// That control as it came.
        pub(super) control: Input,
        /// For each sensor, then for the controls.
        pub(super) late: Vec<u64>,
    }
}

/// A filter with a clock: push time-stamped controls and readings as they come.
///
/// Times are whole nanoseconds, from any origin. Once built, it does not allocate to take a value or
/// to give an estimate, and a call that fails leaves it as it was.
///
/// ```
/// use motes::{EquationModel, ParticleFilter, Tracker};
///
/// let model = EquationModel::builder()
///     .set("initial.level", "normal(0, 1)")
///     .set("motion.equations", "level = normal(level, sqrt(dt))")
///     .set("sensors.gauge.equations", "depth ~ normal(level, 1)")
///     .build()?;
/// let filter = ParticleFilter::builder(model.clone()).particles(20_000);
/// let mut tracker = Tracker::builder(filter).start_time(0).window(1.5).build()?;
///
/// let reading = model.reading("gauge", &[("depth", 0.4)])?;
/// tracker.push_reading(2_000_000_000, &reading)?;
/// tracker.push_reading(1_000_000_000, &reading)?; // late, and fused at its own time
/// assert!((tracker.estimate().covariance()[0] - 0.625).abs() < 0.03);
/// # Ok::<(), motes::Error>(())
/// ```
pub struct Tracker<M: Model> {
    pub(crate) estimator: Estimator<M>,
    pub(crate) description: Description,
    pub(super) clock: Clock<M::Input>,
    pub(super) arrivals: Arrivals<M::Input>,
    pub(super) history: Option<History<M::Input, M::Observation>>,
    /// For looking ahead, and for undoing a change of several steps.
    pub(super) spare: Option<Snapshot<M::Input, M::Observation>>,
    pub(super) max_gap: f64,
    pub(super) increment: M::Input,
    pub(super) ahead: Estimate,
    /// Which components were uncertain at the start.
    pub(super) uncertain: Vec<bool>,
    /// Tells this model and its settings from others, in a checkpoint.
    #[cfg(feature = "scenario")]
    pub(crate) identity: super::checkpoint::Identity,
    pub(crate) typed_errors: bool,
    /// The most particles that the cloud holds; 0 for an unscented filter.
    #[cfg(feature = "scenario")]
    pub(super) particles: usize,
}

impl<M: Model> Tracker<M> {
    /// Starts setting up a tracker round a particle filter.
    pub fn builder(filter: FilterBuilder<M>) -> TrackerBuilder<M> {
        TrackerBuilder::new(filter.build().map(|filter| Estimator::Particle(filter.into())))
    }

    /// Starts setting up a tracker round an unscented filter.
    pub fn unscented(model: M) -> TrackerBuilder<M> {
        TrackerBuilder::new(
            UnscentedFilter::new(model).map(|filter| Estimator::Unscented(filter.into())),
        )
    }

    /// Takes a control, which the model's [`Timing`] places in time. Returns false if it came too late.
    ///
    /// # Errors
    /// The control, or a state that the model makes of it, is not finite; or an increment ends at the
    /// same fixed step as the one before it.
    pub fn push_control(&mut self, time: i64, control: &M::Input) -> Result<bool> {
        self.take_control(time, control, true)
    }

    /// Unless it has `arrived`, a control that describes the time before its stamp leaves the clock
    /// where that time begins. A log can be read ahead like this, and never needs a rewind.
    pub(crate) fn take_control(
        &mut self,
        time: i64,
        control: &M::Input,
        arrived: bool,
    ) -> Result<bool> {
        self.model().check_input(control)?;
        self.check_gap(time)?;
        let (reach, held) = (self.reach(), self.description.timing == Timing::Held);
        if time < if held { reach } else { self.arrivals.stamp.unwrap_or(i64::MIN) } {
            self.arrivals.late[self.description.sensors.len()] += 1;
            return Ok(false);
        }
        if held {
            let taken = self.submit(time, Action::Control(control, time));
            // A control that the model cannot run would block every later one, so this takes over from it now.
            if let (Err(crate::Error::InvalidState { .. }), Some(now), true) =
                (&taken, self.time(), self.spare.is_some())
            {
                return self.replace_control(now, time, control).or(taken.map(|_| true));
            }
            return taken.map(|_| true);
        }
        let mut until = time;
        let from =
            self.arrivals.covered.or(self.clock.span.map(|span| span.0)).unwrap_or(time).max(reach);
        // The first control describes no time unless the start came before it. A first pose is only an origin.
        if self.arrivals.stamp.is_some() || from < time && !self.description.cumulative {
            self.increment.clone_from(control);
            if self.description.cumulative {
                self.estimator.model().difference(&self.arrivals.control, &mut self.increment);
            }
            // An increment that has no time left still has to be travelled.
            until = time.max(from.saturating_add(1));
            self.take_increment(from, until, arrived)?;
        } else if arrived && time >= reach {
            self.submit(time, Action::Wait)?;
        }
        (self.arrivals.stamp, self.arrivals.covered) = (Some(time), Some(until));
        self.arrivals.control.clone_from(control);
        Ok(true)
    }

    fn replace_control(&mut self, now: i64, time: i64, control: &M::Input) -> Result<bool> {
        let Self { estimator, description, clock, history, spare, .. } = self;
        let events = [(now.min(time), Action::Control(control, time)), (time, Action::Wait)];
        Run { estimator, description, clock, history }.submit(&events, spare.as_mut()).map(|_| true)
    }

    /// Refuses a stamp so far ahead that taking it would make every sound one late.
    fn check_gap(&self, time: i64) -> Result<()> {
        let near =
            self.time().is_none_or(|now| super::seconds(time.saturating_sub(now)) <= self.max_gap);
        require(near, "a time", "at most `max_gap` after the latest")
    }

    /// Whether the controls so far describe all the time up to this.
    #[cfg(feature = "scenario")]
    pub(crate) fn covers(&self, time: i64) -> bool {
        self.arrivals.covered >= Some(time)
    }

    fn take_increment(&mut self, from: i64, until: i64, arrived: bool) -> Result<()> {
        let Self { estimator, description, clock, history, spare, increment, .. } = self;
        let mut run = Run { estimator, description, clock, history };
        let events = [(from, Action::Control(&*increment, until)), (until, Action::Wait)];
        run.submit(&events[..1 + usize::from(arrived)], spare.as_mut()).map(drop)
    }

    /// Takes a reading. One from before the window has the outcome [`Outcome::Late`].
    ///
    /// # Errors
    /// The reading does not fit its sensor, or the model gives a NaN for it.
    pub fn push_reading(&mut self, time: i64, reading: &M::Observation) -> Result<Report> {
        let sensor = self.model().source(reading)?;
        self.description.sensor(sensor)?;
        if time < self.reach() {
            self.arrivals.late[sensor] += 1;
            return Ok(Report { outcome: Outcome::Late, ..Report::new(sensor) });
        }
        self.submit(time, Action::Read(reading))
    }

    /// Lets time pass with nothing new. A time from before the window does nothing.
    ///
    /// # Errors
    /// The model produces a state that is not finite.
    pub fn advance_to(&mut self, time: i64) -> Result<()> {
        if time < self.reach() || Some(time) == self.time() {
            Ok(())
        } else {
            self.submit(time, Action::Wait).map(drop)
        }
    }

    fn reach(&self) -> i64 {
        self.time()
            .map_or(i64::MIN, |now| self.history.as_ref().map_or(now, |history| history.reach(now)))
    }

    fn submit(&mut self, time: i64, action: Action<M::Input, M::Observation>) -> Result<Report> {
        self.check_gap(time)?;
        let Self { estimator, description, clock, history, spare, .. } = self;
        Run { estimator, description, clock, history }.submit(&[(time, action)], spare.as_mut())
    }

    /// The mean and covariance at the latest time pushed.
    pub fn estimate(&mut self) -> &Estimate {
        self.estimator.estimate()
    }

    /// The estimate at a later time, under the present control. The tracker is not disturbed.
    ///
    /// # Errors
    /// The time is past, or the model produces a state that is not finite.
    pub fn estimate_at(&mut self, time: i64) -> Result<&Estimate> {
        require(
            self.time().is_none_or(|now| time >= now),
            "the time of an estimate",
            "the present or later",
        )?;
        let Self { estimator, description, clock, spare: Some(spare), ahead, .. } = self else {
            return Err(crate::Error::Unsupported("this tracker cannot look ahead"));
        };
        spare.take(estimator, clock);
        let moved = clock.apply(estimator, description, time, Action::Wait);
        ahead.clone_from(estimator.estimate());
        spare.restore(estimator, clock);
        moved.map(|_| &*ahead)
    }

    /// The latest time pushed, if any.
    pub fn time(&self) -> Option<i64> {
        self.clock.now()
    }

    /// The log-density of all readings so far.
    pub fn log_likelihood(&self) -> f64 {
        self.estimator.log_likelihood()
    }

    /// The particle filter inside, for its cloud, modes and quantiles; none for an unscented tracker.
    pub fn filter(&self) -> Option<&ParticleFilter<M>> {
        self.estimator.particles()
    }

    /// The model.
    pub fn model(&self) -> &M {
        self.estimator.model()
    }

    /// The state's components, in the order of estimates.
    pub fn components(&self) -> &[Component] {
        &self.description.components
    }

    /// What became of each sensor's readings.
    pub fn counts(&self) -> impl Iterator<Item = Counts> + '_ {
        self.clock
            .monitor
            .sensors
            .iter()
            .zip(&self.arrivals.late)
            .map(|(sensor, &late)| Counts { late, ..sensor.counts })
    }

    /// Whether the latest readings say that the filter is lost. It is cheap enough for every cycle.
    pub fn is_lost(&self) -> bool {
        self.clock.monitor.is_lost()
    }

    /// Whether to trust the track, judged from the readings alone. It allocates.
    pub fn health(&self) -> Health {
        super::findings::judge(self)
    }
}

/// The parts of a tracker that an event changes.
pub(super) struct Run<'a, M: Model> {
    pub(super) estimator: &'a mut Estimator<M>,
    pub(super) description: &'a Description,
    pub(super) clock: &'a mut Clock<M::Input>,
    pub(super) history: &'a mut Option<History<M::Input, M::Observation>>,
}

type Timed<'a, M> = (i64, Action<'a, <M as Model>::Input, <M as Model>::Observation>);

impl<M: Model> Run<'_, M> {
    /// Takes one or two events in rising order, or neither. Returns the report of the first.
    fn submit(
        &mut self,
        events: &[Timed<M>],
        spare: Option<&mut Snapshot<M::Input, M::Observation>>,
    ) -> Result<Report> {
        let Some(history) = self.history else {
            let several =
                events.len() > 1 || self.clock.steps(self.description, events[0].0).0 > 1.0;
            let mut spare = spare.filter(|_| several);
            spare.iter_mut().for_each(|spare| spare.take(self.estimator, self.clock));
            let mut apply = |(time, action): &Timed<M>| {
                self.clock.apply(self.estimator, self.description, *time, *action)
            };
            let report = apply(&events[0]).and_then(|report| {
                events[1..].iter().try_for_each(|event| apply(event).map(drop)).map(|()| report)
            });
            spare
                .iter()
                .filter(|_| report.is_err())
                .for_each(|spare| spare.restore(self.estimator, self.clock));
            return report;
        };
        let (applied, mut places) = (history.count, [0; 2]);
        for (place, (time, action)) in places.iter_mut().zip(events) {
            *place = history.insert(self.estimator.model(), *time, action);
        }
        let report = self.redo(places[0], places[0] < applied);
        if report.is_err() {
            self.history.iter_mut().for_each(|history| {
                places[..events.len()].iter().rev().for_each(|&place| history.remove(place))
            });
            self.redo(places[0], true)?;
        }
        self.history.iter_mut().for_each(|history| history.prune(self.estimator, self.clock));
        report
    }

    /// Applies the logged events from this place on, or from the snapshot before it.
    pub(super) fn redo(&mut self, place: usize, rewinds: bool) -> Result<Report> {
        let (Some(history), mut first, mut wanted) = (&mut *self.history, place, Report::default())
        else {
            return Ok(Report::default());
        };
        if rewinds {
            history.taken =
                history.snapshots[..history.taken].partition_point(|snapshot| snapshot.0 <= place);
            let (before, snapshot) = &history.snapshots[history.taken - 1];
            snapshot.restore(self.estimator, self.clock);
            first = *before;
        }
        for index in first..history.count {
            let event = &history.events[index];
            let report =
                self.clock.apply(self.estimator, self.description, event.time, event.action())?;
            if index == place {
                wanted = report;
            }
            history.snapshot_if_due(index + 1, self.estimator, self.clock);
        }
        Ok(wanted)
    }
}
