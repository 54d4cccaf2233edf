//! Resets, estimates of the past, and poses with a full covariance.

use motes::Tracker;
use motes::filter::Outcome;
use motes::nalgebra::{DMatrix, DVector};

use crate::support::*;

#[test]
fn a_past_estimate_is_the_one_that_it_had_then() {
    let model = walk(1.0, 1.0, 1.0);
    let [mut asked, mut plain] =
        [(); 2].map(|()| Tracker::builder(particles(&model, 300)).window(2.0).build().unwrap());
    let mut then = Vec::new();
    for step in 0..60 {
        for tracker in [&mut asked, &mut plain] {
            tracker.push_reading(step * SECOND / 10, &gauge(&model, (step as f64).sin())).unwrap();
        }
        then.push(plain.estimate().clone());
        let past = (step - step % 17).max(0);
        assert_eq!(asked.estimate_at(past * SECOND / 10).unwrap(), &then[past as usize]);
    }
    assert!(bits(&mut asked) == bits(&mut plain));
    assert!(asked.estimate_at(SECOND).is_err());
}

#[test]
fn a_reset_and_a_search_keep_what_was_learnt() {
    let model = build(
        "parameters.scale: normal(1, 0.2) | motion.model: unicycle | motion.scale: scale | motion.noise.forward: 0.01
         | motion.noise.turn: 0.01 | sensors.fix.model: position | sensors.fix.noise: 0.2",
    );
    let count = 4000.0f64;
    let covariance = [4.0, 1.0, 0.1, 1.0, 2.0, 0.0, 0.1, 0.0, 0.04];
    for builder in
        [Tracker::builder(particles(&model, count as usize)), Tracker::unscented(model.clone())]
    {
        let mut tracker = builder.window(1.0).build().unwrap();
        let fix = |x: f64| model.scan("fix", &[x, 0.0]).unwrap();
        for second in 0..30 {
            tracker.push_inputs(second * SECOND, &[("speed", 1.0), ("turn_rate", 0.0)]).unwrap();
            tracker.push_reading(second * SECOND, &fix(1.3 * second as f64)).unwrap();
        }
        let learnt = tracker.estimate().mean()[3];
        assert_near(learnt, 1.3, 0.03, "the scale");
        let before = bits(&mut tracker);
        assert!(
            tracker.reset(&[("x", 0.0)], &[-1.0]).is_err()
                && tracker.reset(&[("z", 0.0)], &[1.0]).is_err()
                && tracker.reset(&[("x", 0.0)], &[f64::INFINITY]).is_err()
        );
        assert!(before == bits(&mut tracker));

        tracker.reset(&[("x", 100.0), ("y", -50.0), ("heading", 3.1)], &covariance).unwrap();
        // At least half of the particles count, and a product of two draws has at most twice their variances' product.
        let (estimate, error) = (tracker.estimate().clone(), TOLERANCE * (4.0 / count).sqrt());
        for row in 0..3 {
            let sd = covariance[4 * row].sqrt();
            assert_near(estimate.mean()[row], [100.0, -50.0, 3.1][row], error * sd, "a mean");
            for column in 0..3 {
                let tolerance = error * sd * covariance[4 * column].sqrt();
                assert_near(
                    estimate.covariance()[4 * row + column],
                    covariance[3 * row + column],
                    tolerance,
                    "a covariance",
                );
            }
        }
        assert_near(estimate.mean()[3], learnt, 1e-9, "the scale after a reset");

        tracker.relocalise().unwrap();
        assert_eq!(
            tracker.push_reading(30 * SECOND, &fix(-900.0)).unwrap().outcome,
            Outcome::Located
        );
        assert_near(tracker.estimate().mean()[0], -900.0, 0.1, "the new place");
        assert_near(tracker.estimate().mean()[3], learnt, 0.01, "the scale after a search");
    }
}

#[test]
fn the_odometry_frame_carries_the_odometry_onto_the_estimate() {
    let model = build(
        "initial.x: 3 | initial.y: 4 | initial.heading: pi / 2 | motion.model: unicycle | motion.noise.turn: 0",
    );
    let mut tracker = Tracker::unscented(model).start_time(0).build().unwrap();
    let frame = tracker.odometry_frame(0, [2.0, 1.0, 0.0]).unwrap();
    (0..3).for_each(|own| {
        assert_near(frame[own], [4.0, 2.0, std::f64::consts::FRAC_PI_2][own], 1e-9, "the frame")
    });
}

#[test]
fn a_pose_with_a_full_covariance_is_a_kalman_update() {
    let planar = "initial.heading: normal(0, 0.01) | motion.equations: x = x";
    let spatial = "states.attitude: rotation | initial.z: normal(0, 0.01) | initial.attitude: rotation(normal(vector(0, 0, 0), 0.01)) | motion.equations: x = x";
    for (rest, places) in [(planar, &[0, 1, 5][..]), (spatial, &[0, 1, 2, 3, 4, 5])] {
        let model = build(&format!(
            "initial.x: normal(0, 0.01) | initial.y: normal(0, 0.01) | {rest} | sensors.eye.model: pose"
        ));
        let size = places.len();
        let root = DMatrix::from_fn(size, size, |row, column| {
            0.005 * ((3 * row + 7 * column * column) as f64).sin()
        });
        let noise = &root * root.transpose() + DMatrix::identity(size, size) * 1e-5;
        let seen = DVector::from_fn(size, |row, _| 0.01 * (2.0 * row as f64).cos());
        let part = |place: usize| places.iter().position(|&own| own == place);
        let value = |name: &str| match name {
            "x" | "y" | "z" => seen[usize::from(name.as_bytes()[0] - b'x')],
            "heading" => seen[2],
            "qw" => 1.0,
            "qx" | "qy" | "qz" => 0.5 * seen[3 + usize::from(name.as_bytes()[1] - b'x')],
            _ => {
                let entry: usize = name["covariance_".len()..].parse().unwrap();
                noise[(part(entry / 6).unwrap(), part(entry % 6).unwrap())]
            }
        };
        let row: Vec<_> = model.reading_columns("eye").unwrap().map(value).collect();
        let mut tracker = Tracker::unscented(model.clone()).build().unwrap();
        tracker.push_reading(0, &model.scan("eye", &row).unwrap()).unwrap();
        let gain = (noise + DMatrix::identity(size, size) * 1e-4).try_inverse().unwrap() * 1e-4;
        let (mean, covariance) = (&gain * seen, (DMatrix::identity(size, size) - gain) * 1e-4);
        // Rotations of a hundredth of a radian are linear to about that share.
        let estimate = tracker.estimate();
        (0..size).for_each(|own| assert_near(estimate.mean()[own], mean[own], 1e-4, "a mean"));
        (0..size * size).for_each(|own| {
            assert_near(estimate.covariance()[own], covariance[own], 1e-6, "a covariance")
        });
    }
}

#[test]
fn a_search_that_could_not_succeed_is_refused() {
    let model = build(
        "initial.x: 0 | initial.y: 0 | initial.heading: 0 | motion.model: unicycle | motion.noise.forward: 0.01
         | sensors.fix.model: position | sensors.fix.noise: 0.2",
    );
    let filter = || particles(&model, 100);
    let error = Tracker::builder(filter()).build().unwrap().relocalise().unwrap_err();
    assert!(error.to_string().contains("`recovery`"), "{error}");
    assert!(Tracker::builder(filter().recovery(3.0)).build().unwrap().relocalise().is_ok());
}

#[test]
fn a_new_mount_is_not_applied_to_earlier_readings() {
    let scenario = motes::Scenario::from_text(
        r#"version = 1
        filter = { method = "unscented", window = 5 }
        initial = { x = "normal(0, 1)", y = "normal(0, 1)", heading = "normal(0, 0.01)" }
        motion = { model = "unicycle", noise.forward = 0.01 }
        sensors.fix = { model = "position", noise = 0.1 }"#,
        "robot.toml",
    );
    let mut robot = scenario.tracker().unwrap();
    for second in 0..4 {
        robot.push("fix", second * SECOND, &[0.0, 0.0], None).unwrap();
    }
    let before = robot.tracker().estimate().mean().to_vec();
    robot.reload(&scenario.set("sensors.fix.mount.x", 1)).unwrap();
    assert_eq!(robot.tracker().estimate().mean(), before);
}
