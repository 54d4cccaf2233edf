//! Drafts a scenario round an IMU: navigation if there are fixes, and else the attitude alone.

use motes_core::error::Result;
use motes_core::math::seconds;
use motes_logs::logs::Log;

use super::draft::Draft;
use super::noise::Series;
use super::sources::File;
use crate::calibration::{DEVICES, unit_by_size};

const FORCE: [&str; 3] = ["ax", "ay", "az"];
const RATE: [&str; 3] = ["gx", "gy", "gz"];
const FIELD: [&str; 3] = ["mx", "my", "mz"];
/// With fewer rows a second than this, an IMU has missed too much of the motion.
const SLOWEST: f64 = 20.0;

impl File {
    pub(super) fn is_imu(&self) -> bool {
        let is_quick = |log: Log| log.len() > 10 && SLOWEST * seconds(log.intervals().1) <= 1.0;
        self.is_measured()
            && self.has(&FORCE)
            && self.has(&RATE)
            && self.survey.read(&RATE).is_ok_and(is_quick)
    }

    /// Gives a device's columns the unit that the size of their values calls for.
    pub(super) fn guess_units(&mut self) {
        for device @ (names, ..) in DEVICES {
            let log = self.has(names).then(|| self.survey.read(names).ok()).flatten();
            let unit = log.and_then(|log| unit_by_size(device, &log, &[0, 1, 2][..names.len()]));
            for guess in
                self.survey.guesses.iter_mut().filter(|guess| names.contains(&guess.meaning))
            {
                guess.unit = guess.unit.take().or(unit.map(String::from));
            }
        }
    }
}

impl Draft {
    /// Returns the sources that it used.
    pub(super) fn inertial<'a>(
        &mut self,
        imu: &'a File,
        fixes: Option<&'a File>,
        files: &'a [File],
    ) -> Result<Vec<&'a File>> {
        self.motion = imu
            .head(if fixes.is_some() { "inertial" } else { "attitude" }, &[FORCE, RATE].concat());
        self.motion += "# The noise is that of a usual MEMS device: `noise.gyro` and `noise.accelerometer` take a data sheet's.\n";
        let mut used = vec![imu];
        if let Some(file) = fixes {
            self.fixes_in_space(file)?;
            used.push(file);
        }
        let find = |names: &[&str]| {
            files.iter().find(|file| file.is_measured() && file.has(names) && !file.is_truth())
        };
        if let Some(file) = fixes.filter(|file| file.is_topic() && file.has(&["vx", "vy", "vz"])) {
            self.sensor("velocity", &file.head("velocity", &["vx", "vy", "vz"]));
            self.rest += "noise = 0.3  # guess\n";
        }
        let is_wheels = |file: &&File| {
            fixes.is_some()
                && !file.is_topic()
                && file.has(&["time", "speed"])
                && file.position().is_none()
        };
        if let Some(file) = files.iter().find(is_wheels) {
            self.sensor("wheels", &file.head("wheel_speed", &["speed"]));
            self.rest +=
                "mount.sd = 0.1  # guess: the IMU's x is ahead; 1 if it may face any way\n";
            used.push(file);
        }
        if let Some(file) = find(&["pressure"]).filter(|_| fixes.is_some()) {
            self.sensor("barometer", &file.head("barometer", &["pressure"]));
            used.push(file);
        }
        // Against fixes it would need the local declination, and a calibration that no log vouches for.
        if let Some(file) = find(&FIELD).filter(|_| fixes.is_none()) {
            self.sensor("compass", &file.head("magnetometer", &FIELD));
            self.rest += "declination = 0  # guess; with 0, the yaw is against magnetic north\n";
            used.push(file);
        }
        Ok(used)
    }

    fn fixes_in_space(&mut self, file: &File) -> Result<()> {
        let [first, second] = file.position().unwrap_or_default();
        let (kind, third) = if first == "latitude" { ("gps", "height") } else { ("position", "z") };
        let mut head = file.head(kind, &[first, second, third, "accuracy"]);
        if !file.has(&[third]) {
            let level =
                format!("{third} = {{ expression = \"0 * `{}`\" }}", file.survey.heading_of(first));
            head = if head.contains("columns = { ") {
                head.replacen("columns = { ", &format!("columns = {{ {level}, "), 1)
            } else {
                format!("{head}columns.{level}\n")
            };
        }
        self.sensor(kind, &head);
        let axes = Series::planar(&file.survey.read(&[first, second])?, kind == "gps");
        let scatter =
            axes[0].white().min(axes[1].white()).max(if kind == "gps" { 1.0 } else { 0.02 });
        let is_stated =
            file.has(&["accuracy"]) || super::receivers::stated_accuracy(file, first).is_some();
        let noise = if is_stated || kind == "gps" {
            "accuracy".into()
        } else {
            motes_logs::output::brief(scatter, 2)
        };
        let upward = match (file.has(&[third]), kind) {
            (false, _) => "30".into(),
            (true, _) if is_stated && !file.has(&["accuracy"]) => "vertical_accuracy".into(),
            (true, "gps") => format!("2 * {noise}"),
            (true, _) => noise.clone(),
        };
        self.rest +=
            &format!("noise = {{ x = \"{noise}\", y = \"{noise}\", z = \"{upward}\" }}  # guess\n");
        if file.heading("xy_valid").is_some() {
            self.rest += "frame = \"ned\"\n";
        }
        Ok(())
    }
}
