//! How many children to draw.
//!
//! A cloud that covers more cells needs more particles for the same error. Fox (2003), "Adapting the
//! sample size in particle filters through KLD-sampling".

use crate::math::{chi_square_quantile, floor, normal_quantile};

/// Fox's KLD bound: the particles needed for a cloud that occupies `bins` cells to lie within a
/// Kullback-Leibler divergence `error` of the true distribution, with probability `confidence`.
pub fn kld_sample_size(bins: usize, error: f64, confidence: f64) -> usize {
    let degrees = (bins.max(2) - 1) as f64;
    -floor(-chi_square_quantile(degrees, normal_quantile(confidence)) / (2.0 * error)) as usize
}
