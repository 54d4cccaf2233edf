//! The last step of a search: what is kept of it, and how sure that is.

use motes_core::error::Result;
use motes_core::health::FindingKind;

use super::Change;
use super::alternatives::Alternative;
use super::evidence::{Pass, Residuals};
use super::scoring::Posterior;
use super::search::{LIKELIER, Search, Settled};
use super::unknowns::Form;

/// What a changed scenario has to show under its own filter, and what stands if it does not.
pub(super) struct Proviso {
    /// The residuals of the logs as they stand, and the log odds to be won against those.
    plain: Option<Residuals>,
    bar: f64,
    /// The alternatives whose units stretch the readings.
    stretched: Vec<Alternative>,
    pub(super) otherwise: Settled,
}

impl Proviso {
    fn odds(&self, own: &Residuals) -> f64 {
        Search::score(&self.stretched, Some(own), own)
            - Search::score(&[], self.plain.as_ref(), own)
    }

    pub(super) fn is_met_by(&self, own: &Residuals) -> bool {
        self.odds(own) > self.bar
    }
}

impl Search<'_> {
    /// Weighs each alternative again now that the rest is known, and lets the scenario's own filter have the last word.
    /// `plain` is what that made of the logs as they stand, if it has been run.
    pub(super) fn conclude(
        mut self,
        mut posterior: Posterior,
        screen: &Residuals,
        plain: Option<Residuals>,
    ) -> Result<Settled> {
        let (whole, mut changes) = (Pass { rows: usize::MAX, ..self.pass }, Vec::new());
        let best = (!self.chosen.is_empty())
            .then(|| self.judge(&self.chosen, &posterior.unknowns, whole))
            .transpose()?;
        let best = &best.flatten().unwrap_or_else(|| posterior.residuals.clone());
        for index in (0..self.chosen.len()).rev() {
            let mut others = self.chosen.clone();
            let own = others.remove(index);
            let mut unknowns = posterior.unknowns.clone();
            unknowns.retain(|unknown| own.frees.iter().all(|free| free.key != unknown.key));
            let without = self.judge(&others, &unknowns, whole)?;
            let odds = Self::score(&self.chosen, Some(best), best)
                - Self::score(&others, without.as_ref(), best);
            if odds / best.redundancy() < LIKELIER && own.frees.is_empty() {
                self.chosen = others;
                continue;
            }
            changes.push((own, odds.min(f64::MAX)));
        }
        let alternative = |(own, odds): (Alternative, f64)| Change {
            settings: self.settings(&own, &self.chosen),
            ..own.clone().change(Some(odds))
        };
        let mut changes: Vec<_> = changes.into_iter().rev().map(alternative).collect();

        posterior.allow_for_doubt();
        for group in posterior.groups() {
            let first = &posterior.unknowns[group[0]];
            if first.form == Form::Excess || first.form == Form::Factor && first.value() == 1.0 {
                continue;
            }
            // A receiver is taken to be late, but has to be shown to be early.
            let is_early =
                matches!(first.form, Form::Delay(_)) && first.is_guess && first.value() > 0.0;
            if is_early && posterior.evidence(&group).0 < super::CONVINCING {
                continue;
            }
            // The numbers of a slow error go where its first guesses stood.
            if let Some(setting) = changes
                .iter_mut()
                .flat_map(|change| &mut change.settings)
                .find(|setting| setting.0 == first.key)
            {
                setting.1 = first.toml();
                continue;
            }
            let unknowns = &posterior.unknowns[group[0]..][..group.len()];
            changes.push(Change::of(
                unknowns,
                (!first.is_needed()).then(|| posterior.evidence(&group).0),
            ));
        }
        super::receivers::restate(self.given, &posterior.unknowns, &mut changes);
        let trial = |changes: &[Change]| self.given.changed(changes).ok();
        if !self.noises.is_empty() {
            return Ok((trial(&changes), changes));
        }

        // A Gaussian can be lost where particles are not. Only those can find a robot that has been carried away.
        let mut rivals =
            vec![changes].into_iter().filter(|own| !own.is_empty()).collect::<Vec<_>>();
        // Particles have to sample an error that lasts, unless they can marginalise it, and too few of them may be left.
        let is_slow = |change: &Change| change.kind == FindingKind::Correlation;

        if let Some(slow) = rivals
            .first()
            .filter(|_| self.given.setup.has_open_filter())
            .and_then(|changes| changes.iter().position(is_slow))
        {
            let mut changes = rivals[0].clone();
            changes[slow].settings.push(("filter.method".into(), "\"unscented\"".into()));
            rivals.push(changes);
        }
        let (setup, jump) =
            (&self.given.setup, screen.damage.iter().find(|own| own.kind == FindingKind::Jump));
        let can_recover =
            setup.filter.kalman.is_none() && !setup.document.section("filter").has("recovery");
        if let Some(source) =
            jump.and_then(|own| own.sensor.clone()).filter(|own| can_recover && own != "motion")
        {
            let (what, settings) = (
                format!("{source}'s jump is real, and the track begins again there"),
                vec![("filter.recovery".into(), "6".into())],
            );
            rivals.push(vec![Change {
                source,
                kind: FindingKind::Jump,
                what,
                settings,
                line: jump.and_then(|own| own.line),
                evidence: None,
            }]);
        }
        if rivals.is_empty() {
            return Ok(Settled::default());
        }
        let plain = plain.map_or_else(|| self.given.own(self.pass), |plain| Ok(Some(plain)))?;
        let mut proviso =
            Proviso { plain, bar: LIKELIER, stretched: Vec::new(), otherwise: Settled::default() };
        // Each rival stands unless one after it is clearly likelier. So they are heard from the last, and the first may be heard in its replay.
        while let Some(mut changes) = rivals.pop() {
            let Some(mut trial) = trial(&changes) else { continue };
            let is_stretched = changes.iter().any(|own| own.kind == FindingKind::Unit);
            proviso.stretched = if is_stretched { self.chosen.clone() } else { Vec::new() };
            if self.is_replayed_next
                && rivals.is_empty()
                && changes.iter().all(|change| change.evidence.is_some())
            {
                trial.proviso = Some(proviso.into());
                return Ok((Some(trial), changes));
            }
            let Some(own) = trial.own(self.pass)?.filter(|own| proviso.is_met_by(own)) else {
                continue;
            };
            let odds = proviso.odds(&own);
            changes.iter_mut().for_each(|change| _ = change.evidence.get_or_insert(odds));
            (proviso.bar, proviso.otherwise) =
                (proviso.bar.max(odds - LIKELIER), (Some(trial), changes));
        }
        Ok(proviso.otherwise)
    }
}
