//! A mean with its covariance.

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use nalgebra::{DMatrixView, DVectorView};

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
    /// fn show(estimate: &motes_core::Estimate) {
    ///     if let Some((mean, sd)) = estimate.mean_of("x").zip(estimate.sd_of("x")) {
    ///         println!("x is {mean} ± {sd}");
    ///     }
    ///     println!("the variances sum to {}", estimate.covariance_matrix().trace());
    /// }
    /// ```
    #[derive(Debug, serde::Serialize, serde::Deserialize)]
    pub struct Estimate {
        #[doc(hidden)] pub mean: Vec<f64>,
        #[doc(hidden)] pub covariance: Vec<f64>,
        /// Those that an output asked for, component by component. Empty if it is a Gaussian.
        #[serde(skip)]
        #[doc(hidden)] pub quantiles: Vec<f64>,
        /// Empty for scratch room, and for one that has been deserialised.
        #[serde(skip)]
        #[doc(hidden)] pub names: Names,
    }
}

/// The names of the components, which all the estimates of one filter share.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Names(Option<Arc<[String]>>);

impl Clone for Names {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    /// An estimate keeps its names when one without any overwrites it, so a stored belief needs none.
    fn clone_from(&mut self, source: &Self) {
        let is_same = |names| self.0.as_ref().is_some_and(|own| Arc::ptr_eq(own, names));
        if source.0.as_ref().is_some_and(|names| !is_same(names)) {
            self.0.clone_from(&source.0);
        }
    }
}

impl PartialEq for Estimate {
    fn eq(&self, other: &Self) -> bool {
        (&self.mean, &self.covariance, &self.quantiles)
            == (&other.mean, &other.covariance, &other.quantiles)
    }
}

impl Estimate {
    #[doc(hidden)]
    pub fn new(dimension: usize) -> Self {
        Self {
            mean: vec![0.0; dimension],
            covariance: vec![0.0; dimension * dimension],
            quantiles: Vec::new(),
            names: Names::default(),
        }
    }

    /// Room for an estimate that can be read by name.
    #[doc(hidden)]
    pub fn of(components: &[Component]) -> Self {
        let names = components.iter().map(|component| component.name().into()).collect();
        Self { names: Names(Some(names)), ..Self::new(components.len()) }
    }

    /// Gives a component this standard deviation, and no correlation with any other.
    #[doc(hidden)]
    pub fn set_apart(&mut self, component: usize, sd: f64) {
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
    #[doc(hidden)]
    pub fn quantiles_of<'a>(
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
    #[doc(hidden)]
    pub fn check_spread(&self) -> crate::error::Result<()> {
        let mut variances = self.covariance.iter().step_by(self.mean.len() + 1);
        match variances.position(|variance| !variance.is_finite()) {
            Some(component) => Err(crate::error::Error::InvalidState { particle: 0, component }),
            None => Ok(()),
        }
    }

    /// The mean of each component.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The names of the components, in order.
    pub fn names(&self) -> &[String] {
        self.names.0.as_deref().unwrap_or_default()
    }

    /// The index of the component with this name.
    pub fn index(&self, name: &str) -> Option<usize> {
        self.names().iter().position(|known| known == name)
    }

    /// The mean of the component with this name.
    pub fn mean_of(&self, name: &str) -> Option<f64> {
        self.index(name).map(|index| self.mean[index])
    }

    /// The standard deviation of the component with this name.
    pub fn sd_of(&self, name: &str) -> Option<f64> {
        self.index(name).map(|index| self.sd(index))
    }

    /// The covariance of two components, by their names.
    pub fn covariance_of(&self, first: &str, second: &str) -> Option<f64> {
        Some(self.covariance[self.index(first)? * self.mean.len() + self.index(second)?])
    }

    /// The mean as a vector, without a copy.
    pub fn mean_vector(&self) -> DVectorView<'_, f64> {
        DVectorView::from_slice(&self.mean, self.mean.len())
    }

    /// The covariance as a matrix, without a copy.
    pub fn covariance_matrix(&self) -> DMatrixView<'_, f64> {
        // It is symmetric, so its rows serve as nalgebra's columns.
        DMatrixView::from_slice(&self.covariance, self.mean.len(), self.mean.len())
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
    #[inline]
    pub fn sd(&self, component: usize) -> f64 {
        sqrt(self.covariance[component * (self.mean.len() + 1)].max(0.0))
    }
}
