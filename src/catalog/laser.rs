//! A laser scanner scored by a likelihood field: each beam's end, by its distance to an obstacle.
//!
//! Those distances are worked out once for the whole map, so a beam costs one look-up. Thrun, Burgard
//! and Fox (2005), "Probabilistic robotics", section 6.4.

use alloc::{sync::Arc, vec::Vec};
use core::f64::consts::{PI, TAU};

use super::key::{key, spread};
use super::{Keys, Occupancy, OccupancyGrid, Section};
use crate::error::Result;
use crate::math::columns::filled;
use crate::math::lanes::{BLOCK, Column, Draws, lanes, vectorised};
use crate::math::{exp, ln, normal_cdf, sin_cos};
use crate::random::Generator;

pub(super) const SETTINGS: Keys = &[
    key("rays", ""),
    key("angle_min", ""),
    key("angle_increment", ""),
    key("range_min", ""),
    key("range_max", ""),
    key("beams", ""),
    spread("noise", ""),
    key("floor", ""),
    key("mount.x", ""),
    key("mount.y", ""),
    key("mount.heading", ""),
];
const MAX_RAYS: usize = 16_384;
/// Adding this to a small `f32` leaves the nearest whole number in the low bits of the sum.
const ROUNDING: f32 = 8_388_608.0;

#[derive(Debug)]
pub(crate) struct Laser {
    pub(crate) grid: Arc<OccupancyGrid>,
    /// The log-likelihood of a beam that ends in each cell, with a border of cells off the map.
    field: Vec<f32>,
    free: Vec<u32>,
    pub(crate) rays: usize,
    /// The rays that are scored, each with its direction on the robot.
    beams: Vec<(usize, f64, f64)>,
    angles: [f64; 2],
    ranges: [f64; 2],
    mount: [f64; 3],
    noise: f64,
    floor: f64,
    /// The components `x`, `y` and `heading`.
    pose: [usize; 3],
}

impl Laser {
    /// `constant` evaluates a setting such as `-pi / 2`.
    pub(crate) fn new(
        section: &Section,
        grid: Arc<OccupancyGrid>,
        states: &[&str],
        constant: &dyn Fn(&str) -> Result<Option<f64>>,
    ) -> Result<Self> {
        let needed = |name: &str| section.error("model", alloc::format!("a laser needs `{name}`"));
        let [Some(x), Some(y), Some(heading)] =
            ["x", "y", "heading"].map(|name| states.iter().position(|state| *state == name))
        else {
            return Err(section.error("model", "a laser needs `x`, `y` and `heading` in the state"));
        };
        let count = |name| section.count(name, 1, MAX_RAYS);
        let rays = count("rays")?.ok_or_else(|| needed("rays"))?;
        let used = count("beams")?.unwrap_or(30).min(rays);
        let required = |name| constant(name)?.ok_or_else(|| needed(name));
        let optional = |name| constant(name).map(|value| value.unwrap_or(0.0));
        let (angles, ranges) = (
            [required("angle_min")?, required("angle_increment")?],
            [optional("range_min")?, required("range_max")?],
        );
        let mount = [optional("mount.x")?, optional("mount.y")?, optional("mount.heading")?];
        let noise = constant("noise")?.unwrap_or(0.15);
        let floor = section
            .number("floor", |floor| floor > 0.0 && floor < 1.0, "between 0 and 1")?
            .unwrap_or(0.05);
        for (holds, name, message) in [
            (noise > 0.0, "noise", "`noise` must be above 0"),
            (
                ranges[1] > ranges[0].max(0.0),
                "range_max",
                "`range_max` must be above `range_min` and 0",
            ),
            (
                angles[1].abs() * (rays - 1) as f64 <= 1.01 * TAU,
                "angle_increment",
                "the rays span more than a turn: angles are in radians",
            ),
        ] {
            if !holds {
                return Err(section.error(name, message));
            }
        }
        let beam = |index: usize| {
            let ray = (2 * index + 1) * rays / (2 * used);
            let (sine, cosine) = sin_cos(mount[2] + angles[0] + ray as f64 * angles[1]);
            (ray, sine, cosine)
        };
        let mut field = filled(ln(floor) as f32, (grid.width + 2) * (grid.height + 2))?;
        let rate = -0.5 * (grid.resolution / noise) * (grid.resolution / noise);
        for (cell, squared) in grid.squared_distances()?.into_iter().enumerate() {
            let index = (cell / grid.width + 1) * (grid.width + 2) + cell % grid.width + 1;
            field[index] = ln(floor + (1.0 - floor) * exp(rate * f64::from(squared))) as f32;
        }
        let free = (0..grid.cells.len() as u32)
            .filter(|&cell| grid.cells[cell as usize] == Occupancy::Free)
            .collect();
        let beams = (0..used).map(beam).collect();
        Ok(Self {
            grid,
            field,
            free,
            rays,
            beams,
            angles,
            ranges,
            mount,
            noise,
            floor,
            pose: [x, y, heading],
        })
    }

    /// The ends of the beams that returned, on the robot.
    #[inline(always)]
    fn ends(&self, scan: &[f64]) -> impl Iterator<Item = [f64; 2]> {
        self.beams.iter().filter_map(|&(ray, sine, cosine)| {
            let range =
                scan.get(ray).filter(|&&range| range > self.ranges[0] && range < self.ranges[1])?;
            Some([self.mount[0] + range * cosine, self.mount[1] + range * sine])
        })
    }

    /// Under this log-likelihood a scan fits no better than if half its beams hit nothing.
    pub(crate) fn least_plausible(&self, scan: &[f64]) -> f64 {
        0.5 * ln(self.floor) * self.ends(scan).count() as f64
    }

    pub(crate) fn score(&self, states: &[Column], scan: &[f64], len: usize, out: &mut Column) {
        let ([x, y, heading], grid) = (self.pose.map(|index| &states[index]), &*self.grid);
        let ((sine, cosine), scale) = (sin_cos(grid.origin[2]), 1.0 / grid.resolution);
        let (stride, right, top) =
            (grid.width as u32 + 2, grid.width as f32 + 1.0, grid.height as f32 + 1.0);
        // Counted in cells, single precision is good to a thousandth of one and doubles the lanes.
        let [mut columns, mut rows, mut sines, mut cosines, mut totals] = [[0.0f32; BLOCK]; 5];
        let mut cells = [0u32; BLOCK];
        let (field, last) = (&self.field[..], self.field.len() - 1);
        vectorised!({
            for lane in lanes(len) {
                let (east, north) =
                    ((x[lane] - grid.origin[0]) * scale, (y[lane] - grid.origin[1]) * scale);
                // The half turns rounding into flooring, and steps over the border.
                columns[lane] = (east * cosine + north * sine + 0.5) as f32;
                rows[lane] = (north * cosine - east * sine + 0.5) as f32;
                let facing = sin_cos(heading[lane] - grid.origin[2]);
                (sines[lane], cosines[lane]) =
                    ((facing.0 * scale) as f32, (facing.1 * scale) as f32);
            }
            for end in self.ends(scan) {
                let (ahead, aside) = (end[0] as f32, end[1] as f32);
                for lane in lanes(len) {
                    let column = columns[lane] + ahead * cosines[lane] - aside * sines[lane];
                    let row = rows[lane] + ahead * sines[lane] + aside * cosines[lane];
                    cells[lane] =
                        nearest(row, top).wrapping_mul(stride).wrapping_add(nearest(column, right));
                }
                for lane in lanes(len) {
                    totals[lane] += field[(cells[lane] as usize).min(last)];
                }
            }
            for lane in lanes(len) {
                out[lane] = totals[lane].into();
            }
        });
    }

    /// Puts each particle anywhere in free space, facing anywhere unless `keeps_heading`.
    pub(crate) fn scatter(
        &self,
        noise: &[Draws],
        keeps_heading: bool,
        len: usize,
        out: &mut [Column],
    ) {
        for lane in lanes(len) {
            let [place, across, up, turn] =
                [0, 1, 2, 3].map(|draw| normal_cdf(noise[draw][lane].into()));
            let cell = self.free
                [((place * self.free.len() as f64) as usize).min(self.free.len() - 1)]
                as usize;
            let [x, y] = self.grid.to_world(
                (cell % self.grid.width) as f64 + across,
                (cell / self.grid.width) as f64 + up,
            );
            (out[self.pose[0]][lane], out[self.pose[1]][lane]) = (x, y);
            if !keeps_heading {
                out[self.pose[2]][lane] = TAU * turn - PI;
            }
        }
    }

    /// A simulated scan from the state in lane 0.
    pub(crate) fn cast(&self, state: &[Column], generator: &mut Generator) -> Vec<f64> {
        let [x, y, heading] = self.pose.map(|index| state[index][0]);
        let ((sine, cosine), [ahead, aside, turn]) = (sin_cos(heading), self.mount);
        let (x, y) = (x + ahead * cosine - aside * sine, y + ahead * sine + aside * cosine);
        let ray = |ray: usize| {
            let hit = self.grid.cast(
                [x, y, heading + turn + self.angles[0] + ray as f64 * self.angles[1]],
                self.ranges[1],
            );
            hit.map_or(self.ranges[1], |range| (range + self.noise * generator.normal()).max(0.0))
        };
        (0..self.rays).map(ray).collect()
    }
}

/// Rounds into `0..=limit` without the saturating conversion, which does not vectorise.
#[inline(always)]
fn nearest(value: f32, limit: f32) -> u32 {
    let value = if value > 0.0 { value } else { 0.0 };
    ((if value < limit { value } else { limit }) + ROUNDING).to_bits() & 0x007f_ffff
}
