//! Places and axes from the tree of frames. Each drive is noiseless, so the right answer is its geometry.

use std::f64::consts::{FRAC_PI_2, PI};

use motes::Scenario;
use motes::nalgebra::{Isometry3, Vector3};
use motes::scenario::{Run, recorded};

use super::containers::sqlite;
use super::messages::*;
use super::robots::{assert_ends, scenario};
use super::saved;
use crate::support::*;

const WHEELS: &str = r#"
initial = { x = "normal(0, 2)", y = "normal(0, 2)", heading = "normal(0, 1e-4)" }
filter.method = "unscented"
frame.origin = [48, 11, 0]
[motion]
model = "unicycle"
file = "run.db3"
topic = "/odom"
noise = { forward = 0.01, slip = 0.01, turn = 1e-4 }
"#;
const GPS: &str = "[sensors.gps]\nmodel = 'gps'\nfile = 'run.db3'\ntopic = '/gps'\n";
const INERTIAL: &str = "frame.origin = [48, 11, 0]\nmotion = { model = 'inertial', file = 'run.db3', topic = '/imu' }\n";
/// Metres in a degree of longitude at the origin.
const EAST: f64 = 74_625.4;

fn ticks(rate: u32) -> impl Iterator<Item = f64> {
    (0..=10 * rate).map(move |step| f64::from(step) / f64::from(rate))
}

fn joint(
    topic: &'static str,
    time: f64,
    [parent, child]: [&str; 2],
    pose: Isometry3<f64>,
) -> Message {
    let packer = cdr().count(1).header(at(time), parent).text(child);
    let packer =
        packer.doubles(pose.translation.vector.as_slice()).doubles(pose.rotation.coords.as_slice());
    packer.on(topic, "tf2_msgs/TFMessage", at(time))
}

fn odometry(time: f64, child: &str, [ahead, aside, turn]: [f64; 3]) -> Message {
    let packer = cdr().header(at(time), "odom").text(child).pose([0.0; 3]).covariance(6, 0.0);
    packer.doubles(&[ahead, aside, 0.0, 0.0, 0.0, turn]).covariance(6, 0.0).on(
        "/odom",
        "nav_msgs/Odometry",
        at(time),
    )
}

/// What an IMU at this mount feels on a level body that turns on the spot.
fn felt(time: f64, mount: Isometry3<f64>, turn: f64) -> Message {
    let (rate, back) = (Vector3::z() * turn, mount.rotation.inverse());
    let force = Vector3::z() * 9.80665 + rate.cross(&rate.cross(&mount.translation.vector));
    let packer = cdr().header(at(time), "imu").doubles(&[0.0; 4]).covariance(3, -1.0);
    let packer = packer.doubles((back * rate).as_slice()).covariance(3, 0.0);
    packer.doubles((back * force).as_slice()).covariance(3, 0.0).on(
        "/imu",
        "sensor_msgs/Imu",
        at(time),
    )
}

fn in_order(mut messages: Vec<Message>) -> Vec<Message> {
    messages.sort_by_key(|message| message.received);
    messages
}

/// The odometry's frame goes east at 1 m/s, with the antenna 1 m ahead of it.
fn eastwards(child: &str, joints: impl IntoIterator<Item = Message>) -> Vec<Message> {
    let fixes = ticks(5).map(|time| fix(time, 0, [48.0, 11.0 + (time + 1.0) / EAST], 0.01));
    in_order(
        joints
            .into_iter()
            .chain(ticks(20).map(|time| odometry(time, child, [1.0, 0.0, 0.0])))
            .chain(fixes)
            .collect(),
    )
}

fn tilted() -> Isometry3<f64> {
    Isometry3::new(Vector3::new(0.4, -0.2, 0.3), Vector3::new(2.0, -1.0, 0.7))
}

#[test]
fn a_gyro_turns_the_body_however_it_lies() {
    for mount in [Isometry3::rotation(Vector3::x() * PI), tilted()] {
        let mut messages = vec![joint("/tf_static", 0.0, ["base_link", "imu"], mount)];
        messages.extend(ticks(20).flat_map(|time| {
            [odometry(time, "base_link", [1.0, 0.0, 0.0]), felt(time, mount, 0.1)]
        }));
        let output =
            replay(&scenario(&format!("{WHEELS}inputs.turn_rate.topic = '/imu'"), &messages));
        assert_ends(&output, &[("heading", 1.0)], 1e-6);
    }
}

#[test]
fn an_antenna_is_found_through_any_chain_on_either_topic_under_any_name() {
    let turned = Isometry3::new(Vector3::new(0.5, 0.0, 1.0), Vector3::z() * FRAC_PI_2);
    let chain = |body: &str, time: f64| {
        [
            joint("/tf", time, [body, "/mast"], turned),
            joint("/tf_static", time, ["mast", "antenna"], Isometry3::translation(0.0, -0.5, 0.0)),
        ]
    };
    for (body, child, time) in [
        ("base_link", "base_link", 0.0),
        ("/chassis", "chassis", 0.0),
        ("base_link", "base_link", 60.0),
    ] {
        let scenario = scenario(&format!("{WHEELS}{GPS}"), &eastwards(child, chain(body, time)));
        assert_ends(&replay(&scenario), &[("x", 10.0)], 0.01);
        assert_eq!(
            succeed(scenario.frames()).iter().map(|own| &*own.0).collect::<Vec<_>>(),
            [child, "antenna", "mast"]
        );
    }
}

#[test]
fn a_frame_that_cannot_be_reached_or_that_moves_is_a_finding() {
    let at_x = |time: f64, child| {
        joint("/tf", time, ["base_link", child], Isometry3::translation(time, 0.0, 0.0))
    };
    for (joints, cause) in [
        (vec![at_x(0.0, "laser")], "no transform"),
        (vec![at_x(1.0, "antenna"), at_x(2.0, "antenna")], "moves"),
    ] {
        let health = &summary(&replay(&scenario(
            &format!("{WHEELS}{GPS}"),
            &eastwards("base_link", joints),
        )))["health"];
        assert_eq!(health["verdict"], "warning");
        assert_mentions(&health.to_string(), &["\"frame\"", "antenna", cause]);
    }
}

#[test]
fn odometry_slides_and_is_brought_from_its_own_frame() {
    let known = WHEELS.replace("\"normal(0, 2)\"", "0");
    let sliding: Vec<_> =
        ticks(20).map(|time| odometry(time, "base_link", [0.0, 0.5, 0.0])).collect();
    assert_ends(&replay(&scenario(&known, &sliding)), &[("x", 0.0), ("y", 5.0)], 1e-4);
    // A camera 2 m ahead of a body that turns on the spot goes sideways.
    let mut swinging = vec![joint(
        "/tf_static",
        0.0,
        ["base_link", "camera"],
        Isometry3::translation(2.0, 0.0, 0.0),
    )];
    swinging.extend(ticks(20).map(|time| odometry(time, "camera", [0.0, 0.2, 0.1])));
    assert_ends(
        &replay(&scenario(&known, &swinging)),
        &[("x", 0.0), ("y", 0.0), ("heading", 1.0)],
        1e-4,
    );
}

#[test]
fn the_odometry_on_tf_is_the_robots_and_no_other_frames() {
    let both = |time: f64| {
        [
            transforms("/tf", time, &[("/odom", "/base_footprint", [time, 0.0, 0.0])]),
            transforms("/tf", time, &[("odom", "dock", [3.0, 4.0, 1.0])]),
        ]
    };
    let tables = WHEELS.replace("unicycle", "odometry_pose").replace("/odom", "/tf");
    let output = replay(&scenario(&tables, &ticks(10).flat_map(both).collect::<Vec<_>>()));
    assert_ends(&output, &[("x", 10.0), ("y", 0.0)], 1e-4);
}

#[test]
fn an_inertial_model_gives_the_bodys_pose_wherever_its_imu_and_antenna_are() {
    let (turn, arm) = (0.5, tilted().translation.vector);
    let mut messages = vec![
        joint("/tf_static", 0.0, ["base_link", "imu"], tilted()),
        joint("/tf_static", 0.0, ["base_link", "antenna"], Isometry3::translation(0.0, 0.0, 1.5)),
    ];
    messages.extend(ticks(100).map(|time| felt(time, tilted(), turn)));
    messages.extend(ticks(5).map(|time| fix(time, 0, [48.0, 11.0], 0.01)));
    let start = format!(
        "initial = {{ attitude = 'euler(0, 0, normal(0, 1e-3))', vx = {}, vy = {}, vz = 0 }}\n",
        -turn * arm.y,
        turn * arm.x
    );
    let output = replay(&scenario(&format!("{start}{INERTIAL}{GPS}"), &in_order(messages)));
    assert_ends(
        &output,
        &[("x", 0.0), ("y", 0.0), ("z", -1.5), ("roll", 0.0), ("pitch", 0.0)],
        0.02,
    );
}

#[test]
fn a_height_is_as_unsure_as_its_own_variance_says_and_is_written_back() {
    let fixes = ticks(1).map(|time| {
        let packer =
            cdr().header(at(time), "imu").put([0]).put([1, 0]).doubles(&[48.0, 11.0, 520.0]);
        packer.doubles(&[4e-4, 0.0, 0.0, 0.0, 4e-4, 0.0, 0.0, 0.0, 25.0]).put([2]).on(
            "/gps",
            "sensor_msgs/NavSatFix",
            at(time),
        )
    });
    let messages = in_order(
        ticks(50).map(|time| felt(time, Isometry3::identity(), 0.0)).chain(fixes).collect(),
    );
    let output = replay(&scenario(&format!("output.mcap = true\n{INERTIAL}{GPS}"), &messages));
    // The mean of the eleven fixes would be no better.
    assert!(*numbers(&output, "z_sd").last().unwrap() > 5.0 / 11f64.sqrt());
    let written = &output.contents.iter().find(|file| file.0 == "track.mcap").unwrap().1;
    let altitude: f64 =
        super::exported(written, "motes.fix", &["altitude"]).0.pop().unwrap().parse().unwrap();
    assert!((altitude - 520.0).abs() < 0.1, "{altitude}");
}

#[test]
fn an_export_replays_as_its_recording() {
    let mut messages = eastwards(
        "base_link",
        [joint("/tf_static", 0.0, ["base_link", "antenna"], Isometry3::translation(1.0, 0.0, 0.0))],
    );
    messages.push(fix(11.0, -1, [49.0, 11.0], 0.01));
    let tables = format!("{WHEELS}{GPS}");
    let files =
        succeed(recorded::export(saved("run", &sqlite(&messages)).path().join("run"), &Run::new()))
            .contents;
    let text = tables
        .replace("\"run.db3\"\ntopic = \"/odom\"", "'odom.csv'")
        .replace("'run.db3'\ntopic = '/gps'", "'gps.csv'");
    let exported = Scenario::from_text(format!("version = 1\n{text}"), "robot.toml");
    let exported = files.into_iter().fold(exported, |own, (name, bytes)| own.supply(&name, bytes));
    assert_same(&exported, &scenario(&tables, &messages));
}

#[test]
fn a_tracker_goes_on_once_a_message_shows_that_the_robot_can_slide() {
    let mut robot =
        succeed(Scenario::from_text(format!("version = 1\n{WHEELS}"), "robot.toml").tracker());
    (0..3).for_each(|second| _ = succeed(robot.push("motion", second * SECOND, &[1.0, 0.0], None)));
    succeed(robot.reload(&scenario(WHEELS, &[odometry(0.0, "base_link", [0.0; 3])])));
    (3..5).for_each(|second| {
        _ = succeed(robot.push("motion", second * SECOND, &[0.0, 0.0, 1.0], None))
    });
    let mean = robot.tracker().estimate().mean().to_vec();
    assert!((mean[0] - 3.0).abs() < 1e-3 && (mean[1] - 1.0).abs() < 1e-3, "{mean:?}");
}
