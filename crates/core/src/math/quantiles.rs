//! The count, or the gamma or beta value, at the same quantile as a standard normal.
//!
//! So a draw rises with its normal, which is what moves, proposals and common random numbers need. Each
//! function works on `N` lanes at once, and a lane's result depends on neither `N` nor its neighbours.
//! The few lanes that the vector methods leave are searched for one at a time.

use super::counts::{binomial_term, is_count, poisson_term};
use super::tails::{Tails, binomial_tails, gamma_tails, incomplete_beta, poisson_tails};
use super::{exp, floor, ln, ln_gamma, normal_cdf, polynomial, sqrt};

/// Counts with a smaller mean are found by adding up their probabilities.
const SUMMED: f64 = 48.0;
/// Gamma quantiles of a larger shape come from an expansion that is right to 1e-6 standard deviations.
const EXPANDED: f64 = 60.0;
/// Past this many standard deviations, a sum of probabilities has too few digits left.
const FAR: f64 = 5.0;
const FURTHEST: f64 = 37.0;
/// Marks a lane that is left for a search.
const OPEN: f64 = f64::MAX;

/// Of 1, 2, 3 and so on, as far as a sum can go.
const RECIPROCALS: [f64; 128] = {
    let (mut all, mut index) = ([0.0; 128], 0);
    while index < all.len() {
        all[index] = 1.0 / (index + 1) as f64;
        index += 1;
    }
    all
};

/// `ln(1 + x) / x`.
#[inline(always)]
fn ln_ratio(x: f64) -> f64 {
    let sum = 1.0 + x;
    if sum == 1.0 { 1.0 } else { ln(sum) / (sum - 1.0) }
}

/// Whether a value with these tails is at or past the quantile of `z`, judged in the smaller tail.
fn reaches([below, above]: Tails, z: f64) -> bool {
    let tail = normal_cdf(-z.abs().min(FURTHEST));
    if z < 0.0 { below >= tail } else { above <= tail }
}

/// The least count that reaches the quantile, by strides that double and then by bisection.
#[inline(never)]
fn search_counts(z: f64, guess: f64, tails: &dyn Fn(f64) -> Tails) -> f64 {
    let (mut low, mut high, mut stride) = (guess - 1.0, guess, 1.0);
    while low >= 0.0 && reaches(tails(low), z) {
        (low, high, stride) = (low - stride, low, 2.0 * stride);
    }
    while stride < 1e18 && !reaches(tails(high), z) {
        (low, high, stride) = (high, high + stride, 2.0 * stride);
    }
    loop {
        let middle = floor(0.5 * (low + high));
        if middle <= low || middle >= high {
            return high;
        }
        *if reaches(tails(middle), z) { &mut high } else { &mut low } = middle;
    }
}

/// A smooth quantile whose floor is the count, and a bound on its error. Giles (2016), "Algorithm 955:
/// approximation of the inverse Poisson cumulative distribution function", with the binomial's terms.
#[inline(always)]
fn expansion(z: f64, mean: f64, p: f64) -> [f64; 2] {
    let (variance, square, both) = (mean * (1.0 - p), z * z, p * (1.0 - p));
    let sd = sqrt(variance);
    let skew = 0.5 + (1.0 - 2.0 * p) * (square - 1.0) * (1.0 / 6.0);
    let bend = z * (14.0 * both - 2.0 - (1.0 + 2.0 * both) * square) / (72.0 * sd);
    [mean + sd * z + skew + bend, polynomial(square, [0.025, 0.0125, 0.00625]) / variance]
}

/// Counts of this mean from trials of a chance of at most a half, which is 0 for a Poisson count. A mean
/// that is NaN gives NaN.
#[inline(always)]
fn counts<const N: usize>(z: &[f64; N], mean: &[f64; N], p: &[f64; N]) -> [f64; N] {
    let (mut out, mut any_small, mut any_large) = ([0.0; N], false, false);
    for lane in 0..N {
        any_small |= mean[lane] < SUMMED;
        any_large |= mean[lane] >= SUMMED;
    }
    if any_small {
        // Each probability is the last one times `slope + level / count`.
        let [mut rest, mut term, mut slope, mut level] = [[0.0; N]; 4];
        for lane in 0..N {
            let is_summed = (mean[lane] < SUMMED) & (z[lane] < FAR);
            let inverse = 1.0 / (1.0 - p[lane]);
            let [first, goal] = [exp(-mean[lane] * ln_ratio(-p[lane])), normal_cdf(z[lane])];
            (term[lane], rest[lane]) = if is_summed { (first, goal - first) } else { (0.0, 0.0) };
            (slope[lane], level[lane]) = (-p[lane] * inverse, (mean[lane] + p[lane]) * inverse);
        }
        for shares in RECIPROCALS.as_chunks::<4>().0 {
            let mut is_open = false;
            for lane in 0..N {
                let (mut own_rest, mut own_term, mut count) = (rest[lane], term[lane], out[lane]);
                for index in 0..4 {
                    count += if own_rest > 0.0 { 1.0 } else { 0.0 };
                    own_term *= slope[lane] + level[lane] * shares[index];
                    own_rest -= own_term;
                }
                (rest[lane], term[lane], out[lane]) = (own_rest, own_term, count);
                is_open |= own_rest > 0.0;
            }
            if !is_open {
                break;
            }
        }
    }
    if any_large {
        for lane in 0..N {
            let [smooth, error] = expansion(z[lane], mean[lane], p[lane]);
            let is_sure = (floor(smooth - error) == floor(smooth + error)) & (z[lane] > -FAR);
            let large = if is_sure | (mean[lane] > 1e15) { floor(smooth) } else { OPEN };
            out[lane] = if mean[lane] < SUMMED { out[lane] } else { large };
        }
    }
    for lane in 0..N {
        let count = if z[lane] < FAR { out[lane] } else { OPEN };
        out[lane] = if (mean[lane] + z[lane]).abs() < f64::INFINITY { count } else { f64::NAN };
    }
    out
}

fn guess(z: f64, mean: f64, p: f64) -> f64 {
    floor(if mean < SUMMED { mean } else { expansion(z, mean, p)[0].max(0.0) })
}

#[inline(always)]
pub fn poisson_quantiles<const N: usize>(z: &[f64; N], rate: &[f64; N]) -> [f64; N] {
    let mut mean = [0.0; N];
    for lane in 0..N {
        mean[lane] = if rate[lane] >= 0.0 { rate[lane] } else { f64::NAN };
    }
    let mut out = counts(z, &mean, &[0.0; N]);
    for lane in 0..N {
        if out[lane] == OPEN {
            let tails = |count| poisson_tails(count, mean[lane]);
            out[lane] = search_counts(z[lane], guess(z[lane], mean[lane], 0.0), &tails);
        }
    }
    out
}

#[inline(always)]
pub fn binomial_quantiles<const N: usize>(
    z: &[f64; N],
    trials: &[f64; N],
    probability: &[f64; N],
) -> [f64; N] {
    // The rarer outcome is the one that is counted.
    let [mut own, mut mean, mut p] = [[0.0; N]; 3];
    for lane in 0..N {
        let is_flipped = probability[lane] > 0.5;
        own[lane] = if is_flipped { -z[lane] } else { z[lane] };
        p[lane] = if is_flipped { 1.0 - probability[lane] } else { probability[lane] };
        let is_valid = is_count(trials[lane]) & (p[lane] >= 0.0);
        mean[lane] = if is_valid { trials[lane] * p[lane] } else { f64::NAN };
    }
    let mut out = counts(&own, &mean, &p);
    for lane in 0..N {
        if out[lane] == OPEN {
            let tails = |count| binomial_tails(count, trials[lane], p[lane]);
            out[lane] = search_counts(own[lane], guess(own[lane], mean[lane], p[lane]), &tails);
        }
    }
    for lane in 0..N {
        out[lane] = if probability[lane] > 0.5 { trials[lane] - out[lane] } else { out[lane] };
    }
    out
}

/// Newton's method on the logarithm of the smaller tail, kept inside a bracket. `at` gives the tails at a
/// point, and the log-density there.
#[inline(never)]
fn search_reals(z: f64, mut point: f64, at: &dyn Fn(f64) -> (Tails, f64)) -> f64 {
    let goal = ln(normal_cdf(-z.abs().min(FURTHEST)));
    let (mut low, mut high, mut stride) = (f64::NEG_INFINITY, f64::INFINITY, 1.0);
    for _ in 0..200 {
        let (tails, log_density) = at(point);
        let log_tail = ln(tails[usize::from(z >= 0.0)]);
        let shortfall = if z < 0.0 { goal - log_tail } else { log_tail - goal };
        if shortfall.abs() < 1e-10 {
            break;
        }
        *if shortfall > 0.0 { &mut low } else { &mut high } = point;
        let step = shortfall * exp(log_tail - log_density);
        if step.abs() < 1e-14 * point.abs() {
            break;
        }
        point += if step.abs() < stride { step } else { stride.copysign(shortfall) };
        if point <= low || point >= high {
            point = 0.5 * (low + high);
        }
        stride *= 2.0;
    }
    point
}

/// The Cornish-Fisher expansion of a gamma quantile.
#[inline(always)]
fn expanded_gamma(z: f64, shape: f64) -> f64 {
    let (root, square) = (sqrt(shape), z * z);
    let terms = [
        (square - 1.0) * (1.0 / 3.0),
        z * (square - 7.0) * (1.0 / 36.0),
        polynomial(square, [16.0, -7.0, -3.0]) * (1.0 / 810.0),
        z * polynomial(square, [-433.0, 256.0, 9.0]) * (1.0 / 38_880.0),
        polynomial(square, [1472.0, -923.0, -243.0, 12.0]) * (1.0 / 204_120.0),
        z * polynomial(square, [289_717.0, 289_517.0, -4353.0, -3753.0]) * (1.0 / 146_966_400.0),
    ];
    shape + root * z + polynomial(1.0 / root, terms)
}

/// The logarithms of gamma quantiles of scale 1, which a tiny shape does not make underflow.
#[inline(always)]
pub fn log_gamma_quantiles<const N: usize>(z: &[f64; N], shape: &[f64; N]) -> [f64; N] {
    let [mut out, mut goal, mut constant] = [[0.0; N]; 3];
    // Lanes that are settled hold 0.
    let mut open = [0.0; N];
    let mut is_open = false;
    for lane in 0..N {
        let (z, shape) = (z[lane], shape[lane]);
        (goal[lane], constant[lane]) = (normal_cdf(z), ln_gamma(shape + 1.0));
        // The first term of the series gives a lower bound, and Wilson and Hilferty's cube a guess.
        let bound = (ln(goal[lane]) + constant[lane]) / shape;
        let root = 1.0 + (3.0 * sqrt(shape) * z - 1.0) / (9.0 * shape);
        let is_large = shape >= EXPANDED;
        let near = ln(if is_large { expanded_gamma(z, shape) } else { shape * root * root * root });
        out[lane] = if near > bound { near } else { bound };
        let is_iterated = !is_large & (shape > 1e-3) & (z.abs() < FAR);
        open[lane] = if is_iterated { 1.0 } else { 0.0 };
        is_open |= is_iterated;
    }
    for _ in 0..6 {
        if !is_open {
            break;
        }
        // The series for the lower tail, with four terms for each division.
        let [mut x, mut term, mut sum] = [[0.0; N], open, [1.0; N]];
        for lane in 0..N {
            x[lane] = open[lane] * exp(out[lane].min(4.9));
        }
        let mut passed = 0.0;
        for _ in 0..64 {
            let mut is_long = false;
            for lane in 0..N {
                let (x, base) = (x[lane], shape[lane] + passed);
                let (last, last_two) = (base + 4.0, (base + 4.0) * (base + 3.0));
                let last_three = last_two * (base + 2.0);
                let unit = term[lane] * x / (last_three * (base + 1.0));
                sum[lane] += unit * (last_three + x * (last_two + x * (last + x)));
                let next = unit * (x * x * x);
                let counts = next > 1e-13 * sum[lane];
                term[lane] = if counts { next } else { 0.0 };
                is_long |= counts;
            }
            passed += 4.0;
            if !is_long {
                break;
            }
        }
        is_open = false;
        for lane in 0..N {
            // A step that inverts the tail's Taylor series to its third power.
            let (shape, x) = (shape[lane], x[lane]);
            let factor = exp(shape * out[lane] - x - constant[lane]);
            let step = (goal[lane] / factor - sum[lane]) / shape;
            let bend = shape - x;
            let size = step.abs() * (bend.abs() + sqrt(x));
            let refined = step * (1.0 + step * (step * (2.0 * bend * bend + x) / 6.0 - 0.5 * bend));
            let damped = step / (1.0 + size);
            let taken = if size < 0.5 { refined } else { damped };
            out[lane] += if open[lane] > 0.0 { taken } else { 0.0 };
            open[lane] *= if size < 0.02 { 0.0 } else { 1.0 };
            is_open |= open[lane] > 0.0;
        }
    }
    for lane in 0..N {
        let (z, shape) = (z[lane], shape[lane]);
        if !(shape > 1e-3 && z.abs() < FAR && open[lane] == 0.0) {
            out[lane] = search_gamma(z, shape);
        }
    }
    out
}

#[inline(never)]
fn search_gamma(z: f64, shape: f64) -> f64 {
    if shape <= 0.0 || !(shape + z).is_finite() {
        return if shape == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    }
    let bound = (ln(normal_cdf(z.max(-FURTHEST))) + ln_gamma(shape + 1.0)) / shape;
    if bound < -40.0 {
        return bound;
    }
    search_reals(z, bound.max(ln(shape)), &|log| {
        (gamma_tails(exp(log), shape, 1.0), poisson_term(shape, exp(log)) + ln(shape))
    })
}

/// Slower than a ratio of two gamma draws, but a function of one normal, as a prior should be.
pub fn beta_quantile(z: f64, a: f64, b: f64) -> f64 {
    if !(a > 0.0 && b > 0.0 && (a + b + z).is_finite()) {
        return f64::NAN;
    }
    let share = |log_odds: f64| 1.0 / (1.0 + exp(-log_odds));
    let start = ln(a / b) + z * sqrt(1.0 / a + 1.0 / b).min(3.0);
    share(search_reals(z, start, &|log_odds| {
        let (x, rest) = (share(log_odds), share(-log_odds));
        (incomplete_beta(x, rest, a, b), binomial_term(a, b, x, rest) + ln(a * b / (a + b)))
    }))
}

/// Single draws. Each is compiled once, since no loop that calls one can vectorise.
#[inline(never)]
pub fn poisson_quantile(z: f64, rate: f64) -> f64 {
    poisson_quantiles(&[z], &[rate])[0]
}

#[inline(never)]
pub fn binomial_quantile(z: f64, trials: f64, probability: f64) -> f64 {
    binomial_quantiles(&[z], &[trials], &[probability])[0]
}

#[inline(never)]
pub fn log_gamma_quantile(z: f64, shape: f64) -> f64 {
    log_gamma_quantiles(&[z], &[shape])[0]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{beta_tails, normal_quantile};
    use crate::random::Generator;

    fn normal_of([below, above]: Tails) -> f64 {
        if below < above { normal_quantile(below) } else { -normal_quantile(above) }
    }

    /// Normals out to 8, and sizes spread evenly over these powers of ten.
    fn cases(
        seed: u64,
        powers: [f64; 2],
    ) -> impl Iterator<Item = ([f64; 16], [f64; 16], [f64; 16])> {
        let mut generator = Generator::new(seed);
        (0..1500).map(move |round| {
            let width = if round % 4 == 0 { 16.0 } else { 7.0 };
            let mut draw = || [(); 16].map(|()| generator.uniform());
            let size = |share| 10f64.powf(powers[0] + share * (powers[1] - powers[0]));
            (draw().map(|share| (share - 0.5) * width), draw().map(size), draw())
        })
    }

    #[track_caller]
    fn assert_brackets(z: f64, count: f64, tails: impl Fn(f64) -> Tails) {
        let [low, high] = [count - 1.0, count].map(|count| normal_of(tails(count)));
        assert!(low - 1e-6 < z && z < high + 1e-6, "{z} gave {count}: {low} to {high}");
    }

    #[test]
    fn a_count_is_the_least_that_reaches_its_quantile() {
        for (z, size, share) in cases(1, [-3.0, 10.0]).chain(cases(2, [1.0, 3.0])) {
            let (trials, p) = (size.map(floor), share.map(|share| share * share));
            let (poisson, binomial) =
                (poisson_quantiles(&z, &size), binomial_quantiles(&z, &trials, &p));
            for lane in 0..16 {
                let (z, trials, p) = (z[lane], trials[lane], p[lane]);
                assert_brackets(z, poisson[lane], |count| poisson_tails(count, size[lane]));
                assert_brackets(z, binomial[lane], |count| binomial_tails(count, trials, p));
                assert_eq!(binomial[lane], binomial_quantile(z, trials, p));
            }
        }
    }

    #[test]
    fn gamma_and_beta_quantiles_have_their_normals_tails() {
        for (z, shape, share) in cases(3, [-5.0, 9.0]).chain(cases(4, [-1.0, 2.0])) {
            for (lane, log) in log_gamma_quantiles(&z, &shape).into_iter().enumerate() {
                let (z, shape, other) = (z[lane], shape[lane], 100.0 * share[lane]);
                assert_eq!(log, log_gamma_quantile(z, shape));
                let first_term = exp(shape * log - ln_gamma(shape + 1.0));
                let tails = if log < -700.0 {
                    [first_term, 1.0 - first_term]
                } else {
                    gamma_tails(exp(log), shape, 1.0)
                };
                assert!((normal_of(tails) - z).abs() < 1e-5, "{z}, {shape}: {}", normal_of(tails));
                let x = beta_quantile(z, shape, other);
                if x > 1e-300 && x < 1.0 - 1e-7 {
                    let back = normal_of(beta_tails(x, shape, other));
                    assert!((back - z).abs() < 1e-5, "{z}, {shape}, {other}: {back}");
                }
            }
        }
    }
}
