//! Runs health's trials on the tape, and remembers their results for as long as the tape stays the same.

use std::sync::Mutex;

use super::recording::Recording;
use super::units::Trials;
use super::{Tracker, motion_noise};
use crate::equations::{Control, EquationModel, Reading};
use crate::finding::Finding;
use crate::math::seconds;
use crate::model::Model;

/// Each result is kept with the length of the tape that gave it.
#[derive(Default)]
pub(super) struct TrialResults {
    unit: Mutex<Option<(u64, Option<Finding>)>>,
    evidence: Mutex<Option<(u64, Option<f64>)>>,
}

type Trial<'a, T> = &'a dyn Fn(&EquationModel, &Recording<Control, Reading>) -> Option<T>;

fn remembered<M: Model, T: Clone>(
    slot: &Mutex<Option<(u64, Option<T>)>>,
    tracker: &Tracker<M>,
    trial: Trial<T>,
) -> Option<T> {
    let mark = tracker.clock.taped;
    let mut slot = slot.lock().ok().filter(|_| mark.length > 0)?;
    if slot.as_ref().is_none_or(|known| known.0 != mark.length) {
        let model = tracker.model().as_equations()?.downcast_ref()?;
        let recording = tracker.driven.tape.play(mark, model, seconds(tracker.clock.span?.0))?;
        *slot = Some((mark.length, trial(model, &recording)));
    }
    slot.as_ref()?.1.clone()
}

impl TrialResults {
    pub(super) fn unit<M: Model>(&self, tracker: &Tracker<M>) -> Option<Finding> {
        remembered(&self.unit, tracker, &|model, recording| {
            if model.0.description.is_inertial {
                super::imu::find(model, recording)
            } else {
                Trials { model, recording }.find().or_else(|| super::delay::find(model, recording))
            }
        })
    }

    pub(super) fn evidence_for_less_noise<M: Model>(&self, tracker: &Tracker<M>) -> Option<f64> {
        remembered(&self.evidence, tracker, &motion_noise::evidence_for_less)
    }
}
