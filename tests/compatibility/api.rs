//! A program against the public API, with the types spelled out so that a change fails to compile.

use std::time::Duration;

use motes::fit::{self, Fit, Posterior};
use motes::proposal::{Auxiliary, Bootstrap, Candidates, Guided, Importance, Proposal, Rejection};
use motes::resample::{Multinomial, Resampler, Stratified, Systematic};
use motes::smooth::{self, FixedLag, Smoothed, Smoother};
use motes::*;

state! { struct Level { level: Real } }

#[derive(Clone)]
struct Gauge(f64);

impl StateSpaceModel for Gauge {
    type State = Level;
    type Input = f64;
    type Observation = f64;
    const DRAWS: usize = 1;

    fn sample_initial(&self, noise: &mut Noise) -> Level {
        Level { level: noise.normal() }
    }
    fn sample_transition(&self, from: &Level, step: &Step<f64>, noise: &mut Noise) -> Level {
        Level {
            level: from.level
                + step.input * step.share * step.dt
                + math::sqrt(step.dt) * noise.normal(),
        }
    }
    fn transition_log_density(&self, from: &Level, to: &Level, step: &Step<f64>) -> Option<f64> {
        Some(math::normal_log_density(
            to.level,
            from.level + step.input * step.dt,
            math::sqrt(step.dt),
        ))
    }
    fn observation_log_density(&self, state: &Level, depth: &f64) -> f64 {
        math::normal_log_density(*depth, state.level + self.0, 1.0)
    }
    fn residuals(&self, state: &Level, depth: &f64, residuals: &mut Residuals) {
        residuals.push(*depth, state.level + self.0, 1.0);
    }
    fn sample_observation(&self, state: &Level, _: &f64, noise: &mut Noise) -> Option<f64> {
        Some(state.level + noise.normal())
    }
    fn sample_from_observation(&self, _: &Level, depth: &f64, noise: &mut Noise) -> Level {
        Level { level: depth + noise.normal() }
    }
    fn sensors(&self) -> Vec<SensorInfo> {
        vec![SensorInfo::new("gauge").gate(10.0).locates()]
    }
    fn component(&self, _: usize) -> Component {
        Component::new("level", Kind::Real).bounded(-1e3, 1e3)
    }
    fn timing(&self) -> Timing {
        Timing::Held
    }
}

struct Own;

impl Resampler for Own {
    fn resample(&self, weights: &[f64], uniform: &mut dyn FnMut() -> f64, ancestors: &mut [u32]) {
        Systematic.resample(weights, uniform, ancestors);
    }
}

impl<M: Model> Proposal<M> for Own {
    fn propose(&self, block: &mut Candidates<M>) {
        block.redraw();
    }
}

const PARTICLES: usize = 20_000;

fn builder() -> FilterBuilder<Gauge> {
    ParticleFilter::builder(Gauge(0.0)).particles(PARTICLES).seed(1).threads(1).start_time(0.0)
}

/// After one second and a reading of 3, the level is N(2, 2/3); at the start it was N(1, 2/3).
/// The reading leaves a fifth of the particles effective, or more.
fn assert_near(estimate: &Estimate, mean: f64) {
    assert!(
        (estimate.mean()[0] - mean).abs() < 5.0 * (2.0 / 3.0 / (PARTICLES as f64 / 5.0)).sqrt(),
        "{estimate:?}"
    );
}

#[test]
fn filters_and_trackers() -> Result<()> {
    for builder in [
        builder()
            .proposal(Own)
            .resampler(Own)
            .resample_below(0.5)
            .regularisation(0.0)
            .recovery(6.0),
        builder()
            .proposal(Bootstrap)
            .rejuvenation(Rejuvenation::in_noise_space(2).moves(1))
            .tempering(false),
        builder()
            .proposal(Guided)
            .adaptive_size(AdaptiveSize::new(PARTICLES, [(0, 0.1)]).tolerance(0.05, 0.99)),
        builder().proposal(Importance::new(2)).resampler(Stratified),
        builder().proposal(Rejection::new(2)).resampler(Multinomial),
        builder().proposal(Auxiliary).resampler(resample::Residual),
    ] {
        let mut filter: ParticleFilter<Gauge> = builder.build()?;
        filter.predict(1.0, &0.0)?;
        let report: Report = filter.update(&3.0)?;
        let _: (Outcome, f64, f64, bool, Option<f64>, &[PredictiveResidual]) = (
            report.outcome,
            report.log_likelihood,
            report.ess,
            report.collapsed,
            report.acceptance_rate,
            report.residuals(),
        );
        let _: (Level, f64, Vec<Mode>, Option<Particle>) = (
            filter.mean(),
            filter.quantile(0, 0.5)?,
            filter.modes()?,
            filter.cloud().particles().next(),
        );
        assert_near(filter.estimate(), 2.0);
    }
    let mut unscented = UnscentedFilter::new(Gauge(0.0))?;
    unscented.step(1.0, &0.0, &3.0)?;
    assert_near(unscented.estimate(), 2.0);
    for builder in [Tracker::builder(builder()), Tracker::unscented(Gauge(0.0))] {
        let mut tracker: Tracker<Gauge> =
            builder.start_time(0).window(1.0).capacity(64).max_gap(5.0).build()?;
        assert!(tracker.push_control(0, &0.0)?);
        tracker.push_reading(1_000_000_000, &3.0)?;
        assert!(matches!(tracker.advance_to(7_000_000_000), Err(Error::InvalidArgument { .. })));
        tracker.restore(&tracker.checkpoint()?)?;
        let _: (Health, Vec<Counts>, bool, Option<i64>) =
            (tracker.health(), tracker.counts().collect(), tracker.is_lost(), tracker.time());
        assert_near(tracker.estimate_at(1_000_000_001)?, 2.0);
    }
    Ok(())
}

#[test]
fn offline_inference() -> Result<()> {
    let mut log: Recording<f64, f64> = Recording::new(0.0);
    log.predict(1.0, 0.0);
    log.update(3.0);
    for smoother in
        [Smoother::new(builder()).method(smooth::Method::Backward), Smoother::unscented(Gauge(0.0))]
    {
        let smoothed: Smoothed = smoother.trajectories(1).run(&log)?;
        assert_near(&smoothed.estimates[0], 1.0);
    }
    let mut lagged = FixedLag::new(builder(), 1)?;
    lagged.predict(1.0, &0.0)?;
    lagged.update(&3.0)?;
    assert_near(lagged.estimate(1).unwrap(), 1.0);
    let fit = Fit::new(&[("bias", "normal(0, 1)")], |values| Ok(Gauge(values[0])))?;
    let posterior: Posterior = fit
        .method(fit::Method::Quick)
        .chains(2, 100)
        .particles(500)
        .seed(1)
        .threads(1)
        .run(&[log])?;
    let bias = &posterior.parameters[0];
    assert!((bias.mean - 0.75).abs() < 5.0 * bias.sd / bias.ess.sqrt());
    let mut truth = Simulator::new(Gauge(0.0), 1)?;
    truth.set(0, 100.0)?;
    assert!((truth.observe(&0.0)? - truth.state()[0]).abs() < 6.0);
    Ok(())
}

#[test]
fn equations_and_scenarios() -> Result<()> {
    let builder: ModelBuilder = EquationModel::builder()
        .set("initial.x", 0)
        .set("motion.equations", "x = x + row.speed * dt");
    let model = builder.set("sensors.gauge.equations", "depth ~ normal(x, 1)").build()?;
    let _: (Control, Reading) =
        (model.control(&[("speed", 1.0)])?, model.reading("gauge", &[("depth", 1.0)])?);
    OccupancyGrid::new(
        vec![Occupancy::Free, Occupancy::Occupied, Occupancy::Unknown],
        3,
        0.1,
        [0.0; 3],
    )?;

    let run = Run::new().smooth(true).report(false).progress(|_: &str, _: f64| true);
    let scenario = Scenario::open("tests/compatibility/scenario-1.toml")?.data("nowhere");
    let simulated: Output = scenario.simulate(&run)?;
    let scenario = simulated
        .contents
        .into_iter()
        .fold(scenario, |scenario, (name, log)| scenario.supply(&name, log));
    assert!(
        matches!(scenario.replay(&run)?.table("smoothed"), Some(Table { columns, .. }) if matches!(columns[0].1, Column::Times(_)))
    );
    assert!(scenario.check()?.contains("radio") && scenario.fit(&run)?.table("draws").is_some());
    let study = Study::new(scenario.clone(), 1).sweep("particles", [50]);
    let trial: Trial = study.trial(0, &run)?;
    assert!(!study.summarise(&[trial], &run)?.failed);
    let (mut estimates, folder) = (Vec::new(), tempfile::tempdir().unwrap());
    let options = Stream::new().csv(true).checkpoint(folder.path().join("saved"), Duration::MAX);
    scenario.stream(&b"radio,0,22\n"[..], &mut estimates, &mut std::io::sink(), &options, &run)?;
    assert!(estimates.starts_with(b"time,x,x_sd,"));
    assert_eq!(
        init::draft(&init::unpack("nile", folder.path())?.files[1..], folder.path())?.files.len(),
        1
    );
    Ok(())
}
