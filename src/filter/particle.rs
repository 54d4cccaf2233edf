//! The particle filter's public face.

use alloc::{sync::Arc, vec, vec::Vec};

use super::atlas::Chart;
use super::belief::Belief;
use super::binding::{Binding, Kept};
use super::blocks::{Blocks, Motion, Observed, Slot};
use super::candidates::Proposing;
use super::engine::{Change, Engine, Measurement};
use super::marginal::Marginalised;
use super::plan::Plan;
use super::proposal::Proposal;
use super::report::{Gains, Report, Widening};
use super::settings::Settings;
use super::workspace::Workspace;
#[cfg(feature = "std")]
use crate::cloud::Cloud;
use crate::cloud::{Estimate, Moments};
#[cfg(feature = "scenario")]
use crate::digest::Digest;
use crate::equations::as_equations;
use crate::error::Result;
use crate::math::columns::{reusable, store};
use crate::model::{Component, Model, State, StateSpaceModel, Step};

reusable! {
    /// A belief, with the values of the model's own types that it refers to.
    pub(crate) struct Memory<Input, Observation> {
        pub(crate) belief: Belief,
        pub(crate) kept: Kept<Input, Observation>,
    }
}

/// The last prediction, which a proposal does again once it knows the observation.
struct Prediction<M: Model> {
    before: Memory<M::Input, M::Observation>,
    /// None once anything else has changed the belief.
    motion: Option<Motion>,
    input: Option<M::Input>,
}

/// A sequential importance resampling filter.
///
/// Call [`predict`](Self::predict) as time passes and [`update`](Self::update) for each
/// observation, or [`step`](Self::step) for both at once. A call that fails leaves the filter as it
/// was. On one thread, none of them allocates. [`StateSpaceModel`] has an example.
///
/// ```
/// # let model = motes::Scenario::open("scenarios/nile.toml")?.tracker()?.tracker().model().clone();
/// let reading = model.reading("gauge", &[("volume", 1120.0)])?;
/// let mut filter = motes::ParticleFilter::builder(model).build()?;
/// filter.update(&reading)?;
/// assert!((filter.estimate().mean()[0] - 1120.0).abs() < filter.estimate().sd(0));
/// # Ok::<(), motes::Error>(())
/// ```
pub struct ParticleFilter<M: Model> {
    model: M,
    proposal: Option<Arc<dyn Proposal<M>>>,
    pub(super) plan: Plan,
    pub(super) memory: Memory<M::Input, M::Observation>,
    workspace: Workspace,
    /// Kept only with a proposal.
    prediction: Option<Prediction<M>>,
    pub(super) moments: Moments,
    pub(super) estimate: Estimate,
    /// Plain particles drawn from marginalised ones, until the belief next changes.
    #[cfg(feature = "std")]
    pub(super) drawn: std::sync::OnceLock<Option<Cloud>>,
    /// The landmark of the reading that was last scored.
    sighted: Option<Chart>,
}

/// The parts of a filter whose shape depends on what it marginalises.
type Parts<M> = (Plan, Workspace, Memory<<M as Model>::Input, <M as Model>::Observation>);

fn parts_for<M: Model>(model: &M, settings: Settings, has_proposal: bool) -> Result<Parts<M>> {
    let plan = Plan::new((model.description(), as_equations(model)), settings, has_proposal)?;
    let mut workspace = Workspace::new(&plan)?;
    let kept = &mut Kept { inputs: Vec::new(), observations: Vec::new() };
    let binding = &mut Binding { model, proposal: None, input: None, observation: None, kept };
    let belief = with_model(&plan, binding, false, |model| {
        Engine { plan: &plan, workspace: &mut workspace }.first_belief(model)
    });
    let belief = belief.map_err(|error| workspace.explain(error))?;
    let (input, observation) = model.blanks();
    let kept = Kept {
        inputs: vec![input; belief.moves.window.moves.slots],
        observations: vec![observation; belief.moves.window.reads.slots],
    };
    Ok((plan, workspace, Memory { belief, kept }))
}

/// Hands the engine's work the model that it is to run.
fn with_model<T>(
    plan: &Plan,
    binding: &mut dyn Proposing,
    is_glimpse: bool,
    work: impl FnOnce(&mut dyn Proposing) -> T,
) -> T {
    match &plan.marginal {
        Some(marginal) => work(&mut Marginalised { plain: binding, marginal, is_glimpse }),
        None => work(binding),
    }
}

impl<M: Model> ParticleFilter<M> {
    pub(super) fn new(
        model: M,
        settings: Settings,
        proposal: Option<Arc<dyn Proposal<M>>>,
    ) -> Result<Self> {
        let (plan, workspace, memory) = parts_for(&model, settings, proposal.is_some())?;
        let (dimension, input) = (plan.description.dimension(), model.blanks().0);
        Ok(Self {
            prediction: proposal.is_some().then(|| Prediction {
                before: memory.clone(),
                motion: None,
                input,
            }),
            moments: Moments::new(dimension)?.with_quantiles(&plan.settings.quantiles),
            estimate: Estimate::new(dimension),
            #[cfg(feature = "std")]
            drawn: Default::default(),
            sighted: None,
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
        let binding = Binding { model, proposal: proposal.as_deref(), input, observation, kept };
        (Engine { plan, workspace }, belief, binding)
    }

    fn score(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: Option<&M::Observation>,
    ) -> Result<Change> {
        if let Some(step) = step {
            self.plan.description.check_step(step.dt)?;
            self.model.check_input(step.input)?;
        }
        let time = step.map_or(self.time(), |step| step.time);
        let measure = |observation| {
            Ok(Measurement {
                observed: Observed { time, observation: Slot::Given },
                sensor: self.model.source(observation)?,
                is_whole: self.model.is_whole(observation),
                least_plausible: self.model.least_plausible(observation),
            })
        };
        let measurement = observation.map(measure).transpose()?;
        let (mut engine, belief, mut binding) = self.parts(step, observation);
        let (plan, motion) = (engine.plan, step.filter(|step| step.dt > 0.0).map(motion));
        engine.workspace.workers.all.iter_mut().for_each(|worker| worker.scratch.misuse = None);
        let landmark = plan
            .marginal
            .as_ref()
            .zip(measurement)
            .and_then(|(own, reading)| own.landmark(binding.reading_numbers(reading.observed)));
        let sighted =
            landmark.and_then(|landmark| belief.fetch(plan.description.dimension(), landmark));
        let is_glimpse =
            landmark.is_some() && sighted.as_ref().is_none_or(|chart| chart.pending.is_some());
        let change = with_model(plan, &mut binding, is_glimpse, |model| {
            engine.score(belief, model, motion, measurement)
        });
        let mut change = change.map_err(|error| engine.workspace.explain(error));
        self.sighted = sighted;
        if let (Ok(change), Some(observation)) = (&mut change, observation)
            && change.report.is_some_and(|report| report.log_likelihood < change.least_plausible)
        {
            // Something in the way only shortens beams. From a wrong pose, many would pass through walls.
            let shares = self
                .workspace
                .spare
                .likeliest()
                .and_then(|own| self.model.beam_shares(observation, own));
            change.is_obstructed =
                shares.is_some_and(|[fitting, through, _]| fitting >= 0.15 && through <= 0.1);
        }
        change
    }

    fn commit(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: Option<&M::Observation>,
        change: Change,
    ) -> Report {
        let sighted = self.sighted.take();
        let (mut engine, belief, mut binding) = self.parts(step, observation);
        let (plan, changes) = (engine.plan, belief.changes);
        let observed =
            Observed { time: step.map_or(belief.time, |step| step.time), observation: Slot::Given };
        let mapping = plan.marginal.as_ref().filter(|own| {
            observation.is_some() && own.landmark(binding.reading_numbers(observed)).is_some()
        });
        let is_glimpse =
            mapping.is_some() && sighted.as_ref().is_none_or(|chart| chart.pending.is_some());
        let report = with_model(plan, &mut binding, is_glimpse, |model| {
            engine.commit(belief, model, change)
        });
        if let Some(marginal) = mapping {
            belief.file(
                (marginal, binding.reading_numbers(observed)),
                sighted,
                &report,
                &mut engine.workspace.workers.all[0].scratch,
            );
        }
        if belief.changes != changes {
            self.forget_prediction();
        }
        report
    }

    /// Everything that `predict`, `update` and `step` do.
    pub(crate) fn advance(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: Option<&M::Observation>,
    ) -> Result<Report> {
        let change = self.score(step, observation)?;
        Ok(self.commit(step, observation, change))
    }

    /// As `advance`, but the belief changes only if `accepts` says so of the scored report.
    pub(crate) fn advance_if(
        &mut self,
        step: Option<&Step<M::Input>>,
        observation: &M::Observation,
        accepts: &mut dyn FnMut(&Report) -> bool,
    ) -> Result<Report> {
        let change = self.score(step, Some(observation))?;
        match &change.report {
            Some(report) if !accepts(report) => Ok(*report),
            _ => Ok(self.commit(step, Some(observation), change)),
        }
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
        let change = self.score(Some(&step), None)?;
        // This is saved only now, so that a failure leaves the last prediction for `update` to redo.
        if let Some(prediction) = self.prediction.as_mut().filter(|_| dt > 0.0) {
            prediction.before.clone_from(&self.memory);
        }
        self.commit(Some(&step), None, change);
        if let Some(prediction) = self.prediction.as_mut().filter(|_| dt > 0.0) {
            prediction.motion = Some(motion(&step));
            store(&mut prediction.input, input);
        }
        Ok(())
    }

    /// Weighs the particles by an observation made now.
    ///
    /// # Errors
    /// A particle's log-density is NaN. An observation that no particle explains is not an error,
    /// but an [`Outcome`](crate::Outcome).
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

    pub(crate) fn reset(&mut self, placement: &super::Placement) -> Result<()> {
        let (mut engine, belief, _) = self.parts(None, None);
        engine.reset(belief, placement).map(|()| self.forget_prediction())
    }

    pub(crate) fn relocalise(&mut self) -> Result<()> {
        let (engine, belief, _) = self.parts(None, None);
        engine.relocalise(belief)
    }

    /// Call when the belief has changed.
    fn forget_prediction(&mut self) {
        #[cfg(feature = "std")]
        self.drawn.take();
        self.prediction.iter_mut().for_each(|prediction| prediction.motion = None);
    }

    /// The log-density of all observations so far. Its exponential is unbiased unless a gate,
    /// regularisation, tempering or recovery has acted.
    pub fn log_likelihood(&self) -> f64 {
        self.memory.belief.log_likelihood
    }

    /// The time in seconds.
    pub fn time(&self) -> f64 {
        self.memory.belief.time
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

    pub(crate) fn asked(&self) -> &Settings {
        &self.plan.asked
    }

    /// Tells one layout of the particles from another. It is zero for plain ones.
    #[cfg(feature = "scenario")]
    pub(crate) fn layout(&self) -> u64 {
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
    pub(crate) fn reshape(&mut self, is_plain: bool) -> Result<()> {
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
    #[cfg(feature = "scenario")]
    pub(crate) fn replace_cloud(&mut self, cloud: &Cloud, time: f64) {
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
    pub(crate) fn mark_lineage(&mut self) {
        self.workspace.ancestry.mark_lineage();
    }

    pub(crate) fn lineage(&self) -> &[u32] {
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
    use crate::{EquationModel, Rejuvenation};

    fn filter() -> ParticleFilter<EquationModel> {
        let model = EquationModel::builder()
            .set("initial.level", "normal(0, 1)")
            .set("motion.equations", "level = normal(level, sqrt(dt))")
            .set("sensors.gauge.equations", "depth ~ normal(level, 0.1)");
        let builder = ParticleFilter::builder(model.build().unwrap()).particles(600);
        builder.rejuvenation(Rejuvenation::in_noise_space(2)).build().unwrap()
    }

    #[test]
    fn beliefs_that_share_a_workspace_and_are_scored_in_vain_end_as_if_alone() {
        let mut shared = filter();
        let model = shared.model.clone();
        let control = model.control(&[]).unwrap();
        let reading = |depth: f64| model.reading("gauge", &[("depth", depth)]).unwrap();
        let mut memories = [shared.memory.clone(), shared.memory.clone()];
        let mut alone = [filter(), filter()];
        for second in 1..=8 {
            for (index, pace) in [0.5, -0.3].into_iter().enumerate() {
                let step = Step::new(f64::from(second), 1.0, &control);
                let own = reading(pace * f64::from(second));
                core::mem::swap(&mut shared.memory, &mut memories[index]);
                drop(shared.score(Some(&step), Some(&reading(0.7))).unwrap());
                let report = shared.advance(Some(&step), Some(&own));
                assert_eq!(report, alone[index].step(1.0, &control, &own));
                assert_eq!(shared.estimate(), alone[index].estimate());
                core::mem::swap(&mut shared.memory, &mut memories[index]);
            }
        }
    }
}
