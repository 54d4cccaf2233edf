//! Curves and grids that equations call.

use motes::equations::Outside;
use motes::{Error, Generator, Lookup, Tracker};

use crate::support::*;

/// Calls a table with a constant and with a state, which have to agree.
fn call(table: &Lookup, at: &[f64]) -> Option<f64> {
    let arguments = |shift: &str| {
        at.iter().map(|value| format!("{value:e}{shift}")).collect::<Vec<_>>().join(", ")
    };
    let [fixed, varying] = ["", " + zero"].map(|shift| {
        let text = format!("initial.zero: 0 | initial.v: 0 | motion.step: 1 | motion.equations: v = f({})", arguments(shift));
        let model = define(&text).table("f", table.clone()).build();
        let value = model.and_then(|model| {
            let mut filter = particles(&model, 20).build()?;
            filter.predict(1.0, &model.control(&[])?).map(|()| states(&filter)[19][1])
        });
        assert!(!matches!(&value, Err(error) if !matches!(error, Error::Model(error) if error.span.is_some())), "{value:?}");
        value.ok()
    });
    assert_eq!(fixed, varying);
    fixed
}

#[test]
fn a_curve_is_joined_or_stepped_and_says_what_lies_outside() {
    let curve =
        Lookup::curve(vec![0.0, 1.0, 3.0, 4.0, 6.0], vec![10.0, 20.0, 0.0, f64::NAN, 8.0]).unwrap();
    let points = [-1.0, 0.25, 2.0, 3.0, 3.5, 6.0, 7.0, 9.0];
    let none = f64::NAN;
    for (table, exact) in [
        (curve.clone(), [none, 12.5, 10.0, 0.0, none, 8.0, none, none]),
        (curve.clone().stepped(), [none, 10.0, 20.0, 0.0, 0.0, 8.0, 8.0, none]),
        (curve.clone().outside(Outside::Hold), [10.0, 12.5, 10.0, 0.0, none, 8.0, 8.0, 8.0]),
        (curve.outside(Outside::Value(-1.0)), [-1.0, 12.5, 10.0, 0.0, -1.0, 8.0, -1.0, -1.0]),
    ] {
        assert_eq!(
            points.map(|x| call(&table, &[x])),
            exact.map(|value| Some(value).filter(|value| !value.is_nan()))
        );
    }
}

#[test]
fn a_step_begins_at_its_time_despite_rounding() {
    let times: Vec<_> = (0..50).map(|step| f64::from(step) / 10.0).collect();
    let table = Lookup::curve(times, (0..50).map(f64::from).collect()).unwrap().stepped();
    let model =
        define("initial.sum: 0 | motion.step: 0.1 | motion.equations: sum = sum + f(t - dt)");
    let mut tracker = Tracker::builder(particles(&model.table("f", table).build().unwrap(), 9))
        .start_time(0)
        .build()
        .unwrap();
    tracker.advance_to(5 * SECOND).unwrap();
    assert_near(tracker.estimate().mean()[0], 1225.0, 1e-9, "the sum");
}

#[test]
fn a_grid_is_exact_for_a_bilinear_surface() {
    let (surface, mut generator) =
        (|x: f64, y: f64| 3.0 + x - 2.0 * y + 0.5 * x * y, Generator::new(1));
    for (x, y) in
        [(vec![0.0, 2.0, 4.0], vec![-1.0, 1.0]), (vec![0.0, 0.1, 3.0, 4.0], vec![-1.0, 0.7, 1.0])]
    {
        let values = y.iter().flat_map(|&y| x.iter().map(move |&x| surface(x, y))).collect();
        let grid = Lookup::grid(x, y, values).unwrap();
        for _ in 0..30 {
            let [x, y] = [4.0 * generator.uniform(), 2.0 * generator.uniform() - 1.0];
            assert_near(call(&grid, &[x, y]).unwrap(), surface(x, y), 1e-12, "the height");
        }
        assert_eq!(call(&grid, &[1.0, 1.1]), None);
    }
}

#[test]
fn a_particle_off_an_excluding_table_gets_no_weight() {
    let flat = Lookup::curve(vec![0.0, 1.0], vec![5.0, 5.0]).unwrap().outside(Outside::Exclude);
    let model = define(
        "initial.x: uniform(-1, 3) | motion.equations: x = x | sensors.gauge.equations: y ~ normal(f(x), 1)",
    );
    let model = model.table("f", flat).build().unwrap();
    let report = particles(&model, 40_000).build().unwrap().update(&gauge(&model, 5.0)).unwrap();
    assert_share(
        (report.log_likelihood - normal(0.0, 1.0)).exp(),
        0.25,
        40_000,
        "the share inside",
    );
}

#[test]
fn a_checkpoint_is_bound_to_the_tables_values() {
    let tracker = |last: f64| {
        let table = Lookup::curve(vec![0.0, 1.0], vec![0.0, last]).unwrap();
        let model = define("initial.x: 0 | motion.equations: x = f(x)").table("f", table);
        Tracker::builder(particles(&model.build().unwrap(), 9)).build().unwrap()
    };
    let saved = tracker(1.0).checkpoint().unwrap();
    assert!(tracker(1.0).restore(&saved).is_ok() && tracker(2.0).restore(&saved).is_err());
}
