//! Moves and corrects one Gaussian, by sigma points or by slopes.

use alloc::boxed::Box;

use super::extended::Extended;
use super::rest::Resting;
use super::unscented::Unscented;
use crate::cloud::Estimate;
use crate::error::Result;
use crate::filter::report::Report;
use crate::math::matrix::update;
use crate::math::rotation::{cross, dot, length};
use crate::math::sqrt;
use crate::model::groups::plus;
use crate::model::{Description, Evidence, MAX_COMPONENTS, Model, STANDARD_GRAVITY, Step};

/// Scratch room, which any number of Gaussians can share.
pub struct Stepper {
    pub(crate) unscented: Unscented,
    extended: Option<Box<Extended>>,
    pub(crate) at_rest: Option<Resting>,
    /// What the restraints changed in the latest step.
    pub(super) taught: [f64; MAX_COMPONENTS],
}

impl Stepper {
    #[doc(hidden)]
    pub fn new(description: &Description) -> Result<Self> {
        Ok(Self {
            unscented: Unscented::new(description)?,
            extended: None,
            at_rest: None,
            taught: [0.0; MAX_COMPONENTS],
        })
    }

    /// Makes it go by slopes.
    pub fn extend<M: Model>(&mut self, (model, description): (&M, &Description)) -> Result<()> {
        self.extended = Some(Extended::new(description, model.offers().symbolic)?.into());
        Ok(())
    }

    pub(crate) fn is_extended(&self) -> bool {
        self.extended.is_some()
    }

    /// Writes the mean and covariance of the model's prior.
    pub fn start<M: Model>(
        &mut self,
        (model, description): (&M, &Description),
        prior: &mut Estimate,
    ) -> Result<()> {
        self.unscented.sigma.start(model, description, prior)
    }

    /// Moves an estimate to where a reading says that the state is.
    pub fn locate<M: Model>(
        &mut self,
        (model, description): (&M, &Description),
        evidence: &Evidence<M::Observation>,
        estimate: &mut Estimate,
    ) -> Result<()> {
        self.unscented.sigma.locate(model, description, evidence, estimate)
    }

    /// What an estimate expects of a reading. It is not corrected.
    pub fn foresee<M: Model>(
        &mut self,
        model: (&M, &Description),
        evidence: &Evidence<M::Observation>,
        estimate: &mut Estimate,
    ) -> Result<Report> {
        self.unscented.only_looks = true;
        let report = self.correct(model, Some(evidence), estimate);
        self.unscented.only_looks = false;
        report
    }

    /// Whether one of the latest residuals is an angle.
    pub fn is_angle(&self, residual: usize) -> bool {
        self.unscented.residuals.angular[residual]
    }

    /// Leaves a fix's far axes out of the next correction, if it goes by slopes.
    pub(super) fn spare_axes(&mut self, spares: bool) {
        self.extended.iter_mut().for_each(|extended| extended.spares_axes = spares);
    }

    pub(super) fn places(&self) -> Option<&super::axes::Places> {
        self.extended.as_ref().map(|extended| &extended.places)
    }

    /// Moves a mean that has just taken this reading.
    pub(super) fn change<M: Model>(
        &mut self,
        (model, description): (&M, &Description),
        evidence: &Evidence<M::Observation>,
        estimate: &mut Estimate,
        change: &dyn Fn(&mut Estimate),
    ) -> Result<()> {
        match &mut self.extended {
            Some(extended) => extended.change(
                (model, description, &mut self.unscented),
                evidence,
                estimate,
                change,
            ),
            None => {
                change(estimate);
                Ok(())
            }
        }
    }

    /// The motion alone.
    pub(crate) fn propagate<M: Model>(
        &mut self,
        (model, description): (&M, &Description),
        from: &Estimate,
        step: &Step<M::Input>,
        to: &mut Estimate,
    ) -> Result<()> {
        let sigma = &mut self.unscented.sigma;
        match &mut self.extended {
            Some(extended) => extended.propagate((model, description, sigma), from, step, to),
            None => sigma.propagate(model, description, from, step, to),
        }?;
        if let Some(places) = description.strapdown() {
            allow_for_curvature(places, step.dt, to);
        }
        Ok(())
    }

    /// Writes the covariance of a component before that motion with each one after it.
    pub(crate) fn cross(&self, component: usize, out: &mut [f64]) {
        let sigma = &self.unscented.sigma;
        match &self.extended {
            Some(extended) => extended.sandwich.cross(component, out),
            None => (0..out.len())
                .for_each(|next| out[next] = sigma.cross(component, sigma.moved(next))),
        }
    }

    #[doc(hidden)]
    pub fn predict<M: Model>(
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
                restrain(model.1, step.dt, self.at_rest, to, &mut self.taught);
            }
            None => to.clone_from(from),
        }
        Ok(())
    }

    #[doc(hidden)]
    pub fn correct<M: Model>(
        &mut self,
        (model, description): (&M, &Description),
        evidence: Option<&Evidence<M::Observation>>,
        estimate: &mut Estimate,
    ) -> Result<Report> {
        match (evidence, &mut self.extended) {
            (Some(evidence), Some(extended)) => {
                extended.correct((model, description, &mut self.unscented), evidence, estimate)
            }
            (Some(evidence), None) => {
                self.unscented.correct(model, description, evidence, estimate)
            }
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
    at_rest: Option<Resting>,
    estimate: &mut Estimate,
    taught: &mut [f64],
) {
    let at_rest = description.rests().zip(at_rest);
    if description.restraints().is_empty() && at_rest.is_none() {
        return;
    }
    let size = estimate.mean.len();
    let [mut correction, mut across] = [[0.0; MAX_COMPONENTS]; 2];
    // Reads the components from `first` on along a direction, unless that is known to this variance already.
    let mut read = |correction: &mut [f64],
                    first: usize,
                    direction: &[f64],
                    value: f64,
                    [noise, floor]: [f64; 2],
                    limit: f64| {
        across[..size].fill(0.0);
        let mut innovation = value;
        for (component, &share) in (first..).zip(direction) {
            across
                .iter_mut()
                .zip(&estimate.covariance[component * size..][..size])
                .for_each(|(sum, entry)| *sum += share * entry);
            innovation -= share * (estimate.mean[component] + correction[component]);
        }
        let variance: f64 =
            across[first..].iter().zip(direction).map(|(entry, share)| entry * share).sum();
        if variance > floor && innovation.abs() < limit * (sqrt(variance.max(0.0)) + noise) {
            let spread = sqrt(variance + (noise * noise / dt).max(floor));
            update(correction, &mut estimate.covariance, &mut across[..size], innovation, spread);
        }
    };
    for &(component, sd) in description.restraints() {
        read(&mut correction, component, &[1.0], 0.0, [sd, 0.0], f64::INFINITY);
    }
    taught[..size].copy_from_slice(&correction[..size]);
    if let Some((first, Resting { rates, up, turn: [turn, variance] })) = at_rest {
        let aside = cross(up, if up[0].abs() < 0.7 { [1.0, 0.0, 0.0] } else { [0.0, 1.0, 0.0] });
        let aside = aside.map(|part| part / length(aside));
        // A slow and steady turn looks like rest, so the reading has to be one that the bias could be.
        for direction in [aside, cross(up, aside)] {
            read(
                &mut correction,
                first,
                &direction,
                dot(direction, rates),
                [RESTING_NOISE, 0.0],
                4.0,
            );
        }
        let rate = dot(up, rates);
        let is_turning = turn * turn > 9.0 * variance && (turn - rate).abs() < turn.abs();
        read(
            &mut correction,
            first,
            &up,
            if is_turning { rate - turn } else { rate },
            [RESTING_NOISE, variance],
            4.0,
        );
    }
    plus(&description.components, &mut estimate.mean, &correction);
}
