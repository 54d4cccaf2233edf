//! Every key outside the model itself, for checking a file and for its schema.
//! `*` stands for a name of the user's, and `**` for any key at all.

use super::shape::Shape::{self, *};
use crate::catalog::{Definition, Setting};
use crate::equations::TABLES;
use crate::error::{Error, Result};
use crate::suggest::hint;

/// Each key with its meaning, and the shape of its value.
pub(super) type Keys = &'static [(&'static str, &'static str, Shape)];

/// How to read a log: under `motion`, a sensor, its `landmarks`, and `truth`.
pub(super) const LOG: Keys = &[
    ("file", "The log's name, relative to the data folder", Text),
    ("topic", "The topic to read, if the file is a recording", Text),
    ("columns.*", "A heading, or a position from 1", Column),
    ("columns.*.column", "A heading, or a position from 1", Column),
    ("columns.*.unit", "Such as deg, compass, km/h, knots, mm, ms or 1e-7 deg", Unit),
    ("columns.*.missing", "A value, or a list of them, that means no value", Values),
    ("columns.*.wrap", "For a counter: the count at which it goes round", Positive),
    ("columns.*.expression", "Computes the column from others", Expression),
    ("columns.*.quaternion", "The columns x, y, z and w, whose yaw this is", List(&Column, 4, 4)),
    ("columns.*.format", "The time's strftime format", Text),
    ("columns.*.nanoseconds", "A column of nanoseconds to add to the time", Column),
    ("columns.*.date", "A column of dates to put before the time", Column),
    (
        "separator",
        "Between cells; found from the file by default",
        Choice(&[",", ";", "\t", "tab", "|", " ", ":"]),
    ),
    ("decimal", "The decimal mark; found from the file by default", Choice(&[".", ","])),
    ("encoding", "Such as windows-1252; UTF-8, or what a byte-order mark says, by default", Text),
    ("header", "Whether there is one; found from the file by default", Flag),
    ("format", "mot for a MOTChallenge file", Choice(&["mot"])),
    ("skip", "Lines to ignore at the top", Whole(0, 1_000_000)),
    ("missing", "A value, or a list of them, that means no value in any column", Values),
    ("tag", "Reads only rows whose first cell is this", Expression),
    ("tag.column", "The column that holds the tag", Column),
    ("tag.value", "Reads only rows with this tag", Expression),
    ("keep", "Reads only rows for which this expression holds", Text),
    ("comments", "Whether a line that starts with #, % or // is a comment; true by default", Flag),
    (
        "clock",
        "Where stamps run back: sort the rows, or continue in their order",
        Choice(&["sort", "continue"]),
    ),
    ("time_offset", "Seconds added to every stamp, or a parameter that gives them", Expression),
];

/// Under `motion` and a sensor.
pub(super) const SOURCE: Keys =
    &[("timeout", "Seconds of silence that are a gap; found from the rhythm by default", Positive)];

pub(super) const SENSOR: Keys = &[
    ("landmarks", "A table of landmarks: an id and its fields in each row", Text),
    (
        "mapping",
        "Whether to map the landmarks; true by default if they have ids and no table",
        Flag,
    ),
    ("mapping.sd", "The doubt about each place in the table, in metres; 0 by default", Amount),
    ("mapping.ignore", "Ids that are no landmarks", Values),
    ("map", "A ROS map's YAML file, for a laser", Text),
    ("map.file", "A recording that holds the map; the laser's own by default", Text),
    ("map.topic", "The topic of its occupancy grid", Text),
    ("repeats", "keep or skip rows that repeat the one before", Choice(&["keep", "skip"])),
];

/// Under a table's name, beside the keys of a log.
pub(super) const TABLE: Keys = &[
    ("x", "The points along the first axis, in place of a file", List(&Number, 2, 10_000)),
    ("y", "The points along the second axis, for a grid", List(&Number, 2, 10_000)),
    ("values", "A value for each point; for a grid, a list for each y", Any),
    (
        "interpolation",
        "linear, or step to hold each value until the next",
        Choice(&["linear", "step"]),
    ),
    ("outside", "Where it has no value: refuse, hold, exclude or a number", Expression),
    ("fill", "A number for the points that have no data", Number),
];

/// The first parts of the keys above.
pub(super) const READ_HERE: &[&str] = &[
    "file",
    "format",
    "topic",
    "inputs",
    "columns",
    "separator",
    "decimal",
    "encoding",
    "header",
    "skip",
    "missing",
    "tag",
    "keep",
    "comments",
    "clock",
    "timeout",
    "time_offset",
    "landmarks",
    "map",
    "mapping",
    "repeats",
];

pub(super) const GENERAL: Keys = &[
    ("version", "The format's version: 1", Whole(1, 1)),
    ("data", "The folder of the logs, relative to this file", Text),
    ("initial.time", "The time of the initial state, in the logs' form", Expression),
    (
        "frame.origin",
        "Latitude, longitude and height of the local frame; the first valid fix by default",
        List(&Number, 2, 3),
    ),
    ("truth.settling", "Seconds at the start that are not scored", Amount),
    (
        "filter.method",
        "particle, unscented or extended",
        Choice(&["particle", "unscented", "extended"]),
    ),
    (
        "filter.marginalise",
        "false for plain particles, or the states to carry as Gaussians; found by default",
        Any,
    ),
    ("filter.quasi", "Whether to use sequential quasi-Monte Carlo", Flag),
    (
        "filter.particles",
        "The number of particles; the most, with an adaptive size",
        Whole(1, 1_000_000_000),
    ),
    ("filter.seed", "Fixes every random draw", Whole(0, u64::MAX)),
    ("filter.threads", "The most threads to use; results do not depend on it", Whole(1, 1024)),
    (
        "filter.resampler",
        "systematic, stratified, residual or multinomial",
        Choice(&["systematic", "stratified", "residual", "multinomial"]),
    ),
    (
        "filter.resample_below",
        "Resamples when the ESS falls under this share of the particles",
        Share,
    ),
    (
        "filter.proposal",
        "bootstrap, guided, importance, rejection or auxiliary",
        Choice(&["bootstrap", "guided", "importance", "rejection", "auxiliary"]),
    ),
    ("filter.tries", "Tries for the importance and rejection proposals", Whole(1, 10_000)),
    ("filter.rejuvenation", "Steps of noise that exact moves may change; 0 is off", Whole(0, 256)),
    ("filter.moves", "Rejuvenation moves after each resampling", Whole(1, 1000)),
    (
        "filter.regularisation",
        "Jitter after resampling, as a share of the cloud's spread; 0 is off",
        Share,
    ),
    ("filter.tempering", "Whether to take a very sharp reading in stages", Flag),
    (
        "filter.recovery",
        "Outliers in a row after which the cloud is drawn afresh; 0 is off",
        Amount,
    ),
    ("filter.adaptive.minimum", "The fewest particles", Whole(1, 1_000_000_000)),
    ("filter.adaptive.cells.*", "The width of a cell in this state", Positive),
    ("filter.adaptive.error", "The bound on the sampling error", Positive),
    ("filter.adaptive.confidence", "The probability that the bound holds", Share),
    ("filter.window", "Seconds late that a value may reach an online tracker", Amount),
    (
        "filter.capacity",
        "The most values that an online tracker keeps for rewinding",
        Whole(16, 1_000_000),
    ),
    (
        "filter.max_gap",
        "Seconds after the latest stamp past which an online tracker refuses a value",
        Positive,
    ),
    (
        "targets.detection",
        "The probability that a target in view is detected; it may depend on the state",
        Expression,
    ),
    (
        "targets.clutter",
        "False detections in a scan, on average; it may depend on the place",
        Expression,
    ),
    (
        "targets.field_of_view.*",
        "The least and the greatest value of this column",
        List(&Expression, 2, 2),
    ),
    (
        "targets.evidence",
        "The logarithm of how much likelier a row's other columns are for a target than for clutter",
        Expression,
    ),
    ("targets.duplicates", "The probability that a target is detected twice in a scan", Expression),
    (
        "targets.sensors.*.detection",
        "The probability that a target in view is detected; it may depend on the state",
        Expression,
    ),
    (
        "targets.sensors.*.clutter",
        "False detections in a scan, on average; it may depend on the place",
        Expression,
    ),
    (
        "targets.sensors.*.field_of_view.*",
        "The least and the greatest value of this column",
        List(&Expression, 2, 2),
    ),
    (
        "targets.sensors.*.evidence",
        "The logarithm of how much likelier a row's other columns are for a target than for clutter",
        Expression,
    ),
    (
        "targets.sensors.*.duplicates",
        "The probability that a target is detected twice in a scan",
        Expression,
    ),
    ("targets.sweep", "Rows within these seconds of a scan's first belong to it", Expression),
    (
        "targets.sensors.*.sweep",
        "Rows within these seconds of a scan's first belong to it",
        Expression,
    ),
    ("targets.births", "Targets that appear in a second", Expression),
    ("targets.lifetime", "Seconds for which one stays, on average", Expression),
    (
        "targets.present",
        "Targets that are expected at the start; births times lifetime by default",
        Expression,
    ),
    (
        "targets.region.*",
        "The range of this state in which targets appear and stay",
        List(&Expression, 2, 2),
    ),
    (
        "targets.known.*.*",
        "The mean and standard deviation of a state of a target that is known at the start",
        List(&Expression, 2, 2),
    ),
    ("targets.occlusion.interval", "Seconds until a target is hidden, on average", Expression),
    ("targets.occlusion.duration", "Seconds for which it stays hidden, on average", Expression),
    ("targets.confirm", "The existence at which a track is confirmed", Expression),
    ("targets.keep", "The existence down to which it is then reported", Expression),
    ("targets.tentative", "Whether to report all other tracks too", Flag),
    ("targets.most", "The most tracks", Whole(1, 10_000_000)),
    ("targets.frame_rate", "Frames a second, for MOTChallenge files", Positive),
    ("truth.cutoff", "With many targets, how far a track may be from its own", Positive),
    ("output.mot", "Also writes the tracks as a MOTChallenge file", Flag),
    ("output.rate", "Rows a second; a row for each input time by default", Positive),
    (
        "output.quantiles",
        "Probabilities whose quantiles each table of estimates gains",
        List(&Share, 0, 99),
    ),
    (
        "output.frame",
        "enu for east, north and up; or ned, with a body that is forward, right and down",
        Choice(&["enu", "ned", "ENU", "NED"]),
    ),
    ("output.tum", "Also writes track.tum", Flag),
    ("output.mcap", "Also writes track.mcap, for Foxglove and PlotJuggler", Flag),
    ("output.geojson", "Also writes track.geojson", Flag),
    (
        "smooth.method",
        "auto, backward, gaussian or fixed_lag",
        Choice(&["auto", "backward", "gaussian", "fixed_lag"]),
    ),
    ("smooth.lag", "Steps of lag for the fixed-lag method", Whole(1, 10_000)),
    ("smooth.trajectories", "Whole trajectories to sample", Whole(0, 100_000)),
    ("fit.method", "auto, quick, pmmh or gibbs", Choice(&["auto", "quick", "pmmh", "gibbs"])),
    (
        "fit.start",
        "auto, prior, or iterated to search from a maximum found by iterated filtering",
        Choice(&["auto", "prior", "iterated"]),
    ),
    ("fit.chains", "Markov chains", Whole(1, 256)),
    ("fit.draws", "Draws kept from each chain", Whole(8, 10_000_000)),
    (
        "fit.particles",
        "Particles for the likelihood; chosen from its variance by default",
        Whole(1, 10_000_000),
    ),
    ("study.settling", "Seconds at the start that are not scored", Amount),
    ("study.max_rmse", "Fails the study above this error", Amount),
    ("study.max_lost", "Fails the study above this share of lost tracks", Amount),
    ("study.min_coverage", "Fails the study under this coverage", Amount),
    ("simulate.duration", "Seconds to simulate", Positive),
    ("simulate.rate", "Controls and truth rows a second", Positive),
    ("simulate.controls.*", "A control column, as an expression in t", Expression),
    (
        "simulate.waypoints",
        "Points that a wheeled robot drives round",
        List(&List(&Number, 2, 2), 1, 10_000),
    ),
    ("simulate.path.x", "Where an IMU is carried, as an expression in t", Expression),
    ("simulate.path.y", "Where an IMU is carried, as an expression in t", Expression),
    ("simulate.path.z", "Where an IMU is carried, as an expression in t", Expression),
    ("simulate.path.roll", "How it is turned; 0 by default", Expression),
    ("simulate.path.pitch", "How it is turned; 0 by default", Expression),
    ("simulate.path.yaw", "How it is turned; along its course by default", Expression),
    ("simulate.path.tilts", "Whether it leans into its acceleration, as a multirotor does", Flag),
    ("simulate.speed", "Its speed between waypoints", Positive),
    ("simulate.recorded", "Takes controls and their times from the motion's log", Flag),
    ("simulate.parameters.*", "A parameter's true value; drawn from its prior by default", Number),
    (
        "simulate.initial.*",
        "A state's true first value; drawn from its prior by default",
        Expression,
    ),
    ("simulate.model.**", "Any key of the model, as it truly is", Any),
    ("simulate.kidnap.time", "Seconds after the start at which the state jumps", Amount),
    ("simulate.kidnap.by.*", "How far a state jumps", Number),
    ("simulate.sensors.*.rate", "Readings a second", Positive),
    ("simulate.sensors.*.first", "Seconds from the start to the first reading", Amount),
    ("simulate.sensors.*.jitter", "The standard deviation of a reading's time, in seconds", Amount),
    ("simulate.sensors.*.max_range", "Sees nothing further off", Amount),
    ("simulate.sensors.*.field_of_view", "The whole angle that it sees, in radians", Amount),
    (
        "simulate.sensors.*.landmarks_at_once",
        "The most landmarks in one reading, taken in turn",
        Whole(1, 1_000_000),
    ),
    (
        "simulate.sensors.*.values.*",
        "A column that the sensor reads but does not observe, as an expression in t",
        Expression,
    ),
    ("simulate.sensors.*.outliers.share", "The share of readings that are outliers", Share),
    (
        "simulate.sensors.*.outliers.size",
        "Their spread, in standard deviations of the noise",
        Amount,
    ),
    ("simulate.sensors.*.missed", "The share of readings that never come", Share),
    (
        "simulate.sensors.*.dropouts",
        "Pairs of seconds after the start between which none come",
        List(&List(&Number, 2, 2), 0, 10_000),
    ),
    ("simulate.sensors.*.bias.*", "Added to this column", Number),
    ("simulate.sensors.*.drift.*", "Added to this column for each second", Number),
    ("simulate.sensors.*.clutter.count", "False detections for each reading, on average", Amount),
    (
        "simulate.sensors.*.clutter.region.*",
        "The lowest and highest false value of this column",
        List(&Number, 2, 2),
    ),
    ("simulate.sensors.*.delay", "Seconds that a reading takes to arrive, on average", Amount),
];

/// The keys that take a list, or whose own keys do.
const LISTS: &[&str] = &[
    "missing",
    "quaternion",
    "origin",
    "waypoints",
    "dropouts",
    "field_of_view",
    "known",
    "region",
    "quantiles",
    "marginalise",
    "ignore",
    "x",
    "y",
    "values",
];

fn check(parts: &[&str], keys: &[Keys], setting: &Setting) -> Result<()> {
    let patterns: Vec<Vec<_>> =
        keys.iter().copied().flatten().map(|key| key.0.split('.').collect()).collect();
    let shared = |pattern: &[&str]| {
        pattern
            .iter()
            .zip(parts)
            .take_while(|(pattern, part)| pattern == part || pattern.starts_with('*'))
            .count()
    };
    let is_index = |part: &&str| part.parse::<usize>().is_ok();
    let blame = |depth: usize, message: String| {
        let rest = parts.len().saturating_sub(depth + 1);
        Error::model(setting.key.rsplitn(rest + 1, '.').last().unwrap_or_default(), None, message)
    };
    let fits = |pattern: &&Vec<&str>| {
        shared(pattern) == pattern.len()
            && (pattern.ends_with(&["**"]) || parts[pattern.len()..].iter().all(is_index))
    };
    if let Some(pattern) = patterns.iter().filter(fits).max_by_key(|pattern| pattern.len()) {
        let (last, listed) = (
            pattern.len() - 1,
            pattern.iter().any(|part| *part == "**" || LISTS.contains(part))
                && !pattern.ends_with(&["field_of_view"])
                && !pattern.ends_with(&["values", "*"]),
        );
        return if listed || parts.len() == pattern.len() {
            Ok(())
        } else {
            Err(blame(last, format!("`{}` takes one value, not a list", parts[last])))
        };
    }
    let depth = patterns.iter().map(|pattern| shared(pattern)).max().unwrap_or(0);
    let next = patterns
        .iter()
        .filter(|pattern| shared(pattern) == depth)
        .filter_map(|pattern| pattern.get(depth).copied());
    let choices = next.chain(
        TABLES.into_iter().chain(["tables"]).filter(|_| depth == 0 && keys.contains(&GENERAL)),
    );
    let message = match parts.get(depth) {
        Some(part) => format!("unknown key `{part}`{}", hint(part, choices)),
        None => format!(
            "`{}` must be a table{}",
            setting.key,
            hint("", choices.filter(|choice| !choice.starts_with('*')))
        ),
    };
    Err(blame(depth, message))
}

/// Checks the scenario's own keys, and returns the others, which are the model's.
pub(super) fn split(all: &Definition) -> Result<Definition> {
    let mut model = Definition::default();
    for setting in &all.settings {
        // `landmark.x` is one column's name.
        let key = ["x", "y", "z"].iter().fold(setting.key.clone(), |key, axis| {
            key.replace(&format!("columns.landmark.{axis}"), "columns.landmark")
        });
        let parts: Vec<_> = key.split('.').collect();
        match parts[..] {
            ["sensors", _, "landmarks", _, ..] => check(&parts[3..], &[LOG], setting)?,
            ["sensors", _, name, ..] if READ_HERE.contains(&name) => {
                check(&parts[2..], &[LOG, SOURCE, SENSOR], setting)?
            }
            ["motion", "inputs", _, _, ..] => check(&parts[3..], &[LOG], setting)?,
            ["motion", "inputs", ..] => {
                return Err(Error::model(
                    &setting.key,
                    None,
                    "an input is a table, as in `inputs.turn_rate = { topic = \"/imu\" }`",
                ));
            }
            ["motion", name, ..] if READ_HERE.contains(&name) => {
                check(&parts[1..], &[LOG, SOURCE], setting)?
            }
            ["tables", _, _, ..] => check(&parts[2..], &[LOG, TABLE], setting)?,
            ["tables", ..] => {
                return Err(Error::model(
                    &setting.key,
                    None,
                    "a table has keys of its own, as in `tables.rain.file = \"rain.csv\"`",
                ));
            }
            ["truth", name, ..] if !["settling", "cutoff"].contains(&name) => check(
                &parts[1..],
                &[LOG, &[("settling", "", Amount), ("cutoff", "", Positive)]],
                setting,
            )?,
            [table, _, ..] if TABLES.contains(&table) && key != "initial.time" => {
                model.settings.push(setting.clone())
            }
            _ => check(&parts, &[GENERAL], setting)?,
        }
    }
    Ok(model)
}
