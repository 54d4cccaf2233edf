//! Sets a fit to work on a scenario's logs.

use motes_core::error::{Error, Result};
use motes_core::filter::marginal::Request;
use motes_core::filter::{Estimator, KalmanFilter, Recording};
use motes_core::health::{Health, Verdict};
use motes_core::model::Kind;
use motes_logs::output::{Folder, Run, Sheet};
use motes_models::equations::{Control, EquationModel, Reading};
use serde_json::{Value, json};

use super::{Account, Driver, Horizon, Inputs, Interventions, Offsets};
use crate::fit::{Batch, Fit, Method, Posterior, iterated, predictive};
use crate::scenario::{ScenarioTracker, Setup};

/// Whether the search begins with iterated filtering.
pub(crate) const STARTS: [(&str, Option<bool>); 3] =
    [("auto", None), ("prior", Some(false)), ("iterated", Some(true))];
pub(crate) const METHODS: [(&str, Option<Method>); 5] = [
    ("auto", None),
    ("smc", Some(Method::Smc)),
    ("quick", Some(Method::Quick)),
    ("pmmh", Some(Method::Pmmh)),
    ("gibbs", Some(Method::Gibbs)),
];

/// Iterated filtering of more steps takes minutes, so it is left for the user to ask for.
const LONGEST_UNASKED: usize = 5000;

/// All that a fit found.
pub(crate) struct Fitted {
    pub(crate) posterior: Posterior,
    /// On the logs.
    pub(crate) verdict: Verdict,
    pub(crate) findings: Vec<Value>,
    /// Where iterated filtering ended, or null.
    pub(crate) maximum: Value,
    /// Any forecast, and any smoothed states.
    pub(crate) sheets: Vec<Sheet>,
}

/// Whether the unscented filter gets through the start of a log, and so can find the mode by itself.
fn suits_a_gaussian(model: &EquationModel, recording: &Recording<Control, Reading>) -> bool {
    let Ok(filter) = KalmanFilter::suited(model.clone(), recording.start()) else {
        return false;
    };
    let mut estimator = Estimator::Kalman(filter.into());
    recording
        .stages
        .iter()
        .all(|stage| !matches!(estimator.take(stage), Err(Error::Unsupported(_))))
}

/// Filters each track once, to learn what is damaged. Where the priors alone break the filter, the checks
/// that need none still speak.
fn inspect(driver: &Driver, mended: Health, run: &Run) -> Result<(Vec<Interventions>, Account)> {
    let Driver { setup, inputs, .. } = driver;
    let track = |track: usize| {
        let mut observer = |_, _: &mut ScenarioTracker| run.tell("checking the logs", 0.0);
        let builder = setup.tracker_builder(1);
        let Ok((tracker, interventions)) = driver.run(builder, track as u32, &mut observer) else {
            return Ok((Interventions::default(), driver.inspect(track as u32)?));
        };
        Ok((interventions, tracker.tracker.damage()))
    };
    setup.filter.check_memory(1.0).map_err(|error| setup.blame(error))?;
    let tracks = crate::parallel::map(setup.filter.threads, inputs.track_count() as usize, &track)?;
    let damage: Vec<_> = tracks.iter().map(|track| &track.1).collect();
    let account = Account::new(setup, inputs, mended, &damage);
    Ok((tracks.into_iter().map(|track| track.0).collect(), account))
}

/// `mended` has the findings of calibration.
pub(crate) fn fit(
    setup: &Setup,
    mended: Health,
    run: &Run,
    folder: Option<&Folder>,
) -> Result<Fitted> {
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
    let build = |values: &[f64]| setup.model_with(values);
    if run.smooth
        && (setup.has_targets()
            || setup.model.0.description.has(Kind::Rotation)
            || !Offsets::of(setup).is_empty())
    {
        return Err(Error::model(
            "parameters",
            None,
            "a fit cannot smooth many targets, an attitude or an unknown `time_offset`; replay `fitted.toml` with `--smooth`",
        ));
    }
    if setup.has_targets() {
        return fit_targets(setup, run, &build);
    }
    let offsets = Offsets::of(setup);
    let mut inputs = Inputs::read(setup, run)?;
    if setup.mapping.is_some() && !setup.model.0.description.maps {
        return Err(Error::model(
            "sensors",
            None,
            "`fit` cannot use a laser that maps, or landmarks without ids; replay the log, and fit against the map that this writes",
        ));
    }
    let medians = offsets.trim(setup, &mut inputs)?;
    let retimed = (!offsets.is_empty()).then(|| offsets.apply(&inputs, &medians));
    let driver = Driver { setup, inputs: retimed.as_ref().unwrap_or(&inputs), rate: None };
    let horizon = Horizon::new(setup, driver.inputs, run)?;
    if horizon.is_some()
        && (setup.model.0.description.maps || setup.model.0.description.inertial.is_some())
    {
        return Err(Error::model(
            "sensors",
            None,
            "a fit cannot forecast a model that maps, or that an IMU drives; replay `fitted.toml` with `--forecast`",
        ));
    }
    let (interventions, account) = inspect(&driver, mended, run)?;
    let record = |driver: &Driver| {
        let tracks = (0..).zip(&interventions);
        tracks.map(|(track, done)| Ok(driver.record(track, done)?.0)).collect::<Result<Vec<_>>>()
    };
    let recordings = record(&driver)?;
    let retime =
        |values: &[f64]| record(&Driver { inputs: &offsets.apply(&inputs, values), ..driver });
    let progress = |phase: &str, share: f64| run.tell(phase, share).is_ok();
    let is_plain = offsets.is_empty()
        && setup.filter.builder.settings.marginalise == Request::All
        && !section.has("particles");
    let batch = Batch::new(&setup.model, &recordings).filter(|_| is_plain);
    let mut fit =
        Fit::over(&setup.model, Box::new(build))?.threads(setup.filter.threads).progress(&progress);
    fit.settings = setup.filter.for_other_models();
    fit.batch = batch.as_ref();
    fit = fit.chains(section.value::<usize>("chains")?, section.value::<usize>("draws")?);
    fit = section.get::<usize>("particles")?.into_iter().fold(fit, Fit::particles);
    fit = section.choice("method", &METHODS)?.flatten().into_iter().fold(fit, Fit::method);
    let stages: usize = recordings.iter().map(|recording| recording.stages.len()).sum();
    let asked = section.choice("start", &STARTS)?.flatten();
    if asked == Some(true) && !offsets.is_empty() {
        return Err(section.error("start", "iterated filtering cannot fit a `time_offset`"));
    }
    let is_needed = || {
        offsets.is_empty()
            && stages <= LONGEST_UNASKED
            && !suits_a_gaussian(&setup.model, &recordings[0])
    };
    if asked.unwrap_or_else(is_needed) {
        fit.start = match iterated::maximise(&fit, &setup.model, &recordings) {
            Err(Error::Unsupported(reason)) if asked.is_some() => {
                return Err(section.error("start", reason));
            }
            Err(error) if asked.is_some() || error == Error::Interrupted => return Err(error),
            // A model that breaks down somewhere in its priors can still be searched from their middle.
            found => found.ok(),
        };
    }
    let maximum = fit.at_start(&recordings)?.map(|(values, [log_likelihood, error])| {
        let parameters: Value = names.iter().map(|key| &key["parameters.".len()..]).zip(values).collect();
        json!({ "parameters": parameters, "log_likelihood": log_likelihood, "log_likelihood_se": error })
    });
    let posterior = fit
        .run_retimed(&recordings, (!offsets.is_empty()).then_some(&retime))
        .map_err(|error| {
            if let Error::Unsupported(reason) = error {
                section.error("method", reason)
            } else {
                error
            }
        })?;
    let mut forecast = None;
    for horizon in horizon.iter().filter(|_| !posterior.interrupted) {
        let sheet = forecast.insert(horizon.sheet(setup, &inputs, folder)?);
        for (track, done) in interventions.iter().enumerate() {
            let recording = |values: &[f64]| {
                if offsets.is_empty() {
                    Ok(recordings[track].clone())
                } else {
                    Ok(retime(values)?.swap_remove(track))
                }
            };
            let cloud = predictive::last_cloud(&fit, &posterior, &recording, stages)?;
            let mut builder = setup.filter.builder.clone().particles(cloud.len());
            builder.settings.adaptive = None;
            builder.settings.sample_all();
            let (mut filter, mut tracker) = (builder.build()?, driver.wind(track as u32, done)?);
            filter.replace_cloud(
                &cloud,
                recordings[track].stages.last().map_or(0.0, |stage| stage.time),
            );
            *tracker.estimator_mut() = Estimator::Particle(filter.into());
            horizon.write(
                setup,
                &mut tracker,
                inputs.tracks.get(track).map(String::as_str),
                sheet,
                run,
            )?;
        }
    }
    let findings = account.json(setup, &inputs);
    let smoothed = (run.smooth && !posterior.interrupted)
        .then(|| smoothed(&driver, &interventions, &posterior, run, folder))
        .transpose()?;
    Ok(Fitted {
        posterior,
        verdict: account.verdict,
        findings,
        maximum: maximum.into(),
        sheets: forecast.into_iter().chain(smoothed).collect(),
    })
}

/// Each track's states, mixed over the posterior.
fn smoothed(
    driver: &Driver,
    interventions: &[Interventions],
    posterior: &Posterior,
    run: &Run,
    folder: Option<&Folder>,
) -> Result<Sheet> {
    let Driver { setup, inputs, .. } = *driver;
    let row = super::Row::new(setup, inputs.frame);
    let mut sheet =
        Sheet::new("smoothed", &row.headings(!inputs.tracks.is_empty()), &inputs.form, folder)?;
    for (track, done) in interventions.iter().enumerate() {
        let (recording, rows) = driver.record(track as u32, done)?;
        let levels = setup.filter.builder.settings.quantiles.len();
        let mut estimates = super::packed::Packed::new(
            &setup.model.0.description,
            recording.stages.len(),
            levels,
            false,
            run.destination(),
        )?;
        super::parameters::smooth_over(
            setup,
            run,
            posterior,
            &recording,
            &mut |stage, estimate| estimates.set(stage, estimate),
        )?;
        for (time, stage) in rows {
            let estimate = estimates.get(stage)?;
            sheet.push(row.cells(
                time,
                inputs.tracks.get(track).map(String::as_str),
                estimate,
                row.fix(estimate),
            ))?;
        }
    }
    Ok(sheet)
}

/// By the likelihood that belief propagation gives.
fn fit_targets(
    setup: &Setup,
    run: &Run,
    build: &(dyn Fn(&[f64]) -> Result<EquationModel> + Sync),
) -> Result<Fitted> {
    super::targets::refuse_what_is_for_one(setup, run)?;
    let inputs = Inputs::read(setup, run)?;
    let names = setup
        .model
        .components()
        .iter()
        .filter(|own| own.kind() == Kind::Parameter)
        .map(|own| own.name().to_owned());
    let settings = |values: &[f64]| {
        setup.targets(
            &build(values)?,
            &names.clone().zip(values.iter().copied()).collect::<Vec<_>>(),
        )
    };
    let _ = settings(&setup.model.0.prior.values(&vec![0.0; setup.model.0.prior.draws]))?;
    let likelihood =
        |values: &[f64]| super::targets::log_likelihood(setup, &inputs, settings(values)?);
    let progress = |phase: &str, share: f64| run.tell(phase, share).is_ok();
    let mut fit = Fit::over(&setup.model, Box::new(build))?
        .threads(setup.filter.threads)
        .seed(setup.filter.seed())
        .progress(&progress);
    fit = setup
        .document
        .section("fit")
        .choice("method", &METHODS)?
        .flatten()
        .into_iter()
        .fold(fit, Fit::method);
    fit.direct = Some((&likelihood, inputs.logs.iter().map(|log| log.len()).sum()));
    let posterior = fit.run(&[Recording::new(0.0)])?;
    let account = Account::new(setup, &inputs, Health::default(), &[]);
    Ok(Fitted {
        posterior,
        verdict: account.verdict,
        findings: account.json(setup, &inputs),
        maximum: Value::Null,
        sheets: Vec::new(),
    })
}
