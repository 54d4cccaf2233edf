//! The unscented filter.

use std::f64::consts::PI;

use motes::filter::{KalmanFilter, Outcome};
use motes::{Error, Tracker};

use crate::kalman::{self, LOG};
use crate::support::*;

#[test]
fn it_equals_the_kalman_filter_on_a_linear_model() {
    let (model, (exact, log_likelihood)) = (kalman::model(), kalman::filtered(&LOG));
    let mut filter = KalmanFilter::unscented(model.clone()).unwrap();
    for ((dt, value), exact) in LOG.into_iter().zip(exact) {
        filter.predict(dt, &model.control(&[]).unwrap()).unwrap();
        value.into_iter().for_each(|value| _ = filter.update(&gauge(&model, value)).unwrap());
        kalman::assert_equal(filter.estimate(), &exact);
    }
    assert_near(filter.log_likelihood(), log_likelihood, 1e-9, "the log-likelihood");
}

#[test]
fn two_numbers_of_one_reading_are_fused_jointly() {
    let model = build(
        "initial.x: normal(0, 2) | motion.equations: x = x | sensors.gauge.equations: a ~ normal(x, 2); b ~ normal(3 * x, 6)",
    );
    let mut filter = KalmanFilter::unscented(model.clone()).unwrap();
    let report = filter.update(&model.scan("gauge", &[2.0, 12.0]).unwrap()).unwrap();
    assert_near(filter.estimate().mean()[0], 2.0, 1e-12, "the mean");
    assert_near(filter.estimate().covariance()[0], 4.0 / 3.0, 1e-12, "the variance");
    let exact = normal(2.0, 8f64.sqrt()) + normal(9.0, 54f64.sqrt());
    assert_near(report.log_likelihood, exact, 1e-12, "the log-likelihood");
}

#[test]
fn a_log_normal_reading_has_its_own_likelihood() {
    let model = build(
        "initial.x: normal(1, 0.4) | motion.equations: x = x | sensors.gauge.equations: y ~ log_normal(x, 0.3)",
    );
    let mut filter = KalmanFilter::unscented(model.clone()).unwrap();
    let report = filter.update(&gauge(&model, 2f64.exp())).unwrap();
    assert_near(filter.estimate().mean()[0], 1.64, 1e-9, "the mean");
    assert_near(report.log_likelihood, normal(1.0, 0.5) - 2.0, 1e-9, "the log-likelihood");
}

#[test]
fn a_gated_reading_says_nothing_of_the_noise() {
    for noise in [0.5, 2.0] {
        let model = build(&format!(
            "initial.x: normal(0, 1) | motion.equations: x = x
             | sensors.gauge.equations: y ~ normal(x, {noise}) | sensors.gauge.gate: 4"
        ));
        let report =
            KalmanFilter::unscented(model.clone()).unwrap().update(&gauge(&model, 40.0)).unwrap();
        let on_the_gate = -8.0 - (10.0 * (2.0 * PI).sqrt()).ln();
        assert_near(report.log_likelihood, on_the_gate, 1e-9, "the log-likelihood");
    }
}

#[test]
fn angles_are_wrapped_before_the_gate() {
    let model = build(
        "initial.heading: normal(pi - 0.01, 0.04) | motion.equations: heading = heading
         | sensors.gauge.model: heading | sensors.gauge.noise: 0.03 | sensors.gauge.gate: 3",
    );
    let mut filter = KalmanFilter::unscented(model.clone()).unwrap();
    let before = filter.estimate().clone();
    assert_eq!(filter.update(&gauge(&model, -PI + 0.15)).unwrap().outcome, Outcome::Gated);
    assert_eq!(*filter.estimate(), before);
    let report = filter.update(&gauge(&model, -PI + 0.01)).unwrap();
    assert_near(report.residuals()[0].miss, 0.02, 1e-9, "the residual");
    assert_near(filter.estimate().mean()[0], -PI + 0.0028, 1e-9, "the mean");
    assert_near(filter.estimate().sd(0), 0.024, 1e-9, "the spread");
}

#[test]
fn what_it_cannot_serve_is_refused_with_the_reason() {
    let base = "initial.x: normal(0, 1) | motion.equations: x = x | sensors.gauge.equations: y ~ normal(x, 1)";
    let unknown = "motion.model: random_walk | motion.noise: 1 | sensors.gauge.model: range | sensors.gauge.noise: 1 | sensors.gauge.landmark.x: 0 | sensors.gauge.landmark.y: 0";
    for (settings, reason) in [
        (unknown.into(), "unknown start"),
        (format!("{base} | states.x: discrete"), "discrete state"),
        (
            format!(
                "{base} | initial.heading: uniform(-pi, pi) | initial.yaw: uniform(-pi, pi) | states.yaw: angle"
            ),
            "angle",
        ),
        (format!("{base} | motion.equations: x = x + poisson(dt)"), "smoothly"),
        (format!("{base} | sensors.gauge.equations: y ~ normal(0, exp(x))"), "residuals"),
        (format!("{base} | sensors.gauge.equations: y ~ poisson(exp(x))"), "residuals"),
    ] {
        let model = build(&settings);
        let outcome = KalmanFilter::unscented(model.clone())
            .and_then(|mut filter| filter.step(1.0, &model.control(&[])?, &gauge(&model, 1.0)));
        assert!(
            matches!(outcome, Err(Error::Unsupported(text)) if text.contains(reason)),
            "{settings}"
        );
    }
}

#[test]
fn twenty_numbers_of_one_reading_all_count() {
    let statements: Vec<_> = (0..20).map(|index| format!("y{index} ~ normal(x, 2)")).collect();
    let model = build(&format!(
        "initial.x: normal(0, 1) | motion.equations: x = x | sensors.gauge.equations: {}",
        statements.join("; ")
    ));
    let mut filter = KalmanFilter::unscented(model.clone()).unwrap();
    let values: Vec<_> = (0..20).map(f64::from).collect();
    filter.update(&model.scan("gauge", &values).unwrap()).unwrap();
    assert_near(filter.estimate().mean()[0], 190.0 / 4.0 / 6.0, 1e-9, "the mean");
    assert_near(filter.estimate().covariance()[0], 1.0 / 6.0, 1e-12, "the variance");
}

#[test]
fn correlated_noise_gives_the_kalman_update() {
    use motes::nalgebra::{Matrix2, Vector2};
    let model = build(
        "initial.x: normal(0, 2) | initial.y: normal(0, 3) | motion.model: random_walk | motion.noise: 1
         | sensors.gauge.model: position | sensors.gauge.noise.x: 1 | sensors.gauge.noise.y: 2
         | sensors.gauge.correlation: 0.8",
    );
    let mut filter = KalmanFilter::unscented(model.clone()).unwrap();
    filter.update(&model.scan("gauge", &[1.0, -2.0]).unwrap()).unwrap();
    let (prior, noise) = (Matrix2::new(4.0, 0.0, 0.0, 9.0), Matrix2::new(1.0, 1.6, 1.6, 4.0));
    let gain = prior * (prior + noise).try_inverse().unwrap();
    let (mean, covariance) = (gain * Vector2::new(1.0, -2.0), prior - gain * prior);
    let own = filter.estimate().mean().iter().chain(filter.estimate().covariance());
    for (own, exact) in own.zip(mean.iter().chain(&covariance)) {
        assert_near(*own, *exact, 1e-9, "a moment");
    }
}

#[test]
fn it_starts_from_the_first_fix_and_finds_any_heading_across_checkpoints() {
    let model = build(
        "motion.model: unicycle | motion.noise.forward: 0.01 | motion.noise.slip: 0.01 | motion.noise.turn: 0.001
         | sensors.gauge.model: position | sensors.gauge.noise: 0.5",
    );
    let fresh = || Tracker::unscented(model.clone()).build().unwrap();
    for heading in [0.0f64, 0.26, 2.0, -3.1] {
        let [mut unbroken, mut resumed] = [(); 2].map(|()| fresh());
        for second in 0..30 {
            let saved = resumed.checkpoint().unwrap();
            resumed = fresh();
            resumed.restore(&saved).unwrap();
            let fix = [heading.cos(), heading.sin()].map(|part| 5e5 + part * second as f64);
            for tracker in [&mut unbroken, &mut resumed] {
                tracker
                    .push_inputs(second * SECOND, &[("speed", 1.0), ("turn_rate", 0.0)])
                    .unwrap();
                tracker.push_reading(second * SECOND, &model.scan("gauge", &fix).unwrap()).unwrap();
            }
            if second == 0 {
                assert_near(unbroken.estimate().mean()[0], 5e5, 1e-3, "the first position");
                assert_near(unbroken.estimate().sd(0), 0.5, 1e-3, "its spread");
            }
        }
        assert!(bits(&mut unbroken) == bits(&mut resumed));
        // The slope of a line through 30 points a metre apart has a standard deviation of 0.5 / 47.4.
        let estimate = unbroken.estimate();
        let miss = motes::math::wrap_angle(estimate.mean()[2] - heading);
        assert!(miss.abs() < 0.0105 && (0.009..0.015).contains(&estimate.sd(2)), "{estimate:?}");
    }
}

#[test]
fn it_says_when_a_parameter_leaves_its_range_or_is_never_learnt() {
    let model = build(
        "parameters.bias: uniform(0, 1) | parameters.noise: uniform(0.5, 2) | initial.x: 0 | motion.equations: x = x
         | sensors.gauge.equations: y ~ normal(x + bias, noise)",
    );
    let mut tracker = Tracker::unscented(model.clone()).build().unwrap();
    (0..60).for_each(|second| {
        _ = tracker
            .push_reading(second * SECOND, &gauge(&model, 1.0 + 2.0 * (second % 2) as f64))
            .unwrap()
    });
    let findings = tracker.health().findings;
    let about = |words: &str| {
        findings.iter().any(|own| {
            own.kind == motes::track::FindingKind::Parameter && own.message.contains(words)
        })
    };
    assert!(about("`bias` has left") && about("`noise` still has"), "{findings:?}");
}
