//! Replays one track, and gathers all that is wanted of it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use motes_core::cloud::{Estimate, Mode};
use motes_core::error::Result;
use motes_core::filter::Intervention;
use motes_core::health::Health;
#[cfg(feature = "report")]
use motes_core::math::rotation;
#[cfg(feature = "report")]
use motes_core::model::groups::rotations;
#[cfg(feature = "report")]
use motes_core::model::groups::triple;
use motes_logs::output::{Cell, Run, Sheet};
use motes_track::tracker::Counts;

use super::Row;
use super::drive::{Driver, Observer, estimate_for};
use super::export::Exports;
use super::forecast::Horizon;
use super::score::{Errors, Scored, Scorer};
use crate::calibration::{Calibration, Residuals};
use crate::mapping::Cartographer;
#[cfg(feature = "report")]
use crate::report::Readings;
#[cfg(feature = "report")]
use crate::report::Trace;
use crate::scenario::{Dropped, ScenarioTracker};

/// What the tracks of one replay share.
pub(crate) struct Job<'a> {
    pub(crate) driver: Driver<'a>,
    pub(crate) run: &'a Run,
    pub(crate) calibration: &'a Calibration,
    pub(crate) row: Row<'a>,
    pub(crate) exports: Exports,
    pub(super) scored: Option<Scored>,
    pub(crate) threads: usize,
    pub(crate) horizon: Option<Horizon>,
    /// Rows read so far, and in all.
    pub(crate) done: (AtomicUsize, usize),
}

pub(crate) struct Sheets {
    pub(crate) estimates: Sheet,
    pub(crate) smoothed: Option<Sheet>,
    pub(crate) trajectories: Option<Sheet>,
    pub(crate) forecast: Option<Sheet>,
    pub(crate) errors: Option<Sheet>,
}

/// How one track went.
pub(super) struct Finished {
    pub(crate) log_likelihood: f64,
    pub(crate) last: Estimate,
    /// That of the unknown parameters, if it was sampled.
    pub(super) posterior: Option<crate::fit::Posterior>,
    pub(crate) modes: Vec<Mode>,
    pub(crate) landmarks: Vec<motes_core::filter::Landmark>,
    /// What a mapper made, with the time of each row.
    pub(crate) mapped: Option<(crate::mapping::Finished, Vec<i64>)>,
    pub(crate) counts: Vec<Counts>,
    pub(crate) dropped: Vec<Dropped>,
    pub(crate) health: Health,
    pub(crate) rows: usize,
    /// The rows before an unknown start was located.
    pub(crate) unlocated: usize,
    pub(super) errors: Errors,
    /// The mean acceptance rate of rejuvenation, as a sum and a count.
    pub(crate) acceptance: [f64; 2],
    pub(super) smoothed: Option<(&'static str, Errors)>,
    pub(crate) exports: Exports,
    pub(crate) smoothed_exports: Exports,
    /// Each row's estimate and whether the filter recovered there, if a smoother may go on from those.
    pub(super) filtered: Vec<(Estimate, bool)>,
    #[cfg(feature = "report")]
    pub(crate) trace: Option<Trace>,
}

struct Recorder<'a> {
    job: &'a Job<'a>,
    name: Option<&'a str>,
    sheet: &'a mut Sheet,
    errors: Option<&'a mut Sheet>,
    scorer: Scorer<'a>,
    exports: Exports,
    rows: usize,
    unlocated: usize,
    acceptance: [f64; 2],
    filtered: Option<Vec<(Estimate, bool)>>,
    has_recovered: bool,
    /// Those of the rows, if a mapper is to give their final poses.
    times: Vec<i64>,
    /// The log-likelihood of the readings that were left out as wild.
    left_out: f64,
    residuals: Option<Residuals>,
    /// Whether anything reads more of a covariance than its diagonal.
    needs_covariance: bool,
    #[cfg(feature = "report")]
    trace: Option<Trace>,
}

impl Observer for Recorder<'_> {
    fn reading(&mut self, _time: i64, report: &motes_core::filter::Report) {
        if let Some(residuals) = &mut self.residuals {
            residuals.take_reading(report);
        }
        self.has_recovered |= report.outcome == motes_core::filter::Outcome::Recovered;
        if report.intervention == Some(Intervention::LeftOut) {
            self.left_out += report.log_likelihood;
        }
        // A smoother makes its own sense of a cloud that was widened.
        self.filtered.take_if(|_| matches!(report.intervention, Some(Intervention::Widened(_))));
        report.acceptance_rate.iter().for_each(|rate| {
            self.acceptance = [self.acceptance[0] + rate, self.acceptance[1] + 1.0]
        });
        #[cfg(feature = "report")]
        self.trace.iter_mut().for_each(|trace| trace.reading(_time, report));
    }

    #[cfg(feature = "report")]
    fn taken(
        &mut self,
        row: (i64, (usize, usize)),
        report: Option<&motes_core::filter::Report>,
        tracker: &ScenarioTracker,
    ) {
        if let Some(Trace { readings: Some(readings), is_due, .. }) = &mut self.trace {
            readings.row(row, report, tracker, *is_due);
        }
    }

    fn row(&mut self, time: i64, rows: usize, tracker: &mut ScenarioTracker) -> Result<()> {
        let Job { run, row, done, .. } = self.job;
        run.tell("filtering", (done.0.fetch_add(rows, Relaxed) + rows) as f64 / done.1 as f64)?;
        let located = tracker.tracker.estimator().is_located();
        if let Some(residuals) = &mut self.residuals {
            residuals.take_row(time, tracker);
        }
        #[cfg(feature = "report")]
        if let Some(trace) = self.trace.as_mut().filter(|_| located)
            && trace.begin_row(time, self.scorer.has_truth_at(time))
            && let Some(filter) = tracker.tracker.filter().filter(|_| !tracker.tracker.is_mapping())
        {
            trace.cloud(time, filter.cloud());
        }
        if run.smooth {
            self.times.extend(
                Cartographer::visit(&mut tracker.tracker, time, Cartographer::mark)?.map(|()| time),
            );
        }
        let is_present = tracker.tracker.time() >= Some(time);
        let estimate = if is_present && !self.needs_covariance {
            let estimate = tracker.tracker.spreads();
            estimate.check_spread().map(|()| estimate)
        } else {
            estimate_for(time, tracker)
        }?;
        if let Some(filtered) = &mut self.filtered {
            filtered.push((
                Estimate { quantiles: Vec::new(), ..estimate.clone() },
                std::mem::take(&mut self.has_recovered),
            ));
        }
        let fix = row.fix(estimate);
        (self.rows, self.unlocated) = (self.rows + 1, self.unlocated + usize::from(!located));
        if located {
            self.scorer.push(time, &estimate.mean, &mut |time, state, errors| {
                #[cfg(feature = "report")]
                self.trace.iter_mut().for_each(|trace| trace.error(time, errors, estimate));
                let Some((sheet, scored)) = self.errors.as_mut().zip(self.job.scored.as_ref())
                else {
                    return Ok(());
                };
                let mut cells = Vec::with_capacity(2 * state.len() + 3);
                cells.push(Cell::Time(time));
                cells.extend(self.name.map(Cell::Text));
                scored.extend(&mut cells, state, errors);
                sheet.push_row(&cells)
            })?;
            self.exports.push(row, time, estimate, fix);
            #[cfg(feature = "report")]
            self.trace.iter_mut().for_each(|trace| {
                trace.estimate(time, &estimate.in_euler_angles(&row.description.components))
            });
        }
        self.sheet.push_row(&row.cells(time, self.name, estimate, fix))
    }
}

impl Job<'_> {
    pub(super) fn track(&self, track: u32, sheets: &mut Sheets) -> Result<Finished> {
        let Driver { setup, inputs, .. } = self.driver;
        let description = &setup.filter.description;
        let is_kept = sheets.smoothed.is_some()
            && setup.mapping.is_none()
            && setup.filter.kalman.is_none()
            && self.driver.rate.is_none()
            && (description.carried.is_some() || !setup.model.has_density());
        #[cfg(feature = "report")]
        let trace = self.trace(track)?;
        let mut recorder = Recorder {
            filtered: is_kept.then(Vec::new),
            has_recovered: false,
            times: Vec::new(),
            left_out: 0.0,
            residuals: self.calibration.screen(),
            needs_covariance: is_kept
                || setup.mapping.is_some()
                || self.run.draws()
                || description.index("x").max(description.index("y")) > Some(1)
                || setup.document.section("output").has("mcap")
                || description.has(motes_core::model::Kind::Rotation),
            job: self,
            name: inputs.tracks.get(track as usize).map(String::as_str),
            sheet: &mut sheets.estimates,
            errors: sheets.errors.as_mut(),
            scorer: Scorer::new(setup, inputs, track)?,
            exports: self.exports.clone(),
            rows: 0,
            unlocated: 0,
            acceptance: [0.0; 2],
            #[cfg(feature = "report")]
            trace,
        };
        let (mut tracker, interventions) =
            self.driver.run(setup.remembering_builder(self.threads, true), track, &mut recorder)?;
        let end = tracker.tracker.time().unwrap_or(0);
        let mut mapped =
            Cartographer::visit(&mut tracker.tracker, end, Cartographer::finish)?.transpose()?;
        self.calibration.review(recorder.residuals, &tracker, self.run)?;
        // Where it can be had exactly, the likelihood also counts what a wild reading would have done to those after it.
        let whole = (recorder.left_out != 0.0 && setup.filter.is_exact)
            .then(|| self.driver.whole_likelihood(track).ok())
            .flatten();
        let mut finished = Finished {
            posterior: self.posterior(&interventions)?,
            log_likelihood: whole.unwrap_or(tracker.tracker.log_likelihood() + recorder.left_out),
            last: tracker.tracker.estimate().clone(),
            modes: tracker
                .tracker
                .filter()
                .filter(|_| inputs.tracks.is_empty() && mapped.is_none())
                .map_or(Ok(Vec::new()), |filter| filter.modes())?,
            landmarks: mapped.as_mut().map_or_else(
                || tracker.landmarks(),
                |own| tracker.named(std::mem::take(&mut own.landmarks)),
            ),
            mapped: mapped.map(|own| (own, recorder.times)),
            counts: tracker.tracker.counts().collect(),
            dropped: tracker.dropped().collect(),
            health: tracker.health(),
            rows: recorder.rows,
            unlocated: recorder.unlocated,
            errors: recorder.scorer.errors,
            acceptance: recorder.acceptance,
            smoothed: None,
            filtered: recorder.filtered.unwrap_or_default(),
            exports: recorder.exports,
            smoothed_exports: if sheets.smoothed.is_some() {
                self.exports.clone()
            } else {
                Exports::default()
            },
            #[cfg(feature = "report")]
            trace: recorder.trace,
        };
        if let Some(posterior) = &finished.posterior {
            super::parameters::write(posterior, &mut finished.last, &[]);
            finished.log_likelihood =
                posterior.log_evidence.map_or(finished.log_likelihood, |evidence| evidence[0]);
        }
        if let Some((horizon, sheet)) = self.horizon.as_ref().zip(sheets.forecast.as_mut()) {
            let _forecast =
                horizon.write(setup, &mut tracker.tracker, recorder.name, sheet, self.run)?;
            #[cfg(feature = "report")]
            finished.trace.iter_mut().for_each(|trace| trace.forecast(&_forecast.0, &_forecast.1));
        }
        #[cfg(feature = "report")]
        if let Some(trace) = &mut finished.trace {
            trace.landmarks.clone_from(&finished.landmarks);
            self.add_truth(track, trace);
        }
        #[cfg(feature = "report")]
        if let (Some(trace), Some((mapped, _))) = (&mut finished.trace, &finished.mapped) {
            trace.grid.clone_from(&mapped.grid);
            trace.loops = mapped.loops.iter().map(|own| (own.times, own.places)).collect();
        }
        drop(tracker);
        self.smooth(track, &interventions, sheets, &mut finished).map(|()| finished)
    }

    #[cfg(feature = "report")]
    fn trace(&self, track: u32) -> Result<Option<Trace>> {
        let Driver { setup, inputs, rate } = self.driver;
        let count = inputs.track_count() as usize;
        if !self.run.draws() || track as usize >= crate::report::MOST_TRACKS {
            return Ok(None);
        }
        let rows = if rate.is_some() { usize::MAX } else { inputs.rows_of(track) };
        let mut trace = Trace::new(&setup.model.0.description, inputs.span, count, rows);
        trace.name = inputs.tracks.get(track as usize).cloned();
        trace.readings = Some(Readings::new(setup, inputs.span, count)?);
        Ok(Some(trace))
    }

    #[cfg(feature = "report")]
    fn add_truth(&self, track: u32, trace: &mut Trace) {
        let Driver { setup, inputs, .. } = self.driver;
        for (truth, row) in
            inputs.truth.iter().flat_map(|truth| truth.rows_of(track).map(move |row| (truth, row)))
        {
            let mut state = super::score::true_state(setup, inputs, truth.row(row));
            for first in rotations(setup.model.components()) {
                let angles = rotation::to_euler(rotation::exp(triple(&state, first)));
                state[first..][..3].copy_from_slice(&angles);
            }
            trace.truth(truth.time(row), &state);
        }
    }
}
