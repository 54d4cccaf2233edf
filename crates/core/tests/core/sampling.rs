//! The samplers, on targets with known moments.

use std::f64::consts::TAU;
use std::sync::Mutex;

use motes_core::math::normal_log_density;
use motes_core::rand::{Rng, RngExt};
use motes_core::rand_distr::{Gamma, StandardNormal};
use motes_core::resample::Systematic;
use motes_core::sampling::*;
use motes_core::{Error, Generator};

use crate::support::{TOLERANCE, assert_mean, assert_near, assert_share, mean_and_error};

#[test]
fn a_table_is_sampled_in_proportion() {
    let weights = [0.0, 2.0, 0.0, 5.0, 1.0, 0.0];
    let tiny = weights.map(|weight: f64| weight.ln() - 2000.0);
    for table in [Categorical::new(&weights), Categorical::from_log_weights(&tiny)] {
        let (table, mut generator, mut counts) = (table.unwrap(), Generator::new(1), [0.0; 6]);
        (0..50_000).for_each(|_| counts[generator.sample(&table)] += 1.0);
        for (count, weight) in counts.iter().zip(weights) {
            assert_share(count / 50_000.0, weight / 8.0, 50_000, "share");
        }
        assert_eq!([0.0, 0.24, 0.26, 1.0].map(|uniform| table.quantile(uniform)), [1, 1, 3, 4]);
    }
    for bad in [&[][..], &[0.0], &[1.0, -0.5], &[1.0, f64::NAN], &[f64::INFINITY]] {
        assert!(Categorical::new(bad).is_err(), "{bad:?}");
    }
}

#[test]
fn a_distribution_function_is_inverted() {
    let (mut generator, mut twin) = (Generator::new(2), Generator::new(2));
    for _ in 0..200 {
        let draw = inverse_cdf(|x| 7.0 - 3.0 * (-x).exp(), 1.0..=60.0, &mut generator).unwrap();
        assert_near(draw, 1.0 - (1.0 - twin.random::<f64>()).ln(), 1e-10, "exponential");
    }
    assert!(inverse_cdf(|x| -x, 0.0..=1.0, &mut generator).is_err());
    assert!(inverse_cdf(|x| x, 0.0..=f64::INFINITY, &mut generator).is_err());
}

#[test]
fn a_jump_in_it_is_hit_exactly() {
    let mut generator = Generator::new(3);
    for atom in [0.1, 0.3, 1.0, 1f64.next_up()] {
        let step = |x: f64| f64::from(u8::from(x >= atom));
        assert_eq!(inverse_cdf(step, -2.0..=2.0, &mut generator), Ok(atom));
    }
}

#[test]
fn rejection_is_exact_and_reports_what_goes_wrong() {
    // Beta(3, 2) without its factor of 12, which peaks at 4/27.
    let run = |bound: f64, budget| {
        let propose = |generator: &mut Generator| (generator.uniform(), 0.0);
        rejection(
            |x: &f64| (x * x * (1.0 - x)).ln(),
            propose,
            bound.ln(),
            20_000,
            budget,
            &mut Generator::new(4),
        )
    };
    let accepted = run(4.0 / 27.0, usize::MAX).unwrap();
    assert_mean(accepted.samples.iter().copied(), 0.6, 0.002, "mean");
    assert_mean(accepted.samples.iter().map(|x| (x - 0.6).powi(2)), 0.04, 0.001, "variance");
    assert_share(accepted.acceptance_rate, 27.0 / 48.0, 20_000 * 48 / 27, "acceptance");
    assert!(matches!(run(0.14, usize::MAX), Err(Error::EnvelopeViolated { .. })));
    assert!(matches!(run(0.2, 100), Err(Error::BudgetExhausted { accepted: 1..100, .. })));
    assert!(matches!(run(f64::NAN, 100), Err(Error::InvalidScore { .. })));
}

#[test]
fn importance_estimates_and_their_errors_are_right() {
    let propose = |generator: &mut Generator| {
        let draw = 2.0 * generator.normal();
        (draw, normal_log_density(draw, 0.0, 2.0))
    };
    let target = |x: &f64| -2.0 * (x - 1.0) * (x - 1.0);
    let mut generator = Generator::new(5);
    let runs: Vec<_> =
        (0..400).map(|_| importance(target, propose, 2000, &mut generator).unwrap()).collect();
    let constant = 0.5 * TAU.sqrt();
    let check = |estimate: fn(&Weighted<f64>) -> Expectation, exact: f64, what| {
        let scores =
            || runs.iter().map(estimate).map(|got| (got.value - exact) / got.standard_error);
        assert_mean(scores(), 0.0, 0.06, what);
        assert_mean(scores().map(|score| score * score), 1.0, 0.1, what);
    };
    check(|run| run.log_normaliser(), constant.ln(), "constant");
    check(|run| run.plain(|x| x * x), 1.25 * constant, "plain");
    check(|run| run.self_normalised(|x| x * x), 1.25, "self-normalised");
    let resampled =
        |run: &Weighted<f64>| mean_and_error(run.resample(&Systematic, 37, &mut generator)).0;
    assert_mean(runs.iter().map(resampled), 1.0, 0.01, "resampled");
}

#[test]
fn weights_sum_to_one_however_small_their_logarithms() {
    for offset in [0.0, -2000.0, -1e15] {
        let weighted =
            Weighted::new(vec![0.0, 1.0, f64::NAN], &[offset, offset - 2.0, f64::NEG_INFINITY])
                .unwrap();
        assert_near(weighted.weights()[0], 0.880797, 1e-6, "weight");
        assert_near(weighted.self_normalised(|&x| x).value, 0.119203, 1e-6, "mean");
        assert_near(weighted.ess(), 1.265802, 1e-6, "ESS");
    }
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        assert!(Weighted::new(vec![()], &[bad]).is_err());
    }
}

/// Independent chains give an error that does not rest on the library's own diagnostics.
fn assert_moments(chains: &[Chain], component: usize, mean: f64, variance: f64) {
    let moment = |power: i32| {
        chains.iter().map(move |chain| {
            let scores = chain.draws().map(|draw| (draw[component] - mean) / variance.sqrt());
            mean_and_error(scores.map(|score| score.powi(power))).0
        })
    };
    assert_mean(moment(1), 0.0, 0.02, "mean");
    assert_mean(moment(2), 1.0, 0.03, "variance");
}

fn chains(proposal: impl Move, target: fn(&[f64]) -> f64, start: f64) -> Vec<Chain> {
    let sampler = Metropolis::new(proposal, Schedule::new(4000).burn_in(1000));
    (0..30).map(|seed| sampler.run(target, &[start], &mut Generator::new(seed)).unwrap()).collect()
}

#[test]
fn metropolis_tunes_itself_to_any_scale() {
    let narrow = chains(RandomWalk, |x| normal_log_density(x[0], 3.0, 1e-3), 0.0);
    assert_moments(&narrow, 0, 3.0, 1e-6);
    let wide = chains(RandomWalk, |x| normal_log_density(x[0], 3.0, 1e3), 0.0);
    assert_moments(&wide, 0, 3.0, 1e6);
    assert_mean(wide.iter().map(Chain::acceptance_rate), 0.44, 0.015, "acceptance");
}

#[test]
fn an_asymmetric_proposal_is_corrected() {
    let from_prior = |state: &mut [f64], _: f64, rng: &mut dyn Rng| {
        let old = std::mem::replace(&mut state[0], rng.sample(StandardNormal));
        0.5 * (state[0] * state[0] - old * old)
    };
    let posterior = |x: &[f64]| -0.5 * (x[0] * x[0] + (2.0 - x[0]).powi(2));
    assert_moments(&chains(from_prior, posterior, 0.0), 0, 1.0, 0.5);
    assert_moments(&chains(log_walk, |x| 2.0 * x[0].ln() - x[0], 1.0), 0, 3.0, 3.0);
}

fn log_walk(state: &mut [f64], scale: f64, rng: &mut dyn Rng) -> f64 {
    let step = scale * rng.sample::<f64, _>(StandardNormal);
    state[0] *= step.exp();
    step
}

#[test]
fn the_schedule_says_what_is_kept_and_when_steps_adapt() {
    let scales = Mutex::new(Vec::new());
    let count = |state: &mut [f64], scale: f64, _: &mut dyn Rng| {
        scales.lock().unwrap().push(scale);
        state[0] += 1.0;
        0.0
    };
    let (schedule, mut generator) = (Schedule::new(3).burn_in(5).thinning(4), Generator::new(6));
    for chain in [
        Metropolis::new(count, schedule).run(|_| 0.0, &[0.0], &mut generator),
        Gibbs::new(schedule).metropolis(0..1, |_| 0.0, count).run(&[0.0], &mut generator),
    ] {
        assert_eq!(chain.unwrap().component(0), [9.0, 13.0, 17.0]);
    }
    for scales in scales.lock().unwrap().chunks(17) {
        assert!(scales[..=5].is_sorted_by(|a, b| a < b), "{scales:?}");
        assert!(scales[5..].iter().all(|&scale| scale == scales[5]), "{scales:?}");
    }
}

#[test]
fn a_chain_that_starts_at_zero_density_leaves_or_says_so() {
    let target = |x: &[f64]| if x[0] > 0.0 { -x[0] } else { f64::NEG_INFINITY };
    let (schedule, mut generator) = (Schedule::new(100).burn_in(200), Generator::new(7));
    for (start, leaves) in [(-0.5, true), (-100.0, false)] {
        for outcome in [
            Metropolis::new(RandomWalk, schedule).run(target, &[start], &mut generator),
            Gibbs::new(schedule).metropolis(0..1, target, RandomWalk).run(&[start], &mut generator),
        ] {
            match outcome {
                Ok(chain) => assert!(leaves && chain.draws().all(|draw| draw[0] > 0.0)),
                Err(error) => assert!(!leaves && matches!(error, Error::InvalidArgument { .. })),
            }
        }
    }
    let outcome = Metropolis::new(RandomWalk, schedule).run(|x| x[0].ln(), &[0.1], &mut generator);
    assert!(matches!(outcome, Err(Error::InvalidScore { .. })));
}

#[test]
fn gibbs_matches_quadrature_on_the_pump_failures() {
    const COUNTS: [f64; 10] = [5.0, 1.0, 5.0, 14.0, 3.0, 19.0, 1.0, 1.0, 4.0, 22.0];
    const TIMES: [f64; 10] = [94.3, 15.7, 62.9, 126.0, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5];
    let gamma =
        |shape, rate: f64, rng: &mut dyn Rng| rng.sample(Gamma::new(shape, 1.0 / rate).unwrap());
    // The state is the shape, the rate, and each pump's failure rate.
    let shape = |x: &[f64]| {
        let logs: f64 = x[2..].iter().map(|rate| rate.ln()).sum();
        -x[0] + 10.0 * (x[0] * x[1].ln() - libm::lgamma(x[0])) + (x[0] - 1.0) * logs
    };
    let run = |seed| {
        Gibbs::new(Schedule::new(3000).burn_in(300))
            .block(|x, rng| {
                (0..10).for_each(|pump| {
                    x[2 + pump] = gamma(x[0] + COUNTS[pump], x[1] + TIMES[pump], rng)
                })
            })
            .component(1, |x, rng| gamma(0.1 + 10.0 * x[0], 1.0 + x[2..].iter().sum::<f64>(), rng))
            .metropolis(0..1, shape, log_walk)
            .run(&[1.0; 12], &mut Generator::new(seed))
            .unwrap()
    };
    let chains: Vec<Chain> = (0..30).map(run).collect();
    assert_moments(&chains, 0, 0.697169, 0.270775f64.powi(2));
    assert_moments(&chains, 1, 0.926807, 0.542821f64.powi(2));
    for (component, exact) in [(2, 0.059818), (11, 1.989835)] {
        let means = chains.iter().map(|chain| mean_and_error(chain.component(component)).0);
        assert_mean(means, exact, 0.003 * exact, "a pump's rate");
    }
}

#[test]
fn gibbs_refuses_a_missing_component_and_a_bad_draw() {
    let run = |index, value| {
        Gibbs::new(Schedule::new(5))
            .component(index, move |_, _| value)
            .run(&[0.0], &mut Generator::new(8))
    };
    assert!(matches!(run(1, 0.0), Err(Error::InvalidArgument { .. })));
    assert!(matches!(run(0, f64::NAN), Err(Error::InvalidState { .. })));
}

#[test]
fn a_two_state_chain_follows_its_closed_form() {
    let chain = MarkovChain::new(&[[0.9, 0.1], [0.5, 0.5]]).unwrap();
    for steps in [0, 1, 2, 7, u64::MAX] {
        let exact = 5.0 / 6.0 * (1.0 - 0.4f64.powf(steps as f64));
        assert_near(chain.after(&[0.0, 1.0], steps).unwrap()[0], exact, 1e-14, "after");
    }
    let path = chain.sample(0, 100_000, &mut Generator::new(9)).unwrap();
    let share = path.iter().filter(|&&state| state == 0).count() as f64 / 1e5;
    // A correlation of 0.4 a step multiplies the variance by 1.4 / 0.6.
    assert_near(share, 5.0 / 6.0, TOLERANCE * (5.0 / 36.0 * 1.4 / 0.6 / 1e5f64).sqrt(), "visits");
    assert!(MarkovChain::new(&[[0.9, 0.2], [0.5, 0.5]]).is_err());
}

#[test]
fn the_stationary_distribution_is_right_even_when_moves_are_rare() {
    for rate in [0.1, 1e-14] {
        let rows = [
            [1.0 - rate, rate, 0.0],
            [0.0, 1.0 - 2.0 * rate, 2.0 * rate],
            [4.0 * rate, 0.0, 1.0 - 4.0 * rate],
        ];
        let stationary = MarkovChain::new(&rows).unwrap().stationary().unwrap();
        for (got, exact) in stationary.into_iter().zip([4.0, 2.0, 1.0]) {
            assert_near(got, exact / 7.0, 1e-12, "stationary");
        }
    }
}

#[test]
fn periodic_and_reducible_chains_are_not_ergodic() {
    let chain = |rows: [[f64; 3]; 3]| MarkovChain::new(&rows).unwrap();
    assert!(chain([[0.0, 1.0, 0.0], [0.5, 0.0, 0.5], [1.0, 0.0, 0.0]]).is_ergodic());
    let periodic = chain([[0.0, 1.0, 0.0], [0.5, 0.0, 0.5], [0.0, 1.0, 0.0]]);
    let absorbing = chain([[0.5, 0.5, 0.0], [0.0, 0.5, 0.5], [0.0, 0.0, 1.0]]);
    let split = chain([[1.0, 0.0, 0.0], [0.5, 0.0, 0.5], [0.0, 0.0, 1.0]]);
    assert!(!periodic.is_ergodic() && !absorbing.is_ergodic() && !split.is_ergodic());
    assert_near(periodic.stationary().unwrap()[1], 0.5, 1e-15, "periodic");
    assert_near(absorbing.stationary().unwrap()[2], 1.0, 1e-15, "absorbing");
    assert!(matches!(split.stationary(), Err(Error::Unsupported(_))));
}
