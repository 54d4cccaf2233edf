//! The settings that a sensor takes from its recording, unless the scenario gives them.

use motes_core::error::Result;
use motes_core::nalgebra::Isometry3;
use motes_logs::logs::Source;
use motes_logs::output::brief;
use motes_logs::recordings::{Format, Frames};
use motes_models::catalog::{GEOMETRY, OccupancyGrid};
use motes_models::keys::{Definition, Section};

/// The sensors whose noise a standard message's covariance can give.
const WITH_COVARIANCE: [&str; 6] =
    ["position", "heading", "speed", "turn_rate", "velocity", "orientation"];
/// The sensors that measure from a place on the robot.
const PLACED: [&str; 6] =
    ["laser", "gps", "range", "bearing", "range_bearing", "azimuth_elevation"];
const HEADED: [&str; 7] = [
    "unicycle",
    "differential_drive",
    "bicycle",
    "odometry",
    "odometry_pose",
    "encoders",
    "turn_rate_speed",
];

/// The keys of a sensor of this model that its pose on the robot sets.
pub(crate) fn mount_settings(model: &str, pose: &Isometry3<f64>) -> Vec<(&'static str, String)> {
    let axes = pose.rotation.to_rotation_matrix();
    let mut numbers = vec![("mount.x", pose.translation.x), ("mount.y", pose.translation.y)];
    numbers.extend(
        (!["gps", "range"].contains(&model))
            .then(|| ("mount.heading", axes[(1, 0)].atan2(axes[(0, 0)]))),
    );
    numbers.retain(|number| number.1.abs() > 1e-6);
    let mut settings: Vec<_> =
        numbers.into_iter().map(|(key, value)| (key, brief(value, 5))).collect();
    // A laser that hangs upside down sweeps the other way round.
    if model == "laser" && axes[(2, 2)] < 0.0 {
        settings.extend(["angle_min", "angle_increment"].map(|key| (key, format!("-row.{key}"))));
    }
    settings
}

/// Adds those settings to a model's definition, and returns a note on each mount.
pub(super) fn complete(
    model: &mut Definition,
    top: &Section,
    find: &dyn Fn(&str) -> Source,
) -> Result<Vec<String>> {
    let sensors = top.section("sensors");
    let sensors: Vec<_> = sensors
        .names()
        .into_iter()
        .map(|name| sensors.section(name))
        .filter(|sensor| sensor.has("topic"))
        .collect();
    let kind = |sensor: &Section| sensor.text("model").unwrap_or_default().to_owned();
    let mut offer = |sensor: &Section, key: &str, text: &str| {
        if !model.section(&sensor.prefix).has(key) {
            model.set(&sensor.key(key), text);
        }
    };
    let has_heading = top.text("motion.model").is_some_and(|model| HEADED.contains(&model));
    let is_unmounted = |sensor: &&Section| {
        has_heading
            && PLACED.contains(&&*kind(sensor))
            && !sensor.has("mount")
            && !sensor.has("station")
    };
    let mut unmounted: Vec<_> = sensors.iter().filter(is_unmounted).collect();
    let mut notes = Vec::new();
    while let Some(file) = unmounted.first().map(|sensor| sensor.text("file")) {
        let own: Vec<_> = unmounted.extract_if(.., |sensor| sensor.text("file") == file).collect();
        // A tracker on a robot has no recording, and only those of ROS have transforms.
        let has_transforms = |source: &Source| Format::of(source).is_some_and(Format::is_ros);
        let Some(source) = file.map(find).filter(has_transforms) else { continue };
        let topics: Vec<_> = own.iter().filter_map(|sensor| sensor.text("topic")).collect();
        let frames = Frames::read(&source, &topics)?;
        for (sensor, topic) in own.into_iter().zip(topics) {
            let settings = frames
                .mount(topic)
                .map(|pose| mount_settings(&kind(sensor), &pose))
                .unwrap_or_default();
            settings.iter().for_each(|(key, text)| offer(sensor, key, text));
            let listed: Vec<_> =
                settings.iter().map(|(key, text)| format!("{key} = {text}")).collect();
            notes.extend((!listed.is_empty()).then(|| {
                format!("{} is mounted as /tf_static says: {}", sensor.prefix, listed.join(", "))
            }));
        }
    }
    for sensor in &sensors {
        if WITH_COVARIANCE.contains(&&*kind(sensor)) {
            offer(sensor, "noise", "row.accuracy");
        } else if kind(sensor) == "laser" {
            GEOMETRY.into_iter().for_each(|key| offer(sensor, key, &format!("row.{key}")));
        }
    }
    Ok(notes)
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
