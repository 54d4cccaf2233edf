//! Rough noise levels from a log alone, by how far each row lies off the line through its neighbours.

use motes_core::math::seconds;
use motes_core::sampling::quantile;
use motes_logs::logs::Log;

use crate::scenario::Frame;

const MOST_ROWS: usize = 200_000;

/// One value over time, for each track.
pub(super) struct Series(Vec<Vec<[f64; 2]>>);

impl Series {
    /// Rows that repeat the one before are left out.
    pub(super) fn new(log: &Log, value: impl Fn(&[f64]) -> f64) -> Self {
        let rows: Vec<_> =
            (0..log.len().min(MOST_ROWS)).filter(|&row| value(log.row(row)).is_finite()).collect();
        let track = |rows: &[usize]| {
            let mut rows = rows.to_vec();
            rows.dedup_by(|row, before| {
                log.row(*row) == log.row(*before) || log.time(*row) == log.time(*before)
            });
            rows.iter()
                .map(|&row| {
                    [seconds(log.time(row).saturating_sub(log.time(rows[0]))), value(log.row(row))]
                })
                .collect()
        };
        Self(rows.chunk_by(|&a, &b| log.track(a) == log.track(b)).map(track).collect())
    }

    /// East and north of a log whose rows start with a position.
    pub(super) fn planar(log: &Log, geodetic: bool) -> [Self; 2] {
        let valid =
            |row: &[f64]| Frame::is_fix(row[0], row[1]) && Frame::is_on_earth(row[0], row[1]);
        let frame = (0..log.len())
            .map(|row| log.row(row))
            .find(|row| valid(row))
            .map_or(Frame([0.0; 3]), |row| Frame([row[0], row[1], 0.0]));
        [0, 1].map(|axis| {
            Self::new(log, |row| {
                if !geodetic {
                    row[axis]
                } else if valid(row) {
                    frame.to_local(row[0], row[1])[axis]
                } else {
                    f64::NAN
                }
            })
        })
    }

    /// A quantile of the misses, each over what `scale` makes of the intervals on either side.
    fn miss(&self, stride: usize, share: f64, scale: impl Fn(f64, f64) -> f64) -> f64 {
        let miss = |window: &[[f64; 2]]| {
            let [before, middle, after] = [window[0], window[stride], window[2 * stride]];
            let (a, b) = (middle[0] - before[0], after[0] - middle[0]);
            (middle[1] - (b * before[1] + a * after[1]) / (a + b)).abs() / scale(a, b)
        };
        quantile(
            &self
                .0
                .iter()
                .flat_map(|track| track.windows(2 * stride + 1))
                .map(miss)
                .collect::<Vec<_>>(),
            share,
        )
    }

    /// The standard deviation of noise that is new in each row.
    pub(super) fn white(&self) -> f64 {
        1.4826 * self.miss(1, 0.5, |a, b| (1.0 + (a * a + b * b) / ((a + b) * (a + b))).sqrt())
    }

    fn stride(&self) -> usize {
        (self.0.iter().map(Vec::len).max().unwrap_or(0) / 10).clamp(1, 10)
    }

    /// White acceleration strong enough for all but the sharpest manoeuvres.
    pub(super) fn acceleration(&self) -> f64 {
        self.miss(self.stride(), 0.95, |a, b| a * b / (3.0 * (a + b)).sqrt())
    }

    /// The noise of a random walk, per root second.
    pub(super) fn wander(&self) -> f64 {
        1.4826 * self.miss(self.stride(), 0.5, |a, b| (a * b / (a + b)).sqrt())
    }

    pub(super) fn values(&self) -> Vec<f64> {
        self.0.iter().flatten().map(|point| point[1]).collect()
    }

    /// A speed that few rows exceed.
    pub(super) fn speed(&self) -> f64 {
        let stride = self.stride();
        let speed = |window: &[[f64; 2]]| {
            ((window[stride][1] - window[0][1]) / (window[stride][0] - window[0][0])).abs()
        };
        quantile(
            &self
                .0
                .iter()
                .flat_map(|track| track.windows(stride + 1))
                .map(speed)
                .collect::<Vec<_>>(),
            0.95,
        )
    }
}
