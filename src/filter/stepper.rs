//! Moves and corrects one Gaussian, by sigma points or by slopes.

use alloc::boxed::Box;

use super::extended::Extended;
use super::kalman::Kalman;
use super::report::Report;
use crate::cloud::Estimate;
use crate::error::{Error, Result};
use crate::model::groups::plus;
use crate::model::{Description, Evidence, MAX_COMPONENTS, Model, Step};

/// Scratch room, which any number of Gaussians can share.
pub(crate) struct Stepper {
    pub(crate) kalman: Kalman,
    extended: Option<Box<Extended>>,
}

impl Stepper {
    pub(crate) fn new(description: &Description) -> Result<Self> {
        Ok(Self { kalman: Kalman::new(description)?, extended: None })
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
        }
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
                restrain(model.1, step.dt, to);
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

/// Reads each restrained component as zero, with the noise that suits a step of this length.
fn restrain(description: &Description, dt: f64, estimate: &mut Estimate) {
    if description.restraints.is_empty() {
        return;
    }
    let size = estimate.mean.len();
    let [mut correction, mut across] = [[0.0; MAX_COMPONENTS]; 2];
    for &(component, sd) in &description.restraints {
        across[..size].copy_from_slice(&estimate.covariance[component * size..][..size]);
        let weight = 1.0 / (across[component] + sd * sd / dt);
        let miss = estimate.mean[component] + correction[component];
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
