//! Takes back a stamp that leapt ahead, once the next value shows that it was a stray one.

use motes_core::error::Result;
use motes_core::health::{Fault, Leap, Place};
use motes_core::math::seconds;
use motes_core::model::Model;

use super::online::Tracker;
use super::rewind::Run;

impl<M: Model> Tracker<M> {
    /// Takes a value at this time. If that undoes a leap and then fails, the leap is put back.
    #[inline]
    pub(super) fn despite_leap<T>(
        &mut self,
        time: i64,
        take: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let before = (
            self.intake.timeline.leap,
            self.intake.stamp,
            self.arrivals.stamp,
            self.arrivals.covered,
        );
        let Some((first, count)) = self.set_leap_aside(time) else { return take(self) };
        let taken = self.refilter(first).and_then(|()| take(self));
        let Leap { source, place, .. } = before.0;
        if taken.is_err() {
            (
                self.intake.timeline.leap,
                self.intake.stamp,
                self.arrivals.stamp,
                self.arrivals.covered,
            ) = before;
            let timing = self.description.timing;
            let first =
                self.history.as_mut().map_or(0, |history| history.bring_back(count, timing));
            self.refilter(first)?;
        } else if let Some(ledger) = self.intake.ledgers.get_mut(source as usize) {
            self.intake.overlap = Default::default();
            ledger.note(
                Fault::StrayStamp,
                Place { time, ..place },
                seconds(place.time.saturating_sub(time)),
            );
        }
        taken
    }

    /// Returns the place of the first event that it took out of the history, and how many it took.
    fn set_leap_aside(&mut self, time: i64) -> Option<(usize, usize)> {
        if !self.intake.timeline.undoes_leap(time) || time >= self.reach() {
            return None;
        }
        let Leap { place, before, .. } = self.intake.timeline.leap;
        let history = self
            .history
            .as_mut()
            .filter(|history| history.snapshots[0].1.clock.now() < Some(place.time))?;
        let aside = history.set_aside(place.time)?;
        let earlier = Some(before).filter(|&before| before > i64::MIN);
        if self.arrivals.stamp == Some(place.time) {
            (self.arrivals.stamp, self.arrivals.covered) = (earlier, earlier);
        }
        self.intake.stamp = self.intake.stamp.min(before.max(time));
        self.intake.timeline.leap = Leap::default();
        Some(aside)
    }

    fn refilter(&mut self, first: usize) -> Result<()> {
        let Self { driven, description, clock, history, .. } = self;
        Run { driven, description, clock, history }.redo(first, true).map(drop)
    }
}
