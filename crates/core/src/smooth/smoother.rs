//! Choosing and running a smoother over a whole log.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;

use super::{FixedLag, backward, gaussian, scale_mixture};
use crate::cloud::Estimate;
use crate::error::{Error, Result};
use crate::filter::{
    Estimator, FilterBuilder, KalmanFilter, KalmanMethod, Recording, Settings, Sigma, Stages,
};
use crate::math::columns::Columns;
use crate::math::lanes::BLOCK;
use crate::model::{Kind, Model, Scratch};
use crate::random::Key;

/// In readings, and at most in steps.
const DEFAULT_LAG: usize = 20;
const LONGEST_DEFAULT_LAG: usize = 200;

/// A way to smooth.
///
/// ```
/// fn set_up(model: impl motes_core::model::Model) -> motes_core::Result<()> {
///     let builder = motes_core::ParticleFilter::builder(model);
///     let smoother = motes_core::smooth::Smoother::new(builder).method(motes_core::smooth::Method::FixedLag(20));
///     Ok(())
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Backward simulation among the filter's particles. It needs a transition density, and is exact
    /// as the cloud grows. It holds about twice the square root of the number of steps in clouds.
    Backward,
    /// A Rauch-Tung-Striebel pass over the filter's means and covariances. It needs no density and
    /// cannot collapse to one path, but takes each posterior as one Gaussian.
    Gaussian,
    /// Each particle's own past, this many steps back. It serves any model.
    FixedLag(usize),
    /// Kalman smoothers, mixed over the hidden variances of Student's t. It needs an otherwise linear model in equations.
    ScaleMixture,
}

/// The result of smoothing, with an entry for each stage of the recording.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Smoothed {
    /// The method that was used.
    pub method: Method,
    /// The mean and covariance at each stage.
    pub estimates: Vec<Estimate>,
    /// Draws of the whole path, each holding its states one after another.
    pub trajectories: Vec<Vec<f64>>,
}

/// Takes the share of the work that is done, and returns an error to stop it.
pub(crate) type Progress<'a> = &'a mut dyn FnMut(f64) -> Result<()>;

/// Takes each stage's estimate, in any order.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(usize, &Estimate);

/// A filter that is not built until the recording gives its start time.
enum Source<M: Model> {
    Particle(Box<FilterBuilder<M>>),
    Kalman(M, KalmanMethod),
}

impl<M: Model> Source<M> {
    fn build(self, start: f64) -> Result<Estimator<M>> {
        Ok(match self {
            Self::Particle(filter) => {
                Estimator::Particle(Box::new(filter.start_time(start).build()?))
            }
            Self::Kalman(model, method) => Estimator::Kalman(
                KalmanFilter::finding_start(model, start)?.with_method(method)?.into(),
            ),
        })
    }
}

/// Smooths a [`Recording`]. The [module](crate::smooth) has an example.
#[must_use]
pub struct Smoother<M: Model> {
    source: Source<M>,
    method: Option<Method>,
    trajectories: usize,
    #[doc(hidden)]
    pub seed: u64,
    /// An entry for each stage, if the same filter has been through the log already.
    #[doc(hidden)]
    pub filtered: Vec<gaussian::Filtered>,
}

impl<M: Model> fmt::Debug for Smoother<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let filter: &dyn fmt::Debug = match &self.source {
            Source::Particle(builder) => builder,
            Source::Kalman(_, method) => method,
        };
        f.debug_struct("Smoother")
            .field("filter", filter)
            .field("method", &self.method)
            .field("trajectories", &self.trajectories)
            .finish_non_exhaustive()
    }
}

impl<M: Model> Smoother<M> {
    /// Smooths after a particle filter, by the first [`Method`] that serves the model.
    pub fn new(filter: FilterBuilder<M>) -> Self {
        Self {
            seed: filter.settings.seed,
            source: Source::Particle(filter.into()),
            method: None,
            trajectories: 0,
            filtered: Vec::new(),
        }
    }

    /// Smooths by the Gaussian method, after a Kalman filter.
    pub fn kalman(model: M, method: KalmanMethod) -> Self {
        Self {
            source: Source::Kalman(model, method),
            method: None,
            trajectories: 0,
            seed: 0,
            filtered: Vec::new(),
        }
    }

    /// Chooses the method.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Also draws this many whole paths.
    pub fn trajectories(self, count: usize) -> Self {
        Self { trajectories: count, ..self }
    }

    /// Filters the log and smooths it.
    ///
    /// # Errors
    /// The filter fails, or the method cannot serve the model.
    pub fn run(self, recording: &Recording<M::Input, M::Observation>) -> Result<Smoothed> {
        let mut estimates = alloc::vec![Estimate::new(0); recording.stages.len()];
        let smoothed = self.run_with(
            recording,
            &mut |stage, estimate| estimates[stage].clone_from(estimate),
            &mut |_| Ok(()),
        )?;
        Ok(Smoothed { estimates, ..smoothed })
    }

    /// By the Gaussian method and with no paths, for a log that is too long to hold whole.
    #[doc(hidden)]
    #[inline(never)]
    pub fn run_over(
        self,
        stages: &mut dyn Stages<M::Input, M::Observation>,
        sink: Sink,
        progress: Progress,
    ) -> Result<()> {
        let (estimator, generator) =
            (self.source.build(stages.at(0)?.time)?, &mut Key::new(self.seed).generator());
        gaussian::smooth(estimator, stages, self.filtered, (sink, &mut []), generator, progress)
    }

    /// The estimates go to `sink`, and not into the result.
    #[doc(hidden)]
    #[inline(never)]
    pub fn run_with(
        self,
        recording: &Recording<M::Input, M::Observation>,
        sink: Sink,
        progress: Progress,
    ) -> Result<Smoothed> {
        let mut estimator = self.source.build(recording.start())?;
        let method = self
            .method
            .map_or_else(|| suitable(&mut estimator, recording, self.trajectories), Ok)?;
        if let Estimator::Particle(filter) = &mut estimator
            && !matches!(method, Method::Gaussian | Method::ScaleMixture)
            && filter.own_cloud().carried.is_some()
        {
            if filter.model().description().maps {
                return Err(Error::Unsupported(
                    "a model that maps is smoothed by the Gaussian method",
                ));
            }
            // These methods go back through whole states.
            filter.reshape(true)?;
        }
        let (mut generator, stages) =
            (Key::new(self.seed).with(u64::MAX - 1).generator(), &recording.stages[..]);
        let size = estimator.model().description().dimension();
        let trajectories = (0..self.trajectories)
            .map(|_| crate::math::columns::filled(0.0, stages.len() * size))
            .collect::<Result<_>>()?;
        let mut smoothed = Smoothed { method, estimates: Vec::new(), trajectories };
        match (method, estimator) {
            (Method::Gaussian, estimator) => gaussian::smooth(
                estimator,
                &mut &*stages,
                self.filtered,
                (sink, &mut smoothed.trajectories),
                &mut generator,
                progress,
            )?,
            (Method::ScaleMixture, estimator)
                if scale_mixture::serves(estimator.model(), stages) =>
            {
                scale_mixture::smooth(
                    estimator,
                    stages,
                    (sink, &mut smoothed.trajectories),
                    &mut generator,
                    progress,
                )?
            }
            (Method::ScaleMixture, _) => return Err(scale_mixture::UNSUITED),
            (Method::Backward, estimator @ Estimator::Particle(_)) => {
                backward::smooth(estimator, stages, &mut smoothed, &mut generator, progress)?
            }
            (Method::FixedLag(lag), Estimator::Particle(filter)) if self.trajectories == 0 => {
                smoothed.estimates = FixedLag::around(*filter, lag)?.over(stages, progress)?
            }
            (_, Estimator::Particle(_)) => {
                return Err(Error::Unsupported(
                    "the fixed-lag smoother draws no whole trajectories",
                ));
            }
            _ => {
                return Err(Error::Unsupported(
                    "a Kalman filter is smoothed by the Gaussian method",
                ));
            }
        }
        smoothed
            .estimates
            .drain(..)
            .enumerate()
            .for_each(|(stage, estimate)| sink(stage, &estimate));
        Ok(smoothed)
    }
}

fn suitable<M: Model>(
    estimator: &mut Estimator<M>,
    recording: &Recording<M::Input, M::Observation>,
    trajectories: usize,
) -> Result<Method> {
    let (description, estimate) = (estimator.model().description(), estimator.estimate().clone());
    if scale_mixture::serves(estimator.model(), &recording.stages) {
        return Ok(Method::ScaleMixture);
    }
    // The other methods follow whole particles, of which too few would survive.
    let is_apart = estimator.particles().is_some_and(|filter| filter.plan.factors.is_some())
        && !description.has(Kind::Discrete)
        && !description.leaps;
    if estimator.particles().is_none() || is_apart {
        return Ok(Method::Gaussian);
    }
    let is_marginalised =
        estimator.particles().is_some_and(|filter| filter.own_cloud().carried.is_some());
    // With no step, no density is needed.
    let Some(step) = recording.stages.get(1).and_then(|stage| stage.step()) else {
        return Ok(if is_marginalised { Method::Gaussian } else { Method::Backward });
    };
    let states = Columns::new(description.dimension())?;
    let has_density = estimator.model().transition_density_block(
        &states,
        &states,
        &step,
        &mut [0.0; BLOCK],
        &mut Scratch::new(&description)?,
    );
    // One Gaussian would smear a leap over the steps before it.
    let needs_particles =
        description.leaps && !description.maps && description.dimension() <= Settings::HANDFUL;
    // Plain particles may not be able to do what marginalised ones did, so their moments are kept to if they can be.
    if has_density && (needs_particles || !is_marginalised) {
        return Ok(Method::Backward);
    }
    let is_smooth = Sigma::new(&description)
        .and_then(|mut sigma| {
            sigma.propagate(
                estimator.model(),
                &description,
                &estimate,
                &step,
                &mut estimate.clone(),
            )
        })
        .is_ok();
    // Odometry takes too many steps between readings for a lag to reach back over them.
    // Where particles can do it, they also keep to the bounds and the modes that a Gaussian would not.
    let is_small = !is_marginalised
        && description.dimension() <= Settings::HANDFUL
        && !description.has(Kind::Parameter);
    let prefers_lag =
        (needs_particles || is_small) && trajectories == 0 && description.controls.is_empty();
    Ok(if is_smooth && !prefers_lag && !description.has(Kind::Discrete) {
        Method::Gaussian
    } else if has_density {
        Method::Backward
    } else {
        let readings =
            recording.stages.iter().filter(|stage| !stage.observations.is_empty()).count();
        Method::FixedLag(
            (DEFAULT_LAG * (recording.stages.len() / readings.max(1))).min(LONGEST_DEFAULT_LAG),
        )
    })
}
