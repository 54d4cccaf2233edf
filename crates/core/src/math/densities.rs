//! Normalised log-densities. Each takes the value first, and a standard deviation or scale, never a
//! variance. A scale that is not positive gives NaN, which a filter reports.

use core::f64::consts::{PI, TAU};

use super::{exp_weight, ln, ln_gamma, log_add_exp, sin_cos, wrap_angle};

#[doc(hidden)]
pub const HALF_LN_TAU: f64 = 0.9189385332046728;

/// The normal distribution.
#[inline(always)]
pub fn normal_log_density(value: f64, mean: f64, sd: f64) -> f64 {
    // The reciprocal leaves the particle loop when `sd` is the same for all.
    let z = (value - mean) * (1.0 / sd);
    -0.5 * z * z - (ln(sd) + HALF_LN_TAU)
}

/// The normal distribution wrapped round the circle, to 1e-7 for any `sd`.
#[inline(always)]
pub fn wrapped_normal_log_density(angle: f64, mean: f64, sd: f64) -> f64 {
    let miss = wrap_angle(angle - mean);
    let nearest = normal_log_density(miss, 0.0, sd);
    let rate = TAU / (sd * sd);
    let other_turns = exp_weight(-rate * (PI - miss)) + exp_weight(-rate * (PI + miss));
    // A wide distribution needs many turns but few harmonics.
    let (cosine, decay) = (sin_cos(miss).1, exp_weight(-0.5 * sd * sd));
    let fourth = (decay * decay) * (decay * decay);
    let harmonics = decay * cosine
        + fourth * (2.0 * cosine * cosine - 1.0)
        + fourth * fourth * decay * cosine * (4.0 * cosine * cosine - 3.0);
    let (base, factor) =
        if sd > 1.5 { (0.0, (1.0 + 2.0 * harmonics) / TAU) } else { (nearest, 1.0 + other_turns) };
    base + ln(factor)
}

/// Student's t distribution: a normal core with tails that forgive outliers.
#[inline(always)]
pub fn student_t_log_density(value: f64, location: f64, scale: f64, degrees: f64) -> f64 {
    let z = (value - location) * (1.0 / scale);
    let power = 0.5 * (degrees + 1.0);
    let constant = ln_gamma(power) - ln_gamma(0.5 * degrees) - 0.5 * ln(PI * degrees);
    (constant - ln(scale)) - power * ln(1.0 + z * z * (1.0 / degrees))
}

/// The Laplace distribution.
#[inline(always)]
pub fn laplace_log_density(value: f64, location: f64, scale: f64) -> f64 {
    -(value - location).abs() * (1.0 / scale) - ln(2.0 * scale)
}

/// The uniform distribution: minus infinity outside `[low, high]`.
#[inline(always)]
pub fn uniform_log_density(value: f64, low: f64, high: f64) -> f64 {
    let outside = (value < low) | (value > high);
    let width = if high > low { high - low } else { f64::NAN };
    (if outside { f64::NEG_INFINITY } else { 0.0 * value }) - ln(width)
}

/// Mixes any `log_density` with clutter: a `share` of readings is unrelated to the state, and has
/// this flat `density`.
#[inline(always)]
pub fn clutter_log_density(log_density: f64, share: f64, density: f64) -> f64 {
    log_add_exp(log_density + ln(1.0 - share), ln(share * density))
}
