//! Forecasts from a tracker.

use motes::Tracker;

use crate::support::*;

#[test]
fn a_forecast_carries_a_parameters_spread_and_leaves_the_tracker_alone() {
    let model = build(
        "parameters.drift: normal(1, 0.5) | initial.x: normal(0, 1)
         | motion.equations: x = normal(x + drift * dt, sqrt(dt)) | sensors.gauge.equations: x ~ normal(x, 2)",
    );
    for builder in [Tracker::builder(particles(&model, 20_000)), Tracker::unscented(model.clone())]
    {
        let mut tracker = builder.start_time(0).build().unwrap();
        let before = bits(&mut tracker);
        let forecast = tracker.forecast(&[SECOND, 4 * SECOND], &[0.1587, 0.5]).unwrap();
        assert_eq!(forecast.names, ["x", "drift", "gauge.x"]);
        for (row, time) in forecast.rows.iter().zip([1.0f64, 4.0]) {
            let variance = 1.0 + time + 0.25 * time * time;
            for (outlook, sd) in [(&row[0], variance.sqrt()), (&row[2], (variance + 4.0).sqrt())] {
                // A quantile one standard deviation out has 1.5 times the error of the mean.
                let tolerance = TOLERANCE * 1.5 * sd / 20_000f64.sqrt();
                let got = [outlook.mean, outlook.sd, outlook.quantiles[0], outlook.quantiles[1]];
                for (got, exact) in got.into_iter().zip([time, sd, time - sd, time]) {
                    assert_near(got, exact, tolerance, "a forecast");
                }
            }
        }
        assert!(
            tracker.forecast(&[-SECOND], &[]).is_err()
                && tracker.forecast(&[SECOND], &[1.0]).is_err()
        );
        assert!(bits(&mut tracker) == before);
    }
}

#[test]
fn a_reading_is_forecast_only_when_it_can_be_drawn() {
    let model = build(
        "initial.cases: 0 | motion.step: 1 | motion.equations: cases = cases + 5 | motion.reset.states: cases
         | motion.reset.every: 2 | sensors.gauge.equations: all ~ binomial(cases, 1); again ~ binomial(all, 1); some ~ binomial(row.tested, 0.5)",
    );
    let mut tracker = Tracker::builder(particles(&model, 9)).start_time(0).build().unwrap();
    let forecast = tracker.forecast(&[3 * SECOND, 4 * SECOND], &[]).unwrap();
    assert_eq!(forecast.names, ["cases", "all", "again"]);
    assert!(forecast.rows[0][1].mean.is_nan());
    assert_near(forecast.rows[1][2].mean, 10.0, 1e-12, "the count");
}
