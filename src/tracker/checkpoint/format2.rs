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
    /// The first steps and readings, for health's trials.
    pub(super) tape: Vec<f64>,
}
