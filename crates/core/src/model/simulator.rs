//! One true state and its observations, drawn from the model that a filter would use.

use alloc::vec::Vec;
use core::fmt;

use crate::error::{Error, Result};
use crate::math::columns::Columns;
use crate::model::{Component, Description, Evidence, Model, Scratch, Step, wrap_angles};
use crate::random::{Generator, Key};

/// Draws a track and its readings from any model.
///
/// Faults are a few lines of the caller's loop: skip a reading for a dropout, change one for an
/// outlier, [`set`](Self::set) the state for a kidnapping, or filter with another model.
///
/// ```
/// use motes_core::{StateSpaceModel, model::Simulator};
///
/// /// A reading each second, from a model that has `sample_observation`.
/// fn readings<M>(model: M, seconds: usize) -> motes_core::Result<Vec<f64>>
/// where
///     M: StateSpaceModel<Input = (), Observation = f64>,
/// {
///     let mut truth = Simulator::new(model, 7)?;
///     (0..seconds).map(|_| truth.predict(1.0, &()).and_then(|()| truth.observe(&0.0))).collect()
/// }
/// ```
pub struct Simulator<M: Model> {
    model: M,
    description: Description,
    #[doc(hidden)]
    pub state: Columns<f64>,
    next: Columns<f64>,
    noise: Columns<f32>,
    #[doc(hidden)]
    pub scratch: Scratch,
    #[doc(hidden)]
    pub time: f64,
    /// One for the motion and one for each sensor, so that changing a sensor leaves the rest alone.
    generators: Vec<Generator>,
}

impl<M: Model> fmt::Debug for Simulator<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulator")
            .field("time", &self.time)
            .field("state", &self.state())
            .finish_non_exhaustive()
    }
}

impl<M: Model> Simulator<M> {
    /// Draws the first state, at time 0.
    ///
    /// # Errors
    /// The model is not valid, or that state is not finite.
    pub fn new(model: M, seed: u64) -> Result<Self> {
        let description = model.description();
        description.check()?;
        // The label keeps these draws apart from those of a filter with the same seed.
        let generators = (0..=description.sensors.len() as u64)
            .map(|stream| Key::new(seed).with(u64::MAX).with(stream).generator())
            .collect();
        let (state, next) =
            (Columns::new(description.dimension())?, Columns::new(description.dimension())?);
        let (noise, scratch) = (
            Columns::new(description.draws.max(description.start_draws))?,
            Scratch::new(&description)?,
        );
        let mut simulator =
            Self { model, description, state, next, noise, scratch, time: 0.0, generators };
        simulator.advance(None).map(|()| simulator)
    }

    /// Moves the state on by `dt` seconds under a control.
    ///
    /// # Errors
    /// The step is negative or not finite, or the new state is not finite.
    pub fn predict(&mut self, dt: f64, input: &M::Input) -> Result<()> {
        self.description.check_step(dt)?;
        self.model.check_input(input)?;
        if dt > 0.0 { self.advance(Some(&Step::new(self.time + dt, dt, input))) } else { Ok(()) }
    }

    #[doc(hidden)]
    pub fn advance(&mut self, step: Option<&Step<M::Input>>) -> Result<()> {
        self.noise.iter_mut().for_each(|column| column[0] = self.generators[0].normal() as f32);
        match step {
            Some(step) => self.model.transition_block(
                &self.state,
                step,
                &self.noise,
                &mut self.next,
                &mut self.scratch,
            ),
            None => self.model.initial_block(&self.noise, &mut self.next, &mut self.scratch),
        }
        wrap_angles(&self.description.components, &mut self.next, 1);
        if let Some(component) = self.next.iter().position(|column| !column[0].is_finite()) {
            return Err(self.scratch.explain(Error::InvalidState { particle: 0, component }));
        }
        core::mem::swap(&mut self.state, &mut self.next);
        self.time = step.map_or(self.time, |step| step.time);
        Ok(())
    }

    /// Draws a reading now, from the same sensor as `like` and with its other values.
    ///
    /// # Errors
    /// The model cannot draw observations of this kind, or draws one that is not finite.
    pub fn observe(&mut self, like: &M::Observation) -> Result<M::Observation> {
        let sensor = self.model.source(like)?;
        self.description.sensor(sensor)?;
        let like = Evidence::new(like, self.time);
        let drawn = self.model.draw_observation(
            &self.state,
            &like,
            &mut self.generators[1 + sensor],
            &mut self.scratch,
        );
        let drawn = drawn.ok_or(Error::Unsupported(
            "this sensor has only a density, and cannot draw a reading",
        ))?;
        let unusable = Error::InvalidArgument { name: "a drawn reading", requirement: "finite" };
        self.model
            .source(&drawn)
            .map(|_| drawn)
            .map_err(|_| self.scratch.misuse.take().unwrap_or(unusable))
    }

    /// The true state, in the order of the components.
    pub fn state(&self) -> Vec<f64> {
        self.state.iter().map(|column| column[0]).collect()
    }

    /// Changes one component of the true state.
    ///
    /// # Errors
    /// There is no such component, or the value is not finite.
    pub fn set(&mut self, component: usize, value: f64) -> Result<()> {
        crate::error::require(
            component < self.state.len() && value.is_finite(),
            "the new value",
            "finite, and for one of the state's components",
        )?;
        self.state[component][0] = self.description.components[component].wrap(value);
        Ok(())
    }

    /// The state's components.
    pub fn components(&self) -> &[Component] {
        &self.description.components
    }
}
