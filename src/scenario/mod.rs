//! The scenario file: one description of a model, its logs and its filter, for every command.

mod document;
mod file;
mod frame;
mod keys;
mod live;
mod map;
mod port;
mod rewrite;
mod schema;
mod settings;
mod setup;

pub use file::Scenario;
pub(crate) use frame::Frame;
pub(crate) use live::Dropped;
pub use live::ScenarioTracker;
pub(crate) use port::{Feed, Port};
pub(crate) use settings::check_memory;
pub(crate) use setup::Setup;
