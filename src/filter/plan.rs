//! What is fixed once a filter is built: the model's shape and the settings, with defaults filled in.

use super::settings::Settings;
use crate::error::Result;
use crate::model::Description;
use crate::random::Key;

/// The independent uses of randomness within one change to a belief.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Start,
    Transition,
    Proposal,
    Resampling,
    Probe,
    Locating,
    Rejuvenation,
    Regularisation,
}

pub(super) struct Plan {
    pub(super) description: Description,
    pub(super) settings: Settings,
    /// The jitter of regularisation, or zero if that is off.
    pub(super) bandwidth: f64,
    /// The outliers that recovery waits for, or infinity if that is off.
    pub(super) patience: f64,
    pub(super) has_proposal: bool,
}

impl Plan {
    pub(super) fn new(
        description: Description,
        settings: Settings,
        has_proposal: bool,
    ) -> Result<Self> {
        description.check()?;
        settings.check(&description)?;
        let bandwidth = settings.bandwidth(&description);
        let patience = settings.patience(&description);
        Ok(Self { description, settings, bandwidth, patience, has_proposal })
    }

    /// Whether anything parts the copies that resampling makes.
    pub(super) fn has_moves(&self) -> bool {
        self.settings.window() > 0 || self.bandwidth > 0.0
    }

    pub(super) fn tempers(&self) -> bool {
        self.settings.tempering && self.has_moves()
    }

    /// The address of the random draws for a belief that has had this many changes.
    pub(super) fn key(&self, changes: u64, purpose: Purpose) -> Key {
        Key::new(self.settings.seed).with(changes).with(purpose as u64)
    }
}
