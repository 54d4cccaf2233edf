//! Replays the detections of many targets.

mod assignment;
mod metrics;
pub(crate) mod mot;
mod smooth;
pub(crate) mod table;
mod truth;

use motes_core::error::{Error, Result};
use motes_logs::output::{Cell, Output, Run, Sheet, brief};
use motes_models::equations::EquationModel;
use motes_track::targets::TargetBuilder;
use serde_json::{Value, json};

pub(crate) use self::metrics::MEASURES;
use self::table::Table;
use super::{Account, Inputs, summary};
use crate::calibration::{Calibration, Trial};
use crate::commands::with_provenance;
use crate::scenario::targets::Weighing;
use crate::scenario::{ScenarioTargets, Setup};

type Watch<'a> = dyn FnMut(&ScenarioTargets, i64, (usize, usize), bool) -> Result<()> + 'a;

/// Pushes every scan in the order of time. After each, `watch` gets its time, its sensor and first row, and whether it is the last
/// at that time.
pub(crate) fn drive(
    setup: &Setup,
    inputs: &Inputs,
    targets: &mut ScenarioTargets,
    watch: &mut Watch,
) -> Result<()> {
    let first = |log: &motes_logs::logs::Log| {
        (0..log.len()).find(|&row| Some(log.time(row)) >= inputs.start).unwrap_or(log.len())
    };
    let mut cursors: Vec<_> = inputs.logs.iter().map(first).collect();
    let next = |cursors: &[usize]| {
        let logs = inputs.logs.iter().zip(cursors).enumerate();
        logs.filter(|(_, (log, row))| **row < log.len())
            .map(|(sensor, (log, &row))| (log.time(row), sensor))
            .min()
    };
    while let Some((time, sensor)) = next(&cursors) {
        let (log, port, first) = (&inputs.logs[sensor], &setup.ports[sensor], cursors[sensor]);
        let (mut values, mut ids) = (Vec::new(), Vec::new());
        for row in
            (first..log.len()).take_while(|&row| targets.is_in_scan(sensor, time, log.time(row)))
        {
            let (own, id) = log.row(row).split_at(port.width());
            values.extend(own);
            ids.extend(
                id.first()
                    .map(|&id| if id.is_nan() { "" } else { log.label(id).unwrap_or_default() }),
            );
            cursors[sensor] += 1;
        }
        // In a file of sparse columns, the other sensors' rows are no scans of this one.
        if !port.shares_rows || values.iter().any(|value: &f64| !value.is_nan()) {
            let taken = targets.take(sensor, time, &values, &ids);
            taken.map_err(|error| match error {
                Error::Model(_) => error,
                Error::InvalidScore { .. } => inputs.sources[sensor].error_at(log.line(first), "in the scan that begins here, a detection has no finite density; look for a huge value, or a noise of 0"),
                error => inputs.sources[sensor]
                    .error_at(log.line(first), format!("in the scan that begins here, {error}")),
            })?;
        } else {
            targets.taken.clear();
        }
        watch(targets, time, (sensor, first), next(&cursors).is_none_or(|next| next.0 > time))?;
    }
    Ok(())
}

type Settings = (TargetBuilder<EquationModel>, Vec<Weighing>);

/// A tracker for these logs, whose scans come in order.
pub(crate) fn tracker(
    setup: &Setup,
    inputs: &Inputs,
    mut settings: Settings,
) -> Result<ScenarioTargets> {
    (settings.0.settings.window, settings.0.settings.start) = (0.0, inputs.start);
    ScenarioTargets::new(setup, settings, inputs.frame)
}

pub(crate) fn log_likelihood(setup: &Setup, inputs: &Inputs, settings: Settings) -> Result<f64> {
    let mut targets = tracker(setup, inputs, settings)?;
    drive(setup, inputs, &mut targets, &mut |_, _, _, _| Ok(()))
        .map(|()| targets.tracker.log_likelihood())
}

pub(super) fn refuse_what_is_for_one(setup: &Setup, run: &Run) -> Result<()> {
    super::Offsets::of(setup).refuse(setup)?;
    if run.forecast.is_some() {
        return Err(Error::model("targets", None, "many targets have no forecast"));
    }
    Ok(())
}

pub(crate) fn replay(calibration: &Calibration, run: &Run) -> Result<Output> {
    let Trial { setup, inputs, .. } = &calibration.trial;
    refuse_what_is_for_one(setup, run)?;
    let mut settings = setup.targets(&setup.model, &[])?;
    settings.0.settings.remembers = run.smooth;

    let mut targets = tracker(setup, inputs, settings)?;
    let (mut folder, mut output) = (run.folder(setup.input_paths()), Output::default());
    let mut table = Table::new("tracks", setup, inputs, folder.as_ref())?;
    let headings = ["time", "sensor", "detection", "track", "probability"].map(String::from);
    let mut associations = Sheet::new("associations", &headings, &inputs.form, folder.as_ref())?;
    let (mut scans, mut counts) = (smooth::Scans::new(), vec![[0; 2]; setup.ports.len()]);
    let mut confirmed = std::collections::BTreeSet::new();
    #[cfg(feature = "report")]
    let mut traces = run.draws().then(|| crate::report::Traces::new(setup, inputs));
    #[cfg(feature = "report")]
    let mut readings =
        run.draws().then(|| crate::report::Readings::new(setup, inputs.span, 1)).transpose()?;
    let mut taken = 0;
    drive(setup, inputs, &mut targets, &mut |own, time, (sensor, _first), is_last| {
        run.tell(
            "filtering",
            time.saturating_sub(inputs.span.0) as f64
                / inputs.span.1.saturating_sub(inputs.span.0).max(1) as f64,
        )?;
        let all = own.tracker.targets();
        if core::mem::replace(&mut taken, own.tracker.scans()) < taken {
            counts[sensor] = [counts[sensor][0] + 1, counts[sensor][1] + own.taken.len()];
            #[cfg(feature = "report")]
            readings.iter_mut().for_each(|readings| mark(readings, time, (sensor, _first), own));
            scans.extend(
                run.smooth.then(|| (time, own.taken.iter().map(|own| own.1.clone()).collect())),
            );
            for (target, (place, probability)) in
                all.iter().filter_map(|own| Some((own, own.detection.filter(|own| own.1 > 0.5)?)))
            {
                let numbers = [own.taken[place].0 as f64 + 1.0, target.id as f64, probability]
                    .map(Cell::Number);
                associations.push(
                    [Cell::Time(time), Cell::Text(&setup.ports[sensor].name)]
                        .into_iter()
                        .chain(numbers),
                )?;
            }
        }
        confirmed.extend(all.iter().filter(|own| own.is_confirmed).map(|own| own.id));
        if !is_last {
            return Ok(());
        }
        #[cfg(feature = "report")]
        traces.iter_mut().for_each(|traces| traces.push(time, all, false));
        table.push(time, all, &|target| own.label(target))
    })?;
    calibration.review_targets(&targets, run)?;
    let (rows, _switches) = (table.rows, std::mem::take(&mut table.switches));
    let scores = table.finish(folder.as_mut(), &mut output)?;
    associations.finish(folder.as_mut(), &mut output)?;
    let mut smoothed = None;
    if run.smooth {
        let mut table = Table::new("smoothed-tracks", setup, inputs, folder.as_ref())?;
        for (time, all) in &smooth::smooth(&targets.tracker, &scans, setup.filter.threads, run)? {
            #[cfg(feature = "report")]
            traces.iter_mut().for_each(|traces| traces.push(*time, all, true));
            table.push(*time, all, &|target| targets.label(target))?;
        }
        smoothed = table.finish(folder.as_mut(), &mut output)?;
    }

    let account = Account::new(setup, inputs, calibration.health(), &[&targets.tracker.health()]);
    let named = |scores: [f64; 8]| MEASURES.into_iter().zip(scores).collect::<Value>();
    let sensor = |(port, [scans, used]): (&crate::scenario::Port, [usize; 2])| {
        (port.name.clone(), json!({ "scans": scans, "used": used, "missing": 0, "outliers": 0 }))
    };
    let particles = targets.tracker.particles();
    let mut json = json!({ "log_likelihood": targets.tracker.log_likelihood(),
        "parameters": {},
        "sensors": setup.ports.iter().zip(counts).map(sensor).collect::<Value>(),
        "health": { "verdict": account.verdict, "findings": account.json(setup, inputs) },
        "targets": confirmed.len(),
        "scores": scores.map(named),
        "smoothed_scores": smoothed.map(named),
        "rows": rows,
        "seconds": motes_core::math::seconds(inputs.span.1.saturating_sub(inputs.span.0)),
        "origin": inputs.frame.map(|frame| frame.0),
        "clock": summary::clock(inputs),
        "notes": inputs.notes,
        "filter": { "method": match particles { Some(_) => "particle", None if setup.filter.kalman == Some(motes_core::filter::KalmanMethod::Extended) => "extended", None => "unscented" }, "particles": particles },
    });
    calibration.write(&mut json, folder.as_ref(), &mut output);
    let facts = facts(&json, [("scores", scores), ("smoothed", smoothed)]);
    output.text = summary::with_health(facts.clone(), &json);
    #[cfg(feature = "report")]
    if let Some(traces) = traces {
        run.tell("drawing", 0.0)?;
        let page = crate::report::Replay {
            calibration,
            traces: traces.finish(&|row| super::score::true_state(setup, inputs, row)),
            detections: readings,
            switches: _switches,
            verdict: account.verdict,
            findings: account.entries(setup, inputs),
            facts,
        };
        output.contents.extend(page.files()?);
    }
    output.finish(with_provenance(json, setup, "replay"), folder)
}

/// Puts the latest scan's detections on the report's map.
#[cfg(feature = "report")]
fn mark(
    readings: &mut crate::report::Readings,
    time: i64,
    (sensor, first): (usize, usize),
    targets: &ScenarioTargets,
) {
    use crate::report::Fate;
    let mut fates = vec![Fate::Gated; targets.taken.len()];
    let claims =
        targets.tracker.targets().iter().filter_map(|own| own.detection.filter(|own| own.1 > 0.5));
    claims.for_each(|(place, _)| fates[place] = Fate::Used);
    targets
        .taken
        .iter()
        .zip(fates)
        .for_each(|(own, fate)| readings.detection(time, (sensor, first + own.0), &own.1, fate));
}

fn facts(summary: &Value, scores: [(&str, Option<[f64; 8]>); 2]) -> Vec<(String, String)> {
    let sensors = summary["sensors"].as_object().into_iter().flatten();
    let mut facts: Vec<_> = sensors
        .map(|(name, own)| {
            (name.clone(), format!("{} detections in {} scans", own["used"], own["scans"]))
        })
        .collect();
    let beliefs = summary["filter"]["particles"]
        .as_u64()
        .map_or("Gaussians".into(), |count| format!("{count} particles each"));
    facts.push((
        "tracked".into(),
        format!(
            "{} targets in {} rows, with {beliefs}; log-likelihood {:.2}",
            summary["targets"],
            summary["rows"],
            summary["log_likelihood"].as_f64().unwrap_or(f64::NAN)
        ),
    ));
    for (label, scores) in scores.into_iter().filter_map(|own| Some((own.0, own.1?))) {
        let [gospa, near, missed, stray, ospa, mota, idf1, _] = scores.map(|own| brief(own, 3));
        facts.push((label.into(), format!("GOSPA {gospa} (localisation {near}, missed {missed}, false {stray}), OSPA {ospa}, MOTA {mota}, IDF1 {idf1}, {} switches", scores[7])));
    }
    let notes = summary["notes"].as_array().into_iter().flatten().filter_map(Value::as_str);
    facts.extend(notes.map(|note| ("note".into(), note.into())));
    facts
}
