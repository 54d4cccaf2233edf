//! Iterated filtering: the parameters walk at random inside a particle filter, by less on each pass
//! through the logs, and so gather at the likelihood's maximum. It needs nothing of a model but draws.
//!
//! Ionides, Nguyen, Atchadé, Stoev and King (2015), "Inference for dynamic and latent variable models via
//! iterated, perturbed Bayes maps". The walk is in the priors' noise, so it never leaves their range.

use motes_core::cloud::Cloud;
use motes_core::error::{Error, Result};
use motes_core::filter::{Estimator, FilterBuilder, Recording, Settings};
use motes_core::math::columns::Columns;
use motes_core::math::lanes::BLOCK;
use motes_core::model::{Kind, Model, Scratch};
use motes_core::random::{Generator, Key, fill_normals};
use motes_core::resample::{Resampler, Systematic};
use motes_models::equations::{Control, EquationModel, Reading};

use super::Fit;

const PASSES: usize = 30;
const PARTICLES: usize = 2000;
/// How far the noise walks in the first pass, and in the last, in the prior's standard deviations.
const WALK: [f64; 2] = [0.7, 0.04];
/// The most steps of that walk in one pass.
const NUDGES: usize = 50;
/// A parameter that the logs say nothing of would otherwise walk off.
const FURTHEST: f64 = 4.0;

/// Each particle's parameters, as their priors' noise.
struct Swarm {
    noise: Vec<Vec<f64>>,
    generator: Generator,
}

impl Swarm {
    fn follow(&mut self, ancestors: &[u32], step: f64) {
        let mut nudge = |z: &f64| (z + step * self.generator.normal()).clamp(-FURTHEST, FURTHEST);
        let child = |&parent: &u32| self.noise[parent as usize].iter().map(&mut nudge).collect();
        self.noise = ancestors.iter().map(child).collect();
    }

    /// First states that follow from these parameters, whose noise comes first among a model's.
    fn start(&mut self, model: &EquationModel) -> Result<Cloud> {
        let description = &model.0.description;
        let mut cloud = Cloud::with_capacity(description.dimension(), self.noise.len())?;
        let (mut draws, mut scratch) =
            (Columns::<f32>::new(description.start_draws)?, Scratch::new(description)?);
        cloud.rewrite(None, &mut |block| {
            scratch.len = block.len;
            fill_normals(Key::new(self.generator.bits()), block.len, &mut draws);
            for (lane, noise) in self.noise[block.index * BLOCK..][..block.len].iter().enumerate() {
                draws.iter_mut().zip(noise).for_each(|(column, &z)| column[lane] = z as f32);
            }
            model.initial_block(&draws, block.states, &mut scratch);
            block.wrap_angles(&description.components);
        })?;
        Ok(cloud)
    }

    /// Filters one log, with a step of the walk after every `spacing` stages that have readings.
    fn filter(
        &mut self,
        (model, settings): (&EquationModel, &Settings),
        recording: &Recording<Control, Reading>,
        (spacing, step): (usize, f64),
    ) -> Result<()> {
        let settings =
            Settings { seed: self.generator.bits(), start: recording.start(), ..settings.clone() };
        let mut filter =
            FilterBuilder { model: model.clone(), settings, proposal: None }.build()?;
        let first = model.components().iter().filter(|own| own.kind() != Kind::Parameter).count();
        let mut ancestors: Vec<_> = (0..self.noise.len() as u32).collect();
        // A parameter that only sets the first state is judged by this step alone, so it is a long one.
        self.follow(&ancestors, 2.0 * step);
        let mut cloud = self.start(model)?;
        filter.replace_cloud(&cloud, recording.start());
        filter.mark_lineage();
        let (mut estimator, mut readings) = (Estimator::Particle(filter.into()), 0);
        for (index, stage) in recording.stages.iter().enumerate() {
            estimator.take(stage)?;
            readings += usize::from(!stage.observations.is_empty());
            let is_due = readings == spacing || index + 1 == recording.stages.len();
            let (Estimator::Particle(filter), true) = (&mut estimator, is_due) else { continue };
            readings = 0;
            let mut weights = vec![0.0; ancestors.len()];
            filter.cloud().copy_weights(&mut weights);
            Systematic.resample(&weights, &mut || self.generator.uniform(), &mut ancestors);
            cloud.choose_from(filter.cloud(), &ancestors, None)?;
            ancestors
                .iter_mut()
                .for_each(|particle| *particle = filter.lineage()[*particle as usize]);
            self.follow(&ancestors, step);
            cloud.rewrite(None, &mut |block| {
                for (lane, noise) in
                    self.noise[block.index * BLOCK..][..block.len].iter().enumerate()
                {
                    let columns = block.states[first..].iter_mut();
                    columns
                        .zip(model.0.prior.values(noise))
                        .for_each(|(column, value)| column[lane] = value);
                }
            })?;
            filter.replace_cloud(&cloud, stage.time);
            filter.mark_lineage();
        }
        Ok(())
    }
}

/// The noise of the parameters at the maximum. `model` holds them among its components.
pub(crate) fn maximise(
    fit: &Fit<EquationModel>,
    model: &EquationModel,
    recordings: &[Recording<Control, Reading>],
) -> Result<Vec<f64>> {
    if model.0.description.starts_unknown {
        return Err(Error::Unsupported("iterated filtering needs a prior for the start"));
    }
    if model.0.description.maps {
        return Err(Error::Unsupported("iterated filtering cannot serve a model that maps"));
    }
    let mut settings = Settings {
        particles: fit.particles.unwrap_or(0).max(PARTICLES),
        threads: fit.threads,
        bandwidth: Some(0.0),
        rejuvenation: None,
        patience: Some(f64::INFINITY),
        adaptive: None,
        ranks: false,
        ..fit.settings.clone()
    };
    settings.sample_all();
    let mut generator = Key::new(settings.seed).with(3).generator();
    let mut draw = |_| (0..fit.prior.draws).map(|_| generator.normal()).collect();
    let mut swarm = Swarm { noise: (0..settings.particles).map(&mut draw).collect(), generator };
    let stages = recordings.iter().flat_map(|recording| &recording.stages);
    let readings = stages.filter(|stage| !stage.observations.is_empty()).count().max(1);
    let spacing = readings.div_ceil(NUDGES);
    for pass in 0..PASSES {
        let walk = WALK[0] * (WALK[1] / WALK[0]).powf(pass as f64 / (PASSES - 1) as f64);
        let step = walk / ((readings / spacing + 5 * recordings.len()) as f64).sqrt();
        for recording in recordings {
            if !(fit.progress)("iterated filtering", pass as f64 / PASSES as f64) {
                return Err(Error::Interrupted);
            }
            swarm.filter((model, &settings), recording, (spacing, step))?;
        }
    }
    let mean = |draw: usize| {
        swarm.noise.iter().map(|noise| noise[draw]).sum::<f64>() / swarm.noise.len() as f64
    };
    Ok((0..fit.prior.draws).map(mean).collect())
}
