//! Drafts ranges, or their differences, to anchors that stand still, where nothing else tells of the motion.
//!
//! A ring or a hyperbola is a poor start for particles, so the first place is found here by a search, and a Kalman filter goes on from it.

use motes_core::error::Result;
use motes_core::math::seconds;
use motes_core::sampling::quantile;
use motes_logs::logs::Log;
use motes_logs::output::brief;

use super::draft::Draft;
use super::sources::File;
use crate::calibration::Unknown;

/// The seconds, and the fewest rows of each log, from which the start is found.
const FIRST: (f64, usize) = (0.5, 12);
/// The cells along each side of the grid that is searched, which then shrinks round the best.
const CELLS: i32 = 40;
/// A miss of many metres counts for little more than one of this many.
const WILD: f64 = 0.5;

/// One reading: the distance to an anchor, less that to any reference.
struct Sight {
    anchor: [f64; 3],
    reference: Option<[f64; 3]>,
    value: f64,
}

/// The level place that explains some sights best, for a tag at this height.
fn locate(sights: &[Sight], height: f64) -> [f64; 2] {
    let cost = |[x, y]: [f64; 2]| {
        let distance = |[east, north, up]: [f64; 3]| (east - x).hypot(north - y).hypot(up - height);
        let miss = |sight: &Sight| {
            (distance(sight.anchor) - sight.reference.map_or(0.0, distance) - sight.value) / WILD
        };
        sights.iter().map(|sight| miss(sight).powi(2).ln_1p()).sum::<f64>()
    };
    let mut best = sights.first().map_or([0.0; 2], |sight| [sight.anchor[0], sight.anchor[1]]);
    let furthest = |sight: &Sight| {
        (sight.anchor[0] - best[0]).hypot(sight.anchor[1] - best[1]) + sight.value.abs()
    };
    let mut reach = 1.5 * sights.iter().map(furthest).fold(0.0, f64::max);
    for _ in 0..4 {
        let offsets = || (-CELLS..=CELLS).map(|cell| reach * f64::from(cell) / f64::from(CELLS));
        let places = offsets()
            .flat_map(|east| offsets().map(move |north| [best[0] + east, best[1] + north]));
        best = places
            .map(|place| (cost(place), place))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(best, |found| found.1);
        reach /= 8.0;
    }
    best
}

fn first_rows(log: &Log) -> impl Iterator<Item = usize> {
    let is_early = |&row: &usize| row < FIRST.1 || seconds(log.time(row) - log.time(0)) < FIRST.0;
    (0..log.len().min(500))
        .take_while(is_early)
        .filter(|&row| log.row(row).iter().all(|value| value.is_finite()))
}

impl File {
    /// The place of the one anchor whose ranges it holds, if each row gives that.
    pub(super) fn anchor(&self) -> Option<[f64; 3]> {
        let axes = &["x", "y", "z"][..if self.has(&["z"]) { 3 } else { 2 }];
        let log = self
            .has(&["time", "range", "x", "y"])
            .then(|| self.survey.read(axes).ok())
            .flatten()
            .filter(|log| !log.is_empty())?;
        let first = log.row(0);
        (0..log.len())
            .all(|row| log.row(row) == first)
            .then(|| [first[0], first[1], first.get(2).copied().unwrap_or(0.0)])
    }

    /// For a table of landmarks: the place in the row with this id.
    fn place_of(&self, id: &str) -> Option<[f64; 3]> {
        let row = (0..self.survey.preview.rows.len()).find(|&row| {
            self.survey.cell(row, "id").map(motes_logs::logs::canonical)
                == Some(motes_logs::logs::canonical(id))
        })?;
        let value = |axis| self.survey.cell(row, axis).and_then(motes_logs::logs::number);
        Some([value("x")?, value("y")?, value("z").unwrap_or(0.0)])
    }

    fn sights(&self, table: Option<&File>) -> Result<Vec<Sight>> {
        let column = if self.has(&["difference"]) { "difference" } else { "range" };
        if let Some(anchor) = self.anchor() {
            let log = self.survey.read(&[column])?;
            return Ok(first_rows(&log)
                .map(|row| Sight { anchor, reference: None, value: log.row(row)[0] })
                .collect());
        }
        let place = |row: usize, meaning: &str| table?.place_of(self.survey.cell(row, meaning)?);
        let sight = |row: usize| {
            let reference = if column == "range" { None } else { Some(place(row, "reference")?) };
            Some(Sight {
                anchor: place(row, "id")?,
                reference,
                value: motes_logs::logs::number(self.survey.cell(row, column)?)?,
            })
        };
        Ok((0..self.survey.preview.rows.len()).filter_map(sight).take(3 * FIRST.1).collect())
    }
}

impl Draft {
    /// Each file has its anchor's place in its rows, or else ids from the table.
    pub(super) fn anchors(&mut self, files: &[&File], table: Option<&File>) -> Result<()> {
        let mut sights = Vec::new();
        for file in files {
            sights.extend(file.sights(table)?);
        }
        let heights: Vec<_> = sights.iter().map(|sight| sight.anchor[2]).collect();
        let (height, has_heights) =
            (quantile(&heights, 0.25), heights.iter().any(|&height| height != 0.0));
        let [x, y] = locate(&sights, if has_heights { height } else { 0.0 })
            .map(|value| format!("{value:.2}"));
        let noise = self.noise("motion.noise", 0.5, 0.05, None);
        self.motion = format!(
            "model = \"constant_velocity\"  # guess: no odometry was found\nnoise = {noise}  # guess, METHOD; m/s per √second\n"
        );
        self.initial += &format!(
            "x = \"normal({x}, 0.5)\"  # by least squares on the first readings\ny = \"normal({y}, 0.5)\"\nvx = \"normal(0, 1)\"  # guess\nvy = \"normal(0, 1)\"\n"
        );
        for file in files {
            let is_difference = file.has(&["difference"]);
            let head = match file.anchor() {
                Some([x, y, z]) => format!(
                    "{}landmark = {{ x = {x}, y = {y}, z = {z} }}  # from its rows\n",
                    file.head("range", &["range"])
                ),
                None => {
                    let head = if is_difference {
                        file.head("range_difference", &["landmark", "reference", "difference"])
                    } else {
                        file.head("range", &["landmark", "range"])
                    };
                    head + &format!("landmarks = {}\n", self.landmarks(table))
                }
            };
            let key =
                self.sensor(if file.anchor().is_some() { "anchor" } else { "anchors" }, &head);
            let noise = self.noise(&key, 0.1, 0.02, None);
            self.rest +=
                &format!("noise = {noise}  # guess, METHOD\nstudent_t = 4  # forgives outliers\n");
            self.rest.extend(has_heights.then_some("mount.z = \"tag_height\"\n"));
            // The size is that of the class, since no log shows it. How fast it drifts does show.
            if file.anchor().is_some() {
                self.rest += "slow_error = { size = 0.1, duration = 200 }  # guess: each anchor's ranges are off, and drift with the reflections\n";
            } else if !is_difference && table.is_some_and(|table| table.rows <= 24) {
                let duration =
                    self.noise(&key.replace(".noise", ".landmark_error.duration"), 60.0, 5.0, None);
                self.guesses.last_mut().into_iter().for_each(|guess| guess.most = 300.0);
                self.rest += &format!(
                    "landmark_error = {{ size = 0.2, duration = {duration} }}  # guess: each anchor's ranges are off, and drift with the reflections\n"
                );
            }
            if !is_difference && file.anchor().is_none() {
                self.rest += "slow_error = { size = 0.2, duration = 30 }  # guess: so is the tag's delay, for all anchors alike\n";
            }
        }
        if has_heights {
            self.guesses.push(Unknown::number("parameters.tag_height", height, 0.7));
            self.rest += &format!(
                "\n[parameters]\ntag_height = {}  # guess, METHOD; on the scale of the anchors' z\n",
                brief(height, 3)
            );
        }
        self.rest += "\n[filter]\nmethod = \"unscented\"  # the start is known, and the errors that last are many\n";
        Ok(())
    }
}
