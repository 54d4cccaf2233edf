//! The first half of an update: working out the next cloud, without touching the belief.

use super::ancestry::Parents;
use super::belief::Belief;
use super::blocks::{Motion, Observed};
use super::candidates::{Proposing, Target};
use super::engine::{Change, Effect, Engine, Measurement};
use super::pass::Pass;
use super::plan::Purpose;
use super::probe::Sample;
use super::recovery::{draw_from_prior, locate};
use super::report::{Outcome, Report};
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::math::lanes::BLOCK;

/// An update that keeps less than this share of the effective sample size is worth tempering.
const SHARP: f64 = 0.2;

impl Engine<'_> {
    pub(super) fn score(
        &mut self,
        belief: &Belief,
        model: &dyn Proposing,
        motion: Option<Motion>,
        measurement: Option<Measurement>,
    ) -> Result<Change> {
        let change = self.work_out(belief, model, motion, measurement)?;
        Ok(Change { motion, observed: measurement.map(|own| own.observed), ..change })
    }

    fn work_out(
        &mut self,
        belief: &Belief,
        model: &dyn Proposing,
        motion: Option<Motion>,
        measurement: Option<Measurement>,
    ) -> Result<Change> {
        if let Some(motion) = motion {
            self.check_density(belief, model, motion)?;
        }
        let Some(measurement) = measurement else {
            let parents = if motion.is_some() {
                self.choose_parents(belief, motion)?
            } else {
                Parents::InPlace
            };
            return self
                .coast(belief, model, parents, motion)
                .map(|effect| Change::new(effect, None));
        };
        let sensor = self.plan.description.sensor(measurement.sensor)?;
        let locates = sensor.locates && measurement.is_whole;
        let observed = measurement.observed;
        let parents = self.choose_parents(belief, motion)?;
        let mut report = Report::new(measurement.sensor);
        if locates && !belief.recovery.located {
            // Under a flat prior, drawing from a reading uses it up: it is not scored as well.
            let lost = belief.recovery.has_given_up();
            if lost {
                self.draw_from_prior(belief, model)?;
            } else if belief.recovery.relocalises {
                // A cloud that has shrunk needs all its particles again.
                let count = self.plan.settings.particles;
                self.resample(belief, count)?;
                self.gather_children(belief, count)?;
            } else {
                Pass::coasting(parents, motion).run(self.plan, belief, model, self.workspace)?;
            }
            self.locate(belief, model, observed, lost || belief.recovery.relocalises)?;
            return Ok(self.restart(observed, Outcome::Located, report));
        }
        let Workspace { probe, ancestry, workers, .. } = self.workspace;
        let sample = Sample {
            cloud: &belief.cloud,
            ancestors: (parents != Parents::InPlace).then_some(&ancestry.ancestors[..]),
            motion,
            key: self.plan.key(belief.changes, Purpose::Probe),
        };
        probe.measure(sample, observed, (model, self.plan), &mut workers.all[0], &mut report);
        report.judge(sensor.gate);
        if belief.recovery.is_due(self.plan, &report, locates) {
            // Unknown parameters start again too: a lost filter has been fitting them to the wrong place.
            self.draw_from_prior(belief, model)?;
            if locates {
                self.locate(belief, model, observed, true)?;
            }
            return Ok(self.restart(observed, Outcome::Recovered, report));
        }
        let effect = if report.outcome == Outcome::Gated {
            self.coast(belief, model, parents, motion)?
        } else {
            self.fuse(belief, model, (parents, motion), observed, &mut report)?
        };
        Ok(Change {
            least_plausible: measurement.least_plausible,
            ..Change::new(effect, Some(report))
        })
    }

    /// A user's move is weighed by the transition density, so the model must have one.
    fn check_density(
        &mut self,
        belief: &Belief,
        model: &dyn Proposing,
        motion: Motion,
    ) -> Result<()> {
        if self.plan.settings.rejuvenation.as_ref().is_none_or(|moves| moves.custom.is_none()) {
            return Ok(());
        }
        let states = belief.cloud.states(0);
        let scratch = &mut self.workspace.workers.all[0].scratch;
        scratch.len = 1;
        if model.transition_density(motion, states, states, &mut [0.0; BLOCK], scratch) {
            return Ok(());
        }
        Err(Error::Unsupported(
            "this model has no transition density: rejuvenate in noise space instead",
        ))
    }

    /// A plain filter resamples as it next moves, which saves a pass and keeps its estimate sharper.
    /// Quasi-random noise goes by the particles' order, so that filter resamples before every move.
    fn choose_parents(&mut self, belief: &Belief, motion: Option<Motion>) -> Result<Parents> {
        if !(self.needs_resampling(belief) || self.plan.is_quasi() && motion.is_some()) {
            return Ok(Parents::InPlace);
        }
        self.resample(belief, belief.cloud.len()).map(|()| Parents::Resampled)
    }

    fn coast(
        &mut self,
        belief: &Belief,
        model: &dyn Proposing,
        parents: Parents,
        motion: Option<Motion>,
    ) -> Result<Effect> {
        let Some(motion) = motion else { return Ok(Effect::Nothing) };
        Pass::coasting(parents, Some(motion)).run(self.plan, belief, model, self.workspace)?;
        Ok(Effect::Coast { parents, motion })
    }

    fn fuse(
        &mut self,
        belief: &Belief,
        model: &dyn Proposing,
        (plain, motion): (Parents, Option<Motion>),
        observed: Observed,
        report: &mut Report,
    ) -> Result<Effect> {
        // A proposal would chase an outlier.
        let proposes = self.plan.has_proposal && motion.is_some() && !report.outlier;
        let mut pass = Pass { parents: plain, motion, observed: Some(observed), proposes };
        if let Some(motion) = motion.filter(|_| proposes)
            && self.look_ahead(belief, model, motion, observed)?
        {
            pass.parents = Parents::Anticipated;
        }
        let cloud = &belief.cloud;
        let prior_ess = if plain == Parents::InPlace { cloud.ess() } else { cloud.len() as f64 };
        let may_temper = self.plan.tempers() && !report.outlier;
        let is_sharp =
            |workspace: &Workspace| may_temper && workspace.spare.ess() < SHARP * prior_ess;
        pass.run(self.plan, belief, model, self.workspace)?;
        if proposes && is_sharp(self.workspace) {
            pass = Pass { parents: self.choose_parents(belief, motion)?, proposes: false, ..pass };
            pass.run(self.plan, belief, model, self.workspace)?;
        }
        if self.workspace.spare.ess() == 0.0 {
            report.outcome = Outcome::Impossible;
            report.outlier = true;
            report.log_likelihood = f64::NEG_INFINITY;
            let parents = self.choose_parents(belief, motion)?;
            return self.coast(belief, model, parents, motion);
        }
        report.log_likelihood = self.workspace.spare.log_total();
        Ok(Effect::Fuse {
            parents: pass.parents,
            motion,
            observed,
            sharp: is_sharp(self.workspace),
        })
    }

    /// Returns whether the proposal looked ahead, and chose the ancestors.
    fn look_ahead(
        &mut self,
        belief: &Belief,
        model: &dyn Proposing,
        motion: Motion,
        observed: Observed,
    ) -> Result<bool> {
        let Workspace { look_ahead, ancestry, workers, spare, .. } = self.workspace;
        let description = &self.plan.description;
        let target = Target { model, components: &description.components, motion, observed };
        let key = self.plan.key(belief.changes, Purpose::Proposal).with(u64::MAX);
        let count = belief.cloud.len();
        let weights = &mut spare.as_buffer()[..count];
        let worker = &mut workers.all[0];
        if !look_ahead.weigh(
            &belief.cloud,
            (model, target),
            description.draws,
            worker,
            key,
            weights,
        ) {
            return Ok(false);
        }
        let key = self.plan.key(belief.changes, Purpose::Resampling);
        ancestry.resample_weights(weights, count, &self.plan.settings, key)?;
        look_ahead.undo(&ancestry.ancestors[..count]);
        Ok(true)
    }

    pub(super) fn draw_from_prior(&mut self, belief: &Belief, model: &dyn Proposing) -> Result<()> {
        let Workspace { spare, workers, window, .. } = self.workspace;
        let key = self.plan.key(belief.changes, Purpose::Start);
        draw_from_prior(self.plan, model, key, workers, window.fresh_noise(), spare)
    }

    fn locate(
        &mut self,
        belief: &Belief,
        model: &dyn Proposing,
        observed: Observed,
        lost: bool,
    ) -> Result<()> {
        let Workspace { spare, workers, .. } = self.workspace;
        let key = self.plan.key(belief.changes, Purpose::Locating);
        locate(self.plan, model, (observed, lost), key, workers, spare)
    }

    fn restart(&self, observed: Observed, outcome: Outcome, report: Report) -> Change {
        let ess = self.workspace.spare.ess();
        let report = Report { outcome, log_likelihood: 0.0, ess, ..report };
        Change::new(Effect::Restart { time: observed.time }, Some(report))
    }
}
