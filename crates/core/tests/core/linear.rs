//! A linear model in three dimensions, and its exact Kalman filter.

use motes_core::filter::Report;
use motes_core::math::{Covariance, normal_log_density};
use motes_core::nalgebra::{Matrix3, Vector3};
use motes_core::{Noise, ParticleFilter, Residuals, StateSpaceModel, Step};

const START_MEAN: [f64; 3] = [1.0, -0.5, 0.3];
const START: [[f64; 3]; 3] = [[1.5, 0.3, 0.0], [0.3, 0.6, -0.1], [0.0, -0.1, 0.4]];
const FULL: [[f64; 3]; 3] = [[0.5, 0.2, 0.05], [0.2, 0.7, -0.1], [0.05, -0.1, 0.3]];
/// Of rank one.
const SINGULAR: [[f64; 3]; 3] = [[0.25, 0.5, -0.2], [0.5, 1.0, -0.4], [-0.2, -0.4, 0.16]];
const SENSORS: [[f64; 3]; 2] = [[1.0, 0.0, 0.5], [0.0, 0.8, -1.0]];

/// The step, the control and the reading. One step has no reading, and two readings share a time.
pub const LOG: [(f64, f64, Option<[f64; 2]>); 8] = [
    (0.0, 0.0, Some([1.9, -0.2])),
    (0.4, 0.5, Some([0.7, -1.1])),
    (1.3, -0.3, Some([1.6, 0.6])),
    (0.1, 1.0, None),
    (0.7, 0.2, Some([0.9, 0.9])),
    (0.0, 0.0, Some([1.8, 0.1])),
    (2.0, -0.6, Some([2.4, -0.9])),
    (0.25, 0.0, Some([1.2, -0.4])),
];

#[derive(Clone, Copy)]
pub struct Linear {
    start: Covariance<3>,
    process: Covariance<3>,
    rate: [[f64; 3]; 3],
    sensor_sds: [f64; 2],
}

pub struct Exact {
    pub mean: Vector3<f64>,
    pub covariance: Matrix3<f64>,
    pub log_likelihood: f64,
}

impl Linear {
    fn new(rate: [[f64; 3]; 3]) -> Self {
        let (start, process) = (Covariance::new(START).unwrap(), Covariance::new(rate).unwrap());
        Self { start, process, rate, sensor_sds: [0.9, 1.2] }
    }

    pub fn full() -> Self {
        Self::new(FULL)
    }

    pub fn singular() -> Self {
        Self::new(SINGULAR)
    }

    pub fn with_sensor_sds(self, sensor_sds: [f64; 2]) -> Self {
        Self { sensor_sds, ..self }
    }

    pub fn kalman(&self, log: &[(f64, f64, Option<[f64; 2]>)]) -> Exact {
        let (mut mean, mut covariance) = (Vector3::from(START_MEAN), Matrix3::from(START));
        let mut log_likelihood = 0.0;
        for &(dt, input, reading) in log {
            let motion = Matrix3::new(1.0, dt, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0 - 0.2 * dt);
            mean = motion * mean + Vector3::new(0.0, input * dt, 0.0);
            covariance = motion * covariance * motion.transpose() + Matrix3::from(self.rate) * dt;
            for (index, value) in reading.into_iter().flatten().enumerate() {
                let row = Vector3::from(SENSORS[index]);
                let (cross, miss) = (covariance * row, value - row.dot(&mean));
                let variance = row.dot(&cross) + self.sensor_sds[index].powi(2);
                log_likelihood -=
                    0.5 * (miss * miss / variance + (std::f64::consts::TAU * variance).ln());
                mean += cross * (miss / variance);
                covariance -= cross * cross.transpose() / variance;
            }
        }
        Exact { mean, covariance, log_likelihood }
    }
}

#[inline(always)]
fn drift(from: &[f64; 3], step: &Step<f64>) -> [f64; 3] {
    [from[0] + step.dt * from[1], from[1] + step.dt * step.input, from[2] * (1.0 - 0.2 * step.dt)]
}

#[inline(always)]
fn expected(state: &[f64; 3], sensor: usize) -> f64 {
    SENSORS[sensor][0] * state[0] + SENSORS[sensor][1] * state[1] + SENSORS[sensor][2] * state[2]
}

impl StateSpaceModel for Linear {
    type State = [f64; 3];
    type Input = f64;
    type Observation = [f64; 2];

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 3] {
        let draw = self.start.correlate([noise.normal(), noise.normal(), noise.normal()]);
        std::array::from_fn(|index| START_MEAN[index] + draw[index])
    }

    #[inline(always)]
    fn sample_transition(&self, from: &[f64; 3], step: &Step<f64>, noise: &mut Noise) -> [f64; 3] {
        let draw = self.process.correlate([noise.normal(), noise.normal(), noise.normal()]);
        let (mean, root) = (drift(from, step), step.dt.sqrt());
        [mean[0] + root * draw[0], mean[1] + root * draw[1], mean[2] + root * draw[2]]
    }

    #[inline(always)]
    fn transition_log_density(
        &self,
        from: &[f64; 3],
        to: &[f64; 3],
        step: &Step<f64>,
    ) -> Option<f64> {
        let (mean, root) = (drift(from, step), step.dt.sqrt());
        let draw = [(to[0] - mean[0]) / root, (to[1] - mean[1]) / root, (to[2] - mean[2]) / root];
        Some(self.process.log_density(draw)? - 3.0 * motes_core::math::ln(root))
    }

    #[inline(always)]
    fn observation_log_density(&self, state: &[f64; 3], reading: &[f64; 2]) -> f64 {
        normal_log_density(reading[0], expected(state, 0), self.sensor_sds[0])
            + normal_log_density(reading[1], expected(state, 1), self.sensor_sds[1])
    }

    #[inline(always)]
    fn residuals(&self, state: &[f64; 3], reading: &[f64; 2], residuals: &mut Residuals) {
        residuals.push(reading[0], expected(state, 0), self.sensor_sds[0]);
        residuals.push(reading[1], expected(state, 1), self.sensor_sds[1]);
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Calls {
    Step,
    PredictThenUpdate,
}

impl Calls {
    pub fn feed(
        self,
        filter: &mut ParticleFilter<Linear>,
        (dt, input, reading): (f64, f64, Option<[f64; 2]>),
    ) -> Option<Report> {
        if let (Self::Step, Some(reading)) = (self, reading) {
            return Some(filter.step(dt, &input, &reading).unwrap());
        }
        filter.predict(dt, &input).unwrap();
        reading.map(|reading| filter.update(&reading).unwrap())
    }
}
