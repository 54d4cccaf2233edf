//! The latency of a laser update with 2,000 particles and 30 beams, beside a plain scalar loop that
//! does the same work: move, score by a likelihood field, weigh, and resample when the ESS halves.

use std::f64::consts::PI;
use std::hint::black_box;
use std::time::Instant;

use motes::equations::Occupancy;
use motes::rand::RngExt;
use motes::rand_distr::StandardNormal;
use motes::{EquationModel, Generator, OccupancyGrid, ParticleFilter, Simulator, Tracker};

const PARTICLES: usize = 2000;
const BEAMS: usize = 30;
const SIDE: usize = 400;
const RESOLUTION: f64 = 0.05;
const UPDATES: usize = 5000;
/// The distance and turn between scans, and their noise.
const STEP: [f64; 2] = [0.1, 0.025];
const NOISE: [f64; 3] = [0.02, 0.01, 0.01];

/// A room with rows of pillars.
fn is_wall(cell: usize) -> bool {
    let (column, row) = (cell % SIDE, cell / SIDE);
    column.min(row) == 0 || column.max(row) == SIDE - 1 || column % 67 < 3 && row % 59 < 3
}

struct Scalar {
    field: Vec<f32>,
    poses: Vec<[f64; 3]>,
    spare: Vec<[f64; 3]>,
    log_weights: Vec<f64>,
    weights: Vec<f64>,
    generator: Generator,
}

impl Scalar {
    fn new(start: [f64; 3]) -> Self {
        let near = |cell: usize| {
            let offsets =
                (-15..=15isize).flat_map(|up| (-15..=15isize).map(move |across| (up, across)));
            let walls = offsets.filter(|(up, across)| {
                cell.checked_add_signed(up * SIDE as isize + across).is_some_and(is_wall)
            });
            let square =
                walls.map(|(up, across)| (up * up + across * across) as f64).fold(1e9, f64::min)
                    * RESOLUTION
                    * RESOLUTION;
            (0.05 + 0.95 * (-0.5 * square / 0.15f64.powi(2)).exp()).ln() as f32
        };
        let (poses, zeros) = (vec![start; PARTICLES], vec![0.0; PARTICLES]);
        Self {
            field: (0..SIDE * SIDE).map(near).collect(),
            spare: poses.clone(),
            poses,
            log_weights: zeros.clone(),
            weights: zeros,
            generator: Generator::new(1),
        }
    }

    fn update(&mut self, scan: &[f64]) {
        let end = |(beam, range): (usize, &f64)| {
            let (sine, cosine) = (beam as f64 * PI / BEAMS as f64 - PI / 2.0).sin_cos();
            [range * cosine, range * sine]
        };
        let ends: Vec<_> = scan.iter().enumerate().map(end).collect();
        for ([x, y, heading], log_weight) in self.poses.iter_mut().zip(&mut self.log_weights) {
            let [forward, slip, turn] =
                NOISE.map(|sd| sd * self.generator.sample::<f64, _>(StandardNormal));
            let (sine, cosine) = (*heading + (STEP[1] + turn) / 2.0).sin_cos();
            *x += (STEP[0] + forward) * cosine - slip * sine;
            *y += (STEP[0] + forward) * sine + slip * cosine;
            *heading += STEP[1] + turn;
            let (sine, cosine) = heading.sin_cos();
            for [ahead, aside] in &ends {
                let (column, row) = (
                    (*x + ahead * cosine - aside * sine) * (1.0 / RESOLUTION),
                    (*y + ahead * sine + aside * cosine) * (1.0 / RESOLUTION),
                );
                let inside =
                    (0.0..SIDE as f64).contains(&column) && (0.0..SIDE as f64).contains(&row);
                *log_weight += if inside {
                    self.field[row as usize * SIDE + column as usize].into()
                } else {
                    0.05f64.ln()
                };
            }
        }
        let peak = self.log_weights.iter().fold(f64::MIN, |peak, &value| peak.max(value));
        self.weights
            .iter_mut()
            .zip(&self.log_weights)
            .for_each(|(weight, log_weight)| *weight = (log_weight - peak).exp());
        let (total, squares) = self
            .weights
            .iter()
            .fold((0.0, 0.0), |sums, weight| (sums.0 + weight, sums.1 + weight * weight));
        if total * total / squares < PARTICLES as f64 / 2.0 {
            let (offset, mut parent, mut reached) = (self.generator.uniform(), 0, self.weights[0]);
            for (child, pose) in self.spare.iter_mut().enumerate() {
                while reached < (child as f64 + offset) * total / PARTICLES as f64
                    && parent + 1 < PARTICLES
                {
                    parent += 1;
                    reached += self.weights[parent];
                }
                *pose = self.poses[parent];
            }
            std::mem::swap(&mut self.poses, &mut self.spare);
            self.log_weights.fill(0.0);
        }
    }
}

fn main() -> motes::Result<()> {
    let cells = (0..SIDE * SIDE)
        .map(|cell| if is_wall(cell) { Occupancy::Occupied } else { Occupancy::Free })
        .collect();
    let start = [10.0, 6.0, 0.0];
    let builder = EquationModel::builder()
        .map("laser", OccupancyGrid::new(cells, SIDE, RESOLUTION, [0.0; 3])?)
        .set("initial.x", start[0])
        .set("initial.y", start[1])
        .set("initial.heading", start[2])
        .set("motion.model", "unicycle")
        .set("sensors.laser.model", "laser")
        .set("sensors.laser.rays", BEAMS)
        .set("sensors.laser.angle_min", -PI / 2.0)
        .set("sensors.laser.angle_increment", PI / BEAMS as f64)
        .set("sensors.laser.range_max", 40);
    let truth =
        builder.clone().set("motion.noise.forward", 0).set("sensors.laser.noise", 0.02).build()?;
    let model = ["forward", "slip", "turn"]
        .iter()
        .zip(NOISE)
        .fold(builder, |builder, (part, sd)| builder.set(&format!("motion.noise.{part}"), sd))
        .build()?;
    let (control, blank) = (
        model.control(&[("speed", STEP[0]), ("turn_rate", STEP[1])])?,
        model.scan("laser", &[0.0; BEAMS])?,
    );
    let (mut truth, mut scalar) = (Simulator::new(truth, 0)?, Scalar::new(start));
    let mut tracker =
        Tracker::builder(ParticleFilter::builder(model).particles(PARTICLES)).build()?;
    tracker.push_control(0, &control)?;
    let mut microseconds = [Vec::new(), Vec::new()];
    for second in 1..=UPDATES as i64 {
        truth.predict(1.0, &control)?;
        let (scan, clock) = (truth.observe(&blank)?, Instant::now());
        black_box(tracker.push_reading(second * 1_000_000_000, &scan)?);
        let between = clock.elapsed();
        black_box(&mut scalar).update(scan.values());
        microseconds[0].push(between.as_secs_f64() * 1e6);
        microseconds[1].push((clock.elapsed() - between).as_secs_f64() * 1e6);
    }
    let errors =
        [tracker.estimate().mean()[0], scalar.poses[0][0]].map(|x| (x - truth.state()[0]).abs());
    println!(
        "| Update | Median µs | 90% | 99% | 99.9% | Last error in x, m |\n|---|---|---|---|---|---|"
    );
    for ((name, times), error) in ["motes", "Scalar loop"].iter().zip(&mut microseconds).zip(errors)
    {
        times.sort_by(f64::total_cmp);
        let cells = [0.5, 0.9, 0.99, 0.999]
            .map(|share| format!("{:.0}", times[(share * UPDATES as f64) as usize]));
        println!("| {name} | {} | {error:.2} |", cells.join(" | "));
    }
    println!(
        "\nmedian speed-up {:.1}",
        microseconds[1][UPDATES / 2] / microseconds[0][UPDATES / 2]
    );
    Ok(())
}
