//! Drafts the motion from odometry, and from a gyro where that tells the turns better.

use motes_core::error::Result;
use motes_core::math::{seconds, wrap_angle};
use motes_core::sampling::quantile;
use motes_logs::logs::Log;
use motes_logs::output::brief;

use super::draft::Draft;
use super::noise::Series;
use super::sources::{File, quoted};

/// A gyro's axis is taken for the vertical one if it has this correlation with the wheels' turn rate.
const ALIGNED: f64 = 0.7;

/// The distance and the angle in all, either way, by the odometer's poses.
fn travel(poses: &Log) -> [f64; 2] {
    let step = |row: usize| {
        let (from, to) = (poses.row(row - 1), poses.row(row));
        [(to[0] - from[0]).hypot(to[1] - from[1]), wrap_angle(to[2] - from[2]).abs()]
    };
    let steps = (1..poses.len()).map(step).filter(|step| (step[0] + step[1]).is_finite());
    steps.fold([0.0; 2], |sum, step| [sum[0] + step[0], sum[1] + step[1]])
}

/// The correlation of a gyro's column with the wheels' turn rate, and the slope of the one on the other.
fn agreement(wheels: &Log, gyro: &Log) -> (f64, f64) {
    let (mut row, mut sums) = (0, [0.0; 3]);
    for own in 0..wheels.len() {
        while row + 1 < gyro.len() && gyro.time(row) < wheels.time(own) {
            row += 1;
        }
        let (turn, rate) = (wheels.row(own)[1], gyro.row(row)[0]);
        if (turn + rate).is_finite()
            && seconds(gyro.time(row).saturating_sub(wheels.time(own))).abs() < 0.5
        {
            sums = [sums[0] + turn * turn, sums[1] + turn * rate, sums[2] + rate * rate];
        }
    }
    (sums[1] / (sums[0] * sums[2]).sqrt(), sums[1] / sums[0])
}

/// The `columns` of a gyro's vertical axis. How it is mounted shows in which axis turns as the wheels do.
fn vertical_axis(wheels: &Log, gyro: &File) -> Option<String> {
    let axes = ["z", "y", "x"]
        .into_iter()
        .filter_map(|axis| gyro.heading(&format!("angular_velocity.{axis}")));
    let judged = axes
        .chain(["turn_rate"])
        .filter_map(|axis| Some((axis, agreement(wheels, &gyro.survey.read(&[axis]).ok()?))));
    let (axis, (_, slope)) = judged
        .filter(|axis| axis.1.0.abs() > ALIGNED)
        .reduce(|best, axis| if axis.1.0.abs() > best.1.0.abs() { axis } else { best })?;
    let unit = format!(
        "{}{}",
        if slope < 0.0 { "-1 " } else { "" },
        if slope.abs() > 10.0 { "deg/s" } else { "rad/s" }
    );
    match (axis, unit.as_str()) {
        ("turn_rate" | "angular_velocity.z", "rad/s") => Some(gyro.place(&["turn_rate"])),
        ("turn_rate", _) => None,
        _ => {
            let column = format!("turn_rate = {{ column = {}, unit = \"{unit}\" }}", quoted(axis));
            let place = gyro.place(&[]);
            Some(if gyro.is_topic() {
                format!("{place}columns.{column}  # guess: this axis turns as the wheels do\n")
            } else {
                place.replacen(" }  #", &format!(", {column} }}  #"), 1)
            })
        }
    }
}

impl Draft {
    fn wheel_noise(&mut self, forward: f64, turn: f64) -> String {
        // Past the last of these a wheel would say nothing, and the fit would let the track follow the fixes' own errors.
        let [forward, slip, turn] = [
            ("forward", forward.max(0.02), 0.01, 0.6),
            ("slip", forward.max(0.02), 0.005, 0.2),
            ("turn", turn.max(0.01), 0.003, 0.3),
        ]
        .map(|(part, value, floor, most): (_, f64, _, f64)| {
            let text = self.noise(&format!("motion.noise.{part}"), value, floor, None);
            self.guesses.last_mut().into_iter().for_each(|guess| guess.most = most.max(value));
            text
        });
        format!(
            "noise = {{ forward = {forward}, slip = {slip}, turn = {turn} }}  # guess, METHOD; per √second\n"
        )
    }

    /// Poses are exact where speeds are sampled, so they are taken unless fixes are all that corrects them.
    pub(super) fn odometry<'a>(
        &mut self,
        file: &File,
        gyros: &[&'a File],
        has_fixes: bool,
    ) -> Result<Option<&'a File>> {
        if file.has(&["speed", "steering"]) && !file.has(&["turn_rate"]) {
            let (noise, base) =
                (self.wheel_noise(0.0, 0.0), self.noise("motion.wheel_base", 2.0, 0.05, None));
            self.motion = format!(
                "{}{noise}wheel_base = {base}  # guess, METHOD\n",
                file.head("bicycle", &["speed", "steering"])
            );
            return Ok(None);
        }
        let poses = file
            .has(&["x", "y", "heading"])
            .then(|| file.survey.read(&["x", "y", "heading"]))
            .transpose()?;
        let speeds = file
            .has(&["speed", "turn_rate"])
            .then(|| file.survey.read(&["speed", "turn_rate"]))
            .transpose()?;
        self.first_pose = poses.as_ref().and_then(|poses| {
            (0..poses.len())
                .map(|row| poses.row(row))
                .find(|pose| pose.iter().all(|value| value.is_finite()))?
                .try_into()
                .ok()
        });
        let has_moved = poses.as_ref().is_some_and(|poses| travel(poses) != [0.0; 2]);
        let is_live =
            |log: &Log| (0..2).all(|column| (0..log.len()).any(|row| log.row(row)[column] != 0.0));
        let Some(log) = speeds.filter(|log| !has_moved || has_fixes && is_live(log)) else {
            let noise = self.wheel_noise(0.0, 0.0);
            self.motion = format!(
                "{}{noise}noise_per_metre = {{ forward = 0.3, slip = 0.1, turn = 0.05 }}  # guess; wide, since a laser soon makes up for that\nnoise_per_radian = {{ turn = 0.05 }}  # guess\n",
                file.head("odometry_pose", &["x", "y", "heading"])
            );
            return Ok(None);
        };
        let [speed, turn] = [0, 1].map(|column| Series::new(&log, |row| row[column]));
        let root = seconds(log.intervals().1).sqrt();
        let noise = self.wheel_noise(1.5 * speed.white() * root, 1.5 * turn.white() * root);
        if let Some((gyro, place)) =
            gyros.iter().find_map(|gyro| Some((*gyro, vertical_axis(&log, gyro)?)))
        {
            self.motion = format!("{}{noise}", file.head("unicycle", &["speed"]));
            self.inputs = format!(
                "\n[motion.inputs.turn_rate]  # guess: a gyro tells turns better than wheels do\n{place}"
            );
            return Ok(Some(gyro));
        }
        self.motion = format!("{}{noise}", file.head("unicycle", &["speed", "turn_rate"]));
        if quantile(&turn.values().iter().map(|rate| rate.abs()).collect::<Vec<_>>(), 0.99) > 6.0 {
            self.edits.push(
                "the turn rate looks like degrees a second: give its column `unit = \"deg/s\"`"
                    .into(),
            );
            self.motion += "# EDIT: if the turn rate is in degrees a second, give its column unit = \"deg/s\".\n";
        }
        Ok(None)
    }

    /// From a velocity along the body's axes, and an attitude that may be in another file.
    pub(super) fn body_velocity(&mut self, velocity: &File, attitude: &File) {
        self.motion = velocity.head("body_velocity", &["ux", "uy", "uz"]);
        self.motion +=
            "# Both logs have to be in one convention. With north, east and down, x is north.\n";
        for (name, meaning) in [("roll", "roll"), ("pitch", "pitch"), ("heading", "yaw")] {
            self.inputs += &format!(
                "\n[motion.inputs.{name}]\n{}",
                attitude.place(&[meaning]).replace("yaw = ", "heading = ")
            );
        }
    }

    pub(super) fn dead_reckoning(&mut self) {
        let [x, y, heading] = self.first_pose.unwrap_or_default().map(|value| brief(value, 8));
        self.motion += &format!(
            "\n[initial]  # guess: with no sensor this is dead reckoning from where the odometry starts\nx = {x}\ny = {y}\n"
        );
        self.motion += &if self.motion.contains("body_velocity") {
            "z = 0\n".into()
        } else {
            format!("heading = {heading}\n")
        };
    }
}
