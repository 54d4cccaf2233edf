//! Notices when an IMU lies still, since its gyro then reads its own bias.
//!
//! The thresholds are those of Laidig and Seel (2023), "VQF: highly accurate IMU orientation estimation with
//! bias estimation and magnetic disturbance rejection".

use crate::math::rotation::{Vector, length};

/// The seconds that the means remember, and those for which the readings have to stay near them.
const MEMORY: f64 = 0.5;
const LONG_ENOUGH: f64 = 1.5;
/// How near that is: in metres a second squared, and in radians a second.
const NEAR: [f64; 2] = [0.5, 0.035];

#[derive(Clone, Copy, Default)]
pub struct Rest {
    /// The recent mean force and rate of turn.
    pub means: [Vector; 2],
    pub seconds: f64,
}

impl Rest {
    /// Takes a step's force and rate of turn. Returns the mean rate, if the body is at rest.
    pub(crate) fn take(&mut self, row: [Vector; 2], dt: f64) -> Option<Vector> {
        let mut is_still = dt < MEMORY;
        for ((mean, values), near) in self.means.iter_mut().zip(row).zip(NEAR) {
            let change = [0, 1, 2].map(|axis| values[axis] - mean[axis]);
            is_still &= length(change) < near;
            (0..3).for_each(|axis| mean[axis] += dt / (MEMORY + dt) * change[axis]);
        }
        self.seconds =
            if is_still && length(self.means[1]) < NEAR[1] { self.seconds + dt } else { 0.0 };
        (self.seconds > LONG_ENOUGH).then_some(self.means[1])
    }
}
