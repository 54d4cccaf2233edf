//! What the program writes, and what it leaves alone.

use crate::support::*;

fn folder() -> Folder {
    Folder::with(&[("plane.toml", PLANE), ("log.csv", &clean())])
}

fn listing(folder: &Folder) -> Vec<(String, Vec<u8>)> {
    let entries = std::fs::read_dir(folder.path().join("out")).unwrap().map(Result::unwrap);
    let mut files: Vec<_> = entries
        .map(|entry| {
            (entry.file_name().display().to_string(), std::fs::read(entry.path()).unwrap())
        })
        .collect();
    files.sort();
    files
}

#[test]
fn a_failed_run_leaves_earlier_output_whole() {
    let folder = folder();
    folder.run("replay plane.toml --smooth --no-report", 0);
    let before = listing(&folder);
    // This fails part of the way through, with rows already written.
    let text = folder.run("replay plane.toml --set sensors.fix.noise=sqrt(20-row.x)", 1);
    assert_mentions(&text, &["log.csv:9"]);
    assert_eq!(listing(&folder), before);
}

#[test]
fn a_later_run_removes_only_its_own_stale_files() {
    let folder = folder();
    folder.run("replay plane.toml --smooth --no-report", 0);
    folder.write("out/track.tum", "the user's own");
    folder.run("replay plane.toml --no-report", 0);
    let names: Vec<_> = listing(&folder).into_iter().map(|file| file.0).collect();
    assert_eq!(names, ["estimates.csv", "summary.json", "track.tum"]);
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = folder();
    folder.write("estimates.csv", &clean());
    for arguments in [
        "replay plane.toml --out . --set sensors.fix.file=estimates.csv",
        "replay plane.toml --out . --set truth.file=estimates.csv",
        "simulate plane.toml --out . --set simulate.duration=5",
    ] {
        assert_mentions(&folder.run(arguments, 1), &["is an input"]);
    }
    folder.run("stream plane.toml --checkpoint log.csv", 1);
    assert_eq!([folder.read("estimates.csv"), folder.read("log.csv")], [clean(), clean()]);
}

#[test]
fn a_missing_scenario_is_named() {
    assert_mentions(&folder().run("replay lost.toml", 1), &["lost.toml"]);
}

#[test]
fn a_tum_row_is_a_time_a_position_and_a_quaternion() {
    let output = replay(&shipped("rover").set("filter.particles", 200).set("output.tum", true));
    let text = String::from_utf8_lossy(&output.contents[0].1);
    // Before the first fix there is no pose to export.
    assert!(text.starts_with("0.3 "));
    assert_eq!(text.lines().count(), times(&output).len() - 3);
    let last: Vec<f64> =
        text.lines().last().unwrap().split(' ').map(|cell| cell.parse().unwrap()).collect();
    let [x, y, heading] = ["x", "y", "heading"].map(|name| *numbers(&output, name).last().unwrap());
    assert_eq!(last, [180.0, x, y, 0.0, 0.0, 0.0, (heading / 2.0).sin(), (heading / 2.0).cos()]);
}

#[test]
fn a_fitted_scenario_keeps_its_comments_and_replays() {
    let folder = Folder::with(&[]);
    folder.run("init --example nile-fit", 0);
    folder.run("fit nile-fit.toml --no-report", 0);
    let fitted = folder.read("out/fitted.toml");
    assert_mentions(&fitted, &["# The Nile with both", "log_r = 9.", "# the gauge's variance"]);
    assert_mentions(
        &folder.run("replay out/fitted.toml --no-report --out again", 0),
        &["100 used"],
    );
}

#[test]
fn a_second_thread_writes_the_same_bytes() {
    // Long enough for many hand-overs to the thread that prints.
    let rows: String =
        (0..20_000).map(|row| format!("{row},{},{}\n", (row as f64).sin(), row % 3)).collect();
    let header = clean().lines().next().unwrap().to_owned();
    let folder = Folder::with(&[("plane.toml", PLANE), ("log.csv", &format!("{header}\n{rows}"))]);
    let [one, two] = [1, 2].map(|threads| {
        let options = format!("--smooth --no-report --set calibrate=false --threads {threads}");
        folder.run(&format!("replay plane.toml {options}"), 0);
        ["out/estimates.csv", "out/smoothed.csv"].map(|name| folder.read(name))
    });
    assert_eq!(one.each_ref().map(|text| text.lines().count()), [20_001; 2]);
    assert!(one == two);
}
