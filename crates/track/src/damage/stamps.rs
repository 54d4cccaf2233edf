//! Tells stamps that are too coarse from several honest measurements of one instant.
//!
//! Under a coarse stamp the values move on, and in the direction that they came from. So the change
//! within a stamp follows the change since the stamp before. Noise alone correlates the two by 0 or less.

use motes_core::health::{Archive, Incident, Place};
use motes_core::math::sqrt;

const FEWEST_STAMPS: u64 = 10;
const LEAST_CORRELATION: f64 = 0.6;

/// It follows the first two numbers of each row.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SharedStamps {
    rows: u64,
    time: i64,
    /// The first row under the present stamp, and its change since that under the stamp before.
    opening: [f64; 2],
    approach: [f64; 2],
    /// The change within the present stamp so far.
    within: [f64; 2],
    /// Over the stamps with such a change: their number, and the sums for the correlation.
    stamps: u64,
    sums: [f64; 3],
    followers: u64,
    first: Place,
}

impl SharedStamps {
    pub(super) fn observe(&mut self, place: Place, numbers: [f64; 2]) {
        let numbers = numbers.map(|number| if number.is_nan() { 0.0 } else { number });
        let change = [0, 1].map(|axis| numbers[axis] - self.opening[axis]);
        if self.rows > 0 && place.time == self.time {
            if self.followers == 0 {
                self.first = place;
            }
            self.followers += 1;
            self.within = change;
            return;
        }
        if self.within != [0.0; 2] && self.rows > 1 {
            let dot = |a: [f64; 2], b: [f64; 2]| a[0] * b[0] + a[1] * b[1];
            self.stamps += 1;
            self.sums[0] += dot(self.within, self.approach);
            self.sums[1] += dot(self.within, self.within);
            self.sums[2] += dot(self.approach, self.approach);
        }
        self.rows += 1;
        self.time = place.time;
        self.opening = numbers;
        self.approach = change;
        self.within = [0.0; 2];
    }

    fn are_coarse(&self) -> bool {
        let [product, within, approach] = self.sums;
        self.stamps >= FEWEST_STAMPS.max(self.rows / 4)
            && product > LEAST_CORRELATION * sqrt(within * approach)
    }

    fn followers(&self) -> Incident {
        Incident { count: self.followers, first: self.first, until: self.time, size: 0.0 }
    }

    pub(super) fn incident(&self) -> Option<Incident> {
        self.are_coarse().then(|| self.followers())
    }

    /// For a source of which only the last row under a stamp counts, so that noisy rows are a loss too.
    pub(super) fn crowding(&self) -> Option<Incident> {
        let is_crowded =
            self.stamps >= FEWEST_STAMPS.max(self.rows / 2) && self.followers / 3 >= self.rows;
        (is_crowded || self.are_coarse()).then(|| self.followers())
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.within("stamps", &mut |archive| {
            archive.field("rows", &mut self.rows);
            archive.field("time", &mut self.time);
            archive.list("opening", &mut self.opening);
            archive.list("approach", &mut self.approach);
            archive.list("within", &mut self.within);
            archive.field("stamps", &mut self.stamps);
            archive.list("sums", &mut self.sums);
            archive.field("followers", &mut self.followers);
            self.first.archive("first", archive);
        });
    }
}
