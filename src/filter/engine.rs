//! The engine, which runs any model on any belief.
//!
//! An update has two halves. Scoring works out what it would do, can fail, and only reads the belief.
//! Committing takes the [`Change`] that scoring returned, and cannot fail. So a failed update leaves
//! the belief as it was, and an observation can be scored against many beliefs before any is changed.

use super::ancestry::Parents;
use super::belief::Belief;
use super::blocks::{Motion, Observed};
use super::plan::{Plan, Purpose};
use super::report::Report;
use super::workspace::Workspace;
use crate::error::Result;

pub(super) struct Engine<'a> {
    pub(super) plan: &'a Plan,
    pub(super) workspace: &'a mut Workspace,
}

/// An observation, with what the model says of it before any particle is scored.
#[derive(Clone, Copy)]
pub(super) struct Measurement {
    pub(super) observed: Observed,
    pub(super) sensor: usize,
    /// Whether it holds all that is needed to draw a cloud from it.
    pub(super) is_whole: bool,
    /// A log-likelihood under this marks an outlier.
    pub(super) least_plausible: f64,
}

/// A scored update. Its cloud waits in the workspace, so commit it before scoring another.
#[must_use]
pub(super) struct Change {
    pub(super) effect: Effect,
    /// There is no report without an observation.
    pub(super) report: Option<Report>,
    /// Tempering may still change the log-likelihood, so committing compares it with this.
    pub(super) least_plausible: f64,
    /// Whether it is implausible only because something stands in front of the sensor.
    pub(super) is_obstructed: bool,
    pub(super) motion: Option<Motion>,
    pub(super) observed: Option<Observed>,
}

impl Change {
    pub(super) fn new(effect: Effect, report: Option<Report>) -> Self {
        Self {
            effect,
            report,
            least_plausible: f64::NEG_INFINITY,
            is_obstructed: false,
            motion: None,
            observed: None,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Effect {
    Nothing,
    /// The particles move, and keep their weights.
    Coast {
        parents: Parents,
        motion: Motion,
    },
    /// The particles are weighed. A `sharp` observation is worth taking in stages.
    Fuse {
        parents: Parents,
        motion: Option<Motion>,
        observed: Observed,
        sharp: bool,
    },
    /// The cloud is drawn afresh at this time.
    Restart {
        time: f64,
    },
}

impl Engine<'_> {
    pub(super) fn needs_resampling(&self, belief: &Belief) -> bool {
        let threshold = self.plan.settings.threshold * (1.0 - 1e-12);
        belief.cloud.ess() < threshold * belief.cloud.len() as f64
    }

    /// Leaves the ancestors of this many children in the workspace.
    pub(super) fn resample(&mut self, belief: &Belief, children: usize) -> Result<()> {
        let key = self.plan.key(belief.changes, Purpose::Resampling);
        let Workspace { ancestry, workers, spare, .. } = self.workspace;
        if self.plan.is_quasi() {
            return ancestry.resample_in_order(&belief.cloud, children, self.plan, key, spare);
        }
        ancestry.resample(&belief.cloud, children, &self.plan.settings, key, workers, spare)
    }
}
