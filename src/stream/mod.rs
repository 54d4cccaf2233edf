//! The parts of `stream`: lines in as they come, and estimates out as they are ready.

mod estimates;
mod header;
mod input;
mod rows;
mod warnings;

pub(crate) use estimates::EstimateWriter;
pub(crate) use input::lines;
pub(crate) use rows::RowParser;
pub(crate) use warnings::Warnings;
