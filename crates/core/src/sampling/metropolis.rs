//! Metropolis-Hastings.
//!
//! A walk proposes a step, and takes it with a chance that leaves the target distribution unchanged.
//! Hastings (1970), "Monte Carlo sampling methods using Markov chains and their applications".

use alloc::vec::Vec;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::{Chain, Schedule, accepts, checked};
use crate::error::{Error, Result, require};
use crate::math::{exp, sqrt};

/// A Metropolis-Hastings proposal. A closure with the arguments of `propose` is one.
///
/// ```
/// /// Mirrors the first component, which is as likely one way as the other.
/// struct Mirror;
///
/// impl motes_core::sampling::Move for Mirror {
///     fn propose(&self, state: &mut [f64], _: f64, _: &mut dyn motes_core::rand::Rng) -> f64 {
///         state[0] = -state[0];
///         0.0
///     }
/// }
/// ```
pub trait Move: Send + Sync {
    /// Changes `state` to a proposal, with a step in proportion to `scale`, which the sampler tunes.
    ///
    /// Returns `ln q(old | new) − ln q(new | old)`, with any Jacobian: zero for a symmetric move.
    fn propose(&self, state: &mut [f64], scale: f64, rng: &mut dyn Rng) -> f64;
}

impl<F: Fn(&mut [f64], f64, &mut dyn Rng) -> f64 + Send + Sync> Move for F {
    fn propose(&self, state: &mut [f64], scale: f64, rng: &mut dyn Rng) -> f64 {
        self(state, scale, rng)
    }
}

/// The symmetric move that adds normal noise to every component.
///
/// ```
/// use motes_core::sampling::{Metropolis, RandomWalk, Schedule};
/// let sampler = Metropolis::new(RandomWalk, Schedule::new(1000)).scale(0.5);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct RandomWalk;

impl Move for RandomWalk {
    fn propose(&self, state: &mut [f64], scale: f64, rng: &mut dyn Rng) -> f64 {
        state.iter_mut().for_each(|value| *value += scale * rng.sample::<f64, _>(StandardNormal));
        0.0
    }
}

/// A step size nudged towards the acceptance rate `target`.
pub(crate) fn tuned(scale: f64, acceptance: f64, target: f64, gain: f64) -> f64 {
    (scale * exp(gain * (acceptance - target))).clamp(1e-12, 1e12)
}

/// As [`Move::propose`], but free to borrow.
type Propose<'a> = dyn FnMut(&mut [f64], f64, &mut dyn Rng) -> f64 + 'a;

/// One tunable Metropolis-Hastings step on some components of a state.
#[derive(Clone, Debug)]
pub(super) struct Stepper {
    scale: f64,
    target: f64,
    candidate: Vec<f64>,
}

impl Stepper {
    pub(super) fn new(scale: f64, dimension: usize) -> Self {
        // The optimal rates for a random walk in one dimension and in many.
        Self { scale, target: 0.234 + 0.206 / dimension.max(1) as f64, candidate: Vec::new() }
    }

    /// `current` is the log-density at `state`, kept up to date so that a noisy estimate is not redrawn.
    pub(super) fn step(
        &mut self,
        log_target: &mut dyn FnMut(&[f64]) -> Result<f64>,
        propose: &mut Propose,
        (state, current): (&mut [f64], &mut f64),
        (index, adapt): (usize, bool),
        rng: &mut dyn Rng,
    ) -> Result<bool> {
        self.candidate.clear();
        self.candidate.extend_from_slice(state);
        let correction = checked(propose(&mut self.candidate, self.scale, rng), index)?;
        let proposed = checked(log_target(&self.candidate)?, index)?;
        let accepted = accepts(proposed - *current + correction, rng.random());
        if accepted {
            state.copy_from_slice(&self.candidate);
            *current = proposed;
        }
        require(
            adapt || current.is_finite(),
            "the start",
            "where the target is above zero, or near enough to get there in burn-in",
        )?;
        // Outside the support every proposal fails, and shrinking the step would trap the chain.
        if adapt && current.is_finite() {
            self.scale = tuned(
                self.scale,
                f64::from(u8::from(accepted)),
                self.target,
                1.5 / sqrt(index as f64 + 4.0),
            );
        }
        Ok(accepted)
    }
}

/// The Metropolis-Hastings sampler. See the [module](crate::sampling) for an example.
///
/// ```
/// use motes_core::sampling::{Metropolis, RandomWalk, Schedule};
/// let sampler = Metropolis::new(RandomWalk, Schedule::new(5000).burn_in(500));
/// let chain = sampler.run(|x| -0.5 * x[0] * x[0], &[0.0], &mut motes_core::Generator::new(1))?;
/// assert!(chain.acceptance_rate() > 0.2);
/// # Ok::<(), motes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Metropolis<P> {
    proposal: P,
    schedule: Schedule,
    scale: f64,
    target: Option<f64>,
}

impl<P: Move> Metropolis<P> {
    /// A sampler whose step size starts at 1.
    pub fn new(proposal: P, schedule: Schedule) -> Self {
        Self { proposal, schedule, scale: 1.0, target: None }
    }

    /// The step size to start from.
    #[must_use]
    pub fn scale(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    /// The acceptance rate that burn-in aims at. By default from 0.44 in one dimension to 0.23 in many.
    #[must_use]
    pub fn target_acceptance(self, rate: f64) -> Self {
        Self { target: Some(rate), ..self }
    }

    /// Runs one chain. `log_target` may be the logarithm of an unbiased estimate.
    ///
    /// # Errors
    /// The target returns NaN, or the chain is still where it is zero when burn-in ends.
    pub fn run(
        &self,
        mut log_target: impl FnMut(&[f64]) -> f64,
        start: &[f64],
        rng: &mut impl Rng,
    ) -> Result<Chain> {
        self.try_run(&mut |state| Ok(log_target(state)), start, rng)
    }

    /// A target that returns `Interrupted` ends the chain with the draws so far.
    #[doc(hidden)]
    pub fn try_run(
        &self,
        log_target: &mut dyn FnMut(&[f64]) -> Result<f64>,
        start: &[f64],
        rng: &mut dyn Rng,
    ) -> Result<Chain> {
        require(self.scale > 0.0 && self.scale.is_finite(), "the scale", "finite and above 0")?;
        require(
            self.target.is_none_or(|rate| rate > 0.0 && rate < 1.0),
            "the acceptance rate",
            "between 0 and 1",
        )?;
        let mut stepper = Stepper::new(self.scale, start.len());
        stepper.target = self.target.unwrap_or(stepper.target);
        let mut current = f64::NAN;
        let mut propose =
            |state: &mut [f64], scale, rng: &mut dyn Rng| self.proposal.propose(state, scale, rng);
        let mut step = |state: &mut [f64], index| {
            if index == 0 {
                current = checked(log_target(state)?, 0)?;
            }
            let adapt = index < self.schedule.burn_in;
            let accepted = stepper.step(
                log_target,
                &mut propose,
                (state, &mut current),
                (index, adapt),
                rng,
            )?;
            Ok(Some(f64::from(u8::from(accepted))))
        };
        self.schedule.run(start, |state, index| match step(state, index) {
            Err(Error::Interrupted) => Ok(None),
            outcome => outcome,
        })
    }
}
