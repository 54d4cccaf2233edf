//! Once built, filters and trackers do not allocate.
#![cfg(feature = "scenario")]
// Counting allocations takes a global allocator, whose trait is unsafe.
#![allow(unsafe_code)]

#[allow(dead_code)] // Only part of it is needed here.
#[path = "../crates/core/tests/core/support.rs"]
mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use common::{Aim, PROPOSALS, RESAMPLERS, Walk};
use motes::filter::{AdaptiveSize, Outcome, Rejuvenation};
use motes::{EquationModel, FilterBuilder, Model, Scenario, Tracker};

thread_local! {
    /// For each thread, so that tests can run side by side.
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations(work: impl FnOnce()) -> u64 {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

const TICK: i64 = 100_000_000;

/// Every proposal with each way of renewing the cloud.
fn variants<M: Model>(model: impl Fn() -> M) -> Vec<(String, FilterBuilder<M>)> {
    let variant = |aim: Aim, index: usize| {
        let filter = aim.builder(model()).particles(300).resampler(RESAMPLERS[index]);
        let filter = match index {
            0 => filter,
            1 => filter.rejuvenation(Rejuvenation::in_noise_space(3)),
            2 => filter.regularisation(0.3),
            _ => filter.adaptive_size(AdaptiveSize::new(20, [(0, 0.5)])),
        };
        (format!("{aim:?}, variant {index}"), filter)
    };
    PROPOSALS
        .into_iter()
        .flat_map(|aim| (0..4).map(move |index| (aim, index)))
        .map(|(aim, index)| variant(aim, index))
        .collect()
}

fn drive<M: Model>(tracker: &mut Tracker<M>, control: &M::Input, readings: &[M::Observation]) {
    for (tick, reading) in (1..60).zip(readings.iter().cycle()) {
        tracker.push_control(tick * TICK, control).unwrap();
        let late = (tick - tick % 4).max(1) * TICK - 7;
        assert_ne!(tracker.push_reading(late, reading).unwrap().outcome, Outcome::Late);
        tracker.estimate();
        tracker.estimate_at((tick + 2) * TICK).unwrap();
    }
}

fn check<M: Model<Input: Default>>(
    model: impl Fn() -> M,
    control: &M::Input,
    readings: &[M::Observation],
) {
    for (name, builder) in variants(&model) {
        let mut filter = builder.build().unwrap();
        let count = allocations(|| {
            for reading in readings.iter().cycle().take(12) {
                filter.predict(0.5, control).unwrap();
                filter.update(reading).unwrap();
                filter.step(0.2, control, reading).unwrap();
                filter.resample().unwrap();
                filter.estimate();
            }
        });
        assert_eq!(count, 0, "a filter: {name}");
    }
    for (name, builder) in variants(&model) {
        let mut tracker =
            Tracker::builder(builder).start_time(0).window(1.0).capacity(32).build().unwrap();
        assert_eq!(allocations(|| drive(&mut tracker, control, readings)), 0, "a tracker: {name}");
    }
}

fn robot() -> EquationModel {
    let settings = [
        ("initial.x", "normal(0, 1)"),
        ("initial.y", "normal(0, 1)"),
        ("initial.heading", "normal(0, 0.1)"),
        ("motion.model", "odometry"),
        ("motion.noise.forward", "0.3"),
        ("motion.noise.turn", "0.1"),
        ("sensors.wall.equations", "offset ~ normal(y, 0.2)"),
        ("sensors.fix.model", "gps"),
        ("sensors.radar.model", "position"),
        ("sensors.radar.noise", "0.5"),
        ("sensors.radar.association.detection", "0.9"),
        ("sensors.radar.association.clutter_density", "0.01"),
    ];
    settings
        .iter()
        .fold(EquationModel::builder(), |all, (key, value)| all.set(key, value))
        .build()
        .unwrap()
}

#[test]
fn marginalised_quasi_random_and_extended_trackers_do_not_allocate() {
    let model = EquationModel::builder()
        .set("initial.x", "normal(0, 1)")
        .set("initial.v", "normal(0, 1)")
        .set("motion.equations", "x = normal(x + v * dt, sqrt(dt))")
        .set("sensors.gauge.equations", "y ~ normal(sin(x) + v, 1)");
    let model = model.build().unwrap();
    let filter = || motes::ParticleFilter::builder(model.clone()).particles(600).marginalise(true);
    let (control, reading) = (model.control(&[]).unwrap(), model.scan("gauge", &[0.5]).unwrap());
    for builder in [
        Tracker::builder(filter()),
        Tracker::builder(filter().quasi(true)),
        Tracker::extended(model.clone()),
    ] {
        let mut tracker = builder.start_time(0).window(1.0).capacity(32).build().unwrap();
        assert_eq!(
            allocations(|| drive(&mut tracker, &control, std::slice::from_ref(&reading))),
            0
        );
    }
}

#[test]
fn the_counter_sees_an_allocation() {
    assert_eq!(allocations(|| drop(std::hint::black_box(Box::new(1)))), 1);
}

#[test]
fn a_rust_model_does_not_allocate() {
    check(|| Walk::normal(1.0, 1.0, 0.1), &0.01, &[0.3, -0.5, 1.0]);
}

#[test]
fn an_equation_model_does_not_allocate() {
    let model = robot();
    let control = model.control(&[("distance", 0.01), ("turn", 0.0)]).unwrap();
    let scans: [(&str, &[f64]); 4] =
        [("wall", &[0.1]), ("fix", &[0.3, 0.4, 0.4]), ("radar", &[]), ("radar", &[0.2; 40])];
    let readings = scans.map(|(sensor, values)| model.scan(sensor, values).unwrap());
    check(|| model.clone(), &control, &readings);

    let build = || Tracker::unscented(model.clone()).start_time(0).window(1.0).build().unwrap();
    let (mut fresh, mut resumed) = (build(), build());
    resumed.restore(&fresh.checkpoint().unwrap()).unwrap();
    for tracker in [&mut fresh, &mut resumed] {
        assert_eq!(allocations(|| drive(tracker, &control, &readings[..2])), 0, "unscented");
    }
}

#[test]
fn a_scenario_tracker_does_not_allocate() {
    let mut robot = Scenario::open("scenarios/rover.toml").unwrap().tracker().unwrap();
    let count = allocations(|| {
        for tick in 1..100 {
            let (time, drift) = (tick * TICK, tick as f64 * 1e-7);
            robot.push("motion", time, &[0.1, 0.0], None).unwrap();
            // The jump makes the filter lose its way and recover.
            let latitude = if tick < 50 { 48.137 } else { 48.139 } + drift;
            robot.push("gps", time + 5, &[latitude, 11.575], None).unwrap();
            robot.push("beacons", time - TICK / 2, &[41.2 + drift], Some("A")).unwrap();
            robot.tracker().estimate();
        }
    });
    assert_eq!(count, 0);
    assert!(robot.tracker().counts().all(|counts| counts.used > 0));
}

#[test]
fn memory_is_flat_over_ten_million_steps() {
    let filter = Aim::Unset.builder(Walk::normal(1.0, 1.0, 1.0)).particles(2);
    let mut tracker = Tracker::builder(filter).window(100.0).build().unwrap();
    let count = allocations(|| {
        for tick in 0..10_000_000 {
            if tick % 50 == 0 {
                tracker.push_reading(tick * TICK, &0.0).unwrap();
            } else {
                tracker.advance_to(tick * TICK).unwrap();
            }
        }
    });
    assert_eq!(count, 0);
    // Two particles now and then take a reading for a wild one.
    assert!(tracker.counts().next().unwrap().used > 199_900);
}
