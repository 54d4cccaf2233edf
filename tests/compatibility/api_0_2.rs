//! A program against what 0.2.0 added, with the types spelled out so that a change fails to compile.

use motes::*;

const SECOND: i64 = 1_000_000_000;

struct Drift;

impl StateSpaceModel for Drift {
    type State = [f64; 1];
    type Input = ();
    type Observation = f64;

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 1] {
        [noise.normal()]
    }
    fn sample_transition(&self, [x]: &[f64; 1], _: &Step<()>, noise: &mut Noise) -> [f64; 1] {
        [x + noise.normal()]
    }
    fn observation_log_density(&self, [x]: &[f64; 1], seen: &f64) -> f64 {
        math::normal_log_density(*seen, *x, 1.0)
    }
    fn residuals(&self, [x]: &[f64; 1], seen: &f64, residuals: &mut Residuals) {
        residuals.push(*seen, *x, 1.0);
    }
    fn linear_part(&self) -> Option<LinearPart> {
        Some(LinearPart::new(&[0], &[0], &[0]))
    }
}

#[allow(dead_code)]
fn draws(noise: &mut Noise) -> (bool, usize, [f64; 5], [f64; 2]) {
    let counts = [
        noise.poisson(1.0),
        noise.binomial(3.0, 0.5),
        noise.negative_binomial(1.0, 2.0),
        noise.gamma(1.0, 1.0),
        noise.beta(1.0, 1.0),
    ];
    (
        noise.bernoulli(0.5),
        noise.categorical(&[1.0]),
        counts,
        noise.euler_multinomial(5.0, [1.0; 2], 0.1),
    )
}

#[test]
fn models_and_filters() -> Result<()> {
    let mut filter = ParticleFilter::builder(Drift).marginalise(true).quasi(false).build()?;
    filter.update(&2.0)?;
    assert!((filter.estimate().mean()[0] - 1.0).abs() < 1e-9);
    let Profile {
        transition: Cost { nanoseconds, is_vectorised, .. },
        observation,
        has_scalar_draws,
        ..
    } = Profile::of(&Drift, 1.0, &(), &2.0)?;
    let _: (f64, bool, Cost) = (nanoseconds, is_vectorised, observation);
    assert!(!has_scalar_draws);
    let table = Lookup::curve(vec![0.0, 1.0], vec![3.0, 5.0])?.stepped().outside(Outside::Hold);
    let model = EquationModel::builder()
        .table("level", table)
        .set("initial.x", "level(7)")
        .set("motion.equations", "x = x")
        .build()?;
    assert_eq!(Tracker::extended(model).typed_errors().build()?.estimate().mean(), [5.0]);
    Ok(())
}

#[test]
fn a_robot() -> Result<()> {
    let scenario = Scenario::open("tests/compatibility/scenario-1.toml")?.typed_errors();
    let mut robot: ScenarioTracker = scenario.tracker()?;
    robot.restore(include_bytes!("checkpoint-2.bin"))?;
    robot.reload(&scenario.clone().set("sensors.radio.noise", 2))?;
    let _: (Option<[f64; 2]>, &[PredictiveResidual], Vec<Landmark>) =
        (robot.to_local(48.0, 11.0), robot.residuals(), robot.landmarks());
    assert!(robot.push_message("/none", ("sensor_msgs/msg/Imu", ""), 0, &[]).is_err());
    assert!(matches!(robot.restore(b"none"), Err(Error::Checkpoint { .. })));
    let tracker = robot.tracker();
    tracker.reset(&[("x", 3.0), ("y", 4.0), ("heading", 0.0)], &[0.0; 9])?;
    let frame: [f64; 3] = tracker.odometry_frame(12 * SECOND, [1.0, 0.0, 0.0])?;
    assert!((frame[0] - 2.0).abs() < 1e-9);
    let Forecast { names, rows, .. } = tracker.forecast(&[13 * SECOND], &[0.5])?;
    let Outlook { mean, sd, quantiles, .. } = &rows[0][0];
    let _: (Vec<String>, &f64, &f64, &Vec<f64>, Vec<Mode>) =
        (names, mean, sd, quantiles, tracker.modes()?);
    tracker.relocalise()?;
    assert!(!tracker.is_located());
    let _: Vec<[String; 3]> = scenario
        .map("radio", OccupancyGrid::from_percentages(&[0, 100], 2, 1.0, [0.0; 3])?)
        .topics()?;
    let _: fn(&Estimate, usize) -> Attitude = Estimate::attitude;
    Ok(())
}

#[test]
fn many_targets() -> Result<()> {
    let scenario: ScenarioTargets =
        Scenario::open("tests/compatibility/scenario-1-targets.toml")?.targets()?;
    let model = scenario.tracker().model().clone();
    let view = Coverage::new(0.9, 1.0).field_of_view(&[[-500.0, 500.0]; 2]).duplicates(0.01);
    let builder: TargetBuilder<_> = TargetTracker::builder(model.clone(), 0.1, 50.0).sensor(view);
    let mut tracker = builder.present(1.0).most(10).seed(1).window(1.0).build()?;
    let seen = model.scan("radar", &[10.0, 20.0])?;
    for second in 0..5 {
        tracker.push_scan(
            second * SECOND,
            &seen,
            &[Detection::new(seen.clone()).evidence(1.0).id(7)],
        )?;
    }
    let Target { id, existence, is_confirmed, label, detection, estimate, .. } =
        &tracker.targets()[0];
    let _: (&f64, &Option<(usize, f64)>, &Estimate, Health) =
        (existence, detection, estimate, tracker.health());
    assert_eq!((*id, *is_confirmed, *label), (1, true, Some(7)));
    Ok(())
}

#[test]
fn recordings_and_comparisons() -> Result<()> {
    let (bag, folder) = ("scenarios/rover/run.mcap", tempfile::tempdir().unwrap());
    assert!(recorded::is_recording(bag) && recorded::check(bag, &Run::new())?.contains("/gps/fix"));
    assert_eq!(recorded::export(bag, &Run::new())?.contents.len(), 2);
    let scenario = Scenario::open("tests/compatibility/scenario-1.toml")?
        .relocate("log-1.csv", "tests/compatibility/log-1.csv");
    scenario.replay(&Run::new().forecast(2).out(folder.path()))?;
    let summary = compare(&[folder.path(); 2], &Run::new())?.summary;
    assert!(summary.contains("\"runs\"") && summary.contains("\"differences\""));
    Ok(())
}
