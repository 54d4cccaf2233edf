//! Filters with a clock: time stamps, late readings, health and checkpoints, for one object or for many.
//!
//! Use it through the `motes` crate. What that does not re-export may change in any release.
#![cfg_attr(not(feature = "std"), no_std)]
// Without checkpoints nothing archives the state of the checks.
#![cfg_attr(not(feature = "checkpoint"), allow(dead_code))]

extern crate alloc;

#[doc(hidden)]
pub mod damage;
#[cfg(feature = "std")]
pub mod targets;
pub mod tracker;
