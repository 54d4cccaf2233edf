//! The report of a study.

use motes_core::error::Result;
use motes_report::chart::{Figure, GREY, Layer, Panel, Shape, colour};
use motes_report::page::Files;

use crate::scenario::Setup;

const MOST_CURVES: usize = 12;

/// One setting's results.
pub(crate) struct Curve<'a> {
    pub(crate) label: &'a str,
    pub(crate) rmse: f64,
    pub(crate) cpu_seconds: f64,
    /// Of an honest NEES.
    pub(crate) bounds: [f64; 2],
    /// Time, RMSE, its standard error, NEES and its standard error.
    pub(crate) over_time: &'a [[f64; 5]],
}

pub(crate) fn files(setup: &Setup, results: &[Curve], table: &str) -> Result<Files> {
    let mut page = super::page(setup, "study");
    page.text(table);
    let curves = |column: usize, scale: fn(f64) -> f64| {
        let curve = |(index, result): (usize, &Curve)| {
            let band: Vec<_> = result
                .over_time
                .iter()
                .map(|row| {
                    [
                        row[0],
                        scale(row[column] - row[column + 1]).max(scale(0.5 * row[column])),
                        scale(row[column] + row[column + 1]),
                    ]
                })
                .collect();
            let line = result.over_time.iter().map(|row| (row[0], scale(row[column])));
            [
                Layer::band(&band, colour(index)),
                Layer::new(
                    Shape::Line,
                    line,
                    colour(index),
                    if column == 1 { result.label } else { "" },
                ),
            ]
        };
        results.iter().take(MOST_CURVES).enumerate().flat_map(curve).collect::<Vec<_>>()
    };
    let ([low, high], mut honesty) = (results[0].bounds.map(f64::log10), curves(3, f64::log10));
    honesty.insert(
        0,
        Layer::band(
            &results[0].over_time.iter().map(|row| [row[0], low, high]).collect::<Vec<_>>(),
            GREY,
        ),
    );
    let panels = vec![
        Panel::new("seconds", "RMSE", curves(1, |value| value)),
        Panel::new("seconds", "log10 of NEES per state", honesty),
    ];
    let caption = "Each with a band of one standard error. An honest filter's NEES stays in the grey band; above it, the filter is overconfident.";
    page.figure(
        "Error over time",
        caption,
        Figure { name: "over_time", panels, columns: 1, row_height: 320 },
    )?;
    let mark = |(index, result): (usize, &Curve)| {
        Layer::new(
            Shape::Mark(result.label.into()),
            [(result.cpu_seconds.log10(), result.rmse)],
            colour(index),
            "",
        )
    };
    let costs = motes_report::chart::around(
        results.iter().map(|result| result.cpu_seconds.max(1e-9).log10()),
    );
    let panel = Panel {
        x: Some(costs.start..costs.end + 0.25 * (costs.end - costs.start)),
        ..Panel::new("log10 of CPU seconds", "RMSE", results.iter().enumerate().map(mark).collect())
    };
    page.figure(
        "Error against cost",
        "Lower and further left is better.",
        Figure {
            name: "cost",
            panels: (results.len() > 1).then_some(panel).into_iter().collect(),
            columns: 1,
            row_height: 380,
        },
    )?;
    Ok(page.finish())
}
