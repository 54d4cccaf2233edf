//! A sum of Gaussians, for an unscented filter whose heading is unknown at the start.
//!
//! One Gaussian cannot hold an angle that may be anywhere, but several that each hold a sector can. They
//! are weighed by their likelihoods, and merged once they agree. Alspach and Sorenson (1972), "Nonlinear
//! Bayesian estimation using Gaussian sum approximations".

use alloc::vec;
use alloc::vec::Vec;
use core::f64::consts::TAU;

use crate::cloud::Estimate;
use crate::error::Result;
use crate::filter::report::{PredictiveResidual, Report};
use crate::math::columns::reusable;
use crate::math::{atan2, exp, ln, rotation, sin_cos, wrap_angle};
use crate::model::groups::{plus, rotations, triple};
use crate::model::{Component, Kind, MAX_COMPONENTS};

pub(crate) const SECTORS: usize = 12;
/// An angle with this standard deviation, in radians, is too wide for one Gaussian.
const WIDE: f64 = 1.0;
/// Sigma points give a uniform angle a standard deviation above this.
const UNIFORM: f64 = 1.5;
const AGREED: f64 = 0.2;
const WIDTH: f64 = TAU / SECTORS as f64;
/// With this standard deviation, a heading is not known at all.
pub const UNKNOWN: f64 = 0.6;
/// The variance between the sectors' predictions has to be this many times that within one.
const TELLING: f64 = 2.0;

reusable! {
    #[derive(Default)]
#[doc(hidden)]
    pub struct GaussianSum {
        pub is_open: bool,
        /// Empty if the model never needs them.
        pub sectors: Vec<Estimate>,
        pub log_weights: Vec<f64>,
    }
}

/// The angles that one Gaussian cannot hold.
pub(crate) fn wide_angles(
    estimate: &Estimate,
    components: &[Component],
) -> impl Iterator<Item = usize> {
    (0..components.len()).filter(|&index| {
        matches!(components[index].kind(), Kind::Angle | Kind::Rotation)
            && estimate.sd(index) >= WIDE
    })
}

impl GaussianSum {
    #[doc(hidden)]
    pub fn with_room(estimate: &Estimate) -> Self {
        Self {
            is_open: false,
            sectors: vec![estimate.clone(); SECTORS],
            log_weights: vec![0.0; SECTORS],
        }
    }

    /// Splits an estimate along its wide angle, if it has one.
    pub(crate) fn open(&mut self, estimate: &Estimate, components: &[Component]) {
        // Of a rotation, only the turn about the vertical is searched.
        let yaw =
            rotations(components).map(|first| first + 2).find(|&yaw| estimate.sd(yaw) >= WIDE);
        let angle = yaw.or_else(|| {
            wide_angles(estimate, components).find(|&own| components[own].kind() == Kind::Angle)
        });
        self.is_open = angle.is_some() && !self.sectors.is_empty();
        let Some(angle) = angle.filter(|_| self.is_open) else { return };
        let sd = estimate.sd(angle);
        for (index, (sector, log_weight)) in
            self.sectors.iter_mut().zip(&mut self.log_weights).enumerate()
        {
            let (turn, mut deviation) = (wrap_angle(index as f64 * WIDTH), [0.0; MAX_COMPONENTS]);
            deviation[angle] = turn;
            sector.clone_from(estimate);
            plus(components, &mut sector.mean, &deviation);
            sector.set_apart(angle, 0.5 * WIDTH);
            if yaw.is_some() {
                let tilt = estimate.sd(angle - 2).max(estimate.sd(angle - 1));
                (angle - 2..angle).for_each(|component| sector.set_apart(component, tilt));
            }
            *log_weight = if sd > UNIFORM { 0.0 } else { -0.5 * turn * turn / (sd * sd) };
        }
        self.normalise();
    }

    /// While an attitude's heading is unknown, drift only moves it from one sector to another, so none grows
    /// wider. Returns each one's attitude then.
    pub(crate) fn hold_yaws(
        &mut self,
        components: &[Component],
        whole: &Estimate,
    ) -> Option<Unknown> {
        let first = rotations(components).find(|first| whole.sd(first + 2) > UNKNOWN)?;
        self.sectors.iter_mut().for_each(|sector| sector.limit_spread(first + 2, 0.5 * WIDTH));
        let own = |index: usize| {
            (triple(&self.sectors[index].mean, first), self.sectors[index].sd(first + 2))
        };
        Some(Unknown { first, before: core::array::from_fn(own) })
    }

    /// Weighs the sectors by their reports on a reading, and returns the report of the sum.
    ///
    /// A Kalman filter takes an IMU's noise for real motion, and over a long rest would learn a false heading
    /// from that. So a reading that the sectors expected much alike changes neither weights nor headings.
    /// Nor does one that `is_blind` to the heading, whatever they expected.
    pub(crate) fn weigh(
        &mut self,
        reports: &[Report; SECTORS],
        unknown: Option<Unknown>,
        is_blind: bool,
        change: Change,
    ) -> Result<Report> {
        let mut before = [0.0; SECTORS];
        before.copy_from_slice(&self.log_weights);
        self.log_weights
            .iter_mut()
            .zip(reports)
            .for_each(|(own, report)| *own += report.log_likelihood);
        let report = Report { log_likelihood: self.normalise(), ..reports[self.likeliest()] };
        if let Some(Unknown { first, before: attitudes }) =
            unknown.filter(|_| is_blind || !tells_apart(reports))
        {
            self.log_weights.copy_from_slice(&before);
            for (sector, (attitude, sd)) in self.sectors.iter_mut().zip(attitudes) {
                change(sector, &|sector| {
                    let [east, north, _] = rotation::minus(triple(&sector.mean, first), attitude);
                    sector.mean[first..][..3]
                        .copy_from_slice(&rotation::plus(attitude, [east, north, 0.0]));
                })?;
                sector.set_apart(first + 2, sd);
            }
        }
        Ok(report)
    }

    /// Returns the logarithm of what the weights summed to.
    fn normalise(&mut self) -> f64 {
        let most = self.log_weights[self.likeliest()];
        let total = most + ln(self.log_weights.iter().map(|weight| exp(weight - most)).sum());
        self.log_weights.iter_mut().for_each(|weight| *weight -= total);
        total
    }

    pub(crate) fn likeliest(&self) -> usize {
        (0..self.log_weights.len())
            .max_by(|&a, &b| self.log_weights[a].total_cmp(&self.log_weights[b]))
            .unwrap_or(0)
    }

    /// Writes the mean and covariance of the sum, and closes it if one Gaussian will now do.
    pub(crate) fn merge(&mut self, components: &[Component], out: &mut Estimate) {
        let size = components.len();
        let centre = &self.sectors[self.likeliest()].mean;
        let weights: [f64; SECTORS] = core::array::from_fn(|index| exp(self.log_weights[index]));
        let (mut apart, mut shift) = ([[0.0; MAX_COMPONENTS]; SECTORS], [0.0; MAX_COMPONENTS]);
        for ((sector, apart), weight) in self.sectors.iter().zip(&mut apart).zip(weights) {
            (0..size)
                .for_each(|row| apart[row] = components[row].wrap(sector.mean[row] - centre[row]));
            for first in rotations(components) {
                apart[first..][..3].copy_from_slice(&tilt_and_turn(
                    triple(&sector.mean, first),
                    triple(centre, first),
                ));
            }
            shift[..size].iter_mut().zip(&*apart).for_each(|(shift, own)| *shift += weight * own);
        }
        for yaw in rotations(components).map(|first| first + 2) {
            // The likeliest sector gets a little more weight, so that an even spread has a steady mean.
            let points = apart.iter().zip(weights).map(|(own, weight)| (sin_cos(own[yaw]), weight));
            let (sine, cosine) = points.fold((0.0, 0.05), |sum, (own, weight)| {
                (sum.0 + weight * own.0, sum.1 + weight * own.1)
            });
            shift[yaw] = atan2(sine, cosine);
        }
        out.mean.copy_from_slice(centre);
        plus(components, &mut out.mean, &shift);
        out.covariance.fill(0.0);
        for ((sector, apart), weight) in self.sectors.iter().zip(&mut apart).zip(weights) {
            (0..size).for_each(|row| apart[row] = components[row].wrap(apart[row] - shift[row]));
            rotations(components).for_each(|first| apart[first + 2] = wrap_angle(apart[first + 2]));
            let rows =
                out.covariance.chunks_exact_mut(size).zip(sector.covariance.chunks_exact(size));
            for ((totals, own), row) in rows.zip(&*apart) {
                for ((total, own), column) in totals.iter_mut().zip(own).zip(&*apart) {
                    *total += weight * (own + row * column);
                }
            }
        }
        self.is_open = !crate::filter::is_narrow(out, components, AGREED);
    }
}

/// Applies a change of mean to a Gaussian, with whatever has to follow from that.
pub(crate) type Change<'a> = &'a mut dyn FnMut(&mut Estimate, &dyn Fn(&mut Estimate)) -> Result<()>;

/// The sectors' attitudes before a reading, and the standard deviations of their headings.
pub(crate) struct Unknown {
    first: usize,
    before: [([f64; 3], f64); SECTORS],
}

/// Whether the sectors' predictions differ by more than each one's own doubt explains.
fn tells_apart(reports: &[Report; SECTORS]) -> bool {
    (0..reports[0].residuals().len()).any(|channel| {
        let mean = |value: &dyn Fn(&PredictiveResidual) -> f64| {
            reports
                .iter()
                .filter_map(|report| report.residuals().get(channel))
                .map(value)
                .sum::<f64>()
                / SECTORS as f64
        };
        let middle = mean(&|own| own.miss);
        let between = mean(&|own| (own.miss - middle) * (own.miss - middle));
        between > TELLING * mean(&|own| own.sd * own.sd - own.noise_sd * own.noise_sd)
    })
}

/// The deviation of one attitude from another as a small tilt, and then a turn of any size about the vertical.
fn tilt_and_turn(to: [f64; 3], from: [f64; 3]) -> [f64; 3] {
    let whole = rotation::compose(rotation::exp(to), rotation::inverse(rotation::exp(from)));
    let turn = wrap_angle(2.0 * atan2(whole[3], whole[0]));
    let [east, north, _] =
        rotation::log(rotation::compose(rotation::exp([0.0, 0.0, -turn]), whole));
    [east, north, turn]
}
