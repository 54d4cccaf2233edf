//! What all commands share: how they run, what they return, and how that is written.

mod provenance;
mod results;
mod run;
mod sheet;
mod text;

pub(crate) use provenance::with_provenance;
pub use results::{Column, Output, Table};
pub use run::Run;
pub(crate) use sheet::{Cell, Sheet, push_line};
pub(crate) use text::{aligned, brief, with_error};
