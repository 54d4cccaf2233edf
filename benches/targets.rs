//! How the time of a scan grows with the targets, at a fixed density and with as many false detections.

use std::time::Instant;

use motes::track::{Coverage, Detection};
use motes::{EquationModel, Generator, TargetTracker};

/// The microseconds for each target and scan, and the share of the targets that has a track.
fn run(count: usize, scans: i64) -> motes::Result<[f64; 2]> {
    let model = EquationModel::builder()
        .set("motion.model", "constant_velocity")
        .set("motion.noise", 0.3)
        .set("sensors.radar.model", "position")
        .set("sensors.radar.noise", 4)
        .build()?;
    let (side, mut generator) = (300.0 * (count as f64).sqrt(), Generator::new(1));
    let coverage = Coverage::new(0.9, count as f64).field_of_view(&[[0.0, side]; 2]);
    let mut tracker = TargetTracker::builder(model.clone(), count as f64 / 500.0, 500.0)
        .sensor(coverage)
        .present(count as f64)
        .build()?;
    let starts: Vec<_> = (0..count)
        .map(|_| [0; 2].map(|_| [side * generator.uniform(), 3.0 * generator.normal()]))
        .collect();
    let (like, mut seconds) = (model.scan("radar", &[0.0; 2])?, 0.0);
    for scan in 0..scans {
        let mut detections = Vec::new();
        for start in &starts {
            let real = start.map(|[place, speed]| {
                (place + speed * scan as f64).rem_euclid(side) + 4.0 * generator.normal()
            });
            let points = [[0; 2].map(|_| side * generator.uniform()), real];
            for point in &points[..1 + usize::from(generator.uniform() < 0.9)] {
                detections.push(Detection::new(model.scan("radar", point)?));
            }
        }
        let clock = Instant::now();
        tracker.push_scan(scan * 1_000_000_000, &like, &detections)?;
        seconds += clock.elapsed().as_secs_f64();
    }
    Ok([
        1e6 * seconds / (count as f64 * scans as f64),
        tracker.targets().len() as f64 / count as f64,
    ])
}

fn resident() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim().into()
}

fn main() -> motes::Result<()> {
    for scans in [2000, 10_000] {
        run(100, scans)?;
        println!("peak memory after {scans} scans of 100 targets: {}", resident());
    }
    println!(
        "| Targets | Microseconds a target and scan | Tracks for each target |\n|---|---|---|"
    );
    let counts = [100, 1000, 10_000];
    let rounds = (0..3)
        .map(|_| counts.iter().map(|&count| run(count, 30)).collect())
        .collect::<motes::Result<Vec<Vec<_>>>>()?;
    for (place, count) in counts.into_iter().enumerate() {
        let mut times: Vec<_> = rounds.iter().map(|round| round[place][0]).collect();
        times.sort_by(f64::total_cmp);
        println!("| {count} | {:.1} | {:.2} |", times[1], rounds[0][place][1]);
    }
    Ok(())
}
