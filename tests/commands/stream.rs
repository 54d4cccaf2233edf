//! `stream`: rows in, estimates out, and checkpoints that survive any ending.

use std::io::{BufRead, BufReader, Cursor, Write};
use std::process::{Child, Stdio};

use motes::Scenario;
use motes::scenario::{Run, Stream};
use serde_json::Value;

use crate::support::*;

/// The estimates, and what was reported.
fn stream(scenario: &Scenario, input: impl Into<Vec<u8>>, options: &Stream) -> [String; 2] {
    let (mut output, mut log) = (Vec::new(), Vec::new());
    succeed(scenario.stream(
        Cursor::new(input.into()),
        &mut output,
        &mut log,
        options,
        &Run::new(),
    ));
    [output, log].map(|bytes| String::from_utf8(bytes).unwrap())
}

fn fixes(input: impl Into<Vec<u8>>) -> [String; 2] {
    stream(&plane(""), input, &Stream::new())
}

fn lines() -> String {
    log("", |[time, x, y]| format!("fix,{time},{x},{y}"))
}

fn start(folder: &Folder, flags: &str) -> Child {
    let mut command = folder.command(&format!("stream plane.toml {flags}"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Sends rows and waits for the first `awaited` estimates, leaving both pipes open.
fn feed(child: &mut Child, rows: &str, awaited: usize) {
    child.stdin.as_mut().unwrap().write_all(rows.as_bytes()).unwrap();
    assert_eq!(
        BufReader::new(child.stdout.as_mut().unwrap()).lines().take(awaited).count(),
        awaited
    );
}

#[test]
fn json_lines_and_csv_give_the_same_estimates() {
    let expected = fixes(lines());
    assert_eq!((expected[0].lines().count(), expected[1].as_str()), (ROWS, ""));
    for input in [
        log("", |[time, x, y]| {
            format!(r#"{{"y": {y}, "x": {x}, "source": "fix", "time": {time}}}"#)
        }),
        format!("\u{feff}source,time,a,b\n\n# a comment\n{}", lines()).replace('\n', "\r\n"),
        format!("source,time,x,y\n{}", lines()).replace('\n', "\r"),
        log("source,time,y,x\n", |[time, x, y]| format!("fix,{time},{y},{x}")),
        log("Time,X,Y,note,Source\n", |[time, x, y]| format!("{time},{x},{y},fine,fix")),
    ] {
        assert_eq!(fixes(input.as_str()), expected, "{input}");
    }
}

#[test]
fn a_bad_line_is_reported_and_skipped() {
    let (text, long) = (lines(), "9".repeat(2 << 20));
    let (before, after) = text.split_at(text.find("fix,3,").unwrap());
    for (line, advice) in [
        (&b"fxi,3,1,2"[..], "did you mean `fix`"),
        (b"fix,soon,1,2", "not a time"),
        (b"fix,3,1,two", "`two`"),
        (b"fix,3,1", "x, y"),
        (b"fix,3,inf,2", "finite"),
        (b"fix,-1,1,2", "3.5 s late"),
        (b"{\"source\":\"fix\",\"time\":3,\"z\":1}", "`z`"),
        (b"{\"source\":", "EOF"),
        (b"\xff\xfe", "UTF-8"),
        (long.as_bytes(), "at most"),
    ] {
        let [output, log] = fixes([before.as_bytes(), line, b"\n", after.as_bytes()].concat());
        assert_mentions(&log, &["line 7: ", advice]);
        assert_eq!(output, fixes(lines())[0], "{log}");
    }
}

#[test]
fn an_unknown_landmark_is_reported() {
    let [_, log] = stream(&shipped("rover"), "beacons,0,30,Z\nmotion,0,1,0\n", &Stream::new());
    assert_mentions(&log, &["line 1", "`Z`", "beacons.csv"]);
}

#[test]
fn rows_in_order_of_arrival_end_as_a_replay_does() {
    let mut rows = Vec::new();
    for (source, file) in [("motion", "odom"), ("gps", "gps"), ("beacons", "ranges")] {
        for line in
            std::fs::read_to_string(format!("scenarios/rover/{file}.csv")).unwrap().lines().skip(1)
        {
            let cells: Vec<_> = line.split(',').collect();
            let arrival: f64 = cells.get(3).unwrap_or(&cells[0]).parse().unwrap();
            rows.push((arrival, format!("{source},{}\n", cells[..3].join(","))));
        }
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let scenario = shipped("rover").set("filter.particles", 200);
    let [output, log] =
        stream(&scenario, rows.into_iter().map(|row| row.1).collect::<String>(), &Stream::new());
    // The scenario's GPS drops out for 30 s.
    assert!(log.lines().count() == 1 && log.contains("gap: gps was silent"), "{log}");
    let (last, replayed): (Value, _) =
        (serde_json::from_str(output.lines().last().unwrap()).unwrap(), replay(&scenario));
    for name in ["x", "x_sd", "y", "heading", "latitude"] {
        assert_eq!(last[name], *numbers(&replayed, name).last().unwrap());
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = Folder::with(&[("plane.toml", PLANE)]);
    let mut child = start(&folder, "--csv");
    feed(&mut child, "fix,0,1,2\n", 2);
    drop(child.stdout.take());
    child.stdin.as_mut().unwrap().write_all(b"fix,1,2,3\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[cfg(unix)]
#[test]
fn a_signal_saves_a_checkpoint_that_resumes_to_the_bit() {
    let text = lines();
    let (before, after) = text.split_at(text.find("fix,3,").unwrap());
    for signal in ["INT", "TERM"] {
        let folder = Folder::with(&[("plane.toml", PLANE)]);
        let mut child = start(&folder, "--checkpoint state --every 1000");
        feed(&mut child, before, 6);
        // Waiting would close the input, which also saves.
        let _input = child.stdin.take();
        let kill = format!("kill -{signal} {}", child.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert!(child.wait().unwrap().success());
        let options = Stream::new().checkpoint(folder.path().join("state"), Default::default());
        let [output, log] = stream(&plane(""), after, &options);
        assert_mentions(&log, &["resumed", "2.5"]);
        assert!(output.lines().eq(fixes(lines())[0].lines().skip(6)));
    }
}

#[test]
fn a_kill_at_any_moment_leaves_a_checkpoint_that_opens() {
    let folder = Folder::with(&[("plane.toml", PLANE)]);
    for round in 0..12 {
        let mut child = start(&folder, "--checkpoint state --every 0");
        let rows: String =
            (0..100).map(|step| format!("fix,{},{step},0\n", 100 * round + step)).collect();
        feed(&mut child, &rows, 1 + round);
        child.kill().unwrap();
        child.wait().unwrap();
        assert_mentions(&folder.run("stream plane.toml --checkpoint state", 0), &["resumed"]);
    }
}

#[test]
fn a_damaged_or_foreign_checkpoint_is_refused_and_kept() {
    let folder = Folder::with(&[("plane.toml", PLANE)]);
    folder.run("stream plane.toml --checkpoint state", 0);
    let path = folder.path().join("state");
    let mut bytes = std::fs::read(&path).unwrap();
    assert_mentions(
        &folder.run("stream plane.toml --checkpoint state --set motion.noise=2", 1),
        &["state", "model"],
    );
    bytes.pop();
    std::fs::write(&path, &bytes).unwrap();
    assert_mentions(&folder.run("stream plane.toml --checkpoint state", 1), &["damaged"]);
    assert_eq!(std::fs::read(path).unwrap(), bytes);
}
