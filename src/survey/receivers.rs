//! Chooses among sources of positions, by their travel and the accuracy that they state.

use motes_core::sampling::quantile;

use super::noise::Series;
use super::sources::File;

/// Fixes within these metres of each other may all be of one place.
const LEAST_TRAVEL: f64 = 10.0;

/// Of a recording's sources of positions, the most exact of the best kind. One that stays put while another travels is
/// a base station.
pub(super) fn best_positions<'a>(topics: &[&'a File]) -> Option<&'a File> {
    let kind = topics.iter().filter_map(|file| Some(file.position_rank()?.0)).max()?;
    let rivals =
        topics.iter().filter(|file| file.position_rank().is_some_and(|rank| rank.0 == kind));
    let judge = |&file: &&'a File| {
        let columns = file.position().unwrap_or_default();
        let axes =
            file.survey.read(&columns).map(|log| Series::planar(&log, columns[0] == "latitude"));
        let extent =
            |axis: &Series| quantile(&axis.values(), 0.95) - quantile(&axis.values(), 0.05);
        let travel = axes.iter().flatten().map(extent).fold(0.0, f64::max);
        (file, travel, stated_accuracy(file, columns[0]).unwrap_or(f64::INFINITY))
    };
    let judged: Vec<_> = rivals.map(judge).collect();
    let furthest = judged.iter().fold(0.0, |most, own| own.1.max(most));
    let moves = |own: &&(_, f64, f64)| own.1 >= 0.2 * furthest || furthest < LEAST_TRAVEL;
    let best = judged
        .iter()
        .filter(moves)
        .min_by(|a, b| a.2.total_cmp(&b.2).then(b.0.rows.cmp(&a.0.rows)));
    best.map(|own| own.0)
}

/// The median of the standard deviations that a source's messages give for a column.
pub(super) fn stated_accuracy(file: &File, column: &str) -> Option<f64> {
    let log = file
        .survey
        .read(&[column, "accuracy"])
        .ok()
        .filter(|_| file.is_topic() || file.heading("covariance.0").is_some())?;
    Some(quantile(&(0..log.len()).map(|row| log.row(row)[1]).collect::<Vec<_>>(), 0.5))
        .filter(|&median| median > 0.0)
}
