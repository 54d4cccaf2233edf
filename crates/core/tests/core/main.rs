//! The core of the library, held against exact answers.

mod adaptive;
mod diagnostics;
mod failures;
mod kalman;
mod linear;
mod math;
mod modes;
mod moves;
mod noise;
mod outliers;
mod repeatable;
mod resampling;
mod sampling;
mod support;
mod weights;
