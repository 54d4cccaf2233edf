//! Lets the owner of a model try other readings of the tape for health, and remembers the results for as long as the tape stays the same.

use std::sync::Mutex;

use motes_core::health::Finding;
use motes_core::math::seconds;
use motes_core::model::Model;

use super::Tracker;

/// Takes the model, the numbers of the tape, and the time of its start in seconds.
pub type Trial<M, T> = fn(&M, &[f64], f64) -> Option<T>;

#[doc(hidden)]
pub struct Trials<M> {
    /// How many numbers of the first values to keep.
    pub tape: usize,
    /// Looks for another unit, sign or delay that explains the tape far better.
    pub mistake: Trial<M, Finding>,
    /// How much likelier the tape is with less motion noise, as a logarithm.
    pub evidence_for_less_noise: Trial<M, f64>,
}

/// Each result is kept with the length of the tape that gave it.
#[derive(Default)]
pub(super) struct TrialResults {
    mistake: Mutex<Option<(u64, Option<Finding>)>>,
    evidence: Mutex<Option<(u64, Option<f64>)>>,
}

impl<M: Model> Tracker<M> {
    fn remembered<T: Clone>(
        &self,
        slot: &Mutex<Option<(u64, Option<T>)>>,
        trial: Trial<M, T>,
    ) -> Option<T> {
        let length = self.clock.taped.length;
        let mut slot = slot.lock().ok().filter(|_| length > 0)?;
        if slot.as_ref().is_none_or(|(known, _)| *known != length) {
            let tape = self.driven.tape.numbers.get(..length as usize)?;
            *slot = Some((length, trial(self.model(), tape, seconds(self.clock.span?.0))));
        }
        slot.as_ref()?.1.clone()
    }

    pub(super) fn mistake(&self) -> Option<Finding> {
        self.remembered(&self.results.mistake, self.trials.as_ref()?.mistake)
    }

    pub(super) fn evidence_for_less_noise(&self) -> Option<f64> {
        self.remembered(&self.results.evidence, self.trials.as_ref()?.evidence_for_less_noise)
    }
}
