//! Plus and minus for whole states, in which an angle or a rotation is no ordinary number.
//!
//! A rotation is three components that hold its rotation vector. A deviation from it, and so its
//! covariance, is a small turn about the world's axes. A state therefore has as many components as it
//! has degrees of freedom, and every covariance is of full rank.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Component, Kind};
use crate::math::lanes::Column;
use crate::math::rotation;
use crate::math::rotation::Vector;

/// The endings of the names of a rotation's components.
pub(crate) const ROTATION_PARTS: [&str; 3] = [".rx", ".ry", ".rz"];

/// The first component of each rotation.
pub fn rotations(components: &[Component]) -> impl Iterator<Item = usize> {
    Rotations { components, next: 0 }
}

struct Rotations<'a> {
    components: &'a [Component],
    next: usize,
}

/// It is no adapter, so that it is compiled here and not in each caller.
impl Iterator for Rotations<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let first = self.next
            + self
                .components
                .get(self.next..)?
                .iter()
                .position(|own| own.kind() == Kind::Rotation)?;
        self.next = first + 3;
        Some(first)
    }
}

pub(super) fn are_whole(components: &[Component]) -> bool {
    let runs = components.chunk_by(|a, b| a.kind() == b.kind());
    runs.filter(|run| run[0].kind() == Kind::Rotation).all(|run| run.len().is_multiple_of(3))
}

#[inline(always)]
pub fn triple(values: &[f64], first: usize) -> Vector {
    [values[first], values[first + 1], values[first + 2]]
}

/// Writes the deviation of `to` from `from`.
pub fn minus(components: &[Component], to: &[f64], from: &[f64], out: &mut [f64]) {
    for (index, component) in components.iter().enumerate() {
        out[index] = component.wrap(to[index] - from[index]);
    }
    for first in rotations(components) {
        out[first..][..3].copy_from_slice(&rotation::minus(triple(to, first), triple(from, first)));
    }
}

/// Moves a state by a deviation.
pub fn plus(components: &[Component], state: &mut [f64], deviation: &[f64]) {
    for (index, component) in components.iter().enumerate() {
        if component.kind() != Kind::Rotation {
            state[index] = component.wrap(state[index] + deviation[index]);
        }
    }
    for first in rotations(components) {
        let moved = rotation::plus(triple(state, first), triple(deviation, first));
        state[first..][..3].copy_from_slice(&moved);
    }
}

#[inline(always)]
fn change_lane(
    states: &mut [Column],
    first: usize,
    lane: usize,
    change: impl Fn(Vector) -> Vector,
) {
    let changed = change([0, 1, 2].map(|part| states[first + part][lane]));
    (0..3).for_each(|part| states[first + part][lane] = changed[part]);
}

/// Makes one particle's rotations the centre's numbers plus their deviations from it, which can then be
/// added and scaled as any others are.
pub fn flatten(components: &[Component], centre: &[f64], states: &mut [Column], lane: usize) {
    for first in rotations(components) {
        let centre = triple(centre, first);
        change_lane(states, first, lane, |own| {
            let deviation = rotation::minus(own, centre);
            [0, 1, 2].map(|part| centre[part] + deviation[part])
        });
    }
}

/// Undoes [`flatten`].
pub fn unflatten(components: &[Component], centre: &[f64], states: &mut [Column], lane: usize) {
    for first in rotations(components) {
        let centre = triple(centre, first);
        change_lane(states, first, lane, |own| {
            rotation::plus(centre, [0, 1, 2].map(|part| own[part] - centre[part]))
        });
    }
}

impl Component {
    /// The name that equations know it by, which the components of a rotation or an array share.
    #[doc(hidden)]
    pub fn group(&self) -> &str {
        let parts = self.name().rsplit_once('.').filter(|_| self.kind() == Kind::Rotation);
        parts
            .map(|parts| parts.0)
            .or(self.array.as_ref().map(|array| array.0.as_str()))
            .unwrap_or(self.name())
    }

    /// The heading of one of a rotation's columns in a table: `yaw` for the attitude, else `camera_yaw`.
    #[doc(hidden)]
    pub fn heading(&self, part: &str) -> String {
        if self.group() == "attitude" { part.into() } else { format!("{}_{part}", self.group()) }
    }
}

/// The components as people read them, with roll, pitch and yaw for each rotation.
pub fn in_euler_angles(components: &[Component]) -> Vec<Component> {
    let mut shown = components.to_vec();
    for first in rotations(components) {
        for (own, name) in shown[first..].iter_mut().zip(["roll", "pitch", "yaw"]) {
            *own = Component::new(components[first].heading(name), Kind::Angle);
        }
    }
    shown
}
