//! The parts of `stream`: lines in as they come, and estimates out as they are ready.

mod estimates;
mod header;
mod input;
mod object;
mod rows;
mod targets;
mod warnings;

use std::io::Write;

pub(crate) use input::lines;
pub(crate) use object::OneObject;
use rows::RowParser;
pub(crate) use targets::ManyTargets;

/// What a stream's lines go to.
pub(crate) trait Follower {
    /// Takes a line with its number and returns whether it held a row, or says why it cannot.
    fn take(&mut self, line: &str, number: u64) -> Result<bool, String>;
    /// Says what health has newly found by this line.
    fn warn(&mut self, number: u64, log: &mut dyn Write);
    /// The input has ended.
    fn finish(&mut self, log: &mut dyn Write);
    /// The output that has yet to be written.
    fn written(&mut self) -> &mut Vec<u8>;
    fn save(&self, path: &std::path::Path) -> motes_core::error::Result<()>;
    /// Returns the time that it goes on from.
    fn resume(&mut self, checkpoint: &[u8]) -> motes_core::error::Result<Option<i64>>;
}
