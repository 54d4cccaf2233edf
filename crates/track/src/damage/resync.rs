//! How a tracker finds its way back after a real pause, or after its clock has been set back.
//!
//! One stamp cannot tell either of those from a corrupt value. Several that agree with one another can.

use motes_core::health::Archive;
use motes_core::math::seconds;

/// A pause is believed at this many stamps past `max_gap`.
const WITNESSES: u64 = 3;
/// A clock has been set back once this many values in a row are late, over this many seconds of their own.
/// If some source has not been among them, it may only be slow, and is given longer.
const FEWEST_LATE: u64 = 5;
const SHORTEST: f64 = 1.0;
const WITHOUT_ALL: f64 = 10.0;

/// Stamps that were refused one after another.
#[derive(Clone, Copy, Default)]
struct Refused {
    count: u64,
    first: i64,
    last: i64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Resync {
    /// What is added to each stamp, so that the tracker's own time never runs back.
    pub(crate) shift: i64,
    far: Refused,
    late: Refused,
    /// A bit for each source that has been heard, and for each in the run of late values.
    heard: u64,
    late_sources: u64,
}

fn bit(source: usize) -> u64 {
    1 << (source % 64)
}

impl Resync {
    pub(crate) fn hear(&mut self, source: usize) {
        self.heard |= bit(source);
    }

    pub(super) fn accept(&mut self) {
        (self.far.count, self.late.count, self.late_sources) = (0, 0, 0);
    }

    /// Takes note of a stamp past `max_gap`, and returns whether to believe it.
    pub(crate) fn believes(&mut self, time: i64, max_gap: f64) -> bool {
        let far = &mut self.far;
        let follows = far.count > 0 && seconds(time.saturating_sub(far.last)).abs() <= max_gap;
        far.count = if follows { far.count.saturating_add(u64::from(time != far.last)) } else { 1 };
        far.last = time;
        far.count >= WITNESSES
    }

    /// A stamp that is not before its source's `latest` may be from a link that stalled, and so is no evidence.
    pub(super) fn refuse_late(&mut self, source: usize, time: i64, latest: Option<i64>) {
        if Some(time) >= latest {
            self.late_sources |= bit(source);
            return;
        }
        let late = &mut self.late;
        if late.count == 0 || seconds(time.saturating_sub(late.last)).abs() > WITHOUT_ALL {
            (late.count, late.first, self.late_sources) = (0, time, 0);
        }
        (late.count, late.last) = (late.count.saturating_add(1), time);
        self.late_sources |= bit(source);
    }

    /// If one more late value shows that the clock was set back: the nanoseconds by which it was.
    pub(crate) fn set_back(&self, time: i64, now: i64) -> Option<i64> {
        let needed = if self.heard & !self.late_sources == 0 { SHORTEST } else { WITHOUT_ALL };
        let follows = seconds(time.saturating_sub(self.late.last)).abs() <= WITHOUT_ALL;
        let is_sure = self.late.count >= FEWEST_LATE
            && follows
            && seconds(time.saturating_sub(self.late.first)) >= needed;
        is_sure.then(|| now.saturating_sub(self.late.first))
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.field("shift", &mut self.shift);
        archive.field("heard", &mut self.heard);
        archive.field("late_sources", &mut self.late_sources);
        for (name, run) in [("far", &mut self.far), ("late", &mut self.late)] {
            archive.within(name, &mut |archive| {
                archive.field("count", &mut run.count);
                archive.field("first", &mut run.first);
                archive.field("last", &mut run.last);
            });
        }
    }
}
