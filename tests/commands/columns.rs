//! What cells hold: missing values, units, computed columns, several sensors and landmarks.

use std::f64::consts::FRAC_PI_2;

use motes::Scenario;

use crate::support::*;

const DRIVE: &str = r#"version = 1
initial = { x = 0, y = 0, heading = 0 }
motion = { model = "unicycle", file = "log.csv", noise = { forward = 0 } }
filter.particles = 16
"#;

fn drive(log: &str) -> Scenario {
    Scenario::from_text(DRIVE, "drive.toml").supply("log.csv", log.as_bytes())
}

#[track_caller]
fn assert_ends(scenario: &Scenario, name: &str, expected: f64) {
    let last = *numbers(&replay(scenario), name).last().unwrap();
    assert!((last - expected).abs() < 1e-6, "{name} is {last}, not {expected}");
}

#[test]
fn missing_values_are_counted_and_skipped() {
    let gap = |cell: &str| clean().replace("13.25,-4.75", &format!("{cell},{cell}"));
    assert_eq!(summary(&replay(&plane(gap(""))))["sensors"]["fix"]["missing"], 1);
    for cell in ["NaN", "nan", "NA", "N/A", "#N/A", "null", "None"] {
        assert_same(&plane(gap(cell)), &plane(gap("")));
    }
    for cell in ["-999", "-999.0", "ERR"] {
        assert_same(&plane_with(gap(cell), "missing", "[-999, 'ERR']"), &plane(gap("")));
    }
    assert_refused(&plane(gap("inf")), &["log.csv:4", "missing"]);
}

#[test]
fn negative_numbers_keep_their_sign() {
    assert_clean(&plane(clean().replace('-', "\u{2212}")));
    let bracketed = log("time,x,y\n", |[time, x, y]| format!("{},{x},({})", stamp(time), -y));
    assert_refused(&plane(bracketed), &["log.csv:2", "(3.75)", "minus sign"]);
}

#[test]
fn a_unit_comes_from_the_header_or_the_scenario() {
    let millimetres = |top| log(top, |[time, x, y]| format!("{},{},{y}", stamp(time), 1e3 * x));
    assert_clean(&plane(millimetres("time,x [mm],y\n")));
    assert_clean(&plane(millimetres("time,x,y\ns,mm,m\n")));
    assert_clean(&plane_with(millimetres("time,x,y\n"), "columns.x.unit", "mm"));
    assert_clean(&plane_with(millimetres("time,x [cm],y\n"), "columns.x.unit", "1e-3 m"));
}

#[test]
fn speeds_and_turn_rates_are_converted() {
    for (unit, value) in [("km/h", 3.6), ("knots", 3600.0 / 1852.0), ("mm/s", 1e3)] {
        assert_ends(
            &drive(&format!("time,speed [{unit}],turn_rate\n0,{value},0\n2,0,0\n")),
            "x",
            2.0,
        );
    }
    assert_ends(&drive("time,speed,turn_rate (deg/s)\n0,0,45\n2,0,0\n"), "heading", FRAC_PI_2);
    assert_refused(&drive("time,speed [deg],turn_rate\n0,1,0\n"), &["unit of speed"]);
}

#[test]
fn a_unit_in_a_name_is_not_ignored() {
    let scenario = drive("time,speed_kmh,turn_rate\n0,3.6,0\n2,0,0\n")
        .set("motion.columns.speed.column", "speed_kmh");
    assert_refused(&scenario, &["speed_kmh", "motion.columns.speed.unit"]);
    assert_ends(&scenario.clone().set("motion.columns.speed.unit", "kmh"), "x", 2.0);
    assert_ends(&scenario.set("motion.columns.speed.unit", "none"), "x", 7.2);
}

#[test]
fn an_unknown_unit_in_a_header_is_noted() {
    let output = replay(&plane(clean().replace("time,x,y", "time,x (yd),y []")));
    assert_mentions(&output.text, &["(yd)", "sensors.fix.columns.x.unit"]);
    assert!(!output.text.contains("columns.y"));
}

#[test]
fn headings_are_read_as_degrees_compass_points_or_quaternions() {
    let poses = |log: &str, heading: &str| {
        drive(log).set("motion.model", "odometry_pose").set("motion.columns.heading", heading)
    };
    let degrees = "time,x,y,yaw\n0,0,0,0\n1,0,0,90\n";
    assert_ends(&poses(degrees, "{ column = 'yaw', unit = 'deg' }"), "heading", FRAC_PI_2);
    assert_ends(&poses(degrees, "{ column = 'yaw', unit = 'compass' }"), "heading", -FRAC_PI_2);
    assert_refused(&poses(degrees, "yaw"), &["log.csv:3", "motion.columns.heading.unit"]);
    let quaternions = "time,x,y,a,b,c,d\n0,0,0,0,0,0,1\n1,0,0,0,0,0.70710678,0.70710678\n";
    assert_ends(&poses(quaternions, "{ quaternion = ['a', 'b', 'c', 'd'] }"), "heading", FRAC_PI_2);
}

#[test]
fn a_column_is_computed_from_others() {
    let text =
        log("time,a,b,y\n", |[time, x, y]| format!("{},{},3,{y}", stamp(time), 2.0 * x - 3.0));
    assert_clean(&plane_with(&text, "columns.x.expression", "(a + b) / 2"));
    assert_refused(
        &plane_with(&text, "columns.x.expression", "a / (b - 3)"),
        &["log.csv:2", "inf"],
    );
}

#[test]
fn an_increment_is_split_at_a_reading() {
    let scenario = drive("time,distance,turn\n0,0,0\n4,8,0\n")
        .set("motion.model", "odometry")
        .set("sensors.fix", "{ model = 'position', file = 'fix.csv', noise = 1 }")
        .supply("fix.csv", *b"time,x,y\n1,2,0\n");
    let output = replay(&scenario);
    assert_eq!(times(&output), [0, SECOND, 4 * SECOND]);
    assert!(
        numbers(&output, "x")
            .iter()
            .zip([0.0, 2.0, 8.0])
            .all(|(x, true_x)| (x - true_x).abs() < 1e-9)
    );
}

#[test]
fn one_file_holds_several_sensors() {
    let both = |motion: &str, fix: &str| {
        drive(motion)
            .set("motion.noise.forward", 0.3)
            .set("sensors.fix", "{ model = 'position', file = 'fix.csv', noise = 1 }")
            .supply("fix.csv", fix.as_bytes())
    };
    let apart = both("time,speed,turn_rate\n0,1,0.1\n2,1.5,0\n", "time,x,y\n1,1.1,0\n3,3.4,0.5\n");
    let sparse = "time,speed,turn_rate,x,y\n0,1,0.1,,\n1,,,1.1,0\n2,1.5,0,,\n3,,,3.4,0.5\n";
    assert_same(&both(sparse, sparse), &apart);
    let tagged = "ODO 0 1 0.1\nFIX 1 1.1 0 7 good\nODO 2 1.5 0\nFIX 3 3.4 0.5 8 good\n";
    let tagged = both(tagged, tagged)
        .set("motion.tag", "ODO")
        .set("motion.columns", "{ time = 2, speed = 3, turn_rate = 4 }")
        .set("sensors.fix.tag", "FIX")
        .set("sensors.fix.columns", "{ time = 2, x = 3, y = 4 }");
    assert_same(&tagged, &apart);
    assert_refused(&tagged.set("motion.tag", "ODOM"), &["no rows tagged `ODOM`"]);
}

#[test]
fn a_repeated_fix_is_used_once() {
    let line = |[time, x, y]: [f64; 3]| format!("{time},{x},{y}\n{},{x},{y}", time + 0.25);
    let used = |repeats| {
        let scenario = plane(log("time,x,y\n", line));
        let scenario = if repeats { scenario.set("sensors.fix.repeats", "keep") } else { scenario };
        summary(&replay(&scenario))["sensors"]["fix"]["used"].clone()
    };
    assert_eq!([used(false), used(true)], [ROWS, 2 * ROWS]);
}

const BEACONS: &str = "id,x,y\n1,-30,15\n2,25,-35\n";
const RANGES: &str = "time,id,range\n0,1,33\n0,2,43\n1,1,34\n1,2,42\n";

fn ranged(ranges: &str, beacons: &str) -> Scenario {
    plane_with(ranges, "model", "range")
        .set("sensors.fix.landmarks", "beacons.csv")
        .set("initial", "{ x = 'normal(0, 1)', y = 'normal(0, 1)' }")
        .supply("beacons.csv", beacons.as_bytes())
}

#[test]
fn a_landmark_table_is_read_like_a_log() {
    for beacons in [
        "1 -30 15\n2 25 -35\n",
        "ID;X;Y\r\n1;-30,0;15,0\r\n;;\r\n2;25,0;-35,0\r\n",
        "id,x,y\n,-,-\n1.0000e+000,\u{2212}30,15\n02,25,\u{2212}35\n",
        "y [cm],id,x [cm]\n1500,1,-3000\n-3500,2,2500\n",
    ] {
        assert_same(&ranged(RANGES, beacons), &ranged(RANGES, BEACONS));
    }
    assert_refused(&ranged(RANGES, "id,x,y\n1,0,0\n1,5,5\n"), &["beacons.csv:3", "id of its own"]);
    assert_refused(&ranged(RANGES, "id,x,y\n1,ERR,0\n2,5,5\n"), &["beacons.csv:2", "ERR"]);
}

#[test]
fn lists_in_cells_are_a_reading_each() {
    let lists = "time,id,range\n0,\"(1, 2)\",\"(33, 43)\"\n1,\"(1,)\",\"(34,)\"\n1,[2],[42]\n";
    assert_same(&ranged(lists, BEACONS), &ranged(RANGES, BEACONS));
}

#[test]
fn check_says_how_a_log_was_read() {
    let scenario = ranged("time;id;range [cm]\n1;1;3300\n0;9;4300\n2;1;\n", BEACONS);
    let parts = ["semicolons", "in cm: 33.000 to 43.000, 1 missing", "1 out of order", "lacks 9"];
    assert_mentions(&succeed(scenario.check()), &parts);
}
