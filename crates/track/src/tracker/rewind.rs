//! Puts events in their place in time, going back and filtering again where one comes late.

use motes_core::error::Result;
use motes_core::filter::Report;
use motes_core::model::{Description, Model};

use super::clock::{Action, Clock, Driven, Origin};
use super::history::{History, Snapshot};

/// The parts of a tracker that an event changes.
pub(super) struct Run<'a, M: Model> {
    pub(super) driven: &'a mut Driven<M>,
    pub(super) description: &'a Description,
    pub(super) clock: &'a mut Clock<M::Input>,
    pub(super) history: &'a mut Option<History<M::Input, M::Observation>>,
}

pub(super) type Timed<'a, M> = (i64, Action<'a, <M as Model>::Input, <M as Model>::Observation>);

impl<M: Model> Run<'_, M> {
    /// Takes one or two events in rising order, or neither. Returns the report of the first.
    pub(super) fn submit(
        &mut self,
        events: &[Timed<M>],
        origin: Origin,
        before_leap: Option<i64>,
        spare: Option<&mut Snapshot<M::Input, M::Observation>>,
    ) -> Result<Report> {
        let Some(history) = self.history else {
            let mut spare = spare.filter(|_| {
                let may_catch_up =
                    matches!(events[0].1, Action::Read(_)) && !self.clock.backlog.is_empty();
                events.len() > 1
                    || may_catch_up
                    || self.clock.steps(self.description, events[0].0).0 > 1.0
            });
            spare.iter_mut().for_each(|spare| spare.take(&self.driven.estimator, self.clock));
            let mut apply = |(time, action): &Timed<M>| {
                self.clock.apply(self.driven, self.description, *time, *action, origin)
            };
            let report = apply(&events[0]).and_then(|report| {
                events[1..].iter().try_for_each(|event| apply(event).map(drop)).map(|()| report)
            });
            spare
                .iter()
                .filter(|_| report.is_err())
                .for_each(|spare| spare.restore(self.driven, self.clock));
            return report;
        };
        let (applied, mut places) = (history.count, [0; 2]);
        for (place, (time, action)) in places.iter_mut().zip(events) {
            *place = history.insert(
                self.driven.estimator.model(),
                *time,
                action,
                origin,
                self.description.timing,
            );
        }
        let report = self.redo(places[0], places[0] < applied);
        if report.is_err() {
            self.history.iter_mut().for_each(|history| {
                places[..events.len()].iter().rev().for_each(|&place| history.remove(place))
            });
            self.redo(places[0], true)?;
        }
        self.history
            .iter_mut()
            .for_each(|history| history.prune(&self.driven.estimator, self.clock, before_leap));
        report
    }

    /// Applies the logged events from this place on, or from the snapshot before it.
    pub(super) fn redo(&mut self, place: usize, rewinds: bool) -> Result<Report> {
        let (Some(history), mut first, mut wanted) = (&mut *self.history, place, Report::default())
        else {
            return Ok(Report::default());
        };
        if rewinds {
            history.taken =
                history.snapshots[..history.taken].partition_point(|snapshot| snapshot.0 <= place);
            let (before, snapshot) = &history.snapshots[history.taken - 1];
            snapshot.restore(self.driven, self.clock);
            first = *before;
        }
        for index in first..history.count {
            let event = &history.events[index];
            let report = self.clock.apply(
                self.driven,
                self.description,
                event.time,
                event.action(),
                event.origin,
            )?;
            if index == place {
                wanted = report;
            }
            history.snapshot_if_due(index + 1, &self.driven.estimator, self.clock);
        }
        Ok(wanted)
    }
}
