//! Several steps of odometry as one.
//!
//! Arcs that follow each other end in a pose that one arc reaches too, and their variances add. So a filter can cross all the
//! rows between two readings in a single step. Lupton and Sukkarieh (2012), "Visual-inertial-aided navigation for high-dynamic
//! motion in built environments without initial conditions", do the same for an IMU.

use crate::health::Archive;
use crate::math::angles::sinc;
use crate::math::sin_cos;

/// One arc spreads its noise evenly along the way, which is true enough within these radians, seconds and metres.
const MOST_TURN: f64 = 0.2;
const LONGEST: f64 = 1.0;
const FURTHEST: f64 = 100.0;

/// A step along an arc, as a control tells it.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Leg {
    pub ahead: f64,
    pub aside: f64,
    /// The turn as it was measured, and as it is once the usual scale and bias are allowed for.
    pub turned: f64,
    pub turn: f64,
    pub travelled: f64,
}

/// Steps that have been put together. The default is none.
#[doc(hidden)]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Composition {
    pub seconds: f64,
    /// Where they end, seen from where they begin.
    pose: [f64; 3],
    turned: f64,
    /// The distance and the measured turn in all, whichever way they went.
    totals: [f64; 2],
}

/// The lengths ahead and aside of the arc that leaves with this heading, turns so far, and ends this far away.
#[doc(hidden)]
#[inline]
pub fn arc_to([x, y]: [f64; 2], heading: f64, turn: f64) -> [f64; 2] {
    let ((sine, cosine), chord) = (sin_cos(heading + 0.5 * turn), sinc(0.5 * turn));
    [(x * cosine + y * sine) / chord, (y * cosine - x * sine) / chord]
}

impl Composition {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.seconds == 0.0
    }

    /// With one more step, unless one arc could then no longer stand for them all.
    pub fn then(&self, leg: Leg, dt: f64) -> Option<Self> {
        let [x, y, heading] = self.pose;
        let ((sine, cosine), chord) = (sin_cos(heading + 0.5 * leg.turn), sinc(0.5 * leg.turn));
        let next = Self {
            seconds: self.seconds + dt,
            pose: [
                x + chord * (leg.ahead * cosine - leg.aside * sine),
                y + chord * (leg.ahead * sine + leg.aside * cosine),
                heading + leg.turn,
            ],
            turned: self.turned + leg.turned,
            totals: [self.totals[0] + leg.travelled, self.totals[1] + leg.turned.abs()],
        };
        (next.seconds <= LONGEST && next.pose[2].abs() <= MOST_TURN && next.totals[0] <= FURTHEST)
            .then_some(next)
    }

    /// The arc's lengths ahead and aside, its measured turn, and then the distance and the turn that its noise grows with.
    pub fn arc(&self) -> [f64; 5] {
        let [x, y, turn] = self.pose;
        let [ahead, aside] = arc_to([x, y], 0.0, turn);
        [ahead, aside, self.turned, self.totals[0], self.totals[1]]
    }

    pub fn archive(&mut self, archive: &mut Archive) {
        archive.field("seconds", &mut self.seconds);
        archive.list("pose", &mut self.pose);
        archive.field("turned", &mut self.turned);
        archive.list("totals", &mut self.totals);
    }
}
