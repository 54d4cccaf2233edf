//! The catalogue's motions against their exact moments.

use crate::support::*;

const COUNT: usize = 40_000;

fn after(settings: &str, control: &[(&str, f64)], steps: &[f64]) -> Vec<Vec<f64>> {
    let model = build(settings);
    let mut filter = particles(&model, COUNT).seed(3).build().unwrap();
    steps.iter().for_each(|&dt| filter.predict(dt, &model.control(control).unwrap()).unwrap());
    states(&filter)
}

/// `means` pairs some components with their means, and `covariance` is of those.
#[track_caller]
fn assert_moments(cloud: &[Vec<f64>], means: &[(usize, f64)], covariance: &[f64], what: &str) {
    let variance = |row: usize| covariance[row * (means.len() + 1)];
    let standard =
        |state: &[f64], row: usize| (state[means[row].0] - means[row].1) / variance(row).sqrt();
    for row in 0..means.len() {
        assert_mean(cloud.iter().map(|state| standard(state, row)), 0.0, 0.01, what);
        for other in 0..=row {
            let exact =
                covariance[row * means.len() + other] / (variance(row) * variance(other)).sqrt();
            let products = cloud.iter().map(|state| standard(state, row) * standard(state, other));
            assert_mean(products, exact, 0.01, &format!("{what}, entry {row}, {other}"));
        }
    }
}

/// Two seconds, whole and in uneven parts.
const SPLITS: [&[f64]; 2] = [&[2.0], &[0.3, 1.2, 0.5]];
/// White noise of strength 1, integrated twice and once over two seconds.
const INTEGRATED: [f64; 4] = [8.0 / 3.0, 2.0, 2.0, 2.0];

#[test]
fn kinematic_motions_have_exact_moments_however_a_step_is_split() {
    for steps in SPLITS {
        let walk = "motion.model: random_walk | motion.dimensions: 3 | motion.noise: 0.5 | motion.noise.z: 2
            | initial.x: 1 | initial.y: 2 | initial.z: 3";
        let covariance = [0.5, 0.0, 0.0, 0.0, 0.5, 0.0, 0.0, 0.0, 8.0];
        assert_moments(
            &after(walk, &[], steps),
            &[(0, 1.0), (1, 2.0), (2, 3.0)],
            &covariance,
            "walk",
        );

        let velocity =
            "motion.model: constant_velocity | motion.noise: 0.5 | initial.x: 1 | initial.y: 2
            | initial.vx: 3 | initial.vy: -1";
        let cloud = after(velocity, &[], steps);
        assert_moments(&cloud, &[(0, 7.0), (2, 3.0)], &INTEGRATED.map(|c| c / 4.0), "velocity");
        assert_moments(&cloud, &[(1, 0.0), (2, 3.0)], &[2.0 / 3.0, 0.0, 0.0, 0.5], "two axes");

        let acceleration =
            "motion.model: constant_acceleration | motion.dimensions: 1 | motion.noise: 0.5
            | initial.x: 1 | initial.vx: 3 | initial.ax: -1";
        let covariance =
            [1.6, 2.0, 4.0 / 3.0, 2.0, 8.0 / 3.0, 2.0, 4.0 / 3.0, 2.0, 2.0].map(|c| c / 4.0);
        let means = [(0, 5.0), (1, 1.0), (2, -1.0)];
        assert_moments(&after(acceleration, &[], steps), &means, &covariance, "acceleration");
    }
}

#[test]
fn turning_motions_have_exact_noise() {
    for steps in SPLITS {
        let turn = "motion.model: coordinated_turn | initial.x: 0 | initial.y: 0 | initial.vx: 3 | initial.vy: 1
            | initial.turn_rate: 0 | motion.noise.velocity: 0.5 | motion.noise.turn_rate:";
        let cloud = after(&format!("{turn} 0"), &[], steps);
        assert_moments(&cloud, &[(1, 2.0), (3, 1.0)], &INTEGRATED.map(|c| c / 4.0), "velocity");
        assert_moments(&after(&format!("{turn} 0.1"), &[], steps), &[(4, 0.0)], &[0.02], "rate");

        let speed =
            "motion.model: turn_rate_speed | initial.x: 0 | initial.y: 0 | initial.heading: 0
            | initial.speed: 3 | motion.noise.speed: 0.5 | initial.turn_rate:";
        let cloud = after(&format!("{speed} 0.2 | motion.noise.turn_rate: 0.1"), &[], steps);
        assert_moments(&cloud, &[(2, 0.4), (4, 0.2)], &INTEGRATED.map(|c| c / 100.0), "heading");
        let straight =
            format!("{speed} 0 | motion.noise.turn_rate: 0 | motion.noise.position: 0.3");
        let covariance = [2.0 / 3.0 + 0.18, 0.5, 0.5, 0.5];
        assert_moments(&after(&straight, &[], steps), &[(0, 6.0), (3, 3.0)], &covariance, "speed");
    }
}

#[test]
fn without_noise_every_turning_motion_follows_the_circle() {
    // Speed 3 and turn rate 0.6, from a heading of 0.5.
    let exact =
        [1.0 + 5.0 * (1.7f64.sin() - 0.5f64.sin()), 2.0 - 5.0 * (1.7f64.cos() - 0.5f64.cos())];
    let wheels = "initial.heading: 0.5 | motion.noise.forward: 0";
    let cases: [(String, &[(&str, f64)]); 6] = [
        (format!("unicycle | {wheels}"), &[("speed", 3.0), ("turn_rate", 0.6)]),
        (
            format!("unicycle | {wheels} | motion.scale: 1.5 | motion.turn_scale: 2 | motion.turn_bias: 0.2"),
            &[("speed", 2.0), ("turn_rate", 0.4)],
        ),
        (format!("differential_drive | {wheels} | motion.wheel_base: 0.5"), &[("left", 2.85), ("right", 3.15)]),
        (format!("bicycle | {wheels} | motion.wheel_base: 2"), &[("speed", 3.0), ("steering", 0.4f64.atan())]),
        (
            "turn_rate_speed | initial.heading: 0.5 | initial.speed: 3 | initial.turn_rate: 0.6
             | motion.noise.speed: 0 | motion.noise.turn_rate: 0".into(),
            &[],
        ),
        (
            "coordinated_turn | initial.vx: 3 * cos(0.5) | initial.vy: 3 * sin(0.5) | initial.turn_rate: 0.6
             | motion.noise.velocity: 0 | motion.noise.turn_rate: 0".into(),
            &[],
        ),
    ];
    for (motion, control) in cases {
        for steps in SPLITS {
            let cloud = after(
                &format!("initial.x: 1 | initial.y: 2 | motion.model: {motion}"),
                control,
                steps,
            );
            (0..2).for_each(|axis| assert_near(cloud[0][axis], exact[axis], 1e-12, &motion));
        }
    }
}

#[test]
fn wheeled_noise_adds_over_time_distance_and_angle() {
    let start = "motion.model: unicycle | initial.x: 0 | initial.y: 0 | initial.heading: 0";
    for steps in SPLITS {
        // So little turning noise leaves the motion linear, far within the Monte Carlo error.
        let straight = format!(
            "{start} | motion.noise.forward: 0.1 | motion.noise_per_metre.forward: 0.2
             | motion.noise.slip: 0.02 | motion.noise.turn: 0.01"
        );
        let cloud = after(&straight, &[("speed", -3.0), ("turn_rate", 0.0)], steps);
        let covariance = [0.26, 0.0, 0.0, 0.0, 8e-4 + 24e-4, -6e-4, 0.0, -6e-4, 2e-4];
        assert_moments(&cloud, &[(0, -6.0), (1, 0.0), (2, 0.0)], &covariance, "reversing");
        let spinning = format!("{start} | motion.noise_per_radian.turn: 0.1");
        let cloud = after(&spinning, &[("speed", 0.0), ("turn_rate", -0.6)], steps);
        assert_moments(&cloud, &[(2, -1.2)], &[0.012], "spinning");
    }
}

#[test]
fn a_linear_motion_samples_a_singular_covariance() {
    let linear = "motion.model: linear | motion.states: [a, b] | motion.step: 1 | initial.a: 1 | initial.b: 2
        | motion.transition: [[1, 0.5], [-2, 3]] | motion.offset: [10, 20] | motion.covariance:";
    let cloud = after(&format!("{linear} [[0.25, 0.5], [0.5, 1]]"), &[], &[1.0]);
    assert_moments(&cloud, &[(0, 12.0), (1, 24.0)], &[0.25, 0.5, 0.5, 1.0], "singular");
    assert!(cloud.iter().all(|state| (state[1] - 2.0 * state[0]).abs() < 1e-9));
    let cloud = after(&format!("{linear} [[2 * dt, -1], [-1, 3]]"), &[], &[1.0]);
    assert_moments(&cloud, &[(0, 12.0), (1, 24.0)], &[2.0, -1.0, -1.0, 3.0], "full");
}

#[test]
fn regimes_follow_their_markov_chain() {
    let base = "motion.model: switching | initial.x: 0 | initial.regime_rest: 1
        | motion.regimes.rest.equations: x = 5 | motion.regimes.run.equations: x = 7";
    let resting = |cloud: Vec<Vec<f64>>| {
        assert!(
            cloud.iter().all(|state| state[..] == [1.0, 0.0, 5.0] || state[..] == [0.0, 1.0, 7.0])
        );
        cloud.iter().map(|state| state[0]).sum::<f64>() / COUNT as f64
    };
    for steps in SPLITS {
        let dwelling =
            format!("{base} | motion.regimes.rest.dwell: 4 | motion.regimes.run.dwell: 1");
        let exact = 0.8 + 0.2 * (-2.5f64).exp();
        assert_share(resting(after(&dwelling, &[], steps)), exact, COUNT, "dwell times");
    }
    let stepping = format!("{base} | motion.step: 1 | motion.transition: [[0.9, 0.1], [0.4, 0.6]]");
    assert_share(resting(after(&stepping, &[], &[1.0; 2])), 0.85, COUNT, "a matrix");
}

#[test]
fn poses_are_not_confused_with_another_regimes_columns() {
    let error = mistake(define(
        "motion.model: switching | initial.x: 0 | initial.y: 0
         | motion.regimes.slide.equations: x = x + row.drift * dt | motion.regimes.slide.dwell: 1
         | motion.regimes.roll.model: odometry_pose | motion.regimes.roll.noise.turn: 0.1
         | motion.regimes.roll.dwell: 1",
    ));
    assert!(error.message.contains("odometry_pose"), "{error:?}");
}
