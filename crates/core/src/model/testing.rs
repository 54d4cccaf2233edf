//! A model for the unit tests.

use super::{Noise, StateSpaceModel, Step};
use crate::math::{normal_log_density, sqrt};

/// A random walk with unit variance a second, read with normal noise.
pub(crate) struct Walk {
    pub(crate) first_sd: f64,
    pub(crate) noise: f64,
}

impl StateSpaceModel for Walk {
    type State = [f64; 1];
    type Input = ();
    type Observation = f64;

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 1] {
        [self.first_sd * noise.normal()]
    }

    fn sample_transition(&self, [x]: &[f64; 1], step: &Step<()>, noise: &mut Noise) -> [f64; 1] {
        [x + sqrt(step.dt) * noise.normal()]
    }

    fn observation_log_density(&self, [x]: &[f64; 1], reading: &f64) -> f64 {
        normal_log_density(*reading, *x, self.noise)
    }

    fn transition_log_density(
        &self,
        from: &[f64; 1],
        to: &[f64; 1],
        step: &Step<()>,
    ) -> Option<f64> {
        Some(normal_log_density(to[0], from[0], sqrt(step.dt)))
    }
}
