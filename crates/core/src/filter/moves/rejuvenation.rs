//! Metropolis-Hastings moves on a freshly resampled cloud.
//!
//! They part the copies that resampling made, and leave the posterior exactly as it is. Gilks and
//! Berzuini (2001), "Following a moving target: Monte Carlo inference for dynamic Bayesian models".
//! The move in noise space is from Cotter, Roberts, Stuart and White (2013), "MCMC methods for
//! functions".

use super::window::{Entry, Script, Window};
use crate::cloud::{BlockMut, Cloud};
use crate::error::Result;
use crate::filter::particle::blocks::Blocks;
use crate::filter::particle::plan::Plan;
use crate::filter::particle::workers::{Worker, Workers};
use crate::math::columns::reusable;
use crate::math::lanes::{BLOCK, Column, Draws, lanes, overwrite, vectorised};
use crate::math::sqrt;
use crate::model::{MAX_COMPONENTS, Scratch, wrap_angles};
use crate::random::{Key, fill_normals, fill_uniforms};
use crate::sampling::{Move, accepts, tuned};

const TARGET_ACCEPTANCE: f64 = 0.35;

reusable! {
    /// What rejuvenation remembers between resamplings.
#[doc(hidden)]
    pub struct Moves {
        pub window: Window,
        /// The size of a move, which is tuned by how many are accepted.
        pub scale: f64,
    }
}

impl Moves {
    pub(crate) fn new(plan: &Plan) -> Result<Self> {
        Ok(Self { window: Window::new(plan)?, scale: 0.5 })
    }

    /// Returns the acceptance rate, if there was anything to move.
    pub(crate) fn apply(
        &mut self,
        cloud: &mut Cloud,
        model: &dyn Blocks,
        plan: &Plan,
        key: Key,
        workers: &mut Workers,
    ) -> Option<f64> {
        let settings = plan.settings.rejuvenation.as_ref().filter(|_| !self.window.is_empty())?;
        let (script, noises) = self.window.script(model, &plan.description);
        // The prior has no density to weigh a user's move against.
        if settings.custom.is_some() && script.entries().next()?.motion().is_none() {
            return None;
        }
        let scale = self.scale;
        let sweeps = (settings.moves, key);
        workers.all.iter_mut().for_each(|worker| worker.accepted = 0);
        workers.run(cloud.strip(), noises, false, &|worker, block, noise| {
            match &settings.custom {
                None => move_noise(&script, worker, block, noise, scale, sweeps),
                Some(proposal) => move_states(&script, worker, block, &**proposal, scale, sweeps),
            }
            block.weigh_equally();
        });
        // Only finite states are ever accepted.
        cloud.normalise().ok()?;
        let accepted: usize = workers.all.iter().map(|worker| worker.accepted).sum();
        let rate = accepted as f64 / (settings.moves * cloud.len()) as f64;
        let limit = if settings.custom.is_some() { f64::INFINITY } else { 1.0 };
        self.scale = tuned(scale, rate, TARGET_ACCEPTANCE, 3.0).clamp(1e-6, limit);
        Some(rate)
    }
}

/// The Crank-Nicolson move `ε' = √(1−β²) ε + β ξ` keeps the noise's own distribution, so only the
/// likelihoods enter the ratio.
fn move_noise(
    script: &Script,
    worker: &mut Worker,
    block: &mut BlockMut,
    noise: &mut [Draws],
    scale: f64,
    (moves, key): (usize, Key),
) {
    let (len, keep, step) = (block.len, sqrt(1.0 - scale * scale) as f32, scale as f32);
    let used = || script.entries().flat_map(|entry| script.columns(entry));
    let mut current = script.replay(block.index, noise, &mut worker.states, &mut worker.scratch);
    for sweep in 0..moves {
        let (key, proposed) =
            (key.with(block.index as u64).with(sweep as u64), &mut worker.spare_noise[..]);
        for column in used() {
            fill_normals(key.with(column as u64), len, &mut proposed[column..=column]);
            let (proposed, noise) = (&mut proposed[column], &noise[column]);
            vectorised!(for lane in lanes(len) {
                proposed[lane] = keep * noise[lane] + step * proposed[lane];
            });
        }
        let scores = script.replay(block.index, proposed, &mut worker.states, &mut worker.scratch);
        let taken = decide(block, &worker.states[0], (&mut current, &scores), &[0.0; BLOCK], key);
        used().for_each(|column| overwrite(&mut noise[column], &proposed[column], &taken));
        worker.accepted += taken.iter().filter(|&&taken| taken).count();
    }
}

fn move_states(
    script: &Script,
    worker: &mut Worker,
    block: &mut BlockMut,
    proposal: &dyn Move,
    scale: f64,
    (moves, key): (usize, Key),
) {
    // Each particle is weighed against its own parent, which followed it through resampling.
    let parents = script.anchor(block.index);
    let Some(motion) = script.entries().find_map(Entry::motion) else { return };
    let target = |states: &[Column], scratch: &mut Scratch| {
        let mut total = [0.0; BLOCK];
        script.model.transition_density(motion, parents, states, &mut total, scratch);
        script.entries().for_each(|entry| script.score(entry, states, &mut total, scratch));
        total
    };
    let mut current = target(block.states, &mut worker.scratch);
    let (proposed, mut corrections) = (&mut worker.states[0], [0.0; BLOCK]);
    let state = &mut [0.0; MAX_COMPONENTS][..block.states.len()];
    for sweep in 0..moves {
        let key = key.with(block.index as u64).with(sweep as u64);
        let mut generator = key.with(0).generator();
        for lane in lanes(block.len) {
            state
                .iter_mut()
                .zip(block.states.iter())
                .for_each(|(value, column)| *value = column[lane]);
            corrections[lane] = proposal.propose(state, scale, &mut generator);
            state.iter().zip(proposed.iter_mut()).for_each(|(value, column)| column[lane] = *value);
        }
        wrap_angles(&script.description.components, proposed, block.len);
        let scores = target(proposed, &mut worker.scratch);
        let taken = decide(block, proposed, (&mut current, &scores), &corrections, key);
        worker.accepted += taken.iter().filter(|&&taken| taken).count();
    }
}

/// Accepts or refuses each proposed state, and updates the states and scores of those accepted.
fn decide(
    block: &mut BlockMut,
    proposed: &[Column],
    (current, scores): (&mut Column, &Column),
    corrections: &Column,
    key: Key,
) -> [bool; BLOCK] {
    let (len, mut uniforms, mut taken) = (block.len, [0.0; BLOCK], [false; BLOCK]);
    fill_uniforms(key, len, &mut uniforms);
    vectorised!({
        for lane in lanes(len) {
            taken[lane] = accepts(scores[lane] - current[lane] + corrections[lane], uniforms[lane])
                & scores[lane].is_finite();
        }
        for column in proposed {
            for lane in lanes(len) {
                taken[lane] &= column[lane].abs() < 1e300;
            }
        }
    });
    overwrite(current, scores, &taken);
    block
        .states
        .iter_mut()
        .zip(proposed)
        .for_each(|(column, proposed)| overwrite(column, proposed, &taken));
    taken
}
