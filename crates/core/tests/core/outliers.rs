//! Wild readings, an unknown start, and recovery.

use motes_core::filter::{Outcome, Rejuvenation};
use motes_core::math::{clutter_log_density, normal_log_density, student_t_log_density};
use motes_core::{ParticleFilter, SensorInfo};

use crate::support::{PROPOSALS, TOLERANCE, Walk, assert_near, assert_posterior};

fn plain() -> Walk {
    Walk::normal(0.5, 0.25, 0.25)
}

fn robust() -> [Walk; 3] {
    [
        plain().scored(|state, reading| student_t_log_density(reading, state, 0.5, 4.0)),
        plain().scored(|state, reading| {
            clutter_log_density(normal_log_density(reading, state, 0.5), 0.01, 1e-3)
        }),
        Walk { sensor: SensorInfo::new("gated").gate(5.0), ..plain() },
    ]
}

#[test]
fn an_outlier_model_keeps_the_prediction() {
    for aim in PROPOSALS {
        for model in robust() {
            let mut filter = aim.builder(model).build().unwrap();
            let report = filter.step(1.0, &0.0, &5e5).unwrap();
            assert!(report.outlier && !report.collapsed && report.log_likelihood.is_finite());
            let error = (0.75f64 / 2000.0).sqrt();
            assert_near(filter.mean()[0], 0.0, TOLERANCE * error, "mean");
            assert_near(filter.estimate().sd(0), 0.75f64.sqrt(), TOLERANCE * error, "spread");
        }
    }
}

#[test]
fn without_one_the_collapse_is_reported() {
    for aim in PROPOSALS {
        for sensor_sd in [None, Some(0.5)] {
            let builder = || aim.builder(Walk { sensor_sd, ..plain() });
            for (variant, builder) in [
                builder(),
                builder().regularisation(0.3),
                builder().rejuvenation(Rejuvenation::in_noise_space(2)),
            ]
            .into_iter()
            .enumerate()
            {
                let report = builder.build().unwrap().step(1.0, &0.0, &5e5).unwrap();
                assert!(report.collapsed, "{aim:?}, {sensor_sd:?}, variant {variant}: {report:?}");
            }
        }
    }
}

fn unplaced(model: Walk) -> Walk {
    Walk { sensor: model.sensor.clone().locates(), starts_unknown: true, ..model }
}

#[test]
fn an_unknown_start_uses_its_first_reading_once() {
    let run = |seed| {
        let mut filter = ParticleFilter::builder(unplaced(plain())).seed(seed).build().unwrap();
        assert!(!filter.is_located());
        assert_eq!(filter.step(1.0, &0.0, &300.0).unwrap().outcome, Outcome::Located);
        filter.step(2.0, &0.0, &301.0).unwrap();
        filter
    };
    assert_posterior(run, [300.75, 0.1875, normal_log_density(1.0, 0.0, 1.0)], "flat prior");
}

#[test]
fn lone_outliers_do_not_set_off_recovery() {
    for model in robust() {
        let mut filter = ParticleFilter::builder(unplaced(model)).build().unwrap();
        filter.update(&0.0).unwrap();
        for step in 1..=100 {
            let wild = step % 5 == 0;
            let report = filter.step(0.1, &0.0, &if wild { 5e5 } else { 0.0 }).unwrap();
            assert!(report.outcome != Outcome::Recovered && report.outlier == wild, "step {step}");
        }
        assert!(filter.mean()[0].abs() < filter.estimate().sd(0));
    }
}

#[test]
fn a_kidnapped_filter_recovers_when_its_patience_ends() {
    for aim in PROPOSALS {
        for model in robust() {
            let mut filter = aim.builder(unplaced(model)).build().unwrap();
            filter.update(&0.0).unwrap();
            let recovered = (1..10).find(|_| {
                filter.predict(0.1, &0.0).unwrap();
                filter.update(&80.0).unwrap().outcome == Outcome::Recovered
            });
            assert_eq!(recovered, Some(6), "{aim:?}");
            assert_near(filter.time(), 0.6, 1e-12, "time");
            assert_near(filter.mean()[0], 80.0, TOLERANCE * 0.5 / 2000f64.sqrt(), "mean");
        }
    }
}
