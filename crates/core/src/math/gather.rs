//! Copies chosen particles out of column storage.

use super::lanes::{BLOCK, Column};

/// Copies the chosen particles' first `out.len()` columns from storage with `stride` columns a block.
pub(crate) fn gather<T: Copy>(
    from: &[[T; BLOCK]],
    stride: usize,
    chosen: &[u32],
    out: &mut [[T; BLOCK]],
) {
    // Several columns a visit share the work of finding the particle.
    let mut first = 0;
    while first < out.len() {
        let (from, out) = (&from[first..], &mut out[first..]);
        first += match out.len() {
            1 => gather_group::<T, 1>(from, stride, chosen, out),
            2 => gather_group::<T, 2>(from, stride, chosen, out),
            3 => gather_group::<T, 3>(from, stride, chosen, out),
            _ => gather_group::<T, 4>(from, stride, chosen, out),
        };
    }
}

fn gather_group<T: Copy, const WIDTH: usize>(
    from: &[[T; BLOCK]],
    stride: usize,
    chosen: &[u32],
    out: &mut [[T; BLOCK]],
) -> usize {
    let (out, from) = (&mut out[..WIDTH], from.as_flattened());
    let reach = (WIDTH - 1) * BLOCK + 1;
    let find = |particle: u32| {
        &from[particle as usize / BLOCK * stride * BLOCK + particle as usize % BLOCK..][..reach]
    };
    let (groups, rest) = chosen[..chosen.len().min(BLOCK)].as_chunks::<4>();
    // Four particles at a time, so that the stores are vectors.
    for (group, &[a, b, c, d]) in groups.iter().enumerate().take(BLOCK / 4) {
        let (a, b, c, d) = (find(a), find(b), find(c), find(d));
        for column in 0..WIDTH {
            let place = column * BLOCK;
            out[column].as_chunks_mut().0[group] = [a[place], b[place], c[place], d[place]];
        }
    }
    for (lane, &particle) in (4 * groups.len()..).zip(rest) {
        (0..WIDTH).for_each(|column| out[column][lane] = find(particle)[column * BLOCK]);
    }
    WIDTH
}

/// [`gather`], quicker where neighbours choose neighbours, as they do after resampling.
pub(crate) fn gather_near(from: &[Column], stride: usize, chosen: &[u32], out: &mut [Column]) {
    #[cfg(target_arch = "x86_64")]
    if let (Some(simd), Ok(chosen)) = (super::lanes::level().as_avx512(), chosen.try_into()) {
        return permuting::gather(simd, from, stride, chosen, out);
    }
    gather(from, stride, chosen, out);
}

/// Loads the neighbourhood whole and picks from it in registers.
#[cfg(target_arch = "x86_64")]
mod permuting {
    use core::arch::x86_64::*;

    use fearless_simd::prelude::*;
    use fearless_simd::{f64x8, u32x8};

    use super::{BLOCK, Column};

    /// Eight choices usually lie within this many particles, which are four vectors.
    const REACH: usize = 32;

    fearless_simd::kernel!(
        pub(super) fn gather(
            simd: Avx512,
            from: &[Column],
            stride: usize,
            chosen: &[u32; BLOCK],
            out: &mut [Column],
        ) {
            for (group, chosen) in chosen.as_chunks::<8>().0.iter().enumerate() {
                let block = chosen[0] as usize / BLOCK;
                let first = (chosen[0] as usize % BLOCK / 8 * 8).min(BLOCK - REACH);
                let offsets =
                    (u32x8::from_slice(simd, chosen) - (block * BLOCK + first) as u32).into();
                if _mm256_cmpge_epu32_mask(offsets, _mm256_set1_epi32(REACH as i32)) != 0 {
                    for (lane, &particle) in (8 * group..).zip(chosen) {
                        let columns = &from[particle as usize / BLOCK * stride..];
                        for (out, column) in out.iter_mut().zip(columns) {
                            out[lane] = column[particle as usize % BLOCK];
                        }
                    }
                    continue;
                }
                let is_late = _mm256_test_epi32_mask(offsets, _mm256_set1_epi32(16));
                let offsets = _mm512_cvtepu32_epi64(offsets);
                for (out, column) in out.iter_mut().zip(&from[block * stride..]) {
                    let near = |start: usize| {
                        f64x8::from_slice(simd, &column[first + start..][..8]).into()
                    };
                    let early = _mm512_permutex2var_pd(near(0), offsets, near(8));
                    let late = _mm512_permutex2var_pd(near(16), offsets, near(24));
                    let values: f64x8<_> =
                        _mm512_mask_blend_pd(is_late, early, late).simd_into(simd);
                    values.store_slice(&mut out[8 * group..][..8]);
                }
            }
        }
    );
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;
    use crate::random::Generator;

    #[test]
    fn near_far_and_unordered_choices_are_all_found() {
        let (stride, count, mut generator) = (7, 20 * BLOCK, Generator::new(1));
        let value = |particle: usize, column: usize| (particle * stride + column) as f64;
        let column = |index: usize| {
            core::array::from_fn(|lane| value(index / stride * BLOCK + lane, index % stride))
        };
        let from: Vec<Column> = (0..count / BLOCK * stride).map(column).collect();
        for (reach, len) in [(2.0, BLOCK), (8.0, BLOCK), (40.0, BLOCK), (5000.0, BLOCK), (4.0, 99)]
        {
            let mut particle = count - 300;
            let mut next = |_| {
                particle = (particle + (generator.uniform() * reach) as usize) % count;
                particle as u32
            };
            let (chosen, mut out): (Vec<_>, _) =
                ((0..len).map(&mut next).collect(), [[0.0; BLOCK]; 5]);
            gather_near(&from, stride, &chosen, &mut out);
            for (column, out) in out.iter().enumerate() {
                let exact: Vec<_> =
                    chosen.iter().map(|&particle| value(particle as usize, column)).collect();
                assert_eq!(out[..len], exact, "steps of up to {reach}");
            }
        }
    }
}
