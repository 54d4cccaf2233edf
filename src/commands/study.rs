//! `study`: many simulated trials, with settings side by side.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::output::{aligned, with_error};
use super::sheet::{Cell, Sheet};
use super::trial::{BINS, Score, score};
use super::{Output, Run, Trial};
use crate::error::{Result, require};
use crate::math::chi_square_quantile;
use crate::sampling::moments;
use crate::scenario::{Scenario, Setup};

const MEASURES: [&str; 6] = ["rmse", "nees", "coverage", "lost", "warned", "cpu_seconds"];
/// A cloud is large enough once its error is within this factor of the best.
const NEAR_BEST: f64 = 1.05;

/// Many simulated trials of a scenario, for each combination of some settings.
///
/// ```
/// use motes::{Run, Scenario, Study};
///
/// let study = Study::new(Scenario::open("scenarios/growth.toml")?, 20).sweep("filter.particles", [10, 500]);
/// let output = study.run(&Run::new())?;
/// let rmse = output.table("study").and_then(|table| table.numbers("rmse")).unwrap();
/// assert!(rmse[1] < rmse[0]);
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Study {
    scenario: Scenario,
    runs: usize,
    sweeps: Vec<(String, Vec<String>)>,
}

/// One setting's results over all trials.
struct Results {
    label: String,
    values: Vec<String>,
    /// Means and standard errors, in the order of `MEASURES`.
    measures: [[f64; 2]; 6],
    /// Between these lies the mean NEES per state at one time, for 95% of honest filters.
    bounds: [f64; 2],
    /// Time, RMSE, its standard error, NEES and its standard error.
    over_time: Vec<[f64; 5]>,
}

fn mean_and_error(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let values: Vec<_> = values.collect();
    let (mean, variance) = moments(&values);
    [mean, if values.len() > 1 { (variance / values.len() as f64).sqrt() } else { f64::NAN }]
}

impl Results {
    fn new(label: String, values: Vec<String>, scores: &[&Score]) -> Self {
        let per_row = |score: &Score, part: usize| {
            score.bins.iter().map(|bin| bin[part]).sum::<f64>()
                / score.bins.iter().map(|bin| bin[0]).sum::<f64>()
        };
        let (degrees, truth) = (scores[0].degrees as f64, |holds: bool| f64::from(u8::from(holds)));
        let each = |score: &Score| {
            [
                per_row(score, 1).sqrt(),
                per_row(score, 3) / degrees,
                score.coverage,
                truth(score.lost),
                truth(score.warned),
                score.cpu_seconds,
            ]
        };
        let stretch = |index: usize| {
            let part = |part: usize| {
                mean_and_error(
                    scores
                        .iter()
                        .map(|score| score.bins[index])
                        .filter(|bin| bin[0] > 0.0)
                        .map(|bin| bin[part] / bin[0]),
                )
            };
            let ([square, error], [nees, nees_error]) = (part(1), part(3));
            [
                (index as f64 + 0.5) / BINS as f64 * scores[0].duration,
                square.sqrt(),
                error / (2.0 * square.sqrt()).max(1e-300),
                nees / degrees,
                nees_error / degrees,
            ]
        };
        let total = degrees * scores.len() as f64;
        Self {
            label,
            values,
            measures: std::array::from_fn(|measure| {
                mean_and_error(scores.iter().map(|score| each(score)[measure]))
            }),
            bounds: [-1.96, 1.96].map(|z| chi_square_quantile(total, z) / total),
            over_time: (0..BINS).map(stretch).filter(|row| !row[1].is_nan()).collect(),
        }
    }
}

impl Study {
    /// This many trials of the scenario as it stands.
    pub fn new(scenario: Scenario, runs: usize) -> Self {
        Self { scenario, runs, sweeps: Vec::new() }
    }

    /// Tries each of these values for a key. A key without a dot is one of `filter`.
    pub fn sweep(mut self, key: &str, values: impl IntoIterator<Item: std::fmt::Display>) -> Self {
        let key = if key.contains('.') { key.into() } else { format!("filter.{key}") };
        self.sweeps.push((key, values.into_iter().map(|value| value.to_string()).collect()));
        self
    }

    fn settings(&self) -> Result<Vec<Vec<String>>> {
        require((1..=1_000_000).contains(&self.runs), "a study's runs", "from 1 to a million")?;
        let count =
            self.sweeps.iter().fold(1usize, |count, sweep| count.saturating_mul(sweep.1.len()));
        require(
            (1..=1000).contains(&count),
            "a study's combinations of settings",
            "from 1 to 1,000",
        )?;
        let extend = |all: Vec<Vec<String>>, (_, values): &(String, Vec<String>)| {
            all.iter()
                .flat_map(|row| {
                    values.iter().map(|value| [row.clone(), vec![value.clone()]].concat())
                })
                .collect()
        };
        Ok(self.sweeps.iter().fold(vec![Vec::new()], extend))
    }

    /// Runs all the trials on this machine's threads, and summarises them.
    ///
    /// # Errors
    /// The scenario or a setting has a mistake, or an output cannot be written.
    pub fn run(&self, run: &Run) -> Result<Output> {
        let (threads, done) =
            (self.scenario.with_setup(|setup| Ok(setup.filter.threads))?, AtomicUsize::new(0));
        self.settings()?;
        let trial =
            |index| self.trial_at(index, run, done.fetch_add(1, Relaxed) as f64 / self.runs as f64);
        // The first trial alone, so that a mistake is shown once and at once.
        let mut trials = vec![trial(0)?];
        trials.extend(super::replay::in_parallel(threads, || {
            (1..self.runs).into_par_iter().map(trial).collect::<Result<Vec<_>>>()
        })?);
        self.summarise(&trials, run)
    }

    /// Runs one trial, for spreading them over machines. Only its CPU time depends on where it runs.
    ///
    /// # Errors
    /// The scenario or a setting has a mistake.
    pub fn trial(&self, index: usize, run: &Run) -> Result<Trial> {
        self.trial_at(index, run, 0.0)
    }

    fn trial_at(&self, index: usize, run: &Run, share: f64) -> Result<Trial> {
        let scenario = |values: &Vec<String>| {
            self.sweeps
                .iter()
                .zip(values)
                .fold(self.scenario.clone(), |scenario, (sweep, value)| {
                    scenario.set(&sweep.0, value)
                })
        };
        Ok(Trial {
            index,
            scores: self
                .settings()?
                .iter()
                .map(|values| score(&scenario(values), index, run, share))
                .collect::<Result<_>>()?,
        })
    }

    /// Gathers trials into the tables `study` and `over_time`.
    ///
    /// # Errors
    /// The trials are not this study's in order, or an output cannot be written.
    pub fn summarise(&self, trials: &[Trial], run: &Run) -> Result<Output> {
        let settings = self.settings()?;
        let fits = |(index, trial): (usize, &Trial)| {
            trial.index == index
                && trial.scores.len() == settings.len()
                && trial.scores.iter().all(|score| score.bins.len() == BINS)
        };
        require(
            trials.len() == self.runs && trials.iter().enumerate().all(fits),
            "the trials",
            "all of this study's, in order",
        )?;
        let gather = |(index, values): (usize, Vec<String>)| {
            let named =
                self.sweeps.iter().zip(&values).map(|(sweep, value)| {
                    format!("{}={value}", sweep.0.trim_start_matches("filter."))
                });
            let label = if values.is_empty() {
                "as written".into()
            } else {
                named.collect::<Vec<_>>().join(" ")
            };
            Results::new(
                label,
                values,
                &trials.iter().map(|trial| &trial.scores[index]).collect::<Vec<_>>(),
            )
        };
        let results: Vec<_> = settings.into_iter().enumerate().map(gather).collect();
        self.scenario.with_setup(|setup| self.write(setup, &results, run))
    }

    fn write(&self, setup: &Setup, results: &[Results], run: &Run) -> Result<Output> {
        let (mut folder, mut output) = (run.folder(setup), Output::default());
        let headings = |rest: Vec<String>| {
            self.sweeps.iter().map(|sweep| sweep.0.clone()).chain(rest).collect::<Vec<_>>()
        };
        let columns = MEASURES
            .iter()
            .flat_map(|name| [name.to_string(), format!("{name}_se")])
            .chain(["nees_low".into(), "nees_high".into()])
            .collect();
        let mut table =
            Sheet::new("study", &headings(columns), &Default::default(), folder.as_ref())?;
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
            table.push(cells([result.measures.concat(), result.bounds.into()].concat()))?;
            result.over_time.iter().try_for_each(|row| curves.push(cells(row.into())))?;
            rows.push(
                [result.label.clone()]
                    .into_iter()
                    .chain(result.measures.map(|[mean, error]| with_error(mean, error)))
                    .collect(),
            );
        }
        [table, curves].into_iter().for_each(|sheet| sheet.finish(folder.as_mut(), &mut output));
        let ([low, high], needed, broken) =
            (results[0].bounds, self.particles_needed(results), broken_limits(setup, results)?);
        output.text = format!(
            "{}{} runs; ± is a standard error; an honest NEES lies between {low:.2} and {high:.2}\n",
            aligned(&rows),
            self.runs
        );
        output.text.extend(
            needed.iter().map(|(_, advice)| advice).chain(&broken).map(|line| format!("{line}\n")),
        );
        output.failed = !broken.is_empty();
        #[cfg(feature = "report")]
        if run.draws() {
            let curves =
                results.iter().map(|Results { label, measures, bounds, over_time, .. }| {
                    crate::report::Curve {
                        label,
                        rmse: measures[0][0],
                        cpu_seconds: measures[5][0],
                        bounds: *bounds,
                        over_time,
                    }
                });
            output.contents.extend(crate::report::study_files(
                setup,
                &curves.collect::<Vec<_>>(),
                &output.text,
            )?);
        }
        let entry = |result: &Results| {
            let measures = MEASURES
                .iter()
                .zip(result.measures)
                .map(|(name, [mean, error])| (*name, json!({ "mean": mean, "se": error })));
            [("setting", json!(result.label))].into_iter().chain(measures).collect::<Value>()
        };
        let summary = json!({ "runs": self.runs, "results": results.iter().map(entry).collect::<Value>(), "particles_needed": needed.map(|pair| pair.0), "broken_limits": broken });
        output.finish(super::summary::with_provenance(summary, setup, "study"), folder)
    }

    fn particles_needed(&self, results: &[Results]) -> Option<(u64, String)> {
        let sweep = self
            .sweeps
            .iter()
            .position(|sweep| sweep.0 == "filter.particles" && sweep.1.len() > 1)?;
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
}

fn broken_limits(setup: &Setup, results: &[Results]) -> Result<Vec<String>> {
    let mut broken = Vec::new();
    for (key, measure, sign) in
        [("max_rmse", 0, 1.0), ("max_lost", 3, 1.0), ("min_coverage", 2, -1.0)]
    {
        let Some(limit) =
            setup.document.section("study").number(key, |limit| limit >= 0.0, "0 or more")?
        else {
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
