//! A belief as a few Gaussians.
//!
//! Each keeps to one history of detections. Averaging those would draw neighbouring tracks together
//! (Fitzgerald, 1985, "Track biases and coalescence with probabilistic data association").

use motes_core::cloud::Estimate;
use motes_core::error::{Error, Result};
use motes_core::filter::{Outcome, Stepper};
use motes_core::math::order::sort_by;
use motes_core::math::{exp, sqrt};
use motes_core::model::groups::{minus, plus};
use motes_core::model::{Component, Evidence, MAX_COMPONENTS, MAX_RESIDUALS, Model, Step};

use super::belief::{Candidate, Extend, History, Hypothesis, REACH, Room, Sight, share_inside};
use super::gating::{Gate, Index};
use super::settings::Coverage;

const MOST_PARTS: usize = 6;
/// A history is dropped under this share of the likeliest one's weight.
const NEGLIGIBLE: f64 = 2e-3;
/// Gaussians that differ by less than this many standard deviations in every component have become the same.
const ALIKE: f64 = 0.3;

#[derive(Clone)]
pub(super) struct Gaussian {
    pub(super) weight: f64,
    pub(super) estimate: Estimate,
    pub(super) history: History,
}

/// The mean and covariance of a mixture.
pub(super) fn merge(components: &[Component], parts: &[Gaussian]) -> Estimate {
    let (size, total) = (components.len(), parts.iter().map(|part| part.weight).sum::<f64>());
    let mut whole = parts[0].estimate.clone();
    if parts.len() == 1 {
        return whole;
    }
    let [mut apart, mut shift] = [[0.0; MAX_COMPONENTS]; 2];
    for part in parts {
        minus(components, &part.estimate.mean, &whole.mean, &mut apart);
        (0..size).for_each(|row| shift[row] += part.weight / total * apart[row]);
    }
    plus(components, &mut whole.mean, &shift);
    whole.covariance.fill(0.0);
    for part in parts {
        minus(components, &part.estimate.mean, &whole.mean, &mut apart);
        for (entry, (sum, own)) in
            whole.covariance.iter_mut().zip(&part.estimate.covariance).enumerate()
        {
            *sum += part.weight / total * (own + apart[entry / size] * apart[entry % size]);
        }
    }
    whole
}

fn are_alike(components: &[Component], a: &Estimate, b: &Estimate) -> bool {
    let mut apart = [0.0; MAX_COMPONENTS];
    minus(components, &a.mean, &b.mean, &mut apart);
    (0..components.len())
        .all(|own| apart[own].abs().max((a.sd(own) - b.sd(own)).abs()) <= ALIKE * a.sd(own))
}

fn ready(stepper: &mut Option<Stepper>) -> Result<&mut Stepper> {
    stepper.as_mut().ok_or(Error::Unsupported("this tracker holds particles"))
}

impl<M: Model> Room<M> {
    pub(super) fn move_gaussians(
        &mut self,
        parts: &[Gaussian],
        step: &Step<M::Input>,
    ) -> Result<Vec<Gaussian>> {
        let (stepper, mut moved) = (ready(&mut self.stepper)?, parts.to_vec());
        for (from, to) in parts.iter().zip(&mut moved) {
            stepper.predict(
                (&self.model, &self.description),
                &from.estimate,
                Some(step),
                &mut to.estimate,
            )?;
        }
        Ok(moved)
    }

    pub(super) fn sight_gaussians(
        &mut self,
        parts: &mut [Gaussian],
        like: &Evidence<M::Observation>,
        coverage: &Coverage,
        index: &Index,
    ) -> Result<Sight> {
        let (stepper, mut sight) = (
            ready(&mut self.stepper)?,
            Sight { gates: Vec::new(), visible: 0.0, parts: Vec::new() },
        );
        for part in parts {
            let report =
                stepper.foresee((&self.model, &self.description), like, &mut part.estimate)?;
            let (mut gate, mut visible) = (Gate::OPEN, 1.0);
            for (row, own) in
                report.residuals().iter().enumerate().filter(|own| own.1.channel < MAX_RESIDUALS)
            {
                let (channel, is_angle) = (own.channel, stepper.is_angle(row));
                let extra = (index.noise[channel] * index.noise[channel]
                    - own.noise_sd * own.noise_sd)
                    .max(0.0);
                gate.middle[channel] = if is_angle {
                    motes_core::math::wrap_angle(own.expected)
                } else {
                    own.expected
                };
                gate.reach[channel] = REACH * sqrt(own.sd * own.sd + extra);
                visible *= coverage.view[channel]
                    .map_or(1.0, |range| share_inside(range, is_angle, own.expected, own.sd));
            }
            sight.gates.push(gate);
            sight.parts.push(visible);
            sight.visible += part.weight * visible;
        }
        Ok(sight)
    }

    pub(super) fn score_gaussians(
        &mut self,
        parts: &[Gaussian],
        evidence: &Evidence<M::Observation>,
        is_near: &dyn Fn(usize) -> bool,
    ) -> Result<Candidate> {
        let (stepper, mut candidate, mut squares) =
            (ready(&mut self.stepper)?, Candidate::default(), 0.0);
        for (_, part) in parts.iter().enumerate().filter(|own| is_near(own.0)) {
            let mut part = part.clone();
            let report = stepper.correct(
                (&self.model, &self.description),
                Some(evidence),
                &mut part.estimate,
            )?;
            if report.outcome == Outcome::Fused {
                part.weight *= exp(report.log_likelihood);
                let each =
                    report.residuals().iter().map(|own| own.standardised() * own.standardised());
                squares += part.weight * each.sum::<f64>() / report.residuals().len() as f64;
                candidate.likelihood += part.weight;
                candidate.gaussians.push(part);
            }
        }
        Ok(Candidate { square: Some(squares / candidate.likelihood), ..candidate })
    }

    pub(super) fn mix_gaussians(
        &self,
        mut before: Vec<Gaussian>,
        hypotheses: Vec<Hypothesis>,
        missed: &[f64],
        extend: Extend,
    ) -> Vec<Gaussian> {
        before.iter_mut().zip(missed).for_each(|(part, missed)| part.weight *= missed);
        let mut all = Vec::new();
        for (probability, candidate) in hypotheses {
            let (detection, parts) = candidate.map_or_else(
                || (None, core::mem::take(&mut before)),
                |own| (Some(own.0), own.1.gaussians),
            );
            let total = parts.iter().map(|part| part.weight).sum::<f64>().max(f64::MIN_POSITIVE);
            all.extend(parts.into_iter().map(|part| {
                (detection, Gaussian { weight: probability * (part.weight / total), ..part })
            }));
        }
        sort_by(&mut all, |a, b| b.1.weight.total_cmp(&a.1.weight));
        let (components, least) = (&self.description.components, NEGLIGIBLE * all[0].1.weight);
        let mut kept: Vec<Gaussian> = Vec::new();
        for (detection, mut part) in all.into_iter().take_while(|own| own.1.weight >= least) {
            if let Some(twin) =
                kept.iter_mut().find(|own| are_alike(components, &own.estimate, &part.estimate))
            {
                twin.weight += part.weight;
            } else if kept.len() < MOST_PARTS {
                part.history =
                    detection.map_or(part.history, |detection| extend(part.history, detection));
                kept.push(part);
            }
        }
        sort_by(&mut kept, |a, b| b.weight.total_cmp(&a.weight));
        let total: f64 = kept.iter().map(|part| part.weight).sum();
        kept.iter_mut()
            .for_each(|part| part.weight = if total > 0.0 { part.weight / total } else { 1.0 });
        kept
    }

    /// The prior, moved to where a reading says that a target is.
    pub(super) fn locate_gaussian(
        &mut self,
        evidence: &Evidence<M::Observation>,
    ) -> Result<Vec<Gaussian>> {
        let mut estimate = self.prior.clone();
        ready(&mut self.stepper)?.locate(
            (&self.model, &self.description),
            evidence,
            &mut estimate,
        )?;
        Ok(vec![Gaussian { weight: 1.0, estimate, history: 0 }])
    }
}
