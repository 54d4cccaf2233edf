//! Finds the detections near a track without looking at the others.

use core::f64::consts::TAU;

use motes_core::math::order::sort_by;
use motes_core::math::wrap_angle;
use motes_core::model::MAX_RESIDUALS;

/// A value for each of a sensor's first channels, or NaN.
pub(super) type Point = [f64; MAX_RESIDUALS];

/// Where a track's detection can be: a middle and a reach for each channel. A NaN leaves a channel free.
#[derive(Clone, Copy)]
pub(super) struct Gate {
    pub(super) middle: Point,
    pub(super) reach: Point,
}

impl Gate {
    pub(super) const OPEN: Self =
        Self { middle: [f64::NAN; MAX_RESIDUALS], reach: [f64::NAN; MAX_RESIDUALS] };
}

/// Detections in strips along their first channel, each sorted along the second. Strips hold equally many, so
/// they are narrow where detections are dense.
pub(super) struct Index {
    pub(super) points: Vec<Point>,
    pub(super) is_angle: [bool; MAX_RESIDUALS],
    /// The largest noise of any detection.
    pub(super) noise: Point,
    /// Each strip's least and greatest first value, and its members.
    strips: Vec<([f64; 2], Vec<usize>)>,
    /// Those that lack one of the first two channels.
    loose: Vec<usize>,
}

impl Index {
    pub(super) fn new(points: Vec<Point>, is_angle: [bool; MAX_RESIDUALS], noise: Point) -> Self {
        let has_second = points.iter().any(|point| !point[1].is_nan());
        let is_placed =
            |own: &usize| !(points[*own][0].is_nan() || has_second && points[*own][1].is_nan());
        let (mut placed, loose): (Vec<_>, Vec<_>) = (0..points.len()).partition(is_placed);
        sort_by(&mut placed, |&a, &b| points[a][0].total_cmp(&points[b][0]));
        let strip = |members: &[usize]| {
            let (ends, mut members) = (
                [members[0], members[members.len() - 1]].map(|own| points[own][0]),
                members.to_vec(),
            );
            sort_by(&mut members, |&a, &b| points[a][1].total_cmp(&points[b][1]));
            (ends, members)
        };
        let strips = placed.chunks(placed.len().isqrt().max(1)).map(strip).collect();
        Self { points, is_angle, noise, strips, loose }
    }

    pub(super) fn holds(&self, gate: &Gate, detection: usize) -> bool {
        !(0..MAX_RESIDUALS).any(|channel| {
            let apart = self.points[detection][channel] - gate.middle[channel];
            (if self.is_angle[channel] { wrap_angle(apart) } else { apart }).abs()
                > gate.reach[channel]
        })
    }

    /// The stretches of a channel that a gate covers: two where an angle passes half a turn.
    fn stretches(&self, gate: &Gate, channel: usize) -> impl Iterator<Item = [f64; 2]> {
        let (middle, reach) = (gate.middle[channel], gate.reach[channel]);
        let is_free = (middle + reach).is_nan();
        let turns: &[f64] =
            if self.is_angle[channel] && !is_free { &[0.0, TAU, -TAU] } else { &[0.0] };
        turns.iter().map(move |turn| {
            if is_free {
                [f64::NEG_INFINITY, f64::INFINITY]
            } else {
                [middle + turn - reach, middle + turn + reach]
            }
        })
    }

    /// Appends the detections inside a gate.
    pub(super) fn find(&self, gate: &Gate, found: &mut Vec<usize>) {
        found.extend(self.loose.iter().filter(|&&own| self.holds(gate, own)));
        for [low, high] in self.stretches(gate, 0) {
            let strips = &self.strips[self.strips.partition_point(|strip| strip.0[1] < low)..];
            for (_, members) in strips.iter().take_while(|strip| strip.0[0] <= high) {
                for [low, high] in self.stretches(gate, 1) {
                    let members =
                        &members[members.partition_point(|&own| self.points[own][1] < low)..];
                    let is_past = |own: usize| self.points[own][1] > high;
                    found.extend(
                        members
                            .iter()
                            .take_while(|&&own| !is_past(own))
                            .filter(|&&own| self.holds(gate, own)),
                    );
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_search_of_all_finds() {
        let mut generator = motes_core::random::Generator::new(3);
        for case in 0..200_usize {
            let mut point = |spread: f64| -> Point {
                core::array::from_fn(|channel| {
                    let is_missing = channel > case % 3 || generator.uniform() < 0.05;
                    if is_missing { f64::NAN } else { wrap_angle(spread * generator.normal()) }
                })
            };
            let points = (0..case).map(|_| point(3.0)).collect();
            let index = Index::new(
                points,
                core::array::from_fn(|channel| case >> channel & 4 > 0),
                [0.0; MAX_RESIDUALS],
            );
            let (gate, mut found) =
                (Gate { middle: point(3.0), reach: point(1.0).map(f64::abs) }, Vec::new());
            index.find(&gate, &mut found);
            found.sort_unstable();
            found.dedup();
            assert_eq!(found, (0..case).filter(|&own| index.holds(&gate, own)).collect::<Vec<_>>());
        }
    }
}
