//! The trait for a model written in Rust.

use alloc::vec;
use alloc::vec::Vec;

use super::{Capabilities, Component, Residuals, SensorInfo, State, Timing};
use crate::random::Noise;

/// One move of the clock.
///
/// ```
/// fn moved([x]: &[f64; 1], step: &motes_core::Step<f64>) -> [f64; 1] {
///     [x + step.input * step.dt]
/// }
/// assert_eq!(moved(&[1.0], &motes_core::Step::new(0.5, 0.5, &4.0)), [3.0]);
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Step<'a, Input> {
    /// Its length in seconds, above zero. Scale process noise by the square root of this.
    pub dt: f64,
    /// The time at its end, in seconds.
    pub time: f64,
    /// The control that applies.
    pub input: &'a Input,
    /// The part of an [increment](Timing::Increment) that falls in this step: 1 unless a tracker
    /// split it at a reading.
    pub share: f64,
}

impl<'a, Input> Step<'a, Input> {
    /// A step of `dt` seconds that ends at `time`, for calling a model directly.
    pub fn new(time: f64, dt: f64, input: &'a Input) -> Self {
        Self { dt, time, input, share: 1.0 }
    }

    /// The same, but taking this [`share`](Self::share) of an increment.
    #[must_use]
    pub fn part(self, share: f64) -> Self {
        Self { share, ..self }
    }

    /// The same under another control.
    pub fn under<'b, Other>(self, input: &'b Other) -> Step<'b, Other> {
        Step { dt: self.dt, time: self.time, input, share: self.share }
    }
}

impl<Input> Clone for Step<'_, Input> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Input> Copy for Step<'_, Input> {}

/// A hidden state, how it moves, and how it is observed.
///
/// Write each method for one particle. Mark them `#[inline(always)]` and take functions from
/// [`math`](crate::math), and the filter runs them on many particles at once. Three methods are
/// required; each of the others turns on the features that it names.
///
/// ```
/// use motes_core::{Noise, ParticleFilter, StateSpaceModel, Step, math};
///
/// struct RandomWalk;
///
/// impl StateSpaceModel for RandomWalk {
///     type State = [f64; 1];
///     type Input = ();
///     type Observation = f64;
///
///     fn sample_initial(&self, noise: &mut Noise) -> [f64; 1] {
///         [2.0 * noise.normal()]
///     }
///
///     #[inline(always)]
///     fn sample_transition(&self, [x]: &[f64; 1], step: &Step<()>, noise: &mut Noise) -> [f64; 1] {
///         [x + 0.3 * math::sqrt(step.dt) * noise.normal()]
///     }
///
///     #[inline(always)]
///     fn observation_log_density(&self, [x]: &[f64; 1], reading: &f64) -> f64 {
///         math::normal_log_density(*reading, *x, 0.5)
///     }
/// }
///
/// let mut filter = ParticleFilter::builder(RandomWalk).particles(10_000).build()?;
/// filter.predict(0.1, &())?;
/// filter.update(&1.0)?;
/// assert!((filter.mean()[0] - 0.94).abs() < 0.05);
/// # Ok::<(), motes_core::Error>(())
/// ```
#[allow(unused_variables)]
pub trait StateSpaceModel: Send + Sync {
    /// The hidden state.
    type State: State;
    /// The control; `()` when there is none.
    type Input: Clone + Send + Sync;
    /// A reading; an enum when there are several sensors.
    type Observation: Clone + Send + Sync;

    /// How many `normal` and `uniform` draws a transition makes. More still work, but slowly and
    /// out of the reach of guided proposals and the unscented filter.
    const DRAWS: usize = Self::State::SIZE;

    /// Draws a first state.
    fn sample_initial(&self, noise: &mut Noise) -> Self::State;

    /// Draws the state at the end of a step.
    fn sample_transition(
        &self,
        from: &Self::State,
        step: &Step<Self::Input>,
        noise: &mut Noise,
    ) -> Self::State;

    /// The log-density of an observation. Minus infinity is allowed; NaN is an error.
    fn observation_log_density(&self, state: &Self::State, observation: &Self::Observation) -> f64;

    /// The log-density of a transition, or `None` where there is none, as with odometry.
    /// For backward simulation, particle Gibbs, and rejuvenation with your own move.
    fn transition_log_density(
        &self,
        from: &Self::State,
        to: &Self::State,
        step: &Step<Self::Input>,
    ) -> Option<f64> {
        None
    }

    /// Says what this state expects of each number in the observation.
    /// For gates, outlier counts, health, recovery, the guided proposal and the unscented filter.
    fn residuals(
        &self,
        state: &Self::State,
        observation: &Self::Observation,
        residuals: &mut Residuals,
    ) {
    }

    /// Draws an observation from the same sensor as `like`. For simulation.
    fn sample_observation(
        &self,
        state: &Self::State,
        like: &Self::Observation,
        noise: &mut Noise,
    ) -> Option<Self::Observation> {
        None
    }

    /// Draws a state that explains the observation, keeping from `prior` what it does not settle.
    /// For an unknown start and for recovery, from sensors that [locate](SensorInfo::locates).
    fn sample_from_observation(
        &self,
        prior: &Self::State,
        observation: &Self::Observation,
        noise: &mut Noise,
    ) -> Self::State {
        *prior
    }

    /// Whether to start from the first observation that locates, rather than trust `sample_initial`.
    fn starts_unknown(&self) -> bool {
        false
    }

    /// The sensors, if there are several or one needs a gate.
    fn sensors(&self) -> Vec<SensorInfo> {
        vec![SensorInfo::new("sensor")]
    }

    /// The index in [`sensors`](Self::sensors) of the one that made this observation.
    fn sensor(&self, observation: &Self::Observation) -> usize {
        0
    }

    /// The name, kind and bounds of a component of the state.
    fn component(&self, index: usize) -> Component {
        Self::State::describe(index)
    }

    /// The step of a discrete-time model, in seconds. A tracker crosses a gap in several of them.
    fn fixed_step(&self) -> Option<f64> {
        None
    }

    /// The components to marginalise, if some are linear and Gaussian given the rest. A sensor that sees them
    /// needs [`residuals`](Self::residuals), and the start has to have a prior.
    fn linear_part(&self) -> Option<super::LinearPart> {
        None
    }

    /// Which stretch of time a control describes, for a tracker.
    fn timing(&self) -> Timing {
        Timing::Held
    }

    /// What else the model offers, such as its values for a tracker to check, or a laser.
    fn capabilities(&self) -> Capabilities<'_, Self::Input, Self::Observation> {
        Capabilities::new()
    }
}
