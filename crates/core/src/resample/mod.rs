//! Resamplers: turn weights into copies.
//!
//! Each gives a particle a number of children whose mean is proportional to its weight, takes time
//! linear in its input and output, and never chooses a particle of weight zero. [`Systematic`] is
//! the fastest and the default.
//!
//! ```
//! use motes_core::resample::{Resampler, Systematic};
//!
//! let mut ancestors = [0; 4];
//! Systematic.resample(&[0.5, 0.0, 0.25, 0.25], &mut || 0.3, &mut ancestors);
//! assert_eq!(ancestors, [0, 0, 2, 3]);
//! ```

mod kld;
mod scan;
mod systematic;

pub use kld::kld_sample_size;
pub use scan::{Multinomial, Residual, Stratified};
pub use systematic::Systematic;
pub(crate) use systematic::stretches;

/// A way to choose ancestors. Implement it to plug in your own.
///
/// ```
/// /// Defers to another, which is where a scheme of your own would go.
/// struct Own;
///
/// impl motes_core::resample::Resampler for Own {
///     fn resample(&self, weights: &[f64], uniform: &mut dyn FnMut() -> f64, ancestors: &mut [u32]) {
///         motes_core::resample::Stratified.resample(weights, uniform, ancestors);
///     }
/// }
/// ```
pub trait Resampler: Send + Sync {
    /// Fills `ancestors`, of any length, with indices into `weights`.
    ///
    /// The weights are not negative and sum to 1, up to rounding. `uniform` gives draws in
    /// `[0, 1)`; take all randomness from it, so that a seed fixes the run.
    fn resample(&self, weights: &[f64], uniform: &mut dyn FnMut() -> f64, ancestors: &mut [u32]);
}

/// Where a search must stop when rounding leaves the running sum short.
fn last_positive(weights: &[f64]) -> usize {
    weights.iter().rposition(|&weight| weight > 0.0).unwrap_or(0)
}
