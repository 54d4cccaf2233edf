//! The quick fit: a Gaussian at the mode, corrected by importance sampling.
//!
//! A long log makes a posterior nearly Gaussian, so draws from that Gaussian need only mild weights.
//! Geweke (1989), "Bayesian inference in econometric models using Monte Carlo integration".

use motes_core::error::{Error, Result};
use motes_core::math::log_add_exp;
use motes_core::model::Model;
use motes_core::nalgebra::{DMatrix, DVector};
use motes_core::random::{Generator, Key};
use motes_core::resample::{Resampler, Systematic};
use motes_core::sampling::log_sum_and_ess;

use super::likelihood::{Filter, Likelihood};
use super::mode::Gaussian;
use super::{Method, Posterior, pareto};

/// One draw in four is this much wider, to cover a skewed posterior's long side.
const WIDE: f64 = 1.7;
/// Under this share of effective draws, the Gaussian is a poor guide.
const ADEQUATE: f64 = 0.2;
/// Weights this even are all alike, and the shape of what little tail they have means nothing.
const EVEN: f64 = 0.8;
/// About how many unscented steps a round of draws may take.
const BUDGET: usize = 3_000_000;
/// The equally weighted draws that stand for the posterior.
const DRAWS: usize = 4000;

/// Draws round a Gaussian, in its own units, with their weights under the posterior.
struct Sample {
    offsets: Vec<Vec<f64>>,
    weights: Vec<f64>,
    ess: f64,
}

/// Pairs of opposite draws cancel most of the error in a mean.
fn offsets(size: usize, count: usize, wide: f64, generator: &mut Generator) -> Vec<Vec<f64>> {
    let mut draw = |pair: usize| {
        (0..size)
            .map(|_| generator.normal() * if pair.is_multiple_of(4) { wide } else { 1.0 })
            .collect::<Vec<_>>()
    };
    (0..count / 2)
        .map(&mut draw)
        .flat_map(|draw| [draw.iter().map(|z| -z).collect(), draw])
        .collect()
}

impl Sample {
    fn new<M: Model>(
        likelihood: &Likelihood<M>,
        gaussian: &Gaussian,
        filter: Filter,
        generator: &mut Generator,
    ) -> Result<Self> {
        let cost = likelihood.cost()
            * if let Filter::Particle(particles, _) = filter { particles / 50 + 1 } else { 1 };
        let offsets =
            offsets(gaussian.mean.len(), (BUDGET / cost).clamp(150, 4000), WIDE, generator);
        // Fresh random numbers for each draw keep the weights unbiased.
        let mut fresh = || {
            if let Filter::Particle(particles, _) = filter {
                Filter::Particle(particles, generator.bits())
            } else {
                filter
            }
        };
        let heights = likelihood.at_each(
            "weighing draws",
            &offsets.iter().map(|offset| (gaussian.at(offset), fresh())).collect::<Vec<_>>(),
        )?;
        let proposal = |offset: &Vec<f64>| {
            let square = offset.iter().map(|z| z * z).sum::<f64>();
            log_add_exp(
                3f64.ln() - 0.5 * square,
                -0.5 * square / (WIDE * WIDE) - offset.len() as f64 * WIDE.ln(),
            )
        };
        let log_weights: Vec<_> = heights
            .iter()
            .zip(&offsets)
            .map(|(height, offset)| height - proposal(offset))
            .collect();
        let (log_total, ess) = log_sum_and_ess(&log_weights, &vec![0.0; log_weights.len()], 0.0);
        let weights = log_weights.iter().map(|log_weight| (log_weight - log_total).exp()).collect();
        Ok(Self { offsets, weights, ess: if log_total.is_finite() { ess } else { 0.0 } })
    }

    fn share(&self) -> f64 {
        self.ess / self.offsets.len() as f64
    }

    /// Moves the Gaussian to the weighted moments, as far as so few draws can be trusted.
    fn refit(&self, gaussian: &mut Gaussian) {
        let (size, trust) =
            (gaussian.mean.len(), self.ess / (self.ess + 2.0 * gaussian.mean.len() as f64));
        let draws = || {
            self.offsets.iter().map(|offset| DVector::from_column_slice(offset)).zip(&self.weights)
        };
        let mean =
            draws().fold(DVector::zeros(size), |sum, (draw, weight)| sum + draw * (trust * weight));
        let spread =
            draws().fold(DMatrix::identity(size, size) * (1.0 - trust), |sum, (draw, weight)| {
                sum + (&draw - &mean) * (&draw - &mean).transpose() * (trust * weight)
            });
        if let Some(factor) = spread.cholesky() {
            *gaussian = Gaussian {
                mean: gaussian.at(mean.as_slice()).into(),
                axes: &gaussian.axes * factor.l(),
            };
        }
    }
}

/// Returns the posterior, and the Gaussian behind it.
/// Unless `corrected`, the Gaussian is only wanted as a start for chains.
pub(super) fn fit<M: Model>(
    likelihood: &mut Likelihood<M>,
    corrected: bool,
) -> Result<(Posterior, Gaussian)> {
    let (fit, mut gaussian) = (likelihood.fit, Gaussian::new(likelihood.fit));
    let mut generator = Key::new(fit.settings.seed).with(1).generator();
    let found = find(likelihood, &mut gaussian).and_then(|(filter, settled)| {
        let log_likelihood = match filter {
            Filter::Unscented => [likelihood.evaluate(&gaussian.along(&[]), filter)?, 0.0],
            Filter::Particle(particles, _) => {
                likelihood.measure(&gaussian.along(&[]), particles)?
            }
        };
        let mut sample = corrected
            .then(|| Sample::new(likelihood, &gaussian, filter, &mut generator))
            .transpose()?;
        if let Some(first) =
            sample.as_mut().filter(|sample| sample.ess > 0.0 && sample.share() < 0.6)
        {
            first.refit(&mut gaussian);
            *first = Sample::new(likelihood, &gaussian, filter, &mut generator)?;
        }
        Ok((filter, settled, log_likelihood, sample.filter(|sample| sample.ess > 0.0)))
    });
    let summarise = |offsets: &mut dyn Iterator<Item = &Vec<f64>>| {
        Posterior::new(
            fit,
            Method::Quick,
            vec![offsets.map(|offset| gaussian.at(offset)).collect()],
        )
    };
    let mut posterior = summarise(&mut offsets(fit.prior.draws, DRAWS, 1.0, &mut generator).iter());
    let (filter, settled, log_likelihood, sample) = match found {
        Err(Error::Interrupted) => {
            return Ok((
                posterior.cut_short("these figures are a rough Gaussian from the search so far"),
                gaussian,
            ));
        }
        other => other?,
    };
    if let Some(sample) = &sample {
        let mut chosen = vec![0; DRAWS];
        Systematic.resample(&sample.weights, &mut || generator.uniform(), &mut chosen);
        posterior = summarise(&mut chosen.iter().map(|&draw| &sample.offsets[draw as usize]));
        posterior.parameters.iter_mut().for_each(|parameter| parameter.ess = sample.ess);
    }
    posterior.pareto_k = sample.as_ref().and_then(|sample| pareto::shape(&sample.weights));
    let limit = pareto::limit(sample.as_ref().map_or(DRAWS, |sample| sample.weights.len()));
    // Weights that are nearly even vouch for the Gaussian even if the search had not settled.
    let share = sample.map_or(0.0, |sample| sample.share());
    posterior.converged = share >= if settled { ADEQUATE } else { 2.0 * ADEQUATE };
    [posterior.log_likelihood, posterior.log_likelihood_se] = log_likelihood;
    if let Filter::Particle(particles, _) = filter {
        posterior.particles = Some(particles);
    }
    let remedy = if likelihood.stands_alone {
        "narrow the priors, or fit fewer parameters"
    } else {
        "use the method `pmmh`"
    };
    if !posterior.converged {
        let message = format!(
            "not converged: the posterior is too far from Gaussian for the quick method ({:.0}% of its draws count); {remedy}",
            100.0 * share
        );
        posterior.notes.insert(0, message);
    } else if let Some(shape) = posterior.pareto_k.filter(|&shape| shape > limit && share < EVEN) {
        posterior.converged = false;
        posterior.notes.insert(0, format!(
            "not converged: a few draws carry the tail of the importance weights (Pareto k is {shape:.2}, over {limit:.2}), so the posterior may be wider than it shows; {remedy}"
        ));
    }
    Ok((posterior, gaussian))
}

/// Finds the mode with the cheapest filter that is good enough, and says whether it settled.
fn find<M: Model>(
    likelihood: &mut Likelihood<M>,
    gaussian: &mut Gaussian,
) -> Result<(Filter, bool)> {
    let unscented = likelihood
        .hand_over(&gaussian.along(&[]))
        .and_then(|()| gaussian.climb(likelihood, Filter::Unscented))
        .and_then(|settled| gaussian.look_round(likelihood, settled));
    match unscented {
        Ok((settled, rival)) => {
            let ends: Vec<_> = (0..gaussian.mean.len())
                .flat_map(|axis| [3.0, -3.0].map(|length| gaussian.along(&[(axis, length)])))
                .collect();
            if likelihood.stands_alone || likelihood.agree(&ends, &gaussian.along(&[]))? {
                likelihood.rival = rival;
                return Ok((Filter::Unscented, settled));
            }
        }
        Err(error) if error == Error::Interrupted || likelihood.stands_alone => return Err(error),
        Err(_) => *gaussian = Gaussian::new(likelihood.fit),
    }
    // The likelihood is noisiest far from its peak, so its variance is measured after a first climb.
    gaussian.climb(likelihood, Filter::Particle(likelihood.fit.particles.unwrap_or(1000), 0))?;
    likelihood.try_quasi(&gaussian.along(&[]))?;
    let (particles, _) = likelihood.particles(&gaussian.along(&[]))?;
    let filter =
        Filter::Particle(likelihood.fit.particles.unwrap_or((4 * particles).min(20_000)), 0);
    Ok((filter, gaussian.climb(likelihood, filter)?))
}
