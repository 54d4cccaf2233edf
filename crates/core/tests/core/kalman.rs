//! Every proposal, exact move and resampler against the Kalman filter.

use motes_core::ParticleFilter;
use motes_core::filter::proposal::{Candidates, Guided, Proposal};
use motes_core::filter::{FilterBuilder, Rejuvenation, Report};
use motes_core::math::normal_log_density;
use motes_core::model::Model;
use motes_core::sampling::RandomWalk;

use crate::linear::{Calls, LOG, Linear};
use crate::support::{Aim, PROPOSALS, RESAMPLERS, Walk, assert_mean, assert_near};

const RUNS: u64 = 32;

/// Returns the reports of all runs.
fn agrees(
    builder: impl Fn() -> FilterBuilder<Linear>,
    log: &[(f64, f64, Option<[f64; 2]>)],
    calls: Calls,
    what: &str,
) -> Vec<Report> {
    let (mut reports, mut errors) = (Vec::new(), Vec::new());
    // Cases that shared seeds would share their luck.
    let first = what.bytes().fold(0u64, |hash, byte| hash.wrapping_mul(131) ^ u64::from(byte));
    for run in 0..RUNS {
        let mut filter = builder().seed(first.wrapping_add(run)).build().unwrap();
        reports.extend(log.iter().filter_map(|&row| calls.feed(&mut filter, row)));
        let exact = filter.model().kalman(log);
        let sd = |index: usize| exact.covariance[(index, index)].sqrt();
        let ratio = (filter.log_likelihood() - exact.log_likelihood).exp();
        let (estimate, mut row) = (filter.estimate(), vec![ratio - 1.0]);
        let miss = |index: usize| estimate.mean()[index] - exact.mean[index];
        for i in 0..3 {
            row.push(miss(i) / sd(i));
            // Taken about the exact mean, since a covariance about its own runs low.
            let moment = |j: usize| estimate.covariance()[3 * i + j] + miss(i) * miss(j);
            row.extend((0..=i).map(|j| (moment(j) - exact.covariance[(i, j)]) / (sd(i) * sd(j))));
        }
        errors.push(row);
    }
    let names = [
        "likelihood",
        "mean 0",
        "variance 0",
        "mean 1",
        "covariance 10",
        "variance 1",
        "mean 2",
        "covariance 20",
        "covariance 21",
        "variance 2",
    ];
    for (index, name) in names.iter().enumerate() {
        let resolution = if index == 0 { 0.06 } else { 0.035 };
        let what = format!("{what}, {calls:?}, {name}");
        assert_mean(errors.iter().map(|row| row[index]), 0.0, resolution, &what);
    }
    reports
}

fn every_combination(model: Linear, moves: Option<Rejuvenation>) {
    for (row, aim) in PROPOSALS.into_iter().enumerate() {
        for (column, scheme) in RESAMPLERS.into_iter().enumerate() {
            let builder = || {
                // Tempering would set the proposal aside.
                let builder = aim.builder(model).particles(1500).resampler(scheme).tempering(false);
                match &moves {
                    Some(moves) => builder.resample_below(0.8).rejuvenation(moves.clone()),
                    None => builder,
                }
            };
            let calls = [Calls::Step, Calls::PredictThenUpdate][(row + column) % 2];
            let reports = agrees(builder, &LOG, calls, &format!("{aim:?}, {}", scheme.0));
            let moved = reports.iter().any(|report| report.acceptance_rate > Some(0.1));
            assert_eq!(moved, moves.is_some());
        }
    }
}

#[test]
fn without_moves() {
    every_combination(Linear::full(), None);
}

#[test]
fn without_moves_and_with_singular_noise() {
    every_combination(Linear::singular(), None);
}

#[test]
fn with_noise_moves_over_one_step() {
    every_combination(Linear::full(), Some(Rejuvenation::in_noise_space(1)));
}

#[test]
fn with_noise_moves_over_three_steps_and_singular_noise() {
    every_combination(Linear::singular(), Some(Rejuvenation::in_noise_space(3)));
}

#[test]
fn with_moves_of_the_state() {
    every_combination(Linear::full(), Some(Rejuvenation::with_move(RandomWalk)));
}

#[test]
fn many_moves_do_not_inflate_the_variance() {
    for (model, moves, what) in [
        (Linear::full(), Rejuvenation::in_noise_space(2), "a short window"),
        (Linear::singular(), Rejuvenation::in_noise_space(1), "singular noise"),
        (Linear::singular(), Rejuvenation::in_noise_space(10), "a window back to the start"),
        (Linear::full(), Rejuvenation::with_move(RandomWalk), "a move of the state"),
    ] {
        let builder = || {
            ParticleFilter::builder(model).resample_below(1.0).rejuvenation(moves.clone().moves(20))
        };
        agrees(builder, &LOG, Calls::Step, what);
    }
}

#[test]
fn more_readings_at_one_time_than_the_window_holds() {
    let mut log = LOG[..3].to_vec();
    log.extend((0..30).map(|index| (0.0, 0.0, Some([1.5 + 0.02 * f64::from(index), 0.3]))));
    log.extend(&LOG[3..]);
    for moves in [Rejuvenation::in_noise_space(2), Rejuvenation::with_move(RandomWalk)] {
        let model = Linear::full().with_sensor_sds([3.0, 4.0]);
        let builder =
            || ParticleFilter::builder(model).resample_below(0.99).rejuvenation(moves.clone());
        agrees(builder, &log, Calls::Step, "a full window");
    }
}

#[test]
fn a_sharp_sensor_is_tempered_without_changing_the_answer() {
    let model = Linear::full().with_sensor_sds([0.1, 0.15]);
    for (moves, what) in [
        (Rejuvenation::in_noise_space(3).moves(8), "noise moves"),
        (Rejuvenation::with_move(RandomWalk).moves(8), "state moves"),
    ] {
        let builder = || ParticleFilter::builder(model).particles(4000).rejuvenation(moves.clone());
        let reports = agrees(builder, &LOG[1..3], Calls::Step, what);
        assert!(reports.iter().all(|report| report.stages > 1 && !report.collapsed));
    }
}

#[test]
fn regularisation_keeps_a_normal_posterior() {
    let model = Linear::full().with_sensor_sds([0.3, 0.4]);
    let builder = || ParticleFilter::builder(model).particles(4000).regularisation(0.5);
    let reports = agrees(builder, &LOG, Calls::Step, "regularised");
    assert!(reports.iter().any(|report| report.stages > 1));
}

/// From one parent, the locally optimal proposal gives every child the same weight.
#[test]
fn the_guided_proposal_is_optimal_on_a_linear_model() {
    let model = Linear::full().with_sensor_sds([0.02, 0.03]);
    let mut filter = Aim::Guided.builder(model).particles(300).build().unwrap();
    while filter.estimate().sd(0) > 1e-9 {
        let first: [f64; 3] = filter.cloud().particles().next().unwrap().state();
        filter.update(&[first[0] + 1e3, 0.0]).unwrap();
    }
    let parent = filter.mean();
    let reading = [parent[0] + 0.7 * parent[1] + 0.5 * parent[2], 0.8 * parent[1] - parent[2]];
    assert_near(filter.step(0.7, &0.0, &reading).unwrap().ess, 300.0, 1e-3, "ESS");
}

/// Widens the noise, then hands it on.
struct WiderThenGuided(usize);

impl<M: Model> Proposal<M> for WiderThenGuided {
    fn propose(&self, block: &mut Candidates<M>) {
        for draw in 0..block.draws() {
            let (noise, corrections) = block.noise_and_corrections(draw);
            for (value, correction) in noise.iter_mut().zip(corrections) {
                *correction += 1.5f64.ln() - 0.625 * f64::from(*value).powi(2);
                *value *= 1.5;
            }
        }
        (0..self.0).for_each(|_| Guided.propose(block));
    }
}

#[test]
fn a_proposal_of_the_users_may_build_on_the_guided_one() {
    for times in 0..3 {
        let builder = || ParticleFilter::builder(Linear::full()).proposal(WiderThenGuided(times));
        agrees(builder, &LOG[..2], Calls::Step, &format!("guided {times} times"));
    }
}

/// With a sharp sensor and few particles, often no try comes near the rejection envelope.
#[test]
fn the_likelihood_is_unbiased_even_for_a_small_cloud() {
    let exact = normal_log_density(0.5, 0.0, (0.5f64 + 0.01).sqrt());
    for aim in PROPOSALS {
        let ratios = (0..20_000).map(|seed| {
            let builder = aim.builder(Walk::normal(0.2, 0.3, 0.01)).particles(3).seed(seed);
            (builder.build().unwrap().step(1.0, &0.0, &0.5).unwrap().log_likelihood - exact).exp()
        });
        assert_mean(ratios, 1.0, 0.02, &format!("{aim:?}"));
    }
}
