//! Proposals: ways to move particles once the next observation is known.
//!
//! A model is a function of standard normal noise, so a proposal is a choice of that noise, with a
//! correction to the weight. That serves every model, with or without a transition density. Each one
//! here keeps the likelihood estimate unbiased. A proposal is set aside for an outlier, which it
//! would chase, and for an update that needs tempering.
//!
//! ```
//! use motes_core::model::Model;
//! use motes_core::filter::proposal::{Candidates, Proposal};
//!
//! /// Doubles the process noise, to keep up with a target that the model underrates.
//! struct Wider;
//!
//! impl<M: Model> Proposal<M> for Wider {
//!     fn propose(&self, block: &mut Candidates<M>) {
//!         for draw in 0..block.draws() {
//!             let (noise, corrections) = block.noise_and_corrections(draw);
//!             for (value, correction) in noise.iter_mut().zip(corrections) {
//!                 *correction += 2f64.ln() - 1.5 * f64::from(*value).powi(2);
//!                 *value *= 2.0;
//!             }
//!         }
//!     }
//! }
//! ```

pub(super) mod candidates;
pub(super) mod guided;
pub(super) mod look_ahead;

use crate::filter::proposal::candidates::CandidateBlock;
use crate::math::exp;
use crate::math::lanes::{BLOCK, lanes, peak, vectorised};
use crate::model::{Model, Step};
use crate::sampling::{accepts, keep_newest};

/// A way to choose the noise of a transition. Implement it to plug in your own.
///
/// ```
/// use motes_core::filter::proposal::{Candidates, Proposal};
///
/// /// Moves by the model alone.
/// struct Plain;
///
/// impl<M: motes_core::model::Model> Proposal<M> for Plain {
///     fn propose(&self, _: &mut Candidates<M>) {}
/// }
/// ```
pub trait Proposal<M: Model>: Send + Sync {
    /// Changes a block's noise, which starts standard normal, and adds to each particle's correction
    /// the logarithm of the standard normal density over the density that it was drawn from.
    fn propose(&self, block: &mut Candidates<M>);

    /// Optionally writes a guess at each parent's log-likelihood and returns true. The filter then
    /// resamples towards the likely parents first, and corrects for it. The noise starts at zero.
    fn look_ahead(&self, block: &mut Candidates<M>, log_likelihoods: &mut [f64]) -> bool {
        let _ = (block, log_likelihoods);
        false
    }
}

/// A block of particles about to move, and the observation that they will meet.
///
/// ```
/// fn draw_again<M: motes_core::model::Model>(block: &mut motes_core::filter::proposal::Candidates<M>) {
///     block.redraw();
/// }
/// ```
pub struct Candidates<'a, M: Model> {
    pub(crate) model: &'a M,
    pub(crate) step: Step<'a, M::Input>,
    pub(crate) observation: &'a M::Observation,
    pub(crate) block: CandidateBlock<'a>,
}

impl<M: Model> Candidates<'_, M> {
    /// The number of particles in the block.
    #[allow(clippy::len_without_is_empty, reason = "a block is never empty")]
    pub fn len(&self) -> usize {
        self.block.len()
    }

    /// The number of normals that each particle's transition takes.
    pub fn draws(&self) -> usize {
        self.block.noise.len()
    }

    /// The model.
    pub fn model(&self) -> &M {
        self.model
    }

    /// The step being taken.
    pub fn step(&self) -> &Step<'_, M::Input> {
        &self.step
    }

    /// The observation at its end.
    pub fn observation(&self) -> &M::Observation {
        self.observation
    }

    /// One component of the states before the step.
    pub fn parents(&self, component: usize) -> &[f64] {
        &self.block.parents[component][..self.len()]
    }

    /// One of the normals of every particle, and the corrections to their log-weights.
    pub fn noise_and_corrections(&mut self, draw: usize) -> (&mut [f32], &mut [f64]) {
        let len = self.len();
        (&mut self.block.noise[draw][..len], &mut self.block.corrections[..len])
    }

    /// Replaces the noise by fresh standard normals.
    pub fn redraw(&mut self) {
        self.block.redraw();
    }

    /// The observation's log-density at the states to which the present noise leads.
    pub fn log_likelihoods(&mut self) -> &[f64] {
        self.block.log_likelihoods()
    }
}

/// Aims each particle at the observation, by a Kalman update of its noise through sigma points.
///
/// It is the locally optimal proposal for a linear model, and the best choice for a sharp sensor.
/// It needs the model's [`residuals`](crate::model::StateSpaceModel::residuals), and without them changes
/// nothing.
///
/// ```
/// fn set_up(model: impl motes_core::model::Model) -> motes_core::Result<()> {
///     let filter = motes_core::ParticleFilter::builder(model).proposal(motes_core::filter::proposal::Guided).build()?;
///     Ok(())
/// }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Guided;

impl<M: Model> Proposal<M> for Guided {
    fn propose(&self, block: &mut Candidates<M>) {
        crate::filter::proposal::guided::propose(&mut block.block);
    }
}

/// Moves particles by the model alone. This is what a filter does when given no proposal.
///
/// ```
/// fn set_up(model: impl motes_core::model::Model) -> motes_core::Result<()> {
///     let filter = motes_core::ParticleFilter::builder(model).proposal(motes_core::filter::proposal::Bootstrap).build()?;
///     Ok(())
/// }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Bootstrap;

impl<M: Model> Proposal<M> for Bootstrap {
    fn propose(&self, _: &mut Candidates<M>) {}
}

/// Tries several transitions for each particle and keeps one in proportion to its likelihood.
/// With many tries this is the locally optimal proposal.
///
/// ```
/// fn set_up(model: impl motes_core::model::Model) -> motes_core::Result<()> {
///     let filter = motes_core::ParticleFilter::builder(model).proposal(motes_core::filter::proposal::Importance::new(8)).build()?;
///     Ok(())
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Importance {
    tries: usize,
}

impl Importance {
    /// At least one try is made.
    pub fn new(tries: usize) -> Self {
        Self { tries: tries.max(1) }
    }

    fn choose(self, block: &mut CandidateBlock) {
        let (len, mut log_sums) = (block.len(), [f64::NEG_INFINITY; BLOCK]);
        let chosen = block.choose(self.tries, |scores, uniforms, taken| {
            vectorised!(for lane in lanes(len) {
                taken[lane] = keep_newest(&mut log_sums[lane], scores[lane], uniforms[lane]);
            });
        });
        block.weigh_by_mean(&chosen, &log_sums, self.tries);
    }
}

impl<M: Model> Proposal<M> for Importance {
    fn propose(&self, block: &mut Candidates<M>) {
        self.choose(&mut block.block);
    }
}

/// Draws from the locally optimal proposal by rejection, within a budget of tries.
///
/// The envelope is the best likelihood in a pilot draw, and a try above it keeps its excess as
/// weight. Each particle's share of accepted tries estimates its likelihood. The first try is always
/// accepted, at its own likelihood, so that bad luck cannot leave the whole cloud without weight.
///
/// ```
/// fn set_up(model: impl motes_core::model::Model) -> motes_core::Result<()> {
///     let filter = motes_core::ParticleFilter::builder(model).proposal(motes_core::filter::proposal::Rejection::new(8)).build()?;
///     Ok(())
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Rejection {
    tries: usize,
}

impl Rejection {
    /// At least one try is made.
    pub fn new(tries: usize) -> Self {
        Self { tries: tries.max(1) }
    }

    fn choose(self, block: &mut CandidateBlock) {
        let (len, scores) = (block.len(), block.log_likelihoods());
        let envelope = vectorised!(with simd => peak(simd, scores)).max(f64::MIN);
        let (mut log_sums, mut first) = ([f64::NEG_INFINITY; BLOCK], true);
        let chosen = block.choose(self.tries, |scores, uniforms, taken| {
            vectorised!(for lane in lanes(len) {
                // A NaN is accepted, to be reported.
                let log_chance = if first { 0.0 } else { (scores[lane] - envelope).min(0.0) };
                let accepted = accepts(log_chance, uniforms[lane]);
                let log_weight =
                    if accepted { scores[lane] - log_chance } else { f64::NEG_INFINITY };
                // Given acceptance, this is uniform again.
                let uniform = uniforms[lane] * exp(-log_chance);
                taken[lane] = keep_newest(&mut log_sums[lane], log_weight, uniform);
            });
            first = false;
        });
        block.weigh_by_mean(&chosen, &log_sums, self.tries);
    }
}

impl<M: Model> Proposal<M> for Rejection {
    fn propose(&self, block: &mut Candidates<M>) {
        self.choose(&mut block.block);
    }
}

/// The auxiliary particle filter: resamples first, by the likelihood at the end of a step without
/// noise. It helps when the cloud is wide and the process noise is small.
///
/// ```
/// fn set_up(model: impl motes_core::model::Model) -> motes_core::Result<()> {
///     let filter = motes_core::ParticleFilter::builder(model).proposal(motes_core::filter::proposal::Auxiliary).build()?;
///     Ok(())
/// }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Auxiliary;

impl<M: Model> Proposal<M> for Auxiliary {
    fn propose(&self, _: &mut Candidates<M>) {}

    fn look_ahead(&self, block: &mut Candidates<M>, log_likelihoods: &mut [f64]) -> bool {
        log_likelihoods.copy_from_slice(block.log_likelihoods());
        true
    }
}
