//! The capability of a model whose readings include a range finder's scans.

use core::fmt;

use crate::cloud::Particle;
use crate::math::lanes::{Column, Draws};

/// Says which of a model's readings are scans.
///
/// A scan is weighed by its own laser, on whole vectors of particles, and never reaches
/// [`observation_log_density`](super::StateSpaceModel::observation_log_density). Its sensor has to say that it
/// [`scans`](super::SensorInfo::scans). The `motes` crate's `equations::Laser` makes them, and has an example.
pub trait Scanner<Observation> {
    /// None for a reading of any other sensor.
    fn scan<'a>(&'a self, observation: &'a Observation) -> Option<Scan<'a>>;
}

/// The ranges of one sweep, with the laser that measured them.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    #[doc(hidden)]
    pub finder: &'a dyn RangeFinder,
    #[doc(hidden)]
    pub ranges: &'a [f64],
    /// The first angle, the step between rays, and the least and greatest range, unless they are the laser's own.
    #[doc(hidden)]
    pub geometry: Option<[f64; 4]>,
}

impl fmt::Debug for Scan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("ranges", &self.ranges).finish_non_exhaustive()
    }
}

/// The normals that [`RangeFinder::scatter`] takes.
#[doc(hidden)]
pub const SCATTER_DRAWS: usize = 4;

/// A range finder with its map. It knows which components hold the pose.
#[doc(hidden)]
pub trait RangeFinder {
    /// Whether a state of this many components holds its pose.
    fn fits(&self, dimension: usize) -> bool;

    /// Writes the scan's log-likelihood for the first `len` particles of a block.
    fn score(&self, scan: Scan, states: &[Column], len: usize, out: &mut Column);

    /// Puts each particle anywhere in free space, facing anywhere unless `keeps_heading`.
    fn scatter(&self, noise: &[Draws], keeps_heading: bool, len: usize, out: &mut [Column]);

    /// Whether no ray returned.
    fn is_blank(&self, scan: Scan) -> bool;

    /// A log-likelihood under this marks an outlier.
    fn least_plausible(&self, scan: Scan) -> f64;

    /// Whether something in the way, and not a wrong pose, is why the scan fits this state badly.
    fn is_obstructed(&self, scan: Scan, state: Particle) -> bool;

    /// The share of the beams that pass squarely through the map's obstacles, from this state.
    fn through_walls(&self, scan: Scan, state: Particle) -> Option<f64>;
}
