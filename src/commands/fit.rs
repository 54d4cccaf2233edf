//! `fit`: the posterior of a scenario's unknown parameters.

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::finding::{FindingKind, Health, Verdict};
use crate::fit::{Fit, Method, Posterior};
use crate::model::Kind;
use crate::output::{Cell, Output, Run, Sheet, aligned, brief, with_error, with_provenance};
use crate::replay::{Account, Driver, Inputs, Interventions, Offsets};
use crate::scenario::{Scenario, ScenarioTracker, Setup};

const METHODS: [(&str, Option<Method>); 4] = [
    ("auto", None),
    ("quick", Some(Method::Quick)),
    ("pmmh", Some(Method::Pmmh)),
    ("gibbs", Some(Method::Gibbs)),
];

impl Scenario {
    /// Finds the posterior of the unknown parameters: the table `draws`, and `fitted.toml`.
    ///
    /// # Errors
    /// The scenario or a log has a mistake, nothing is unknown, or the method cannot serve the model.
    pub fn fit(&self, run: &Run) -> Result<Output> {
        self.with_setup(|setup| {
            let (posterior, verdict, damage) = posterior(setup, run)?;
            let health = health(&posterior, verdict, damage);
            let (mut folder, mut output) = (
                run.folder(setup),
                Output { text: text(&posterior, &health), ..Output::default() },
            );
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
            sheet.finish(folder.as_mut(), &mut output);
            output.contents.push(("fitted.toml".into(), fitted(setup, &posterior).into()));
            #[cfg(feature = "report")]
            if run.draws() {
                output.contents.extend(crate::report::fit_files(setup, &posterior, &output.text)?);
            }
            output.finish(with_provenance(summary(&posterior, health), setup, "fit"), folder)
        })
    }
}

/// Filters each track once, to learn what is damaged. Where the priors alone break the filter, the checks
/// that need none still speak.
fn inspect(driver: &Driver, run: &Run) -> Result<(Vec<Interventions>, Account)> {
    let Driver { setup, inputs, .. } = driver;
    let track = |track: usize| {
        let mut observer = |_, _: &mut ScenarioTracker| run.tell("checking the logs", 0.0);
        let builder = setup.tracker_builder(1);
        let Ok((tracker, interventions)) = driver.run(builder, track as u32, &mut observer) else {
            return Ok((Interventions::default(), driver.inspect(track as u32)?));
        };
        let mut damage = tracker.tracker.damage();
        let units = tracker
            .tracker
            .health()
            .findings
            .into_iter()
            .filter(|finding| finding.kind == FindingKind::Unit);
        units.for_each(|finding| damage.add(Verdict::Warning, finding));
        Ok((interventions, damage))
    };
    setup.filter.check_memory(1.0).map_err(|error| setup.blame(error))?;
    let tracks = crate::parallel::map(setup.filter.threads, inputs.track_count() as usize, &track)?;
    let damage: Vec<_> = tracks.iter().map(|track| &track.1).collect();
    let account = Account::new(setup, inputs, Health::default(), &damage);
    Ok((tracks.into_iter().map(|track| track.0).collect(), account))
}

/// The posterior, and the verdict and findings on the logs.
fn posterior(setup: &Setup, run: &Run) -> Result<(Posterior, Verdict, Vec<Value>)> {
    let names: Vec<_> = setup
        .model
        .components()
        .iter()
        .filter(|component| component.kind() == Kind::Parameter)
        .map(|component| format!("parameters.{}", component.name()))
        .collect();
    if names.is_empty() {
        return Err(Error::model(
            "parameters",
            None,
            "there is nothing to fit: give a parameter a distribution, as in `noise = \"log_normal(0, 1)\"`",
        ));
    }
    let section = setup.document.section("fit");
    let offsets = Offsets::of(setup);
    let mut inputs = Inputs::read(setup, run)?;
    let medians = offsets.trim(setup, &mut inputs)?;
    let retimed = (!offsets.is_empty()).then(|| offsets.apply(&inputs, &medians));
    let driver = Driver { setup, inputs: retimed.as_ref().unwrap_or(&inputs), rate: None };
    let (interventions, account) = inspect(&driver, run)?;
    let record = |driver: &Driver| {
        let tracks = (0..).zip(&interventions);
        tracks.map(|(track, done)| Ok(driver.record(track, done)?.0)).collect::<Result<Vec<_>>>()
    };
    let recordings = record(&driver)?;
    let retime =
        |values: &[f64]| record(&Driver { inputs: &offsets.apply(&inputs, values), ..driver });
    let build = |values: &[f64]| {
        let mut builder =
            names.iter().zip(values).fold(setup.builder.clone(), |builder, (key, value)| {
                builder.set(key, format_args!("{value:e}"))
            });
        // A parameter that only another's prior uses is left without a use.
        builder.lenient = true;
        builder.build()
    };
    let progress = |phase: &str, share: f64| run.tell(phase, share).is_ok();
    let mut fit =
        Fit::over(&setup.model, Box::new(build))?.threads(setup.filter.threads).progress(&progress);
    fit.settings = setup.filter.builder.settings.clone();
    fit = fit.chains(
        section.count("chains", 1, 256)?.unwrap_or(4),
        section.count("draws", 8, 10_000_000)?.unwrap_or(4000),
    );
    fit = section.count("particles", 1, 10_000_000)?.into_iter().fold(fit, Fit::particles);
    fit = section.choice("method", &METHODS)?.flatten().into_iter().fold(fit, Fit::method);
    let posterior = fit
        .run_retimed(&recordings, (!offsets.is_empty()).then_some(&retime))
        .map_err(|error| {
            if let Error::Unsupported(reason) = error {
                section.error("method", reason)
            } else {
                error
            }
        })?;
    Ok((posterior, account.verdict, account.json(setup, &inputs)))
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

fn summary(posterior: &Posterior, health: Value) -> Value {
    let entry = |parameter: &crate::fit::Parameter| {
        let crate::fit::Parameter { mean, sd, interval, ess, r_hat, determined, .. } = parameter;
        (
            parameter.name.clone(),
            json!({ "mean": mean, "sd": sd, "interval": interval, "ess": ess, "r_hat": r_hat, "determined": determined }),
        )
    };
    json!({
        "log_likelihood": posterior.log_likelihood,
        "parameters": posterior.parameters.iter().map(entry).collect::<Value>(),
        "method": method_name(posterior),
        "particles": posterior.particles,
        "converged": posterior.converged,
        "interrupted": posterior.interrupted,
        "pareto_k": posterior.pareto_k,
        "health": health,
    })
}

fn text(posterior: &Posterior, health: &Value) -> String {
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
    let filter = posterior
        .particles
        .map_or("the unscented likelihood, checked against particles".into(), |particles| {
            format!("{particles} particles")
        });
    let findings = health["findings"].as_array().into_iter().flatten();
    let notes: String = findings
        .filter_map(|finding| Some(format!("  - {}\n", finding["message"].as_str()?)))
        .collect();
    format!(
        "{}method {}, on {filter}: {}converged\n{notes}",
        aligned(&rows),
        method_name(posterior),
        if posterior.converged { "" } else { "not " }
    )
}

/// The user's scenario with each unknown parameter at its posterior mean.
fn fitted(setup: &Setup, posterior: &Posterior) -> String {
    setup.rewritten(posterior.parameters.iter().map(|parameter| {
        let text = with_error(parameter.mean, parameter.sd / 10.0);
        let rounded = text.split(' ').next().unwrap_or_default();
        (format!("parameters.{}", parameter.name), rounded.to_owned())
    }))
}
