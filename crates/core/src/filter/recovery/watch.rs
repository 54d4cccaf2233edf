//! The engine's side of recovery: drawing the cloud afresh, and weighing each reading as evidence of being lost.

use alloc::vec::Vec;

use super::restart::{self, MOST_OBSTRUCTED, is_heard};
use crate::error::Result;
use crate::filter::particle::ancestry::Parents;
use crate::filter::particle::belief::Belief;
use crate::filter::particle::blocks::{Blocks, Motion};
use crate::filter::particle::engine::{Effect, Engine, Measurement, Redraw};
use crate::filter::particle::pass::Pass;
use crate::filter::particle::plan::Purpose;
use crate::filter::particle::workspace::Workspace;
use crate::filter::proposal::candidates::Proposing;
use crate::filter::{Outcome, Report};

impl Engine<'_> {
    pub(crate) fn draw_from_prior(
        &mut self,
        belief: &Belief,
        model: &dyn Proposing,
        given: &[Vec<f64>],
    ) -> Result<()> {
        let Workspace { spare, workers, window, .. } = self.workspace;
        let key = self.plan.key(belief.changes, Purpose::Start);
        restart::draw_from_prior(
            self.plan,
            model,
            (key, given),
            workers,
            window.fresh_noise(),
            spare,
        )
    }

    /// Draws the spare cloud afresh, where the reading says that the state is if it can say so.
    pub(crate) fn redraw(
        &mut self,
        belief: &Belief,
        model: &dyn Proposing,
        (parents, motion): (Parents, Option<Motion>),
        Redraw { observed, locates, is_lost }: Redraw,
        report: &mut Report,
    ) -> Result<Effect> {
        // Unknown parameters then start again too: a lost filter has been fitting them to the wrong place.
        let forgets_all = is_lost || belief.recovery.has_given_up();
        if forgets_all {
            self.draw_from_prior(belief, model, &[])?;
        } else if belief.recovery.relocalises {
            // A cloud that has shrunk needs all its particles again.
            let count = self.plan.settings.particles;
            self.resample(belief, count)?;
            self.gather_children(belief, count)?;
        } else {
            Pass::coasting(parents, motion).run(self.plan, belief, model, self.workspace)?;
        }
        let Workspace { spare, workers, .. } = self.workspace;
        if locates {
            let key = self.plan.key(belief.changes, Purpose::Locating);
            let anywhere = forgets_all || belief.recovery.relocalises;
            restart::locate(self.plan, model, (observed, anywhere), key, workers, spare)?;
        }
        report.outcome = if is_lost { Outcome::Recovered } else { Outcome::Located };
        (report.log_likelihood, report.ess) = (0.0, spare.ess());
        Ok(Effect::Restart { time: observed.time })
    }

    /// Ends a step: counts its reading for or against the belief, and returns to the fallback if that has won.
    pub(crate) fn watch_for_loss(
        &mut self,
        belief: &mut Belief,
        model: &dyn Blocks,
        (motion, measurement): (Option<Motion>, Option<Measurement>),
        effect: Effect,
        report: &mut Report,
    ) {
        if let Some(motion) = motion.filter(|_| belief.fallback.probation > 0) {
            let key = self.plan.key(belief.changes, Purpose::Fallback);
            belief.fallback.follow(
                motion,
                (model, self.plan),
                key,
                &mut self.workspace.workers.all[0],
            );
        }
        let Some(Measurement { observed, least_plausible, view, .. }) = measurement else { return };
        match effect {
            Effect::Restart { .. } => return,
            Effect::Fuse { .. } => {}
            Effect::Nothing | Effect::Coast { .. } => report.ess = belief.cloud.ess(),
        }
        report.outlier |= report.log_likelihood < least_plausible;
        if let Some(view) = view {
            let obstructed = &mut belief.recovery.obstructed;
            *obstructed = if view.fitting > 0.05 { 0 } else { obstructed.saturating_add(1) };
            report.outlier |= view.contradicts_the_pose() || *obstructed > MOST_OBSTRUCTED;
        }
        belief.log_likelihood += report.log_likelihood;
        belief.recovery.weigh(self.plan, report);
        if belief.fallback.probation == 0 || !is_heard(self.plan, report) {
            return;
        }
        let Workspace { spare, workers, .. } = self.workspace;
        let rival = [report.log_likelihood, least_plausible];
        let has_won = belief.fallback.wins(observed, rival, model, &mut workers.all[0]);
        if has_won && belief.fallback.bring_back(self.plan.settings.particles, spare).is_ok() {
            self.begin_again(belief);
            report.outcome = Outcome::Recovered;
        }
    }
}
