//! Each command as a library call, shared by the command line and the bindings.

mod check;
mod drive;
mod export;
mod fit;
pub mod init;
mod inputs;
mod output;
mod replay;
mod score;
mod sheet;
mod simulate;
mod smooth;
mod stream;
mod study;
mod summary;
mod track;
mod trial;

pub use output::{Column, Output, Run, Table};
pub use stream::Stream;
pub use study::Study;
pub use trial::Trial;
