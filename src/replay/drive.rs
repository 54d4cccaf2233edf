//! Merges one track's rows by time, and pushes them through a tracker.

use std::ops::Range;

use motes_core::error::{Error, Result};
use motes_core::filter::{Estimator, Intervention, Recording, Report, Stages};
use motes_core::health::{Health, Place};
use motes_core::model::Timing;
use motes_models::equations::{Control, EquationModel, Reading};
use motes_track::tracker::{Supply, Tracker, TrackerBuilder};

use super::inputs::Inputs;
use super::tape::Tape;
use crate::scenario::{ScenarioTracker, Setup, Sighted};

const MAX_OUTPUT_ROWS: f64 = 1e9;

/// The time of each row of output, and the stage that it belongs to.
type RowStages = Vec<(i64, usize)>;

/// For each port, in order: the rows that the checks on the data acted on because of what the filter
/// expected. A run without a filter cannot tell those by itself, so it is told.
#[derive(Default)]
pub(crate) struct Interventions(Vec<Vec<(usize, Intervention)>>);

impl Interventions {
    fn at(&self, port: usize, row: usize) -> Option<Intervention> {
        let rows = self.0.get(port)?;
        rows.binary_search_by_key(&row, |pair| pair.0).ok().map(|found| rows[found].1)
    }
}

pub(crate) trait Observer {
    fn reading(&mut self, _time: i64, _report: &Report) {}

    /// A sensor's row has been through the tracker: its time, and its log and place there. It has no report if it was missing.
    fn taken(
        &mut self,
        _row: (i64, (usize, usize)),
        _report: Option<&Report>,
        _tracker: &ScenarioTracker,
    ) {
    }

    /// A row of output is due, at the tracker's time or, with an output rate, a little after it.
    /// `rows` have been read since the last.
    fn row(&mut self, time: i64, rows: usize, tracker: &mut ScenarioTracker) -> Result<()>;
}

pub(crate) struct Driver<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) inputs: &'a Inputs,
    /// Output rows a second.
    pub(crate) rate: Option<f64>,
}

impl<'a> Driver<'a> {
    pub(crate) fn new(setup: &'a Setup, inputs: &'a Inputs) -> Result<Self> {
        let section = setup.document.section("output");
        let rate = section.get::<f64>("rate")?;
        if rate.is_some_and(|rate| {
            rate * motes_core::math::seconds(inputs.span.1.saturating_sub(inputs.span.0))
                > MAX_OUTPUT_ROWS
        }) {
            return Err(section.error("rate", "this rate would write more than a billion rows"));
        }
        Ok(Self { setup, inputs, rate })
    }

    fn cursors(&self, track: u32) -> Vec<Range<usize>> {
        let cursor = |log: &motes_logs::logs::Log| {
            let mut rows = log.rows_of(track);
            rows.start = rows
                .clone()
                .find(|&row| Some(log.time(row)) >= self.inputs.start)
                .unwrap_or(rows.end);
            rows
        };
        self.inputs.logs.iter().map(cursor).collect()
    }

    fn next_time(&self, cursors: &[Range<usize>]) -> Option<i64> {
        cursors
            .iter()
            .zip(&self.inputs.logs)
            .filter(|(rows, _)| !rows.is_empty())
            .map(|(rows, log)| log.time(rows.start))
            .min()
    }

    /// Returns the tracker at the end of the logs, and what was done about damage.
    pub(crate) fn run(
        &self,
        builder: TrackerBuilder<EquationModel>,
        track: u32,
        observer: &mut dyn Observer,
    ) -> Result<(ScenarioTracker, Interventions)> {
        self.run_after(builder, track, &Interventions::default(), observer)
    }

    fn run_after(
        &self,
        mut builder: TrackerBuilder<EquationModel>,
        track: u32,
        earlier: &Interventions,
        observer: &mut dyn Observer,
    ) -> Result<(ScenarioTracker, Interventions)> {
        let Self { setup, inputs, .. } = self;
        let mut cursors = self.cursors(track);
        let start = inputs.start.or(self.next_time(&cursors)).unwrap_or(inputs.span.0);
        builder.keeps_spare = self.rate.is_some();

        let tracker = builder.start_time(start).build().map_err(|error| setup.blame(error))?;
        let mut tracker = ScenarioTracker::new(tracker, setup.ports.clone(), inputs.frame);
        let mut interventions = Interventions(vec![Vec::new(); setup.ports.len()]);
        // Controls that describe the time before their stamp are taken as that time begins.
        let is_early = setup.model.0.description.timing != Timing::Held;
        let early = setup.ports.iter().position(|port| port.sensor.is_none()).filter(|_| is_early);
        let mut announced = early.map_or(0..0, |port| cursors[port].clone());
        let mut written = 0.0;
        let mut read = 0;
        let mut scan = Vec::new();
        let due = |written: f64| {
            self.rate.map(|rate| start.saturating_add((written / rate * 1e9).round() as i64))
        };
        while let Some(time) = self.next_time(&cursors) {
            while let Some(port) = early.filter(|_| !tracker.tracker.covers(time))
                && let Some(row) = announced.next()
            {
                self.take_control(&mut tracker, port, row, announced.end)?;
            }
            while let Some(due) = due(written).filter(|&due| due < time) {
                observer.row(due, std::mem::take(&mut read), &mut tracker)?;
                written += 1.0;
            }
            // Further increments under this stamp are travelled before the readings there.
            while let Some(port) = early.filter(|&port| {
                !announced.is_empty() && inputs.logs[port].time(announced.start) == time
            }) {
                self.take_control(&mut tracker, port, announced.start, announced.end)?;
                announced.start += 1;
            }
            let mut last = (0, 0);
            for (index, (rows, log)) in cursors.iter_mut().zip(&inputs.logs).enumerate() {
                let port = &setup.ports[index];
                while rows.start < rows.end && log.time(rows.start) == time {
                    let row = rows.start;
                    last = (index, row);
                    rows.start += 1;
                    read += 1;
                    if port.sensor.is_none() {
                        if !is_early {
                            self.take_control(&mut tracker, index, row, rows.end)?;
                        }
                        continue;
                    }
                    let values = log.row(row);
                    scan.extend(&values[..values.len() - usize::from(port.has_ids())]);
                    if port.associates && rows.start < rows.end && log.time(rows.start) == time {
                        continue;
                    }
                    let missing = |tracker: &ScenarioTracker| {
                        tracker.dropped().nth(index).map(|own| own.missing)
                    };
                    let before = missing(&tracker);
                    let report =
                        self.take_reading(&mut tracker, index, row, &scan, earlier.at(index, row));
                    if let Some(report) = report.map_err(|error| self.at_row(index, row, error))? {
                        interventions.0[index].extend(report.intervention.map(|done| (row, done)));
                        observer.reading(time, &report);
                        observer.taken((time, last), Some(&report), &tracker);
                    } else if missing(&tracker) > before && !port.shares_rows {
                        observer.taken((time, last), None, &tracker);
                    }
                    scan.clear();
                }
            }
            let blame = |error| self.at_row(last.0, last.1, error);
            tracker.tracker.advance_to(time).map_err(blame)?;
            if due(written).is_none_or(|due| due == time) {
                let done = observer.row(time, std::mem::take(&mut read), &mut tracker);
                done.map_err(|error| {
                    if matches!(error, Error::InvalidState { .. }) { blame(error) } else { error }
                })?;
                written += 1.0;
            }
        }
        Ok((tracker, interventions))
    }

    /// The track's rows stop at `end`.
    fn take_control(
        &self,
        tracker: &mut ScenarioTracker,
        port: usize,
        row: usize,
        end: usize,
    ) -> Result<()> {
        let log = &self.inputs.logs[port];
        let next = (row + 1 < end).then(|| log.row(row + 1));
        let place = Place { time: log.time(row), line: log.line(row) };
        let taken =
            tracker.take(port, place, log.row(row), Sighted::default(), Supply::ReadAhead(next));
        taken.map(drop).map_err(|error| self.at_row(port, row, error))
    }

    fn take_reading(
        &self,
        tracker: &mut ScenarioTracker,
        port: usize,
        row: usize,
        values: &[f64],
        earlier: Option<Intervention>,
    ) -> Result<Option<Report>> {
        if earlier == Some(Intervention::LeftOut) {
            return Ok(None);
        }
        let log = &self.inputs.logs[port];
        let id = log.row(row).last().filter(|id| self.setup.ports[port].has_ids() && !id.is_nan());
        let landmark = Sighted {
            row: id.and_then(|&id| self.inputs.landmarks[port][id as usize]),
            id: id.and_then(|&id| log.label(id)),
        };
        let place = Place { time: log.time(row), line: log.line(row) };
        let report = tracker.take(port, place, values, landmark, Supply::Arrived)?;
        if let Some(Intervention::Widened(widening)) = earlier {
            tracker.tracker.estimator_mut().widen(widening)?;
        }
        Ok(report)
    }

    fn at_row(&self, port: usize, row: usize, error: Error) -> Error {
        let (name, source) = (&self.setup.ports[port].name, &self.inputs.sources[port]);
        let cause = match error {
            Error::InvalidScore { .. } => format!(
                "the density of `{name}` is NaN or infinite here; look for a noise that is 0 or negative, a root or logarithm of a negative number, or a gamma or beta reading on its very edge, which `censor` allows"
            ),
            Error::InvalidState { component, .. } => format!(
                "`{}` is no longer a finite number here; check the motion's equations and this row",
                self.setup.model.components()[component].name()
            ),
            Error::Unsupported(_) => return self.setup.blame(error),
            // The fault is in the row alone, so the scenario is not quoted.
            Error::Model(error)
                if error.span.is_none() && error.key == self.setup.ports[port].spec.key =>
            {
                format!("for `{name}`, {}", error.message)
            }
            Error::Model(error) => {
                let place = format!(
                    "line {} of {}",
                    self.inputs.logs[port].line(row),
                    source.path.display()
                );
                return Error::model(
                    &error.key,
                    error.span,
                    format!("{} ({place})", error.message),
                );
            }
            error => error.to_string(),
        };
        source.error_at(self.inputs.logs[port].line(row), cause)
    }

    /// A tracker that only writes down what a filter would be asked to do.
    fn recorder(&self, track: u32) -> TrackerBuilder<EquationModel> {
        let start = self.inputs.start.or(self.next_time(&self.cursors(track))).unwrap_or(0);
        let recording = Recording::new(motes_core::math::seconds(start));
        let recorder = Estimator::Recorder(
            self.setup.model.clone(),
            recording,
            motes_core::cloud::Estimate::new(0),
        );
        self.setup.for_replay(TrackerBuilder::new(Ok(recorder)))
    }

    /// One track as a filter took it, and the stage that each row of output belongs to.
    pub(crate) fn record(
        &self,
        track: u32,
        interventions: &Interventions,
    ) -> Result<(Recording<Control, Reading>, RowStages)> {
        self.record_onto(None, track, interventions)
    }

    /// The same, but with a tape each stage is moved there once it is whole.
    pub(super) fn record_onto(
        &self,
        mut tape: Option<&mut Tape>,
        track: u32,
        interventions: &Interventions,
    ) -> Result<(Recording<Control, Reading>, RowStages)> {
        let mut stages = Vec::new();
        let mut observer = |time: i64, tracker: &mut ScenarioTracker| {
            tracker.tracker.advance_to(time)?;
            let Some(Recording { stages: held }) = recording(tracker) else { return Ok(()) };
            stages.push((time, tape.as_ref().map_or(0, |tape| tape.count()) + held.len() - 1));
            match &mut tape {
                Some(tape) => held.drain(..held.len() - 1).try_for_each(|stage| tape.push(stage)),
                None => Ok(()),
            }
        };
        let (mut tracker, _) =
            self.run_after(self.recorder(track), track, interventions, &mut observer)?;
        let recording =
            recording(&mut tracker).ok_or(Error::Unsupported("the recorder was replaced"))?;
        if let Some(tape) = tape {
            recording.stages.drain(..).try_for_each(|stage| tape.push(stage))?;
        }
        Ok((std::mem::replace(recording, Recording::new(0.0)), stages))
    }

    /// The log-likelihood of a track with every reading used, as the model itself has it.
    pub(crate) fn whole_likelihood(&self, track: u32) -> Result<f64> {
        let (recording, _) = self.record(track, &Interventions::default())?;
        let filter = self.setup.filter.builder.clone().start_time(recording.start()).build()?;
        let mut estimator = Estimator::Particle(filter.into());
        recording.stages.iter().try_for_each(|stage| estimator.take(stage).map(drop))?;
        Ok(estimator.log_likelihood())
    }

    /// A tracker whose clock has been through one track, and whose filter has yet to be put in.
    pub(crate) fn wind(
        &self,
        track: u32,
        interventions: &Interventions,
    ) -> Result<Tracker<EquationModel>> {
        let mut forget = |_, tracker: &mut ScenarioTracker| {
            recording(tracker)
                .into_iter()
                .for_each(|recording| drop(recording.stages.drain(..recording.stages.len() - 1)));
            Ok(())
        };
        Ok(self.run_after(self.recorder(track), track, interventions, &mut forget)?.0.tracker)
    }

    /// The damage in one track that shows without a filter.
    pub(crate) fn inspect(&self, track: u32) -> Result<Health> {
        Ok(self.wind(track, &Interventions::default())?.damage())
    }
}

impl<F: FnMut(i64, &mut ScenarioTracker) -> Result<()>> Observer for F {
    fn row(&mut self, time: i64, _: usize, tracker: &mut ScenarioTracker) -> Result<()> {
        self(time, tracker)
    }
}

fn recording(tracker: &mut ScenarioTracker) -> Option<&mut Recording<Control, Reading>> {
    match tracker.tracker.estimator_mut() {
        Estimator::Recorder(_, recording, _) => Some(recording),
        _ => None,
    }
}

/// The estimate for a row of output.
pub(crate) fn estimate_for(
    time: i64,
    tracker: &mut ScenarioTracker,
) -> Result<&motes_core::cloud::Estimate> {
    let tracker = &mut tracker.tracker;
    let estimate = if tracker.time() >= Some(time) {
        tracker.estimate()
    } else {
        tracker.estimate_at(time)?
    };
    estimate.check_spread().map(|()| estimate)
}
