//! An estimate as the pose that other programs' formats hold.

use motes_core::filter::Estimate;
use motes_core::math::sin_cos;
use motes_core::model::Description;

/// The position, and the quaternion as w, x, y and z, with zero for what the state lacks.
pub fn pose(estimate: &Estimate, model: &Description) -> ([f64; 3], [f64; 4]) {
    let mean = |name| model.index(name).map_or(0.0, |index| estimate.mean()[index]);
    let (sine, cosine) = sin_cos(0.5 * mean("heading"));
    let attitude = model.index("attitude.rx").map(|first| estimate.attitude(first).quaternion);
    (["x", "y", "z"].map(mean), attitude.unwrap_or([cosine, 0.0, 0.0, sine]))
}
