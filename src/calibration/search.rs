//! The order in which readings of the logs are tried: doubted rows, then conventions, then all the numbers at once.

use std::collections::VecDeque;
use std::sync::Mutex;

use motes_core::error::Result;
use motes_core::health::FindingKind;
use motes_logs::output::Run;

use super::alternatives::{self, Alternative};
use super::evidence::{MODEST, Pass, Residuals, Trial};
use super::scoring::{Posterior, residuals};
use super::unknowns::{self, Form, Unknown};
use super::{CONVINCING, Change};

/// The search reads this many rows from the start, or a third of all if that is more, up to three times as many.
const ROWS: usize = 8000;
/// A mean squared residual past which a convention may be wrong.
pub(super) const GROSS: f64 = 2.0;
/// A reading of the logs that needs so many times a stated noise may not be the best, and past the second is not believed.
const STRAINED: f64 = 2.0;
const UNEXPLAINED: f64 = 5.0;
/// Conventions are ranked with the motion's noise this many times as large, so that mending one of two faults shows.
const LOOSE: f64 = 10.0;
/// The odds that settle a doubt. The checks on the data have only guessed there, so they get less of a lead.
pub(super) const LIKELIER: f64 = 2.0;
/// The most faults of one sort, and the most steps of a fit.
const MOST_FAULTS: usize = 4;
const STEPS: usize = 12;
/// A search that ends in a poor fit begins again from another first choice, up to this many times in all.
const STARTS: usize = 3;
const REMEMBERED: usize = 8;

pub(super) struct Search<'a> {
    /// The scenario as it was given, but for a guess at each noise that it lacks.
    pub(super) given: &'a Trial,
    pub(super) noises: Vec<Unknown>,
    pub(super) chosen: Vec<Alternative>,
    /// Two alternatives that explain the logs equally well.
    tie: Option<[Alternative; 2]>,
    can_delay: bool,
    /// The one source that is still open, if the others are not.
    only: Option<&'a str>,
    pub(super) pass: Pass<'a>,
    /// Whether the winner is about to be replayed anyway, so that its own filter's last word can wait for that.
    pub(super) is_replayed_next: bool,
    /// The latest passes, since one step often asks what the step before it did.
    judged: Mutex<VecDeque<Judged>>,
}

/// All that a pass depends on, and what it found.
type Judged = (String, Option<Residuals>);

/// A way to read the logs, after the logarithm of its posterior.
type Rival = (f64, Vec<Alternative>, Posterior);

/// A changed scenario, if there is one, and what is to be said.
pub(super) type Settled = (Option<Trial>, Vec<Change>);

impl<'a> Search<'a> {
    pub(super) fn new(given: &'a Trial, mut noises: Vec<Unknown>, run: &'a Run) -> Self {
        if !noises.is_empty() {
            noises.extend(unknowns::of_receivers(given));
        }
        let rows = (given.inputs.rows_of(0) / 3).clamp(ROWS, 3 * ROWS);
        Self {
            given,
            noises,
            chosen: Vec::new(),
            tie: None,
            can_delay: true,
            judged: Mutex::default(),
            is_replayed_next: false,
            only: None,
            pass: Pass { rows, looseness: 1.0, run, done: 0.0 },
        }
    }

    pub(super) fn of_source(mut self, only: Option<&'a str>) -> Self {
        self.noises.retain(|noise| only.is_none_or(|only| noise.source == only));
        Self { only, ..self }
    }

    fn is_open(&self, source: &str) -> bool {
        self.only.is_none_or(|only| source == only)
    }

    /// The keys of one alternative among others. The lines that a source leaves out share one key.
    pub(super) fn settings(&self, own: &Alternative, all: &[Alternative]) -> Vec<(String, String)> {
        let lines: Vec<_> = all
            .iter()
            .filter(|other| other.source == own.source)
            .filter_map(|other| other.lines)
            .collect();
        let port = self
            .given
            .setup
            .ports
            .iter()
            .find(|port| port.name == own.source)
            .filter(|_| own.lines.is_some());
        own.settings
            .iter()
            .cloned()
            .chain(port.map(|port| (format!("{}.ignore", port.spec.key), format!("{lines:?}"))))
            .collect()
    }

    /// Does some work on the logs as these alternatives read them. None if they cannot be read in that way.
    fn under<T>(
        &self,
        all: &[Alternative],
        work: impl FnOnce(&Trial) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let settings: Vec<_> = all.iter().flat_map(|own| self.settings(own, all)).collect();
        if settings.is_empty() {
            return work(self.given);
        }
        self.given.with(&settings).map_or(Ok(None), |trial| work(&trial))
    }

    /// The noises, and the other unknowns where some alternatives start them.
    fn unknowns(&self, all: &[Alternative]) -> Vec<Unknown> {
        let mut unknowns = unknowns::calibrations(self.given);
        unknowns.retain(|unknown| self.noises.iter().all(|noise| noise.key != unknown.key));
        unknowns.splice(..0, self.noises.clone());
        unknowns.retain(|unknown| self.is_open(&unknown.source));
        unknowns.retain(|unknown| self.can_delay || unknown.kind != FindingKind::Clock);
        for (key, value) in all.iter().filter_map(|own| own.start.as_ref()) {
            unknowns.iter_mut().filter(|own| own.key == *key).for_each(|own| own.start_at(*value));
        }
        unknowns
    }

    /// None if the logs cannot be read or filtered in this way.
    pub(super) fn judge(
        &self,
        all: &[Alternative],
        unknowns: &[Unknown],
        pass: Pass,
    ) -> Result<Option<Residuals>> {
        let acting: Vec<_> =
            unknowns.iter().filter(|own| own.acts()).map(|own| (&own.key, own.value())).collect();
        let settings: Vec<_> = all.iter().flat_map(|own| self.settings(own, all)).collect();
        let question = format!("{settings:?} {acting:?} {} {}", pass.rows, pass.looseness);
        let known = |judged: &VecDeque<Judged>| {
            judged.iter().find(|own| own.0 == question).map(|own| own.1.clone())
        };
        if let Some(known) = self.judged.lock().ok().and_then(|judged| known(&judged)) {
            return Ok(known);
        }
        let found = self.under(all, |trial| residuals(trial, unknowns, pass))?;
        if let Ok(mut judged) = self.judged.lock() {
            judged.truncate(REMEMBERED - 1);
            judged.push_front((question, found.clone()));
        }
        Ok(found)
    }

    /// The log-likelihood of the readings as they are logged, for as many as the reference has.
    pub(super) fn score(
        all: &[Alternative],
        own: Option<&Residuals>,
        reference: &Residuals,
    ) -> f64 {
        let jacobians = all
            .iter()
            .filter_map(|own| own.jacobian)
            .map(|(sensor, each)| each * reference.count(sensor));
        own.map_or(f64::NEG_INFINITY, |own| own.log_likelihood(reference) + jacobians.sum::<f64>())
    }

    fn with(&self, alternative: &Alternative) -> Vec<Alternative> {
        let others = self.chosen.iter().filter(|own| {
            (&own.source, &own.subject) != (&alternative.source, &alternative.subject)
        });
        others.chain([alternative]).cloned().collect()
    }

    /// Takes the best of some alternatives beside those that are chosen, if it wins by these odds.
    fn choose(&mut self, alternatives: &[Alternative], looseness: f64, odds: f64) -> Result<bool> {
        let pass = Pass { looseness, ..self.pass };
        let alternatives: &Vec<_> =
            &alternatives.iter().filter(|own| self.is_open(&own.source)).cloned().collect();
        let judge = |all: &[Alternative]| self.judge(all, &self.unknowns(all), pass);
        let Some(present) =
            (!alternatives.is_empty()).then(|| judge(&self.chosen)).transpose()?.flatten()
        else {
            return Ok(false);
        };
        let gain = |index: usize| {
            let all = self.with(&alternatives[index]);
            Ok(Self::score(&all, judge(&all)?.as_ref(), &present)
                - Self::score(&self.chosen, Some(&present), &present))
        };
        let gains =
            crate::parallel::map(self.given.setup.filter.threads, alternatives.len(), &gain)?;
        let best_of = |is_open: &dyn Fn(&Alternative) -> bool| {
            alternatives
                .iter()
                .zip(&gains)
                .rev()
                .filter(|own| is_open(own.0) && *own.1 > odds)
                .max_by(|a, b| a.1.total_cmp(b.1))
        };
        let Some((best, gain)) = best_of(&|_| true) else { return Ok(false) };
        // Two sources that only disagree with each other cannot say which of them is wrong.
        let rival = best_of(&|own| own.source != best.source && own.kind == FindingKind::Unit);
        if let Some((rival, _)) =
            rival.filter(|rival| best.kind == FindingKind::Unit && gain - rival.1 < CONVINCING)
        {
            self.tie = Some([best.clone(), rival.clone()]);
            return Ok(false);
        }
        self.chosen = self.with(best);
        Ok(true)
    }

    fn present(&self) -> Result<Option<Residuals>> {
        self.judge(&self.chosen, &self.unknowns(&self.chosen), self.pass)
    }

    /// Whether a sensor scatters far less than its stated accuracy, or a sensor of position less than its noise.
    fn is_modest(&self, residuals: &Residuals) -> bool {
        let is_open = |source: &alternatives::Source| {
            ["gps", "position"].contains(&source.model)
                || source.port.columns().contains(&"accuracy") && !source.section.has("noise")
        };
        self.given.sources().filter(is_open).any(|source| {
            residuals.fits().any(|fit| fit.is_modest() && Some(fit.sensor) == source.port.sensor)
        })
    }

    /// Where stamps run back, whether the rows are out of order or the clock was set back, if the other logs can tell.
    pub(super) fn order(&self) -> Result<Vec<Change>> {
        let (mut changes, pass) = (Vec::new(), Pass { rows: usize::MAX, ..self.pass });
        for (is_sorted, [sort, follow]) in alternatives::orders(self.given) {
            let [sorted, followed] = [&sort, &follow]
                .map(|own| self.judge(std::slice::from_ref(own), &self.noises, pass));
            let Some((sorted, followed)) = sorted?.zip(followed?) else { continue };
            let odds = sorted.log_likelihood(&sorted) - followed.log_likelihood(&sorted);
            // A clock that was set back is a fault of its own, which the reader has named if it saw it.
            let winner = if odds > 0.0 { Some(sort) } else { Some(follow).filter(|_| is_sorted) };
            changes.extend(
                winner
                    .filter(|_| odds.abs() > CONVINCING)
                    .map(|winner| winner.change(Some(odds.abs()))),
            );
        }
        Ok(changes)
    }

    fn has_imu(&self) -> bool {
        self.given.setup.model.0.description.inertial.is_some()
    }

    fn is_poor(&self, residuals: &Residuals) -> bool {
        // An attitude alone has no numbers to fit, and only a gross misfit tells of a wrong convention.
        if self.has_imu() && self.given.setup.model.0.description.strapdown().is_none() {
            return residuals.misfit() > 2.0 * GROSS;
        }
        !self.noises.is_empty()
            || residuals.fits().any(|fit| fit.is_poor())
            || residuals.misfit() > GROSS
            || self.is_modest(residuals)
    }

    /// `plain` holds the residuals of the scenario's own filter, if that has been run. Nothing is changed if the logs say
    /// too little, or no Kalman filter can run them.
    pub(super) fn settle(mut self, plain: Option<Residuals>) -> Result<Settled> {
        self.can_delay = plain.as_ref().is_none_or(|plain| !plain.is_adrift);
        let (given, pass, suspects) = (
            self.given,
            self.pass,
            plain
                .as_ref()
                .filter(|plain| !super::conflicts::suspects(self.given, plain).is_empty())
                .cloned(),
        );
        self.is_replayed_next = plain.is_some() && suspects.is_none();
        let (mut trial, mut changes) = self.mend(plain)?;
        // What could not be mended may still be better left out.
        if let Some(plain) = suspects.filter(|_| changes.iter().all(Change::is_made)) {
            let residuals = trial.as_ref().map_or(Ok(Some(plain)), |trial| trial.own(pass))?;
            let current = trial.as_ref().unwrap_or(given);
            if let Some((without, change)) = residuals
                .map(|residuals| super::conflicts::leave_out(current, &residuals, pass))
                .transpose()?
                .flatten()
            {
                trial = Some(without);
                changes.push(change);
            }
        }
        Ok((trial, changes))
    }

    fn mend(mut self, plain: Option<Residuals>) -> Result<Settled> {
        let is_sound = |plain: &Residuals| {
            !self.is_poor(plain) && alternatives::doubts(self.given, plain).is_empty()
        };
        // A wrong `scale` of the user's own is for them to mend. Other keys would only be bent to cover it.
        let is_misstated = |plain: &Residuals| {
            self.given.sources().any(|source| {
                source.section.has("scale") && plain.scaled.contains(&source.port.name)
            })
        };
        if plain.as_ref().is_some_and(|plain| is_sound(plain) || is_misstated(plain)) {
            return Ok(Settled::default());
        }
        // Damage can be anywhere, so the doubts read all the rows.
        let whole = Pass { rows: usize::MAX, ..self.pass };
        let is_doubted =
            plain.as_ref().is_none_or(|plain| !alternatives::doubts(self.given, plain).is_empty());
        let screen = self.judge(&[], &[], if is_doubted { whole } else { self.pass })?;
        let Some(screen) = screen.filter(|own| own.fits().next().is_some()) else {
            return Ok(Settled::default());
        };
        let (doubts, has_noise) =
            (alternatives::doubts(self.given, &screen), self.noises.is_empty());
        let window = std::mem::replace(&mut self.pass, whole);
        for _ in 0..MOST_FAULTS {
            if !self.choose(&doubts, 1.0, LIKELIER)? {
                break;
            }
        }
        self.pass = window;
        let present = if self.chosen.is_empty() { Some(screen.clone()) } else { self.present()? };
        let Some(present) = present else { return Ok(Settled::default()) };
        if !self.is_poor(&present) {
            // The doubted rows were all that was wrong, if anything was.
            return if self.chosen.is_empty() {
                Ok(Settled::default())
            } else {
                self.conclude(Posterior::of_nothing(present), &screen, plain)
            };
        }

        self.pass.done = 0.2;
        let (doubted, guessed) = (self.chosen.clone(), self.noises.clone());
        if !has_noise
            && let Some(fitted) = Posterior::new(self.given, guessed.clone(), self.pass, STEPS / 2)?
        {
            self.noises = fitted.unknowns;
        }
        // The first rival is that the logs are as they say, and the stated noise too small.
        let mut best = self
            .fit(self.noises.clone(), false)?
            .map(|own| (self.height(&own, &present), doubted.clone(), own));
        // Noise that is fitted to a fault grows to cover it, and so serves in place of a loose filter. But it may grow until the
        // faulty source counts for nothing, so a gross misfit is also searched from the guesses.
        let rounds = [
            (!has_noise).then(|| (self.noises.clone(), false)),
            (has_noise || present.misfit() > GROSS).then_some((guessed, true)),
        ];
        for (noises, is_tight) in rounds.into_iter().flatten() {
            (self.noises, self.chosen) = (noises, doubted.clone());
            if let Some(advice) = self.challenge(&mut best, &present, is_tight)? {
                return Ok((None, vec![advice]));
            }
        }
        let Some((_, chosen, posterior)) = best else { return Ok(Settled::default()) };
        if present.misfit() > GROSS
            && posterior.excess() > STRAINED
            && let Some(advice) = self.contradiction(&doubted)?
        {
            return Ok((None, vec![advice]));
        }
        (self.chosen, self.pass.done) = (chosen, 0.8);
        let posterior = self.let_receivers_wander(posterior, &present)?;
        let posterior = self.let_errors_last(posterior, &present)?;
        self.conclude(posterior, &screen, plain)
    }

    /// Tries conventions and numbers from a few starts, and keeps whatever beats the best so far. Returns advice if two tie.
    fn challenge(
        &mut self,
        best: &mut Option<Rival>,
        present: &Residuals,
        is_tight: bool,
    ) -> Result<Option<Change>> {
        let (doubted, mut openings) = (self.chosen.clone(), alternatives::conventions(self.given));
        for start in 0..if self.has_imu() { 1 } else { STARTS } {
            self.chosen.clone_from(&doubted);
            let is_gross =
                self.choose_conventions(&openings, present.misfit(), is_tight)? > GROSS && is_tight;
            if let Some([first, second]) =
                self.tie.take().filter(|_| start == 0 && is_tight == self.noises.is_empty())
            {
                let what = format!(
                    "the logs agree far better if {}, but as well if {}",
                    first.what, second.what
                );
                return Ok(Some(Change::advice(first.source, what)));
            }
            // Guesses that need no convention have been fitted already.
            if is_tight && !self.noises.is_empty() && self.chosen.len() == doubted.len() {
                break;
            }

            self.pass.done = (self.pass.done + 0.2).min(0.8);
            let mut is_settled = false;
            if let Some(fit) = self.fit(self.unknowns(&self.chosen), is_gross)? {
                is_settled = fit.excess() < STRAINED && fit.surprise() < CONVINCING * CONVINCING;
                let height = self.height(&fit, present);
                // The odds of a change are cut as those of a number are.
                let count = |chosen: &[Alternative], fit: &Posterior| {
                    (chosen.len() + fit.unknowns.len()) as f64
                };
                let lead = |best: &Rival| {
                    (height - best.0) / fit.residuals.redundancy()
                        - CONVINCING * (count(&self.chosen, &fit) - count(&best.1, &best.2))
                };
                if fit.excess() < UNEXPLAINED && best.as_ref().is_none_or(|best| lead(best) > 0.0) {
                    *best = Some((height, self.chosen.clone(), fit));
                }
            }
            let Some(first) = self.chosen.get(doubted.len()).filter(|_| !is_settled) else { break };
            openings.retain(|own| (&own.source, &own.subject) != (&first.source, &first.subject));
        }
        Ok(None)
    }

    /// A track can also chase a receiver that wanders, with a motion far too noisy. So that fit gets a rival in which the receiver takes the blame.
    fn let_receivers_wander(&self, best: Posterior, present: &Residuals) -> Result<Posterior> {
        let Some(start) = super::receivers::wandering(self.given, &best.unknowns) else {
            return Ok(best);
        };
        let rival = self.fit(start, false)?;

        Ok(rival
            .filter(|rival| self.height(rival, present) > self.height(&best, present))
            .unwrap_or(best))
    }

    /// Adds one slow error after another, for as long as the residuals call for one and the logs are likelier with it.
    fn let_errors_last(&mut self, mut best: Posterior, present: &Residuals) -> Result<Posterior> {
        let mut tried = Vec::new();

        // A motion whose noise has been fitted follows a slow error, and so hides it.
        let has_grown = best.excess() > STRAINED;
        // Otherwise, a noise that is stated far too large already covers what lasts.
        let is_ample =
            |own: &&Unknown| !has_grown && own.form == Form::Excess && own.value().powi(2) < MODEST;
        let covered: Vec<_> =
            best.unknowns.iter().filter(is_ample).map(|own| own.source.clone()).collect();
        let hidden =
            if has_grown { alternatives::slow_errors(self.given, present) } else { Vec::new() };
        while let Some(error) = hidden
            .iter()
            .cloned()
            .chain(alternatives::slow_errors(self.given, &best.residuals))
            .rfind(|error| {
                self.is_open(&error.source)
                    && !covered.contains(&error.source)
                    && !tried.contains(&error.settings)
                    && self
                        .chosen
                        .iter()
                        .all(|own| (&own.source, &own.subject) != (&error.source, &error.subject))
            })
        {
            tried.push(error.settings.clone());
            let (before, others) = (self.height(&best, &best.residuals), self.chosen.clone());
            let unknowns = best
                .unknowns
                .iter()
                .filter(|unknown| unknown.form != Form::Excess)
                .chain(&error.frees)
                .cloned()
                .collect();
            self.chosen = self.with(&error);
            let is_likelier = |fit: &Posterior| {
                (self.height(fit, &best.residuals) - before) / fit.residuals.redundancy()
                    > 2.0 * CONVINCING
            };
            match self.fit(unknowns, false)?.filter(is_likelier) {
                Some(fit) => best = fit,
                None => self.chosen = others,
            }
        }
        Ok(best)
    }

    /// A unit that would explain the logs, if the scenario did not state another.
    fn contradiction(&mut self, doubted: &[Alternative]) -> Result<Option<Change>> {
        self.chosen = doubted.into();
        let is_mended =
            self.choose(&alternatives::contradictions(self.given), LOOSE, CONVINCING)?
                && self.present()?.is_some_and(|residuals| residuals.misfit() < GROSS);
        Ok(self.chosen.pop().filter(|_| is_mended).map(|best| {
            Change::advice(best.source, format!("the logs agree far better if {}", best.what))
        }))
    }

    /// The logarithm of a fit's posterior, less a constant.
    fn height(&self, fit: &Posterior, reference: &Residuals) -> f64 {
        Self::score(&self.chosen, Some(&fit.residuals), reference) - fit.surprise()
    }

    /// Takes one convention after another, the first from these, for as long as one may be wrong. Returns the misfit then.
    fn choose_conventions(
        &mut self,
        openings: &[Alternative],
        mut misfit: f64,
        is_tight: bool,
    ) -> Result<f64> {
        let all = alternatives::conventions(self.given);
        for round in 0..MOST_FAULTS {
            let (open, looseness) =
                (if round == 0 { openings } else { &all }, if is_tight { LOOSE } else { 1.0 });
            if is_tight && misfit < GROSS || !self.choose(open, looseness, CONVINCING)? {
                break;
            }
            misfit = self.present()?.map_or(misfit, |own| own.misfit());
        }
        Ok(misfit)
    }

    fn fit(&self, unknowns: Vec<Unknown>, is_gross: bool) -> Result<Option<Posterior>> {
        self.under(&self.chosen, |trial| self.fit_to(trial, unknowns, is_gross))
    }

    fn fit_to(
        &self,
        trial: &Trial,
        mut unknowns: Vec<Unknown>,
        is_gross: bool,
    ) -> Result<Option<Posterior>> {
        if is_gross {
            let loose = Posterior::new(
                trial,
                unknowns.clone(),
                Pass { looseness: LOOSE, ..self.pass },
                STEPS / 3,
            )?;
            unknowns = loose.map_or(unknowns, |own| own.unknowns);
        }
        unknowns.extend(
            unknowns::excesses(trial, &self.noises)
                .into_iter()
                .filter(|excess| self.is_open(&excess.source)),
        );
        // Near the values that it starts from, two steps show which unknowns are worth the rest.
        let has_slow_error = unknowns.iter().any(|unknown| unknown.form == Form::Share);
        // A pass with an IMU costs as much as dozens of others.
        let most = if self.has_imu() { STEPS / 2 } else { STEPS };
        let mut steps =
            if is_gross || has_slow_error || !self.noises.is_empty() { most } else { 2 };
        loop {
            let Some(mut posterior) = Posterior::new(trial, unknowns, self.pass, steps)? else {
                return Ok(None);
            };
            if !posterior.prune() && steps == most {
                return Ok(Some(posterior));
            }
            (steps, unknowns) = (most, posterior.unknowns);
        }
    }
}
