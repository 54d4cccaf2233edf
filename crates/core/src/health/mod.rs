//! Findings, and the tallies of damage behind them, which trackers and the readers of logs both keep.

mod archive;
mod fault;
mod finding;
mod ledger;
mod rhythm;
mod timeline;

pub use archive::{Archive, Bits};
pub use fault::Fault;
pub use finding::{Finding, FindingKind, Health, Verdict, times};
pub use ledger::{Incident, Ledger, Place};
#[doc(hidden)]
pub use {
    rhythm::Rhythm,
    timeline::{Break, Leap, Timeline},
};
