//! Whether the odometry is far better than its `noise` says, by the ratio of two likelihoods.
//!
//! Where one step of motion is much smaller than the readings' noise, the residuals of a short log
//! hardly show this. The likelihood ratio is the most powerful test there is (Neyman and Pearson,
//! 1933), so the tape is filtered twice: with the model's motion noise, and with a third of it.

use motes_core::filter::{Estimator, KalmanFilter, ParticleFilter, Recording};
use motes_models::equations::{Control, EquationModel, Reading};

const SHARE: f64 = 1.0 / 3.0;
const PARTICLES: usize = 1000;
const MOST_STAGES: usize = 6000;

/// How much likelier the tape is with less motion noise, as a logarithm; none if no Gaussian can follow it.
pub(crate) fn evidence_for_less(
    model: &EquationModel,
    recording: &Recording<Control, Reading>,
) -> Option<f64> {
    let (first, start) = match KalmanFilter::starting_at(model.clone(), recording.start()) {
        Ok(filter) => (0, (filter.estimate().clone(), recording.start())),
        Err(_) => {
            let builder = ParticleFilter::builder(model.clone())
                .marginalise(model.0.description.maps)
                .particles(PARTICLES);
            let filter = builder.start_time(recording.start()).build().ok()?;
            let (last, estimate) =
                Estimator::Particle(filter.into()).hand_over(recording).ok()??;
            (last + 1, (estimate, recording.stages[last].time))
        }
    };
    let log_likelihood = |share: f64| {
        let mut filter =
            KalmanFilter::resuming(model.clone(), Some(start.0.clone()), start.1).ok()?;
        filter.scale_noise(share);
        let mut estimator = Estimator::Kalman(filter.into());
        for stage in recording.stages[first..].iter().take(MOST_STAGES) {
            estimator.take(stage).ok()?;
        }
        Some(estimator.log_likelihood())
    };
    Some(log_likelihood(SHARE)? - log_likelihood(1.0)?)
}
