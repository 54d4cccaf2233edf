//! The particles and the CPU time that each method needs for the same error in the log-likelihood, and the
//! extended filter's speed beside the unscented one's. All the logs are simulated.

use cpu_time::ProcessTime;
use motes::filter::KalmanFilter;
use motes::scenario::Run;
use motes::{EquationModel, Scenario};

const RUNS: u64 = 24;
const MOST_PARTICLES: usize = 1 << 17;

/// A scenario, the standard deviation to reach, and the key that turns a method on.
const CASES: [(&str, f64, &str); 5] = [
    ("terrain", 1.0, "marginalise"),
    ("bearings", 0.3, "marginalise"),
    ("volatility", 0.05, "quasi"),
    ("growth", 0.3, "quasi"),
    ("recorded/flu", 0.1, "quasi"),
];

/// The standard deviation of the log-likelihood over seeds, and the CPU seconds of one run.
fn measure(scenario: &Scenario, particles: usize) -> motes::Result<[f64; 2]> {
    let (start, mut values) = (ProcessTime::now(), Vec::new());
    for seed in 0..RUNS {
        let output = scenario
            .clone()
            .set("filter.particles", particles)
            .set("filter.seed", seed)
            .replay(&Run::new())?;
        let value = output
            .summary
            .split("\"log_likelihood\": ")
            .nth(1)
            .and_then(|rest| rest.split(',').next()?.parse().ok());
        values.push(value.unwrap_or(f64::NEG_INFINITY));
    }
    let mean = values.iter().sum::<f64>() / RUNS as f64;
    let variance =
        values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (RUNS - 1) as f64;
    Ok([variance.sqrt(), start.elapsed().as_secs_f64() / RUNS as f64])
}

/// Doubles the particles until the error is met.
fn needed(scenario: &Scenario, goal: f64) -> motes::Result<String> {
    let mut particles = 64;
    loop {
        let [error, seconds] = measure(scenario, particles)?;
        if error <= goal || particles == MOST_PARTICLES {
            let unmet =
                if error <= goal { String::new() } else { format!(", and still {error:.1}") };
            return Ok(format!("{particles}; {:.1} ms{unmet}", 1e3 * seconds));
        }
        particles *= 2;
    }
}

/// A ring of damped pendulums, four of which are measured.
fn pendulums(count: usize) -> motes::Result<EquationModel> {
    let swing = |own: usize| {
        let next = (own + 1) % count;
        format!(
            "v{own} = normal(0.99 * v{own} + (0.1 * (a{next} - a{own}) - sin(a{own})) * dt, 0.01 * sqrt(dt)); a{own} = a{own} + v{own} * dt"
        )
    };
    let builder = EquationModel::builder()
        .set("motion.equations", (0..count).map(swing).collect::<Vec<_>>().join("\n"))
        .set(
            "sensors.camera.equations",
            (0..4).map(|own| format!("y{own} ~ normal(sin(a{own}), 0.1)\n")).collect::<String>(),
        );
    let states = (0..count).flat_map(|own| [format!("initial.a{own}"), format!("initial.v{own}")]);
    states.fold(builder, |builder, key| builder.set(&key, "normal(0, 0.2)")).build()
}

fn main() -> motes::Result<()> {
    println!(
        "| Scenario | Error | Method | Particles and time without | With |\n|---|---|---|---|---|"
    );
    // Any argument leaves the table out.
    for (name, goal, method) in
        CASES.into_iter().filter(|_| std::env::args().skip(1).all(|own| own == "--bench"))
    {
        let scenario = Scenario::open(format!("../scenarios/{name}.toml"))?
            .set("filter.threads", 1)
            .set("filter.regularisation", 0);
        let logs = scenario.simulate(&Run::new())?.contents;
        let scenario =
            logs.into_iter().fold(scenario, |scenario, (name, log)| scenario.supply(&name, log));
        let [without, with] = [false, true]
            .map(|is_on| needed(&scenario.clone().set(&format!("filter.{method}"), is_on), goal));
        println!("| `{name}` | {goal} | `{method}` | {} | {} |", without?, with?);
    }
    for count in [4, 30] {
        let model = pendulums(count)?;
        let (control, reading) = (model.control(&[])?, model.scan("camera", &[0.0; 4])?);
        let mut filters =
            [KalmanFilter::unscented(model.clone())?, KalmanFilter::extended(model.clone())?];
        let mut seconds = [0.0; 2];
        for turn in 0..20 {
            let start = ProcessTime::now();
            (0..300)
                .try_for_each(|_| filters[turn % 2].step(0.05, &control, &reading).map(drop))?;
            seconds[turn % 2] += start.elapsed().as_secs_f64();
        }
        println!(
            "With {} states, the extended filter is {:.1} times as fast as the unscented one",
            2 * count,
            seconds[0] / seconds[1]
        );
    }
    Ok(())
}
