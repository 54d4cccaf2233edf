//! Rules that hold for every row of a file, however late it comes.

use motes::scenario::Run;
use motes::{CheckpointFault, Error, Scenario};

use crate::support::*;
use crate::trip::cause;

/// A log of 500 rows, with these lines in place of the one at 400 s.
fn long(lines: &str) -> String {
    let line = |second: usize| match second {
        400 => lines.into(),
        _ => format!("{second},{:.2},{:.2}\n", 1.5 * second as f64, 0.25 * (second % 7) as f64),
    };
    format!("time,x,y\n{}", (0..500).map(line).collect::<String>())
}

#[test]
fn keep_uses_only_the_rows_for_which_it_holds() {
    let text = log("time,x,y,fix type\n", |[time, x, y]| {
        format!("{},{x},{y},3\n{},0,0,-1", stamp(time), stamp(time + 0.2))
    });
    let scenario = plane_with(&text, "keep", "'`fix type` >= 2 and x > 0'");
    assert_clean(&scenario);
    assert_eq!(summary(&replay(&scenario))["sensors"]["fix"]["filtered"], ROWS);
    assert_refused(&plane_with(&text, "keep", "x > 1000"), &["`keep` holds for none"]);
}

#[test]
fn torn_and_zeroed_lines_are_left_out_and_named() {
    for torn in ["400,6400.5,600.00,0.25\n", "400,60\n", "\0\0\0\0\0\n"] {
        assert_same(&plane(long(torn)), &plane(long("")));
        assert_eq!(cause(&replay(&plane(long(torn))), "invalid", "fix")["line"], 402, "{torn:?}");
    }
}

#[test]
fn late_rows_are_held_to_the_rules_of_early_ones() {
    assert_refused(&plane(long("400,\"1,234\",0.25\n")), &["log.csv:402", "1,234"]);
    assert_refused(&plane(long("400,600,\"\n401,601,1\n402,602,\"\n")), &["log.csv:402", "quote"]);
    assert_same(&plane(long("# paused\n")), &plane(long("")));
}

#[test]
fn a_counter_of_time_that_wraps_is_counted_on() {
    let counted = |period: u64| {
        plane(log("time [ms],x,y\n", |[time, x, y]| {
            format!("{},{x},{y}", (4_294_964_000 + (1000.0 * time) as u64) % period)
        }))
    };
    assert_same(&counted(1 << 32), &counted(u64::MAX));
}

#[test]
fn the_advice_on_a_time_works_when_followed() {
    let dated = |zone: &str| {
        log("time,x,y\n", |[time, x, y]| {
            format!("2023-11-14 22:13:{:04.1}{zone},{x},{y}", 20.0 + time)
        })
    };
    let refusal = plane(dated(" CET")).replay(&Run::new()).err().unwrap().to_string();
    assert_mentions(&refusal, &["log.csv:2", "zone"]);
    let format = refusal.split('"').nth(1).unwrap();
    assert_clean(&plane_with(dated(" CET"), "columns.time.format", &format!("'{format}'")));
}

#[test]
fn ids_that_a_file_keeps_apart_stay_apart() {
    let text =
        log("time,x,y,ship\n", |[time, x, y]| format!("{time},{x},{y},007\n{time},{y},{x},7"));
    let output = replay(&plane_with(text, "columns.track", "ship"));
    assert_eq!(times(&output).len(), 2 * ROWS);
}

#[test]
fn degrees_and_minutes_are_unpacked_when_asked_for() {
    let fixes = |scale: fn(f64, f64) -> f64| {
        let row = |[time, x, y]: [f64; 3]| {
            format!(
                "{time},{:.10},{:.10}",
                scale(-48.0, y / 2000.0 - 8.0),
                scale(11.0, 34.0 + x / 2000.0)
            )
        };
        plane_with(log("time,lat,lon\n", row), "model", "gps").set("filter.method", "unscented")
    };
    let packed = fixes(|degrees, minutes| 100.0 * degrees + minutes);
    assert_refused(&packed, &["log.csv:2", "ddmm"]);
    let unpacked = packed
        .set("sensors.fix.columns.latitude.unit", "ddmm")
        .set("sensors.fix.columns.longitude.unit", "ddmm");
    let plain = replay(&fixes(|degrees, minutes| degrees + minutes / 60.0));
    for name in ["latitude", "longitude"] {
        assert!((numbers(&replay(&unpacked), name)[11] - numbers(&plain, name)[11]).abs() < 1e-9);
    }
}

#[test]
fn a_checkpoint_minds_the_origin_and_the_landmarks_but_no_comment() {
    let saved = succeed(succeed(shipped("rover").tracker()).checkpoint());
    let resume = |scenario: Scenario| succeed(scenario.tracker()).restore(&saved);
    let moved = shipped("rover").supply("beacons.csv", &b"id,x,y\nA,1,2\nB,3,4\nC,5,6\n"[..]);
    for other in [moved, shipped("rover").set("frame.origin", "[48, 11]")] {
        let refusal = resume(other);
        assert!(
            matches!(refusal, Err(Error::Checkpoint { fault: CheckpointFault::AnotherModel, .. })),
            "{refusal:?}"
        );
    }
    let walk = |equations: &str| {
        let text = format!(
            "version = 1\ninitial.x = 0\nmotion.step = 1\nmotion.equations = '''{equations}'''"
        );
        succeed(Scenario::from_text(text, "walk.toml").tracker())
    };
    let saved = succeed(walk("x = normal(x, 1)").checkpoint());
    succeed(walk("# a walk\nx = normal(x,1)").restore(&saved));
    assert!(walk("x = normal(x, 2)").restore(&saved).is_err());
}

#[test]
fn errors_are_typed() {
    let scenario = plane(long("400,six,1\n"));
    let mistyped = plane(clean()).set("filter.particels", 5).replay(&Run::new());
    assert!(
        matches!(mistyped, Err(Error::InvalidScenario { key, .. }) if key == "filter.particels")
    );
    assert!(matches!(
        Scenario::open("absent.toml"),
        Err(Error::Io { kind: std::io::ErrorKind::NotFound, .. })
    ));
    let unsaved = succeed(shipped("crossing").targets()).save("Cargo.toml/saved.bin");
    assert!(matches!(unsaved, Err(Error::Io { .. })), "{unsaved:?}");
    assert!(matches!(scenario.replay(&Run::new()), Err(Error::InvalidLine { line: 402, .. })));
}

#[test]
fn a_folder_holds_one_runs_results() {
    let folder = Folder::with(&[("plane.toml", PLANE), ("log.csv", &clean())]);
    folder.run("replay plane.toml --no-report --smooth", 0);
    folder.write("out/notes.csv", "mine");
    folder.run("replay plane.toml --no-report", 0);
    assert!(!folder.path().join("out/smoothed.csv").exists());
    assert_eq!(folder.read("out/notes.csv"), "mine");
}
