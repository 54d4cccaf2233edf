//! A sum of Gaussians, for an unscented filter whose heading is unknown at the start.
//!
//! One Gaussian cannot hold an angle that may be anywhere, but several that each hold a sector can. They
//! are weighed by their likelihoods, and merged once they agree. Alspach and Sorenson (1972), "Nonlinear
//! Bayesian estimation using Gaussian sum approximations".

use alloc::{vec, vec::Vec};
use core::f64::consts::TAU;

use crate::cloud::Estimate;
use crate::math::columns::reusable;
use crate::math::{exp, ln, wrap_angle};
use crate::model::{Component, Kind};

pub(crate) const SECTORS: usize = 12;
/// An angle with this standard deviation, in radians, is too wide for one Gaussian.
const WIDE: f64 = 1.0;
/// Sigma points give a uniform angle a standard deviation above this.
const UNIFORM: f64 = 1.5;
const AGREED: f64 = 0.2;

reusable! {
    #[derive(Default)]
    pub(crate) struct Headings {
        pub(crate) is_open: bool,
        /// Empty if the model never needs them.
        pub(crate) sectors: Vec<Estimate>,
        pub(crate) log_weights: Vec<f64>,
    }
}

/// The angles that one Gaussian cannot hold.
pub(super) fn wide_angles(
    estimate: &Estimate,
    components: &[Component],
) -> impl Iterator<Item = usize> {
    (0..components.len())
        .filter(|&index| components[index].kind() == Kind::Angle && estimate.sd(index) >= WIDE)
}

impl Headings {
    pub(crate) fn with_room(estimate: &Estimate) -> Self {
        Self {
            is_open: false,
            sectors: vec![estimate.clone(); SECTORS],
            log_weights: vec![0.0; SECTORS],
        }
    }

    /// Splits an estimate along its wide angle, if it has one.
    pub(super) fn open(&mut self, estimate: &Estimate, components: &[Component]) {
        let angle = wide_angles(estimate, components).next().filter(|_| !self.sectors.is_empty());
        self.is_open = angle.is_some();
        let Some(angle) = angle else { return };
        let (size, sd, width) = (components.len(), estimate.sd(angle), TAU / SECTORS as f64);
        for (index, (sector, log_weight)) in
            self.sectors.iter_mut().zip(&mut self.log_weights).enumerate()
        {
            let turn = wrap_angle(index as f64 * width);
            sector.clone_from(estimate);
            sector.mean[angle] = wrap_angle(estimate.mean[angle] + turn);
            for other in 0..size {
                (
                    sector.covariance[angle * size + other],
                    sector.covariance[other * size + angle],
                ) = (0.0, 0.0);
            }
            sector.covariance[angle * size + angle] = 0.25 * width * width;
            *log_weight = if sd > UNIFORM { 0.0 } else { -0.5 * turn * turn / (sd * sd) };
        }
        self.normalise();
    }

    /// Returns the logarithm of what the weights summed to.
    pub(super) fn normalise(&mut self) -> f64 {
        let most = self.log_weights[self.likeliest()];
        let total = most + ln(self.log_weights.iter().map(|weight| exp(weight - most)).sum());
        self.log_weights.iter_mut().for_each(|weight| *weight -= total);
        total
    }

    pub(super) fn likeliest(&self) -> usize {
        (0..self.log_weights.len())
            .max_by(|&a, &b| self.log_weights[a].total_cmp(&self.log_weights[b]))
            .unwrap_or(0)
    }

    /// Writes the mean and covariance of the sum, and closes it if one Gaussian will now do.
    pub(super) fn merge(&mut self, components: &[Component], out: &mut Estimate) {
        let size = components.len();
        let parts = || self.sectors.iter().zip(self.log_weights.iter().map(|&weight| exp(weight)));
        let apart = |sector: &Estimate, from: &[f64], row: usize| {
            components[row].wrap(sector.mean[row] - from[row])
        };
        let centre = &self.sectors[self.likeliest()].mean;
        for row in 0..size {
            let shift: f64 =
                parts().map(|(sector, weight)| weight * apart(sector, centre, row)).sum();
            out.mean[row] = components[row].wrap(centre[row] + shift);
        }
        out.covariance.fill(0.0);
        for (sector, weight) in parts() {
            for (entry, total) in out.covariance.iter_mut().enumerate() {
                let between =
                    apart(sector, &out.mean, entry / size) * apart(sector, &out.mean, entry % size);
                *total += weight * (sector.covariance[entry] + between);
            }
        }
        self.is_open = !super::is_narrow(out, components, AGREED);
    }
}
