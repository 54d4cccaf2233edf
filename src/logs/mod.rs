//! Reads logs as people and loggers save them, and writes tables.

mod cells;
mod columns;
mod dates;
mod extract;
mod layout;
mod live;
mod reader;
mod row;
mod source;
mod spec;
mod time;
mod units;
mod writer;

pub(crate) use cells::{canonical, number};
pub(crate) use columns::{Place, Role, Wanted};
pub(crate) use layout::{Layout, Preview, is_value};
pub(crate) use live::{LiveReader, cells};
pub(crate) use reader::{Labels, Log};
pub(crate) use source::Source;
pub(crate) use spec::LogSpec;
pub(crate) use time::{SECOND, TimeForm, TimeReader};
pub(crate) use units::Unit;
pub(crate) use writer::{push_number, push_text};
