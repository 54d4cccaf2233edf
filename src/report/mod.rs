//! Plots and the self-contained `report.html`.

mod chart;
mod fit;
mod map;
mod page;
mod replay;
mod study;
mod trace;

pub(crate) use fit::files as fit_files;
pub(crate) use replay::Replay;
pub(crate) use study::{Curve, files as study_files};
pub(crate) use trace::{MOST_TRACKS, Trace, Traces};
