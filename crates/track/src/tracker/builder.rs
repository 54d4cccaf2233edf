//! Setting up a tracker.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use motes_core::error::{Count, Result, require};
use motes_core::filter::Estimator;
use motes_core::model::Model;

use super::backlog::Composer;
use super::clock::{Clock, Driven};
use super::history::{History, Snapshot};
use super::mapper::Mapper;
use super::online::{Arrivals, Tracker};
use crate::damage::Intake;

/// The seconds late that a value may come by default. A microcontroller has no room for the clouds that this takes.
pub const WINDOW: f64 = if cfg!(feature = "std") { 3.0 } else { 0.0 };
#[doc(hidden)]
pub const LONGEST_WINDOW: f64 = 1e6;
/// The values that are kept for rewinding.
pub const CAPACITY: Count = Count { least: 16, most: 1_000_000, usual: 1024 };

/// The settings of a [`Tracker`], from [`Tracker::builder`] or [`Tracker::unscented`].
///
/// ```
/// fn set_up(model: impl motes::Model<Input: Default>) -> motes::Result<()> {
///     let tracker = motes::Tracker::unscented(model).window(0.5).max_gap(60.0).build()?;
///     Ok(())
/// }
/// ```
#[must_use]
pub struct TrackerBuilder<M: Model> {
    estimator: Result<Estimator<M>>,
    start: Option<i64>,
    window: f64,
    capacity: usize,
    max_gap: f64,
    timeouts: Vec<(String, f64)>,

    /// Off where an error ends the run anyway, to save a copy of the cloud.
    #[doc(hidden)]
    pub keeps_spare: bool,
    #[doc(hidden)]
    pub mapper: Option<Box<dyn Mapper<M>>>,
}

impl<M: Model> fmt::Debug for TrackerBuilder<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TrackerBuilder")
            .field("filter", &self.estimator)
            .field("start_time", &self.start)
            .field("window", &self.window)
            .field("capacity", &self.capacity)
            .field("max_gap", &self.max_gap)
            .field("timeouts", &self.timeouts)
            .finish_non_exhaustive()
    }
}

impl<M: Model> TrackerBuilder<M> {
    #[doc(hidden)]
    pub fn new(estimator: Result<Estimator<M>>) -> Self {
        Self {
            estimator,
            start: None,
            window: WINDOW,
            capacity: CAPACITY.usual,
            max_gap: f64::INFINITY,
            timeouts: Vec::new(),

            keeps_spare: true,
            mapper: None,
        }
    }

    /// The time of the initial state; by default that of the first value pushed.
    pub fn start_time(self, time: i64) -> Self {
        Self { start: Some(time), ..self }
    }

    /// How many seconds late a value may come; 3 by default, or 0 without `std`. Any window costs six copies of the cloud.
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

    /// Allocates all that the tracker will need. Until the first control, the default one applies.
    ///
    /// # Errors
    /// The filter cannot be built, or a setting is out of range.
    pub fn build(self) -> Result<Tracker<M>>
    where
        M::Input: Default,
    {
        require(
            (0.0..=LONGEST_WINDOW).contains(&self.window),
            "the window",
            "from 0 to a million seconds",
        )?;
        require(CAPACITY.holds(self.capacity), "the capacity", "from 16 to a million")?;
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
        let offered = estimator.model().offers();
        let is_spaced = description.sensors.iter().any(|sensor| sensor.spacing.is_some());
        require(
            !is_spaced || offered.has_odometer(),
            "a model whose sensor has `every`",
            "one that offers an odometer",
        )?;
        require(
            offered.control(&control).len() == description.controls.len(),
            "a control's values",
            "one for each of its columns",
        )?;

        let clock = Clock::new(&description, self.start, control.clone());
        let now = || Snapshot { belief: estimator.belief(), clock: clock.clone() };
        let window = motes_core::math::round(self.window * 1e9) as i64;
        let history = (window > 0)
            .then(|| History::new(window, self.capacity, now(), estimator.model().blanks()));
        let spare = self.keeps_spare.then(now);
        let ahead = estimator.estimate().clone();
        let composer = Composer::new(&mut estimator, &description, &control, self.mapper.is_some());
        let mut tracker = Tracker {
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
            #[cfg(feature = "checkpoint")]
            identity: super::checkpoint::Identity::of(&description),
            #[cfg(feature = "checkpoint")]
            particles: estimator.particles().map_or(0, |filter| filter.asked().particles),
            max_gap: self.max_gap,
            increment: control.clone(),
            mended: control.clone(),
            partial: Some(control.clone()),
            intake: Intake::new(&description),
            standing: Vec::new(),

            driven: Driven { estimator, mapper: self.mapper, stale: control, composer },
            description,
            clock,
            history,
            spare,
            ahead,
        };
        tracker.visit(self.start.unwrap_or(0), |mapper, moment| mapper.begin(moment))?;
        Ok(tracker)
    }
}
