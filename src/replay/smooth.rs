//! The smoothing part of a replay.

use motes_core::cloud::Estimate;
use motes_core::error::{Error, Result};
use motes_core::filter::Stages;
use motes_core::model::{Kind, Symbolic};
use motes_core::smooth::{Method, Smoother};
use motes_logs::output::{Cell, Sheet};

use super::drive::{Driver, Interventions};
use super::score::Scorer;
use super::tape::Tape;
use super::track::{Finished, Job, Sheets};
use crate::scenario::Setup;

pub(crate) const SMOOTHERS: [(&str, Option<Method>); 5] = [
    ("auto", None),
    ("backward", Some(Method::Backward)),
    ("gaussian", Some(Method::Gaussian)),
    ("fixed_lag", Some(Method::FixedLag(0))),
    ("scale_mixture", Some(Method::ScaleMixture)),
];

/// The bytes of one recorded step and its place among the rows, in lists that may be half empty.
const STAGE: usize = 256;

pub(super) fn trajectories(setup: &Setup) -> Result<usize> {
    setup.document.section("smooth").value("trajectories")
}

pub(super) fn method(setup: &Setup) -> Result<Option<Method>> {
    let section = setup.document.section("smooth");
    let fixed_lag = Some(Method::FixedLag(section.value("lag")?));
    Ok(match section.choice("method", &SMOOTHERS)? {
        Some(Some(Method::FixedLag(_))) => fixed_lag,
        Some(method) => method,
        None => fixed_lag.filter(|_| section.has("lag")),
    })
}

fn name(method: Method, unscented: bool) -> &'static str {
    match method {
        Method::Backward => "backward",
        Method::Gaussian if unscented => "unscented",
        Method::FixedLag(_) => "fixed_lag",
        Method::ScaleMixture => "scale_mixture",
        _ => "gaussian",
    }
}

/// Refuses at once to smooth so many rows of one track, if what is kept of each will not fit.
pub(super) fn check_memory(setup: &Setup, rows: usize) -> Result<()> {
    let (size, paths) = (setup.model.components().len(), trajectories(setup)?);
    let held = if setup.filter.kalman.is_some() { paths } else { size + 1 + paths };
    let shown = 3 + setup.filter.builder.settings.quantiles.len();
    let columns = setup.ports.iter().map(|port| port.feeds.len()).max().unwrap_or(0);
    let bytes = 8 * (size * (held + shown) + columns) + STAGE;
    motes_core::memory::check((rows as u64).saturating_mul(bytes as u64))
}

type EachRow<'a> = dyn FnMut(usize, &mut dyn FnMut(&Estimate) -> Result<()>) -> Result<()> + 'a;

/// Whether a mapper's path is all that there is to smooth.
fn has_only_a_pose(setup: &Setup) -> bool {
    setup.model.components().iter().filter(|own| !own.is_slow_error).count() == 3
        && !setup.document.section("smooth").has("trajectories")
}

impl Job<'_> {
    pub(super) fn smooth(
        &self,
        track: u32,
        interventions: &Interventions,
        sheets: &mut Sheets,
        finished: &mut Finished,
    ) -> Result<()> {
        let (Driver { setup, inputs, .. }, Some(sheet)) = (&self.driver, &mut sheets.smoothed)
        else {
            return Ok(());
        };
        let name = inputs.tracks.get(track as usize).map(String::as_str);
        let mapped = finished
            .mapped
            .as_mut()
            .map(|(mapped, times)| (std::mem::take(&mut mapped.path), std::mem::take(times)));
        let overlay = |row: usize, estimate: &mut Estimate| {
            if let (Some((path, _)), Some(plan)) = (&mapped, &setup.mapping) {
                crate::mapping::put(&path[row], plan.pose, estimate);
            }
        };
        if let Some((_, times)) = mapped.as_ref().filter(|_| has_only_a_pose(setup)) {
            let mut estimate = finished.last.clone();
            return self.write_smoothed(
                track,
                ("graph", times),
                sheet,
                finished,
                &mut |row, write| {
                    overlay(row, &mut estimate);
                    write(&estimate)
                },
            );
        }
        let (section, method, folder) =
            (setup.document.section("smooth"), method(setup)?, self.run.destination());
        let (size, paths) = (setup.model.components().len(), trajectories(setup)?);
        // Only a Kalman filter's own smoother takes a log a stretch at a time.
        let is_streamed = setup.filter.kalman.is_some()
            && matches!(method, None | Some(Method::Gaussian))
            && paths == 0
            && finished.posterior.is_none()
            && !setup.model.is_scale_mixture();
        let mut tape = is_streamed
            .then(|| Tape::new(setup.model.control_fields().len(), inputs.rows_of(track), folder))
            .transpose()?;
        let (recording, rows) = self.driver.record_onto(tape.as_mut(), track, interventions)?;
        let stages = tape.as_ref().map_or(recording.stages.len(), Tape::count);
        let clouds = match method {
            Some(Method::FixedLag(lag)) => lag,
            Some(Method::Backward) | None if setup.model.has_density() => 2 * stages.isqrt(),
            _ => 0,
        };
        setup.filter.check_memory(1.0 + 0.4 * clouds as f64)?;

        let (levels, is_posed) = (
            setup.filter.builder.settings.quantiles.len(),
            setup.document.section("output").has("mcap"),
        );
        let mut estimates = super::packed::Packed::new(
            &setup.model.0.description,
            stages,
            levels,
            is_posed,
            folder,
        )?;
        let mut smoother = if let Some(method) = setup.filter.kalman {
            Smoother::kalman(setup.model.clone(), method)
        } else {
            Smoother::new(setup.filter.builder.clone().threads(self.threads))
        };
        smoother.seed = setup.filter.seed();
        if finished.filtered.len() == stages && rows.iter().map(|row| row.1).eq(0..stages) {
            smoother.filtered = std::mem::take(&mut finished.filtered);
        }
        finished.filtered = Vec::new();
        let smoother = method.into_iter().fold(smoother.trajectories(paths), Smoother::method);
        let sink = &mut |stage, estimate: &_| estimates.set(stage, estimate);
        let progress = &mut |share| self.run.tell("smoothing", share);
        // Rotations cannot be mixed by their moments, and a whole path belongs to one draw.
        let is_mixed = paths == 0 && !setup.model.0.description.has(Kind::Rotation);
        let (method, trajectories) = match finished.posterior.as_ref().filter(|_| is_mixed) {
            Some(posterior) => {
                super::parameters::smooth_over(setup, self.run, posterior, &recording, sink)
                    .map(|method| (method, Vec::new()))
            }
            None if let Some(mut tape) = tape => smoother
                .run_over(&mut tape, sink, progress)
                .map(|()| (Method::Gaussian, Vec::new())),
            None => smoother
                .run_with(&recording, sink, progress)
                .map(|smoothed| (smoothed.method, smoothed.trajectories)),
        }
        .map_err(|error| match error {
            Error::Unsupported(reason) => section.error("method", reason),
            error => error,
        })?;
        let label = if mapped.is_some() {
            "graph"
        } else {
            self::name(method, setup.filter.method() == "unscented")
        };
        let times: Vec<_> = rows.iter().map(|row| row.0).collect();
        self.write_smoothed(track, (label, &times), sheet, finished, &mut |row, write| {
            let mut estimate = std::borrow::Cow::Borrowed(estimates.get(rows[row].1)?);
            if mapped.is_some() {
                overlay(row, estimate.to_mut());
            }
            write(&estimate)
        })?;
        for (number, path) in trajectories.iter().enumerate() {
            for &(time, stage) in &rows {
                let states = path[stage * size..][..size].iter().map(|&value| Cell::Number(value));
                let cells = [Cell::Time(time)]
                    .into_iter()
                    .chain(name.map(Cell::Text))
                    .chain([Cell::Number(number as f64 + 1.0)])
                    .chain(states);
                sheets.trajectories.as_mut().map(|sheet| sheet.push(cells)).transpose()?;
            }
        }
        Ok(())
    }

    /// `each` hands a row's estimate to the writer that it is given.
    fn write_smoothed(
        &self,
        track: u32,
        (method, times): (&'static str, &[i64]),
        sheet: &mut Sheet,
        finished: &mut Finished,
        each: &mut EachRow,
    ) -> Result<()> {
        let Driver { setup, inputs, .. } = self.driver;
        let (name, mut scorer) = (
            inputs.tracks.get(track as usize).map(String::as_str),
            Scorer::new(setup, inputs, track)?,
        );
        for (index, &time) in times.iter().enumerate() {
            each(index, &mut |estimate| {
                let fix = self.row.fix(estimate);
                // Rows before an unknown start is located hold only the prior, and are not scored.
                if index >= finished.unlocated {
                    scorer.push(time, &estimate.mean, &mut |_, _, _| Ok(()))?;
                    finished.smoothed_exports.push(&self.row, time, estimate, fix);
                    #[cfg(feature = "report")]
                    finished.trace.iter_mut().for_each(|trace| {
                        trace.smoothed(time, &estimate.in_euler_angles(setup.model.components()))
                    });
                }
                sheet.push_row(&self.row.cells(time, name, estimate, fix))
            })?;
        }
        finished.smoothed = Some((method, scorer.errors));
        Ok(())
    }
}
