//! Digests that tell one model from another.
//!
//! They are FNV-1a (Fowler, Noll and Vo). Checkpoints hold them, so the function can never change.

#[derive(Clone, Copy)]
pub struct Digest(pub u64);

impl Digest {
    pub const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);

    pub fn bytes(self, bytes: impl IntoIterator<Item = u8>) -> Self {
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Self(bytes.into_iter().fold(self.0, mix))
    }

    pub fn text(self, text: &str) -> Self {
        self.bytes(text.bytes().chain([0]))
    }

    /// The two zeros count as one number.
    pub fn number(self, number: f64) -> Self {
        self.bytes((number + 0.0).to_le_bytes())
    }
}

pub fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> u64 {
    texts.into_iter().fold(Digest::EMPTY, Digest::text).0
}
