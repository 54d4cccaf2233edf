//! Storage for particles: blocks one after another, each a run of columns.

use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

use super::lanes::BLOCK;
use crate::error::{Error, Result};

const CACHE_LINE: usize = 64;
const SLACK: usize = 16;

/// Columns that start on cache lines, so that no vector load straddles two.
#[derive(Debug, Default)]
pub struct Columns<T> {
    data: Vec<T>,
    offset: usize,
}

/// A vector of `len` copies, or an error where the allocator would abort.
pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut data = Vec::new();
    let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
    data.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { bytes })?;
    super::traffic::prepare_pages(data.spare_capacity_mut());
    data.resize(len, value);
    Ok(data)
}

impl<T: Copy + Default> Columns<T> {
    pub fn new(columns: usize) -> Result<Self> {
        filled(T::default(), columns.saturating_mul(BLOCK).saturating_add(SLACK)).map(Self::aligned)
    }

    fn aligned(data: Vec<T>) -> Self {
        let offset = data.as_ptr().align_offset(CACHE_LINE).min(SLACK).min(data.len());
        Self { data, offset }
    }

    pub fn from_values(values: &[T]) -> Self {
        let mut columns = Self::aligned(alloc::vec![T::default(); values.len() + SLACK]);
        columns.data[columns.offset..][..values.len()].copy_from_slice(values);
        columns
    }
}

impl<T> Deref for Columns<T> {
    type Target = [[T; BLOCK]];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        self.data[self.offset..].as_chunks().0
    }
}

impl<T> DerefMut for Columns<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.data[self.offset..].as_chunks_mut().0
    }
}

impl<T: Copy + Default> Clone for Columns<T> {
    fn clone(&self) -> Self {
        Self::from_values(self.as_flattened())
    }

    fn clone_from(&mut self, source: &Self) {
        if self.len() == source.len() {
            self.copy_from_slice(source)
        } else {
            *self = source.clone()
        }
    }
}

/// Overwrites a slot, reusing its storage.
pub fn store<T: Clone>(slot: &mut Option<T>, value: &T) {
    match slot {
        Some(held) => held.clone_from(value),
        None => *slot = Some(value.clone()),
    }
}

/// Defines a struct whose `clone_from` reuses each field's storage, as a derived one does not.
/// Saving and restoring a filter must not allocate.
#[doc(hidden)]
#[macro_export]
macro_rules! reusable {
    ($(#[$meta:meta])* $vis:vis struct $name:ident $(<$($generic:ident),*>)? {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $kind:ty,)*
    }) => {
        $(#[$meta])*
        $vis struct $name $(<$($generic),*>)? { $($(#[$field_meta])* $field_vis $field: $kind,)* }

        impl $(<$($generic: Clone),*>)? Clone for $name $(<$($generic),*>)? {
            fn clone(&self) -> Self {
                Self { $($field: self.$field.clone(),)* }
            }

            fn clone_from(&mut self, source: &Self) {
                $(self.$field.clone_from(&source.$field);)*
            }
        }
    };
}
pub use reusable;
