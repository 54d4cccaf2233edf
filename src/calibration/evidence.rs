//! How well a scenario explains its logs: the one number by which all readings of them are ranked.

use std::borrow::Cow;
use std::sync::OnceLock;

use motes_core::error::{Error, Result};
use motes_core::filter::{Estimator, KalmanFilter, KalmanMethod, Report, gives_fixes};
use motes_core::health::{Fault, Finding, FindingKind};
use motes_core::math::ln;
use motes_core::math::robust::log_density;
use motes_core::model::MAX_RESIDUALS;
use motes_logs::output::Run;
use motes_models::equations::{EquationModel, ModelBuilder};
use motes_track::tracker::{Tracker, TrackerBuilder};

use super::conclusion::Proviso;
use crate::replay::{Driver, Inputs, Observer};
use crate::scenario::{Scenario, ScenarioTracker, Setup};

/// Four times a magnetometer's usual noise, in microtesla.
const SWOLLEN: f64 = 8.0;
/// A motion's log that begins more than these nanoseconds after the first is late.
const LATE: i64 = 3_000_000_000;
/// Fewer residuals than this say nothing of a channel.
const FEWEST: usize = 15;
const LAGS: usize = 8;
/// Under this mean square, residuals are far smaller than their noise says.
pub(super) const MODEST: f64 = 0.3;
/// A body's sway counts as a residual with this standard deviation in metres a second, this many nanoseconds apart.
const USUAL_SWAY: f64 = 0.7;
const SWAY_INTERVAL: i64 = 500_000_000;

/// A scenario with its logs read.
pub(crate) struct Trial {
    pub(crate) setup: Setup,
    pub(crate) inputs: Inputs,
    handover: OnceLock<Option<Handover>>,
    /// Set if it has won only so long as its replay bears that out.
    pub(super) proviso: Option<Box<Proviso>>,
}

/// A time, and keys under `initial`.
type Handover = (i64, Vec<(String, String)>);

/// How the logs are filtered.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    /// How many rows from the start.
    pub(super) rows: usize,
    /// Multiplies the motion's noise, so that a filter keeps its hold on logs that still have a fault.
    pub(super) looseness: f64,
    pub(super) run: &'a Run,
    /// The share of the search that is done.
    pub(super) done: f64,
}

/// Every reading's distance from its prediction, whether it was then used or left out.
#[derive(Clone, Default)]
pub(crate) struct Residuals {
    /// For each channel of each sensor, and then of the sway: the standardised residuals, with the logarithms of their standard deviations.
    pub(super) channels: Vec<Vec<[f64; 2]>>,
    /// For each of those sources, whether its misses are by nature neither white nor as large as its noise.
    are_loose: Vec<bool>,
    /// For each sensor that gives fixes, a sum over what it last read.
    latest: Vec<Option<f64>>,

    swayed: i64,
    pub(super) damage: Vec<Finding>,
    /// Whether an attitude ended with no heading. A delay then looks just like a turn.
    pub(super) is_adrift: bool,
    /// The sensors whose readings health finds to be scaled.
    pub(super) scaled: Vec<String>,
}

struct Collector<'a> {
    pass: Pass<'a>,
    residuals: Residuals,
}

impl Observer for Collector<'_> {
    fn reading(&mut self, _: i64, report: &Report) {
        self.residuals.take_reading(report);
    }

    fn row(&mut self, time: i64, rows: usize, tracker: &mut ScenarioTracker) -> Result<()> {
        self.residuals.take_row(time, tracker);
        if let Estimator::Kalman(filter) = tracker.tracker.estimator_mut() {
            filter.scale_noise(self.pass.looseness);
        }
        self.pass.rows = self.pass.rows.saturating_sub(rows);
        if self.pass.rows == 0 {
            self.residuals.damage.extend(tracker.tracker.damage().findings);
            return Err(Error::Interrupted);
        }
        Ok(())
    }
}

impl Trial {
    pub(super) fn new(scenario: &Scenario, run: &Run) -> Result<Self> {
        Self::after(None, scenario, run)
    }

    fn after(earlier: Option<&Inputs>, scenario: &Scenario, run: &Run) -> Result<Self> {
        let setup = Setup::new(scenario)?;
        let read = || {
            crate::replay::check(&setup)?;
            Inputs::read_after(earlier, &setup, run)
        };
        Ok(Self {
            inputs: read().map_err(|error| setup.document.explain(error))?,
            setup,
            handover: OnceLock::new(),
            proviso: None,
        })
    }

    /// Its scenario with these keys, and the logs as those read them.
    pub(super) fn with(&self, settings: &[(String, String)]) -> Result<Self> {
        let scenario = settings
            .iter()
            .fold(self.setup.scenario.clone(), |all, (key, value)| all.set(key, value));
        Self::after(Some(&self.inputs), &scenario, &Run::new())
    }

    pub(super) fn changed(&self, changes: &[super::Change]) -> Result<Self> {
        self.with(&changes.iter().flat_map(|own| own.settings.clone()).collect::<Vec<_>>())
    }

    /// Whether one Gaussian can score its readings.
    pub(super) fn suits_a_gaussian(&self) -> bool {
        self.setup.mapping.is_none()
            && self.setup.ports.iter().all(|port| !port.is_scan() && !port.associates)
    }

    fn filter(
        &self,
        builder: &dyn Fn() -> TrackerBuilder<EquationModel>,
        inputs: &Inputs,
        pass: Pass,
    ) -> Result<Option<Residuals>> {
        pass.run.tell("calibrating", pass.done)?;

        // Until the motion's log begins, the readings could only be explained by more noise.
        let logs = self.setup.ports.iter().zip(&inputs.logs);
        let begins = logs
            .filter(|(port, log)| port.sensor.is_none() && !log.is_empty())
            .map(|(_, log)| log.time(0))
            .max();
        let is_late = self.setup.model.0.description.starts_unknown
            && inputs.start.is_none()
            && begins > Some(inputs.span.0 + LATE);
        let trimmed = is_late.then(|| {
            let mut trimmed = inputs.clone();
            trimmed.start = begins;
            trimmed
        });
        let inputs = trimmed.as_ref().unwrap_or(inputs);
        let mut collector = Collector { pass, residuals: Residuals::new(&self.setup.model) };
        for track in 0..inputs.track_count() {
            match (Driver { setup: &self.setup, inputs, rate: None }).run(
                builder(),
                track,
                &mut collector,
            ) {
                Ok((tracker, _)) => {
                    collector.residuals.damage.extend(tracker.tracker.damage().findings)
                }
                Err(Error::Interrupted) => break,
                Err(_) => return Ok(None),
            }
        }
        Ok(Some(collector.residuals))
    }

    /// If only particles can find the start: the time by which they have, and priors round their estimate then.
    fn hand_over(&self) -> Option<Handover> {
        let (setup, description) = (&self.setup, &self.setup.model.0.description);
        let is_needed = description.starts_unknown
            && description.inertial.is_none()
            && KalmanFilter::finding_start(setup.model.clone(), 0.0).is_err();
        let (mut found, mut rows) = (None, 0);
        let mut observer = |time, tracker: &mut ScenarioTracker| {
            let (is_located, estimate) =
                (tracker.tracker.estimator().is_located(), tracker.tracker.estimate());
            // The scenario's numbers may be wrong, and so may be where they put the robot.
            let parts =
                [("x", 0.5), ("y", 0.5), ("heading", 0.15)].into_iter().filter_map(|(name, sd)| {
                    Some((name, estimate.mean_of(name)?, estimate.sd_of(name)?, sd))
                });
            if is_located && parts.clone().all(|part| part.2 < part.3) {
                found = Some((
                    time,
                    parts
                        .map(|(name, mean, _, sd)| {
                            (format!("initial.{name}"), format!("normal({mean}, {sd})"))
                        })
                        .collect(),
                ));
            }
            rows += 1;
            if found.is_some() || rows > self.inputs.rows_of(0) / 2 {
                Err(Error::Interrupted)
            } else {
                Ok(())
            }
        };
        let driver = Driver { setup, inputs: &self.inputs, rate: None };
        let _ = (is_needed && self.inputs.tracks.is_empty())
            .then(|| driver.run(setup.tracker_builder(1), 0, &mut observer));
        found
    }

    /// By a Kalman filter, with a model and logs that may differ from its own in their numbers. None if that fails.
    pub(super) fn gaussian(
        &self,
        mut builder: ModelBuilder,
        inputs: &Inputs,
        pass: Pass,
    ) -> Result<Option<Residuals>> {
        let mut inputs = Cow::Borrowed(inputs);
        if let Some((time, priors)) = self.handover.get_or_init(|| self.hand_over()) {
            builder = priors.iter().fold(builder, |builder, (key, prior)| builder.set(key, prior));
            inputs.to_mut().start = Some(*time);
        }
        let (Ok(model), inputs) = (builder.build(), &*inputs) else { return Ok(None) };
        let method = if model.0.description.inertial.is_some() {
            KalmanMethod::Extended
        } else {
            KalmanMethod::Unscented
        };
        self.filter(&|| self.setup.for_replay(Tracker::kalman(model.clone(), method)), inputs, pass)
    }

    /// By the scenario's own filter, over all the rows.
    pub(super) fn own(&self, pass: Pass) -> Result<Option<Residuals>> {
        let builder = || self.setup.tracker_builder(self.setup.filter.threads);
        self.filter(&builder, &self.inputs, Pass { rows: usize::MAX, looseness: 1.0, ..pass })
    }
}

/// What one channel's residuals look like.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    pub(super) sensor: usize,
    pub(super) count: f64,
    /// The mean square, with none counting for more than three standard deviations. It should be 1.
    pub(super) square: f64,
    /// That of successive residuals. It should be 0.
    pub(super) correlation: f64,
    /// The largest over the next few residuals, as when landmarks are seen in turn.
    lasting: f64,
}

impl Fit {
    pub(super) fn follows(self) -> bool {
        self.lasting > (4.0 / self.count.sqrt()).max(0.2)
    }

    pub(super) fn is_modest(self) -> bool {
        self.square < MODEST
    }

    /// Whether it is four standard errors from chance, and far enough to matter.
    pub(super) fn is_poor(self) -> bool {
        let error = 4.0 / self.count.sqrt();
        self.square - 1.0 > (error * 2f64.sqrt()).max(0.2) || self.follows() && !self.is_modest()
    }
}

impl Residuals {
    pub(super) fn new(model: &EquationModel) -> Self {
        // An IMU's aids come so fast that their misses always follow each other.
        let is_inertial = model.0.description.strapdown().is_some();
        let are_loose: Vec<_> = model
            .sensors()
            .iter()
            .map(|sensor| sensor.is_loose || is_inertial && !gives_fixes(sensor))
            .chain([true])
            .collect();
        Self {
            channels: vec![Vec::new(); are_loose.len() * MAX_RESIDUALS],
            latest: model
                .sensors()
                .iter()
                .map(|sensor| gives_fixes(sensor).then_some(f64::NAN))
                .collect(),
            are_loose,
            swayed: i64::MIN,
            damage: Vec::new(),
            is_adrift: false,
            scaled: Vec::new(),
        }
    }

    pub(crate) fn take_reading(&mut self, report: &Report) {
        // A frozen fix is no new reading, and any noise large enough to follow it would be rewarded.
        let read: f64 = report
            .residuals()
            .iter()
            .zip(1..)
            .map(|(residual, place)| (residual.expected + residual.miss) * f64::from(place).sqrt())
            .sum();
        let before =
            self.latest[report.sensor].as_mut().map(|latest| std::mem::replace(latest, read));
        if report.residuals().len() > 1
            && before.is_some_and(|before| (read - before).abs() <= 1e-12 * read.abs())
        {
            return;
        }
        for residual in
            report.residuals().iter().filter(|own| own.sd > 0.0 && own.standardised().is_finite())
        {
            let channel = report.sensor * MAX_RESIDUALS + residual.channel.min(MAX_RESIDUALS - 1);
            self.channels[channel].push([residual.standardised(), ln(residual.sd)]);
        }
    }

    /// An attitude may have no sensor at all. A wrong unit then shows only in the velocity that it is left with.
    pub(crate) fn take_row(&mut self, time: i64, tracker: &mut ScenarioTracker) {
        let tracker = &mut tracker.tracker;

        if time.saturating_sub(self.swayed) < SWAY_INTERVAL {
            return;
        }
        self.swayed = time;
        for axis in 0..tracker.description.restraints().len() {
            let component = tracker.description.restraints()[axis].0;
            let channel = self.channels.len() - MAX_RESIDUALS + axis;
            self.channels[channel].push([tracker.estimate().mean[component] / USUAL_SWAY, 0.0]);
        }
    }

    pub(super) fn finished(self, tracker: &ScenarioTracker) -> Self {
        let health = tracker.tracker.health();
        let is_adrift = health
            .findings
            .iter()
            .any(|finding| finding.kind == FindingKind::Heading && finding.time.is_none());
        let scaled = health
            .findings
            .into_iter()
            .filter(|finding| finding.kind == FindingKind::Scale)
            .filter_map(|finding| finding.sensor)
            .collect();
        Self { damage: tracker.tracker.damage().findings, is_adrift, scaled, ..self }
    }

    /// The log-likelihood, less a constant. Where it has more or fewer residuals than the other, as when rows have
    /// moved in time, it is scaled to as many, so that leaving rows out gains nothing.
    pub(super) fn log_likelihood(&self, other: &Self) -> f64 {
        let channel =
            |(own, other): (&Vec<[f64; 2]>, &Vec<[f64; 2]>)| match (own.len(), other.len()) {
                (_, 0) => 0.0,
                (0, _) => f64::NEG_INFINITY,
                (count, scaled) => {
                    own.iter().map(|[residual, size]| log_density(*residual) - size).sum::<f64>()
                        * scaled as f64
                        / count as f64
                }
            };
        self.channels.iter().zip(&other.channels).map(channel).sum()
    }

    pub(super) fn without(&self, sensor: usize) -> Self {
        let mut others = self.clone();
        others.channels[sensor * MAX_RESIDUALS..][..MAX_RESIDUALS].fill(Vec::new());
        others
    }

    /// How many readings a sensor has given.
    pub(super) fn count(&self, sensor: usize) -> f64 {
        self.channels[sensor * MAX_RESIDUALS].len() as f64
    }

    pub(super) fn fits(&self) -> impl Iterator<Item = Fit> {
        let fit = |(channel, own): (usize, &Vec<[f64; 2]>)| {
            let clamped: Vec<_> = own.iter().map(|own| own[0].clamp(-3.0, 3.0)).collect();
            let sum =
                |lag: usize| clamped.iter().zip(&clamped[lag..]).map(|(a, b)| a * b).sum::<f64>();
            let (sensor, count, squares) = (channel / MAX_RESIDUALS, own.len() as f64, sum(0));
            let correlation = |lag: usize| {
                if self.are_loose[sensor] { 0.0 } else { sum(lag) / squares.max(1e-300) }
            };
            Fit {
                sensor,
                count,
                square: squares / count,
                correlation: correlation(1),
                lasting: (1..=LAGS).map(correlation).fold(0.0, f64::max),
            }
        };
        self.channels.iter().enumerate().filter(|own| own.1.len() >= FEWEST).map(fit)
    }

    /// The largest mean square of any channel.
    pub(super) fn misfit(&self) -> f64 {
        // A magnetometer's noise grows to cover its misses, so one that seldom agrees counts as far out.
        let is_swollen = |channel: &Vec<[f64; 2]>| {
            2 * channel.iter().filter(|residual| residual[1] > ln(SWOLLEN)).count() > channel.len()
        };
        let is_swamped = self.damage.iter().any(|finding| Fault::Disturbed.is_behind(finding))
            && self
                .channels
                .chunks(MAX_RESIDUALS)
                .zip(&self.are_loose)
                .any(|(channels, &is_loose)| is_loose && is_swollen(&channels[0]));
        self.fits().map(|fit| fit.square).fold(if is_swamped { 9.0 } else { 0.0 }, f64::max)
    }

    /// How many residuals it takes to say what one would if they were as the model has them. Real errors last and
    /// come in excess, and a likelihood that ignores that is too sure by this factor.
    pub(super) fn redundancy(&self) -> f64 {
        let factor = |fit: Fit| {
            let correlation = fit.correlation.clamp(0.0, 0.99);
            fit.square * (1.0 + correlation) / (1.0 - correlation)
        };
        self.fits().map(factor).fold(1.0, f64::max)
    }
}
