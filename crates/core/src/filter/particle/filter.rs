//! The particle filter's public face.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use super::belief::Belief;
use super::binding::{Binding, Kept};
use super::blocks::{Motion, Observed, Slot};
use super::engine::{Engine, Measurement, with_model};
use super::plan::Plan;
use super::settings::Settings;
use super::workspace::Workspace;
use crate::cloud::{Cloud, Estimate, Moments};
use crate::digest::Digest;
use crate::error::Result;
use crate::filter::proposal::Proposal;
use crate::filter::report::{Gains, Report, Widening};
use crate::math::columns::{reusable, store};
use crate::model::{Component, Composition, Model, Scan, State, StateSpaceModel, Step, View};

reusable! {
    /// A belief, with the values of the model's own types that it refers to.
#[doc(hidden)]
    pub struct Memory<Input, Observation> {
        pub belief: Belief,
        pub kept: Kept<Input, Observation>,
    }
}

/// The last prediction, which a proposal does again once it knows the observation.
struct Prediction<M: Model> {
    before: Memory<M::Input, M::Observation>,
    /// Room for what is kept before a step, until that step is known to succeed.
    kept: Kept<M::Input, M::Observation>,
    /// None once anything else has changed the belief.
    motion: Option<Motion>,
    input: Option<M::Input>,
}

/// A sequential importance resampling filter.
///
/// Call [`predict`](Self::predict) as time passes and [`update`](Self::update) for each
/// observation, or [`step`](Self::step) for both at once. A call that fails leaves the filter as it
/// was. On one thread, none of them allocates. [`StateSpaceModel`] has an example.
pub struct ParticleFilter<M: Model> {
    model: M,
    proposal: Option<Arc<dyn Proposal<M>>>,
    pub(crate) plan: Plan,
    pub(crate) memory: Memory<M::Input, M::Observation>,
    workspace: Workspace,
    /// Kept only with a proposal.
    prediction: Option<Prediction<M>>,
    pub(crate) moments: Moments,
    pub(crate) estimate: Estimate,
    /// Plain particles drawn from marginalised ones, until the belief next changes.
    #[cfg(feature = "std")]
    pub(crate) drawn: std::sync::OnceLock<Option<Cloud>>,
    /// Steps that a tracker has yet to give it, and the particles after those once they have been asked for.
    pub(super) backlog: Composition,
    #[cfg(feature = "std")]
    pub(super) moved: std::sync::OnceLock<Option<Cloud>>,
}

/// The parts of a filter whose shape depends on what it marginalises.
type Parts<M> = (Plan, Workspace, Memory<<M as Model>::Input, <M as Model>::Observation>);

fn parts_for<M: Model>(model: &M, settings: Settings, has_proposal: bool) -> Result<Parts<M>> {
    let plan = Plan::new((model.description(), model.offers().symbolic), settings, has_proposal)?;
    let mut workspace = Workspace::new(&plan)?;
    let kept = &mut Kept { inputs: Vec::new(), observations: Vec::new(), views: Vec::new() };
    let binding = &mut Binding {
        model,
        proposal: None,
        input: None,
        observation: None,
        view: View::default(),
        kept,
    };
    let belief = with_model(&plan, binding, false, |model| {
        Engine { plan: &plan, workspace: &mut workspace }.first_belief(model)
    });
    let belief = belief.map_err(|error| workspace.explain(error))?;
    let (input, observation) = model.blanks();
    let mut kept = Kept {
        views: Vec::new(),
        inputs: vec![input; belief.moves.window.moves.slots],
        observations: vec![observation; belief.moves.window.reads.slots],
    };
    kept.views.resize(kept.observations.len(), View::default());
    Ok((plan, workspace, Memory { belief, kept }))
}

impl<M: Model> fmt::Debug for ParticleFilter<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParticleFilter")
            .field("settings", &self.plan.asked)
            .field("time", &self.time())
            .field("ess", &self.memory.belief.cloud.ess())
            .field("log_likelihood", &self.log_likelihood())
            .finish_non_exhaustive()
    }
}

impl<M: Model> ParticleFilter<M> {
    pub(crate) fn new(
        model: M,
        settings: Settings,
        proposal: Option<Arc<dyn Proposal<M>>>,
    ) -> Result<Self> {
        let (plan, workspace, memory) = parts_for(&model, settings, proposal.is_some())?;
        let (dimension, input) = (plan.description.dimension(), model.blanks().0);
        Ok(Self {
            prediction: proposal.is_some().then(|| Prediction {
                before: memory.clone(),
                kept: memory.kept.clone(),
                motion: None,
                input,
            }),
            moments: Moments::new(dimension)?.with_quantiles(&plan.settings.quantiles),
            estimate: Estimate::of(&plan.description.components),
            #[cfg(feature = "std")]
            drawn: Default::default(),
            backlog: Composition::default(),
            #[cfg(feature = "std")]
            moved: Default::default(),

            model,
            proposal,
            plan,
            memory,
            workspace,
        })
    }

    /// Lends out the engine, the belief, and the model bound to these values.
    fn parts<'a>(
        &'a mut self,
        step: Option<&Step<'a, M::Input>>,
        observation: Option<&'a M::Observation>,
    ) -> (Engine<'a>, &'a mut Belief, Binding<'a, M>) {
        let Self { model, proposal, plan, memory: Memory { belief, kept }, workspace, .. } = self;
        let input = step.map(|step| step.input);
        let binding = Binding {
            model,
            proposal: proposal.as_deref(),
            input,
            observation,
            view: View::default(),
            kept,
        };
        (Engine { plan, workspace }, belief, binding)
    }

    /// For a model with a laser: the body's rates as of this step, and what the reading shows if it is a scan.
    pub(crate) fn view(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: Option<&M::Observation>,
        estimate: Option<&Estimate>,
    ) -> ([f64; 2], Option<View>) {
        let mut rates = self.memory.belief.rates;
        if !self.plan.description.has_laser() {
            return (rates, None);
        }
        let mut moved = [0.0; 2];
        if let Some(step) = step.filter(|step| step.dt > 0.0 && self.model.offers().has_odometer())
        {
            moved = self.model.offers().travel(step);
            rates = moved.map(|part| part / step.dt);
        }
        let Some(observation) =
            observation.filter(|observation| self.model.offers().scan(observation).is_some())
        else {
            return (rates, None);
        };
        if estimate.is_none() {
            self.spreads();
        }
        let view = View {
            rates,
            fitting: 1.0,
            particles: self.plan.settings.particles,
            ..View::default()
        };
        let scan = self.model.offers().scan(observation).filter(|_| self.is_located());
        (
            rates,
            Some(scan.map_or(view, |scan| {
                scan.finder.view(Scan { view, ..scan }, estimate.unwrap_or(&self.estimate), moved)
            })),
        )
    }

    /// Everything that `predict`, `update` and `step` do. `accepts` sees the belief as it still is, and the report.
    fn take(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: Option<&M::Observation>,
        accepts: &mut dyn FnMut(&Belief, &Report) -> bool,
    ) -> Result<Report> {
        if let Some(step) = step {
            self.plan.description.check_step(step.dt)?;
            self.model.check_input(step.input)?;
        }
        let time = step.map_or(self.time(), |step| step.time);
        let (rates, view) = self.view(step, observation, None);
        let measure = |observation| {
            let sensor = self.model.source(observation)?;
            let least_plausible = match self.model.offers().scan(observation) {
                Some(scan) => {
                    scan.finder.least_plausible(Scan { view: view.unwrap_or_default(), ..scan })
                }
                None => self.model.least_plausible(observation),
            };
            let observed = Observed { time, observation: Slot::Given };
            Ok(Measurement {
                observed,
                sensor,
                is_whole: self.model.is_whole(observation),
                least_plausible,
                view,
            })
        };
        let measurement = observation.map(measure).transpose()?;
        let motion = step.filter(|step| step.dt > 0.0).map(motion);
        if motion.is_none() && measurement.is_none() {
            return Ok(Report::default());
        }
        let (mut engine, belief, mut binding) = self.parts(step, observation);
        binding.view = view.unwrap_or_default();
        let changes = belief.changes;
        let report = engine.run(belief, &mut binding, (motion, measurement), accepts)?;
        if belief.changes != changes {
            belief.rates = rates;
            self.forget_prediction();
        }
        Ok(report)
    }

    pub(crate) fn advance(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: Option<&M::Observation>,
    ) -> Result<Report> {
        self.take(step, observation, &mut |_, _| true)
    }

    /// As `advance`, but the belief changes only if `accepts` says so of the scored report.
    pub(crate) fn advance_if(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: &M::Observation,
        accepts: &mut dyn FnMut(&Report) -> bool,
    ) -> Result<Report> {
        self.take(step, Some(observation), &mut |_, report| accepts(report))
    }

    pub(crate) fn widen(&mut self, widening: Widening) -> Result<()> {
        self.estimate();
        #[cfg(feature = "std")]
        self.drawn.take();
        let velocities = &self.plan.description.open_velocities;
        let factor = widening.factor(&self.estimate, velocities);
        self.memory.belief.widen(velocities, factor, widening)
    }

    /// Moves the state on by `dt` seconds under a control. A step of zero does nothing.
    ///
    /// # Errors
    /// The step is negative or not finite, or the model produces a state that is not finite.
    pub fn predict(&mut self, dt: f64, input: &M::Input) -> Result<()> {
        let step = Step::new(self.time() + dt, dt, input);
        let Some(mut prediction) = self.prediction.take_if(|_| dt > 0.0) else {
            return self.advance(Some(&step), None).map(drop);
        };
        // The belief is saved only once the step has succeeded, so that a failure leaves the last prediction for `update` to redo.
        prediction.kept.clone_from(&self.memory.kept);
        let outcome = self.take(Some(&step), None, &mut |belief, _| {
            prediction.before.belief.clone_from(belief);
            true
        });
        if outcome.is_ok() {
            core::mem::swap(&mut prediction.before.kept, &mut prediction.kept);
            prediction.motion = Some(motion(&step));
            store(&mut prediction.input, input);
        }
        self.prediction = Some(prediction);
        outcome.map(drop)
    }

    /// Weighs the particles by an observation made now.
    ///
    /// # Errors
    /// A particle's log-density is NaN. An observation that no particle explains is not an error,
    /// but an [`Outcome`](crate::filter::Outcome).
    pub fn update(&mut self, observation: &M::Observation) -> Result<Report> {
        let Some(mut prediction) =
            self.prediction.take_if(|prediction| prediction.motion.is_some())
        else {
            return self.advance(None, Some(observation));
        };
        core::mem::swap(&mut prediction.before, &mut self.memory);
        let step = prediction.motion.zip(prediction.input.as_ref());
        let step =
            step.map(|(Motion { time, dt, share, .. }, input)| Step { time, dt, share, input });
        let outcome = self.advance(step.as_ref(), Some(observation));
        match outcome {
            Ok(_) => prediction.motion = None,
            Err(_) => core::mem::swap(&mut prediction.before, &mut self.memory),
        }
        self.prediction = Some(prediction);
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
        let (mut engine, belief, mut binding) = self.parts(None, None);
        with_model(engine.plan, &mut binding, false, |model| engine.refresh(belief, model, true))?;
        self.forget_prediction();
        Ok(())
    }

    #[doc(hidden)]
    pub fn reset(&mut self, placement: &crate::filter::Placement) -> Result<()> {
        let (mut engine, belief, _) = self.parts(None, None);
        engine.reset(belief, placement).map(|()| self.forget_prediction())
    }

    /// Draws the first cloud again, with each particle's first noise as given.
    #[doc(hidden)]
    pub fn start_from(&mut self, noise: &[Vec<f64>]) -> Result<()> {
        let (mut engine, belief, mut binding) = self.parts(None, None);
        with_model(engine.plan, &mut binding, false, |model| {
            engine.draw_from_prior(belief, model, noise)
        })?;
        engine.begin_again(belief);
        self.forget_prediction();
        Ok(())
    }

    #[doc(hidden)]
    pub fn relocalise(&mut self) -> Result<()> {
        let (engine, belief, _) = self.parts(None, None);
        engine.relocalise(belief)
    }

    /// Call when the belief has changed.
    fn forget_prediction(&mut self) {
        #[cfg(feature = "std")]
        drop((self.drawn.take(), self.moved.take()));
        if let Some(prediction) = &mut self.prediction {
            prediction.motion = None;
        }
    }

    /// The log-density of all observations so far. Its exponential is unbiased unless a gate,
    /// regularisation, tempering or recovery has acted.
    pub fn log_likelihood(&self) -> f64 {
        self.memory.belief.log_likelihood
    }

    /// The time in seconds.
    pub fn time(&self) -> f64 {
        self.memory.belief.time + self.backlog.seconds
    }

    /// False while an unknown start waits for its first locating observation.
    pub fn is_located(&self) -> bool {
        self.memory.belief.recovery.located
    }

    /// The model.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The state's components, in the order of estimates and particles.
    pub fn components(&self) -> &[Component] {
        &self.plan.description.components
    }

    #[doc(hidden)]
    pub fn asked(&self) -> &Settings {
        &self.plan.asked
    }

    /// The most sampled components that are weighed together.
    #[doc(hidden)]
    pub fn widest_group(&self) -> usize {
        let description = &self.plan.description;
        let sampled = (0..description.dimension())
            .filter(|&component| !description.is_marginalised(component))
            .count();
        self.plan
            .factors
            .iter()
            .flat_map(|factors| factors.groups())
            .map(Vec::len)
            .max()
            .unwrap_or(sampled)
    }

    /// Tells one layout of the particles from another. It is zero for plain ones.
    #[doc(hidden)]
    pub fn layout(&self) -> u64 {
        let entry = |digest: Digest, &(row, column, slot): &(usize, usize, crate::model::Slot)| {
            digest.bytes([
                row as u8,
                column as u8,
                u8::from(matches!(slot, crate::model::Slot::Shared(_))),
            ])
        };
        self.plan
            .description
            .carried
            .as_ref()
            .map_or(0, |carried| carried.entries.iter().fold(Digest::EMPTY, entry).0)
    }

    /// Starts again, as plain particles or as its settings ask.
    #[doc(hidden)]
    pub fn reshape(&mut self, is_plain: bool) -> Result<()> {
        let (asked, mut settings) = (self.plan.asked.clone(), self.plan.asked.clone());
        if is_plain {
            settings.sample_all();
        }
        (self.plan, self.workspace, self.memory) =
            parts_for(&self.model, settings, self.proposal.is_some())?;
        self.plan.asked = asked;
        self.forget_prediction();
        Ok(())
    }

    /// Goes on from these particles at this time. There must be as many as it was built with.
    #[doc(hidden)]
    pub fn replace_cloud(&mut self, cloud: &Cloud, time: f64) {
        let belief = &mut self.memory.belief;
        belief.cloud.clone_from(cloud);
        belief.moves.window.clear();
        belief.recovery.begin_again();
        belief.time = time;
    }

    /// For the latest report with residuals.
    pub(crate) fn gains(&self) -> &[Gains] {
        &self.workspace.probe.gains
    }

    /// From now on, `lineage` leads back to the present particles.
    #[doc(hidden)]
    pub fn mark_lineage(&mut self) {
        self.workspace.ancestry.mark_lineage();
    }

    #[doc(hidden)]
    pub fn lineage(&self) -> &[u32] {
        &self.workspace.ancestry.lineage[..self.own_cloud().len()]
    }

    pub(crate) fn set_lineage(&mut self, lineage: &[u32]) {
        self.workspace.ancestry.lineage.copy_from_slice(lineage);
    }

    pub(crate) fn memory(&self) -> &Memory<M::Input, M::Observation> {
        &self.memory
    }

    /// Returns false, and does nothing, if the memory is another filter's.
    pub(crate) fn restore(&mut self, memory: &Memory<M::Input, M::Observation>) -> bool {
        let fits = self.memory.belief.same_shape(&memory.belief);
        if fits {
            self.memory.clone_from(memory);
            // A stored cloud does not say what it carries.
            self.memory.belief.cloud.carried.clone_from(&self.plan.description.carried);
            self.forget_prediction();
        }
        fits
    }
}

fn motion<Input>(step: &Step<Input>) -> Motion {
    Motion { time: step.time, dt: step.dt, share: step.share, input: Slot::Given }
}

impl<M: StateSpaceModel> ParticleFilter<M> {
    /// The mean state, circular for angles. Other components cost nothing to read.
    pub fn mean(&self) -> M::State {
        let (cloud, components) = (&self.memory.belief.cloud, &self.plan.description.components);
        M::State::from_components(|index| {
            match crate::model::groups::rotations(components)
                .find(|first| (*first..first + 3).contains(&index))
            {
                Some(first) => cloud.mean_rotation(first, None)[index - first],
                None => cloud.mean(index, &components[index]),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::Rejuvenation;
    use crate::model::testing::Walk;

    #[test]
    fn beliefs_that_share_a_workspace_and_are_scored_in_vain_end_as_if_alone() {
        let filter = || {
            let builder =
                ParticleFilter::builder(Walk { first_sd: 1.0, noise: 0.1 }).particles(600);
            builder.rejuvenation(Rejuvenation::in_noise_space(2)).build().unwrap()
        };
        let (mut shared, mut alone) = (filter(), [filter(), filter()]);
        let mut memories = [shared.memory.clone(), shared.memory.clone()];
        for second in 1..=8 {
            for (index, pace) in [0.5, -0.3].into_iter().enumerate() {
                let (step, reading) =
                    (Step::new(f64::from(second), 1.0, &()), pace * f64::from(second));
                core::mem::swap(&mut shared.memory, &mut memories[index]);
                shared.advance_if(Some(&step), &0.7, &mut |_| false).unwrap();
                let report = shared.advance(Some(&step), Some(&reading));
                assert_eq!(report, alone[index].step(1.0, &(), &reading));
                assert_eq!(shared.estimate(), alone[index].estimate());
                core::mem::swap(&mut shared.memory, &mut memories[index]);
            }
        }
    }
}
