//! What Metropolis-Hastings and Gibbs share: a schedule, and the draws it keeps.

use alloc::vec::Vec;

use crate::error::{Result, require};

/// How long a chain runs, and which states it keeps.
///
/// ```
/// // 1,000 draws, from every fifth step after the first 200.
/// let schedule = motes_core::sampling::Schedule::new(1000).burn_in(200).thinning(5);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    draws: usize,
    pub(super) burn_in: usize,
    thinning: usize,
}

impl Schedule {
    /// Keeps this many draws, with no burn-in and no thinning.
    pub fn new(draws: usize) -> Self {
        Self { draws, burn_in: 0, thinning: 1 }
    }

    /// Discards this many steps first. Step sizes adapt during these, and only these.
    #[must_use]
    pub fn burn_in(self, steps: usize) -> Self {
        Self { burn_in: steps, ..self }
    }

    /// Keeps one step in this many.
    #[must_use]
    pub fn thinning(self, every: usize) -> Self {
        Self { thinning: every, ..self }
    }

    /// Calls `step` with the state and the number of the step. It returns the share of its
    /// proposals that were accepted, or `None` to end the chain early.
    pub(super) fn run(
        &self,
        start: &[f64],
        mut step: impl FnMut(&mut [f64], usize) -> Result<Option<f64>>,
    ) -> Result<Chain> {
        require(self.draws > 0 && self.thinning > 0, "draws and thinning", "at least 1")?;
        require(
            !start.is_empty() && start.iter().all(|x| x.is_finite()),
            "the start",
            "finite and not empty",
        )?;
        let (mut state, mut values) = (start.to_vec(), Vec::new());
        let (mut accepted, mut steps) = (0.0, 0);
        for index in 0..self.draws.saturating_mul(self.thinning).saturating_add(self.burn_in) {
            let Some(share) = step(&mut state, index)? else { break };
            if index >= self.burn_in {
                accepted += share;
                steps += 1;
                if steps % self.thinning == 0 {
                    values.extend_from_slice(&state);
                }
            }
        }
        Ok(Chain {
            values,
            dimension: start.len(),
            acceptance_rate: accepted / steps.max(1) as f64,
        })
    }
}

/// The draws of one Markov chain.
///
/// ```
/// use motes_core::sampling::{Metropolis, RandomWalk, Schedule};
/// let sampler = Metropolis::new(RandomWalk, Schedule::new(5000).burn_in(500));
/// let chain = sampler.run(|x| -0.5 * x[0] * x[0], &[0.0], &mut motes_core::Generator::new(1))?;
/// assert_eq!(chain.component(0).len(), 5000);
/// # Ok::<(), motes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Chain {
    values: Vec<f64>,
    dimension: usize,
    acceptance_rate: f64,
}

impl Chain {
    /// The states kept, in order.
    pub fn draws(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.values.chunks_exact(self.dimension)
    }

    /// One component of every draw.
    ///
    /// # Panics
    /// If the state has no such component.
    pub fn component(&self, index: usize) -> Vec<f64> {
        self.draws().map(|draw| draw[index]).collect()
    }

    /// The share of Metropolis proposals accepted after burn-in; 1 if there were none.
    pub fn acceptance_rate(&self) -> f64 {
        self.acceptance_rate
    }
}
