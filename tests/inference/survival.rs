//! The faults of a working day: silences, pauses, clocks and odometers that start again.

use motes::filter::Outcome;
use motes::track::{FindingKind, Verdict};
use motes::{EquationModel, Tracker};

use crate::support::*;

const PLACED: &str =
    "initial.x: 0 | initial.y: 0 | initial.heading: 0 | motion.noise.forward: 0.01 | motion.model:";

fn both(model: &EquationModel) -> [motes::TrackerBuilder<EquationModel>; 2] {
    [Tracker::builder(particles(model, 500)), Tracker::unscented(model.clone())]
}

fn finds(tracker: &Tracker<EquationModel>, kind: FindingKind) -> bool {
    tracker.health().findings.iter().any(|finding| finding.kind == kind)
}

#[test]
fn one_speed_is_not_held_for_a_minute() {
    for builder in both(&build(&format!("{PLACED} unicycle"))) {
        let mut tracker = builder.build().unwrap();
        tracker.push_inputs(0, &[("speed", 1.0), ("turn_rate", 0.0)]).unwrap();
        (1..=60).for_each(|second| tracker.advance_to(second * SECOND).unwrap());
        // It may have stopped at once, or have driven on.
        let (mean, sd) = (tracker.estimate().mean()[0], tracker.estimate().sd(0));
        assert!(mean < 25.0 && mean - 3.0 * sd < 0.0 && mean + 3.0 * sd > 60.0, "{mean} ± {sd}");
        assert!(finds(&tracker, FindingKind::Gap) && tracker.health().verdict != Verdict::Ok);
    }
}

#[test]
fn a_pause_is_told_from_corrupt_stamps() {
    let model = walk(1.0, 1.0, 1.0);
    for builder in both(&model) {
        let mut tracker = builder.max_gap(5.0).build().unwrap();
        let mut takes =
            |second: i64| tracker.push_reading(second * SECOND, &gauge(&model, 0.0)).is_ok();
        assert_eq!(
            [0, 9000, 1, 9001, 2, 9002, 3].map(&mut takes),
            [true, false, true, false, true, false, true]
        );
        assert_eq!([100, 101, 102, 103].map(&mut takes), [false, false, true, true]);
    }
}

#[test]
fn a_clock_that_is_set_back_is_followed() {
    let model = walk(1.0, 1.0, 0.01);
    for builder in both(&model) {
        let mut tracker = builder.window(1.0).build().unwrap();
        let mut outcomes = Vec::new();
        for step in 0..100 {
            let time = if step < 50 { 3600 * SECOND } else { 0 } + step * SECOND / 10;
            outcomes.push(
                tracker.push_reading(time, &gauge(&model, 0.02 * step as f64)).unwrap().outcome,
            );
        }
        assert!(
            outcomes[50] == Outcome::Late
                && outcomes[62..].iter().all(|own| *own == Outcome::Fused)
        );
        assert_eq!(tracker.time(), Some(99 * SECOND / 10));
        assert_near(tracker.estimate_at(10 * SECOND).unwrap().mean()[0], 1.98, 0.1, "the level");
        assert!(finds(&tracker, FindingKind::Clock));
    }
}

#[test]
fn an_odometer_that_restarts_does_not_move_the_robot() {
    let model = build(&format!("{PLACED} odometry_pose"));
    for builder in both(&model) {
        let mut tracker = builder.window(1.0).build().unwrap();
        for step in 0..=250 {
            let pose = [("x", 0.1 * (step % 200) as f64), ("y", 0.0), ("heading", 0.0)];
            tracker.push_control(step * SECOND / 10, &model.control(&pose).unwrap()).unwrap();
        }
        assert_near(tracker.estimate().mean()[0], 25.0, 0.3, "the distance");
        assert!(finds(&tracker, FindingKind::Jump));
    }
}

#[test]
fn it_is_lost_until_the_first_fix_and_a_bad_variance_is_blamed_on_its_reading() {
    let model = build(
        "motion.model: random_walk | motion.noise: 1 | sensors.fix.model: position | sensors.fix.noise: sqrt(row.variance)",
    );
    let sound = model.reading("fix", &[("x", 1.0), ("y", 2.0), ("variance", 7.0)]).unwrap();
    let fix = |variance| {
        let mut reading = sound.clone();
        reading
            .values_mut()
            .iter_mut()
            .filter(|value| **value == 7.0)
            .for_each(|value| *value = variance);
        reading
    };
    for builder in both(&model) {
        let mut tracker = builder.build().unwrap();
        assert!(tracker.is_lost());
        for (second, variance) in (0..).zip([0.0, -1.0, 1.0, 0.0, -1.0]) {
            let error = tracker
                .push_reading(second * SECOND, &fix(variance))
                .err()
                .map(|error| error.to_string());
            assert_eq!(error.is_some(), variance <= 0.0, "at {second} s");
            assert!(
                error.iter().all(|text| text.contains("fix") && !text.contains("particle")),
                "{error:?}"
            );
            assert_eq!(tracker.is_lost(), second < 2);
        }
    }
}

#[test]
fn a_speed_that_was_sent_once_holds_while_fixes_bear_it_out() {
    let model =
        build(&format!("{PLACED} unicycle | sensors.fix.model: position | sensors.fix.noise: 1"));
    for builder in both(&model) {
        let mut tracker = builder.build().unwrap();
        tracker.push_inputs(0, &[("speed", 1.0), ("turn_rate", 0.0)]).unwrap();
        for second in 1..=100 {
            tracker
                .push_reading(second * SECOND, &model.scan("fix", &[second as f64, 0.0]).unwrap())
                .unwrap();
        }
        assert_near(tracker.estimate().mean()[0], 100.0, 0.5, "the distance");
        assert!(tracker.estimate().sd(0) < 0.1 && !finds(&tracker, FindingKind::Gap));
    }
}

#[test]
fn a_set_back_within_the_window_is_told_from_late_controls() {
    let model = build(&format!("{PLACED} unicycle"));
    let set_back: Vec<i64> = (0..50).chain(40..90).collect();
    let held_up = (0..40).chain([50]).chain(40..50).chain(51..90).collect();
    for (steps, is_named) in [(set_back, true), (held_up, false)] {
        let mut tracker = Tracker::unscented(model.clone()).window(2.0).build().unwrap();
        for (count, step) in steps.into_iter().enumerate() {
            let inputs = [("speed", 1.0 + 1e-3 * count as f64), ("turn_rate", 0.0)];
            tracker.push_inputs(step * SECOND / 10, &inputs).unwrap();
        }
        let findings = tracker.health().findings;
        assert_eq!(findings.iter().any(|own| own.message.contains("ran back")), is_named);
    }
}

#[test]
fn the_backlog_of_a_stalled_link_is_no_clock_that_was_set_back() {
    let model =
        build(&format!("{PLACED} unicycle | sensors.fix.model: position | sensors.fix.noise: 1"));
    for builder in both(&model) {
        let mut tracker = builder.window(1.0).build().unwrap();
        for step in 0..=300 {
            tracker.push_inputs(step * SECOND / 10, &[("speed", 1.0), ("turn_rate", 0.0)]).unwrap();
        }
        for step in 0..300 {
            let fix = model.scan("fix", &[0.1 * step as f64, 0.0]).unwrap();
            tracker.push_reading(step * SECOND / 10, &fix).unwrap();
        }
        assert_eq!(tracker.time(), Some(30 * SECOND));
        assert!(finds(&tracker, FindingKind::Late));
        assert!(tracker.health().findings.iter().all(|own| !own.message.contains("set back")));
    }
}

#[test]
fn a_parked_robot_whose_cloud_wears_down_is_told_of_every() {
    for (more, is_worn) in [("", true), ("| sensors.fix.every.distance: 0.2", false)] {
        let model = build(&format!(
            "initial.x: normal(0, 1) | initial.y: normal(0, 1) | initial.heading: normal(0, 0.1)
             | motion.model: odometry | motion.noise_per_metre.forward: 0.05
             | sensors.fix.model: position | sensors.fix.noise: 1 {more}"
        ));
        let filter = particles(&model, 300).regularisation(0.0);
        let mut tracker = Tracker::builder(filter).build().unwrap();
        let still = model.control(&[("distance", 0.0), ("turn", 0.0)]).unwrap();
        for step in 0..2000 {
            let fix = model.scan("fix", &[(step as f64).sin(), (step as f64).cos()]).unwrap();
            tracker.push_control(step * SECOND / 10, &still).unwrap();
            tracker.push_reading(step * SECOND / 10, &fix).unwrap();
        }
        let findings = tracker.health().findings;
        assert_eq!(findings.iter().any(|own| own.remedy.contains("`every`")), is_worn);
    }
}
