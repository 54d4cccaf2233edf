//! Notices a steady turn, in which fixes cannot tell the heading.
//!
//! The force and the rate of turn are then constant in the body's axes, so any heading fits with a tilt and biases to
//! match. Hong and others (2005), "Observability of error states in GPS/INS integration".

use crate::math::rotation::{Vector, length};

/// The seconds that the recent means and the lasting ones remember.
const MEMORY: [f64; 2] = [1.0, 15.0];
/// How near those are in a steady turn: in metres a second squared, and in radians a second.
const NEAR: [f64; 2] = [0.3, 0.02];
/// A slower turn, in radians a second, may be the gyro's bias.
const SLOWEST: f64 = 0.04;

#[derive(Clone, Copy, Default)]
#[doc(hidden)]
pub struct Steadiness {
    /// For each memory, the mean force and rate of turn.
    pub means: [[Vector; 2]; 2],
    pub seconds: f64,
}

impl Steadiness {
    pub(crate) fn take(&mut self, row: [Vector; 2], dt: f64) {
        self.seconds += dt;
        for (means, memory) in self.means.iter_mut().zip(MEMORY).filter(|_| dt > 0.0) {
            let share = dt / self.seconds.min(memory + dt);
            let pairs = means.as_flattened_mut().iter_mut().zip(row.as_flattened());
            pairs.for_each(|(mean, value)| *mean += share * (value - *mean));
        }
    }

    pub(crate) fn is_turning(&self) -> bool {
        let [recent, lasting] = self.means;
        let apart =
            |part: usize| length([0, 1, 2].map(|axis| recent[part][axis] - lasting[part][axis]));
        length(lasting[1]) > SLOWEST && apart(0) < NEAR[0] && apart(1) < NEAR[1]
    }
}
