//! Smoothing: the state at each time, given the readings after it as well as before.
//!
//! ```
//! use motes::{EquationModel, ParticleFilter, Recording, smooth::Smoother};
//!
//! let model = EquationModel::builder()
//!     .set("initial.level", "normal(0, 1)")
//!     .set("motion.equations", "level = normal(level, sqrt(dt))")
//!     .set("sensors.gauge.equations", "depth ~ normal(level, 1)")
//!     .build()?;
//! let mut log = Recording::new(0.0);
//! log.predict(1.0, model.control(&[])?);
//! log.update(model.reading("gauge", &[("depth", 3.0)])?);
//!
//! let smoothed = Smoother::new(ParticleFilter::builder(model).particles(20_000)).run(&log)?;
//! assert!((smoothed.estimates[0].mean()[0] - 1.0).abs() < 0.1); // the filter said 0
//! # Ok::<(), motes::Error>(())
//! ```

mod backward;
#[cfg(feature = "threads")]
pub(crate) mod conditional;
mod fixed_lag;
mod gaussian;
mod smoother;

pub use fixed_lag::FixedLag;
pub use smoother::{Method, Smoothed, Smoother};
