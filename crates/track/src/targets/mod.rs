//! Many targets, from detections that have no ids and come among false ones.
//!
//! Each possible target has a belief and a probability that it exists. A scan scores each belief against the
//! detections near it, belief propagation shares the detections out, and each belief becomes the mixture of what
//! may have happened to it. Any detection may also be a new target. Meyer, Kropfreiter, Williams, Lau,
//! Hlawatsch, Braca and Win (2018), "Message passing algorithms for scalable multitarget tracking".

mod association;
mod belief;
mod camera;
#[cfg(feature = "checkpoint")]
mod checkpoint;
mod gating;
mod gaussians;
mod health;
#[cfg(feature = "checkpoint")]
mod lives;
mod particles;
mod scan;
mod settings;
mod track;
mod tracker;

#[doc(hidden)]
pub use settings::{CONFIRM, KEEP, MOST_TRACKS, PARTICLES};
pub use settings::{Coverage, Detection, TargetBuilder};
pub use track::Target;
pub use tracker::TargetTracker;
