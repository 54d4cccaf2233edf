//! The quick fit: a Gaussian at the mode, corrected by importance sampling.

use super::likelihood::{Filter, Likelihood};
use super::mode::Gaussian;
use super::{Method, Posterior};
use crate::error::{Error, Result};
use crate::math::log_add_exp;
use crate::model::Model;
use crate::random::Key;
use crate::resample::{Resampler, Systematic};
use crate::sampling::log_sum_and_ess;

/// One draw in four is this much wider, to cover a skewed posterior's long side.
const WIDE: f64 = 1.7;
/// Under this share of effective draws, the Gaussian is a poor guide.
const ADEQUATE: f64 = 0.2;

/// Returns the posterior, the Gaussian behind it, and whether that is good enough.
/// Unless `corrected`, the Gaussian is only wanted as a start for chains.
pub(super) fn fit<M: Model>(
    likelihood: &mut Likelihood<M>,
    corrected: bool,
) -> Result<(Posterior, Gaussian, bool)> {
    let (fit, mut gaussian) = (likelihood.fit, Gaussian::new(likelihood.fit.prior.draws));
    let mut generator = Key::new(fit.settings.seed).with(1).generator();
    // Pairs of opposite draws cancel most of the error in a mean.
    let mut offsets = |count: usize, wide: f64| -> Vec<Vec<f64>> {
        let draws: Vec<Vec<f64>> = (0..count / 2)
            .map(|pair| {
                (0..fit.prior.draws)
                    .map(|_| generator.normal() * if pair % 4 == 0 { wide } else { 1.0 })
                    .collect()
            })
            .collect();
        draws.into_iter().flat_map(|draw| [draw.iter().map(|z| -z).collect(), draw]).collect()
    };
    let found = find(likelihood, &mut gaussian);
    let uncorrected = offsets(4000, 1.0).iter().map(|offset| gaussian.at(offset)).collect();
    let mut posterior = Posterior::new(fit, Method::Quick, vec![uncorrected]);
    let weighed = found.and_then(|(filter, settled)| {
        let cost = likelihood.stages()
            * if let Filter::Particle(particles, _) = filter { particles / 50 + 1 } else { 1 };
        let offsets =
            offsets(if corrected { (2_000_000 / cost).clamp(120, 4000) } else { 0 }, WIDE);
        // Fresh random numbers for each draw keep the weights unbiased.
        let fresh = |index: usize| {
            if let Filter::Particle(particles, _) = filter {
                Filter::Particle(particles, 1 + index as u64)
            } else {
                filter
            }
        };
        let points: Vec<_> = offsets
            .iter()
            .enumerate()
            .map(|(index, offset)| (gaussian.at(offset), fresh(index)))
            .collect();
        Ok((
            filter,
            settled,
            likelihood.at_each("weighing draws", &points)?,
            offsets,
            likelihood.evaluate(&gaussian.along(&[]), filter)?,
        ))
    });
    let (filter, settled, heights, offsets, log_likelihood) = match weighed {
        Err(Error::Interrupted) => {
            return Ok((
                posterior.cut_short("these figures are a rough Gaussian from the search so far"),
                gaussian,
                false,
            ));
        }
        other => other?,
    };
    let proposal = |offset: &Vec<f64>| {
        let square = offset.iter().map(|z| z * z).sum::<f64>();
        log_add_exp(
            3f64.ln() - 0.5 * square,
            -0.5 * square / (WIDE * WIDE) - offset.len() as f64 * WIDE.ln(),
        )
    };
    let log_weights: Vec<_> =
        heights.iter().zip(&offsets).map(|(height, offset)| height - proposal(offset)).collect();
    let (log_total, ess) = log_sum_and_ess(&log_weights, &vec![0.0; log_weights.len()], 0.0);
    let adequate = corrected && settled && ess >= ADEQUATE * offsets.len() as f64;
    if corrected && log_total.is_finite() {
        let (weights, mut chosen): (Vec<_>, _) = (
            log_weights.iter().map(|log_weight| (log_weight - log_total).exp()).collect(),
            vec![0; 4000],
        );
        Systematic.resample(&weights, &mut || generator.uniform(), &mut chosen);
        posterior = Posterior::new(
            fit,
            Method::Quick,
            vec![chosen.iter().map(|&draw| gaussian.at(&offsets[draw as usize])).collect()],
        );
        posterior.parameters.iter_mut().for_each(|parameter| parameter.ess = ess);
    }
    (posterior.converged, posterior.log_likelihood) = (adequate, log_likelihood);
    if let Filter::Particle(particles, _) = filter {
        posterior.particles = Some(particles);
    }
    if !adequate {
        posterior.notes.insert(0, format!("not converged: the posterior is too far from Gaussian for the quick method ({ess:.0} effective draws of {}); use PMMH", offsets.len()));
    }
    Ok((posterior, gaussian, adequate))
}

/// Finds the mode with the cheapest filter that is good enough, and says whether it settled.
fn find<M: Model>(
    likelihood: &mut Likelihood<M>,
    gaussian: &mut Gaussian,
) -> Result<(Filter, bool)> {
    let unscented = likelihood
        .hand_over(&gaussian.along(&[]))
        .and_then(|()| gaussian.climb(likelihood, Filter::Unscented));
    match unscented {
        Ok(settled) => {
            let ends: Vec<_> = (0..gaussian.mean.len())
                .flat_map(|axis| [3.0, -3.0].map(|length| gaussian.along(&[(axis, length)])))
                .collect();
            if likelihood.agree(&ends, &gaussian.along(&[]))? {
                return Ok((Filter::Unscented, settled));
            }
        }
        Err(Error::Interrupted) => return Err(Error::Interrupted),
        Err(_) => *gaussian = Gaussian::new(gaussian.mean.len()),
    }
    // The likelihood is noisiest far from its peak, so its variance is measured after a first climb.
    gaussian.climb(likelihood, Filter::Particle(likelihood.fit.particles.unwrap_or(1000), 0))?;
    let (particles, _) = likelihood.particles(&gaussian.along(&[]))?;
    let filter =
        Filter::Particle(likelihood.fit.particles.unwrap_or((4 * particles).min(20_000)), 0);
    Ok((filter, gaussian.climb(likelihood, filter)?))
}
