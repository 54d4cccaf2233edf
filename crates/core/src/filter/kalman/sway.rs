//! Tells a lasting acceleration from a tilt, for an attitude with no other sense of its velocity.
//!
//! Both lean the force. But a tilt can only be as large as the attitude's doubt, since the gyro would have shown any more. What
//! the mean force leans beyond that is an acceleration, and goes into the velocity's noise, where it teaches the attitude nothing.
//! A hand or a step swings the force to and fro by more than its mean, and so is not counted.

use crate::cloud::Estimate;
use crate::health::Archive;
use crate::math::{rotation, sqrt};
use crate::model::groups::{plus, triple};
use crate::model::{Description, MAX_COMPONENTS, STANDARD_GRAVITY};

/// No vehicle gains more metres a second than this in one go, so the tilt was wrong after all.
const FASTEST: f64 = 60.0;
/// The seconds that the smooth force, its mean, its agitation and the velocity that it has added remember.
const MEMORY: [f64; 4] = [0.2, 1.0, 2.0, 100.0];
/// An acceleration is taken to last these seconds, and to be at least these metres a second squared.
const LASTING: f64 = 10.0;
const SLIGHTEST: f64 = 0.05;
/// The bias of a usual accelerometer leans the force by less than this.
const DOUBTLESS: f64 = 0.1;

#[derive(Clone, Copy, Default)]
#[doc(hidden)]
pub struct Surge {
    /// The force along east and north: without its vibration, and then its recent mean.
    smooth: [f64; 2],
    mean: [f64; 2],
    /// The mean square of the difference between those two.
    agitation: f64,
    /// The velocity that the acceleration has added of late.
    gained: [f64; 2],
    /// The largest acceleration of late. A vehicle's passes through zero between two turns, and is no better known there.
    level: f64,
    /// What the restraint has lately taught the attitude and the gyro's bias.
    taught: [[f64; 3]; 2],
}

impl Surge {
    pub(super) fn take(
        &mut self,
        force: [f64; 3],
        dt: f64,
        (attitude, description): (usize, &Description),
        taught: &[f64],
        estimate: &mut Estimate,
    ) {
        let world = rotation::rotate(rotation::exp(triple(&estimate.mean, attitude)), force);
        let follow =
            |mean: &mut f64, value: f64, memory: f64| *mean += dt / (memory + dt) * (value - *mean);
        for axis in 0..2 {
            follow(&mut self.smooth[axis], world[axis], MEMORY[0]);
            follow(&mut self.mean[axis], self.smooth[axis], MEMORY[1]);
        }
        let square = |[east, north]: [f64; 2]| east * east + north * north;
        follow(
            &mut self.agitation,
            square([0, 1].map(|axis| self.smooth[axis] - self.mean[axis])),
            MEMORY[2],
        );
        let (lean, tilt) =
            (sqrt(square(self.mean)), estimate.sd(attitude).max(estimate.sd(attitude + 1)));
        let excess =
            (lean - 2.0 * STANDARD_GRAVITY * tilt - sqrt(self.agitation) - SLIGHTEST).max(0.0);
        let (mut back, is_onset) = ([0.0; MAX_COMPONENTS], excess > self.level.max(DOUBTLESS));
        for (sums, first) in self.taught.iter_mut().zip([Some(attitude), description.rests()]) {
            for (sum, component) in sums.iter_mut().zip(first.into_iter().flat_map(|first| first..))
            {
                *sum += taught[component] - *sum * dt / (MEMORY[2] + dt);
                if is_onset {
                    back[component] = -core::mem::take(sum);
                }
            }
        }
        // An acceleration shows only after a second or two, in which it has passed for a tilt.
        if is_onset {
            plus(&description.components, &mut estimate.mean, &back);
        }
        self.level = excess.max(self.level * (1.0 - dt / (LASTING + dt)));
        let diagonal = estimate.mean.len() + 1;
        description.restraints().iter().for_each(|&(component, _)| {
            estimate.covariance[component * diagonal] += LASTING * self.level * self.level * dt
        });
        (0..2).for_each(|axis| {
            follow(
                &mut self.gained[axis],
                MEMORY[3] * self.mean[axis] * f64::from(excess > 0.0),
                MEMORY[3],
            )
        });
        if square(self.gained) > FASTEST * FASTEST {
            let angle = lean / STANDARD_GRAVITY;
            (attitude..attitude + 2)
                .for_each(|component| estimate.covariance[component * diagonal] += angle * angle);
            self.gained = [0.0; 2];
        }
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.list("surge.mean", &mut self.mean);
        archive.list("surge.smooth", &mut self.smooth);
        archive.field("surge.agitation", &mut self.agitation);
        archive.list("surge.gained", &mut self.gained);
        archive.list("surge.taught", self.taught.as_flattened_mut());
        archive.field("surge.level", &mut self.level);
    }
}
