//! `simulate`: truth and logs from the scenario that a replay reads.

use motes_core::error::Result;
use motes_logs::output::{Output, Run};

use crate::scenario::Scenario;

impl Scenario {
    /// Draws a true track and the logs that its sensors would give, under the names that a replay reads.
    ///
    /// In memory there is a table `truth`, one for each source, and the logs themselves in
    /// [`contents`](Output::contents), ready to [`supply`](Self::supply).
    ///
    /// # Errors
    /// The scenario has a mistake, or an output cannot be written.
    pub fn simulate(&self, run: &Run) -> Result<Output> {
        self.with_setup(|setup| crate::simulation::simulate(setup, run))
    }
}
