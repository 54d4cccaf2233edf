//! The filters that a tracker can drive, behind one set of verbs.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use core::fmt;

use super::Recording;
use crate::cloud::{Cloud, Estimate};
use crate::error::{Error, Result};
use crate::filter::{
    Gains, Gaussian, KalmanFilter, Memory, Outcome, ParticleFilter, Report, Widening, is_narrow,
};
use crate::math::columns::reusable;
use crate::model::{Model, Step};
use crate::random::Generator;

#[doc(hidden)]
pub enum Estimator<M: Model> {
    Particle(Box<ParticleFilter<M>>),
    Kalman(Box<KalmanFilter<M>>),
    /// Writes down what a filter would be asked to do. Its estimate is empty.
    Recorder(M, Recording<M::Input, M::Observation>, Estimate),
}

reusable! {
    /// What one kind of filter or the other remembers.
#[doc(hidden)]
    pub struct AnyBelief<Input, Observation> {
        pub particles: Option<Memory<Input, Observation>>,
        pub gaussian: Option<Gaussian>,
    }
}

impl<M: Model> fmt::Debug for Estimator<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Particle(filter) => filter.fmt(f),
            Self::Kalman(filter) => filter.fmt(f),
            Self::Recorder(..) => f.write_str("Recorder"),
        }
    }
}

impl<M: Model> Estimator<M> {
    #[doc(hidden)]
    pub fn model(&self) -> &M {
        match self {
            Self::Particle(filter) => filter.model(),
            Self::Kalman(filter) => filter.model(),
            Self::Recorder(model, ..) => model,
        }
    }

    #[doc(hidden)]
    #[inline(never)]
    pub fn advance(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: Option<&M::Observation>,
    ) -> Result<Report> {
        match self {
            Self::Particle(filter) => filter.advance(step, observation),
            Self::Kalman(filter) => filter.advance(step, observation),
            Self::Recorder(model, recording, _) => {
                if let Some(step) = step {
                    recording.push(step.time, step.dt, step.share, step.input.clone());
                }
                let Some(observation) = observation else { return Ok(Report::default()) };
                recording.update(observation.clone());
                model.source(observation).map(Report::new)
            }
        }
    }

    /// As `advance`, but nothing changes unless `accepts` says so of the observation's report.
    #[inline(never)]
    pub fn advance_if(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: &M::Observation,
        accepts: &mut dyn FnMut(&Report) -> bool,
    ) -> Result<Report> {
        match self {
            Self::Particle(filter) => filter.advance_if(step, observation, accepts),
            Self::Kalman(filter) => filter.advance_if(step, Some(observation), accepts),
            Self::Recorder(model, ..) => {
                let report = Report::new(model.source(observation)?);
                if accepts(&report) { self.advance(step, Some(observation)) } else { Ok(report) }
            }
        }
    }

    /// Whether a reading is a scan that cannot have been made from where the estimate is, or this one in its place.
    pub fn is_contradicted_by(
        &mut self,
        observation: &M::Observation,
        estimate: Option<&Estimate>,
    ) -> bool {
        let Self::Particle(filter) = self else { return false };
        filter
            .view(None, Some(observation), estimate)
            .1
            .is_some_and(|view| view.contradicts_the_pose())
    }

    /// Tells a particle filter of the steps that a tracker is holding back.
    #[inline]
    pub fn lag_by(&mut self, backlog: crate::model::Composition) {
        if let Self::Particle(filter) = self {
            filter.lag_by(backlog);
        }
    }

    /// A recorder notes it against the step that it last took.
    pub fn widen(&mut self, widening: Widening) -> Result<()> {
        match self {
            Self::Particle(filter) => return filter.widen(widening),
            Self::Kalman(filter) => filter.widen(widening),
            Self::Recorder(_, recording, _) => {
                if let Some(stage) = recording.stages.last_mut() {
                    stage.widening = Some(widening);
                }
            }
        }
        Ok(())
    }

    /// Carries a log with a wide start until a Gaussian can. Returns the last stage taken and the estimate
    /// there, or none if that does not happen within the first quarter.
    pub fn hand_over(
        &mut self,
        recording: &Recording<M::Input, M::Observation>,
    ) -> Result<Option<(usize, Estimate)>> {
        for (index, stage) in
            recording.stages.iter().enumerate().take(recording.stages.len() / 4 + 1)
        {
            self.take(stage)?;
            if stage.observations.is_empty() {
                continue;
            }
            let estimate = self.estimate().clone();
            if let Some(filter) = self.particles()
                && filter.is_located()
                && is_narrow(&estimate, filter.components(), 0.15)
                && filter.modes()?.len() == 1
            {
                return Ok(Some((index, estimate)));
            }
        }
        Ok(None)
    }

    /// Takes a stage of a recording, and returns the last report, or one that drew the cloud afresh.
    #[inline(never)]
    pub fn take(&mut self, stage: &super::Stage<M::Input, M::Observation>) -> Result<Report> {
        stage.widening.map(|widening| self.widen(widening)).transpose()?;
        // After a sensor is set aside, the belief does not descend from the one before.
        let restarted = |report: Report| {
            if matches!(report.conflict, Some(super::Conflict::SetAside(_))) {
                Report { outcome: Outcome::Recovered, ..report }
            } else {
                report
            }
        };
        let mut report =
            restarted(self.advance(stage.step().as_ref(), stage.observations.first())?);
        // What came before a second start is no guide to what follows it.
        if stage.widening.is_some_and(|widening| widening.relocates) {
            report.outcome = Outcome::Recovered;
        }
        for observation in stage.observations.iter().skip(1) {
            let later = restarted(self.advance(None, Some(observation))?);
            report = match (report.outcome, later.outcome) {
                (Outcome::Recovered | Outcome::Located, outcome)
                    if outcome != Outcome::Recovered =>
                {
                    report
                }
                _ => later,
            };
        }
        Ok(report)
    }

    #[doc(hidden)]
    pub fn estimate(&mut self) -> &Estimate {
        match self {
            Self::Particle(filter) => filter.estimate(),
            Self::Kalman(filter) => filter.estimate(),
            Self::Recorder(.., estimate) => estimate,
        }
    }

    /// An estimate whose covariance may be right only on its diagonal.
    pub fn spreads(&mut self) -> &Estimate {
        match self {
            Self::Particle(filter) => filter.spreads(),
            other => other.estimate(),
        }
    }

    /// Its particles, or this many draws from its Gaussian.
    pub fn cloud(&self, draws: usize, generator: &mut Generator) -> Result<Cow<'_, Cloud>> {
        match self {
            Self::Particle(filter) => Ok(Cow::Borrowed(filter.cloud())),
            Self::Kalman(filter) => {
                Cloud::from_gaussian(filter.estimate(), filter.components(), draws, generator)
                    .map(Cow::Owned)
            }
            Self::Recorder(..) => Err(Error::Unsupported("a recorder has no belief")),
        }
    }

    /// The mean of a component that is no angle, at no cost. None until the start is located.
    pub fn located_mean(&self, component: usize) -> Option<f64> {
        match self {
            Self::Particle(filter) => filter
                .is_located()
                .then(|| filter.own_cloud().mean(component, &filter.components()[component])),
            Self::Kalman(filter) => self.is_located().then(|| filter.estimate().mean[component]),
            Self::Recorder(..) => None,
        }
    }

    #[doc(hidden)]
    pub fn is_located(&self) -> bool {
        match self {
            Self::Particle(filter) => filter.is_located(),
            Self::Kalman(filter) => filter.memory.is_located(),
            Self::Recorder(..) => true,
        }
    }

    #[doc(hidden)]
    pub fn gains(&self) -> &[Gains] {
        match self {
            Self::Particle(filter) => filter.gains(),
            Self::Kalman(filter) => &filter.stepper.unscented.gains,
            Self::Recorder(..) => &[],
        }
    }

    #[doc(hidden)]
    pub fn log_likelihood(&self) -> f64 {
        match self {
            Self::Particle(filter) => filter.log_likelihood(),
            Self::Kalman(filter) => filter.log_likelihood(),
            Self::Recorder(..) => 0.0,
        }
    }

    #[doc(hidden)]
    pub fn particles(&self) -> Option<&ParticleFilter<M>> {
        if let Self::Particle(filter) = self { Some(filter) } else { None }
    }

    #[doc(hidden)]
    pub fn belief(&self) -> AnyBelief<M::Input, M::Observation> {
        let mut belief = AnyBelief { particles: None, gaussian: None };
        self.save(&mut belief);
        belief
    }

    #[doc(hidden)]
    pub fn save(&self, belief: &mut AnyBelief<M::Input, M::Observation>) {
        match self {
            Self::Particle(filter) => {
                crate::math::columns::store(&mut belief.particles, filter.memory())
            }
            Self::Kalman(filter) => belief
                .gaussian
                .get_or_insert_with(|| (*filter.memory).clone())
                .restore(&filter.memory),
            Self::Recorder(..) => {}
        }
    }

    /// Returns false, and does nothing, if the belief is another filter's.
    pub fn restore(&mut self, belief: &AnyBelief<M::Input, M::Observation>) -> bool {
        let shape = |estimate: &Estimate| (estimate.mean.len(), estimate.covariance.len());
        match (self, &belief.particles, &belief.gaussian) {
            (Self::Particle(filter), Some(memory), _) => filter.restore(memory),
            (Self::Kalman(filter), _, Some(memory))
                if shape(&memory.estimate) == shape(filter.estimate()) =>
            {
                filter.restore(memory);
                true
            }
            _ => false,
        }
    }
}
