//! Finds the shift that a moving camera gives every box in a frame.
//!
//! Each pairing of a track with a detection proposes a shift. One is taken if the tracks together are so much nearer to detections
//! under it that this outweighs how rarely a camera moves.

use motes_core::math::ln;

use super::belief::Belief;
use super::gating::Index;
use super::track::Track;

/// Fewer tracks than the first cannot tell the camera's motion from their own, and more than the second add only time.
const TRACKS: [usize; 2] = [3, 24];
/// The tracks that propose shifts, and the most standard deviations that one may be.
const PROPOSERS: usize = 3;
const FARTHEST: f64 = 20.0;
/// As logarithms of odds: what a track costs that has no detection near it, and what a shift does.
const MISSED: f64 = 6.0;
const RARE: f64 = 7.0;

/// A track's place, and the variance of its miss along each axis.
type Expected = ([f64; 2], f64);

/// The cost of the tracks under a shift, and the mean of what those that have a detection still miss by, with its variance.
fn cost(tracks: &[Expected], index: &Index, shift: [f64; 2]) -> (f64, [f64; 2], f64) {
    let (mut cost, mut sum, mut precision) = (0.0, [0.0; 2], 1e-12);
    for &(place, variance) in tracks {
        let misses = index
            .points
            .iter()
            .map(|point| [0, 1].map(|axis| point[axis] - place[axis] - shift[axis]));
        let nearest = misses
            .map(|miss| (0.5 * (miss[0] * miss[0] + miss[1] * miss[1]) / variance, miss))
            .filter(|near| near.0 < MISSED)
            .min_by(|a, b| a.0.total_cmp(&b.0));
        cost += nearest.map_or(MISSED, |nearest| nearest.0);
        if let Some((_, miss)) = nearest {
            (sum, precision) =
                ([0, 1].map(|axis| sum[axis] + miss[axis] / variance), precision + 1.0 / variance);
        }
    }
    (cost, sum.map(|sum| sum / precision), 1.0 / precision)
}

/// Moves every track by the camera's shift, if it has made one. The first two components are the place in the picture.
pub(super) fn follow(tracks: &mut [Track], index: &Index) {
    let expected = |track: &Track| match &track.belief {
        Belief::Gaussians(parts)
            if track.standing.is_confirmed && track.standing.existence > 0.9 =>
        {
            let estimate = &parts[0].estimate;
            Some((
                [estimate.mean[0], estimate.mean[1]],
                estimate.sd(0).powi(2)
                    + (index.noise[0] * estimate.mean[5]
                        / index.points.iter().map(|point| point[3]).fold(1e-9, f64::max))
                    .powi(2),
            ))
        }
        _ => None,
    };
    let sure: Vec<_> = tracks.iter().filter_map(expected).take(TRACKS[1]).collect();
    let still = cost(&sure, index, [0.0; 2]).0;
    if sure.len() < TRACKS[0] || still < RARE + sure.len() as f64 {
        return;
    }
    let proposals = sure[..PROPOSERS].iter().flat_map(|&(place, variance)| {
        let shifts =
            index.points.iter().map(move |point| [point[0] - place[0], point[1] - place[1]]);
        shifts.filter(move |shift| shift[0].hypot(shift[1]) < FARTHEST * variance.sqrt())
    });
    let refined = proposals.map(|shift| {
        let rest = cost(&sure, index, shift).1;
        let shift = [shift[0] + rest[0], shift[1] + rest[1]];
        (cost(&sure, index, shift), shift)
    });
    let Some(((cost, _, variance), shift)) = refined.min_by(|a, b| a.0.0.total_cmp(&b.0.0)) else {
        return;
    };
    // A far shift is one of more that chance could have offered.
    if still - cost
        < RARE + ln(1.0 + (shift[0] * shift[0] + shift[1] * shift[1]) / (100.0 * variance))
    {
        return;
    }
    for track in tracks {
        let Belief::Gaussians(parts) = &mut track.belief else { continue };
        for estimate in parts.iter_mut().map(|part| &mut part.estimate) {
            for axis in 0..2 {
                estimate.mean[axis] += shift[axis];
                estimate.covariance[axis * (estimate.mean.len() + 1)] += variance;
            }
        }
    }
}
