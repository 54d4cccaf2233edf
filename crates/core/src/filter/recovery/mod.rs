//! Starting again: when the start is unknown, when the filter is lost, and when the caller says where it is.

pub(super) mod fallback;
pub(super) mod reset;
pub(super) mod restart;
mod watch;
