//! Setting up a particle filter.

use alloc::sync::Arc;
use core::fmt;

use super::filter::ParticleFilter;
use super::settings::{AdaptiveSize, Rejuvenation, Settings};
use crate::error::Result;
use crate::filter::marginal::Request;
use crate::filter::proposal::Proposal;
use crate::model::Model;
use crate::resample::Resampler;

/// The settings of a [`ParticleFilter`], from [`ParticleFilter::builder`].
#[must_use]
pub struct FilterBuilder<M: Model> {
    #[doc(hidden)]
    pub model: M,
    #[doc(hidden)]
    pub settings: Settings,
    #[doc(hidden)]
    pub proposal: Option<Arc<dyn Proposal<M>>>,
}

impl<M: Model + Clone> Clone for FilterBuilder<M> {
    fn clone(&self) -> Self {
        Self {
            model: self.model.clone(),
            settings: self.settings.clone(),
            proposal: self.proposal.clone(),
        }
    }
}

impl<M: Model> fmt::Debug for FilterBuilder<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FilterBuilder")
            .field("settings", &self.settings)
            .field("has_proposal", &self.proposal.is_some())
            .finish_non_exhaustive()
    }
}

impl<M: Model> ParticleFilter<M> {
    /// Starts setting up a filter for this model.
    pub fn builder(model: M) -> FilterBuilder<M> {
        FilterBuilder { model, settings: Settings::default(), proposal: None }
    }
}

impl<M: Model> FilterBuilder<M> {
    fn set(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    /// The number of particles; 2,000 by default.
    pub fn particles(self, particles: usize) -> Self {
        self.set(|settings| settings.particles = particles)
    }

    /// Fixes every random draw; 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        self.set(|settings| settings.seed = seed)
    }

    /// The most threads to use; 1 by default. The results do not depend on it.
    #[cfg(feature = "threads")]
    pub fn threads(self, threads: usize) -> Self {
        self.set(|settings| settings.threads = threads)
    }

    /// The time of the initial state, in seconds; 0 by default.
    pub fn start_time(self, time: f64) -> Self {
        self.set(|settings| settings.start = time)
    }

    /// How to resample; [`Systematic`](crate::resample::Systematic) by default.
    pub fn resampler(self, resampler: impl Resampler + 'static) -> Self {
        self.set(|settings| {
            settings.is_systematic =
                <dyn core::any::Any>::is::<crate::resample::Systematic>(&resampler);
            settings.resampler = Arc::new(resampler);
        })
    }

    /// Resamples when the ESS falls under this share of the particles: 0 never, 1 always, 0.5 by default.
    pub fn resample_below(self, share: f64) -> Self {
        self.set(|settings| settings.threshold = share)
    }

    /// How particles move when the next observation is known; by the model alone by default.
    pub fn proposal(self, proposal: impl Proposal<M> + 'static) -> Self {
        Self { proposal: Some(Arc::new(proposal)), ..self }
    }

    /// Exact moves after resampling; none by default. They let [`tempering`](Self::tempering) act, which
    /// biases the likelihood estimate unless it is turned off.
    pub fn rejuvenation(self, rejuvenation: Rejuvenation) -> Self {
        self.set(|settings| settings.rejuvenation = Some(rejuvenation))
    }

    /// After resampling, shrinks each mode and jitters it back by this share of its spread. That
    /// keeps its mean and covariance but blurs its shape. 0 is off, and is the default unless the
    /// model has unknown parameters or an unknown start. Then Silverman's rule sets it, from the
    /// numbers of particles and components.
    pub fn regularisation(self, bandwidth: f64) -> Self {
        self.set(|settings| settings.bandwidth = Some(bandwidth))
    }

    /// Whether to take a reading much sharper than the cloud in stages, with moves between. On by
    /// default; it acts only with regularisation or rejuvenation.
    pub fn tempering(self, on: bool) -> Self {
        self.set(|settings| settings.tempering = on)
    }

    /// Draws the cloud afresh after this many outliers in a row, where a sound reading cancels half
    /// of one. By default 6 if the start is unknown, and otherwise 0, which is off.
    pub fn recovery(self, patience: f64) -> Self {
        let patience = if patience == 0.0 { f64::INFINITY } else { patience };
        self.set(|settings| settings.patience = Some(patience))
    }

    /// Whether each particle carries a Kalman filter for the components that are linear and Gaussian given the rest.
    ///
    /// It does by default: for those that a model in Rust declares as its [`LinearPart`](crate::model::LinearPart), and
    /// for those that are found in equations. A filter with a proposal or with rejuvenation is plain.
    pub fn marginalise(self, marginalise: bool) -> Self {
        self.set(|settings| {
            settings.marginalise = if marginalise { Request::All } else { Request::NONE };
        })
    }

    /// Whether to use sequential quasi-Monte Carlo, which costs a sort at each step and pays in few dimensions.
    pub fn quasi(self, quasi: bool) -> Self {
        self.set(|settings| settings.quasi = Some(quasi))
    }

    /// Lets the cloud shrink when it is compact; a fixed size by default.
    pub fn adaptive_size(self, size: AdaptiveSize) -> Self {
        self.set(|settings| settings.adaptive = Some(size))
    }

    /// Allocates all that the filter will need, and draws the initial cloud.
    ///
    /// # Errors
    /// A setting is out of range, memory is short, or an initial state is not finite.
    pub fn build(self) -> Result<ParticleFilter<M>> {
        ParticleFilter::new(self.model, self.settings, self.proposal)
    }
}
