//! Correlated normal noise for models written in Rust.

use super::matrix::checked_cholesky;
use super::{HALF_LN_TAU, ln};
use crate::error::{Error, Result};

/// A covariance matrix, checked and factored once, outside the particle loop.
///
/// ```
/// use motes_core::math::Covariance;
///
/// let singular = Covariance::new([[0.25, 0.5], [0.5, 1.0]])?;
/// assert_eq!(singular.correlate([2.0, 7.0]), [1.0, 2.0]);
/// assert_eq!(singular.log_density([0.0, 0.0]), None);
/// assert!(Covariance::new([[1.0, 2.0], [2.0, 1.0]]).is_err());
/// # Ok::<(), motes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Covariance<const N: usize> {
    factor: [[f64; N]; N],
    log_normaliser: f64,
}

impl<const N: usize> Covariance<N> {
    /// Takes nested arrays or an nalgebra matrix. It may be singular.
    ///
    /// # Errors
    /// The matrix is not finite, not symmetric or not positive semi-definite.
    pub fn new(matrix: impl Into<[[f64; N]; N]>) -> Result<Self> {
        let mut factor = [[0.0; N]; N];
        checked_cholesky(matrix.into().as_flattened(), N, factor.as_flattened_mut())
            .map_err(Error::InvalidCovariance)?;
        let log_normaliser = (0..N).map(|i| ln(factor[i][i]) + HALF_LN_TAU).sum();
        Ok(Self { factor, log_normaliser })
    }

    /// Turns independent standard normals into a draw with this covariance.
    #[inline(always)]
    pub fn correlate(&self, normals: [f64; N]) -> [f64; N] {
        let mut draw = [0.0; N];
        for i in 0..N {
            for k in 0..=i {
                draw[i] += self.factor[i][k] * normals[k];
            }
        }
        draw
    }

    /// The normal log-density of a deviation from the mean; `None` if the matrix is singular.
    #[inline(always)]
    pub fn log_density(&self, mut deviation: [f64; N]) -> Option<f64> {
        let mut squares = 0.0;
        for i in 0..N {
            for k in 0..i {
                deviation[i] -= self.factor[i][k] * deviation[k];
            }
            deviation[i] *= 1.0 / self.factor[i][i];
            squares += deviation[i] * deviation[i];
        }
        self.log_normaliser.is_finite().then_some(-0.5 * squares - self.log_normaliser)
    }
}
