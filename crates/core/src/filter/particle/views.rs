//! What a particle filter says of the state.

use alloc::vec::Vec;

use crate::cloud::{Cloud, Estimate, Mode};
use crate::error::{Result, require};
use crate::filter::{Landmark, ParticleFilter};
use crate::model::Model;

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
        self.memory.belief.cloud.quantile(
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
        self.memory.belief.cloud.modes(&self.plan.description.components)
    }

    /// The weighted particles. Those of a filter that marginalises are drawn from its Gaussians when they are
    /// first asked for, which allocates; without `std` they are the Gaussians' means.
    pub fn cloud(&self) -> &Cloud {
        #[cfg(feature = "std")]
        if self.plan.marginal.is_some()
            && let Some(drawn) =
                self.drawn.get_or_init(|| self.plan.draw_cloud(&self.memory.belief).ok())
        {
            return drawn;
        }
        self.own_cloud()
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
    fn draw_cloud(&self, belief: &super::belief::Belief) -> Result<Cloud> {
        use crate::math::columns::Columns;

        let (source, Some(marginal)) = (&belief.cloud, &self.marginal) else {
            return Ok(belief.cloud.clone());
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
        let key = self.key(belief.changes, super::plan::Purpose::Sampling);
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
