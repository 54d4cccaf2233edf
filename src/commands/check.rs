//! `check`: how each log is read, without filtering.

use motes_core::error::Result;

use crate::scenario::Scenario;

impl Scenario {
    /// Says how each log is read: its columns, units, rows, span, rate, gaps and disorder.
    ///
    /// # Errors
    /// The scenario or a log has a mistake.
    pub fn check(&self) -> Result<String> {
        self.with_setup(crate::replay::describe)
    }
}
