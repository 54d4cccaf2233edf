//! A Gaussian in each lane of a block: Kalman's equations, a column at a time.

use super::SPENT;
use crate::math::lanes::{BLOCK, Column, Draws, lanes, vectorised};
use crate::math::sqrt;

/// The place of an entry in a covariance's lower triangle, which is kept row by row.
pub(super) fn entry(a: usize, b: usize) -> usize {
    triangle(a.max(b)) + a.min(b)
}

/// The entries in the lower triangle of a covariance of this size.
pub(super) fn triangle(size: usize) -> usize {
    size * (size + 1) / 2
}

/// Adds `sign * a * b` to a column.
pub(super) fn add_product(sign: f64, [a, b]: [&Column; 2], out: &mut Column, len: usize) {
    vectorised!(for lane in lanes(len) {
        out[lane] += sign * a[lane] * b[lane];
    });
}

pub(super) struct Gaussians<'a> {
    /// The mean of each variable is the column that `places` names.
    pub(super) means: &'a mut [Column],
    pub(super) places: &'a [usize],
    pub(super) covariance: &'a mut [Column],
    /// Two columns for each variable.
    pub(super) room: &'a mut [Column],
    pub(super) len: usize,
}

impl Gaussians<'_> {
    /// [`update`](crate::math::matrix::update) in every lane. The room begins with each variable's covariance with
    /// the number that is observed. `scale` is 1 over that number's standard deviation, and `standardised` is its innovation times that.
    fn update(&mut self, scale: &Column, standardised: &Column) {
        let (gains, len) = (&mut self.room[..self.places.len()], self.len);
        for gain in &mut *gains {
            lanes(len).for_each(|lane| gain[lane] *= scale[lane]);
        }
        for (row, (gain, &place)) in gains.iter().zip(self.places).enumerate() {
            add_product(1.0, [gain, standardised], &mut self.means[place], len);
            for (column, other) in gains[..=row].iter().enumerate() {
                add_product(-1.0, [gain, other], &mut self.covariance[entry(row, column)], len);
            }
        }
    }

    /// Draws these variables in turn, each with its own normal, and conditions the rest on each.
    pub(super) fn draw(&mut self, variables: &[usize], noise: &[Draws]) {
        let size = self.places.len();
        for &variable in variables {
            self.room[size + variable] = self.covariance[entry(variable, variable)];
        }
        for (&variable, normals) in variables.iter().zip(noise) {
            let (variance, first) =
                (&self.covariance[entry(variable, variable)], &self.room[size + variable]);
            let mut scale = [0.0; BLOCK];
            vectorised!(for lane in lanes(self.len) {
                let is_spent = variance[lane] <= SPENT * first[lane].abs();
                scale[lane] = if is_spent { 0.0 } else { 1.0 / sqrt(variance[lane]) };
            });
            (0..size).for_each(|other| self.room[other] = self.covariance[entry(variable, other)]);
            self.update(&scale, &normals.map(f64::from));
            (0..size).for_each(|other| self.covariance[entry(variable, other)].fill(0.0));
        }
    }

    /// Takes a residual with this miss, noise and slope by each variable. Returns its predicted standard deviation.
    pub(super) fn measure(&mut self, miss: &Column, noise: &Column, slopes: &[Column]) -> Column {
        let (size, len) = (self.places.len(), self.len);
        let [mut sd, mut scale, mut standardised] = [[0.0; BLOCK]; 3];
        for (row, across) in self.room[..size].iter_mut().enumerate() {
            across.fill(0.0);
            for (column, slope) in slopes[..size].iter().enumerate() {
                add_product(1.0, [&self.covariance[entry(row, column)], slope], across, len);
            }
            add_product(1.0, [across, &slopes[row]], &mut sd, len);
        }
        vectorised!(for lane in lanes(len) {
            // A noise that is not above zero is a mistake, whatever the state's spread adds to it.
            let variance = sd[lane].max(0.0) + noise[lane] * noise[lane];
            sd[lane] = if noise[lane] > 0.0 { sqrt(variance) } else { f64::NAN };
            scale[lane] = 1.0 / sd[lane];
            standardised[lane] = -miss[lane] * scale[lane];
        });
        self.update(&scale, &standardised);
        sd
    }
}
