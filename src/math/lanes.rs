//! Loops over the lanes of a block, compiled once for each level of vector instructions.
//!
//! Sums use a fixed number of accumulators, so every level adds in the same order.

/// Particles in a block: a few columns of this length fit the first-level cache together.
pub(crate) const BLOCK: usize = 256;
const ACCUMULATORS: usize = 16;

/// One component of a block of particles.
pub(crate) type Column = [f64; BLOCK];
/// One standard normal for each particle of a block.
pub(crate) type Draws = [f32; BLOCK];

/// Runs the body with the widest vector instructions that this processor has.
/// Whatever it calls must be `#[inline(always)]` to gain from them.
macro_rules! vectorised {
    (with $simd:ident => $body:expr) => {
        fearless_simd::dispatch!($crate::math::lanes::level(), $simd => $body)
    };
    ($body:expr) => {
        fearless_simd::dispatch!($crate::math::lanes::level(), _simd => $body)
    };
}
pub(crate) use vectorised;

#[inline(always)]
pub(crate) fn level() -> fearless_simd::Level {
    fearless_simd::Level::try_detect().unwrap_or(fearless_simd::Level::baseline())
}

/// The lanes in use, bounded so that indexing a column needs no check.
#[inline(always)]
pub(crate) fn lanes(len: usize) -> core::ops::Range<usize> {
    0..len.min(BLOCK)
}

#[inline(always)]
fn reduce(
    a: &[f64],
    b: &[f64],
    start: f64,
    term: impl Fn(f64, f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let mut partial = [start; ACCUMULATORS];
    let (a_chunks, a_rest) = a.as_chunks::<ACCUMULATORS>();
    let (b_chunks, b_rest) = b.as_chunks::<ACCUMULATORS>();
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for k in 0..ACCUMULATORS {
            partial[k] = join(partial[k], term(a[k], b[k]));
        }
    }
    // Hides the tree below from the optimiser, which would narrow the loop above to match it.
    let mut partial = core::hint::black_box(partial);
    let half: [f64; 8] = core::array::from_fn(
        #[inline(always)]
        |k| join(partial[k], partial[k + 8]),
    );
    partial[..8].copy_from_slice(&core::hint::black_box(half));
    for width in [4, 2, 1] {
        for k in 0..width {
            partial[k] = join(partial[k], partial[k + width]);
        }
    }
    a_rest.iter().zip(b_rest).fold(partial[0], |all, (&a, &b)| join(all, term(a, b)))
}

#[inline(always)]
pub(crate) fn sum(values: &[f64]) -> f64 {
    reduce(values, values, 0.0, |a, _| a, |a, b| a + b)
}

#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    reduce(a, b, 0.0, |a, b| a * b, |a, b| a + b)
}

/// The largest value that is not NaN.
#[inline(always)]
pub(crate) fn peak(values: &[f64]) -> f64 {
    reduce(values, values, f64::NEG_INFINITY, |a, _| a, |a, b| if b > a { b } else { a })
}
