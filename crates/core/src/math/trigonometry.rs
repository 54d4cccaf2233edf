//! Sine, cosine, arctangent and angle wrapping. Coefficients are Chebyshev fits.
//!
//! They are inlined so that they vectorise, except on a bare board, where that would only cost flash.

use core::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI, SQRT_2, TAU};

use super::elementary::{ROUNDER, polynomial};
use super::lanes::{Column, lanes};

/// π/2 in three parts, so that multiples of the first two are exact up to 2²⁶.
const QUARTER_TURN: [f64; 3] = [1.570796325802803, 9.920935739593517e-10, 5.721188726109832e-18];

/// Sine and cosine, within 3e-16 of `std` for `|x| ≤ 1e8`.
///
/// Up to 1e15 the error is at most the spacing of floats near `x`. Past that the values mean
/// nothing, but stay in `[-1, 1]`. An infinite or NaN angle gives NaN.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub fn sin_cos(x: f64) -> (f64, f64) {
    let (r, quadrant) = within_quadrant(x);
    turned(sin_cos_near_zero(r), quadrant)
}

/// [`sin_cos`] of each lane, with the same bits. What `room` held is lost.
#[inline(always)]
pub(crate) fn sin_cos_each(
    angles: &Column,
    sines: &mut Column,
    cosines: &mut Column,
    room: &mut Column,
    len: usize,
) {
    for lane in lanes(len) {
        let (r, quadrant) = within_quadrant(angles[lane]);
        (sines[lane], room[lane]) = (r, f64::from_bits(quadrant));
    }
    for lane in lanes(len) {
        (sines[lane], cosines[lane]) = sin_cos_near_zero(sines[lane]);
    }
    for lane in lanes(len) {
        (sines[lane], cosines[lane]) = turned((sines[lane], cosines[lane]), room[lane].to_bits());
    }
}

#[inline(always)]
fn within_quadrant(x: f64) -> (f64, u64) {
    let shifted = x * FRAC_2_PI + ROUNDER;
    let (k, quadrant) = (shifted - ROUNDER, shifted.to_bits());
    let r = ((x - k * QUARTER_TURN[0]) - k * QUARTER_TURN[1]) - k * QUARTER_TURN[2];
    (r.clamp(-1.0, 1.0), quadrant)
}

#[inline(always)]
fn sin_cos_near_zero(r: f64) -> (f64, f64) {
    let z = r * r;
    let sine_tail = polynomial(
        z,
        [
            -0.16666666666666666,
            0.008333333333330936,
            -0.00019841269836740532,
            2.7557316093198404e-06,
            -2.5051129896450185e-08,
            1.5917988979397435e-10,
        ],
    );
    let cosine_tail = polynomial(
        z,
        [
            0.041666666666666664,
            -0.0013888888888887389,
            2.48015872987544e-05,
            -2.755731726587808e-07,
            2.087614504941318e-09,
            -1.138254464534925e-11,
        ],
    );
    (r + r * z * sine_tail, 1.0 + z * (z * cosine_tail - 0.5))
}

#[inline(always)]
fn turned((sine, cosine): (f64, f64), quadrant: u64) -> (f64, f64) {
    let (sine, cosine) = if quadrant & 1 == 0 { (sine, cosine) } else { (cosine, sine) };
    let flip = |value: f64, quadrant: u64| f64::from_bits(value.to_bits() ^ ((quadrant & 2) << 62));
    (flip(sine, quadrant), flip(cosine, quadrant.wrapping_add(1)))
}

/// The angle of the point `(x, y)` in `[-π, π]`, within 3 units in the last place of `std`.
///
/// Zeros, infinities and NaN give what `std` gives.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub fn atan2(y: f64, x: f64) -> f64 {
    let (t, base) = tangent(y, x);
    mirrored(atan_near_zero(t) + base, y, x)
}

/// [`atan2`] of each lane, with the same bits. What `room` held is lost.
#[inline(always)]
pub fn atan2_each(y: &Column, x: &Column, out: &mut Column, room: &mut Column, len: usize) {
    for lane in lanes(len) {
        (out[lane], room[lane]) = tangent(y[lane], x[lane]);
    }
    for lane in lanes(len) {
        out[lane] = atan_near_zero(out[lane]) + room[lane];
    }
    for lane in lanes(len) {
        out[lane] = mirrored(out[lane], y[lane], x[lane]);
    }
}

/// The point's angle within its octant, as a tangent from either edge and the angle of that edge.
#[inline(always)]
fn tangent(y: f64, x: f64) -> (f64, f64) {
    let steep = y.abs() > x.abs();
    let (low, high) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Halved when large, so that the sum cannot overflow, and otherwise lifted out of the subnormals.
    let scale = if high > 1.0 { 0.5 } else { (1u64 << 54) as f64 };
    let wide = scale * low > (SQRT_2 - 1.0) * (scale * high);
    let (top, bottom) =
        if wide { (scale * (low - high), scale * low + scale * high) } else { (low, high) };
    let is_diagonal = (low == high) & (high > 0.0);
    (if low == high { 0.0 } else { top / bottom }, if wide | is_diagonal { FRAC_PI_4 } else { 0.0 })
}

#[inline(always)]
fn atan_near_zero(t: f64) -> f64 {
    let z = t * t;
    let tail = polynomial(
        z,
        [
            -0.3333333333333333,
            0.1999999999999548,
            -0.14285714284657894,
            0.11111111014561013,
            -0.09090904549884611,
            0.07692182535116648,
            -0.06664502215671447,
            0.058580687568615106,
            -0.05085030492810941,
            0.03921955253255129,
            -0.019162068915902577,
        ],
    );
    t + t * z * tail
}

#[inline(always)]
fn mirrored(angle: f64, y: f64, x: f64) -> f64 {
    let angle = if y.abs() > x.abs() { FRAC_PI_2 - angle } else { angle };
    (if x.is_sign_negative() { PI - angle } else { angle }).copysign(y)
}

/// The same direction in `[-π, π]`, in constant time.
///
/// An angle already in range is unchanged; otherwise the error is at most twice the spacing of
/// floats near `angle`. An infinite or NaN angle gives NaN, which a filter refuses.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub fn wrap_angle(angle: f64) -> f64 {
    let turns = (angle * (1.0 / TAU) + ROUNDER) - ROUNDER;
    (angle - turns * TAU).clamp(-PI, PI)
}
