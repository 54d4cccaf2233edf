//! Cuts a cloud into its modes, without allocating.
//!
//! A sample of the cloud is split, again and again, at the deepest valley in the histogram of any
//! one component. Modes that overlap in every single component stay together.

use alloc::vec;
use alloc::vec::Vec;
use core::f64::consts::{PI, TAU};

use super::Cloud;
use crate::math::lanes::{BLOCK, Column, lanes, vectorised};
use crate::math::{sqrt, wrap_angle};
use crate::model::{Component, Kind};

pub(crate) const MAX_PARTS: usize = 8;
const SAMPLE: usize = 512;
const BINS: usize = 24;
/// Angles spread over more radians than this are too far round the circle for a covariance.
const WIDE_ANGLE: f64 = 2.6;

/// Moves the particles of `part` with a component past `threshold` to a new part.
#[derive(Clone, Copy, Debug, Default)]
struct Cut {
    part: u8,
    component: usize,
    /// For an angle, the direction from which it is measured.
    centre: Option<f64>,
    threshold: f64,
}

impl Cut {
    #[inline(always)]
    fn coordinate(&self, value: f64) -> f64 {
        self.centre.map_or(value, |centre| wrap_angle(value - centre))
    }
}

#[derive(Debug)]
pub(crate) struct Partition {
    cuts: Vec<Cut>,
    /// Each sampled particle with its part.
    sample: Vec<(u32, u8)>,
    values: Vec<f64>,
}

impl Partition {
    pub(crate) fn new() -> Self {
        Self {
            cuts: Vec::with_capacity(MAX_PARTS),
            sample: vec![(0, 0); SAMPLE],
            values: vec![0.0; SAMPLE],
        }
    }

    pub(crate) fn parts(&self) -> usize {
        self.cuts.len() + 1
    }

    /// `ess` says how many distinct particles stand behind the cloud. With `sectors`, widely spread
    /// angles are cut too, valley or not.
    pub(crate) fn find(
        &mut self,
        cloud: &Cloud,
        components: &[Component],
        ess: f64,
        sectors: bool,
    ) {
        self.cuts.clear();
        self.draw_sample(cloud);
        // Repeated particles make bins noisier than their counts say.
        let repeats = 1.0 + SAMPLE as f64 / ess.max(1.0);
        let mut part = 0;
        while part < self.parts() && self.parts() < MAX_PARTS {
            let candidates =
                components.iter().enumerate().filter(|(_, component)| !component.is_discrete());
            let best = candidates
                .filter_map(|(index, component)| {
                    self.best_cut(cloud, part as u8, index, component, repeats, sectors)
                })
                .max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, cut)) = best else {
                part += 1;
                continue;
            };
            self.cuts.push(cut);
            for (particle, label) in self.sample.iter_mut().filter(|(_, label)| *label == cut.part)
            {
                if cut.coordinate(cloud.particle(*particle as usize).component(cut.component))
                    > cut.threshold
                {
                    *label = self.cuts.len() as u8;
                }
            }
        }
    }

    /// Systematic sampling, so that each sampled particle stands for the same weight.
    fn draw_sample(&mut self, cloud: &Cloud) {
        let (mut taken, mut reached) = (0, 0.5);
        for block in 0..cloud.blocks() {
            let (weights, scale) = cloud.weights(block);
            for (lane, weight) in weights[..cloud.block_len(block)].iter().enumerate() {
                reached += weight * scale * SAMPLE as f64;
                while taken < SAMPLE && (taken + 1) as f64 <= reached {
                    self.sample[taken] = ((block * BLOCK + lane) as u32, 0);
                    taken += 1;
                }
            }
        }
    }

    fn best_cut(
        &mut self,
        cloud: &Cloud,
        part: u8,
        index: usize,
        component: &Component,
        repeats: f64,
        sectors: bool,
    ) -> Option<(f64, Cut)> {
        // A rotation vector leaps as it passes half a turn, which would look like two modes.
        if component.kind() == Kind::Rotation {
            return None;
        }
        let mut count = 0;
        for &(particle, _) in self.sample.iter().filter(|(_, label)| *label == part) {
            self.values[count] = cloud.particle(particle as usize).component(index);
            count += 1;
        }
        let values = &mut self.values[..count];
        let mut cut = Cut { part, component: index, centre: None, threshold: 0.0 };
        if component.kind() == Kind::Angle {
            cut.centre = Some(emptiest_direction(values) + PI);
            values.iter_mut().for_each(|value| *value = cut.coordinate(*value));
        }
        let (low, high) =
            values.iter().fold((f64::MAX, f64::MIN), |(low, high), &v| (low.min(v), high.max(v)));
        if high <= low || (count as f64) < 30.0 * repeats.min(2.0) {
            return None;
        }
        let valley = deepest_valley(&histogram(values, low, high), repeats);
        let sector =
            (sectors && cut.centre.is_some() && high - low > WIDE_ANGLE).then_some((0.0, BINS / 2));
        let (depth, edge) = valley.or(sector)?;
        Some((depth, Cut { threshold: low + (high - low) * edge as f64 / BINS as f64, ..cut }))
    }

    /// Writes the part of each particle in a block.
    pub(crate) fn label(&self, states: &[Column], len: usize, labels: &mut Column) {
        labels.fill(0.0);
        for (index, cut) in self.cuts.iter().enumerate() {
            let (column, part, new) =
                (&states[cut.component], f64::from(cut.part), (index + 1) as f64);
            vectorised!(for lane in lanes(len) {
                let moved = (labels[lane] == part) & (cut.coordinate(column[lane]) > cut.threshold);
                labels[lane] = if moved { new } else { labels[lane] };
            });
        }
    }

    /// The weights of a block's particles within one part, and their factor.
    pub(crate) fn weigh(&self, cloud: &Cloud, part: usize, block: usize, out: &mut Column) -> f64 {
        let (weights, scale) = cloud.weights(block);
        self.label(cloud.states(block), cloud.block_len(block), out);
        vectorised!(for lane in 0..BLOCK {
            out[lane] = if out[lane] == part as f64 { weights[lane] } else { 0.0 };
        });
        scale
    }
}

fn histogram(values: &[f64], low: f64, high: f64) -> [f64; BINS] {
    let (mut counts, scale) = ([0u16; BINS], BINS as f64 / (high - low));
    for value in values {
        counts[(((value - low) * scale) as usize).min(BINS - 1)] += 1;
    }
    counts.map(f64::from)
}

fn emptiest_direction(angles: &[f64]) -> f64 {
    let counts = histogram(angles, -PI, PI);
    // Near neighbours count most, and the far ones settle ties between empty bins.
    let crowding = |bin: usize| -> f64 {
        (0..BINS)
            .map(|offset| counts[(bin + offset) % BINS] / (1 << offset.min(BINS - offset)) as f64)
            .sum()
    };
    let bin = (0..BINS)
        .map(|bin| (crowding(bin), bin))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(0, |best| best.1);
    -PI + TAU * (bin as f64 + 0.5) / BINS as f64
}

/// The bin edge that best separates two peaks, with its depth in standard errors.
fn deepest_valley(counts: &[f64; BINS], repeats: f64) -> Option<(f64, usize)> {
    let pair = |edge: usize| counts[edge - 1] + counts[edge];
    let peak =
        |bins: &[f64]| bins.windows(2).fold(0.0f64, |peak, pair| peak.max(pair[0] + pair[1]));
    let empty =
        |bins: &mut dyn Iterator<Item = &f64>| bins.take_while(|&&count| count == 0.0).count();
    let scored = (3..BINS - 2).filter_map(|edge| {
        let (valley, lesser) =
            (pair(edge), peak(&counts[..edge - 1]).min(peak(&counts[edge + 1..])));
        let depth = (lesser - valley) / sqrt((lesser + valley) * repeats);
        let (before, after) =
            (empty(&mut counts[..edge].iter().rev()), empty(&mut counts[edge..].iter()));
        // A handful of particles across a wide gap are a mode too, and would swell the covariance.
        let apart = before + after >= BINS / 2 && repeats < 20.0;
        ((valley < 0.25 * lesser && depth > 3.0) || apart)
            .then_some((depth + 0.01 * before.min(after) as f64, edge))
    });
    scored.max_by(|a, b| a.0.total_cmp(&b.0))
}
