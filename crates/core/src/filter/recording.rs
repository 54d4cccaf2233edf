//! A whole log, as the steps and observations that a filter takes.

use alloc::vec;
use alloc::vec::Vec;

use crate::error::Result;
use crate::filter::Widening;
use crate::model::Step;

/// A step, and the observations at its end.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Stage<Input, Observation> {
    pub time: f64,
    /// The length, share and control. The first stage has none.
    pub motion: Option<(f64, f64, Input)>,
    pub observations: Vec<Observation>,
    /// Done before the step.
    pub widening: Option<Widening>,
}

impl<Input, Observation> Stage<Input, Observation> {
    #[doc(hidden)]
    pub fn step(&self) -> Option<Step<'_, Input>> {
        self.motion.as_ref().map(|(dt, share, input)| Step {
            dt: *dt,
            time: self.time,
            input,
            share: *share,
        })
    }
}

/// The stages of a log, which need not all be in memory. They are asked for in runs, forwards or backwards.
#[doc(hidden)]
pub trait Stages<Input, Observation> {
    fn count(&self) -> usize;

    fn at(&mut self, index: usize) -> Result<&Stage<Input, Observation>>;
}

impl<Input, Observation> Stages<Input, Observation> for &[Stage<Input, Observation>] {
    fn count(&self) -> usize {
        self.len()
    }

    fn at(&mut self, index: usize) -> Result<&Stage<Input, Observation>> {
        Ok(&self[index])
    }
}

/// A log for smoothing and fitting, written down with a filter's verbs.
///
/// It has a stage for its start and one more for each prediction. Results have an entry for each.
#[derive(Clone, Debug)]
pub struct Recording<Input, Observation> {
    #[doc(hidden)]
    pub stages: Vec<Stage<Input, Observation>>,
}

impl<Input, Observation> Recording<Input, Observation> {
    /// Begins at this time in seconds.
    pub fn new(start: f64) -> Self {
        Self {
            stages: vec![Stage {
                time: start,
                motion: None,
                observations: Vec::new(),
                widening: None,
            }],
        }
    }

    #[doc(hidden)]
    pub fn start(&self) -> f64 {
        self.stages[0].time
    }

    #[cfg(feature = "std")]
    #[doc(hidden)]
    pub fn end(&self) -> f64 {
        self.stages[self.stages.len() - 1].time
    }

    /// Adds a step of `dt` seconds under a control. A step of zero adds nothing.
    pub fn predict(&mut self, dt: f64, input: Input) {
        self.push(self.stages[self.stages.len() - 1].time + dt, dt, 1.0, input);
    }

    #[doc(hidden)]
    pub fn push(&mut self, time: f64, dt: f64, share: f64, input: Input) {
        if dt != 0.0 {
            self.stages.push(Stage {
                time,
                motion: Some((dt, share, input)),
                observations: Vec::new(),
                widening: None,
            });
        }
    }

    /// Adds an observation at the end of the last step.
    pub fn update(&mut self, observation: Observation) {
        let last = self.stages.len() - 1;
        self.stages[last].observations.push(observation);
    }
}
