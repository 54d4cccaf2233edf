//! The settings that a sensor takes from its messages, unless the scenario gives them.

use motes_core::error::Result;
use motes_logs::logs::Source;
use motes_logs::recordings::Robot;
use motes_models::catalog::{GEOMETRY, OccupancyGrid};
use motes_models::keys::{Definition, Section};

/// The sensors whose noise a standard message's covariance can give.
const WITH_COVARIANCE: [&str; 6] =
    ["position", "heading", "speed", "turn_rate", "velocity", "orientation"];

/// Adds those settings to a model's definition.
pub(super) fn complete(model: &mut Definition, top: &Section, find: &dyn Fn(&str) -> Source) {
    let sensors = top.section("sensors");
    let has_height =
        top.text("motion.model") == Some("inertial") || top.text("motion.dimensions") == Some("3");
    for sensor in sensors.names().into_iter().map(|name| sensors.section(name)) {
        if !sensor.has("topic")
            && !sensor.text("file").is_some_and(|file| Robot::is_exported(&find(file)))
        {
            continue;
        }
        let kind = sensor.text("model").unwrap_or_default();
        let mut offer = |key: &str, text: &str| {
            if !model.section(&sensor.prefix).has(key) {
                model.supply(&sensor.key(key), text, key == "noise.z");
            }
        };
        if WITH_COVARIANCE.contains(&kind) {
            offer("noise", "row.accuracy");
        } else if kind == "laser" {
            GEOMETRY.into_iter().for_each(|key| offer(key, &format!("row.{key}")));
        }
        // A noise that goes by the stated accuracy does so in height too, where a receiver is far worse.
        let noise = if sensor.has("noise") { sensor.text("noise") } else { Some("row.accuracy") };
        let is_stated = |noise: &&str| {
            noise
                .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .any(|word| word == "accuracy")
        };
        if let Some(noise) = noise.filter(is_stated).filter(|_| {
            has_height && ["gps", "position"].contains(&kind) && !sensor.has("columns.accuracy")
        }) {
            offer("noise.z", &noise.replace("accuracy", "vertical_accuracy"));
        }
    }
}

/// The map in a recording that a laser names, and the name of that recording.
pub(super) fn map(
    sensor: &Section,
    find: &dyn Fn(&str) -> Source,
) -> Result<(OccupancyGrid, String)> {
    let file = sensor.text("map.file").or(sensor.text("file"));
    let (file, topic) = (file.zip(sensor.text("map.topic")))
        .ok_or_else(|| sensor.error("map", "a map in a recording needs its `file` and `topic`"))?;
    find(file).require(&sensor.key("map"), "")?;
    Ok((motes_logs::recordings::occupancy_grid(&find(file), topic)?, file.into()))
}
