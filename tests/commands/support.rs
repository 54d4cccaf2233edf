//! A small scenario with a clean log, and ways to run the program.

use std::path::Path;
use std::process::Command;

use motes::scenario::{Column, Output, Run};
use motes::{Result, Scenario};
use serde_json::Value;

pub const EPOCH: i64 = 1_700_000_000;
pub const SECOND: i64 = 1_000_000_000;
pub const ROWS: usize = 12;

pub const PLANE: &str = r#"version = 1

[motion]
model = "constant_velocity"
noise = 0.5

[sensors.fix]
model = "position"
file = "log.csv"
noise = 1

[filter]
particles = 64
"#;

/// A row of the clean log: seconds since `EPOCH`, x and y.
pub fn row(index: usize) -> [f64; 3] {
    [0.5 * index as f64, 10.25 + 1.5 * index as f64, -3.75 - 0.5 * index as f64]
}

/// The clean log's rows, each written by `line`, below `top`.
pub fn log(top: &str, line: impl Fn([f64; 3]) -> String) -> String {
    (0..ROWS).fold(top.into(), |text, index| text + &line(row(index)) + "\n")
}

pub fn stamp(time: f64) -> String {
    format!("{:.1}", EPOCH as f64 + time)
}

pub fn clean() -> String {
    log("time,x,y\n", |[time, x, y]| format!("{},{x},{y}", stamp(time)))
}

pub fn plane(log: impl AsRef<[u8]>) -> Scenario {
    Scenario::from_text(PLANE, "plane.toml").supply("log.csv", log.as_ref())
}

/// With one key of the sensor set.
pub fn plane_with(log: impl AsRef<[u8]>, key: &str, value: &str) -> Scenario {
    plane(log).set(&format!("sensors.fix.{key}"), value)
}

pub fn shipped(name: &str) -> Scenario {
    Scenario::open(format!("scenarios/{name}.toml")).unwrap()
}

#[track_caller]
pub fn succeed<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
pub fn replay(scenario: &Scenario) -> Output {
    succeed(scenario.replay(&Run::new()))
}

pub fn summary(output: &Output) -> Value {
    serde_json::from_str(&output.summary).unwrap()
}

pub fn numbers<'a>(output: &'a Output, name: &str) -> &'a [f64] {
    output.table("estimates").unwrap().numbers(name).unwrap()
}

pub fn times(output: &Output) -> &[i64] {
    match &output.table("estimates").unwrap().columns[0].1 {
        Column::Times(times) => times,
        other => panic!("{other:?}"),
    }
}

/// The same times, and the same track but for rounding in a change of unit.
#[track_caller]
pub fn assert_same(scenario: &Scenario, reference: &Scenario) {
    let (own, expected) = (replay(scenario), replay(reference));
    assert_eq!(times(&own), times(&expected));
    for name in ["x", "y"] {
        for (own, expected) in numbers(&own, name).iter().zip(numbers(&expected, name)) {
            assert!((own - expected).abs() < 1e-6, "{name} is {own}, not {expected}");
        }
    }
}

#[track_caller]
pub fn assert_clean(scenario: &Scenario) {
    assert_same(scenario, &plane(clean()));
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in: {text}");
    }
}

#[track_caller]
pub fn assert_refused(scenario: &Scenario, parts: &[&str]) {
    match scenario.replay(&Run::new()) {
        Ok(output) => panic!("{parts:?} was not refused: {}", output.text),
        Err(error) => assert_mentions(&error.to_string(), parts),
    }
}

/// A scratch folder for the program to run in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_motes"));
        command.current_dir(self.path()).args(arguments.split(' '));
        command
    }

    /// Returns all that it printed.
    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {text}");
        text
    }
}
