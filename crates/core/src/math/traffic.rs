//! Moves a cloud that is larger than the caches, where memory bandwidth is the limit.
//!
//! None of this has a safe form. Prefetching makes a step of 100,000 particles 1.3 times as fast. At
//! a million, huge pages give 1.25, and streaming with prefetching about 1.5. On other systems they
//! are a copy, or nothing.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use core::arch::x86_64::{
    _MM_HINT_T1, _mm_loadu_pd, _mm_prefetch, _mm_sfence, _mm_stream_pd, _mm512_loadu_pd,
    _mm512_stream_pd,
};

use super::lanes::{BLOCK, Column};

/// Where a cloud and its spare are likely to be from one pass to the next.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Residence {
    OwnCache,
    SharedCache,
    Memory,
}

impl Residence {
    pub(crate) fn of(columns: usize) -> Self {
        match columns * size_of::<Column>() {
            ..1_000_000 => Self::OwnCache,
            1_000_000..12_000_000 => Self::SharedCache,
            _ => Self::Memory,
        }
    }
}

/// Call before first touching the memory. With small pages a pass waits on the page tables, and a fault for each page takes
/// longer than one request for them all.
#[allow(unused_variables)]
pub(crate) fn prepare_pages<T>(memory: &mut [T]) {
    #[cfg(all(target_os = "linux", feature = "std"))]
    for (page, least, advice) in
        [(2 << 20, 2 << 20, libc::MADV_HUGEPAGE), (4 << 10, 128 << 10, libc::MADV_POPULATE_WRITE)]
    {
        let start = memory.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(page);
        let len = size_of_val(memory).saturating_sub(skipped) / page * page;
        if len >= least {
            // SAFETY: the range is inside `memory`, and this advice changes no contents. It may be refused.
            unsafe { libc::madvise(start.add(skipped).cast(), len, advice) };
        }
    }
}

/// Asks for values to be brought near. A processor does not learn to, with streams this short.
#[inline(always)]
#[allow(unused_variables)]
pub(crate) fn prefetch(values: &[f64]) {
    #[cfg(target_arch = "x86_64")]
    for line in values.chunks_exact(8) {
        // SAFETY: a prefetch changes nothing, and every x86-64 processor has it.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
    }
}

/// Prefetches in instalments, so that each arrives during the next piece of arithmetic.
pub(crate) struct Prefetcher<'a>(core::slice::Chunks<'a, f64>);

impl<'a> Prefetcher<'a> {
    const INSTALMENTS: usize = 4;

    #[inline(always)]
    pub(crate) fn new(columns: &'a [Column]) -> Self {
        Self(columns.as_flattened().chunks(columns.len().max(1) * BLOCK / Self::INSTALMENTS))
    }

    #[inline(always)]
    pub(crate) fn ask(&mut self) {
        prefetch(self.0.next().unwrap_or_default());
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
