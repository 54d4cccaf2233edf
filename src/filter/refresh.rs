//! Resampling followed at once by moves, and the choice of the cloud's size.

use super::particle::Purpose;
use super::{ParticleFilter, Report};
use crate::error::{Result, require};
use crate::math::gather::gather;
use crate::math::lanes::{BLOCK, vectorised};
use crate::math::{floor, ln};
use crate::model::Model;
use crate::random::Key;
use crate::resample::{kld_sample_size, stretches};

impl<M: Model> ParticleFilter<M> {
    pub(super) fn resample_cloud(&mut self, children: usize) -> Result<()> {
        if self.settings.is_systematic {
            let (cloud, uniform) =
                (&self.memory.cloud, self.key(Purpose::Resampling).generator().uniform());
            let stretches = stretches(cloud, uniform, &mut self.ancestors[..children]);
            // A block takes about a quarter as long here as in a pass.
            self.workers
                .share(cloud.blocks() / 4, stretches, &|_, stretch| stretch.comb_cloud(cloud));
            return Ok(());
        }
        self.memory.cloud.copy_weights(self.spare.as_buffer());
        self.draw_ancestors(children)
    }

    /// Resamples the weights that wait in the spare cloud's storage.
    pub(super) fn draw_ancestors(&mut self, children: usize) -> Result<()> {
        let (count, mut generator) =
            (self.cloud().len(), self.key(Purpose::Resampling).generator());
        let ancestors = &mut self.ancestors[..children];
        self.settings.resampler.resample(
            &self.spare.as_buffer()[..count],
            &mut || generator.uniform(),
            ancestors,
        );
        let highest =
            vectorised!(ancestors.iter().fold(0, |highest, &ancestor| highest.max(ancestor)));
        require(
            (highest as usize) < count,
            "each ancestor that a resampler chooses",
            "one of the particles",
        )
    }

    pub(super) fn can_temper(&self) -> bool {
        self.settings.tempering && !self.buffers[0].is_empty() && self.has_moves()
    }

    fn has_moves(&self) -> bool {
        self.memory.window.is_used() || self.settings.bandwidth(&self.description) > 0.0
    }

    /// Rejuvenation has nothing to move until a transition follows the last jump of the states.
    pub(super) fn can_move(&self) -> bool {
        !self.memory.window.is_empty() || self.settings.bandwidth(&self.description) > 0.0
    }

    /// Ends an update.
    pub(super) fn settle(&mut self, report: &mut Report) {
        let (ess, count) = (self.cloud().ess(), self.cloud().len() as f64);
        report.ess = ess;
        report.collapsed = count >= 10.0 && ess < (0.001 * count).clamp(2.0, 5.0);
        report.resampled |= self.needs_resampling();
        // A faulty resampler leaves the cloud weighted, and is reported by the next call.
        if self.needs_resampling()
            && (self.has_moves() || self.settings.adaptive.is_some())
            && let Ok(acceptance_rate) = self.refresh(true)
        {
            report.acceptance_rate = acceptance_rate.or(report.acceptance_rate);
        }
    }

    /// Returns the acceptance rate of rejuvenation, if there was any. Between the stages of one
    /// reading, the cloud is not `settled`.
    pub(super) fn refresh(&mut self, settled: bool) -> Result<Option<f64>> {
        let (ess, count) = (self.cloud().ess(), self.cloud().len());
        self.resample_cloud(count)?;
        let children = self.adapted_size().unwrap_or(count);
        if children != count {
            self.resample_cloud(children)?;
        }
        let (cloud, ancestors) = (&self.memory.cloud, &self.ancestors[..children]);
        self.spare.set_len(children);
        self.workers.each(self.spare.strip(), &|_, block| {
            gather(
                cloud.columns(),
                cloud.stride(),
                &ancestors[block.index * BLOCK..][..block.len],
                block.states,
            );
            block.weigh_equally();
        });
        self.spare.normalise()?;
        if !self.memory.window.is_empty() {
            self.memory.window.follow(
                ancestors,
                self.description.dimension(),
                &mut self.spare_window,
            );
        }
        self.follow_lineage(children);
        self.swap_clouds();
        let acceptance_rate = self.rejuvenate();
        self.regularise(ess, settled);
        Ok(acceptance_rate)
    }

    /// Counts the cells that the chosen ancestors occupy, by hashing them into a bit set.
    fn adapted_size(&mut self) -> Option<usize> {
        let (size, cloud) = (self.settings.adaptive.as_ref()?, &self.memory.cloud);
        let bits = 64 * self.occupied.len() as u64;
        self.occupied.fill(0);
        for family in self.ancestors[..cloud.len()].chunk_by(|a, b| a == b) {
            let particle = cloud.particle(family[0] as usize);
            let cell = |&(component, width): &(usize, f64)| {
                floor(particle.component(component) / width) as i64 as u64
            };
            let bit = size.cells.iter().map(cell).fold(Key::new(0), Key::with).bits(0) % bits;
            self.occupied[(bit / 64) as usize] |= 1 << (bit % 64);
        }
        let set: u32 = self.occupied.iter().map(|word| word.count_ones()).sum();
        // Adds back the cells expected to have shared a bit.
        let cells = -(bits as f64) * ln(1.0 - f64::from(set) / bits as f64) + 0.5;
        Some(
            kld_sample_size(cells as usize, size.error, size.confidence)
                .clamp(size.minimum, self.settings.particles),
        )
    }
}
