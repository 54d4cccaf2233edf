//! Surveying logs that have no scenario yet: what their columns are, and how noisy.

mod anchors;
mod columns;
mod detections;
mod draft;
mod inertial;
mod motion;
mod noise;
mod receivers;
#[cfg(feature = "recordings")]
mod sample;
mod sources;

pub(crate) use draft::draft;
