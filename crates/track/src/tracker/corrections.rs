//! Whether readings keep correcting the state the same way, which shows wrong motion noise.
//!
//! Under the right model no correction can be foreseen from earlier ones. With too little motion
//! noise the estimate lags, so they repeat; with too much it overshoots, so they are taken back.
//! Pooling them by component sees this across sensors and landmarks, which residuals alone cannot.
//!
//! It is a test of whiteness: Mehra (1970), "On the identification of variances and adaptive Kalman
//! filtering".

use alloc::vec;
use alloc::vec::Vec;

use motes_core::filter::{Gains, Outcome, Report};
use motes_core::math::columns::reusable;
use motes_core::math::sqrt;
use motes_core::model::MAX_RESIDUALS;

use super::health::CLIP;

reusable! {
    pub(super) struct Corrections {
        // Each component's corrections in its standard deviations, fading as readings renew it.
        pub(super) recent: Vec<f64>,
        // Sums over readings: residual times forecast, that squared, and the forecast squared.
        pub(super) agreement: f64,
        pub(super) agreement_squares: f64,
        pub(super) forecast_squares: f64,
    }
}

impl Corrections {
    pub(super) fn new(dimension: usize) -> Self {
        Self {
            recent: vec![0.0; dimension],
            agreement: 0.0,
            agreement_squares: 0.0,
            forecast_squares: 0.0,
        }
    }

    pub(super) fn record(&mut self, report: &Report, gains: &[Gains]) {
        if matches!(report.outcome, Outcome::Located | Outcome::Recovered) {
            self.recent.fill(0.0);
        }
        if report.outcome != Outcome::Fused || report.outlier {
            return;
        }
        let residuals =
            report.residuals().iter().map(|residual| residual.standardised().clamp(-CLIP, CLIP));
        let mut forecasts = [0.0; MAX_RESIDUALS];
        for (recent, gains) in self.recent.iter_mut().zip(gains) {
            let before = *recent;
            // A component without spread has no gain.
            for (index, residual) in
                residuals.clone().enumerate().filter(|pair| gains[pair.0].abs() <= 1.0)
            {
                forecasts[index] += gains[index] * before;
                *recent += gains[index] * (residual - gains[index] * *recent);
            }
        }
        let agreement: f64 =
            residuals.zip(forecasts).map(|(residual, forecast)| residual * forecast).sum();
        self.agreement += agreement;
        self.agreement_squares += agreement * agreement;
        self.forecast_squares += forecasts.iter().map(|forecast| forecast * forecast).sum::<f64>();
    }

    /// The share of the recent corrections that comes again, and that in standard errors.
    pub(super) fn repetition(&self) -> (f64, f64) {
        (self.agreement / self.forecast_squares, self.agreement / sqrt(self.agreement_squares))
    }
}
