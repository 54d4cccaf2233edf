//! `replay`: from logs to estimates.

use motes_core::error::Result;
use motes_logs::output::{Output, Run};

use crate::replay::replay;
use crate::scenario::Scenario;

impl Scenario {
    /// Estimates the hidden state from the logs: the table `estimates`, and `smoothed` and `forecast` if asked for.
    /// With `targets` they are `tracks`, `associations` and `smoothed-tracks`.
    ///
    /// # Errors
    /// The scenario or a log has a mistake, or an output cannot be written. Earlier output stays whole.
    pub fn replay(&self, run: &Run) -> Result<Output> {
        self.with_setup(|setup| {
            if setup.has_targets() {
                crate::replay::targets::replay(setup, run)
            } else {
                replay(setup, run)
            }
        })
    }
}
