//! Each distribution's density against its formula, and its draws against its moments.

use std::f64::consts::{PI, TAU};

use motes::{EquationModel, Error, Simulator};

use crate::support::*;

pub fn observing(statement: &str) -> EquationModel {
    build(&format!(
        "initial.x: 0.5 | motion.equations: x = x | sensors.gauge.equations: {statement}"
    ))
}

#[test]
fn densities_match_their_formulas() {
    let wrapped = (-5..=5).map(|turn| normal(2.5 + TAU * f64::from(turn), 2.0).exp()).sum::<f64>();
    let never = f64::NEG_INFINITY;
    for (text, value, exact) in [
        ("normal(x, 2)", 3.0, normal(2.5, 2.0)),
        ("wrapped_normal(x, 2)", 3.0, wrapped.ln()),
        ("wrapped_normal(x, 0.2)", 0.6 - TAU, normal(0.1, 0.2)),
        ("student_t(x, 2, 3)", 3.5, (1.0 / (PI * 3f64.sqrt() * 1.75 * 1.75)).ln()),
        ("laplace(x, 2)", -2.5, -1.5 - 4f64.ln()),
        ("uniform(x, 3)", 1.0, -2.5f64.ln()),
        ("uniform(x, 3)", 0.4, never),
        ("log_normal(x, 2)", 3.0, normal(3f64.ln() - 0.5, 2.0) - 3f64.ln()),
        ("log_normal(x, 2)", -1.0, never),
        ("exponential(x)", 3.0, 0.5f64.ln() - 1.5),
        ("exponential(x)", -1.0, never),
        ("poisson(x)", 3.0, (0.125f64 / 6.0).ln() - 0.5),
        ("poisson(x - 0.5)", 0.0, 0.0),
        ("poisson(x)", 1.5, never),
        ("bernoulli(x / 2)", 0.0, 0.75f64.ln()),
        ("bernoulli(x / 2)", 2.0, never),
        ("categorical(1, x, 2.5)", 1.0, 0.125f64.ln()),
        ("categorical(1, x, 2.5)", 3.0, never),
        ("log_density(-abs(y - x))", 3.0, -2.5),
    ] {
        let model = observing(&format!("y ~ {text}"));
        let got = score(&model, &gauge(&model, value));
        assert!(
            got == exact || (got - exact).abs() < 1e-6,
            "{text} at {value}: {got}, not {exact}"
        );
    }
}

#[test]
fn draws_have_the_exact_moments_as_states_and_as_readings() {
    for (text, mean, variance) in [
        ("normal(1, 2)", 1.0, 4.0),
        ("wrapped_normal(1, 0.3)", 1.0, 0.09),
        ("student_t(1, 2, 10)", 1.0, 5.0),
        ("laplace(1, 2)", 1.0, 8.0),
        ("uniform(1, 4)", 2.5, 0.75),
        ("log_normal(1, 0.3)", 1.045f64.exp(), 0.09f64.exp_m1() * 2.09f64.exp()),
        ("exponential(4)", 0.25, 0.0625),
        ("poisson(3.5)", 3.5, 3.5),
        ("poisson(900)", 900.0, 900.0),
        ("bernoulli(0.3)", 0.3, 0.21),
        ("categorical(2, 0, 5, 3)", 1.9, 1.09),
    ] {
        let model = build(&format!(
            "initial.x: {text} | motion.equations: x = x | sensors.gauge.equations: y ~ {text}"
        ));
        let drawn = states(&particles(&model, 100_000).build().unwrap()).concat();
        let (mut truth, like) = (Simulator::new(model.clone(), 1).unwrap(), gauge(&model, 0.0));
        let read = (0..20_000).map(|_| truth.observe(&like).unwrap().values()[0]).collect();
        for values in [drawn, read] {
            let standard = || values.iter().map(|value| (value - mean) / f64::sqrt(variance));
            assert_mean(standard(), 0.0, 0.01, text);
            assert_mean(standard().map(|z| z * z), 1.0, 0.03, text);
        }
    }
}

#[test]
fn a_partial_reading_scores_the_statements_that_it_has() {
    let model = observing("a ~ normal(x, 2); b ~ normal(3 * x, row.spread)");
    let scored = |values: &[(&str, f64)]| score(&model, &model.reading("gauge", values).unwrap());
    let (a, b) = (normal(0.5, 2.0), normal(2.5, 0.7));
    assert_near(scored(&[("a", 1.0), ("b", 4.0), ("spread", 0.7)]), a + b, 1e-12, "both");
    assert_near(scored(&[("b", 4.0), ("spread", 0.7)]), b, 1e-12, "the second");
    assert_near(scored(&[("a", 1.0), ("b", 4.0)]), a, 1e-12, "the second lacks its spread");
    assert!(model.reading("gauge", &[("b", 4.0)]).is_err());
    assert!(model.reading("gauge", &[("a", f64::INFINITY)]).is_err());
}

#[test]
fn outlier_models_match_their_formulas() {
    let model = observing(
        "y ~ normal(x, 2) | sensors.gauge.clutter.share: 0.1 | sensors.gauge.clutter.density: 0.02",
    );
    let exact = (0.9 * normal(6.5, 2.0).exp() + 0.002).ln();
    assert_near(score(&model, &gauge(&model, 7.0)), exact, 1e-9, "clutter");
    let model = observing("y ~ normal(x, 2) | sensors.gauge.student_t: 1");
    assert_near(score(&model, &gauge(&model, 6.5)), -(20.0 * PI).ln(), 1e-9, "Cauchy");
}

fn radar(detection: f64) -> EquationModel {
    observing(&format!(
        "a ~ normal(x, 2); b ~ normal(-x, 0.5) | sensors.gauge.association.detection: {detection}
         | sensors.gauge.association.clutter_density: 0.03"
    ))
}

#[test]
fn data_association_sums_over_the_detections() {
    let (model, all) = (radar(0.8), [1.0, 0.0, -2.0, -1.0, 40.0, 3.0]);
    for count in 0..=3 {
        let scan = &all[..2 * count];
        let each =
            scan.chunks(2).map(|z| (normal(z[0] - 0.5, 2.0) + normal(z[1] + 0.5, 0.5)).exp());
        let exact = (0.2 + 0.8 / 0.03 * each.sum::<f64>()).ln();
        assert_near(score(&model, &model.scan("gauge", scan).unwrap()), exact, 1e-9, "a scan");
    }
    assert!(model.scan("gauge", &all[..3]).is_err() && model.scan("gauge", &[0.0; 514]).is_err());
    let certain = radar(1.0);
    assert_eq!(score(&certain, &certain.scan("gauge", &[]).unwrap()), f64::NEG_INFINITY);
}

#[test]
fn a_detection_can_be_drawn_like_an_empty_scan() {
    let model = radar(0.8);
    let mut truth = Simulator::new(model.clone(), 1).unwrap();
    assert_eq!(truth.observe(&model.scan("gauge", &[]).unwrap()).unwrap().values().len(), 2);
}

#[test]
fn a_reading_that_cannot_be_drawn_is_an_error() {
    let observe = |statement| {
        let model = observing(statement);
        Simulator::new(model.clone(), 1).unwrap().observe(&gauge(&model, 0.0))
    };
    assert!(matches!(observe("y ~ log_density(x - y)"), Err(Error::Unsupported(_))));
    assert!(matches!(observe("y ~ normal(sqrt(-x), 1)"), Err(Error::InvalidArgument { .. })));
}
