//! Which detection is whose, as probabilities, by loopy belief propagation.
//!
//! Williams and Lau (2014), "Approximate evaluation of marginal association probabilities with belief
//! propagation". It is exact where tracks and detections form no loop, and a round costs one visit to each pair.

use motes_core::math::ln;

const MOST_ROUNDS: usize = 200;
const SETTLED: f64 = 1e-5;

/// A track and a detection that could be its own.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub(super) track: usize,
    pub(super) detection: usize,
    /// How much likelier that is than that the track was missed and the detection is nobody's.
    pub(super) odds: f64,
}

pub(super) struct Association {
    /// The probability of each pair.
    pub(super) paired: Vec<f64>,
    /// The probability that each detection is no known track's.
    pub(super) unclaimed: Vec<f64>,
    /// The logarithm of the summed odds of all assignments, as the Bethe free energy gives it.
    pub(super) log_odds: f64,
}

/// Writes for each pair the sum of the others' values in its group, and for each group the whole sum.
/// A large value is not taken off a sum again, which would leave nothing of the small ones.
fn sum_others(groups: &[usize], values: &[f64], totals: &mut [f64], others: &mut [f64]) {
    totals.fill(0.0);
    for ((&group, value), other) in groups.iter().zip(values).zip(&mut *others) {
        *other = totals[group];
        totals[group] += value;
    }
    totals.fill(0.0);
    for ((&group, value), other) in groups.iter().zip(values).zip(others).rev() {
        *other += totals[group];
        totals[group] += value;
    }
}

pub(super) fn associate(pairs: &[Pair], tracks: usize, detections: usize) -> Association {
    let (of_track, of_detection): (Vec<_>, Vec<_>) =
        pairs.iter().map(|pair| (pair.track, pair.detection)).unzip();
    let (mut track_totals, mut detection_totals) = (vec![0.0; tracks], vec![0.0; detections]);
    // Each pair's odds as its detection leaves them, and as its track does.
    let mut offered: Vec<_> = pairs.iter().map(|pair| pair.odds).collect();
    let (mut claimed, mut others) = (offered.clone(), offered.clone());
    for _ in 0..MOST_ROUNDS {
        sum_others(&of_track, &offered, &mut track_totals, &mut others);
        (0..pairs.len()).for_each(|own| claimed[own] = pairs[own].odds / (1.0 + others[own]));
        sum_others(&of_detection, &claimed, &mut detection_totals, &mut others);
        let mut change: f64 = 0.0;
        for (own, pair) in pairs.iter().enumerate() {
            let next = pair.odds / (1.0 + others[own]);
            change = change.max((next - offered[own]).abs() / (1.0 + track_totals[pair.track]));
            offered[own] = next;
        }
        if change < SETTLED {
            break;
        }
    }
    sum_others(&of_track, &offered, &mut track_totals, &mut others);
    let shared = pairs
        .iter()
        .enumerate()
        .map(|(own, pair)| ln(1.0 + claimed[own] * (offered[own] / pair.odds)));
    let totals = track_totals.iter().chain(&detection_totals).map(|total| ln(1.0 + total));
    Association {
        log_odds: totals.sum::<f64>() - shared.sum::<f64>(),
        paired: offered
            .iter()
            .zip(of_track)
            .map(|(own, track)| own / (1.0 + track_totals[track]))
            .collect(),
        unclaimed: detection_totals.iter().map(|total| 1.0 / (1.0 + total)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use motes_core::random::Generator;

    use super::*;

    /// Every assignment in turn: each pair's probability, and the summed odds.
    fn enumerate(pairs: &[Pair]) -> (Vec<f64>, f64) {
        let (mut sums, mut total) = (vec![0.0; pairs.len()], 0.0);
        for chosen in 0..1u32 << pairs.len() {
            let members: Vec<_> = (0..pairs.len()).filter(|own| chosen >> own & 1 == 1).collect();
            let clashes = |(&a, &b): (&usize, &usize)| {
                a != b
                    && (pairs[a].track == pairs[b].track
                        || pairs[a].detection == pairs[b].detection)
            };
            if !members.iter().any(|a| members.iter().any(|b| clashes((a, b)))) {
                let odds: f64 = members.iter().map(|&own| pairs[own].odds).product();
                members.iter().for_each(|&own| sums[own] += odds);
                total += odds;
            }
        }
        (sums.iter().map(|sum| sum / total).collect(), total)
    }

    /// The largest error of a probability, and the error of the logarithm of the summed odds.
    fn errors(links: &[(usize, usize)], spread: f64, generator: &mut Generator) -> [f64; 2] {
        let pair = |&(track, detection)| Pair {
            track,
            detection,
            odds: (spread * generator.normal()).exp(),
        };
        let pairs: Vec<_> = links.iter().map(pair).collect();
        let (own, (exact, total)) = (associate(&pairs, 4, 4), enumerate(&pairs));
        let worst = own
            .paired
            .iter()
            .zip(exact)
            .map(|(own, exact)| (own - exact).abs())
            .fold(0.0, f64::max);
        [worst, own.log_odds - total.ln()]
    }

    #[test]
    fn it_is_exact_without_loops_however_uneven_the_odds() {
        let (tree, mut generator) =
            ([(0, 0), (0, 1), (1, 1), (2, 1), (2, 2), (2, 3), (3, 3)], Generator::new(1));
        for spread in [1.0, 30.0].repeat(100) {
            assert!(errors(&tree, spread, &mut generator).iter().all(|error| error.abs() < 1e-3));
        }
    }

    /// The Bethe sum is never above the true one, nor under it by more than √2 for each track and detection
    /// (Gurvits, 2011; Anari and Rezaei, 2019).
    #[test]
    fn it_is_close_where_every_track_could_have_every_detection() {
        let (all, mut generator): (Vec<_>, _) =
            ((0..12).map(|link| (link / 4, link % 4)).collect(), Generator::new(2));
        let mut mean = 0.0;
        for _ in 0..100 {
            let [probability, log_odds] = errors(&all, 2.0, &mut generator);
            assert!((-3.5 * 2f64.ln()..1e-4).contains(&log_odds), "{log_odds}");
            mean += probability / 100.0;
        }
        assert!(mean < 0.1, "{mean}");
    }
}
