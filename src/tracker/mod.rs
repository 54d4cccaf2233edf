//! The online face of a filter: its clock, late readings, health and checkpoints.

mod builder;
#[cfg(feature = "scenario")]
mod checkpoint;
mod clock;
mod corrections;
mod engine;
mod findings;
mod health;
mod history;
mod online;
mod recording;

pub use builder::TrackerBuilder;
pub(crate) use clock::seconds;
pub(crate) use engine::Engine;
pub use findings::{Finding, Health, Verdict};
pub use health::Counts;
pub use online::Tracker;
pub use recording::Recording;
pub(crate) use recording::Stage;

/// FNV-1a. Checkpoints hold these, so it must not change with the filter's generator.
pub(crate) fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> u64 {
    let bytes = texts.into_iter().flat_map(|text| text.bytes().chain([0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
