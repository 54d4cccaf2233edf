//! The tracker's verbs.

use alloc::vec::Vec;
use core::fmt;

use motes_core::cloud::Estimate;
use motes_core::error::{Result, require};
use motes_core::filter::{
    Estimator, FilterBuilder, KalmanFilter, KalmanMethod, Outcome, ParticleFilter, Report,
};
use motes_core::health::{Finding, Health, Ledger, Place, Verdict};
use motes_core::math::columns::reusable;
use motes_core::math::seconds;
use motes_core::model::{Component, Description, Model};

use super::clock::{Action, Clock, Driven, Origin};
use super::controls::Supply;
use super::history::{History, Snapshot};
use super::rewind::{Run, Timed};
use super::{Counts, TrackerBuilder};
use crate::damage::Intake;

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
    pub(super) driven: Driven<M>,
    #[doc(hidden)]
    pub description: Description,
    pub(super) clock: Clock<M::Input>,
    pub(super) arrivals: Arrivals<M::Input>,
    #[doc(hidden)]
    pub intake: Intake,
    /// What is wrong with the files behind the model, whatever is pushed.
    #[doc(hidden)]
    pub standing: Vec<Finding>,

    pub(super) history: Option<History<M::Input, M::Observation>>,
    /// For looking ahead, and for undoing a change of several steps.
    pub(super) spare: Option<Snapshot<M::Input, M::Observation>>,
    pub(super) max_gap: f64,
    /// Room for a control as it will be applied, and for one that replaces a spike.
    pub(super) increment: M::Input,
    pub(super) mended: M::Input,
    /// Room for a control that is given in part, which is lent out for the push.
    pub(super) partial: Option<M::Input>,
    pub(super) ahead: Estimate,
    /// Each component's standard deviation at the start, or zero if it was certain.
    pub(super) first_sds: Vec<f64>,
    /// Tells this model and its settings from others, in a checkpoint.
    #[cfg(feature = "checkpoint")]
    pub identity: super::checkpoint::Identity,
    /// The most particles that the cloud holds; 0 for an unscented filter.
    #[cfg(feature = "checkpoint")]
    pub(super) particles: usize,
}

impl<M: Model> fmt::Debug for Tracker<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tracker")
            .field("time", &self.time())
            .field("filter", &self.driven.estimator)
            .field("counts", &self.counts().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}

impl<M: Model> Tracker<M> {
    /// Starts setting up a tracker round a particle filter.
    pub fn builder(filter: FilterBuilder<M>) -> TrackerBuilder<M> {
        TrackerBuilder::new(filter.build().map(|filter| Estimator::Particle(filter.into())))
    }

    /// Starts setting up a tracker round a Kalman filter.
    pub fn kalman(model: M, method: KalmanMethod) -> TrackerBuilder<M> {
        TrackerBuilder::new(
            KalmanFilter::new(model, method).map(|filter| Estimator::Kalman(filter.into())),
        )
    }

    /// Starts setting up a tracker round an [unscented](KalmanMethod::Unscented) Kalman filter.
    pub fn unscented(model: M) -> TrackerBuilder<M> {
        Self::kalman(model, KalmanMethod::Unscented)
    }

    /// Starts setting up a tracker round an [extended](KalmanMethod::Extended) Kalman filter.
    pub fn extended(model: M) -> TrackerBuilder<M> {
        Self::kalman(model, KalmanMethod::Extended)
    }

    /// Takes a control, which the model's [`Timing`](motes_core::model::Timing) places in time. One that came too late has
    /// the outcome [`Outcome::Late`], and any other [`Outcome::Fused`].
    ///
    /// # Errors
    /// The control, or a state that the model makes of it, is not finite; or an increment ends at the
    /// same fixed step as the one before it.
    pub fn push_control(&mut self, time: i64, control: &M::Input) -> Result<Report> {
        self.take_control(Place { time, line: 0 }, control, Supply::Arrived)
    }

    /// Refuses a stamp so far ahead that taking it would make every sound one late.
    pub(super) fn check_gap(&mut self, time: i64) -> Result<()> {
        let near =
            self.clock.now().is_none_or(|now| seconds(time.saturating_sub(now)) <= self.max_gap);
        require(
            near || self.intake.timeline.believes(time, self.max_gap),
            "a time",
            "at most `max_gap` after the latest",
        )
    }

    /// A stamp on the tracker's own clock, which differs from the caller's once that has been set back.
    pub(super) fn own_time(&self, time: i64) -> i64 {
        time.saturating_add(self.intake.timeline.shift)
    }

    /// The same for a value from a source, which may be the one to show that.
    pub(super) fn follow_clock(&mut self, source: usize, place: Place) -> i64 {
        let window = [self.clock.now().unwrap_or(place.time), self.reach()];
        self.intake.timeline.place(source, place, window, &mut self.intake.ledgers[source])
    }

    /// Whether the controls so far describe all the time up to this.
    #[cfg(feature = "checkpoint")]
    #[doc(hidden)]
    pub fn covers(&self, time: i64) -> bool {
        self.arrivals.covered >= Some(time)
    }

    /// Takes a reading. One from before the window has the outcome [`Outcome::Late`].
    ///
    /// # Errors
    /// The reading does not fit its sensor, or the model gives a NaN for it.
    pub fn push_reading(&mut self, time: i64, reading: &M::Observation) -> Result<Report> {
        self.take_reading(time, reading, Origin::default())
    }

    #[doc(hidden)]
    #[inline(never)]
    pub fn take_reading(
        &mut self,
        time: i64,
        reading: &M::Observation,
        origin: Origin,
    ) -> Result<Report> {
        let sensor = self.model().source(reading)?;
        let (columns, values) =
            (&self.description.sensor(sensor)?.columns, self.model().offers().reading(reading));
        require(
            values.is_empty() || values.len() >= columns.len(),
            "a reading's values",
            "one for each of its sensor's columns",
        )?;
        let time = self.follow_clock(sensor, Place { time, line: origin.line });
        self.despite_leap(time, |tracker| {
            if time < tracker.reach() {
                tracker.refuse_late(sensor, Place { time, line: origin.line });
                return Ok(Report::unused(sensor, Outcome::Late));
            }
            let is_withheld = tracker.mapper().is_some_and(|mapper| mapper.withholds(sensor));
            let report = tracker.submit(
                sensor,
                &[(time, Action::Read(reading))],
                Origin { is_withheld, ..origin },
            )?;
            tracker.map(time, reading, report, is_withheld)
        })
    }

    pub(super) fn refuse_late(&mut self, source: usize, place: Place) {
        self.arrivals.late[source] = self.arrivals.late[source].saturating_add(1);
        let latest = if source < self.description.sensors.len() {
            self.clock.inspector.last_heard(source)
        } else {
            self.arrivals.stamp.or((self.intake.controls > 0).then_some(self.intake.stamp))
        };
        let now = self.clock.now().unwrap_or(place.time);
        self.intake.timeline.refuse_late(
            source,
            place,
            (now, latest),
            &mut self.intake.ledgers[source],
        );
    }

    /// Lets time pass with nothing new. A time from before the window does nothing.
    ///
    /// # Errors
    /// The model produces a state that is not finite.
    #[inline(never)]
    pub fn advance_to(&mut self, time: i64) -> Result<()> {
        let time = self.own_time(time);
        self.despite_leap(time, |tracker| {
            if time < tracker.reach() || Some(time) == tracker.clock.now() {
                return Ok(());
            }
            tracker
                .submit(
                    tracker.description.sensors.len(),
                    &[(time, Action::Wait)],
                    Origin::default(),
                )
                .map(drop)
        })
    }

    pub(super) fn reach(&self) -> i64 {
        self.clock
            .now()
            .map_or(i64::MIN, |now| self.history.as_ref().map_or(now, |history| history.reach(now)))
    }

    /// Takes one or two events in rising order from a source, or neither. Returns the report of the first.
    pub(super) fn submit(
        &mut self,
        source: usize,
        events: &[Timed<M>],
        origin: Origin,
    ) -> Result<Report> {
        let time = events[events.len() - 1].0;
        self.check_gap(time)?;
        let Self { driven, description, clock, history, spare, intake, .. } = self;
        let now = clock.now();
        let before_leap = intake.timeline.before_leap(now, time);
        let report = Run { driven, description, clock, history }.submit(
            events,
            origin,
            before_leap,
            spare.as_mut(),
        )?;
        intake.timeline.accept(source, now, Place { time, line: origin.line });
        Ok(report)
    }

    #[cfg(feature = "checkpoint")]
    #[doc(hidden)]
    pub fn estimator(&self) -> &Estimator<M> {
        &self.driven.estimator
    }

    #[cfg(feature = "checkpoint")]
    #[doc(hidden)]
    pub fn estimator_mut(&mut self) -> &mut Estimator<M> {
        &mut self.driven.estimator
    }

    /// The mean and covariance at the latest time pushed.
    #[inline(never)]
    pub fn estimate(&mut self) -> &Estimate {
        let Some(mapper) = &self.driven.mapper else {
            return self.driven.estimate(&self.description, &self.clock, true);
        };
        self.ahead.clone_from(self.driven.estimator.estimate());
        mapper.locate(self.clock.reckoning, &mut self.ahead);
        &self.ahead
    }

    /// The filter's own estimate, of whose covariance only the diagonal may be right.
    #[doc(hidden)]
    #[inline(never)]
    pub fn spreads(&mut self) -> &Estimate {
        self.driven.estimate(&self.description, &self.clock, false)
    }

    /// The latest time pushed, if any.
    pub fn time(&self) -> Option<i64> {
        self.clock.now().map(|now| now.saturating_sub(self.intake.timeline.shift))
    }

    /// The log-density of all readings so far.
    pub fn log_likelihood(&self) -> f64 {
        self.driven.estimator.log_likelihood()
            + self.mapper().map_or(0.0, |mapper| mapper.log_likelihood())
    }

    /// The particle filter inside, for its cloud, modes and quantiles; none for an unscented tracker.
    pub fn filter(&self) -> Option<&ParticleFilter<M>> {
        self.driven.estimator.particles()
    }

    /// The model.
    pub fn model(&self) -> &M {
        self.driven.estimator.model()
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

    /// Whether the latest readings say that the filter is lost, or none has located it yet. It is cheap enough
    /// for every cycle.
    pub fn is_lost(&self) -> bool {
        self.clock.monitor.is_lost() || !self.is_located()
    }

    /// False while an unknown start waits for a reading that locates it.
    pub fn is_located(&self) -> bool {
        self.driven.estimator.is_located()
    }

    /// All that the checks on the data know against a source. The motion comes after the sensors.
    pub(crate) fn ledger(&self, source: usize) -> Ledger {
        let mut ledger =
            self.clock.inspector.account(&self.description, source, self.clock.now().unwrap_or(0));
        ledger.merge(&self.intake.ledgers[source]);
        ledger
    }

    /// The findings of the checks on the data.
    #[doc(hidden)]
    pub fn damage(&self) -> Health {
        let mut health = Health::default();
        self.standing.iter().for_each(|finding| health.add(Verdict::Warning, finding.clone()));
        let rows = self.counts().map(|counts| {
            counts.used.saturating_add(counts.rejected).saturating_add(counts.skipped)
        });
        let names = self.description.sensors.iter().map(|sensor| sensor.name()).chain(["motion"]);
        for (source, (name, rows)) in names.zip(rows.chain([self.intake.controls])).enumerate() {
            self.ledger(source).report(name, rows, &mut health);
        }
        for (column, info) in self.description.controls.iter().enumerate() {
            let mut ledger = self.clock.inspector.account_input(
                &self.description,
                column,
                self.clock.now().unwrap_or(0),
            );
            ledger.merge(&self.intake.inputs[column]);
            ledger.report(
                &alloc::format!("motion.{}", info.name),
                self.intake.controls,
                &mut health,
            );
        }
        health
    }

    /// Whether to trust the track, judged from the values pushed alone.
    ///
    /// It allocates. To find a wrong unit, sign or delay behind a poor verdict, replay a log of the values.
    pub fn health(&self) -> Health {
        super::findings::judge(self)
    }
}
