//! Inertial navigation and attitude, on simulated logs whose truth is known.

use motes::Scenario;
use motes::nalgebra::{Quaternion, UnitQuaternion};
use motes::scenario::{Output, Run, Study};
use serde_json::Value;

use crate::support::*;

const CAR: &str = r#"version = 1
truth = { file = "truth.csv", settling = 20 }
study.settling = 20

[motion]
model = "inertial"
file = "imu.csv"
noise = { gyro = 0.001, accelerometer = 0.02 }

[sensors.fix]
model = "position"
file = "fix.csv"
noise = 0.3

[simulate]
duration = 50
rate = 50
sensors.fix.rate = 5
path = { x = "500 - 12 * t + 15 * sin(0.4 * t)", y = "25 * cos(0.3 * t)", z = "2 * sin(0.2 * t)", roll = "0.3 * sin(t)" }
"#;

const HAND: &str = r#"version = 1
truth = { file = "truth.csv", settling = 15 }
motion = { model = "attitude", file = "imu.csv" }
sensors.compass = { model = "magnetometer", file = "field.csv", wander.turn = 0.005 }

[simulate]
duration = 50
sensors.compass.rate = 50
path = { x = "0.2 * sin(7 * t)", roll = "2 * sin(0.9 * t)", pitch = "0.4 * t", yaw = "2 + sin(1.3 * t)" }
"#;

fn text(scenario: &str) -> Scenario {
    Scenario::from_text(scenario, "imu.toml")
}

/// With simulated logs, in which `change` may alter the numbers of each row of a file.
fn with_logs(scenario: &Scenario, file: &str, change: impl Fn(&mut [f64])) -> Scenario {
    let supply = |scenario: Scenario, (name, bytes): (String, Vec<u8>)| {
        let text = String::from_utf8(bytes).unwrap();
        let line = |(index, line): (usize, &str)| {
            if index == 0 || name != file {
                return format!("{line}\n");
            }
            let mut row: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
            change(&mut row);
            row.iter().map(|value| format!("{value:.9}")).collect::<Vec<_>>().join(",") + "\n"
        };
        scenario.supply(&name, text.lines().enumerate().map(line).collect::<String>().into_bytes())
    };
    succeed(scenario.simulate(&Run::new())).contents.into_iter().fold(scenario.clone(), supply)
}

fn simulated(scenario: &Scenario) -> Scenario {
    with_logs(scenario, "", |_| {})
}

fn error(summary: &Value, name: &str) -> f64 {
    summary["rmse"][name].as_f64().unwrap()
}

fn last(output: &Output, name: &str) -> f64 {
    *numbers(output, name).last().unwrap()
}

/// Over `runs` trials, the mean NEES has to be within what one instant of each would allow, at 4 standard errors.
#[track_caller]
fn assert_honest(scenario: Scenario, runs: usize, states: f64) -> f64 {
    let output = succeed(Study::new(scenario, runs).run(&Run::new()));
    let measure = |name| output.table("study").unwrap().numbers(name).unwrap()[0];
    assert!(
        (measure("nees") - 1.0).abs() < 4.0 * (2.0 / (states * runs as f64)).sqrt(),
        "{}",
        output.text
    );
    assert!(measure("lost") == 0.0 && measure("warned") <= 0.25, "{}", output.text);
    measure("rmse")
}

#[test]
fn a_moving_start_is_found_however_the_imu_is_mounted() {
    for (roll, pitch, yaw) in
        [("0.3 * sin(t)", "0", "2.5"), ("pi", "0", "-1"), ("1", "pi / 2", "0.1 * t")]
    {
        let path = [("roll", roll), ("pitch", pitch), ("yaw", yaw)].into_iter();
        let scenario = path.fold(text(CAR), |scenario, (key, value)| {
            scenario.set(&format!("simulate.path.{key}"), format!("{value:?}"))
        });
        assert!(assert_honest(scenario, 8, 15.0) < 0.3);
    }
    assert_honest(text(CAR).set("filter.method", "unscented"), 4, 15.0);
}

#[test]
fn every_aiding_sensor_is_honest_with_its_lever_arm() {
    let alone = assert_honest(text(CAR), 4, 15.0);
    for sensor in [
        r#"model = "velocity", noise = 0.03, frame = "ned", mount = { x = 1, z = 2 }"#,
        r#"model = "barometer", noise = 0.05, drift = 0.001, mount.y = 2"#,
        r#"model = "range", noise = 0.05, landmark = { x = 300, y = 100, z = 50 }, mount.x = 1"#,
        r#"model = "azimuth_elevation", noise = 0.002, landmark = { x = 300, y = 100, z = 50 }, mount.pitch = 0.5"#,
        r#"model = "pose", noise = { position = 0.1, angle = 0.01 }, mount = { x = 1, roll = 1 }, frame = "ned", turns = "world_to_body""#,
    ] {
        let scenario = text(CAR).set("sensors.aid", format!(r#"{{ file = "aid.csv", {sensor} }}"#));
        assert!(
            assert_honest(scenario.set("simulate.sensors.aid.rate", 10), 4, 15.0) < alone,
            "{sensor}"
        );
    }
}

#[test]
fn wheels_and_standstills_carry_an_outage() {
    let level = text(CAR).set("simulate.path.z", 0).set("simulate.path.roll", 0);
    let outage = level.set("simulate.sensors.fix.dropouts", "[[30, 60]]");
    let stopping = outage.clone().set(
        "simulate.path",
        r#"{ x = "30 * cos(min(t, 10 * pi) / 5)", y = "10 * cos(min(t, 10 * pi) / 2)", yaw = 1 }"#,
    );
    for (scenario, sensor) in [
        (&outage, r#"model = "wheel_speed", noise = 0.05, mount.x = -0.01"#),
        (&outage, r#"model = "wheel_speed", noise = 0.05, mount.sd = 1"#),
        (&stopping, r#"model = "standstill""#),
    ] {
        let aided = scenario
            .clone()
            .set("sensors.aid", format!(r#"{{ file = "aid.csv", {sensor} }}"#))
            .set("simulate.sensors.aid.rate", 10);
        let [without, with] =
            [scenario, &aided].map(|own| error(&summary(&replay(&simulated(own))), "position"));
        assert!(with < 0.4 * without, "{sensor}: {with} against {without}");
    }
}

#[test]
fn a_long_rest_teaches_no_heading() {
    let resting = text(CAR)
        .set("simulate.duration", 400)
        .set("simulate.rate", 20)
        .set("sensors.fix.noise", 0.02);
    let output = replay(&simulated(&resting.clone().set("simulate.path", "{ yaw = 1 }")));
    assert!(numbers(&output, "yaw_sd").iter().all(|&sd| sd > 1.5));
    assert!(
        last(&output, "roll").abs() < 4.0 * last(&output, "roll_sd")
            && last(&output, "roll_sd") < 0.03
    );
    assert_mentions(&output.text, &["warning", "the heading is not known at the end"]);

    let leaving =
        resting.set("simulate.path", r#"{ x = "20 - 20 * cos(max(t - 370, 0) / 3)", yaw = 1 }"#);
    let output = succeed(simulated(&leaving).replay(&Run::new().smooth(true)));
    assert!(
        (last(&output, "yaw") - 1.0).abs() < 4.0 * last(&output, "yaw_sd")
            && last(&output, "yaw_sd") < 0.03
    );
    assert_mentions(&output.text, &["the heading was not known until 37"]);
}

#[test]
fn smoothing_carries_the_heading_back_to_the_first_row() {
    let scenario = simulated(&text(CAR).set("simulate.path.yaw", 2).set("truth.settling", 0));
    let output = succeed(scenario.replay(&Run::new().smooth(true)));
    let first = |name: &str| output.table("smoothed").unwrap().numbers(name).unwrap()[0];
    assert_eq!(numbers(&output, "yaw_sd")[1], 1.8);
    for (name, truth, widest) in [("yaw", 2.0, 0.03), ("x", 500.0, 0.5), ("vx", -6.0, 0.6)] {
        let sd = first(&format!("{name}_sd"));
        assert!(
            (first(name) - truth).abs() < 4.0 * sd && sd < widest,
            "{name}: {} ± {sd}",
            first(name)
        );
    }
}

#[test]
fn the_usual_mistakes_are_named_and_mended() {
    type Change = fn(&mut [f64]);
    let mistakes: [(&str, Change, &str); 6] = [
        (
            "imu.csv",
            |row| row[1..4].iter_mut().for_each(|value| *value /= 9.80665),
            "are read in g",
        ),
        (
            "imu.csv",
            |row| row[4..7].iter_mut().for_each(|value| *value = value.to_degrees()),
            "in deg/s",
        ),
        ("imu.csv", |row| row[6] *= -1.0, "gz is read with the other sign"),
        ("imu.csv", |row| row[2] *= -1.0, "ay is read with the other sign"),
        ("imu.csv", |row| (row[2], row[5]) = (-row[2], -row[5]), "with the other sign"),
        ("fix.csv", |row| row[0] += 0.25, "time_offset = -0.2"),
    ];
    let sound = error(&summary(&replay(&simulated(&text(CAR)))), "position");
    for (file, change, cause) in mistakes {
        let summary = summary(&replay(&with_logs(&text(CAR), file, change)));
        assert_mentions(&summary["health"]["findings"].to_string(), &[cause]);
        // The log gives a delay to about 0.03 s, in which the car goes half a metre.
        let most = if file == "fix.csv" { 1.0 } else { 1.2 * sound };
        assert!(error(&summary, "position") < most, "{cause}: {summary}");
    }
    let spinning = text(CAR).set("simulate.path.roll", r#""1.5 * sin(3 * t)""#);
    assert_mentions(
        &replay(&with_logs(&spinning, "imu.csv", |row| row[4] = row[4].clamp(-4.36, 4.36))).text,
        &["warning", "clips at 4.4"],
    );
}

#[test]
fn a_disturbed_field_does_not_turn_the_attitude() {
    let sound = summary(&replay(&simulated(&text(HAND))));
    assert!(error(&sound, "attitude") < 0.02 && sound["health"]["verdict"] == "ok", "{sound}");
    let magnet = with_logs(&text(HAND), "field.csv", |row| {
        row[1] += if (25.0..40.0).contains(&row[0]) { 25.0 } else { 0.0 }
    });
    let disturbed = summary(&replay(&magnet));
    assert!(error(&disturbed, "attitude") < 0.03, "{disturbed}");
    assert_mentions(&disturbed["health"].to_string(), &["field differs"]);
    let gauss = with_logs(&text(HAND), "field.csv", |row| {
        row[1..].iter_mut().for_each(|value| *value /= 100.0)
    });
    assert_mentions(&replay(&gauss).text, &["gauss"]);
    assert_mentions(
        &replay(&with_logs(&text(HAND), "imu.csv", |row| row[5] *= -1.0)).text,
        &["gy is read with the other sign"],
    );
}

#[test]
fn a_gyro_at_rest_gives_up_its_bias() {
    let resting = text(HAND)
        .set("sensors", "{}")
        .set("simulate.sensors", "{}")
        .set("simulate.path", "{ roll = 1 }");
    let resting = simulated(&resting.set("motion.noise.accelerometer", 0.002));
    let drift = |scenario: &Scenario| {
        let output = replay(scenario);
        (last(&output, "yaw") - numbers(&output, "yaw")[1000]).abs()
    };
    // The gyro's noise alone turns it by 0.0003 × √40 rad.
    assert!(drift(&resting) < 5.0 * 0.0019 && drift(&resting.set("motion.rests", false)) > 0.05);
}

#[test]
fn frames_and_signs_change_the_numbers_and_not_the_rotation() {
    let posed = text(CAR)
        .set("simulate.duration", 5)
        .set("sensors.fix.model", "pose")
        .set("sensors.fix.noise", "{ position = 0.1, angle = 'sd' }");
    let posed = posed.set("simulate.sensors.fix.values.sd", 0.01).set("output.tum", true);
    let (plain, down) =
        (replay(&simulated(&posed)), replay(&simulated(&posed).set("output.frame", "ned")));
    let negated =
        with_logs(&posed, "fix.csv", |row| row[4..8].iter_mut().for_each(|part| *part *= -1.0));
    assert_same(&negated, &with_logs(&posed, "fix.csv", |_| {}));
    let quarter = std::f64::consts::FRAC_PI_2;
    for (name, expected) in [
        ("x", last(&plain, "y")),
        ("vz", -last(&plain, "vz")),
        ("roll", last(&plain, "roll")),
        ("pitch", -last(&plain, "pitch")),
    ] {
        assert!((last(&down, name) - expected).abs() < 1e-9, "{name}");
    }
    assert!((last(&down, "yaw") + last(&plain, "yaw") - quarter).sin().abs() < 1e-9);
    let [w, x, y, z] = ["qw", "qx", "qy", "qz"].map(|name| last(&plain, name));
    let angles = UnitQuaternion::from_euler_angles(
        last(&plain, "roll"),
        last(&plain, "pitch"),
        last(&plain, "yaw"),
    );
    assert!(angles.angle_to(&UnitQuaternion::new_unchecked(Quaternion::new(w, x, y, z))) < 1e-7);
    let tum = &plain.contents.iter().find(|file| file.0 == "track.tum").unwrap().1;
    assert!(tum.ends_with(format!("{} {x} {y} {z} {w}\n", last(&plain, "z")).as_bytes()));

    let void = |row: &mut [f64]| {
        if row[0] == 3.0 {
            row[4..8].fill(0.0)
        } else if row[0] == 4.0 {
            row[8] = -1.0
        }
    };
    assert_mentions(
        &replay(&with_logs(&posed, "fix.csv", void)).text,
        &["quaternion of zeros", "noise of -1"],
    );
}

#[test]
fn units_of_data_sheets_are_converted_and_mistakes_refused() {
    let scenario = simulated(&text(CAR).set("simulate.duration", 3));
    let sheet = scenario.clone().set(
        "motion.noise",
        "{ gyro = '3.43774677 °/√hr', accelerometer = '2039.432426 µg/sqrt(Hz)' }",
    );
    assert_same(&sheet, &scenario);
    assert_refused(
        &scenario.clone().set("motion.noise.gyro", "'3 deg/h'"),
        &["unknown unit", "deg/sqrt(h)"],
    );
    assert_refused(&scenario.clone().set("motion.axes", "ffu"), &["forward, right, down"]);
    assert_refused(&scenario.set("filter.method", "particle"), &["particles cannot level"]);
}

/// At rest on the turning Earth, a gyro reads the Earth's rate and an accelerometer normal gravity.
#[test]
fn a_latitude_accounts_for_the_earth() {
    let (sine, cosine) = 60f64.to_radians().sin_cos();
    let row = |row| {
        format!(
            "{},0,0,9.81917695,0,{},{}\n",
            f64::from(row) / 50.0,
            7.292115e-5 * cosine,
            7.292115e-5 * sine
        )
    };
    let log =
        (0..15_000).map(row).fold(String::from("time,ax,ay,az,gx,gy,gz\n"), |log, row| log + &row);
    let start = "{ x = 0, y = 0, z = 0, vx = 0, vy = 0, vz = 0, attitude = 'euler(0, 0, 0)' }";
    let scenario = text(CAR)
        .set("sensors", "{}")
        .set("truth", "{}")
        .set("initial", start)
        .supply("imu.csv", log.as_bytes());
    let strayed = |scenario: &Scenario| {
        ["x", "y", "z"].map(|name| last(&replay(scenario), name).abs()).iter().sum::<f64>()
    };
    assert!(
        strayed(&scenario.clone().set("motion.latitude", 60)) < 1.0 && strayed(&scenario) > 1000.0
    );
}

#[test]
fn a_tracker_resumes_while_levelling_searching_and_aligned() {
    let scenario = text(CAR);
    let logs = succeed(scenario.clone().set("simulate.duration", 14).simulate(&Run::new()));
    let mut rows = Vec::new();
    for source in ["motion", "fix"] {
        let table = logs.table(source).unwrap();
        let motes::scenario::Column::Times(times) = &table.columns[0].1 else { panic!() };
        let row = |row: usize| {
            table.columns[1..]
                .iter()
                .map(|own| table.numbers(&own.0).unwrap()[row])
                .collect::<Vec<_>>()
        };
        rows.extend(times.iter().enumerate().map(|(index, &time)| (time, source, row(index))));
    }
    rows.sort_by_key(|row| row.0);
    let end = |breaks: &[usize]| {
        let mut tracker = scenario.clone().set("filter.window", 0.05).tracker().unwrap();
        for (index, (time, source, values)) in rows.iter().enumerate() {
            if breaks.contains(&index) {
                let saved = tracker.checkpoint().unwrap();
                tracker = scenario.clone().set("filter.window", 0.05).tracker().unwrap();
                tracker.restore(&saved).unwrap();
            }
            tracker.push(source, *time, values, None).unwrap();
        }
        tracker.tracker().estimate().clone()
    };
    assert_eq!(end(&[15, 60, 750]), end(&[]));
    assert!(end(&[]).attitude(6).sds[2] < 0.2);
}

#[test]
fn a_fit_finds_the_noise_of_the_fixes() {
    let logs = simulated(&text(CAR).set("simulate.rate", 10).set("simulate.duration", 40));
    let scenario = logs.set("parameters.sd", "'log_normal(0, 1)'").set("sensors.fix.noise", "'sd'");
    let fitted = summary(&succeed(scenario.fit(&Run::new())));
    // A standard deviation from n numbers is off by one part in √(2n).
    assert!(
        (fitted["parameters"]["sd"]["mean"].as_f64().unwrap() / 0.3 - 1.0).abs()
            < 4.0 / 1200f64.sqrt(),
        "{fitted}"
    );
}

#[test]
fn init_drafts_an_imu_in_other_units() {
    for (scenario, other, most) in [(CAR, "fix.csv", 0.05), (HAND, "field.csv", 0.05)] {
        let folder = Folder::with(&[("true.toml", scenario)]);
        folder.run("simulate true.toml --out .", 0);
        let line = |line: &str| {
            let row: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
            format!(
                "{},{},{},{},{},{},{}\n",
                row[0],
                row[4],
                row[5],
                row[6],
                row[1] / 9.80665,
                row[2] / 9.80665,
                row[3] / 9.80665
            )
        };
        let rows: String = folder.read("imu.csv").lines().skip(1).map(line).collect();
        folder.write("imu.csv", &format!("t,GyroX,GyroY,GyroZ,acc_x,acc_y,acc_z\n{rows}"));
        folder.run(&format!("init imu.csv {other}"), 0);
        folder.run("replay scenario.toml --out out --no-report --set truth.file=truth.csv --set truth.settling=20", 0);
        let summary: Value = serde_json::from_str(&folder.read("out/summary.json")).unwrap();
        assert!(error(&summary, "attitude") < most, "{}", folder.read("scenario.toml"));
    }
}

/// On a circle of 100 m at this rate of turn, with the defaults for the IMU.
fn circling(rate: f64) -> Scenario {
    let path = format!(
        r#"{{ x = "100 * cos({rate} * t)", y = "100 * sin({rate} * t)", yaw = "{rate} * t + 1" }}"#
    );
    text(CAR).set("simulate.path", path).set("motion.noise", "{}").set("sensors.fix.noise", 1)
}

#[test]
fn a_steady_turn_teaches_no_heading() {
    for seed in 0..4 {
        let scenario = circling(0.15).set("simulate.duration", 300).set("simulate.rate", 25);
        let output = replay(&simulated(&scenario.set("filter.seed", seed)));
        let doubts = &numbers(&output, "yaw_sd")[100..];
        assert!(doubts.iter().all(|&sd| sd > 0.6), "{}", output.text);
        assert!(!output.text.contains("stamps are"), "{}", output.text);
    }
}

#[test]
fn a_start_in_a_hard_turn_is_named() {
    let output = replay(&simulated(&circling(0.3).set("simulate.duration", 5)));
    assert_mentions(&output.text, &["begins in a hard turn"]);
}

#[test]
fn smoothing_helps_before_the_heading_is_known_too() {
    for seed in 0..4 {
        let path = r#"{ x = "-80 * sin(0.1 * t)", y = "50 * sin(0.2 * t)" }"#;
        let scenario = circling(0.0).set("simulate.path", path).set("truth.settling", 1);
        let logs = simulated(&scenario.set("filter.seed", seed));
        let output = succeed(logs.replay(&Run::new().smooth(true)));
        let summary = summary(&output);
        // Fixes on both sides of a row at least halve its variance.
        assert!(
            summary["smoothed_rmse"]["position"].as_f64().unwrap()
                < 0.7 * error(&summary, "position"),
            "{}",
            output.text
        );
    }
}

#[test]
fn fixes_that_outlast_the_imu_are_no_panic() {
    let output = replay(&with_logs(&text(CAR), "fix.csv", |row| {
        row[0] += f64::from(u8::from(row[0] > 49.0)) * 5.0
    }));
    assert_mentions(&output.text, &["motion fell silent"]);
}

#[test]
fn degrees_of_declination_and_hectopascals_are_named() {
    let compass = simulated(&text(HAND));
    assert_refused(&compass.clone().set("sensors.compass.declination", 17), &["17 deg"]);
    let yaw = |value: &str| {
        last(&replay(&compass.clone().set("sensors.compass.declination", value)), "yaw")
    };
    assert!((yaw("'18 deg'") - yaw("'pi / 10'")).abs() < 1e-9);

    let barometer = text(CAR).set("sensors.air", "{ model = 'barometer', file = 'air.csv' }");
    let logs =
        with_logs(&barometer.set("simulate.sensors.air.rate", 5), "air.csv", |row| row[1] /= 100.0);
    assert_mentions(&replay(&logs).text, &["unit = \"hPa\""]);
}

#[test]
fn a_step_in_the_heights_datum_spares_the_heading() {
    let sound = summary(&replay(&simulated(&text(CAR))));
    let stepped = with_logs(&text(CAR), "fix.csv", |row| row[3] += 40.0 * f64::from(row[0] > 25.0));
    let stepped = summary(&replay(&stepped));
    assert!(error(&stepped, "attitude") < 1.2 * error(&sound, "attitude"), "{stepped}");
    assert_eq!(stepped["health"]["verdict"], "warning");
}

#[test]
fn a_faulty_compass_does_no_worse_than_none() {
    let without = error(&summary(&replay(&simulated(&text(CAR)))), "position");
    // The filter has to do it alone, as it does online.
    let compass = text(CAR)
        .set("calibrate", false)
        .set("sensors.compass", "{ model = 'magnetometer', file = 'field.csv' }")
        .set("simulate.sensors.compass.rate", 10);
    // A field that turns with the body, as from a magnet beside the sensor, is no field of the Earth's.
    let faulty = with_logs(&compass, "field.csv", |row| (row[1], row[2]) = (20.0, 5.0));
    let summary = summary(&replay(&faulty));
    assert!(error(&summary, "position") < 1.1 * without, "{summary}");
    assert_mentions(&summary["health"].to_string(), &["compass"]);
}

#[test]
fn a_lever_arm_is_not_learnt_at_rest() {
    let resting = text(CAR)
        .set("simulate.path", "{ x = 0, y = 0, yaw = 1 }")
        .set("simulate.duration", 25)
        .set("sensors.fix.noise", 0.02)
        .set("sensors.fix.mount.x", "'arm'")
        .set("parameters.arm", "'normal(0, 1)'");
    let sd = last(&replay(&simulated(&resting)), "arm_sd");
    assert!(sd > 0.9, "{sd}");
}

#[test]
fn a_lasting_acceleration_is_no_tilt() {
    // It would lean the force by 0.3 radians.
    let car = text(HAND)
        .set("simulate.path", "{ x = '1.5 * max(t - 20, 0)^2', yaw = 1 }")
        .set("simulate.duration", 35);
    let summary = summary(&replay(&simulated(&car)));
    assert!(error(&summary, "attitude") < 0.03, "{summary}");
}
