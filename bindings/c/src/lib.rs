//! The C interface. `include/motes.h` is generated from this crate.
// The header's preamble states the one contract that all these functions share.
#![allow(clippy::missing_safety_doc)]

mod account;
mod guard;
mod poses;
mod scenario;
mod targets;
mod tracker;

use std::ffi::c_char;

/// The result of a call. After any but `MOTES_STATUS_OK`, `motes_error` says why.
#[repr(C)]
pub enum MotesStatus {
    Ok = 0,
    /// A null pointer, a wrong length, or an unknown name.
    InvalidArgument = 1,
    /// A scenario, map or checkpoint cannot be read, understood or written.
    FileError = 2,
    /// The model gave a NaN, or cannot do what was asked.
    FilterError = 3,
    /// A bug in motes.
    InternalError = 4,
}

/// What became of a row.
#[repr(C)]
pub enum MotesOutcome {
    /// Taken into the estimate.
    Fused = 0,
    /// Outside its sensor's gate.
    Gated = 1,
    /// No particle could have produced it.
    Impossible = 2,
    /// The cloud was first drawn from it.
    Located = 3,
    /// The filter was lost, and the cloud was drawn afresh.
    Recovered = 4,
    /// Older than the window.
    Late = 5,
    /// Empty, repeated, of an unknown landmark, or before the robot had moved enough.
    Skipped = 6,
}

/// How far to trust the track.
#[repr(C)]
pub enum MotesVerdict {
    Ok = 0,
    Warning = 1,
    Lost = 2,
}

/// Why the last failed call on this thread failed. It lasts until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn motes_error() -> *const c_char {
    guard::LAST_ERROR.with_borrow(|message| message.as_ptr())
}
