//! The verdict on a run, and the findings behind it.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::Serialize;

/// How far to trust a track.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The readings agree with the model and the estimate.
    #[default]
    Ok,
    /// Something disagrees, so the estimate or its uncertainty may be wrong.
    Warning,
    /// The latest readings contradict the estimate.
    Lost,
}

impl core::fmt::Display for Verdict {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(["ok", "warning", "lost"][*self as usize])
    }
}

/// What a finding is about. The first seven are damage in the data, and come before the findings about
/// residuals that they may explain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// Stamps run back, wrap, restart, leap, repeat, stray, or are too coarse for the motion.
    Clock,
    /// A value repeats exactly while the other evidence says that it should change.
    Frozen,
    /// A source falls silent for far longer than its rhythm, at a time when that matters.
    Gap,
    /// A value that the quantity cannot have, or a torn line.
    Invalid,
    /// A step that the motion cannot make.
    Jump,
    /// Another sign, convention or factor explains the data far better.
    Unit,
    /// A column that would change the answer is ignored.
    Unused,
    /// Readings contradict the estimate, or did for a while.
    Lost,
    /// A sensor reads high or low.
    Bias,
    /// A sensor reads high or low in proportion to the value.
    Scale,
    /// A sensor scatters more or less than the model says.
    Noise,
    /// A sensor's misses follow each other.
    Correlation,
    /// The motion's noise is too large or too small.
    MotionNoise,
    /// Too many readings are far out, or impossible.
    Outliers,
    /// The cloud has too few different particles.
    Collapse,
    /// The cloud holds several hypotheses.
    Modes,
    /// Readings came after the window had closed.
    Late,
    /// None of a sensor's readings was used.
    Idle,
    /// The map of landmarks is less sure than it says, or lacks some.
    Map,
    /// A Kalman filter has not learnt an unknown parameter, or has taken it out of range.
    Parameter,
    /// An attitude's heading could not be known, for a while or at all.
    Heading,
    /// Among many targets, false detections are more or fewer than was said, or lie out of view.
    Clutter,
    /// Targets are detected more or less often than was said.
    Detection,
    /// There were more tracks than there is room for.
    Capacity,
    /// The tree of frames does not say where a sensor is on the body.
    Frame,
}

impl FindingKind {
    #[doc(hidden)]
    pub fn is_damage(self) -> bool {
        self as u8 <= Self::Unused as u8
    }
}

/// One thing that is wrong, and what to try.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// In plain words, ending with the remedy.
    pub message: String,
    /// The sensor concerned, or `motion`, if one is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sensor: Option<String>,
    /// When it first happened in nanoseconds, unless it concerns the whole run.
    #[serde(rename = "time_ns", skip_serializing_if = "Option::is_none")]
    pub time: Option<i64>,
    /// When damage was last seen, in nanoseconds.
    #[serde(rename = "until_ns", skip_serializing_if = "Option::is_none")]
    pub until: Option<i64>,
    /// What it is about.
    pub kind: FindingKind,
    /// The line of the first damaged row, if that came from a file or a stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The change to try.
    pub remedy: String,
}

impl Finding {
    #[doc(hidden)]
    pub fn new(kind: FindingKind, what: &str, remedy: &str) -> Self {
        let message = format!("{what}; {remedy}");
        Self {
            message,
            sensor: None,
            time: None,
            until: None,
            kind,
            line: None,
            remedy: remedy.into(),
        }
    }

    #[doc(hidden)]
    pub fn of(self, sensor: &str) -> Self {
        Self { sensor: Some(sensor.into()), ..self }
    }

    #[doc(hidden)]
    pub fn at(self, time: i64) -> Self {
        Self { time: Some(time), ..self }
    }
}

/// A verdict and its reasons: damage in the data first, and then the gravest.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Health {
    /// How far to trust the track.
    pub verdict: Verdict,
    /// Why. Under `Ok` there are at most remarks, such as several modes, or damage that was repaired.
    pub findings: Vec<Finding>,
}

impl Health {
    #[doc(hidden)]
    pub fn add(&mut self, verdict: Verdict, finding: Finding) {
        self.verdict = self.verdict.max(verdict);
        let place = if verdict == Verdict::Lost || finding.kind.is_damage() {
            self.findings.partition_point(|finding| finding.kind.is_damage())
        } else {
            self.findings.len()
        };
        self.findings.insert(place, finding);
    }
}

pub fn times(count: u64) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}
