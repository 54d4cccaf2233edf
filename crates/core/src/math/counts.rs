//! Log-densities of counts, and of the gamma and beta distributions that mix them.
//!
//! All are built from one Poisson term in saddle-point form, which keeps its digits where a difference of
//! log-gamma functions would lose them. Loader (2000), "Fast and accurate computation of binomial
//! probabilities". Arguments out of range give NaN, which a filter reports.

use super::special::stirling_error;
use super::{HALF_LN_TAU, floor, ln, ln_gamma};

const IMPOSSIBLE: f64 = f64::NEG_INFINITY;

/// `x ln(x / mean) + mean - x`, for `x` above zero.
#[inline(always)]
pub(super) fn deviance(x: f64, mean: f64) -> f64 {
    let (ratio, excess) = (x / mean, (x - mean) / mean);
    // Near 1, this puts back what rounding the ratio lost.
    let lost = if excess.abs() < 0.5 { (excess - (ratio - 1.0)) / ratio } else { 0.0 };
    x * (ln(ratio) + lost) - (x - mean)
}

/// The Poisson log-density, for any `x` that is not negative.
#[inline(always)]
pub(super) fn poisson_term(x: f64, mean: f64) -> f64 {
    let small = if x == 0.0 { 0.0 } else { x * ln(mean) - ln_gamma(x + 1.0) } - mean;
    let large = -stirling_error(x) - deviance(x, mean) - 0.5 * ln(x) - HALF_LN_TAU;
    if (x < 10.0) | (mean < 1e-200) { small } else { large }
}

/// The binomial log-density of `a` of one outcome and `b` of the other, whose chances are `p` and `q`.
#[inline(always)]
pub(super) fn binomial_term(a: f64, b: f64, p: f64, q: f64) -> f64 {
    let total = a + b;
    poisson_term(a, total * p) + poisson_term(b, total * q) - poisson_term(total, total)
}

#[inline(always)]
pub(super) fn is_count(value: f64) -> bool {
    (value >= 0.0) & (value == floor(value)) & (value < f64::INFINITY)
}

#[inline(always)]
fn checked(is_valid: bool, value: f64, is_possible: bool, log_density: f64) -> f64 {
    let possible = if is_possible { log_density } else { IMPOSSIBLE };
    if is_valid & !value.is_nan() { possible } else { f64::NAN }
}

/// The Poisson distribution.
#[inline(always)]
pub fn poisson_log_density(count: f64, rate: f64) -> f64 {
    checked(rate >= 0.0, count, is_count(count) & (rate < f64::INFINITY), poisson_term(count, rate))
}

/// The number of successes in a whole number of trials.
#[inline(always)]
pub fn binomial_log_density(count: f64, trials: f64, probability: f64) -> f64 {
    let is_valid = is_count(trials) & (0.0..=1.0).contains(&probability);
    let term = binomial_term(count, trials - count, probability, 1.0 - probability);
    checked(is_valid, count, is_count(count) & (count <= trials), term)
}

/// Counts whose variance is `mean + mean² / size`.
#[inline(always)]
pub fn negative_binomial_log_density(count: f64, mean: f64, size: f64) -> f64 {
    let term = binomial_term(size, count, size / (size + mean), mean / (size + mean));
    let term = if mean + count == 0.0 { 0.0 } else { term + ln(size / (size + count)) };
    checked((mean >= 0.0) & (size > 0.0), count, is_count(count), term)
}

/// What a density that goes as `x^(shape - 1)` is at zero, where `level` is its value for a shape of 1.
#[inline(always)]
fn at_zero(shape: f64, level: f64) -> f64 {
    if shape == 1.0 { ln(level) } else { (shape - 1.0) * IMPOSSIBLE }
}

/// The gamma distribution, whose mean is `shape * scale`.
#[inline(always)]
pub fn gamma_log_density(value: f64, shape: f64, scale: f64) -> f64 {
    let inside = poisson_term(shape, value / scale) + ln(shape) - ln(value);
    let term = if value == 0.0 { at_zero(shape, 1.0 / scale) } else { inside };
    checked((shape > 0.0) & (scale > 0.0), value, value >= 0.0, term)
}

/// The beta distribution, whose mean is `a / (a + b)`.
#[inline(always)]
pub fn beta_log_density(value: f64, a: f64, b: f64) -> f64 {
    let rest = 1.0 - value;
    let inside = binomial_term(a, b, value, rest) + ln(a * (b / (a + b))) - ln(value * rest);
    let (near, far) = if value == 0.0 { (a, b) } else { (b, a) };
    let term = if value * rest == 0.0 { at_zero(near, far) } else { inside };
    checked((a > 0.0) & (b > 0.0), value, value * rest >= 0.0, term)
}
