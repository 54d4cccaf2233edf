//! A belief: all that a particle filter knows, and so all that a rewind or a checkpoint restores.

use super::atlas::Atlas;
use super::former::Former;
use super::moves::Moves;
use super::plan::Plan;
use super::recovery::Recovery;
use super::regularisation::Regularisation;
use super::report::Widening;
use crate::cloud::Cloud;
use crate::error::Result;
use crate::math::columns::reusable;

reusable! {
    pub(crate) struct Belief {
        /// In seconds.
        pub(crate) time: f64,
        /// How often the cloud has been replaced. This addresses the next random draws.
        pub(crate) changes: u64,
        pub(crate) log_likelihood: f64,
        pub(crate) cloud: Cloud,
        pub(crate) moves: Moves,
        pub(crate) regularisation: Regularisation,
        pub(crate) recovery: Recovery,
        pub(crate) former: Former,
        pub(crate) atlas: Atlas,
    }
}

impl Belief {
    /// Makes room for a belief. The engine draws its first cloud.
    pub(super) fn new(plan: &Plan) -> Result<Self> {
        let dimension = plan.description.dimension();
        Ok(Self {
            time: plan.settings.start,
            changes: 0,
            log_likelihood: 0.0,
            cloud: Cloud::for_model(&plan.description, plan.settings.particles)?,
            atlas: Atlas::default(),
            moves: Moves::new(plan)?,
            regularisation: Regularisation::new(dimension)?,
            recovery: Recovery::new(plan),
            former: Former::new(plan)?,
        })
    }

    /// Takes a cloud that has been written in full, and leaves the old one as spare room.
    pub(super) fn replace_cloud(&mut self, spare: &mut Cloud) {
        core::mem::swap(&mut self.cloud, spare);
        self.changes += 1;
    }

    /// Multiplies these components by a factor, which is the same as having drawn them that much wider.
    pub(super) fn widen(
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
    pub(super) fn same_shape(&self, other: &Self) -> bool {
        self.cloud.same_shape(&other.cloud)
            && self.moves.window.same_shape(&other.moves.window)
            && self.regularisation.spreads.len() == other.regularisation.spreads.len()
    }
}
