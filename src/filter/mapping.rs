//! Brings the landmark of a reading into the particles' columns, and takes it back into the map afterwards.

use alloc::{string::ToString, vec, vec::Vec};

use super::atlas::{Atlas, Chart, Landmark, PENDING, PLACED};
use super::belief::Belief;
use super::placing::SightLine;
use super::report::{Outcome, Report};
use crate::cloud::Cloud;
use crate::equations::marginal::{MAP_COLUMNS, Marginal, Numbers};
use crate::math::lanes::BLOCK;
use crate::model::Scratch;

/// A landmark is placed afresh once this many readings in a row, and more than ever agreed, contradict it.
const PATIENCE: u64 = 3;

/// The numbers that the particles had when the map last looked, if they have changed. `first` is their column.
fn parents(cloud: &Cloud, first: usize) -> Option<Vec<u32>> {
    let parents: Vec<_> =
        cloud.particles().map(|particle| particle.component(first) as u32).collect();
    parents.iter().zip(0..).any(|(&parent, own)| parent != own).then_some(parents)
}

impl Belief {
    /// Tells the map of any resampling since it last looked.
    pub(crate) fn catch_up(&mut self, first: usize) {
        let Some(parents) = parents(&self.cloud, first) else { return };
        self.atlas.follow(parents.into());
        for block in self.cloud.strip() {
            block.states[first]
                .iter_mut()
                .zip(block.index * BLOCK..)
                .for_each(|(own, number)| *own = number as f64);
        }
    }

    /// Returns the landmark as the map has it. This changes nothing that the belief means.
    pub(super) fn fetch(&mut self, first: usize, [id, x, y, sd]: [f64; 4]) -> Option<Chart> {
        self.catch_up(first);
        let variance = if sd.is_nan() { 0.0 } else { sd * sd };
        let surveyed = || {
            let values = (0..self.cloud.len())
                .flat_map(|own| [x, y, variance, 0.0, variance, own as f64])
                .collect();
            (x + y + variance).is_finite().then_some(Chart {
                values,
                is_surveyed: true,
                ..Chart::default()
            })
        };
        let chart = self.atlas.chart((id + 0.0).to_bits()).or_else(surveyed)?;
        for block in self.cloud.strip().filter(|_| chart.pending.is_none()) {
            for (lane, values) in chart.values[block.index * BLOCK * PLACED..]
                .chunks(PLACED)
                .take(block.len)
                .enumerate()
            {
                block.states[first + 1..first + MAP_COLUMNS]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(column, &value)| column[lane] = value);
            }
        }
        Some(chart)
    }

    /// Call once a reading of a landmark has been committed, with what `fetch` gave before it.
    pub(super) fn file(
        &mut self,
        (marginal, numbers): (&Marginal, Numbers),
        before: Option<Chart>,
        report: &Report,
        scratch: &mut Scratch,
    ) {
        let (first, Some([id, ..])) =
            (marginal.description.dimension(), marginal.landmark(numbers))
        else {
            return;
        };
        // A robot that does not know where it is can place nothing.
        if !self.recovery.located {
            return;
        }
        let id = (id + 0.0).to_bits();
        before.into_iter().for_each(|chart| self.atlas.keep(id, chart));
        self.catch_up(first);
        let known = self.atlas.chart(id);
        let Some(mut chart) = known.clone().filter(|chart| chart.pending.is_none()) else {
            let lines = sight_lines(&self.cloud, marginal, numbers, scratch);
            return glimpse(known, &lines, &self.cloud)
                .into_iter()
                .for_each(|chart| self.atlas.keep(id, chart));
        };
        chart.misses = if report.outlier { chart.misses + 1 } else { 0 };
        if report.outcome == Outcome::Fused {
            let mut values = chart.values.to_vec();
            for (own, particle) in values.chunks_mut(PLACED).zip(self.cloud.particles()) {
                (1..MAP_COLUMNS)
                    .for_each(|column| own[column - 1] = particle.component(first + column));
            }
            (chart.values, chart.sightings) = (values.into(), chart.sightings + 1);
        }
        if chart.misses >= PATIENCE.max(chart.sightings) && !chart.is_surveyed {
            self.atlas.charts.remove(&id);
        } else {
            self.atlas.keep(id, chart);
        }
    }

    /// The map, with every landmark in the order of the present particles.
    pub(crate) fn charts(&self, first: usize) -> impl Iterator<Item = (u64, Chart)> {
        let mut atlas: Atlas = self.atlas.clone();
        parents(&self.cloud, first).into_iter().for_each(|parents| atlas.follow(parents.into()));
        self.atlas.charts.keys().filter_map(move |&id| Some((id, atlas.chart(id)?)))
    }

    /// Takes a stored map, and returns false if it does not go with this cloud.
    #[cfg(feature = "scenario")]
    pub(crate) fn take_map(
        &mut self,
        first: usize,
        charts: impl Iterator<Item = (u64, Chart)>,
    ) -> bool {
        charts.for_each(|(id, chart)| self.atlas.keep(id, chart));
        self.cloud.holds(first)
            && parents(&self.cloud, first).is_none()
            && self
                .atlas
                .charts
                .values()
                .all(|chart| chart.values.len() == chart.width() * self.cloud.len())
    }

    pub(super) fn landmarks(&self, first: usize) -> Vec<(f64, Landmark)> {
        let mut weights = vec![0.0; self.cloud.len()];
        self.cloud.copy_weights(&mut weights);
        let mut all: Vec<_> = self
            .charts(first)
            .map(|(id, chart)| {
                (f64::from_bits(id), summarise(f64::from_bits(id), &chart, &weights))
            })
            .collect();
        crate::math::order::sort_by(&mut all, |a, b| a.0.total_cmp(&b.0));
        all
    }
}

fn sight_lines(
    cloud: &Cloud,
    marginal: &Marginal,
    numbers: Numbers,
    scratch: &mut Scratch,
) -> Vec<SightLine> {
    let (mut lines, mut columns) = (Vec::with_capacity(cloud.len()), [[0.0; BLOCK]; 6]);
    for block in 0..cloud.blocks() {
        scratch.len = cloud.block_len(block);
        marginal.sight_line(numbers, cloud.states(block), &mut columns, scratch);
        let pair = |first: usize, lane: usize| [columns[first][lane], columns[first + 1][lane]];
        lines.extend((0..scratch.len).map(|lane| SightLine {
            origin: pair(0, lane),
            distance: pair(2, lane),
            direction: pair(4, lane),
        }));
    }
    lines
}

/// What a reading makes of a landmark that has no place. None leaves it as it is.
fn glimpse(known: Option<Chart>, lines: &[SightLine], cloud: &Cloud) -> Option<Chart> {
    let sightings = known.as_ref().map_or(0, |chart| chart.sightings) + 1;
    let chart = |values: Vec<f64>, pending| {
        values.iter().all(|value| value.is_finite()).then(|| Chart {
            values: values.into(),
            pending,
            sightings,
            ..Chart::default()
        })
    };
    let placed = |places: Vec<[f64; 5]>| {
        let founded = places
            .into_iter()
            .zip(0u32..)
            .flat_map(|(place, own)| place.into_iter().chain([own.into()]));
        chart(founded.collect(), None)
    };
    let is_range = !lines[0].distance[0].is_nan();
    if is_range && !lines[0].direction[0].is_nan() {
        return placed(lines.iter().map(|line| line.place()).collect());
    }
    let pending =
        known.as_ref().and_then(|chart| chart.pending).unwrap_or((lines[0].origin, is_range));
    let mut sums =
        known.map_or_else(|| vec![0.0; PENDING * lines.len()], |chart| chart.values.to_vec());
    (pending.1 == is_range).then_some(())?;
    let solutions = lines
        .iter()
        .zip(sums.as_chunks_mut().0)
        .map(|(line, sums)| line.add_to(sums, pending.0, sightings as f64));
    let (places, are_fixed): (Vec<_>, Vec<_>) = solutions.unzip();
    let share: f64 =
        cloud.particles().zip(are_fixed).filter(|pair| pair.1).map(|pair| pair.0.weight()).sum();
    if share > 0.9 { placed(places) } else { chart(sums, Some(pending)) }
}

fn summarise(id: f64, chart: &Chart, weights: &[f64]) -> Landmark {
    let (id, sightings) = (id.to_string(), chart.sightings);
    if chart.pending.is_some() {
        return Landmark {
            id,
            mean: [f64::NAN; 2],
            covariance: [[f64::NAN; 2]; 2],
            sightings,
            founders: f64::NAN,
        };
    }
    let particles = || chart.values.chunks(PLACED).zip(weights);
    let average =
        |of: &dyn Fn(&[f64]) -> f64| particles().map(|(own, weight)| weight * of(own)).sum::<f64>();
    let mean =
        [0, 1].map(|axis| chart.values[axis] + average(&|own| own[axis] - chart.values[axis]));
    let covariance = [0, 1].map(|a| {
        [0, 1].map(|b| average(&|own| own[2 + a + b] + (own[a] - mean[a]) * (own[b] - mean[b])))
    });
    let mut shares = alloc::collections::BTreeMap::new();
    particles()
        .for_each(|(own, weight)| *shares.entry(own[PLACED - 1] as u32).or_insert(0.0) += weight);
    let founders = if chart.is_surveyed && chart.values[2] == 0.0 {
        f64::INFINITY
    } else {
        1.0 / shares.values().map(|share| share * share).sum::<f64>()
    };
    Landmark { id, mean, covariance, sightings, founders }
}
