//! Regularisation by shrinkage (Liu and West), applied to each mode on its own.
//!
//! A particle becomes `m + √(1−h²) (x − m) + h L ξ`, where `m` and `L Lᵀ` are the mean and covariance
//! of its mode. Both are kept, and copies made by resampling come apart.

use alloc::vec::Vec;

use super::ParticleFilter;
use super::particle::Purpose;
use super::spread::Occasion;
use crate::cloud::{Estimate, MAX_PARTS, Moments, Partition};
use crate::error::Result;
use crate::math::lanes::{BLOCK, lanes, vectorised};
use crate::math::matrix::cholesky;
use crate::math::sqrt;
use crate::model::{Kind, Model};
use crate::random::fill_normals;

pub(super) struct Regulariser {
    partition: Partition,
    moments: Moments,
    /// Each part's mean, and the factor of its covariance.
    parts: Vec<Estimate>,
}

impl Regulariser {
    pub(super) fn new(dimension: usize) -> Result<Self> {
        let parts = alloc::vec![Estimate::new(dimension); MAX_PARTS];
        Ok(Self { partition: Partition::new(), moments: Moments::new(dimension)?, parts })
    }
}

impl<M: Model> ParticleFilter<M> {
    /// `ess` is that of the cloud before it was resampled.
    pub(super) fn regularise(&mut self, ess: f64, settled: bool) {
        let (bandwidth, key) =
            (self.settings.bandwidth(&self.description), self.key(Purpose::Regularisation));
        if bandwidth == 0.0 {
            return;
        }
        let (cloud, components) = (&self.memory.cloud, &self.description.components[..]);
        let (Regulariser { partition, moments, parts }, size) =
            (&mut self.regulariser, components.len());
        partition.find(cloud, components, ess, true);
        let parts = &mut parts[..partition.parts()];
        let mut shares = [0.0; MAX_PARTS];
        for (part, estimate) in parts.iter_mut().enumerate() {
            shares[part] = moments.of_part(
                cloud,
                components,
                &|block, out| partition.weigh(cloud, part, block, out),
                estimate,
            );
        }
        let pull = 1.0 - sqrt(1.0 - bandwidth * bandwidth);
        // A weighted sample's variance is short by one part in its ESS, which would add up over a long log.
        let jitter = sqrt(bandwidth * bandwidth + 1.0 / ess.max(20.0));
        let occasion = Occasion { shares: &shares, ess, settled };
        for (row, spread) in self.memory.spreads.iter_mut().enumerate() {
            if components[row].kind() == Kind::Parameter {
                spread.guard(row, parts, &occasion, 1.0 / (jitter * jitter));
            }
        }
        for part in parts.iter_mut() {
            cholesky(&mut part.covariance, size);
        }
        self.spare.set_len(cloud.len());
        self.workers.each(self.spare.strip(), &|worker, block| {
            let (len, from, noise) =
                (block.len, cloud.states(block.index), &mut worker.spare_noise[..size]);
            let (mut labels, mut shift) = ([0.0; BLOCK], [0.0; BLOCK]);
            fill_normals(key.with(block.index as u64), len, noise);
            partition.label(from, len, &mut labels);
            block.states.copy_from_slice(from);
            for (part, Estimate { mean, covariance: factor }) in parts.iter().enumerate() {
                for (row, component) in components
                    .iter()
                    .enumerate()
                    .filter(|(_, component)| component.kind() != Kind::Discrete)
                {
                    let (column, (low, high)) = (&mut block.states[row], component.bounds);
                    vectorised!({
                        for lane in lanes(len) {
                            shift[lane] = -pull * component.wrap(column[lane] - mean[row]);
                        }
                        for (noise, entry) in noise.iter().zip(&factor[row * size..][..=row]) {
                            for lane in lanes(len) {
                                shift[lane] += jitter * entry * f64::from(noise[lane]);
                            }
                        }
                        for lane in lanes(len) {
                            let (old, new) = (column[lane], column[lane] + shift[lane]);
                            // A step out of bounds is not taken, so nothing piles up on them.
                            column[lane] =
                                if (labels[lane] == part as f64) & (new > low) & (new < high) {
                                    new
                                } else {
                                    old
                                };
                        }
                    });
                }
            }
            block.wrap_angles(components);
            block.weigh_equally();
        });
        if self.spare.normalise().is_ok() {
            self.memory.window.clear();
            self.swap_clouds();
        }
    }
}
