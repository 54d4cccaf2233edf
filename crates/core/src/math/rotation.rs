//! Rotations in three dimensions, as Hamilton quaternions `[w, x, y, z]` and as rotation vectors.
//!
//! Solà, Deray and Atchuthan (2018), "A micro Lie theory for state estimation in robotics".

use super::{atan2, sin_cos, sqrt};

pub type Vector = [f64; 3];
pub type Quaternion = [f64; 4];

/// The standard deviation of an angle that may be anywhere, rounded down so that its sigma points stay
/// within half a turn.
pub(crate) const ANY_ANGLE: f64 = 1.8;

#[inline(always)]
pub fn length([x, y, z]: Vector) -> f64 {
    sqrt(x * x + y * y + z * z)
}

#[inline(always)]
pub(crate) fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// The turn about a vector by its length.
#[inline(always)]
pub fn exp(vector: Vector) -> Quaternion {
    let angle = length(vector);
    let (sine, cosine) = sin_cos(0.5 * angle);
    let scale = if angle > 0.0 { sine / angle } else { 0.5 };
    [cosine, scale * vector[0], scale * vector[1], scale * vector[2]]
}

/// The shortest rotation vector. A quaternion and its negative give the same one.
#[inline(always)]
pub fn log([w, x, y, z]: Quaternion) -> Vector {
    let sine = length([x, y, z]);
    let scale = if sine > 0.0 { 2.0 * atan2(sine, w.abs()) / sine } else { 2.0 };
    let scale = if w < 0.0 { -scale } else { scale };
    [scale * x, scale * y, scale * z]
}

/// `b`, and then `a`.
#[inline(always)]
pub fn compose(a: Quaternion, b: Quaternion) -> Quaternion {
    [
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    ]
}

#[inline(always)]
pub fn inverse([w, x, y, z]: Quaternion) -> Quaternion {
    [w, -x, -y, -z]
}

pub fn rotate(rotation: Quaternion, [x, y, z]: Vector) -> Vector {
    let [_, turned @ ..] = compose(compose(rotation, [0.0, x, y, z]), inverse(rotation));
    turned
}

/// A rotation vector after a further turn about the world's axes.
#[inline(always)]
pub(crate) fn plus(rotation: Vector, turn: Vector) -> Vector {
    log(compose(exp(turn), exp(rotation)))
}

/// The turn about the world's axes that takes `from` to `to`.
#[inline(always)]
pub(crate) fn minus(to: Vector, from: Vector) -> Vector {
    log(compose(exp(to), inverse(exp(from))))
}

/// The shortest turn that makes a vector point along `z`.
pub fn upright(vector: Vector) -> Vector {
    let axis = cross(vector, [0.0, 0.0, 1.0]);
    let angle = atan2(length(axis), vector[2]);
    if length(axis) > 0.0 {
        axis.map(|part| part * angle / length(axis))
    } else {
        [angle, 0.0, 0.0]
    }
}

/// Roll about `x`, then pitch about `y`, then yaw about `z`.
pub fn from_euler([roll, pitch, yaw]: Vector) -> Quaternion {
    compose(compose(exp([0.0, 0.0, yaw]), exp([0.0, pitch, 0.0])), exp([roll, 0.0, 0.0]))
}

/// Roll, pitch and yaw. Straight up or down only their sum or difference counts, and the roll is then 0.
pub fn to_euler(rotation: Quaternion) -> Vector {
    let [nose, left, top] =
        [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].map(|axis| rotate(rotation, axis));
    let level = length([nose[0], nose[1], 0.0]);
    let pitch = atan2(-nose[2], level);
    if level > 1e-8 {
        [atan2(left[2], top[2]), pitch, atan2(nose[1], nose[0])]
    } else {
        [0.0, pitch, atan2(-left[0], left[1])]
    }
}

/// The mean of some rotations, from the weighted sum of their quaternions' outer products: its first
/// eigenvector. Markley, Cheng, Crassidis and Oshman (2007), "Averaging quaternions".
pub(crate) fn mean(mut products: [Quaternion; 4]) -> Vector {
    // Each squaring doubles the first eigenvalue's lead.
    for _ in 0..24 {
        let trace: f64 = (0..4).map(|index| products[index][index]).sum();
        let entry = |a: &Quaternion, b: &Quaternion| -> f64 {
            a.iter().zip(b).map(|(a, b)| (a / trace) * (b / trace)).sum()
        };
        products = products.map(|row| products.map(|column| entry(&row, &column)));
    }
    let largest = (0..4).max_by(|&a, &b| products[a][a].total_cmp(&products[b][b]));
    log(products[largest.unwrap_or(0)])
}
