//! Format 2: the contents of format 1, and then these additions as a second CBOR item.
//!
//! Its fingerprint covers the model's tokens, where that of format 1 covers their exact text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Additions {
    /// Digests of the maps' cells, and of the landmarks' ids and values.
    pub(super) maps: u64,
    pub(super) landmarks: u64,
    /// What the checks on the data remember, as the bits of named numbers. One that is absent is zero.
    pub(super) checks: BTreeMap<String, u64>,
    /// A copy of the first values, which no longer serves anything.
    pub(super) tape: Vec<f64>,
    /// A digest of the covariance's entries that the cloud carries after its components. Zero if it is plain.
    #[serde(default)]
    pub(super) layout: u64,
    #[serde(default)]
    pub(super) map: Vec<Chart>,
    /// The text of each landmark's id that is no number, by the bits of the number that stands for it.
    #[serde(default)]
    pub(super) names: BTreeMap<u64, String>,
}

/// One mapped landmark.
#[derive(Serialize, Deserialize)]
pub(super) struct Chart {
    pub(super) id: f64,
    /// For each particle: x, y, xx, xy, yy and its founder; or, while it is pending, nine sums.
    pub(super) values: Vec<f64>,
    pub(super) pending: Option<([f64; 2], bool)>,
    pub(super) sightings: u64,
    pub(super) misses: u64,
    pub(super) is_surveyed: bool,
}
