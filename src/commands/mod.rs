//! Each command as a library call, shared by the command line and the bindings.

mod check;
mod compare;
mod examples;
mod fit;
pub mod init;
#[cfg(feature = "recordings")]
pub mod recorded;
mod replay;
mod simulate;
mod stream;
mod study;

pub use compare::compare;
pub use stream::Stream;
pub use study::Study;
