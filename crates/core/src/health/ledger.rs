//! A tally of each fault of one source, in fixed memory.

use super::{Archive, Fault};
use crate::health::{Finding, Health};

/// Where a row came from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    pub time: i64,
    /// Zero if it came from no file.
    pub line: u64,
}

impl Place {
    pub fn archive(&mut self, name: &str, archive: &mut Archive) {
        archive.within(name, &mut |archive| {
            archive.field("time", &mut self.time);
            archive.field("line", &mut self.line);
        });
    }
}

/// All the occurrences of one fault.
#[derive(Clone, Copy, Debug, Default)]
pub struct Incident {
    pub count: u64,
    pub first: Place,
    /// The end of the last occurrence.
    pub until: i64,
    /// The largest measure of it, in the unit that the fault's words give.
    pub size: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Ledger([Incident; Fault::ALL.len()]);

impl Default for Ledger {
    fn default() -> Self {
        Self([Incident::default(); Fault::ALL.len()])
    }
}

impl Ledger {
    pub fn note(&mut self, fault: Fault, place: Place, size: f64) {
        self.add(fault, Incident { count: 1, first: place, until: place.time, size });
    }

    pub fn add(&mut self, fault: Fault, more: Incident) {
        let own = &mut self.0[fault as usize];
        if own.count == 0 {
            *own = more;
            return;
        }
        own.count = own.count.saturating_add(more.count);
        own.until = own.until.max(more.until);
        own.size = own.size.max(more.size);
    }

    /// Takes back an occurrence that has turned out to be something else.
    pub fn withdraw(&mut self, fault: Fault) {
        self.0[fault as usize].count = self.0[fault as usize].count.saturating_sub(1);
    }

    pub fn merge(&mut self, other: &Self) {
        other.incidents().for_each(|(fault, incident)| self.add(fault, incident));
    }

    pub fn incidents(&self) -> impl Iterator<Item = (Fault, Incident)> + '_ {
        Fault::ALL.iter().copied().zip(self.0).filter(|pair| pair.1.count > 0)
    }

    /// Adds a finding for each fault of a source that has this many rows.
    pub fn report(&self, source: &str, rows: u64, health: &mut Health) {
        for (fault, incident) in self.incidents() {
            let [what, remedy] = fault.describe(source, incident.count, incident.size);
            let finding = Finding {
                until: Some(incident.until),
                line: Some(incident.first.line).filter(|&line| line > 0),
                ..Finding::new(fault.kind(), &what, &remedy).of(source).at(incident.first.time)
            };
            health.add(fault.verdict(incident.count, rows), finding);
        }
    }

    pub fn archive(&mut self, archive: &mut Archive) {
        for (fault, incident) in Fault::ALL.iter().zip(&mut self.0) {
            archive.within(fault.label(), &mut |archive| {
                archive.field("count", &mut incident.count);
                incident.first.archive("first", archive);
                archive.field("until", &mut incident.until);
                archive.field("size", &mut incident.size);
            });
        }
    }
}
