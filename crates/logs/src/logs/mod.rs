//! Reads logs as people and loggers save them, and writes tables.

mod binding;
pub mod cells;
mod columns;
mod conventions;
mod dates;
mod doubts;
mod extract;
mod keys;
mod labels;
mod layout;
mod live;
mod log;
mod mounted;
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

pub use cells::{canonical, number};
pub use columns::{Place, Role, Wanted};
pub use keys::LOG;
pub use labels::Labels;
pub use layout::{Layout, Preview, is_value};
pub use live::{LiveReader, cells};
pub use log::Log;
pub use source::Source;
pub use spec::LogSpec;
#[cfg(feature = "recordings")]
pub(crate) use time::nanoseconds;
pub use time::{SECOND, TimeForm, TimeReader};
#[cfg(feature = "recordings")]
pub use topics::Request;
#[cfg(feature = "recordings")]
pub use topics::TopicReader;
#[cfg(feature = "recordings")]
pub use topics::read_topics;
pub use units::Unit;
pub(crate) use writer::{ROOM, write_rounded};
pub use writer::{push_number, push_text};
