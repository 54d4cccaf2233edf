//! Checks on the data: rules that find damage in the rows themselves.
//!
//! Residuals show that something is wrong, but damage either hides from them or passes for wrong
//! noise. These rules look at stamps and values as they come, in fixed memory. Where the right reading
//! is certain they take it, and otherwise they keep the uncertainty honest. Either way it goes into a
//! ledger, from which the findings are worded.

mod clipping;
mod hang;
mod inspector;
mod intake;
mod overlap;
mod readings;
#[cfg(feature = "std")]
mod scans;
mod silence;
mod stamps;

pub(crate) use inspector::Inspector;
pub(crate) use intake::{Intake, Screening};
pub(crate) use readings::{Row, Ruling};
#[cfg(feature = "std")]
pub(crate) use scans::{Cadence, Scanned};
