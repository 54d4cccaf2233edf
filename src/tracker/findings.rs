//! The verdict on a run, in words.
//!
//! A finding needs a fault that is both certain, at `SURE` standard errors, and large enough to
//! matter: on a long real log every statistic is significantly off.

use alloc::{format, string::String, vec::Vec};

use serde::Serialize;

use super::corrections::Corrections;
use super::health::{Episodes, Sums, Watch};
use super::{Tracker, seconds};
use crate::filter::ParticleFilter;
use crate::math::{ln, sqrt};
use crate::model::{Kind, Model, SensorInfo};

const SURE: f64 = 4.0;
/// The motion has one test where sensors have many, so it can be less strict: 1 sound run in 100.
const SURE_OF_MOTION: f64 = 2.6;
const FEWEST_READINGS: f64 = 15.0;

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

/// One thing that is wrong, and what to try.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// In plain words.
    pub message: String,
    /// The sensor concerned, if one is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sensor: Option<String>,
    /// When it first happened in nanoseconds, unless it concerns the whole run.
    #[serde(skip)]
    pub time: Option<i64>,
}

/// A verdict and its reasons, the gravest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Health {
    /// How far to trust the track.
    pub verdict: Verdict,
    /// Why. Under `Ok` there are at most remarks: several modes, or a passing collapse.
    pub findings: Vec<Finding>,
}

impl Health {
    pub(crate) fn add(
        &mut self,
        verdict: Verdict,
        sensor: Option<&str>,
        time: Option<i64>,
        message: String,
    ) {
        self.verdict = self.verdict.max(verdict);
        let place = if verdict == Verdict::Lost { 0 } else { self.findings.len() };
        self.findings.insert(place, Finding { message, sensor: sensor.map(String::from), time });
    }
}

fn times(count: u64) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

pub(super) fn judge<M: Model>(tracker: &Tracker<M>) -> Health {
    let (mut health, monitor) = (Health::default(), &tracker.clock.monitor);
    let start = tracker.clock.span.map_or(0, |span| span.0);
    let when = |time: i64| format!("{:.1} s after the start", seconds(time.saturating_sub(start)));
    if let Episodes { count: count @ 1.., first } = monitor.recoveries {
        let message = format!(
            "the filter was lost and began again {}, first {}; the track just before and after is wrong",
            times(count),
            when(first)
        );
        health.add(Verdict::Warning, None, Some(first), message);
    }
    for ((info, watch), counts) in
        tracker.description.sensors.iter().zip(&monitor.sensors).zip(tracker.counts())
    {
        judge_sensor(info, watch, &when, &mut health);
        if counts.late > (counts.used + counts.late) / 20 {
            let message = format!(
                "{} of {}'s readings came too late to be used; lengthen the `window`",
                counts.late, info.name
            );
            health.add(Verdict::Warning, Some(&info.name), None, message);
        }
    }
    // Any other fault bends the corrections too, and is the likelier cause.
    if health.verdict == Verdict::Ok {
        judge_motion(&monitor.corrections, &mut health);
    }
    if let Some(filter) = tracker.filter().filter(|_| tracker.time().is_some()) {
        judge_cloud(filter, &tracker.uncertain, &mut health);
    }
    health
}

fn judge_sensor(
    info: &SensorInfo,
    watch: &Watch,
    when: &dyn Fn(i64) -> String,
    health: &mut Health,
) {
    let name = &info.name;
    if watch.lost {
        let message = format!(
            "{name}'s readings have contradicted the estimate since {}; check the start and the sensor's units, raise the motion's `noise`, or set `recovery`",
            when(watch.since)
        );
        health.add(Verdict::Lost, Some(name), Some(watch.since), message);
    }
    let mut warn = |time, message| health.add(Verdict::Warning, Some(name), time, message);
    for (index, sums) in
        watch.channels.iter().enumerate().filter(|pair| pair.1.count >= FEWEST_READINGS)
    {
        let subject =
            format!("{name}'s {}", info.channels.get(index).map_or("reading", String::as_str));
        let early = (watch.losses.count > 0)
            .then(|| judge_channel(&subject, info.calibrated, &watch.early[index]))
            .flatten();
        early
            .or_else(|| judge_channel(&subject, info.calibrated, sums))
            .into_iter()
            .for_each(|message| warn(None, message));
    }
    let Watch { losses, outliers, impossible, collapses, counts, .. } = *watch;
    if losses.count > u64::from(watch.lost) {
        warn(
            Some(losses.first),
            format!(
                "{name}'s readings contradicted the estimate for a while {}, first from {}; look at the log there, or raise the motion's `noise`",
                times(losses.count),
                when(losses.first)
            ),
        );
    }
    let (share, prepared) = (
        outliers.count as f64 / (counts.used + counts.rejected) as f64,
        info.tolerance.is_some() || info.gate.is_some(),
    );
    if outliers.count >= 5 && share > if prepared { info.tolerance.unwrap_or(0.15) } else { 0.02 } {
        let advice = if prepared {
            "its `noise` may be too small"
        } else {
            "give it `student_t = 4` or `gate = 5`"
        };
        warn(
            Some(outliers.first),
            format!(
                "{:.0}% of {name}'s readings are outliers, the first {}; {advice}",
                100.0 * share,
                when(outliers.first)
            ),
        );
    }
    if impossible.count > 0 {
        warn(
            Some(impossible.first),
            format!(
                "no particle could explain {name}'s reading {}, first {}; widen its distribution or add `clutter`",
                times(impossible.count),
                when(impossible.first)
            ),
        );
    }
    if collapses.count > 0 {
        let message = format!(
            "{name} left the weight on a few particles {}, first {}, so the uncertainty just after is too small; use more particles, an outlier model or a `proposal`",
            times(collapses.count),
            when(collapses.first)
        );
        // A rare collapse onto a plausible reading heals by itself, and any lasting harm shows elsewhere.
        let verdict = if collapses.count >= 3 || watch.collapsed_wildly {
            Verdict::Warning
        } else {
            Verdict::Ok
        };
        health.add(verdict, Some(name), Some(collapses.first), message);
    }
}

/// The likeliest single cause of what a channel's residuals show.
fn judge_channel(subject: &str, calibrated: bool, sums: &Sums) -> Option<String> {
    let (count, error) = (sums.count, 1.0 / sqrt(sums.count));
    let (mean, level) = (sums.z / count, sums.e / count);
    let spread = sqrt((sums.zz / count - mean * mean).max(1e-12));
    let core = sqrt(sums.inner[1] / sums.inner[0]);
    let trend =
        (sums.ez / count - level * mean) / sqrt((sums.ee / count - level * level).max(1e-300));
    let correlation = (sums.lagged / count - mean * mean) / (spread * spread);
    // Residuals that follow each other hold less evidence than their number suggests.
    let certainty = SURE
        * error
        * spread.max(1.0)
        * sqrt((1.0 + correlation.clamp(0.0, 0.5)) / (1.0 - correlation.clamp(0.0, 0.5)));
    let (side, typical) = (if mean > 0.0 { "high" } else { "low" }, sums.first_expected + level);
    let fix = |key: &str| {
        if calibrated {
            format!("estimate its `{key}`")
        } else {
            format!("give its equation an unknown {key}")
        }
    };
    Some(if trend.abs() > certainty.max(0.3) && trend * mean * typical > 0.0 && mean.abs() > 0.2 {
        format!("{subject} reads {side} in proportion to its size; {}", fix("scale"))
    } else if mean.abs() > certainty.max(0.35) {
        format!(
            "{subject} reads {side} by {:.1} standard deviations on average; {}",
            mean.abs(),
            fix("bias")
        )
    } else if ln(spread) > (SURE * error / sqrt(2.0)).max(ln(1.35)) {
        let cause = if correlation > 0.3 {
            "raise the motion's `noise`, or look for a wrong `time_offset`"
        } else {
            "raise its `noise`"
        };
        format!(
            "{subject} scatters at least {spread:.1} times as much as the model expects; {cause}"
        )
    } else if -ln(core) > (SURE * error / sqrt(2.0)).max(-ln(0.65)) {
        format!(
            "{subject} scatters only {core:.2} times as much as the model expects, so the uncertainty is too large; lower its `noise` or the motion's"
        )
    } else if correlation > (SURE * error).max(0.4) {
        format!(
            "{subject} misses the same way for many readings in a row (correlation {correlation:.2}); raise the motion's `noise`, or use fewer of its readings"
        )
    } else if -correlation > (SURE * error).max(0.2) {
        format!(
            "the estimate chases {subject} and overshoots (correlation {correlation:.2}); lower the motion's `noise`"
        )
    } else {
        return None;
    })
}

fn judge_motion(corrections: &Corrections, health: &mut Health) {
    let (share, errors) = corrections.repetition();
    let message = if errors > SURE_OF_MOTION && share > 0.15 {
        "the readings keep pulling the estimate the same way, so it lags and its uncertainty is too small; raise the motion's `noise`, or let `fit` find it"
    } else if errors < -SURE_OF_MOTION && share < -0.15 {
        "the readings keep taking back each other's corrections, so the track is rougher than it need be; lower the motion's `noise`, or let `fit` find it"
    } else {
        return;
    };
    health.add(Verdict::Warning, None, None, message.into());
}

fn judge_cloud<M: Model>(filter: &ParticleFilter<M>, uncertain: &[bool], health: &mut Health) {
    if !filter.is_located() {
        return health.add(
            Verdict::Lost,
            None,
            None,
            "no reading has located the start yet".into(),
        );
    }
    let cloud = filter.cloud();
    for (index, component) in filter
        .components()
        .iter()
        .enumerate()
        .filter(|pair| uncertain[pair.0] && pair.1.kind() != Kind::Discrete)
    {
        let sample = cloud.particles().step_by(cloud.len().div_ceil(4096));
        let mut values: Vec<_> = sample.map(|particle| particle.component(index)).collect();
        crate::math::order::sort_numbers(&mut values);
        values.dedup();
        if values.len() < 10 && cloud.len() >= 100 {
            let message = format!(
                "the particles hold fewer than 10 values of `{}`, so its uncertainty means nothing; mend any collapse, use more particles, or set `regularisation`",
                component.name()
            );
            health.add(Verdict::Warning, None, None, message);
        }
    }
    if let Ok([first, second, ..]) = filter.modes().as_deref()
        && second.weight > 0.1
    {
        let (first, second) = (100.0 * first.weight, 100.0 * second.weight);
        let message = format!(
            "the cloud ends in separate hypotheses ({first:.0}% and {second:.0}%), and their mean may be nowhere; read its modes, or add a sensor that tells them apart"
        );
        // The uncertainty covers them all, so this is the right answer and no fault.
        health.add(Verdict::Ok, None, None, message);
    }
}
