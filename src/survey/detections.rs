//! Drafts a scenario of many targets, for logs in which several rows without ids share each time.

use motes_core::math::seconds;
use motes_core::sampling::quantile;
use motes_logs::logs::Log;

use super::draft::Draft;
use super::sources::File;
use crate::scenario::Frame;

/// The detections of one scan are stamped within these seconds of each other.
const SLOWEST_BURST: f64 = 0.01;

/// The sensors that a log of detections may come from, each with its columns.
const SENSORS: [(&str, [&str; 2]); 3] = [
    ("gps", ["latitude", "longitude"]),
    ("position", ["x", "y"]),
    ("range_bearing", ["range", "bearing"]),
];

/// A log of detections, with what a first look shows of it.
pub(super) struct Detections<'a> {
    pub(super) file: &'a File,
    sensor: &'static str,
    columns: [&'static str; 2],
    log: Log,
    /// The mean detections in a scan, and the mean seconds between scans.
    count: f64,
    interval: f64,
    /// Above zero if the rows of a scan have stamps of their own.
    sweep: f64,
}

impl<'a> Detections<'a> {
    pub(super) fn of(file: &'a File) -> Option<Self> {
        let (sensor, columns) = SENSORS.into_iter().find(|own| file.has(&own.1))?;
        let is_candidate =
            file.is_measured() && !file.is_topic() && !file.has(&["id"]) && !file.is_truth();
        let log = is_candidate.then(|| file.survey.read(&columns).ok())??;
        let step = |row: usize| seconds(log.time(row).saturating_sub(log.time(row - 1)));
        let sweep = sweep((1..log.len()).map(step).collect());
        let scans = 1 + (1..log.len()).filter(|&row| step(row) > sweep).count();
        // Coarse stamps also put several rows under one time, but those follow one another along a path.
        let apart = |row: usize, back: usize| (log.row(row)[0] - log.row(row - back)[0]).abs();
        let shared = || (2..log.len()).filter(|&row| step(row) <= sweep);
        let leaps = shared().filter(|&row| apart(row, 1) > apart(row, 2)).count();
        let [low, high] = extent((0..log.len()).map(|row| log.row(row)[0]));
        let far = shared().filter(|&row| apart(row, 1) > 0.05 * (high - low)).count();
        let are_detections = scans >= 5
            && 2 * shared().count() >= scans
            && 4 * leaps > shared().count()
            && 4 * far > shared().count();
        let span = seconds(log.time(log.len().checked_sub(1)?).saturating_sub(log.time(0)));
        are_detections.then(|| Self {
            file,
            sensor,
            columns,
            count: log.len() as f64 / scans as f64,
            interval: span / (scans - 1) as f64,
            sweep,
            log,
        })
    }

    /// The field of view, in the local frame for latitudes and longitudes.
    fn view(&self, frame: Frame) -> [[f64; 2]; 2] {
        let points = || {
            (0..self.log.len()).map(|row| self.log.row(row)).map(|row| {
                if self.sensor == "gps" { frame.to_local(row[0], row[1]) } else { [row[0], row[1]] }
            })
        };
        [0, 1].map(|axis| {
            let [low, high] = extent(points().map(|point| point[axis]));
            let step = 10f64.powf(((high - low).max(1e-6) / 100.0).log10().floor());
            [(low / step).floor() * step, ((high / step).floor() + 1.0) * step]
        })
    }
}

/// If most rows come hard on each other's heels in bursts, a span that holds one burst and no more; or else zero.
fn sweep(mut steps: Vec<f64>) -> f64 {
    let usual = quantile(&steps, 0.5);
    steps.retain(|&step| step > 20.0 * usual);
    let is_bursty = usual > 0.0 && usual <= SLOWEST_BURST && steps.len() >= 5;
    if is_bursty { 0.3 * quantile(&steps, 0.5) } else { 0.0 }
}

fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values
        .fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], own| [low.min(own), high.max(own)])
}

impl Draft {
    pub(super) fn targets(&mut self, logs: &[Detections]) {
        let middle = |log: &Log, axis: usize| {
            extent((0..log.len()).map(|row| log.row(row)[axis])).iter().sum::<f64>() / 2.0
        };
        let origin = logs
            .iter()
            .find(|own| own.sensor == "gps")
            .map(|own| [0, 1].map(|axis| (middle(&own.log, axis) * 1e4).round() / 1e4));
        let frame =
            Frame(origin.map_or([0.0; 3], |[latitude, longitude]| [latitude, longitude, 0.0]));
        let (mut coverages, mut region, mut size) = (String::new(), String::new(), 0.0);
        for own in logs {
            let (key, view) = (
                self.sensor(own.sensor, &own.file.head(own.sensor, &own.columns)),
                own.view(frame),
            );
            size = (view[0][1] - view[0][0]) / 1000.0;
            let (names, noise) = if own.sensor == "range_bearing" {
                self.rest += "station = { x = 0, y = 0 }  # guess\n";
                self.edits.extend((logs.len() > 1).then(|| {
                    format!("`{}` needs its true `station`", key.trim_end_matches(".noise"))
                }));
                let range = self.noise(&format!("{key}.range"), size, 1e-3 * size, None);
                (
                    own.columns,
                    format!(
                        "{{ range = {range}, bearing = {} }}",
                        self.noise(&format!("{key}.bearing"), 0.01, 1e-4, None)
                    ),
                )
            } else {
                (["x", "y"], self.noise(&key, size, 1e-3 * size, None))
            };
            self.rest += &format!("noise = {noise}  # guess, METHOD\n");
            let table = format!("targets.{}", key.trim_end_matches(".noise"));
            let detection = self.noise(&format!("{table}.detection"), 0.8, 0.1, None);
            let clutter = self.noise(&format!("{table}.clutter"), 0.5 * own.count, 0.01, None);
            let [first, second] = [0, 1].map(|axis| {
                format!("{} = [{}, {}]", names[axis], view[axis][0] as f32, view[axis][1] as f32)
            });
            if logs.len() == 1 && own.sensor != "range_bearing" {
                region = format!(
                    "region = {{ {first}, {second} }}  # guess: a target that leaves the view has ended\n"
                );
            }
            coverages += &format!(
                "\n[{table}]\ndetection = {detection}  # guess, METHOD\nclutter = {clutter}  # guess, METHOD; in a scan\nfield_of_view = {{ {first}, {second} }}  # guess, from the detections\n"
            );
            if own.sweep > 0.0 {
                let sweep = motes_logs::output::brief(own.sweep, 2);
                coverages +=
                    &format!("sweep = {sweep}  # guess: rows within these seconds are one scan\n");
            }
        }
        let Detections { count, interval, .. } = logs[0];
        let noise = self.noise(
            "motion.noise",
            0.1 * size / interval.powf(1.5),
            1e-3 * size / interval.powf(1.5),
            None,
        );
        self.motion = format!(
            "model = \"constant_velocity\"  # guess\nnoise = {noise}  # guess, METHOD; m/s per √second\n"
        );
        self.motion +=
            "\n[initial]\nvx = \"normal(0, usual_speed)\"\nvy = \"normal(0, usual_speed)\"\n";
        let [speed, births, lifetime, present] = [
            ("parameters.usual_speed", 3.0 * size / interval),
            ("targets.births", 0.005 * count / interval),
            ("targets.lifetime", 60.0 * interval),
            ("targets.present", 0.2 * count),
        ]
        .map(|(key, value)| self.noise(key, value, 0.01 * value, None));
        self.rest += &format!(
            "\n[parameters]\nusual_speed = {speed}  # guess, METHOD\n\n[targets]  # guess: rows without ids share their times\n\
            births = {births}  # guess, METHOD; in a second\nlifetime = {lifetime}  # guess, METHOD; seconds\npresent = {present}  # guess, METHOD; at the start\n{region}{coverages}"
        );
        self.rest.extend(origin.map(|[latitude, longitude]| {
            format!("\n[frame]\norigin = [{latitude}, {longitude}]\n")
        }));
    }
}
