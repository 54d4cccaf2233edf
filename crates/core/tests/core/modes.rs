//! Clouds with several hypotheses: finding them, and keeping them through regularisation.

use std::f64::consts::PI;

use motes_core::filter::FilterBuilder;
use motes_core::math::{normal_log_density, wrap_angle};
use motes_core::{Component, Kind, Noise, ParticleFilter, State, StateSpaceModel, Step};

use crate::support::{TOLERANCE, Walk, assert_mean, assert_near, assert_share, weight_rounding};

const PARTICLES: usize = 4000;

/// Each part is a weight, a mean and a standard deviation.
fn mixture(kind: Kind, parts: &'static [[f64; 3]]) -> FilterBuilder<Walk> {
    let model = Walk { kind, ..Walk::normal(1.0, 0.0, 1.0) }.starting(move |noise| {
        let (normal, mut pick) = (noise.normal(), noise.uniform());
        let reached = |part: &&[f64; 3]| {
            pick -= part[0];
            pick < 0.0
        };
        let [_, mean, sd] = parts.iter().find(reached).unwrap_or(&parts[0]);
        mean + sd * normal
    });
    ParticleFilter::builder(model).particles(PARTICLES)
}

/// `draws` counts the independent samplings that the cloud has been through.
fn assert_modes(filter: &ParticleFilter<Walk>, parts: &[[f64; 3]], draws: usize) {
    let modes = filter.modes().unwrap();
    assert_eq!(modes.len(), parts.len(), "{modes:?} against {parts:?}");
    for (mode, &[weight, mean, sd]) in modes.iter().zip(parts) {
        let tolerance = TOLERANCE * sd * (draws as f64 / (weight * PARTICLES as f64)).sqrt();
        let miss = mode.estimate.mean()[0] - mean;
        let miss =
            if filter.components()[0].kind() == Kind::Angle { wrap_angle(miss) } else { miss };
        assert_share(mode.weight, weight.min(1.0 - 1e-12), PARTICLES, "weight");
        assert_near(miss, 0.0, tolerance, "mean");
        assert_near(mode.estimate.sd(0), sd, tolerance, "spread");
    }
}

const CLOUDS: [(Kind, &[[f64; 3]]); 8] = [
    (Kind::Real, &[[1.0, 5.0, 2.0]]),
    (Kind::Real, &[[0.7, -10.0, 0.5], [0.3, 10.0, 2.0]]),
    (Kind::Real, &[[0.6, 0.0, 1.0], [0.4, 10.0, 1.0]]),
    (Kind::Real, &[[0.97, 1e6, 1.0], [0.03, 0.0, 3.0]]),
    (Kind::Real, &[[0.5, 0.0, 1.0], [0.3, 20.0, 1.0], [0.2, 1000.0, 1.0]]),
    (Kind::Angle, &[[1.0, PI, 0.2]]),
    (Kind::Angle, &[[0.6, PI, 0.1], [0.4, 0.0, 0.2]]),
    (Kind::Angle, &[[0.6, 2.6, 0.05], [0.4, -2.6, 0.05]]),
];

#[test]
fn each_hypothesis_is_found_with_its_weight() {
    for (kind, parts) in CLOUDS {
        for seed in 0..20 {
            assert_modes(&mixture(kind, parts).seed(seed).build().unwrap(), parts, 1);
        }
    }
}

#[test]
fn regularisation_keeps_each_hypothesis() {
    for (kind, parts) in CLOUDS {
        for seed in 0..5 {
            let mut filter = mixture(kind, parts).seed(seed).regularisation(0.3).build().unwrap();
            let first = filter.cloud().particles().next().unwrap().component(0);
            (0..30).for_each(|_| filter.resample().unwrap());
            assert!(filter.cloud().particles().all(|particle| particle.component(0) != first));
            // Each round adds 0.3² of a fresh sample's variance to the mean.
            assert_modes(&filter, parts, 4);
        }
    }
}

#[test]
fn a_reading_shifts_weight_between_hypotheses() {
    let model = Walk::normal(1.0, 0.0, 25.0).starting_at(&[-5.0, -5.1, 5.0, 5.1]);
    let mut filter = ParticleFilter::builder(model).build().unwrap();
    filter.update(&2.0).unwrap();
    let side = |sign: f64| -> f64 {
        [5.0, 5.1].iter().map(|state| normal_log_density(2.0, sign * state, 5.0).exp()).sum()
    };
    let modes = filter.modes().unwrap();
    let right: f64 =
        modes.iter().filter(|mode| mode.estimate.mean()[0] > 0.0).map(|mode| mode.weight).sum();
    assert_near(right, side(1.0) / (side(1.0) + side(-1.0)), weight_rounding(1.0), "weight");
}

#[test]
fn regularisation_leaves_an_unknown_heading_unknown() {
    let moments: Vec<[f64; 2]> = (0..20)
        .map(|seed| {
            let model = Walk { kind: Kind::Angle, ..Walk::normal(1.0, 0.0, 1.0) }
                .starting(|noise| PI * (2.0 * noise.uniform() - 1.0));
            let mut filter =
                ParticleFilter::builder(model).seed(seed).regularisation(0.3).build().unwrap();
            (0..10).for_each(|_| filter.resample().unwrap());
            let angles = || filter.cloud().particles().map(|particle| particle.component(0));
            [
                angles().map(f64::cos).sum::<f64>() / 2000.0,
                angles().map(f64::sin).sum::<f64>() / 2000.0,
            ]
        })
        .collect();
    for index in 0..2 {
        assert_mean(moments.iter().map(|moment| moment[index]), 0.0, 0.01, "resultant");
    }
}

#[test]
fn labels_are_never_jittered() {
    let model =
        Walk { kind: Kind::Discrete, ..Walk::normal(1.0, 0.0, 1.0) }.starting_at(&[0.0, 1.0, 2.0]);
    let mut filter = ParticleFilter::builder(model).regularisation(0.5).build().unwrap();
    filter.resample().unwrap();
    assert!(filter.cloud().particles().all(|particle| particle.component(0).fract() == 0.0));
}

motes_core::state! {
    struct Pose { x: Real, y: Real, heading: Angle, scale: Parameter }
}

/// Two poses that share their `x`, with opposite correlations between it and the heading.
struct Corridor;

impl StateSpaceModel for Corridor {
    type State = Pose;
    type Input = ();
    type Observation = ();

    fn sample_initial(&self, noise: &mut Noise) -> Pose {
        let (x, y, turn) = (noise.normal(), noise.normal(), 0.06 * noise.normal());
        let scale = noise.uniform();
        if noise.uniform() < 0.7 {
            Pose { x, y: 0.5 * y, heading: PI + 0.08 * x + turn, scale }
        } else {
            Pose { x, y: 30.0 + 2.0 * y, heading: 2.9 - 0.08 * x + turn, scale }
        }
    }

    fn sample_transition(&self, from: &Pose, _: &Step<()>, _: &mut Noise) -> Pose {
        *from
    }

    fn observation_log_density(&self, _: &Pose, _: &()) -> f64 {
        0.0
    }

    fn component(&self, index: usize) -> Component {
        if index == 3 { Pose::describe(index).bounded(0.0, 1.0) } else { Pose::describe(index) }
    }
}

#[test]
fn regularisation_keeps_the_covariance_of_each_pose_and_the_bounds() {
    let runs: Vec<_> = (0..100)
        .map(|seed| {
            let mut filter = ParticleFilter::builder(Corridor).seed(seed).build().unwrap();
            (0..20).for_each(|_| filter.resample().unwrap());
            let mut scales = filter.cloud().particles().map(|particle| particle.component(3));
            assert!(scales.all(|scale| scale > 0.0 && scale < 1.0));
            let modes = filter.modes().unwrap();
            assert_eq!(modes.len(), 2);
            modes
        })
        .collect();
    // The variances of x, y and the heading, and the covariance of the first and last.
    for (mode, exact) in [[1.0, 0.25, 0.01, 0.08], [1.0, 4.0, 0.01, -0.08]].into_iter().enumerate()
    {
        for (entry, exact) in [0, 5, 10, 2].into_iter().zip(exact) {
            let ratios = runs.iter().map(|modes| modes[mode].estimate.covariance()[entry] / exact);
            assert_mean(ratios, 1.0, 0.03, &format!("mode {mode}, entry {entry}"));
        }
    }
}
