//! Format 1, as types of its own.
//!
//! Users hold files in this form, so no name, type or variant here may ever change. What a tracker
//! comes to remember beyond this goes into a later format.

use motes_core::cloud::StoredCloud;
use serde::{Deserialize, Serialize};

/// The tracker at the start of its window, and the events since.
#[derive(Serialize, Deserialize)]
pub(super) struct Contents<Input, Observation> {
    pub(super) fingerprint: u64,
    pub(super) particles: usize,
    pub(super) snapshot: Snapshot<Input, Observation>,
    pub(super) events: Vec<Event<Input, Observation>>,
    pub(super) arrivals: Arrivals<Input>,
    /// A scenario's tracker adds the origin of its frame, and what it has seen of each source.
    pub(super) extra: Option<(Option<[f64; 3]>, Vec<Seen>)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Snapshot<Input, Observation> {
    pub(super) belief: Belief<Input, Observation>,
    pub(super) clock: Clock<Input>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Belief<Input, Observation> {
    pub(super) particles: Option<Particles<Input, Observation>>,
    pub(super) gaussian: Option<Gaussian>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Particles<Input, Observation> {
    pub(super) progress: Totals,
    pub(super) cloud: StoredCloud,
    pub(super) window: Window<Input, Observation>,
    pub(super) spreads: Vec<Spread>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Totals {
    pub(super) time: f64,
    pub(super) changes: u64,
    pub(super) log_likelihood: f64,
    pub(super) move_scale: f64,
    pub(super) suspicion: f64,
    pub(super) located: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Window<Input, Observation> {
    pub(super) entries: Vec<Option<Entry>>,
    pub(super) inputs: Vec<Option<Input>>,
    pub(super) observations: Vec<Option<Observation>>,
    pub(super) next_move: usize,
    pub(super) next_read: usize,
    pub(super) draws: usize,
    pub(super) anchor: Vec<f64>,
    pub(super) noise: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Entry {
    Start { slot: usize },
    Move { slot: usize, dt: f64, time: f64, share: f64 },
    Read { slot: usize, time: f64, power: f64 },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Spread {
    pub(super) mean: Option<f64>,
    pub(super) variance: f64,
    pub(super) widest: f64,
    pub(super) path: f64,
    pub(super) squares: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Gaussian {
    pub(super) estimate: Estimate,
    pub(super) time: f64,
    pub(super) log_likelihood: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Estimate {
    pub(super) mean: Vec<f64>,
    pub(super) covariance: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Clock<Input> {
    pub(super) span: Option<(i64, i64)>,
    pub(super) control: Input,
    pub(super) interval: (i64, i64),
    pub(super) travel: Vec<[f64; 2]>,
    pub(super) monitor: Monitor,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Monitor {
    pub(super) sensors: Vec<Watch>,
    pub(super) recoveries: Episodes,
    pub(super) corrections: Corrections,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Watch {
    pub(super) counts: Counts,
    pub(super) channels: [Sums; 8],
    pub(super) early: [Sums; 8],
    pub(super) suspicion: f64,
    pub(super) since: i64,
    pub(super) lost: bool,
    pub(super) losses: Episodes,
    pub(super) outliers: Episodes,
    pub(super) impossible: Episodes,
    pub(super) collapses: Episodes,
    #[serde(default)]
    pub(super) collapsed_wildly: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Counts {
    pub(super) used: u64,
    pub(super) outliers: u64,
    pub(super) rejected: u64,
    pub(super) skipped: u64,
    pub(super) late: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sums {
    pub(super) count: f64,
    pub(super) z: f64,
    pub(super) zz: f64,
    pub(super) inner: [f64; 2],
    pub(super) lagged: f64,
    pub(super) last: f64,
    pub(super) first_expected: f64,
    pub(super) e: f64,
    pub(super) ee: f64,
    pub(super) ez: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Episodes {
    pub(super) count: u64,
    pub(super) first: i64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Corrections {
    pub(super) recent: Vec<f64>,
    pub(super) agreement: f64,
    pub(super) agreement_squares: f64,
    pub(super) forecast_squares: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Event<Input, Observation> {
    pub(super) time: i64,
    pub(super) kind: Kind,
    pub(super) control: Option<Input>,
    pub(super) reading: Option<Observation>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Kind {
    Wait,
    Control { until: i64 },
    Read { sensor: usize },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Arrivals<Input> {
    pub(super) stamp: Option<i64>,
    pub(super) covered: Option<i64>,
    pub(super) control: Input,
    pub(super) late: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Seen {
    pub dropped: Dropped,
    pub time: Option<i64>,
    pub row: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Dropped {
    pub missing: u64,
    pub repeated: u64,
    pub unknown_landmarks: u64,
}
