//! How far an observation lies from what each particle expects.

use crate::math::lanes::{BLOCK, Column};
use crate::math::wrap_angle;

/// The most residuals kept for one observation.
pub(crate) const MAX_RESIDUALS: usize = 8;

/// The residuals of a block of particles.
#[derive(Debug)]
pub struct ResidualBlock {
    pub(crate) count: usize,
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
/// The first eight are kept.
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

    #[inline(always)]
    fn store(&mut self, observed: f64, miss: f64, sd: f64, angular: bool) {
        if self.count < MAX_RESIDUALS {
            self.block.miss[self.count][self.lane] = miss;
            self.block.sd[self.count][self.lane] = sd;
            self.block.observed[self.count] = observed;
            self.block.angular[self.count] = angular;
        }
        self.count += 1;
    }
}
