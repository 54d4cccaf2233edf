//! A table that equations call like a function: a curve, or a grid.

use alloc::vec::Vec;

use motes_core::digest::Digest;
use motes_core::error::{Result, require};
use motes_core::math::lanes::{BLOCK, Column, lanes, vectorised};

/// What a [`Lookup`] gives beyond its ends, and beside a value that is NaN.
///
/// ```
/// let season = motes::Lookup::curve(vec![0.0, 365.0], vec![1.0, 2.0])?.outside(motes::equations::Outside::Hold);
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Outside {
    /// The step or the reading fails, with an error that points at the call.
    #[default]
    Refuse,
    /// The value at the nearest edge. A value that is NaN is refused.
    Hold,
    /// In a sensor, the reading is impossible for that particle. Anywhere else it is refused.
    Exclude,
    /// This number.
    Value(f64),
}

#[derive(Clone, Debug)]
struct Axis {
    knots: Vec<f64>,
    /// Knots in each unit, or zero if they are not evenly spaced.
    density: f64,
    /// A point this near a knot is on it, since times are sums of rounded steps.
    slack: f64,
}

impl Axis {
    fn new(knots: Vec<f64>) -> Result<Self> {
        let rises =
            knots.windows(2).all(|pair| pair[0] < pair[1] && (pair[1] - pair[0]).is_finite());
        require(
            knots.len() >= 2 && rises,
            "a table's axis",
            "two or more finite numbers that rise",
        )?;
        let (first, last) = (knots[0], knots[knots.len() - 1]);
        let spacing = (last - first) / (knots.len() - 1) as f64;
        let narrowest = knots.windows(2).fold(spacing, |least, pair| least.min(pair[1] - pair[0]));
        let slack = (1e-9 * narrowest + 1e-15 * first.abs().max(last.abs())).min(0.01 * narrowest);
        let is_even = knots
            .iter()
            .enumerate()
            .all(|(k, knot)| (first + k as f64 * spacing - knot).abs() <= 0.5 * slack);
        Ok(Self { knots, density: if is_even { 1.0 / spacing } else { 0.0 }, slack })
    }

    #[inline(always)]
    fn ends(&self) -> [f64; 2] {
        [self.knots[0], self.knots[self.knots.len() - 1]]
    }

    /// Each point's place in knots from the first, held within the ends.
    #[inline(always)]
    fn places<const N: usize>(&self, points: &[f64; N], len: usize) -> [f64; N] {
        let (knots, mut places) = (&self.knots[..], [0.0; N]);
        if self.density > 0.0 {
            for lane in 0..len.min(N) {
                places[lane] = (points[lane] - knots[0]) * self.density;
            }
        } else {
            // All the lanes bisect together, so that their loads overlap.
            let (mut cells, mut size) = ([0; N], knots.len() - 1);
            while size > 1 {
                let half = size / 2;
                for lane in 0..len.min(N) {
                    cells[lane] += half * usize::from(knots[cells[lane] + half] <= points[lane]);
                }
                size -= half;
            }
            for lane in 0..len.min(N) {
                let (low, high) = (knots[cells[lane]], knots[cells[lane] + 1]);
                places[lane] = cells[lane] as f64 + (points[lane] - low) / (high - low);
            }
        }
        for lane in 0..len.min(N) {
            places[lane] = places[lane].max(0.0).min((knots.len() - 1) as f64);
        }
        places
    }
}

/// A curve or a grid that an [`EquationModel`](crate::equations::EquationModel) calls by name, as in `height(x, y)`.
///
/// ```
/// use motes::{EquationModel, Lookup, equations::Outside, Simulator};
///
/// let rain = Lookup::curve(vec![0.0, 10.0], vec![2.0, 4.0])?.outside(Outside::Hold);
/// let model = EquationModel::builder()
///     .table("rain", rain)
///     .set("initial.level", 0)
///     .set("motion.equations", "level = level + rain(t - dt / 2) * dt")
///     .build()?;
/// let mut pond = Simulator::new(model.clone(), 0)?;
/// pond.predict(10.0, &model.control(&[])?)?;
/// assert_eq!(pond.state(), [30.0]);
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Lookup {
    x: Axis,
    y: Option<Axis>,
    values: Vec<f64>,
    is_stepped: bool,
    pub(super) outside: Outside,
}

/// From `low` to `high`. An end with no weight does not count, even if it has no data.
#[inline(always)]
fn between(low: f64, high: f64, share: f64) -> f64 {
    let inner = if share == 1.0 { high } else { low + share * (high - low) };
    if share == 0.0 { low } else { inner }
}

impl Lookup {
    /// A value at each of these rising points, joined by straight lines. NaN is no data.
    ///
    /// # Errors
    /// There are under two points, they do not rise, or there is not one value for each.
    pub fn curve(points: Vec<f64>, values: Vec<f64>) -> Result<Self> {
        Self::new(Axis::new(points)?, None, values)
    }

    /// A row of values for each `y`, with one for each `x`, joined bilinearly. NaN is no data.
    ///
    /// # Errors
    /// As for [`curve`](Self::curve).
    pub fn grid(x: Vec<f64>, y: Vec<f64>, values: Vec<f64>) -> Result<Self> {
        Self::new(Axis::new(x)?, Some(Axis::new(y)?), values)
    }

    fn new(x: Axis, y: Option<Axis>, values: Vec<f64>) -> Result<Self> {
        let count = x.knots.len().saturating_mul(y.as_ref().map_or(1, |y| y.knots.len()));
        let is_sound = values.len() == count
            && count <= i32::MAX as usize
            && values.iter().all(|value| !value.is_infinite())
            && values.iter().any(|value| value.is_finite());
        require(
            is_sound,
            "a table's values",
            "one for each point, each finite or NaN, and not all NaN",
        )?;
        Ok(Self { x, y, values, is_stepped: false, outside: Outside::Refuse })
    }

    /// Holds each value until the next point, and the last for as long as the one before it.
    pub fn stepped(self) -> Self {
        Self { is_stepped: true, ..self }
    }

    /// Says what it gives where it has no value; by default that is refused.
    pub fn outside(self, outside: Outside) -> Self {
        Self { outside, ..self }
    }

    pub(super) fn arguments(&self) -> usize {
        1 + usize::from(self.y.is_some())
    }

    /// The lowest and highest argument along each axis.
    pub(super) fn extent(&self) -> impl Iterator<Item = [f64; 2]> {
        [&self.x].into_iter().chain(&self.y).map(|axis| self.reach(axis))
    }

    #[inline(always)]
    fn reach(&self, axis: &Axis) -> [f64; 2] {
        let [first, last] = axis.ends();
        [first, if self.is_stepped { 2.0 * last - axis.knots[axis.knots.len() - 2] } else { last }]
    }

    /// The least distance between two points along an axis.
    pub(super) fn narrowest(&self, axis: usize) -> f64 {
        let knots = &self.y.as_ref().filter(|_| axis == 1).unwrap_or(&self.x).knots;
        knots.windows(2).fold(f64::INFINITY, |least, pair| least.min(pair[1] - pair[0]))
    }

    /// A value that it holds, to stand in where a particle is excluded.
    pub(super) fn typical(&self) -> f64 {
        let (early, late) = self.values.split_at(self.values.len() / 2);
        late.iter().chain(early).copied().find(|value| value.is_finite()).unwrap_or(0.0)
    }

    pub(super) fn digest(&self, digest: Digest) -> Digest {
        let rule = match self.outside {
            Outside::Value(value) => [0.0, value],
            Outside::Hold => [1.0, 0.0],
            _ => [2.0, f64::from(self.outside == Outside::Exclude)],
        };
        let knots = self.x.knots.iter().chain(self.y.iter().flat_map(|y| &y.knots));
        let numbers = knots.chain(&self.values).chain(&rule).copied();
        numbers.fold(digest.number(f64::from(self.is_stepped)), Digest::number)
    }

    /// Each point's cell along an axis, and its share of the way across. A share is NaN outside.
    #[inline(always)]
    fn cells<const N: usize>(
        &self,
        axis: &Axis,
        points: &[f64; N],
        len: usize,
    ) -> ([i32; N], [f64; N]) {
        let nudge = if self.is_stepped { axis.slack } else { 0.0 };
        let (mut cells, mut shares) = ([0; N], *points);
        shares.iter_mut().for_each(|point| *point += nudge);
        shares = axis.places(&shares, len);
        let holds = self.outside == Outside::Hold;
        let [low, high] = if holds { [f64::NEG_INFINITY, f64::INFINITY] } else { self.reach(axis) };
        for lane in 0..len.min(N) {
            let cell = motes_core::math::floor(shares[lane]).min((axis.knots.len() - 2) as f64);
            let share = shares[lane] - cell;
            let share = if self.is_stepped & (share < 1.0) { 0.0 } else { share };
            let is_inside =
                (points[lane] >= low - axis.slack) & (points[lane] <= high + axis.slack);
            (cells[lane], shares[lane]) = (cell as i32, if is_inside { share } else { f64::NAN });
        }
        (cells, shares)
    }

    #[inline(always)]
    fn values_at<const N: usize>(
        &self,
        x: &[f64; N],
        y: &[f64; N],
        out: &mut [f64; N],
        len: usize,
    ) {
        let (columns, across) = self.cells(&self.x, x, len);
        let (values, width) = (&self.values[..], self.x.knots.len());
        let mut corners = [[0.0; N]; 4];
        let (rows, up) = match &self.y {
            Some(axis) => self.cells(axis, y, len),
            None => ([0; N], [0.0; N]),
        };
        let above = if self.y.is_some() { width } else { 0 };
        for lane in 0..len.min(N) {
            let near = &values[rows[lane] as usize * width + columns[lane] as usize..][..above + 2];
            (corners[0][lane], corners[1][lane]) = (near[0], near[1]);
            (corners[2][lane], corners[3][lane]) = (near[above], near[above + 1]);
        }
        let otherwise = if let Outside::Value(value) = self.outside { value } else { f64::NAN };
        for lane in 0..len.min(N) {
            let low = between(corners[0][lane], corners[1][lane], across[lane]);
            let high = between(corners[2][lane], corners[3][lane], across[lane]);
            let value = between(low, high, up[lane]);
            let is_asked = !(x[lane] + y[lane]).is_nan();
            out[lane] = if value.is_nan() & is_asked { otherwise } else { value };
        }
    }

    pub(super) fn at(&self, x: f64, y: f64) -> f64 {
        let mut out = [0.0];
        self.values_at(&[x], &[y], &mut out, 1);
        out[0]
    }

    #[inline(never)]
    pub(super) fn at_columns(&self, x: &Column, y: &Column, out: &mut Column, len: usize) {
        vectorised!(self.values_at::<BLOCK>(x, y, out, lanes(len).end));
    }
}
