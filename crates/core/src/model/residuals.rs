//! How far an observation lies from what each particle expects.

use crate::math::lanes::{BLOCK, Column};
use crate::math::wrap_angle;

/// The most residuals kept for one observation.
pub const MAX_RESIDUALS: usize = 8;

/// The residuals of a block of particles.
#[derive(Debug)]
pub struct ResidualBlock {
    #[doc(hidden)]
    pub count: usize,
    /// How many of the observation's residuals come before these, and how many it has in all.
    pub skipped: usize,
    #[doc(hidden)]
    pub total: usize,
    /// Whether these describe the whole observation, as the unscented filter needs.
    pub complete: bool,
    /// Which of the sensor's numbers each is, since a reading may lack some.
    pub channel: [usize; MAX_RESIDUALS],
    #[doc(hidden)]
    pub angular: [bool; MAX_RESIDUALS],
    #[doc(hidden)]
    pub observed: [f64; MAX_RESIDUALS],
    #[doc(hidden)]
    pub miss: [Column; MAX_RESIDUALS],
    #[doc(hidden)]
    pub sd: [Column; MAX_RESIDUALS],
    /// A uniform draw, from a caller that wants the numbers that are judged by their rank as well.
    pub chance: Option<f64>,
    #[doc(hidden)]
    pub is_ranked: [bool; MAX_RESIDUALS],
    /// The probability of a lower reading, and a random share of that of an equal one.
    pub rank: [Column; MAX_RESIDUALS],
}

impl ResidualBlock {
    #[doc(hidden)]
    pub fn new() -> alloc::boxed::Box<Self> {
        alloc::boxed::Box::new(Self {
            count: 0,
            skipped: 0,
            total: 0,
            complete: false,
            channel: core::array::from_fn(|index| index),
            angular: [false; MAX_RESIDUALS],
            observed: [0.0; MAX_RESIDUALS],
            miss: [[0.0; BLOCK]; MAX_RESIDUALS],
            sd: [[0.0; BLOCK]; MAX_RESIDUALS],
            chance: None,
            is_ranked: [false; MAX_RESIDUALS],
            rank: [[0.0; BLOCK]; MAX_RESIDUALS],
        })
    }

    /// Another uniform draw for each residual, made from the later digits of the one that was given.
    pub fn chance_for(&self, residual: usize) -> f64 {
        let shifted = self.chance.unwrap_or(0.5) * (1u64 << (5 * residual)) as f64;
        shifted - crate::math::floor(shifted)
    }

    /// A difference of two of one residual's misses, the short way round for an angle.
    #[inline(always)]
    pub fn wrap(&self, residual: usize, difference: f64) -> f64 {
        if self.angular[residual] { wrap_angle(difference) } else { difference }
    }
}

/// Collects one particle's residuals, in [`residuals`](crate::model::StateSpaceModel::residuals).
/// A report shows the first eight.
///
/// ```
/// # struct Gauge;
/// # impl Gauge {
/// fn residuals(&self, [level]: &[f64; 1], reading: &f64, residuals: &mut motes_core::Residuals) {
///     residuals.push(*reading, *level, 0.5);
/// }
/// # }
/// ```
#[derive(Debug)]
pub struct Residuals<'a> {
    block: &'a mut ResidualBlock,
    lane: usize,
    pub(super) count: usize,
    /// Whether any number was one that only its rank can judge.
    pub(super) has_ranks: bool,
}

impl<'a> Residuals<'a> {
    #[inline(always)]
    pub(super) fn new(block: &'a mut ResidualBlock, lane: usize) -> Self {
        Self { block, lane: lane % BLOCK, count: 0, has_ranks: false }
    }

    /// Adds a number that was `observed`, what this state `expected`, and the sensor's noise.
    #[inline(always)]
    pub fn push(&mut self, observed: f64, expected: f64, sd: f64) {
        self.store(observed, observed - expected, sd, false);
    }

    /// As [`push`](Self::push), for an angle in radians.
    #[inline(always)]
    pub fn push_angle(&mut self, observed: f64, expected: f64, sd: f64) {
        self.store(observed, wrap_angle(observed - expected), sd, true);
    }

    /// Adds a count, or another number that is far from normal, to be judged by its rank. `at_most` gives
    /// the probability of a value or less, as [`poisson_tails`](crate::math::poisson_tails) does.
    pub fn push_ranked(
        &mut self,
        observed: f64,
        expected: f64,
        sd: f64,
        at_most: impl Fn(f64) -> f64,
    ) {
        self.has_ranks = true;
        let row = self.count.wrapping_sub(self.block.skipped);
        if self.block.chance.is_some() && row < MAX_RESIDUALS {
            let [low, high] = [observed.next_down(), observed].map(at_most);
            self.store(observed, observed - expected, sd, false);
            self.block.rank[row][self.lane] = high + self.block.chance_for(row) * (low - high);
            self.block.is_ranked[row] = true;
        }
    }

    /// Adds numbers whose noise has this covariance. Each residual is then that of one number given those
    /// before it, which makes them independent.
    #[inline(always)]
    pub fn push_correlated<const N: usize>(
        &mut self,
        observed: [f64; N],
        expected: [f64; N],
        mut covariance: [[f64; N]; N],
    ) {
        let mut misses: [f64; N] = core::array::from_fn(|row| observed[row] - expected[row]);
        for row in 0..N {
            self.store(observed[row], misses[row], crate::math::sqrt(covariance[row][row]), false);
            for later in row + 1..N {
                let share = covariance[later][row] / covariance[row][row];
                misses[later] -= share * misses[row];
                for column in row + 1..N {
                    covariance[later][column] -= share * covariance[row][column];
                }
            }
        }
    }

    #[inline(always)]
    fn store(&mut self, observed: f64, miss: f64, sd: f64, angular: bool) {
        let row = self.count.wrapping_sub(self.block.skipped);
        if row < MAX_RESIDUALS {
            self.block.miss[row][self.lane] = miss;
            self.block.sd[row][self.lane] = sd;
            self.block.observed[row] = observed;
            (self.block.angular[row], self.block.is_ranked[row]) = (angular, false);
        }
        self.count += 1;
    }
}
