//! Studies: simulated trials, each scored against its truth, and their averages.

mod account;
mod results;
pub(crate) mod targets;
mod trial;

pub(crate) use account::write;
pub(crate) use results::Results;
pub use trial::Trial;
pub(crate) use trial::{BINS, score};
