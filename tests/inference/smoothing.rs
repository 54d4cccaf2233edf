//! Each smoother against the exact one.

use motes::filter::Rejuvenation;
use motes::smooth::{Method, Smoothed, Smoother};
use motes::{EquationModel, Error, Recording};

use crate::kalman::{self, LOG, record};
use crate::support::*;

const METHODS: [Method; 3] = [Method::Backward, Method::Gaussian, Method::FixedLag(10)];

fn runs(
    smoother: impl Fn(u64) -> Smoother<EquationModel>,
    model: &EquationModel,
    log: &[(f64, Option<f64>)],
) -> Vec<Smoothed> {
    (0..20).map(|seed| smoother(seed).run(&record(model, log)).unwrap()).collect()
}

#[track_caller]
fn assert_stage(runs: &[Smoothed], stage: usize, component: usize, [mean, variance]: [f64; 2]) {
    let what = format!("{:?}, stage {stage}, component {component}", runs[0].method);
    let estimates = || runs.iter().map(|run| &run.estimates[stage]);
    assert_mean(
        estimates().map(|found| (found.mean()[component] - mean) / variance.sqrt()),
        0.0,
        0.03,
        &what,
    );
    assert_mean(estimates().map(|found| found.sd(component).powi(2) / variance), 1.0, 0.04, &what);
}

#[test]
fn the_unscented_smoother_is_exact_on_a_linear_model() {
    let model = kalman::model();
    let smoothed = Smoother::kalman(model.clone(), motes::filter::KalmanMethod::Unscented)
        .run(&record(&model, &LOG))
        .unwrap();
    assert_eq!(smoothed.estimates.len(), LOG.len());
    smoothed
        .estimates
        .iter()
        .zip(kalman::smoothed(&LOG).0)
        .for_each(|(got, exact)| kalman::assert_equal(got, &exact));
}

#[test]
fn particle_smoothers_match_the_exact_one() {
    let model = kalman::model();
    for method in METHODS.into_iter().chain([Method::FixedLag(2)]) {
        for moves in [false, true] {
            let smoother = |seed| {
                let filter = particles(&model, 4000).seed(seed);
                Smoother::new(if moves {
                    filter.rejuvenation(Rejuvenation::in_noise_space(1))
                } else {
                    filter
                })
                .method(method)
            };
            let runs = runs(smoother, &model, &LOG);
            for stage in 0..LOG.len() {
                let seen = if let Method::FixedLag(lag) = method {
                    LOG.len().min(stage + lag + 1)
                } else {
                    LOG.len()
                };
                let (mean, covariance) = kalman::smoothed(&LOG[..seen]).0[stage];
                (0..2).for_each(|index| {
                    assert_stage(&runs, stage, index, [mean[index], covariance[(index, index)]])
                });
            }
        }
    }
}

#[test]
fn each_step_is_smoothed_with_its_own_length() {
    let (model, log) =
        (walk(1.0, 1.0, 1.0), [(1.0, Some(0.0)), (10.0, Some(10.0)), (0.1, Some(10.0))]);
    for method in METHODS {
        let runs = runs(
            |seed| Smoother::new(particles(&model, 20_000).seed(seed)).method(method),
            &model,
            &log,
        );
        for (stage, exact) in [(1, 0.595745), (2, 9.531915), (3, 9.574468)] {
            assert_mean(
                runs.iter().map(|run| run.estimates[stage].mean()[0]),
                exact,
                0.03,
                &format!("{method:?}"),
            );
        }
    }
}

#[test]
fn trajectories_have_the_exact_covariance_between_steps() {
    let (model, (exact, links)) = (kalman::model(), kalman::smoothed(&LOG));
    let backward = runs(
        |seed| Smoother::new(particles(&model, 3000).seed(seed)).trajectories(300),
        &model,
        &LOG,
    );
    let unscented = Smoother::kalman(model.clone(), motes::filter::KalmanMethod::Unscented)
        .trajectories(6000)
        .run(&record(&model, &LOG))
        .unwrap();
    assert_eq!(backward[0].method, Method::Backward);
    let batches: [Vec<&[Vec<f64>]>; 2] = [
        backward.iter().map(|run| &run.trajectories[..]).collect(),
        unscented.trajectories.chunks(300).collect(),
    ];
    for batches in batches {
        for (stage, link) in links.iter().enumerate() {
            let product = |path: &Vec<f64>| {
                (path[2 * stage + 1] - exact[stage].0[1])
                    * (path[2 * stage + 2] - exact[stage + 1].0[0])
            };
            let means = batches.iter().map(|paths| paths.iter().map(product).sum::<f64>() / 300.0);
            assert_mean(means, link[(1, 0)], 0.03, "a velocity with the next position");
        }
    }
}

#[test]
fn angles_are_smoothed_across_the_seam() {
    let model = build(
        "initial.heading: normal(3, 0.2) | motion.equations: heading = heading + 0.2 * dt - 2 * normal(0, 0.1 * sqrt(dt))
         | sensors.gauge.model: heading | sensors.gauge.noise: 0.2",
    );
    for method in METHODS {
        let reading = Some(3.5 - std::f64::consts::TAU);
        let runs = runs(
            |seed| Smoother::new(particles(&model, 4000).seed(seed)).method(method),
            &model,
            &[(1.0, reading)],
        );
        assert_stage(&runs, 0, 0, [3.1, 0.08 / 3.0]);
    }
}

#[test]
fn derived_densities_give_the_exact_smoother() {
    // The first state is 0 or 1 and the second is seen almost exactly, so the odds are a ratio of densities.
    for (motion, odds) in [
        ("x + laplace(0, 2)", 0.5f64.exp()),
        ("x + 2 * exponential(1)", 0.5f64.exp()),
        ("(1 + x) * normal(0, 1)", (normal(1.5, 2.0) - normal(1.5, 1.0)).exp()),
        ("uniform(x, 2 + 3 * x)", 0.5),
        ("x + student_t(0, 1, 1)", 2.6),
    ] {
        let model = build(&format!(
            "initial.x: bernoulli(0.5) | motion.step: 1 | motion.equations: x = {motion}
             | sensors.gauge.equations: y ~ normal(x, 0.02)"
        ));
        let runs = runs(
            |seed| Smoother::new(particles(&model, 20_000).seed(seed)),
            &model,
            &[(1.0, Some(1.5))],
        );
        assert_eq!(runs[0].method, Method::Backward);
        assert_mean(
            runs.iter().map(|run| run.estimates[0].mean()[0]),
            odds / (1.0 + odds),
            0.01,
            motion,
        );
    }
}

#[test]
fn the_default_method_suits_the_model() {
    let singular = "initial.x: normal(0, 1) | initial.v: 0 | motion.equations: v = normal(v, sqrt(dt)); x = x + v * dt";
    let discrete = "initial.x: 0 | initial.v: 0 | states.v: discrete | motion.equations: v = poisson(dt); x = x + v";
    for (settings, method) in [(singular, Method::FixedLag(40)), (discrete, Method::FixedLag(40))] {
        let model = build(settings);
        let (smoother, log) =
            (|| Smoother::new(particles(&model, 100)), record(&model, &[(1.0, None)]));
        assert_eq!(smoother().run(&log).unwrap().method, method);
        assert!(matches!(
            smoother().method(Method::Backward).run(&log),
            Err(Error::Unsupported(_))
        ));
        assert_eq!(smoother().run(&Recording::new(0.0)).unwrap().estimates.len(), 1);
    }
}

#[test]
fn the_first_readings_are_at_the_start_of_the_recording() {
    let model = build(
        "initial.x: normal(0, 1) | motion.equations: x = normal(x, sqrt(dt)) | sensors.gauge.equations: y ~ normal(x + t, 1)",
    );
    let mut log = Recording::new(3.0);
    log.update(gauge(&model, 5.0));
    assert_near(
        Smoother::kalman(model.clone(), motes::filter::KalmanMethod::Unscented)
            .run(&log)
            .unwrap()
            .estimates[0]
            .mean()[0],
        1.0,
        1e-9,
        "unscented",
    );
    for method in METHODS {
        let run = |seed| {
            Smoother::new(particles(&model, 4000).seed(seed)).method(method).run(&log).unwrap()
        };
        assert_stage(&(0..20).map(run).collect::<Vec<_>>(), 0, 0, [1.0, 0.5]);
    }
}

#[test]
fn backward_paths_stop_where_the_cloud_was_located() {
    let model = build(
        "motion.model: random_walk | motion.dimensions: 1 | motion.noise: 1 | sensors.gauge.model: position | sensors.gauge.noise: 1",
    );
    for readings in [1, 2] {
        let mut log = record(&model, &[(1.0, None)]);
        (0..readings).for_each(|_| log.update(gauge(&model, 5.0)));
        let run = |seed| Smoother::new(particles(&model, 2000).seed(seed)).run(&log).unwrap();
        assert_stage(&(0..20).map(run).collect::<Vec<_>>(), 0, 0, [0.0, 1e6]);
    }
}

#[test]
fn a_leap_is_not_smeared_over_the_steps_before_it() {
    let model = build(
        "initial.x: normal(0, 1) | motion.step: 1 | motion.equations: x = student_t(x, 0.1, 2)
         | sensors.gauge.equations: y ~ normal(x, 0.5)",
    );
    let log: Vec<_> = (0..12).map(|step| (1.0, Some(if step < 6 { 0.0 } else { 6.0 }))).collect();
    let smoother = Smoother::new(particles(&model, 20_000).marginalise(true));
    let smoothed = smoother.run(&record(&model, &log)).unwrap();
    // To leap a step early, the level would have to be 12 standard deviations from that step's reading.
    assert!(smoothed.method == Method::Backward && smoothed.estimates[6].mean()[0].abs() < 0.5);
}
