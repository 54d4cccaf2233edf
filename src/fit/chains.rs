//! The exact methods. Their chains walk in units of the Gaussian at the mode, so one step size suits
//! every direction.
//!
//! A particle filter's likelihood is noisy but unbiased, and that is enough for an exact chain. Andrieu,
//! Doucet and Holenstein (2010), "Particle Markov chain Monte Carlo methods".

use std::cell::RefCell;

use motes_core::error::{Error, Result};
use motes_core::model::Model;
use motes_core::random::{Generator, Key};
use motes_core::sampling::{Chain, Gibbs, Metropolis, RandomWalk, Schedule};
use motes_core::smooth::conditional::Path;

use super::likelihood::{Filter, Likelihood, log_prior};
use super::mode::Gaussian;
use super::{Method, Posterior};

/// Parameter moves for each new path: they cost far less than it does.
const MOVES: usize = 3;

/// Runs the chains in parallel. `walk` takes a start, a generator, and a call to make at each step.
fn run<M: Model>(
    likelihood: &Likelihood<M>,
    gaussian: &Gaussian,
    (method, earlier): (Method, Posterior),
    walk: impl Fn(Schedule, &[f64], &mut Generator, &dyn Fn() -> Result<()>) -> Result<Chain> + Sync,
) -> Result<Posterior> {
    let (fit, done) = (likelihood.fit, std::sync::atomic::AtomicUsize::new(0));
    let burn_in = (fit.draws / 4).max(100);
    let tick = || {
        let share = done.fetch_add(1, std::sync::atomic::Ordering::Relaxed) as f64
            / (fit.chains * (fit.draws + burn_in)) as f64;
        if (fit.progress)("sampling", share) { Ok(()) } else { Err(Error::Interrupted) }
    };
    let chain = |index: usize| {
        let mut generator = Key::new(fit.settings.seed).with(2).with(index as u64).generator();
        // Starts spread wider than the posterior let R-hat see chains that have not met.
        let start: Vec<_> = (0..fit.prior.draws).map(|_| 1.5 * generator.normal()).collect();
        let chain = walk(Schedule::new(fit.draws).burn_in(burn_in), &start, &mut generator, &tick)?;
        Ok(chain.draws().map(|offset| gaussian.at(offset)).collect::<Vec<_>>())
    };
    let mut chains = crate::parallel::map(fit.threads, fit.chains, &chain)?;
    let whole = chains.iter().all(|chain| chain.len() == fit.draws);
    let longest = chains.iter().map(Vec::len).max().unwrap_or(0);
    chains.retain(|chain| chain.len() >= (longest / 2).max(8));
    let Some(length) = chains.iter().map(Vec::len).min() else {
        return Ok(earlier.cut_short(
            "the chains had not begun, so these figures are from the Gaussian at the mode",
        ));
    };
    chains.iter_mut().for_each(|chain| chain.truncate(length));
    let posterior = Posterior {
        log_likelihood: earlier.log_likelihood,
        log_likelihood_se: earlier.log_likelihood_se,
        ..Posterior::new(fit, method, chains)
    };
    Ok(if whole {
        posterior
    } else {
        posterior.cut_short("these figures are from the draws so far")
    })
}

pub(super) fn pmmh<M: Model>(
    likelihood: &Likelihood<M>,
    gaussian: &Gaussian,
    earlier: Posterior,
) -> Result<Posterior> {
    let (particles, needed) = match likelihood.particles(&gaussian.along(&[])) {
        Err(Error::Interrupted) => {
            return Ok(earlier.cut_short(
                "the chains had not begun, so these figures are from the Gaussian at the mode",
            ));
        }
        other => other?,
    };
    let mut posterior =
        run(likelihood, gaussian, (Method::Pmmh, earlier), |schedule, start, generator, tick| {
            let mut labels = Generator::new(generator.bits());
            let mut target = |offset: &[f64]| {
                tick().and_then(|()| {
                    likelihood.log_posterior(
                        &gaussian.at(offset),
                        Filter::Particle(particles, labels.bits()),
                    )
                })
            };
            // A noisy likelihood refuses even the smallest step, so the usual rate would shrink it to nothing.
            Metropolis::new(RandomWalk, schedule)
                .scale(2.0 / (start.len() as f64).sqrt())
                .target_acceptance(0.15)
                .try_run(&mut target, start, generator)
        })?;
    posterior.particles = Some(particles);
    if needed > 3.0 * particles as f64 {
        posterior.converged = false;
        let advice = if needed.is_finite() {
            format!("about {:.0} are needed", needed)
        } else {
            "it is sometimes zero, so far more are needed".into()
        };
        posterior.notes.insert(0, format!("not converged: with {particles} particles the likelihood is too noisy for the chains to mix; {advice}"));
    }
    Ok(posterior)
}

pub(super) fn gibbs<M: Model>(
    likelihood: &Likelihood<M>,
    gaussian: &Gaussian,
    earlier: Posterior,
) -> Result<Posterior> {
    let description = &likelihood.model(&gaussian.along(&[]))?.description();
    if description.starts_unknown || description.maps {
        return Err(Error::Unsupported(
            "particle Gibbs needs a prior for the start, and no sensor that maps",
        ));
    }
    let particles = likelihood.fit.particles.unwrap_or(32).clamp(2, 256);
    let mut posterior =
        run(likelihood, gaussian, (Method::Gibbs, earlier), |schedule, start, generator, tick| {
            let paths = RefCell::new(vec![Path::default(); likelihood.recordings.len()]);
            let mut sampler = Gibbs::new(schedule).try_block(|offset, rng| {
                tick()?;
                let model = likelihood.model(&gaussian.at(offset))?;
                let mut paths = paths.borrow_mut();
                paths.iter_mut().zip(likelihood.recordings).try_for_each(|(path, recording)| {
                    path.redraw(&model, description, &recording.stages, particles, rng)?;
                    path.log_density(
                        &model,
                        description,
                        &recording.stages[..recording.stages.len().min(2)],
                    )
                    .map(drop)
                })
            });
            let conditional = |offset: &[f64]| {
                let (noise, paths) = (gaussian.at(offset), paths.borrow());
                let joint = |model: M| {
                    paths
                        .iter()
                        .zip(likelihood.recordings)
                        .map(|(path, recording)| {
                            path.log_density(&model, description, &recording.stages)
                        })
                        .sum::<Result<f64>>()
                };
                likelihood
                    .model(&noise)
                    .and_then(joint)
                    .ok()
                    .filter(|joint| !joint.is_nan())
                    .map_or(f64::NEG_INFINITY, |joint| joint + log_prior(&noise))
            };
            for _ in 0..MOVES {
                sampler = sampler.metropolis(0..start.len(), conditional, RandomWalk);
            }
            sampler.run(start, generator)
        })?;
    posterior.particles = Some(particles);
    Ok(posterior)
}
