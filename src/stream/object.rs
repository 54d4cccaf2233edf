//! Follows one object through a stream.

use std::io::Write;
use std::path::Path;

use motes_core::error::{Error, Result};

use super::estimates::EstimateWriter;
use super::warnings::Warnings;
use super::{Follower, RowParser};
use crate::scenario::{ScenarioTracker, Setup};

pub(crate) struct OneObject<'a> {
    tracker: ScenarioTracker,
    parser: RowParser,
    writer: EstimateWriter<'a>,
    warnings: Warnings,
    /// The line from which it may next search for a wrong unit.
    next_search: u64,
}

impl<'a> OneObject<'a> {
    pub(crate) fn new(setup: &'a Setup, csv: bool) -> Result<Self> {
        if let Some(port) = setup.ports.iter().find(|port| port.spec.names("track")) {
            return Err(Error::model(
                &format!("{}.columns.track", port.spec.key),
                None,
                "a stream follows one object",
            ));
        }
        let tracker = setup.live_tracker()?;
        let (parser, writer) =
            (RowParser::new(setup.ports.clone())?, EstimateWriter::new(setup, &tracker, csv));
        Ok(Self { tracker, parser, writer, warnings: Warnings::default(), next_search: 0 })
    }
}

impl Follower for OneObject<'_> {
    fn take(&mut self, line: &str, number: u64) -> core::result::Result<bool, String> {
        let has_row = self.parser.push(line, number, &mut self.tracker)?;
        let form = self.parser.clock.form.clone().unwrap_or_default();
        if has_row {
            self.writer.push(&mut self.tracker, &form)?;
        }
        Ok(has_row)
    }

    fn warn(&mut self, number: u64, log: &mut dyn Write) {
        self.warnings.update(&self.tracker, log);
        if self.tracker.tracker.is_lost()
            && self.tracker.tracker.is_located()
            && number >= self.next_search
        {
            self.warnings.search_units(&self.tracker, log);
            self.next_search = 2 * number;
        }
    }

    fn finish(&mut self, log: &mut dyn Write) {
        self.warnings.search_units(&self.tracker, log);
    }

    fn written(&mut self) -> &mut Vec<u8> {
        &mut self.writer.bytes
    }

    fn save(&self, path: &Path) -> Result<()> {
        self.tracker.save(path)
    }

    fn resume(&mut self, checkpoint: &[u8]) -> Result<Option<i64>> {
        self.tracker.resume(checkpoint).map(|()| self.tracker.tracker.time())
    }
}
