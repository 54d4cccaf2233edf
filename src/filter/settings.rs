//! The choices that shape a particle filter.

use alloc::{sync::Arc, vec::Vec};

use crate::equations::marginal::Request;
use crate::error::{Result, require};
use crate::math::{exp, ln};
use crate::model::{Description, Kind};
use crate::resample::{Resampler, Systematic};
use crate::sampling::Move;

pub(crate) const MAX_PARTICLES: usize = 1_000_000_000;
pub(crate) const NEEDS_GAUSSIANS: &str = "particles cannot level an IMU, bound its sway or find its rests: use the extended or the unscented filter";
const DEFAULT_PATIENCE: f64 = 6.0;

/// Metropolis-Hastings moves after each resampling. They leave the posterior exactly as it is, and
/// tune their own step size.
///
/// ```
/// # let model = motes::Scenario::open("scenarios/nile.toml")?.tracker()?.tracker().model().clone();
/// let builder = motes::ParticleFilter::builder(model);
/// let filter = builder.rejuvenation(motes::Rejuvenation::in_noise_space(4).moves(2)).build()?;
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone)]
pub struct Rejuvenation {
    pub(super) window: usize,
    pub(super) moves: usize,
    pub(super) custom: Option<Arc<dyn Move>>,
}

impl Rejuvenation {
    /// Moves the noise of the last `window` transitions. This serves every model.
    pub fn in_noise_space(window: usize) -> Self {
        Self { window, moves: 1, custom: None }
    }

    /// Moves the latest state with your own proposal. The model needs a transition density.
    pub fn with_move(proposal: impl Move + 'static) -> Self {
        Self { window: 1, moves: 1, custom: Some(Arc::new(proposal)) }
    }

    /// How many moves each particle is offered; 1 by default.
    #[must_use]
    pub fn moves(self, moves: usize) -> Self {
        Self { moves, ..self }
    }
}

/// Sizes the cloud by its spread at each resampling (KLD sampling), up to the filter's particles.
///
/// ```
/// # let model = motes::Scenario::open("scenarios/nile.toml")?.tracker()?.tracker().model().clone();
/// let builder = motes::ParticleFilter::builder(model);
/// // At least 200 particles, counted in cells of 10 along the first state.
/// let filter = builder.adaptive_size(motes::AdaptiveSize::new(200, [(0, 10.0)])).build()?;
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct AdaptiveSize {
    pub(super) minimum: usize,
    pub(super) cells: Vec<(usize, f64)>,
    pub(super) error: f64,
    pub(super) confidence: f64,
}

impl AdaptiveSize {
    /// Counts occupied cells of a grid, given as components with the width of a cell in each.
    pub fn new(minimum: usize, cells: impl IntoIterator<Item = (usize, f64)>) -> Self {
        Self { minimum, cells: cells.into_iter().collect(), error: 0.05, confidence: 0.99 }
    }

    /// The arguments of [`kld_sample_size`](crate::resample::kld_sample_size); 0.05 and 0.99 by default.
    #[must_use]
    pub fn tolerance(self, error: f64, confidence: f64) -> Self {
        Self { error, confidence, ..self }
    }
}

/// `None` leaves a choice to the model's shape.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) particles: usize,
    pub(crate) seed: u64,
    pub(crate) threads: usize,
    pub(crate) resampler: Arc<dyn Resampler>,
    /// That one reads the weights where they lie, on several threads.
    pub(crate) is_systematic: bool,
    pub(crate) threshold: f64,
    pub(crate) rejuvenation: Option<Rejuvenation>,
    pub(crate) bandwidth: Option<f64>,
    pub(crate) tempering: bool,
    pub(crate) patience: Option<f64>,
    pub(crate) adaptive: Option<AdaptiveSize>,
    pub(crate) start: f64,
    /// None is off, unless the model maps or declares a linear part.
    pub(crate) marginalise: Option<Request>,
    /// None is off, though a fit may choose it.
    pub(crate) quasi: Option<bool>,
    /// Whether counts get residuals, which only health needs.
    pub(crate) ranks: bool,
    /// The probabilities of the quantiles that each estimate holds.
    pub(crate) quantiles: Vec<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            particles: 2000,
            seed: 0,
            threads: 1,
            resampler: Arc::new(Systematic),
            is_systematic: true,
            threshold: 0.5,
            rejuvenation: None,
            bandwidth: None,
            tempering: true,
            patience: None,
            adaptive: None,
            start: 0.0,
            marginalise: None,
            quasi: None,
            ranks: true,
            quantiles: Vec::new(),
        }
    }
}

impl Settings {
    /// Zero when regularisation is off.
    pub(crate) fn bandwidth(&self, model: &Description) -> f64 {
        let mut sampled = (0..model.dimension()).filter(|&own| !model.is_marginalised(own));
        // Jitter parts a pose from its map, which is the lesser harm only when the start is unknown.
        let needed = if model.maps {
            model.starts_unknown
        } else {
            let searches = model.starts_unknown || self.patience(model).is_finite();
            sampled.any(|own| searches || model.components[own].kind() == Kind::Parameter)
        };
        // Silverman's rule, at the ESS that usually sets off resampling.
        let (dimension, ess) = (model.dimension() as f64, 0.5 * self.particles as f64);
        let rule = || exp(ln(4.0 / (ess * (dimension + 2.0))) / (dimension + 4.0)).min(0.9);
        self.bandwidth.unwrap_or_else(|| if needed { rule() } else { 0.0 })
    }

    /// Infinite when recovery is off.
    pub(crate) fn patience(&self, model: &Description) -> f64 {
        self.patience.unwrap_or(if model.starts_unknown { DEFAULT_PATIENCE } else { f64::INFINITY })
    }

    /// Turns marginalising off, for work that needs each particle to be a whole state.
    pub(crate) fn sample_all(&mut self) {
        self.marginalise = Some(Request::Only(Vec::new()));
    }

    pub(super) fn window(&self) -> usize {
        self.rejuvenation.as_ref().map_or(0, |rejuvenation| rejuvenation.window)
    }

    /// About how much memory a filter takes.
    pub(crate) fn bytes(&self, model: &Description) -> u64 {
        let (state, draws) = (8 * model.width(), 4 * model.draws.max(model.start_draws));
        let window =
            if self.window() > 0 { 2 * state + draws * (2 * self.window() + 3) } else { 0 };
        (self.particles as u64).saturating_mul((2 * state + 52 + window) as u64)
    }

    pub(crate) fn check(&self, model: &Description) -> Result<()> {
        if model.needs_gaussians() {
            return Err(crate::Error::Unsupported(NEEDS_GAUSSIANS));
        }
        require(
            (1..=MAX_PARTICLES).contains(&self.particles),
            "particles",
            "from 1 to 1,000,000,000",
        )?;
        require((1..=1024).contains(&self.threads), "threads", "from 1 to 1024")?;
        require((0.0..=1.0).contains(&self.threshold), "the resampling threshold", "from 0 to 1")?;
        require((0.0..=1.0).contains(&self.bandwidth(model)), "regularisation", "from 0 to 1")?;
        require(self.patience(model) >= 2.0, "the patience of recovery", "at least 2")?;
        require(self.start.is_finite(), "the start time", "finite")?;
        if let Some(Rejuvenation { window, moves, .. }) = &self.rejuvenation {
            require((1..=256).contains(window), "the rejuvenation window", "from 1 to 256")?;
            require((1..=1000).contains(moves), "rejuvenation moves", "from 1 to 1000")?;
        }
        if let Some(AdaptiveSize { minimum, cells, error, confidence }) = &self.adaptive {
            require(
                (1..=self.particles).contains(minimum),
                "the adaptive minimum",
                "from 1 to the number of particles",
            )?;
            let grid = !cells.is_empty()
                && cells.iter().all(|&(index, width)| index < model.dimension() && width > 0.0);
            require(grid, "adaptive cells", "components of the state, with widths above 0")?;
            require(
                *error > 0.0 && *confidence > 0.5 && *confidence < 1.0,
                "the adaptive tolerance",
                "an error above 0 and a confidence between 0.5 and 1",
            )?;
        }
        Ok(())
    }
}
