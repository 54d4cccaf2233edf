//! Models written as equations, and the catalogue of ready-made ones.
//!
//! Use it through the `motes` crate. What that does not re-export may change in any release.
#![no_std]

extern crate alloc;
#[cfg(test)]
extern crate std;

pub mod catalog;
pub mod equations;
#[doc(hidden)]
pub mod keys;
