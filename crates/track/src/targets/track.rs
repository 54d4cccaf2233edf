//! One possible target, and all that a tracker believes after a scan.

use motes_core::cloud::Estimate;

use super::belief::{Belief, History};
use super::health::Tally;

/// One track, as a [`TargetTracker`](super::TargetTracker) reports it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Target {
    /// From 1 up. It is never used again.
    pub id: u64,
    /// The probability that it is a real target.
    pub existence: f64,
    /// False for a tentative track, which is reported only on request.
    pub is_confirmed: bool,
    /// Its state, if it is real.
    pub estimate: Estimate,
    /// The id of its own that a detection gave it, if any did.
    pub label: Option<u64>,
    /// The likeliest detection of the latest scan to be its own, with the probability of that.
    pub detection: Option<(usize, f64)>,
}

/// All of a track but its belief.
#[derive(Clone, Copy, Default)]
pub(super) struct Standing {
    /// A digest of the detection that it was born from, which is the same after a rewind.
    pub(super) key: u64,
    pub(super) existence: f64,
    /// The probability that it is hidden, if it exists.
    pub(super) hidden: f64,
    /// The existence under which it is dropped.
    pub(super) floor: f64,
    pub(super) is_confirmed: bool,
    pub(super) label: Option<u64>,
    /// A bit for each of the first 64 sensors that last had it out of view.
    pub(super) unseen: u64,
    /// The detections that were expected of it since its last, for health.
    pub(super) awaited: f64,
    pub(super) detection: Option<(usize, f64)>,
    /// Its likeliest history when it was last surely detected, and its highest existence.
    pub(super) history: History,
    pub(super) peak: f64,
}

#[derive(Clone)]
pub(super) struct Track {
    pub(super) standing: Standing,
    pub(super) belief: Belief,
}

#[derive(Clone, Default)]
pub(super) struct Scene {
    /// The times of the first scan and of the latest.
    pub(super) span: Option<(i64, i64)>,
    pub(super) tracks: Vec<Track>,
    /// For each sensor, the targets that it can be expected not to have detected yet.
    pub(super) undetected: Vec<f64>,
    pub(super) tallies: Vec<Tally>,
    pub(super) cadence: crate::damage::Cadence,
    /// The tracks that there was no room for.
    pub(super) dropped: u64,
    pub(super) log_likelihood: f64,
}

/// What smoothing needs of the past.
#[derive(Default)]
pub(super) struct Memory {
    /// A history's last detection by its scan and its place there, and the history before that.
    pub(super) links: Vec<(History, usize, usize)>,
    pub(super) scans: usize,
    /// The confirmed tracks that have ended.
    pub(super) ended: Vec<Standing>,
}
