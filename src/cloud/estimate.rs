//! A mean with its covariance.

use alloc::{vec, vec::Vec};

use crate::math::columns::reusable;
use crate::math::{normal_quantile, sqrt};
use crate::model::{Component, State};

reusable! {
    /// The mean and covariance of the state, in the order of the model's components.
    ///
    /// An angle has its circular mean, and its deviations are taken the short way round. A rotation
    /// is read with [`attitude`](Self::attitude).
    ///
    /// ```
    /// let mut robot = motes::Scenario::open("scenarios/rover.toml")?.tracker()?;
    /// robot.push("gps", 0, &[48.137, 11.575], None)?;
    /// let estimate = robot.tracker().estimate();
    /// assert!(estimate.mean()[0].abs() < estimate.sd(0));
    /// # Ok::<(), motes::Error>(())
    /// ```
    #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    pub struct Estimate {
        pub(crate) mean: Vec<f64>,
        pub(crate) covariance: Vec<f64>,
        /// Those that an output asked for, component by component. Empty if it is a Gaussian.
        #[serde(skip)]
        pub(crate) quantiles: Vec<f64>,
    }
}

impl Estimate {
    pub(crate) fn new(dimension: usize) -> Self {
        Self {
            mean: vec![0.0; dimension],
            covariance: vec![0.0; dimension * dimension],
            quantiles: Vec::new(),
        }
    }

    /// Gives a component this standard deviation, and no correlation with any other.
    pub(crate) fn set_apart(&mut self, component: usize, sd: f64) {
        self.scale_spread(component, 0.0);
        self.covariance[component * (self.mean.len() + 1)] = sd * sd;
    }

    /// Multiplies a component's deviations, which keeps its correlations.
    pub(crate) fn scale_spread(&mut self, component: usize, factor: f64) {
        let size = self.mean.len();
        for other in 0..size {
            self.covariance[component * size + other] *= factor;
            self.covariance[other * size + component] *= factor;
        }
    }

    pub(crate) fn limit_spread(&mut self, component: usize, most: f64) {
        if self.covariance[component * (self.mean.len() + 1)] > most * most {
            self.scale_spread(component, most / self.sd(component));
        }
    }

    /// The quantiles of one component at the probabilities that its filter was asked for.
    pub(crate) fn quantiles_of<'a>(
        &'a self,
        index: usize,
        component: &'a Component,
        levels: &'a [f64],
    ) -> impl Iterator<Item = f64> {
        levels.iter().enumerate().map(move |(place, &level)| {
            let gaussian =
                || component.wrap(self.mean[index] + normal_quantile(level) * self.sd(index));
            self.quantiles
                .get(index * levels.len() + place)
                .copied()
                .filter(|own| !own.is_nan())
                .unwrap_or_else(gaussian)
        })
    }

    /// An unstable motion overflows its variance while its particles are still finite.
    #[cfg(feature = "scenario")]
    pub(crate) fn check_spread(&self) -> crate::Result<()> {
        let mut variances = self.covariance.iter().step_by(self.mean.len() + 1);
        match variances.position(|variance| !variance.is_finite()) {
            Some(component) => Err(crate::Error::InvalidState { particle: 0, component }),
            None => Ok(()),
        }
    }

    /// The mean of each component.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The mean, as the model's state type.
    ///
    /// # Panics
    /// If that type has more components than the state.
    pub fn state<S: State>(&self) -> S {
        S::from_components(|index| self.mean[index])
    }

    /// The covariance matrix, row after row.
    pub fn covariance(&self) -> &[f64] {
        &self.covariance
    }

    /// The standard deviation of one component.
    ///
    /// # Panics
    /// If the state has no such component.
    pub fn sd(&self, component: usize) -> f64 {
        sqrt(self.covariance[component * (self.mean.len() + 1)].max(0.0))
    }
}

impl From<&Estimate> for (nalgebra::DVector<f64>, nalgebra::DMatrix<f64>) {
    fn from(estimate: &Estimate) -> Self {
        let size = estimate.mean.len();
        (
            estimate.mean.clone().into(),
            nalgebra::DMatrix::from_row_slice(size, size, &estimate.covariance),
        )
    }
}
