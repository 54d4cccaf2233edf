//! Many targets: against the filter of one object, and the rules of track keeping.

use motes::filter::KalmanFilter;
use motes::track::{Coverage, Detection, FindingKind, TargetBuilder};
use motes::{
    EquationModel, Generator, Noise, Residuals, StateSpaceModel, Step, TargetTracker, math,
};

use crate::support::*;

const VIEW: [[f64; 2]; 2] = [[-1000.0, 1000.0]; 2];

fn plane(more: &str) -> EquationModel {
    build(&format!(
        "motion.model: constant_velocity | motion.noise: 0.2 | sensors.radar.model: position | sensors.radar.noise: 2 {more}"
    ))
}

fn builder(model: &EquationModel) -> TargetBuilder<EquationModel> {
    TargetTracker::builder(model.clone(), 0.02, 100.0)
        .sensor(Coverage::new(0.9, 2.0).field_of_view(&VIEW))
        .present(1.0)
}

fn push(tracker: &mut TargetTracker<EquationModel>, second: i64, points: &[[f64; 2]]) -> bool {
    let reading = |point: &[f64; 2]| tracker.model().scan("radar", point).unwrap();
    let (like, scan): (_, Vec<_>) =
        (reading(&[0.0; 2]), points.iter().map(reading).map(Detection::new).collect());
    tracker.push_scan(second * SECOND, &like, &scan).unwrap()
}

fn ids<M: motes::Model>(tracker: &TargetTracker<M>) -> Vec<u64> {
    tracker.targets().iter().map(|own| own.id).collect()
}

fn path(second: i64) -> [f64; 2] {
    [3.0 * second as f64, 50.0]
}

#[test]
fn one_target_without_clutter_is_kalmans_filter() {
    let model = plane(
        "| initial.x: normal(0, 3) | initial.y: normal(50, 3) | initial.vx: normal(3, 1) | initial.vy: normal(0, 1)",
    );
    let sure = || {
        TargetTracker::builder(model.clone(), 0.0, 1e9)
            .sensor(Coverage::new(1.0, 0.0).field_of_view(&VIEW))
            .known(&[])
    };
    let (mut gaussian, mut cloud) =
        (sure().build().unwrap(), sure().particles(40_000).build().unwrap());
    let (mut exact, mut generator) =
        (KalmanFilter::unscented(model.clone()).unwrap(), Generator::new(1));
    for second in 0..20 {
        let point = path(second).map(|own| own + 2.0 * generator.normal());
        if second > 0 {
            exact.predict(1.0, &Default::default()).unwrap();
        }
        exact.update(&model.scan("radar", &point).unwrap()).unwrap();
        // Allowing for twenty resamplings, the cloud is worth 2,000 draws. Five standard errors are then 0.11.
        for (tracker, tolerance) in [(&mut gaussian, 1e-6), (&mut cloud, 0.11)] {
            push(tracker, second, &[point]);
            let ([target], exact) = (tracker.targets(), exact.estimate()) else {
                panic!("{:?}", tracker.targets())
            };
            for index in 0..4 {
                let misses = [
                    target.estimate.mean()[index] - exact.mean()[index],
                    target.estimate.sd(index) - exact.sd(index),
                ];
                assert!(
                    misses.iter().all(|miss| miss.abs() < tolerance * exact.sd(index)),
                    "{second}: {misses:?}"
                );
            }
        }
    }
}

#[test]
fn existence_falls_by_bayes_rule_through_empty_scans() {
    let mut tracker = builder(&plane(""))
        .known(&[(0, [0.0, 1.0]), (1, [0.0, 1.0])])
        .occlusion(1e12, 1e-3)
        .tentative(true)
        .build()
        .unwrap();
    let mut exact: f64 = 0.999;
    for second in 0..4 {
        exact *= if second > 0 { (-0.01f64).exp() } else { 1.0 };
        exact = exact * 0.1 / (1.0 - 0.9 * exact);
        push(&mut tracker, second, &[]);
        assert!((tracker.targets()[0].existence / exact - 1.0).abs() < 1e-6);
    }
}

#[test]
fn a_doubtful_detection_is_shared_with_clutter_by_bayes_rule() {
    let coverage = Coverage::new(0.9, 2000.0).field_of_view(&VIEW).duplicates(0.0);
    let builder =
        TargetTracker::builder(plane(""), 0.0, 100.0).sensor(coverage).occlusion(1e12, 1e-3);
    let mut tracker = builder.known(&[(0, [0.0, 1.0]), (1, [0.0, 1.0])]).build().unwrap();
    push(&mut tracker, 0, &[[8.0, 0.0]]);
    let (chance, sd) = (0.999 * 0.9, 5f64.sqrt());
    let (own, clutter) =
        (chance * (normal(8.0, sd) + normal(0.0, sd)).exp(), (1.0 - chance) * 2000.0 / 4e6);
    assert_near(
        tracker.targets()[0].detection.unwrap().1,
        own / (own + clutter),
        1e-6,
        "its probability",
    );
    assert_near(
        tracker.log_likelihood(),
        (own + clutter).ln() - 2000.0,
        1e-6,
        "the log-likelihood",
    );
}

#[test]
fn a_track_outlasts_a_miss_and_an_occlusion_and_its_id_is_not_used_again() {
    let mut tracker = builder(&plane("")).occlusion(100.0, 10.0).build().unwrap();
    for second in 0..200 {
        let is_seen = !matches!(second, 10 | 20..28 | 40..190);
        push(&mut tracker, second, &[path(second)][..usize::from(is_seen)]);
        match second {
            5..=20 | 29..40 => assert_eq!(ids(&tracker), [1], "{second}"),
            70..190 => assert_eq!(ids(&tracker), [0; 0]),
            195.. => assert_eq!(ids(&tracker), [2]),
            _ => {}
        }
    }
}

#[test]
fn an_object_that_is_sometimes_detected_twice_stays_one_track() {
    let (mut tracker, mut generator) = (builder(&plane("")).build().unwrap(), Generator::new(2));
    for second in 0..200 {
        let points = [0, 1].map(|_| path(second).map(|own| own + 2.0 * generator.normal()));
        push(&mut tracker, second, &points[..1 + usize::from(second % 7 == 6)]);
        assert!(second < 5 || ids(&tracker) == [1], "{second}: {:?}", ids(&tracker));
    }
}

#[test]
fn neighbours_neither_merge_nor_swap() {
    let (mut tracker, mut generator) = (builder(&plane("")).build().unwrap(), Generator::new(3));
    for second in 0..150 {
        let points = [0.0, 12.0].map(|offset| {
            [path(second)[0], 50.0 + offset].map(|own| own + 2.0 * generator.normal())
        });
        push(&mut tracker, second, &points);
        if second >= 10 {
            let [first, other] = tracker.targets() else { panic!("{second}") };
            assert_eq!((first.id, other.id), (1, 2));
            assert!((first.estimate.mean()[1] - other.estimate.mean()[1]).abs() > 6.0);
        }
    }
}

#[test]
fn a_late_scan_and_a_checkpoint_change_no_bit() {
    for particles in [None, Some(500)] {
        let make = || {
            particles
                .into_iter()
                .fold(builder(&plane("")).window(3.0), TargetBuilder::particles)
                .build()
                .unwrap()
        };
        let (mut orderly, mut other) = (make(), make());
        let scan = |second: i64| {
            [path(second), [700.0 - 90.0 * second as f64, (second * second * 37 % 900) as f64]]
        };
        (0..14).for_each(|second| assert!(push(&mut orderly, second, &scan(second))));
        for second in [0, 1, 2, 3, 4, 7, 5, 6, 8, 9] {
            assert!(push(&mut other, second, &scan(second)));
        }
        assert!(!push(&mut other, 2, &[]));
        #[cfg(feature = "scenario")]
        {
            let bytes = other.checkpoint().unwrap();
            other = make();
            assert!(other.restore(&bytes[..bytes.len() - 1]).is_err());
            other.restore(&bytes).unwrap();
        }
        (10..14).for_each(|second| assert!(push(&mut other, second, &scan(second))));
        assert_eq!((other.targets(), ids(&other)), (orderly.targets(), vec![1]));
    }
}

#[test]
fn ids_and_scores_decide_between_detections() {
    let model = plane("");
    let reading = |x: f64| model.scan("radar", &[x, 0.0]).unwrap();
    let mut tracker = builder(&model).build().unwrap();
    for second in 0..8 {
        // Their places alone would swap the two at the end.
        let places = if second < 7 { [0.0, 6.0] } else { [5.0, 1.0] };
        let scan = [
            Detection::new(reading(places[0])).id(70),
            Detection::new(reading(places[1])).id(80),
            Detection::new(reading(300.0)).evidence(-15.0),
        ];
        tracker.push_scan(second * SECOND, &reading(0.0), &scan).unwrap();
    }
    let owners: Vec<_> =
        tracker.targets().iter().map(|own| (own.label, own.detection.unwrap().0)).collect();
    assert_eq!(owners, [(Some(70), 0), (Some(80), 1)]);
}

#[test]
fn bearings_alone_give_birth_to_a_target() {
    let sensor = |name: &str, x: f64| {
        format!(
            "sensors.{name}.model: bearing | sensors.{name}.noise: 0.01 | sensors.{name}.station.x: {x} | sensors.{name}.station.y: 0 | sensors.{name}.reach: 1000"
        )
    };
    let model = build(&format!(
        "motion.model: constant_velocity | motion.noise: 0.2 | initial.vx: normal(0, 3) | initial.vy: normal(0, 3) | {} | {}",
        sensor("west", -200.0),
        sensor("east", 200.0)
    ));
    let coverage = || Coverage::new(0.95, 0.1).field_of_view(&[[0.0, std::f64::consts::PI]]);
    let mut tracker = TargetTracker::builder(model.clone(), 0.01, 500.0)
        .sensor(coverage())
        .sensor(coverage())
        .present(1.0)
        .build()
        .unwrap();
    for second in 0..25 {
        for (name, x) in [("west", -200.0), ("east", 200.0)] {
            let reading = model.scan(name, &[400f64.atan2(2.0 * second as f64 - x)]).unwrap();
            tracker
                .push_scan(second * SECOND, &reading, &[Detection::new(reading.clone())])
                .unwrap();
        }
    }
    let [target] = tracker.targets() else { panic!("{:?}", tracker.targets()) };
    for (index, truth) in [48.0, 400.0].into_iter().enumerate() {
        assert!(
            (target.estimate.mean()[index] - truth).abs() < 3.0 * target.estimate.sd(index)
                && target.estimate.sd(index) < 10.0
        );
    }
}

#[test]
fn past_the_most_tracks_the_least_likely_go_and_health_says_so() {
    let (mut tracker, mut generator) =
        (builder(&plane("")).most(8).build().unwrap(), Generator::new(4));
    for second in 0..20 {
        let strays = (0..if second < 5 { 0 } else { 12 })
            .map(|_| [0; 2].map(|_| 2000.0 * generator.uniform() - 1000.0));
        push(&mut tracker, second, &strays.chain([path(second)]).collect::<Vec<_>>());
    }
    assert_eq!(ids(&tracker), [1]);
    assert!(tracker.health().findings.iter().any(|own| own.kind == FindingKind::Capacity));
}

#[test]
fn a_failed_scan_leaves_the_tracks_as_they_were() {
    let mut tracker = builder(&plane("")).build().unwrap();
    (0..6).for_each(|second| assert!(push(&mut tracker, second, &[path(second)])));
    let (before, like) =
        (tracker.targets().to_vec(), tracker.model().scan("radar", &path(6)).unwrap());
    assert!(
        tracker
            .push_scan(6 * SECOND, &like, &[Detection::new(like.clone()).evidence(f64::NAN)])
            .is_err()
    );
    assert_eq!((tracker.targets(), tracker.time()), (&before[..], Some(5 * SECOND)));
}

struct Tone;

impl StateSpaceModel for Tone {
    type State = [f64; 1];
    type Input = ();
    type Observation = f64;

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 1] {
        [500.0 + 200.0 * noise.normal()]
    }

    fn sample_transition(
        &self,
        [pitch]: &[f64; 1],
        step: &Step<()>,
        noise: &mut Noise,
    ) -> [f64; 1] {
        [pitch + math::sqrt(step.dt) * noise.normal()]
    }

    fn observation_log_density(&self, [pitch]: &[f64; 1], heard: &f64) -> f64 {
        math::normal_log_density(*heard, *pitch, 2.0)
    }

    fn residuals(&self, [pitch]: &[f64; 1], heard: &f64, residuals: &mut Residuals) {
        residuals.push(*heard, *pitch, 2.0);
    }
}

#[test]
fn a_model_in_rust_serves_with_gaussians_and_with_particles() {
    for particles in [None, Some(2000)] {
        let builder = TargetTracker::builder(Tone, 0.01, 100.0)
            .sensor(Coverage::new(0.9, 1.0).field_of_view(&[[0.0, 1000.0]]))
            .present(2.0);
        let mut tracker =
            particles.into_iter().fold(builder, TargetBuilder::particles).build().unwrap();
        for second in 0..10 {
            tracker
                .push_scan(
                    second * SECOND,
                    &0.0,
                    &[440.0, 660.0, (second * 371 % 1000) as f64].map(Detection::new),
                )
                .unwrap();
        }
        let mut pitches: Vec<_> =
            tracker.targets().iter().map(|own| own.estimate.mean()[0].round()).collect();
        pitches.sort_by(f64::total_cmp);
        assert_eq!(pitches, [440.0, 660.0]);
    }
}

#[test]
fn a_stray_stamp_is_taken_back() {
    let new = || builder(&plane("")).window(3.0).build().unwrap();
    let (mut sound, mut damaged) = (new(), new());
    for second in 0..40 {
        if second == 20 {
            push(&mut damaged, 1_000_000, &[path(second)]);
        }
        assert!(
            push(&mut sound, second, &[path(second)])
                && push(&mut damaged, second, &[path(second)])
        );
    }
    assert_eq!((damaged.time(), ids(&damaged)), (sound.time(), ids(&sound)));
    assert_eq!(damaged.targets()[0].estimate.mean(), sound.targets()[0].estimate.mean());
    let kinds: Vec<_> = damaged.health().findings.iter().map(|own| own.kind).collect();
    assert!(kinds.contains(&FindingKind::Clock) && !kinds.contains(&FindingKind::Gap));
}

#[test]
fn a_clock_that_is_set_back_is_followed_across_a_checkpoint() {
    let new = || builder(&plane("")).build().unwrap();
    let (mut tracker, mut resumed) = (new(), new());
    (0..20).for_each(|second| assert!(push(&mut tracker, 1000 + second, &[path(second)])));
    let taken = (20..40).filter(|&second| push(&mut tracker, second, &[path(second)])).count();
    assert_eq!((taken, tracker.time(), ids(&tracker)), (15, Some(39 * SECOND), vec![1]));
    resumed.restore(&tracker.checkpoint().unwrap()).unwrap();
    assert!(push(&mut resumed, 40, &[path(40)]));
    assert_eq!(resumed.health().findings[0].kind, FindingKind::Clock);
}
