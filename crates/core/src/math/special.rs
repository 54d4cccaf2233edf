//! The normal distribution function, its inverse, and the gamma function.

use super::{HALF_LN_TAU, exp, ln, polynomial, sqrt};

/// The standard normal distribution function, with a relative error under 1e-12 for `z > -37`.
#[inline(always)]
pub fn normal_cdf(z: f64) -> f64 {
    let tail = scaled_tail(z) * exp(-0.5 * z * z);
    if z > 0.0 { 1.0 - tail } else { tail }
}

/// A Chebyshev fit of the tail beyond `|z|`, with its Gaussian factor taken out.
#[inline(always)]
fn scaled_tail(z: f64) -> f64 {
    let t = 4.0 / (4.0 + z.abs());
    t * polynomial(
        2.0 * t - 1.0,
        [
            0.18882128260393813,
            0.15197416049296134,
            0.09678435018549807,
            0.04663046449088406,
            0.015099143724716664,
            0.0018850472178297453,
            -0.0008699231168907165,
            -0.00040770434481433203,
            3.333621086405613e-05,
            5.7772066910800666e-05,
            -4.772600577135124e-07,
            -8.780064787330664e-06,
            1.7817357723815196e-07,
            1.4664289668284926e-06,
            -1.521333467713395e-07,
            -2.3728904976287005e-07,
            5.724461676943059e-08,
            2.5685245906697045e-08,
            -1.0621503780785347e-08,
            3.0444043668010185e-10,
        ],
    )
}

/// The inverse of [`normal_cdf`], to 1e-12. NaN outside `[0, 1]`. It is not meant for inner loops.
pub fn normal_quantile(probability: f64) -> f64 {
    let tail = if probability > 0.5 { 1.0 - probability } else { probability };
    let mut z = -sqrt(-2.0 * ln(tail));
    if tail > 0.0 {
        // The log of the distribution function is concave, so Newton's method cannot overshoot.
        for _ in 0..8 {
            let scaled = scaled_tail(z);
            z -= (ln(scaled) - 0.5 * z * z - ln(tail)) * scaled * exp(HALF_LN_TAU);
        }
    }
    if probability > 0.5 { -z } else { z }
}

/// The Wilson-Hilferty approximation of the chi-square quantile at the normal quantile `z`.
pub fn chi_square_quantile(degrees: f64, z: f64) -> f64 {
    let spread = 2.0 / (9.0 * degrees);
    let root = (1.0 - spread + sqrt(spread) * z).max(0.0);
    degrees * root * root * root
}

/// The logarithm of the gamma function for `x > 0`, to 1e-13 of the larger of 1 and its value.
#[inline(always)]
pub fn ln_gamma(x: f64) -> f64 {
    // Stirling's series needs a large argument: step up by ten and divide the steps out.
    let pair = |k: f64| (x + k) * (x + k + 1.0);
    let steps = pair(0.0) * pair(2.0) * pair(4.0) * pair(6.0) * pair(8.0);
    let (z, steps) = if x < 10.0 { (x + 10.0, steps) } else { (x, 1.0) };
    let value = (z - 0.5) * (ln(z) - 1.0) + (HALF_LN_TAU - 0.5) + stirling_error(z) - ln(steps);
    if x < 0.0 { f64::NAN } else { value }
}

/// What Stirling's formula lacks of `ln x!`, for `x` of 10 or more.
#[inline(always)]
pub(super) fn stirling_error(x: f64) -> f64 {
    let terms =
        [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360360.0];
    polynomial(1.0 / (x * x), terms) / x
}
