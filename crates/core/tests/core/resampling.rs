//! The resamplers on their own, with the uniform draws supplied.

use motes_core::Generator;
use motes_core::resample::{Multinomial, Resampler, Residual, Stratified, Systematic};

use crate::support::{RESAMPLERS, assert_mean};

fn offspring(
    resampler: &dyn Resampler,
    weights: &[f64],
    children: usize,
    uniform: &mut dyn FnMut() -> f64,
) -> Vec<f64> {
    let (mut ancestors, mut counts) = (vec![u32::MAX; children], vec![0.0; weights.len()]);
    resampler.resample(weights, uniform, &mut ancestors);
    ancestors.iter().for_each(|&ancestor| counts[ancestor as usize] += 1.0);
    counts
}

fn repeated(resampler: &dyn Resampler, weights: &[f64], children: usize) -> Vec<Vec<f64>> {
    let mut generator = Generator::new(children as u64);
    (0..10_000)
        .map(|_| offspring(resampler, weights, children, &mut || generator.uniform()))
        .collect()
}

#[test]
fn mean_offspring_is_in_proportion_to_weight_for_any_output_size() {
    let weights = [0.55, 0.30, 0.10, 0.05];
    for scheme in RESAMPLERS {
        for children in [1, 4, 37, 250] {
            let runs = repeated(&scheme, &weights, children);
            for (index, weight) in weights.iter().enumerate() {
                let counts = runs.iter().map(|counts| counts[index]);
                assert_mean(counts, weight * children as f64, 0.1, scheme.0);
            }
        }
    }
}

#[test]
fn multinomial_offspring_has_the_binomial_variance() {
    let runs = repeated(&Multinomial, &[0.55, 0.30, 0.15], 100);
    assert_mean(runs.iter().map(|counts| (counts[1] - 30.0).powi(2)), 21.0, 0.5, "variance");
}

#[test]
fn the_other_schemes_stay_near_each_share() {
    let mut generator = Generator::new(1);
    let raw: Vec<f64> = (0..1000).map(|_| (2.0 * generator.normal()).exp()).collect();
    let total: f64 = raw.iter().sum();
    let weights: Vec<f64> = raw.iter().map(|weight| weight / total).collect();
    let limits: [(&dyn Resampler, _); 3] =
        [(&Systematic, -1.0..1.0), (&Stratified, -2.0..2.0), (&Residual, -1.0..f64::INFINITY)];
    for (resampler, limit) in limits {
        for children in [37, 1000, 2500] {
            let counts = offspring(resampler, &weights, children, &mut || generator.uniform());
            for (count, weight) in counts.iter().zip(&weights) {
                assert!(limit.contains(&(count - weight * children as f64)), "{count}, {weight}");
            }
        }
    }
}

#[test]
fn extreme_draws_choose_neither_a_missing_particle_nor_a_weightless_one() {
    let (short, long) = (0.25 * (1.0 - 1e-12), 0.25 * (1.0 + 1e-12));
    let cases: [&[f64]; 6] = [
        &[short; 4],
        &[short, short, short, short, 0.0],
        &[0.0, long, 0.0, long, long, 0.0, long, 0.0],
        &[0.0, 0.0, 1.0],
        &[0.5 - 1e-9, 0.0, 0.5, 0.0],
        &[1.0],
    ];
    for scheme in RESAMPLERS {
        for weights in cases {
            for draw in [0.0, 0.5, 1.0 - 1e-13, 1f64.next_down()] {
                for children in [0, 1, 4, 5, 300] {
                    let counts = offspring(&scheme, weights, children, &mut || draw);
                    let sound = counts
                        .iter()
                        .zip(weights)
                        .all(|(&count, &weight)| count == 0.0 || weight > 0.0);
                    assert!(sound, "{} at {draw}: {counts:?} from {weights:?}", scheme.0);
                }
            }
        }
    }
}

#[test]
fn equal_weights_all_survive() {
    for count in (1..200).chain([1000, 4099]) {
        for resampler in [&Residual as &dyn Resampler, &Systematic, &Stratified] {
            let counts = offspring(resampler, &vec![1.0 / count as f64; count], count, &mut || 0.3);
            assert_eq!(counts, vec![1.0; count]);
        }
    }
}
