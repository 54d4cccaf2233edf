//! Short ways to make models and to look inside them.

use motes::{EquationModel, Error, Model, ModelBuilder, ModelError, ParticleFilter, Tracker};

pub use crate::common::*;

pub const SECOND: i64 = 1_000_000_000;

/// One `key: value` for each part between bars.
pub fn define(settings: &str) -> ModelBuilder {
    settings.split(" | ").fold(EquationModel::builder(), |builder, setting| {
        let (key, value) = setting.split_once(':').unwrap();
        builder.set(key.trim(), value.trim())
    })
}

#[track_caller]
pub fn build(settings: &str) -> EquationModel {
    define(settings).build().unwrap()
}

#[track_caller]
pub fn mistake(builder: ModelBuilder) -> ModelError {
    match builder.build() {
        Err(Error::Model(error)) => *error,
        other => panic!("expected a mistake, got {:?}", other.map(drop)),
    }
}

/// A random walk `x` from about zero, which `gauge` reads as `y`. The arguments are variances.
pub fn walk(initial: f64, process: f64, sensor: f64) -> EquationModel {
    build(&format!(
        "initial.x: normal(0, sqrt({initial})) | motion.equations: x = normal(x, sqrt({process} * dt))
         | sensors.gauge.equations: y ~ normal(x, sqrt({sensor}))"
    ))
}

pub fn gauge(model: &EquationModel, value: f64) -> motes::Reading {
    model.scan("gauge", &[value]).unwrap()
}

/// Plain particles, since most of these models are linear and would otherwise get Kalman's answer.
pub fn particles(model: &EquationModel, count: usize) -> motes::FilterBuilder<EquationModel> {
    ParticleFilter::builder(model.clone()).particles(count).marginalise(false)
}

/// Each particle's state.
pub fn states(filter: &ParticleFilter<EquationModel>) -> Vec<Vec<f64>> {
    let size = filter.components().len();
    let state =
        |particle: motes::filter::Particle| (0..size).map(|i| particle.component(i)).collect();
    filter.cloud().particles().map(state).collect()
}

/// The log-density of a reading, for a model whose first state is certain.
#[track_caller]
pub fn score(model: &EquationModel, reading: &motes::Reading) -> f64 {
    particles(model, 9).build().unwrap().update(reading).unwrap().log_likelihood
}

pub fn normal(miss: f64, sd: f64) -> f64 {
    -0.5 * (miss / sd).powi(2) - (sd * std::f64::consts::TAU.sqrt()).ln()
}

/// Every bit of a tracker's belief.
pub fn bits<M: Model>(tracker: &mut Tracker<M>) -> Vec<u64> {
    let mut bits = tracker.filter().map(fingerprint).unwrap_or_default();
    bits.extend([tracker.log_likelihood().to_bits(), tracker.time().unwrap_or(-1) as u64]);
    let estimate = tracker.estimate();
    bits.extend(estimate.mean().iter().chain(estimate.covariance()).map(|value| value.to_bits()));
    bits
}

pub fn pick(generator: &mut motes::Generator, count: usize) -> usize {
    (generator.uniform() * count as f64) as usize
}
