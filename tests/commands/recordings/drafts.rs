//! From a recording, or its export, to a track with no edit.

use motes::Generator;
use serde_json::Value;

use super::containers::sqlite;
use super::messages::*;
use super::saved;
use crate::support::*;

/// Metres in a degree of latitude and of longitude, at the equator.
const DEGREE: [f64; 2] = [110_574.3, 111_319.5];

/// Two minutes of a simulated robot whose wheels misjudge its turns. Also returns its last heading.
fn drive() -> (Vec<Message>, f64) {
    let (mut generator, mut messages) = (Generator::new(3), Vec::new());
    let [mut x, mut y, mut heading] = [0.0, 0.0, 2.0f64];
    for step in 0..1200 {
        let time = 0.1 * f64::from(step);
        let (speed, turn_rate) = (1.0 + 0.3 * (0.11 * time).cos(), 0.25 * (0.2 * time).sin());
        messages.push(twist(
            time,
            speed + 0.02 * generator.normal(),
            1.6 * turn_rate + 0.1 * generator.normal(),
        ));
        messages.push(imu(time, turn_rate + 0.005 * generator.normal()));
        if step % 10 == 0 {
            let [north, east] = [y, x].map(|metres| metres + 0.5 * generator.normal());
            messages.push(fix(time, 0, [north / DEGREE[0], east / DEGREE[1]], 0.25));
        }
        let middle = heading + 0.05 * turn_rate;
        (x, y) = (x + 0.1 * speed * middle.cos(), y + 0.1 * speed * middle.sin());
        heading += 0.1 * turn_rate;
    }
    (messages, heading)
}

fn drafted(folder: &Folder, logs: &str) -> (String, Value) {
    folder.run(&format!("init {logs}"), 0);
    folder.run("replay scenario.toml --no-report", 0);
    (folder.read("scenario.toml"), serde_json::from_str(&folder.read("out/summary.json")).unwrap())
}

#[test]
fn a_recording_and_its_export_both_draft_a_sound_robot() {
    let (messages, heading) = drive();
    for logs in ["run.db3", "wheels.csv imu.csv gps.csv"] {
        let folder = saved("run.db3", &sqlite(&messages));
        folder.run("export run.db3 --out .", 0);
        let (text, summary) = drafted(&folder, logs);
        assert_mentions(&text, &["unicycle", "[motion.inputs.turn_rate]", "# guess, fitted"]);
        assert_eq!(summary["health"]["verdict"], "ok", "{text}{}", summary["health"]);
        let [mean, sd] =
            ["mean", "sd"].map(|key| summary["state"]["heading"][key].as_f64().unwrap());
        assert!(
            motes::math::wrap_angle(mean - heading).abs() < 4.0 * sd && sd < 0.1,
            "{mean} ± {sd}"
        );
    }
}

#[test]
fn the_time_is_found_beside_an_index_in_two_columns_or_in_an_rtklib_file() {
    let rows = |top: &str, line: fn(i64) -> String| {
        (0..40).fold(top.to_string(), |text, index| text + &line(index))
    };
    for log in [
        rows(",stamp,x,y\n", |index| {
            format!("{index},{},{index}.5,2\n", EPOCH as f64 + 0.25 * index as f64)
        }),
        rows("sec,nanosec,x,y\n", |index| {
            format!("{},{},{index}.5,2\n", EPOCH + index / 4, index % 4 * SECOND / 4)
        }),
        rows(
            "% program   : RTKPOST\n%\n%  GPST                  latitude(deg) longitude(deg)  height(m)   Q  ns   sdn(m)   sde(m)\n",
            |index| {
                format!(
                    "2024/03/05 10:00:{:06.3}   48.{index:06}000   11.000000000   520.0000   1   9   0.0100   0.0100\n",
                    0.25 * index as f64
                )
            },
        ),
    ] {
        let (text, summary) = drafted(&saved("log", log.as_bytes()), "log");
        assert_eq!(summary["seconds"], 9.75, "{text}");
        assert_mentions(&text, &["constant_velocity"]);
    }
}

#[test]
fn of_several_receivers_the_most_exact_that_moves_is_drafted() {
    let receivers =
        [("/base/fix", 0.0, 1e-4), ("/handheld/fix", 1e-5, 9.0), ("/rover/fix", 1e-5, 4e-4)];
    let messages = (0..60).flat_map(|second| {
        receivers.map(|(topic, step, variance)| Message {
            topic,
            ..fix(f64::from(second), 0, [48.0 + step * f64::from(second), 11.0], variance)
        })
    });
    let folder = saved("run.db3", &sqlite(&messages.collect::<Vec<_>>()));
    assert_mentions(&drafted(&folder, "run.db3").0, &["/rover/fix"]);
}
