//! Reads logs as people and loggers save them, and writes tables.

mod binding;
mod cells;
mod columns;
mod conventions;
mod dates;
mod doubts;
mod extract;
mod labels;
mod layout;
mod live;
mod log;
mod reader;
mod row;
mod source;
mod spec;
mod stamps;
mod time;
#[cfg(feature = "recordings")]
mod topics;
mod units;
mod writer;

pub(crate) use cells::{canonical, number};
pub(crate) use columns::{Place, Role, Wanted};
pub(crate) use labels::Labels;
pub(crate) use layout::{Layout, Preview, is_value};
pub(crate) use live::{LiveReader, cells};
pub(crate) use log::Log;
pub(crate) use source::Source;
pub(crate) use spec::LogSpec;
pub(crate) use time::{SECOND, TimeForm, TimeReader};
pub(crate) use units::Unit;
pub(crate) use writer::{push_number, push_text};
#[cfg(feature = "recordings")]
pub(crate) use {
    time::nanoseconds,
    topics::{Request, TopicReader, read_topics},
};
