//! Loops over the lanes of a block, compiled once for each level of vector instructions.
//!
//! Sums use a fixed number of accumulators, so every level adds in the same order.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

/// Particles in a block: a few columns of this length fit the first-level cache together. All scratch room
/// is counted in columns, so a microcontroller can ask for shorter ones.
pub const BLOCK: usize =
    if cfg!(all(feature = "compact", not(feature = "std"))) { 32 } else { 256 };
pub(crate) const ACCUMULATORS: usize = 16;

/// One component of a block of particles.
pub type Column = [f64; BLOCK];
/// One standard normal for each particle of a block.
pub type Draws = [f32; BLOCK];

/// Runs the body with the widest vector instructions that this processor has.
/// Whatever it calls must be `#[inline(always)]` to gain from them.
#[doc(hidden)]
#[macro_export]
macro_rules! vectorised {
    (with $simd:ident => $body:expr) => {
        match $crate::math::lanes::level() {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512($simd) => $crate::in_target_feature!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2($simd) => $crate::in_target_feature!($simd, $body),
            // Few processors have SSE4.2 but not AVX2, and that level would add a third to this code.
            #[cfg(target_arch = "x86_64")]
            level => match level.as_sse2() {
                Some($simd) => $crate::in_target_feature!($simd, $body),
                None => unreachable!("every x86-64 processor has SSE2"),
            },
            #[cfg(not(target_arch = "x86_64"))]
            level => fearless_simd::dispatch!(level, $simd => $body),
        }
    };
    ($body:expr) => {
        $crate::vectorised!(with _simd => $body)
    };
}
pub use vectorised;

#[cfg(target_arch = "x86_64")]
#[doc(hidden)]
#[macro_export]
macro_rules! in_target_feature {
    ($simd:ident, $body:expr) => {
        fearless_simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}

#[inline(always)]
pub fn level() -> fearless_simd::Level {
    fearless_simd::Level::try_detect().unwrap_or(fearless_simd::Level::baseline())
}

/// The lanes in use, bounded so that indexing a column needs no check.
#[inline(always)]
pub fn lanes(len: usize) -> core::ops::Range<usize> {
    0..len.min(BLOCK)
}

/// Makes the compiler weave several turns of a long loop together, which it does only for a loop that gathers something.
///
/// One turn of such a loop is a long chain of dependent steps, and too few of those fit in a processor's queues to keep it busy.
#[derive(Default)]
pub struct Interleaved<T>(T);

impl<T: core::ops::BitOrAssign> Interleaved<T> {
    /// Call in each turn, with the bits of its result.
    #[inline(always)]
    pub fn note(&mut self, bits: T) {
        self.0 |= bits;
    }

    /// Call after the loop.
    #[inline(always)]
    pub fn finish(self) {
        core::hint::black_box(self.0);
    }
}

/// Keeps two vectors of running results, so that one addition need not wait for the last.
#[inline(always)]
fn reduce<S: Simd>(
    simd: S,
    [a, b]: [&[f64]; 2],
    start: f64,
    take: impl Fn(f64x8<S>, f64x8<S>, f64x8<S>) -> f64x8<S>,
) -> [f64x8<S>; 2] {
    let [mut low, mut high] = [f64x8::splat(simd, start); 2];
    for (a, b) in a.as_chunks::<ACCUMULATORS>().0.iter().zip(b.as_chunks::<ACCUMULATORS>().0) {
        low = take(low, f64x8::from_slice(simd, &a[..8]), f64x8::from_slice(simd, &b[..8]));
        high = take(high, f64x8::from_slice(simd, &a[8..]), f64x8::from_slice(simd, &b[8..]));
    }
    [low, high]
}

/// The values that do not fill the accumulators.
#[inline(always)]
fn rest(values: &[f64]) -> &[f64] {
    values.as_chunks::<ACCUMULATORS>().1
}

#[inline(always)]
fn total<S: Simd>([low, high]: [f64x8<S>; 2]) -> f64 {
    let (low, high) = (low + high).split();
    let (low, high) = (low + high).split();
    let pair = low + high;
    pair[0] + pair[1]
}

#[inline(always)]
pub fn sum(simd: impl Simd, values: &[f64]) -> f64 {
    let partial = reduce(
        simd,
        [values; 2],
        0.0,
        #[inline(always)]
        |all, a, _| all + a,
    );
    rest(values).iter().fold(total(partial), |all, a| all + a)
}

#[inline(always)]
pub(crate) fn dot(simd: impl Simd, a: &[f64], b: &[f64]) -> f64 {
    let partial = reduce(
        simd,
        [a, b],
        0.0,
        #[inline(always)]
        |all, a, b| all + a * b,
    );
    rest(a).iter().zip(rest(b)).fold(total(partial), |all, (a, b)| all + a * b)
}

/// The sum of the weighted squares about a mean, with the bits that [`dot`] would give.
#[inline(always)]
pub(crate) fn scatter_about(simd: impl Simd, values: &[f64], mean: f64, weights: &[f64]) -> f64 {
    let partial = reduce(
        simd,
        [values, weights],
        0.0,
        #[inline(always)]
        |all, a, weight| all + (a - mean) * weight * (a - mean),
    );
    let terms = rest(values).iter().zip(rest(weights));
    terms.fold(total(partial), |all, (a, weight)| all + (a - mean) * weight * (a - mean))
}

/// The middle and the width of the values that are not NaN.
#[inline(always)]
pub(crate) fn extent(simd: impl Simd, values: &[f64]) -> (f64, f64) {
    let [low, high] = reduce(
        simd,
        [values; 2],
        f64::INFINITY,
        #[inline(always)]
        |all, a, _| a.min_precise(all),
    );
    let least = rest(values)
        .iter()
        .fold(low.min(high).reduce_min(), |all, &a| if a < all { a } else { all });
    let most = peak(simd, values);
    (0.5 * (least + most), most - least)
}

/// The largest value that is not NaN.
#[inline(always)]
pub(crate) fn peak(simd: impl Simd, values: &[f64]) -> f64 {
    let [low, high] = reduce(
        simd,
        [values; 2],
        f64::NEG_INFINITY,
        #[inline(always)]
        |all, a, _| a.max_precise(all),
    );
    rest(values).iter().fold(low.max(high).reduce_max(), |all, &a| if a > all { a } else { all })
}

/// Copies the lanes that are `taken`.
pub(crate) fn overwrite<T: Copy>(
    column: &mut [T; BLOCK],
    source: &[T; BLOCK],
    taken: &[bool; BLOCK],
) {
    vectorised!(for lane in 0..BLOCK {
        let (old, new) = (column[lane], source[lane]);
        column[lane] = if taken[lane] { new } else { old };
    });
}

/// Adds a term and a constant to each value.
pub fn add(values: &mut [f64], terms: &[f64], constant: f64) {
    let len = values.len().min(terms.len());
    vectorised!(for lane in lanes(len) {
        values[lane] += terms[lane] + constant;
    });
}
