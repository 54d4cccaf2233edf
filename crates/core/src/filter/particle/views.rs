//! What a particle filter says of the state.

use alloc::vec::Vec;

use crate::cloud::{Cloud, Estimate, Mode};
use crate::error::{Result, require};
use crate::filter::{Landmark, ParticleFilter};
use crate::model::{Composition, Model};

impl<M: Model> ParticleFilter<M> {
    /// The mean and covariance of the state.
    pub fn estimate(&mut self) -> &Estimate {
        self.moments.of_cloud(
            &self.memory.belief.cloud,
            &self.plan.description.components,
            &mut self.estimate,
        );
        &self.estimate
    }

    /// As `estimate`, but only the diagonal of its covariance is right.
    pub(crate) fn spreads(&mut self) -> &Estimate {
        self.moments.is_diagonal = true;
        self.estimate();
        self.moments.is_diagonal = false;
        &self.estimate
    }

    /// The value that a component is under with this probability. An angle is cut opposite its mean.
    /// It sorts a copy of the particles, so it allocates.
    ///
    /// # Errors
    /// There is no such component, or the probability is not between 0 and 1.
    pub fn quantile(&self, component: usize, probability: f64) -> Result<f64> {
        require(
            component < self.plan.description.dimension(),
            "the component",
            "one of the state's",
        )?;
        self.present().quantile(
            component,
            &self.plan.description.components[component],
            probability,
        )
    }

    /// The separate hypotheses in the cloud, heaviest first, up to eight. It allocates.
    ///
    /// # Errors
    /// Memory is short.
    pub fn modes(&self) -> Result<Vec<Mode>> {
        self.present().modes(&self.plan.description.components)
    }

    /// The weighted particles. Those of a filter that marginalises are drawn from its Gaussians when they are
    /// first asked for, which allocates; without `std` they are the Gaussians' means.
    pub fn cloud(&self) -> &Cloud {
        #[cfg(feature = "std")]
        if self.plan.marginal.is_some()
            && let Some(drawn) = self.drawn.get_or_init(|| {
                self.plan.draw_cloud(self.present(), self.memory.belief.changes).ok()
            })
        {
            return drawn;
        }
        self.present()
    }

    /// Tells it of the steps that a tracker is holding back, so that its particles can be shown where those leave them.
    #[doc(hidden)]
    pub fn lag_by(&mut self, backlog: Composition) {
        if self.backlog != backlog {
            self.backlog = backlog;
            #[cfg(feature = "std")]
            drop((self.moved.take(), self.drawn.take()));
        }
    }

    /// Its own particles, or a copy that has been moved through the backlog.
    fn present(&self) -> &Cloud {
        #[cfg(feature = "std")]
        if !self.backlog.is_empty()
            && let Some(moved) = self.moved.get_or_init(|| self.move_copy())
        {
            return moved;
        }
        self.own_cloud()
    }

    #[cfg(feature = "std")]
    fn move_copy(&self) -> Option<Cloud> {
        use super::binding::{Binding, Kept};
        use super::blocks::{Motion, Slot};

        let (model, plan, source) = (self.model(), &self.plan, self.own_cloud());
        let mut room = model.blanks().0?;
        let step = model.offers().composed(&self.backlog, self.time(), &mut room);
        let motion = Motion { time: step.time, dt: step.dt, share: 1.0, input: Slot::Given };
        let kept = &mut Kept { inputs: Vec::new(), observations: Vec::new(), views: Vec::new() };
        let binding = &mut Binding {
            model,
            proposal: None,
            input: Some(step.input),
            observation: None,
            view: Default::default(),
            kept,
        };
        let mut noise = crate::math::columns::Columns::new(plan.description.draws).ok()?;
        let (mut moved, mut scratch) =
            (source.clone(), crate::model::Scratch::new(&plan.description).ok()?);
        let key = plan.key(self.memory.belief.changes, super::plan::Purpose::Transition);
        super::engine::with_model(plan, binding, false, |model| {
            moved.rewrite(Some(source), &mut |block| {
                scratch.len = block.len;
                plan.fill_noise(key, (block.index, block.len), &mut noise);
                model.transition(
                    motion,
                    source.states(block.index),
                    &noise,
                    block.states,
                    &mut scratch,
                );
                block.wrap_angles(&plan.description.components);
            })
        })
        .ok()?;
        Some(moved)
    }

    /// Whether it keeps the controls of its steps, to take those again.
    #[doc(hidden)]
    pub fn keeps_controls(&self) -> bool {
        self.plan.has_proposal || self.plan.settings.window() > 0
    }

    /// With means for the marginalised components, and then the carried columns.
    #[doc(hidden)]
    pub fn own_cloud(&self) -> &Cloud {
        &self.memory.belief.cloud
    }

    /// The components that each particle carries as a Gaussian.
    pub fn marginalised(&self) -> &[usize] {
        self.plan.description.carried.as_ref().map_or(&[], |carried| &carried.components)
    }

    /// The landmarks that its sensors have mapped, in the order of their ids. It allocates.
    pub fn landmarks(&self) -> Vec<Landmark> {
        self.numbered_landmarks().into_iter().map(|pair| pair.1).collect()
    }

    #[doc(hidden)]
    pub fn numbered_landmarks(&self) -> Vec<(f64, Landmark)> {
        let description = &self.plan.description;
        if description.maps {
            self.memory.belief.landmarks(description.dimension())
        } else {
            Vec::new()
        }
    }
}

#[cfg(feature = "std")]
impl super::plan::Plan {
    /// A plain particle from each marginalised one, or as many as were asked for from a single Gaussian.
    fn draw_cloud(&self, source: &Cloud, changes: u64) -> Result<Cloud> {
        use crate::math::columns::Columns;

        let Some(marginal) = &self.marginal else {
            return Ok(source.clone());
        };
        let (count, weights) = if marginal.is_gaussian {
            (self.asked.particles, None)
        } else {
            (source.len(), Some(source))
        };
        let mut cloud = Cloud::with_capacity(self.description.dimension(), count)?;
        let (mut noise, mut copies) =
            (Columns::new(marginal.sampler_draws)?, Columns::new(self.description.width())?);
        let mut scratch = crate::model::Scratch::new(&self.description)?;
        let key = self.key(changes, super::plan::Purpose::Sampling);
        source.gather(&[0; crate::math::lanes::BLOCK], &mut copies);
        cloud.rewrite(weights, &mut |block| {
            scratch.len = block.len;
            crate::random::fill_normals(key.with(block.index as u64), block.len, &mut noise);
            let states = if marginal.is_gaussian { &copies } else { source.states(block.index) };
            marginal.programs.sample(states, &noise, block.states, &mut scratch);
        })?;
        // Their mean is made the estimate's own.
        let shifts: Vec<_> = (0..self.description.dimension())
            .map(|own| source.linear_mean(own) - cloud.linear_mean(own))
            .collect();
        cloud.rewrite(weights, &mut |block| {
            for (index, column) in block
                .states
                .iter_mut()
                .enumerate()
                .filter(|pair| self.description.is_marginalised(pair.0))
            {
                column.iter_mut().for_each(|value| *value += shifts[index]);
            }
            block.wrap_angles(&self.description.components);
        })?;
        Ok(cloud)
    }
}
