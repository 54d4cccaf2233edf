//! A study of many targets.

use motes_core::error::{Error, Result};
use motes_logs::output::{Cell, Output, Run, Sheet, aligned, with_error};
use serde_json::{Value, json};

use super::results::mean_and_error;
use super::trial::{BINS, Score};
use crate::commands::with_provenance;
use crate::replay::targets::MEASURES;
use crate::scenario::{Scenario, Setup};

/// Replays a scenario that has been given its simulated logs.
pub(super) fn score(setup: &Setup, scenario: Scenario, run: &Run, share: f64) -> Result<Score> {
    run.tell("studying", share)?;
    let study = setup.document.section("study");
    if let Some(name) = study.names().into_iter().find(|name| *name != "settling") {
        return Err(study.error(name, format!("`{name}` is for one object, and not for `targets`")));
    }
    let cutoff = setup
        .document
        .section("truth")
        .text("cutoff")
        .map(|own| format!(", cutoff = {own}"))
        .unwrap_or_default();
    let truth = format!(
        "{{ file = \"truth.csv\", settling = {}{cutoff} }}",
        study.text("settling").unwrap_or("0")
    );
    let clock = cpu_time::ThreadTime::try_now().ok();
    let output = scenario.set("truth", truth).replay(&Run::new())?;
    let summary: Value =
        serde_json::from_str(&output.summary).map_err(|error| Error::request(error.to_string()))?;
    Ok(Score {
        bins: vec![[0.0; 4]; BINS],
        targets: MEASURES
            .iter()
            .map(|name| summary["scores"][name].as_f64().unwrap_or(0.0))
            .collect(),
        warned: summary["health"]["verdict"] != "ok",
        cpu_seconds: clock
            .and_then(|clock| clock.try_elapsed().ok())
            .map_or(0.0, |spent| spent.as_secs_f64()),
        ..Score::default()
    })
}

/// Takes each setting's label, values and scores.
pub(crate) fn write(
    sweeps: &[(String, Vec<String>)],
    setup: &Setup,
    settings: Vec<(String, Vec<String>, Vec<&Score>)>,
    run: &Run,
) -> Result<Output> {
    let (mut folder, mut output, runs) =
        (run.folder(setup.input_paths()), Output::default(), settings[0].2.len());
    let names = || MEASURES.into_iter().chain(["warned", "cpu_seconds"]);
    let headings = sweeps
        .iter()
        .map(|sweep| sweep.0.clone())
        .chain(names().flat_map(|name| [name.into(), format!("{name}_se")]));
    let mut sheet =
        Sheet::new("study", &headings.collect::<Vec<_>>(), &Default::default(), folder.as_ref())?;
    let (mut rows, mut results) =
        (vec![["setting"].into_iter().chain(names()).map(String::from).collect()], Vec::new());
    #[cfg(feature = "report")]
    let mut curves = Vec::new();
    for (label, values, scores) in &settings {
        let all = |score: &Score| {
            [&score.targets[..], &[f64::from(score.warned), score.cpu_seconds]].concat()
        };
        let measure = |place: usize| {
            mean_and_error(
                scores.iter().map(|score| all(score).get(place).copied().unwrap_or(f64::NAN)),
            )
        };
        let measures: Vec<_> = (0..names().count()).map(measure).collect();
        #[cfg(feature = "report")]
        curves.push(crate::report::Curve {
            label,
            error: measures[0],
            faults: Vec::new(),
            cpu_seconds: measures[measures.len() - 1][0],
            bounds: [1.0; 2],
            over_time: &[],
        });
        sheet.push(
            values
                .iter()
                .map(|value| Cell::Text(value))
                .chain(measures.concat().into_iter().map(Cell::Number)),
        )?;
        let entries = names()
            .zip(&measures)
            .map(|(name, [mean, error])| (name, json!({ "mean": mean, "se": error })));
        results.push([("setting", json!(label))].into_iter().chain(entries).collect::<Value>());
        rows.push(
            [label.clone()]
                .into_iter()
                .chain(measures.into_iter().map(|[mean, error]| with_error(mean, error)))
                .collect(),
        );
    }
    sheet.finish(folder.as_mut(), &mut output)?;
    output.text = format!("{}{runs} runs; ± is a standard error\n", aligned(&rows));
    #[cfg(feature = "report")]
    if run.draws() {
        output.contents.extend(crate::report::study_files(
            setup,
            ("GOSPA", &curves),
            &rows,
            &[],
            false,
        )?);
    }
    output.finish(
        with_provenance(json!({ "runs": runs, "results": results }), setup, "study"),
        folder,
    )
}
