//! How regularly each sensor scans for many targets.

use alloc::format;
use alloc::vec::Vec;

use motes_core::health::{Archive, Fault, Incident, Ledger, Place, Rhythm};
use motes_core::math::seconds;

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
    sensors: Vec<Scanner>,
}

/// What a [`Cadence`] is told of a scan.
pub(crate) struct Scanned {
    pub(crate) sensor: usize,
    pub(crate) time: i64,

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
        Self { sensors: alloc::vec![Scanner::default(); sensors] }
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
    }

    pub(crate) fn last_scan(&self, sensor: usize) -> Option<i64> {
        let Scanner { scans, last, .. } = self.sensors[sensor];
        (scans > 0).then_some(last)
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
