//! A replay settles what its scenario leaves unsaid. The right answer is the replay of the undamaged logs.

use motes::Scenario;
use motes::scenario::{Output, Run};
use serde_json::Value;

use crate::support::*;

const ROVER: &str = r#"version = 1
# The user's remark.
initial = { x = "normal(0, 0.05)", y = "normal(0, 0.05)", heading = "normal(0.3, 0.005)" }
motion = { model = "unicycle", file = "wheels.csv", noise = { forward = 0.02, slip = 0.01, turn = 0.005 } }
sensors.fix = { model = "position", file = "fixes.csv", noise = 0.3 }
filter.method = "unscented"
truth.file = "truth.csv"
[simulate]
duration = 120
rate = 10
controls = { speed = "4 + 2 * sin(t / 4)", turn_rate = "0.2 * sin(t / 5.7)" }
sensors.fix.rate = 2
"#;

fn rover() -> Scenario {
    Scenario::from_text(ROVER, "rover.toml")
}

/// A scenario with the logs of a world, one of which has its rows changed.
fn with_logs(
    scenario: Scenario,
    world: &Scenario,
    name: &str,
    change: impl Fn(&mut Vec<Vec<f64>>),
) -> Scenario {
    let supply = |scenario: Scenario, (own, bytes): (String, Vec<u8>)| {
        let text = String::from_utf8(bytes).unwrap();
        let (header, body) = text.split_once('\n').unwrap();
        let mut rows = body
            .lines()
            .map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect())
            .collect();
        if own == name {
            change(&mut rows);
        }
        let line = |row: &Vec<f64>| {
            row.iter().map(|value| format!("{value:.8}")).collect::<Vec<_>>().join(",") + "\n"
        };
        scenario.supply(
            &own,
            format!("{header}\n{}", rows.iter().map(line).collect::<String>()).into_bytes(),
        )
    };
    succeed(world.simulate(&Run::new())).contents.into_iter().fold(scenario, supply)
}

fn sound(scenario: Scenario) -> Scenario {
    with_logs(scenario, &rover(), "", |_| {})
}

fn scaled(scenario: Scenario, column: usize, factor: f64) -> Scenario {
    with_logs(scenario, &rover(), "wheels.csv", |rows| {
        rows.iter_mut().for_each(|row| row[column] *= factor)
    })
}

fn changes(output: &Output) -> Value {
    let summary = summary(output);
    summary["calibration"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|own| own["settings"].as_object().unwrap().clone())
        .collect()
}

fn setting(output: &Output, key: &str) -> f64 {
    changes(output)[key].as_str().unwrap_or_else(|| panic!("{}", output.text)).parse().unwrap()
}

#[test]
fn a_sound_log_is_left_as_it_is() {
    for seed in 0..10 {
        let scenario = with_logs(rover(), &rover().set("filter.seed", seed), "", |_| {});
        assert_eq!(summary(&replay(&scenario))["calibration"], serde_json::json!([]));
        assert_same(&scenario, &scenario.clone().set("calibrate", false));
    }
}

#[test]
fn a_sign_a_unit_and_the_order_of_rows_are_mended_exactly() {
    let joined_wrongly = with_logs(rover(), &rover(), "wheels.csv", |rows| {
        rows.drain(600..605);
        rows.rotate_left(600);
    });
    let joined = with_logs(rover(), &rover(), "wheels.csv", |rows| _ = rows.drain(600..605));
    for (damaged, right) in [
        (scaled(rover(), 2, -1.0), sound(rover())),
        (scaled(rover(), 1, 3.6), sound(rover())),
        (joined_wrongly, joined),
    ] {
        let [own, right] = [damaged, right].map(|own| replay(&own));
        assert_eq!(
            summary(&own)["health"]["verdict"],
            summary(&right)["health"]["verdict"],
            "{}",
            own.text
        );
        assert!(
            numbers(&own, "x")
                .iter()
                .zip(numbers(&right, "x"))
                .all(|(own, right)| (own - right).abs() < 1e-5),
            "{}",
            own.text
        );
    }
}

#[test]
fn a_lever_arm_is_told_from_a_delay() {
    // With 240 fixes of 0.3 m, an arm is known to 0.02 m if nothing else is unknown, and at 4 m/s a delay to 0.005 s.
    // The bounds are four such errors, doubled for the wheels' own noise.
    let armed = rover().set("sensors.fix.mount", "{ x = 1.2, y = 0.4 }");
    let output = replay(&with_logs(rover(), &armed, "", |_| {}));
    assert!(
        (setting(&output, "sensors.fix.mount.x") - 1.2).abs() < 0.16
            && changes(&output).as_object().unwrap().len() == 2,
        "{}",
        output.text
    );
    let output = replay(&with_logs(rover(), &rover(), "fixes.csv", |rows| {
        rows.iter_mut().for_each(|row| row[0] += 0.3)
    }));
    assert!(
        (setting(&output, "sensors.fix.time_offset") + 0.3).abs() < 0.04
            && changes(&output).as_object().unwrap().len() == 1,
        "{}",
        output.text
    );
}

#[test]
fn a_noise_that_is_left_out_is_measured_unless_the_log_is_too_short() {
    let silent = || Scenario::from_text(ROVER.replace(", noise = 0.3", ""), "rover.toml");
    // A standard deviation from n numbers has a relative error of 1 / sqrt(2 n), and here n is 480.
    assert!(
        (setting(&replay(&sound(silent())), "sensors.fix.noise") / 0.3 - 1.0).abs()
            < 4.0 / 960f64.sqrt()
    );
    assert_refused(
        &with_logs(silent(), &rover(), "fixes.csv", |rows| rows.truncate(5)),
        &["noise"],
    );
}

#[test]
fn what_the_scenario_states_is_never_changed_and_nor_is_anything_when_it_says_so() {
    let stated = replay(&scaled(
        rover().set("motion.columns.turn_rate.unit", "rad/s").set("motion.turn_scale", 1),
        2,
        -1.0,
    ));
    assert!(!changes(&stated).to_string().contains("turn_rate"), "{}", stated.text);
    assert_ne!(summary(&stated)["health"]["verdict"], "ok");
    let off = summary(&replay(&scaled(rover().set("calibrate", false), 2, -1.0)));
    assert!(off["calibration"].is_null() && off["health"]["verdict"] != "ok");
}

#[test]
fn a_stated_noise_that_is_too_small_is_named_and_nothing_is_bent_to_suit_it() {
    let output = replay(&with_logs(rover(), &rover().set("sensors.fix.noise", 1.2), "", |_| {}));
    assert_eq!(changes(&output), serde_json::json!({}));
    assert_mentions(&summary(&output)["health"].to_string(), &["fix", "`noise`"]);
}

#[test]
fn the_calibrated_scenario_keeps_its_comments_and_gives_the_same_bits_on_any_threads() {
    let first = replay(&scaled(rover().set("filter.threads", 2), 1, 1.07));
    assert_eq!(
        changes(&first),
        changes(&replay(&scaled(rover().set("filter.threads", 1), 1, 1.07)))
    );
    let text = String::from_utf8(first.contents[0].1.clone()).unwrap();
    assert_mentions(&text, &["The user's remark", "scale = 0.93", "calibrate = false"]);
    assert_eq!(
        replay(&scaled(Scenario::from_text(text, "calibrated.toml"), 1, 1.07)).tables,
        first.tables
    );
}

#[test]
fn two_sources_that_only_contradict_each_other_are_both_named_and_neither_is_changed() {
    let text = ROVER
        .replace("model = \"position\"", "model = \"heading\"")
        .replace("noise = 0.3", "noise = 0.03")
        .replace("normal(0.3, 0.005)", "normal(0, 0.005)");
    let scenario = Scenario::from_text(text, "rover.toml");
    let output = replay(&with_logs(scenario.clone(), &scenario, "wheels.csv", |rows| {
        rows.iter_mut().for_each(|row| row[2] *= -1.0)
    }));
    assert_eq!(changes(&output), serde_json::json!({}));
    assert_mentions(
        &summary(&output)["health"].to_string(),
        &["motion's turn_rate", "fix's heading", "cannot say which"],
    );
}
