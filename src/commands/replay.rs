//! `replay`: from logs to estimates.

use motes_core::error::Result;
use motes_logs::output::{Output, Run};

use crate::calibration::{Trial, calibrate};
use crate::replay::replay;
use crate::scenario::{Document, Scenario};

impl Scenario {
    /// Estimates the hidden state from the logs: the table `estimates`, and `smoothed` and `forecast` if asked for.
    /// What the scenario leaves unsaid is first settled by the logs, and `calibrated.toml` then says it.
    /// With `targets` they are `tracks`, `associations` and `smoothed-tracks`.
    ///
    /// # Errors
    /// The scenario or a log has a mistake, or an output cannot be written. Earlier output stays whole.
    pub fn replay(&self, run: &Run) -> Result<Output> {
        if Document::new(self)?.section("").has("targets") {
            return self.with_setup(|setup| crate::replay::targets::replay(setup, run));
        }
        let (Trial { setup, inputs }, changes) = calibrate(self, run)?;
        replay(&setup, &inputs, changes.as_deref(), run)
            .map_err(|error| setup.document.explain(error))
    }
}
