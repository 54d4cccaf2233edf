//! The report of a replay: the verdict first, then the evidence.

use std::f64::consts::PI;

use super::chart::{BLUE, Figure, GREEN, GREY, INK, Layer, Panel, RED, Shape, around};
use super::map::Map;
use super::page::{Files, Page, escape, prose};
use super::trace::{MOST_TRACKS, Thinned, Trace, Versions};
use crate::error::Result;
use crate::finding::Verdict;
use crate::model::{Component, Kind};
use crate::scenario::{Frame, Setup};

const MOST_PANELS: usize = 12;
const MOST_FINDINGS: usize = 200;
const RESIDUAL_EDGE: f64 = 8.0;

pub(crate) struct Replay<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) frame: Option<Frame>,
    /// The first time, as the logs write it.
    pub(crate) start: String,
    pub(crate) traces: Vec<Trace>,
    pub(crate) verdict: Verdict,
    pub(crate) findings: Vec<String>,
    /// Each under a short label.
    pub(crate) facts: Vec<(String, String)>,
}

fn curves(
    series: &Thinned,
    component: &Component,
    colour: plotters::style::RGBColor,
    label: &str,
) -> Vec<Layer> {
    // An angle's line is lifted where it wraps.
    let pieces = series
        .points
        .chunk_by(|a, b| component.kind() != Kind::Angle || (a[1] - b[1]).abs() < PI)
        .enumerate();
    let layers = |(index, piece): (usize, &[[f64; 3]])| {
        let band: Vec<_> = piece
            .iter()
            .filter(|point| point[2] > 0.0 && component.kind() != Kind::Discrete)
            .map(|&[time, mean, sd]| [time, mean - 1.96 * sd, mean + 1.96 * sd])
            .collect();
        [
            Layer::band(&band, colour),
            Layer::new(
                Shape::Line,
                piece.iter().map(|point| (point[0], point[1])),
                colour,
                if index == 0 { label } else { "" },
            ),
        ]
    };
    pieces.flat_map(layers).collect()
}

impl Replay<'_> {
    fn verdict(&self, page: &mut Page) {
        let Self { verdict, findings, facts, .. } = self;
        let headline = match verdict {
            Verdict::Ok => "<b>OK.</b> The readings agree with the model and the estimate.",
            Verdict::Warning => "<b>Warning.</b> The estimate or its uncertainty may be wrong.",
            Verdict::Lost => "<b>Lost.</b> The last readings contradict the estimate.",
        };
        let list = |findings: &[String]| {
            findings
                .iter()
                .take(MOST_FINDINGS)
                .map(|entry| {
                    format!("<li>{}</li>", prose(&entry.chars().take(600).collect::<String>()))
                })
                .collect::<String>()
        };
        let (first, rest) = findings.split_at(findings.len().min(6));
        let rest = if rest.is_empty() {
            String::new()
        } else {
            format!(
                "<details><summary>{} more</summary><ul>{}</ul></details>",
                rest.len(),
                list(rest)
            )
        };
        let first =
            if first.is_empty() { String::new() } else { format!("<ul>{}</ul>", list(first)) };
        let rows: String = facts
            .iter()
            .map(|(label, fact)| {
                format!("<tr><th>{}</th><td>{}</td></tr>", escape(label), escape(fact))
            })
            .collect();
        page.html += &format!(
            "<div class=\"verdict {verdict}\">{headline}{first}{rest}</div>\n<table>{rows}</table>\n"
        );
    }

    fn over_time(
        &self,
        name: &'static str,
        trace: &Trace,
        panels: impl Iterator<Item = Panel>,
    ) -> Figure {
        let label = |panel| Panel {
            x_label: format!("seconds from {}", self.start),
            x: Some(0.0..trace.duration.max(1e-6)),
            ..panel
        };
        let panels: Vec<_> = panels.take(MOST_PANELS).map(label).collect();
        Figure { name, row_height: if panels.len() == 1 { 300 } else { 200 }, panels, columns: 1 }
    }

    fn components(&self, trace: &Trace, parameters: bool) -> Figure {
        let panel = |(index, (component, [filtered, smoothed, truth])): (
            usize,
            (&Component, &Versions),
        )| {
            let label = |label| {
                if index == 0 && smoothed.points.len() + truth.points.len() > 0 {
                    label
                } else {
                    ""
                }
            };
            let versions = [
                (filtered, BLUE, label("estimate")),
                (smoothed, GREEN, label("smoothed")),
                (truth, INK, label("truth")),
            ];
            let layers = versions
                .into_iter()
                .flat_map(|(series, colour, label)| curves(series, component, colour, label))
                .collect();
            // A vague start would flatten the rest, so its band may run off the edge.
            let later = filtered.points.iter().filter(|point| {
                point[0] >= 0.03 * trace.duration && component.kind() != Kind::Discrete
            });
            let edges =
                later.flat_map(|point| [point[1] - 1.96 * point[2], point[1] + 1.96 * point[2]]);
            let means = [filtered, smoothed, truth]
                .into_iter()
                .flat_map(|series| &series.points)
                .map(|point| point[1]);
            Panel {
                y: Some(around(means.chain(edges))),
                ..Panel::new("", component.name(), layers)
            }
        };
        let shown = crate::model::groups::in_euler_angles(self.setup.model.components());
        let chosen = shown.iter().zip(&trace.states).filter(|pair| {
            (pair.0.kind() == Kind::Parameter) == parameters && !pair.0.is_auxiliary
        });
        self.over_time(
            if parameters { "parameters" } else { "states" },
            trace,
            chosen.enumerate().map(panel),
        )
    }

    fn residuals(&self, trace: &Trace) -> Figure {
        let channels = self.setup.model.sensors().iter().zip(&trace.residuals).flat_map(
            |(sensor, channels)| {
                sensor.channels.iter().zip(channels).map(move |pair| (sensor, pair))
            },
        );
        let panel = |(sensor, (channel, series)): (&crate::SensorInfo, (&String, &Thinned))| {
            let dots = |far: bool| {
                series
                    .points
                    .iter()
                    .filter(move |point| (point[1].abs() > crate::filter::OUTLIER) == far)
                    .map(|point| (point[0], point[1]))
            };
            let reach = series
                .points
                .iter()
                .fold(3.5f64, |reach, point| reach.max(1.05 * point[1].abs()))
                .min(RESIDUAL_EDGE);
            let layers = vec![
                Layer::band(&[[0.0, -1.96, 1.96], [trace.duration, -1.96, 1.96]], GREY),
                Layer::new(Shape::Dots, dots(false), BLUE, ""),
                Layer::new(Shape::Dots, dots(true), RED, ""),
            ];
            Panel {
                y: Some(-reach..reach),
                ..Panel::new("", &format!("{} {channel}", sensor.name()), layers)
            }
        };
        self.over_time(
            "residuals",
            trace,
            channels.filter(|channel| !channel.1.1.points.is_empty()).take(8).map(panel),
        )
    }

    pub(crate) fn files(&self) -> Result<Files> {
        let (mut page, map) =
            (Page::new(self.setup, "replay"), Map::new(self.setup, self.frame, &self.traces));
        self.verdict(&mut page);
        let planar = self.traces.iter().any(|trace| !trace.path[0].points.is_empty());
        if planar {
            let which = if self.traces.len() == MOST_TRACKS {
                format!(" The first {MOST_TRACKS} tracks are drawn.")
            } else {
                String::new()
            };
            page.figure(
                "Track",
                &format!("Seen from above, on equal axes. A dot marks the end.{which}"),
                map.figure(),
            )?;
        }
        map.player(&mut page, planar, self.setup.model.components()[0].name());
        let Some(trace) = self.traces.iter().find(|trace| !trace.states.is_empty()) else {
            return Ok(page.finish());
        };
        let whose = trace.name.as_ref().map_or(String::new(), |name| {
            format!(" For the longest track, {}.", name.chars().take(60).collect::<String>())
        });
        page.figure(
            "States",
            &format!("Each with its 95% band.{whose}"),
            self.components(trace, false),
        )?;
        page.figure("Parameters", &format!("A band that does not narrow means that the log says little of that parameter.{whose}"), self.components(trace, true))?;
        let thinned = if trace.residuals.iter().flatten().any(|series| series.is_thinned) {
            " The log is long, so the extremes of each stretch are overrepresented."
        } else {
            ""
        };
        let caption = format!(
            "Each reading less its prediction, in predicted standard deviations. With a sound model 95% fall in the grey band, without pattern. Outliers are red, and drawn at the edge if beyond it.{thinned}{whose}"
        );
        page.figure("Residuals", &caption, self.residuals(trace))?;
        let line = Layer::new(
            Shape::Line,
            trace.ess.points.iter().map(|point| (point[0], point[1])),
            BLUE,
            "",
        );
        let ess = (!line.points.is_empty() && !self.setup.filter.is_exact).then(|| Panel {
            y: Some(0.0..around(line.points.iter().map(|point| point.1)).end),
            ..Panel::new("", "particles", vec![line])
        });
        let caption = format!(
            "After each reading, before resampling. Near zero, a few particles carry the whole estimate.{whose}"
        );
        page.figure(
            "Effective sample size",
            &caption,
            Figure { row_height: 200, ..self.over_time("ess", trace, ess.into_iter()) },
        )?;
        Ok(page.finish())
    }
}
