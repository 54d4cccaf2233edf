//! What an inertial filter does when a fix is far off along some of its axes.
//!
//! Such an axis is left out at first. If it stays off, the explanations are tried from the smallest: the fix has stepped, so
//! only that position begins again; or, if it then runs away once more, the velocity was wrong too.

use crate::cloud::Estimate;
use crate::filter::report::{Conflict, Report};
use crate::health::Archive;
use crate::model::MAX_RESIDUALS;

/// An axis is left out past this many standard deviations, for this many fixes in a row.
pub(super) const FAR: f64 = 6.0;
const PATIENCE: u64 = 2;
/// A step within these seconds of the last shows a wrong velocity.
const SOON: f64 = 3.0;

/// The component that each channel of a fix reads with a slope of 1, if one does.
pub(super) type Places = [Option<usize>; MAX_RESIDUALS];

#[derive(Clone, Copy, Default)]
#[doc(hidden)]
pub struct Axes {
    /// The sensor that is off, and for each of its channels how often it has been, and when it last stepped.
    sensor: u64,
    strikes: [u64; 3],
    stepped: [f64; 3],
}

impl Axes {
    pub(super) fn review(
        &mut self,
        report: &mut Report,
        (places, velocity): (&Places, usize),
        time: f64,
        estimate: &mut Estimate,
    ) {
        let is_far = report.worst_residual() > FAR;
        if report.sensor as u64 != self.sensor {
            if !is_far {
                return;
            }
            *self = Self { sensor: report.sensor as u64, ..Self::default() };
        }
        let (size, first) =
            (estimate.mean.len(), places.iter().flatten().min().copied().unwrap_or(0));
        let mut step: f64 = 0.0;
        for (residual, place) in report.residuals().iter().zip(places) {
            let Some(place) = place.filter(|place| place - first < 3) else { continue };
            let (axis, miss) = (place - first, residual.miss.abs());
            self.strikes[axis] = if residual.standardised().abs() > FAR {
                self.strikes[axis].saturating_add(1)
            } else {
                0
            };
            if self.strikes[axis] < PATIENCE {
                continue;
            }
            estimate.covariance[place * (size + 1)] += miss * miss;
            let since = time - core::mem::replace(&mut self.stepped[axis], time);
            if since < SOON && since > 0.0 {
                estimate.covariance[(velocity + axis) * (size + 1)] +=
                    (miss / since) * (miss / since);
            }
            (self.strikes[axis], step) = (0, step.max(miss));
        }
        report.conflict = (step > 0.0).then_some(Conflict::Step(step));
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.field("axes.sensor", &mut self.sensor);
        archive.list("axes.stepped", &mut self.stepped);
        for (axis, strikes) in self.strikes.iter_mut().enumerate() {
            archive.field(&alloc::format!("axes.strikes.{axis}"), strikes);
        }
    }
}
