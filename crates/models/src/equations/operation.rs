//! The operations that equations compile to, on one number and on whole columns.

use alloc::sync::Arc;

use motes_core::math;
use motes_core::math::lanes::{BLOCK, Column, Draws, lanes, vectorised};
use motes_core::math::{exp, floor, ln, quantiles, round, sin_cos, sqrt, wrap_angle};

use super::Lookup;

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

/// As `each_lane`, but the first operand is always made a column. It nearly always is one, and that halves the loops.
macro_rules! each_lane_of_first {
    ($out:ident, $len:ident, $lane:ident, $body:expr, $first:ident $($rest:ident)*) => {{
        let filled;
        let $first = match $first {
            Operand::Column(column) => column,
            Operand::Scalar(value) => {
                filled = [value; BLOCK];
                &filled
            }
        };
        each_lane!($out, $len, $lane, $body, [let $first = $first[$lane];] $($rest)*)
    }};
}

/// There are three groups. Arithmetic gets a loop for every mixture of scalars and columns, and functions one for each
/// mixture of their later operands. The rest are too long to be worth that, or have a staged form.
macro_rules! operations {
    ($($name:ident($($operand:ident),+) => $body:expr,)+ ; $($function:ident($($argument:ident),+) => $value:expr,)+ ; $($long:ident($($input:ident),+) => $work:expr,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Operation {
            $($name,)+
            $($function,)+
            $($long,)+
            /// A call of the table with this number.
            LookUp(u16),
        }

        impl Operation {
            pub(super) fn arity(self) -> usize {
                match self {
                    $(Self::$name => [$(stringify!($operand)),+].len(),)+
                    $(Self::$function => [$(stringify!($argument)),+].len(),)+
                    $(Self::$long => [$(stringify!($input)),+].len(),)+
                    Self::LookUp(_) => 2,
                }
            }

            /// The commonest are spared a call.
            #[inline(always)]
            pub(super) fn apply(self, operands: [f64; 3], tables: &[Arc<Lookup>]) -> f64 {
                match self {
                    $(Self::$name => { let [$($operand),+, ..] = operands; $body })+
                    Self::Sqrt => sqrt(operands[0]),
                    Self::Select => operands[if operands[0] != 0.0 { 1 } else { 2 }],
                    _ => self.apply_any(operands, tables),
                }
            }

            #[inline(never)]
            fn apply_any(self, operands: [f64; 3], tables: &[Arc<Lookup>]) -> f64 {
                match self {
                    $(Self::$name => { let [$($operand),+, ..] = operands; $body })+
                    $(Self::$function => { let [$($argument),+, ..] = operands; $value })+
                    $(Self::$long => { let [$($input),+, ..] = operands; $work })+
                    Self::LookUp(table) => tables[usize::from(table)].at(operands[0], operands[1]),
                }
            }

            #[inline(always)]
            pub(super) fn apply_to_columns(self, operands: [Operand; 3], tables: &[Arc<Lookup>], out: &mut Column, len: usize) {
                match self {
                    $(Self::$name => {
                        let [$($operand),+, ..] = operands;
                        each_lane!(out, len, lane, $body, [] $($operand)+)
                    })+
                    $(Self::$function => {
                        let [$($argument),+, ..] = operands;
                        each_lane_of_first!(out, len, lane, $value, $($argument)+)
                    })+
                    _ => apply_long(self, operands, tables, out, len),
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
    ;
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
    Sin(a) => sin_cos(a).0,
    Cos(a) => sin_cos(a).1,
    Wrap(a) => wrap_angle(a),
    NormalDensity(a, b) => math::normal_log_density(a, 0.0, b),
    ;
    // These three are only ever made of columns and scalars that their staged forms take.
    Length(a, b) => sqrt(a * a + b * b),
    NormalDensityAbout(a, b, c) => math::normal_log_density(a, b, c),
    WrappedDensityAbout(a, b, c) => math::wrapped_normal_log_density(a, b, c),
    Exp(a) => exp(a),
    Ln(a) => ln(a),
    Sinc(a) => math::angles::sinc(a),
    Power(a, b) => power(a, b),
    Atan2(a, b) => math::atan2(a, b),
    LogAddExp(a, b) => math::log_add_exp(a, b),
    NormalDensityOfLogSd(a, b) => math::normal_log_density(a * exp(-b), 0.0, 1.0) - b,
    WrappedDensity(a, b) => math::wrapped_normal_log_density(a, 0.0, b),
    LaplaceDensity(a, b) => math::laplace_log_density(a, 0.0, b),
    StudentDensity(a, b, c) => math::student_t_log_density(a, 0.0, b, c),
    UniformDensity(a, b, c) => math::uniform_log_density(a, b, c),
    LnGamma(a) => math::ln_gamma(a),
    NormalCdf(a) => math::normal_cdf(a),
    NormalQuantile(a) => math::normal_quantile(a),
    PoissonDraw(a, b) => quantiles::poisson_quantile(a, b),
    BinomialDraw(a, b, c) => quantiles::binomial_quantile(a, b, c),
    LogGammaDraw(a, b) => quantiles::log_gamma_quantile(a, b),
    BetaDraw(a, b, c) => quantiles::beta_quantile(a, b, c),
    PoissonDensity(a, b) => math::poisson_log_density(a, b),
    BinomialDensity(a, b, c) => math::binomial_log_density(a, b, c),
    NegativeBinomialDensity(a, b, c) => math::negative_binomial_log_density(a, b, c),
    GammaDensity(a, b, c) => math::gamma_log_density(a, b, c),
    BetaDensity(a, b, c) => math::beta_log_density(a, b, c),
    PoissonBelow(a, b) => math::poisson_tails(a, b)[0],
    PoissonAbove(a, b) => math::poisson_tails(a, b)[1],
    BinomialBelow(a, b, c) => math::binomial_tails(a, b, c)[0],
    BinomialAbove(a, b, c) => math::binomial_tails(a, b, c)[1],
    NegativeBinomialBelow(a, b, c) => math::negative_binomial_tails(a, b, c)[0],
    NegativeBinomialAbove(a, b, c) => math::negative_binomial_tails(a, b, c)[1],
    GammaBelow(a, b, c) => math::gamma_tails(a, b, c)[0],
    GammaAbove(a, b, c) => math::gamma_tails(a, b, c)[1],
    BetaBelow(a, b, c) => math::beta_tails(a, b, c)[0],
    BetaAbove(a, b, c) => math::beta_tails(a, b, c)[1],
}

/// Lanes that search for their draws together: enough to fill the processor, and few to wait for.
const GROUP: usize = 32;

#[inline(never)]
fn apply_long(
    operation: Operation,
    operands: [Operand; 3],
    tables: &[Arc<Lookup>],
    out: &mut Column,
    len: usize,
) {
    // The spare lanes of a group hold zeros, for which every search is short.
    let mut columns = [[0.0; BLOCK]; 3];
    operands.iter().zip(&mut columns).for_each(|(operand, column)| operand.copy_to(column, len));
    let [a, b, c] = &columns;
    const ZEROS: &Column = &[0.0; BLOCK];
    macro_rules! in_groups {
        ($function:path, $($column:ident),+) => {
            vectorised!(for group in 0..lanes(len).end.div_ceil(GROUP) {
                out.as_chunks_mut::<GROUP>().0[group] = $function($(&$column.as_chunks().0[group]),+);
            })
        };
    }
    macro_rules! in_lanes {
        ($function:path, $($column:ident),+) => {
            vectorised!(for lane in lanes(len) {
                out[lane] = $function($($column[lane]),+);
            })
        };
    }
    match operation {
        Operation::PoissonDraw => in_groups!(quantiles::poisson_quantiles, a, b),
        Operation::BinomialDraw => in_groups!(quantiles::binomial_quantiles, a, b, c),
        Operation::LogGammaDraw => in_groups!(quantiles::log_gamma_quantiles, a, b),
        Operation::Power => in_lanes!(power, a, b),
        Operation::Atan2 => in_lanes!(math::atan2, a, b),
        Operation::LogAddExp => in_lanes!(math::log_add_exp, a, b),
        Operation::LnGamma => in_lanes!(math::ln_gamma, a),
        Operation::NormalCdf => in_lanes!(math::normal_cdf, a),
        Operation::NormalQuantile => in_lanes!(math::normal_quantile, a),
        Operation::WrappedDensity => in_lanes!(math::wrapped_normal_log_density, a, ZEROS, b),
        Operation::LaplaceDensity => in_lanes!(math::laplace_log_density, a, ZEROS, b),
        Operation::StudentDensity => in_lanes!(math::student_t_log_density, a, ZEROS, b, c),
        Operation::UniformDensity => in_lanes!(math::uniform_log_density, a, b, c),
        Operation::PoissonDensity => in_lanes!(math::poisson_log_density, a, b),
        Operation::BinomialDensity => in_lanes!(math::binomial_log_density, a, b, c),
        Operation::NegativeBinomialDensity => {
            in_lanes!(math::negative_binomial_log_density, a, b, c)
        }
        Operation::GammaDensity => in_lanes!(math::gamma_log_density, a, b, c),
        Operation::BetaDensity => in_lanes!(math::beta_log_density, a, b, c),
        Operation::LookUp(table) => tables[usize::from(table)].at_columns(a, b, out, len),
        _ => lanes(len)
            .for_each(|lane| out[lane] = operation.apply([a[lane], b[lane], c[lane]], tables)),
    }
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
