//! Weights, time steps and the summaries of a cloud.

use std::f64::consts::PI;

use motes_core::filter::Outcome;
use motes_core::math::{normal_log_density, wrapped_normal_log_density};
use motes_core::{Kind, ParticleFilter, SensorInfo};

use crate::support::{
    PROPOSALS, RESAMPLERS, TOLERANCE, Walk, assert_near, assert_posterior, assert_share,
    weight_rounding, weights,
};

#[test]
fn resampling_resets_the_weights() {
    let scores = std::array::from_fn(|index| if index < 500 { 0.2f64.ln() } else { 0.8f64.ln() });
    for scheme in RESAMPLERS {
        // Once when asked to, and once as the cloud next moves.
        for threshold in [0.0, 1.0] {
            let builder = Walk::tabulated::<1000>(&[scores]).resample_below(threshold);
            let mut filter = builder.resampler(scheme).build().unwrap();
            filter.update(&0.0).unwrap();
            if threshold == 0.0 { filter.resample() } else { filter.predict(1.0, &0.0) }.unwrap();
            assert!(weights(&filter).iter().all(|weight| (weight - 1e-3).abs() < 1e-15));
            let upper =
                filter.cloud().particles().filter(|particle| particle.component(0) >= 500.0);
            assert_share(upper.count() as f64 / 1000.0, 0.8, 1000, scheme.0);
        }
    }
}

#[test]
fn tiny_likelihoods_do_not_underflow() {
    let mut filter = Walk::tabulated(&[[-2000.0, -2002.0]]).build().unwrap();
    let report = filter.update(&0.0).unwrap();
    assert_near(weights(&filter)[0], 0.880797, 1e-6, "weight");
    assert_near(filter.mean()[0], 0.119203, 1e-6, "mean");
    assert_near(report.log_likelihood + 2f64.ln(), -1999.873072, 1e-6, "log-sum");
}

#[test]
fn a_particle_is_not_lost_to_underflow() {
    let mut filter = Walk::tabulated(&[[0.0, -900.0], [-900.0, 0.0]]).build().unwrap();
    filter.update(&0.0).unwrap();
    filter.predict(1.0, &0.0).unwrap();
    filter.update(&1.0).unwrap();
    weights(&filter).iter().for_each(|&weight| assert_near(weight, 0.5, 1e-12, "weight"));
}

#[test]
fn the_likelihood_is_right_without_resampling() {
    let mut filter = Walk::tabulated(&[[0.9f64.ln(), 0.1f64.ln()]]).build().unwrap();
    filter.step(1.0, &0.0, &0.0).unwrap();
    let report = filter.step(1.0, &0.0, &0.0).unwrap();
    assert_near(
        filter.log_likelihood(),
        0.41f64.ln(),
        2.0 * weight_rounding(81f64.ln()),
        "log-likelihood",
    );
    assert_near(weights(&filter)[0], 81.0 / 82.0, weight_rounding(81f64.ln()), "weight");
    assert_near(report.ess, 82.0 * 82.0 / 6562.0, weight_rounding(81f64.ln()), "ESS");
}

#[test]
fn blocks_of_very_different_weight_are_joined_exactly() {
    let scores: [f64; 700] = std::array::from_fn(|index| match index {
        256..512 => f64::NEG_INFINITY,
        _ => -5000.0 + 0.01 * index as f64,
    });
    let mut filter = Walk::tabulated(&[scores]).build().unwrap();
    filter.update(&0.0).unwrap();
    let total: f64 = scores.iter().map(|score| (score + 5000.0).exp()).sum();
    for (weight, score) in weights(&filter).into_iter().zip(scores) {
        let exact = (score + 5000.0).exp() / total;
        assert_near(weight, exact, exact * weight_rounding(0.01 * 256.0), "weight");
    }
}

#[test]
fn a_missing_reading_is_a_prediction_alone() {
    for aim in PROPOSALS {
        let run = |seed| {
            let builder = aim.builder(Walk::normal(2.0, 1.0, 1.0)).particles(5000).seed(seed);
            let mut filter = builder.build().unwrap();
            filter.update(&0.0).unwrap();
            filter.predict(1.0, &0.0).unwrap();
            filter.step(1.0, &0.0, &5.0).unwrap();
            filter.step(1.0, &0.0, &5.0).unwrap();
            filter
        };
        assert_posterior(run, [4.5, 0.633333, -8.207414], &format!("{aim:?}"));
    }
}

#[test]
fn nothing_moves_between_readings_of_one_time() {
    for aim in PROPOSALS {
        let run = |seed| {
            let mut filter = aim.builder(Walk::normal(2.0, 50.0, 1.0)).seed(seed).build().unwrap();
            filter.step(0.0, &7.0, &1.0).unwrap();
            filter.predict(0.0, &7.0).unwrap();
            filter.update(&1.0).unwrap();
            filter
        };
        let log_likelihood = normal_log_density(1.0, 0.0, 3f64.sqrt())
            + normal_log_density(1.0, 2.0 / 3.0, (5f64 / 3.0).sqrt());
        assert_posterior(run, [0.8, 0.4, log_likelihood], &format!("{aim:?}"));
    }
}

#[test]
fn variance_survives_a_large_offset() {
    let model = Walk::normal(1.0, 1.0, 1.0).starting_at(&[1e9 - 1.0, 1e9 + 1.0]);
    let mut filter = ParticleFilter::builder(model).build().unwrap();
    assert_near(filter.estimate().covariance()[0], 1.0, 1e-9, "variance");
}

#[test]
fn angles_are_averaged_and_gated_on_the_circle() {
    let heading = |states: &[f64]| {
        let (kind, sensor) = (Kind::Angle, SensorInfo::new("compass").gate(3.0));
        let model = Walk { kind, sensor, ..Walk::normal(1.0, 0.0, 1e-4) }
            .starting_at(states)
            .scored(|state, reading| wrapped_normal_log_density(reading, state, 0.01));
        ParticleFilter::builder(model).build().unwrap()
    };
    let mut filter = heading(&[PI - 0.01, 0.01 - PI]);
    assert_near(filter.mean()[0].abs(), PI, 1e-12, "mean");
    assert_near(filter.estimate().covariance()[0], 1e-4, 1e-12, "variance");
    assert_near(filter.quantile(0, 0.25).unwrap(), PI - 0.01, 1e-12, "lower quartile");
    assert_near(filter.quantile(0, 0.75).unwrap(), 0.01 - PI, 1e-12, "upper quartile");

    let mut filter = heading(&[PI - 0.01]);
    let report = filter.update(&(0.01 - PI)).unwrap();
    assert_eq!((report.outcome, report.outlier), (Outcome::Fused, false));
    assert_near(report.residuals()[0].miss, 0.02, 1e-12, "residual");
    filter.predict(1.0, &0.5).unwrap();
    let turned = filter.cloud().particles().next().unwrap().component(0);
    assert_near(turned, 0.49 - PI, 1e-12, "wrapped after a step");
}

#[test]
fn quantiles_follow_the_weights() {
    let mut filter = Walk::tabulated(&[[0.0, 0.1, 0.6, 0.3, 0.0].map(f64::ln)]).build().unwrap();
    filter.update(&0.0).unwrap();
    let quantiles =
        [0.0, 0.09, 0.11, 0.69, 0.71, 1.0].map(|share| filter.quantile(0, share).unwrap());
    assert_eq!(quantiles, [1.0, 1.0, 2.0, 2.0, 3.0, 3.0]);
    for (component, share) in [(0, -0.1), (0, 1.1), (0, f64::NAN), (1, 0.5)] {
        assert!(filter.quantile(component, share).is_err());
    }
}

#[test]
fn residuals_are_those_of_the_prediction() {
    let mut filter = ParticleFilter::builder(Walk::normal(2.0, 0.5, 0.25)).build().unwrap();
    let residual = filter.step(3.5, &1.0, &4.0).unwrap().residuals()[0];
    // They come from a sample of 256 particles.
    assert_near(residual.miss, 3.0, TOLERANCE * 2.0 / 16.0, "miss");
    assert_near(residual.sd, 2.0, TOLERANCE * 2.0 / 512f64.sqrt(), "spread");
    assert_near(residual.noise_sd, 0.5, 1e-12, "noise");
}
