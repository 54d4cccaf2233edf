//! Whether the scans agree with what was said of the clutter, the detections and the noise.

use motes_core::health::{Finding, FindingKind, Health, Verdict};
use motes_core::model::Description;

use super::settings::Settings;
use super::track::Scene;

/// A finding needs this many standard errors.
const SURE: f64 = 4.0;

/// Running sums for one sensor.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) scans: f64,
    pub(super) detections: f64,
    pub(super) outside: f64,
    /// The detections that were nobody's, and the clutter and new targets that were expected to make those.
    pub(super) strays: [f64; 2],
    /// The detections of confirmed tracks, and those that were expected. Misses count only once a track is seen
    /// again, since it may have ended.
    pub(super) hits: [f64; 2],
    /// The mean squares of their standardised residuals, and their count.
    pub(super) squares: [f64; 2],
    /// The detections that were a second one of a confirmed track, and those that were expected to be.
    pub(super) twins: [f64; 2],
}

pub(super) fn judge(scene: &Scene, settings: &Settings, description: &Description) -> Health {
    let mut health = Health::default();
    for (sensor, ((tally, coverage), info)) in
        scene.tallies.iter().zip(&settings.sensors).zip(&description.sensors).enumerate()
    {
        let name = info.name();
        let mut warn = |kind, what: String, remedy| {
            health.add(Verdict::Warning, Finding::new(kind, &what, remedy).of(name))
        };
        if tally.outside >= 5.0 && tally.outside > 0.05 * tally.detections {
            let what = format!(
                "{:.0}% of {name}'s detections lie outside its field of view",
                100.0 * tally.outside / tally.detections
            );
            warn(FindingKind::Clutter, what, "widen its `field_of_view`, or check its units");
        }
        let [squares, count] = tally.squares;
        let spread = (squares / count).sqrt();
        let is_off = |ratio: f64, least: f64, count: f64| {
            count >= 15.0 && ratio.ln().abs() > least.ln().max(SURE / count.sqrt())
        };
        // Detections that miss by far are taken for clutter, so too little noise shows less than it is.
        if is_off(spread, if spread > 1.0 { 1.2 } else { 1.5 }, 2.0 * count) {
            let (what, remedy) = if spread > 1.0 {
                (
                    format!(
                        "{name}'s detections scatter at least {spread:.1} times as much as the model expects"
                    ),
                    "raise its `noise` or the motion's",
                )
            } else {
                (
                    format!(
                        "{name}'s detections scatter only {spread:.2} times as much as the model expects"
                    ),
                    "lower its `noise` or the motion's",
                )
            };
            warn(FindingKind::Noise, what, remedy);
        }
        let [strays, expected] = tally.strays;
        if coverage.clutter >= 0.5 && scene.cadence.comes_singly(sensor) {
            let what = format!(
                "nearly every scan of {name} holds exactly one detection, which its `clutter` rules out"
            );
            warn(
                FindingKind::Clutter,
                what,
                "if the rows of a scan have stamps of their own, set `sweep` to the seconds that one takes; or else lower `clutter`",
            );
        } else if is_off(strays / expected, 1.3, strays.max(expected)) {
            let what = format!(
                "{name} has {:.1} detections a scan that belong to no track, where `clutter` and `births` allow for {:.1}",
                strays / tally.scans,
                expected / tally.scans
            );
            warn(
                FindingKind::Clutter,
                what,
                "set its `clutter` to about that, or let `fit` find it",
            );
        }
        let [twins, allowed] = tally.twins;
        if twins > 2.0 * allowed && twins > allowed + SURE * allowed.max(1.0).sqrt() {
            let what = format!(
                "{name} detects a target twice at least {:.1} times as often as its `duplicates` allows for",
                twins / allowed
            );
            warn(FindingKind::Clutter, what, "raise its `duplicates`");
        }
        let [hits, awaited] = tally.hits;
        let (found, stated) = (coverage.detection * hits / awaited, coverage.detection);
        let error = (stated * (1.0 - stated).max(0.02) * stated / awaited).sqrt();
        if awaited >= 15.0 && stated >= 0.1 && (found - stated).abs() > (SURE * error).max(0.1) {
            let what = format!(
                "{name} detects confirmed tracks {:.2} times as often as its `detection` says",
                found / stated
            );
            warn(
                FindingKind::Detection,
                what,
                "change its `detection` by that factor, or let `fit` find it",
            );
        }
    }
    if scene.dropped > 0 {
        let what = format!(
            "there were more than {} tracks, so the least likely {} were dropped",
            settings.most, scene.dropped
        );
        health.add(Verdict::Warning, Finding::new(FindingKind::Capacity, &what, "raise `most`"));
    }
    health
}
