//! The probabilities on either side of a value, each to its own relative precision. They do not vectorise.
//!
//! The series and continued fractions are those of the NIST Digital Library of Mathematical Functions,
//! 8.7.1, 8.9.2 and 8.17.22. For large shapes, where they would be long, the saddle-point formula of
//! Barndorff-Nielsen (1986), "Inference on full or partial parameters based on the standardized signed log
//! likelihood ratio", is right to 1e-8.

use super::counts::{binomial_term, deviance, is_count, poisson_term};
use super::{exp, floor, ln, normal_cdf, sqrt};

/// The probability of a value or less, and that of more.
///
/// ```
/// let [at_most, above] = motes_core::math::poisson_tails(2.0, 3.5);
/// assert!((at_most + above - 1.0).abs() < 1e-9);
/// ```
pub type Tails = [f64; 2];

const LARGE: f64 = 1e4;
const MOST_TERMS: u32 = 5000;
const NONE_BELOW: Tails = [0.0, 1.0];
const NONE_ABOVE: Tails = [1.0, 0.0];
const INVALID: Tails = [f64::NAN; 2];

fn swapped([below, above]: Tails) -> Tails {
    [above, below]
}

fn from_below(below: f64) -> Tails {
    [below.min(1.0), (1.0 - below).max(0.0)]
}

/// `1 / (first + a₁ / (b₁ + a₂ / (b₂ + …)))`, by Lentz's method.
fn continued_fraction(first: f64, term: impl Fn(f64) -> [f64; 2]) -> f64 {
    let nonzero = |value: f64| if value == 0.0 { 1e-300 } else { value };
    let (mut value, mut upper, mut lower) = (nonzero(first), nonzero(first), 0.0);
    for index in 1..MOST_TERMS {
        let [a, b] = term(index.into());
        (upper, lower) = (nonzero(b + a / upper), 1.0 / nonzero(b + a * lower));
        value *= upper * lower;
        if (upper * lower - 1.0).abs() < 1e-15 {
            break;
        }
    }
    1.0 / value
}

fn saddle_point(deviance: f64, standardised: f64, skewness: f64) -> Tails {
    let root = sqrt(2.0 * deviance.max(0.0)).copysign(standardised);
    let shift = if root.abs() < 1e-3 { skewness / 6.0 } else { ln(standardised / root) / root };
    let z = if root.abs() > 40.0 { root } else { root + shift };
    [normal_cdf(z), normal_cdf(-z)]
}

/// For [`gamma_log_density`](super::gamma_log_density).
pub fn gamma_tails(value: f64, shape: f64, scale: f64) -> Tails {
    let x = value / scale;
    if !(shape > 0.0 && scale > 0.0) || x.is_nan() {
        return INVALID;
    }
    if x <= 0.0 || x == f64::INFINITY {
        return if x <= 0.0 { NONE_BELOW } else { NONE_ABOVE };
    }
    if shape > LARGE {
        return saddle_point(deviance(shape, x), (x - shape) / sqrt(shape), 2.0 / sqrt(shape));
    }
    let factor = exp(poisson_term(shape, x));
    if x > shape + 1.0 {
        let term = |k: f64| [k * (shape - k), x + 2.0 * k + 1.0 - shape];
        return swapped(from_below(factor * shape * continued_fraction(x + 1.0 - shape, term)));
    }
    let (mut sum, mut term, mut divisor) = (1.0, 1.0, shape);
    while term > 1e-17 * sum {
        divisor += 1.0;
        term *= x / divisor;
        sum += term;
    }
    from_below(factor * sum)
}

/// `rest` is `1 - x`, which the caller may know better.
pub(super) fn incomplete_beta(x: f64, rest: f64, a: f64, b: f64) -> Tails {
    let total = a + b;
    if !(a > 0.0 && b > 0.0) || (x + rest + total).is_nan() {
        return INVALID;
    }
    if x <= 0.0 || rest <= 0.0 {
        return if x <= 0.0 { NONE_BELOW } else { NONE_ABOVE };
    }
    if a.min(b) > LARGE {
        let sd = sqrt(a * b / total);
        let deviance = deviance(a, total * x) + deviance(b, total * rest);
        return saddle_point(deviance, (b * x - a * rest) / sd, 2.0 * (b - a) / (total * sd));
    }
    let near_side = |x: f64, rest: f64, a: f64, b: f64| {
        let term = |k: f64| {
            let half = floor(0.5 * k);
            let top =
                if 2.0 * half == k { half * (b - half) } else { -(a + half) * (total + half) };
            [top * x / ((a + k - 1.0) * (a + k)), 1.0]
        };
        from_below(exp(binomial_term(a, b, x, rest)) * b / total * continued_fraction(1.0, term))
    };
    if x * (b + 1.0) < rest * (a + 1.0) {
        near_side(x, rest, a, b)
    } else {
        swapped(near_side(rest, x, b, a))
    }
}

/// For [`beta_log_density`](super::beta_log_density).
pub fn beta_tails(value: f64, a: f64, b: f64) -> Tails {
    incomplete_beta(value, 1.0 - value, a, b)
}

/// For [`poisson_log_density`](super::poisson_log_density).
pub fn poisson_tails(count: f64, rate: f64) -> Tails {
    match () {
        () if rate < 0.0 => INVALID,
        () if count < 0.0 => NONE_BELOW,
        () => swapped(gamma_tails(rate, floor(count) + 1.0, 1.0)),
    }
}

/// For [`binomial_log_density`](super::binomial_log_density).
pub fn binomial_tails(count: f64, trials: f64, probability: f64) -> Tails {
    let count = floor(count);
    match () {
        () if !(is_count(trials) && (0.0..=1.0).contains(&probability)) => INVALID,
        () if count < 0.0 => NONE_BELOW,
        () if count >= trials => NONE_ABOVE,
        () => swapped(beta_tails(probability, count + 1.0, trials - count)),
    }
}

/// For [`negative_binomial_log_density`](super::negative_binomial_log_density).
pub fn negative_binomial_tails(count: f64, mean: f64, size: f64) -> Tails {
    match () {
        () if !(mean >= 0.0 && size > 0.0) => INVALID,
        () if count < 0.0 => NONE_BELOW,
        () => incomplete_beta(size / (size + mean), mean / (size + mean), size, floor(count) + 1.0),
    }
}
