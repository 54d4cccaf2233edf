//! Settles what a scenario leaves unsaid, by the likelihood of its logs.
//!
//! Every reading of the logs is itself a scenario: the user's, with some keys that it did not have. So what wins is
//! written down as it was judged, and replays with no search. A command first runs the scenario as it stands, and its own
//! residuals are the screen, so a sound log pays for no search.

mod alternatives;
mod change;
mod conclusion;
mod conflicts;
mod evidence;
mod filters;
mod outages;
mod receivers;
mod scoring;
mod search;
mod sizes;
mod targets;
mod unknowns;

use std::sync::OnceLock;

use motes_core::error::{Error, Result};
use motes_core::health::Health;
use motes_logs::output::{Folder, Output, Run};
use serde_json::Value;

pub(crate) use self::change::Change;
pub(crate) use self::evidence::{Residuals, Trial};
pub(crate) use self::outages::Outages;
use self::search::{Search, Settled};
pub(crate) use self::sizes::{DEVICES, unit_by_size};
pub(crate) use self::unknowns::Unknown;
use crate::scenario::{Document, Scenario, ScenarioTargets, ScenarioTracker};

/// The logarithm of the odds that a change has to win by. "The data are as they say" wins anything closer.
const CONVINCING: f64 = 5.0;
const CALIBRATED: &str = "calibrated.toml";

/// A scenario with its logs, and what has been settled of them so far.
pub(crate) struct Calibration {
    pub(crate) trial: Trial,
    /// None if `calibrate` is false.
    changes: Option<Vec<Change>>,
    /// Whether the first run has yet to show if a search is needed.
    is_open: bool,
    found: OnceLock<Settled>,
    /// Whether a replay has met the proviso of its trial.
    is_borne_out: OnceLock<bool>,
}

impl Calibration {
    pub(crate) fn new(scenario: &Scenario, run: &Run) -> Result<Self> {
        let document = Document::new(scenario)?;
        let top = document.section("");
        if top.text("calibrate") == Some("false") {
            return Ok(Self::closed(Trial::new(scenario, run)?, None));
        }
        let guessed = |all: bool| {
            let noises = unknowns::noises(&top, all);
            Trial::new(&unknowns::set(scenario, &noises), run).map(|trial| (trial, noises))
        };
        // Only reading a log shows that it states no accuracy.
        let (trial, noises) = match guessed(false) {
            Err(error)
                if unknowns::noises(&top, true).len() > unknowns::noises(&top, false).len() =>
            {
                guessed(true).map_err(|_| error)
            }
            first => first,
        }?;
        // A noise that could not be measured is as lacking as before.
        Self::with_guesses(trial, noises, run)?
            .map_or_else(|| Ok(Self::closed(Trial::new(scenario, run)?, Some(Vec::new()))), Ok)
    }

    fn closed(trial: Trial, changes: Option<Vec<Change>>) -> Self {
        Self {
            trial,
            changes,
            is_open: false,
            found: OnceLock::new(),
            is_borne_out: OnceLock::new(),
        }
    }

    /// The `guesses` stand in the trial's scenario, and are measured. None if they cannot be.
    fn with_guesses(mut trial: Trial, guesses: Vec<Unknown>, run: &Run) -> Result<Option<Self>> {
        let mut changes = sizes::changes(&trial);
        if !changes.is_empty() {
            trial = trial.changed(&changes)?;
        }
        if trial.suits_a_gaussian() {
            let order = Search::new(&trial, guesses.clone(), run).order()?;
            if !order.is_empty() {
                trial = trial.changed(&order)?;
            }
            changes.extend(order);
        }
        if guesses.is_empty() {
            let is_open = trial.setup.has_targets()
                || trial.suits_a_gaussian() && trial.inputs.tracks.is_empty();
            return Ok(Some(Self { is_open, ..Self::closed(trial, Some(changes)) }));
        }
        let (settled, more) = match () {
            () if trial.setup.has_targets() => targets::settle(&trial, guesses, run)?,
            () if trial.suits_a_gaussian() => Search::new(&trial, guesses, run).settle(None)?,
            () => return Ok(None),
        };
        Ok(settled.map(|trial| Self::closed(trial, Some([changes, more].concat()))))
    }

    /// Settles a draft whose numbers are these guesses. With `only`, all but that source has been settled before.
    pub(crate) fn of_draft(
        scenario: &Scenario,
        guesses: Vec<Unknown>,
        only: Option<&str>,
        run: &Run,
    ) -> Result<Option<Self>> {
        let Ok(trial) = Trial::new(scenario, run) else {
            return run.tell("calibrating", 0.0).map(|()| None);
        };
        if only.is_none() {
            return Self::with_guesses(trial, guesses, run)?
                .map(|calibration| calibration.unless_superseded(run))
                .transpose();
        }
        let (settled, changes) = Search::new(&trial, guesses, run).of_source(only).settle(None)?;
        Ok(Some(Self::closed(settled.unwrap_or(trial), Some(changes))))
    }

    /// How its scenario does in outages of this sensor.
    pub(crate) fn outages(&self, sensor: &str, run: &Run) -> Result<Option<Outages>> {
        let sensor = self
            .trial
            .setup
            .model
            .sensor_index(sensor)
            .ok()
            .filter(|_| self.trial.inputs.tracks.is_empty());
        sensor.map_or(Ok(None), |sensor| Outages::of(&self.trial, sensor, run))
    }

    /// For a command that runs no filter of its own first: the scenario that the logs favour, and its findings. One that
    /// cannot be replayed is left as it is, for the command to judge.
    pub(crate) fn settled(scenario: &Scenario, run: &Run) -> Result<(Scenario, Health)> {
        match Self::new(scenario, run).and_then(|calibration| calibration.unless_superseded(run)) {
            Ok(calibration) => Ok((calibration.trial.setup.scenario.clone(), calibration.health())),
            Err(Error::Interrupted) => Err(Error::Interrupted),
            Err(_) => Ok((scenario.clone(), Health::default())),
        }
    }

    /// Searches if that has yet to be decided, and returns the result.
    fn unless_superseded(self, run: &Run) -> Result<Self> {
        if self.is_open && self.found.get().is_none() && !self.trial.setup.has_targets() {
            let settled = Search::new(&self.trial, Vec::new(), run).settle(None)?;
            self.found.get_or_init(|| settled);
        }
        let (better, more) = self.found.into_inner().unwrap_or_default();
        let changes = self.changes.map(|changes| [changes, more].concat());
        Ok(Self::closed(better.unwrap_or(self.trial), changes))
    }

    /// Does a command's work, and does it again if its review finds a better scenario.
    pub(crate) fn serve<T>(self, run: &Run, work: &dyn Fn(&Self) -> Result<T>) -> Result<T> {
        let explained = |calibration: &Self| {
            work(calibration).map_err(|error| calibration.trial.setup.document.explain(error))
        };
        let result = explained(&self);
        let is_superseded = self.found.get().is_some_and(|found| found.0.is_some());
        // A fault can also break the filter before there is anything to review.
        let is_unreviewed = self.is_open && self.found.get().is_none();
        match result {
            Err(_) if is_superseded => self.serve_again(&explained),
            Err(error) if is_unreviewed && error != Error::Interrupted => {
                let before = self.changes().count();
                let next = self.unless_superseded(run)?;
                if next.changes().skip(before).any(Change::is_made) {
                    explained(&next)
                } else {
                    Err(error)
                }
            }
            result => result,
        }
    }

    /// Does the work under the scenario that was found, or under the next best if that does not meet its proviso.
    fn serve_again<T>(self, work: &dyn Fn(&Self) -> Result<T>) -> Result<T> {
        let with = |trial, more: Vec<Change>| {
            Self::closed(trial, self.changes.clone().map(|changes| [changes, more].concat()))
        };
        let (Some(better), more) = self.found.into_inner().unwrap_or_default() else {
            return work(&with(self.trial, Vec::new()));
        };
        let attempt = with(better, more);
        let result = work(&attempt);
        let has_failed = result.as_ref().is_err_and(|error| *error != Error::Interrupted);
        let is_refuted = attempt.is_borne_out.get().map_or(has_failed, |holds| !holds);
        match attempt.trial.proviso.filter(|_| is_refuted).map(|proviso| proviso.otherwise) {
            Some((other, more)) => work(&with(other.unwrap_or(self.trial), more)),
            None => result,
        }
    }

    /// Room for the residuals of a run, if they are to be reviewed.
    pub(crate) fn screen(&self) -> Option<Residuals> {
        (self.is_open || self.trial.proviso.is_some())
            .then(|| Residuals::new(&self.trial.setup.model))
    }

    /// Searches if a run's residuals call for it. It interrupts the work if that has to be done again.
    pub(crate) fn review(
        &self,
        residuals: Option<Residuals>,
        tracker: &ScenarioTracker,
        run: &Run,
    ) -> Result<()> {
        let Some(residuals) = residuals else { return Ok(()) };
        if let Some(proviso) = &self.trial.proviso {
            let holds = self.is_borne_out.get_or_init(|| proviso.is_met_by(&residuals));
            return if *holds { Ok(()) } else { Err(Error::Interrupted) };
        }
        let refiltered = filters::settle(&self.trial, tracker, run)?;
        if refiltered.0.is_some() {
            return self.take(refiltered);
        }
        self.take(
            Search::new(&self.trial, Vec::new(), run).settle(Some(residuals.finished(tracker)))?,
        )
    }

    pub(crate) fn review_targets(&self, tracker: &ScenarioTargets, run: &Run) -> Result<()> {
        let is_poor = self.is_open && !tracker.tracker.health().findings.is_empty();
        self.take(if is_poor {
            targets::settle(&self.trial, Vec::new(), run)?
        } else {
            Settled::default()
        })
    }

    fn take(&self, settled: Settled) -> Result<()> {
        if self.found.get_or_init(|| settled).0.is_some() {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().flatten().chain(self.found.get().into_iter().flat_map(|found| &found.1))
    }

    pub(crate) fn health(&self) -> Health {
        let mut health = Health::default();
        self.changes()
            .map(Change::finding)
            .for_each(|(verdict, finding)| health.add(verdict, finding));
        health
    }

    /// Lists the changes in a summary, and adds the scenario that has them to the output.
    pub(crate) fn write(&self, summary: &mut Value, folder: Option<&Folder>, output: &mut Output) {
        summary["calibration"] = self
            .changes
            .as_ref()
            .map(|_| self.changes().map(Change::json).collect::<Vec<_>>())
            .into();
        let is_given = folder.is_some_and(|folder| folder.is_input(&folder.path.join(CALIBRATED)));
        if self.changes().any(Change::is_made) && !is_given {
            let text =
                self.trial.setup.rewritten([("calibrate".into(), "false".into())].into_iter());
            output.contents.push((CALIBRATED.into(), text.into()));
        }
    }
}
