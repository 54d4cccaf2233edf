//! The unscented filter's correction of one Gaussian by one reading.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::sigma::{Sigma, centre, covariance};
use crate::cloud::Estimate;
use crate::error::{Error, Result};
use crate::filter::report::{Gains, Outcome, PredictiveResidual, Report};
use crate::math::columns::filled;
use crate::math::matrix::{SINGULAR, update};
use crate::math::{normal_log_density, sqrt, wrap_angle};
use crate::model::{Description, Evidence, MAX_COMPONENTS, MAX_RESIDUALS, Model, ResidualBlock};

pub(crate) const INCOMPLETE: Error = Error::Unsupported(
    "a Kalman filter needs residuals that depend on the state and describe the whole reading, which a count, a censored reading or a `log_density` lacks: use particles",
);

pub(crate) struct Unscented {
    pub(crate) sigma: Sigma,
    pub(crate) residuals: Box<ResidualBlock>,
    /// For the latest reading that was fused.
    pub(crate) gains: Vec<Gains>,
    /// The estimate before a long reading, to go back to if a later part of that is gated.
    pub(crate) before: Estimate,
    /// The covariance of the state and a reading's misses together.
    joint: Vec<f64>,
    /// While this is set, a correction stops once it has the residuals.
    pub(crate) only_looks: bool,
}

impl Unscented {
    pub(crate) fn new(description: &Description) -> Result<Self> {
        Ok(Self {
            sigma: Sigma::new(description)?,
            residuals: ResidualBlock::new(),
            gains: filled(Gains::default(), description.dimension())?,
            before: Estimate::new(description.dimension()),
            joint: filled(0.0, (description.dimension() + MAX_RESIDUALS).pow(2))?,
            only_looks: false,
        })
    }

    /// A reading's residuals are independent, so they can be fused eight at a time. The report shows the first eight.
    pub(crate) fn correct<M: Model>(
        &mut self,
        model: &M,
        description: &Description,
        evidence: &Evidence<M::Observation>,
        estimate: &mut Estimate,
    ) -> Result<Report> {
        let mut report = Report::new(model.source(evidence.observation)?);
        let gate = description.sensor(report.sensor)?.gate;
        self.residuals.skipped = 0;
        loop {
            let len = self.sigma.spread(&description.components, estimate, 0);
            model.residual_block(
                &self.sigma.points,
                evidence,
                &mut self.residuals,
                &mut self.sigma.scratch,
            );
            let ResidualBlock { complete, skipped, total, .. } = *self.residuals;
            if !complete {
                return Err(INCOMPLETE);
            }
            if skipped == 0 && total > MAX_RESIDUALS {
                self.before.clone_from(estimate);
            }
            let part = self.fuse(description, Report::new(report.sensor), gate, len, estimate)?;
            if skipped == 0 {
                report = part;
            } else {
                report.log_likelihood += part.log_likelihood;
                (report.outcome, report.outlier) = (part.outcome, report.outlier || part.outlier);
                if part.outcome == Outcome::Gated {
                    estimate.clone_from(&self.before);
                }
            }
            self.residuals.skipped += MAX_RESIDUALS;
            if self.residuals.skipped >= total || part.outcome == Outcome::Gated {
                return Ok(report);
            }
        }
    }

    /// Fuses the residuals at the first `len` sigma points.
    fn fuse(
        &mut self,
        description: &Description,
        mut report: Report,
        gate: Option<f64>,
        len: usize,
        estimate: &mut Estimate,
    ) -> Result<Report> {
        let (sigma, block, size) = (&self.sigma, &mut self.residuals, description.dimension());
        let (count, mut means) = (block.count, [0.0; MAX_COMPONENTS + MAX_RESIDUALS]);
        let width = size + count;
        let joint = &mut self.joint[..width * width];
        let mut set = |row: usize, column: usize, entry: f64| {
            (joint[row * width + column], joint[column * width + row]) = (entry, entry);
        };
        for row in 0..count {
            let (angular, noise_sd) = (block.angular[row], block.sd[row][0]);
            let miss =
                centre(
                    &mut block.miss[row],
                    len,
                    |miss| if angular { wrap_angle(miss) } else { miss },
                );
            for other in 0..row {
                set(
                    size + row,
                    size + other,
                    covariance(&block.miss[row], &block.miss[other], len),
                );
            }
            let variance =
                covariance(&block.miss[row], &block.miss[row], len) + noise_sd * noise_sd;
            set(size + row, size + row, variance);
            let sd = sqrt(variance);
            if !(noise_sd > 0.0 && (miss * miss + sd).is_finite()) {
                return Err(Error::InvalidScore { particle: 0 });
            }
            means[size + row] = miss;
            report.push(PredictiveResidual {
                channel: block.channel[row],
                expected: block.observed[row] - miss,
                miss,
                sd,
                noise_sd,
            });
        }
        if self.only_looks {
            return Ok(Report { outcome: Outcome::Gated, ..report });
        }
        report.judge(gate);
        if report.outcome == Outcome::Gated {
            return Ok(report);
        }
        for component in 0..size {
            for (row, residual) in report.residuals().iter().enumerate() {
                let cross = sigma.cross(component, &block.miss[row]);
                set(component, size + row, cross);
                if block.skipped == 0 {
                    self.gains[component][row] = cross / (estimate.sd(component) * residual.sd);
                }
            }
        }
        for (row, own) in joint.chunks_exact_mut(width).zip(estimate.covariance.chunks_exact(size))
        {
            row[..size].copy_from_slice(own);
        }
        let has_tails = has_tails(description.sensor(report.sensor)?);
        // Each miss in turn is observed to be zero. The state's part of `means` gathers its correction.
        let mut across = [0.0; MAX_COMPONENTS + MAX_RESIDUALS];
        for (row, residual) in (size..).zip(report.residuals.iter().take(count)) {
            if has_tails {
                joint[row * width + row] *= swelling(means[row], joint[row * width + row]);
            }
            let (miss, variance) = (means[row], joint[row * width + row]);
            if variance <= SINGULAR * residual.sd * residual.sd {
                return Err(Error::InvalidCovariance(
                    "the sensor's noise is lost in rounding beside the state's spread",
                ));
            }
            report.log_likelihood += normal_log_density(miss, 0.0, sqrt(variance));
            across[..width].copy_from_slice(&joint[row * width..][..width]);
            update(&mut means, joint, &mut across[..width], -miss, sqrt(variance));
        }
        for (own, row) in estimate.covariance.chunks_exact_mut(size).zip(joint.chunks_exact(width))
        {
            own.copy_from_slice(&row[..size]);
        }
        crate::model::groups::plus(&description.components, &mut estimate.mean, &means);
        Ok(report)
    }
}

/// Whether a sensor's density has room for outliers, which no gate takes out.
pub(super) fn has_tails(sensor: &crate::model::SensorInfo) -> bool {
    sensor.tolerance.is_some() && sensor.gate.is_none()
}

/// The factor on the variance of a miss that is over two standard deviations, under heavy tails. It is the weight of Student's t
/// with four degrees of freedom, so the further out a reading is, the less it pulls. Masreliez (1975), "Approximate non-Gaussian
/// filtering with linear state and observation relations".
pub(super) fn swelling(miss: f64, variance: f64) -> f64 {
    ((4.0 + miss * miss / variance) / 8.0).max(1.0)
}
