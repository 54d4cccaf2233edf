//! The recent events and a few copies of the filter among them, from which a tracker can rewind.

use alloc::vec::Vec;

use motes_core::filter::{AnyBelief, Estimator};
use motes_core::math::columns::{reusable, store};
use motes_core::model::{Model, Timing};

use super::clock::{Action, Clock, Driven, Origin};

/// A rewind redoes at most a quarter of the window more than it has to.
const SPACINGS: i64 = 4;
pub(super) const SNAPSHOTS: usize = SPACINGS as usize + 2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Wait,
    Control { until: i64 },
    Read { sensor: usize },
}

impl Kind {
    /// Events of one time go in this order, so that the order of their arrival cannot matter. An increment
    /// that ends where it begins comes before the readings there.
    fn rank(self, is_sudden: bool) -> usize {
        match self {
            Self::Control { .. } if is_sudden => 0,
            Self::Read { sensor } => sensor.saturating_add(1),
            // A control and a wait give the same in either order, so neither causes a rewind.
            Self::Control { .. } | Self::Wait => usize::MAX,
        }
    }
}

reusable! {
    /// Holds room for either kind of value, so that reusing it does not allocate.
    pub(super) struct Event<Input, Observation> {
        pub(super) time: i64,
        pub(super) kind: Kind,
        pub(super) control: Option<Input>,
        pub(super) reading: Option<Observation>,
        pub(super) origin: Origin,
    }
}

impl<Input: Clone, Observation: Clone> Event<Input, Observation> {
    pub(super) fn action(&self) -> Action<'_, Input, Observation> {
        match (self.kind, &self.control, &self.reading) {
            (Kind::Control { until }, Some(control), _) => Action::Control(control, until),
            (Kind::Read { .. }, _, Some(reading)) => Action::Read(reading),
            _ => Action::Wait,
        }
    }
}

reusable! {
    pub(super) struct Snapshot<Input, Observation> {
        pub(super) belief: AnyBelief<Input, Observation>,
        pub(super) clock: Clock<Input>,
    }
}

impl<Input: Clone, Observation: Clone> Snapshot<Input, Observation> {
    pub(super) fn take<M: Model<Input = Input, Observation = Observation>>(
        &mut self,
        estimator: &Estimator<M>,
        clock: &Clock<Input>,
    ) {
        estimator.save(&mut self.belief);
        self.clock.clone_from(clock);
    }

    pub(super) fn restore<M: Model<Input = Input, Observation = Observation>>(
        &self,
        driven: &mut Driven<M>,
        clock: &mut Clock<Input>,
    ) {
        driven.estimator.restore(&self.belief);
        clock.clone_from(&self.clock);
        driven.rejoin(clock);
    }
}

pub(super) struct History<Input, Observation> {
    pub(super) window: i64,
    /// The first `count` are in use, in order of time.
    pub(super) events: Vec<Event<Input, Observation>>,
    pub(super) count: usize,
    /// The first `taken` are in use, each with the number of events before it. The first has none.
    pub(super) snapshots: Vec<(usize, Snapshot<Input, Observation>)>,
    pub(super) taken: usize,
}

impl<Input: Clone, Observation: Clone> History<Input, Observation> {
    pub(super) fn new(
        window: i64,
        capacity: usize,
        now: Snapshot<Input, Observation>,
        (control, reading): (Option<Input>, Option<Observation>),
    ) -> Self {
        let events = alloc::vec![Event { time: 0, kind: Kind::Wait, control, reading, origin: Origin::default() }; capacity];
        Self { window, events, count: 0, snapshots: alloc::vec![(0, now); SNAPSHOTS], taken: 1 }
    }

    /// The earliest time that an event can still be given.
    pub(super) fn reach(&self, now: i64) -> i64 {
        now.saturating_sub(self.window).max(self.snapshots[0].1.clock.now().unwrap_or(i64::MIN))
    }

    /// Forgets what no rewind can need; and if the log is full, its oldest part too. A stamp that
    /// has leapt may yet be taken back, so the window is then measured from the time `before` it.
    pub(super) fn prune<M: Model<Input = Input, Observation = Observation>>(
        &mut self,
        estimator: &Estimator<M>,
        clock: &Clock<Input>,
        before: Option<i64>,
    ) {
        let horizon = before.or(clock.now()).map(|now| now.saturating_sub(self.window));
        // A pushed increment takes two places.
        let is_full = |history: &Self| history.count + 2 > history.events.len();
        // A value can still come at the horizon itself, and rank before those already there.
        while self.taken > 1 && (is_full(self) || self.snapshots[1].1.clock.now() < horizon) {
            self.drop_oldest();
        }
        if is_full(self) {
            self.snapshots[0].1.take(estimator, clock);
            self.count = 0;
        }
    }

    fn drop_oldest(&mut self) {
        let dropped = self.snapshots[1].0;
        self.events[..self.count].rotate_left(dropped);
        self.snapshots[..self.taken].rotate_left(1);
        (self.count, self.taken) = (self.count - dropped, self.taken - 1);
        self.snapshots[..self.taken].iter_mut().for_each(|snapshot| snapshot.0 -= dropped);
    }

    /// Call when the filter has taken the first `applied` events.
    pub(super) fn snapshot_if_due<M: Model<Input = Input, Observation = Observation>>(
        &mut self,
        applied: usize,
        estimator: &Estimator<M>,
        clock: &Clock<Input>,
    ) {
        let (before, last) = &self.snapshots[self.taken - 1];
        let since = last.clock.now().unwrap_or(self.events[0].time);
        let old = clock.now().is_some_and(|now| now.saturating_sub(since) > self.window / SPACINGS);
        if (old || applied - before > self.events.len() / SPACINGS as usize)
            && self.taken < SNAPSHOTS
        {
            self.snapshots[self.taken].0 = applied;
            self.snapshots[self.taken].1.take(estimator, clock);
            self.taken += 1;
        }
    }

    /// Returns the event's place: after all that are not later.
    pub(super) fn insert<M: Model<Observation = Observation>>(
        &mut self,
        model: &M,
        time: i64,
        action: &Action<Input, Observation>,
        origin: Origin,
        timing: Timing,
    ) -> usize {
        let event = &mut self.events[self.count];
        event.time = time;
        event.origin = origin;
        event.kind = match *action {
            Action::Wait => Kind::Wait,
            Action::Control(control, until) => {
                store(&mut event.control, control);
                Kind::Control { until }
            }
            Action::Read(reading) => {
                store(&mut event.reading, reading);
                Kind::Read { sensor: model.source(reading).unwrap_or(0) }
            }
        };
        self.admit(timing)
    }

    /// Moves the event just past the last into its place, and returns that.
    fn admit(&mut self, timing: Timing) -> usize {
        let order = |event: &Event<Input, Observation>| {
            let is_sudden =
                timing == Timing::Increment && event.kind == Kind::Control { until: event.time };
            (event.time, event.kind.rank(is_sudden))
        };
        let own = order(&self.events[self.count]);
        let place = self.events[..self.count].partition_point(|event| order(event) <= own);
        self.count += 1;
        self.events[place..self.count].rotate_right(1);
        place
    }

    /// Moves the events at this time, and an increment that ends there, to the far end of the room for
    /// events. Returns the first's place, and how many there are.
    pub(super) fn set_aside(&mut self, time: i64) -> Option<(usize, usize)> {
        let (mut first, before) = (None, self.count);
        for place in (0..self.count).rev() {
            if self.events[place].time == time
                || self.events[place].kind == (Kind::Control { until: time })
            {
                self.remove(place);
                first = Some(place);
            }
        }
        self.events[self.count..].rotate_left(before - self.count);
        Some((first?, before - self.count))
    }

    /// Undoes that, and returns the first's place.
    pub(super) fn bring_back(&mut self, count: usize, timing: Timing) -> usize {
        self.events[self.count..].rotate_right(count);
        (0..count).map(|_| self.admit(timing)).min().unwrap_or(0)
    }

    pub(super) fn remove(&mut self, place: usize) {
        self.events[place..self.count].rotate_left(1);
        self.count -= 1;
    }
}
