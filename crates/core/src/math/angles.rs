//! Trigonometry on whole columns. The angles of a block mostly lie close together, where short series do.

use fearless_simd::Simd;

use super::lanes::{BLOCK, Column, dot, extent, lanes};
use super::{polynomial, sin_cos, sin_cos_each};

/// Taylor's series in the square of the angle. Within `NEAR`, they are right to 1e-14.
const SINC: [f64; 5] = [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0];
const COSINE: [f64; 6] = [1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_628_800.0];
const NEAR: f64 = 0.25;

/// `sin(x) / x`.
#[inline(always)]
pub fn sinc(x: f64) -> f64 {
    if x.abs() < 0.5 * NEAR { polynomial(x * x, SINC) } else { sin_cos(x).0 / x }
}

/// [`sinc`] of each lane, with the same bits.
#[inline(always)]
pub fn sincs(angles: &Column, out: &mut Column, len: usize) {
    let mut is_near = true;
    for lane in lanes(len) {
        is_near &= angles[lane].abs() < 0.5 * NEAR;
        out[lane] = polynomial(angles[lane] * angles[lane], SINC);
    }
    for lane in lanes(if is_near { 0 } else { len }) {
        out[lane] = sinc(angles[lane]);
    }
}

#[inline(always)]
pub fn sines_and_cosines(
    simd: impl Simd,
    angles: &Column,
    sines: &mut Column,
    cosines: &mut Column,
    room: &mut Column,
    len: usize,
) {
    let (centre, width) = extent(simd, &angles[lanes(len)]);
    if len >= 64 && (0.0..=2.0 * NEAR).contains(&width) {
        let (sine, cosine) = sin_cos(centre);
        for lane in lanes(len) {
            let turn = angles[lane] - centre;
            sines[lane] = turn * polynomial(turn * turn, SINC);
            cosines[lane] = polynomial(turn * turn, COSINE);
        }
        for lane in lanes(len) {
            let (aside, ahead) = (sines[lane], cosines[lane]);
            (sines[lane], cosines[lane]) =
                (sine * ahead + cosine * aside, cosine * ahead - sine * aside);
        }
    } else {
        sin_cos_each(angles, sines, cosines, room, len);
    }
}

/// The weighted sums of the sines and cosines of angles less a centre. Near the angles' mean the sines nearly cancel,
/// so the cosines hardly matter, and the direction of the two sums is right to 1e-8.
#[inline(always)]
pub(crate) fn resultant(
    simd: impl Simd,
    angles: &Column,
    centre: f64,
    weights: &[f64],
    [sines, cosines, room]: &mut [Column; 3],
) -> [f64; 2] {
    let (len, (middle, width)) = (weights.len().min(BLOCK), extent(simd, &angles[..weights.len()]));
    let is_near = (middle - centre).abs() + 0.5 * width < 2.0 * NEAR;
    if is_near {
        for lane in lanes(len) {
            let turn = angles[lane] - centre;
            sines[lane] = turn * polynomial(turn * turn, [SINC[0], SINC[1], SINC[2], SINC[3]]);
            cosines[lane] = polynomial(turn * turn, [COSINE[0], COSINE[1], COSINE[2], COSINE[3]]);
        }
    } else {
        sin_cos_each(angles, sines, cosines, room, len);
    }
    let (north, east) = (dot(simd, &sines[..len], weights), dot(simd, &cosines[..len], weights));
    let (sine, cosine) = if is_near { (0.0, 1.0) } else { sin_cos(centre) };
    [north * cosine - east * sine, east * cosine + north * sine]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::lanes::vectorised;

    #[test]
    fn the_short_series_equal_the_long_ones() {
        for (centre, reach) in
            [(0.0, 0.12), (0.0, 0.4), (3.0, 0.25), (-700.0, 0.1), (1.0, 0.49), (2.0, 9.0)]
        {
            let angles: Column =
                core::array::from_fn(|lane| centre + reach * (lane as f64).cos().powi(3));
            let ([mut sines, mut cosines, mut ratios], weights) =
                ([[0.0; BLOCK]; 3], angles.map(|own| 1.0 + own - centre + reach));
            let [north, east] = vectorised!(with simd => {
                sines_and_cosines(simd, &angles, &mut sines, &mut cosines, &mut ratios, BLOCK);
                sincs(&angles, &mut ratios, BLOCK);
                resultant(simd, &angles, centre, &weights, &mut [[0.0; BLOCK]; 3])
            });
            let mut exact = [0.0; 2];
            for (lane, angle) in angles.into_iter().enumerate() {
                let misses = [
                    sines[lane] - angle.sin(),
                    cosines[lane] - angle.cos(),
                    ratios[lane] - angle.sin() / angle,
                ];
                assert!(misses.iter().all(|miss| miss.abs() < 1e-14), "{angle}: {misses:?}");
                exact = [
                    exact[0] + weights[lane] * (angle - centre).sin(),
                    exact[1] + weights[lane] * (angle - centre).cos(),
                ];
            }
            assert!((north.atan2(east) - exact[0].atan2(exact[1])).abs() < 1e-8);
        }
    }
}
