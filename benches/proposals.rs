//! Error against CPU time for each proposal and move, on simulated tracks, as Markdown tables.
//!
//! An optional argument seeds the tracks and the filters. `docs/proposals.md` gives the method.

use std::array::from_fn;

use cpu_time::ProcessTime;
use motes::filter::Rejuvenation;
use motes::filter::proposal::{Auxiliary, Guided, Importance, Rejection};
use motes::math::{atan2, normal_log_density, sqrt, wrap_angle};
use motes::nalgebra::{Matrix2, Vector2};
use motes::sampling::RandomWalk;
use motes::{
    FilterBuilder, Generator, Noise, ParticleFilter, Residuals, Result, StateSpaceModel, Step,
};

const STEPS: usize = 25;
const TRACKS: usize = 12;
const RUNS_PER_TRACK: usize = 3;
const PARTICLES: [usize; 6] = [16, 64, 256, 1024, 4096, 16_384];
/// Bootstrap's error with `PARTICLES[BASELINE]` is the one to reach.
const BASELINE: usize = 4;
const REFERENCE_PARTICLES: usize = 500_000;

/// Two positions, then two velocities.
type State = [f64; 4];

/// Nearly constant velocity in the plane, in steps of one second.
#[derive(Clone, Copy)]
struct Target<const BEARINGS: bool> {
    start: State,
    start_sd: State,
    /// The standard deviation of a step's change in velocity.
    agility: f64,
    sensor_sd: f64,
}

const SHARP: Target<false> =
    Target { start: [0.0, 0.0, 1.0, 1.0], start_sd: [0.5; 4], agility: 1.0, sensor_sd: 0.1 };
const BEARINGS_ONLY: Target<true> = Target {
    start: [0.0, 40.0, 0.5, 0.0],
    start_sd: [5.0, 5.0, 0.3, 0.3],
    agility: 0.02,
    sensor_sd: 0.02,
};

#[derive(Clone)]
struct Reading {
    /// The target's position or, for a bearing, the observer's.
    position: [f64; 2],
    bearing: f64,
}

#[inline(always)]
fn bearing(state: &State, observer: [f64; 2]) -> f64 {
    atan2(state[1] - observer[1], state[0] - observer[0])
}

impl<const BEARINGS: bool> Target<BEARINGS> {
    /// White-noise acceleration, integrated over the step.
    #[inline(always)]
    fn advance(&self, from: &State, normals: [f64; 4]) -> State {
        let (shared, own) = (self.agility, self.agility / sqrt(12.0));
        let (east, north) = (shared * normals[0], shared * normals[1]);
        [
            from[0] + from[2] + 0.5 * east + own * normals[2],
            from[1] + from[3] + 0.5 * north + own * normals[3],
            from[2] + east,
            from[3] + north,
        ]
    }

    fn simulate(&self, generator: &mut Generator) -> Vec<Reading> {
        let mut state =
            from_fn(|index| self.start[index] + self.start_sd[index] * generator.normal());
        let read = |step| {
            state = self.advance(&state, from_fn(|_| generator.normal()));
            let mut noisy = |value| value + self.sensor_sd * generator.normal();
            if !BEARINGS {
                return Reading { position: [noisy(state[0]), noisy(state[1])], bearing: 0.0 };
            }
            // The observer must turn, or the range cannot be known.
            let (sine, cosine) = (0.25 * step as f64).sin_cos();
            let position = [10.0 * sine, 10.0 * cosine];
            Reading { position, bearing: noisy(bearing(&state, position)) }
        };
        (0..STEPS).map(read).collect()
    }
}

impl<const BEARINGS: bool> StateSpaceModel for Target<BEARINGS> {
    type State = State;
    type Input = ();
    type Observation = Reading;

    fn sample_initial(&self, noise: &mut Noise) -> State {
        from_fn(|index| self.start[index] + self.start_sd[index] * noise.normal())
    }

    #[inline(always)]
    fn sample_transition(&self, from: &State, _: &Step<()>, noise: &mut Noise) -> State {
        self.advance(from, [noise.normal(), noise.normal(), noise.normal(), noise.normal()])
    }

    #[inline(always)]
    fn transition_log_density(&self, from: &State, to: &State, _: &Step<()>) -> Option<f64> {
        let (shared, own) = (self.agility, self.agility / sqrt(12.0));
        Some(
            normal_log_density(to[2], from[2], shared)
                + normal_log_density(to[3], from[3], shared)
                + normal_log_density(to[0], from[0] + 0.5 * (from[2] + to[2]), own)
                + normal_log_density(to[1], from[1] + 0.5 * (from[3] + to[3]), own),
        )
    }

    #[inline(always)]
    fn observation_log_density(&self, state: &State, reading: &Reading) -> f64 {
        if BEARINGS {
            let miss = wrap_angle(reading.bearing - bearing(state, reading.position));
            return normal_log_density(miss, 0.0, self.sensor_sd);
        }
        normal_log_density(reading.position[0], state[0], self.sensor_sd)
            + normal_log_density(reading.position[1], state[1], self.sensor_sd)
    }

    #[inline(always)]
    fn residuals(&self, state: &State, reading: &Reading, residuals: &mut Residuals) {
        if BEARINGS {
            residuals.push_angle(reading.bearing, bearing(state, reading.position), self.sensor_sd);
        } else {
            residuals.push(reading.position[0], state[0], self.sensor_sd);
            residuals.push(reading.position[1], state[1], self.sensor_sd);
        }
    }
}

/// The right answer at one step.
#[derive(Clone, Copy, Default)]
struct Posterior {
    mean: State,
    sd: State,
}

/// The two axes are independent, so each has its own filter.
fn kalman(model: Target<false>, readings: &[Reading]) -> Vec<Posterior> {
    let transition = Matrix2::new(1.0, 1.0, 0.0, 1.0);
    let process = model.agility.powi(2) * Matrix2::new(1.0 / 3.0, 0.5, 0.5, 1.0);
    let mut posteriors = vec![Posterior::default(); readings.len()];
    for axis in 0..2 {
        let pick = |state: State| Vector2::new(state[axis], state[axis + 2]);
        let mut mean = pick(model.start);
        let mut covariance = Matrix2::from_diagonal(&pick(model.start_sd.map(|sd| sd * sd)));
        for (reading, posterior) in readings.iter().zip(&mut posteriors) {
            mean = transition * mean;
            covariance = transition * covariance * transition.transpose() + process;
            let gain = covariance.column(0) / (covariance[(0, 0)] + model.sensor_sd.powi(2));
            mean += gain * (reading.position[axis] - mean[0]);
            covariance -= gain * covariance.row(0);
            for row in 0..2 {
                posterior.mean[axis + 2 * row] = mean[row];
                posterior.sd[axis + 2 * row] = covariance[(row, row)].sqrt();
            }
        }
    }
    posteriors
}

fn large_run(model: Target<true>, readings: &[Reading], seed: u64) -> Result<Vec<Posterior>> {
    let mut filter =
        ParticleFilter::builder(model).particles(REFERENCE_PARTICLES).seed(seed).build()?;
    let step = |reading| {
        filter.step(1.0, &(), reading)?;
        let estimate = filter.estimate();
        Ok(Posterior { mean: estimate.state(), sd: from_fn(|index| estimate.sd(index)) })
    };
    readings.iter().map(step).collect()
}

/// The root mean square over steps and components, in posterior standard deviations.
fn error(means: &[State], reference: &[Posterior]) -> f64 {
    let squares = means.iter().zip(reference).flat_map(|(mean, right)| {
        (0..4).map(|index| ((mean[index] - right.mean[index]) / right.sd[index]).powi(2))
    });
    (squares.sum::<f64>() / (4 * means.len()) as f64).sqrt()
}

type Setting<M> = (&'static str, fn(FilterBuilder<M>) -> FilterBuilder<M>);

/// Bootstrap comes first. Each is applied to a builder that has tempering off.
fn settings<M: StateSpaceModel>() -> [Setting<M>; 12] {
    fn window(length: usize) -> Rejuvenation {
        Rejuvenation::in_noise_space(length)
    }
    [
        ("bootstrap", |filter| filter),
        ("rejection, 8 tries", |filter| filter.proposal(Rejection::new(8))),
        ("importance, 8 tries", |filter| filter.proposal(Importance::new(8))),
        ("auxiliary", |filter| filter.proposal(Auxiliary)),
        ("guided", |filter| filter.proposal(Guided)),
        ("rejuvenation, window 1", |filter| filter.rejuvenation(window(1))),
        ("rejuvenation, window 4", |filter| filter.rejuvenation(window(4))),
        ("rejuvenation, window 16", |filter| filter.rejuvenation(window(16))),
        ("rejuvenation, random walk", |filter| {
            filter.rejuvenation(Rejuvenation::with_move(RandomWalk))
        }),
        ("rejuvenation, window 1, tempered", |filter| {
            filter.rejuvenation(window(1)).tempering(true)
        }),
        ("regularisation 0.3", |filter| filter.regularisation(0.3)),
        ("regularisation 0.3, tempered", |filter| filter.regularisation(0.3).tempering(true)),
    ]
}

/// Means of logarithms over runs, so that one lost track or one busy moment does not decide them.
#[derive(Clone, Copy, Default)]
struct Point {
    log_error: f64,
    log_seconds: f64,
}

type Curve = [Point; PARTICLES.len()];

fn measure<const BEARINGS: bool>(
    model: Target<BEARINGS>,
    tracks: &[(Vec<Reading>, Vec<Posterior>)],
    seeds: &mut impl Iterator<Item = u64>,
) -> Result<Vec<Curve>> {
    let (settings, runs) = (settings(), tracks.len() * RUNS_PER_TRACK);
    let mut curves = vec![Curve::default(); settings.len()];
    for ((readings, reference), seed) in tracks.iter().cycle().take(runs).zip(seeds) {
        for (rung, particles) in PARTICLES.into_iter().enumerate() {
            // Innermost, so that a change in the machine's load falls on all settings alike.
            for ((_, apply), curve) in settings.iter().zip(&mut curves) {
                let builder = ParticleFilter::builder(model).particles(particles).seed(seed);
                let mut filter = apply(builder.tempering(false)).build()?;
                let (mut means, clock) = ([State::default(); STEPS], ProcessTime::now());
                for (reading, mean) in readings.iter().zip(&mut means) {
                    filter.step(1.0, &(), reading)?;
                    *mean = filter.mean();
                }
                curve[rung].log_seconds += clock.elapsed().as_secs_f64().ln() / runs as f64;
                curve[rung].log_error += error(&means, reference).ln() / runs as f64;
            }
        }
    }
    Ok(curves)
}

/// The time to reach the goal's error as a ratio to its time, or a bound if no two counts bracket it.
fn time_ratio(curve: &Curve, goal: Point) -> String {
    let ratio = |log_seconds: f64| (log_seconds - goal.log_seconds).exp();
    match curve.iter().position(|point| point.log_error <= goal.log_error) {
        None => format!("over {:.1}", ratio(curve[curve.len() - 1].log_seconds)),
        Some(0) => format!("under {:.2}", ratio(curve[0].log_seconds)),
        Some(rung) => {
            let (short, past) = (curve[rung - 1], curve[rung]);
            let share = (short.log_error - goal.log_error) / (short.log_error - past.log_error);
            format!(
                "{:.2}",
                ratio(short.log_seconds + share * (past.log_seconds - short.log_seconds))
            )
        }
    }
}

fn print_table(title: &str, columns: &[String], cells: impl Fn(usize) -> Vec<String>) {
    println!("\n{title}\n\n| Setting | {} |", columns.join(" | "));
    println!("|---|{}", "---|".repeat(columns.len()));
    for (row, (name, _)) in settings::<Target<false>>().iter().enumerate() {
        println!("| {name} | {} |", cells(row).join(" | "));
    }
}

fn main() -> Result<()> {
    let seed: u32 = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1);
    let (mut generator, mut seeds) = (Generator::new(seed.into()), u64::from(seed) << 32..);
    let (mut sharp, mut bearings) = (Vec::new(), Vec::new());
    for seed in seeds.by_ref().take(TRACKS) {
        let readings = SHARP.simulate(&mut generator);
        sharp.push((readings.clone(), kalman(SHARP, &readings)));
        let readings = BEARINGS_ONLY.simulate(&mut generator);
        bearings.push((readings.clone(), large_run(BEARINGS_ONLY, &readings, seed)?));
    }
    let mut log_disagreement = 0.0;
    for ((readings, reference), seed) in bearings.iter().zip(&mut seeds) {
        let second = large_run(BEARINGS_ONLY, readings, seed)?;
        let means: Vec<State> = second.iter().map(|posterior| posterior.mean).collect();
        log_disagreement += error(&means, reference).ln() / TRACKS as f64;
    }
    // Two independent runs differ by √2 times the error of each.
    println!("The bearings reference's own error is {:.3}.", log_disagreement.exp() / sqrt(2.0));
    let problems = [
        ("Sharp sensor", measure(SHARP, &sharp, &mut seeds)?),
        ("Bearings only", measure(BEARINGS_ONLY, &bearings, &mut seeds)?),
    ];
    let cell = |point: Point| {
        format!("{:.3} in {:.2}", point.log_error.exp(), 1e3 * point.log_seconds.exp())
    };
    for (name, curves) in &problems {
        print_table(
            &format!("{name}: error in posterior standard deviations, in CPU milliseconds."),
            &PARTICLES.map(|particles| format!("{particles} particles")),
            |row| curves[row].map(cell).into(),
        );
    }
    print_table(
        &format!("CPU time to reach bootstrap's error at {} particles.", PARTICLES[BASELINE]),
        &problems.each_ref().map(|(name, _)| name.to_string()),
        |row| problems.iter().map(|(_, all)| time_ratio(&all[row], all[0][BASELINE])).collect(),
    );
    Ok(())
}
