//! The trackers and smoothers, compiled for models of equations.
//!
//! Generic code is compiled in the package that gives it its types. For these that would be `motes` itself, which is large, mostly
//! cold and so only lightly optimised. This package names the calls that are made for every row of a log. Each is `#[inline(never)]`,
//! which lets the packages above link to the copy that is made here.

use std::hint::black_box;

use motes_core::filter::Estimator;
use motes_core::smooth::Smoother;
use motes_models::equations::EquationModel;
use motes_track::targets::TargetTracker;
use motes_track::tracker::Tracker;

/// Nothing has to call it.
#[doc(hidden)]
#[inline(never)]
pub fn name_them() {
    black_box([
        Tracker::<EquationModel>::take_control as *const (),
        Tracker::<EquationModel>::take_inputs as *const (),
        Tracker::<EquationModel>::take_reading as *const (),
        Tracker::<EquationModel>::advance_to as *const (),
        Tracker::<EquationModel>::estimate as *const (),
        Tracker::<EquationModel>::spreads as *const (),
        Estimator::<EquationModel>::take as *const (),
        Smoother::<EquationModel>::run_with as *const (),
        Smoother::<EquationModel>::run_over as *const (),
        TargetTracker::<EquationModel>::push_scan as *const (),
    ]);
}
