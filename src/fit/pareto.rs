//! Whether importance weights can be trusted, by the shape of their tail.
//!
//! A generalised Pareto distribution is fitted to the largest weights. Past a shape of 0.7 their mean
//! settles too slowly to be of use, however large the effective sample size looks. Vehtari, Simpson,
//! Gelman, Yao and Gabry (2024), "Pareto smoothed importance sampling"; the fit is that of Zhang and
//! Stephens (2009), "A new and efficient estimation method for the generalized Pareto distribution".

use motes_core::math::order::sort_numbers;

/// The largest shape at which this many draws give a reliable mean.
pub(super) fn limit(draws: usize) -> f64 {
    (1.0 - 1.0 / (draws as f64).log10()).min(0.7)
}

/// The shape k of the weights' tail. None if they are too few, or too even to have one.
pub(super) fn shape(weights: &[f64]) -> Option<f64> {
    let mut sorted = weights.to_vec();
    sort_numbers(&mut sorted);
    let count = (weights.len() / 5).min((3.0 * (weights.len() as f64).sqrt()) as usize);
    let (threshold, tail) = sorted[weights.len().checked_sub(count + 1)?..].split_first()?;
    let excesses: Vec<_> = tail.iter().map(|weight| weight - threshold).collect();
    let quartile =
        *excesses.get((count + 2) / 4).filter(|&&quartile| count >= 5 && quartile > 0.0)?;
    let size = count as f64;
    let shape_at =
        |theta: f64| excesses.iter().map(|excess| (-theta * excess).ln_1p()).sum::<f64>() / size;
    let points = 30 + size.sqrt() as usize;
    let grid: Vec<_> = (1..=points)
        .map(|point| {
            let theta = 1.0 / excesses[count - 1]
                + (1.0 - (points as f64 / (point as f64 - 0.5)).sqrt()) / (3.0 * quartile);
            let shape = shape_at(theta);
            (theta, size * ((-theta / shape).ln() - shape - 1.0))
        })
        .collect();
    let peak = grid.iter().fold(f64::NEG_INFINITY, |peak, point| peak.max(point.1));
    let weigh = |value: &dyn Fn(f64) -> f64| {
        grid.iter().map(|point| value(point.0) * (point.1 - peak).exp()).sum::<f64>()
    };
    let shape = shape_at(weigh(&|theta| theta) / weigh(&|_| 1.0));
    // A weak prior at 0.5 steadies a short tail.
    Some((size * shape + 5.0) / (size + 10.0)).filter(|shape| shape.is_finite())
}

#[cfg(test)]
mod tests {
    #[test]
    fn recovers_the_shape_of_pareto_weights() {
        let mut generator = motes_core::random::Generator::new(5);
        for shape in [0.1, 0.5, 1.0] {
            // A uniform to the power -k has a Pareto tail of shape k exactly.
            let weights: Vec<_> = (0..100_000).map(|_| generator.uniform().powf(-shape)).collect();
            // The estimate's standard error is (1 + k) over the root of the 948 weights in the tail.
            let tolerance = 4.0 * (1.0 + shape) / 948f64.sqrt();
            let found = super::shape(&weights).unwrap();
            assert!((found - shape).abs() < tolerance, "{found} for {shape}");
        }
        assert_eq!(super::shape(&[1.0; 100]), None);
    }
}
