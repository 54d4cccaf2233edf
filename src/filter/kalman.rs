//! The unscented filter's correction of one Gaussian by one reading.

use alloc::{boxed::Box, vec::Vec};

use super::report::{Gains, Outcome, PredictiveResidual, Report};
use super::sigma::{Sigma, centre, covariance};
use crate::cloud::Estimate;
use crate::error::{Error, Result};
use crate::math::columns::filled;
use crate::math::matrix::{cholesky, whiten};
use crate::math::{HALF_LN_TAU, ln, sqrt, wrap_angle};
use crate::model::{Description, Evidence, MAX_COMPONENTS, MAX_RESIDUALS, Model, ResidualBlock};

pub(super) const INCOMPLETE: Error = Error::Unsupported(
    "a Kalman filter needs residuals that depend on the state and describe the whole reading, which a count, a censored reading or a `log_density` lacks: use particles",
);

pub(crate) struct Kalman {
    pub(super) sigma: Sigma,
    pub(super) residuals: Box<ResidualBlock>,
    /// For the latest reading that was fused.
    pub(crate) gains: Vec<Gains>,
    /// The estimate before a long reading, to go back to if a later part of that is gated.
    pub(super) before: Estimate,
    /// While this is set, a correction stops once it has the residuals.
    pub(super) only_looks: bool,
}

impl Kalman {
    pub(super) fn new(description: &Description) -> Result<Self> {
        Ok(Self {
            sigma: Sigma::new(description)?,
            residuals: ResidualBlock::new(),
            gains: filled(Gains::default(), description.dimension())?,
            before: Estimate::new(description.dimension()),
            only_looks: false,
        })
    }

    /// A reading's residuals are independent, so they can be fused eight at a time. The report shows the first eight.
    pub(super) fn correct<M: Model>(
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
        let (count, mut misses, mut factor) =
            (block.count, [0.0; MAX_RESIDUALS], [0.0; MAX_RESIDUALS * MAX_RESIDUALS]);
        for row in 0..count {
            let (angular, noise_sd) = (block.angular[row], block.sd[row][0]);
            let miss =
                centre(
                    &mut block.miss[row],
                    len,
                    |miss| if angular { wrap_angle(miss) } else { miss },
                );
            for other in 0..=row {
                factor[row * count + other] = covariance(&block.miss[row], &block.miss[other], len);
            }
            factor[row * count + row] += noise_sd * noise_sd;
            let sd = sqrt(factor[row * count + row]);
            if !(noise_sd > 0.0 && (miss * miss + sd).is_finite()) {
                return Err(Error::InvalidScore { particle: 0 });
            }
            misses[row] = miss;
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
        cholesky(&mut factor, count);
        whiten(&factor, &mut misses[..count]);
        let term = |row: usize| {
            -0.5 * misses[row] * misses[row] - ln(factor[row * count + row]) - HALF_LN_TAU
        };
        report.log_likelihood = (0..count).map(term).sum();
        if !report.log_likelihood.is_finite() {
            return Err(Error::InvalidCovariance(
                "the sensor's noise is lost in rounding beside the state's spread",
            ));
        }
        // Each row is a component's covariance with the whitened misses.
        let mut gains = [[0.0; MAX_RESIDUALS]; MAX_COMPONENTS];
        let dot = |a: &[f64], b: &[f64]| a[..count].iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let mut correction = [0.0; MAX_COMPONENTS];
        for row in 0..size {
            (0..count).for_each(|residual| {
                gains[row][residual] = sigma.cross(row, &block.miss[residual])
            });
            for (index, residual) in
                report.residuals().iter().enumerate().filter(|_| block.skipped == 0)
            {
                self.gains[row][index] = gains[row][index] / (estimate.sd(row) * residual.sd);
            }
            whiten(&factor, &mut gains[row][..count]);
            correction[row] = -dot(&gains[row], &misses);
            for other in 0..=row {
                estimate.covariance[row * size + other] -= dot(&gains[row], &gains[other]);
                estimate.covariance[other * size + row] = estimate.covariance[row * size + other];
            }
        }
        crate::model::groups::plus(&description.components, &mut estimate.mean, &correction);
        Ok(report)
    }
}
