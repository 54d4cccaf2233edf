//! What a Kalman filter believes, and how it finds a start that one Gaussian cannot hold: it levels its
//! attitude, waits for a fix, and then tries every heading at once.

use super::gaussian_sum::{GaussianSum, SECTORS, wide_angles};
use super::levelling::Levelling;
use super::stepper::Stepper;
use super::witness::Jury;
use crate::cloud::Estimate;
use crate::error::{Error, Result};
use crate::filter::cusum::Cusum;
use crate::filter::report::{Gains, Outcome, Report};
use crate::health::Archive;
use crate::math::columns::reusable;
use crate::model::groups::{rotations, triple};
use crate::model::{Description, Evidence, Model, Quantity, SensorInfo, Step};

/// After this many more fixes against it than for it, a filter that found its own start finds another.
const PATIENCE: f64 = 12.0;

reusable! {
    /// All that a rewind or a checkpoint has to restore.
#[doc(hidden)]
    pub struct Gaussian {
        pub estimate: Estimate,
        pub time: f64,
        pub log_likelihood: f64,
        /// Whether it is waiting for a reading to say where it is.
        pub is_unlocated: bool,
        pub headings: GaussianSum,
        pub levelling: Levelling,
        pub rest: super::rest::Rest,
        /// Followed only while headings are being tried.
        pub steadiness: super::steady::Steadiness,
        pub suspicion: Cusum,
        /// The last time in seconds at which headings were being tried.
        pub searched_until: f64,
pub axes: super::axes::Axes,
pub surge: super::sway::Surge,
/// A bit for each bias that has been given its wide prior.
pub widened: u64,
pub jury: Jury,
    }
}

impl Gaussian {
    #[doc(hidden)]
    pub fn new(estimate: Estimate, time: f64) -> Self {
        let (headings, levelling, rest, suspicion) = Default::default();
        Self {
            estimate,
            time,
            log_likelihood: 0.0,
            is_unlocated: false,
            headings,
            levelling,
            rest,
            steadiness: Default::default(),
            suspicion,
            searched_until: 0.0,
            axes: Default::default(),
            surge: Default::default(),
            widened: 0,
            jury: Jury::default(),
        }
    }

    pub(crate) fn is_located(&self) -> bool {
        !self.is_unlocated && !self.levelling.is_active
    }

    pub(crate) fn begin(&mut self, description: &Description, prior: &Estimate) -> Result<()> {
        let wide = wide_angles(prior, &description.components).count();
        let is_found = description.levels().is_some()
            || description.starts_unknown && description.has(crate::model::Kind::Rotation);
        if wide > 1 && !is_found {
            return Err(Error::Unsupported(
                "a Kalman filter needs all angles but one known to within a radian at the start",
            ));
        }
        // An attitude can lose its heading again, and with no sensor nothing could tell one from another.
        let may_search = if description.has(crate::model::Kind::Rotation) {
            !description.sensors.is_empty()
        } else {
            wide == 1
        };
        if may_search {
            self.headings = GaussianSum::with_room(prior);
        }
        self.start_again(description, prior);
        self.jury = Jury::new(description, self);
        Ok(())
    }

    pub(crate) fn start_again(&mut self, description: &Description, prior: &Estimate) {
        self.estimate.clone_from(prior);
        self.is_unlocated = description.starts_unknown;
        self.levelling =
            Levelling { is_active: description.levels().is_some(), ..Levelling::default() };
        (self.suspicion, self.headings.is_open, self.widened) = Default::default();
        if self.is_located() {
            self.headings.open(&self.estimate, &description.components);
        }
    }

    fn copy_progress(&mut self, other: &Self) {
        (self.is_unlocated, self.levelling) = (other.is_unlocated, other.levelling);
        (self.suspicion, self.searched_until) = (other.suspicion, other.searched_until);
        (self.rest, self.headings.is_open) = (other.rest, false);
        (self.axes, self.surge, self.widened) = (other.axes, other.surge, other.widened);
        self.steadiness =
            if other.headings.is_open { other.steadiness } else { Default::default() };
    }

    /// A stored belief has sectors only while they are open, and the room for them has to stay.
    pub(crate) fn restore(&mut self, other: &Self) {
        self.estimate.clone_from(&other.estimate);
        (self.time, self.log_likelihood) = (other.time, other.log_likelihood);
        self.copy_progress(other);
        if other.headings.is_open {
            self.headings.clone_from(&other.headings);
        }
        self.jury.restore(&other.jury);
    }

    /// Saves or loads all but the estimate, its time and its likelihood.
    pub fn archive(&mut self, description: &Description, archive: &mut Archive) {
        archive.field("gaussian.is_unlocated", &mut self.is_unlocated);
        archive.field("gaussian.suspicion", &mut self.suspicion.0);
        archive.field("gaussian.widened", &mut self.widened);
        archive.field("levelling.is_active", &mut self.levelling.is_active);
        archive.field("levelling.seconds", &mut self.levelling.seconds);
        archive.field("levelling.strength", &mut self.levelling.strength);
        archive
            .list("steadiness.means", self.steadiness.means.as_flattened_mut().as_flattened_mut());
        archive.field("steadiness.seconds", &mut self.steadiness.seconds);
        self.rest.archive(archive);
        self.axes.archive(archive);
        self.surge.archive(archive);
        archive.field("headings.searched_until", &mut self.searched_until);
        let headings = &mut self.headings;
        archive.field("headings.is_open", &mut headings.is_open);
        if headings.is_open {
            if headings.sectors.is_empty() {
                *headings = GaussianSum { is_open: true, ..GaussianSum::with_room(&self.estimate) };
            }
            archive.list("headings.log_weights", &mut headings.log_weights);
            for (index, sector) in headings.sectors.iter_mut().enumerate() {
                archive_estimate(&alloc::format!("headings.{index}"), sector, archive);
            }
        }
        // A belief that was saved without a witness is its own.
        let mut has_witness = !self.jury.witness.is_empty();
        if !has_witness {
            self.jury = Jury::new(description, self);
        }
        archive.field("jury.has_witness", &mut has_witness);
        if let Some(witness) = self.jury.witness.first_mut().filter(|_| has_witness) {
            archive_estimate("witness", &mut witness.estimate, archive);
            archive.within("witness", &mut |archive| {
                witness.archive(&Description::default(), archive)
            });
            archive.within("jury", &mut |archive| self.jury.archive(archive));
        }
    }
}

fn archive_estimate(name: &str, estimate: &mut Estimate, archive: &mut Archive) {
    archive.list(&alloc::format!("{name}.mean"), &mut estimate.mean);
    archive.list(&alloc::format!("{name}.covariance"), &mut estimate.covariance);
}

/// Whether one reading puts the state in one place. A range leaves a ring unless it comes with a direction
/// in the world, and a scan leaves the whole map.
pub fn gives_fixes(sensor: &SensorInfo) -> bool {
    let observes = |quantity| {
        sensor.columns.iter().any(|column| column.observed && column.quantity == Some(quantity))
    };
    // A direction alone leaves a ray.
    sensor.locates
        && !sensor.leaves_a_ray
        && !sensor.is_scan
        && (!observes(Quantity::Range) || observes(Quantity::Angle))
}

pub(crate) struct Search<'a, M> {
    pub(crate) model: &'a M,
    pub(crate) description: &'a Description,
    pub(crate) stepper: &'a mut Stepper,
    pub(crate) prior: &'a Estimate,
    pub(crate) time: f64,
}

impl<M: Model> Search<'_, M> {
    /// Writes the belief after a step and a reading.
    pub(crate) fn advance(
        &mut self,
        from: &Gaussian,
        step: Option<&Step<M::Input>>,
        evidence: Option<&Evidence<M::Observation>>,
        to: &mut Gaussian,
    ) -> Result<Report> {
        let (model, description) = (self.model, self.description);
        to.copy_progress(from);
        self.stepper.at_rest = step
            .filter(|_| description.rests().is_some())
            .and_then(|step| to.rest.take(model.offers().imu(step.input)?, step.dt));
        let mut report = if from.headings.is_open {
            self.try_headings(from, step, evidence, to)?
        } else {
            match description.levels().zip(step).filter(|_| from.levelling.is_active) {
                Some((first, step)) => self.level(first, from, step, to)?,
                None => self.stepper.predict(
                    (model, description),
                    &from.estimate,
                    step,
                    &mut to.estimate,
                )?,
            }
            if !to.is_located() {
                return evidence
                    .map_or(Ok(Report::default()), |evidence| self.locate(evidence, to));
            }
            if description.inertial.is_some() {
                to.headings.open(&to.estimate, &description.components);
            }
            match evidence {
                Some(evidence) if to.headings.is_open => {
                    Report::unused(model.source(evidence.observation)?, Outcome::Skipped)
                }
                _ => self.correct(evidence, to)?,
            }
        };
        if description.inertial.is_some() {
            self.follow_imu(step, evidence, to);
        }
        let can_start_again = description.levels().is_some() && description.starts_unknown;
        if can_start_again && evidence.is_some() && description.sensors[report.sensor].locates {
            to.suspicion.weigh(report.outlier, PATIENCE);
            if to.suspicion.reaches(PATIENCE) {
                to.start_again(description, self.prior);
                report.outcome = Outcome::Recovered;
            }
        }
        Ok(report)
    }

    /// Corrects a single Gaussian.
    fn correct(
        &mut self,
        evidence: Option<&Evidence<M::Observation>>,
        to: &mut Gaussian,
    ) -> Result<Report> {
        let (model, description) = (self.model, self.description);
        let sensor = evidence
            .and_then(|evidence| description.sensors.get(model.source(evidence.observation).ok()?));
        let velocity = description
            .strapdown()
            .filter(|_| sensor.is_some_and(gives_fixes))
            .map(|[velocity, _]| velocity);
        self.stepper.spare_axes(velocity.is_some());
        let report = self.stepper.correct((model, description), evidence, &mut to.estimate);
        self.stepper.spare_axes(false);
        let mut report = report?;
        if let Some(states) = self.stepper.places().zip(velocity) {
            to.axes.review(&mut report, states, self.time, &mut to.estimate);
        }
        Ok(report)
    }

    /// Keeps up what goes by an IMU's rows and a magnetometer's, beside the Gaussian.
    fn follow_imu(
        &self,
        step: Option<&Step<M::Input>>,
        evidence: Option<&Evidence<M::Observation>>,
        to: &mut Gaussian,
    ) {
        let (offered, description) = (self.model.offers(), self.description);
        if let Some(field) = evidence
            .and_then(|evidence| {
                offered.symbolic?.field(
                    offered.reading(evidence.observation),
                    self.model.source(evidence.observation).ok()?,
                )
            })
            .filter(|_| description.rests().is_some())
        {
            to.rest.take_field(field);
        }
        if to.headings.is_open {
            return;
        }
        if let (Some(step), Some(attitude), [_, ..]) =
            (step, rotations(&description.components).next(), description.restraints())
        {
            to.surge.take(
                offered.imu(step.input).unwrap_or_default()[0],
                step.dt,
                (attitude, description),
                &self.stepper.taught,
                &mut to.estimate,
            );
        }
        super::priors::overrule(description, &mut to.widened, &mut to.estimate);
    }

    fn level(
        &mut self,
        first: usize,
        from: &Gaussian,
        step: &Step<M::Input>,
        to: &mut Gaussian,
    ) -> Result<()> {
        let levelled = &mut self.stepper.unscented.before;
        levelled.clone_from(&from.estimate);
        to.levelling.take(
            self.model.offers().imu(step.input).unwrap_or_default()[0],
            step.dt,
            first,
            levelled,
        );
        let levelled = core::mem::replace(levelled, Estimate::new(0));
        let moved = self.stepper.propagate(
            (self.model, self.description),
            &levelled,
            step,
            &mut to.estimate,
        );
        self.stepper.unscented.before = levelled;
        moved?;
        // Dead reckoning from nowhere would only gather error.
        if to.is_unlocated {
            let attitude = triple(&to.estimate.mean, first);
            to.estimate.clone_from(self.prior);
            to.estimate.mean[first..][..3].copy_from_slice(&attitude);
        }
        Levelling::forget_heading(first, &mut to.estimate);
        to.levelling.is_active = to.is_unlocated || !to.levelling.is_ready();
        Ok(())
    }

    fn locate(&mut self, evidence: &Evidence<M::Observation>, to: &mut Gaussian) -> Result<Report> {
        let (model, description) = (self.model, self.description);
        let sensor = model.source(evidence.observation)?;
        let is_level = !to.levelling.is_active || to.levelling.is_ready();
        if !(is_level
            && gives_fixes(description.sensor(sensor)?)
            && model.is_whole(evidence.observation))
        {
            return Ok(Report::unused(sensor, Outcome::Skipped));
        }
        self.stepper.locate((model, description), evidence, &mut to.estimate)?;
        (to.is_unlocated, to.levelling.is_active) = (false, false);
        to.headings.open(&to.estimate, &description.components);
        // Each heading swings the antenna's arm elsewhere, so each has its own place for the body.
        if to.headings.is_open && description.inertial.is_some() {
            for sector in &mut to.headings.sectors {
                self.stepper.locate((model, description), evidence, sector)?;
            }
        }
        Ok(Report::unused(sensor, Outcome::Located))
    }

    fn try_headings(
        &mut self,
        from: &Gaussian,
        step: Option<&Step<M::Input>>,
        evidence: Option<&Evidence<M::Observation>>,
        to: &mut Gaussian,
    ) -> Result<Report> {
        let (model, components) = ((self.model, self.description), &self.description.components);
        let headings = &mut to.headings;
        headings.log_weights.clone_from(&from.headings.log_weights);
        for (from, to) in from.headings.sectors.iter().zip(&mut headings.sectors) {
            self.stepper.predict(model, from, step, to)?;
        }
        if let Some((row, dt)) =
            step.and_then(|step| Some((self.model.offers().imu(step.input)?, step.dt)))
        {
            to.steadiness.take(row, dt);
        }
        let unknown = headings.hold_yaws(components, &from.estimate);
        let mut report = Report::default();
        if let Some(given) = evidence {
            let mut reports = [Report::default(); SECTORS];
            for (sector, report) in headings.sectors.iter_mut().zip(&mut reports) {
                *report = self.stepper.correct(model, evidence, sector)?;
            }
            let is_blind =
                to.steadiness.is_turning() && self.description.sensors[reports[0].sensor].locates;
            report = headings.weigh(&reports, unknown, is_blind, &mut |sector, change| {
                self.stepper.change(model, given, sector, change)
            })?;
        }
        headings.merge(components, &mut to.estimate);
        to.searched_until = self.time;
        // No one sector's gains are those of the sum.
        self.stepper.unscented.gains.fill(Gains::default());
        Ok(report)
    }
}
