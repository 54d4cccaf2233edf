//! What a user can tell a running filter: where the robot is, or that nobody knows.

use alloc::vec::Vec;

use crate::cloud::Estimate;
use crate::error::{Error, Result, require};
use crate::filter::particle::belief::Belief;
use crate::filter::particle::engine::Engine;
use crate::filter::particle::plan::Purpose;
use crate::math::matrix::cholesky;
use crate::model::{Description, Kind};

/// A Gaussian over some of the components.
pub struct Placement {
    pub(crate) components: Vec<usize>,
    estimate: Estimate,
    factor: Vec<f64>,
    /// Whether it says where the robot is, and not only how it faces or moves.
    pub(crate) locates: bool,
}

impl Placement {
    #[doc(hidden)]
    pub fn new(
        description: &Description,
        mean: &[(&str, f64)],
        covariance: &[f64],
    ) -> Result<Self> {
        let place = |&(name, _): &(&str, f64)| {
            let names = || {
                description.components.iter().filter(|own| !own.is_discrete()).map(|own| own.name())
            };
            let lacking = || {
                Error::model(
                    "reset",
                    None,
                    alloc::format!(
                        "there is no continuous state `{name}`{}",
                        crate::suggest::hint(name, names())
                    ),
                )
            };
            description
                .index(name)
                .filter(|&own| !description.components[own].is_discrete())
                .ok_or_else(lacking)
        };
        let (components, size) = (mean.iter().map(place).collect::<Result<Vec<_>>>()?, mean.len());
        let is_once = (0..size).all(|own| !components[..own].contains(&components[own]));
        require(
            size > 0 && is_once && mean.iter().all(|own| own.1.is_finite()),
            "a reset's mean",
            "a finite number for each of some states, once",
        )?;
        require(
            covariance.len() == size * size && covariance.iter().all(|own| own.is_finite()),
            "a reset's covariance",
            "a finite square matrix for those states, row after row",
        )?;
        let mut factor = Vec::from(covariance);
        cholesky(&mut factor, size);
        let is_reproduced = |entry: usize| {
            let (row, column) = (entry / size, entry % size);
            let product: f64 = (0..=row.min(column))
                .map(|own| factor[row * size + own] * factor[column * size + own])
                .sum();
            (product - covariance[entry]).abs()
                <= 1e-6 * (covariance[row * (size + 1)] + covariance[column * (size + 1)])
        };
        require(
            (0..size * size).all(is_reproduced),
            "a reset's covariance",
            "symmetric and positive semidefinite",
        )?;
        let estimate = Estimate {
            names: Default::default(),
            mean: mean.iter().map(|own| own.1).collect(),
            covariance: covariance.into(),
            quantiles: Vec::new(),
        };
        let is_given = |name| description.index(name).is_none_or(|own| components.contains(&own));
        let locates = is_given("x") && is_given("y");
        Ok(Self { components, estimate, factor, locates })
    }

    fn covariance(&self, first: usize, second: usize) -> Option<f64> {
        let [row, column] =
            [first, second].map(|own| self.components.iter().position(|&other| other == own));
        Some(self.estimate.covariance[row? * self.components.len() + column?])
    }

    pub(crate) fn has_rotation(&self, description: &Description) -> bool {
        self.components.iter().any(|&own| description.components[own].kind() == Kind::Rotation)
    }

    /// Puts it into a Gaussian, with no correlation to the rest.
    pub(crate) fn apply(&self, description: &Description, estimate: &mut Estimate) {
        let size = estimate.mean.len();
        for (&own, &mean) in self.components.iter().zip(&self.estimate.mean) {
            estimate.set_apart(own, 0.0);
            estimate.mean[own] = description.components[own].wrap(mean);
        }
        for (entry, value) in estimate.covariance.iter_mut().enumerate() {
            *value = self.covariance(entry / size, entry % size).unwrap_or(*value);
        }
    }
}

impl Engine<'_> {
    /// Draws some components afresh in each particle, and leaves the others and the weights.
    pub(crate) fn reset(&mut self, belief: &mut Belief, placement: &Placement) -> Result<()> {
        let (description, spare) = (&self.plan.description, &mut self.workspace.spare);
        if placement.has_rotation(description) {
            return Err(Error::Unsupported("only a Kalman filter's rotation can be reset"));
        }
        let Placement { components, estimate, factor, .. } = placement;
        // A filter that is one Gaussian takes the covariance as it is, and needs no draws.
        let is_gaussian = self.plan.marginal.as_ref().is_some_and(|own| own.is_gaussian);
        spare.clone_from(&belief.cloud);
        spare.scale(components, 0.0);
        if is_gaussian {
            spare.change_carried(&|row, column, entry| {
                placement.covariance(row, column).unwrap_or(entry)
            });
        }
        let (mut generator, size) =
            (self.plan.key(belief.changes, Purpose::Reset).generator(), components.len());
        let mut normals = alloc::vec![0.0; size];
        spare.rewrite(Some(&belief.cloud), &mut |block| {
            for lane in 0..block.len {
                for (row, &own) in components.iter().enumerate() {
                    normals[row] = if is_gaussian { 0.0 } else { generator.normal() };
                    let terms = factor[row * size..].iter().zip(&normals[..=row]);
                    block.states[own][lane] = estimate.mean[row]
                        + terms.map(|(entry, normal)| entry * normal).sum::<f64>();
                }
            }
            block.wrap_angles(&description.components);
        })?;
        let recovery = belief.recovery;
        self.begin_again(belief);
        belief.fallback.probation = 0;
        if !placement.locates {
            belief.recovery = recovery;
        }
        Ok(())
    }

    pub(crate) fn relocalise(&self, belief: &mut Belief) -> Result<()> {
        let plan = self.plan;
        if plan.description.sensors.iter().all(|sensor| !sensor.locates) {
            return Err(Error::Unsupported("none of this model's sensors can find a start"));
        }
        // Without moves, the few particles that happen to face the right way could never be refined.
        if (plan.marginal.is_some() || !plan.has_moves())
            && !plan.description.starts_unknown
            && plan.patience.is_infinite()
        {
            return Err(Error::Unsupported(
                "a filter whose start is known can relocalise only with `recovery` on",
            ));
        }
        belief.recovery = super::restart::Recovery { relocalises: true, ..Default::default() };
        belief.fallback.probation = 0;
        Ok(())
    }
}
