//! The noise handed to a model.

use super::generator::{Key, uniform};
use super::normals::normal_pair;
use crate::math::lanes::{BLOCK, Draws};
use crate::math::quantiles::{binomial_quantile, log_gamma_quantile, poisson_quantile};
use crate::math::{exp, normal_cdf};

/// The randomness for one call of a model's method.
///
/// A model that draws only from this is a pure function of standard normal noise. Proposals,
/// rejuvenation and the unscented filter all work by choosing that noise.
///
/// Counts are whole numbers in an `f64`. Arguments that are out of range give NaN, which a filter reports.
///
/// It is also a `rand` generator, for any `rand_distr` distribution. Those draws do not vectorise,
/// and the unscented filter refuses them.
///
/// ```
/// # struct Gauge;
/// # impl Gauge {
/// fn sample_initial(&self, noise: &mut motes_core::Noise) -> [f64; 2] {
///     [2.0 * noise.normal(), noise.poisson(3.0)]
/// }
/// # }
/// ```
#[derive(Debug)]
pub struct Noise<'a> {
    columns: &'a [Draws],
    lane: usize,
    used: usize,
    extra: u64,
    /// Set at the first hashed draw.
    key: Key,
    jumps: bool,
}

impl<'a> Noise<'a> {
    #[inline(always)]
    pub(crate) fn new(columns: &'a [Draws], lane: usize) -> Self {
        Self { columns, lane: lane % BLOCK, used: 0, extra: 0, key: Key::new(0), jumps: false }
    }

    /// A standard normal draw, accurate to 1e-6, with tails right to 7 standard deviations.
    #[inline(always)]
    pub fn normal(&mut self) -> f64 {
        self.used += 1;
        match self.columns.get(self.used - 1) {
            Some(column) => column[self.lane].into(),
            None => normal_pair(self.bits()).0.into(),
        }
    }

    /// A uniform draw strictly between 0 and 1.
    #[inline(always)]
    pub fn uniform(&mut self) -> f64 {
        if self.used < self.columns.len() {
            // A proposal can push a normal to where its distribution function rounds to 0 or 1.
            normal_cdf(self.normal()).clamp(f64::MIN_POSITIVE, 1.0 - f64::EPSILON / 2.0)
        } else {
            uniform(self.bits())
        }
    }

    /// True with this probability. It takes one normal.
    #[inline(always)]
    pub fn bernoulli(&mut self, probability: f64) -> bool {
        self.jumps = true;
        self.uniform() < probability
    }

    /// An index, with a probability in proportion to its weight. It takes one normal.
    #[inline(always)]
    pub fn categorical(&mut self, weights: &[f64]) -> usize {
        self.jumps = true;
        let (point, mut reached) = (self.uniform() * weights.iter().sum::<f64>(), 0.0);
        let mut is_passed = |weight: &&f64| {
            reached += **weight;
            reached <= point
        };
        weights.iter().filter(&mut is_passed).count().min(weights.len().saturating_sub(1))
    }

    /// A Poisson count. It takes one normal.
    pub fn poisson(&mut self, rate: f64) -> f64 {
        self.jumps = true;
        poisson_quantile(self.normal(), rate)
    }

    /// The successes in a whole number of trials. It takes one normal.
    pub fn binomial(&mut self, trials: f64, probability: f64) -> f64 {
        self.jumps = true;
        binomial_quantile(self.normal(), trials, probability)
    }

    /// A count whose variance is `mean + mean² / size`. It takes two normals.
    pub fn negative_binomial(&mut self, mean: f64, size: f64) -> f64 {
        let rate = self.gamma(size, mean / size);
        self.poisson(rate)
    }

    /// How many of `count` leave by each of several competing exits within `dt`. It takes a normal for each.
    pub fn euler_multinomial<const N: usize>(
        &mut self,
        mut count: f64,
        rates: [f64; N],
        dt: f64,
    ) -> [f64; N] {
        let total: f64 = rates.iter().sum();
        let staying = exp(-total * dt);
        let unit = if total == 0.0 { 0.0 } else { (1.0 - staying) / total };
        core::array::from_fn(|exit| {
            let remaining = staying + unit * rates[exit..].iter().sum::<f64>();
            let chance = if rates[exit] == 0.0 { 0.0 } else { unit * rates[exit] / remaining };
            let leaving = self.binomial(count, chance);
            count -= leaving;
            leaving
        })
    }

    /// A gamma draw, whose mean is `shape * scale`. It takes one normal.
    pub fn gamma(&mut self, shape: f64, scale: f64) -> f64 {
        let drawn = exp(log_gamma_quantile(self.normal(), shape));
        if scale >= 0.0 { scale * drawn } else { f64::NAN }
    }

    /// A beta draw, whose mean is `a / (a + b)`. It takes two normals.
    pub fn beta(&mut self, a: f64, b: f64) -> f64 {
        let [first, second] = [a, b].map(|shape| log_gamma_quantile(self.normal(), shape));
        1.0 / (1.0 + exp(second - first))
    }

    /// Hashed from this particle's normals, so that the state still depends on those alone.
    #[inline(always)]
    pub(super) fn bits(&mut self) -> u64 {
        for column in self.columns.iter().filter(|_| self.extra == 0) {
            self.key = self.key.absorb(column[self.lane].to_bits());
        }
        self.extra += 1;
        self.key.bits(self.extra)
    }

    /// Whether any draw was hashed or discrete, and so is not a smooth function of the normals.
    #[inline(always)]
    pub(crate) fn hashed(&self) -> bool {
        (self.extra > 0) | self.jumps
    }
}
