//! Unknown parameters, estimated online.

use motes::{EquationModel, Generator, ParticleFilter};

use crate::support::*;

/// A constant with a standard normal prior, read with a standard deviation of `noise`.
fn constant(noise: f64, seed: u64) -> (EquationModel, ParticleFilter<EquationModel>) {
    let model = build(&format!(
        "parameters.level: normal(0, 1) | initial.x: 0 | motion.equations: x = x
         | sensors.gauge.equations: y ~ normal(x + level, {noise})"
    ));
    let filter = particles(&model, 2000).seed(seed).build().unwrap();
    (model, filter)
}

#[test]
fn a_parameter_has_its_conjugate_posterior() {
    let (readings, noise) = (400.0, 2.0);
    let precision = 1.0 + readings / (noise * noise);
    let runs: Vec<[f64; 2]> = (0..40)
        .map(|seed| {
            let ((model, mut filter), mut generator) =
                (constant(noise, seed), Generator::new(seed));
            let (level, mut total) = (generator.normal(), 0.0);
            for _ in 0..readings as usize {
                let value = level + noise * generator.normal();
                total += value;
                filter.update(&gauge(&model, value)).unwrap();
            }
            let (estimate, exact) = (filter.estimate(), total / (noise * noise) / precision);
            [estimate.mean()[1] - exact, estimate.sd(1)].map(|value| value * precision.sqrt())
        })
        .collect();
    assert_mean(runs.iter().map(|run| run[0]), 0.0, 0.03, "the mean's error, in exact deviations");
    assert_mean(runs.iter().map(|run| run[1]), 1.0, 0.03, "the ratio of deviations");
}

#[test]
fn a_reading_that_few_particles_survive_does_not_freeze_a_parameter() {
    for seed in 0..20 {
        let (model, mut filter) = constant(0.1, seed);
        assert!(filter.update(&gauge(&model, 8.0)).unwrap().ess < 3.0);
        // The exact posterior's, at least.
        assert!(filter.estimate().sd(1) > 0.1 / 1.01f64.sqrt());
    }
}

#[test]
fn a_misled_parameter_reaches_its_value() {
    // After 100 readings of 0 and 900 of 2, the exact mean is 20 of its early deviations away.
    for seed in 0..20 {
        let (model, mut filter) = constant(1.0, seed);
        for reading in 0..1000 {
            filter.update(&gauge(&model, if reading < 100 { 0.0 } else { 2.0 })).unwrap();
        }
        // Widening forgets readings, so it may only move the mean on from there towards 2.
        let (mean, sd) = (filter.estimate().mean()[1], 1001f64.powf(-0.5));
        assert!((1800.0 / 1001.0 - sd..2.0 + sd).contains(&mean), "{mean}");
    }
}

#[test]
fn jitter_keeps_a_state_in_the_range_of_its_equations() {
    for (start, motion, high) in [
        ("gamma(2, 1)", "x * exp(normal(0, size))", f64::INFINITY),
        ("beta(1, 1)", "1 / (1 + exp(-normal(log(x / (1 - x)), size)))", 1.0),
    ] {
        let model = build(&format!(
            "parameters.size: uniform(0.5, 1) | initial.x: {start} | motion.step: 1
             | motion.equations: x = {motion} | sensors.gauge.equations: y ~ poisson(x)"
        ));
        let mut filter = particles(&model, 1000).build().unwrap();
        for step in 0..60 {
            filter.step(1.0, &Default::default(), &gauge(&model, f64::from(step % 7 / 6))).unwrap();
            assert!(states(&filter).iter().all(|state| (0.0..=high).contains(&state[0])));
        }
    }
}
