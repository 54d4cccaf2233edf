//! Sequential quasi-Monte Carlo.

use crate::kalman::{self, LOG};
use crate::support::*;

#[test]
fn the_likelihood_stays_unbiased_and_varies_far_less() {
    let (model, exact) = (kalman::model(), kalman::filtered(&LOG).1);
    let ratios = |count: usize, quasi: bool, runs: u64| -> Vec<f64> {
        let run = |seed| {
            let mut filter = particles(&model, count).quasi(quasi).seed(seed).build().unwrap();
            for (dt, value) in LOG {
                filter.predict(dt, &model.control(&[]).unwrap()).unwrap();
                value
                    .into_iter()
                    .for_each(|value| _ = filter.update(&gauge(&model, value)).unwrap());
            }
            (filter.log_likelihood() - exact).exp()
        };
        (0..runs).map(run).collect()
    };
    assert_mean(ratios(13, true, 4000), 1.0, 0.03, "13 particles");
    let [quasi, plain] = [true, false].map(|quasi| ratios(3000, quasi, 60));
    assert_mean(quasi.iter().copied(), 1.0, 0.003, "3,000 particles");
    // Each standard error is known to a tenth, so their ratio is to 13%.
    assert!(mean_and_error(quasi).1 < 0.5 * mean_and_error(plain).1);
}
