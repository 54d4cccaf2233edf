//! The Rauch-Tung-Striebel pass, over the moments of either filter.
//!
//! It goes back through the log, and corrects each estimate by how far the next one was corrected.
//! Särkkä (2008), "Unscented Rauch-Tung-Striebel smoother".

use alloc::vec;
use alloc::vec::Vec;

use super::smoother::{Progress, Sink};
use crate::cloud::Estimate;
use crate::error::{Error, Result};
use crate::filter::{Estimator, Outcome, Stage, Stages, Stepper, is_narrow};
use crate::math::matrix::{add_product, cholesky, solve_square, transpose};
use crate::math::rotation;
use crate::model::groups::{minus, plus, triple};
use crate::model::{Component, Description, Kind, Model, Step};
use crate::random::Generator;

/// Past this many radians, an angle's sigma points wrap round and say nothing.
const WIDEST_ANGLE: f64 = 1.0;
/// A Kalman filter is saved after this many stages, and run again from there on the way back, so that its
/// covariances never all have to be held.
const STRETCH: usize = 2048;
/// What is known before an attitude is level counts as this many times vaguer than what comes after.
const VAGUE: f64 = 1e6;
/// Two filters that have only just found the heading agree on it to within these radians.
const SAME_HEADING: f64 = 0.4;

/// What the forward pass noted of a stage.
#[derive(Clone, Copy, Default)]
struct Note {
    restarts: bool,
    is_levelling: bool,
    is_searching: bool,
    /// The sector that turned out right, for a stage at which headings were being tried.
    sector: Option<u8>,
}

/// A particle filter's estimate at a stage, and whether it began again there.
pub(crate) type Filtered = (Estimate, bool);

/// It filters the stages that are not `known`, which are all of them or none.
pub(super) fn smooth<M: Model>(
    mut estimator: Estimator<M>,
    stages: &mut dyn Stages<M::Input, M::Observation>,
    known: Vec<Filtered>,
    (sink, trajectories): (Sink, &mut [Vec<f64>]),
    generator: &mut Generator,
    progress: Progress,
) -> Result<()> {
    let description = estimator.model().description();
    if description.has(Kind::Discrete) {
        return Err(Error::Unsupported("the Gaussian smoother cannot hold a discrete state"));
    }
    let mut pass = Pass {
        stepper: Stepper::new(&description)?,
        predicted: Estimate::new(description.dimension()),
        description,
    };
    let is_kalman = estimator.particles().is_none();
    if matches!(&estimator, Estimator::Kalman(filter) if filter.stepper.is_extended() || pass.description.inertial.is_some())
    {
        pass.stepper.extend((estimator.model(), &pass.description))?;
    }
    let (hint, count) = (first_heading(&mut estimator, stages)?, stages.count());
    let (mut saved, mut notes, mut filtered) = (Vec::new(), Vec::<Note>::new(), Vec::new());
    for (estimate, restarts) in known {
        filtered.push(estimate);
        notes.push(Note { restarts, ..Note::default() });
    }
    for index in notes.len()..count {
        progress(if is_kalman { 0.2 } else { 0.9 } * index as f64 / count as f64)?;
        saved.extend((is_kalman && index % STRETCH == 0).then(|| estimator.belief()));
        let mut note = Note {
            restarts: take(&mut estimator, index, stages.at(index)?, hint)? == Outcome::Recovered,
            ..Note::default()
        };
        if let Estimator::Kalman(filter) = &estimator {
            let memory = &filter.memory;
            (note.is_levelling, note.is_searching) =
                (memory.levelling.is_active, memory.headings.is_open);
            if !note.is_searching && !note.restarts && memory.is_located() {
                let search = notes.iter_mut().rev().take_while(|note| note.is_searching);
                search.for_each(|note| note.sector = Some(memory.headings.likeliest() as u8));
            }
        } else {
            filtered.push(Estimate { quantiles: Vec::new(), ..estimator.estimate().clone() });
        }
        notes.push(note);
    }
    let mut later: Option<Estimate> = None;
    let velocity = pass.description.strapdown().map(|[velocity, _]| velocity);
    for index in (0..count).rev() {
        if filtered.is_empty() {
            progress(1.0 - 0.8 * index as f64 / count as f64)?;
            saved.pop().map(|belief| estimator.restore(&belief));
            for own in index - index % STRETCH..=index {
                take(&mut estimator, own, stages.at(own)?, hint)?;
                filtered.push(match (&mut estimator, notes[own].sector) {
                    (Estimator::Kalman(filter), Some(sector)) => {
                        filter.memory.headings.sectors[usize::from(sector)].clone()
                    }
                    (other, _) => other.estimate().clone(),
                });
            }
        }
        let Some(mut estimate) = filtered.pop() else { break };
        let next = (index + 1 < count)
            .then(|| stages.at(index + 1))
            .transpose()?
            .and_then(Stage::step)
            .zip(later.as_ref())
            .filter(|_| !notes[index + 1].restarts);
        let is_usable =
            |estimate: &Estimate| is_narrow(estimate, &pass.description.components, WIDEST_ANGLE);
        let next = next
            .filter(|next| is_usable(if notes[index].is_levelling { next.1 } else { &estimate }));
        if let Some((_, next)) = next.as_ref().filter(|_| notes[index].is_levelling) {
            estimate.mean.clone_from(&next.mean);
            estimate
                .covariance
                .iter_mut()
                .zip(&next.covariance)
                .for_each(|(own, next)| *own = VAGUE * next);
        }
        // A covariance that is only vague says nothing of what slopes miss.
        if let Some(states) = &mut pass.description.inertial {
            states.velocity = velocity.filter(|_| !notes[index].is_levelling);
        }
        pass.back(estimator.model(), next, &mut estimate, (index, trajectories), generator)?;
        sink(index, &estimate);
        later = Some(estimate);
    }
    Ok(())
}

/// The stage at which headings are first tried, and the sector to keep from then on.
type Hint = Option<(usize, usize)>;

fn take<M: Model>(
    estimator: &mut Estimator<M>,
    index: usize,
    stage: &Stage<M::Input, M::Observation>,
    hint: Hint,
) -> Result<Outcome> {
    let outcome = estimator.take(stage)?.outcome;
    if let (Estimator::Kalman(filter), Some((_, sector))) =
        (estimator, hint.filter(|own| own.0 == index))
    {
        filter.memory.estimate.clone_from(&filter.memory.headings.sectors[sector]);
        filter.memory.headings.is_open = false;
    }
    Ok(outcome)
}

/// While an attitude's heading is unknown, its sectors are held back from learning it, and a backward pass through such
/// covariances magnifies errors. So this finds a sector that reaches the same heading as an ordinary Kalman filter,
/// and leaves the estimator as it was.
fn first_heading<M: Model>(
    estimator: &mut Estimator<M>,
    stages: &mut dyn Stages<M::Input, M::Observation>,
) -> Result<Hint> {
    let description = estimator.model().description();
    let Some([_, attitude]) = description.strapdown().filter(|_| estimator.particles().is_none())
    else {
        return Ok(None);
    };
    let (start, mut opened, mut found) = (estimator.belief(), None, None);
    for index in 0..stages.count() {
        let restarts = estimator.take(stages.at(index)?)?.outcome == Outcome::Recovered;
        let Estimator::Kalman(filter) = &*estimator else { break };
        let memory = &filter.memory;
        if memory.headings.is_open && !restarts {
            opened = opened.or(Some(index));
        } else if memory.is_located() || restarts {
            let hint =
                opened.filter(|_| !restarts).map(|opened| (opened, memory.headings.likeliest()));
            found = hint.map(|hint| (hint, index, triple(&memory.estimate.mean, attitude)));
            break;
        }
    }
    estimator.restore(&start);
    let Some((hint, closed, goal)) = found else { return Ok(None) };
    for index in 0..=closed {
        take(estimator, index, stages.at(index)?, Some(hint))?;
    }
    let apart = rotation::minus(triple(&estimator.estimate().mean, attitude), goal);
    estimator.restore(&start);
    Ok((rotation::length(apart) < SAME_HEADING).then_some(hint))
}

struct Pass {
    description: Description,
    stepper: Stepper,
    predicted: Estimate,
}

impl Pass {
    /// Corrects a filtered estimate by the smoothed one after this step, and draws each path's state at its stage.
    fn back<M: Model>(
        &mut self,
        model: &M,
        next: Option<(Step<M::Input>, &Estimate)>,
        estimate: &mut Estimate,
        paths: (usize, &mut [Vec<f64>]),
        generator: &mut Generator,
    ) -> Result<()> {
        let Self { description, stepper, predicted } = self;
        let size = description.dimension();
        let mut cross = vec![0.0; size * size];
        if let Some((step, _)) = &next {
            stepper.propagate((model, description), estimate, step, predicted)?;
            cross
                .chunks_mut(size)
                .enumerate()
                .for_each(|(component, row)| stepper.cross(component, row));
        }
        let later = next.map(|(_, smoothed)| Later { predicted, smoothed });
        correct(&description.components, (later, cross), estimate, paths, generator);
        Ok(())
    }
}

/// The state after a step, as it was predicted and as it has been smoothed.
#[derive(Clone, Copy)]
pub(super) struct Later<'a> {
    pub(super) predicted: &'a Estimate,
    pub(super) smoothed: &'a Estimate,
}

/// One step of the pass. `product` comes with the covariance of each component with each predicted one.
pub(super) fn correct(
    components: &[Component],
    (later, mut product): (Option<Later>, Vec<f64>),
    estimate: &mut Estimate,
    (stage, trajectories): (usize, &mut [Vec<f64>]),
    generator: &mut Generator,
) {
    let size = components.len();
    transpose(&mut product, size);
    let mut turned_gain = product.clone();
    if let Some(later) = later {
        let mut factor = later.predicted.covariance.clone();
        cholesky(&mut factor, size);
        solve_square(&mut factor, &mut turned_gain, size);
    }
    let mut gain = turned_gain.clone();
    transpose(&mut gain, size);
    let times = |matrix: &[f64], vector: &[f64], row: usize| -> f64 {
        matrix[row * size..].iter().zip(vector).map(|(a, b)| a * b).sum()
    };
    let shift = |next: Option<&[f64]>| -> Vec<f64> {
        let mut surprise = vec![0.0; size];
        if let Some((next, later)) = next.zip(later) {
            minus(components, next, &later.predicted.mean, &mut surprise);
        }
        (0..size).map(|row| times(&gain, &surprise, row)).collect()
    };
    if !trajectories.is_empty() {
        // That of this state given the next.
        let mut factor = estimate.covariance.clone();
        add_product(-1.0, &gain, &product, size, &mut factor);
        cholesky(&mut factor, size);
        for path in trajectories {
            let mut drawn = shift(path.get((stage + 1) * size..(stage + 2) * size));
            let normals: Vec<_> = (0..size).map(|_| generator.normal()).collect();
            (0..size).for_each(|row| drawn[row] += times(&factor, &normals, row));
            let state = &mut path[stage * size..][..size];
            state.copy_from_slice(&estimate.mean);
            plus(components, state, &drawn);
        }
    }
    if let Some(Later { smoothed: next, .. }) = later {
        plus(components, &mut estimate.mean, &shift(Some(&next.mean)));
        add_product(-1.0, &next.covariance, &turned_gain, size, &mut product);
        add_product(-1.0, &gain, &product, size, &mut estimate.covariance);
        product.copy_from_slice(&estimate.covariance);
        transpose(&mut product, size);
        estimate
            .covariance
            .iter_mut()
            .zip(product)
            .for_each(|(own, mirrored)| *own = 0.5 * (*own + mirrored));
    }
}
