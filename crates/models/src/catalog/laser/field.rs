//! A likelihood field, and the loop that scores a block of poses on it.

use alloc::vec::Vec;

use motes_core::error::Result;
use motes_core::math::columns::filled;
use motes_core::math::lanes::{BLOCK, Column, lanes, vectorised};
use motes_core::math::sin_cos;

/// Adding this to a small `f32` leaves the nearest whole number in the low bits of the sum.
const ROUNDING: f32 = 8_388_608.0;

/// What it is worth for a beam to end in each cell of a grid.
#[derive(Debug)]
pub struct Field {
    /// With a border of cells, which stand for all that is off the grid.
    values: Vec<f32>,
    width: usize,
    height: usize,
    resolution: f64,
    origin: [f64; 3],
}

impl Field {
    /// With one value everywhere.
    pub fn new(
        [width, height]: [usize; 2],
        resolution: f64,
        origin: [f64; 3],
        outside: f32,
    ) -> Result<Self> {
        Ok(Self {
            values: filled(outside, (width + 2) * (height + 2))?,
            width,
            height,
            resolution,
            origin,
        })
    }

    /// None off the grid.
    #[inline]
    pub fn cell(&mut self, column: usize, row: usize) -> Option<&mut f32> {
        (column < self.width && row < self.height)
            .then(|| &mut self.values[(row + 1) * (self.width + 2) + column + 1])
    }

    /// For each of the first `len` poses, the sum of the values under some points on the robot.
    #[inline(always)]
    pub fn score(
        &self,
        [x, y, heading]: [&Column; 3],
        ends: impl Iterator<Item = [f64; 2]>,
        len: usize,
        out: &mut Column,
    ) {
        let ((sine, cosine), scale) = (sin_cos(self.origin[2]), 1.0 / self.resolution);
        let (stride, right, top) =
            (self.width as u32 + 2, self.width as f32 + 1.0, self.height as f32 + 1.0);
        // Counted in cells, single precision is good to a thousandth of one and doubles the lanes.
        let [mut columns, mut rows, mut sines, mut cosines, mut totals] = [[0.0f32; BLOCK]; 5];
        let mut cells = [0u32; BLOCK];

        let [mut northward, mut eastward] = [[0.0; BLOCK]; 2];
        vectorised!(with simd => {
            motes_core::math::angles::sines_and_cosines(simd, heading, &mut northward, &mut eastward, out, len);
            for lane in lanes(len) {
                let (east, north) =
                    ((x[lane] - self.origin[0]) * scale, (y[lane] - self.origin[1]) * scale);
                // The half turns rounding into flooring, and steps over the border.
                columns[lane] = (east * cosine + north * sine + 0.5) as f32;
                rows[lane] = (north * cosine - east * sine + 0.5) as f32;
                sines[lane] = ((northward[lane] * cosine - eastward[lane] * sine) * scale) as f32;
                cosines[lane] = ((eastward[lane] * cosine + northward[lane] * sine) * scale) as f32;
            }
            for end in ends {
                let (ahead, aside) = (end[0] as f32, end[1] as f32);
                for lane in lanes(len) {
                    let column = columns[lane] + ahead * cosines[lane] - aside * sines[lane];
                    let row = rows[lane] + ahead * sines[lane] + aside * cosines[lane];
                    cells[lane] =
                        nearest(row, top).wrapping_mul(stride).wrapping_add(nearest(column, right));
                }
                add_values(&self.values, &cells[..len.next_multiple_of(GROUP).min(BLOCK)], &mut totals);
            }
            for lane in lanes(len) {
                out[lane] = totals[lane].into();
            }
        });
    }
}

/// The values that are fetched one by one and then added as a vector, which is quicker than a processor's own gather.
const GROUP: usize = 8;

#[inline(always)]
fn add_values(field: &[f32], cells: &[u32], totals: &mut [f32]) {
    for (cells, totals) in
        cells.as_chunks::<GROUP>().0.iter().zip(totals.as_chunks_mut::<GROUP>().0)
    {
        let mut values = [0.0; GROUP];
        for lane in 0..GROUP {
            values[lane] = field[cells[lane] as usize];
        }
        for lane in 0..GROUP {
            totals[lane] += values[lane];
        }
    }
}

/// Rounds into `0..=limit` without the saturating conversion, which does not vectorise.
#[inline(always)]
fn nearest(value: f32, limit: f32) -> u32 {
    let value = if value > 0.0 { value } else { 0.0 };
    ((if value < limit { value } else { limit }) + ROUNDING).to_bits() & 0x007f_ffff
}
