//! Finds which way is up from an accelerometer, before a Kalman filter can take over.
//!
//! The specific force is averaged along the world's axes, as the gyro tells those, so a body that is being
//! shaken or turned is levelled as well as one at rest.

use crate::cloud::Estimate;
use crate::math::rotation;
use crate::math::rotation::ANY_ANGLE;
use crate::model::groups::triple;

/// The seconds of force that make a start, and those that are remembered while it waits for a fix.
const ENOUGH: f64 = 0.5;
const MEMORY: f64 = 3.0;
/// One row counts for at most these seconds.
const LONGEST_ROW: f64 = 0.1;
/// The tilt is left this unsure, in radians, which allows for a steady acceleration of 2 m/s².
const TILT: f64 = 0.2;

#[derive(Clone, Copy, Default)]
pub struct Levelling {
    pub is_active: bool,
    pub seconds: f64,
    /// The length of the mean force, which points up.
    pub strength: f64,
}

impl Levelling {
    pub(crate) fn is_ready(&self) -> bool {
        self.seconds >= ENOUGH
    }

    /// Turns the attitude that begins at this component, so that the mean force is still upright.
    pub(crate) fn take(&mut self, force: [f64; 3], dt: f64, first: usize, estimate: &mut Estimate) {
        // Until an IMU has spoken, its control is zero.
        if force != [0.0; 3] {
            self.seconds = (self.seconds + dt.min(LONGEST_ROW)).min(MEMORY);
            let (attitude, share) =
                (triple(&estimate.mean, first), dt.min(LONGEST_ROW) / self.seconds);
            let mut mean =
                rotation::rotate(rotation::exp(attitude), force).map(|part| share * part);
            mean[2] += (1.0 - share) * self.strength;
            self.strength = rotation::length(mean);
            estimate.mean[first..][..3]
                .copy_from_slice(&rotation::plus(attitude, rotation::upright(mean)));
        }
        Self::doubt(first, TILT, estimate);
    }

    /// Leaves the attitude with no correlations, and this doubt about its heading.
    fn doubt(first: usize, heading: f64, estimate: &mut Estimate) {
        (first..)
            .zip([TILT, TILT, heading])
            .for_each(|(component, sd)| estimate.set_apart(component, sd));
    }

    pub(crate) fn forget_heading(first: usize, estimate: &mut Estimate) {
        Self::doubt(first, ANY_ANGLE, estimate);
    }
}
