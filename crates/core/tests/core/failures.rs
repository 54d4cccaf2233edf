//! Bad input gives a typed outcome, and leaves the filter as it was.

use motes_core::filter::{Outcome, Rejuvenation};
use motes_core::math::uniform_log_density;
use motes_core::resample::Resampler;
use motes_core::sampling::RandomWalk;
use motes_core::{Error, Kind, ParticleFilter};

use crate::linear::Linear;
use crate::support::{Aim, PROPOSALS, Walk, assert_posterior, fingerprint};

#[test]
fn a_bad_score_names_its_particle() {
    for bad in [f64::NAN, f64::INFINITY] {
        let mut filter = Walk::tabulated(&[[0.0, bad, 0.0, 0.0]]).build().unwrap();
        assert!(matches!(filter.update(&0.0), Err(Error::InvalidScore { particle: 1, .. })));
        // Also among particles without weight, in a later block.
        let scores =
            std::array::from_fn(|index| if index == 290 { bad } else { f64::NEG_INFINITY });
        let mut filter = Walk::tabulated::<300>(&[scores]).build().unwrap();
        assert!(matches!(filter.update(&0.0), Err(Error::InvalidScore { particle: 290, .. })));
    }
}

#[test]
fn no_proposal_hides_a_nan_score() {
    for aim in PROPOSALS {
        let model = Walk::normal(1.0, 1.0, 1.0).scored(|state, _| (2.0 - state).ln());
        let outcome = aim.builder(model).build().unwrap().step(1.0, &0.0, &0.0);
        assert!(matches!(outcome, Err(Error::InvalidScore { .. })), "{aim:?}");
    }
}

fn bounded() -> Walk {
    Walk { sensor_sd: None, ..Walk::normal(0.03, 0.01, 1.0) }
        .scored(|state, reading| uniform_log_density(reading, state - 1.0, state + 1.0))
}

#[test]
fn some_likelihoods_may_be_zero() {
    // N(0, 0.2²) cut off below -0.1.
    let (mass, hazard) = (0.691462461274013f64, 0.509160433837033);
    let exact = [0.2 * hazard, 0.04 * (1.0 - 0.5 * hazard - hazard * hazard), (0.5 * mass).ln()];
    for aim in PROPOSALS {
        let run = |seed| {
            let builder = aim.builder(bounded()).seed(seed).resample_below(1.0);
            let mut filter = builder.rejuvenation(Rejuvenation::in_noise_space(2)).build().unwrap();
            filter.step(1.0, &0.0, &0.9).unwrap();
            filter
        };
        assert_posterior(run, exact, &format!("{aim:?}"));
    }
}

#[test]
fn an_impossible_reading_is_skipped() {
    for aim in PROPOSALS {
        let [mut filter, mut twin] = [(); 2].map(|()| aim.builder(bounded()).build().unwrap());
        let report = filter.step(1.0, &0.0, &100.0).unwrap();
        assert_eq!(
            (report.outcome, report.log_likelihood),
            (Outcome::Impossible, f64::NEG_INFINITY)
        );
        twin.predict(1.0, &0.0).unwrap();
        assert_eq!((filter.time(), filter.log_likelihood()), (1.0, f64::NEG_INFINITY));
        assert_eq!(filter.estimate(), twin.estimate());
        assert_eq!(filter.step(1.0, &0.0, &0.9), twin.step(1.0, &0.0, &0.9));
    }
}

/// Makes the failing calls between all others, and compares with a filter that was spared them.
fn assert_unharmed(fail: impl Fn(&mut ParticleFilter<Walk>)) {
    let moves = [Rejuvenation::in_noise_space(2), Rejuvenation::with_move(RandomWalk)];
    for aim in PROPOSALS {
        for moves in [None, Some(&moves[0]), Some(&moves[1])] {
            let [mut filter, mut twin] = [(); 2].map(|()| {
                let builder = aim.builder(Walk::normal(2.0, 0.5, 0.1)).particles(600);
                moves
                    .into_iter()
                    .cloned()
                    .fold(builder, |builder, moves| builder.rejuvenation(moves))
                    .build()
                    .unwrap()
            });
            for reading in [0.5, 1.2, 0.1, -0.4, 0.3] {
                fail(&mut filter);
                assert!(fingerprint(&filter) == fingerprint(&twin), "{aim:?}, after an update");
                assert_eq!(filter.predict(0.7, &0.1), twin.predict(0.7, &0.1));
                fail(&mut filter);
                assert!(fingerprint(&filter) == fingerprint(&twin), "{aim:?}, after a prediction");
                assert_eq!(filter.update(&reading), twin.update(&reading), "{aim:?}");
            }
        }
    }
}

#[test]
fn a_bad_step_or_reading_changes_nothing() {
    assert_unharmed(|filter| {
        for dt in [-1.0, f64::NAN, f64::INFINITY] {
            assert!(matches!(filter.predict(dt, &0.0), Err(Error::InvalidStep(_))));
            assert!(matches!(filter.step(dt, &0.0, &0.0), Err(Error::InvalidStep(_))));
        }
        assert!(matches!(filter.update(&f64::NAN), Err(Error::InvalidScore { .. })));
        assert!(matches!(filter.step(1.0, &0.0, &f64::NAN), Err(Error::InvalidScore { .. })));
        assert!(matches!(filter.step(1.0, &f64::NAN, &0.0), Err(Error::InvalidState { .. })));
    });
}

#[test]
fn a_prediction_that_fails_changes_nothing() {
    assert_unharmed(|filter| {
        assert!(matches!(filter.predict(1.0, &f64::INFINITY), Err(Error::InvalidState { .. })));
    });
}

#[test]
fn a_heading_must_be_finite_but_may_be_huge() {
    let model = Walk { kind: Kind::Angle, ..Walk::normal(1.0, 1.0, 1.0) };
    let mut filter = ParticleFilter::builder(model).build().unwrap();
    for turn in [f64::INFINITY, f64::NAN] {
        assert!(matches!(filter.predict(1.0, &turn), Err(Error::InvalidState { .. })));
    }
    filter.predict(1.0, &1e18).unwrap();
    assert!(filter.mean()[0].abs() <= std::f64::consts::PI);
}

#[test]
fn a_move_of_the_state_refuses_singular_noise() {
    let builder = ParticleFilter::builder(Linear::singular());
    let mut filter = builder.rejuvenation(Rejuvenation::with_move(RandomWalk)).build().unwrap();
    assert!(matches!(filter.step(1.0, &0.0, &[0.0; 2]), Err(Error::Unsupported(_))));
}

struct OutOfRange;

impl Resampler for OutOfRange {
    fn resample(&self, weights: &[f64], _: &mut dyn FnMut() -> f64, ancestors: &mut [u32]) {
        ancestors.fill(weights.len() as u32);
    }
}

#[test]
fn a_faulty_resampler_is_reported_and_costs_no_evidence() {
    let run = |seed| {
        let builder = Aim::Unset.builder(Walk::normal(4.0, 1.0, 0.01)).particles(5000).seed(seed);
        let mut filter = builder.resampler(OutOfRange).regularisation(0.3).build().unwrap();
        // Sharp enough to be tempered, which needs the resampler halfway.
        filter.update(&1.0).unwrap();
        let before = fingerprint(&filter);
        assert!(filter.resample().is_err() && filter.predict(1.0, &0.0).is_err());
        assert!(fingerprint(&filter) == before);
        filter
    };
    let log_likelihood = motes_core::math::normal_log_density(1.0, 0.0, 4.01f64.sqrt());
    assert_posterior(run, [4.0 / 4.01, 0.04 / 4.01, log_likelihood], "without resampling");
}

#[test]
fn settings_out_of_range_are_refused() {
    let builder = || ParticleFilter::builder(Walk::normal(1.0, 1.0, 1.0));
    for builder in [
        builder().particles(0),
        builder().resample_below(f64::NAN),
        builder().regularisation(1.5),
        builder().recovery(1.0),
        builder().rejuvenation(Rejuvenation::in_noise_space(0)),
        builder().adaptive_size(motes_core::filter::AdaptiveSize::new(10, [(1, 0.1)])),
    ] {
        assert!(matches!(builder.build(), Err(Error::InvalidArgument { .. })));
    }
}
