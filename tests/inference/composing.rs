//! Steps of odometry that are composed between readings.

use motes::{EquationModel, Generator, Tracker};

use crate::support::*;

const ROW: i64 = SECOND / 100;

fn robot(noise: &str) -> EquationModel {
    build(&format!(
        "initial.x: normal(0, 1e-6) | initial.y: normal(0, 1e-6) | initial.heading: normal(0, 1e-7) | motion.model: unicycle | {noise}
         | sensors.gauge.equations: east ~ normal(x, 0.3)"
    ))
}

/// Particles, and then the unscented filter.
fn trackers(model: &EquationModel, count: usize) -> [Tracker<EquationModel>; 2] {
    [Tracker::builder(particles(model, count).seed(3)), Tracker::unscented(model.clone())]
        .map(|builder| builder.start_time(0).build().unwrap())
}

fn drive(tracker: &mut Tracker<EquationModel>, row: i64, speed: f64, turn_rate: f64) {
    let control = tracker.model().control(&[("speed", speed), ("turn_rate", turn_rate)]).unwrap();
    tracker.push_control(row * ROW, &control).unwrap();
}

#[test]
fn every_row_of_a_winding_path_is_where_its_arcs_end() {
    for mut tracker in trackers(&robot("motion.noise.forward: 1e-6"), 500) {
        let [mut x, mut y, mut heading] = [0.0f64; 3];
        for row in 0..400 {
            let (speed, turn_rate) =
                (1.0 + (row as f64 / 9.0).sin(), 0.1 + (row as f64 / 7.0).cos());
            drive(&mut tracker, row, speed, turn_rate);
            // The start and the noise are together under 3e-6 m.
            for (&found, exact) in tracker.estimate().mean().iter().zip([x, y, heading]) {
                assert_near(found, exact, 3e-6, &format!("row {row}"));
            }
            let (radius, next) = (speed / turn_rate, heading + 0.01 * turn_rate);
            x += radius * (next.sin() - heading.sin());
            y -= radius * (next.cos() - heading.cos());
            heading = next;
        }
    }
}

#[test]
fn the_spread_between_readings_is_that_of_a_wandering_heading() {
    const COUNT: usize = 20_000;
    let model = robot("motion.noise.forward: 0.1 | motion.noise_per_metre.turn: 0.01");
    for mut tracker in trackers(&model, COUNT) {
        for row in 0..=250 {
            drive(&mut tracker, row, 2.0, 0.0);
            if [30, 101, 250].contains(&row) {
                // The heading is a random walk in the distance, and y is its integral.
                let (seconds, metres) = (0.01 * row as f64, 0.02 * row as f64);
                let exact = [0.01 * seconds, 1e-4 * metres.powi(3) / 3.0, 1e-4 * metres];
                for (index, variance) in exact.into_iter().enumerate() {
                    let ratio = tracker.estimate().sd(index).powi(2) / variance;
                    let tolerance = TOLERANCE * (2.0 / COUNT as f64).sqrt();
                    assert_near(ratio, 1.0, tolerance, &format!("row {row}, state {index}"));
                }
            }
        }
    }
}

#[test]
fn the_particles_are_shown_where_the_last_row_left_them() {
    const COUNT: usize = 2000;
    let [mut tracker, _] = trackers(&robot("motion.noise.forward: 0.1"), COUNT);
    (0..=50).for_each(|row| drive(&mut tracker, row, 2.0, 0.0));
    let east = states(tracker.filter().unwrap()).into_iter().map(|state| state[0]);
    assert_mean(east, 1.0, 0.01, "x");
}

#[test]
fn late_readings_and_looking_change_no_bit() {
    let model = robot("motion.noise.forward: 0.1 | motion.noise.turn: 0.05");
    let run = |delay: i64, looks: bool| {
        let mut generator = Generator::new(4);
        let readings: Vec<f64> =
            (0..300).map(|row| 0.01 * row as f64 + 0.3 * generator.normal()).collect();
        trackers(&model, 300).map(|mut tracker| {
            for row in 0..300 {
                drive(&mut tracker, row, 1.0, 0.3 * (row as f64 / 20.0).sin());
                let taken = row - delay;
                if (1..250).contains(&taken) && taken % 37 == 0 {
                    let reading = gauge(&model, readings[taken as usize]);
                    tracker.push_reading(taken * ROW + ROW / 2, &reading).unwrap();
                }
                if looks {
                    bits(&mut tracker);
                }
            }
            bits(&mut tracker)
        })
    };
    assert!(run(0, false) == run(25, false));
    assert!(run(0, false) == run(0, true));
}

#[test]
fn a_checkpoint_between_readings_keeps_the_steps_that_wait() {
    let model = robot("motion.noise.forward: 0.1 | motion.noise.turn: 0.05");
    for (mut unbroken, mut resumed) in trackers(&model, 300).into_iter().zip(trackers(&model, 300))
    {
        // For longer than the window, or the checkpoint would hold just the start and the rows.
        (0..440).for_each(|row| drive(&mut unbroken, row, 1.0, 0.2));
        resumed.restore(&unbroken.checkpoint().unwrap()).unwrap();
        for tracker in [&mut unbroken, &mut resumed] {
            (440..470).for_each(|row| drive(tracker, row, 1.0, -0.1));
            tracker.push_reading(470 * ROW, &gauge(&model, 4.0)).unwrap();
        }
        assert!(bits(&mut unbroken) == bits(&mut resumed));
    }
}

#[test]
fn a_forecast_between_readings_agrees_with_looking_ahead() {
    for mut tracker in trackers(&robot("motion.noise.forward: 0.1"), 300) {
        (0..20).for_each(|row| drive(&mut tracker, row, 1.0, 0.1));
        let outlook = tracker.forecast(&[50 * ROW], &[0.5]).unwrap().rows[0][0].clone();
        let ahead = tracker.estimate_at(50 * ROW).unwrap();
        assert_eq!((outlook.mean, outlook.sd), (ahead.mean()[0], ahead.sd(0)));
    }
}
