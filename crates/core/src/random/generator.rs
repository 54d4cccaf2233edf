//! The hash behind every draw: SplitMix64, addressed by position.
//!
//! Steele, Lea and Flood (2014), "Fast splittable pseudorandom number generators".

use core::convert::Infallible;

use super::normals::normal_pair;

const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline(always)]
fn mix(z: u64) -> u64 {
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// The address of a stream of random bits.
#[derive(Clone, Copy, Debug)]
pub struct Key(u64);

impl Key {
    #[inline(always)]
    pub fn new(seed: u64) -> Self {
        Self(mix(seed.wrapping_add(GOLDEN_RATIO)))
    }

    /// An unrelated stream for each label.
    #[inline(always)]
    pub fn with(self, label: u64) -> Self {
        Self(mix(self.0 ^ mix(label.wrapping_add(1))))
    }

    /// As `with` at half the cost, for labels that are random already.
    #[inline(always)]
    pub(super) fn absorb(self, label: u32) -> Self {
        Self(mix(self.0 ^ u64::from(label)))
    }

    #[inline(always)]
    pub fn bits(self, position: u64) -> u64 {
        mix(self.0.wrapping_add(position.wrapping_mul(GOLDEN_RATIO)))
    }

    pub fn generator(self) -> Generator {
        Generator { key: self, position: 0 }
    }
}

/// Strictly between 0 and 1.
#[inline(always)]
pub(super) fn uniform(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | (bits >> 12)) - (1.0 - f64::EPSILON / 2.0)
}

/// A small seeded generator for the samplers, usable with any `rand` distribution.
/// It is not cryptographic.
///
/// ```
/// let mut generator = motes_core::Generator::new(7);
/// assert_eq!(generator.normal(), motes_core::Generator::new(7).normal());
/// ```
#[derive(Clone, Debug)]
pub struct Generator {
    key: Key,
    position: u64,
}

impl Generator {
    /// The same seed gives the same draws.
    pub fn new(seed: u64) -> Self {
        Key::new(seed).generator()
    }

    #[inline]
    #[doc(hidden)]
    pub fn bits(&mut self) -> u64 {
        self.position = self.position.wrapping_add(1);
        self.key.bits(self.position)
    }

    /// A uniform draw strictly between 0 and 1.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        uniform(self.bits())
    }

    /// A standard normal draw, with the precision of [`Noise::normal`](crate::random::Noise::normal).
    #[inline]
    pub fn normal(&mut self) -> f64 {
        normal_pair(self.bits()).0.into()
    }
}

/// Implements `rand`'s generator trait from a `bits` method.
macro_rules! rand_generator {
    ($kind:ty) => {
        impl rand::TryRng for $kind {
            type Error = Infallible;

            fn try_next_u32(&mut self) -> Result<u32, Infallible> {
                Ok((self.bits() >> 32) as u32)
            }

            fn try_next_u64(&mut self) -> Result<u64, Infallible> {
                Ok(self.bits())
            }

            fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
                rand::rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
            }
        }
    };
}
rand_generator!(Generator);
rand_generator!(super::Noise<'_>);
