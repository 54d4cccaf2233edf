//! Running sums over the reports, in fixed memory, from which health is judged.

use alloc::vec;
use alloc::vec::Vec;

use motes_core::filter::{Cusum, Gains, Intervention, Outcome, Report};
use motes_core::math::columns::reusable;
use motes_core::model::{Description, MAX_RESIDUALS};
use serde::{Deserialize, Serialize};

use super::corrections::Corrections;

/// Residuals are cut off here, so that a few outliers cannot pass for wrong noise.
pub(super) const CLIP: f64 = 3.0;
/// This much evidence, in outliers, says that the filter is lost.
const LOST: f64 = 8.0;

/// A right model's reading lies past every particle once in about as many steps as there are particles,
/// but not by this many standard deviations.
const WILD: f64 = 8.0;
const EARLY_READINGS: f64 = 100.0;

/// What became of one sensor's readings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Weighed into the estimate, or used to place the cloud.
    pub used: u64,
    /// Far from their prediction, whether used or not.
    pub outliers: u64,
    /// Outside the gate, or impossible for every particle.
    pub rejected: u64,
    /// Left out because the robot had hardly moved.
    pub skipped: u64,
    /// Older than the window.
    pub late: u64,
}

/// Sums over one channel's standardised residuals `z` and predictions `e`, counted from the first.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    pub(super) count: f64,
    pub(super) z: f64,
    pub(super) zz: f64,
    /// The count and the squares again, without the residuals that were cut off.
    pub(super) inner: [f64; 2],
    pub(super) lagged: f64,
    pub(super) last: f64,
    pub(super) first_expected: f64,
    pub(super) e: f64,
    pub(super) ee: f64,
    pub(super) ez: f64,
}

/// How often something happened, and when it first did.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Episodes {
    pub(super) count: u64,
    pub(super) first: i64,
}

impl Episodes {
    fn note(&mut self, happened: bool, time: i64) {
        if happened && self.count == 0 {
            self.first = time;
        }
        self.count += u64::from(happened);
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Watch {
    pub(super) counts: Counts,
    pub(super) channels: [Sums; MAX_RESIDUALS],
    /// The sums as they stood early on. A filter that goes astray later buries the cause in its errors.
    pub(super) early: [Sums; MAX_RESIDUALS],
    pub(super) suspicion: Cusum,
    /// When the present run of suspicion began.
    pub(super) since: i64,
    pub(super) lost: bool,
    pub(super) losses: Episodes,
    pub(super) outliers: Episodes,
    pub(super) impossible: Episodes,
    pub(super) collapses: Episodes,
    pub(super) collapsed_wildly: bool,
}

reusable! {
    pub(super) struct Monitor {
        pub(super) sensors: Vec<Watch>,
        pub(super) recoveries: Episodes,
        pub(super) corrections: Corrections,
    }
}

impl Monitor {
    pub(super) fn new(description: &Description) -> Self {
        Self {
            sensors: vec![Watch::default(); description.sensors.len()],
            recoveries: Episodes::default(),
            corrections: Corrections::new(description.dimension()),
        }
    }

    pub(super) fn clear_suspicion(&mut self) {
        self.sensors
            .iter_mut()
            .for_each(|watch| (watch.suspicion, watch.lost) = Default::default());
    }

    pub(super) fn is_lost(&self) -> bool {
        self.sensors.iter().any(|watch| watch.lost)
    }

    /// Whether some sensor disagrees with the estimate so much that a wrong unit could be the cause.
    pub(super) fn misfits(&self) -> bool {
        let is_wide = |sums: &Sums| sums.count >= 10.0 && sums.zz > 2.5 * sums.count;
        self.recoveries.count > 0
            || self
                .sensors
                .iter()
                .any(|watch| watch.losses.count > 0 || watch.channels.iter().any(is_wide))
    }

    pub(super) fn record(&mut self, time: i64, report: &Report, gains: &[Gains]) {
        self.corrections.record(report, gains);
        if report.outcome == Outcome::Recovered {
            self.recoveries.note(true, time);
            self.clear_suspicion();
        }
        let watch = &mut self.sensors[report.sensor];
        match report.outcome {
            Outcome::Skipped => return watch.counts.skipped += 1,
            Outcome::Located | Outcome::Recovered => return watch.counts.used += 1,
            Outcome::Fused => watch.counts.used += 1,
            _ => watch.counts.rejected += 1,
        }
        watch.counts.outliers += u64::from(report.outlier);
        // Damage that was left out has a finding of its own, and says nothing of the model.
        if report.intervention == Some(Intervention::LeftOut) {
            return;
        }
        watch.outliers.note(report.outlier, time);
        watch.impossible.note(report.outcome == Outcome::Impossible, time);
        watch.collapses.note(report.collapsed, time);
        if report.collapsed && report.outlier {
            watch.collapsed_wildly |=
                report.residuals().is_empty() || report.worst_residual() > WILD;
        }
        if watch.suspicion.is_clear() {
            watch.since = time;
        }
        watch.suspicion.weigh(report.outlier, 1.5 * LOST);
        watch.losses.note(watch.suspicion.reaches(LOST) && !watch.lost, watch.since);
        watch.lost = watch.suspicion.reaches(LOST) || watch.lost && !watch.suspicion.is_clear();
        for residual in report.residuals() {
            let Some(sums) = watch.channels.get_mut(residual.channel) else { continue };
            if sums.count == 0.0 {
                sums.first_expected = residual.expected;
            }
            let (z, e) = (
                residual.standardised().clamp(-CLIP, CLIP),
                residual.expected - sums.first_expected,
            );
            *sums = Sums {
                count: sums.count + 1.0,
                z: sums.z + z,
                zz: sums.zz + z * z,
                inner: if z.abs() < CLIP {
                    [sums.inner[0] + 1.0, sums.inner[1] + z * z]
                } else {
                    sums.inner
                },
                lagged: sums.lagged + z * sums.last,
                last: z,
                first_expected: sums.first_expected,
                e: sums.e + e,
                ee: sums.ee + e * e,
                ez: sums.ez + e * z,
            };
            if sums.count <= EARLY_READINGS {
                watch.early[residual.channel] = *sums;
            }
        }
    }
}
