//! Replaying logs: reading them together, driving a tracker through them, and accounting for the run.

mod describe;
mod drive;
mod export;
mod fleet;
mod inputs;
mod score;
mod smooth;
mod summary;
mod track;

pub(crate) use describe::describe;
pub(crate) use drive::{Driver, Observer};
pub(crate) use fleet::replay;
pub(crate) use inputs::{Inputs, read_port};
pub(crate) use track::Row;
