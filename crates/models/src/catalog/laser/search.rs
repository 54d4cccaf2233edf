//! Finds where in the whole map a scan could have been made.
//!
//! Each particle runs a short Metropolis chain on the scan's likelihood: first with proposals from anywhere, as many as the map's
//! size calls for, and then with ever smaller steps. So places that look alike all keep their share of the cloud.

use core::f64::consts::{PI, TAU};

use motes_core::math::lanes::{BLOCK, Column, Draws};
use motes_core::math::{ln, sin_cos};
use motes_core::model::Scan;
use motes_core::random::Generator;

use super::Laser;
use crate::catalog::Occupancy;

/// A pose is found from within about two noises of it, and a sixtieth of a turn. Each such cell is tried this often.
const TRIES: f64 = 4.0;
const HEADINGS: f64 = 60.0;
/// A larger search would take seconds. More particles then widen it.
const MOST_PROPOSALS: f64 = 4000.0;
/// The steps of a chain near its place, for each of which the step shrinks by a share.
const STEPS: usize = 40;
const SHRINKING: f64 = 0.94;

impl Laser {
    fn anywhere(&self, generator: &mut Generator) -> [f64; 3] {
        let cell = self.free
            [((generator.uniform() * self.free.len() as f64) as usize).min(self.free.len() - 1)]
            as usize;
        let [x, y] = self.grid.to_world(
            (cell % self.grid.width) as f64 + generator.uniform(),
            (cell / self.grid.width) as f64 + generator.uniform(),
        );
        [x, y, TAU * generator.uniform() - PI]
    }

    fn is_free(&self, point: [f64; 2], turn: (f64, f64)) -> bool {
        let (cell, beyond) = self.nearest_cell(point, turn);
        beyond == 0.0 && self.grid.cells[cell] == Occupancy::Free
    }

    pub(super) fn search(
        &self,
        scan: Scan,
        noise: &[Draws],
        keeps_heading: bool,
        len: usize,
        out: &mut [Column],
    ) {
        let seed =
            noise[..2].iter().fold(0, |seed, draws| seed << 32 | u64::from(draws[0].to_bits()));
        let (mut generator, reach) =
            (Generator::new(seed), 2.0 * self.noise.max(self.grid.resolution));
        let cells = self.free.len() as f64
            * (self.grid.resolution / reach)
            * (self.grid.resolution / reach);
        let proposals = (TRIES * HEADINGS * cells / scan.view.particles.max(BLOCK) as f64)
            .clamp(1.0, MOST_PROPOSALS) as usize;
        // A cloud that covers the map by itself needs few steps, and would pay dearly for them.
        let steps = STEPS.min(4 * proposals);
        let (mut tried, mut scores, mut best) =
            ([[0.0; BLOCK]; 3], [0.0; BLOCK], [f64::NEG_INFINITY; BLOCK]);
        let (mut stride, turn) = (reach, sin_cos(self.grid.origin[2]));
        for round in 0..proposals + steps {
            for lane in 0..len {
                let present = self.pose.map(|component| out[component][lane]);
                let mut step = |axis: usize| {
                    present[axis]
                        + stride * [1.0, 1.0, 0.25][axis] * (2.0 * generator.uniform() - 1.0)
                };
                let pose = if round < proposals {
                    self.anywhere(&mut generator)
                } else {
                    [0, 1, 2].map(&mut step)
                };
                (tried[0][lane], tried[1][lane]) = (pose[0], pose[1]);
                tried[2][lane] = if keeps_heading { present[2] } else { pose[2] };
            }
            self.score_poses([&tried[0], &tried[1], &tried[2]], scan, len, &mut scores);
            for lane in 0..len {
                let gain = scores[lane] - best[lane];
                let is_free =
                    || round < proposals || self.is_free([tried[0][lane], tried[1][lane]], turn);
                if (gain > 0.0 || gain > -20.0 && gain > ln(generator.uniform())) && is_free() {
                    best[lane] = scores[lane];
                    (0..3).for_each(|axis| out[self.pose[axis]][lane] = tried[axis][lane]);
                }
            }
            stride *= if round < proposals { 1.0 } else { SHRINKING };
        }
    }
}
