//! Many estimates in little memory: only the entries of their covariances that outputs read.

use std::path::Path;

use motes_core::cloud::Estimate;
use motes_core::error::Result;
use motes_core::model::{Description, Kind};

use super::paged::Paged;

pub(super) struct Packed {
    entries: Vec<usize>,
    /// For each estimate its mean, those entries, and its quantiles or NaN.
    rows: Paged,
    row: Vec<f64>,
    estimate: Estimate,
    /// The first failure to keep one, which the next `get` reports.
    stored: Result<()>,
}

impl Packed {
    /// `is_posed` asks for the covariance of the whole pose, and not only that within each rotation.
    pub(super) fn new(
        description: &Description,
        count: usize,
        levels: usize,
        is_posed: bool,
        folder: Option<&Path>,
    ) -> Result<Self> {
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
        let width = size * (1 + levels) + entries.len();
        Ok(Self {
            entries,
            rows: Paged::new(width, count, folder)?,
            row: vec![0.0; width],
            estimate: Estimate::new(size),
            stored: Ok(()),
        })
    }

    pub(super) fn set(&mut self, index: usize, estimate: &Estimate) {
        let width = self.row.len();
        self.row.clone_from(&estimate.mean);
        self.row.extend(self.entries.iter().map(|&entry| estimate.covariance[entry]));
        self.row.extend(&estimate.quantiles);
        self.row.resize(width, f64::NAN);
        if self.stored.is_ok() {
            self.stored = self.rows.set(index, &self.row);
        }
    }

    pub(super) fn get(&mut self, index: usize) -> Result<&Estimate> {
        self.stored.clone()?;
        self.rows.get(index, &mut self.row)?;
        let size = self.estimate.mean.len();
        let (mean, rest) = self.row.split_at(size);
        self.estimate.mean.copy_from_slice(mean);
        for (&entry, &value) in self.entries.iter().zip(rest) {
            self.estimate.covariance[entry] = value;
            self.estimate.covariance[entry % size * size + entry / size] = value;
        }
        rest[self.entries.len()..].clone_into(&mut self.estimate.quantiles);
        Ok(&self.estimate)
    }
}
