//! Many exact likelihoods in one pass, for a model that is linear and Gaussian once its parameters are known.
//!
//! Each particle holds one set of parameters and a Kalman filter for all the rest. With no resampling, its weight at the end is
//! its likelihood.

use motes_core::error::Result;
use motes_core::filter::marginal::Request;
use motes_core::filter::{Estimator, FilterBuilder, Recording, Settings, split};
use motes_core::model::Kind;
use motes_models::equations::{Control, EquationModel, Reading};

pub(crate) struct Batch<'a> {
    model: &'a EquationModel,
    settings: Settings,
    recordings: &'a [Recording<Control, Reading>],
}

impl<'a> Batch<'a> {
    /// None if some state has to be sampled, or a gate would make one particle's readings depend on the others.
    #[cfg_attr(not(feature = "scenario"), allow(dead_code))]
    pub(crate) fn new(
        model: &'a EquationModel,
        recordings: &'a [Recording<Control, Reading>],
    ) -> Option<Self> {
        let description = &model.0.description;
        let states: Vec<_> = (0..description.dimension())
            .filter(|&index| description.components[index].kind() != Kind::Parameter)
            .collect();
        let settings = Settings {
            threshold: 0.0,
            bandwidth: Some(0.0),
            tempering: false,
            patience: Some(f64::INFINITY),
            marginalise: Request::Only(states.clone()),
            ranks: false,
            ..Settings::default()
        };
        let marginal = split(description, Some(model), &settings, false).ok()?.1?;
        let is_plain = !description.starts_unknown
            && !description.maps
            && description.sensors.iter().all(|sensor| sensor.gate.is_none());
        (is_plain && states.iter().all(|&state| marginal.description.is_marginalised(state)))
            .then_some(Self { model, settings, recordings })
    }

    /// For each point in the parameters' noise.
    pub(crate) fn log_likelihoods(&self, points: &[Vec<f64>]) -> Result<Vec<f64>> {
        let mut totals = vec![0.0; points.len()];
        for recording in self.recordings {
            let settings = Settings {
                particles: points.len(),
                start: recording.start(),
                ..self.settings.clone()
            };
            let mut filter =
                FilterBuilder { model: self.model.clone(), settings, proposal: None }.build()?;
            filter.start_from(points)?;
            let mut estimator = Estimator::Particle(filter.into());
            recording.stages.iter().try_for_each(|stage| estimator.take(stage).map(drop))?;
            let shared = estimator.log_likelihood() + (points.len() as f64).ln();
            let particles =
                estimator.particles().into_iter().flat_map(|filter| filter.own_cloud().particles());
            totals
                .iter_mut()
                .zip(particles)
                .for_each(|(total, particle)| *total += shared + particle.log_weight());
        }
        Ok(totals)
    }
}
