//! Notices a laser whose beams keep passing through the map's obstacles.
//!
//! A likelihood field looks only at where beams end, so it fits a place that merely looks alike. People shorten
//! beams, but only a wrong pose or a wrong map lets them through a wall.

use motes_core::health::{Archive, Fault, Incident, Ledger, Place};

/// The casts that are needed, and those that the mean remembers.
const FEWEST: u64 = 8;
const MEMORY: u64 = 40;
/// From the right pose, about half this share of beams at most clip a corner or pass a door that the map has shut.
const MOST_THROUGH: f64 = 0.04;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Walls {
    casts: u64,
    share: f64,
    first: Place,
    until: i64,
}

impl Walls {
    pub(super) fn observe(&mut self, place: Place, share: f64) {
        if self.share <= MOST_THROUGH {
            self.first = place;
        }
        self.casts = self.casts.min(MEMORY - 1) + 1;
        self.share += (share - self.share) / self.casts as f64;
        self.until = place.time;
    }

    pub(super) fn account(&self, ledger: &mut Ledger) {
        if self.casts >= FEWEST && self.share > MOST_THROUGH {
            let incident = Incident {
                count: 1,
                first: self.first,
                until: self.until,
                size: 100.0 * self.share,
            };
            ledger.add(Fault::ThroughWalls, incident);
        }
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.field("casts", &mut self.casts);
        archive.field("share", &mut self.share);
        archive.field("until", &mut self.until);
        self.first.archive("first", archive);
    }
}
