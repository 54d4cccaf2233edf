//! Notices a driver that hangs and goes on sending its last values, which a noisy source never repeats for long.

use motes_core::health::{Archive, Fault, Incident, Ledger, Place};
use motes_core::math::seconds;

/// A hang lasts at least these seconds and this many rows.
const SHORTEST: f64 = 3.0;
const FEWEST_REPEATS: u64 = 20;
/// This many rows show whether a source is noisy.
const FEWEST_ROWS: u64 = 100;

#[derive(Clone, Copy, Default)]
pub(super) struct Hang {
    /// The rows that differed from the one before, the repeats between those, and the changes that turned back.
    changes: u64,
    repeats: u64,
    reversals: u64,
    /// The first column, and its last change.
    value: f64,
    change: f64,
    /// The present run of repeats, the row that it repeats, and whether it has been noted.
    run: u64,
    start: Place,
    is_noted: bool,
}

impl Hang {
    pub(super) fn observe(
        &mut self,
        place: Place,
        value: f64,
        [repeats, is_moving]: [bool; 2],
        ledger: &mut Ledger,
    ) {
        if !repeats {
            self.changes = self.changes.saturating_add(1);
            self.repeats = self.repeats.saturating_add(if self.is_noted { 0 } else { self.run });
            (self.run, self.start, self.is_noted) = (0, place, false);
            if value != self.value {
                let change = value - self.value;
                self.reversals =
                    self.reversals.saturating_add(u64::from(change * self.change < 0.0));
                (self.value, self.change) = (value, change);
            }
            return;
        }
        self.run = self.run.saturating_add(1);
        // White noise turns back two times in three. Commands hardly do, however smoothly they vary.
        let is_noisy = self.changes >= FEWEST_ROWS
            && self.reversals >= self.changes / 4
            && self.repeats <= self.changes / 50;
        let size = seconds(place.time.saturating_sub(self.start.time));
        if is_noisy && is_moving && size >= SHORTEST && self.run >= FEWEST_REPEATS {
            let count = u64::from(!core::mem::replace(&mut self.is_noted, true));
            ledger
                .add(Fault::Stuck, Incident { count, first: self.start, until: place.time, size });
        }
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.field("changes", &mut self.changes);
        archive.field("repeats", &mut self.repeats);
        archive.field("reversals", &mut self.reversals);
        archive.field("value", &mut self.value);
        archive.field("change", &mut self.change);
        archive.field("run", &mut self.run);
        archive.field("is_noted", &mut self.is_noted);
        self.start.archive("start", archive);
    }
}
