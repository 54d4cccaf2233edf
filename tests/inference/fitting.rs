//! Each way of fitting against a posterior found by quadrature.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use motes::fit::{Fit, Method, Parameter};
use motes::{EquationModel, Error, Recording};

use crate::kalman::record;
use crate::support::*;

const LOG: [(f64, Option<f64>); 8] = [
    (0.0, Some(0.3)),
    (1.0, Some(2.1)),
    (0.5, Some(0.4)),
    (2.0, None),
    (0.3, Some(4.0)),
    (1.5, Some(1.2)),
    (0.7, Some(2.9)),
    (3.0, Some(-1.5)),
];

/// A walk with an unknown step size. With `raw`, only particles can score its readings.
fn wandering(raw: bool) -> Fit<'static, EquationModel> {
    let statement = if raw { "y ~ log_density(-(y - x)^2 / 1.28)" } else { "y ~ normal(x, 0.8)" };
    let base =
        define("initial.x: normal(0, 1) | motion.equations: x = x + size * normal(0, sqrt(dt))")
            .set("sensors.gauge.equations", statement);
    let model = move |values: &[f64]| base.clone().set("parameters.size", values[0]).build();
    Fit::new(&[("size", "log_normal(0, 0.7)")], model).unwrap()
}

fn logs() -> [Recording<motes::equations::Control, motes::Reading>; 1] {
    [record(&walk(1.0, 1.0, 1.0), &LOG)]
}

/// The posterior mean and standard deviation under a prior of `log_normal(0, 0.7)`.
fn quadrature(log_likelihood: impl Fn(f64) -> f64) -> [f64; 2] {
    let moment = |power| {
        let term = |z: f64| {
            (0.7 * z).exp().powi(power) * (log_likelihood((0.7 * z).exp()) - 0.5 * z * z).exp()
        };
        (-700..700).map(|index| term(f64::from(index) / 100.0)).sum::<f64>()
    };
    let mean = moment(1) / moment(0);
    [mean, (moment(2) / moment(0) - mean * mean).sqrt()]
}

fn exact() -> [f64; 2] {
    quadrature(|size| {
        let (mut mean, mut variance, mut total) = (0.0, 1.0, 0.0);
        for (dt, value) in LOG {
            variance += size * size * dt;
            let Some(value) = value else { continue };
            total += normal(value - mean, (variance + 0.64).sqrt());
            let gain = variance / (variance + 0.64);
            (mean, variance) = (mean + gain * (value - mean), variance * (1.0 - gain));
        }
        total
    })
}

#[track_caller]
fn assert_found(found: &Parameter, [mean, sd]: [f64; 2]) {
    assert!(found.ess > 400.0, "only {} effective draws", found.ess);
    let error = sd / found.ess.sqrt();
    assert_near(found.mean, mean, TOLERANCE * error, "the mean");
    // This allows for a kurtosis of up to 5.
    assert_near(found.sd, sd, TOLERANCE * error, "the spread");
}

#[test]
fn the_default_and_the_quick_fit_are_right_on_either_likelihood() {
    for (raw, method) in
        [false, true].into_iter().flat_map(|raw| [(raw, Method::Smc), (raw, Method::Quick)])
    {
        let fit =
            if method == Method::Smc { wandering(raw) } else { wandering(raw).method(method) };
        let posterior = fit.run(&logs()).unwrap();
        assert_eq!((posterior.method, posterior.particles.is_some()), (method, raw));
        assert!(posterior.converged && posterior.parameters[0].determined);
        assert_found(&posterior.parameters[0], exact());
    }
}

#[test]
fn the_chains_are_right() {
    for (method, count) in [(Method::Pmmh, 200), (Method::Gibbs, 4)] {
        let posterior =
            wandering(false).method(method).particles(count).chains(4, 4000).run(&logs()).unwrap();
        assert_eq!(posterior.method, method);
        assert_found(&posterior.parameters[0], exact());
    }
}

#[test]
fn particle_gibbs_weighs_counts_that_were_scaled_and_shifted() {
    let base = define(
        "initial.x: 0.3 | motion.equations: x = x + 0.1 * poisson(rate * dt)
         | sensors.gauge.equations: y ~ normal(x, 0.1)",
    );
    let model = |values: &[f64]| base.clone().set("parameters.rate", values[0]).build();
    let log = record(&model(&[1.0]).unwrap(), &[(1.0, None), (2.0, Some(0.9))]);
    let fit = Fit::new(&[("rate", "log_normal(0, 0.7)")], model).unwrap().method(Method::Gibbs);
    let exact = quadrature(|rate| {
        let (mut chance, mut total) = ((-3.0 * rate).exp(), 0.0);
        for count in (0..30).map(f64::from) {
            total += chance * normal(0.6 - 0.1 * count, 0.1).exp();
            chance *= 3.0 * rate / (count + 1.0);
        }
        total.ln()
    });
    assert_found(&fit.chains(4, 1500).run(&[log]).unwrap().parameters[0], exact);
}

/// A gauge that reads `expression` of the parameters `a` and `b`, once at time 3.
fn reading(expression: &str, noise: &str, value: f64) -> motes::fit::Posterior {
    let base = define("initial.x: 0 | motion.equations: x = x");
    let base = base.set("sensors.gauge.equations", format!("mean = x + {expression}; y ~ {noise}"));
    let model = |values: &[f64]| {
        base.clone().set("parameters.a", values[0]).set("parameters.b", values[1]).build()
    };
    let mut log = Recording::new(3.0);
    log.update(gauge(&model(&[0.0; 2]).unwrap(), value));
    Fit::new(&[("a", "normal(0, 1)"), ("b", "normal(0, 1)")], model)
        .unwrap()
        .particles(8)
        .run(&[log])
        .unwrap()
}

#[test]
fn what_the_log_does_not_determine_is_named() {
    let posterior = reading("a + 0 * b", "normal(mean, 0.1)", 1.0);
    assert_eq!(
        posterior.parameters.iter().map(|found| found.determined).collect::<Vec<_>>(),
        [true, false]
    );
    assert!(posterior.notes.iter().any(|note| note.contains("hardly determines `b`")));
    let notes = reading("a + b", "normal(mean, 0.05)", 1.0).notes;
    assert!(notes.iter().any(|note| note.contains("`a` and `b` only together")), "{notes:?}");
}

#[test]
fn a_fit_starts_at_the_time_of_its_recording() {
    for noise in ["normal(mean, 1)", "log_density(-(y - mean)^2 / 2)"] {
        assert_found(&reading("a + 0 * b + t", noise, 5.0).parameters[0], [1.0, 0.5f64.sqrt()]);
    }
}

#[test]
fn a_start_at_zero_likelihood_is_left_or_explained() {
    let base = define(
        "initial.x: 0 | motion.equations: x = x | sensors.gauge.equations: y ~ log_density(ln(abs(y - x - a) < 0.5))",
    );
    let model = |values: &[f64]| base.clone().set("parameters.a", values[0]).build();
    let fit =
        Fit::new(&[("a", "uniform(-3, 3)")], model).unwrap().method(Method::Pmmh).particles(8);
    let log = |value| [record(&model(&[0.0]).unwrap(), &[(0.0, Some(value))])];
    assert_found(&fit.run(&log(2.0)).unwrap().parameters[0], [2.0, 12f64.sqrt().recip()]);
    assert!(
        matches!(fit.run(&log(9.0)), Err(Error::Unsupported(text)) if text.contains("impossible"))
    );
}

#[test]
fn too_noisy_a_likelihood_is_reported_with_the_particles_needed() {
    let posterior =
        wandering(true).method(Method::Pmmh).particles(2).chains(2, 200).run(&logs()).unwrap();
    assert!(
        !posterior.converged && posterior.notes[0].contains("are needed"),
        "{:?}",
        posterior.notes
    );
}

#[test]
fn an_interrupted_fit_returns_what_it_had() {
    for (method, phase, calls) in [
        (Method::Quick, "weighing draws", 5),
        (Method::Pmmh, "sampling", 1600),
        (Method::Gibbs, "sampling", 1600),
    ] {
        let count = AtomicUsize::new(0);
        let progress = |now: &str, _| now != phase || count.fetch_add(1, Relaxed) < calls;
        let posterior = wandering(false)
            .method(method)
            .particles(100)
            .progress(&progress)
            .run(&logs())
            .unwrap();
        assert!(posterior.interrupted && !posterior.converged && posterior.method == method);
        let [low, high] = posterior.parameters[0].interval;
        assert!((low..high).contains(&exact()[0]), "{method:?}: from {low} to {high}");
    }
}

#[test]
fn threads_do_not_change_a_fit() {
    for method in [Method::Quick, Method::Pmmh, Method::Gibbs] {
        let [one, two] = [1, 2].map(|threads| {
            wandering(true)
                .method(method)
                .particles(50)
                .chains(3, 100)
                .threads(threads)
                .run(&logs())
                .unwrap()
        });
        assert!(one == two, "{method:?}");
    }
}

#[test]
fn a_fit_needs_a_log_and_a_distribution() {
    assert!(matches!(wandering(false).run(&[]), Err(Error::InvalidArgument { .. })));
    assert!(Fit::new(&[("size", "3")], |_| Ok(walk(1.0, 1.0, 1.0))).is_err());
}

/// Fits `value`, which a gauge reads through this expression once a second with a standard deviation of 0.5.
fn fit_curve(prior: &str, curve: &str, readings: &[f64]) -> motes::fit::Posterior {
    let base = define("initial.x: 0 | motion.equations: x = x")
        .set("sensors.gauge.equations", format!("y ~ normal(x + {curve}, 0.5)"));
    let model = move |values: &[f64]| base.clone().set("parameters.value", values[0]).build();
    let log: Vec<_> = readings.iter().map(|&reading| (1.0, Some(reading))).collect();
    let logs = [record(&walk(1.0, 1.0, 1.0), &log)];
    Fit::new(&[("value", prior)], model).unwrap().method(Method::Quick).run(&logs).unwrap()
}

#[test]
fn the_highest_of_many_peaks_is_found() {
    for frequency in [0.4, 1.9, 2.7] {
        let readings: Vec<_> = (1..=30).map(|time| (frequency * f64::from(time)).sin()).collect();
        let posterior = fit_curve("uniform(0.1, 3)", "sin(value * t)", &readings);
        // With readings free of noise the peak is at the truth, and the others are over 0.1 away.
        let Parameter { mean, sd, .. } = posterior.parameters[0];
        assert!(posterior.converged && (mean - frequency).abs() < 0.3 * sd, "{mean} ± {sd}");
        assert_near(posterior.log_likelihood, 30.0 * normal(0.0, 0.5), 0.3, "the peak's height");
    }
}

#[test]
fn a_second_peak_is_named_unless_it_has_the_same_values() {
    let posterior = fit_curve("normal(0.2, 2)", "value^2", &[4.0; 10]);
    assert!(
        !posterior.converged && posterior.notes[0].contains("second peak"),
        "{:?}",
        posterior.notes
    );
    assert!(fit_curve("abs(normal(0.01, 2))", "value", &[2.0; 10]).converged);
}
