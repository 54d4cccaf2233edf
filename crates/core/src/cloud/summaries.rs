//! Means, covariances and quantiles of weighted particles.

use alloc::vec::Vec;

use super::{Cloud, Estimate};
use crate::error::{Result, require};
use crate::math::angles::resultant;
use crate::math::columns::Columns;
use crate::math::lanes::{BLOCK, Column, dot, lanes, scatter_about, sum, vectorised};
use crate::math::traffic::{Residence, prefetch};
use crate::math::{atan2, rotation, wrap_angle};
use crate::model::groups::{rotations, triple};
use crate::model::{Component, Kind};

/// The first components, which hold the place in the plane, keep their covariance when the rest have only variances.
const LINKED: usize = 2;

/// Working space for the moments of a cloud, or of a part of one.
#[derive(Debug)]
pub struct Moments {
    deviations: Columns<f64>,
    /// The probabilities of the quantiles to find for a whole cloud, and room to sort it.
    levels: Vec<f64>,
    points: Vec<[f64; 2]>,
    /// Set while only the variances are wanted. The rest of a covariance then means nothing.
    pub(crate) is_diagonal: bool,
}

/// Gives the weights of a block's particles, and a factor for them all.
pub(crate) type Weigher<'a> = &'a dyn Fn(usize, &mut Column) -> f64;

impl Moments {
    pub fn new(dimension: usize) -> Result<Self> {
        Ok(Self {
            deviations: Columns::new(dimension)?,
            levels: Vec::new(),
            points: Vec::new(),
            is_diagonal: false,
        })
    }

    pub fn with_quantiles(self, levels: &[f64]) -> Self {
        Self { levels: levels.into(), ..self }
    }

    pub fn of_cloud(&mut self, cloud: &Cloud, components: &[Component], out: &mut Estimate) {
        for (index, component) in components.iter().enumerate() {
            out.mean[index] = cloud.mean(index, component);
        }
        self.covariance(cloud, components, None, 1.0, out);
        cloud.add_carried(None, out);
        out.quantiles.clear();
        for (index, component) in components.iter().enumerate().filter(|_| !self.levels.is_empty())
        {
            out.quantiles.extend(cloud.quantiles(index, component, &self.levels, &mut self.points));
        }
    }

    /// Summarises the particles to which `weigh` gives weight, and returns their total.
    pub fn of_part(
        &mut self,
        cloud: &Cloud,
        components: &[Component],
        weigh: Weigher,
        out: &mut Estimate,
    ) -> f64 {
        let (mut weights, mut total) = ([0.0; BLOCK], 0.0);
        out.mean.fill(0.0);
        for block in 0..cloud.blocks() {
            let scale = weigh(block, &mut weights);
            let weights = &weights[..cloud.block_len(block)];
            vectorised!(with simd => {
                total += scale * sum(simd, weights);
                for (mean, column) in out.mean.iter_mut().zip(cloud.states(block)) {
                    *mean += scale * dot(simd, &column[..weights.len()], weights);
                }
            });
        }
        if total > 0.0 {
            for (index, (mean, component)) in out.mean.iter_mut().zip(components).enumerate() {
                *mean = if component.kind() == Kind::Angle {
                    cloud.circular_mean(index, *mean / total, Some(weigh))
                } else {
                    *mean / total
                };
            }
            self.covariance(cloud, components, Some(weigh), total, out);
        }
        total
    }

    /// Sums products of deviations from the mean: a difference of squares would cancel far from zero.
    fn covariance(
        &mut self,
        cloud: &Cloud,
        components: &[Component],
        part: Option<Weigher>,
        total: f64,
        out: &mut Estimate,
    ) {
        let size = components.len();
        for first in rotations(components) {
            out.mean[first..][..3].copy_from_slice(&cloud.mean_rotation(first, part));
        }
        let (mut buffer, mut weighted) = ([0.0; BLOCK], [0.0; BLOCK]);
        let (deviations, is_diagonal) = (&mut self.deviations[..size], self.is_diagonal);
        out.covariance.fill(0.0);
        for block in 0..cloud.blocks() {
            let (weights, scale) = cloud.weights_of(part, block, &mut buffer);
            let (scale, len) = (scale / total, cloud.block_len(block).min(BLOCK));
            let next = Some(block + 1)
                .filter(|&next| next < cloud.blocks() && cloud.residence() != Residence::OwnCache);
            if let Some(next) = next {
                prefetch(cloud.weights(next).0);
            }
            for first in rotations(components) {
                let centre = rotation::inverse(rotation::exp(triple(&out.mean, first)));
                let states = &cloud.states(block)[first..][..3];
                for lane in 0..len {
                    let own = rotation::exp([0, 1, 2].map(|part| states[part][lane]));
                    let turn = rotation::log(rotation::compose(own, centre));
                    (0..3).for_each(|part| deviations[first + part][lane] = turn[part]);
                }
            }
            let columns = cloud.states(block).iter().zip(components);
            vectorised!(with simd => for (row, (column, component)) in columns.enumerate() {
                if let Some(next) = next {
                    prefetch(&cloud.states(next)[row]);
                }
                let (mean, deviation) = (out.mean[row], &mut deviations[row]);
                if component.kind() == Kind::Rotation {
                    for lane in lanes(len) {
                        weighted[lane] = deviation[lane] * weights[lane];
                    }
                } else if component.kind() == Kind::Angle {
                    for lane in lanes(len) {
                        deviation[lane] = wrap_angle(column[lane] - mean);
                        weighted[lane] = deviation[lane] * weights[lane];
                    }
                } else if is_diagonal && row >= LINKED {
                    out.covariance[row * size + row] +=
                        scale * scatter_about(simd, &column[..len], mean, &weights[..len]);
                    continue;
                } else {
                    for lane in lanes(len) {
                        deviation[lane] = column[lane] - mean;
                        weighted[lane] = deviation[lane] * weights[lane];
                    }
                }
                for other in if is_diagonal && row >= LINKED { row } else { 0 }..row + 1 {
                    out.covariance[row * size + other] +=
                        scale * dot(simd, &weighted[..len], &deviations[other][..len]);
                }
            });
        }
        for row in 0..size {
            for other in 0..row {
                out.covariance[other * size + row] = out.covariance[row * size + other];
            }
        }
    }
}

impl Cloud {
    /// A block's weights and their factor: those of `part`, or else the cloud's own.
    fn weights_of<'a>(
        &'a self,
        part: Option<Weigher>,
        block: usize,
        buffer: &'a mut Column,
    ) -> (&'a Column, f64) {
        match part.map(|weigh| weigh(block, buffer)) {
            Some(scale) => (buffer, scale),
            None => self.weights(block),
        }
    }

    /// It is wrong for an angle.
    pub(crate) fn linear_mean(&self, index: usize) -> f64 {
        self.linear_mean[index]
    }

    #[doc(hidden)]
    pub fn mean(&self, index: usize, component: &Component) -> f64 {
        if component.kind() == Kind::Angle {
            self.circular_mean(index, self.linear_mean[index], None)
        } else {
            self.linear_mean[index]
        }
    }

    pub(crate) fn mean_rotation(&self, first: usize, part: Option<Weigher>) -> [f64; 3] {
        let (mut buffer, mut products) = ([0.0; BLOCK], [[0.0; 4]; 4]);
        for block in 0..self.blocks() {
            let (weights, scale) = self.weights_of(part, block, &mut buffer);
            let states = &self.states(block)[first..][..3];
            for lane in 0..self.block_len(block) {
                let own = rotation::exp([0, 1, 2].map(|part| states[part][lane]));
                for (entry, sum) in products.as_flattened_mut().iter_mut().enumerate() {
                    *sum += scale * weights[lane] * own[entry / 4] * own[entry % 4];
                }
            }
        }
        rotation::mean(products)
    }

    /// It is quickest with a `centre` near the answer.
    fn circular_mean(&self, index: usize, centre: f64, part: Option<Weigher>) -> f64 {
        let (mut buffer, mut room, mut sums) = ([0.0; BLOCK], [[0.0; BLOCK]; 3], [0.0; 2]);
        for block in 0..self.blocks() {
            let (weights, scale) = self.weights_of(part, block, &mut buffer);
            let (angles, weights) = (&self.states(block)[index], &weights[..self.block_len(block)]);
            let own = vectorised!(with simd => resultant(simd, angles, centre, weights, &mut room));
            sums = [sums[0] + scale * own[0], sums[1] + scale * own[1]];
        }
        wrap_angle(centre + atan2(sums[0], sums[1]))
    }

    /// An angle is cut opposite its mean.
    pub(crate) fn quantile(
        &self,
        index: usize,
        component: &Component,
        probability: f64,
    ) -> Result<f64> {
        require((0.0..=1.0).contains(&probability), "a quantile's probability", "between 0 and 1")?;
        require(
            component.kind() != Kind::Rotation,
            "a quantile's component",
            "no part of a rotation",
        )?;
        Ok(self.quantiles(index, component, &[probability], &mut Vec::new()).sum())
    }

    fn quantiles<'a>(
        &'a self,
        index: usize,
        component: &'a Component,
        levels: &'a [f64],
        points: &'a mut Vec<[f64; 2]>,
    ) -> impl Iterator<Item = f64> + use<'a> {
        let centre =
            if component.kind() == Kind::Angle { self.mean(index, component) } else { 0.0 };
        points.clear();
        let slot = self.variance_slot(index);
        let weighted = self
            .particles()
            .take_while(|_| slot.is_none())
            .filter(|particle| particle.weight() > 0.0);
        points.extend(weighted.map(|particle| {
            [component.wrap(particle.component(index) - centre), particle.weight()]
        }));
        points.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
        (1..points.len()).for_each(|place| points[place][1] += points[place - 1][1]);
        levels.iter().map(move |&level| {
            if let Some(slot) = slot {
                return self.mixture_quantile((index, component), slot, level);
            }
            let found = points.get(points.partition_point(|point| point[1] < level));
            component.wrap(centre + found.or(points.last()).map_or(0.0, |point| point[0]))
        })
    }
}
