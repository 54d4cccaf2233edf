//! Health, on a random walk whose exact filter is the Kalman filter.

use motes::track::{Health, Verdict};
use motes::{EquationModel, Generator, Tracker};

use crate::support::*;

const STEPS: i64 = 1500;
/// The model's standard deviation of a step. That of a reading is 1.
const WANDER: f64 = 0.1;

/// How the truth differs from the model.
#[derive(Clone, Copy)]
struct Truth {
    wander: f64,
    noise: f64,
    jump: f64,
}

const SOUND: Truth = Truth { wander: WANDER, noise: 1.0, jump: 0.0 };

fn judged(truth: Truth, seed: u64, particles: Option<usize>) -> Health {
    let model = walk(1.0, WANDER * WANDER, 1.0);
    let builder = match particles {
        Some(count) => Tracker::builder(crate::support::particles(&model, count).seed(seed)),
        None => Tracker::unscented(model.clone()),
    };
    let mut tracker: Tracker<EquationModel> = builder.start_time(0).window(0.0).build().unwrap();
    let mut generator = Generator::new(seed);
    let mut level = generator.normal();
    for second in 1..=STEPS {
        level += truth.wander * generator.normal();
        level += if second == STEPS - 10 { truth.jump } else { 0.0 };
        let reading = gauge(&model, level + truth.noise * generator.normal());
        tracker.push_reading(second * SECOND, &reading).unwrap();
    }
    tracker.health()
}

#[test]
fn sound_runs_warn_as_seldom_as_the_normal_tail_says() {
    // Only the motion's test is within reach of chance: 2.6 standard errors, on either side.
    // So many runs that none warning would fail too.
    let (runs, chance) = (3000, 0.0093);
    let warned = (0..runs).filter(|seed| judged(SOUND, *seed, None).verdict != Verdict::Ok).count();
    assert_share(warned as f64 / runs as f64, chance, runs as usize, "the share that warn");
}

#[test]
fn each_fault_is_named_by_both_filters() {
    for (truth, verdict, words) in [
        (Truth { wander: 3.0 * WANDER, ..SOUND }, Verdict::Warning, "raise the motion's `noise`"),
        (Truth { wander: 0.0, ..SOUND }, Verdict::Ok, "lower the motion's `noise`"),
        (Truth { noise: 3.0, ..SOUND }, Verdict::Warning, "gauge"),
        (Truth { noise: 1.0 / 3.0, ..SOUND }, Verdict::Warning, "gauge"),
        (Truth { jump: 50.0, ..SOUND }, Verdict::Lost, "gauge's readings have contradicted"),
    ] {
        for particles in [None, Some(1000)] {
            let health = judged(truth, 1, particles);
            assert_eq!(health.verdict, verdict, "{words}: {health:?}");
            let named = health.findings.iter().any(|finding| finding.message.contains(words));
            assert!(named, "{words}: {health:?}");
        }
    }
}

#[test]
fn a_single_collapse_is_a_warning_only_after_a_wild_reading() {
    let model = walk(1.0, 1.0, 0.01);
    for (miss, verdict) in [(5.5, Verdict::Ok), (30.0, Verdict::Warning)] {
        let mut tracker = Tracker::builder(particles(&model, 2000)).start_time(0).build().unwrap();
        for (second, value) in [(1, 0.0), (2, miss)] {
            tracker.push_reading(second * SECOND, &gauge(&model, value)).unwrap();
        }
        let health = tracker.health();
        assert_eq!(health.verdict, verdict, "{health:?}");
        assert!(
            health.findings.iter().any(|finding| finding.message.contains("few particles once"))
        );
    }
}

#[test]
fn a_leap_that_the_motion_allows_is_followed() {
    let model = build(
        "initial.x: normal(0, 1) | motion.step: 1 | motion.equations: x = x + bernoulli(0.002) * normal(0, 10)
         | sensors.gauge.equations: y ~ normal(x, 0.1)",
    );
    let filter = particles(&model, 20_000).marginalise(true);
    let mut tracker = motes::Tracker::builder(filter).build().unwrap();
    for second in 0..=20 {
        tracker
            .push_reading(second * SECOND, &gauge(&model, if second < 20 { 0.0 } else { 10.0 }))
            .unwrap();
    }
    // Only a leap explains the reading, and Kalman's gain is then 100 / 100.01.
    assert_near(tracker.estimate().mean()[0], 9.999, 1e-3, "the level");
    tracker.push_reading(21 * SECOND, &gauge(&model, 9999.0)).unwrap();
    assert_near(tracker.estimate().mean()[0], 9.999, 0.1, "the level after a wild reading");
}

#[test]
fn a_prior_so_wide_that_rounding_takes_over_is_named() {
    for (variance, is_named) in [(1e12, true), (1e6, false)] {
        let model = walk(variance, 1.0, 1e-6);
        let mut tracker = motes::Tracker::unscented(model.clone()).build().unwrap();
        tracker.push_reading(0, &gauge(&model, 1.0)).unwrap();
        assert_eq!(
            tracker.health().findings.iter().any(|own| own.message.contains("rounding")),
            is_named
        );
    }
}
