//! Times three benchmark models written through the public trait, on one thread.
//!
//! `throughput sv|cv|rb PARTICLES DATA_DIR [THREADS]` prints one JSON line. The figure is process
//! CPU time, best of three samples (wall time with several threads); the log-likelihood is that of
//! seed 0.

use std::{env, error::Error, fs, hint::black_box, path::Path, time::Instant};

use cpu_time::ProcessTime;
use motes::math::{atan2, exp, normal_log_density, sqrt, wrap_angle};
use motes::{Noise, ParticleFilter, StateSpaceModel, Step};

const MIN_SAMPLE_SECONDS: f64 = 0.2;

/// Stochastic volatility: the state is the log-variance of a return.
#[derive(Clone, Copy)]
struct Volatility;

const MEAN: f64 = -1.02;
const PERSISTENCE: f64 = 0.9702;
const SHOCK: f64 = 0.178;

impl StateSpaceModel for Volatility {
    type State = [f64; 1];
    type Input = ();
    type Observation = [f64; 2];

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 1] {
        [MEAN + SHOCK / sqrt(1.0 - PERSISTENCE * PERSISTENCE) * noise.normal()]
    }

    #[inline(always)]
    fn sample_transition(&self, [x]: &[f64; 1], _: &Step<()>, noise: &mut Noise) -> [f64; 1] {
        [MEAN + PERSISTENCE * (x - MEAN) + SHOCK * noise.normal()]
    }

    #[inline(always)]
    fn observation_log_density(&self, [x]: &[f64; 1], [y, _]: &[f64; 2]) -> f64 {
        -0.5 * (std::f64::consts::TAU.ln() + x + y * y * exp(-x))
    }
}

/// Constant velocity in the plane, seen as a position or as a range and bearing.
#[derive(Clone, Copy)]
struct Target<const RADAR: bool>;

const INTENSITY: f64 = 0.1;
const RADAR_AT: (f64, f64) = (-50.0, 20.0);

impl<const RADAR: bool> StateSpaceModel for Target<RADAR> {
    type State = [f64; 4];
    type Input = ();
    type Observation = [f64; 2];

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 4] {
        [0.0, 0.0, 1.0, 1.0].map(|mean| mean + noise.normal())
    }

    #[inline(always)]
    fn sample_transition(
        &self,
        &[x, y, vx, vy]: &[f64; 4],
        _: &Step<()>,
        noise: &mut Noise,
    ) -> [f64; 4] {
        let (position, shared, own) =
            (sqrt(INTENSITY / 3.0), sqrt(0.75 * INTENSITY), sqrt(0.25 * INTENSITY));
        let (east, north) = (noise.normal(), noise.normal());
        [
            x + vx + position * east,
            y + vy + position * north,
            vx + shared * east + own * noise.normal(),
            vy + shared * north + own * noise.normal(),
        ]
    }

    #[inline(always)]
    fn observation_log_density(&self, &[x, y, ..]: &[f64; 4], reading: &[f64; 2]) -> f64 {
        if !RADAR {
            return normal_log_density(reading[0], x, 1.0) + normal_log_density(reading[1], y, 1.0);
        }
        let (east, north) = (x - RADAR_AT.0, y - RADAR_AT.1);
        normal_log_density(reading[0], sqrt(east * east + north * north), 1.0)
            + normal_log_density(wrap_angle(reading[1] - atan2(north, east)), 0.0, 0.02)
    }
}

/// Filters the readings, takes the mean at every step, and returns the log-likelihood.
fn run<M>(
    model: M,
    particles: usize,
    threads: usize,
    readings: &[[f64; 2]],
    seed: u64,
) -> motes::Result<f64>
where
    M: StateSpaceModel<Input = (), Observation = [f64; 2]>,
{
    let mut filter =
        ParticleFilter::builder(model).particles(particles).threads(threads).seed(seed).build()?;
    for (index, reading) in readings.iter().enumerate() {
        filter.step(if index == 0 { 0.0 } else { 1.0 }, &(), reading)?;
        black_box(filter.mean());
    }
    Ok(filter.log_likelihood())
}

fn main() -> Result<(), Box<dyn Error>> {
    const USAGE: &str = "usage: throughput sv|cv|rb PARTICLES DATA_DIR [THREADS]";
    let arguments: Vec<String> = env::args().collect();
    let [_, workload, particles, folder, rest @ ..] = &arguments[..] else {
        return Err(USAGE.into());
    };
    let (particles, threads) =
        (particles.parse()?, rest.first().map_or(Ok(1), |text| text.parse())?);
    let mut readings = Vec::new();
    for line in
        fs::read_to_string(Path::new(folder).join(format!("{workload}.csv")))?.lines().skip(1)
    {
        let mut cells = line.split(',').skip(1).map(str::parse);
        readings.push([
            cells.next().ok_or("a row without a reading")??,
            cells.next().unwrap_or(Ok(0.0))?,
        ]);
    }
    let once = |seed| match workload.as_str() {
        "sv" => Ok(run(Volatility, particles, threads, &readings, seed)),
        "cv" => Ok(run(Target::<false>, particles, threads, &readings, seed)),
        "rb" => Ok(run(Target::<true>, particles, threads, &readings, seed)),
        _ => Err(USAGE),
    };
    let (mut best, mut estimates) = (f64::INFINITY, Vec::new());
    for _ in 0..3 {
        let (cpu, wall, mut runs) = (ProcessTime::now(), Instant::now(), 0.0);
        let seconds = || if threads == 1 { cpu.elapsed() } else { wall.elapsed() }.as_secs_f64();
        while seconds() < MIN_SAMPLE_SECONDS {
            estimates.push(once(estimates.len() as u64)??);
            runs += 1.0;
        }
        best = best.min(seconds() / runs);
    }
    println!(
        r#"{{"peer": "motes", "workload": "{workload}", "n": {particles}, "ns_per_particle_step": {:.2}, "log_likelihood": {:.4}}}"#,
        1e9 * best / (particles * readings.len()) as f64,
        estimates[0],
    );
    Ok(())
}
