//! The hypotheses in a cloud.

use alloc::vec::Vec;

use super::{Cloud, Estimate, Moments, Partition};
use crate::error::Result;
use crate::model::Component;

/// One hypothesis of a cloud that may hold several.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mode {
    /// Its probability.
    pub weight: f64,
    /// The mean and covariance of its particles alone.
    pub estimate: Estimate,
}

impl Mode {
    /// The only mode of a belief.
    #[doc(hidden)]
    pub fn whole(estimate: Estimate) -> Self {
        Self { weight: 1.0, estimate }
    }
}

impl Cloud {
    /// Heaviest first.
    pub(crate) fn modes(&self, components: &[Component]) -> Result<Vec<Mode>> {
        let (mut partition, mut moments) = (Partition::new(), Moments::new(components.len())?);
        partition.find(self, components, self.ess(), false);
        let mut modes: Vec<_> = (0..partition.parts())
            .map(|part| {
                let mut estimate = Estimate::of(components);
                let weigh = |block, out: &mut _| partition.weigh(self, part, block, out);
                let weight = moments.of_part(self, components, &weigh, &mut estimate);
                self.add_carried(Some((&weigh, weight)), &mut estimate);
                Mode { weight, estimate }
            })
            .filter(|mode| mode.weight > 0.0)
            .collect();
        crate::math::order::sort_by(&mut modes, |a, b| b.weight.total_cmp(&a.weight));
        Ok(modes)
    }
}
