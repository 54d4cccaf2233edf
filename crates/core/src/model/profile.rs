//! Tells the author of a model in Rust what its methods cost, and whether they vectorised.

use std::fmt;
use std::hint::black_box;
use std::time::Instant;

use super::{Evidence, Model, Scratch, State, StateSpaceModel, Step};
use crate::error::Result;
use crate::math::columns::Columns;
use crate::math::lanes::BLOCK;
use crate::random::{Key, Noise, fill_normals};

/// Vectors of two lanes or more gain at least this.
const GAIN: f64 = 1.4;

/// What one method of a model costs.
///
/// ```
/// fn is_slow(profile: &motes_core::model::Profile) -> bool {
///     !profile.transition.is_vectorised && profile.transition.nanoseconds > 20.0
/// }
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Cost {
    /// For each particle, as a filter calls it.
    pub nanoseconds: f64,
    /// Whether that is clearly quicker than calling it for one particle at a time.
    pub is_vectorised: bool,
}

/// The time that a model's methods take on this machine. Print it, from a release build.
///
/// ```
/// # use motes_core::{Noise, StateSpaceModel, Step};
/// # struct Level;
/// # impl StateSpaceModel for Level {
/// #     type State = [f64; 1];
/// #     type Input = ();
/// #     type Observation = f64;
/// #     fn sample_initial(&self, noise: &mut Noise) -> [f64; 1] { [noise.normal()] }
/// #     fn sample_transition(&self, x: &[f64; 1], _: &Step<()>, noise: &mut Noise) -> [f64; 1] { [x[0] + noise.normal()] }
/// #     fn observation_log_density(&self, x: &[f64; 1], y: &f64) -> f64 { -0.5 * (x[0] - y).powi(2) }
/// # }
/// let profile = motes_core::model::Profile::of(&Level, 0.1, &(), &1.5)?;
/// println!("{profile}");
/// assert!(!profile.has_scalar_draws);
/// # Ok::<(), motes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// Of `sample_transition`.
    pub transition: Cost,
    /// Of `observation_log_density`.
    pub observation: Cost,
    /// Whether the transition draws counts or choices, from `rand_distr`, or more normals than `DRAWS`.
    pub has_scalar_draws: bool,
}

/// The quickest of several short spells, so that other programs do not count.
fn nanoseconds(work: &mut dyn FnMut()) -> f64 {
    let spell = |_| {
        let start = Instant::now();
        (0..16).for_each(|_| work());
        start.elapsed().as_secs_f64() * 1e9 / (16 * BLOCK) as f64
    };
    (0..50).map(spell).fold(f64::INFINITY, f64::min)
}

fn cost(together: &mut dyn FnMut(), singly: &mut dyn FnMut(usize)) -> Cost {
    let alone = nanoseconds(&mut || (0..BLOCK).for_each(|lane| black_box(&mut *singly)(lane)));
    let calls = nanoseconds(&mut || {
        (0..BLOCK).for_each(|lane| black_box(&mut (|_| ()) as &mut dyn FnMut(usize))(lane))
    });
    let nanoseconds = nanoseconds(together);
    Cost { nanoseconds, is_vectorised: GAIN * nanoseconds < (alone - calls).max(calls) }
}

impl Profile {
    /// Times a step of `dt` seconds from the prior, and an observation. It takes some milliseconds.
    ///
    /// # Errors
    /// Memory is short.
    pub fn of<M: StateSpaceModel>(
        model: &M,
        dt: f64,
        input: &M::Input,
        observation: &M::Observation,
    ) -> Result<Self> {
        let (description, step) = (Model::description(model), Step::new(dt, dt, input));
        let (mut from, mut out) = (Columns::new(M::State::SIZE)?, Columns::new(M::State::SIZE)?);
        let (mut noise, mut scratch) =
            (Columns::new(description.draws.max(M::State::SIZE))?, Scratch::new(&description)?);
        fill_normals(Key::new(0), BLOCK, &mut noise);
        scratch.len = BLOCK;
        model.initial_block(&noise, &mut from, &mut scratch);
        scratch.hashed = false;
        let state = |lane: usize| M::State::from_components(|index| from[index][lane]);
        let transition = cost(
            &mut || {
                model.transition_block(
                    &from,
                    black_box(&step),
                    &noise,
                    black_box(&mut out),
                    &mut scratch,
                )
            },
            &mut |lane| {
                _ = black_box(model.sample_transition(
                    &state(lane),
                    &step,
                    &mut Noise::new(&noise[..description.draws], lane),
                ))
            },
        );
        let (evidence, mut scores) = (Evidence::new(observation, dt), [0.0; BLOCK]);
        let observation = cost(
            &mut || {
                model.score_block(&from, black_box(&evidence), black_box(&mut scores), &mut scratch)
            },
            &mut |lane| _ = black_box(model.observation_log_density(&state(lane), observation)),
        );
        Ok(Self { transition, observation, has_scalar_draws: scratch.hashed })
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let methods =
            [("sample_transition", self.transition), ("observation_log_density", self.observation)];
        for (name, Cost { nanoseconds, is_vectorised }) in methods {
            let verdict = if is_vectorised { "vectorised" } else { "not vectorised" };
            writeln!(out, "{name}: {nanoseconds:.1} ns a particle, {verdict}")?;
        }
        if cfg!(debug_assertions) {
            writeln!(out, "Only a release build is sure to vectorise.")?;
        } else if !self.transition.is_vectorised && self.has_scalar_draws {
            writeln!(
                out,
                "Draw with `noise.normal()` or `noise.uniform()`, and set `DRAWS` to their number."
            )?;
        } else if methods.iter().any(|method| !method.1.is_vectorised) {
            writeln!(
                out,
                "Mark it `#[inline(always)]`, and take `exp`, `ln`, `sin_cos` and `atan2` from `motes::math`."
            )?;
        }
        Ok(())
    }
}
