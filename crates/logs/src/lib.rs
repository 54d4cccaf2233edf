//! Reads text logs and recordings, and writes what the commands make of them.
//!
//! Use it through the `motes` crate. What that does not re-export may change in any release.

#[doc(hidden)]
pub mod logs;
pub mod output;
#[cfg(feature = "recordings")]
#[doc(hidden)]
pub mod recordings;
