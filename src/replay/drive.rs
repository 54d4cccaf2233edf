//! Merges one track's rows by time, and pushes them through a tracker.

use std::ops::Range;

use super::inputs::Inputs;
use crate::equations::{Control, EquationModel, Reading};
use crate::error::{Error, Result};
use crate::filter::Report;
use crate::model::Timing;
use crate::scenario::{ScenarioTracker, Setup};
use crate::tracker::{Estimator, Recording, TrackerBuilder};

const MAX_OUTPUT_ROWS: f64 = 1e9;

/// The time of each row of output, and the stage that it belongs to.
type RowStages = Vec<(i64, usize)>;

pub(crate) trait Observer {
    fn reading(&mut self, _time: i64, _report: &Report) {}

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
        let rate = section.number(
            "rate",
            |rate| (1e-9..=1e6).contains(&rate),
            "above 0 and at most a million rows a second",
        )?;
        if rate.is_some_and(|rate| {
            rate * crate::tracker::seconds(inputs.span.1.saturating_sub(inputs.span.0))
                > MAX_OUTPUT_ROWS
        }) {
            return Err(section.error("rate", "this rate would write more than a billion rows"));
        }
        Ok(Self { setup, inputs, rate })
    }

    fn cursors(&self, track: u32) -> Vec<Range<usize>> {
        let cursor = |log: &crate::logs::Log| {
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

    pub(crate) fn run(
        &self,
        mut builder: TrackerBuilder<EquationModel>,
        track: u32,
        observer: &mut dyn Observer,
    ) -> Result<ScenarioTracker> {
        let (Self { setup, inputs, .. }, mut cursors) = (self, self.cursors(track));
        let start = inputs.start.or(self.next_time(&cursors)).unwrap_or(inputs.span.0);
        builder.keeps_spare = self.rate.is_some();
        let tracker = builder.start_time(start).build().map_err(|error| setup.blame(error))?;
        let mut tracker = ScenarioTracker::new(tracker, setup.ports.clone(), inputs.frame);
        // Controls that describe the time before their stamp are taken as that time begins.
        let early = setup
            .ports
            .iter()
            .position(|port| port.sensor.is_none())
            .filter(|_| setup.model.0.description.timing != Timing::Held);
        let (mut announced, mut written, mut read, mut scan) =
            (early.map_or(0..0, |port| cursors[port].clone()), 0.0, 0, Vec::new());
        let due = |written: f64| {
            self.rate.map(|rate| start.saturating_add((written / rate * 1e9).round() as i64))
        };
        while let Some(time) = self.next_time(&cursors) {
            while let Some(port) = early.filter(|_| !tracker.tracker.covers(time))
                && let Some(row) = announced.next()
            {
                let log = &inputs.logs[port];
                tracker
                    .take(port, log.time(row), log.row(row), None, false)
                    .map_err(|error| self.at_row(port, row, error))?;
            }
            while let Some(due) = due(written).filter(|&due| due < time) {
                observer.row(due, std::mem::take(&mut read), &mut tracker)?;
                written += 1.0;
            }
            let mut last = (0, 0);
            for (port, (rows, log)) in cursors.iter_mut().zip(&inputs.logs).enumerate() {
                let (width, associates) = (
                    setup.ports[port].width(),
                    setup.model.0.sensors.get(port).is_some_and(|sensor| sensor.associates()),
                );
                while rows.start < rows.end && log.time(rows.start) == time {
                    (last, rows.start, read) = ((port, rows.start), rows.start + 1, read + 1);
                    let (values, id) = log.row(last.1).split_at(width);
                    scan.extend(values);
                    if associates && rows.start < rows.end && log.time(rows.start) == time {
                        continue;
                    }
                    if Some(port) != early {
                        let landmark = id
                            .first()
                            .filter(|id| !id.is_nan())
                            .and_then(|&id| inputs.landmarks[port][id as usize]);
                        let report = tracker
                            .take(port, time, &scan, landmark, true)
                            .map_err(|error| self.at_row(port, last.1, error))?;
                        report
                            .iter()
                            .filter(|_| setup.ports[port].sensor.is_some())
                            .for_each(|report| observer.reading(time, report));
                    }
                    scan.clear();
                }
            }
            tracker.tracker.advance_to(time).map_err(|error| self.at_row(last.0, last.1, error))?;
            if due(written).is_none_or(|due| due == time) {
                observer.row(time, std::mem::take(&mut read), &mut tracker)?;
                written += 1.0;
            }
        }
        Ok(tracker)
    }

    fn at_row(&self, port: usize, row: usize, error: Error) -> Error {
        let (name, source) = (&self.setup.ports[port].name, &self.inputs.sources[port]);
        let cause = match error {
            Error::InvalidScore { .. } => format!(
                "the density of `{name}` is NaN or infinite here; look for a noise that is 0 or negative, or a root or logarithm of a negative number"
            ),
            Error::InvalidState { component, .. } => format!(
                "`{}` is no longer a finite number here; check the motion's equations and this row",
                self.setup.model.components()[component].name()
            ),
            Error::Unsupported(_) => return self.setup.blame(error),
            error => error.to_string(),
        };
        source.error_at(self.inputs.logs[port].line(row), cause)
    }

    /// One track as a filter would take it, and the stage that each row of output belongs to.
    pub(crate) fn record(&self, track: u32) -> Result<(Recording<Control, Reading>, RowStages)> {
        struct Stages(RowStages);
        impl Observer for Stages {
            fn row(&mut self, time: i64, _: usize, tracker: &mut ScenarioTracker) -> Result<()> {
                tracker.tracker.advance_to(time)?;
                if let Estimator::Recorder(_, recording, _) = &tracker.tracker.estimator {
                    self.0.push((time, recording.stages.len() - 1));
                }
                Ok(())
            }
        }
        let start = self.inputs.start.or(self.next_time(&self.cursors(track))).unwrap_or(0);
        let recorder = Estimator::Recorder(
            self.setup.model.clone(),
            Recording::new(crate::tracker::seconds(start)),
            crate::Estimate::new(0),
        );
        let mut stages = Stages(Vec::new());
        match self.run(TrackerBuilder::new(Ok(recorder)), track, &mut stages)?.tracker.estimator {
            Estimator::Recorder(_, recording, _) => Ok((recording, stages.0)),
            _ => Err(Error::Unsupported("the recorder was replaced")),
        }
    }
}

/// The estimate for a row of output.
pub(crate) fn estimate_for(time: i64, tracker: &mut ScenarioTracker) -> Result<&crate::Estimate> {
    if tracker.tracker.time() >= Some(time) {
        Ok(tracker.tracker.estimate())
    } else {
        tracker.tracker.estimate_at(time)
    }
}
