//! Surveying logs that have no scenario yet: what their columns are, and how noisy.

mod columns;
mod draft;
mod noise;

pub(crate) use draft::draft;
