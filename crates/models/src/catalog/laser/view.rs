//! Sorts a scan's beams into those that end on the map, those that something cuts short, and those that pass through it.
//!
//! A short beam is no evidence against the pose, but the likelihood field would draw its end towards the nearest wall. So it is
//! left out, as by the distance filter of Fox, Burgard and Thrun (1999), "Markov localization for mobile robots in dynamic
//! environments". The beams are judged from the best pose near the estimate, so that its own error hides none of them.

use motes_core::cloud::Estimate;
use motes_core::math::{atan2, sin_cos, sqrt};
use motes_core::model::{Scan, View};

use super::{Laser, in_world};

/// One pose cannot stand for a cloud with a larger standard deviation than this in metres, or in radians.
const WIDEST: [f64; 2] = [1.0, 0.3];
/// A turn is tried that moves a beam's end at this range as far as a step does.
const USUAL_RANGE: f64 = 4.0;

impl Laser {
    /// The map's cell that is nearest to a point, and roughly how many cells away it is. The turn is the map's own.
    #[inline(always)]
    pub(super) fn nearest_cell(
        &self,
        [x, y]: [f64; 2],
        (sine, cosine): (f64, f64),
    ) -> (usize, f64) {
        let grid = &*self.grid;
        let scale = 1.0 / grid.resolution;
        let (east, north) = ((x - grid.origin[0]) * scale, (y - grid.origin[1]) * scale);
        let (column, row) = (east * cosine + north * sine, north * cosine - east * sine);
        let inside =
            [column.clamp(0.0, grid.width as f64 - 0.5), row.clamp(0.0, grid.height as f64 - 0.5)];
        (
            inside[1] as u32 as usize * grid.width + inside[0] as u32 as usize,
            (column - inside[0]).abs() + (row - inside[1]).abs(),
        )
    }

    /// Roughly the metres from a point to the nearest obstacle. A map may end at its outer wall.
    #[inline(always)]
    fn clearance_at(&self, point: [f64; 2], turn: (f64, f64)) -> f64 {
        let (cell, beyond) = self.nearest_cell(point, turn);
        (f64::from(self.clearance[cell]) / 4.0 + 1.0 + beyond) * self.grid.resolution
    }

    /// Climbs to where most beams end close to obstacles, by a measure that one far from any cannot pull.
    fn best_pose(&self, scan: Scan, mut pose: [f64; 3]) -> [f64; 3] {
        let (turn, close) =
            (sin_cos(self.grid.origin[2]), (0.5 * self.noise).max(self.grid.resolution));
        let (mut ends, mut count) = ([[0.0; 2]; 64], 0);
        for end in self.ends(scan).step_by(self.used.div_ceil(ends.len())).take(64) {
            (ends[count], count) = (end, count + 1);
        }
        let fit = |[x, y, heading]: [f64; 3]| {
            let (sine, cosine) = sin_cos(heading);
            let gap = |&[ahead, aside]: &[f64; 2]| {
                self.clearance_at(
                    [x + ahead * cosine - aside * sine, y + ahead * sine + aside * cosine],
                    turn,
                ) * (1.0 / close)
            };
            ends[..count].iter().map(gap).map(|gap| 1.0 / (1.0 + gap * gap)).sum::<f64>()
        };
        let mut best = fit(pose);
        for step in [2.0, 1.0, 0.5].map(|share| share * close) {
            for (axis, sign) in [2, 0, 1].into_iter().flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
                let mut tried = pose;
                tried[axis] += sign * if axis == 2 { step / USUAL_RANGE } else { step };
                let height = fit(tried);
                if height > best {
                    (best, pose) = (height, tried);
                }
            }
        }
        pose
    }

    pub(super) fn look(&self, scan: Scan, estimate: &Estimate, [distance, turn]: [f64; 2]) -> View {
        let [x, y, heading] = self.pose.map(|component| estimate.mean[component]);
        let sds = self.pose.map(|component| estimate.sd(component));
        if sds[0].max(sds[1]) > WIDEST[0] || sds[2] > WIDEST[1] {
            return scan.view;
        }
        let [x, y] = in_world([x, y, heading + 0.5 * turn], [distance, 0.0]);
        let pose = self.best_pose(scan, [x, y, heading + turn]);
        let ([x, y], grid_turn) = (self.mounted(pose), sin_cos(self.grid.origin[2]));
        // The climb makes up for a doubt of about one noise.
        let margin = 1.5 * self.noise
            + self.grid.resolution
            + 2.0 * (sds[0].max(sds[1]) - self.noise).max(0.0);
        let (mut view, mut beams) = (View { fitting: 0.0, ..scan.view }, 0.0);
        for (index, end) in self.returned(scan) {
            let end = in_world(pose, end);
            let (east, north) = (end[0] - x, end[1] - y);
            let (range, direction) = (sqrt(east * east + north * north), atan2(north, east));
            beams += 1.0;
            if self.clearance_at(end, grid_turn) < margin {
                view.fitting += 1.0;
                continue;
            }
            // A beam that only clips a corner or a speck has not passed through anything.
            let is_blocked = |aside: f64| {
                let [x, y] = in_world([x, y, direction], [0.0, aside]);
                self.first_obstacle([x, y, direction], range).is_some()
            };
            if is_blocked(0.0) {
                view.through += f64::from(is_blocked(self.noise) && is_blocked(-self.noise));
            } else if let Some(bits) = view.hidden.get_mut(index / 64) {
                *bits |= 1 << (index % 64);
            }
        }
        View {
            fitting: view.fitting / f64::max(beams, 1.0),
            through: view.through / f64::max(beams, 1.0),
            ..view
        }
    }
}
