//! The unscented Kalman filter.
//!
//! It keeps a mean and a covariance, and carries them through the model at a few chosen points, so it
//! needs no derivatives. Julier and Uhlmann (2004), "Unscented filtering and nonlinear estimation".

use alloc::boxed::Box;

use super::extended::Extended;
use super::headings::{Headings, wide_angles};
use super::kalman::Kalman;
use super::report::{Gains, Outcome, Report, Widening};
use crate::cloud::Estimate;
use crate::error::{Error, Result, require};
use crate::math::columns::reusable;
use crate::model::{Component, Description, Evidence, Kind, Model, Quantity, SensorInfo, Step};

reusable! {
    /// All that a rewind or a checkpoint has to restore.
    pub(crate) struct Gaussian {
        pub(crate) estimate: Estimate,
        pub(crate) time: f64,
        pub(crate) log_likelihood: f64,
/// Whether it is waiting for a reading to say where it is.
pub(crate) is_unlocated: bool,
pub(crate) headings: Headings,
    }
}

/// A Kalman filter for any smooth model, with the verbs of [`ParticleFilter`](crate::ParticleFilter).
///
/// It is exact for a linear-Gaussian model, and far cheaper than particles wherever the posterior is
/// one nearly Gaussian hump. It weighs a reading by its [`residuals`](crate::StateSpaceModel::residuals)
/// as if they were normal, so give a sensor with outliers a gate.
///
/// ```
/// let model = motes::EquationModel::builder()
///     .set("initial.level", "normal(0, 2)")
///     .set("motion.equations", "level = normal(level, sqrt(dt))")
///     .set("sensors.gauge.equations", "depth ~ normal(level, 1)")
///     .build()?;
/// let mut filter = motes::UnscentedFilter::new(model.clone())?;
/// filter.update(&model.reading("gauge", &[("depth", 1.0)])?)?;
/// assert!((filter.estimate().mean()[0] - 0.8).abs() < 1e-12);
/// # Ok::<(), motes::Error>(())
/// ```
pub struct UnscentedFilter<M: Model> {
    model: M,
    description: Description,
    pub(crate) memory: Gaussian,
    /// Each change is written here, and swapped in only if it succeeds.
    spare: Gaussian,
    pub(crate) kalman: Kalman,
    extended: Option<Box<Extended>>,
}

impl<M: Model> UnscentedFilter<M> {
    /// Starts at time 0 from the mean and covariance of the model's prior. If that leaves the position
    /// unknown, it skips readings until a fix gives it.
    ///
    /// # Errors
    /// [`Error::Unsupported`] says why a Gaussian cannot describe this model.
    pub fn new(model: M) -> Result<Self> {
        Self::finding_start(model, 0.0)
    }

    /// An unknown position is taken from the first fix, and one unknown angle is searched for.
    pub(crate) fn finding_start(model: M, time: f64) -> Result<Self> {
        require(time.is_finite(), "the start time", "finite")?;
        let mut filter = Self::resuming(model, None, time)?;
        let Self { model, description, memory, kalman, spare, .. } = &mut filter;
        if description.starts_unknown && !description.sensors.iter().any(gives_fixes) {
            return Err(Error::Unsupported(
                "the unscented filter cannot find an unknown start without a sensor of position: give the first position",
            ));
        }
        kalman.sigma.start(model, description, &mut memory.estimate)?;
        match wide_angles(&memory.estimate, &description.components).count() {
            0 => {}
            1 => memory.headings = Headings::with_room(&memory.estimate),
            _ => {
                return Err(Error::Unsupported(
                    "the unscented filter needs all angles but one known to within a radian at the start",
                ));
            }
        }
        memory.is_unlocated = description.starts_unknown;
        if !memory.is_unlocated {
            memory.headings.open(&memory.estimate, &description.components);
        }
        spare.clone_from(memory);
        Ok(filter)
    }

    /// Only for a start that one Gaussian describes, so that the likelihood is smooth in the model.
    pub(crate) fn starting_at(model: M, time: f64) -> Result<Self> {
        let filter = Self::finding_start(model, time)?;
        if filter.memory.is_unlocated || filter.memory.headings.is_open {
            return Err(Error::Unsupported(
                "this needs the first position, and each angle to within a radian",
            ));
        }
        Ok(filter)
    }

    /// Takes over from another filter.
    pub(crate) fn resuming(model: M, estimate: Option<Estimate>, time: f64) -> Result<Self> {
        let description = model.description();
        description.check()?;
        if description.maps {
            return Err(Error::Unsupported("only a particle filter can map landmarks"));
        }
        if description.has(Kind::Discrete) {
            return Err(Error::Unsupported("the unscented filter cannot hold a discrete state"));
        }
        let estimate = estimate.unwrap_or_else(|| Estimate::new(description.dimension()));
        let memory = Gaussian {
            estimate,
            time,
            log_likelihood: 0.0,
            is_unlocated: false,
            headings: Headings::default(),
        };
        Ok(Self {
            extended: None,
            kalman: Kalman::new(&description)?,
            spare: memory.clone(),
            model,
            description,
            memory,
        })
    }

    /// Makes it an extended Kalman filter, which takes the slopes of the model's equations at the mean. That is
    /// quicker for a large state, and as good where the model is nearly linear across its spread.
    ///
    /// # Errors
    /// The model is not an [`EquationModel`](crate::EquationModel).
    pub fn extended(self) -> Result<Self> {
        let equations = crate::equations::as_equations(&self.model);
        let equations = equations
            .ok_or(Error::Unsupported("the extended filter needs a model written as equations"))?;
        Ok(Self { extended: Some(Extended::new(equations)?.into()), ..self })
    }

    /// Moves the state on by `dt` seconds under a control.
    ///
    /// # Errors
    /// The step is negative or not finite, or the model's draws are not smooth.
    pub fn predict(&mut self, dt: f64, input: &M::Input) -> Result<()> {
        self.advance(Some(&Step::new(self.time() + dt, dt, input)), None).map(drop)
    }

    /// Fuses an observation made now.
    ///
    /// # Errors
    /// The model's residuals do not describe the observation, or are not finite.
    pub fn update(&mut self, observation: &M::Observation) -> Result<Report> {
        self.advance(None, Some(observation))
    }

    /// Predicts and updates.
    ///
    /// # Errors
    /// As for those two. On an error neither has happened.
    pub fn step(
        &mut self,
        dt: f64,
        input: &M::Input,
        observation: &M::Observation,
    ) -> Result<Report> {
        self.advance(Some(&Step::new(self.time() + dt, dt, input)), Some(observation))
    }

    /// The mean and covariance of the state.
    pub fn estimate(&self) -> &Estimate {
        &self.memory.estimate
    }

    /// The log-density of all observations so far.
    pub fn log_likelihood(&self) -> f64 {
        self.memory.log_likelihood
    }

    /// The time in seconds.
    pub fn time(&self) -> f64 {
        self.memory.time
    }

    /// The model.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The state's components, in the order of estimates.
    pub fn components(&self) -> &[Component] {
        &self.description.components
    }

    pub(crate) fn advance(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: Option<&M::Observation>,
    ) -> Result<Report> {
        self.advance_if(step, observation, &mut |_| true)
    }

    /// A stored belief has sectors only while they are open, and the room for them has to stay.
    pub(crate) fn restore(&mut self, memory: &Gaussian) {
        let own = &mut self.memory;
        own.estimate.clone_from(&memory.estimate);
        (own.time, own.log_likelihood, own.is_unlocated) =
            (memory.time, memory.log_likelihood, memory.is_unlocated);
        own.headings.is_open = false;
        if memory.headings.is_open {
            own.headings.clone_from(&memory.headings);
        }
    }

    /// Filters as if the motion's noise were this share of what it is.
    pub(crate) fn scale_noise(&mut self, share: f64) {
        self.kalman.sigma.noise_share = share;
    }

    pub(crate) fn widen(&mut self, widening: Widening) {
        let Gaussian { estimate, headings, is_unlocated, .. } = &mut self.memory;
        let size = estimate.mean.len();
        let factor = widening.factor(estimate, &self.description.open_velocities);
        for estimate in headings.sectors.iter_mut().chain([&mut *estimate]) {
            for &component in &self.description.open_velocities {
                estimate.mean[component] *= factor;
                for other in 0..size {
                    estimate.covariance[component * size + other] *= factor;
                    estimate.covariance[other * size + component] *= factor;
                }
            }
        }
        // A heading that was searched for from the wrong place has to be searched for again.
        if let Some(heading) = self
            .description
            .index("heading")
            .filter(|_| widening.is_false_start() && !headings.sectors.is_empty())
        {
            (0..size).for_each(|other| {
                (
                    estimate.covariance[heading * size + other],
                    estimate.covariance[other * size + heading],
                ) = (0.0, 0.0)
            });
            estimate.covariance[heading * (size + 1)] = 1.7 * 1.7;
        }
        *is_unlocated |= widening.relocates;
        headings.is_open &= !widening.relocates;
    }

    /// As `advance`, but the estimate changes only if `accepts` says so of the report.
    pub(crate) fn advance_if(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: Option<&M::Observation>,
        accepts: &mut dyn FnMut(&Report) -> bool,
    ) -> Result<Report> {
        if let Some(step) = step {
            self.description.check_step(step.dt)?;
            self.model.check_input(step.input)?;
        }
        let time = step.map_or(self.time(), |step| step.time);
        let evidence = observation.map(|observation| Evidence { observation, time });
        let report = self.work_out(step.filter(|step| step.dt > 0.0), evidence.as_ref());
        let report = report.map_err(|error| self.kalman.sigma.scratch.explain(error))?;
        if accepts(&report) {
            (self.spare.time, self.spare.log_likelihood) =
                (time, self.memory.log_likelihood + report.log_likelihood);
            core::mem::swap(&mut self.memory, &mut self.spare);
        }
        Ok(report)
    }

    /// Writes the belief after a step and a reading into the spare.
    fn work_out(
        &mut self,
        step: Option<&Step<M::Input>>,
        evidence: Option<&Evidence<M::Observation>>,
    ) -> Result<Report> {
        let Self { model, description, memory, spare, kalman, extended } = self;
        let mut advance = |from: &Estimate,
                           to: &mut Estimate,
                           evidence: Option<&Evidence<M::Observation>>| {
            match (step, &mut *extended) {
                (Some(step), Some(extended)) => {
                    extended.propagate((model, description, kalman), from, step, to)?
                }
                (Some(step), None) => kalman.sigma.propagate(model, description, from, step, to)?,
                (None, _) => to.clone_from(from),
            }
            match (evidence, &mut *extended) {
                (Some(evidence), Some(extended)) => {
                    extended.correct((model, description, kalman), evidence, to)
                }
                (Some(evidence), None) => kalman.correct(model, description, evidence, to),
                (None, _) => Ok(Report::default()),
            }
        };
        (spare.is_unlocated, spare.headings.is_open) = (memory.is_unlocated, false);
        if memory.headings.is_open {
            spare.headings.clone_from(&memory.headings);
            let Headings { sectors, log_weights, .. } = &mut spare.headings;
            let mut likeliest = (f64::NEG_INFINITY, Report::default());
            for ((from, to), log_weight) in
                memory.headings.sectors.iter().zip(sectors).zip(log_weights)
            {
                let report = advance(from, to, evidence)?;
                *log_weight += report.log_likelihood;
                if *log_weight >= likeliest.0 {
                    likeliest = (*log_weight, report);
                }
            }
            let total = spare.headings.normalise();
            spare.headings.merge(&description.components, &mut spare.estimate);
            // No one sector's gains are those of the sum.
            kalman.gains.fill(Gains::default());
            return Ok(Report {
                log_likelihood: if evidence.is_some() { total } else { 0.0 },
                ..likeliest.1
            });
        }
        let Some(evidence) = evidence.filter(|_| memory.is_unlocated) else {
            return advance(&memory.estimate, &mut spare.estimate, evidence);
        };
        advance(&memory.estimate, &mut spare.estimate, None)?;
        let sensor = model.source(evidence.observation)?;
        if !(gives_fixes(description.sensor(sensor)?) && model.is_whole(evidence.observation)) {
            return Ok(Report { outcome: Outcome::Skipped, ..Report::new(sensor) });
        }
        kalman.sigma.locate(model, description, evidence, &mut spare.estimate)?;
        spare.is_unlocated = false;
        spare.headings.open(&spare.estimate, &description.components);
        Ok(Report { outcome: Outcome::Located, ..Report::new(sensor) })
    }
}

/// Whether one reading puts the state in one place. A range leaves a ring unless it comes with a direction
/// in the world, and a scan leaves the whole map.
fn gives_fixes(sensor: &SensorInfo) -> bool {
    let observes = |quantity| {
        sensor.columns.iter().any(|column| column.observed && column.quantity == Some(quantity))
    };
    sensor.locates && !sensor.is_scan && (!observes(Quantity::Range) || observes(Quantity::Angle))
}

/// Whether every angle's standard deviation is under this.
pub(crate) fn is_narrow(estimate: &Estimate, components: &[Component], radians: f64) -> bool {
    components
        .iter()
        .enumerate()
        .all(|(index, component)| component.kind() != Kind::Angle || estimate.sd(index) < radians)
}
