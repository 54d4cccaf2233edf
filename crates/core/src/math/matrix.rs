//! Small square matrices as row-major slices, without allocation.

use super::lanes::vectorised;
use super::sqrt;

/// A pivot this small against its diagonal entry is rounding error in a singular matrix.
pub(crate) const SINGULAR: f64 = 1e-12;

/// Replaces a symmetric matrix by its lower Cholesky factor. A direction without variance, or with
/// a negative one, gets a zero column.
pub fn cholesky(matrix: &mut [f64], size: usize) {
    let inner = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for j in 0..size {
        let (row, below) = matrix[j * size..size * size].split_at_mut(size);
        let pivot = row[j] - inner(&row[..j], row);
        let root = if pivot > SINGULAR * row[j].abs() { sqrt(pivot) } else { 0.0 };
        row[j] = root;
        row[j + 1..].fill(0.0);
        for other in below.chunks_exact_mut(size) {
            other[j] = if root > 0.0 { (other[j] - inner(other, &row[..j])) / root } else { 0.0 };
        }
    }
}

/// The Kalman update: conditions a Gaussian on one number, which turned out `innovation` above what was expected.
///
/// `across` comes with that number's covariance with each component, and is left divided by its standard
/// deviation `sd`. Each entry of the covariance then loses the same product as its mirror image, so the matrix
/// stays exactly symmetric.
#[inline]
pub(crate) fn update(
    mean: &mut [f64],
    covariance: &mut [f64],
    across: &mut [f64],
    innovation: f64,
    sd: f64,
) {
    across.iter_mut().for_each(|entry| *entry /= sd);
    let standardised = innovation / sd;
    mean.iter_mut().zip(&*across).for_each(|(mean, gain)| *mean += standardised * gain);
    for (row, gain) in covariance.chunks_exact_mut(across.len()).zip(&*across) {
        row.iter_mut().zip(&*across).for_each(|(entry, other)| *entry -= gain * other);
    }
}

/// Turns a covariance into that given some of its components, and writes every row's regression on those.
pub fn condition(
    covariance: &mut [f64],
    slopes: &mut [f64],
    size: usize,
    is_given: &dyn Fn(usize) -> bool,
) {
    slopes.fill(0.0);
    let [mut variances, mut across] = [[0.0; crate::model::MAX_COMPONENTS]; 2];
    (0..size).for_each(|row| variances[row] = covariance[row * size + row]);
    for given in (0..size).filter(|&given| is_given(given)) {
        let (pivot, across) = (covariance[given * size + given], &mut across[..size]);
        if pivot > 1e-9 * variances[given] {
            across.copy_from_slice(&covariance[given * size..][..size]);
            for row in (0..size).filter(|&row| row != given) {
                let share = across[row] / pivot;
                for column in 0..size {
                    slopes[row * size + column] -= share * slopes[given * size + column];
                }
                slopes[row * size + given] += share;
            }
            update(&mut [], covariance, across, 0.0, sqrt(pivot));
        }
        for other in 0..size {
            (covariance[given * size + other], covariance[other * size + given]) = (0.0, 0.0);
        }
    }
}

/// Solves `L x = b` in place. Directions without variance get zero.
pub fn whiten(factor: &[f64], b: &mut [f64]) {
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
pub fn checked_cholesky(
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

/// Adds the sum of some rows, each times its factor, to another. A vector of it at a time stays in a register.
#[inline(always)]
fn add_rows(sign: f64, factors: &[f64], rows: &[f64], out: &mut [f64]) {
    const WIDTH: usize = 8;
    let size = out.len();
    if size < WIDTH {
        for (factor, row) in factors.iter().zip(rows.chunks_exact(size)) {
            out.iter_mut().zip(row).for_each(|(sum, entry)| *sum += sign * factor * entry);
        }
        return;
    }
    for from in (0..size).step_by(WIDTH) {
        // The last vector overlaps the one before it.
        let (start, mut sums) = (from.min(size - WIDTH), [0.0; WIDTH]);
        for (index, factor) in factors.iter().enumerate() {
            let row = &rows[index * size + start..][..WIDTH];
            (0..WIDTH).for_each(|lane| sums[lane] += factor * row[lane]);
        }
        for (lane, own) in out[start..][..WIDTH].iter_mut().enumerate() {
            *own += if start + lane < from { 0.0 } else { sign * sums[lane] };
        }
    }
}

/// Adds `sign * a * b` to `out`.
pub(crate) fn add_product(sign: f64, a: &[f64], b: &[f64], size: usize, out: &mut [f64]) {
    vectorised!(for (a, out) in a.chunks_exact(size).zip(out.chunks_exact_mut(size)) {
        add_rows(sign, a, b, out);
    });
}

/// Solves `L Lᵀ X = B` in place for a square `B`, and leaves the factor transposed. Directions without variance get zero.
pub(crate) fn solve_square(factor: &mut [f64], b: &mut [f64], size: usize) {
    for is_forward in [true, false] {
        vectorised!(for step in 0..size {
            let row = if is_forward { step } else { size - 1 - step };
            let (before, rest) = b.split_at_mut(row * size);
            let ((own, after), entries) = (rest.split_at_mut(size), &factor[row * size..][..size]);
            let (factors, rows) =
                if is_forward { (&entries[..row], before) } else { (&entries[row + 1..], after) };
            add_rows(-1.0, factors, rows, own);
            let inverse = if entries[row] > 0.0 { 1.0 / entries[row] } else { 0.0 };
            own.iter_mut().for_each(|entry| *entry *= inverse);
        });
        if is_forward {
            transpose(factor, size);
        }
    }
}

pub(crate) fn transpose(matrix: &mut [f64], size: usize) {
    (0..size).for_each(|row| {
        (0..row).for_each(|column| matrix.swap(row * size + column, column * size + row))
    });
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, Matrix3};

    #[test]
    fn squares_of_any_size_are_multiplied_and_solved() {
        let mut generator = crate::random::Key::new(1).generator();
        for size in [1, 7, 8, 9, 16, 21] {
            let [root, x] =
                [(); 2].map(|()| DMatrix::from_fn(size, size, |_, _| generator.normal()));
            let mut matrix = &root * root.transpose() + DMatrix::identity(size, size);
            // Its storage is by columns, which turns each product round.
            let mut b = DMatrix::zeros(size, size);
            super::add_product(1.0, matrix.as_slice(), x.as_slice(), size, b.as_mut_slice());
            assert!((&b - &x * &matrix).amax() < 1e-12);
            super::cholesky(matrix.as_mut_slice(), size);
            super::solve_square(matrix.as_mut_slice(), b.as_mut_slice(), size);
            assert!((b - x).amax() < 1e-10);
        }
    }

    #[test]
    fn conditioning_leaves_the_regression_and_what_it_cannot_explain() {
        let whole = Matrix3::new(4.0, 1.0, 2.0, 1.0, 3.0, -1.0, 2.0, -1.0, 5.0);
        let (mut covariance, mut slopes) = (whole.as_slice().to_vec(), [0.0; 9]);
        super::condition(&mut covariance, &mut slopes, 3, &|row| row != 1);
        let precision = whole.try_inverse().unwrap();
        let variance = 1.0 / precision[(1, 1)];
        let exact = [variance, -precision[(1, 0)] * variance, -precision[(1, 2)] * variance];
        for (own, exact) in [covariance[4], slopes[3], slopes[5]].into_iter().zip(exact) {
            assert!(f64::abs(own - exact) < 1e-12, "{own} against {exact}");
        }
    }
}
