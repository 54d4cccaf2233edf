//! The slow errors that a scenario fills in: a receiver's own, and how many landmarks have one.

use motes_core::error::Result;
use motes_logs::logs::Source;
use motes_models::keys::{Definition, Section};

use super::landmarks::Landmarks;

/// The standard deviation in metres, along each level axis, of a receiver that says nothing of itself.
pub(crate) const USUAL_ACCURACY: f64 = 2.0;
/// A receiver smooths its fixes, so nearly all of its error lasts. This leaves room for one that does not.
pub(crate) const RECEIVER_SHARE: f64 = 0.75;

/// Whether a sensor is a receiver whose noise goes by its accuracy, and which is left its usual slow error.
pub(crate) fn has_usual_error(sensor: &Section) -> bool {
    let mut noises = sensor.settings().filter(|(key, _)| key.starts_with("noise"));
    let is_stated =
        ["slow_error.size", "slow_error.share", "bias"].iter().any(|key| sensor.has(key))
            || sensor.text("slow_error") == Some("false");
    sensor.text("model") == Some("gps")
        && !is_stated
        && !sensor.root().has("targets")
        && noises.all(|(key, noise)| key == "noise.z" || noise.text.contains("accuracy"))
}

pub(super) fn complete(
    model: &mut Definition,
    sensor: &Section,
    find: &dyn Fn(&str) -> Source,
) -> Result<()> {
    if has_usual_error(sensor) {
        model.supply(&sensor.key("slow_error.share"), &RECEIVER_SHARE.to_string(), true);
        if !sensor.has("slow_error.floor") {
            model.supply(&sensor.key("slow_error.floor"), &USUAL_ACCURACY.to_string(), true);
        }
    }
    // To go without one is what every model did before there were any, and a checkpoint is bound to the keys.
    if sensor.text("slow_error") == Some("false") {
        model.settings.retain(|setting| setting.key != sensor.key("slow_error"));
    }
    if sensor.has("landmark_error")
        && sensor.has("landmarks")
        && !sensor.has("landmark_error.count")
    {
        let axes = &["x", "y", "z"][..2 + usize::from(sensor.has("landmarks.columns.z"))];
        let count = Landmarks::read(sensor, axes, false, find)?.table.len();
        model.supply(&sensor.key("landmark_error.count"), &count.to_string(), true);
    }
    Ok(())
}

impl super::Setup {
    /// Its scenario without the receivers' usual errors, if it has any. That is the model of a checkpoint from a release that had none.
    pub(crate) fn without_usual_errors(&self) -> Option<super::Scenario> {
        let sensors = self.document.section("sensors");
        let mut receivers = sensors
            .names()
            .into_iter()
            .map(|name| sensors.section(name))
            .filter(has_usual_error)
            .peekable();
        receivers.peek()?;
        Some(receivers.fold(self.scenario.clone(), |scenario, sensor| {
            scenario.set(&sensor.key("slow_error"), false)
        }))
    }
}
