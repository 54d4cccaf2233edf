//! Particles for the state at the end of a log, with the parameters' posterior spread.

use motes_core::cloud::Cloud;
use motes_core::error::{Error, Result};
use motes_core::filter::{Estimator, FilterBuilder, KalmanFilter, Recording, Settings};
use motes_core::math::lanes::BLOCK;
use motes_core::random::Key;
use motes_core::resample::{Resampler, Systematic};
use motes_models::equations::{Control, EquationModel, Reading};

use super::{Fit, Posterior};

/// The particles that each draw of the parameters adds.
const SHARE: usize = 64;
/// About how many steps of one particle all the filtering may take.
const BUDGET: usize = 400_000_000;

/// The log as it is at these values of the parameters.
type LogAt<'a> = &'a (dyn Fn(&[f64]) -> Result<Recording<Control, Reading>> + Sync);

/// Filters the log again at each of some hundreds of draws. The parameters follow the states.
pub(crate) fn last_cloud(
    fit: &Fit<EquationModel>,
    posterior: &Posterior,
    recording: LogAt,
    stages: usize,
) -> Result<Cloud> {
    let all: Vec<_> =
        posterior.parameters.iter().map(|parameter| parameter.draws.concat()).collect();
    // A filter's cloud is biased by about the variance of its likelihood, so this has more than the fit's.
    let particles = posterior
        .particles
        .map_or(fit.settings.particles, |particles| (4 * particles).max(fit.settings.particles));
    let count = (BUDGET / stages.saturating_mul(posterior.particles.map_or(50, |_| particles)))
        .clamp(40, 1000);
    let done = std::sync::atomic::AtomicUsize::new(0);
    let part = |draw: usize| {
        if !(fit.progress)(
            "forecasting",
            done.fetch_add(1, std::sync::atomic::Ordering::Relaxed) as f64 / count as f64,
        ) {
            return Err(Error::Interrupted);
        }
        let values: Vec<_> =
            all.iter().map(|draws| draws[(2 * draw + 1) * draws.len() / (2 * count)]).collect();
        let (model, recording) = ((fit.build)(&values)?, recording(&values)?);
        let mut generator = Key::new(fit.settings.seed).with(4).with(draw as u64).generator();
        let gaussian = KalmanFilter::finding_start(model.clone(), recording.start());
        let mut estimator = match gaussian.ok().filter(|_| posterior.particles.is_none()) {
            Some(filter) => Estimator::Kalman(filter.into()),
            None => {
                let (seed, start) = (generator.bits(), recording.start());
                let settings = Settings {
                    particles,
                    seed,
                    start,
                    threads: 1,
                    ranks: false,
                    ..fit.settings.clone()
                };
                Estimator::Particle(
                    FilterBuilder { model, settings, proposal: None }.build()?.into(),
                )
            }
        };
        recording.stages.iter().try_for_each(|stage| estimator.take(stage).map(drop))?;
        let cloud = estimator.cloud(SHARE, &mut generator)?;
        let (mut weights, mut chosen) = (vec![0.0; cloud.len()], [0; SHARE]);
        cloud.copy_weights(&mut weights);
        Systematic.resample(&weights, &mut || generator.uniform(), &mut chosen);
        let state = |particle: u32| {
            let own = (0..cloud.states(0).len())
                .map(|index| cloud.particle(particle as usize).component(index));
            own.chain(values.iter().copied()).collect::<Vec<_>>()
        };
        Ok(chosen.map(state))
    };
    let particles = crate::parallel::map(fit.threads, count, &part)?.concat();
    let mut cloud = Cloud::with_capacity(particles[0].len(), particles.len())?;
    cloud.rewrite(None, &mut |block| {
        for (lane, state) in particles[block.index * BLOCK..][..block.len].iter().enumerate() {
            block.states.iter_mut().zip(state).for_each(|(column, &value)| column[lane] = value);
        }
    })?;
    Ok(cloud)
}
