//! The particle filter's public face.

use alloc::{sync::Arc, vec::Vec};

use super::probe::Probe;
use super::proposal::Proposal;
use super::regularise::Regulariser;
use super::settings::Settings;
use super::spread::Spread;
use super::window::{Window, store};
use super::workers::Workers;
use super::{FilterBuilder, Report};
use crate::cloud::{Cloud, Estimate, Mode, Moments};
use crate::error::{Result, require};
use crate::math::columns::{Columns, filled, reusable};
use crate::model::{Component, Description, Model, State, StateSpaceModel, Step};
use crate::random::Key;

/// The small part of what a filter remembers.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Progress {
    pub(super) time: f64,
    /// Addresses the random draws of the next change to the cloud.
    pub(super) changes: u64,
    pub(super) log_likelihood: f64,
    pub(super) move_scale: f64,
    /// The evidence of being lost.
    pub(super) suspicion: f64,
    pub(super) located: bool,
}

reusable! {
    /// All that a rewind or a checkpoint has to restore.
    pub(crate) struct Memory<Input, Observation> {
        pub(super) progress: Progress,
        pub(super) cloud: Cloud,
        pub(super) window: Window<Input, Observation>,
        pub(super) spreads: Vec<Spread>,
    }
}

/// The independent uses of randomness within one change.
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

/// A sequential importance resampling filter.
///
/// Call [`predict`](Self::predict) as time passes and [`update`](Self::update) for each
/// observation, or [`step`](Self::step) for both at once. A call that fails leaves the filter as it
/// was. On one thread, none of them allocates. [`StateSpaceModel`] has an example.
pub struct ParticleFilter<M: Model> {
    pub(super) model: M,
    pub(super) description: Description,
    pub(super) settings: Settings,
    pub(super) proposal: Option<Arc<dyn Proposal<M>>>,
    pub(super) memory: Memory<M::Input, M::Observation>,
    /// Each change is written here, and swapped in only if it succeeds.
    pub(super) spare: Cloud,
    pub(super) spare_window: (Columns<f64>, Columns<f32>),
    pub(super) ancestors: Vec<u32>,
    /// Two numbers a particle, for tempering and the look-ahead.
    pub(super) buffers: [Vec<f64>; 2],
    pub(super) occupied: Vec<u64>,
    /// For smoothers: each particle's ancestor when it was last marked, and room to update that.
    lineage: [Vec<u32>; 2],
    pub(super) workers: Workers,
    pub(super) probe: Probe,
    pub(super) regulariser: Regulariser,
    moments: Moments,
    pub(super) estimate: Estimate,
    /// The filter before the last prediction, which a proposal redoes once it knows the observation.
    before_predict: Option<Memory<M::Input, M::Observation>>,
    last_step: Option<(f64, f64, f64)>,
    last_input: Option<M::Input>,
}

impl<M: Model> ParticleFilter<M> {
    /// Starts setting up a filter for this model.
    pub fn builder(model: M) -> FilterBuilder<M> {
        FilterBuilder { model, settings: Settings::default(), proposal: None }
    }

    pub(super) fn new(
        FilterBuilder { model, settings, proposal }: FilterBuilder<M>,
    ) -> Result<Self> {
        let description = model.description();
        description.check()?;
        settings.check(&description)?;
        let (dimension, particles) = (description.dimension(), settings.particles);
        let window = Window::new(&description, settings.window(), particles, model.blanks())?;
        let moves = window.is_used() || settings.bandwidth(&description) > 0.0;
        let buffer = || filled(0.0, if moves || proposal.is_some() { particles } else { 0 });
        let progress = Progress {
            time: settings.start,
            changes: 0,
            log_likelihood: 0.0,
            move_scale: 0.5,
            suspicion: 0.0,
            located: !description.starts_unknown,
        };
        let mut filter = Self {
            spare: Cloud::with_capacity(dimension, particles)?,
            spare_window: (Columns::new(window.anchor.len())?, Columns::new(window.noise.len())?),
            ancestors: filled(0, particles)?,
            buffers: [buffer()?, buffer()?],
            occupied: filled(
                0,
                if settings.adaptive.is_some() { particles.div_ceil(4).max(1024) } else { 0 },
            )?,
            workers: Workers::new(&description, &settings, proposal.is_some())?,
            probe: Probe::new(&description)?,
            regulariser: Regulariser::new(dimension)?,
            moments: Moments::new(dimension)?,
            estimate: Estimate::new(dimension),
            before_predict: None,
            lineage: Default::default(),
            last_step: None,
            last_input: model.blanks().0,
            memory: Memory {
                progress,
                cloud: Cloud::with_capacity(dimension, particles)?,
                window,
                spreads: filled(Spread::default(), dimension)?,
            },
            model,
            description,
            settings,
            proposal,
        };
        filter.draw_initial()?;
        filter.before_predict = filter.proposal.is_some().then(|| filter.memory.clone());
        Ok(filter)
    }

    /// Moves the state on by `dt` seconds under a control. A step of zero does nothing.
    ///
    /// # Errors
    /// The step is negative or not finite, or the model produces a state that is not finite.
    pub fn predict(&mut self, dt: f64, input: &M::Input) -> Result<()> {
        let step = Step::new(self.time() + dt, dt, input);
        if dt == 0.0 || self.proposal.is_none() {
            return self.advance(Some(&step), None).map(drop);
        }
        self.description.check_step(dt)?;
        self.model.check_input(input)?;
        self.check_density(&step)?;
        let parents = self.choose_parents()?;
        self.pass(Some(&step), None, parents, false)?;
        // Saved only now, so that a failure leaves the last prediction for `update` to redo.
        if let Some(before) = &mut self.before_predict {
            before.clone_from(&self.memory);
        }
        self.commit(Some(&step), None, parents);
        self.last_step = Some((step.time, step.dt, step.share));
        store(&mut self.last_input, input);
        Ok(())
    }

    /// Weighs the particles by an observation made now.
    ///
    /// # Errors
    /// A particle's log-density is NaN. An observation that no particle explains is not an error,
    /// but an [`Outcome`](crate::Outcome).
    pub fn update(&mut self, observation: &M::Observation) -> Result<Report> {
        let (Some((time, dt, share)), Some(before)) = (self.last_step, &mut self.before_predict)
        else {
            return self.advance(None, Some(observation));
        };
        core::mem::swap(before, &mut self.memory);
        let input = self.last_input.take();
        let step = input.as_ref().map(|input| Step { time, dt, share, input });
        let outcome = self.advance(step.as_ref(), Some(observation));
        self.last_input = input;
        if let (Err(_), Some(predicted)) = (&outcome, &mut self.before_predict) {
            core::mem::swap(predicted, &mut self.memory);
        }
        outcome
    }

    /// Predicts and updates in one pass over the particles, which is faster than the two calls.
    ///
    /// # Errors
    /// As for those two. On an error neither has happened.
    pub fn step(
        &mut self,
        dt: f64,
        input: &M::Input,
        observation: &M::Observation,
    ) -> Result<Report> {
        if dt == 0.0 {
            return self.update(observation);
        }
        self.advance(Some(&Step::new(self.time() + dt, dt, input)), Some(observation))
    }

    /// Resamples now, whatever the ESS, and applies any moves.
    ///
    /// # Errors
    /// The resampler chose a particle that does not exist.
    pub fn resample(&mut self) -> Result<()> {
        self.refresh(true).map(|_| self.forget_prediction())
    }

    pub(super) fn forget_prediction(&mut self) {
        self.last_step = None;
    }

    /// The mean and covariance of the state.
    pub fn estimate(&mut self) -> &Estimate {
        self.moments.of_cloud(&self.memory.cloud, &self.description.components, &mut self.estimate);
        &self.estimate
    }

    /// The value that a component is under with this probability. An angle is cut opposite its mean.
    /// It sorts a copy of the particles, so it allocates.
    ///
    /// # Errors
    /// There is no such component, or the probability is not between 0 and 1.
    pub fn quantile(&self, component: usize, probability: f64) -> Result<f64> {
        require(component < self.description.dimension(), "the component", "one of the state's")?;
        self.memory.cloud.quantile(component, &self.description.components[component], probability)
    }

    /// The separate hypotheses in the cloud, heaviest first, up to eight. It allocates.
    ///
    /// # Errors
    /// Memory is short.
    pub fn modes(&self) -> Result<Vec<Mode>> {
        self.memory.cloud.modes(&self.description.components)
    }

    /// The weighted particles.
    pub fn cloud(&self) -> &Cloud {
        &self.memory.cloud
    }

    /// The log-density of all observations so far. Its exponential is unbiased unless a gate,
    /// regularisation, tempering or recovery has acted.
    pub fn log_likelihood(&self) -> f64 {
        self.memory.progress.log_likelihood
    }

    /// The time in seconds.
    pub fn time(&self) -> f64 {
        self.memory.progress.time
    }

    /// False while an unknown start waits for its first locating observation.
    pub fn is_located(&self) -> bool {
        self.memory.progress.located
    }

    /// The model.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The state's components, in the order of estimates and particles.
    pub fn components(&self) -> &[Component] {
        &self.description.components
    }

    pub(super) fn key(&self, purpose: Purpose) -> Key {
        Key::new(self.settings.seed).with(self.memory.progress.changes).with(purpose as u64)
    }

    /// From now on, `lineage` leads back to the present particles.
    pub(crate) fn mark_lineage(&mut self) {
        self.lineage[0].clear();
        self.lineage[0].extend(0..self.settings.particles as u32);
        self.lineage[1].resize(self.settings.particles, 0);
    }

    pub(crate) fn lineage(&self) -> &[u32] {
        &self.lineage[0][..self.cloud().len()]
    }

    pub(crate) fn set_lineage(&mut self, lineage: &[u32]) {
        self.lineage[0].copy_from_slice(lineage);
    }

    pub(super) fn follow_lineage(&mut self, children: usize) {
        let [old, new] = &mut self.lineage;
        new.iter_mut()
            .zip(&self.ancestors[..children])
            .for_each(|(new, &parent)| *new = old[parent as usize]);
        core::mem::swap(old, new);
    }

    pub(crate) fn memory(&self) -> &Memory<M::Input, M::Observation> {
        &self.memory
    }

    /// Returns false, and does nothing, if the memory is another filter's.
    pub(crate) fn restore(&mut self, memory: &Memory<M::Input, M::Observation>) -> bool {
        let fits = self.memory.cloud.same_shape(&memory.cloud)
            && self.memory.window.same_shape(&memory.window)
            && self.memory.spreads.len() == memory.spreads.len();
        if fits {
            self.memory.clone_from(memory);
            self.forget_prediction();
        }
        fits
    }
}

impl<M: StateSpaceModel> ParticleFilter<M> {
    /// The mean state, circular for angles. Other components cost nothing to read.
    pub fn mean(&self) -> M::State {
        M::State::from_components(|index| {
            self.memory.cloud.mean(index, &self.description.components[index])
        })
    }
}
