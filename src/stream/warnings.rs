//! Tells of each kind of damage in a stream once, as soon as it is found.

use std::io::Write;

use motes_core::health::{Finding, FindingKind};

use crate::scenario::ScenarioTracker;

#[derive(Default)]
pub(crate) struct Warnings {
    /// The source and the remedy of each finding so far, which between them tell one fault from another.
    told: Vec<(Option<String>, String)>,
}

impl Warnings {
    fn tell(&mut self, finding: Finding, log: &mut dyn Write) {
        let identity = (finding.sensor, format!("{:?} {}", finding.kind, finding.remedy));
        if !self.told.contains(&identity) {
            let line = finding.line.map_or(String::new(), |line| format!("line {line}: "));
            let kind = serde_json::json!(finding.kind);
            let caveat = match finding.kind {
                FindingKind::Unit => {
                    " (`columns` applies only to rows under a header; convert any others before you send them)"
                }
                _ => "",
            };
            let _ = writeln!(
                log,
                "{line}{}: {}{caveat}",
                kind.as_str().unwrap_or_default(),
                finding.message
            );
            self.told.push(identity);
        }
    }

    pub(crate) fn update(&mut self, tracker: &ScenarioTracker, log: &mut dyn Write) {
        tracker.tracker.damage().findings.into_iter().for_each(|finding| self.tell(finding, log));
    }

    /// The search for a wrong unit takes a while, so it is made only when the track is lost, and at the end.
    pub(crate) fn search_units(&mut self, tracker: &ScenarioTracker, log: &mut dyn Write) {
        let findings = tracker.tracker.health().findings.into_iter();
        findings
            .filter(|finding| matches!(finding.kind, FindingKind::Unit | FindingKind::Clock))
            .for_each(|finding| self.tell(finding, log));
    }
}
