//! Convergence diagnostics against ArviZ.

use motes_core::sampling::diagnose;

use crate::support::assert_near;

/// Autoregressions driven by one Lehmer generator, which any language can repeat exactly. Each
/// chain is shifted and stretched more than the last, and rounded down to a `grain` above zero.
fn chains((count, length, [memory, shift, stretch, grain]): Recipe) -> Vec<Vec<f64>> {
    let (mut lehmer, mut chains) = (1u64, vec![Vec::new(); count]);
    for (index, chain) in chains.iter_mut().enumerate() {
        let mut state = 0.0;
        for _ in 0..length {
            lehmer = lehmer * 48271 % 2147483647;
            state = memory * state + (lehmer as f64 / 2147483647.0 - 0.5);
            let value = state * (1.0 + stretch * index as f64) + shift * index as f64;
            chain.push(if grain > 0.0 { (value / grain).floor() } else { value });
        }
    }
    chains
}

type Recipe = (usize, usize, [f64; 4]);

/// From ArviZ 0.23.4 on the same recurrence, as an array of chains by draws: `rhat(x)`,
/// `ess(x, method="bulk")`, `ess(x, method="tail")` and `mcse(x, method="mean")`.
const ARVIZ: [(Recipe, [f64; 4]); 7] = [
    ((4, 1000, [0.0, 0.0, 0.0, 0.0]), [1.00065129, 4188.10729, 4097.5618, 0.00442773927]),
    ((4, 1000, [0.9, 0.0, 0.0, 0.0]), [1.03272265, 213.632874, 439.637806, 0.0443204587]),
    ((2, 501, [-0.6, 0.0, 0.0, 0.0]), [1.00029315, 3000.0, 856.753004, 0.00674122316]),
    ((4, 300, [0.5, 0.2, 0.0, 0.0]), [1.21397421, 14.1627289, 174.882893, 0.105586301]),
    ((3, 400, [0.3, 0.0, 1.5, 0.0]), [1.23777306, 692.017033, 38.1259659, 0.0329009009]),
    ((4, 500, [0.7, 0.0, 0.0, 0.25]), [1.00768712, 369.249564, 738.758065, 0.0849311425]),
    ((2, 9, [0.5, 0.0, 0.0, 0.0]), [1.28751458, 19.2659197, 19.2659197, 0.0837074437]),
];

#[test]
fn the_figures_match_arviz() {
    for (recipe, figures) in ARVIZ {
        let got = diagnose(&chains(recipe)).unwrap();
        let values = [got.r_hat, got.bulk_ess, got.tail_ess, got.standard_error];
        for (value, exact) in values.into_iter().zip(figures) {
            assert_near(value, exact, 1e-8 * exact, &format!("{recipe:?}"));
        }
    }
}

#[test]
fn only_chains_that_agree_and_mix_have_converged() {
    let verdicts = ARVIZ.map(|(recipe, _)| diagnose(&chains(recipe)).unwrap().converged());
    assert_eq!(verdicts, [true, false, true, false, false, false, false]);
}

#[test]
fn a_stuck_chain_does_not_report_a_small_error() {
    for stuck in [[[0.1; 1000], [0.1; 1000]], [[0.1; 1000], [0.3; 1000]]] {
        let verdict = diagnose(&stuck).unwrap();
        assert!(!verdict.converged() && verdict.standard_error == f64::INFINITY);
    }
    let one_jump: Vec<f64> = (0..2000).map(|index| f64::from(u8::from(index > 1900))).collect();
    assert!(!diagnose(&[one_jump]).unwrap().converged());
}

#[test]
fn short_ragged_or_broken_chains_are_refused() {
    for bad in
        [vec![], vec![vec![1.0; 7]], vec![vec![1.0; 9], vec![1.0; 8]], vec![vec![f64::NAN; 9]]]
    {
        assert!(diagnose(&bad).is_err(), "{bad:?}");
    }
}
