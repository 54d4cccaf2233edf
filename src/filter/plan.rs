//! What is fixed once a filter is built: the model's shape and the settings, with defaults filled in.

use alloc::{string::String, sync::Arc, vec, vec::Vec};

use super::settings::Settings;
use crate::equations::EquationModel;
use crate::equations::marginal::{Marginal, Request};
use crate::error::{Error, Result};
use crate::math::lanes::Draws;
use crate::model::Description;
use crate::random::{Key, fill_normals};
use crate::resample::Stratified;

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
    Updating,
    Sampling,
    Former,
    Reset,
}

pub(super) struct Plan {
    pub(super) description: Description,
    pub(super) settings: Settings,
    /// The jitter of regularisation, or zero if that is off.
    pub(super) bandwidth: f64,
    /// The outliers that recovery waits for, or infinity if that is off.
    pub(super) patience: f64,
    pub(super) has_proposal: bool,
    pub(super) marginal: Option<Marginal>,
    /// The settings as they were given. A filter with nothing to sample runs only one particle.
    pub(super) asked: Settings,
}

/// Why each sampled component has to be, and the programs for the others.
pub(crate) fn split(
    plain: &Description,
    equations: Option<&EquationModel>,
    settings: &Settings,
    has_proposal: bool,
) -> Result<(Vec<Option<String>>, Option<Marginal>)> {
    let is_usual = plain.maps || plain.linear_part.is_some();
    let usual = if is_usual { Request::All } else { Request::Only(Vec::new()) };
    let request = settings.marginalise.as_ref().unwrap_or(&usual);
    let (is_off, moves_noise) =
        (*request == Request::Only(Vec::new()), has_proposal || settings.window() > 0);
    if moves_noise && (plain.maps || !is_off && *request != Request::All) {
        return Err(Error::Unsupported(
            "a filter that maps or marginalises takes no `proposal` and no `rejuvenation`",
        ));
    }
    if (is_off || moves_noise) && !plain.maps {
        let reason = if is_off {
            "marginalising is turned off"
        } else {
            "a proposal or rejuvenation needs plain particles"
        };
        return Ok((vec![Some(reason.into()); plain.dimension()], None));
    }
    Marginal::new(
        plain,
        equations,
        request,
        plain.starts_unknown || settings.patience(plain).is_finite(),
    )
}

impl Plan {
    pub(super) fn new(
        (plain, equations): (Description, Option<&EquationModel>),
        asked: Settings,
        has_proposal: bool,
    ) -> Result<Self> {
        plain.check()?;
        asked.check(&plain)?;
        let (marginal, mut settings) =
            (split(&plain, equations, &asked, has_proposal)?.1, asked.clone());
        if marginal.as_ref().is_some_and(|marginal| marginal.is_gaussian) {
            (settings.particles, settings.adaptive, settings.bandwidth, settings.quasi) =
                (1, None, Some(0.0), None);
        }
        // One offset for all the strata would shift the whole cloud, which is the error that remains otherwise.
        if settings.quasi == Some(true) && settings.is_systematic {
            settings.resampler = Arc::new(Stratified);
        }
        let description = marginal.as_ref().map_or(plain, |marginal| marginal.description.clone());
        let bandwidth = settings.bandwidth(&description);
        let patience = settings.patience(&description);
        Ok(Self { description, settings, bandwidth, patience, has_proposal, marginal, asked })
    }

    /// Fills a block's noise for a first state or a transition.
    pub(super) fn fill_noise(&self, key: Key, (block, len): (usize, usize), noise: &mut [Draws]) {
        if self.is_quasi() {
            super::quasi::fill_normals(key, block, len, noise);
        } else {
            fill_normals(key.with(block as u64), len, noise);
        }
    }

    pub(super) fn is_quasi(&self) -> bool {
        self.settings.quasi == Some(true)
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
