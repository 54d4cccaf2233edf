//! Gibbs sampling.
//!
//! It draws one variable at a time from its distribution given all the others, so no draw is refused.
//! Geman and Geman (1984), "Stochastic relaxation, Gibbs distributions, and the Bayesian restoration of
//! images".

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;

use rand::Rng;

use super::metropolis::Stepper;
use super::{Chain, Move, Schedule, checked};
use crate::error::{Error, Result, require};

/// Takes the state, the step's number and whether to adapt; says whether a proposal was accepted.
type Update<'a> =
    Box<dyn FnMut(&mut [f64], (usize, bool), &mut dyn Rng) -> Result<Option<bool>> + 'a>;

/// A sweep of conditional updates, applied in the order they were added.
///
/// ```
/// use motes_core::rand::RngExt;
/// use motes_core::rand_distr::StandardNormal;
/// use motes_core::sampling::{Gibbs, RandomWalk, Schedule};
///
/// // Two normals with correlation 0.8: one drawn exactly, the other by a Metropolis step.
/// let chain = Gibbs::new(Schedule::new(20_000).burn_in(500))
///     .component(0, |x, rng| 0.8 * x[1] + 0.6 * rng.sample::<f64, _>(StandardNormal))
///     .metropolis(1..2, |x| -0.5 * ((x[1] - 0.8 * x[0]) / 0.6).powi(2), RandomWalk)
///     .run(&[0.0, 0.0], &mut motes_core::Generator::new(1))?;
/// let product = chain.draws().map(|x| x[0] * x[1]).sum::<f64>() / 20_000.0;
/// assert!((product - 0.8).abs() < 0.15);
/// # Ok::<(), motes_core::Error>(())
/// ```
pub struct Gibbs<'a> {
    schedule: Schedule,
    updates: Vec<Update<'a>>,
    reach: usize,
}

impl<'a> Gibbs<'a> {
    /// A sampler with no updates yet.
    pub fn new(schedule: Schedule) -> Self {
        Self { schedule, updates: Vec::new(), reach: 0 }
    }

    /// Draws one component given the rest.
    #[must_use]
    pub fn component(
        mut self,
        index: usize,
        mut draw: impl FnMut(&[f64], &mut dyn Rng) -> f64 + 'a,
    ) -> Self {
        self.reach = self.reach.max(index.saturating_add(1));
        self.block(move |state, rng| state[index] = draw(state, rng))
    }

    /// Draws several components at once given the rest, by overwriting them.
    #[must_use]
    pub fn block(self, mut draw: impl FnMut(&mut [f64], &mut dyn Rng) + 'a) -> Self {
        self.try_block(move |state, rng| {
            draw(state, rng);
            Ok(())
        })
    }

    /// A draw that returns `Interrupted` ends the chain with the draws so far.
    pub fn try_block(
        mut self,
        mut draw: impl FnMut(&mut [f64], &mut dyn Rng) -> Result<()> + 'a,
    ) -> Self {
        self.updates.push(Box::new(move |state, _, rng| draw(state, rng).map(|()| None)));
        self
    }

    /// Moves `components` by a Metropolis-Hastings step, where their conditional cannot be drawn.
    /// `log_conditional` sees the whole state; `proposal` sees those components alone.
    #[must_use]
    pub fn metropolis(
        mut self,
        components: Range<usize>,
        mut log_conditional: impl FnMut(&[f64]) -> f64 + 'a,
        proposal: impl Move + 'a,
    ) -> Self {
        self.reach =
            self.reach.max(if components.is_empty() { usize::MAX } else { components.end });
        let mut stepper = Stepper::new(1.0, components.len());
        self.updates.push(Box::new(move |state, phase, rng| {
            let mut current = checked(log_conditional(state), phase.0)?;
            let mut propose = |state: &mut [f64], scale, rng: &mut dyn Rng| {
                proposal.propose(&mut state[components.clone()], scale, rng)
            };
            let mut log_target = |state: &[f64]| Ok(log_conditional(state));
            stepper.step(&mut log_target, &mut propose, (state, &mut current), phase, rng).map(Some)
        }));
        self
    }

    /// Runs one chain.
    ///
    /// # Errors
    /// An update names a component past the start's length, or produces a value that is not finite,
    /// or a Metropolis step is still where its conditional is zero when burn-in ends.
    pub fn run(mut self, start: &[f64], rng: &mut impl Rng) -> Result<Chain> {
        require(
            !self.updates.is_empty() && self.reach <= start.len(),
            "the updates",
            "of components of the start",
        )?;
        self.schedule.run(start, |state, index| {
            let (mut accepted, mut proposed) = (0, 0);
            for update in &mut self.updates {
                match update(state, (index, index < self.schedule.burn_in), rng) {
                    Err(Error::Interrupted) => return Ok(None),
                    outcome => {
                        if let Some(moved) = outcome? {
                            accepted += u32::from(moved);
                            proposed += 1;
                        }
                    }
                }
            }
            match state.iter().position(|value| !value.is_finite()) {
                Some(component) => Err(Error::InvalidState { particle: index, component }),
                None => Ok(Some(if proposed == 0 {
                    1.0
                } else {
                    f64::from(accepted) / f64::from(proposed)
                })),
            }
        })
    }
}
