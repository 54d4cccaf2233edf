//! What standard messages tell a scenario without being asked.

use std::f64::consts::FRAC_PI_2;

use motes::Scenario;
use motes::scenario::Output;

use super::containers::sqlite;
use super::messages::*;
use crate::support::*;

pub fn scenario(tables: &str, messages: &[Message]) -> Scenario {
    Scenario::from_text(format!("version = 1\n{tables}"), "robot.toml")
        .supply("run.db3", sqlite(messages))
}

#[track_caller]
pub fn assert_ends(output: &Output, expected: &[(&str, f64)], tolerance: f64) {
    for &(name, expected) in expected {
        let own = numbers(output, name).last().unwrap();
        assert!((own - expected).abs() < tolerance, "{name} is {own}, not {expected}");
    }
}

const STILL: &str = r#"
initial = { x = "normal(0, 3)", y = "normal(0, 3)" }
motion = { model = "random_walk", noise = 0 }
sensors.gps = { model = "gps", file = "run.db3", topic = "/gps" }
frame.origin = [48, 11, 0]
filter.method = "unscented"
"#;

#[test]
fn a_real_covariance_is_the_noise_and_a_void_fix_is_no_reading() {
    let fixes =
        |variance| [fix(0.0, 0, [48.0, 11.0], variance), fix(2.0, -1, [48.1, 11.0], variance)];
    assert_ends(&replay(&scenario(STILL, &fixes(16.0))), &[("x_sd", 2.4), ("y", 0.0)], 1e-6);
    for unknown in [0.0, -1.0] {
        let scenario = scenario(STILL, &fixes(unknown));
        // The class's 2 m, beside the prior's 3 m.
        assert_ends(&replay(&scenario), &[("x_sd", 6.0 / 13f64.sqrt())], 1e-6);
        assert_ends(&replay(&scenario.set("sensors.gps.noise", "4")), &[("x_sd", 2.4)], 1e-6);
    }
}

#[test]
fn static_transforms_place_a_sensor() {
    let tables = r#"
initial = { x = "normal(0, 100)", y = "normal(0, 100)", heading = "pi / 2" }
motion = { model = "unicycle", file = "run.db3", topic = "/wheels", noise = { forward = 0, slip = 0, turn = 0 } }
sensors.gps = { model = "gps", file = "run.db3", topic = "/gps" }
frame.origin = [48, 11, 0]
filter.method = "unscented"
"#;
    // The antenna is 2 m ahead of the robot, and 1 m to its left.
    let mounts =
        [("base_link", "mast", [2.0, 0.0, FRAC_PI_2]), ("mast", "antenna", [1.0, 0.0, 0.0])];
    let messages = [
        transforms("/tf_static", -900.0, &mounts),
        twist(0.0, 0.0, 0.0),
        fix(0.5, 0, [48.0, 11.0], 0.01),
    ];
    assert_ends(&replay(&scenario(tables, &messages)), &[("x", 1.0), ("y", -2.0)], 1e-4);
}

#[test]
fn the_odometry_among_the_transforms_is_a_motion() {
    let tables = r#"
initial = { x = 0, y = 0, heading = 0 }
motion = { model = "odometry_pose", file = "run.db3", topic = "/tf", noise = { forward = 0, slip = 0, turn = 0 } }
"#;
    let message = |step: i32| {
        let pose = [5.0, 0.1 * f64::from(step), FRAC_PI_2];
        transforms(
            "/tf",
            0.1 * f64::from(step),
            &[("map", "odom", [9.0; 3]), ("odom", "base_link", pose)],
        )
    };
    let output = replay(&scenario(tables, &(0..=20).map(message).collect::<Vec<_>>()));
    assert_ends(&output, &[("x", 2.0), ("y", 0.0)], 1e-9);
}

#[test]
fn the_speed_comes_from_the_wheels_and_the_turn_rate_from_a_gyro() {
    let tables = r#"
initial = { x = 0, y = 0, heading = 0 }
[motion]
model = "unicycle"
file = "run.db3"
topic = "/wheels"
noise = { forward = 0, slip = 0, turn = 0 }
inputs.turn_rate.topic = "/imu"
"#;
    let wheels = (0..=20).map(|step| twist(0.1 * f64::from(step), 1.5, 0.1));
    let messages: Vec<_> =
        wheels.chain((0..67).map(|step| imu(0.03 * f64::from(step), 0.5))).collect();
    let arc = [("x", 3.0 * 1f64.sin()), ("y", 3.0 - 3.0 * 1f64.cos()), ("heading", 1.0)];
    assert_ends(&replay(&scenario(tables, &messages)), &arc, 1e-9);
}

#[test]
fn a_scan_brings_its_angles_and_a_grid_is_its_map() {
    let tables = r#"
initial = { x = "uniform(0.5, 3.5)", y = "uniform(0.5, 2.5)", heading = 0 }
motion = { model = "unicycle", file = "run.db3", topic = "/wheels", noise = { forward = 0.01, slip = 0.01, turn = 0 } }
sensors.laser = { model = "laser", file = "run.db3", topic = "/scan", map.topic = "/map", noise = 0.05 }
filter.particles = 20000
"#;
    // A room whose walls' middles lie on x = 0 and 4, and on y = 0 and 3.
    let grid = cdr().header(at(0.0), "map").count(0).count(0).floats(&[0.1]).count(41).count(31);
    let cell = |index: usize| {
        100 * u8::from(matches!((index % 41, index / 41), (0 | 40, _) | (_, 0 | 30)))
    };
    let grid = (0..41 * 31)
        .fold(grid.pose([-0.05, -0.05, 0.0]).count(41 * 31), |own, index| own.put([cell(index)]));
    let scan = cdr().header(at(0.5), "base_link").floats(&[
        0.0,
        4.0 * FRAC_PI_2,
        FRAC_PI_2,
        0.0,
        0.0,
        0.1,
        9.0,
    ]);
    let scan = scan.count(5).floats(&[2.8, 1.1, 1.2, 1.9, f64::INFINITY]).count(0);
    let messages = [
        grid.on("/map", "nav_msgs/OccupancyGrid", at(0.0)),
        twist(0.0, 0.0, 0.0),
        scan.on("/scan", "sensor_msgs/LaserScan", at(0.5)),
    ];
    // One cell is as near as the map can say.
    assert_ends(&replay(&scenario(tables, &messages)), &[("x", 1.2), ("y", 1.9)], 0.1);
}

#[test]
fn live_messages_give_the_bits_of_their_recording() {
    let tables = r#"
motion = { model = "unicycle", file = "run.db3", topic = "/wheels", noise = { forward = 0.1, slip = 0.1, turn = 0.1 }, inputs.turn_rate.topic = "/imu" }
sensors.gps = { model = "gps", file = "run.db3", topic = "/gps" }
filter.particles = 200
calibrate = false
"#;
    let step = |step: i32| {
        let time = 0.3 * f64::from(step);
        let status = if step == 7 { -1 } else { 0 };
        [
            twist(time, 1.0, 9.0),
            imu(time + 0.1, 0.0),
            fix(time + 0.2, status, [48.0 + 9e-6 * time, 11.0], 0.25),
        ]
    };
    let messages: Vec<_> = (0..20).flat_map(step).collect();
    let scenario = scenario(tables, &messages);
    let mut robot = succeed(scenario.tracker());
    for Message { topic, kind, received, bytes } in &messages {
        succeed(robot.push_message(topic, (kind, ""), *received, bytes));
        assert!(robot.push_message(topic, (kind, ""), *received, &bytes[..9]).is_err());
    }
    assert_eq!(
        numbers(&replay(&scenario), "y").last(),
        Some(&robot.tracker().estimate().mean()[1])
    );
    assert!(robot.push_message("/other", ("sensor_msgs/Imu", ""), 0, &[]).is_err());
}

#[test]
fn an_outage_is_as_grave_whether_or_not_the_noise_comes_with_the_fixes() {
    let tables = r#"version = 1
motion = { model = "unicycle", file = "run.mcap", topic = "/wheel/twist", noise = { forward = 0.02, slip = 0.02, turn = 0.01 } }
sensors.gps = { model = "gps", file = "run.mcap", topic = "/gps/fix", gate = 4 }
"#;
    let scenario = Scenario::from_text(tables, "scenarios/rover/bag.toml");
    for scenario in [scenario.clone(), scenario.set("sensors.gps.noise", 1.5)] {
        let health = &summary(&replay(&scenario))["health"];
        assert!(
            health["verdict"] == "warning" && health["findings"][0]["kind"] == "gap",
            "{health}"
        );
    }
}
