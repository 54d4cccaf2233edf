//! The rules on one sensor's values: those that it cannot have, repeats, and jumps.

use motes_core::filter::{Outcome, Report, Widening, gives_fixes};
use motes_core::health::{Archive, Fault, Incident, Ledger, Place, Rhythm};
use motes_core::math::ln;
use motes_core::model::{Quantity, SensorInfo};

use super::stamps::SharedStamps;

/// Past this many standard deviations, a reading from a sensor that has been sound is no noise. A
/// sensor with a gate is known to have outliers, so it is allowed more.
const WILD: f64 = 8.0;
const WILD_WITH_GATE: f64 = 100.0;
/// So is any sensor of a motion with jumps or heavy tails.
const WILD_WITH_LEAPS: f64 = 300.0;
/// This many wild readings in a row are left out. If more follow, the state itself has jumped.
const MOST_WILD: u64 = 2;
/// An outlier this far out that equals the last one exactly is a code for "no value".
const SENTINEL: f64 = 6.0;
/// Trust grows by 1 with each sound reading, and falls by this with each outlier that is used.
const TRUSTED: u64 = 3;
/// A run of repeats is suspect once chance would give it less often than this.
const RARE_RUN: f64 = 1e-4;
/// A repeated value is frozen once its miss has grown by this many times the sensor's noise.
const DRIFT: f64 = 3.0;
/// This many rows show whether a sensor repeats itself by chance.
const NOISY_ROWS: u64 = 20;
const FEWEST_EMPTY_SCANS: u64 = 3;

/// One reading, as the rules see it.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub(crate) sensor: usize,
    pub(crate) place: Place,
    /// Empty for a model in Rust.
    pub(crate) values: &'a [f64],
    /// Whether it is a scan with no return.
    pub(crate) is_blank: bool,
    /// Whether it only repeats the last reading, as a logger does between fixes. It is never fused.
    pub(crate) is_echo: bool,
}

/// What to do with a reading that has been scored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ruling {
    Use,
    /// It has this fault, but is used for want of better.
    UseDespite(Fault),
    LeaveOut(Fault),
    /// A harmless echo.
    Ignore,
    /// The start was narrower than the readings show it to be.
    Widen(Widening),
}

fn hash(values: impl Iterator<Item = f64>) -> u64 {
    values.fold(1, |hash: u64, value| {
        (hash.rotate_left(23) ^ value.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

impl Row<'_> {
    fn columns(&self, info: &SensorInfo, observed: bool) -> impl Iterator<Item = f64> {
        let columns = self.values.iter().zip(&info.columns);
        columns.filter(move |pair| pair.1.observed == observed).map(|pair| *pair.0)
    }

    fn least_range(&self, info: &SensorInfo) -> f64 {
        let columns = self.values.iter().zip(&info.columns);
        let ranges =
            columns.filter(|pair| pair.1.observed && pair.1.quantity == Some(Quantity::Range));
        ranges.fold(f64::INFINITY, |least, pair| least.min(*pair.0))
    }
}

/// Whether a sensor that adapts its noise has raised that so far that the reading hardly counts.
fn is_disturbed(report: &Report, least: &mut f64) -> bool {
    let Some(noise) = report.residuals().last().map(|residual| residual.noise_sd) else {
        return false;
    };
    *least = if *least > 0.0 { least.min(noise) } else { noise };
    noise > 10.0 * *least
}

/// The largest miss, in units of the sensor's noise.
fn drift(report: &Report) -> f64 {
    report
        .residuals()
        .iter()
        .fold(0.0, |most, residual| (residual.miss / residual.noise_sd).abs().max(most))
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ReadingWatch {
    pub(super) rhythm: Rhythm,
    /// The rows so far, and how many of them repeated the one before, apart from the present run.
    rows: u64,
    repeats: u64,
    /// The last row that was not an echo, with hashes of all its values and of those not observed.
    last: Place,
    last_hash: u64,
    subject: u64,
    /// The present run of repeats: its length, its first repeat, and the drift when it began.
    run: u64,
    run_start: Place,
    run_drift: f64,
    is_frozen: bool,
    was_echoed: bool,
    trust: u64,
    wild_run: u64,
    /// The last far outlier, a hash of what it observed, and whether it was counted as wild.
    outlier: Place,
    outlier_hash: u64,
    outlier_was_wild: bool,
    /// For a sensor that adapts its noise: the least that it has had.
    least_noise: f64,
    empty_run: u64,
    empty_start: Place,
    stamps: SharedStamps,

    pub(super) ledger: Ledger,
}

impl ReadingWatch {
    /// How often this sensor repeats itself by chance, as a rounded one does.
    fn repeat_chance(&self) -> f64 {
        (self.repeats as f64 + 1.0) / (self.rows as f64 + 2.0)
    }

    pub(super) fn repeats(&self, row: &Row) -> bool {
        self.rows > 0
            && !row.values.is_empty()
            && hash(row.values.iter().copied()) == self.last_hash
    }

    /// `has_witness` says whether anything but this sensor tells how the state moves.
    pub(super) fn judge(
        &self,
        row: &Row,
        info: &SensorInfo,
        report: &Report,
        has_witness: bool,
        can_leap: bool,
    ) -> Ruling {
        let worst = report.worst_residual();
        let least_range = row.least_range(info);
        if row.is_blank {
            return Ruling::LeaveOut(Fault::EmptyScans);
        }
        // Close to a landmark, noise alone can take a range below zero.
        if least_range <= 0.0 && worst > 3.0 || least_range < 0.0 && report.residuals().is_empty() {
            return Ruling::LeaveOut(Fault::NegativeRange);
        }
        // A row that only says that a constraint holds is bound to repeat.
        if self.repeats(row) && !info.is_switched {
            let is_stamped_alike = row.place.time == self.last.time;
            if is_stamped_alike && !row.is_echo && self.repeat_chance() < 0.05 {
                return Ruling::LeaveOut(Fault::Duplicate);
            }
            let is_rare =
                row.is_echo || (self.run as f64 + 1.0) * ln(self.repeat_chance()) < ln(RARE_RUN);
            // With no witness, a fix that is held for longer than its rhythm is all that says where the robot stands.
            if row.is_echo && !has_witness && !self.is_frozen && worst <= DRIFT {
                return Ruling::Use;
            }
            if self.is_frozen || is_rare && worst > DRIFT && drift(report) > self.run_drift + DRIFT
            {
                return if has_witness || row.is_echo {
                    Ruling::LeaveOut(Fault::Frozen)
                } else {
                    Ruling::UseDespite(Fault::FrozenAndUsed)
                };
            }
            // A receiver holds its fix while parked, and that is one reading however often it is sent.
            if is_rare && has_witness && self.rows >= NOISY_ROWS && gives_fixes(info) {
                return Ruling::Ignore;
            }
        }
        if row.is_echo {
            return Ruling::Ignore;
        }
        // A density with heavy tails has room for anything.
        if self.trust < TRUSTED || info.tolerance.is_some() || worst <= SENTINEL {
            return Ruling::Use;
        }
        let recurs = info.columns.iter().any(|column| column.observed)
            && hash(row.columns(info, true)) == self.outlier_hash;
        if recurs && self.repeat_chance() < 0.5 {
            return Ruling::LeaveOut(Fault::Frozen);
        }
        let limit = info.gate.map_or(WILD, |gate| gate.max(WILD_WITH_GATE));
        let limit = if can_leap { limit.max(WILD_WITH_LEAPS) } else { limit };
        if worst > limit && self.wild_run < MOST_WILD {
            Ruling::LeaveOut(Fault::Wild)
        } else {
            Ruling::Use
        }
    }

    /// Takes note of a reading once it has been dealt with.
    pub(super) fn observe(
        &mut self,
        row: &Row,
        info: &SensorInfo,
        report: &Report,
        ruling: Ruling,
    ) {
        let place = row.place;
        let repeats = self.repeats(row);
        let worst = report.worst_residual();

        if repeats && self.run == 0 {
            self.run_start = place;
        }
        self.empty_run = if row.is_blank { self.empty_run.saturating_add(1) } else { 0 };
        match ruling {
            Ruling::LeaveOut(Fault::EmptyScans) => return self.note_empty_scan(place),
            Ruling::LeaveOut(fault @ (Fault::NegativeRange | Fault::Duplicate)) => {
                return self.ledger.note(fault, place, 0.0);
            }
            Ruling::LeaveOut(Fault::Wild) => {
                self.wild_run += 1;
                self.ledger.note(Fault::Wild, place, worst);
            }
            Ruling::LeaveOut(fault) | Ruling::UseDespite(fault) => {
                let recurs = hash(row.columns(info, true)) == self.outlier_hash;
                if recurs && core::mem::take(&mut self.outlier_was_wild) {
                    self.ledger.withdraw(Fault::Wild);
                }
                let first = if repeats { self.run_start } else { self.outlier };
                self.ledger.add(fault, Incident { count: 1, first, until: place.time, size: 0.0 });
                self.is_frozen = true;
            }
            Ruling::Use if report.outlier => self.trust = self.trust.saturating_sub(TRUSTED),
            Ruling::Use if report.outcome == Outcome::Fused => {
                self.trust = self.trust.saturating_add(1).min(3 * TRUSTED);
                self.wild_run = 0;
            }
            _ => {}
        }
        if row.is_echo {
            return;
        }
        if info.adapts && is_disturbed(report, &mut self.least_noise) {
            self.ledger.note(Fault::Disturbed, place, 0.0);
        }
        if worst > SENTINEL && matches!(ruling, Ruling::Use | Ruling::LeaveOut(Fault::Wild)) {
            self.outlier = place;
            self.outlier_hash = hash(row.columns(info, true));
            self.outlier_was_wild = ruling != Ruling::Use;
        }
        if repeats {
            self.run = self.run.saturating_add(1);
        } else {
            // A fix that is held for a while says nothing of how finely the sensor rounds.
            let chance = if self.is_frozen || self.was_echoed {
                0
            } else {
                self.run.min(self.repeats.saturating_add(2))
            };
            self.was_echoed = false;
            self.repeats = self.repeats.saturating_add(chance);
            self.rows = self.rows.saturating_add(1 + chance);
            self.run = 0;
            self.run_drift = drift(report);
            self.is_frozen = false;
        }
        let subject = hash(row.columns(info, false));
        if place.time != self.last.time || subject == self.subject {
            let mut numbers = row.columns(info, true);
            self.stamps.observe(place, [(); 2].map(|()| numbers.next().unwrap_or(0.0)));
        }
        self.last = place;
        self.last_hash = hash(row.values.iter().copied());
        self.subject = subject;
    }

    pub(super) fn echo(&mut self, place: Place) {
        if self.run == 0 {
            self.run_start = Place { time: place.time, ..self.last };
            self.run = 1;
            self.was_echoed = true;
        }
    }

    fn note_empty_scan(&mut self, place: Place) {
        if self.empty_run == 1 {
            self.empty_start = place;
        }
        if self.empty_run >= FEWEST_EMPTY_SCANS {
            let count = if self.empty_run == FEWEST_EMPTY_SCANS { FEWEST_EMPTY_SCANS } else { 1 };
            let incident =
                Incident { count, first: self.empty_start, until: place.time, size: 0.0 };
            self.ledger.add(Fault::EmptyScans, incident);
        }
    }

    pub(super) fn account(&self) -> Ledger {
        let mut ledger = self.ledger;

        self.stamps
            .incident()
            .into_iter()
            .for_each(|incident| ledger.add(Fault::CoarseStamps, incident));
        ledger
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        self.rhythm.archive(archive);
        for (name, count) in [
            ("rows", &mut self.rows),
            ("repeats", &mut self.repeats),
            ("last_hash", &mut self.last_hash),
            ("subject", &mut self.subject),
            ("run", &mut self.run),
            ("trust", &mut self.trust),
            ("wild_run", &mut self.wild_run),
            ("outlier_hash", &mut self.outlier_hash),
            ("empty_run", &mut self.empty_run),
        ] {
            archive.field(name, count);
        }
        self.last.archive("last", archive);
        self.run_start.archive("run_start", archive);
        self.outlier.archive("outlier", archive);
        self.empty_start.archive("empty_start", archive);
        archive.field("least_noise", &mut self.least_noise);
        archive.field("run_drift", &mut self.run_drift);
        archive.field("was_echoed", &mut self.was_echoed);
        archive.field("is_frozen", &mut self.is_frozen);
        archive.field("outlier_was_wild", &mut self.outlier_was_wild);

        self.stamps.archive(archive);
        self.ledger.archive(archive);
    }
}
