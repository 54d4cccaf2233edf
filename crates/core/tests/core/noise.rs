//! The distribution and the independence of random draws.

use std::f64::consts::SQRT_2;

use motes_core::filter::proposal::{Candidates, Proposal};
use motes_core::rand::RngExt;
use motes_core::rand_distr::StandardNormal;
use motes_core::{Generator, Noise, ParticleFilter};

use crate::support::{Walk, assert_mean, assert_share};

fn states(filter: &ParticleFilter<Walk>) -> Vec<f64> {
    filter.cloud().particles().map(|particle| particle.component(0)).collect()
}

fn drawn(count: usize, seed: u64, draw: fn(&mut Noise) -> f64) -> Vec<f64> {
    let model = Walk::normal(1.0, 1.0, 1.0).starting(draw);
    states(&ParticleFilter::builder(model).particles(count).seed(seed).build().unwrap())
}

fn assert_standard_normal(draws: &[f64]) {
    for (power, exact) in [(1, 0.0), (2, 1.0), (3, 0.0), (4, 3.0)] {
        assert_mean(
            draws.iter().map(|draw| draw.powi(power)),
            exact,
            0.02,
            &format!("moment {power}"),
        );
    }
    for edge in [-4.0, -3.0, -1.5, -0.1, 0.0, 0.7, 2.0, 3.0, 4.0] {
        let share = draws.iter().filter(|&&draw| draw > edge).count() as f64 / draws.len() as f64;
        assert_share(share, 0.5 * libm::erfc(edge / SQRT_2), draws.len(), &format!("over {edge}"));
    }
}

fn assert_independent(first: &[f64], second: &[f64], what: &str) {
    let pairs = || first.iter().zip(second);
    assert_mean(pairs().map(|(a, b)| a * b), 0.0, 0.01, what);
    assert_mean(pairs().map(|(a, b)| (a * a - 1.0) * (b * b - 1.0)), 0.0, 0.01, what);
}

#[test]
fn a_models_normals_have_the_right_moments_and_tails() {
    assert_standard_normal(&drawn(4_000_000, 1, |noise| noise.normal()));
}

#[test]
fn so_do_a_generators() {
    let mut generator = Generator::new(2);
    assert_standard_normal(&(0..2_000_000).map(|_| generator.normal()).collect::<Vec<_>>());
}

#[test]
fn so_do_draws_beyond_those_declared() {
    let three =
        |noise: &mut Noise| (noise.normal() + noise.normal() + noise.normal()) / 3f64.sqrt();
    assert_standard_normal(&drawn(500_000, 3, three));
    assert_standard_normal(&drawn(500_000, 4, |noise| noise.sample(StandardNormal)));
}

#[test]
fn uniforms_are_uniform() {
    let mut generator = Generator::new(5);
    for draws in [
        drawn(200_000, 6, |noise| noise.uniform()),
        drawn(200_000, 7, |noise| 0.0 * noise.normal() + noise.uniform()),
        (0..200_000).map(|_| generator.uniform()).collect(),
    ] {
        for edge in [0.001, 0.2, 0.5, 0.9, 0.999] {
            let share = draws.iter().filter(|&&draw| draw < edge).count() as f64 / 200_000.0;
            assert_share(share, edge, draws.len(), "uniform");
        }
    }
}

#[test]
fn particles_steps_and_seeds_are_independent() {
    let model = Walk::normal(1.0, 1.0, 1.0);
    let mut filter = ParticleFilter::builder(model).particles(200_000).build().unwrap();
    let start = states(&filter);
    // A pair from one hash lies 128 apart, and a block is 256 long.
    for lag in [1, 128, 256] {
        assert_independent(&start, &start[lag..], &format!("lag {lag}"));
    }
    assert_independent(&start, &drawn(200_000, 1, |noise| noise.normal()), "seeds");
    filter.predict(1.0, &0.0).unwrap();
    let steps: Vec<f64> = states(&filter).iter().zip(&start).map(|(to, from)| to - from).collect();
    assert_independent(&start, &steps, "steps");
}

struct Fixed(f32);

impl Proposal<Walk> for Fixed {
    fn propose(&self, block: &mut Candidates<Walk>) {
        block.noise_and_corrections(0).0.fill(self.0);
    }
}

#[test]
fn a_uniform_stays_inside_its_range_wherever_a_proposal_puts_the_noise() {
    for normal in [-50.0, 9.0] {
        let model =
            Walk { increment: Some(|noise| noise.uniform()), ..Walk::normal(0.0, 1.0, 1.0) };
        let mut filter = ParticleFilter::builder(model).proposal(Fixed(normal)).build().unwrap();
        filter.step(1.0, &0.0, &0.5).unwrap();
        let uniform = states(&filter)[0];
        assert!(uniform > 0.0 && uniform < 1.0 && (uniform - 0.5).abs() > 0.49, "{uniform}");
    }
}
