//! Settles what a scenario leaves unsaid, by the likelihood of its logs.
//!
//! Every reading of the logs is itself a scenario: the user's, with some keys that it did not have. So what wins is
//! written down as it was judged, and replays with no search.

mod alternatives;
mod evidence;
mod scoring;
mod search;
mod unknowns;

use motes_core::error::Result;
use motes_core::health::{Finding, FindingKind, Verdict};
use motes_logs::output::{Run, brief};
use serde_json::{Value, json};

pub(crate) use self::evidence::Trial;
use self::search::Search;
use crate::scenario::{Document, Scenario};

/// The logarithm of the odds that a change has to win by. "The data are as they say" wins anything closer.
const CONVINCING: f64 = 5.0;

/// One thing that was settled, or that the logs could not settle.
#[derive(Clone)]
pub(crate) struct Change {
    source: String,
    kind: FindingKind,
    what: String,
    /// Empty if nothing was changed.
    settings: Vec<(String, String)>,
    line: Option<u64>,
    /// The logarithm of its odds against the logs as they stand, if they could stand.
    evidence: Option<f64>,
}

impl Change {
    pub(crate) fn is_made(&self) -> bool {
        !self.settings.is_empty()
    }

    pub(crate) fn finding(&self) -> (Verdict, Finding) {
        let odds = self
            .evidence
            .map(|own| format!(", with log odds of {}", brief(own, 2)))
            .unwrap_or_default();
        let keys: Vec<_> =
            self.settings.iter().map(|(key, value)| format!("`{key} = {value}`")).collect();
        let (verdict, remedy) = match keys.is_empty() {
            true => (
                Verdict::Warning,
                "the logs cannot say which, so nothing was changed; give the right one's `unit`"
                    .into(),
            ),
            false => (Verdict::Ok, format!("calibrated.toml has {}", keys.join(" and "))),
        };
        let mut finding =
            Finding::new(self.kind, &format!("{}{odds}", self.what), &remedy).of(&self.source);
        finding.line = self.line;
        (verdict, finding)
    }

    pub(crate) fn json(&self) -> Value {
        json!({ "sensor": self.source, "kind": self.kind, "settings": self.settings.iter().cloned().collect::<Value>(), "log_odds": self.evidence })
    }
}

/// The scenario that the logs favour, ready to replay, with what was changed. There is no list if `calibrate` is
/// false, or the model is of a kind that cannot be calibrated.
pub(crate) fn calibrate(scenario: &Scenario, run: &Run) -> Result<(Trial, Option<Vec<Change>>)> {
    let document = Document::new(scenario)?;
    let top = document.section("");
    if top.text("calibrate") == Some("false") {
        return Ok((Trial::new(scenario, run)?, None));
    }
    let guessed = |all: bool| {
        let noises = unknowns::noises(&top, all);
        let guessed =
            noises.iter().fold(scenario.clone(), |own, noise| own.set(&noise.key, noise.text(4)));
        Trial::new(&guessed, run).map(|trial| (trial, noises))
    };
    // Only reading a log shows that it states no accuracy.
    let (trial, noises) = match guessed(false) {
        Err(error) if unknowns::noises(&top, true).len() > unknowns::noises(&top, false).len() => {
            guessed(true).map_err(|_| error)
        }
        first => first,
    }?;
    let description = &trial.setup.model.0.description;
    let is_plain = top.text("motion.model").and_then(unknowns::motion).is_some()
        && trial.inputs.tracks.is_empty()
        && !description.maps
        && trial.setup.ports.iter().all(|port| !port.is_scan() && !port.associates);
    let (mut trial, mut changes, mut is_guessed) = (trial, Vec::new(), !noises.is_empty());
    if is_plain {
        changes = Search::new(&trial, noises.clone(), run).order()?;
        if !changes.is_empty() {
            trial = trial.changed(&changes)?;
        }
        let (settled, more) = Search::new(&trial, noises, run).settle()?.unwrap_or_default();
        is_guessed &= settled.is_none();
        trial = settled.unwrap_or(trial);
        changes.extend(more);
    }
    // A noise that could not be measured is as lacking as before.
    if is_guessed {
        return Ok((Trial::new(scenario, run)?, Some(Vec::new())));
    }
    Ok((trial, is_plain.then_some(changes)))
}
