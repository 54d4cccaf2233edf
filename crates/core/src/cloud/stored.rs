//! The serialised form of a cloud. Checkpoints and users' files hold it, so it can never change.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::Cloud;
use crate::math::columns::Columns;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Cloud")]
pub struct StoredCloud {
    dimension: usize,
    count: usize,
    /// For each block of 256: a column for each component, the log-weights, and the scaled weights.
    columns: Vec<f64>,
    /// For each block: its peak, total, squares and scale, then the weighted sum of each component.
    sums: Vec<f64>,
    log_total: f64,
    ess: f64,
    linear_mean: Vec<f64>,
}

impl From<Cloud> for StoredCloud {
    fn from(
        Cloud { dimension, count, columns, sums, log_total, ess, linear_mean, .. }: Cloud,
    ) -> Self {
        let columns = columns.as_flattened().into();
        Self { dimension, count, columns, sums, log_total, ess, linear_mean }
    }
}

impl From<StoredCloud> for Cloud {
    fn from(stored: StoredCloud) -> Self {
        let StoredCloud { dimension, count, columns, sums, log_total, ess, linear_mean } = stored;
        let columns = Columns::from_values(&columns);
        Self { dimension, count, columns, sums, log_total, ess, linear_mean, carried: None }
    }
}
