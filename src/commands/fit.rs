//! `fit`: the posterior of a scenario's unknown parameters.

use motes_core::error::Result;
use motes_core::health::Verdict;
use motes_logs::output::{Cell, Output, Run, Sheet, aligned, brief, with_error};
use serde_json::{Value, json};

use crate::calibration::Calibration;
use crate::commands::with_provenance;
use crate::fit::Posterior;
use crate::replay::{Fitted, METHODS, fit};
use crate::scenario::{Scenario, Setup};

impl Scenario {
    /// Finds the posterior of the unknown parameters: the table `draws`, `fitted.toml`, and any `forecast` or `smoothed`.
    ///
    /// # Errors
    /// The scenario or a log has a mistake, nothing is unknown, or the method cannot serve the model.
    pub fn fit(&self, run: &Run) -> Result<Output> {
        let (scenario, mended) = Calibration::settled(self, run)?;
        scenario.with_setup(|setup| {
            let mut folder = run.folder(setup.input_paths());
            let Fitted { posterior, verdict, findings, maximum, sheets } =
                fit(setup, mended, run, folder.as_ref())?;
            let health = health(&posterior, verdict, findings);
            let (rows, facts) = text(setup, &posterior, &maximum);
            let findings = health["findings"].as_array().into_iter().flatten();
            let notes: String = findings
                .filter_map(|finding| Some(format!("  - {}\n", finding["message"].as_str()?)))
                .collect();
            let mut output = Output::new(aligned(&rows) + &facts + &notes, Vec::new());
            let names = posterior.parameters.iter().map(|parameter| parameter.name.clone());
            let mut sheet = Sheet::new(
                "draws",
                &["chain".into()].into_iter().chain(names).collect::<Vec<_>>(),
                &Default::default(),
                folder.as_ref(),
            )?;
            for (chain, draws) in posterior.parameters[0].draws.iter().enumerate() {
                let row = |draw: usize| {
                    [chain as f64 + 1.0].into_iter().chain(
                        posterior
                            .parameters
                            .iter()
                            .map(move |parameter| parameter.draws[chain][draw]),
                    )
                };
                (0..draws.len()).try_for_each(|draw| sheet.push(row(draw).map(Cell::Number)))?;
            }
            [sheet]
                .into_iter()
                .chain(sheets)
                .try_for_each(|sheet| sheet.finish(folder.as_mut(), &mut output))?;
            output.contents.push(("fitted.toml".into(), fitted(setup, &posterior).into()));
            #[cfg(feature = "report")]
            if run.draws() {
                output
                    .contents
                    .extend(crate::report::fit_files(setup, &posterior, &rows, &facts, &health)?);
            }
            output
                .finish(with_provenance(summary(&posterior, maximum, health), setup, "fit"), folder)
        })
    }
}

/// Damage comes first, since it may be why the fit has doubts.
fn health(posterior: &Posterior, verdict: Verdict, mut findings: Vec<Value>) -> Value {
    findings.extend(posterior.notes.iter().map(|note| json!({ "message": note, "kind": "fit" })));
    let verdict = if posterior.notes.is_empty() { verdict } else { Verdict::Warning };
    json!({ "verdict": verdict, "findings": findings })
}

fn method_name(posterior: &Posterior) -> &'static str {
    METHODS.iter().find(|method| method.1 == Some(posterior.method)).map_or("", |method| method.0)
}

fn summary(posterior: &Posterior, maximum: Value, health: Value) -> Value {
    let entry = |parameter: &crate::fit::Parameter| {
        let crate::fit::Parameter { mean, sd, interval, ess, r_hat, determined, .. } = parameter;
        (
            parameter.name.clone(),
            json!({ "mean": mean, "sd": sd, "interval": interval, "ess": ess, "r_hat": r_hat, "determined": determined }),
        )
    };
    json!({
        "log_likelihood": posterior.log_likelihood,
        "log_likelihood_se": posterior.log_likelihood_se,
        "log_evidence": posterior.log_evidence.map(|evidence| evidence[0]),
    "log_evidence_se": posterior.log_evidence.map(|evidence| evidence[1]),
    "maximum": maximum,
        "parameters": posterior.parameters.iter().map(entry).collect::<Value>(),
        "method": method_name(posterior),
        "particles": posterior.particles,
        "converged": posterior.converged,
        "interrupted": posterior.interrupted,
        "pareto_k": posterior.pareto_k,
        "health": health,
    })
}

/// The table of parameters, and the lines under it.
fn text(setup: &Setup, posterior: &Posterior, maximum: &Value) -> (Vec<Vec<String>>, String) {
    let mut rows =
        vec![["parameter", "mean", "95% interval", "ESS", "R-hat"].map(String::from).to_vec()];
    for parameter in &posterior.parameters {
        let interval = parameter.interval.map(|end| brief(end, 4)).join(" to ");
        rows.push(vec![
            parameter.name.clone(),
            with_error(parameter.mean, parameter.sd),
            interval,
            format!("{:.0}", parameter.ess),
            parameter.r_hat.map_or("-".into(), |r_hat| format!("{r_hat:.3}")),
        ]);
    }
    let gaussian = match () {
        () if setup.has_targets() => "the likelihood of belief propagation",
        () if setup.model.0.description.inertial.is_some() => "the extended filter's likelihood",
        () if posterior.is_exact => "Kalman's likelihood",
        () => "the unscented likelihood, checked against particles",
    };
    let filter =
        posterior.particles.map_or(gaussian.into(), |particles| format!("{particles} particles"));
    let measured = |value: f64, error: f64| {
        if error > 1e-6 { with_error(value, error) } else { format!("{value:.2}") }
    };
    let peak = maximum["log_likelihood"].as_f64().zip(maximum["log_likelihood_se"].as_f64());
    let peak = peak.map_or(String::new(), |(value, error)| {
        format!(", and {} where iterated filtering ended", measured(value, error))
    });
    let likelihood = if posterior.log_likelihood.is_nan() {
        String::new()
    } else {
        format!(
            "log-likelihood {} at the mode{peak}\n",
            measured(posterior.log_likelihood, posterior.log_likelihood_se)
        )
    };
    let evidence = posterior.log_evidence.map_or(String::new(), |[value, error]| {
        format!("log evidence {}\n", measured(value, error))
    });
    let facts = format!(
        "{likelihood}{evidence}method {}, on {filter}: {}converged\n",
        method_name(posterior),
        if posterior.converged { "" } else { "not " }
    );
    (rows, facts)
}

/// The user's scenario with each unknown parameter at its posterior mean.
fn fitted(setup: &Setup, posterior: &Posterior) -> String {
    let rounded = posterior.parameters.iter().map(|parameter| {
        with_error(parameter.mean, parameter.sd / 10.0)
            .split(' ')
            .next()
            .unwrap_or_default()
            .to_owned()
    });
    setup.rewritten(setup.parameter_settings(rounded).into_iter())
}
