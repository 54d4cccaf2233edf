//! Small square matrices as row-major slices, without allocation.

use super::sqrt;

/// A pivot this small against its diagonal entry is rounding error in a singular matrix.
const SINGULAR: f64 = 1e-12;

/// Replaces a symmetric matrix by its lower Cholesky factor. A direction without variance, or with
/// a negative one, gets a zero column.
pub(crate) fn cholesky(matrix: &mut [f64], size: usize) {
    for j in 0..size {
        let inner =
            |m: &[f64], i: usize| (0..j).map(|k| m[i * size + k] * m[j * size + k]).sum::<f64>();
        let pivot = matrix[j * size + j] - inner(matrix, j);
        let root = if pivot > SINGULAR * matrix[j * size + j].abs() { sqrt(pivot) } else { 0.0 };
        matrix[j * size + j] = root;
        for i in j + 1..size {
            let rest = matrix[i * size + j] - inner(matrix, i);
            matrix[i * size + j] = if root > 0.0 { rest / root } else { 0.0 };
            matrix[j * size + i] = 0.0;
        }
    }
}

/// Solves `L x = b` in place. Directions without variance get zero.
pub(crate) fn whiten(factor: &[f64], b: &mut [f64]) {
    let size = b.len();
    for i in 0..size {
        let rest = b[i] - (0..i).map(|k| factor[i * size + k] * b[k]).sum::<f64>();
        b[i] = if factor[i * size + i] > 0.0 { rest / factor[i * size + i] } else { 0.0 };
    }
}

/// Solves `L Lᵀ x = b` in place. Directions without variance get zero.
pub(crate) fn solve(factor: &[f64], b: &mut [f64]) {
    whiten(factor, b);
    let size = b.len();
    for i in (0..size).rev() {
        let rest = b[i] - (i + 1..size).map(|k| factor[k * size + i] * b[k]).sum::<f64>();
        b[i] = if factor[i * size + i] > 0.0 { rest / factor[i * size + i] } else { 0.0 };
    }
}

/// The factor of a matrix given by a user, or why it is no covariance.
pub(crate) fn checked_cholesky(
    matrix: &[f64],
    size: usize,
    factor: &mut [f64],
) -> Result<(), &'static str> {
    if !matrix.iter().all(|entry| entry.is_finite()) {
        return Err("an entry is not finite");
    }
    factor.copy_from_slice(matrix);
    cholesky(factor, size);
    for (i, j) in (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let scale = sqrt(matrix[i * size + i].abs()) * sqrt(matrix[j * size + j].abs());
        if (matrix[i * size + j] - matrix[j * size + i]).abs() > 1e-9 * scale {
            return Err("it is not symmetric");
        }
        let rebuilt: f64 = (0..size).map(|k| factor[i * size + k] * factor[j * size + k]).sum();
        if (rebuilt - matrix[i * size + j]).abs() > 1e-6 * scale {
            return Err("it gives some direction a negative variance");
        }
    }
    Ok(())
}
