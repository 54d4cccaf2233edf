//! How often a source usually speaks, and so how long a silence is too long.

use crate::health::Archive;
use crate::math::seconds;

/// No silence is judged until this many intervals have been seen.
const FEWEST: u64 = 8;
/// The number of intervals that the mean remembers.
const MEMORY: u64 = 200;
/// If rows came at random, one silence in 22,000 would be this many times the mean.
const TIMES_THE_MEAN: f64 = 10.0;
/// A source that comes in bursts is judged by the silences between them.
const TIMES_THE_LONGEST: f64 = 3.0;
/// Seconds of silence that never matter.
const SHORTEST: f64 = 0.5;
pub(super) const DAY: f64 = 86_400.0;

/// In seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rhythm {
    count: u64,
    pub mean: f64,
    /// The longest interval that was not too long, fading slowly.
    longest: f64,
}

impl Rhythm {
    pub fn observe(&mut self, interval: f64) {
        if interval < 1e-6 {
            return;
        }
        if interval <= self.limit(None) {
            self.longest = interval.max(0.999 * self.longest);
        }
        // A true gap must not stretch the mean, but a change of pace has to get through in the end.
        let interval =
            if self.is_known() { interval.min(TIMES_THE_MEAN * self.mean) } else { interval };
        self.count = (self.count + 1).min(MEMORY);
        self.mean += (interval - self.mean) / self.count as f64;
    }

    pub fn is_known(&self) -> bool {
        self.count >= FEWEST
    }

    /// The longest silence that is no fault. A user's `timeout` overrules the rhythm.
    pub fn limit(&self, timeout: Option<f64>) -> f64 {
        match timeout {
            Some(timeout) => timeout,
            None if !self.is_known() => f64::INFINITY,
            None => {
                (TIMES_THE_MEAN * self.mean).max(TIMES_THE_LONGEST * self.longest).max(SHORTEST)
            }
        }
    }

    /// Whether a step of the clock is far longer than its steps have been.
    pub(super) fn is_leap(&self, from: i64, to: i64) -> bool {
        seconds(to.saturating_sub(from)) > self.limit(None).min(DAY)
    }

    pub fn archive(&mut self, archive: &mut Archive) {
        archive.field("rhythm.count", &mut self.count);
        archive.field("rhythm.mean", &mut self.mean);
        archive.field("rhythm.longest", &mut self.longest);
        self.count = self.count.min(MEMORY);
    }
}
