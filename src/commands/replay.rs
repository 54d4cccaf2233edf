//! `replay`: from logs to estimates.

use motes_core::error::Result;
use motes_logs::output::{Output, Run};

use crate::calibration::Calibration;
use crate::replay::{replay, targets};
use crate::scenario::Scenario;

impl Scenario {
    /// Estimates the hidden state from the logs: the table `estimates`, and `smoothed` and `forecast` if asked for.
    /// What the scenario leaves unsaid is first settled by the logs, and `calibrated.toml` then says it.
    /// With `targets` they are `tracks`, `associations` and `smoothed-tracks`.
    ///
    /// # Errors
    /// The scenario or a log has a mistake, or an output cannot be written. Earlier output stays whole.
    pub fn replay(&self, run: &Run) -> Result<Output> {
        Calibration::new(self, run)?.serve(run, &|calibration| match calibration
            .trial
            .setup
            .has_targets()
        {
            true => targets::replay(calibration, run),
            false => replay(calibration, run),
        })
    }
}
