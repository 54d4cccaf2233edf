//! What a break in the stamps means, for files and for both trackers.
//!
//! One stamp cannot tell a corrupt value from a pause, or a late value from a clock that was set back. So a break stays
//! a hypothesis until later stamps either return to where the clock was, or follow it. A file has those at hand, and a
//! tracker waits for them.

use super::rhythm::{DAY, Rhythm};
use super::{Archive, Fault, Incident, Ledger, Place};
use crate::math::seconds;

const SECOND: i64 = 1_000_000_000;
/// A pause is believed at this many stamps past `max_gap`.
const WITNESSES: u64 = 3;
/// A clock has been set back once this many values in a row are late, over this many seconds of their own.
/// If some source has not been among them, it may only be slow, and is given longer.
const FEWEST_LATE: u64 = 5;
const SHORTEST: f64 = 1.0;
const WITHOUT_ALL: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Break {
    /// The clock is where it was, and only some stamps strayed or came late.
    Returns,
    /// A counter with this period in nanoseconds has gone round.
    Wraps(i64),
    /// The clock has really moved.
    Stays,
}

impl Break {
    /// Judges a step between two stamps by those that come `later`. A counter may count in the nanoseconds of `unit`,
    /// and `usual` is the length of an ordinary step.
    pub fn of(
        [from, to]: [i64; 2],
        later: impl IntoIterator<Item = i64>,
        [usual, unit]: [i64; 2],
    ) -> Self {
        if later.into_iter().any(|time| time.abs_diff(from) < time.abs_diff(to)) {
            return Self::Returns;
        }
        let counters = [16, 24, 31, 32]
            .into_iter()
            .flat_map(|bits| [unit, 1_000_000, 1000].map(|unit| unit.saturating_mul(1 << bits)));
        let mut periods =
            counters.chain([3600, 86_400, 7 * 86_400].map(|seconds| seconds * SECOND));
        let is_one_turn = |period: &i64| {
            (1..=usual.saturating_mul(5)).contains(&period.saturating_add(to.saturating_sub(from)))
        };
        periods.find(is_one_turn).map_or(Self::Stays, Self::Wraps)
    }
}

/// A stamp far ahead of the others, which is taken back if the next one returns.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leap {
    pub is_open: bool,
    pub source: u64,
    pub place: Place,
    /// The latest time before it.
    pub before: i64,
}

/// Stamps that were refused one after another.
#[derive(Clone, Copy, Default)]
struct Refused {
    count: u64,
    first: i64,
    last: i64,
}

/// A tracker's open hypotheses about its clock.
#[derive(Clone, Copy, Default)]
pub struct Timeline {
    /// What is added to each stamp, so that the tracker's own time never runs back.
    pub shift: i64,
    pub leap: Leap,
    pace: Rhythm,
    far: Refused,
    late: Refused,
    /// The late values since one was on time, and the first of them.
    late_run: u64,
    late_start: Place,
    /// A bit for each source that has been heard, and for each in the run of late values.
    heard: u64,
    late_sources: u64,
}

fn bit(source: usize) -> u64 {
    1 << (source % 64)
}

impl Timeline {
    fn judge(&self, step: [i64; 2], later: Option<i64>) -> Break {
        Break::of(step, later, [(self.pace.mean * 1e9) as i64, SECOND])
    }

    /// Puts a stamp on the tracker's own clock, which stands at `now` and can go back to `reach`. This value may be the
    /// one to show that the caller's clock was set back.
    pub fn place(
        &mut self,
        source: usize,
        place: Place,
        [now, reach]: [i64; 2],
        ledger: &mut Ledger,
    ) -> i64 {
        self.heard |= bit(source);
        let (time, late) = (place.time.saturating_add(self.shift), self.late);
        let needed = if self.heard & !self.late_sources == 0 { SHORTEST } else { WITHOUT_ALL };
        let follows = seconds(time.saturating_sub(late.last)).abs() <= WITHOUT_ALL;
        let has_lasted =
            late.count >= FEWEST_LATE && seconds(time.saturating_sub(late.first)) >= needed;
        if time >= reach || !follows || !has_lasted {
            return time;
        }
        let (fault, back) = match self.judge([now, late.first], None) {
            Break::Wraps(period) => (Fault::Wrapped, period),
            _ => (Fault::SetBack, now.saturating_sub(late.first)),
        };
        self.shift = self.shift.saturating_add(back);
        ledger.note(fault, Place { time: now, ..place }, seconds(back));
        time.saturating_add(back)
    }

    /// Takes note of a stamp past `max_gap`, and returns whether to believe it.
    pub fn believes(&mut self, time: i64, max_gap: f64) -> bool {
        let far = &mut self.far;
        let follows = far.count > 0 && seconds(time.saturating_sub(far.last)).abs() <= max_gap;
        far.count = if follows { far.count.saturating_add(u64::from(time != far.last)) } else { 1 };
        far.last = time;
        far.count >= WITNESSES
    }

    /// The time before the leap, if a value at this time opens one or belongs to one that is open.
    pub fn before_leap(&self, now: Option<i64>, time: i64) -> Option<i64> {
        if self.leap.is_open && time == self.leap.place.time {
            return Some(self.leap.before);
        }
        self.pace.is_leap(now.unwrap_or(0), time).then(|| now.unwrap_or(i64::MIN))
    }

    /// Whether a value at this time, too late as things stand, shows that the open leap was a stray stamp.
    pub fn undoes_leap(&self, time: i64) -> bool {
        let Leap { is_open, place, before, .. } = self.leap;
        // With nothing before it, only its distance tells a stray stamp from a late value.
        if before == i64::MIN {
            return is_open && seconds(place.time.saturating_sub(time)) > DAY;
        }
        is_open && time >= before && self.judge([before, place.time], Some(time)) == Break::Returns
    }

    /// Takes note of a value that was in time.
    pub fn accept(&mut self, source: usize, now: Option<i64>, place: Place) {
        (self.far.count, self.late.count, self.late_sources, self.late_run) = (0, 0, 0, 0);
        if self.pace.is_leap(now.unwrap_or(0), place.time) {
            self.leap = Leap {
                is_open: true,
                source: source as u64,
                place,
                before: now.unwrap_or(i64::MIN),
            };
        } else if place.time != self.leap.place.time {
            self.leap.is_open = false;
        }
        if let Some(now) = now {
            self.pace.observe(seconds(place.time.saturating_sub(now)));
        }
    }

    /// Takes note of one that was not. `latest` is its source's greatest stamp.
    pub fn refuse_late(
        &mut self,
        source: usize,
        place: Place,
        (now, latest): (i64, Option<i64>),
        ledger: &mut Ledger,
    ) {
        // A stamp that is in its source's order may be from a link that stalled, and so says nothing of the clock.
        if Some(place.time) < latest {
            let late = &mut self.late;
            if late.count == 0 || seconds(place.time.saturating_sub(late.last)).abs() > WITHOUT_ALL
            {
                (late.count, late.first, self.late_sources) = (0, place.time, 0);
            }
            (late.count, late.last) = (late.count.saturating_add(1), place.time);
        }
        self.late_sources |= bit(source);
        self.late_run = self.late_run.saturating_add(1);
        if self.late_run == 1 {
            self.late_start = place;
        }
        if self.late_run >= FEWEST_LATE {
            let count = if self.late_run == FEWEST_LATE { FEWEST_LATE } else { 1 };
            let size = seconds(now.saturating_sub(self.late_start.time));
            ledger
                .add(Fault::RanBack, Incident { count, first: self.late_start, until: now, size });
        }
    }

    pub fn archive(&mut self, archive: &mut Archive) {
        archive.field("leap.is_open", &mut self.leap.is_open);
        archive.field("leap.source", &mut self.leap.source);
        archive.field("leap.before", &mut self.leap.before);
        self.leap.place.archive("leap.place", archive);
        archive.within("leap", &mut |archive| self.pace.archive(archive));
        archive.field("late_run", &mut self.late_run);
        self.late_start.archive("late_start", archive);
        archive.field("resync.shift", &mut self.shift);
        archive.field("resync.heard", &mut self.heard);
        archive.field("resync.late_sources", &mut self.late_sources);
        for (name, run) in [("resync.far", &mut self.far), ("resync.late", &mut self.late)] {
            archive.within(name, &mut |archive| {
                archive.field("count", &mut run.count);
                archive.field("first", &mut run.first);
                archive.field("last", &mut run.last);
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TENTH: i64 = SECOND / 10;

    #[test]
    fn later_stamps_say_what_a_step_back_was() {
        let judge =
            |to: i64, later: [i64; 2]| Break::of([100 * SECOND, to], later, [TENTH, SECOND]);
        assert_eq!(judge(0, [TENTH, 100 * SECOND]), Break::Returns);
        assert_eq!(judge(0, [TENTH, 2 * TENTH]), Break::Stays);
        let turned = 100 * SECOND + TENTH - 65_536_000_000;
        assert_eq!(
            judge(turned, [turned + TENTH, turned + 2 * TENTH]),
            Break::Wraps(65_536_000_000)
        );
    }

    #[test]
    fn a_live_counter_that_wraps_is_counted_on_exactly() {
        let (mut timeline, mut ledger, mut now) = (Timeline::default(), Ledger::default(), 0);
        for time in (1..1000).map(|row| row * TENTH) {
            let place = Place { time: time % 65_536_000_000, line: 0 };
            let placed = Place { time: timeline.place(0, place, [now, now], &mut ledger), line: 0 };
            if placed.time < now {
                timeline.refuse_late(0, placed, (now, Some(now)), &mut ledger);
            } else {
                assert_eq!(placed.time, time);
                timeline.accept(0, Some(now), placed);
                now = time;
            }
        }
        assert_eq!(now, 999 * TENTH);
    }
}
