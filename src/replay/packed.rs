//! Many estimates in little memory: only the entries of their covariances that outputs read.

use motes_core::cloud::Estimate;
use motes_core::model::{Description, Kind};

pub(super) struct Packed {
    entries: Vec<usize>,
    /// For each estimate its mean, those entries, and its quantiles or NaN.
    numbers: Vec<f64>,
    estimate: Estimate,
    quantiles: usize,
}

impl Packed {
    /// `is_posed` asks for the covariance of the whole pose, and not only that within each rotation.
    pub(super) fn new(
        description: &Description,
        count: usize,
        levels: usize,
        is_posed: bool,
    ) -> motes_core::error::Result<Self> {
        let (components, size) = (&description.components, description.dimension());
        let is_linked = |own: usize| {
            components[own].kind() == Kind::Rotation
                || ["x", "y"].contains(&components[own].name())
                || is_posed && ["z", "heading"].contains(&components[own].name())
        };
        let is_kept = |entry: &usize| {
            let (row, column) = (entry / size, entry % size);
            row == column
                || row > column
                    && is_linked(row)
                    && is_linked(column)
                    && (is_posed || components[row].kind() == components[column].kind())
        };
        let entries: Vec<_> = (0..size * size).filter(is_kept).collect();
        let length = count.saturating_mul(size * (1 + levels) + entries.len());
        motes_core::memory::check(8 * length as u64)?;
        Ok(Self {
            entries,
            numbers: vec![f64::NAN; length],
            estimate: Estimate::new(size),
            quantiles: size * levels,
        })
    }

    fn width(&self) -> usize {
        self.estimate.mean.len() + self.entries.len() + self.quantiles
    }

    pub(super) fn set(&mut self, index: usize, estimate: &Estimate) {
        let entries = self.entries.iter().map(|&entry| &estimate.covariance[entry]);
        let (numbers, width) =
            (estimate.mean.iter().chain(entries).chain(&estimate.quantiles), self.width());
        self.numbers[index * width..][..width]
            .iter_mut()
            .zip(numbers)
            .for_each(|(own, number)| *own = *number);
    }

    pub(super) fn get(&mut self, index: usize) -> &Estimate {
        let (size, width) = (self.estimate.mean.len(), self.width());
        let (mean, rest) = self.numbers[index * width..][..width].split_at(size);
        self.estimate.mean.copy_from_slice(mean);
        for (&entry, &value) in self.entries.iter().zip(rest) {
            self.estimate.covariance[entry] = value;
            self.estimate.covariance[entry % size * size + entry / size] = value;
        }
        rest[self.entries.len()..].clone_into(&mut self.estimate.quantiles);
        &self.estimate
    }
}
