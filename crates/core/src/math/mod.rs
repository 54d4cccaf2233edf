//! Functions and log-densities that vectorise.
//!
//! A model's methods are called in a loop over a block of particles. The compiler turns that loop
//! into vector instructions only if everything in it is inline and free of branches, which `std`'s
//! `exp` and `sin` are not. These are, and they give the same bits on every processor.
//!
//! ```
//! use motes_core::math::{atan2, normal_log_density, wrap_angle};
//!
//! let miss = wrap_angle(3.13 - atan2(-0.01, -1.0));
//! assert!(normal_log_density(miss, 0.0, 0.05) > 0.0);
//! ```

#[doc(hidden)]
pub mod angles;
#[doc(hidden)]
pub mod columns;
mod counts;
mod covariance;
mod densities;
mod elementary;
pub(crate) mod gather;
#[doc(hidden)]
pub mod lanes;
#[doc(hidden)]
pub mod matrix;
#[doc(hidden)]
pub mod order;
#[doc(hidden)]
pub mod quantiles;
#[doc(hidden)]
pub mod robust;
#[doc(hidden)]
pub mod rotation;
mod special;
mod tails;
pub(crate) mod traffic;
mod trigonometry;

pub use counts::{
    beta_log_density, binomial_log_density, gamma_log_density, negative_binomial_log_density,
    poisson_log_density,
};
pub use covariance::Covariance;
#[doc(hidden)]
pub use densities::HALF_LN_TAU;
pub use densities::{
    clutter_log_density, laplace_log_density, normal_log_density, student_t_log_density,
    uniform_log_density, wrapped_normal_log_density,
};
#[doc(hidden)]
pub use elementary::exp_each;
#[doc(hidden)]
pub use elementary::floor;
#[doc(hidden)]
pub use elementary::ln_each;
#[doc(hidden)]
pub use elementary::round;
pub use elementary::{exp, ln, log_add_exp, sqrt};
pub(crate) use elementary::{exp_weight, exp_weights, polynomial, sqrt_f32};
#[doc(hidden)]
pub use special::chi_square_quantile;
pub use special::{ln_gamma, normal_cdf, normal_quantile};
pub use tails::{
    Tails, beta_tails, binomial_tails, gamma_tails, negative_binomial_tails, poisson_tails,
};
#[doc(hidden)]
pub use trigonometry::atan2_each;
pub(crate) use trigonometry::sin_cos_each;
pub use trigonometry::{atan2, sin_cos, wrap_angle};

#[doc(hidden)]
#[inline]
pub fn seconds(nanoseconds: i64) -> f64 {
    nanoseconds as f64 / 1e9
}
