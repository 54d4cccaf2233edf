//! The time of each push over a simulated day of the rover, and the memory after each part of it.
//!
//! Odometry comes at 20 Hz, a fix each second 0.2 s late, and a range twice a second. The robot is carried off each
//! hour. Times are of the thread's CPU, so that what other programs do is left out.

use cpu_time::ThreadTime;
use motes::{Generator, Scenario};

const TICK: i64 = 50_000_000;
const HOUR: i64 = 72_000;
/// The first of the rover's beacons.
const BEACON: (&str, [f64; 2]) = ("A", [-30.0, 15.0]);

fn resident() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or("unknown").trim().into()
}

fn main() -> motes::Result<()> {
    let mut robot =
        Scenario::open("../scenarios/rover.toml")?.set("filter.particles", 1000).tracker()?;
    // A count for each microsecond.
    let mut counts = vec![0u32; 200_000];
    counts.iter_mut().for_each(|count| *count = std::hint::black_box(0));
    let mut generator = Generator::new(1);
    let place = |tick: i64| {
        let (sine, cosine) = (0.0025 * tick as f64).sin_cos();
        [20.0 * sine + 60.0 * (tick / HOUR % 2) as f64, 20.0 - 20.0 * cosine]
    };
    for tick in 0..24 * HOUR {
        let mut noise = |sd: f64| sd * generator.normal();
        let [x, y] = place(tick);
        let mut rows = vec![("motion", tick, vec![1.0 + noise(0.05), 0.05 + noise(0.02)], None)];
        if tick % 10 == 5 {
            rows.push((
                "beacons",
                tick,
                vec![(x - BEACON.1[0]).hypot(y - BEACON.1[1]) + noise(0.3)],
                Some(BEACON.0),
            ));
        }
        if tick % 20 == 4 {
            let [x, y] = place(tick - 4);
            rows.extend(
                robot
                    .to_geodetic(x + noise(1.5), y + noise(1.5))
                    .map(|fix| ("gps", tick - 4, fix.into(), None)),
            );
        }
        for (source, tick, values, landmark) in rows {
            let clock = ThreadTime::now();
            robot.push(source, tick * TICK, &values, landmark)?;
            counts[(clock.elapsed().as_micros() as usize).min(199_999)] += 1;
        }
        if [1, 6, 24].map(|hours| hours * HOUR).contains(&(tick + 1)) {
            let mean = robot.tracker().estimate().mean();
            println!(
                "hour {}: {}, and {:.2} m off",
                (tick + 1) / HOUR,
                resident(),
                (mean[0] - x).hypot(mean[1] - y)
            );
        }
    }
    let total: u32 = counts.iter().sum();
    for (name, share) in [("median", 0.5), ("99.9th percentile", 0.999), ("worst", 1.0)] {
        let mut below = 0;
        let micros = counts.iter().position(|count| {
            below += count;
            f64::from(below) >= share * f64::from(total)
        });
        println!("{name} of {total} pushes: {} µs", micros.unwrap_or_default());
    }
    Ok(())
}
