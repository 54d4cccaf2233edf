//! The extended Kalman filter: the unscented one with slopes in place of sigma points in the state.
//!
//! It needs no factor of the covariance, and skips the slopes that are zero, so a step costs the square of the
//! state's size and not its cube. Noise that has no slope at its middle still goes through sigma
//! points. With a rotation in the state this is an error-state filter. Bar-Shalom, Li and Kirubarajan (2001), "Estimation with applications to tracking and
//! navigation", section 10.3.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::axes::{FAR, Places};
use super::differences::Differences;
use super::sandwich::Sandwich;
use super::search::gives_fixes;
use super::sigma::Sigma;
use super::unscented::{INCOMPLETE, Unscented, has_tails, swelling};
use crate::cloud::Estimate;
use crate::error::{Error, Result};
use crate::filter::report::{Outcome, PredictiveResidual, Report};
use crate::math::columns::filled;
use crate::math::matrix::update;
use crate::math::{normal_log_density, sqrt};
use crate::model::groups::{plus, rotations};
use crate::model::{
    Description, Evidence, Kind, Linearisation, MAX_COMPONENTS, MAX_RESIDUALS, Model, Numbers,
    ResidualBlock, Slope, Step, Symbolic,
};

/// With this standard deviation in radians, a tilt has been found.
const LEVEL: f64 = 0.01;

/// A model in Rust has no equations to differentiate.
enum Slopes {
    Exact(Box<dyn Linearisation>),
    Numerical(Differences),
}

pub(crate) struct Extended {
    slopes: Slopes,
    pub(super) sandwich: Sandwich,
    /// A covariance after a step, before noise from sigma points is added.
    carried: Vec<f64>,
    across: Vec<f64>,
    /// Each statement's channel, miss, noise and observed value.
    residuals: Vec<(usize, [f64; 3])>,
    correction: Vec<f64>,
    /// Whether to leave out the far axes of a fix, and where each of the latest reading's is in the state.
    pub(super) spares_axes: bool,
    pub(super) places: Places,
    /// The slopes of the latest reading before it was taken.
    earlier: Vec<Slope>,
}

fn may_learn_arm(description: &Description, sensor: usize) -> bool {
    description.inertial.is_some()
        && description.has(Kind::Parameter)
        && description.sensors.get(sensor).is_some_and(gives_fixes)
}

/// Adds a multiple of one row to another.
fn add(row: &mut [f64], factor: f64, other: &[f64]) {
    row.iter_mut().zip(other).for_each(|(own, other)| *own += factor * other);
}

impl Extended {
    pub(crate) fn new(description: &Description, symbolic: Option<&dyn Symbolic>) -> Result<Self> {
        let size = description.dimension();
        let named = description.sensors.iter().map(|sensor| sensor.channels.len());
        let channels = named.fold(MAX_RESIDUALS, usize::max);
        Ok(Self {
            slopes: match symbolic {
                Some(symbolic) => Slopes::Exact(symbolic.linearisation()),
                None => Slopes::Numerical(Differences::new(size, channels)?),
            },
            sandwich: Sandwich::new(size, description.draws),
            carried: filled(0.0, size * size)?,
            across: filled(0.0, size)?,
            residuals: Vec::with_capacity(channels),
            correction: filled(0.0, size)?,
            spares_axes: false,
            places: Places::default(),
            earlier: Vec::with_capacity(size * channels),
        })
    }

    pub(crate) fn propagate<M: Model>(
        &mut self,
        (model, description, sigma): (&M, &Description, &mut Sigma),
        from: &Estimate,
        step: &Step<M::Input>,
        out: &mut Estimate,
    ) -> Result<()> {
        let numbers = model.offers().numbers(step);
        let has_linear_noise = match &mut self.slopes {
            Slopes::Exact(slopes) => slopes.motion(&from.mean, numbers, &mut out.mean),
            Slopes::Numerical(differences) => {
                differences.motion((model, description, sigma), from, step);
                false
            }
        };
        // Sigma points also know about stale controls, and can say why a state is not finite.
        let is_plain = has_linear_noise && !numbers.is_stale() && sigma.noise_share == 1.0;
        if !is_plain {
            sigma.propagate_noise(model, description, from, step, out)?;
        }
        self.spread(from, is_plain, out);
        for (mean, component) in out.mean.iter_mut().zip(&description.components) {
            *mean = component.wrap(*mean);
        }
        let size = from.mean.len();
        if let Some(component) = (0..size).find(|row| !out.covariance[row * (size + 1)].is_finite())
        {
            return Err(Error::InvalidState { particle: 0, component });
        }
        Ok(())
    }

    /// Carries a covariance through the latest slopes. The noise is theirs too, or else is already in `out`.
    fn spread(&mut self, from: &Estimate, adds_noise: bool, out: &mut Estimate) {
        let [by_state, by_draw] = match &self.slopes {
            Slopes::Exact(slopes) => slopes.of_motion(),
            Slopes::Numerical(differences) => [differences.latest(), &[]],
        };
        if adds_noise {
            self.sandwich.carry([by_state, by_draw], &from.covariance, &mut out.covariance);
        } else {
            self.sandwich.carry([by_state, &[]], &from.covariance, &mut self.carried);
            add(&mut out.covariance, 1.0, &self.carried);
        }
    }

    /// Works out a reading's misses and their slopes, at the mean.
    fn linearise<M: Model>(
        &mut self,
        (model, description, unscented): (&M, &Description, &mut Unscented),
        evidence: &Evidence<M::Observation>,
        estimate: &Estimate,
    ) -> Result<()> {
        let (sigma, block) = (&mut unscented.sigma, &mut *unscented.residuals);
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
        let entries = match &mut self.slopes {
            Slopes::Exact(slopes) => {
                let values = model.offers().reading(evidence.observation);
                let (clock, sensor) =
                    ([evidence.time, 0.0, 0.0], model.source(evidence.observation)?);
                slopes
                    .sensor(&estimate.mean, Numbers { clock, sensor, values, ..Numbers::default() })
            }
            Slopes::Numerical(differences) => {
                differences.sensor((model, description, sigma), estimate, evidence, block)
            }
        };
        self.earlier.clear();
        self.earlier.extend(entries);
        for (place, (channel, _)) in self.places.iter_mut().zip(&self.residuals) {
            let is_place = |&&(row, column, slope): &&Slope| {
                row == *channel
                    && description.components[column].kind() == Kind::Real
                    && (slope.abs() - 1.0).abs() < 0.2
            };
            *place = entries.iter().find(is_place).map(|entry| entry.1);
        }
        Ok(())
    }

    /// Makes the doubt about the tilt part of a magnetometer's noise. A field's errors last, and would tilt the attitude too.
    fn spare_tilt(&mut self, description: &Description, estimate: &Estimate) {
        let Some(first) = rotations(&description.components).next() else { return };
        for (channel, [_, noise, _]) in &mut self.residuals {
            let mut variance = *noise * *noise;
            for (_, column, slope) in self
                .earlier
                .iter_mut()
                .filter(|entry| entry.0 == *channel && (first..first + 2).contains(&entry.1))
            {
                // A tilt that is still being found errs the same way for many readings, which must not average it away.
                let square = estimate.sd(*column) * estimate.sd(*column);
                variance += *slope * *slope * square * (1.0 + square / (LEVEL * LEVEL));
                *slope = 0.0;
            }
            *noise = sqrt(variance);
        }
    }

    /// Moves a mean that has just taken this reading.
    pub(super) fn change<M: Model>(
        &mut self,
        (model, description, unscented): (&M, &Description, &mut Unscented),
        evidence: &Evidence<M::Observation>,
        estimate: &mut Estimate,
        change: &dyn Fn(&mut Estimate),
    ) -> Result<()> {
        if !may_learn_arm(description, model.source(evidence.observation)?) {
            change(estimate);
            return Ok(());
        }
        self.linearise((model, description, unscented), evidence, estimate)?;
        self.correction.fill(0.0);
        change(estimate);
        self.hold_antenna((model, description, unscented), evidence, estimate)
    }

    /// Keeps what a fix has said about the antenna, though the correction has changed the slopes of its lever arm.
    ///
    /// The position is made to answer for that change, just as if the antenna's place were the state. Otherwise each new set of
    /// slopes passes for a new point of view, and the arm is learnt at rest. Huang, Mourikis and Roumeliotis (2010),
    /// "Observability-based rules for designing consistent EKF SLAM estimators".
    fn hold_antenna<M: Model>(
        &mut self,
        (model, description, unscented): (&M, &Description, &mut Unscented),
        evidence: &Evidence<M::Observation>,
        estimate: &mut Estimate,
    ) -> Result<()> {
        let (size, places) = (estimate.mean.len(), self.places);
        let mut changes = [([0.0; MAX_COMPONENTS], 0.0); 3];
        for sign in [1.0, -1.0] {
            if sign < 0.0 {
                self.linearise((model, description, unscented), evidence, estimate)?;
            }
            for ((slopes, miss), &(channel, [own, ..])) in changes.iter_mut().zip(&self.residuals) {
                *miss += sign * own;
                for &(_, column, slope) in self.earlier.iter().filter(|entry| entry.0 == channel) {
                    slopes[column] += sign * slope;
                    *miss += if sign > 0.0 { slope * self.correction[column] } else { 0.0 };
                }
            }
        }
        for (((change, miss), place), &(channel, _)) in
            changes.iter().zip(places).zip(&self.residuals)
        {
            let Some(&(_, place, slope)) =
                self.earlier.iter().find(|entry| entry.0 == channel && Some(entry.1) == place)
            else {
                continue;
            };
            estimate.mean[place] += miss / slope;
            self.across.fill(0.0);
            (0..size).for_each(|column| {
                add(&mut self.across, change[column] / slope, &estimate.covariance[column * size..])
            });
            let square: f64 =
                (0..size).map(|column| change[column] / slope * self.across[column]).sum();
            for (other, shift) in self.across.iter().enumerate() {
                estimate.covariance[place * size + other] += shift;
                estimate.covariance[other * size + place] += shift;
            }
            estimate.covariance[place * (size + 1)] += square;
        }
        Ok(())
    }

    pub(crate) fn correct<M: Model>(
        &mut self,
        (model, description, unscented): (&M, &Description, &mut Unscented),
        evidence: &Evidence<M::Observation>,
        estimate: &mut Estimate,
    ) -> Result<Report> {
        let (size, mut report) =
            (estimate.mean.len(), Report::new(model.source(evidence.observation)?));
        self.linearise((model, description, unscented), evidence, estimate)?;
        if description.sensor(report.sensor)?.adapts && description.strapdown().is_none() {
            self.spare_tilt(description, estimate);
        }
        let entries = &self.earlier;
        let slopes = |channel: usize| entries.iter().filter(move |entry| entry.0 == channel);
        let across = &mut self.across[..];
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
                    unscented.gains[component][row] =
                        across[component] / (estimate.sd(component) * sd)
                });
            }
        }
        report.judge(gate);
        if is_gated || unscented.only_looks {
            return Ok(Report { outcome: Outcome::Gated, outlier: true, ..report });
        }
        let has_tails = has_tails(description.sensor(report.sensor)?);
        self.correction.fill(0.0);
        for (row, &(channel, [miss, noise_sd, _])) in self.residuals.iter().enumerate() {
            let far = report.residuals().get(row).filter(|residual| {
                self.spares_axes
                    && self.places[row].is_some()
                    && residual.standardised().abs() > FAR
            });
            if let Some(&PredictiveResidual { miss, .. }) = far {
                report.log_likelihood += normal_log_density(miss, 0.0, miss.abs() / FAR);
                continue;
            }
            let moved = slopes(channel).map(|&(_, column, slope)| slope * self.correction[column]);
            let miss = miss + moved.sum::<f64>();
            let variance =
                spread(across, &estimate.covariance, channel).max(0.0) + noise_sd * noise_sd;
            let sd = sqrt(variance * if has_tails { swelling(miss, variance) } else { 1.0 });
            report.log_likelihood += normal_log_density(miss, 0.0, sd);
            update(&mut self.correction, &mut estimate.covariance, across, -miss, sd);
        }
        plus(&description.components, &mut estimate.mean, &self.correction);
        if may_learn_arm(description, report.sensor) {
            self.hold_antenna((model, description, unscented), evidence, estimate)?;
        }
        Ok(report)
    }
}
