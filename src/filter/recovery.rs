//! Drawing the cloud afresh: at the start, from the first reading, and once the filter is lost.

use super::advance::Parents;
use super::particle::Purpose;
use super::spread::Spread;
use super::{Outcome, ParticleFilter, Report};
use crate::error::Result;
use crate::model::{Evidence, Kind, Model, Step};
use crate::random::fill_normals;

/// How much of one outlier's evidence a sound reading cancels.
pub(crate) const REASSURANCE: f64 = 0.5;

impl<M: Model> ParticleFilter<M> {
    pub(super) fn draw_initial(&mut self) -> Result<()> {
        self.draw_from_prior()?;
        if self.memory.window.is_used() {
            self.memory.window.push_move(None);
        }
        self.swap_clouds();
        self.note_spreads();
        Ok(())
    }

    fn note_spreads(&mut self) {
        if self.description.has(Kind::Parameter) {
            self.estimate();
            for (row, spread) in self.memory.spreads.iter_mut().enumerate() {
                *spread = Spread::new(self.estimate.sd(row));
            }
        }
    }

    /// Fills the spare cloud, and the window's free slot with the noise.
    fn draw_from_prior(&mut self) -> Result<()> {
        let (key, window) = (self.key(Purpose::Start), &mut self.memory.window);
        let (model, description, stride, free) =
            (&self.model, &self.description, window.stride(), window.free_column());
        self.spare.set_len(self.settings.particles);
        self.workers.run(
            self.spare.strip(),
            (&mut window.noise, stride),
            false,
            &|worker, block, stored| {
                let noise =
                    &mut (if stride > 0 { &mut stored[free..] } else { &mut worker.noise[..] })
                        [..description.start_draws];
                fill_normals(key.with(block.index as u64), block.len, noise);
                model.initial_block(noise, block.states, &mut worker.scratch);
                block.wrap_angles(&description.components);
                block.weigh_equally();
            },
        );
        self.spare.normalise()
    }

    /// Moves the spare cloud's particles to where they explain the reading, keeping their weights.
    fn locate(&mut self, evidence: &Evidence<M::Observation>, lost: bool) -> Result<()> {
        let (key, model, description) =
            (self.key(Purpose::Locating), &self.model, &self.description);
        self.workers.each(self.spare.strip(), &|worker, block| {
            let (noise, [prior, _]) =
                (&mut worker.noise[..description.start_draws], &mut worker.states);
            fill_normals(key.with(block.index as u64), block.len, noise);
            prior.copy_from_slice(block.states);
            model.locate_block(prior, evidence, lost, noise, block.states, &mut worker.scratch);
            block.wrap_angles(&description.components);
            block.weigh();
        });
        self.spare.normalise()
    }

    /// Under a flat prior, drawing from a reading uses it up: it is not scored as well.
    pub(super) fn start_from(
        &mut self,
        step: Option<&Step<M::Input>>,
        evidence: &Evidence<M::Observation>,
        parents: Parents,
        report: &mut Report,
    ) -> Result<()> {
        self.pass(step, None, parents, false)?;
        self.locate(evidence, false)?;
        self.begin_again(evidence, Outcome::Located, report);
        Ok(())
    }

    /// Unknown parameters start again too: a lost filter has been fitting them to the wrong place.
    pub(super) fn recover(
        &mut self,
        evidence: &Evidence<M::Observation>,
        locates: bool,
        report: &mut Report,
    ) -> Result<()> {
        self.draw_from_prior()?;
        if locates {
            self.locate(evidence, true)?;
        }
        self.begin_again(evidence, Outcome::Recovered, report);
        Ok(())
    }

    fn begin_again(
        &mut self,
        evidence: &Evidence<M::Observation>,
        outcome: Outcome,
        report: &mut Report,
    ) {
        self.memory.window.clear();
        self.swap_clouds();
        self.note_spreads();
        let progress = &mut self.memory.progress;
        (progress.time, progress.located, progress.suspicion) = (evidence.time, true, 0.0);
        (report.outcome, report.log_likelihood, report.ess) = (outcome, 0.0, self.cloud().ess());
    }

    /// Sensors that say nothing of position would only mask those that do.
    fn is_witness(&self, sensor: usize) -> bool {
        self.description.sensors[sensor].locates
            || self.description.sensors.iter().all(|sensor| !sensor.locates)
    }

    pub(super) fn is_lost(&self, report: &Report, locates: bool) -> bool {
        let usable = locates || self.description.sensors.iter().all(|sensor| !sensor.locates);
        // Without residuals, only the readings before can have shown it.
        let evidence = self.memory.progress.suspicion + f64::from(u8::from(report.outlier));
        usable
            && (report.outlier || report.residuals().is_empty())
            && evidence >= self.settings.patience(&self.description)
    }

    pub(super) fn weigh_suspicion(&mut self, report: &Report) {
        if self.is_witness(report.sensor) {
            let change = if report.outlier || report.collapsed { 1.0 } else { -REASSURANCE };
            self.memory.progress.suspicion =
                (self.memory.progress.suspicion + change).clamp(0.0, 1e3);
        }
    }
}
