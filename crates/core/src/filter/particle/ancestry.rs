//! Chooses each new particle's parent, and how many particles there are to be.
//!
//! The size follows KLD sampling, which bounds the Kullback-Leibler divergence between the cloud and
//! the posterior: Fox (2003), "Adapting the sample size in particle filters through KLD-sampling".

use alloc::vec::Vec;

use super::plan::Plan;
use super::settings::Settings;
use super::workers::Workers;
use crate::cloud::Cloud;
use crate::error::{Result, require};
use crate::math::columns::filled;
use crate::math::lanes::vectorised;
use crate::math::{floor, ln};
use crate::random::Key;
use crate::resample::{kld_sample_size, stretches};

/// Where a pass finds each particle's parent and prior weight.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parents {
    InPlace,
    Resampled,
    /// Resampled by the look-ahead, which holds the prior log-weights.
    Anticipated,
}

pub(crate) struct Ancestry {
    pub(crate) ancestors: Vec<u32>,
    /// A bit for each cell of the adaptive size's grid.
    occupied: Vec<u64>,
    /// For smoothers: each particle's ancestor when it was last marked. Empty until the first mark.
    pub(crate) lineage: Vec<u32>,
    spare_lineage: Vec<u32>,
    /// For quasi-Monte Carlo: each particle's place on a Hilbert curve, and then its number.
    order: Vec<u64>,
}

impl Ancestry {
    pub(crate) fn new(settings: &Settings) -> Result<Self> {
        let particles = settings.particles;
        let words = if settings.adaptive.is_some() { particles.div_ceil(4).max(1024) } else { 0 };
        Ok(Self {
            ancestors: filled(0, particles)?,
            occupied: filled(0, words)?,
            lineage: Vec::new(),
            spare_lineage: Vec::new(),
            order: filled(0, if settings.quasi == Some(true) { particles } else { 0 })?,
        })
    }

    /// Draws the ancestors of this many children. What `spare` held is lost.
    pub(crate) fn resample(
        &mut self,
        cloud: &Cloud,
        children: usize,
        settings: &Settings,
        key: Key,
        workers: &mut Workers,
        spare: &mut Cloud,
    ) -> Result<()> {
        if settings.is_systematic {
            let uniform = key.generator().uniform();
            let stretches = stretches(cloud, uniform, &mut self.ancestors[..children]);
            // A block takes about a quarter as long here as in a pass.
            workers.share(cloud.blocks() / 4, stretches, &|_, stretch| stretch.comb_cloud(cloud));
            return Ok(());
        }
        let weights = &mut spare.as_buffer()[..cloud.len()];
        cloud.copy_weights(weights);
        self.resample_weights(weights, children, settings, key)
    }

    /// As `resample`, with the particles taken in the order of a Hilbert curve.
    pub(crate) fn resample_in_order(
        &mut self,
        cloud: &Cloud,
        children: usize,
        plan: &Plan,
        key: Key,
        spare: &mut Cloud,
    ) -> Result<()> {
        let order = &mut self.order[..cloud.len()];
        super::quasi::sort(cloud, &plan.description, order);
        let weights = &mut spare.as_buffer()[..cloud.len()];
        weights
            .iter_mut()
            .zip(order)
            .for_each(|(weight, own)| *weight = cloud.particle(*own as u32 as usize).weight());
        self.resample_weights(weights, children, &plan.settings, key)?;
        self.ancestors[..children]
            .iter_mut()
            .for_each(|own| *own = self.order[*own as usize] as u32);
        Ok(())
    }

    pub(crate) fn resample_weights(
        &mut self,
        weights: &[f64],
        children: usize,
        settings: &Settings,
        key: Key,
    ) -> Result<()> {
        let mut generator = key.generator();
        let ancestors = &mut self.ancestors[..children];
        settings.resampler.resample(weights, &mut || generator.uniform(), ancestors);
        let highest =
            vectorised!(ancestors.iter().fold(0, |highest, &ancestor| highest.max(ancestor)));
        require(
            (highest as usize) < weights.len(),
            "each ancestor that a resampler chooses",
            "one of the particles",
        )
    }

    /// Counts the cells that the chosen ancestors occupy, by hashing them into a bit set.
    pub(crate) fn adapted_size(&mut self, cloud: &Cloud, settings: &Settings) -> Option<usize> {
        let size = settings.adaptive.as_ref()?;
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
        // The logarithm adds back the cells that are expected to have shared a bit.
        let cells = -(bits as f64) * ln(1.0 - f64::from(set) / bits as f64) + 0.5;
        let wanted = kld_sample_size(cells as usize, size.error, size.confidence);
        Some(wanted.clamp(size.minimum, settings.particles))
    }

    /// From now on, `lineage` leads back to the present particles.
    pub(crate) fn mark_lineage(&mut self) {
        self.lineage.clear();
        self.lineage.extend(0..self.ancestors.len() as u32);
        self.spare_lineage.resize(self.ancestors.len(), 0);
    }

    pub(crate) fn follow_lineage(&mut self, children: usize) {
        for (new, &parent) in self.spare_lineage.iter_mut().zip(&self.ancestors[..children]) {
            *new = self.lineage[parent as usize];
        }
        core::mem::swap(&mut self.lineage, &mut self.spare_lineage);
    }
}
