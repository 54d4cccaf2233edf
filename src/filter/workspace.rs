//! A workspace: the scratch room that the engine needs. Any number of beliefs can share one.

use super::ancestry::Ancestry;
use super::look_ahead::LookAhead;
use super::plan::Plan;
use super::probe::Probe;
use super::regularisation::Jitter;
use super::tempering::Tempering;
use super::window::WindowRoom;
use super::workers::Workers;
use crate::cloud::Cloud;
use crate::error::{Error, Result};

pub(super) struct Workspace {
    /// Each new cloud is written here, and goes into a belief only if it is whole.
    pub(super) spare: Cloud,
    pub(super) workers: Workers,
    pub(super) ancestry: Ancestry,
    pub(super) probe: Probe,
    pub(super) window: WindowRoom,
    pub(super) look_ahead: LookAhead,
    pub(super) tempering: Tempering,
    pub(super) jitter: Jitter,
}

impl Workspace {
    pub(super) fn new(plan: &Plan) -> Result<Self> {
        let dimension = plan.description.dimension();
        let algebra =
            if plan.has_proposal { super::guided::columns(plan.description.draws) } else { 0 };
        Ok(Self {
            spare: Cloud::for_model(&plan.description, plan.settings.particles)?,
            workers: Workers::new(&plan.description, &plan.settings, algebra)?,
            ancestry: Ancestry::new(&plan.settings)?,
            probe: Probe::new(&plan.description)?,
            window: WindowRoom::new(plan)?,
            look_ahead: LookAhead::new(plan)?,
            tempering: Tempering::new(plan)?,
            jitter: Jitter::new(dimension)?,
        })
    }

    /// Puts the model's reason for a NaN, if it gave one, in place of the error that it led to.
    pub(super) fn explain(&mut self, error: Error) -> Error {
        self.workers.all.iter_mut().fold(error, |error, worker| worker.scratch.explain(error))
    }
}
