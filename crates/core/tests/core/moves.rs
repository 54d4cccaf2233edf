//! Rejuvenation and tempering in one dimension.

use motes_core::ParticleFilter;
use motes_core::filter::Rejuvenation;
use motes_core::math::normal_log_density;
use motes_core::rand::{Rng, RngExt};
use motes_core::rand_distr::StandardNormal;
use motes_core::sampling::RandomWalk;

use crate::support::{PROPOSALS, RESAMPLERS, Walk, assert_mean, assert_near, assert_posterior};

#[test]
fn each_particle_is_moved_against_its_own_parent() {
    for scheme in RESAMPLERS {
        for moves in [Rejuvenation::with_move(RandomWalk), Rejuvenation::in_noise_space(1)] {
            for count in [1, 20] {
                let run = |seed| {
                    let model = Walk::normal(1.0, 0.01, 1.0).starting_at(&[0.0, 100.0]);
                    let builder = ParticleFilter::builder(model).particles(600).seed(seed);
                    let builder = builder.resampler(scheme).resample_below(1.0);
                    let mut filter =
                        builder.rejuvenation(moves.clone().moves(count)).build().unwrap();
                    assert!(filter.step(1.0, &0.0, &100.0).unwrap().acceptance_rate > Some(0.1));
                    filter
                };
                let log_likelihood = 0.5f64.ln() + normal_log_density(0.0, 0.0, 1.01f64.sqrt());
                assert_posterior(run, [100.0, 0.01 / 1.01, log_likelihood], scheme.0);
            }
        }
    }
}

#[test]
fn an_asymmetric_move_is_corrected() {
    let from_prior = |state: &mut [f64], _: f64, rng: &mut dyn Rng| {
        let old = std::mem::replace(&mut state[0], rng.sample(StandardNormal));
        0.5 * (state[0] * state[0] - old * old)
    };
    let run = |seed| {
        let builder = ParticleFilter::builder(Walk::normal(0.0, 1.0, 1.0)).seed(seed);
        let moves = Rejuvenation::with_move(from_prior).moves(20);
        let mut filter = builder.resample_below(1.0).rejuvenation(moves).build().unwrap();
        filter.step(1.0, &0.0, &2.0).unwrap();
        filter
    };
    assert_posterior(run, [1.0, 0.5, normal_log_density(2.0, 0.0, 2f64.sqrt())], "from the prior");
}

#[test]
fn proposals_and_moves_serve_a_model_that_draws_through_rand() {
    for aim in PROPOSALS {
        let run = |seed| {
            let increment =
                Some((|noise| noise.sample(StandardNormal)) as fn(&mut motes_core::Noise) -> f64);
            let model = Walk { increment, ..Walk::normal(0.5, 0.25, 3.0) };
            let builder = aim.builder(model).seed(seed).resample_below(1.0);
            let mut filter =
                builder.rejuvenation(Rejuvenation::in_noise_space(2).moves(3)).build().unwrap();
            filter.step(2.0, &0.0, &1.0).unwrap();
            filter
        };
        assert_posterior(run, [0.25, 0.75, normal_log_density(1.0, 0.0, 2.0)], &format!("{aim:?}"));
    }
}

#[test]
fn moves_tune_themselves_and_part_the_copies() {
    for moves in [Rejuvenation::in_noise_space(1), Rejuvenation::with_move(RandomWalk)] {
        let builder = ParticleFilter::builder(Walk::normal(1e-4, 1.0, 1e-4)).tempering(false);
        let mut filter = builder.rejuvenation(moves.moves(20)).build().unwrap();
        let rates: Vec<f64> = (0..60)
            .map(|_| filter.step(1.0, &0.0, &0.0).unwrap().acceptance_rate.unwrap())
            .collect();
        assert!(rates[0] < 0.1, "{}", rates[0]);
        assert_mean(rates[30..].iter().copied(), 0.35, 0.01, "acceptance");
        let mut states: Vec<u64> =
            filter.cloud().particles().map(|particle| particle.component(0).to_bits()).collect();
        states.sort_unstable();
        states.dedup();
        assert!(states.len() > 1900, "{}", states.len());
    }
}

#[test]
fn tempering_finds_a_posterior_that_falls_between_the_particles() {
    let build = |seed, tempering| {
        let builder = ParticleFilter::builder(Walk::normal(100.0, 1.0, 1e-6)).seed(seed);
        let moves = Rejuvenation::in_noise_space(1).moves(10);
        builder.rejuvenation(moves).tempering(tempering).build().unwrap()
    };
    assert!(build(0, false).update(&3.0).unwrap().collapsed);
    let run = |seed| {
        let mut filter = build(seed, true);
        let report = filter.update(&3.0).unwrap();
        assert!(report.stages > 3 && !report.collapsed);
        assert_near(report.log_likelihood, filter.log_likelihood(), 0.0, "the report");
        filter
    };
    assert_posterior(run, [3.0, 1e-6, normal_log_density(3.0, 0.0, 10.0)], "tempered");
}
