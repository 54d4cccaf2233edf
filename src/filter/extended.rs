//! The extended Kalman filter: the unscented one with slopes in place of sigma points in the state.
//!
//! It needs no factor of the covariance, and skips the slopes that are zero, so a step costs the square of the
//! state's size and not its cube. Noise still goes through sigma points, since a draw may have no slope at
//! its middle. Bar-Shalom, Li and Kirubarajan (2001), "Estimation with applications to tracking and
//! navigation", section 10.3.

use alloc::vec::Vec;

use super::kalman::{INCOMPLETE, Kalman};
use super::report::{Outcome, PredictiveResidual, Report};
use crate::cloud::Estimate;
use crate::equations::{EquationModel, Linearisation};
use crate::error::{Error, Result};
use crate::math::columns::filled;
use crate::math::{normal_log_density, sqrt};
use crate::model::{Description, Evidence, MAX_RESIDUALS, Model, ResidualBlock, Step};

pub(crate) struct Extended {
    slopes: Linearisation,
    /// A product of a Jacobian and the covariance.
    product: Vec<f64>,
    /// Each statement's channel, miss, noise and observed value.
    residuals: Vec<(usize, [f64; 3])>,
    before: Vec<f64>,
}

/// Adds a multiple of one row to another.
fn add(row: &mut [f64], factor: f64, other: &[f64]) {
    row.iter_mut().zip(other).for_each(|(own, other)| *own += factor * other);
}

impl Extended {
    pub(super) fn new(model: &EquationModel) -> Result<Self> {
        let size = model.components().len();
        let channels =
            model.sensors().iter().map(|sensor| sensor.channels.len()).max().unwrap_or(0);
        Ok(Self {
            slopes: Linearisation::new(model)?,
            product: filled(0.0, size * size)?,
            residuals: Vec::with_capacity(channels),
            before: filled(0.0, size)?,
        })
    }

    pub(super) fn propagate<M: Model>(
        &mut self,
        (model, description, kalman): (&M, &Description, &mut Kalman),
        from: &Estimate,
        step: &Step<M::Input>,
        out: &mut Estimate,
    ) -> Result<()> {
        kalman.sigma.propagate_noise(model, description, from, step, out)?;
        let (size, [values, _]) = (from.mean.len(), model.control_numbers(step.input));
        let entries = self.slopes.motion(
            &from.mean,
            &Step { dt: step.dt, time: step.time, share: step.share, input: &values },
        );
        self.product.fill(0.0);
        for &(row, column, slope) in entries {
            add(&mut self.product[row * size..][..size], slope, &from.covariance[column * size..]);
        }
        for &(row, column, slope) in entries {
            (0..=row).for_each(|other| {
                out.covariance[row * size + other] += slope * self.product[other * size + column]
            });
        }
        for row in 0..size {
            (0..row).for_each(|other| {
                out.covariance[other * size + row] = out.covariance[row * size + other]
            });
        }
        match (0..size).find(|row| !out.covariance[row * (size + 1)].is_finite()) {
            Some(component) => Err(Error::InvalidState { particle: 0, component }),
            None => Ok(()),
        }
    }

    pub(super) fn correct<M: Model>(
        &mut self,
        (model, description, kalman): (&M, &Description, &mut Kalman),
        evidence: &Evidence<M::Observation>,
        estimate: &mut Estimate,
    ) -> Result<Report> {
        let (size, mut report) =
            (estimate.mean.len(), Report::new(model.source(evidence.observation)?));
        let (sigma, block) = (&mut kalman.sigma, &mut *kalman.residuals);
        sigma.gather(estimate, 0);
        self.residuals.clear();
        block.skipped = 0;
        while block.skipped == 0 || block.skipped < block.total {
            model.residual_block(&sigma.points, evidence, block, &mut sigma.scratch);
            let ResidualBlock { channel, miss, sd, observed, .. } = &*block;
            self.residuals.extend(
                (0..block.count)
                    .map(|row| (channel[row], [miss[row][0], sd[row][0], observed[row]])),
            );
            block.skipped += MAX_RESIDUALS;
        }
        if !block.complete {
            return Err(INCOMPLETE);
        }
        let values = model.reading_numbers(evidence.observation).0;
        let entries = self.slopes.sensor(&estimate.mean, report.sensor, (evidence.time, values));
        let slopes = |channel: usize| entries.iter().filter(move |entry| entry.0 == channel);
        let across = &mut self.product[..size];
        let spread = |across: &mut [f64], covariance: &[f64], channel: usize| {
            across.fill(0.0);
            slopes(channel)
                .for_each(|&(_, column, slope)| add(across, slope, &covariance[column * size..]));
            slopes(channel).map(|&(_, column, slope)| slope * across[column]).sum::<f64>()
        };
        let (gate, mut is_gated) = (description.sensor(report.sensor)?.gate, false);
        for (row, &(channel, [miss, noise_sd, observed])) in self.residuals.iter().enumerate() {
            let sd =
                sqrt(spread(across, &estimate.covariance, channel).abs() + noise_sd * noise_sd);
            if !(noise_sd > 0.0 && (miss * miss + sd).is_finite()) {
                return Err(Error::InvalidScore { particle: 0 });
            }
            is_gated |= gate.is_some_and(|gate| miss.abs() > gate * sd);
            if row < MAX_RESIDUALS {
                report.push(PredictiveResidual {
                    channel,
                    expected: observed - miss,
                    miss,
                    sd,
                    noise_sd,
                });
                (0..size).for_each(|component| {
                    kalman.gains[component][row] = across[component] / (estimate.sd(component) * sd)
                });
            }
        }
        report.judge(gate);
        if is_gated {
            return Ok(Report { outcome: Outcome::Gated, outlier: true, ..report });
        }
        self.before.copy_from_slice(&estimate.mean);
        for &(channel, [miss, noise_sd, _]) in &self.residuals {
            let moved = slopes(channel)
                .map(|&(_, column, slope)| slope * (estimate.mean[column] - self.before[column]));
            let miss = miss + moved.sum::<f64>();
            let variance =
                spread(across, &estimate.covariance, channel).max(0.0) + noise_sd * noise_sd;
            let sd = sqrt(variance);
            report.log_likelihood += normal_log_density(miss, 0.0, sd);
            across.iter_mut().for_each(|entry| *entry /= sd);
            add(&mut estimate.mean, -miss / sd, across);
            estimate
                .covariance
                .chunks_mut(size)
                .zip(&*across)
                .for_each(|(row, gain)| add(row, -gain, across));
        }
        estimate
            .mean
            .iter_mut()
            .zip(&description.components)
            .for_each(|(mean, own)| *mean = own.wrap(*mean));
        Ok(report)
    }
}
