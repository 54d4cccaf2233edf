//! The exponential, the logarithm and rounding. Coefficients are Chebyshev fits.
//!
//! They are inlined so that they vectorise, except on a bare board, where that would only cost flash.
//! Each is made of stages. Over a whole column, a short loop for each stage is up to twice as fast as one long loop,
//! whose chains of dependent steps fill the processor's queues.

use core::f64::consts::{FRAC_1_SQRT_2, LOG2_E};
use core::ops::{Add, Mul};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::lanes::{Column, lanes};

/// Adding this leaves a number's nearest integer in the low bits of the sum.
pub(super) const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
const TWO_52: f64 = (1u64 << 52) as f64;
const EXPONENT_BIAS: f64 = 1023.0;
// ln 2 in two parts, so that a multiple of the first is exact.
const LN_2_HIGH: f64 = 0.6931471803691238;
const LN_2_LOW: f64 = 1.9082149292705877e-10;

/// `c[0] + c[1] x + …`, by Estrin's scheme: latency, not arithmetic, limits these loops.
#[inline(always)]
pub(crate) fn polynomial<T, const N: usize>(x: T, c: [T; N]) -> T
where
    T: Copy + Add<Output = T> + Mul<Output = T>,
{
    let (mut terms, mut count, mut power) = (c, N, x);
    for _ in 0..N.next_power_of_two().ilog2() {
        for k in 0..N.div_ceil(2) {
            if 2 * k + 1 < count {
                terms[k] = terms[2 * k] + terms[2 * k + 1] * power;
            } else if 2 * k < count {
                terms[k] = terms[2 * k];
            }
        }
        (count, power) = (count.div_ceil(2), power * power);
    }
    terms[0]
}

/// Splits `x` into `r + k ln 2`, with `k + bias` in the low bits of the second value.
#[inline(always)]
fn exp_parts(x: f64, bias: f64) -> (f64, u64) {
    let shifted = x * LOG2_E + (ROUNDER + bias);
    let k = shifted - (ROUNDER + bias);
    ((x - k * LN_2_HIGH) - k * LN_2_LOW, shifted.to_bits())
}

#[inline(always)]
fn exp_near_zero(r: f64) -> f64 {
    let tail = polynomial(
        r,
        [
            0.5000000000000001,
            0.16666666666666669,
            0.041666666666623824,
            0.008333333333330039,
            0.0013888888917367081,
            0.00019841269863171557,
            2.4801521057868204e-05,
            2.7557268276905696e-06,
            2.7620201591031547e-07,
            2.5100472505694996e-08,
        ],
    );
    1.0 + (r + r * r * tail)
}

#[inline(always)]
fn power_of_two(biased: u64) -> f64 {
    f64::from_bits(biased << 52)
}

/// `e^x`, within 2 units in the last place of `std` for every input.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub fn exp(x: f64) -> f64 {
    let (r, k) = exp_parts(x.clamp(-746.0, 710.0), 2.0 * EXPONENT_BIAS);
    scaled(exp_near_zero(r), k)
}

/// Two factors reach the subnormals and infinity, which one exponent field cannot.
#[inline(always)]
fn scaled(mantissa: f64, k: u64) -> f64 {
    mantissa * power_of_two(k >> 1) * power_of_two(k.wrapping_sub(k >> 1))
}

/// Writes what `then` makes of the [`exp`] of each lane's `power`, with the same bits. What `room` held is lost.
#[inline(always)]
pub fn exp_each(
    power: impl Fn(usize) -> f64,
    then: impl Fn(usize, f64) -> f64,
    out: &mut Column,
    room: &mut Column,
    len: usize,
) {
    for lane in lanes(len) {
        let (r, k) = exp_parts(power(lane).clamp(-746.0, 710.0), 2.0 * EXPONENT_BIAS);
        (out[lane], room[lane]) = (r, f64::from_bits(k));
    }
    for lane in lanes(len) {
        out[lane] = then(lane, scaled(exp_near_zero(out[lane]), room[lane].to_bits()));
    }
}

/// `e^x` for `x ≤ 0`, flushed to zero where its square would be a slow subnormal. NaN stays NaN.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub(crate) fn exp_weight(x: f64) -> f64 {
    let (r, k) = exp_parts(x, EXPONENT_BIAS);
    if x < -350.0 { 0.0 } else { exp_near_zero(r) * power_of_two(k) }
}

/// `e^x` for `x ≤ 0` in single precision, which fills twice the lanes. Its error of about 1e-7 for each unit of `x` is far under
/// that of any sampling. It is exactly 1 at 0, zero below -86, and NaN for NaN.
///
/// Each stage is taken for all the vectors before the next, so that no step has to wait for the one before it.
#[inline(always)]
pub(crate) fn exp_weights<S: Simd, const N: usize>(
    simd: S,
    mut x: [f32x16<S>; N],
) -> [f32x16<S>; N] {
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32 + 127.0;
    let (mut shifted, mut sum) = (x, [f32x16::splat(simd, 0.001_326_472_7); N]);
    for i in 0..N {
        x[i] = (x[i] * core::f32::consts::LOG2_E)
            .simd_lt(-125.0)
            .select(f32x16::splat(simd, -127.0), x[i] * core::f32::consts::LOG2_E);
        shifted[i] = x[i] + ROUNDER;
    }
    for i in 0..N {
        x[i] -= shifted[i] - ROUNDER;
    }
    #[expect(
        clippy::approx_constant,
        reason = "the terms are fitted together, so this one is not quite ln 2"
    )]
    for term in [0.009_671_513, 0.055_507_336, 0.240_222_42, 0.693_147, 1.0] {
        for i in 0..N {
            sum[i] = sum[i] * x[i] + term;
        }
    }
    for i in 0..N {
        sum[i] *= (shifted[i].bitcast::<u32x16<S>>() << 23).bitcast::<f32x16<S>>();
    }
    sum
}

/// The natural logarithm, within 2 units in the last place of `std` for every input.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub fn ln(x: f64) -> f64 {
    let (f, exponent) = ln_parts(x);
    ln_joined(f, f / (2.0 + f), exponent)
}

/// Splits `x` into `(1 + f) 2^exponent`. Where its logarithm is not finite, the exponent is that.
#[inline(always)]
fn ln_parts(x: f64) -> (f64, f64) {
    let subnormal = x < f64::MIN_POSITIVE;
    let scaled = if subnormal { x * TWO_52 } else { x };
    // Offset so that the mantissa lands in [√½, √2).
    let bits = scaled.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let bias = if subnormal { TWO_52 + 1075.0 } else { TWO_52 + 1023.0 };
    let exponent = f64::from_bits(TWO_52.to_bits() | (bits >> 52)) - bias;
    let f = f64::from_bits((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;
    let unbounded = if x < f64::INFINITY { exponent } else { x };
    let not_positive = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    (f, if x <= 0.0 { not_positive } else { unbounded })
}

#[inline(always)]
fn ln_joined(f: f64, s: f64, exponent: f64) -> f64 {
    let z = s * s;
    let tail = z * polynomial(
        z,
        [
            0.666666666666667,
            0.3999999999989889,
            0.28571428626253836,
            0.22222211089379496,
            0.1818289243253687,
            0.15331611722055008,
            0.14617807153417325,
        ],
    );
    exponent * LN_2_HIGH + (f - (s * (f - tail) - exponent * LN_2_LOW))
}

/// Replaces each lane by its [`ln`], with the same bits. What `room` held is lost.
#[inline(always)]
pub fn ln_each(values: &mut Column, [exponents, ratios]: &mut [Column; 2], len: usize) {
    for lane in lanes(len) {
        (values[lane], exponents[lane]) = ln_parts(values[lane]);
        ratios[lane] = values[lane] / (2.0 + values[lane]);
    }
    for lane in lanes(len) {
        values[lane] = ln_joined(values[lane], ratios[lane], exponents[lane]);
    }
}

/// `ln(e^a + e^b)` without overflow or underflow.
#[inline(always)]
pub fn log_add_exp(a: f64, b: f64) -> f64 {
    let high = if a > b { a } else { b };
    let gap = if a == b { 0.0 } else { (a - b).abs() };
    high + ln(1.0 + exp_weight(-gap))
}

/// The correctly rounded square root, also without `std`.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub fn sqrt(x: f64) -> f64 {
    #[cfg(feature = "std")]
    return x.sqrt();
    #[cfg(not(feature = "std"))]
    libm::sqrt(x)
}

#[inline(always)]
pub(crate) fn sqrt_f32(x: f32) -> f32 {
    #[cfg(feature = "std")]
    return x.sqrt();
    #[cfg(not(feature = "std"))]
    libm::sqrtf(x)
}

/// The nearest integer, ties to even.
#[inline(always)]
pub fn round(x: f64) -> f64 {
    if x.abs() < TWO_52 { ((x.abs() + TWO_52) - TWO_52).copysign(x) } else { x }
}

#[inline(always)]
#[doc(hidden)]
pub fn floor(x: f64) -> f64 {
    let nearest = round(x);
    if nearest > x { nearest - 1.0 } else { nearest }
}
