//! Conditional particle filtering with ancestor sampling: a Markov chain on whole paths that has the
//! smoothing distribution as its own, for any number of particles.
//!
//! Lindsten, Jordan and Schön (2014), "Particle Gibbs with ancestor sampling".

use alloc::vec;
use alloc::vec::Vec;

use rand::{Rng, RngExt};

use crate::error::{Error, Result};
use crate::filter::Stage;
use crate::math::columns::Columns;
use crate::math::gather::gather;
use crate::math::lanes::{BLOCK, Column};
use crate::model::{Description, Evidence, Model, Scratch, wrap_angles};
use crate::random::{Key, fill_normals};
use crate::sampling::Categorical;

const NO_DENSITY: Error =
    Error::Unsupported("particle Gibbs needs a transition density, and this model has none");

/// A path. Its first state is kept as its noise, since a prior has no density to weigh it by.
#[derive(Clone, Default)]
pub struct Path {
    start: Vec<f32>,
    /// State after state.
    states: Vec<f64>,
}

type Stages<'a, M> = &'a [Stage<<M as Model>::Input, <M as Model>::Observation>];

fn score<M: Model>(
    model: &M,
    stage: &Stage<M::Input, M::Observation>,
    states: &[Column],
    scratch: &mut Scratch,
) -> Column {
    let (mut total, mut scores) = ([0.0; BLOCK], [0.0; BLOCK]);
    for observation in &stage.observations {
        model.score_block(states, &Evidence::new(observation, stage.time), &mut scores, scratch);
        total.iter_mut().zip(&scores[..scratch.len]).for_each(|(total, score)| *total += score);
    }
    total
}

impl Path {
    fn load(&self, stage: usize, columns: &mut [Column], len: usize) {
        let size = columns.len();
        columns
            .iter_mut()
            .zip(&self.states[stage * size..])
            .for_each(|(column, &value)| column[..len].fill(value));
    }

    /// Draws a new path with up to 256 particles, of which the first follows the old one, if any.
    pub fn redraw<M: Model>(
        &mut self,
        model: &M,
        description: &Description,
        stages: Stages<M>,
        count: usize,
        rng: &mut dyn Rng,
    ) -> Result<()> {
        let (size, count, kept) =
            (description.dimension(), count.clamp(2, BLOCK), !self.states.is_empty());
        let (mut scratch, key) = (Scratch::new(description)?, Key::new(rng.next_u64()));
        let (mut start, mut noise) =
            (Columns::new(description.start_draws)?, Columns::new(description.draws)?);
        let [mut states, mut parents, mut own] =
            [Columns::new(size)?, Columns::new(size)?, Columns::new(size)?];
        scratch.len = count;
        fill_normals(key.with(0), count, &mut start);
        start.iter_mut().zip(&self.start).for_each(|(column, &noise)| column[0] = noise);
        model.initial_block(&start, &mut states, &mut scratch);
        let (mut history, mut ancestry, mut log_weights) =
            (Vec::new(), vec![0u32; count * stages.len()], [0.0; BLOCK]);
        for (index, stage) in stages.iter().enumerate() {
            if let Some(step) = stage.step() {
                let (ancestors, weights) = (
                    &mut ancestry[index * count..][..count],
                    Categorical::from_log_weights(&log_weights[..count])?,
                );
                ancestors.fill_with(|| weights.quantile(rng.random()) as u32);
                if kept {
                    let mut links = [0.0; BLOCK];
                    self.load(index, &mut own, count);
                    model
                        .transition_density_block(&states, &own, &step, &mut links, &mut scratch)
                        .then_some(())
                        .ok_or(NO_DENSITY)?;
                    links
                        .iter_mut()
                        .zip(&log_weights)
                        .for_each(|(link, log_weight)| *link += log_weight);
                    ancestors[0] = Categorical::from_log_weights(&links[..count])?
                        .quantile(rng.random()) as u32;
                }
                gather(&states, size, ancestors, &mut parents);
                fill_normals(key.with(index as u64), count, &mut noise);
                model.transition_block(&parents, &step, &noise, &mut states, &mut scratch);
                if kept {
                    self.load(index, &mut states, 1);
                }
            }
            wrap_angles(&description.components, &mut states, count);
            log_weights = score(model, stage, &states, &mut scratch);
            states.iter().for_each(|column| history.extend_from_slice(&column[..count]));
        }
        let mut particle =
            Categorical::from_log_weights(&log_weights[..count])?.quantile(rng.random());
        self.states.resize(size * stages.len(), 0.0);
        for index in (0..stages.len()).rev() {
            (0..size).for_each(|component| {
                self.states[index * size + component] =
                    history[(index * size + component) * count + particle]
            });
            particle =
                if index > 0 { ancestry[index * count + particle] as usize } else { particle };
        }
        self.start = start.iter().map(|column| column[particle]).collect();
        Ok(())
    }

    /// The joint log-density of this path and the observations, but for the first state's noise.
    pub fn log_density<M: Model>(
        &self,
        model: &M,
        description: &Description,
        stages: Stages<M>,
    ) -> Result<f64> {
        let (mut scratch, mut start) =
            (Scratch::new(description)?, Columns::new(description.start_draws)?);
        let [mut state, mut next] =
            [Columns::new(description.dimension())?, Columns::new(description.dimension())?];
        start.iter_mut().zip(&self.start).for_each(|(column, &noise)| column[0] = noise);
        model.initial_block(&start, &mut state, &mut scratch);
        let (mut total, mut link) = (0.0, [0.0; BLOCK]);
        for (index, stage) in stages.iter().enumerate() {
            if let Some(step) = stage.step() {
                self.load(index, &mut next, 1);
                model
                    .transition_density_block(&state, &next, &step, &mut link, &mut scratch)
                    .then_some(())
                    .ok_or(NO_DENSITY)?;
                core::mem::swap(&mut state, &mut next);
            }
            total += link[0] + score(model, stage, &state, &mut scratch)[0];
        }
        Ok(total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::Recording;
    use crate::model::testing::Walk;
    use crate::random::Generator;
    use crate::sampling::diagnose;

    #[test]
    fn four_particles_match_the_exact_smoother() {
        let model = Walk { first_sd: 2f64.sqrt(), noise: 1.0 };
        let mut log = Recording::new(0.0);
        for (dt, y) in [(0.0, Some(0.0)), (1.0, None), (1.0, Some(5.0)), (1.0, Some(5.0))] {
            log.predict(dt, ());
            if let Some(y) = y {
                log.update(y);
            }
        }
        let (mut path, mut generator, description) =
            (Path::default(), Generator::new(3), model.description());
        let mut last = || {
            path.redraw(&model, &description, &log.stages, 4, &mut generator)
                .map(|()| path.states[3])
                .unwrap()
        };
        let draws: Vec<_> = (0..101_000).map(|_| last()).skip(1000).collect();
        let squares: Vec<_> = draws.iter().map(|x| (x - 4.5) * (x - 4.5)).collect();
        for (values, exact) in [(draws, 4.5), (squares, 0.633_333)] {
            let found = diagnose(&[values]).unwrap();
            assert!(
                (found.mean - exact).abs() < 4.0 * found.standard_error
                    && found.standard_error < 0.02,
                "{found:?}"
            );
        }
    }
}
