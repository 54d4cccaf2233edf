//! Notices an IMU at the end of its range, where the truth lies beyond what it reads by an unknown amount.

use motes_core::health::Archive;
use motes_core::math::{seconds, sqrt};
use motes_core::model::Quantity;

/// The narrowest ranges that are sold: 125 degrees a second, and 2 g.
const NARROWEST: [f64; 2] = [2.1, 19.0];
/// What is missed has this standard deviation, as a share of the range.
const BEYOND: f64 = 0.6;

/// One column.
#[derive(Clone, Copy, Default)]
pub(super) struct Clipping {
    /// The largest size so far, and whether that has come twice, as only the end of a range does.
    peak: f64,
    is_range: bool,
    pub(super) is_clipped: bool,
    since: i64,
}

impl Clipping {
    /// Takes a value after one that applied from `before`. Returns whether a run of clipped ones begins.
    pub(super) fn observe(&mut self, value: f64, quantity: Option<Quantity>, before: i64) -> bool {
        let (size, narrowest) =
            (value.abs(), NARROWEST[usize::from(quantity != Some(Quantity::TurnRate))]);
        // The two ends of a range differ by one count.
        self.is_range = size == self.peak || self.is_range && size < 1.001 * self.peak;
        self.peak = self.peak.max(size);
        let is_clipped = self.is_range && size >= narrowest.max(0.999 * self.peak);
        let begins = is_clipped && !self.is_clipped;
        self.is_clipped = is_clipped;
        if begins {
            self.since = before;
        }
        begins
    }

    /// The standard deviation of the amount that a step misses. All of one run errs the same way.
    pub(super) fn doubt(&self, from: i64, to: i64) -> f64 {
        let [before, after] =
            [from, to].map(|time| seconds(time.saturating_sub(self.since)).max(0.0));
        if self.is_clipped {
            BEYOND * self.peak * sqrt((after - before) * (after + before))
        } else {
            0.0
        }
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.field("peak", &mut self.peak);
        archive.field("is_range", &mut self.is_range);
        archive.field("is_clipped", &mut self.is_clipped);
        archive.field("since", &mut self.since);
    }
}
