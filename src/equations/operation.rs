//! The operations that equations compile to, on one number and on whole columns.

use crate::math::lanes::{BLOCK, Column, Draws, lanes};
use crate::math::{self, exp, floor, ln, round, sin_cos, sqrt, wrap_angle};

/// The same number for every particle, or one for each.
#[derive(Clone, Copy)]
pub(super) enum Operand<'a> {
    Scalar(f64),
    Column(&'a Column),
}

impl<'a> Operand<'a> {
    pub(super) fn first(self) -> f64 {
        match self {
            Self::Scalar(value) => value,
            Self::Column(column) => column[0],
        }
    }

    #[inline(always)]
    pub(super) fn copy_to(self, out: &mut Column, len: usize) {
        match self {
            Self::Scalar(value) => out[lanes(len)].fill(value),
            Self::Column(column) if len >= BLOCK => *out = *column,
            Self::Column(column) => out[lanes(len)].copy_from_slice(&column[lanes(len)]),
        }
    }
}

/// Expands to a loop for each way that the operands can be scalars or columns.
macro_rules! each_lane {
    ($out:ident, $len:ident, $lane:ident, $body:expr, [$($bound:tt)*]) => {
        for $lane in lanes($len) {
            $($bound)*
            $out[$lane] = $body;
        }
    };
    ($out:ident, $len:ident, $lane:ident, $body:expr, [$($bound:tt)*] $name:ident $($rest:ident)*) => {
        match $name {
            Operand::Scalar($name) => each_lane!($out, $len, $lane, $body, [$($bound)*] $($rest)*),
            Operand::Column($name) => {
                each_lane!($out, $len, $lane, $body, [$($bound)* let $name = $name[$lane];] $($rest)*)
            }
        }
    };
}

macro_rules! operations {
    ($($name:ident($($operand:ident),+) => $body:expr,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Operation { $($name,)+ }

        impl Operation {
            pub(super) fn arity(self) -> usize {
                match self { $(Self::$name => [$(stringify!($operand)),+].len(),)+ }
            }

            pub(super) fn apply(self, operands: [f64; 3]) -> f64 {
                match self { $(Self::$name => { let [$($operand),+, ..] = operands; $body })+ }
            }

            #[inline(always)]
            pub(super) fn apply_to_columns(self, operands: [Operand; 3], out: &mut Column, len: usize) {
                match self {
                    $(Self::$name => {
                        let [$($operand),+, ..] = operands;
                        each_lane!(out, len, lane, $body, [] $($operand)+)
                    })+
                }
            }
        }
    };
}

operations! {
    Add(a, b) => a + b,
    Subtract(a, b) => a - b,
    Multiply(a, b) => a * b,
    Divide(a, b) => a / b,
    // Rounded twice, like the two operations that it replaces.
    MultiplyAdd(a, b, c) => a * b + c,
    SubtractProduct(a, b, c) => c - a * b,
    Power(a, b) => power(a, b),
    Min(a, b) => if (a < b) | a.is_nan() { a } else { b },
    Max(a, b) => if (a > b) | a.is_nan() { a } else { b },
    Less(a, b) => truth(a < b),
    AtMost(a, b) => truth(a <= b),
    Equal(a, b) => truth(a == b),
    Select(a, b, c) => if a != 0.0 { b } else { c },
    Abs(a) => a.abs(),
    Floor(a) => floor(a),
    Round(a) => round(a),
    Sqrt(a) => sqrt(a),
    Exp(a) => exp(a),
    Ln(a) => ln(a),
    Sin(a) => sin_cos(a).0,
    Cos(a) => sin_cos(a).1,
    Sinc(a) => if a == 0.0 { 1.0 } else { sin_cos(a).0 / a },
    Atan2(a, b) => math::atan2(a, b),
    Wrap(a) => wrap_angle(a),
    LnGamma(a) => math::ln_gamma(a),
    NormalCdf(a) => math::normal_cdf(a),
    LogAddExp(a, b) => math::log_add_exp(a, b),
    PoissonDraw(a, b) => poisson(a, b),
    NormalDensity(a, b) => math::normal_log_density(a, 0.0, b),
    NormalDensityOfLogSd(a, b) => math::normal_log_density(a * exp(-b), 0.0, 1.0) - b,
    WrappedDensity(a, b) => math::wrapped_normal_log_density(a, 0.0, b),
    LaplaceDensity(a, b) => math::laplace_log_density(a, 0.0, b),
    StudentDensity(a, b, c) => math::student_t_log_density(a, 0.0, b, c),
    UniformDensity(a, b, c) => math::uniform_log_density(a, b, c),
}

/// [`Operation::MultiplyAdd`] with a column of draws as a factor, which saves widening them first.
#[inline(always)]
pub(super) fn scatter(draws: &Draws, [scale, centre]: [Operand; 2], out: &mut Column, len: usize) {
    each_lane!(out, len, lane, scale * f64::from(draws[lane]) + centre, [] scale centre)
}

#[inline(always)]
fn truth(holds: bool) -> f64 {
    if holds { 1.0 } else { 0.0 }
}

#[inline(always)]
fn power(base: f64, exponent: f64) -> f64 {
    let size = if exponent == 0.0 { 1.0 } else { exp(exponent * ln(base.abs())) };
    let half = 0.5 * exponent;
    let sign = if floor(half) == half {
        1.0
    } else if floor(exponent) == exponent {
        -1.0
    } else {
        f64::NAN
    };
    if base < 0.0 { sign * size } else { size }
}

/// The count at the same quantile as a standard normal. Past a rate of 500 a skewed normal stands in.
fn poisson(normal: f64, rate: f64) -> f64 {
    if !(0.0..=500.0).contains(&rate) {
        return round(rate + sqrt(rate) * normal + (normal * normal - 1.0) / 6.0);
    }
    let (mut rest, mut term, mut count) = (math::normal_cdf(normal), exp(-rate), 0.0);
    while rest > term && count < rate + 10.0 * sqrt(rate) + 20.0 {
        rest -= term;
        count += 1.0;
        term *= rate / count;
    }
    count
}
