//! Many targets through each command.

use motes::Scenario;
use motes::scenario::{Output, Run};
use serde_json::Value;

use crate::support::*;

/// A scenario with the logs that another simulates.
fn with_logs(scenario: Scenario, world: &Scenario) -> Scenario {
    let logs = succeed(world.simulate(&Run::new())).contents;
    logs.into_iter().fold(scenario, |scenario, (name, bytes)| scenario.supply(&name, bytes))
}

fn crossing() -> Scenario {
    shipped("crossing").set("simulate.duration", 200)
}

fn score(output: &Output, name: &str) -> f64 {
    summary(output)["scores"][name].as_f64().unwrap()
}

fn kinds(output: &Output) -> Vec<Value> {
    summary(output)["health"]["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|own| own["kind"].clone())
        .collect()
}

#[test]
fn simulated_targets_are_tracked_and_smoothing_helps() {
    let output = succeed(with_logs(crossing(), &crossing()).replay(&Run::new().smooth(true)));
    assert!(score(&output, "mota") > 0.8 && kinds(&output).is_empty(), "{}", output.text);
    assert!(
        summary(&output)["smoothed_scores"]["gospa"].as_f64().unwrap()
            < 0.7 * score(&output, "gospa")
    );
    let parts: f64 =
        ["localisation", "missed", "false"].iter().map(|name| score(&output, name).powi(2)).sum();
    assert!((parts.sqrt() - score(&output, "gospa")).abs() < 1e-9);
    assert!(output.table("associations").unwrap().numbers("probability").unwrap().len() > 300);
}

#[test]
fn health_names_the_setting_that_is_wrong() {
    for (key, value, kind) in [
        ("targets.clutter", 60.0, "clutter"),
        ("targets.clutter", 5.0, "clutter"),
        ("targets.detection", 0.6, "detection"),
        ("sensors.radar.noise", 8.0, "noise"),
        ("sensors.radar.noise", 1.5, "noise"),
    ] {
        let output = replay(&with_logs(crossing(), &crossing().set(key, value)));
        assert!(kinds(&output).contains(&kind.into()), "{key} is {value}: {}", output.text);
    }
}

#[test]
fn fit_finds_the_clutter_and_the_detection_probability() {
    let world =
        crossing().set("simulate.duration", 60).set("targets.present", 5).set("targets.clutter", 8);
    let unknown = world
        .clone()
        .set("parameters.rate", "uniform(1, 40)")
        .set("parameters.chance", "uniform(0.3, 1)")
        .set("targets.clutter", "rate")
        .set("targets.detection", "chance");
    let scenario = with_logs(unknown, &world);
    assert_refused(&scenario, &["fit"]);
    let fitted = summary(&succeed(scenario.fit(&Run::new())));
    // Sixty Poisson counts give the rate to the root of 8/60, and 300 chances the probability to 0.021.
    for (name, truth, error) in [("rate", 8.0, 0.37), ("chance", 0.85, 0.021)] {
        let [mean, sd] =
            ["mean", "sd"].map(|own| fitted["parameters"][name][own].as_f64().unwrap());
        assert!(
            (mean - truth).abs() < 4.0 * error && (sd / error).ln().abs() < 0.7,
            "{name}: {mean} ± {sd}"
        );
    }
}

#[test]
fn a_moving_radar_with_elevation_and_doppler_is_simulated_and_tracked() {
    let text = r#"version = 1
        motion = { model = "constant_velocity", dimensions = 3, noise = 0.3 }
        truth = { file = "truth.csv", cutoff = 50 }
        [sensors.radar]
        model = "radar"
        file = "radar.csv"
        station = { x = "ship_x", y = 0, z = 10, vx = 5 }
        noise = { range = 5, bearing = 0.005, doppler = 0.5 }
        [targets]
        births = 0.05
        lifetime = 200
        present = 4
        detection = "0.95 - 0.2 * (x > 0)"
        clutter = "20 * (1 - range / 4000)"
        field_of_view = { range = [0, 4000], bearing = [0, "pi"], elevation = [0, 0.8], doppler = [-50, 50] }
        [simulate]
        duration = 60
        initial = { x = "normal(0, 500)", y = "normal(2000, 200)", z = "normal(700, 50)", vz = "normal(0, 1)" }
        sensors.radar.values.ship_x = "5 * t""#;
    let scenario = Scenario::from_text(text, "radar.toml");
    let output = replay(&with_logs(scenario.clone(), &scenario));
    assert!(score(&output, "mota") > 0.85 && kinds(&output).is_empty(), "{}", output.text);
}

#[test]
fn a_transponders_ids_reach_the_tracks() {
    let scenario = crossing()
        .set("simulate.duration", 40)
        .set("targets.present", 5)
        .set(
            "sensors.ais",
            r#"{ model = "position", file = "ais.csv", noise = 2, columns.id = "mmsi" }"#,
        )
        .set("simulate.sensors.ais.rate", 0.2);
    let output = replay(&with_logs(scenario.clone(), &scenario));
    let motes::scenario::Column::Texts(ids) =
        &output.table("tracks").unwrap().columns.last().unwrap().1
    else {
        panic!()
    };
    assert!(
        score(&output, "idf1") > 0.9
            && 2 * ids.iter().filter(|id| !id.is_empty()).count() > ids.len(),
        "{}",
        output.text
    );
}

#[test]
fn motchallenge_files_are_read_and_written() {
    let line = |frame: usize| format!("{frame},-1,{},100,40,120,0.99,-1,-1,-1\n", 50 + 2 * frame);
    let scenario = |text: String| {
        shipped("recorded/pedestrians")
            .set("sensors.camera.format", "mot")
            .set("targets.frame_rate", 25)
            .set("output.mot", true)
            .supply("detections.csv", text.into_bytes())
    };
    let output = replay(&scenario((1..=30).filter(|frame| *frame != 20).map(line).collect()));
    let written = String::from_utf8(
        output.contents.iter().find(|own| own.0 == "tracks.txt").unwrap().1.clone(),
    )
    .unwrap();
    let last: Vec<f64> =
        written.lines().last().unwrap().split(',').map(|cell| cell.parse().unwrap()).collect();
    assert!(
        last.iter()
            .zip([30.0, 1.0, 110.0, 100.0, 40.0, 120.0])
            .all(|(own, truth)| (own - truth).abs() < 1.0),
        "{written}"
    );
    assert_mentions(&written, &["\n20,1,"]);
    assert_refused(&scenario(line(1) + "2,-1,left\n"), &["detections.csv", "2", "MOTChallenge"]);
}

#[test]
fn init_stream_and_study_know_targets() {
    let folder = Folder::with(&[]);
    folder.run("init --example crossing", 0);
    folder.run("simulate crossing.toml --out logs --set targets.present=4", 0);
    folder.run("init logs/detections.csv logs/truth.csv", 0);
    folder.run("replay scenario.toml", 0);
    let drafted: Value = serde_json::from_str(&folder.read("out/summary.json")).unwrap();
    assert!(drafted["scores"]["mota"].as_f64().unwrap() > 0.8, "{}", folder.read("scenario.toml"));

    folder.run("replay crossing.toml --data logs --no-report", 0);
    folder.write(
        "rows",
        &folder
            .read("logs/detections.csv")
            .lines()
            .skip(1)
            .map(|line| format!("radar,{line}\n"))
            .collect::<String>(),
    );
    let streamed = folder
        .command("stream crossing.toml --csv")
        .stdin(std::fs::File::open(folder.path().join("rows")).unwrap())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8(streamed.stdout).unwrap(), folder.read("out/tracks.csv"));

    assert_mentions(
        &folder.run("study crossing.toml --runs 2 --sweep targets.clutter=1,20", 0),
        &["gospa", "idf1"],
    );
}

#[test]
fn what_is_for_one_object_is_refused_by_name() {
    let scenario = with_logs(crossing(), &crossing());
    for (key, value) in [
        ("filter.quasi", "true"),
        ("output.rate", "2"),
        ("targets.detection", "1.5"),
        ("targets.field_of_view.x", "[5, 1]"),
    ] {
        assert_refused(&scenario.clone().set(key, value), &[key.split('.').nth(1).unwrap()]);
    }
}

/// The crossing's detections, with each line of a scan rewritten from its time, its place there and its other cells.
fn rewritten(line: impl Fn(f64, usize, &str) -> String) -> String {
    let logs = succeed(crossing().simulate(&Run::new())).contents;
    let text = String::from_utf8(logs.into_iter().find(|own| own.0 == "detections.csv").unwrap().1)
        .unwrap();
    let rows: Vec<_> = text.lines().map(|line| line.split_once(',').unwrap()).collect();
    let scans = rows[1..].chunk_by(|a, b| a.0 == b.0).flat_map(|scan| scan.iter().enumerate());
    let lines = scans.map(|(place, row)| line(row.0.parse().unwrap(), place, row.1));
    format!("time,{}\n{}", rows[0].1, lines.collect::<String>())
}

#[test]
fn rows_with_stamps_of_their_own_are_named_and_a_sweep_joins_them() {
    let sound = with_logs(crossing(), &crossing());
    let log =
        rewritten(|time, place, cells| format!("{:.4},{cells}\n", time + 1e-4 * place as f64));
    let split = sound.clone().supply("detections.csv", log.as_bytes());
    assert_mentions(&replay(&split.clone().set("targets.clutter", 1)).text, &["`sweep`"]);
    assert_eq!(
        score(&replay(&split.set("targets.sweep", 0.1)), "gospa"),
        score(&replay(&sound), "gospa")
    );
    let paused = rewritten(|time, place, cells| {
        let pause = if time > 100.0 { 600.0 } else { 0.0 };
        format!("{:.4},{cells}\n", time + pause + 1e-4 * place as f64)
    });
    for log in [log, paused] {
        let folder = Folder::with(&[("log.csv", &log)]);
        folder.run("init log.csv", 0);
        assert_mentions(&folder.read("scenario.toml"), &["sweep = 0.3"]);
    }
}

#[test]
fn a_silent_radar_is_named_unless_its_timeout_allows_it() {
    let log = rewritten(|time, _, cells| {
        if (100.0..160.0).contains(&time) { String::new() } else { format!("{time},{cells}\n") }
    });
    let silent = with_logs(crossing(), &crossing()).supply("detections.csv", log.as_bytes());
    assert!(kinds(&replay(&silent)).contains(&"gap".into()));
    assert!(!kinds(&replay(&silent.set("sensors.radar.timeout", 100))).contains(&"gap".into()));
}

const RADAR: &str = "version = 1
initial = { vx = 'normal(0, 3)', vy = 'normal(0, 3)' }
motion = { model = 'constant_velocity', noise = 0.05 }
sensors.radar = { model = 'position', file = 'log.csv', noise = 1 }
targets = { births = 0.01, lifetime = 500, detection = 0.9, clutter = 1, field_of_view = { x = [-500, 500], y = [-500, 500] } }";

fn radar(rows: impl Iterator<Item = String>) -> Scenario {
    let log: String = ["time,x,y\n".into()].into_iter().chain(rows).collect();
    Scenario::from_text(RADAR, "radar.toml").supply("log.csv", log.into_bytes())
}

#[test]
fn a_known_target_moves_on_from_the_initial_time() {
    let scenario = radar((20..25).map(|time| format!("{time},{},0\n", 10 * time)));
    let known = "{ x = [0, 1], y = [0, 1], vx = [10, 0.1], vy = [0, 0.1] }";
    let output = replay(&scenario.set("initial.time", 0).set("targets.known.a", known));
    let places = output.table("tracks").unwrap().numbers("x").unwrap();
    assert_eq!(
        places.iter().map(|x| x.round()).collect::<Vec<_>>(),
        [200.0, 210.0, 220.0, 230.0, 240.0]
    );
}

#[test]
fn half_detections_are_a_finding_and_a_cloud_of_points_is_refused() {
    assert!(
        kinds(&replay(&radar((0..60).map(|row| format!("{},{row},\n", row / 4)))))
            .contains(&"invalid".into())
    );
    let cloud = (0..3000).map(|row| {
        format!("{},{},{}\n", row / 1000, f64::from(row % 31) / 9.0, f64::from(row % 37) / 9.0)
    });
    assert_refused(&radar(cloud), &["log.csv", "sparser"]);
}

#[test]
fn a_stream_that_is_stopped_inside_a_scan_resumes_exactly() {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;
    /// Stays open, and says nothing more.
    struct Silence;
    impl std::io::Read for Silence {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            loop {
                std::thread::park()
            }
        }
    }
    let lines: Vec<_> =
        (0..24).map(|row| format!("radar,{},{},0\n", row / 3, 100 * (row % 3))).collect();
    let (scenario, folder) = (Scenario::from_text(RADAR, "radar.toml"), Folder::with(&[]));
    let stream = |input: Box<dyn std::io::Read + Send>, name: &str, run: Run| {
        let (mut out, options) = (
            Vec::new(),
            motes::scenario::Stream::new()
                .checkpoint(folder.path().join(name), std::time::Duration::MAX),
        );
        let streamed =
            succeed(scenario.stream(input, &mut out, &mut std::io::sink(), &options, &run));
        (String::from_utf8(out).unwrap(), streamed.taken as usize)
    };
    let input = |lines: &[String]| std::io::Cursor::new(lines.concat());
    let calls = AtomicUsize::new(0);
    let stopping = Run::new().progress(move |_, _| calls.fetch_add(1, Relaxed) < 20);
    let (first, taken) =
        stream(Box::new(std::io::Read::chain(input(&lines[..16]), Silence)), "cut", stopping);
    let (rest, whole) = (
        stream(Box::new(input(&lines[taken..])), "cut", Run::new()),
        stream(Box::new(input(&lines)), "whole", Run::new()),
    );
    assert_eq!(first + &rest.0, whole.0);
}

#[test]
fn motchallenge_scores_count_boxes_where_they_are_listed_and_excuse_distractors() {
    let text = "version = 1
motion.model = 'box'
sensors.camera = { model = 'box', file = 'det.txt', format = 'mot' }
truth = { file = 'gt.txt', format = 'mot' }
output.mot = true
[targets]
frame_rate = 10
births = 0.5
lifetime = 50
detection = 0.95
clutter = 0.1
region = { x = [0, 800], y = [0, 600] }
field_of_view = { x = [0, 800], y = [0, 600], width = [10, 110], height = [40, 340] }";
    let line = |frame: u32, id: i32, left: u32, rest: &str| {
        format!("{frame},{id},{left},200,50,150,{rest}\n")
    };
    let detections: String = (1..=40)
        .flat_map(|frame| [100, 500].map(|left| line(frame, -1, left, "1,-1,-1,-1")))
        .collect();
    // The person is not listed in frames 21 to 30, and is listed for five frames after the last detection.
    let listed = || (1..=20).chain(31..=45);
    let truth: String = listed()
        .map(|frame| line(frame, 1, 100, "1,1,1"))
        .chain((1..=40).map(|frame| line(frame, 2, 500, "0,7,1")))
        .collect();
    let output = replay(
        &Scenario::from_text(text, "boxes.toml")
            .supply("det.txt", detections.into_bytes())
            .supply("gt.txt", truth.into_bytes()),
    );
    let tracks = String::from_utf8(output.contents[0].1.clone()).unwrap();
    let frames = tracks
        .lines()
        .filter(|line| line.contains(",100.00,"))
        .map(|line| line.split(',').next().unwrap().parse::<u32>().unwrap());
    let (found, stray): (Vec<u32>, Vec<u32>) =
        frames.partition(|frame| listed().any(|own| own == *frame));
    assert_eq!(stray.len(), 10);
    assert!((score(&output, "mota") - (found.len() as f64 - 10.0) / 35.0).abs() < 1e-12);
}
