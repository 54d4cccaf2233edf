//! Sizing the cloud by the KLD bound.

use motes_core::ParticleFilter;
use motes_core::filter::{AdaptiveSize, Rejuvenation};
use motes_core::resample::kld_sample_size;

use crate::support::{PROPOSALS, RESAMPLERS, Walk, assert_posterior};

#[test]
fn the_bound_has_its_known_values() {
    let sizes = [1, 2, 10, 100].map(|bins| kld_sample_size(bins, 0.05, 0.99));
    assert_eq!(sizes[1..], [66, 217, 1347]);
    assert!((1..=66).contains(&sizes[0]));
}

#[test]
fn the_cloud_takes_the_size_that_its_cells_call_for() {
    for scheme in RESAMPLERS {
        let cells: Vec<f64> = (0..10).map(|cell| f64::from(cell) - 4.5).collect();
        let model = Walk::normal(1.0, 1e6, 1e-4).starting_at(&cells);
        let builder = ParticleFilter::builder(model).particles(3000).resampler(scheme);
        let mut filter = builder.adaptive_size(AdaptiveSize::new(100, [(0, 1.0)])).build().unwrap();
        filter.resample().unwrap();
        assert_eq!(filter.cloud().len(), 217, "{}: ten cells", scheme.0);
        filter.update(&0.5).unwrap();
        assert_eq!(filter.cloud().len(), 100, "{}: one cell, so the minimum", scheme.0);
        filter.predict(1.0, &0.0).unwrap();
        for _ in 0..2 {
            filter.resample().unwrap();
            filter.predict(1.0, &0.0).unwrap();
        }
        assert_eq!(filter.cloud().len(), 3000, "{}: spread out, so the maximum", scheme.0);
    }
}

#[test]
fn a_cloud_that_changes_size_keeps_the_posterior() {
    for scheme in RESAMPLERS {
        for aim in PROPOSALS {
            let run = |seed| {
                let builder = aim.builder(Walk::normal(2.0, 0.5, 0.25)).particles(4000).seed(seed);
                let mut filter = builder
                    .resampler(scheme)
                    .resample_below(1.0)
                    .rejuvenation(Rejuvenation::in_noise_space(2))
                    .adaptive_size(AdaptiveSize::new(500, [(0, 0.02)]))
                    .build()
                    .unwrap();
                filter.update(&0.9).unwrap();
                filter.step(2.0, &0.0, &1.5).unwrap();
                assert!((501..4000).contains(&filter.cloud().len()));
                filter
            };
            let (prior, total) = (11.0 / 9.0, 11.0 / 9.0 + 0.25);
            let log_likelihood = motes_core::math::normal_log_density(0.9, 0.0, 1.5)
                + motes_core::math::normal_log_density(1.5, 0.8, f64::sqrt(total));
            let exact = [0.8 + 0.7 * prior / total, 0.25 * prior / total, log_likelihood];
            assert_posterior(run, exact, &format!("{}, {aim:?}", scheme.0));
        }
    }
}
