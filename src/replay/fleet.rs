//! Replays every track of a scenario, and gathers the results.

use motes_core::error::Result;
use motes_logs::output::{Cell, Folder, Output, Run, Sheet};

use super::drive::Driver;
use super::export::Exports;
use super::forecast::Horizon;
use super::inputs::Inputs;
use super::track::{Finished, Job, Sheets};
use super::{Row, summary};
use crate::calibration::{Calibration, Trial};
use crate::scenario::Setup;

/// Tracks that are in memory at once.
const BATCH: usize = 64;

/// Refuses what a replay cannot do, before its logs are read.
pub(crate) fn check(setup: &Setup) -> Result<()> {
    super::smooth::method(setup)?;
    if setup.mapping.is_some()
        && !setup.model.0.description.maps
        && super::smooth::trajectories(setup)? > 0
    {
        return Err(motes_core::Error::model(
            "smooth.trajectories",
            None,
            "no paths are drawn from a laser's map, or from landmarks without ids",
        ));
    }
    super::Offsets::of(setup).refuse(setup)
}

pub(crate) fn replay(calibration: &Calibration, run: &Run) -> Result<Output> {
    let Trial { setup, inputs, .. } = &calibration.trial;
    let (description, tracked, count) =
        (&setup.model.0.description, !inputs.tracks.is_empty(), inputs.track_count());
    if count > 1 && setup.mapping.as_ref().is_some_and(|plan| plan.resolution.is_some()) {
        return Err(motes_core::Error::model(
            "sensors",
            None,
            "a laser maps one drive at a time, and these logs hold several tracks",
        ));
    }
    let at_once = setup.filter.threads.min(count as usize);
    setup.filter.check_memory(at_once as f64).map_err(|error| setup.blame(error))?;
    let driver = Driver::new(setup, inputs)?;
    if run.smooth {
        let longest = (0..count).map(|track| inputs.rows_of(track)).max().unwrap_or(0);
        let ticks = driver.rate.map_or(0.0, |rate| {
            rate * motes_core::math::seconds(inputs.span.1.saturating_sub(inputs.span.0))
        });
        super::smooth::check_memory(
            setup,
            longest.saturating_add(ticks as usize).saturating_mul(at_once),
        )?;
    }
    let job = Job {
        driver,
        run,
        calibration,
        row: Row::new(setup, inputs.frame),
        horizon: Horizon::new(setup, inputs, run)?,
        exports: Exports::new(setup, inputs)?,
        scored: super::score::Scored::new(setup, inputs),
        threads: setup.filter.threads / at_once,
        done: (0.into(), (0..count).map(|track| inputs.rows_of(track)).sum()),
    };
    let (mut folder, mut output, headings) =
        (run.folder(setup.input_paths()), Output::default(), job.row.headings(tracked));
    let sheet =
        |name: &str, headings: &[String]| Sheet::new(name, headings, &inputs.form, folder.as_ref());
    let states = description.components.iter().map(|component| component.name());
    let path_headings: Vec<_> = headings[..1 + usize::from(tracked)]
        .iter()
        .map(String::as_str)
        .chain(["trajectory"])
        .chain(states)
        .map(String::from)
        .collect();
    let mut sheets = Sheets {
        estimates: sheet("estimates", &headings)?,
        errors: job
            .scored
            .as_ref()
            .map(|own| {
                sheet(
                    "errors",
                    &[&headings[..1 + usize::from(tracked)], &own.headings(setup)].concat(),
                )
            })
            .transpose()?,
        smoothed: run.smooth.then(|| sheet("smoothed", &headings)).transpose()?,
        trajectories: (run.smooth && super::smooth::trajectories(setup)? > 0)
            .then(|| sheet("trajectories", &path_headings))
            .transpose()?,
        forecast: job
            .horizon
            .as_ref()
            .map(|horizon| horizon.sheet(setup, inputs, folder.as_ref()))
            .transpose()?,
    };
    let tracks = if count == 1 {
        if job.threads > 1 {
            for sheet in
                [Some(&mut sheets.estimates), sheets.errors.as_mut(), sheets.smoothed.as_mut()]
                    .into_iter()
                    .flatten()
            {
                sheet.write_beside()?;
            }
        }
        vec![job.track(0, &mut sheets)?]
    } else {
        all_tracks(&job, at_once, &mut sheets)?
    };
    for sheet in [
        Some(sheets.estimates),
        sheets.smoothed,
        sheets.trajectories,
        sheets.forecast,
        sheets.errors,
    ]
    .into_iter()
    .flatten()
    {
        sheet.finish(folder.as_mut(), &mut output)?;
    }
    output.contents.extend(
        tracks[0]
            .mapped
            .iter()
            .flat_map(|(mapped, _)| &mapped.grid)
            .flat_map(crate::mapping::ros_map),
    );
    if setup.maps_landmarks() {
        landmarks(inputs, &tracks, folder.as_ref())?.finish(folder.as_mut(), &mut output)?;
    }
    for (name, exports) in [
        ("track", (|track| &track.exports) as fn(&Finished) -> &Exports),
        ("smoothed", |track| &track.smoothed_exports),
    ] {
        output
            .contents
            .extend(exports(&tracks[0]).tum.clone().map(|tum| (format!("{name}.tum"), tum)));
        #[cfg(feature = "recordings")]
        if exports(&tracks[0]).mcap.is_some() {
            let named = |(index, track)| {
                Some((
                    inputs.tracks.get::<usize>(index).map(String::as_str),
                    exports(track).mcap.as_ref()?,
                ))
            };
            let tracks: Vec<_> = tracks.iter().enumerate().filter_map(named).collect();
            let file =
                motes_logs::recordings::EstimateWriter::file(&setup.model.0.description, &tracks);
            let name = format!("{name}.mcap");
            output
                .contents
                .push((name.clone(), file.map_err(|cause| motes_core::Error::file(&name, cause))?));
        }
        if exports(&tracks[0]).line.is_some() {
            let feature = |(index, track)| {
                exports(track).feature(inputs.tracks.get::<usize>(index).map(String::as_str))
            };
            let features: Vec<_> = tracks.iter().enumerate().filter_map(feature).collect();
            let collection =
                serde_json::json!({ "type": "FeatureCollection", "features": features });
            output.contents.push((format!("{name}.geojson"), collection.to_string().into()));
        }
    }
    let health = summary::health(inputs, setup, &tracks, calibration.health());
    let mut json = summary::json(setup, inputs, &tracks, &health);
    calibration.write(&mut json, folder.as_ref(), &mut output);
    let left_out = job.horizon.as_ref().and_then(|_| Horizon::note(setup));
    json["notes"]
        .as_array_mut()
        .into_iter()
        .for_each(|notes| notes.extend(left_out.clone().map(Into::into)));
    output.text = summary::text(&json);
    #[cfg(feature = "report")]
    if run.draws() {
        run.tell("drawing", 0.0)?;
        let page = crate::report::Replay {
            calibration,
            traces: tracks.into_iter().filter_map(|track| track.trace).collect(),
            detections: None,
            switches: Vec::new(),
            verdict: health.verdict,
            findings: health.entries(setup, inputs),
            facts: summary::facts(&json),
        };
        output.contents.extend(page.files()?);
    }
    output.finish(json, folder)
}

/// The landmarks that have a place. Each track has a map of its own.
fn landmarks(inputs: &Inputs, tracks: &[Finished], folder: Option<&Folder>) -> Result<Sheet> {
    let headings = (!inputs.tracks.is_empty()).then_some("track").into_iter();
    let headings = headings.chain(["landmark", "x", "y", "x_sd", "y_sd", "sightings"]);
    let headings = headings.chain(inputs.frame.iter().flat_map(|_| ["latitude", "longitude"]));
    let mut sheet = Sheet::new(
        "landmarks",
        &headings.map(String::from).collect::<Vec<_>>(),
        &inputs.form,
        folder,
    )?;
    for (index, track) in tracks.iter().enumerate() {
        for own in track.landmarks.iter().filter(|own| !own.mean[0].is_nan()) {
            let sds = [0, 1].map(|axis| own.covariance[axis][axis].max(0.0).sqrt());
            let fix = inputs
                .frame
                .into_iter()
                .flat_map(|frame| frame.to_geodetic(own.mean[0], own.mean[1]));
            let numbers = own.mean.into_iter().chain(sds).chain([own.sightings as f64]).chain(fix);
            let names = inputs.tracks.get(index).into_iter().chain([&own.id]);
            sheet.push(names.map(|name| Cell::Text(name)).chain(numbers.map(Cell::Number)))?;
        }
    }
    Ok(sheet)
}

fn all_tracks(job: &Job, threads: usize, sheets: &mut Sheets) -> Result<Vec<Finished>> {
    let mut finished = Vec::new();
    for batch in (0..job.driver.inputs.track_count()).collect::<Vec<_>>().chunks(BATCH) {
        let replay = |index: usize| {
            let mut part = Sheets {
                estimates: sheets.estimates.part(),
                smoothed: sheets.smoothed.as_ref().map(Sheet::part),
                trajectories: sheets.trajectories.as_ref().map(Sheet::part),
                forecast: sheets.forecast.as_ref().map(Sheet::part),
                errors: sheets.errors.as_ref().map(Sheet::part),
            };
            job.track(batch[index], &mut part).map(|finished| (finished, part))
        };
        for (track, part) in crate::parallel::map(threads, batch.len(), &replay)? {
            sheets.estimates.append(part.estimates)?;
            for (sheet, part) in [
                (&mut sheets.smoothed, part.smoothed),
                (&mut sheets.trajectories, part.trajectories),
                (&mut sheets.forecast, part.forecast),
                (&mut sheets.errors, part.errors),
            ] {
                sheet.as_mut().zip(part).map(|(sheet, part)| sheet.append(part)).transpose()?;
            }
            finished.push(track);
        }
    }
    Ok(finished)
}
