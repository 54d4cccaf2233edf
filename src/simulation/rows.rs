//! Simulated rows before they are written, packed so that a long simulation fits in memory.

#[derive(Default)]
pub(crate) struct Rows {
    pub(crate) times: Vec<i64>,
    /// Row after row, in the order of the port's columns.
    values: Vec<f64>,
    /// Empty unless some row arrives late.
    arrivals: Vec<i64>,
    /// Empty unless the source has landmarks.
    landmarks: Vec<u32>,
}

impl Rows {
    pub(super) fn push(
        &mut self,
        time: i64,
        arrival: i64,
        values: &[f64],
        landmark: Option<usize>,
    ) {
        if arrival != time && self.arrivals.is_empty() {
            self.arrivals.clone_from(&self.times);
            self.arrivals.push(arrival);
        } else if !self.arrivals.is_empty() {
            self.arrivals.push(arrival);
        }
        self.times.push(time);
        self.values.extend(values);
        self.landmarks.extend(landmark.map(|landmark| landmark as u32));
    }

    pub(crate) fn len(&self) -> usize {
        self.times.len()
    }

    pub(crate) fn values(&self, row: usize) -> &[f64] {
        let width = self.values.len() / self.len();
        &self.values[row * width..][..width]
    }

    pub(super) fn is_delayed(&self) -> bool {
        !self.arrivals.is_empty()
    }

    pub(super) fn arrival(&self, row: usize) -> i64 {
        self.arrivals.get(row).copied().unwrap_or(self.times[row])
    }

    pub(super) fn landmark(&self, row: usize) -> Option<usize> {
        self.landmarks.get(row).map(|&landmark| landmark as usize)
    }
}
