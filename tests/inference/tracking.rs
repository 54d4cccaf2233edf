//! The tracker's clock.

use motes::filter::Outcome;
use motes::{EquationModel, Tracker};

use crate::support::*;

fn exact(model: &EquationModel, window: f64) -> Tracker<EquationModel> {
    Tracker::unscented(model.clone()).start_time(0).window(window).build().unwrap()
}

#[test]
fn equal_stamps_have_no_motion_between_them() {
    let model = walk(2.0, 5.0, 1.0);
    let mut tracker = exact(&model, 0.0);
    (0..2).for_each(|_| _ = tracker.push_reading(0, &gauge(&model, 1.0)).unwrap());
    assert_near(tracker.estimate().mean()[0], 0.8, 1e-12, "the mean");
    assert_near(tracker.estimate().covariance()[0], 0.4, 1e-12, "the variance");
}

#[test]
fn a_late_reading_is_reordered_or_refused_and_counted() {
    let model = walk(1.0, 1.0, 1.0);
    for (window, outcome, variance, late) in [
        (1.0, Outcome::Fused, 0.625, 0),
        (0.9, Outcome::Late, 0.75, 1),
        (0.0, Outcome::Late, 0.75, 1),
    ] {
        let mut tracker = exact(&model, window);
        tracker.push_reading(2 * SECOND, &gauge(&model, 1.0)).unwrap();
        assert_eq!(tracker.push_reading(SECOND, &gauge(&model, 1.0)).unwrap().outcome, outcome);
        assert_near(tracker.estimate().covariance()[0], variance, 1e-12, "the variance");
        let counts = tracker.counts().next().unwrap();
        assert_eq!((tracker.time(), counts.late, counts.used), (Some(2 * SECOND), late, 2 - late));
    }
}

#[test]
fn missing_data_only_predicts() {
    let model = walk(2.0, 1.0, 1.0);
    let mut tracker = exact(&model, 0.0);
    for (second, value, mean) in
        [(0, Some(0.0), 0.0), (1, None, 0.0), (2, Some(5.0), 3.636364), (3, Some(5.0), 4.5)]
    {
        match value {
            Some(value) => {
                _ = tracker.push_reading(second * SECOND, &gauge(&model, value)).unwrap()
            }
            None => tracker.advance_to(second * SECOND).unwrap(),
        }
        assert_near(tracker.estimate().mean()[0], mean, 1e-6, "the mean");
    }
    assert_near(tracker.log_likelihood(), -8.207414, 1e-6, "the log-likelihood");
}

#[test]
fn nanoseconds_survive_a_distant_origin() {
    let model = build("initial.x: 0 | motion.equations: x = x + dt");
    let mut tracker = Tracker::unscented(model).build().unwrap();
    [0, 50]
        .into_iter()
        .for_each(|later| tracker.advance_to(1_700_000_000_123_456_789 + later).unwrap());
    assert_eq!(tracker.estimate().mean()[0], 5e-8);
}

#[test]
fn a_gap_is_several_fixed_steps() {
    let model = build(
        "initial.x: 1 | initial.sum: 0 | motion.step: 0.5 | motion.equations: x = 2 * x; sum = sum + t",
    );
    let mut tracker = exact(&model, 0.0);
    tracker.advance_to(SECOND / 10).unwrap();
    tracker.advance_to(19 * SECOND / 10).unwrap();
    assert_eq!(tracker.estimate().mean(), [16.0, 5.0]);
    assert!(tracker.advance_to(i64::MAX).is_err());
    // The state overflows part of the way through this gap.
    assert!(tracker.advance_to(1000 * SECOND).is_err());
    assert_eq!(tracker.estimate().mean(), [16.0, 5.0]);
}

const ODOMETER: &str =
    "initial.x: 0 | motion.timing: increment | motion.equations: x = x + row.moved * share
    | sensors.gauge.equations: y ~ normal(x, 1)";

#[test]
fn an_increment_is_split_at_a_reading() {
    let model = build(ODOMETER);
    let mut tracker = exact(&model, 5.0);
    tracker.push_control(4 * SECOND, &model.control(&[("moved", 8.0)]).unwrap()).unwrap();
    let report = tracker.push_reading(SECOND, &gauge(&model, 0.0)).unwrap();
    assert_near(report.residuals()[0].expected, 2.0, 1e-12, "a quarter of the way");
    assert_near(
        tracker.estimate_at(9 * SECOND).unwrap().mean()[0],
        8.0,
        1e-12,
        "all the way, once",
    );
}

#[test]
fn fixed_steps_lose_none_of_an_increment() {
    let model = build(&format!("{ODOMETER} | motion.step: 1"));
    let (mut tracker, moved) = (exact(&model, 5.0), model.control(&[("moved", 8.0)]).unwrap());
    tracker.push_control(2 * SECOND, &moved).unwrap();
    tracker.push_reading(3 * SECOND / 10, &gauge(&model, 0.0)).unwrap();
    assert_near(tracker.estimate().mean()[0], 8.0, 1e-12, "with a reading between steps");
    assert!(tracker.push_control(21 * SECOND / 10, &moved).is_err(), "no step could take this one");
}

#[test]
fn odometry_as_poses_or_increments_retraces_the_arc() {
    let start =
        "initial.x: 0 | initial.y: 0 | initial.heading: 0 | motion.noise.turn: 0 | motion.model:";
    let (poses, increments) =
        (build(&format!("{start} odometry_pose")), build(&format!("{start} odometry")));
    let mut trackers = [exact(&poses, 9.0), exact(&increments, 9.0)];
    for second in 0..4 {
        // The odometer has its own frame, and its heading crosses the seam.
        let heading = 2.5 + 0.4 * second as f64;
        let pose = [
            ("x", 7.0 + 5.0 * heading.sin()),
            ("y", -5.0 * heading.cos()),
            ("heading", motes::math::wrap_angle(heading)),
        ];
        trackers[0].push_control(second * SECOND, &poses.control(&pose).unwrap()).unwrap();
        let arc = increments.control(&[("distance", 2.0), ("turn", 0.4)]).unwrap();
        trackers[1].push_control(second * SECOND, &arc).unwrap();
    }
    for tracker in &mut trackers {
        tracker.advance_to(17 * SECOND / 10).unwrap();
        let arc = [5.0 * 1.2f64.sin(), 5.0 - 5.0 * 1.2f64.cos(), 1.2];
        (0..3).for_each(|index| {
            assert_near(tracker.estimate().mean()[index], arc[index], 1e-9, "the pose")
        });
    }
}

#[test]
fn a_control_describes_the_time_after_or_before_its_stamp() {
    for (timing, distance) in [("held", 2.0), ("preceding", 21.0)] {
        let model = build(&format!(
            "initial.x: 0 | motion.timing: {timing} | motion.equations: x = x + row.speed * dt"
        ));
        let mut tracker = exact(&model, 0.0);
        for (second, speed) in [(1, 1.0), (3, 10.0)] {
            let control = model.control(&[("speed", speed)]).unwrap();
            assert_eq!(
                tracker.push_control(second * SECOND, &control).unwrap().outcome,
                Outcome::Fused
            );
        }
        let late = tracker.push_control(SECOND, &model.control(&[("speed", 99.0)]).unwrap());
        assert_eq!(late.unwrap().outcome, Outcome::Late);
        assert_near(tracker.estimate().mean()[0], distance, 1e-12, timing);
        assert_near(
            tracker.estimate_at(4 * SECOND).unwrap().mean()[0],
            distance + 10.0,
            1e-12,
            timing,
        );
        assert!(tracker.estimate_at(SECOND).is_err());
    }
}

#[test]
fn a_tracker_can_move_to_another_thread() {
    let mut tracker =
        Tracker::builder(Aim::Guided.builder(Walk::normal(1.0, 1.0, 1.0))).build().unwrap();
    let report = std::thread::spawn(move || tracker.push_reading(0, &1.0)).join().unwrap();
    assert_eq!(report.unwrap().outcome, Outcome::Fused);
}

#[test]
fn a_spaced_sensor_waits_until_the_robot_has_moved_or_turned() {
    let model = build(
        "initial.x: 0 | initial.y: 0 | initial.heading: 0 | motion.model: unicycle
         | motion.noise.forward: 0.1 | motion.noise.slip: 0.1 | motion.noise.turn: 0.1
         | sensors.gauge.equations: reading ~ normal(x, 100)
         | sensors.gauge.every.distance: 1 | sensors.gauge.every.turn: 0.5",
    );
    // The first of 13 readings is always used.
    for (speed, turn_rate, used) in [(0.0, 0.0, 1), (0.3, 0.0, 4), (-0.3, 0.0, 4), (0.0, -0.2, 5)] {
        let mut tracker = Tracker::builder(particles(&model, 100)).build().unwrap();
        let control = model.control(&[("speed", speed), ("turn_rate", turn_rate)]).unwrap();
        tracker.push_control(0, &control).unwrap();
        for second in 0..13 {
            tracker.push_reading(second * SECOND, &gauge(&model, 0.0)).unwrap();
        }
        let counts = tracker.counts().next().unwrap();
        assert_eq!((counts.used, counts.skipped), (used, 13 - used), "{speed}, {turn_rate}");
    }
}

#[test]
fn a_false_start_is_forgotten_with_the_heading_that_it_led_to() {
    let model = build(
        "motion.model: unicycle | motion.noise.forward: 0.01 | motion.noise.slip: 0.01 | motion.noise.turn: 0.001
         | sensors.gauge.model: position | sensors.gauge.noise: 0.1",
    );
    for builder in [Tracker::builder(particles(&model, 2000)), Tracker::unscented(model.clone())] {
        let mut tracker = builder.build().unwrap();
        // The first fixes run north from a place 500 m off. The robot really drives east.
        for second in 0..20 {
            let fix = if second < 3 { [0.0, 500.0 + second as f64] } else { [second as f64, 0.0] };
            tracker.push_inputs(second * SECOND, &[("speed", 1.0), ("turn_rate", 0.0)]).unwrap();
            tracker.push_reading(second * SECOND, &model.scan("gauge", &fix).unwrap()).unwrap();
        }
        // Ten fixes give the heading to 0.011.
        assert_near(tracker.estimate().mean()[2], 0.0, TOLERANCE * 0.011, "the heading");
        assert!(
            tracker
                .health()
                .findings
                .iter()
                .all(|finding| finding.kind != motes::track::FindingKind::Lost)
        );
    }
}

#[test]
fn a_bad_first_fix_is_told_from_a_fast_target() {
    let model = build(
        "motion.model: constant_velocity | motion.noise: 0.2 | sensors.gauge.model: position | sensors.gauge.noise: 1",
    );
    for (first, speed, is_bad) in [(-1100.0, 3.0, true), (0.0, 1100.0, false)] {
        let mut tracker =
            Tracker::builder(particles(&model, 100).marginalise(true)).build().unwrap();
        for second in 0..10 {
            let fix = [if second == 0 { first } else { speed * second as f64 }, 0.0];
            tracker.push_reading(second * SECOND, &model.scan("gauge", &fix).unwrap()).unwrap();
        }
        let findings = tracker.health().findings;
        assert_eq!(
            findings.iter().any(|finding| finding.kind == motes::track::FindingKind::Jump),
            is_bad,
            "{findings:?}"
        );
    }
}
