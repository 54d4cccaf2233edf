//! Marginalised particles: each carries a Kalman filter for what is linear and Gaussian given its path.
//!
//! Schön, Gustafsson and Nordlund (2005), "Marginalized particle filters for mixed linear/nonlinear
//! state-space models". A sampled component that such states drive is drawn with them integrated out, and
//! they are then conditioned on it as on a reading. The result is again a model over columns, so the one
//! engine runs it. A model in Rust declares its linear part, and equations find their own.

pub(super) mod blocks;
mod declared;
mod gaussians;

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use crate::error::Result;
use crate::math::lanes::{Column, Draws};
use crate::model::{Description, Numbers, ResidualBlock, Scratch, Symbolic};

/// In a model that maps, these columns follow the components: the particle's number when the map last
/// looked, and the mean and covariance of the landmark at hand.
pub const MAP_COLUMNS: usize = 6;

/// What is left of a variance under this share is rounding error.
pub const SPENT: f64 = 1e-13;

/// Which components to marginalise.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// As many as can be, if it pays.
    All,
    Only(Vec<usize>),
}

impl Request {
    pub const NONE: Self = Self::Only(Vec::new());
}

pub struct Marginal {
    /// With the carried columns, and room for these programs as well as the model's own.
    pub description: Description,
    /// Whether nothing at all is sampled, so that one particle is the whole answer.
    pub is_gaussian: bool,
    /// The normals for the model's own transition, for taking a reading, and for drawing a plain state.
    pub plain_draws: usize,
    pub update_draws: usize,
    pub sampler_draws: usize,
    /// Those that a transition takes under a sound control. A stale one takes more.
    pub sound_draws: usize,
    pub programs: Box<dyn Programs>,
}

/// A model's own start or transition: states and noise in, and states out.
pub type Function<'a> = &'a dyn Fn(&[Column], &[Draws], &mut [Column], &mut Scratch);

/// A model's own sensor.
#[derive(Clone, Copy)]
pub struct Sensing<'a> {
    pub score: &'a dyn Fn(&[Column], &mut Column, &mut Scratch),
    pub residuals: &'a dyn Fn(&[Column], &mut ResidualBlock, &mut Scratch),
}

/// Kalman's equations for one model, over the columns of a block.
#[allow(unused_variables)]
pub trait Programs: Send + Sync {
    /// A transition, or with no states the start.
    fn advance(
        &self,
        plain: Function,
        step: Numbers,
        from: (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    );

    fn score(
        &self,
        plain: Sensing,
        reading: Numbers,
        states: &[Column],
        out: &mut Column,
        scratch: &mut Scratch,
    );

    /// Takes a reading into each particle's Gaussian.
    fn update(
        &self,
        plain: Sensing,
        reading: Numbers,
        from: (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    );

    /// Draws a plain state from each particle.
    fn sample(&self, states: &[Column], noise: &[Draws], out: &mut [Column], scratch: &mut Scratch);

    /// Whether a reading changes the particles as well as their weights.
    fn is_updated_by(&self, reading: Numbers) -> bool {
        true
    }

    /// Draws particles that explain a reading.
    fn locate(
        &self,
        reading: Numbers,
        lost: bool,
        prior: (&[Column], &[Draws]),
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
    }

    /// For a sensor that maps: the landmark's id, its surveyed x and y, and the doubt about those.
    fn landmark(&self, reading: Numbers) -> Option<[f64; 4]> {
        None
    }

    /// The residuals of a sensor that maps, whose noise includes each particle's own spread.
    fn residuals(
        &self,
        reading: Numbers,
        states: &[Column],
        out: &mut ResidualBlock,
        scratch: &mut Scratch,
    ) {
        out.count = 0;
    }

    /// Writes the sensor's x and y, the distance and its noise, and the direction and its noise.
    fn sight_line(
        &self,
        reading: Numbers,
        states: &[Column],
        out: &mut [Column; 6],
        scratch: &mut Scratch,
    ) {
    }
}

impl Marginal {
    /// Also returns why each component that is sampled has to be. `locates` says whether the filter may draw
    /// its cloud from a reading.
    pub(crate) fn new(
        plain: &Description,
        symbolic: Option<&dyn Symbolic>,
        request: &Request,
        locates: bool,
    ) -> Result<(Vec<Option<String>>, Option<Self>)> {
        if let Some(symbolic) = symbolic {
            return symbolic.marginalise(request, locates);
        }
        let marginal =
            plain.linear_part.as_ref().map(|part| declared::marginalise(plain, part, locates));
        Ok((vec![None; plain.dimension()], marginal.transpose()?))
    }

    pub(crate) fn motion_draws(&self, step: Numbers) -> usize {
        if step.is_stale() { self.description.draws } else { self.sound_draws }
    }
}
