//! Each kind of damage gives the right track, or a finding at its line whose remedy works.

use std::f64::consts::FRAC_PI_2;

use motes::Scenario;
use motes::track::FindingKind;

use crate::support::*;
use crate::trip::*;

const INCREMENTS: &str = "time,distance,turn";

#[test]
fn sound_logs_have_no_finding_however_they_are_ordered() {
    let mut trip = Trip::new();
    let sound = trip.scenario();
    assert_sound(&replay(&sound));
    trip.fixes.reverse();
    trip.speeds.swap(200, 201);
    assert_sound(&replay(&trip.scenario()));
    assert_same(&trip.scenario(), &sound);
}

#[test]
fn increments_under_one_stamp_are_all_travelled() {
    let trip = Trip::new();
    let mut rows = trip.increments();
    let sound = replay(&trip.with_motion("odometry", INCREMENTS, &rows));
    (203..206).for_each(|row| rows[row][0] = rows[206][0]);
    let output = replay(&trip.with_motion("odometry", INCREMENTS, &rows));
    assert_eq!(cause(&output, "clock", "motion")["line"], 206);
    // One lost increment would leave it 0.2 m behind at the next fix.
    let at_21 = |output| numbers(output, "x")[times(output).binary_search(&(21 * SECOND)).unwrap()];
    assert!((at_21(&output) - at_21(&sound)).abs() < 0.01);
}

#[test]
fn a_row_logged_twice_counts_once() {
    let trip = Trip::new();
    let mut rows = trip.increments();
    let sound = trip.with_motion("odometry", INCREMENTS, &rows);
    rows.insert(300, rows[300].clone());
    let damaged = trip.with_motion("odometry", INCREMENTS, &rows);
    assert_same(&damaged, &sound);
    assert_eq!(cause(&replay(&damaged), "clock", "motion")["line"], 303);
}

#[test]
fn a_clock_that_is_set_back_is_named_and_a_stray_stamp_left_out() {
    let mut trip = Trip::new();
    let mut rows = trip.increments();
    rows[300..].iter_mut().for_each(|row| row[0] -= 3.0);
    let output = replay(&trip.with_motion("odometry", INCREMENTS, &rows));
    assert_eq!(cause(&output, "clock", "motion")["line"], 302);
    // Every increment is still travelled, in its order, so the track ends where the sound one does.
    let sound = replay(&trip.with_motion("odometry", INCREMENTS, &trip.increments()));
    for name in ["x", "y"] {
        let [got, right] = [&output, &sound].map(|output| *numbers(output, name).last().unwrap());
        assert!((got - right).abs() < 0.01, "{name}: {got} against {right}");
    }

    trip.fixes[30][0] = 1.7e9;
    let damaged = trip.scenario();
    assert_eq!(cause(&replay(&damaged), "clock", "fix")["line"], 32);
    trip.fixes.remove(30);
    assert_same(&damaged, &trip.scenario());
}

#[test]
fn the_cloud_spreads_through_a_silence_of_the_odometry() {
    let mut trip = Trip::new();
    trip.speeds.drain(400..595);
    trip.fixes.truncate(40);
    for method in ["unscented", "particle"] {
        let output = replay(&trip.scenario().set("filter.method", method));
        let findings = summary(&output)["health"]["findings"].clone();
        let gap = findings.as_array().unwrap().iter().find(|finding| finding["sensor"] == "motion");
        assert_eq!(gap.map(|gap| (&gap["kind"], &gap["line"])), Some((&"gap".into(), &401.into())));
        trip.assert_arrives(&output);
    }
    let patient = trip.scenario().set("motion.timeout", "30").set("sensors.fix.timeout", "30");
    assert_sound(&replay(&patient));
}

#[test]
fn a_frozen_fix_is_left_out() {
    let mut trip = Trip::new();
    let held = trip.fixes[40].clone();
    trip.fixes[41..].iter_mut().for_each(|fix| fix[1..].copy_from_slice(&held[1..]));
    let output = replay(&trip.scenario());
    assert_eq!(cause(&output, "frozen", "fix")["line"], 43);
    trip.assert_arrives(&output);
}

#[test]
fn a_spike_and_a_restarted_odometer_do_not_move_the_track() {
    let mut trip = Trip::new();
    let mut poses = trip.poses.clone();
    poses[300..].iter_mut().for_each(|pose| pose[1] -= 500.0);
    let output = replay(&trip.with_motion("odometry_pose", "time,x,y,heading", &poses));
    assert_eq!(cause(&output, "jump", "motion")["line"], 302);
    trip.assert_arrives(&output);

    trip.speeds[590][1] = 655.35;
    let output = replay(&trip.scenario());
    assert_eq!(cause(&output, "jump", "motion")["line"], 592);
    trip.assert_arrives(&output);
}

#[test]
fn values_that_no_heading_has_are_left_out_or_refused() {
    let trip = Trip::new();
    let quaternions = trip.with_compass("time,qx,qy,qz,qw", |time, heading| {
        let length = f64::from(!(20.0..21.0).contains(&time));
        vec![0.0, 0.0, length * (heading / 2.0).sin(), length * (heading / 2.0).cos()]
    });
    let key = "sensors.compass.columns.heading";
    let output = replay(&quaternions.set(key, "{ quaternion = ['qx', 'qy', 'qz', 'qw'] }"));
    assert_eq!(cause(&output, "invalid", "compass")["line"], 42);

    let degrees = |until: f64| {
        trip.with_compass("time,heading [deg]", |time, heading| {
            vec![if (20.0..until).contains(&time) { 511.0 } else { heading.to_degrees() }]
        })
    };
    assert_eq!(cause(&replay(&degrees(21.0)), "invalid", "compass")["line"], 42);
    assert_refused(&degrees(24.0), &["compass.csv:42", "511", "missing"]);
    assert_sound(&replay(&degrees(24.0).set("sensors.compass.missing", "511")));
}

#[test]
fn a_wrong_sign_or_convention_is_named_and_mended() {
    let mut trip = Trip::new();
    let clockwise = trip.with_compass("time,heading", |_, heading| vec![FRAC_PI_2 - heading]);
    trip.speeds.iter_mut().for_each(|row| row[2] = -row[2]);
    for (scenario, source) in [(clockwise, "compass"), (trip.scenario(), "motion")] {
        let output = replay(&scenario);
        let change = &summary(&output)["calibration"][0];
        assert_eq!(
            (&change["sensor"], &change["kind"]),
            (&source.into(), &"unit".into()),
            "{}",
            output.text
        );
        assert_eq!(
            summary(&replay(&scenario.set("calibrate", false)))["health"]["verdict"],
            "lost"
        );
        trip.assert_arrives(&output);
    }
}

#[test]
fn heights_of_landmarks_that_go_unused_are_named() {
    let trip = Trip::new();
    let range = |pose: &Vec<f64>| vec![pose[0], 1.0, (pose[1] - 20.0).hypot(pose[2]).hypot(6.0)];
    let scenario = trip
        .scenario()
        .set(
            "sensors.radio",
            "{ model = 'range', file = 'radio.csv', landmarks = 'masts.csv', noise = 0.3 }",
        )
        .supply("masts.csv", &b"id,x,y,z\n1,20,0,6\n"[..])
        .supply(
            "radio.csv",
            table("time,id,range", &trip.poses.iter().step_by(50).map(range).collect()),
        );
    cause(&replay(&scenario), "unused", "radio");
    assert_sound(&replay(&scenario.set("sensors.radio.mount.z", "0")));
}

#[test]
fn counters_that_wrap_give_the_track_of_those_that_do_not() {
    let trip = Trip::new();
    let totals = |period: f64| {
        let mut wheels = [0.0; 2];
        let row = |step: &Vec<f64>| {
            wheels = [wheels[0] + step[1] - 0.25 * step[2], wheels[1] + step[1] + 0.25 * step[2]];
            [&step[..1], &wheels.map(|total| (total * 5000.0).round() % period)].concat()
        };
        trip.with_motion(
            "encoders",
            "time,left,right",
            &trip.increments().iter().map(row).collect(),
        )
        .set("motion.wheel_base", "0.5")
        .set("motion.columns.left", format!("{{ unit = '0.2 mm', wrap = {period} }}"))
        .set("motion.columns.right", format!("{{ unit = '0.2 mm', wrap = {period} }}"))
    };
    assert_same(&totals(65_536.0), &totals(1e9));
    trip.assert_arrives(&replay(&totals(65_536.0)));
}

#[test]
fn a_delay_is_fitted() {
    let mut trip = Trip::new();
    trip.fixes.iter_mut().for_each(|fix| fix[0] += 0.6);
    let scenario = trip
        .scenario()
        .set("parameters.delay", "normal(0, 1)")
        .set("sensors.fix.time_offset", "delay");
    assert_refused(&scenario, &["delay", "fit"]);
    let delay =
        &summary(&succeed(scenario.fit(&motes::scenario::Run::new())))["parameters"]["delay"];
    let [mean, sd] = ["mean", "sd"].map(|key| delay[key].as_f64().unwrap());
    assert!((mean + 0.6).abs() < 4.0 * sd && sd < 0.12, "{delay}");
}

#[test]
fn a_fast_target_needs_no_prior() {
    let mut generator = motes::Generator::new(2);
    let row = |second| {
        let time = f64::from(second);
        vec![time, 200.0 * time + generator.normal(), -110.0 * time + generator.normal()]
    };
    let scenario = plane(table("time,x,y", &(0..40).map(row).collect()));
    let output = replay(&scenario.set("filter.particles", "2000"));
    let [speed, sd] = ["vx", "vx_sd"].map(|name| numbers(&output, name)[39]);
    assert!((speed - 200.0).abs() < 4.0 * sd && sd < 1.5, "{speed} ± {sd}");
}

#[test]
fn check_and_a_live_tracker_find_what_a_replay_does() {
    let mut trip = Trip::new();
    trip.speeds[300][1] = 655.35;
    assert_mentions(&succeed(trip.scenario().check()), &["motion.csv:302", "leaps"]);
    let mut robot = succeed(trip.scenario().tracker());
    for row in &trip.speeds {
        let time = (row[0] * 1e9).round() as i64;
        succeed(robot.push("motion", time, &row[1..], None));
        if time == 45 * SECOND {
            let saved = succeed(robot.checkpoint());
            robot = succeed(trip.scenario().tracker());
            succeed(robot.restore(&saved));
        }
    }
    let finding = &robot.tracker().health().findings[0];
    assert_eq!((finding.kind, finding.time), (FindingKind::Jump, Some(30 * SECOND)));
    assert!((robot.tracker().estimate().mean()[0] - trip.poses[STEPS][1]).abs() < 10.0);
}

#[test]
fn fixes_that_outlast_any_kind_of_motion_name_its_silence() {
    let trip = Trip::new();
    let output =
        replay(&trip.with_motion("odometry", INCREMENTS, &trip.increments()[..400].into()));
    assert_eq!(cause(&output, "gap", "motion")["line"], 401);
}

#[test]
fn a_silence_in_running_totals_is_named() {
    let trip = Trip::new();
    let mut poses = trip.poses.clone();
    poses.drain(200..300);
    let output = replay(&trip.with_motion("odometry_pose", "time,x,y,heading", &poses));
    assert_mentions(cause(&output, "gap", "motion")["message"].as_str().unwrap(), &["10.1 s"]);
}

#[test]
fn odometry_that_hangs_begins_late_or_is_coarsely_stamped_is_named() {
    let mut trip = Trip::new();
    let held = trip.speeds[300].clone();
    trip.speeds[300..400].iter_mut().for_each(|row| row[1..].copy_from_slice(&held[1..]));
    assert_eq!(
        cause(&replay(&trip.scenario().set("calibrate", false)), "frozen", "motion")["line"],
        302
    );

    let mut trip = Trip::new();
    trip.speeds.drain(..200);
    let output = replay(&trip.scenario());
    assert_mentions(
        cause(&output, "gap", "motion")["message"].as_str().unwrap(),
        &["20.0 s after"],
    );

    let mut trip = Trip::new();
    trip.speeds.iter_mut().for_each(|row| row[0] = row[0].floor());
    cause(&replay(&trip.scenario()), "clock", "motion");
}

/// The trip on a computer whose clock is set 20 s after its boot.
fn with_boot_clock(mut trip: Trip) -> Scenario {
    let rows = trip.speeds.iter_mut().chain(&mut trip.fixes);
    rows.filter(|row| row[0] >= 20.0).for_each(|row| row[0] += EPOCH as f64);
    ["motion", "sensors.fix"]
        .iter()
        .fold(trip.scenario(), |own, key| own.set(&format!("{key}.columns.time.unit"), "s"))
}

#[test]
fn a_clock_that_is_set_after_a_boot_is_joined() {
    let trip = Trip::new();
    let sound = replay(&trip.scenario());
    let scenario = with_boot_clock(trip);
    let output = replay(&scenario);
    assert_eq!(summary(&output)["health"]["findings"][0]["kind"], "clock");
    assert!(
        (numbers(&output, "x").last().unwrap() - numbers(&sound, "x").last().unwrap()).abs() < 1e-4
    );
    assert_sound(&replay(
        &scenario.set("motion.clock", "continue").set("sensors.fix.clock", "continue"),
    ));
}

#[test]
fn a_fix_that_is_held_once_a_second_while_parked_counts_as_one() {
    let mut trip = Trip::new();
    let held = trip.fixes[60].clone();
    trip.speeds[STEPS] = vec![60.0, 0.0, 0.0];
    trip.fixes.extend((61..300).map(|second| vec![f64::from(second), held[1], held[2]]));
    let output = replay(&trip.scenario());
    trip.assert_arrives(&output);
    // Two repeats could be chance, for all that 60 fixes show.
    assert!(summary(&output)["sensors"]["fix"]["used"].as_u64().unwrap() <= 64, "{}", output.text);
}

#[test]
fn late_fixes_are_named_with_their_delay() {
    let mut trip = Trip::new();
    trip.fixes.iter_mut().for_each(|row| row[0] += 1.5);
    trip.fixes.truncate(59);
    let change = summary(&replay(&trip.scenario()))["calibration"][0].clone();
    let offset: f64 =
        change["settings"]["sensors.fix.time_offset"].as_str().unwrap().parse().unwrap();
    // The start is known, so 50 fixes of 0.5 m at 2 m/s give the delay to 0.04 s, and the odometry's drift doubles that.
    assert!((offset + 1.5).abs() < 4.0 * 0.08, "{change}");
}

#[test]
fn a_row_that_is_missing_where_the_clock_is_set_does_not_part_the_logs() {
    let mut trip = Trip::new();
    trip.fixes.drain(18..23);
    let sound = replay(&trip.scenario());
    let scenario = with_boot_clock(trip);
    assert!((numbers(&replay(&scenario), "x")[10] - numbers(&sound, "x")[10]).abs() < 1e-4);
}

#[test]
fn smooth_commands_that_level_off_have_not_hung() {
    let mut trip = Trip::new();
    for row in &mut trip.speeds {
        let time = row[0].min(30.0);
        row[1..].copy_from_slice(&[1.0 + time / 30.0, 0.01 * time]);
    }
    let health = summary(&replay(&trip.scenario().set("calibrate", false)))["health"].to_string();
    assert!(!health.contains("frozen"), "{health}");
}
