//! Writes a commented scenario for some logs.

use std::path::{Path, PathBuf};

use motes_core::error::{Error, Result};
use motes_core::health::Verdict;
use motes_core::math::seconds;
use motes_core::sampling::quantile;
use motes_logs::output::brief;

use super::detections::Detections;
use super::noise::Series;
use super::receivers::{best_positions, stated_accuracy};
use super::sources::{File, Sources, absolute, relative};
use crate::calibration::{Calibration, Unknown};
use crate::scenario::{Scenario, rewrite};

#[derive(Default)]
pub(super) struct Draft {
    pub(super) motion: String,
    /// The tables of the motion's inputs, and the keys under `initial`.
    pub(super) inputs: String,
    pub(super) initial: String,

    pub(super) rest: String,
    names: Vec<String>,
    pub(super) edits: Vec<String>,
    /// The numbers that the logs may know better.
    pub(super) guesses: Vec<Unknown>,
    pub(super) first_pose: Option<[f64; 3]>,
}

/// An estimate with a floor, which also stands in where there were too few rows.
fn at_least(value: f64, floor: f64) -> String {
    brief(value.max(floor), 2)
}

impl Draft {
    /// A noise level that is to be fitted, perhaps as a multiple of a column.
    pub(super) fn noise(
        &mut self,
        key: &str,
        value: f64,
        floor: f64,
        of: Option<&'static str>,
    ) -> String {
        self.guesses.push(Unknown::guess(key, [value, floor], of.is_some()));
        self.guesses[self.guesses.len() - 1].toml()
    }

    /// Opens a sensor's table, and returns the key of its noise.
    pub(super) fn sensor(&mut self, kind: &str, head: &str) -> String {
        let count = self.names.iter().filter(|name| *name == kind).count();
        let name = format!(
            "sensors.{kind}{}",
            if count > 0 { (count + 1).to_string() } else { String::new() }
        );
        self.rest += &format!("\n[{name}]\n{head}");
        self.names.push(kind.into());
        name + ".noise"
    }

    /// Ends a sensor's table with its noise, which is that of the messages where they give one.
    fn finish_sensor(&mut self, key: &str, file: &File, column: &str, [guess, floor]: [f64; 2]) {
        let noise = match stated_accuracy(file, column) {
            Some(_) => self.noise(key, 1.0, 1.0, Some("accuracy")),
            None => self.noise(key, guess, floor, None),
        };
        self.rest +=
            &format!("noise = {noise}  # guess, METHOD\nstudent_t = 4  # forgives outliers\n");
    }

    fn position(&mut self, file: &File, [first, second]: [&str; 2]) -> Result<()> {
        let (geodetic, columns) = (first == "latitude", [first, second, "track"]);
        let columns = &columns[..if file.is_topic() || !file.has(&["id"]) { 2 } else { 3 }];
        let placed: Vec<_> =
            columns.iter().copied().chain(geodetic.then_some("accuracy")).collect();
        let log = file.survey.read(columns)?;
        let axes = Series::planar(&log, geodetic);
        let most = |measure: fn(&Series) -> f64| measure(&axes[0]).max(measure(&axes[1]));
        let step = most(Series::speed) * seconds(log.intervals().1);
        let kind = if geodetic { "gps" } else { "position" };
        let key = self.sensor(kind, &file.head(kind, &placed));
        if file.heading("xy_valid").is_some() {
            self.rest += "frame = \"ned\"\n";
        }
        let (scatter, floor) = (most(Series::white), (0.03 * step).max(0.002));
        if geodetic {
            self.rest += "gate = 8 # its noise is the accuracy that it states, or else that of its class, and most of that lasts\n";
        } else {
            self.finish_sensor(&key, file, first, [scatter.max(0.1 * step), floor]);
        }
        if self.motion.is_empty() {
            let noise =
                self.noise("motion.noise", most(Series::acceleration).max(0.05), 0.01, None);
            let speed = at_least(most(Series::speed), 0.1);
            self.motion = format!(
                "model = \"constant_velocity\"  # guess: no odometry was found apart from the positions\nnoise = {noise}  # guess, METHOD; m/s per √second\n"
            );
            self.initial += &format!(
                "vx = \"normal(0, {speed})\"  # guess; the position comes from the first fix\nvy = \"normal(0, {speed})\"\n"
            );
        } else if !geodetic
            && file.has(&["heading"])
            && !self.motion.contains("constant_velocity")
            && turns(file)
        {
            let key = self.sensor("heading", &file.head("heading", &["heading"]));
            self.finish_sensor(&key, file, "heading", [0.05, 0.005]);
        }
        Ok(())
    }

    fn laser(&mut self, file: &File, map: &str) {
        self.sensor("laser", &file.head("laser", &[]));
        self.rest += &format!("map = {map}\n");
        let ahead =
            file.heading("ahead").and_then(|_| file.survey.read(&["ahead"]).ok()).and_then(|log| {
                (0..log.len()).map(|row| log.row(row)[0]).find(|ahead| ahead.is_finite())
            });
        self.rest.extend(
            ahead.map(|ahead| format!("mount.x = {ahead:.3}  # from the poses in its log\n")),
        );

        if !file.is_topic() {
            let columns = motes_models::catalog::GEOMETRY
                .into_iter()
                .filter_map(|key| Some((key, file.heading(key)?)));
            self.rest.extend(columns.map(|(key, heading)| format!("{key} = \"`{heading}`\"\n")));
        }
        if !self.motion.is_empty() {
            self.rest += "beams = 90\nnoise = 0.1  # guess: two cells of a usual map\nevery = { distance = 0.05, turn = 0.05 }  # guess: a scan from the same place says nothing new\n";
        } else {
            self.motion = "model = \"turn_rate_speed\"  # guess: no odometry was found\nnoise = { speed = 0.5, turn_rate = 0.5, position = 0.05 }  # guess\n\n[initial]\nspeed = \"normal(0, 0.5)\"\nturn_rate = \"normal(0, 0.5)\"\n".into();
        }
    }

    /// The value of the key `landmarks`.
    pub(super) fn landmarks(&mut self, landmarks: Option<&File>) -> String {
        match landmarks {
            Some(table) => format!(
                "{{ file = {}, columns = {} }}  # guess",
                table.name,
                table
                    .survey
                    .columns(&[&["id"][..], &table.position().unwrap_or_default()].concat())
            ),
            None => {
                self.edits.push("`landmarks` needs a file with the columns id, x and y".into());
                "\"landmarks.csv\"  # EDIT: a file with the columns id, x and y".into()
            }
        }
    }

    fn ranges(&mut self, file: &File, landmarks: Option<&File>) -> Result<()> {
        let scatter = Series::new(&file.survey.read(&["range", "track"])?, |row| row[0]).white();
        let kind = if file.survey.has("bearing") { "range_bearing" } else { "range" };
        let table = self.landmarks(landmarks);
        let key = self.sensor("beacons", &file.head(kind, &["landmark", "range", "bearing"]));
        let noise = if kind == "range" {
            self.noise(&key, scatter.max(0.05), 0.01, None)
        } else {
            let range = self.noise(&format!("{key}.range"), scatter.max(0.05), 0.01, None);
            format!(
                "{{ range = {range}, bearing = {} }}",
                self.noise(&format!("{key}.bearing"), 0.05, 0.002, None)
            )
        };
        self.rest += &format!(
            "landmarks = {table}\nnoise = {noise}  # guess, METHOD\nstudent_t = 4  # forgives outliers\n"
        );
        Ok(())
    }

    /// With nothing recognised, follows a lone column of numbers as a wandering level.
    fn level(&mut self, file: &mut File) -> Result<()> {
        let (&[column], true) = (&file.survey.numbers()[..], file.survey.has("time")) else {
            return Err(Error::request(format!(
                "{} holds nothing that says where something is or how it moves: no position, ranges, odometry, or accelerometer with its gyro; `motes init --example nile` shows how to model a series of your own",
                file.name
            )));
        };
        file.survey.guesses.push(file.survey.guess("reading", column));
        let series = Series::new(&file.survey.read(&["reading"])?, |row| row[0]);
        let values = series.values();
        let floor = (1e-3 * (quantile(&values, 0.9) - quantile(&values, 0.1))).max(1e-6);
        let (noise, wander) = (at_least(series.white(), floor), at_least(series.wander(), floor));
        self.motion = format!(
            "equations = \"level = normal(level, {wander} * sqrt(dt))\"  # guess: no position was recognised, so one column wanders\n"
        );
        self.motion += &format!(
            "\n[initial]\nlevel = \"normal({}, 3 * {noise})\"  # guess, from the first row\n",
            values.first().unwrap_or(&0.0)
        );
        self.sensor("gauge", &file.place(&["reading"]));
        self.rest += &format!(
            "equations = \"reading ~ student_t(level, {noise}, 4)\"  # guess, from the scatter between rows\n"
        );
        Ok(())
    }

    /// Returns the sources that it found no use for.
    fn fill(&mut self, sources: &mut Sources) -> Result<Vec<String>> {
        sources.files.iter_mut().for_each(File::guess_units);
        let files = &sources.files;
        let is_truth = |file: &&File| file.is_truth() && files.len() > 1;
        let truth = files.iter().find(is_truth);
        let detections: Vec<_> = files.iter().filter_map(Detections::of).collect();
        if !detections.is_empty() {
            self.targets(&detections);

            if let Some(file) = truth {
                let columns = [&file.position().unwrap_or_default()[..], &["track"]].concat();
                self.rest += &format!(
                    "\n[truth]  # guess, from its name; for scoring only\n{}",
                    file.place(&columns)
                );
            }
            let is_used = |file: &File| {
                detections
                    .iter()
                    .map(|own| own.file)
                    .chain(truth)
                    .any(|own| std::ptr::eq(own, file))
            };
            return Ok(files
                .iter()
                .filter(|file| !is_used(file))
                .map(|file| file.label().into())
                .collect());
        }
        let landmarks = files.iter().find(|file| !file.has(&["time"]) && file.position().is_some());
        let odometry = files
            .iter()
            .rev()
            .filter(|file| file.odometry_rank().is_some())
            .max_by_key(|file| file.odometry_rank());
        let laser = files.iter().find(|file| file.is_scan()).zip(sources.map());
        // A recording tells where the robot is in several frames, of which one has to be chosen.
        let placing =
            || files.iter().filter(|file| file.position_rank().is_some() && !is_truth(file));
        let topics: Vec<_> = placing().filter(|file| file.is_topic() && laser.is_none()).collect();
        let chosen = best_positions(&topics);
        let mut positions: Vec<_> =
            placing().filter(|file| !file.is_topic()).chain(chosen).collect();
        let is_ranges = |file: &&File| {
            let is_listed = (file.has(&["time", "range", "id"])
                || file.has(&["time", "difference", "reference", "id"]))
                && file.position().is_none();
            file.anchor().is_some() || is_listed && (landmarks.is_some() || !file.is_topic())
        };
        let ranges: Vec<_> = files.iter().filter(is_ranges).collect();
        let mut used: Vec<_> = [truth, landmarks, odometry]
            .into_iter()
            .flatten()
            .chain(positions.iter().chain(&ranges).copied())
            .collect();
        // Wheels say more of a ground robot than its accelerometer does.
        let is_free =
            odometry.is_none() && laser.is_none() && ranges.is_empty() && positions.len() < 2;
        let imu = files
            .iter()
            .rev()
            .filter(|file| is_free && !is_truth(file) && file.is_imu())
            .max_by_key(|file| file.rows);
        if let Some(imu) = imu {
            used.extend(self.inertial(imu, positions.pop(), files)?);
        }
        if let Some(file) = odometry {
            let gyros: Vec<_> = files.iter().filter(|file| file.is_gyro()).collect();
            let has_fixes = laser.is_none()
                && (!ranges.is_empty() || positions.iter().any(|file| !file.has(&["heading"])));
            used.extend(self.odometry(file, &gyros, has_fixes)?);
        }

        let find =
            |meanings: &[&str]| files.iter().find(|file| file.is_measured() && file.has(meanings));
        if let Some((velocity, attitude)) = find(&["ux", "uy", "uz"])
            .zip(find(&["roll", "pitch", "yaw"]))
            .filter(|_| self.motion.is_empty())
        {
            self.body_velocity(velocity, attitude);
            used.extend([velocity, attitude]);
        }
        for file in &positions {
            self.position(file, file.position().unwrap_or_default())?;
        }
        let (anchored, sighted): (Vec<_>, Vec<_>) =
            ranges.iter().partition(|file| !file.has(&["bearing"]) && self.motion.is_empty());
        if !anchored.is_empty() {
            self.anchors(&anchored, landmarks)?;
        }
        let (sighted, unfit): (Vec<&File>, Vec<_>) = sighted
            .into_iter()
            .partition(|file: &&File| file.has(&["range", "id"]) && file.anchor().is_none());
        used.retain(|file| !unfit.iter().any(|other| std::ptr::eq(*other, *file)));
        sighted.iter().try_for_each(|file| self.ranges(file, landmarks))?;
        if let Some((file, map)) = &laser {
            self.laser(file, map);
            used.extend(
                files
                    .iter()
                    .filter(|other| other.heading("info.resolution").is_some())
                    .chain([*file]),
            );
        }
        if let Some(file) = truth {
            let upward = imu.map(|_| "z");
            let place = file
                .place(&file.position().into_iter().flatten().chain(upward).collect::<Vec<_>>());
            self.rest += &format!("\n[truth]  # guess, from its name; for scoring only\n{place}");
        }
        if self.names.is_empty()
            && let Some(file) = files.iter().find(|file| file.is_scan())
        {
            self.edits
                .push("the laser needs a `map`; or delete its table, for dead reckoning".into());
            self.laser(file, "\"map.yaml\"  # EDIT: a ROS map of the place");
            used.push(file);
        }
        let is_local = |file: &&File| {
            file.position() == Some(["x", "y"])
                && file.odometry_rank().is_none()
                && !file.is_topic()
        };
        if used.iter().any(is_local) && self.names.iter().any(|name| name == "gps") {
            self.edits.push("`frame.origin` needs the latitude, longitude and height of the point where x and y are 0".into());
            self.rest += "\n[frame]\norigin = [\"latitude\", \"longitude\", \"height\"]  # EDIT: the point where x and y are 0\n";
        }
        let unused = files.iter().filter(|file| !used.iter().any(|own| std::ptr::eq(*own, *file)));
        let reason = |file: &File| match () {
            () if file.is_scan() => ", which needs a map",
            () if file.has(&["range", "id"]) => ", which needs a table of landmarks",
            () if chosen.is_some() && topics.iter().any(|own| std::ptr::eq(*own, file)) => {
                ", since one source of positions is drafted: the most exact that moves"
            }
            () if file.heading("left").and(file.heading("right")).is_some() => {
                ", which may suit the motion `encoders`, given the wheels' sizes"
            }
            () if imu.is_some() && file.has(&["mx", "my", "mz"]) => {
                ", which as a `magnetometer` beside fixes needs the local `declination`"
            }
            () if imu.is_some() && file.has(&["vx", "vy", "vz"]) => {
                ", which may suit the sensor `velocity`, given its `frame`"
            }
            () => "",
        };
        let mut unused: Vec<_> =
            unused.map(|file| format!("{}{}", file.label(), reason(file))).collect();
        let has_imu = imu.is_some();
        match (self.names.is_empty(), self.motion.is_empty()) {
            (true, true) => {
                let nothing = || Error::request("no topic holds a position or odometry; `motes check` lists what a recording has");
                let file = sources.files.iter_mut().find(|file| !file.is_topic()).ok_or_else(nothing)?;
                self.level(file)?;
                unused.retain(|name| *name != file.name);
            }
            (true, false) if has_imu => {}
(true, false) => self.dead_reckoning(),
            (false, true) => self.motion = "model = \"constant_velocity\"  # guess: no odometry was found\nnoise = 0.5  # guess; m/s per √second\n".into(),
            (false, false) => {}
        }
        Ok(unused)
    }

    fn text(&self, data: &str, method: &str) -> String {
        let head = "# Drafted by `motes init`. Every line marked \"guess\" may be wrong: `motes check` shows how the\n# logs are read, and a replay says if a noise level does not fit.\n";
        let Self { motion, inputs, initial, rest, .. } = self;
        let initial =
            if initial.is_empty() { String::new() } else { format!("\n[initial]\n{initial}") };
        format!("{head}version = 1\n{data}\n[motion]\n{motion}{inputs}{initial}{rest}")
            .replace("guess, METHOD", &format!("guess, {method}"))
    }
}

/// Whether a pose's heading ever changes. One that is never set stays at zero.
fn turns(file: &File) -> bool {
    file.survey
        .read(&["heading"])
        .is_ok_and(|log| (1..log.len()).any(|row| (log.row(row)[0] - log.row(0)[0]).abs() > 0.0))
}

/// Returns the scenario, and what the user should know before running it.
pub(crate) fn draft(logs: &[PathBuf], folder: &Path) -> Result<(String, String)> {
    let (mut sources, mut draft, home) = (Sources::new(logs)?, Draft::default(), absolute(folder)?);
    let unused = draft.fill(&mut sources)?;
    let scenario = Scenario::from_text(draft.text("", ""), "scenario.toml").data(&sources.folder);
    let settled = draft
        .edits
        .is_empty()
        .then(|| Calibration::of_draft(&scenario, draft.guesses.clone()))
        .flatten();
    let is_fitted = settled.is_some();
    let (settings, health) = settled.unwrap_or_default();
    if health.verdict != Verdict::Ok {
        sources.warnings.extend(health.findings.into_iter().map(|finding| finding.message));
    }
    let data = if sources.folder == home {
        String::new()
    } else {
        format!("data = {}  # the logs' folder\n", relative(&sources.folder, &home))
    };
    let remarks = sources.warnings.iter().map(|warning| format!("warning: {warning}\n"));
    let remarks =
        remarks.chain((!unused.is_empty()).then(|| format!("not used: {}\n", unused.join("; "))));
    let remarks = remarks.chain(draft.edits.iter().map(|edit| format!("edit first: {edit}\n")));
    let method = if is_fitted { "fitted to the logs" } else { "from the scatter between rows" };
    Ok((rewrite(&draft.text(&data, method), settings.into_iter()), remarks.collect()))
}
