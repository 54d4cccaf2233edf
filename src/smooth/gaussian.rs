//! The Rauch-Tung-Striebel pass, over the moments of either filter.
//!
//! It goes back through the log, and corrects each estimate by how far the next one was corrected.
//! Särkkä (2008), "Unscented Rauch-Tung-Striebel smoother".

use alloc::{vec, vec::Vec};

use nalgebra::{DMatrix, DVector};

use super::smoother::{Progress, Smoothed};
use crate::cloud::Estimate;
use crate::error::{Error, Result};
use crate::filter::{Outcome, Sigma, is_narrow};
use crate::math::matrix::{cholesky, solve};
use crate::model::{Kind, Model};
use crate::random::Generator;
use crate::tracker::{Estimator, Stage};

/// Past this many radians, an angle's sigma points wrap round and say nothing.
const WIDEST_ANGLE: f64 = 1.0;

pub(super) fn smooth<M: Model>(
    mut estimator: Estimator<M>,
    stages: &[Stage<M::Input, M::Observation>],
    out: &mut Smoothed,
    generator: &mut Generator,
    progress: Progress,
) -> Result<()> {
    let description = estimator.model().description();
    if description.has(Kind::Discrete) {
        return Err(Error::Unsupported("the Gaussian smoother cannot hold a discrete state"));
    }
    let (components, size) = (&description.components, description.dimension());
    let (mut sigma, mut predicted, mut restarts) =
        (Sigma::new(&description)?, Estimate::new(size), Vec::new());
    for (index, stage) in stages.iter().enumerate() {
        progress(0.9 * index as f64 / stages.len() as f64)?;
        restarts.push(estimator.take(stage)?.outcome == Outcome::Recovered);
        out.estimates.push(Estimate { quantiles: Vec::new(), ..estimator.estimate().clone() });
    }
    for index in (0..stages.len()).rev() {
        let (filtered, later) = out.estimates[index..].split_at_mut(1);
        let filtered = &mut filtered[0];
        let mut covariance = DMatrix::from_row_slice(size, size, &filtered.covariance);
        let mut gain = DMatrix::zeros(size, size);
        let step = stages
            .get(index + 1)
            .and_then(Stage::step)
            .filter(|_| !restarts[index + 1] && is_narrow(filtered, components, WIDEST_ANGLE));
        if let Some(step) = &step {
            sigma.propagate(estimator.model(), &description, filtered, step, &mut predicted)?;
            let (mut factor, mut row) = (predicted.covariance.clone(), vec![0.0; size]);
            cholesky(&mut factor, size);
            for component in 0..size {
                (0..size).for_each(|next| row[next] = sigma.cross(component, sigma.moved(next)));
                solve(&factor, &mut row);
                gain.row_mut(component).copy_from_slice(&row);
            }
            covariance -= &gain
                * DMatrix::from_row_slice(size, size, &predicted.covariance)
                * gain.transpose();
        }
        // `covariance` is now that of this state given the next, and this is its mean.
        let given = |next: Option<&[f64]>| {
            let surprise = |row: usize, _| {
                next.map_or(0.0, |next| components[row].wrap(next[row] - predicted.mean[row]))
            };
            DVector::from_column_slice(&filtered.mean) + &gain * DVector::from_fn(size, surprise)
        };
        if !out.trajectories.is_empty() {
            let mut factor = covariance.as_slice().to_vec();
            cholesky(&mut factor, size);
            let factor = DMatrix::from_row_slice(size, size, &factor);
            for path in &mut out.trajectories {
                let drawn = given(path.get((index + 1) * size..(index + 2) * size))
                    + &factor * DVector::from_fn(size, |_, _| generator.normal());
                (0..size)
                    .for_each(|row| path[index * size + row] = components[row].wrap(drawn[row]));
            }
        }
        if let (Some(_), Some(next)) = (step, later.first()) {
            let mean = given(Some(&next.mean));
            covariance +=
                &gain * DMatrix::from_row_slice(size, size, &next.covariance) * gain.transpose();
            (0..size).for_each(|row| filtered.mean[row] = components[row].wrap(mean[row]));
            filtered.covariance.copy_from_slice(covariance.symmetric_part().as_slice());
        }
    }
    Ok(())
}
