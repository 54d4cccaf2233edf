//! The inertial filter beside an error-state Kalman filter that is written by hand with nalgebra.
//!
//! Both follow a level circle at 200 rows a second, with five fixes a second, from a known start.

use std::hint::black_box;
use std::time::Instant;

use motes::filter::KalmanFilter;
use motes::nalgebra::{Matrix3, SMatrix, UnitQuaternion, Vector3};
use motes::{EquationModel, Result, Tracker};

const DT: f64 = 0.005;
const ROWS: usize = 100_000;
const ROUNDS: usize = 9;
const GRAVITY: f64 = 9.80665;
const FORCE: [f64; 3] = [0.0, 2.0, GRAVITY];
const RATE: [f64; 3] = [0.0, 0.0, 0.2];

fn fix(row: usize) -> Option<[f64; 3]> {
    let angle = 0.2 * DT * row as f64;
    row.is_multiple_of(40).then(|| [50.0 * angle.sin(), 50.0 - 50.0 * angle.cos(), 0.0])
}

/// Solà (2017), "Quaternion kinematics for the error-state Kalman filter", section 7.
#[derive(Default)]
struct ByHand {
    position: Vector3<f64>,
    velocity: Vector3<f64>,
    attitude: UnitQuaternion<f64>,
    gyro_bias: Vector3<f64>,
    accelerometer_bias: Vector3<f64>,
    covariance: SMatrix<f64, 15, 15>,
}

impl ByHand {
    fn predict(&mut self, force: Vector3<f64>, rate: Vector3<f64>) {
        let rotation = *self.attitude.to_rotation_matrix().matrix();
        let turn = (rate - self.gyro_bias) * DT;
        let force = rotation * (force + turn.cross(&force) * 0.5 - self.accelerometer_bias);
        let change = (force - Vector3::z() * GRAVITY) * DT;
        self.position += (self.velocity + change * 0.5) * DT;
        self.velocity += change;
        self.attitude *= UnitQuaternion::from_scaled_axis(turn);
        let mut slopes = SMatrix::<f64, 15, 15>::identity();
        for (row, column, block) in [
            (0, 3, Matrix3::identity()),
            (3, 6, -force.cross_matrix()),
            (3, 12, -rotation),
            (6, 9, -rotation),
        ] {
            slopes.fixed_view_mut::<3, 3>(row, column).copy_from(&(block * DT));
        }
        self.covariance = slopes * self.covariance * slopes.transpose();
        for row in 3..15 {
            self.covariance[(row, row)] += [0.05_f64, 0.003, 2e-5, 1e-3][row / 3 - 1].powi(2) * DT;
        }
    }

    fn update(&mut self, fix: Vector3<f64>) {
        let spread = self.covariance.fixed_view::<3, 3>(0, 0) + Matrix3::identity();
        let gain = self.covariance.fixed_columns::<3>(0) * spread.try_inverse().unwrap_or_default();
        let error = gain * (fix - self.position);
        self.covariance = (self.covariance - gain * spread * gain.transpose()).symmetric_part();
        self.position += error.fixed_rows::<3>(0);
        self.velocity += error.fixed_rows::<3>(3);
        self.attitude =
            UnitQuaternion::from_scaled_axis(error.fixed_rows::<3>(6).into_owned()) * self.attitude;
        self.gyro_bias += error.fixed_rows::<3>(9);
        self.accelerometer_bias += error.fixed_rows::<3>(12);
    }
}

fn by_hand() -> Result<f64> {
    let mut filter = ByHand {
        velocity: Vector3::x() * 10.0,
        covariance: SMatrix::identity() * 1e-4,
        ..ByHand::default()
    };
    for row in 1..=ROWS {
        filter.predict(black_box(FORCE).into(), black_box(RATE).into());
        fix(row).into_iter().for_each(|fix| filter.update(fix.into()));
    }
    Ok(filter.position.x)
}

fn model() -> Result<(EquationModel, motes::equations::Control, motes::Reading)> {
    let start = ["x", "y", "z", "vy", "vz"].into_iter().map(|name| (name, "normal(0, 0.01)"));
    let start = start.chain([
        ("vx", "normal(10, 0.01)"),
        ("attitude", "rotation(normal(vector(0, 0, 0), 0.01))"),
    ]);
    let model = start
        .fold(EquationModel::builder(), |builder, (name, prior)| {
            builder.set(&format!("initial.{name}"), prior)
        })
        .set("motion.model", "inertial")
        .set("sensors.gps.model", "position")
        .set("sensors.gps.noise", 1)
        .build()?;
    let row: Vec<_> = model.control_columns().zip(FORCE.into_iter().chain(RATE)).collect();
    let (control, reading) = (model.control(&row)?, model.scan("gps", &[0.0; 3])?);
    Ok((model, control, reading))
}

fn filter() -> Result<f64> {
    let (model, control, mut reading) = model()?;
    let mut filter = KalmanFilter::extended(model)?;
    for row in 1..=ROWS {
        filter.predict(DT, black_box(&control))?;
        if let Some(fix) = fix(row) {
            reading.values_mut().copy_from_slice(&fix);
            filter.update(&reading)?;
        }
    }
    Ok(filter.estimate().mean()[0])
}

/// With its clock and its checks on the data. With a window it also goes back for each fix, which comes after the row of its stamp.
fn tracker(window: f64) -> Result<f64> {
    let (model, control, mut reading) = model()?;
    let mut tracker = Tracker::extended(model).start_time(0).window(window).build()?;
    for row in 1..=ROWS {
        let time = row as i64 * 5_000_000;
        tracker.push_control(time, black_box(&control))?;
        if let Some(fix) = fix(row) {
            reading.values_mut().copy_from_slice(&fix);
            tracker.push_reading(time, &reading)?;
        }
    }
    Ok(tracker.estimate().mean()[0])
}

fn main() -> Result<()> {
    let runs: [(_, fn() -> _); 4] = [
        ("by hand", by_hand),
        ("`KalmanFilter::extended`", filter),
        ("`Tracker`, no window", || tracker(0.0)),
        ("`Tracker`, a window of 3 s", || tracker(3.0)),
    ];
    let mut best = [f64::INFINITY; 4];
    for _ in 0..ROUNDS {
        for ((name, run), best) in runs.iter().zip(&mut best) {
            let clock = Instant::now();
            let end = run()?;
            *best = best.min(clock.elapsed().as_secs_f64());
            assert!(
                (end - fix(ROWS).unwrap_or_default()[0]).abs() < 0.05,
                "{name} strayed to {end}"
            );
        }
    }
    println!("| Filter | ns a row | Times as long |\n|---|---|---|");
    for ((name, _), seconds) in runs.iter().zip(best) {
        println!("| {name} | {:.0} | {:.2} |", 1e9 * seconds / ROWS as f64, seconds / best[0]);
    }
    Ok(())
}
