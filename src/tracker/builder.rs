//! Setting up a tracker.

use alloc::{string::String, vec, vec::Vec};

use super::clock::{Clock, Driven};
use super::estimator::Estimator;
use super::history::{History, Snapshot};
use super::online::{Arrivals, Tracker};
use super::tape::Tape;
use crate::damage::Intake;
use crate::error::{Result, require};
use crate::model::{Model, Quantity};

/// The settings of a [`Tracker`], from [`Tracker::builder`] or [`Tracker::unscented`].
///
/// ```
/// # let model = motes::Scenario::open("scenarios/nile.toml")?.tracker()?.tracker().model().clone();
/// let tracker = motes::Tracker::unscented(model).window(0.5).max_gap(60.0).build()?;
/// # Ok::<(), motes::Error>(())
/// ```
#[must_use]
pub struct TrackerBuilder<M: Model> {
    estimator: Result<Estimator<M>>,
    start: Option<i64>,
    window: f64,
    capacity: usize,
    max_gap: f64,
    typed_errors: bool,
    timeouts: Vec<(String, f64)>,
    /// How many numbers of the first values to keep, for health's trials.
    pub(crate) tape: usize,
    /// Off where an error ends the run anyway, to save a copy of the cloud.
    pub(crate) keeps_spare: bool,
}

impl<M: Model> TrackerBuilder<M> {
    pub(crate) fn new(estimator: Result<Estimator<M>>) -> Self {
        Self {
            estimator,
            start: None,
            window: 0.0,
            capacity: 1024,
            max_gap: f64::INFINITY,
            typed_errors: false,
            timeouts: Vec::new(),
            tape: if cfg!(feature = "std") { 1 << 15 } else { 0 },
            keeps_spare: true,
        }
    }

    /// The time of the initial state; by default that of the first value pushed.
    pub fn start_time(self, time: i64) -> Self {
        Self { start: Some(time), ..self }
    }

    /// How many seconds late a value may come; 0 by default. Any window costs six copies of the cloud.
    pub fn window(self, seconds: f64) -> Self {
        Self { window: seconds, ..self }
    }

    /// The most values kept for rewinding; 1,024 by default. A faster stream shortens the window.
    pub fn capacity(self, values: usize) -> Self {
        Self { capacity: values, ..self }
    }

    /// Refuses a value stamped more than this many seconds after the latest; no limit by default.
    /// One corrupt stamp would otherwise make all that follow it late. The third such value in a row shows a
    /// real pause, and is taken.
    pub fn max_gap(self, seconds: f64) -> Self {
        Self { max_gap: seconds, ..self }
    }

    /// The seconds of silence from a sensor, or from `motion`, that count as a gap. By default that is
    /// learnt from its rhythm. Infinity suits a command that is sent only when it changes.
    pub fn timeout(mut self, source: &str, seconds: f64) -> Self {
        self.timeouts.push((source.into(), seconds));
        self
    }

    /// Makes checkpoints fail with `Error::Checkpoint` or `Error::Io`, which can be matched on, in
    /// place of [`Error::File`](crate::Error::File).
    pub fn typed_errors(self) -> Self {
        Self { typed_errors: true, ..self }
    }

    /// Allocates all that the tracker will need. Until the first control, the default one applies.
    ///
    /// # Errors
    /// The filter cannot be built, or a setting is out of range.
    pub fn build(self) -> Result<Tracker<M>>
    where
        M::Input: Default,
    {
        require((0.0..=1e6).contains(&self.window), "the window", "from 0 to a million seconds")?;
        require((16..=1_000_000).contains(&self.capacity), "the capacity", "from 16 to a million")?;
        require(self.max_gap > 0.0, "the largest gap", "above 0")?;
        let mut estimator = self.estimator?;
        let mut description = estimator.model().description();
        let control = estimator.model().blanks().0.unwrap_or_default();
        for (source, seconds) in self.timeouts {
            let sensor = description.sensors.iter_mut().find(|sensor| sensor.name == source);
            require(
                seconds > 0.0 && (sensor.is_some() || source == "motion"),
                "a timeout",
                "above 0, and for a sensor or `motion`",
            )?;
            *sensor.map_or(&mut description.timeout, |sensor| &mut sensor.timeout) = Some(seconds);
        }
        // A lone sensor of the state itself has nothing to be held against.
        let has_range = description
            .sensors
            .iter()
            .flat_map(|sensor| &sensor.columns)
            .any(|column| column.observed && column.quantity == Some(Quantity::Range));
        let can_try = estimator.model().as_equations().is_some()
            && !matches!(estimator, Estimator::Recorder(..))
            && (!description.controls.is_empty() || description.sensors.len() > 1 || has_range);
        // An IMU's rows are many, and a vehicle often stands for the first minute.
        let length = if description.is_inertial && self.tape > 0 { 1 << 19 } else { self.tape };
        let tape = Tape::new(if can_try { length } else { 0 });
        let clock = Clock::new(&description, self.start, control.clone());
        let now = || Snapshot { belief: estimator.belief(), clock: clock.clone() };
        let window = crate::math::round(self.window * 1e9) as i64;
        let history = (window > 0)
            .then(|| History::new(window, self.capacity, now(), estimator.model().blanks()));
        let spare = self.keeps_spare.then(now);
        let ahead = estimator.estimate().clone();
        Ok(Tracker {
            first_sds: (0..ahead.mean.len())
                .map(|index| {
                    if ahead.sd(index) > 1e-9 * ahead.mean[index].abs() {
                        ahead.sd(index)
                    } else {
                        0.0
                    }
                })
                .collect(),
            arrivals: Arrivals {
                stamp: None,
                covered: None,
                control: control.clone(),
                late: vec![0; description.sensors.len() + 1],
            },
            #[cfg(feature = "scenario")]
            identity: super::checkpoint::Identity::of(&description),
            typed_errors: self.typed_errors,
            #[cfg(feature = "scenario")]
            particles: estimator.particles().map_or(0, |filter| filter.asked().particles),
            max_gap: self.max_gap,
            increment: control.clone(),
            mended: control.clone(),
            intake: Intake::new(&description),
            standing: Vec::new(),
            #[cfg(feature = "std")]
            trials: Default::default(),
            driven: Driven { estimator, tape, stale: control },
            description,
            clock,
            history,
            spare,
            ahead,
        })
    }
}
