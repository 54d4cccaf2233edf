//! An estimated rotation, as people and other programs read one.

use alloc::borrow::Cow;

use super::Estimate;
use crate::math::rotation::ANY_ANGLE;
use crate::math::{rotation, sin_cos, sqrt};
use crate::model::Component;
use crate::model::groups::{rotations, triple};

/// A rotation that turns the body's axes into the world's, from [`Estimate::attitude`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attitude {
    /// Hamilton's `w`, `x`, `y` and `z`, of unit length.
    pub quaternion: [f64; 4],
    /// Roll about `x`, then pitch about `y`, then yaw about `z`, in radians.
    pub angles: [f64; 3],
    /// Their standard deviations. One of 1.8 says that the angle may be anything, as roll and yaw may be
    /// near a pitch of 90 degrees.
    pub sds: [f64; 3],
}

impl Estimate {
    /// The rotation whose three components begin at this one.
    ///
    /// # Panics
    /// If the state has no such components.
    pub fn attitude(&self, first: usize) -> Attitude {
        let quaternion = rotation::exp(triple(&self.mean, first));
        let angles = rotation::to_euler(quaternion);
        let (rise, level) = sin_cos(angles[1]);
        let (north, east) = sin_cos(angles[2]);
        let roll = [east, north, 0.0].map(|part| part / level.max(1e-9));
        let slopes = [roll, [-north, east, 0.0], [rise * roll[0], rise * roll[1], 1.0]];
        let sd = |slopes: [f64; 3]| {
            let row =
                |row: usize| triple(&self.covariance, (first + row) * self.mean.len() + first);
            let terms = (0..9)
                .map(|entry| slopes[entry / 3] * row(entry / 3)[entry % 3] * slopes[entry % 3]);
            sqrt(terms.sum::<f64>().max(0.0)).min(ANY_ANGLE)
        };
        Attitude { quaternion, angles, sds: slopes.map(sd) }
    }

    /// With roll, pitch and yaw in the place of each rotation, and no correlations for those.
    #[doc(hidden)]
    pub fn in_euler_angles(&self, components: &[Component]) -> Cow<'_, Self> {
        let mut shown = Cow::Borrowed(self);
        for first in rotations(components) {
            let (attitude, shown) = (self.attitude(first), shown.to_mut());
            let levels = self.quantiles.len() / self.mean.len();
            for part in 0..3 {
                shown.mean[first + part] = attitude.angles[part];
                shown.set_apart(first + part, attitude.sds[part]);
            }
            shown.quantiles[first * levels..][..3 * levels].fill(f64::NAN);
        }
        shown
    }
}
