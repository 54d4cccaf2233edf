//! Each resampler alone, on log-normal weights whose ESS is about a third of their number.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use motes::Generator;
use motes::resample::{Multinomial, Resampler, Residual, Stratified, Systematic};

fn resample(criterion: &mut Criterion) {
    let resamplers: [(&str, &dyn Resampler); 4] = [
        ("systematic", &Systematic),
        ("stratified", &Stratified),
        ("residual", &Residual),
        ("multinomial", &Multinomial),
    ];
    let mut group = criterion.benchmark_group("resample");
    for particles in [1_000, 100_000] {
        let mut generator = Generator::new(1);
        let mut weights: Vec<f64> = (0..particles).map(|_| generator.normal().exp()).collect();
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        let mut ancestors = vec![0; particles];
        group.throughput(Throughput::Elements(particles as u64));
        for (name, resampler) in resamplers {
            group.bench_function(BenchmarkId::new(name, particles), |bencher| {
                bencher.iter(|| {
                    let weights = black_box(&weights);
                    resampler.resample(weights, &mut || generator.uniform(), &mut ancestors);
                    black_box(&ancestors);
                });
            });
        }
    }
    group.finish();
}

criterion_group!(benches, resample);
criterion_main!(benches);
