//! Functions and log-densities that vectorise.
//!
//! A model's methods are called in a loop over a block of particles. The compiler turns that loop
//! into vector instructions only if everything in it is inline and free of branches, which `std`'s
//! `exp` and `sin` are not. These are, and they give the same bits on every processor.
//!
//! ```
//! use motes::math::{atan2, normal_log_density, wrap_angle};
//!
//! let miss = wrap_angle(3.13 - atan2(-0.01, -1.0));
//! assert!(normal_log_density(miss, 0.0, 0.05) > 0.0);
//! ```

pub(crate) mod columns;
mod covariance;
mod densities;
mod elementary;
pub(crate) mod gather;
pub(crate) mod lanes;
pub(crate) mod matrix;
pub(crate) mod order;
mod special;
pub(crate) mod traffic;
mod trigonometry;

pub use covariance::Covariance;
pub(crate) use densities::HALF_LN_TAU;
pub use densities::{
    clutter_log_density, laplace_log_density, normal_log_density, student_t_log_density,
    uniform_log_density, wrapped_normal_log_density,
};
pub use elementary::{exp, ln, log_add_exp, sqrt};
pub(crate) use elementary::{exp_weight, exp_weights, floor, polynomial, round, sqrt_f32};
pub(crate) use special::chi_square_quantile;
pub use special::{ln_gamma, normal_cdf, normal_quantile};
pub use trigonometry::{atan2, sin_cos, wrap_angle};

pub(crate) fn seconds(nanoseconds: i64) -> f64 {
    nanoseconds as f64 / 1e9
}
