//! A cloud whose particles are Gaussians in some of their components.

use super::summaries::Weigher;
use super::{Cloud, Estimate};
use crate::math::gather::gather_near;
use crate::math::lanes::{BLOCK, Column, dot, lanes, vectorised};
use crate::math::{HALF_LN_TAU, exp, normal_cdf, normal_quantile, sqrt};
use crate::model::{Component, Slot};

impl Cloud {
    fn own_columns(&self) -> usize {
        self.dimension - self.carried.as_ref().map_or(0, |carried| carried.shared_columns)
    }

    fn entries(&self) -> impl Iterator<Item = (usize, usize, Slot)> {
        self.carried.iter().flat_map(|carried| carried.entries.iter().copied())
    }

    fn shared(&self, place: usize) -> f64 {
        self.states(0)[self.own_columns()..].as_flattened()[place]
    }

    /// The component to blame for a column in which some value `is_faulty`. A carried column is no component itself.
    pub(super) fn owner(&self, column: usize, is_faulty: &dyn Fn(f64) -> bool) -> usize {
        let Some(carried) =
            self.carried.as_ref().filter(|own| column >= self.dimension - own.columns)
        else {
            return column;
        };
        let holds = |entry: &(usize, usize, Slot)| match entry.2 {
            Slot::Column(own) => own == column,
            Slot::Shared(place) => is_faulty(self.shared(place)),
        };
        carried
            .entries
            .iter()
            .copied()
            .find(holds)
            .map_or(0, |entry| entry.0)
            .min(self.dimension - carried.columns - 1)
    }

    /// Copies these particles into a block. It is quickest where neighbours choose neighbours.
    #[doc(hidden)]
    pub fn gather(&self, chosen: &[u32], out: &mut [Column]) {
        let (own, shared) = out.split_at_mut(self.own_columns());
        gather_near(self.columns(), self.stride(), chosen, own);
        shared.copy_from_slice(&self.states(0)[own.len()..]);
    }

    /// Adds the particles' own covariances to that of their means: for the whole, or for a part with this weight.
    pub(crate) fn add_carried(&self, part: Option<(Weigher, f64)>, out: &mut Estimate) {
        let (size, mut weights) = (out.mean.len(), [0.0; BLOCK]);
        for (row, column, slot) in self.entries() {
            let entry = match (slot, part) {
                (Slot::Shared(place), _) => self.shared(place),
                (Slot::Column(place), None) => self.linear_mean[place],
                (Slot::Column(place), Some((weigh, total))) => {
                    let mut block = |block: usize| {
                        let (scale, len) = (weigh(block, &mut weights), self.block_len(block));
                        scale
                            * vectorised!(with simd => dot(simd, &self.states(block)[place][..len], &weights[..len]))
                    };
                    (0..self.blocks()).map(&mut block).sum::<f64>() / total
                }
            };
            out.covariance[row * size + column] += entry;
            out.covariance[column * size + row] = out.covariance[row * size + column];
        }
    }

    /// Multiplies these components by a factor, and their covariances to match. The weights' sums go stale.
    pub(crate) fn scale(&mut self, components: &[usize], factor: f64) {
        let of = |component: usize| if components.contains(&component) { factor } else { 1.0 };
        for block in self.strip() {
            components
                .iter()
                .for_each(|&own| block.states[own].iter_mut().for_each(|value| *value *= factor));
        }
        self.change_carried(&|row, column, entry| entry * of(row) * of(column));
    }

    /// Gives each carried covariance of two components the value that `change` makes of it.
    pub(crate) fn change_carried(&mut self, change: &dyn Fn(usize, usize, f64) -> f64) {
        let (carried, own) = (self.carried.clone(), self.own_columns());
        for block in self.strip() {
            for &(row, column, slot) in carried.iter().flat_map(|carried| &carried.entries) {
                let entries = match slot {
                    Slot::Column(place) => &mut block.states[place][..],
                    Slot::Shared(place) => {
                        &mut block.states[own..].as_flattened_mut()[place..=place]
                    }
                };
                entries.iter_mut().for_each(|entry| *entry = change(row, column, *entry));
            }
        }
    }

    /// Where the variance of a marginalised component is kept.
    pub(super) fn variance_slot(&self, component: usize) -> Option<Slot> {
        self.entries()
            .find(|entry| (entry.0, entry.1) == (component, component))
            .map(|entry| entry.2)
    }

    /// The mixture's probability under this offset from its mean, and its density there.
    fn below(
        &self,
        (index, component): (usize, &Component),
        slot: Slot,
        centre: f64,
        offset: f64,
    ) -> [f64; 2] {
        let [mut variances, mut shares, mut densities] = [[0.0; BLOCK]; 3];
        let mut sums = [0.0; 2];
        for block in 0..self.blocks() {
            let (states, (weights, scale), len) =
                (self.states(block), self.weights(block), self.block_len(block));
            match slot {
                Slot::Column(place) => variances = states[place],
                Slot::Shared(place) => variances.fill(self.shared(place)),
            }
            let means = &states[index];
            vectorised!(with simd => {
                for lane in lanes(len) {
                    let inverse = 1.0 / sqrt(variances[lane].max(1e-280));
                    let z = ((offset - component.wrap(means[lane] - centre)) * inverse).clamp(-30.0, 30.0);
                    (shares[lane], densities[lane]) = (normal_cdf(z), exp(-0.5 * z * z - HALF_LN_TAU) * inverse);
                }
                sums[0] += scale * dot(simd, &shares[..len], &weights[..len]);
                sums[1] += scale * dot(simd, &densities[..len], &weights[..len]);
            });
        }
        sums
    }

    /// Newton's method, inside the bracket that Cantelli's inequality gives.
    pub(super) fn mixture_quantile(
        &self,
        (index, component): (usize, &Component),
        slot: Slot,
        level: f64,
    ) -> f64 {
        let (centre, level) = (self.mean(index, component), level.clamp(1e-15, 1.0 - 1e-15));
        let offsets = || {
            self.particles()
                .map(|own| (own.weight(), component.wrap(own.component(index) - centre)))
        };
        let mean: f64 = offsets().map(|(weight, offset)| weight * offset).sum();
        let between: f64 =
            offsets().map(|(weight, offset)| weight * (offset - mean) * (offset - mean)).sum();
        let within = match slot {
            Slot::Column(place) => self.linear_mean[place],
            Slot::Shared(place) => self.shared(place),
        };
        let sd = sqrt(between + within.max(0.0));
        let (mut low, mut high) =
            (mean - sd * sqrt((1.0 - level) / level), mean + sd * sqrt(level / (1.0 - level)));
        let mut value = (mean + sd * normal_quantile(level)).max(low).min(high);
        for _ in 0..60 {
            let [share, density] = self.below((index, component), slot, centre, value);
            *if share < level { &mut low } else { &mut high } = value;
            let next = value + (level - share) / density;
            let next = if next >= low && next <= high { next } else { 0.5 * (low + high) };
            if (core::mem::replace(&mut value, next) - next).abs() <= 1e-6 * sd {
                break;
            }
        }
        component.wrap(centre + value)
    }
}
