//! What all commands share: how they run, what they return, and how that is written.

mod csv_file;
mod folder;
mod ownership;
#[doc(hidden)]
pub mod pose;
mod results;
mod run;
mod sheet;
mod text;

#[doc(hidden)]
pub use folder::Folder;
#[doc(hidden)]
pub use folder::create;
#[doc(hidden)]
pub use pose::pose;
pub use results::{Column, Output, Table};
pub use run::Run;
#[doc(hidden)]
pub use sheet::Cell;
#[doc(hidden)]
pub use sheet::Sheet;
#[doc(hidden)]
pub use sheet::push_line;
#[doc(hidden)]
pub use text::aligned;
#[doc(hidden)]
pub use text::brief;
#[doc(hidden)]
pub use text::with_error;
