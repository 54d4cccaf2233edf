//! The account of a study: its tables, its advice, and the limits that it broke.

use motes_core::error::Result;
use motes_logs::output::{Cell, Output, Run, Sheet, aligned, with_error};
use serde_json::{Value, json};

use super::results::{MEASURES, Results};
use crate::commands::with_provenance;
use crate::scenario::Setup;

/// A cloud is large enough once its error is within this factor of the best.
const NEAR_BEST: f64 = 1.05;

pub(crate) fn write(
    sweeps: &[(String, Vec<String>)],
    runs: usize,
    setup: &Setup,
    results: &[Results],
    run: &Run,
) -> Result<Output> {
    let (mut folder, mut output) = (run.folder(setup.input_paths()), Output::default());
    let headings = |rest: Vec<String>| {
        sweeps.iter().map(|sweep| sweep.0.clone()).chain(rest).collect::<Vec<_>>()
    };
    let columns = MEASURES
        .iter()
        .flat_map(|name| [name.to_string(), format!("{name}_se")])
        .chain([
            "nees_low".into(),
            "nees_high".into(),
            "coverage_when_ok".into(),
            "parameter_coverage".into(),
        ])
        .collect();
    let mut table = Sheet::new("study", &headings(columns), &Default::default(), folder.as_ref())?;
    let mut curves = Sheet::new(
        "over_time",
        &headings(["seconds", "rmse", "rmse_se", "nees", "nees_se"].map(String::from).into()),
        &Default::default(),
        folder.as_ref(),
    )?;
    let mut rows = vec![
        ["setting", "RMSE", "NEES per state", "95% coverage", "lost", "warned", "CPU seconds"]
            .map(String::from)
            .to_vec(),
    ];
    for result in results {
        let cells = |numbers: Vec<f64>| {
            result
                .values
                .iter()
                .map(|value| Cell::Text(value))
                .chain(numbers.into_iter().map(Cell::Number))
        };
        table.push(cells(
            [
                result.measures.concat(),
                result.bounds.into(),
                vec![
                    result.coverage_when_ok,
                    result.parameter_coverage.map_or(f64::NAN, |coverage| coverage[0]),
                ],
            ]
            .concat(),
        ))?;
        result.over_time.iter().try_for_each(|row| curves.push(cells(row.into())))?;
        rows.push(
            [result.label.clone()]
                .into_iter()
                .chain(result.measures.map(|[mean, error]| with_error(mean, error)))
                .collect(),
        );
    }
    [table, curves].into_iter().try_for_each(|sheet| sheet.finish(folder.as_mut(), &mut output))?;
    let ([low, high], needed, broken) =
        (results[0].bounds, particles_needed(sweeps, results), broken_limits(setup, results)?);
    output.text = format!(
        "{}{} runs; ± is a standard error; an honest NEES lies between {low:.2} and {high:.2}\n",
        aligned(&rows),
        runs
    );
    for (label, [mean, error]) in
        results.iter().filter_map(|result| Some((&result.label, result.parameter_coverage?)))
    {
        output.text +=
            &format!("95% coverage of the parameters ({label}): {}\n", with_error(mean, error));
    }
    output.text.extend(
        needed.iter().map(|(_, advice)| advice).chain(&broken).map(|line| format!("{line}\n")),
    );
    output.failed = !broken.is_empty();
    #[cfg(feature = "report")]
    if run.draws() {
        let curves =
            results.iter().map(|Results { label, measures, bounds, over_time, .. }| {
                use motes_logs::output::brief;
let [nees, doubt] = measures[1];
let faults = [
    // A few wild rows make the standard error as large as the mean.
(nees - (2.0 * doubt).min(0.5 * nees) > bounds[1]).then(|| format!("Its band is too narrow at times: the NEES is {}, and an honest one is under {:.2}.", brief(nees, 3), bounds[1])),
    (measures[3][0] > 0.0).then(|| format!("It was lost in {:.0}% of the runs.", 100.0 * measures[3][0])),
];
crate::report::Curve { label, error: measures[0], faults: faults.into_iter().flatten().collect(),
                    cpu_seconds: measures[5][0],
                    bounds: *bounds,
                    over_time,
                }
            });
        let advice: Vec<_> =
            needed.iter().map(|(_, advice)| advice).chain(&broken).cloned().collect();
        output.contents.extend(crate::report::study_files(
            setup,
            ("RMSE", &curves.collect::<Vec<_>>()),
            &rows,
            &advice,
            output.failed,
        )?);
    }
    let entry = |result: &Results| {
        let measures = MEASURES
            .iter()
            .zip(result.measures)
            .map(|(name, [mean, error])| (*name, json!({ "mean": mean, "se": error })));
        let parameters = result
            .parameter_coverage
            .map(|[mean, error]| ("parameter_coverage", json!({ "mean": mean, "se": error })));
        [("setting", json!(result.label))]
            .into_iter()
            .chain(measures)
            .chain(parameters)
            .collect::<Value>()
    };
    let summary = json!({ "runs": runs, "results": results.iter().map(entry).collect::<Value>(), "particles_needed": needed.map(|pair| pair.0), "broken_limits": broken });
    output.finish(with_provenance(summary, setup, "study"), folder)
}

fn particles_needed(
    sweeps: &[(String, Vec<String>)],
    results: &[Results],
) -> Option<(u64, String)> {
    let sweep =
        sweeps.iter().position(|sweep| sweep.0 == "filter.particles" && sweep.1.len() > 1)?;
    let size = |result: &Results| {
        result.values[sweep].replace('_', "").parse::<f64>().map_or(0, |size| size as u64)
    };
    let [best, fewest_lost] = [0, 3].map(|measure| {
        results.iter().map(|result| result.measures[measure][0]).fold(f64::INFINITY, f64::min)
    });
    let good = |result: &&Results| {
        result.measures[0][0] <= NEAR_BEST * best && result.measures[3][0] <= fewest_lost + 0.02
    };
    let enough = results.iter().filter(good).min_by_key(|result| size(result))?;
    let advice = if results.iter().all(|result| size(result) <= size(enough)) {
        format!(
            "particles needed: at least {}, since the error is still falling; try more",
            size(enough)
        )
    } else {
        format!(
            "particles needed: {}, the fewest within 5% of the best error ({})",
            size(enough),
            enough.label
        )
    };
    Some((size(enough), advice))
}

fn broken_limits(setup: &Setup, results: &[Results]) -> Result<Vec<String>> {
    let mut broken = Vec::new();
    for (key, measure, sign) in
        [("max_rmse", 0, 1.0), ("max_lost", 3, 1.0), ("min_coverage", 2, -1.0)]
    {
        let Some(limit) = setup.document.section("study").get::<f64>(key)? else {
            continue;
        };
        let past =
            results.iter().filter(|result| sign * result.measures[measure][0] > sign * limit);
        broken.extend(past.map(|result| {
            format!(
                "failed ({}): {} is {:.4}, and `{key}` is {limit}",
                result.label, MEASURES[measure], result.measures[measure][0]
            )
        }));
    }
    Ok(broken)
}
