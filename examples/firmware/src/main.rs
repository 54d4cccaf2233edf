//! Follows a simulated rover with 500 particles, on a Cortex-M4 or under Linux, and prints the bits of the result.
#![cfg_attr(target_os = "none", no_std, no_main)]

#[cfg(target_os = "none")]
mod board;
#[cfg(feature = "catalogue")]
mod catalogue;

#[cfg(target_os = "none")]
use cortex_m_semihosting::hprintln as println;
use motes::math::{normal_log_density, sin_cos, sqrt};
use motes::{Estimate, Generator, Noise, ParticleFilter, StateSpaceModel, Step};

const STEPS: i64 = 100;
const DT: f64 = 0.1;
/// The speed and the turn rate.
const CONTROL: [f64; 2] = [1.0, 0.2];

struct Rover;

impl StateSpaceModel for Rover {
    type State = [f64; 3];
    type Input = [f64; 2];
    type Observation = [f64; 2];
    const DRAWS: usize = 3;

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 3] {
        [noise.normal(), noise.normal(), 0.3 * noise.normal()]
    }

    fn sample_transition(
        &self,
        &[x, y, heading]: &[f64; 3],
        step: &Step<[f64; 2]>,
        noise: &mut Noise,
    ) -> [f64; 3] {
        let ((sine, cosine), [speed, turn_rate]) = (sin_cos(heading), *step.input);
        let mut blur = || 0.05 * sqrt(step.dt) * noise.normal();
        [
            x + speed * step.dt * cosine + blur(),
            y + speed * step.dt * sine + blur(),
            heading + turn_rate * step.dt + blur(),
        ]
    }

    fn observation_log_density(&self, [x, y, _]: &[f64; 3], fix: &[f64; 2]) -> f64 {
        normal_log_density(fix[0], *x, 0.5) + normal_log_density(fix[1], *y, 0.5)
    }
}

/// Noisy fixes from the circle that `CONTROL` drives.
fn fixes() -> impl Iterator<Item = (i64, [f64; 2])> {
    let (mut generator, radius) = (Generator::new(7), CONTROL[0] / CONTROL[1]);
    (1..=STEPS).map(move |step| {
        let (sine, cosine) = sin_cos(CONTROL[1] * DT * step as f64);
        (step, [sine, 1.0 - cosine].map(|own| radius * own + 0.5 * generator.normal()))
    })
}

fn show(name: &str, estimate: &Estimate) {
    let bits = |index: usize| estimate.mean()[index].to_bits();
    println!("{}: {:x} {:x} {:x} {:x}", name, bits(0), bits(1), bits(2), estimate.sd(0).to_bits());
    // The circle ends at a heading of 2 radians.
    assert!((estimate.mean()[2] - 2.0).abs() < 5.0 * estimate.sd(2));
}

fn main() -> motes::Result<()> {
    let mut filter = ParticleFilter::builder(Rover).particles(500).seed(1).build()?;
    for (_, fix) in fixes() {
        filter.step(DT, &CONTROL, &fix)?;
    }
    show("a Rust model", filter.estimate());
    #[cfg(target_os = "none")]
    board::show_heap();
    drop(filter);
    #[cfg(feature = "catalogue")]
    catalogue::run()?;
    Ok(())
}
