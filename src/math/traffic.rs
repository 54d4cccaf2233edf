//! Moves a cloud that is larger than the caches, where memory bandwidth is the limit.
//!
//! Neither operation has a safe form. Together they make a step of a million particles 1.2 times
//! as fast. On other processors they are an ordinary copy and nothing.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use core::arch::x86_64::{_MM_HINT_T1, _mm_loadu_pd, _mm_prefetch, _mm_sfence, _mm_stream_pd};

use super::lanes::Column;

/// Asks for columns to be brought near. A processor does not learn to, with streams this short.
#[inline(always)]
#[allow(unused_variables)]
pub(crate) fn prefetch(columns: &[Column]) {
    #[cfg(target_arch = "x86_64")]
    for line in columns.as_flattened().chunks_exact(8) {
        // SAFETY: a prefetch changes nothing, and every x86-64 processor has it.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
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
        if to.as_ptr().addr().is_multiple_of(16) {
            for (from, to) in from.chunks_exact(2).zip(to.chunks_exact_mut(2)) {
                // SAFETY: both hold two numbers, `to` is aligned, and nothing can touch it before the fence.
                unsafe { _mm_stream_pd(to.as_mut_ptr(), _mm_loadu_pd(from.as_ptr())) };
            }
            return;
        }
        *to = *from;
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
