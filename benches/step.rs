//! One step of a bootstrap filter on one thread, with resampling whenever the ESS calls for it.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use motes::math::{normal_log_density, sqrt};
use motes::{Noise, ParticleFilter, StateSpaceModel, Step};

/// Nearly constant velocity in the plane, seen as a position.
struct Target;

impl StateSpaceModel for Target {
    type State = [f64; 4];
    type Input = ();
    type Observation = [f64; 2];

    const DRAWS: usize = 2;

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 4] {
        std::array::from_fn(|_| noise.normal())
    }

    #[inline(always)]
    fn sample_transition(&self, from: &[f64; 4], step: &Step<()>, noise: &mut Noise) -> [f64; 4] {
        let sd = 0.3 * sqrt(step.dt);
        let (east, north) = (from[2] + sd * noise.normal(), from[3] + sd * noise.normal());
        [from[0] + east * step.dt, from[1] + north * step.dt, east, north]
    }

    #[inline(always)]
    fn observation_log_density(&self, state: &[f64; 4], &[x, y]: &[f64; 2]) -> f64 {
        normal_log_density(x, state[0], 1.0) + normal_log_density(y, state[1], 1.0)
    }
}

/// The target circles slowly, so that the filter is as busy in the last iteration as in the first.
fn reading(time: f64) -> [f64; 2] {
    let (sine, cosine) = (0.1 * time).sin_cos();
    [10.0 * sine, 10.0 * (1.0 - cosine)]
}

fn step(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("step");
    for particles in [1_000, 10_000, 100_000] {
        let mut filter = ParticleFilter::builder(Target).particles(particles).build().unwrap();
        group.throughput(Throughput::Elements(particles as u64));
        group.bench_function(BenchmarkId::new("one_call", particles), |bencher| {
            bencher.iter(|| filter.step(1.0, &(), &reading(filter.time() + 1.0)).unwrap());
        });
        group.bench_function(BenchmarkId::new("predict_then_update", particles), |bencher| {
            bencher.iter(|| {
                filter.predict(1.0, &()).unwrap();
                filter.update(&reading(filter.time())).unwrap()
            });
        });
    }
    group.finish();
}

criterion_group!(benches, step);
criterion_main!(benches);
