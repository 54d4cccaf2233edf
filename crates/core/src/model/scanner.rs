//! The capability of a model whose readings include a range finder's scans.

use core::fmt;

use crate::cloud::Estimate;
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
    #[doc(hidden)]
    pub view: View,
}

/// What a filter has made of a scan before it weighs any particle by it.
#[doc(hidden)]
#[derive(Clone, Copy, Default)]
pub struct View {
    /// The body's speed and its rate of turn during the sweep.
    pub rates: [f64; 2],
    /// A bit for each of the first beams that ends on something which the map lacks.
    pub hidden: [u64; 4],
    /// The shares of the beams that end on the map's obstacles, and that pass squarely through them.
    pub fitting: f64,
    pub through: f64,
    /// How many particles would share a search of the map.
    pub particles: usize,
}

impl View {
    /// People and furniture only shorten beams. From a wrong pose about as many are too long, and from the right one a few
    /// pass a door or a window.
    pub fn contradicts_the_pose(&self) -> bool {
        self.through > 0.15
    }

    pub fn archive(&mut self, archive: &mut crate::health::Archive) {
        archive.list("rates", &mut self.rates);
        for (word, bits) in self.hidden.iter_mut().enumerate() {
            archive.field(&alloc::format!("hidden.{word}"), bits);
        }
    }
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

    /// Puts each particle where the scan fits the map, facing anywhere unless `keeps_heading`.
    fn scatter(
        &self,
        scan: Scan,
        noise: &[Draws],
        keeps_heading: bool,
        len: usize,
        out: &mut [Column],
    );

    /// Whether no ray returned.
    fn is_blank(&self, scan: Scan) -> bool;

    /// A log-likelihood under this marks an outlier.
    fn least_plausible(&self, scan: Scan) -> f64;

    /// Holds the scan against the map from near an estimate, once that has `moved` this far and turned this much.
    fn view(&self, scan: Scan, estimate: &Estimate, moved: [f64; 2]) -> View;
}
