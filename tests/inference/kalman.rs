//! A constant-velocity track with uneven steps, and its exact filter and smoother.

use motes::equations::Control;
use motes::nalgebra::{Matrix2, Vector2};
use motes::{EquationModel, Reading, Recording};

use crate::support::*;

pub type Moments = (Vector2<f64>, Matrix2<f64>);

/// Each step, and the reading at its end.
pub const LOG: [(f64, Option<f64>); 7] = [
    (0.0, Some(0.5)),
    (0.4, Some(1.9)),
    (2.0, None),
    (0.7, Some(3.0)),
    (1.5, Some(6.5)),
    (0.3, Some(5.8)),
    (1.1, Some(7.0)),
];

pub fn model() -> EquationModel {
    build(
        "motion.model: constant_velocity | motion.dimensions: 1 | motion.noise: 0.8 | initial.x: normal(1, 2)
         | initial.vx: normal(0.5, 0.7) | sensors.gauge.model: position | sensors.gauge.noise: 1.5",
    )
}

pub fn record(model: &EquationModel, log: &[(f64, Option<f64>)]) -> Recording<Control, Reading> {
    let mut recording = Recording::new(0.0);
    for &(dt, value) in log {
        recording.predict(dt, model.control(&[]).unwrap());
        value.into_iter().for_each(|value| recording.update(gauge(model, value)));
    }
    recording
}

fn transition(dt: f64) -> Matrix2<f64> {
    Matrix2::new(1.0, dt, 0.0, 1.0)
}

fn predict((mean, covariance): Moments, dt: f64) -> Moments {
    let noise = 0.64 * Matrix2::new(dt.powi(3) / 3.0, dt * dt / 2.0, dt * dt / 2.0, dt);
    (transition(dt) * mean, transition(dt) * covariance * transition(dt).transpose() + noise)
}

/// With the log-likelihood.
pub fn filtered(log: &[(f64, Option<f64>)]) -> (Vec<Moments>, f64) {
    let (mut now, mut total) = ((Vector2::new(1.0, 0.5), Matrix2::new(4.0, 0.0, 0.0, 0.49)), 0.0);
    let step = |&(dt, value): &(f64, Option<f64>)| {
        now = predict(now, dt);
        if let Some(value) = value {
            let (miss, variance) = (value - now.0[0], now.1[0] + 2.25);
            let gain = now.1.column(0) / variance;
            now = (now.0 + gain * miss, now.1 - gain * gain.transpose() * variance);
            total += normal(miss, variance.sqrt());
        }
        now
    };
    (log.iter().map(step).collect(), total)
}

/// With each state's covariance with the next.
pub fn smoothed(log: &[(f64, Option<f64>)]) -> (Vec<Moments>, Vec<Matrix2<f64>>) {
    let (mut all, mut links) = (filtered(log).0, Vec::new());
    for index in (0..log.len() - 1).rev() {
        let (dt, now, next) = (log[index + 1].0, all[index], all[index + 1]);
        let ahead = predict(now, dt);
        let gain = now.1 * transition(dt).transpose() * ahead.1.try_inverse().unwrap();
        all[index] = (
            now.0 + gain * (next.0 - ahead.0),
            now.1 + gain * (next.1 - ahead.1) * gain.transpose(),
        );
        links.insert(0, gain * next.1);
    }
    (all, links)
}

#[track_caller]
pub fn assert_equal(estimate: &motes::Estimate, (mean, covariance): &Moments) {
    let got = estimate.mean().iter().chain(estimate.covariance());
    got.zip(mean.iter().chain(covariance))
        .for_each(|(got, exact)| assert_near(*got, *exact, 1e-9, "a moment"));
}
