//! Whether the odometry is far better than its `noise` says, by the ratio of two likelihoods.
//!
//! Where one step of motion is much smaller than the readings' noise, the residuals of a short log
//! hardly show this. The likelihood ratio is the most powerful test there is (Neyman and Pearson,
//! 1933), so the tape is filtered twice: with the model's motion noise, and with a third of it.

use super::estimator::Estimator;
use super::recording::Recording;
use crate::equations::{Control, EquationModel, Reading};
use crate::filter::{ParticleFilter, UnscentedFilter};

const SHARE: f64 = 1.0 / 3.0;
const PARTICLES: usize = 1000;
const MOST_STAGES: usize = 6000;

/// How much likelier the tape is with less motion noise, as a logarithm; none if no Gaussian can follow it.
pub(super) fn evidence_for_less(
    model: &EquationModel,
    recording: &Recording<Control, Reading>,
) -> Option<f64> {
    let (first, start) = match UnscentedFilter::starting_at(model.clone(), recording.start()) {
        Ok(filter) => (0, (filter.estimate().clone(), recording.start())),
        Err(_) => {
            let builder = ParticleFilter::builder(model.clone()).particles(PARTICLES);
            let filter = builder.start_time(recording.start()).build().ok()?;
            let (last, estimate) =
                Estimator::Particle(filter.into()).hand_over(recording).ok()??;
            (last + 1, (estimate, recording.stages[last].time))
        }
    };
    let log_likelihood = |share: f64| {
        let mut filter =
            UnscentedFilter::resuming(model.clone(), Some(start.0.clone()), start.1).ok()?;
        filter.scale_noise(share);
        let mut estimator = Estimator::Unscented(filter.into());
        for stage in recording.stages[first..].iter().take(MOST_STAGES) {
            estimator.take(stage).ok()?;
        }
        Some(estimator.log_likelihood())
    };
    Some(log_likelihood(SHARE)? - log_likelihood(1.0)?)
}
