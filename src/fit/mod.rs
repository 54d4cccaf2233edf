//! Fitting: the posterior of a model's unknown constants, from a whole log.
//!
//! Each parameter is a function of standard normal noise, by its prior, and all the searching is
//! done in that noise. So no method meets a bound, and a prior needs no density.
//!
//! ```
//! use motes::{EquationModel, Recording, fit::Fit};
//!
//! let base = EquationModel::builder()
//!     .set("initial.level", 0)
//!     .set("motion.equations", "level = level + 0 * dt")
//!     .set("sensors.gauge.equations", "depth ~ normal(level + bias, 1)");
//! let model = |values: &[f64]| base.clone().set("parameters.bias", values[0]).build();
//! let mut log = Recording::new(0.0);
//! log.update(model(&[0.0])?.reading("gauge", &[("depth", 2.0)])?);
//!
//! let posterior = Fit::new(&[("bias", "normal(0, 1)")], model)?.run(&[log])?;
//! assert!((posterior.parameters[0].mean - 1.0).abs() < 0.1);
//! # Ok::<(), motes::Error>(())
//! ```

mod batch;
mod chains;
#[cfg(feature = "scenario")]
pub(crate) mod iterated;
mod likelihood;
mod mode;
mod pareto;
mod posterior;
#[cfg(feature = "scenario")]
pub(crate) mod predictive;
mod problem;
mod sampler;

pub(crate) use batch::Batch;
pub use posterior::{Parameter, Posterior};
#[cfg(feature = "scenario")]
pub(crate) use problem::CHAINS;
pub(crate) use problem::DRAWS;
pub use problem::{Fit, Method};
