//! Replaying logs: reading them together, driving a tracker through them, and accounting for the run.

mod damage;
mod describe;
mod drive;
mod export;
mod fitting;
mod fleet;
mod forecast;
mod inputs;
mod packed;
mod paged;
mod parameters;
mod retime;
mod row;
mod score;
mod smooth;
mod summary;
mod tape;
pub(crate) mod targets;
mod track;

pub(crate) use damage::Account;
pub(crate) use describe::describe;
pub(crate) use drive::{Driver, Interventions, Observer};
pub(crate) use fitting::{Fitted, METHODS, STARTS, fit};
pub(crate) use fleet::{check, replay};
pub(crate) use forecast::Horizon;
pub(crate) use inputs::{Inputs, read_port};
pub(crate) use retime::Offsets;
pub(crate) use row::{QUATERNION, Row};
pub(crate) use smooth::SMOOTHERS;
