//! A belief: all that a particle filter knows, and so all that a rewind or a checkpoint restores.

use super::plan::Plan;
use crate::cloud::Cloud;
use crate::error::Result;
use crate::filter::mapping::landmarks::LandmarkMap;
use crate::filter::moves::regularisation::Regularisation;
use crate::filter::moves::rejuvenation::Moves;
use crate::filter::recovery::fallback::Fallback;
use crate::filter::recovery::restart::Recovery;
use crate::filter::report::Widening;
use crate::math::columns::reusable;

reusable! {
#[doc(hidden)]
    pub struct Belief {
        /// In seconds.
        pub time: f64,
        /// How often the cloud has been replaced. This addresses the next random draws.
        pub changes: u64,
        pub log_likelihood: f64,
/// With a laser: the body's speed and rate of turn in the last step.
pub rates: [f64; 2],
        pub cloud: Cloud,
        pub moves: Moves,
        pub regularisation: Regularisation,
        pub recovery: Recovery,
        pub fallback: Fallback,
        pub map: LandmarkMap,
    }
}

impl Belief {
    /// Makes room for a belief. The engine draws its first cloud.
    pub(crate) fn new(plan: &Plan) -> Result<Self> {
        let dimension = plan.description.dimension();
        Ok(Self {
            time: plan.settings.start,
            changes: 0,
            log_likelihood: 0.0,
            rates: [0.0; 2],
            cloud: Cloud::for_model(&plan.description, plan.settings.particles)?,
            map: LandmarkMap::default(),
            moves: Moves::new(plan)?,
            regularisation: Regularisation::new(dimension)?,
            recovery: Recovery::new(plan),
            fallback: Fallback::new(plan)?,
        })
    }

    /// Takes a cloud that has been written in full, and leaves the old one as spare room.
    pub(crate) fn replace_cloud(&mut self, spare: &mut Cloud) {
        core::mem::swap(&mut self.cloud, spare);
        self.changes += 1;
    }

    /// Multiplies these components by a factor, which is the same as having drawn them that much wider.
    pub(crate) fn widen(
        &mut self,
        components: &[usize],
        factor: f64,
        widening: Widening,
    ) -> Result<()> {
        self.cloud.scale(components, factor);
        self.cloud.strip().for_each(|mut block| block.weigh());
        self.moves.window.clear();
        self.recovery.located &= !widening.relocates;
        if widening.is_false_start() {
            self.recovery.give_up();
        }
        self.cloud.normalise()
    }

    /// Whether a stored belief can take this one's place.
    pub(crate) fn same_shape(&self, other: &Self) -> bool {
        self.cloud.same_shape(&other.cloud)
            && self.moves.window.same_shape(&other.moves.window)
            && self.regularisation.spreads.len() == other.regularisation.spreads.len()
    }
}
