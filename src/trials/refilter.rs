//! Filters a tape again with a Kalman filter and some of its columns changed, and says how well that went.

use alloc::vec;
use alloc::vec::Vec;

use motes_core::filter::{Estimator, KalmanFilter, Outcome, Recording};
use motes_core::math::ln;
use motes_models::equations::{Control, EquationModel, Reading};
use motes_track::damage::is_disturbed;

use super::units::CAP;

/// A body's sway counts as a residual with this standard deviation, in metres a second, twice a second.
const USUAL_SWAY: f64 = 0.7;

pub(crate) type Tape = Recording<Control, Reading>;

/// Some columns of the motion or of a sensor, all multiplied by one factor.
#[derive(Clone, Default)]
pub(crate) struct Change {
    pub(crate) sensor: Option<usize>,
    pub(crate) columns: Vec<usize>,
    pub(crate) factor: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Fit {
    /// The largest mean squared residual of any sensor.
    pub(crate) misfit: f64,
    /// Of the sensors that are not loose, with each residual capped.
    pub(crate) log_likelihood: f64,
}

pub(crate) fn run(model: &EquationModel, tape: &Tape, change: &Change) -> Option<Fit> {
    let description = &model.0.description;
    let mut estimator =
        Estimator::Kalman(KalmanFilter::suited(model.clone(), tape.start()).ok()?.into());
    let apply = |values: &mut [f64]| {
        change.columns.iter().for_each(|&column| values[column] *= change.factor)
    };
    let (mut control, mut reading) = (Control::default(), Reading::default());
    // For each sensor and then for the sway: the squares, their count, and the least noise.
    let (mut sums, mut log_likelihood) = (vec![[0.0; 3]; description.sensors.len() + 1], 0.0);
    for stage in &tape.stages {
        if let Some(step) = stage.step() {
            control.clone_from(step.input);
            if change.sensor.is_none() {
                apply(&mut control.values);
            }
            estimator.advance(Some(&step.under(&control)), None).ok()?;
            for &(component, _) in description.restraints() {
                let (sway, [squares, count, _]) =
                    (estimator.estimate().mean[component] / USUAL_SWAY, sums.last_mut()?);
                (*squares, *count) =
                    (*squares + 2.0 * step.dt * (sway * sway).min(CAP), *count + 2.0 * step.dt);
            }
        }
        for own in &stage.observations {
            reading.clone_from(own);
            if change.sensor == Some(own.sensor) {
                apply(&mut reading.values);
            }
            let report = estimator.advance(None, Some(&reading)).ok()?;
            let [squares, count, least] = &mut sums[own.sensor];
            let is_wrong = report.outcome == Outcome::Recovered
                || description.sensors[own.sensor].adapts && is_disturbed(&report, least);
            for residual in report.residuals() {
                let square = if is_wrong {
                    CAP
                } else {
                    (residual.standardised() * residual.standardised()).min(CAP)
                };
                (*squares, *count) = (*squares + square, *count + 1.0);
                log_likelihood -= if description.sensors[own.sensor].is_loose {
                    0.0
                } else {
                    0.5 * square + ln(residual.sd)
                };
            }
        }
    }
    let misfits = sums.iter().filter(|own| own[1] >= 15.0).map(|own| own[0] / own[1]);
    Some(Fit { misfit: misfits.fold(0.0, f64::max), log_likelihood })
}
