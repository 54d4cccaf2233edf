//! Plots and the self-contained `report.html`.

mod chart;
mod compare;
mod fit;
mod map;
mod page;
mod plot;
mod readings;
mod replay;
mod study;
mod thinned;
mod trace;
mod viewer;

pub(crate) use compare::files as compare_files;
pub(crate) use fit::files as fit_files;
pub(crate) use readings::{Fate, Readings};
pub(crate) use replay::{Entry, MOST_FINDINGS, Replay};
pub(crate) use study::{Curve, files as study_files};
pub(crate) use trace::{MOST_TRACKS, Trace, Traces};
