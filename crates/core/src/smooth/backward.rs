//! Backward simulation at a fixed cost: each path starts from its particle's own parent, and is
//! offered a few others by Metropolis-Hastings. Bunch and Godsill (2013), "Improved particle
//! approximations to the joint smoothing distribution using Markov chain Monte Carlo".
//!
//! The filter gives the same bits each time, so the forward pass keeps only a few copies of it, and
//! each stretch of clouds is made again when the backward pass gets there.

use alloc::vec;
use alloc::vec::Vec;

use rand::seq::SliceRandom;

use super::smoother::{Progress, Smoothed};
use crate::cloud::{Cloud, Estimate, Moments};
use crate::error::{Error, Result};
use crate::filter::{Estimator, Outcome, Stage};
use crate::math::columns::{Columns, filled};
use crate::math::gather::gather;
use crate::math::lanes::BLOCK;
use crate::model::{Model, Scratch, Step};
use crate::random::Generator;
use crate::resample::{Resampler, Systematic};
use crate::sampling::accepts;

const OFFERS: usize = 3;
const NO_DENSITY: Error =
    Error::Unsupported("backward simulation needs a transition density, and this model has none");

/// Draws particles by weight, in random order.
fn draw(cloud: &Cloud, generator: &mut Generator, out: &mut [u32]) {
    let mut weights = vec![0.0; cloud.len()];
    cloud.copy_weights(&mut weights);
    Systematic.resample(&weights, &mut || generator.uniform(), out);
    out.shuffle(generator);
}

pub(super) fn smooth<M: Model>(
    mut estimator: Estimator<M>,
    stages: &[Stage<M::Input, M::Observation>],
    out: &mut Smoothed,
    generator: &mut Generator,
    progress: Progress,
) -> Result<()> {
    let (description, stretch) = (estimator.model().description(), stages.len().isqrt() + 1);
    let (size, count) = (
        description.dimension(),
        estimator.particles().map_or(1, |filter| filter.cloud().len()).max(out.trajectories.len()),
    );
    let mut beliefs = Vec::new();
    for (index, stage) in stages.iter().enumerate() {
        progress(0.2 * index as f64 / stages.len() as f64)?;
        beliefs.extend((index % stretch == 0).then(|| estimator.belief()));
        estimator.take(stage)?;
    }
    let levels = estimator.particles().map_or(&[][..], |filter| &filter.asked().quantiles);
    let (mut paths, mut moments) =
        (Cloud::with_capacity(size, count)?, Moments::new(size)?.with_quantiles(levels));
    let (mut chosen, mut offered, mut linked) = (filled(0, count)?, filled(0, count)?, false);
    let (mut parents, mut scratch) = (Columns::new(size)?, Scratch::new(&description)?);
    out.estimates = vec![Estimate::of(&description.components); stages.len()];
    while let Some(belief) = beliefs.pop() {
        estimator.restore(&belief);
        let (first, mut clouds) = (beliefs.len() * stretch, Vec::new());
        for stage in stages[first..].iter().take(stretch) {
            if let Estimator::Particle(filter) = &mut estimator {
                filter.mark_lineage();
            }
            let restarts =
                matches!(estimator.take(stage)?.outcome, Outcome::Located | Outcome::Recovered);
            clouds.extend(
                estimator
                    .particles()
                    .map(|filter| (filter.cloud().clone(), filter.lineage().to_vec(), restarts)),
            );
        }
        while let Some((cloud, lineage, restarts)) = clouds.pop() {
            let index = first + clouds.len();
            progress(1.0 - 0.8 * index as f64 / stages.len() as f64)?;
            match stages.get(index + 1).and_then(Stage::step).filter(|_| linked) {
                None => draw(&cloud, generator, &mut chosen),
                Some(step) => {
                    let mut densities = |step: &Step<M::Input>, block: usize, particles: &[u32]| {
                        let mut densities = [0.0; BLOCK];
                        gather(cloud.columns(), cloud.stride(), particles, &mut parents);
                        scratch.len = particles.len();
                        estimator
                            .model()
                            .transition_density_block(
                                &parents,
                                paths.states(block),
                                step,
                                &mut densities,
                                &mut scratch,
                            )
                            .then_some(densities)
                            .ok_or(NO_DENSITY)
                    };
                    let mut own = chosen
                        .chunks(BLOCK)
                        .enumerate()
                        .map(|(block, chosen)| densities(&step, block, chosen))
                        .collect::<Result<Vec<_>>>()?;
                    for _ in 0..OFFERS {
                        draw(&cloud, generator, &mut offered);
                        for (block, (chosen, offered)) in
                            chosen.chunks_mut(BLOCK).zip(offered.chunks(BLOCK)).enumerate()
                        {
                            for (lane, &density) in
                                densities(&step, block, offered)?[..chosen.len()].iter().enumerate()
                            {
                                if density > f64::NEG_INFINITY
                                    && accepts(density - own[block][lane], generator.uniform())
                                {
                                    (chosen[lane], own[block][lane]) = (offered[lane], density);
                                }
                            }
                        }
                    }
                }
            }
            paths.choose_from(&cloud, &chosen, None)?;
            moments.of_cloud(&paths, &description.components, &mut out.estimates[index]);
            for (path, particle) in out.trajectories.iter_mut().zip(paths.particles()) {
                (0..size).for_each(|component| {
                    path[index * size + component] = particle.component(component)
                });
            }
            chosen.iter_mut().for_each(|particle| *particle = lineage[*particle as usize]);
            linked = !restarts;
        }
    }
    Ok(())
}
