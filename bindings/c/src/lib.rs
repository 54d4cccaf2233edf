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

/// What sort of failure a call met.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub enum MotesErrorKind {
    /// A wrong argument. The subject may name it.
    #[default]
    Argument = 0,
    /// The system could not read or write the file that is the subject.
    Io = 1,
    /// The file that is the subject does not hold what it has to.
    Contents = 2,
    /// A scenario has a mistake. The subject is its key.
    Scenario = 3,
    /// A checkpoint was refused. The subject is "damaged", "later_format", "another_model" or "another_filter".
    Checkpoint = 4,
    /// The model gave a NaN, or cannot do what was asked.
    Filter = 5,
    /// A bug in motes.
    Internal = 6,
}

/// The facts of a failure.
#[repr(C)]
pub struct MotesErrorDetail {
    pub kind: MotesErrorKind,
    /// Never null, but it may be empty.
    pub subject: *const c_char,
    /// The line of the file that is to blame, counted from 1; or else 0.
    pub line: u64,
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
    guard::LAST_ERROR.with_borrow(|failure| failure.message.as_ptr())
}

/// The same as facts that a program can act on, which last as long.
#[unsafe(no_mangle)]
pub extern "C" fn motes_error_detail() -> MotesErrorDetail {
    guard::LAST_ERROR.with_borrow(|failure| MotesErrorDetail {
        kind: failure.kind,
        subject: failure.subject.as_ptr(),
        line: failure.line,
    })
}
