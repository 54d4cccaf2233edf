//! One target's belief, and the room that all the beliefs are worked on in.

use std::sync::Arc;

use motes_core::cloud::{Estimate, Moments};
use motes_core::error::{Error, Result};
use motes_core::filter::{Stepper, gives_fixes};
use motes_core::math::columns::Columns;
use motes_core::math::{normal_cdf, wrap_angle};
use motes_core::model::{
    Description, Evidence, Kind, MAX_RESIDUALS, Model, ResidualBlock, Scratch, Step,
};
use motes_core::random::Key;

use super::gating::{Gate, Index};
use super::gaussians::Gaussian;
use super::particles::Swarm;
use super::settings::{Coverage, Settings};

/// A gate reaches this many standard deviations, and so loses about one detection in 70,000.
pub(super) const REACH: f64 = 4.5;

/// The detections that a hypothesis has taken, as a place in a list of links. Zero is none.
pub(super) type History = u32;

#[derive(Clone)]
pub(super) enum Belief {
    /// One for each of its likeliest histories, heaviest first.
    Gaussians(Vec<Gaussian>),
    Particles(Arc<Swarm>),
}

/// What a sensor expects of a belief.
pub(super) struct Sight {
    /// One for each Gaussian, or one for all the particles.
    pub(super) gates: Vec<Gate>,
    /// The probability that it is in view, and that of each Gaussian or particle unless all are alike.
    pub(super) visible: f64,
    pub(super) parts: Vec<f64>,
}

/// A belief given that one detection is its own.
#[derive(Default)]
pub(super) struct Candidate {
    pub(super) likelihood: f64,
    /// The mean square of the standardised residuals, where that is known.
    pub(super) square: Option<f64>,
    /// Weighted by their shares of the likelihood.
    pub(super) gaussians: Vec<Gaussian>,
    pub(super) weights: Vec<f64>,
}

/// What may have happened to a belief in a scan, with its probability: it took a detection, or was missed.
pub(super) type Hypothesis = (f64, Option<(usize, Candidate)>);

/// Adds a detection to a history.
pub(super) type Extend<'a> = &'a mut dyn FnMut(History, usize) -> History;

pub(super) struct Room<M: Model> {
    pub(super) model: M,
    pub(super) description: Description,
    input: M::Input,
    /// Set if beliefs are Gaussians.
    pub(super) stepper: Option<Stepper>,
    pub(super) prior: Estimate,
    pub(super) particles: usize,
    pub(super) scratch: Scratch,
    pub(super) residuals: Box<ResidualBlock>,
    pub(super) noise: Columns<f32>,
    pub(super) states: Columns<f64>,
    pub(super) moments: Moments,
}

/// The probability that a normal value lies in a range, which for an angle runs counter-clockwise.
pub(super) fn share_inside([low, high]: [f64; 2], is_angle: bool, mean: f64, sd: f64) -> f64 {
    let (half, apart) = (0.5 * (high - low), mean - 0.5 * (low + high));
    let apart = if is_angle { wrap_angle(apart) } else { apart }.abs();
    if is_angle && half > 0.999 * core::f64::consts::PI
        || half - apart > REACH * sd
        || apart.is_nan()
    {
        return 1.0;
    }
    normal_cdf((half - apart) / sd) - normal_cdf((-half - apart) / sd)
}

impl<M: Model<Input: Default>> Room<M> {
    pub(super) fn new(model: M, settings: &Settings) -> Result<Self> {
        let description = model.description();
        description.check()?;
        settings.check(&description)?;
        if !description.controls.is_empty() {
            return Err(Error::Unsupported(
                "targets take no controls, so their motion cannot read a log",
            ));
        }
        if description.maps || description.sensors.iter().any(|sensor| sensor.is_scan) {
            return Err(Error::Unsupported(
                "a laser, or a sensor that maps, gives no detections of targets",
            ));
        }
        let size = description.dimension();
        let mut room = Self {
            input: model.blanks().0.unwrap_or_default(),
            stepper: None,
            prior: Estimate::of(&description.components),
            particles: settings.particles.unwrap_or(super::PARTICLES.usual),
            scratch: Scratch::new(&description)?,
            residuals: ResidualBlock::new(),
            noise: Columns::new(description.draws.max(description.start_draws).max(size))?,
            states: Columns::new(size)?,
            moments: Moments::new(size)?,
            model,
            description,
        };
        if settings.particles.is_none() {
            match room.try_gaussians(settings.is_extended) {
                Err(Error::Unsupported(_)) if !settings.is_extended => {}
                other => room.stepper = Some(other?),
            }
        }
        if room.stepper.is_none() {
            let swarm = room.draw_prior(room.particles, Key::new(settings.seed))?;
            room.prior = room.estimate(&Belief::Particles(swarm.into()));
        }
        Ok(room)
    }

    fn try_gaussians(&mut self, is_extended: bool) -> Result<Stepper> {
        let Self { model, description, prior, input, .. } = self;
        let leaves_a_ring = |sensor| description.starts_unknown && !gives_fixes(sensor);
        let is_smooth = model.offers().symbolic.is_none()
            || description.sensors.iter().all(|sensor| sensor.is_gaussian);
        if description.has(Kind::Discrete)
            || !is_smooth
            || description.sensors.iter().any(|own| own.locates && leaves_a_ring(own))
        {
            return Err(Error::Unsupported("this model needs particles"));
        }
        let mut stepper = Stepper::new(description)?;
        stepper.start((model, description), prior)?;
        let dt = description.fixed_step.or(description.max_step).unwrap_or(1.0);
        stepper.predict(
            (model, description),
            prior,
            Some(&Step::new(dt, dt, input)),
            &mut prior.clone(),
        )?;
        if !motes_core::filter::is_narrow(prior, &description.components, 1.0) {
            return Err(Error::Unsupported("an angle that may be anywhere needs particles"));
        }
        if is_extended {
            stepper.extend((model, description))?;
        }
        Ok(stepper)
    }
}

impl<M: Model> Room<M> {
    /// Moves a belief on by `count` steps of `dt` seconds, which end at this time.
    pub(super) fn predict(
        &mut self,
        belief: &Belief,
        (count, dt, end): (usize, f64, f64),
        key: Key,
    ) -> Result<Belief> {
        let (mut moved, input) = (None, self.input.clone());
        for left in (0..count).rev() {
            let step = Step::new(end - left as f64 * dt, dt, &input);
            moved = Some(match moved.as_ref().unwrap_or(belief) {
                Belief::Gaussians(parts) => Belief::Gaussians(self.move_gaussians(parts, &step)?),
                Belief::Particles(swarm) => Belief::Particles(
                    self.move_particles(swarm, &step, key.with(left as u64))?.into(),
                ),
            });
        }
        Ok(moved.unwrap_or_else(|| belief.clone()))
    }

    /// Sorts a scan's detections by what they observe. A channel whose prediction reads the detection is left free.
    pub(super) fn index<'a>(
        &mut self,
        time: f64,
        readings: impl Iterator<Item = &'a M::Observation>,
    ) -> Index
    where
        M::Observation: 'a,
    {
        self.states
            .iter_mut()
            .zip(&self.prior.mean)
            .for_each(|(column, mean)| column[0] = mean + 0.1);
        let (mut is_angle, mut is_free) = ([false; MAX_RESIDUALS], [false; MAX_RESIDUALS]);
        let (mut noise, mut expected, mut points) =
            ([0.0; MAX_RESIDUALS], [f64::NAN; MAX_RESIDUALS], Vec::new());
        self.scratch.len = 1;
        for observation in readings {
            let (block, mut point) = (&mut *self.residuals, [f64::NAN; MAX_RESIDUALS]);
            self.model.residual_block(
                &self.states,
                &Evidence::new(observation, time),
                block,
                &mut self.scratch,
            );
            for row in (0..block.count).filter(|&row| block.channel[row] < MAX_RESIDUALS) {
                let (channel, own) = (block.channel[row], block.observed[row] - block.miss[row][0]);
                let apart = block.wrap(row, own - core::mem::replace(&mut expected[channel], own));
                is_free[channel] |= apart.abs() > 1e-6 * (1.0 + block.observed[row].abs());
                (point[channel], is_angle[channel]) =
                    (block.wrap(row, block.observed[row]), block.angular[row]);
                noise[channel] = block.sd[row][0].max(noise[channel]);
            }
            points.push(point);
        }
        for channel in (0..MAX_RESIDUALS).filter(|&own| is_free[own]) {
            points.iter_mut().for_each(|point| point[channel] = f64::NAN);
        }
        self.scratch.misuse = None;
        Index::new(points, is_angle, noise)
    }

    pub(super) fn sight(
        &mut self,
        belief: &mut Belief,
        like: &Evidence<M::Observation>,
        coverage: &Coverage,
        index: &Index,
    ) -> Result<Sight> {
        match belief {
            Belief::Gaussians(parts) => self.sight_gaussians(parts, like, coverage, index),
            Belief::Particles(swarm) => Ok(self.sight_particles(swarm, like, coverage, index)),
        }
    }

    /// `is_near` says whether the detection is inside one of the sight's gates.
    pub(super) fn score(
        &mut self,
        belief: &Belief,
        evidence: &Evidence<M::Observation>,
        is_near: &dyn Fn(usize) -> bool,
    ) -> Result<Candidate> {
        match belief {
            Belief::Gaussians(parts) => self.score_gaussians(parts, evidence, is_near),
            Belief::Particles(swarm) => self.score_particles(swarm, evidence),
        }
    }

    /// The mixture of some hypotheses. `missed` gives each part's chance of having gone undetected, if they differ.
    pub(super) fn commit(
        &mut self,
        belief: Belief,
        hypotheses: Vec<Hypothesis>,
        missed: &[f64],
        (existence, key): (f64, Key),
        extend: Extend,
    ) -> Result<Belief> {
        Ok(match belief {
            Belief::Gaussians(parts) => {
                Belief::Gaussians(self.mix_gaussians(parts, hypotheses, missed, extend))
            }
            Belief::Particles(_)
                if hypotheses.iter().all(|own| own.1.is_none()) && missed.is_empty() =>
            {
                belief
            }
            Belief::Particles(swarm) => Belief::Particles(
                self.mix_particles(&swarm, hypotheses, missed, (existence, key), extend)?.into(),
            ),
        })
    }

    pub(super) fn estimate(&mut self, belief: &Belief) -> Estimate {
        match belief {
            Belief::Gaussians(parts) => {
                super::gaussians::merge(&self.description.components, parts)
            }
            Belief::Particles(swarm) => {
                let mut estimate = self.prior.clone();
                self.moments.of_cloud(&swarm.cloud, &self.description.components, &mut estimate);
                estimate
            }
        }
    }

    /// The likeliest Gaussian's mean, or the particles'.
    pub(super) fn mean(&self, belief: &Belief) -> Vec<f64> {
        match belief {
            Belief::Gaussians(parts) => parts[0].estimate.mean.clone(),
            Belief::Particles(swarm) => self
                .description
                .components
                .iter()
                .enumerate()
                .map(|(index, own)| swarm.cloud.mean(index, own))
                .collect(),
        }
    }
}

impl Belief {
    /// The probability that it lies in a region.
    pub(super) fn share_in(&self, region: &[(usize, [f64; 2])]) -> f64 {
        match self {
            _ if region.is_empty() => 1.0,
            Self::Gaussians(parts) => {
                let share = |part: &Gaussian, &(own, range): &(usize, [f64; 2])| {
                    share_inside(range, false, part.estimate.mean[own], part.estimate.sd(own))
                };
                parts
                    .iter()
                    .map(|part| {
                        part.weight * region.iter().map(|own| share(part, own)).product::<f64>()
                    })
                    .sum()
            }
            // A few of its particles tell that well enough.
            Self::Particles(swarm) => {
                let sample = swarm.cloud.particles().step_by(swarm.cloud.len().div_ceil(64));
                let count = sample.len() as f64;
                let is_inside = |own: &motes_core::cloud::Particle| {
                    region
                        .iter()
                        .all(|&(index, [low, high])| (low..=high).contains(&own.component(index)))
                };
                sample.filter(is_inside).count() as f64 / count
            }
        }
    }

    pub(super) fn likeliest_history(&self) -> History {
        match self {
            Self::Gaussians(parts) => parts[0].history,
            Self::Particles(swarm) => swarm
                .histories
                .chunk_by(|a, b| a == b)
                .max_by_key(|run| run.len())
                .map_or(0, |run| run[0]),
        }
    }
}
