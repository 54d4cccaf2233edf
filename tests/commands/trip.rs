//! A simulated drive, whose sound logs a test can damage.

use motes::scenario::Output;
use motes::{Generator, Scenario};
use serde_json::Value;

use crate::support::*;

pub const STEPS: usize = 600;
const STEP: f64 = 0.1;

pub const DRIVE: &str = r#"version = 1
filter.method = "unscented"
initial = { x = "normal(0, 0.1)", y = "normal(0, 0.1)", heading = "normal(0.3, 0.01)" }

[motion]
model = "unicycle"
file = "motion.csv"
noise = { forward = 0.02, slip = 0.01, turn = 0.005 }

[sensors.fix]
model = "position"
file = "fix.csv"
noise = 0.5
"#;

pub type Rows = Vec<Vec<f64>>;

pub struct Trip {
    /// Time, x, y and heading, ten times a second.
    pub poses: Rows,
    /// Time, speed and turn rate, at the same times.
    pub speeds: Rows,
    /// Time, x and y, once a second.
    pub fixes: Rows,
}

pub fn table(header: &str, rows: &Rows) -> Vec<u8> {
    let line = |row: &Vec<f64>| {
        row.iter().map(|value| format!("{value:.6}")).collect::<Vec<_>>().join(",") + "\n"
    };
    format!("{header}\n{}", rows.iter().map(line).collect::<String>()).into()
}

impl Trip {
    pub fn new() -> Self {
        let mut generator = Generator::new(4);
        let mut trip = Self { poses: Vec::new(), speeds: Vec::new(), fixes: Vec::new() };
        let (mut x, mut y, mut heading) = (0.0, 0.0, 0.3_f64);
        for index in 0..=STEPS {
            let time = index as f64 * STEP;
            let (speed, turn_rate) = (2.0 + 0.5 * (time / 7.0).sin(), 0.15 * (time / 5.0).sin());
            let mut noise = |sd: f64| sd * generator.normal();
            let root = STEP.sqrt();
            trip.poses.push(vec![time, x, y, heading]);
            trip.speeds.push(vec![
                time,
                speed + noise(0.02 / root),
                turn_rate + noise(0.005 / root),
            ]);
            if index % 10 == 0 {
                trip.fixes.push(vec![time, x + noise(0.5), y + noise(0.5)]);
            }
            let ((sin, cos), slip) =
                ((heading + turn_rate * STEP / 2.0).sin_cos(), noise(0.01 * root));
            x += speed * STEP * cos - slip * sin;
            y += speed * STEP * sin + slip * cos;
            heading += turn_rate * STEP;
        }
        trip
    }

    pub fn scenario(&self) -> Scenario {
        Scenario::from_text(DRIVE, "drive.toml")
            .supply("motion.csv", table("time,speed,turn_rate", &self.speeds))
            .supply("fix.csv", table("time,x,y", &self.fixes))
    }

    /// Time, distance and turn since the row before.
    pub fn increments(&self) -> Rows {
        let step = |pair: &[Vec<f64>]| vec![pair[1][0], pair[0][1] * STEP, pair[0][2] * STEP];
        [vec![0.0; 3]].into_iter().chain(self.speeds.windows(2).map(step)).collect()
    }

    pub fn with_motion(&self, model: &str, header: &str, rows: &Rows) -> Scenario {
        self.scenario().set("motion.model", model).supply("motion.csv", table(header, rows))
    }

    /// With a sensor called `compass`, which reads these columns of a heading twice a second.
    pub fn with_compass(&self, header: &str, cells: impl Fn(f64, f64) -> Vec<f64>) -> Scenario {
        let mut generator = Generator::new(5);
        let mut row = |pose: &Vec<f64>| {
            [vec![pose[0]], cells(pose[0], pose[3] + 0.03 * generator.normal())].concat()
        };
        let rows = self.poses.iter().step_by(5).map(&mut row).collect();
        self.scenario()
            .set("sensors.compass", "{ model = 'heading', file = 'compass.csv', noise = 0.03 }")
            .supply("compass.csv", table(header, &rows))
    }

    /// The last estimate is within 4 of its own standard deviations of the truth.
    #[track_caller]
    pub fn assert_arrives(&self, output: &Output) {
        for (name, truth) in ["x", "y"].into_iter().zip(&self.poses[STEPS][1..]) {
            let [mean, sd] =
                [name, &format!("{name}_sd")].map(|name| *numbers(output, name).last().unwrap());
            assert!((mean - truth).abs() < 4.0 * sd, "{name} is {mean} ± {sd}, not {truth}");
        }
    }
}

/// The first finding, which has to be of this kind and source.
#[track_caller]
pub fn cause(output: &Output, kind: &str, source: &str) -> Value {
    let finding = summary(output)["health"]["findings"][0].clone();
    assert!(finding["kind"] == kind && finding["sensor"] == source, "{}", output.text);
    finding
}

#[track_caller]
pub fn assert_sound(output: &Output) {
    let health = &summary(output)["health"];
    assert!(health["verdict"] == "ok" && health["findings"][0].is_null(), "{}", output.text);
}
