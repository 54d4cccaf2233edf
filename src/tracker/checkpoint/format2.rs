//! Format 2: the contents of format 1, and then these additions as a second CBOR item.
//!
//! Its fingerprint covers the model's tokens, where that of format 1 covers their exact text.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Additions {
    /// Digests of the maps' cells, and of the landmarks' ids and values.
    pub(super) maps: u64,
    pub(super) landmarks: u64,
}
