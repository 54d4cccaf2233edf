//! Drawing the cloud afresh: at the start, from the first reading, and once the filter is lost.
//!
//! A lost filter draws its particles from what the sensor sees now. Lenser and Veloso (2000), "Sensor
//! resetting localization for poorly modelled mobile robots".

use alloc::vec::Vec;

use crate::cloud::Cloud;
use crate::error::Result;
use crate::filter::cusum::Cusum;
use crate::filter::particle::blocks::{Blocks, Observed};
use crate::filter::particle::plan::Plan;
use crate::filter::particle::workers::{Noises, Workers};
use crate::filter::report::Report;
use crate::random::{Key, fill_normals};

const MOST_SUSPICION: f64 = 1e3;
/// A smaller room can look like a crowd, so no more than this many scans in a row are put down to one.
pub(crate) const MOST_OBSTRUCTED: u64 = 40;

#[derive(Clone, Copy, Debug, Default)]
#[doc(hidden)]
pub struct Recovery {
    pub suspicion: Cusum,
    /// False while an unknown start waits for a reading that locates it.
    pub located: bool,
    /// Whether that reading is to find the pose anywhere, and leave the parameters as they are.
    pub relocalises: bool,
    /// The scans in a row that have been put down to something in the way.
    pub obstructed: u64,
}

fn none_locates(plan: &Plan) -> bool {
    plan.description.sensors.iter().all(|sensor| !sensor.locates)
}

/// Sensors that say nothing of position would only mask those that do, so they are not heard.
pub(crate) fn is_heard(plan: &Plan, report: &Report) -> bool {
    plan.description.sensors[report.sensor].locates || none_locates(plan)
}

impl Recovery {
    pub(crate) fn new(plan: &Plan) -> Self {
        Self { located: !plan.description.starts_unknown, ..Self::default() }
    }

    /// Whether the cloud should be drawn afresh at this reading, whose residuals are in the report.
    pub(crate) fn is_due(&self, plan: &Plan, report: &Report, locates: bool) -> bool {
        let mut suspicion = self.suspicion;
        if report.outlier {
            suspicion.weigh(true, f64::INFINITY);
        }
        // Without residuals, only the readings before this one can have shown it.
        (report.outlier || report.residuals().is_empty())
            && suspicion.reaches(plan.patience)
            && (locates || none_locates(plan))
    }

    pub(crate) fn weigh(&mut self, plan: &Plan, report: &Report) {
        if is_heard(plan, report) {
            self.suspicion.weigh(report.outlier || report.collapsed, MOST_SUSPICION);
        }
    }

    /// Makes the next start forget the rest of the state as well as the place.
    pub(crate) fn give_up(&mut self) {
        self.suspicion = Cusum(MOST_SUSPICION);
    }

    pub(crate) fn has_given_up(&self) -> bool {
        self.suspicion.reaches(MOST_SUSPICION / 2.0)
    }

    pub(crate) fn begin_again(&mut self) {
        *self = Self { located: true, ..Self::default() };
    }
}

/// Fills the cloud, and `fresh` with the noise that made it.
pub(crate) fn draw_from_prior(
    plan: &Plan,
    model: &dyn Blocks,
    (key, given): (Key, &[Vec<f64>]),
    workers: &mut Workers,
    fresh: Noises,
    cloud: &mut Cloud,
) -> Result<()> {
    let description = &plan.description;
    cloud.set_len(plan.settings.particles);
    workers.run(cloud.strip(), fresh, false, &|worker, block, fresh| {
        let noise = if fresh.is_empty() { &mut worker.noise } else { fresh };
        let noise = &mut noise[..description.start_draws];
        plan.fill_noise(key, (block.index, block.len), noise);
        for (lane, point) in
            given.iter().skip(block.index * crate::math::lanes::BLOCK).take(block.len).enumerate()
        {
            noise.iter_mut().zip(point).for_each(|(column, &draw)| column[lane] = draw as f32);
        }
        model.initial(noise, block.states, &mut worker.scratch);
        block.wrap_angles(&description.components);
        block.weigh_equally();
    });
    cloud.normalise()
}

/// Moves the particles to where they explain the reading, keeping their weights.
pub(crate) fn locate(
    plan: &Plan,
    model: &dyn Blocks,
    (observed, lost): (Observed, bool),
    key: Key,
    workers: &mut Workers,
    cloud: &mut Cloud,
) -> Result<()> {
    let description = &plan.description;
    workers.each(cloud.strip(), &|worker, block| {
        let noise = &mut worker.noise[..description.start_draws];
        let [prior, _] = &mut worker.states;
        fill_normals(key.with(block.index as u64), block.len, noise);
        prior.copy_from_slice(block.states);
        model.locate(observed, prior, lost, noise, block.states, &mut worker.scratch);
        block.wrap_angles(&description.components);
        block.weigh();
    });
    cloud.normalise()
}
