//! Markov chains on finitely many states.
//!
//! The chance of each next state depends only on the present one, so a chain is a matrix, and its long
//! run is a solution of linear equations. Norris (1997), "Markov chains", chapter 1.

use alloc::collections::VecDeque;
use alloc::vec;
use alloc::vec::Vec;

use nalgebra::{DMatrix, DVector};
use rand::{Rng, RngExt};

use super::Categorical;
use crate::error::{Error, Result, require};

/// A Markov chain given by its transition matrix.
///
/// ```
/// let weather = motes_core::sampling::MarkovChain::new(&[[0.9, 0.1], [0.5, 0.5]])?;
/// assert!(weather.is_ergodic());
/// assert!((weather.stationary()?[0] - 5.0 / 6.0).abs() < 1e-12);
/// # Ok::<(), motes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MarkovChain {
    transition: DMatrix<f64>,
    rows: Vec<Categorical>,
}

fn is_distribution(probabilities: &[f64], states: usize) -> bool {
    probabilities.len() == states
        && probabilities.iter().all(|&probability| probability >= 0.0)
        && (probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-9
}

impl MarkovChain {
    /// `rows[i][j]` is the probability of going from `i` to `j`.
    ///
    /// # Errors
    /// The matrix is empty or not square, or a row is not a probability distribution.
    pub fn new(rows: &[impl AsRef<[f64]>]) -> Result<Self> {
        let states = rows.len();
        let valid = states > 0 && rows.iter().all(|row| is_distribution(row.as_ref(), states));
        require(valid, "a transition matrix", "square, with rows of probabilities that sum to 1")?;
        Ok(Self {
            transition: DMatrix::from_fn(states, states, |from, to| rows[from].as_ref()[to]),
            rows: rows.iter().map(|row| Categorical::new(row.as_ref())).collect::<Result<_>>()?,
        })
    }

    /// The distribution after `steps` steps, in time logarithmic in `steps`.
    ///
    /// # Errors
    /// `start` is not a distribution over the chain's states.
    pub fn after(&self, start: &[f64], mut steps: u64) -> Result<Vec<f64>> {
        require(
            is_distribution(start, self.rows.len()),
            "the start",
            "a distribution over the states",
        )?;
        let (mut distribution, mut power) =
            (DVector::from_column_slice(start), self.transition.clone());
        while steps > 0 {
            if steps & 1 == 1 {
                distribution = power.tr_mul(&distribution);
            }
            power = &power * &power;
            // Squaring doubles any error in the rows' sums.
            power.row_iter_mut().for_each(|mut row| row /= row.sum());
            steps >>= 1;
        }
        Ok(distribution.as_slice().to_vec())
    }

    /// The distribution that a step leaves unchanged.
    ///
    /// # Errors
    /// There is more than one, because the chain has several closed sets of states.
    pub fn stationary(&self) -> Result<Vec<f64>> {
        let states = self.rows.len();
        let several = Error::Unsupported("the chain has more than one stationary distribution");
        if !(0..states).any(|state| self.distances(state, true).iter().all(Option::is_some)) {
            return Err(several);
        }
        let mut balance = self.transition.transpose();
        for state in 0..states {
            // Summed, since one less the chance of staying would cancel when moves are rare.
            balance[(state, state)] = 0.0;
            balance[(state, state)] = -balance.column(state).sum();
        }
        // One balance equation is redundant; the sum takes its place.
        balance.row_mut(0).fill(1.0);
        let unit = DVector::from_fn(states, |row, _| f64::from(u8::from(row == 0)));
        Ok(balance
            .lu()
            .solve(&unit)
            .ok_or(several)?
            .iter()
            .map(|probability| probability.max(0.0))
            .collect())
    }

    /// Whether every state reaches every other, with no period: then the chain forgets its start.
    pub fn is_ergodic(&self) -> bool {
        let Some(levels) = self.distances(0, false).into_iter().collect::<Option<Vec<_>>>() else {
            return false;
        };
        let mut period = 0;
        for (from, to) in
            (0..levels.len()).flat_map(|from| (0..levels.len()).map(move |to| (from, to)))
        {
            let mut cycle =
                if self.transition[(from, to)] > 0.0 { levels[from] + 1 - levels[to] } else { 0 };
            while cycle > 0 {
                (period, cycle) = (cycle, period % cycle);
            }
        }
        period == 1 && self.distances(0, true).iter().all(Option::is_some)
    }

    /// The fewest steps from `origin` to each state, or `backwards` from each state to it.
    fn distances(&self, origin: usize, backwards: bool) -> Vec<Option<usize>> {
        let mut distances = vec![None; self.rows.len()];
        distances[origin] = Some(0);
        let mut queue = VecDeque::from([(origin, 0)]);
        while let Some((state, distance)) = queue.pop_front() {
            for next in 0..distances.len() {
                let edge = if backwards { (next, state) } else { (state, next) };
                if self.transition[edge] > 0.0 && distances[next].is_none() {
                    distances[next] = Some(distance + 1);
                    queue.push_back((next, distance + 1));
                }
            }
        }
        distances
    }

    /// The states visited in `steps` steps after `start`.
    ///
    /// # Errors
    /// The chain has no such start.
    pub fn sample(&self, start: usize, steps: usize, rng: &mut impl Rng) -> Result<Vec<usize>> {
        require(start < self.rows.len(), "the start", "one of the states")?;
        let step = |state: &mut usize, _| {
            *state = rng.sample(&self.rows[*state]);
            Some(*state)
        };
        Ok((0..steps).scan(start, step).collect())
    }
}
