//! The unscented Kalman filter.
//!
//! It keeps a mean and a covariance, and carries them through the model at a few chosen points, so it
//! needs no derivatives. Julier and Uhlmann (2004), "Unscented filtering and nonlinear estimation".

use alloc::{boxed::Box, vec::Vec};

use super::report::{Gains, Outcome, PredictiveResidual, Report, Widening};
use super::sigma::{Sigma, centre, covariance};
use crate::cloud::Estimate;
use crate::error::{Error, Result, require};
use crate::math::columns::{filled, reusable};
use crate::math::matrix::{cholesky, whiten};
use crate::math::{HALF_LN_TAU, ln, sqrt, wrap_angle};
use crate::model::{
    Component, Description, Evidence, Kind, MAX_COMPONENTS, MAX_RESIDUALS, Model, ResidualBlock,
    Step,
};

reusable! {
    /// All that a rewind or a checkpoint has to restore.
    pub(crate) struct Gaussian {
        pub(crate) estimate: Estimate,
        pub(crate) time: f64,
        pub(crate) log_likelihood: f64,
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
    spare: Estimate,
    sigma: Sigma,
    residuals: Box<ResidualBlock>,
    /// For the latest reading that was fused.
    pub(crate) gains: Vec<Gains>,
}

impl<M: Model> UnscentedFilter<M> {
    /// Starts at time 0 from the mean and covariance of the model's prior.
    ///
    /// # Errors
    /// [`Error::Unsupported`] says why a Gaussian cannot describe this model.
    pub fn new(model: M) -> Result<Self> {
        Self::starting_at(model, 0.0)
    }

    pub(crate) fn starting_at(model: M, time: f64) -> Result<Self> {
        require(time.is_finite(), "the start time", "finite")?;
        let mut filter = Self::resuming(model, None, time)?;
        let Self { model, description, memory, sigma, .. } = &mut filter;
        if description.starts_unknown {
            return Err(Error::Unsupported(
                "the unscented filter cannot find an unknown start: give the first position",
            ));
        }
        sigma.start(model, description, &mut memory.estimate)?;
        if !is_narrow(&memory.estimate, &description.components, 1.0) {
            return Err(Error::Unsupported(
                "the unscented filter needs each angle known to within a radian at the start",
            ));
        }
        Ok(filter)
    }

    /// Takes over from another filter.
    pub(crate) fn resuming(model: M, estimate: Option<Estimate>, time: f64) -> Result<Self> {
        let description = model.description();
        description.check()?;
        if description.has(Kind::Discrete) {
            return Err(Error::Unsupported("the unscented filter cannot hold a discrete state"));
        }
        let spare = Estimate::new(description.dimension());
        let memory = Gaussian {
            estimate: estimate.unwrap_or_else(|| spare.clone()),
            time,
            log_likelihood: 0.0,
        };
        Ok(Self {
            sigma: Sigma::new(&description)?,
            residuals: ResidualBlock::new(),
            gains: filled(Gains::default(), description.dimension())?,
            model,
            description,
            memory,
            spare,
        })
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

    /// Filters as if the motion's noise were this share of what it is.
    pub(crate) fn scale_noise(&mut self, share: f64) {
        self.sigma.noise_share = share;
    }

    pub(crate) fn widen(&mut self, widening: Widening) {
        let estimate = &mut self.memory.estimate;
        let size = estimate.mean.len();
        let factor = widening.factor(estimate, &self.description.open_velocities);
        for &component in &self.description.open_velocities {
            estimate.mean[component] *= factor;
            for other in 0..size {
                estimate.covariance[component * size + other] *= factor;
                estimate.covariance[other * size + component] *= factor;
            }
        }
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
        match step.filter(|step| step.dt > 0.0) {
            Some(step) => self.sigma.propagate(
                &self.model,
                &self.description,
                &self.memory.estimate,
                step,
                &mut self.spare,
            )?,
            None => self.spare.clone_from(&self.memory.estimate),
        }
        let time = step.map_or(self.time(), |step| step.time);
        let report = observation.map_or(Ok(Report::default()), |observation| {
            self.correct(&Evidence { observation, time })
        })?;
        if !accepts(&report) {
            return Ok(report);
        }
        core::mem::swap(&mut self.memory.estimate, &mut self.spare);
        self.memory.time = time;
        self.memory.log_likelihood += report.log_likelihood;
        Ok(report)
    }

    fn correct(&mut self, evidence: &Evidence<M::Observation>) -> Result<Report> {
        let Self { model, description, spare: estimate, sigma, residuals: block, .. } = self;
        let mut report = Report::new(model.source(evidence.observation)?);
        let gate = description.sensor(report.sensor)?.gate;
        let (len, size) = (sigma.spread(estimate, 0), description.dimension());
        model.residual_block(&sigma.points, evidence, block, &mut sigma.scratch);
        if !block.complete {
            return Err(Error::Unsupported(
                "the unscented filter needs up to 8 residuals that depend on the state and describe the whole reading",
            ));
        }
        let (count, mut misses, mut factor) =
            (block.count, [0.0; MAX_RESIDUALS], [0.0; MAX_RESIDUALS * MAX_RESIDUALS]);
        for row in 0..count {
            let (angular, noise_sd) = (block.angular[row], block.sd[row][0]);
            let miss =
                centre(
                    &mut block.miss[row],
                    len,
                    |miss| if angular { wrap_angle(miss) } else { miss },
                );
            for other in 0..=row {
                factor[row * count + other] = covariance(&block.miss[row], &block.miss[other], len);
            }
            factor[row * count + row] += noise_sd * noise_sd;
            let sd = sqrt(factor[row * count + row]);
            if !(noise_sd > 0.0 && (miss * miss + sd).is_finite()) {
                return Err(Error::InvalidScore { particle: 0 });
            }
            misses[row] = miss;
            report.push(PredictiveResidual {
                channel: block.channel[row],
                expected: block.observed[row] - miss,
                miss,
                sd,
                noise_sd,
            });
        }
        report.judge(gate);
        if report.outcome == Outcome::Gated {
            return Ok(report);
        }
        cholesky(&mut factor, count);
        whiten(&factor, &mut misses[..count]);
        let term = |row: usize| {
            -0.5 * misses[row] * misses[row] - ln(factor[row * count + row]) - HALF_LN_TAU
        };
        report.log_likelihood = (0..count).map(term).sum();
        if !report.log_likelihood.is_finite() {
            return Err(Error::InvalidCovariance(
                "the sensor's noise is lost in rounding beside the state's spread",
            ));
        }
        // Each row is a component's covariance with the whitened misses.
        let mut gains = [[0.0; MAX_RESIDUALS]; MAX_COMPONENTS];
        let dot = |a: &[f64], b: &[f64]| a[..count].iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        for (row, component) in description.components.iter().enumerate() {
            (0..count).for_each(|residual| {
                gains[row][residual] = sigma.cross(row, &block.miss[residual])
            });
            for (index, residual) in report.residuals().iter().enumerate() {
                self.gains[row][index] = gains[row][index] / (estimate.sd(row) * residual.sd);
            }
            whiten(&factor, &mut gains[row][..count]);
            estimate.mean[row] = component.wrap(estimate.mean[row] - dot(&gains[row], &misses));
            for other in 0..=row {
                estimate.covariance[row * size + other] -= dot(&gains[row], &gains[other]);
                estimate.covariance[other * size + row] = estimate.covariance[row * size + other];
            }
        }
        Ok(report)
    }
}

/// Whether every angle's standard deviation is under this.
pub(crate) fn is_narrow(estimate: &Estimate, components: &[Component], radians: f64) -> bool {
    components
        .iter()
        .enumerate()
        .all(|(index, component)| component.kind() != Kind::Angle || estimate.sd(index) < radians)
}
