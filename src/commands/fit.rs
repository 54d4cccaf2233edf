//! `fit`: the posterior of a scenario's unknown parameters.

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::fit::{Fit, Method, Posterior};
use crate::model::Kind;
use crate::output::{Cell, Output, Run, Sheet, aligned, brief, with_error, with_provenance};
use crate::replay::{Driver, Inputs};
use crate::scenario::{Scenario, Setup};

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
            let posterior = posterior(setup, run)?;
            let (mut folder, mut output) =
                (run.folder(setup), Output { text: text(&posterior), ..Output::default() });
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
            output.finish(with_provenance(summary(&posterior), setup, "fit"), folder)
        })
    }
}

fn posterior(setup: &Setup, run: &Run) -> Result<Posterior> {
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
    let (section, inputs) = (setup.document.section("fit"), Inputs::read(setup, run)?);
    let driver = Driver { setup, inputs: &inputs, rate: None };
    let recordings = (0..inputs.track_count())
        .map(|track| driver.record(track).map(|pair| pair.0))
        .collect::<Result<Vec<_>>>()?;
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
    fit.run(&recordings).map_err(|error| {
        if let Error::Unsupported(reason) = error { section.error("method", reason) } else { error }
    })
}

fn method_name(posterior: &Posterior) -> &'static str {
    METHODS.iter().find(|method| method.1 == Some(posterior.method)).map_or("", |method| method.0)
}

fn summary(posterior: &Posterior) -> Value {
    let entry = |parameter: &crate::fit::Parameter| {
        let crate::fit::Parameter { mean, sd, interval, ess, r_hat, determined, .. } = parameter;
        (
            parameter.name.clone(),
            json!({ "mean": mean, "sd": sd, "interval": interval, "ess": ess, "r_hat": r_hat, "determined": determined }),
        )
    };
    let findings: Value = posterior.notes.iter().map(|note| json!({ "message": note })).collect();
    json!({
        "log_likelihood": posterior.log_likelihood,
        "parameters": posterior.parameters.iter().map(entry).collect::<Value>(),
        "method": method_name(posterior),
        "particles": posterior.particles,
        "converged": posterior.converged,
        "interrupted": posterior.interrupted,
        "health": { "verdict": if posterior.notes.is_empty() { "ok" } else { "warning" }, "findings": findings },
    })
}

fn text(posterior: &Posterior) -> String {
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
    let notes: String = posterior.notes.iter().map(|note| format!("  - {note}\n")).collect();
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
