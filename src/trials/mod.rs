//! Filters the start of a run again with a usual mistake undone, so that health can name that mistake.

pub(crate) mod delay;
mod imu;
mod motion_noise;
pub(crate) mod refilter;
mod units;

use motes_core::filter::Recording;
use motes_core::health::Finding;
use motes_models::equations::{Control, EquationModel, Reading};
use motes_track::tracker::{STEP, Trials};

use self::refilter::Tape;

pub(crate) const TRIALS: Trials<EquationModel> = Trials {
    tape: 1 << 15,
    mistake,
    evidence_for_less_noise: |model, numbers, start| {
        motion_noise::evidence_for_less(model, &play(model, numbers, start)?)
    },
};

fn mistake(model: &EquationModel, numbers: &[f64], start: f64) -> Option<Finding> {
    let recording = &play(model, numbers, start)?;
    if model.0.description.inertial.is_some() {
        imu::find(model, recording)
    } else {
        units::Trials { model, recording }.find().or_else(|| delay::find(model, recording))
    }
}

/// The steps and readings on a tracker's tape.
fn play(model: &EquationModel, mut rest: &[f64], start: f64) -> Option<Tape> {
    let mut recording = Recording::new(start);
    let columns = model.control_fields().len();
    while let Some(&[tag, count]) = rest.first_chunk() {
        if tag == STEP {
            let &[_, time, dt, share] = rest.split_off(..4)?.first_chunk()?;
            let values = rest.split_off(..columns)?.into();
            let doubts = rest.split_off(..columns)?.into();
            recording.push(time, dt, share, Control { values, doubts });
        } else {
            let values = rest.split_off(..(count as usize).checked_add(2)?)?[2..].into();
            recording.update(Reading { sensor: tag as usize, values });
        }
    }
    Some(recording)
}
