//! The noise handed to a model.

use super::generator::{Key, uniform};
use super::normals::normal_pair;
use crate::math::lanes::{BLOCK, Draws};
use crate::math::normal_cdf;

/// The randomness for one call of a model's method.
///
/// A model that draws only from this is a pure function of standard normal noise. Proposals,
/// rejuvenation and the unscented filter all work by choosing that noise.
///
/// It is also a `rand` generator, for any `rand_distr` distribution. Those draws do not vectorise,
/// and the unscented filter refuses them.
#[derive(Debug)]
pub struct Noise<'a> {
    columns: &'a [Draws],
    lane: usize,
    used: usize,
    extra: u64,
}

impl<'a> Noise<'a> {
    #[inline(always)]
    pub(crate) fn new(columns: &'a [Draws], lane: usize) -> Self {
        Self { columns, lane: lane % BLOCK, used: 0, extra: 0 }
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

    /// Hashed from this particle's normals, so that the state still depends on those alone.
    #[inline(always)]
    pub(super) fn bits(&mut self) -> u64 {
        self.extra += 1;
        let mut key = Key::new(0);
        for column in self.columns {
            key = key.with(column[self.lane].to_bits().into());
        }
        key.bits(self.extra)
    }

    /// Whether any draw was hashed, and so is not a smooth function of the normals.
    #[inline(always)]
    pub(crate) fn hashed(&self) -> bool {
        self.extra > 0
    }
}
