//! Errors that last, against the exact posterior of a constant that is read many times.

use motes::Scenario;
use motes::scenario::Run;

use crate::support::*;

const STILL: &str = r#"version = 1
calibrate = false
initial = { x = "normal(0, 10)", y = "normal(0, 10)" }
motion = { model = "random_walk", noise = 0 }
frame.origin = [48, 11]
"#;
const READINGS: usize = 50;

/// The last standard deviation of x, where `row` gives each line after its time.
fn last_sd(sensor: &str, header: &str, row: impl Fn(usize) -> String) -> f64 {
    let lines: String = (0..READINGS).map(|index| format!("{index},{}\n", row(index))).collect();
    let scenario = Scenario::from_text(STILL, "still.toml")
        .set("sensors.fix", format!("{{ file = 'fix.csv', {sensor} }}"))
        .supply("fix.csv", format!("time,{header}\n{lines}").into_bytes());
    *numbers(&replay(&scenario), "x_sd").last().unwrap()
}

/// The posterior's standard deviation if the mean of the readings has this variance.
fn exact(variance: f64) -> f64 {
    (1.0 / 100.0 + 1.0 / variance).powf(-0.5)
}

#[test]
fn an_error_that_lasts_is_not_averaged_away() {
    let count = READINGS as f64;
    for (error, variance) in [
        ("{ size = 2, duration = 1e12 }", 4.0 + 1.0 / count),
        ("{ share = 0.64, duration = 1e12 }", 0.64 + 0.36 / count),
        ("{ size = 2, duration = 1e-3 }", 5.0 / count),
    ] {
        let sensor = format!("model = 'position', noise = 1, slow_error = {error}");
        let sd = last_sd(&sensor, "x,y", |_| "0,0".into());
        assert!((sd - exact(variance)).abs() < 1e-6, "{error}: {sd}");
    }
}

#[test]
fn a_receiver_has_one_unless_it_is_turned_off() {
    let sd = |more: &str| {
        last_sd(&format!("model = 'gps'{more}"), "latitude,longitude,accuracy", |_| {
            "48,11,3".into()
        })
    };
    let count = READINGS as f64;
    assert!((sd(", slow_error.duration = 1e12") - exact(9.0 * (0.75 + 0.25 / count))).abs() < 1e-6);
    assert!((sd(", slow_error = false") - exact(9.0 / count)).abs() < 1e-6);
}

#[test]
fn a_changing_accuracy_does_not_give_the_error_away() {
    let row = |index: usize| format!("48,11,{}", [3, 30][index % 2]);
    let sd =
        last_sd("model = 'gps', slow_error.duration = 1e12", "latitude,longitude,accuracy", row);
    assert!(sd > exact(4.0), "{sd} is under the floor");
}

#[test]
fn a_slow_error_is_simulated_and_then_found() {
    let world = Scenario::from_text(
        r#"version = 1
initial = { x = "normal(0, 0.05)", y = "normal(0, 0.05)", heading = "normal(0.3, 0.005)" }
motion = { model = "unicycle", file = "wheels.csv", noise = { forward = 0.01, slip = 0.01, turn = 0.0005 } }
sensors.fix = { model = "position", file = "fixes.csv", noise = 1 }
filter.method = "unscented"
truth.file = "truth.csv"
simulate = { duration = 600, rate = 2, controls = { speed = 1, turn_rate = 0.1 }, sensors.fix.rate = 2 }
"#,
        "rover.toml",
    );
    let lasting = world.clone().set("sensors.fix.slow_error", "{ share = 0.9, duration = 10 }");
    let logs = succeed(lasting.simulate(&Run::new())).contents;
    let given =
        logs.into_iter().fold(world, |scenario, (name, bytes)| scenario.supply(&name, bytes));
    let changes = summary(&replay(&given))["calibration"].clone();
    let duration = changes[0]["settings"]["sensors.fix.slow_error.duration"].as_str();
    let duration: f64 = duration.unwrap_or_else(|| panic!("{changes}")).parse().unwrap();
    // Over a time T on two axes, the logarithm of a duration τ has a variance of τ / T.
    assert!((duration / 10.0).ln().abs() < 4.0 * (10.0_f64 / 600.0).sqrt(), "{changes}");
}

#[test]
fn the_ellipse_can_be_drawn_from_the_estimates() {
    let scenario = Scenario::from_text(STILL, "still.toml")
        .set("initial", "{ x = 'normal(0, 1e4)', y = 'normal(0, 1e4)' }")
        .set(
            "sensors.fix",
            "{ model = 'position', file = 'fix.csv', noise = 1, correlation = 0.6 }",
        )
        .supply("fix.csv", b"time,x,y\n0,1,2\n".to_vec());
    assert!((numbers(&replay(&scenario), "x_y_correlation")[0] - 0.6).abs() < 1e-6);
}

#[test]
fn an_error_forgets_at_the_rate_of_its_duration() {
    // The best mean of a first-order autoregression has a variance in closed form.
    let (count, kept) = (READINGS as f64, (-0.1_f64).exp());
    let variance = 4.0 * (1.0 + kept) / (count * (1.0 - kept) + 2.0 * kept);
    let sensor = "model = 'position', noise = 1e-4, slow_error = { size = 2, duration = 10 }";
    let sd = last_sd(sensor, "x,y", |_| "0,0".into());
    assert!((sd - exact(variance)).abs() < 1e-5, "{sd}");
}
