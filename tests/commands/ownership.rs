//! Commands replace and remove only what motes wrote.

use crate::support::*;

fn folder() -> Folder {
    Folder::with(&[("plane.toml", PLANE), ("log.csv", &clean())])
}

const REPLAY: &str = "replay plane.toml --no-report";
const SIMULATE: &str = "simulate plane.toml --set simulate.duration=5 --no-report --out logs";

#[test]
fn a_file_of_the_users_is_never_replaced_even_under_a_name_that_motes_used() {
    let folder = folder();
    folder.run(SIMULATE, 0);
    folder.run(&format!("{SIMULATE} --seed 1"), 0);
    let truth = folder.read("logs/truth.csv");
    folder.write("logs/log.csv", "a real log");
    assert_mentions(&folder.run(SIMULATE, 1), &["log.csv", "will not be overwritten"]);
    assert_eq!(
        [folder.read("logs/log.csv"), folder.read("logs/truth.csv")],
        ["a real log", &truth]
    );
    for name in ["summary.json", "estimates.csv"] {
        let folder = self::folder();
        folder.write(name, "{}");
        folder.run(&format!("{REPLAY} --out ."), 1);
        assert_eq!(folder.read(name), "{}");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 3);
    }
}

#[test]
fn a_commands_stale_results_go_unless_they_were_edited_and_those_of_others_stay() {
    let folder = folder();
    folder.run(&format!("{REPLAY} --smooth --set output.tum=true --out logs"), 0);
    folder.write("logs/track.tum", "edited");
    folder.run(SIMULATE, 0);
    folder.run(&format!("{REPLAY} --out logs"), 0);
    let exists = |name: &str| folder.path().join("logs").join(name).exists();
    assert_eq!(
        ["smoothed.csv", "smoothed.tum", "track.tum", "truth.csv"].map(exists),
        [false, false, true, true]
    );
}

#[test]
fn a_folder_from_before_checksums_is_still_ours_and_a_summary_cannot_reach_outside() {
    let folder = folder();
    std::fs::create_dir(folder.path().join("out")).unwrap();
    ["out/estimates.csv", "out/smoothed.csv", "notes.txt"]
        .iter()
        .for_each(|name| folder.write(name, "old"));
    folder.write(
        "out/summary.json",
        r#"{"command": "replay", "files": ["estimates.csv", "smoothed.csv", "../notes.txt"]}"#,
    );
    folder.run(REPLAY, 0);
    assert!(folder.read("out/estimates.csv").starts_with("time"));
    assert!(!folder.path().join("out/smoothed.csv").exists() && folder.read("notes.txt") == "old");
}
