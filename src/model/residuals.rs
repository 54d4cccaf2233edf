//! How far an observation lies from what each particle expects.

use crate::math::lanes::{BLOCK, Column};
use crate::math::wrap_angle;

/// The most residuals kept for one observation.
pub(crate) const MAX_RESIDUALS: usize = 8;

/// The residuals of a block of particles.
#[derive(Debug)]
pub struct ResidualBlock {
    pub(crate) count: usize,
    /// How many of the observation's residuals come before these, and how many it has in all.
    pub(crate) skipped: usize,
    pub(crate) total: usize,
    /// Whether these describe the whole observation, as the unscented filter needs.
    pub(crate) complete: bool,
    /// Which of the sensor's numbers each is, since a reading may lack some.
    pub(crate) channel: [usize; MAX_RESIDUALS],
    pub(crate) angular: [bool; MAX_RESIDUALS],
    pub(crate) observed: [f64; MAX_RESIDUALS],
    pub(crate) miss: [Column; MAX_RESIDUALS],
    pub(crate) sd: [Column; MAX_RESIDUALS],
}

impl ResidualBlock {
    pub(crate) fn new() -> alloc::boxed::Box<Self> {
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
        })
    }

    /// A difference of two of one residual's misses, the short way round for an angle.
    #[inline(always)]
    pub(crate) fn wrap(&self, residual: usize, difference: f64) -> f64 {
        if self.angular[residual] { wrap_angle(difference) } else { difference }
    }
}

/// Collects one particle's residuals, in [`residuals`](crate::StateSpaceModel::residuals).
/// A report shows the first eight.
#[derive(Debug)]
pub struct Residuals<'a> {
    block: &'a mut ResidualBlock,
    lane: usize,
    pub(super) count: usize,
}

impl<'a> Residuals<'a> {
    #[inline(always)]
    pub(super) fn new(block: &'a mut ResidualBlock, lane: usize) -> Self {
        Self { block, lane: lane % BLOCK, count: 0 }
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
            self.block.angular[row] = angular;
        }
        self.count += 1;
    }
}
