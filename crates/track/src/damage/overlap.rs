//! Notices a clock that is set back by less than the window, whose values would pass for late ones.
//!
//! Late controls fill a hole that they left. After a set-back they cover a time that was full already.

use motes_core::health::{Archive, Fault, Ledger, Place};
use motes_core::math::seconds;

/// This many controls in rising order make an overlap, if the first is these seconds before any hole.
const FEWEST: u64 = 5;
const SHORTEST: f64 = 0.4;

#[derive(Clone, Copy, Default)]
pub(crate) struct Overlap {
    has_begun: bool,
    /// The greatest stamp, the one that was greatest before it, and the last to arrive.
    greatest: i64,
    before: i64,
    last: i64,
    /// The present run of rising stamps before those, and its first.
    run: u64,
    start: Place,
}

impl Overlap {
    pub(super) fn observe(&mut self, place: Place, ledger: &mut Ledger) {
        let time = place.time;
        if !core::mem::replace(&mut self.has_begun, true) || time > self.greatest {
            (self.before, self.greatest, self.run) = (self.greatest.min(time), time, 0);
        } else if time < self.last {
            let is_full =
                seconds(self.before.saturating_sub(time)) >= SHORTEST && self.last == self.greatest;
            (self.run, self.start) = (u64::from(is_full), place);
        } else if self.run > 0 && time > self.last {
            self.run = self.run.saturating_add(1);
            if self.run == FEWEST {
                ledger.note(
                    Fault::Overlap,
                    self.start,
                    seconds(self.greatest.saturating_sub(self.start.time)),
                );
            }
        }
        self.last = time;
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.field("has_begun", &mut self.has_begun);
        archive.field("greatest", &mut self.greatest);
        archive.field("before", &mut self.before);
        archive.field("last", &mut self.last);
        archive.field("run", &mut self.run);
        self.start.archive("start", archive);
    }
}
