//! Every key outside the model itself, for checking a file and for its schema.
//! `*` stands for a name of the user's, and `**` for any key at all.

use crate::catalog::{Definition, Setting};
use crate::equations::TABLES;
use crate::error::{Error, Result};
use crate::suggest::hint;

pub(super) type Keys = &'static [(&'static str, &'static str)];

/// How to read a log: under `motion`, a sensor, its `landmarks`, and `truth`.
pub(super) const LOG: Keys = &[
    ("file", "The log's name, relative to the data folder"),
    ("columns.*", "A heading, or a position from 1"),
    ("columns.*.column", "A heading, or a position from 1"),
    ("columns.*.unit", "Such as deg, compass, km/h, knots, mm, ms or 1e-7 deg"),
    ("columns.*.missing", "A value, or a list of them, that means no value"),
    ("columns.*.expression", "Computes the column from others"),
    ("columns.*.quaternion", "The columns x, y, z and w, whose yaw this is"),
    ("columns.*.format", "The time's strftime format"),
    ("columns.*.nanoseconds", "A column of nanoseconds to add to the time"),
    ("columns.*.date", "A column of dates to put before the time"),
    ("separator", "Between cells; found from the file by default"),
    ("decimal", "The decimal mark; found from the file by default"),
    ("encoding", "Such as windows-1252; UTF-8, or what a byte-order mark says, by default"),
    ("header", "Whether there is one; found from the file by default"),
    ("skip", "Lines to ignore at the top"),
    ("missing", "A value, or a list of them, that means no value in any column"),
    ("tag", "Reads only rows whose first cell is this"),
    ("tag.column", "The column that holds the tag"),
    ("tag.value", "Reads only rows with this tag"),
    ("time_offset", "Seconds added to every stamp"),
];

pub(super) const SENSOR: Keys = &[
    ("landmarks", "A table of landmarks: an id and its fields in each row"),
    ("map", "A ROS map's YAML file, for a laser"),
    ("repeats", "keep or skip rows that repeat the one before"),
];

/// The first parts of the keys above.
pub(super) const READ_HERE: &[&str] = &[
    "file",
    "columns",
    "separator",
    "decimal",
    "encoding",
    "header",
    "skip",
    "missing",
    "tag",
    "time_offset",
    "landmarks",
    "map",
    "repeats",
];

pub(super) const GENERAL: Keys = &[
    ("version", "The format's version: 1"),
    ("data", "The folder of the logs, relative to this file"),
    ("initial.time", "The time of the initial state, in the logs' form"),
    (
        "frame.origin",
        "Latitude, longitude and height of the local frame; the first valid fix by default",
    ),
    ("truth.settling", "Seconds at the start that are not scored"),
    ("filter.method", "particle or unscented"),
    ("filter.particles", "The number of particles; the most, with an adaptive size"),
    ("filter.seed", "Fixes every random draw"),
    ("filter.threads", "The most threads to use; results do not depend on it"),
    ("filter.resampler", "systematic, stratified, residual or multinomial"),
    ("filter.resample_below", "Resamples when the ESS falls under this share of the particles"),
    ("filter.proposal", "bootstrap, guided, importance, rejection or auxiliary"),
    ("filter.tries", "Tries for the importance and rejection proposals"),
    ("filter.rejuvenation", "Steps of noise that exact moves may change; 0 is off"),
    ("filter.moves", "Rejuvenation moves after each resampling"),
    (
        "filter.regularisation",
        "Jitter after resampling, as a share of the cloud's spread; 0 is off",
    ),
    ("filter.tempering", "Whether to take a very sharp reading in stages"),
    ("filter.recovery", "Outliers in a row after which the cloud is drawn afresh; 0 is off"),
    ("filter.adaptive.minimum", "The fewest particles"),
    ("filter.adaptive.cells.*", "The width of a cell in this state"),
    ("filter.adaptive.error", "The bound on the sampling error"),
    ("filter.adaptive.confidence", "The probability that the bound holds"),
    ("filter.window", "Seconds late that a value may reach an online tracker"),
    ("filter.capacity", "The most values that an online tracker keeps for rewinding"),
    (
        "filter.max_gap",
        "Seconds after the latest stamp past which an online tracker refuses a value",
    ),
    ("output.rate", "Rows a second; a row for each input time by default"),
    ("output.tum", "Also writes track.tum"),
    ("output.geojson", "Also writes track.geojson"),
    ("smooth.method", "auto, backward, gaussian or fixed_lag"),
    ("smooth.lag", "Steps of lag for the fixed-lag method"),
    ("smooth.trajectories", "Whole trajectories to sample"),
    ("fit.method", "auto, quick, pmmh or gibbs"),
    ("fit.chains", "Markov chains"),
    ("fit.draws", "Draws kept from each chain"),
    ("fit.particles", "Particles for the likelihood; chosen from its variance by default"),
    ("study.settling", "Seconds at the start that are not scored"),
    ("study.max_rmse", "Fails the study above this error"),
    ("study.max_lost", "Fails the study above this share of lost tracks"),
    ("study.min_coverage", "Fails the study under this coverage"),
    ("simulate.duration", "Seconds to simulate"),
    ("simulate.rate", "Controls and truth rows a second"),
    ("simulate.controls.*", "A control column, as an expression in t"),
    ("simulate.waypoints", "Points that a wheeled robot drives round"),
    ("simulate.speed", "Its speed between waypoints"),
    ("simulate.recorded", "Takes controls and their times from the motion's log"),
    ("simulate.parameters.*", "A parameter's true value; drawn from its prior by default"),
    ("simulate.initial.*", "A state's true first value; drawn from its prior by default"),
    ("simulate.model.**", "Any key of the model, as it truly is"),
    ("simulate.kidnap.time", "Seconds after the start at which the state jumps"),
    ("simulate.kidnap.by.*", "How far a state jumps"),
    ("simulate.sensors.*.rate", "Readings a second"),
    ("simulate.sensors.*.first", "Seconds from the start to the first reading"),
    ("simulate.sensors.*.jitter", "The standard deviation of a reading's time, in seconds"),
    ("simulate.sensors.*.max_range", "Sees nothing further off"),
    ("simulate.sensors.*.field_of_view", "The whole angle that it sees, in radians"),
    ("simulate.sensors.*.landmarks_at_once", "The most landmarks in one reading, taken in turn"),
    (
        "simulate.sensors.*.values.*",
        "A column that the sensor reads but does not observe, as an expression in t",
    ),
    ("simulate.sensors.*.outliers.share", "The share of readings that are outliers"),
    ("simulate.sensors.*.outliers.size", "Their spread, in standard deviations of the noise"),
    ("simulate.sensors.*.missed", "The share of readings that never come"),
    ("simulate.sensors.*.dropouts", "Pairs of seconds after the start between which none come"),
    ("simulate.sensors.*.bias.*", "Added to this column"),
    ("simulate.sensors.*.drift.*", "Added to this column for each second"),
    ("simulate.sensors.*.clutter.count", "False detections for each reading, on average"),
    ("simulate.sensors.*.clutter.region.*", "The lowest and highest false value of this column"),
    ("simulate.sensors.*.delay", "Seconds that a reading takes to arrive, on average"),
];

/// The keys that take a list, or whose own keys do.
const LISTS: &[&str] = &["missing", "quaternion", "origin", "waypoints", "dropouts", "region"];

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
        let (last, listed) =
            (pattern.len() - 1, pattern.iter().any(|part| *part == "**" || LISTS.contains(part)));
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
    let choices = next.chain(TABLES.into_iter().filter(|_| depth == 0 && keys.contains(&GENERAL)));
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
                check(&parts[2..], &[LOG, SENSOR], setting)?
            }
            ["motion", name, ..] if READ_HERE.contains(&name) => {
                check(&parts[1..], &[LOG], setting)?
            }
            ["truth", name, ..] if name != "settling" => {
                check(&parts[1..], &[LOG, &[("settling", "")]], setting)?
            }
            [table, _, ..] if TABLES.contains(&table) && key != "initial.time" => {
                model.settings.push(setting.clone())
            }
            _ => check(&parts, &[GENERAL], setting)?,
        }
    }
    Ok(model)
}
