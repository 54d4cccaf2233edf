//! Counter-based randomness: every draw is a hash of the seed and of where it is used.
//!
//! Nothing is carried from one draw to the next, so threads, rewinds and checkpoints cannot change
//! a value.

mod generator;
mod noise;
mod normals;

pub use generator::{Generator, Key};
pub use noise::Noise;
pub use normals::fill_normals;
pub(crate) use normals::fill_uniforms;
