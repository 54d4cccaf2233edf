//! Moves a cloud that is larger than the caches, where memory bandwidth is the limit.
//!
//! None of this has a safe form. On a step of a million particles, huge pages measured 1.25 times
//! as fast, and streaming with prefetching about 1.5. Elsewhere they are a copy, or nothing.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use core::arch::x86_64::{
    _MM_HINT_T1, _mm_loadu_pd, _mm_prefetch, _mm_sfence, _mm_stream_pd, _mm512_loadu_pd,
    _mm512_stream_pd,
};

use super::lanes::{BLOCK, Column};

/// Call before first touching the memory. With small pages, a pass waits on the page tables.
#[allow(unused_variables)]
pub(crate) fn ask_for_huge_pages<T>(memory: &mut [T]) {
    #[cfg(all(target_os = "linux", feature = "std"))]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = memory.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE);
        if let len @ HUGE_PAGE.. =
            size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE
        {
            // SAFETY: the range is inside `memory`, and this advice changes no contents. It may be refused.
            unsafe { libc::madvise(start.add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
        }
    }
}

/// Asks for columns to be brought near. A processor does not learn to, with streams this short.
///
/// It asks in instalments, so that each arrives during the next piece of arithmetic.
pub(crate) struct Prefetcher<'a>(core::slice::Chunks<'a, f64>);

impl<'a> Prefetcher<'a> {
    const INSTALMENTS: usize = 4;

    #[inline(always)]
    pub(crate) fn new(columns: &'a [Column]) -> Self {
        Self(columns.as_flattened().chunks(columns.len().max(1) * BLOCK / Self::INSTALMENTS))
    }

    #[inline(always)]
    #[allow(unused_variables)]
    pub(crate) fn ask(&mut self) {
        for line in self.0.next().unwrap_or_default().chunks_exact(8) {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: a prefetch changes nothing, and every x86-64 processor has it.
            unsafe {
                _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast());
            }
        }
    }
}

/// Writes past the caches, which saves reading the old contents first.
///
/// It borrows its destinations for as long as it lives, and orders the writes as it is dropped.
#[derive(Default)]
pub(crate) struct Streamer<'a>(core::marker::PhantomData<&'a mut Column>);

impl<'a> Streamer<'a> {
    pub(crate) fn copy(&mut self, from: &Column, to: &'a mut Column) {
        #[cfg(target_arch = "x86_64")]
        if to.as_ptr().addr().is_multiple_of(64) && super::lanes::level().as_avx512().is_some() {
            // SAFETY: the processor has AVX-512, `to` is aligned, and nothing can touch it before the fence.
            return unsafe { stream_lines(from, to) };
        } else if to.as_ptr().addr().is_multiple_of(16) {
            for (from, to) in from.chunks_exact(2).zip(to.chunks_exact_mut(2)) {
                // SAFETY: both hold two numbers, `to` is aligned, and nothing can touch it before the fence.
                unsafe { _mm_stream_pd(to.as_mut_ptr(), _mm_loadu_pd(from.as_ptr())) };
            }
            return;
        }
        *to = *from;
    }
}

/// Whole lines take a quarter of the places in the queue of stores, so the next block can start sooner.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
unsafe fn stream_lines(from: &Column, to: &mut Column) {
    for (from, to) in from.chunks_exact(8).zip(to.chunks_exact_mut(8)) {
        // SAFETY: both hold eight numbers, and the caller vouches for the rest.
        unsafe { _mm512_stream_pd(to.as_mut_ptr(), _mm512_loadu_pd(from.as_ptr())) };
    }
}

impl Drop for Streamer<'_> {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has it.
        unsafe {
            _mm_sfence();
        }
    }
}
