//! The block interface: all that the engine knows of a model.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use super::{Capabilities, Description, ResidualBlock, Step};
use crate::error::{Error, Result};
use crate::math::columns::Columns;
use crate::math::lanes::{Column, Draws};
use crate::random::Generator;

#[doc(hidden)]
pub trait Sealed {}

/// Working space for a model, owned by one thread.
#[derive(Debug)]
#[doc(hidden)]
pub struct Scratch {
    /// The particles in use in the block at hand.
    pub len: usize,
    pub registers: Columns<f64>,
    pub scalars: Vec<f64>,
    /// Set once a model has made a draw that is not a smooth function of its normals.
    pub hashed: bool,
    /// Why a model gave a NaN, if it knows.
    pub misuse: Option<Error>,
    pub(crate) spare: Option<Spare>,
}

/// Room to call a model in Rust at nearby points, for the slopes of its linear part.
#[derive(Debug)]
pub(crate) struct Spare {
    pub(crate) columns: Columns<f64>,
    pub(crate) noise: Columns<f32>,
    pub(crate) residuals: Box<ResidualBlock>,
}

impl Scratch {
    #[doc(hidden)]
    pub fn new(description: &Description) -> Result<Self> {
        let registers = Columns::new(description.registers)?;
        let spare = |columns| {
            let noise = Columns::new(description.draws.max(description.start_draws))?;
            Ok(Spare { columns: Columns::new(columns)?, noise, residuals: ResidualBlock::new() })
        };
        Ok(Self {
            spare: Some(description.spare_columns)
                .filter(|&columns| columns > 0)
                .map(spare)
                .transpose()?,
            len: 1,
            registers,
            scalars: vec![0.0; description.scalars],
            hashed: false,
            misuse: None,
        })
    }

    /// Puts the reason for a NaN, if there is one, in place of the error that it led to.
    pub fn explain(&mut self, error: Error) -> Error {
        let is_nan = matches!(error, Error::InvalidState { .. } | Error::InvalidScore { .. });
        self.misuse.take().filter(|_| is_nan).unwrap_or(error)
    }
}

/// An observation and its time in seconds.
#[doc(hidden)]
pub struct Evidence<'a, Observation> {
    pub observation: &'a Observation,
    pub time: f64,
    pub view: super::View,
}

impl<'a, Observation> Evidence<'a, Observation> {
    pub fn new(observation: &'a Observation, time: f64) -> Self {
        Self { observation, time, view: super::View::default() }
    }
}

/// Anything that a filter can run: every [`StateSpaceModel`](crate::model::StateSpaceModel), and the
/// `motes` crate's `EquationModel`. It cannot be implemented directly.
///
/// ```
/// // This takes a model in Rust or one of equations.
/// fn small<M: motes_core::model::Model>(model: M) -> motes_core::Result<motes_core::ParticleFilter<M>> {
///     motes_core::ParticleFilter::builder(model).particles(100).build()
/// }
/// ```
// Each block method works on the first `scratch.len` lanes of its columns.
pub trait Model: Sealed + Send + Sync {
    /// The control.
    type Input: Clone + Send + Sync;
    /// A reading.
    type Observation: Clone + Send + Sync;

    #[doc(hidden)]
    fn description(&self) -> Description;

    #[doc(hidden)]
    fn initial_block(&self, noise: &[Draws], out: &mut [Column], scratch: &mut Scratch);

    /// Angles may come out unwrapped.
    #[doc(hidden)]
    fn transition_block(
        &self,
        from: &[Column],
        step: &Step<Self::Input>,
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    );

    /// Returns false where there is no density.
    #[doc(hidden)]
    fn transition_density_block(
        &self,
        from: &[Column],
        to: &[Column],
        step: &Step<Self::Input>,
        out: &mut Column,
        scratch: &mut Scratch,
    ) -> bool;

    #[doc(hidden)]
    fn score_block(
        &self,
        states: &[Column],
        evidence: &Evidence<Self::Observation>,
        out: &mut Column,
        scratch: &mut Scratch,
    );

    #[doc(hidden)]
    fn residual_block(
        &self,
        states: &[Column],
        evidence: &Evidence<Self::Observation>,
        out: &mut ResidualBlock,
        scratch: &mut Scratch,
    );

    /// When `lost`, what the prior said of the start no longer holds.
    #[doc(hidden)]
    fn locate_block(
        &self,
        prior: &[Column],
        evidence: &Evidence<Self::Observation>,
        lost: bool,
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    );

    /// Draws for the state in lane 0.
    #[doc(hidden)]
    fn draw_observation(
        &self,
        state: &[Column],
        like: &Evidence<Self::Observation>,
        generator: &mut Generator,
        scratch: &mut Scratch,
    ) -> Option<Self::Observation>;

    /// The observation's sensor, or why it cannot be used.
    #[doc(hidden)]
    fn source(&self, observation: &Self::Observation) -> Result<usize>;

    /// Whether the observation holds all that `locate_block` needs.
    #[doc(hidden)]
    fn is_whole(&self, _observation: &Self::Observation) -> bool {
        true
    }

    /// Whether it has a value for every statement of its sensor.
    #[doc(hidden)]
    fn is_complete(&self, _observation: &Self::Observation) -> bool {
        true
    }

    /// What `locate_block` leaves unused of an observation, if anything; and a bit for each residual that it uses.
    #[doc(hidden)]
    fn remainder(&self, _observation: &Self::Observation) -> (Option<Self::Observation>, u64) {
        (None, u64::MAX)
    }

    /// A predictive log-likelihood under this marks an outlier, for sensors without residuals.
    #[doc(hidden)]
    fn least_plausible(&self, _observation: &Self::Observation) -> f64 {
        f64::NEG_INFINITY
    }

    #[doc(hidden)]
    fn offers(&self) -> Capabilities<'_, Self::Input, Self::Observation>;

    #[doc(hidden)]
    fn check_input(&self, _input: &Self::Input) -> Result<()> {
        Ok(())
    }

    /// Turns a cumulative control into the increment since `previous`.
    #[doc(hidden)]
    fn difference(&self, _previous: &Self::Input, _current: &mut Self::Input) {}

    /// Gives a control that has been deserialised its doubts, all zero.
    #[doc(hidden)]
    fn complete_control(&self, _input: &mut Self::Input) {}

    /// Values with room for any other, to fill stores that must not allocate later.
    #[doc(hidden)]
    fn blanks(&self) -> (Option<Self::Input>, Option<Self::Observation>) {
        (None, None)
    }
}
