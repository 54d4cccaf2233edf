//! Moves and corrects one Gaussian, by sigma points or by slopes.

use alloc::boxed::Box;

use super::extended::Extended;
use super::kalman::Kalman;
use super::report::Report;
use crate::catalog::STANDARD_GRAVITY;
use crate::cloud::Estimate;
use crate::error::{Error, Result};
use crate::model::groups::plus;
use crate::model::{Description, Evidence, MAX_COMPONENTS, Model, Step};

/// Scratch room, which any number of Gaussians can share.
pub(crate) struct Stepper {
    pub(crate) kalman: Kalman,
    extended: Option<Box<Extended>>,
    /// The gyro's mean reading, while the IMU lies still.
    pub(super) at_rest: Option<[f64; 3]>,
}

impl Stepper {
    pub(crate) fn new(description: &Description) -> Result<Self> {
        Ok(Self { kalman: Kalman::new(description)?, extended: None, at_rest: None })
    }

    /// Makes it go by slopes.
    pub(crate) fn extend<M: Model>(&mut self, model: &M) -> Result<()> {
        let equations = crate::equations::as_equations(model)
            .ok_or(Error::Unsupported("the extended filter needs a model written as equations"))?;
        self.extended = Some(Extended::new(equations)?.into());
        Ok(())
    }

    pub(crate) fn is_extended(&self) -> bool {
        self.extended.is_some()
    }

    /// Writes the mean and covariance of the model's prior.
    pub(crate) fn start<M: Model>(
        &mut self,
        (model, description): (&M, &Description),
        prior: &mut Estimate,
    ) -> Result<()> {
        self.kalman.sigma.start(model, description, prior)
    }

    /// Moves an estimate to where a reading says that the state is.
    pub(crate) fn locate<M: Model>(
        &mut self,
        (model, description): (&M, &Description),
        evidence: &Evidence<M::Observation>,
        estimate: &mut Estimate,
    ) -> Result<()> {
        self.kalman.sigma.locate(model, description, evidence, estimate)
    }

    /// What an estimate expects of a reading. It is not corrected.
    #[cfg(feature = "std")]
    pub(crate) fn foresee<M: Model>(
        &mut self,
        model: (&M, &Description),
        evidence: &Evidence<M::Observation>,
        estimate: &mut Estimate,
    ) -> Result<Report> {
        self.kalman.only_looks = true;
        let report = self.correct(model, Some(evidence), estimate);
        self.kalman.only_looks = false;
        report
    }

    /// Whether one of the latest residuals is an angle.
    #[cfg(feature = "std")]
    pub(crate) fn is_angle(&self, residual: usize) -> bool {
        self.kalman.residuals.angular[residual]
    }

    /// The motion alone.
    pub(crate) fn propagate<M: Model>(
        &mut self,
        (model, description): (&M, &Description),
        from: &Estimate,
        step: &Step<M::Input>,
        to: &mut Estimate,
    ) -> Result<()> {
        let sigma = &mut self.kalman.sigma;
        match &mut self.extended {
            Some(extended) => extended.propagate((model, description, sigma), from, step, to),
            None => sigma.propagate(model, description, from, step, to),
        }?;
        description
            .strapdown
            .into_iter()
            .for_each(|places| allow_for_curvature(places, step.dt, to));
        Ok(())
    }

    /// Writes the covariance of a component before that motion with each one after it.
    pub(crate) fn cross(&self, component: usize, out: &mut [f64]) {
        let sigma = &self.kalman.sigma;
        match &self.extended {
            Some(extended) => out.copy_from_slice(extended.cross(component)),
            None => (0..out.len())
                .for_each(|next| out[next] = sigma.cross(component, sigma.moved(next))),
        }
    }

    pub(crate) fn predict<M: Model>(
        &mut self,
        model: (&M, &Description),
        from: &Estimate,
        step: Option<&Step<M::Input>>,
        to: &mut Estimate,
    ) -> Result<()> {
        match step {
            Some(step) => {
                self.propagate(model, from, step, to)?;
                super::sigma::limit_angles(&model.1.components, to);
                restrain(model.1, step.dt, self.at_rest, to);
            }
            None => to.clone_from(from),
        }
        Ok(())
    }

    pub(crate) fn correct<M: Model>(
        &mut self,
        (model, description): (&M, &Description),
        evidence: Option<&Evidence<M::Observation>>,
        estimate: &mut Estimate,
    ) -> Result<Report> {
        match (evidence, &mut self.extended) {
            (Some(evidence), Some(extended)) => {
                extended.correct((model, description, &mut self.kalman), evidence, estimate)
            }
            (Some(evidence), None) => self.kalman.correct(model, description, evidence, estimate),
            (None, _) => Ok(Report::default()),
        }
    }
}

/// Slopes miss the part of gravity that a doubtful attitude leaks at second order, and a filter would take that
/// for a bias. So it is added as noise that lasts a second, and fades as the attitude is learnt.
fn allow_for_curvature([velocity, attitude]: [usize; 2], dt: f64, estimate: &mut Estimate) {
    let diagonal = estimate.mean.len() + 1;
    let [east, north, up] = [0, 1, 2].map(|axis| estimate.covariance[(attitude + axis) * diagonal]);
    let variance = STANDARD_GRAVITY * STANDARD_GRAVITY * (east + north) * (east + north + up) / 4.0;
    (velocity..velocity + 3).for_each(|own| estimate.covariance[own * diagonal] += variance * dt);
}

/// The noise of a gyro at rest, in radians a second over one second.
const RESTING_NOISE: f64 = 5e-4;

/// Reads each restrained component as zero, and the bias of a gyro at rest as its mean, with the noise that suits
/// a step of this length.
fn restrain(
    description: &Description,
    dt: f64,
    at_rest: Option<[f64; 3]>,
    estimate: &mut Estimate,
) {
    // A slow and steady turn looks like rest, so the reading has to be one that the bias could be.
    let could_be = |&(first, rates): &(usize, [f64; 3])| {
        (first..).zip(rates).all(|(own, rate)| {
            (rate - estimate.mean[own]).abs() < 4.0 * (estimate.sd(own) + RESTING_NOISE)
        })
    };
    let at_rest = description.rests.zip(at_rest).filter(could_be);
    if description.restraints.is_empty() && at_rest.is_none() {
        return;
    }
    let size = estimate.mean.len();
    let [mut correction, mut across] = [[0.0; MAX_COMPONENTS]; 2];
    let biases = at_rest
        .into_iter()
        .flat_map(|(first, rates)| (first..).zip(rates))
        .map(|(own, rate)| (own, RESTING_NOISE, rate));
    for (component, sd, value) in
        description.restraints.iter().map(|&(own, sd)| (own, sd, 0.0)).chain(biases)
    {
        across[..size].copy_from_slice(&estimate.covariance[component * size..][..size]);
        let weight = 1.0 / (across[component] + sd * sd / dt);
        let miss = estimate.mean[component] + correction[component] - value;
        for (row, entries) in estimate.covariance.chunks_exact_mut(size).enumerate() {
            correction[row] -= weight * across[row] * miss;
            entries
                .iter_mut()
                .zip(&across)
                .for_each(|(entry, other)| *entry -= weight * (across[row] * other));
        }
    }
    plus(&description.components, &mut estimate.mean, &correction);
}
