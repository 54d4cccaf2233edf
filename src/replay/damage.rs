//! Gathers a run's findings: those of reading its files, and those of each track.

use serde_json::{Value, json};

use super::inputs::Inputs;
use crate::finding::{Finding, Health, Verdict};
use crate::math::order::sort_by;
use crate::scenario::Setup;

/// The findings of a whole run, each with its track if there are several.
pub(crate) struct Account {
    pub(crate) verdict: Verdict,
    findings: Vec<(Option<usize>, Finding)>,
}

impl Account {
    /// `overall` holds what is known of the run as a whole, to which the files' damage is added.
    pub(crate) fn new(
        setup: &Setup,
        inputs: &Inputs,
        mut overall: Health,
        tracks: &[&Health],
    ) -> Self {
        setup.standing_findings().for_each(|finding| overall.add(Verdict::Warning, finding));
        for (port, log) in setup.ports.iter().zip(&inputs.logs) {
            log.ledger.report(&port.name, log.len() as u64, &mut overall);
        }
        let is_fleet = !inputs.tracks.is_empty();
        let tracks =
            tracks.iter().enumerate().map(|(index, health)| (is_fleet.then_some(index), *health));
        let mut all: Vec<_> = [(None, &overall)].into_iter().chain(tracks).collect();
        let gravity = |health: &Health| {
            (health.verdict, health.findings.iter().any(|finding| finding.time.is_some()))
        };
        sort_by(&mut all, |a, b| gravity(b.1).cmp(&gravity(a.1)));
        let mut findings = Vec::new();
        for is_damage in [true, false] {
            for (track, health) in &all {
                let own =
                    health.findings.iter().filter(|finding| finding.kind.is_damage() == is_damage);
                findings.extend(own.map(|finding| (*track, finding.clone())));
            }
        }
        Self { verdict: all[0].1.verdict, findings }
    }

    /// Each finding as the summary has it: with its file, and its times in the log's own form.
    pub(crate) fn json(&self, setup: &Setup, inputs: &Inputs) -> Vec<Value> {
        let entry = |(track, finding): &(Option<usize>, Finding)| {
            let mut entry = json!(Finding { time: None, until: None, ..finding.clone() });
            for (key, time) in [("time", finding.time), ("until", finding.until)] {
                time.into_iter().for_each(|time| entry[key] = inputs.form.text(time).into());
            }
            track.iter().for_each(|&track| entry["track"] = inputs.tracks[track].clone().into());
            let named = |name: &str| setup.ports.iter().position(|port| port.name == name);
            // An input without a log of its own is in the motion's.
            let port = finding
                .sensor
                .as_deref()
                .and_then(|name| named(name).or(named(name.split('.').next()?)));
            if let Some((port, line)) = port.zip(finding.line) {
                let file = inputs.sources[port].path.display();
                entry["message"] = format!("{file}:{line}: {}", finding.message).into();
                entry["file"] = file.to_string().into();
            }
            entry
        };
        self.findings.iter().map(entry).collect()
    }
}
