//! Writes a commented scenario for some logs.

use std::path::{Path, PathBuf};

use super::columns::Survey;
use super::noise::Series;
use crate::error::{Error, Result};
use crate::math::seconds;
use crate::output::brief;
use crate::sampling::quantile;

/// A GPS receiver smooths its fixes, so they scatter less than they err.
const LEAST_GPS_NOISE: f64 = 2.0;

#[derive(Default)]
struct Draft {
    motion: String,
    rest: String,
    names: Vec<String>,
    edits: Vec<String>,
    unused: Vec<String>,
}

/// An estimate with a floor, which also stands in where there were too few rows.
fn at_least(value: f64, floor: f64) -> String {
    brief(value.max(floor), 2)
}

struct File {
    /// Quoted, and relative to the scenario where it can be.
    name: String,
    survey: Survey,
}

impl File {
    fn head(&self, model: &str, columns: &[&str]) -> String {
        format!(
            "model = \"{model}\"  # guess, from the headings\nfile = {}\ncolumns = {}  # {}\n",
            self.name,
            self.survey.columns(columns),
            self.survey.time_note
        )
    }

    fn position(&self) -> Option<[&'static str; 2]> {
        [["latitude", "longitude"], ["x", "y"]]
            .into_iter()
            .find(|pair| pair.iter().all(|name| self.survey.has(name)))
    }

    fn is_odometry(&self) -> bool {
        self.survey.has("time") && self.survey.has("speed") && self.survey.has("turn_rate")
    }
}

impl Draft {
    fn sensor(&mut self, kind: &str, body: String) {
        let count = self.names.iter().filter(|name| *name == kind).count();
        self.rest += &format!(
            "\n[sensors.{kind}{}]\n{body}",
            if count > 0 { (count + 1).to_string() } else { String::new() }
        );
        self.names.push(kind.into());
    }

    fn odometry(&mut self, file: &File) -> Result<()> {
        let log = file.survey.read(&["speed", "turn_rate"])?;
        let [speed, turn] = [0, 1].map(|column| Series::new(&log, |row| row[column]));
        let root = seconds(log.intervals().1).sqrt();
        let (forward, turning) =
            (at_least(1.5 * speed.white() * root, 0.02), at_least(1.5 * turn.white() * root, 0.01));
        self.motion = format!(
            "{}noise = {{ forward = {forward}, slip = {forward}, turn = {turning} }}  # guess, from the scatter between rows; per √second\n",
            file.head("unicycle", &["speed", "turn_rate"])
        );
        if quantile(&turn.values().iter().map(|rate| rate.abs()).collect::<Vec<_>>(), 0.99) > 6.0 {
            self.edits.push(
                "the turn rate looks like degrees a second: give its column `unit = \"deg/s\"`"
                    .into(),
            );
            self.motion += "# EDIT: if the turn rate is in degrees a second, give its column unit = \"deg/s\".\n";
        }
        Ok(())
    }

    fn position(&mut self, file: &File, [first, second]: [&str; 2]) -> Result<()> {
        let (geodetic, columns) = (first == "latitude", [first, second, "track"]);
        let axes = Series::planar(&file.survey.read(&columns)?, geodetic);
        let most = |measure: fn(&Series) -> f64| measure(&axes[0]).max(measure(&axes[1]));
        let step = most(Series::speed) * seconds(file.survey.read(&columns)?.intervals().1);
        let noise = at_least(
            most(Series::white),
            if geodetic { LEAST_GPS_NOISE } else { (0.1 * step).max(0.002) },
        );
        let kind = if geodetic { "gps" } else { "position" };
        self.sensor(kind, format!("{}noise = {noise}  # guess, from the scatter between rows; metres\nstudent_t = 4  # forgives outliers\n", file.head(kind, &columns)));
        if self.motion.is_empty() {
            let (noise, speed) =
                (at_least(most(Series::acceleration), 0.05), at_least(most(Series::speed), 0.1));
            self.motion = format!(
                "model = \"constant_velocity\"  # guess: no odometry was found apart from the positions\nnoise = {noise}  # guess, from the sharper manoeuvres; m/s per √second\n"
            );
            self.motion += &format!(
                "\n[initial]  # the position comes from the first fix\nvx = \"normal(0, {speed})\"  # guess\nvy = \"normal(0, {speed})\"\n"
            );
        }
        Ok(())
    }

    fn ranges(&mut self, file: &File, landmarks: Option<&File>) -> Result<()> {
        let noise = at_least(
            Series::new(&file.survey.read(&["range", "track"])?, |row| row[0]).white(),
            0.05,
        );
        let (kind, noise) = if file.survey.has("bearing") {
            ("range_bearing", format!("{{ range = {noise}, bearing = 0.05 }}"))
        } else {
            ("range", noise)
        };
        let table = match landmarks {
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
        };
        let head = file.head(kind, &["landmark", "range", "bearing"]);
        self.sensor("beacons", format!("{head}landmarks = {table}\nnoise = {noise}  # guess, from the scatter between rows\nstudent_t = 4  # forgives outliers\n"));
        Ok(())
    }

    /// With nothing recognised, follows the first column of numbers as a wandering level.
    fn level(&mut self, file: &mut File) -> Result<()> {
        let column =
            file.survey.other_number().filter(|_| file.survey.has("time")).ok_or_else(|| {
                Error::File(format!("{} needs a column of times and one of numbers", file.name))
            })?;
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
        let columns = file.survey.columns(&["reading"]);
        self.sensor("gauge", format!("file = {}\ncolumns = {columns}  # {}\nequations = \"reading ~ student_t(level, {noise}, 4)\"  # guess, from the scatter between rows\n", file.name, file.survey.time_note));
        Ok(())
    }

    fn fill(&mut self, files: &mut [File]) -> Result<()> {
        let landmarks =
            files.iter().find(|file| !file.survey.has("time") && file.position().is_some());
        let is_truth =
            |file: &File| file.survey.is_truth() && files.len() > 1 && file.position().is_some();
        let odometry = files.iter().find(|file| file.is_odometry() && file.position().is_none());
        odometry.map(|file| self.odometry(file)).transpose()?;
        for file in files.iter().filter(|file| {
            [landmarks, odometry].iter().flatten().all(|used| used.name != file.name)
        }) {
            match file.position() {
                Some(columns) if is_truth(file) => {
                    self.rest += &format!(
                        "\n[truth]  # guess, from its name; for scoring only\nfile = {}\ncolumns = {}\n",
                        file.name,
                        file.survey.columns(&columns)
                    )
                }
                Some(columns) if file.survey.has("time") => self.position(file, columns)?,
                _ if ["time", "range", "id"].iter().all(|name| file.survey.has(name)) => {
                    self.ranges(file, landmarks)?
                }
                _ => self.unused.push(file.name.clone()),
            }
        }
        let local = files.iter().any(|file| file.position() == Some(["x", "y"]));
        if local && self.names.iter().any(|name| name == "gps") {
            self.edits.push("`frame.origin` needs the latitude, longitude and height of the point where x and y are 0".into());
            self.rest += "\n[frame]\norigin = [\"latitude\", \"longitude\", \"height\"]  # EDIT: the point where x and y are 0\n";
        }
        match (self.names.is_empty(), self.motion.is_empty()) {
            (true, true) => self.level(&mut files[0]).map(|()| self.unused.retain(|name| *name != files[0].name))?,
            (true, false) => self.motion += "\n[initial]  # guess: with no sensor this is dead reckoning from the origin\nx = 0\ny = 0\nheading = 0\n",
            (false, true) => self.motion = "model = \"constant_velocity\"  # guess: no odometry was found\nnoise = 0.5  # guess; m/s per √second\n".into(),
            (false, false) => {}
        }
        Ok(())
    }
}

/// Returns the scenario, and what the user should know before running it.
pub(crate) fn draft(logs: &[PathBuf], folder: &Path) -> Result<(String, String)> {
    crate::error::require(!logs.is_empty(), "a draft", "given at least one log")?;
    let absolute = |path: &Path| {
        std::path::absolute(path.join("."))
            .map(|path| path.components().collect::<PathBuf>())
            .map_err(|cause| crate::files::error(path, cause))
    };
    let (home, data) = (absolute(folder)?, absolute(logs[0].parent().unwrap_or(folder))?);
    let quoted = |path: &Path, base: &Path| {
        toml_edit::Value::from(path.strip_prefix(base).unwrap_or(path).display().to_string())
            .to_string()
    };
    let mut files = logs
        .iter()
        .map(|log| Ok(File { survey: Survey::new(log)?, name: quoted(&absolute(log)?, &data) }))
        .collect::<Result<Vec<_>>>()?;
    let mut draft = Draft::default();
    draft.fill(&mut files)?;
    let data = if data == home {
        String::new()
    } else {
        format!("data = {}  # the logs' folder\n", quoted(&data, &home))
    };
    let head = "# Drafted by `motes init`. Every line marked \"guess\" may be wrong: `motes check` shows how the\n# logs are read, and a replay says if a noise level does not fit.\n";
    let scenario = format!("{head}version = 1\n{data}\n[motion]\n{}{}", draft.motion, draft.rest);
    let lines = draft
        .unused
        .iter()
        .map(|name| format!("not used: nothing was recognised in {name}\n"))
        .chain(draft.edits.iter().map(|edit| format!("edit first: {edit}\n")));
    Ok((scenario, lines.collect()))
}
