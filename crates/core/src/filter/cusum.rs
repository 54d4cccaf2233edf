//! The evidence of being lost, which both recovery and health go by.
//!
//! Each reading that contradicts the estimate adds to it, and each sound one takes some away. This is
//! a cumulative sum test: Page (1954), "Continuous inspection schemes".

/// How much of one outlier's evidence a sound reading cancels.
const REASSURANCE: f64 = 0.5;

/// Counted in outliers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cusum(pub f64);

impl Cusum {
    /// Takes one reading. The `ceiling` bounds how many sound ones it takes to clear all doubt.
    pub fn weigh(&mut self, contradicts: bool, ceiling: f64) {
        self.0 = (self.0 + if contradicts { 1.0 } else { -REASSURANCE }).clamp(0.0, ceiling);
    }

    #[doc(hidden)]
    pub fn is_clear(self) -> bool {
        self.0 == 0.0
    }

    #[doc(hidden)]
    pub fn reaches(self, outliers: f64) -> bool {
        self.0 >= outliers
    }
}

impl From<f64> for Cusum {
    fn from(outliers: f64) -> Self {
        Self(outliers)
    }
}

impl From<Cusum> for f64 {
    fn from(suspicion: Cusum) -> Self {
        suspicion.0
    }
}
