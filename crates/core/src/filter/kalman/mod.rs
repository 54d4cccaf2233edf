//! The unscented and the extended Kalman filter, which keep one Gaussian in place of particles.
//!
//! `levelling`, `rest` and `steady` act only for a model that offers [`Inertial`](crate::model::Inertial).

pub(super) mod axes;
pub(super) mod differences;
pub(super) mod extended;
pub(super) mod filter;
pub(super) mod gaussian_sum;
pub(super) mod levelling;
pub(super) mod priors;
pub(super) mod rest;
mod sandwich;
pub(super) mod search;
pub(super) mod sigma;
pub(super) mod steady;
pub(super) mod stepper;
pub(super) mod sway;
pub(super) mod unscented;
pub(super) mod witness;
