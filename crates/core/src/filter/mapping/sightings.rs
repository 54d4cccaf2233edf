//! Brings the landmark of a reading into the particles' columns, and takes it back into the map afterwards.

use alloc::string::ToString;
use alloc::vec;
use alloc::vec::Vec;

use super::landmarks::{Landmark, LandmarkBelief, LandmarkMap, PENDING, PLACED};
use super::triangulation::SightLine;
use crate::cloud::Cloud;
use crate::filter::marginal::{MAP_COLUMNS, Marginal};
use crate::filter::particle::belief::Belief;
use crate::filter::report::{Outcome, Report};
use crate::math::lanes::BLOCK;
use crate::model::{Numbers, Scratch};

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
    pub fn catch_up(&mut self, first: usize) {
        let Some(parents) = parents(&self.cloud, first) else { return };
        self.map.follow(parents.into());
        for block in self.cloud.strip() {
            block.states[first]
                .iter_mut()
                .zip(block.index * BLOCK..)
                .for_each(|(own, number)| *own = number as f64);
        }
    }

    /// Returns the landmark as the map has it. This changes nothing that the belief means.
    pub(crate) fn fetch(
        &mut self,
        first: usize,
        [id, x, y, sd]: [f64; 4],
    ) -> Option<LandmarkBelief> {
        self.catch_up(first);
        let variance = if sd.is_nan() { 0.0 } else { sd * sd };
        let surveyed = || {
            let values = (0..self.cloud.len())
                .flat_map(|own| [x, y, variance, 0.0, variance, own as f64])
                .collect();
            (x + y + variance).is_finite().then_some(LandmarkBelief {
                values,
                is_surveyed: true,
                ..LandmarkBelief::default()
            })
        };
        let landmark = self.map.landmark((id + 0.0).to_bits()).or_else(surveyed)?;
        for block in self.cloud.strip().filter(|_| landmark.pending.is_none()) {
            for (lane, values) in landmark.values[block.index * BLOCK * PLACED..]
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
        Some(landmark)
    }

    /// Call once a reading of a landmark has been committed, with what `fetch` gave before it.
    pub(crate) fn file(
        &mut self,
        (marginal, numbers): (&Marginal, Numbers),
        before: Option<LandmarkBelief>,
        report: &Report,
        scratch: &mut Scratch,
    ) {
        let (first, Some([id, ..])) =
            (marginal.description.dimension(), marginal.programs.landmark(numbers))
        else {
            return;
        };
        // A robot that does not know where it is can place nothing.
        if !self.recovery.located {
            return;
        }
        let id = (id + 0.0).to_bits();
        before.into_iter().for_each(|landmark| self.map.keep(id, landmark));
        self.catch_up(first);
        let known = self.map.landmark(id);
        let Some(mut landmark) = known.clone().filter(|landmark| landmark.pending.is_none()) else {
            let lines = sight_lines(&self.cloud, marginal, numbers, scratch);
            return unplaced(known, &lines, &self.cloud)
                .into_iter()
                .for_each(|landmark| self.map.keep(id, landmark));
        };
        landmark.misses = if report.outlier { landmark.misses + 1 } else { 0 };
        if report.outcome == Outcome::Fused {
            let mut values = landmark.values.to_vec();
            for (own, particle) in values.chunks_mut(PLACED).zip(self.cloud.particles()) {
                (1..MAP_COLUMNS)
                    .for_each(|column| own[column - 1] = particle.component(first + column));
            }
            (landmark.values, landmark.sightings) = (values.into(), landmark.sightings + 1);
        }
        if landmark.misses >= PATIENCE.max(landmark.sightings) && !landmark.is_surveyed {
            self.map.landmarks.remove_mut(&id);
        } else {
            self.map.keep(id, landmark);
        }
    }

    /// The map, with every landmark in the order of the present particles.
    pub fn landmark_beliefs(&self, first: usize) -> impl Iterator<Item = (u64, LandmarkBelief)> {
        let mut map: LandmarkMap = self.map.clone();
        parents(&self.cloud, first).into_iter().for_each(|parents| map.follow(parents.into()));
        self.map.landmarks.keys().filter_map(move |&id| Some((id, map.landmark(id)?)))
    }

    /// Takes a stored map, and returns false if it does not go with this cloud.
    pub fn take_map(
        &mut self,
        first: usize,
        landmarks: impl Iterator<Item = (u64, LandmarkBelief)>,
    ) -> bool {
        landmarks.for_each(|(id, landmark)| self.map.keep(id, landmark));
        self.cloud.holds(first)
            && parents(&self.cloud, first).is_none()
            && self
                .map
                .landmarks
                .values()
                .all(|landmark| landmark.values.len() == landmark.width() * self.cloud.len())
    }

    pub(crate) fn landmarks(&self, first: usize) -> Vec<(f64, Landmark)> {
        let mut weights = vec![0.0; self.cloud.len()];
        self.cloud.copy_weights(&mut weights);
        let mut all: Vec<_> = self
            .landmark_beliefs(first)
            .map(|(id, landmark)| {
                (f64::from_bits(id), summarise(f64::from_bits(id), &landmark, &weights))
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
        marginal.programs.sight_line(numbers, cloud.states(block), &mut columns, scratch);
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
fn unplaced(
    known: Option<LandmarkBelief>,
    lines: &[SightLine],
    cloud: &Cloud,
) -> Option<LandmarkBelief> {
    let sightings = known.as_ref().map_or(0, |landmark| landmark.sightings) + 1;
    let landmark = |values: Vec<f64>, pending| {
        values.iter().all(|value| value.is_finite()).then(|| LandmarkBelief {
            values: values.into(),
            pending,
            sightings,
            ..LandmarkBelief::default()
        })
    };
    let placed = |places: Vec<[f64; 5]>| {
        let founded = places
            .into_iter()
            .zip(0u32..)
            .flat_map(|(place, own)| place.into_iter().chain([own.into()]));
        landmark(founded.collect(), None)
    };
    let is_range = !lines[0].distance[0].is_nan();
    if is_range && !lines[0].direction[0].is_nan() {
        return placed(lines.iter().map(|line| line.place()).collect());
    }
    let pending =
        known.as_ref().and_then(|landmark| landmark.pending).unwrap_or((lines[0].origin, is_range));
    let mut sums =
        known.map_or_else(|| vec![0.0; PENDING * lines.len()], |landmark| landmark.values.to_vec());
    (pending.1 == is_range).then_some(())?;
    let solutions = lines
        .iter()
        .zip(sums.as_chunks_mut().0)
        .map(|(line, sums)| line.add_to(sums, pending.0, sightings as f64));
    let (places, are_fixed): (Vec<_>, Vec<_>) = solutions.unzip();
    let share: f64 =
        cloud.particles().zip(are_fixed).filter(|pair| pair.1).map(|pair| pair.0.weight()).sum();
    if share > 0.9 { placed(places) } else { landmark(sums, Some(pending)) }
}

fn summarise(id: f64, landmark: &LandmarkBelief, weights: &[f64]) -> Landmark {
    let (id, sightings) = (id.to_string(), landmark.sightings);
    if landmark.pending.is_some() {
        return Landmark {
            id,
            mean: [f64::NAN; 2],
            covariance: [[f64::NAN; 2]; 2],
            sightings,
            founders: f64::NAN,
        };
    }
    let particles = || landmark.values.chunks(PLACED).zip(weights);
    let average =
        |of: &dyn Fn(&[f64]) -> f64| particles().map(|(own, weight)| weight * of(own)).sum::<f64>();
    let mean = [0, 1]
        .map(|axis| landmark.values[axis] + average(&|own| own[axis] - landmark.values[axis]));
    let covariance = [0, 1].map(|a| {
        [0, 1].map(|b| average(&|own| own[2 + a + b] + (own[a] - mean[a]) * (own[b] - mean[b])))
    });
    let mut shares = alloc::collections::BTreeMap::new();
    particles()
        .for_each(|(own, weight)| *shares.entry(own[PLACED - 1] as u32).or_insert(0.0) += weight);
    let founders = if landmark.is_surveyed && landmark.values[2] == 0.0 {
        f64::INFINITY
    } else {
        1.0 / shares.values().map(|share| share * share).sum::<f64>()
    };
    Landmark { id, mean, covariance, sightings, founders }
}
