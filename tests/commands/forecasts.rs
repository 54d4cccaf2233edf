//! Forecasts, quantiles and fits of counts, from scenarios.

use motes::Scenario;
use motes::math::{gamma_tails, negative_binomial_tails, normal_quantile};
use motes::scenario::{Output, Run};

use crate::support::*;

/// Weekly Poisson counts of an unknown rate. Its posterior is a gamma distribution of shape 18 and scale 1/5.
fn weekly() -> Scenario {
    let text = r#"version = 1
parameters.rate = "gamma(2, 1)"
initial = { time = "2024-01-01", cases = 0 }
sensors.clinic = { file = "log", equations = "seen ~ poisson(cases * rate)" }
[motion]
step = 86400
equations = "cases = cases + 1 / 7"
reset = { states = ["cases"], every = "7 * 86400", at = "2024-02-02" }
"#;
    let log = "date,seen\n2024-02-02,3\n2024-02-09,6\n2024-02-16,2\n2024-03-01,5\n";
    Scenario::from_text(text, "weekly.toml").supply("log", log.as_bytes())
}

fn column<'a>(output: &'a Output, table: &str, name: &str) -> &'a [f64] {
    output.table(table).and_then(|table| table.numbers(name)).expect(name)
}

#[test]
fn a_replay_and_a_fit_forecast_the_exact_predictive_counts() {
    let (scenario, run) =
        (weekly().set("filter.particles", 20_000), Run::new().forecast("15 days"));
    for output in [succeed(scenario.replay(&run)), succeed(weekly().fit(&run))] {
        let last = |name: &str| {
            assert_eq!(column(&output, "forecast", name).len(), 2);
            column(&output, "forecast", name)[1]
        };
        // At least 1,000 draws of the rate, whose standard deviation is 0.85, stand behind each.
        let tolerance = 5.5 * 0.85 / 1000f64.sqrt();
        assert!(
            (last("seen") - 3.6).abs() < tolerance
                && (last("seen_sd") - 4.32f64.sqrt()).abs() < tolerance
        );
        let exact = (0..)
            .map(f64::from)
            .find(|&count| negative_binomial_tails(count, 3.6, 18.0)[0] >= 0.75);
        assert_eq!(Some(last("seen_q75")), exact);
        assert!(
            (gamma_tails(last("rate_q25"), 18.0, 0.2)[0] - 0.25).abs()
                < 5.5 * (0.1875f64 / 1000.0).sqrt()
        );
    }
    let error = weekly().replay(&Run::new().forecast(6)).unwrap_err();
    assert_mentions(&error.to_string(), &["604800", "6 days"]);
    assert_refused(
        &weekly().set("motion.reset.at", "'2024-02-03'"),
        &["middle of an interval", "line 2"],
    );
}

#[test]
fn iterated_filtering_finds_the_maximum_and_its_likelihood_has_an_honest_error() {
    // Thinning a Poisson count leaves one, so the likelihood is known though the filter has to estimate it.
    let scenario = weekly()
        .set("motion.equations", "'cases = cases + poisson(2 * rate / 7)'")
        .set("sensors.clinic.equations", "'seen ~ binomial(cases, 0.5)'");
    let fitted = summary(&succeed(scenario.fit(&Run::new())));
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    let maximum = &fitted["maximum"];
    let rate = number(&maximum["parameters"]["rate"]);
    // The likelihood peaks at 4, and has a width of 1.
    assert!((rate - 4.0).abs() < 0.25, "{rate}");
    let exact = 16.0 * rate.ln() - 4.0 * rate - (6.0f64 * 720.0 * 2.0 * 120.0).ln();
    let error = number(&maximum["log_likelihood_se"]);
    assert!(
        error > 0.0
            && error < 0.02
            && (number(&maximum["log_likelihood"]) - exact).abs() < 5.5 * error
    );
    let found = &fitted["parameters"]["rate"];
    assert!((number(&found["mean"]) - 3.6).abs() < 5.5 * 0.85 / number(&found["ess"]).sqrt());
}

#[test]
fn quantiles_are_in_every_table_whatever_the_filter_and_the_smoother() {
    let nile =
        shipped("nile").set("output.quantiles", "[0.025, 0.5]").set("filter.particles", 5000);
    let run = Run::new().smooth(true).forecast(2);
    let exact = succeed(nile.clone().set("filter.method", "unscented").replay(&run));
    for method in ["backward", "fixed_lag", "gaussian"] {
        let output = succeed(nile.clone().set("smooth.method", method).replay(&run));
        for table in ["estimates", "smoothed", "forecast"] {
            let [mean, sd, low] =
                ["level", "level_sd", "level_q2.5"].map(|name| column(&exact, table, name));
            let own = column(&output, table, "level_q2.5");
            let misses = (0..mean.len()).map(|row| {
                assert!((low[row] - mean[row] - normal_quantile(0.025) * sd[row]).abs() < 1e-6);
                ((own[row] - low[row]) / sd[row]).powi(2)
            });
            // This quantile's error is 2.7 times the mean's, and at least 200 particles are distinct.
            assert!(
                misses.sum::<f64>() / (mean.len() as f64) < 2.7 * 2.7 / 200.0,
                "{method}, {table}"
            );
        }
    }
    assert_refused(&nile.set("output.quantiles", "[5, 95]"), &["between 0 and 1"]);
}

#[test]
fn uneven_intervals_are_forecast_at_their_ends() {
    let text = r#"version = 1
initial = { time = 0, days = 0 }
tables.month = { x = [0, 31, 59, 90, 120, 151], values = [1, 2, 3, 4, 5, 6], interpolation = "step" }
motion = { step = 1, equations = "days = days + 1", reset = { states = ["days"], interval = "month(t)" } }
sensors.clerk = { file = "log", equations = "seen ~ binomial(days, 1)" }
"#;
    let scenario =
        Scenario::from_text(text, "months.toml").supply("log", &b"time,seen\n31,31\n59,28\n"[..]);
    let seen = succeed(scenario.replay(&Run::new().forecast(70)));
    assert_eq!(
        column(&seen, "forecast", "seen").iter().map(|days| days.round()).collect::<Vec<_>>(),
        [31.0, 30.0]
    );
}
