//! How often health warns, on simulated runs that are sound and on runs with one fault each.

use motes::Scenario;
use motes::scenario::{Run, Study};

const RUNS: usize = 200;

/// A key and a value that make the truth differ from the model.
type Change = (&'static str, &'static str);

const ROUGH: Change =
    ("simulate.model.motion.noise", "{ forward = 0.045, slip = 0.015, turn = 0.0225 }");
const SMOOTH: Change =
    ("simulate.model.motion.noise", "{ forward = 0.005, slip = 0.00167, turn = 0.0025 }");
const LONG: Change = ("simulate.duration", "1200");

/// A scenario, a description and its changes.
const CASES: &[(&str, &str, &[Change])] = &[
    ("rover", "sound", &[]),
    ("radar", "sound", &[]),
    ("bearings", "sound", &[]),
    ("volatility", "sound", &[]),
    ("growth", "sound", &[]),
    (
        "rover",
        "kidnapped, and recovers",
        &[("simulate.kidnap", "{ time = 110, by = { x = 10, y = -8 } }")],
    ),
    (
        "rover",
        "kidnapped, with recovery off",
        &[("simulate.kidnap", "{ time = 110, by = { x = 10, y = -8 } }"), ("filter.recovery", "0")],
    ),
    ("radar", "target jumps 1 km", &[("simulate.kidnap", "{ time = 60, by = { x = 1000 } }")]),
    ("rover", "GPS noise 3 times the model's", &[("simulate.model.sensors.gps.noise", "4.5")]),
    ("rover", "GPS noise a third of the model's", &[("simulate.model.sensors.gps.noise", "0.5")]),
    (
        "rover",
        "range noise 3 times the model's",
        &[("simulate.model.sensors.beacons.noise", "0.9")],
    ),
    (
        "rover",
        "range noise a third of the model's",
        &[("simulate.model.sensors.beacons.noise", "0.1")],
    ),
    (
        "bearings",
        "bearing noise 3 times the model's",
        &[("simulate.model.sensors.sonar.noise", "radians(3)")],
    ),
    (
        "bearings",
        "bearing noise a third of the model's",
        &[("simulate.model.sensors.sonar.noise", "radians(1 / 3)")],
    ),
    ("rover", "GPS bias of 2 standard deviations", &[("simulate.sensors.gps.bias.x", "3")]),
    (
        "rover",
        "range bias of 2 standard deviations",
        &[("simulate.sensors.beacons.bias.range", "0.6")],
    ),
    ("rover", "motion noise 3 times the model's", &[ROUGH]),
    ("rover", "motion noise a third of the model's", &[SMOOTH]),
    ("rover", "sound, for 20 minutes", &[LONG]),
    ("rover", "motion noise 3 times the model's, for 20 minutes", &[ROUGH, LONG]),
    ("rover", "motion noise a third of the model's, for 20 minutes", &[SMOOTH, LONG]),
];

fn main() -> motes::Result<()> {
    println!(
        "| Scenario | Truth | Runs that warn | Lost at the end | Coverage in the runs that are `ok` |\n|---|---|---|---|---|"
    );
    for (name, description, changes) in CASES {
        let scenario = changes.iter().fold(
            // This is the health that a tracker has, with nothing mended first.
            Scenario::open(format!("../scenarios/{name}.toml"))?.set("calibrate", false),
            |scenario, (key, value)| scenario.set(key, value),
        );
        let output = Study::new(scenario, RUNS).run(&Run::new())?;
        let [warned, lost, covered] = ["warned", "lost", "coverage_when_ok"].map(|column| {
            output.tables[0].numbers(column).map_or(f64::NAN, |shares| 100.0 * shares[0])
        });
        let covered = if warned < 100.0 { format!("{covered:.1}%") } else { String::new() };
        println!("| {name} | {description} | {warned:.1}% | {lost:.1}% | {covered} |");
    }
    Ok(())
}
