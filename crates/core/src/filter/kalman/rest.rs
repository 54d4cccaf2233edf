//! Notices when an IMU lies still, since its gyro then reads its own bias.
//!
//! The thresholds are those of Laidig and Seel (2023), "VQF: highly accurate IMU orientation estimation with
//! bias estimation and magnetic disturbance rejection".

use crate::health::Archive;
use crate::math::atan2;
use crate::math::rotation::{Vector, cross, dot, length};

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
    /// Over the magnetometer's readings in this rest, where `t` is the time and `a` the field's angle about the force: the
    /// sums of 1, t, t², a, at and a².
    sums: [f64; 6],
    first_field: Vector,
}

/// An IMU that lies still.
#[derive(Clone, Copy)]
pub(crate) struct Resting {
    pub(crate) rates: Vector,
    /// The direction of the force, about which a steady turn would not show in it.
    pub(crate) up: Vector,
    /// The rate of such a turn as a magnetometer has it, and the variance of that. Both are zero if there is none.
    pub(crate) turn: [f64; 2],
}

impl Rest {
    /// Takes a step's force and rate of turn.
    pub(crate) fn take(&mut self, row: [Vector; 2], dt: f64) -> Option<Resting> {
        let mut is_still = dt < MEMORY;
        for ((mean, values), near) in self.means.iter_mut().zip(row).zip(NEAR) {
            let change = [0, 1, 2].map(|axis| values[axis] - mean[axis]);
            is_still &= length(change) < near;
            (0..3).for_each(|axis| mean[axis] += dt / (MEMORY + dt) * change[axis]);
        }
        self.seconds =
            if is_still && length(self.means[1]) < NEAR[1] { self.seconds + dt } else { 0.0 };
        if self.seconds == 0.0 {
            self.sums = [0.0; 6];
        }
        (self.seconds > LONG_ENOUGH).then(|| Resting {
            rates: self.means[1],
            up: self.up(),
            turn: self.turn(),
        })
    }

    fn up(&self) -> Vector {
        self.means[0].map(|part| part / length(self.means[0]).max(1e-9))
    }

    /// Takes a magnetometer's reading, along the body's axes.
    pub(crate) fn take_field(&mut self, field: Vector) {
        if self.sums[0] == 0.0 {
            self.first_field = field;
        }
        let level = |field: Vector| cross(self.up(), field);
        let (first, now) = (level(self.first_field), level(field));
        // The field turns against the body.
        let (time, angle) =
            (self.seconds, atan2(dot(cross(now, first), self.up()), dot(first, now)));
        let terms = [1.0, time, time * time, angle, angle * time, angle * angle];
        self.sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }

    /// The slope of the line through the field's angles, and its variance.
    fn turn(&self) -> [f64; 2] {
        let [count, t, tt, a, at, aa] = self.sums;
        let [tt, at, aa] = [tt - t * t / count, at - a * t / count, aa - a * a / count];
        if count < 5.0 || tt <= 0.0 {
            return [0.0; 2];
        }
        [at / tt, (aa - at * at / tt).max(0.0) / (count - 2.0) / tt]
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.list("rest.means", self.means.as_flattened_mut());
        archive.field("rest.seconds", &mut self.seconds);
        archive.list("rest.sums", &mut self.sums);
        archive.list("rest.first_field", &mut self.first_field);
    }
}
