//! The rules on the stamps of scans of many targets.

use alloc::format;
use alloc::vec::Vec;

use motes_core::health::{Archive, Fault, Incident, Ledger, Place};
use motes_core::math::seconds;

use super::resync::Resync;
use super::rhythm::{Rhythm, goes_back};

#[derive(Clone, Copy, Default)]
struct Scanner {
    rhythm: Rhythm,
    last: i64,
    /// Its scans, and those with one detection that has no id.
    scans: u64,
    singles: u64,
    /// Whether tracks have had nothing else to go by since its last scan.
    is_missed: bool,
    ledger: Ledger,
}

/// What goes by the order of time, and so is rewound with the tracks.
#[derive(Clone, Default)]
pub(crate) struct Cadence {
    pace: Rhythm,
    sensors: Vec<Scanner>,
}

/// What a [`Cadence`] is told of a scan.
pub(crate) struct Scanned {
    pub(crate) sensor: usize,
    pub(crate) time: i64,
    /// The time of the scan before, from any sensor.
    pub(crate) before: Option<i64>,
    pub(crate) timeout: Option<f64>,
    pub(crate) is_single: bool,
    pub(crate) leaves_tracks: bool,
}

impl Scanner {
    fn gap(&self, timeout: Option<f64>, time: i64) -> Option<(Fault, Incident)> {
        let (size, limit) = (seconds(time.saturating_sub(self.last)), self.rhythm.limit(timeout));
        let is_grave = timeout.is_some() || self.is_missed && size > 3.0 * limit;
        let incident =
            Incident { count: 1, first: Place { time: self.last, line: 0 }, until: time, size };
        (self.scans > 0 && size > limit && is_grave).then_some((Fault::NoScans, incident))
    }
}

impl Cadence {
    pub(crate) fn new(sensors: usize) -> Self {
        Self { pace: Rhythm::default(), sensors: alloc::vec![Scanner::default(); sensors] }
    }

    pub(crate) fn hear(&mut self, scan: &Scanned) {
        let own = &mut self.sensors[scan.sensor];
        own.gap(scan.timeout, scan.time)
            .into_iter()
            .for_each(|(fault, incident)| own.ledger.add(fault, incident));
        if own.scans > 0 {
            own.rhythm.observe(seconds(scan.time.saturating_sub(own.last)));
        }
        own.last = scan.time;
        own.scans = own.scans.saturating_add(1);
        own.singles = own.singles.saturating_add(u64::from(scan.is_single));
        for (sensor, own) in self.sensors.iter_mut().enumerate() {
            own.is_missed = scan.leaves_tracks && (sensor == scan.sensor || own.last == scan.time);
        }
        scan.before
            .into_iter()
            .for_each(|before| self.pace.observe(seconds(scan.time.saturating_sub(before))));
    }

    /// Whether a step from `before` to `leap` was a stray stamp, as a scan at this time shows by going back.
    pub(crate) fn is_stray(&self, before: i64, leap: i64, time: i64) -> bool {
        self.pace.is_leap(before, leap) && goes_back(before, leap, time)
    }

    /// Whether nearly every one of many scans has held exactly one detection.
    pub(crate) fn comes_singly(&self, sensor: usize) -> bool {
        let Scanner { scans, singles, .. } = self.sensors[sensor];
        scans >= 50 && singles >= scans - scans / 20
    }

    pub(crate) fn account(&self, sensor: usize, timeout: Option<f64>, now: i64) -> Ledger {
        let own = &self.sensors[sensor];
        let mut ledger = own.ledger;
        own.gap(timeout, now).into_iter().for_each(|(fault, incident)| ledger.add(fault, incident));
        ledger
    }

    pub(crate) fn archive(&mut self, archive: &mut Archive) {
        self.pace.archive(archive);
        for (index, own) in self.sensors.iter_mut().enumerate() {
            archive.within(&format!("sensors.{index}"), &mut |archive| {
                own.rhythm.archive(archive);
                archive.field("last", &mut own.last);
                archive.field("scans", &mut own.scans);
                archive.field("singles", &mut own.singles);
                archive.field("is_missed", &mut own.is_missed);
                own.ledger.archive(archive);
            });
        }
    }
}

/// What goes by the order of arrival: the stamps that strayed, and a clock that was set back.
#[derive(Clone)]
pub(crate) struct ScanClock {
    pub(crate) resync: Resync,
    pub(crate) ledgers: Vec<Ledger>,
}

impl ScanClock {
    pub(crate) fn new(sensors: usize) -> Self {
        Self { resync: Resync::default(), ledgers: alloc::vec![Ledger::default(); sensors] }
    }

    pub(crate) fn refuse_late(&mut self, sensor: usize, time: i64, cadence: &Cadence) {
        let own = &cadence.sensors[sensor];
        self.resync.hear(sensor);
        self.resync.refuse_late(sensor, time, (own.scans > 0).then_some(own.last));
    }

    /// Takes note of a scan that was used, once the clock had been put forward by `back`.
    pub(crate) fn accept(&mut self, sensor: usize, time: i64, back: Option<i64>) {
        self.resync.hear(sensor);
        self.resync.accept();
        if let Some(back) = back {
            self.resync.shift = self.resync.shift.saturating_add(back);
            self.ledgers[sensor].note(Fault::SetBack, Place { time, line: 0 }, seconds(back));
        }
    }

    pub(crate) fn archive(&mut self, archive: &mut Archive) {
        archive.within("resync", &mut |archive| self.resync.archive(archive));
        for (index, ledger) in self.ledgers.iter_mut().enumerate() {
            archive.within(&format!("sources.{index}"), &mut |archive| ledger.archive(archive));
        }
    }
}
