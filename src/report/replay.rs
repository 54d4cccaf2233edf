//! The report of a replay: the verdict first, then the evidence.

use motes_core::error::Result;
use motes_core::health::Verdict;
use motes_core::model::groups::in_euler_angles;
use motes_core::model::{Component, Kind};
use motes_report::chart::{BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED};
use motes_report::page::{Files, Page, escape, prose, table};
use motes_report::plot::{BAND, Mark, Plot, Series};
use motes_report::viewer::Section;

use super::readings::Readings;
use super::trace::{History, MOST_TRACKS, Trace};
use crate::scenario::{Frame, Setup};

pub(crate) const MOST_FINDINGS: usize = 200;
const RESIDUAL_EDGE: f64 = 8.0;

/// A finding as the page shows it.
pub(crate) struct Entry {
    pub(crate) message: String,
    /// Its first and last time, in seconds from the start.
    pub(crate) span: Option<[f64; 2]>,
    /// GaussianSum, and then the log's rows round the one concerned, whose place among them is given.
    pub(crate) rows: Vec<Vec<String>>,
    pub(crate) concerned: Option<usize>,
}

impl Entry {
    fn html(&self) -> String {
        let message = prose(&self.message.chars().take(600).collect::<String>());
        if self.span.is_none() && self.rows.is_empty() {
            return format!("<li>{message}</li>");
        }
        let span = self.span.map_or(String::new(), |[from, until]| {
            format!(" data-from=\"{from}\" data-until=\"{until}\"")
        });
        let rows = table(&self.rows, self.concerned);
        format!(
            "<li><details class=\"finding\"{span}><summary>{message}</summary>{rows}</details></li>"
        )
    }
}

pub(crate) struct Replay<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) frame: Option<Frame>,
    /// The first time, as the logs write it.
    pub(crate) start: String,
    pub(crate) traces: Vec<Trace>,
    pub(crate) readings: Vec<Readings>,
    pub(crate) verdict: Verdict,
    pub(crate) findings: Vec<Entry>,
    /// Each under a short label.
    pub(crate) facts: Vec<(String, String)>,
}

fn state(component: &Component, history: &History) -> Vec<Series> {
    let mark = if component.kind() == Kind::Angle { Mark::Angle } else { Mark::Line };
    let share = f64::from(component.kind() != Kind::Discrete);
    let versions =
        history.versions.iter().zip([("filtered", BLUE), ("smoothed", GREEN), ("truth", INK)]);
    let mut series: Vec<_> = versions
        .map(|(own, (group, colour))| {
            Series::new(
                mark,
                group,
                colour,
                own.points.iter().map(|&[time, mean, sd]| [time, mean, share * sd]),
            )
        })
        .collect();
    // The bands of a fan lie one inside another.
    let levels = history.forecast.first().map_or(0, |row| row.1.len());
    for (low, high) in (0..levels.div_ceil(2)).map(|low| (low, levels - 1 - low)) {
        let edges = history
            .forecast
            .iter()
            .map(|(time, own)| [*time, own[low], if low < high { own[high] } else { 0.0 }]);
        series.push(Series::new(
            if low < high { Mark::Band } else { mark },
            "forecast",
            PURPLE,
            edges,
        ));
    }
    series
}

/// A state's band round zero, where it can be seen, and its error if there is truth.
fn error(component: &Component, history: &History) -> Plot {
    let (errors, [inside, count]) = (&history.errors.points, history.coverage);
    let claimed = if count > 0 { errors } else { &history.versions[0].points };
    let band = Series::new(
        Mark::Band,
        "filtered",
        BLUE,
        claimed.iter().map(|&[time, _, sd]| [time, -BAND * sd, BAND * sd]),
    );
    let line = Series::new(
        Mark::Line,
        "error",
        INK,
        errors.iter().map(|&[time, error, _]| [time, error, 0.0]),
    );
    let remark = (count > 0)
        .then(|| format!("{:.0}% inside the band", 100.0 * inside as f64 / count as f64));
    Plot {
        remark: remark.unwrap_or_default(),
        ..Plot::over_time(component.name(), vec![band, line])
    }
}

impl Replay<'_> {
    fn verdict(&self, page: &mut Page) {
        let Self { verdict, findings, facts, .. } = self;
        let headline = match verdict {
            Verdict::Ok => "<b>OK.</b> The readings agree with the model and the estimate.",
            Verdict::Lost => "<b>Lost.</b> The last readings contradict the estimate.",
            _ => "<b>Warning.</b> The estimate or its uncertainty may be wrong.",
        };
        let list = |findings: &[Entry]| {
            format!("<ul>{}</ul>", findings.iter().map(Entry::html).collect::<String>())
        };
        let (first, rest) = findings.split_at(findings.len().min(6));
        let rest = (!rest.is_empty()).then(|| {
            format!("<details><summary>{} more</summary>{}</details>", rest.len(), list(rest))
        });
        let lists: String =
            (!first.is_empty()).then(|| list(first)).into_iter().chain(rest).collect();
        let row = |(label, fact): &(String, String)| {
            format!("<tr><th>{}</th><td>{}</td></tr>", escape(label), escape(fact))
        };
        let rows: String = facts.iter().map(row).collect();
        page.html += &format!(
            "<div class=\"verdict {verdict}\">{headline}{lists}</div>\n<table id=\"facts\">{rows}</table>\n"
        );
    }

    fn residuals(&self, trace: &Trace) -> Vec<Plot> {
        let mut plots = Vec::new();
        for (sensor, channels) in self.setup.model.sensors().iter().zip(&trace.residuals) {
            for (channel, own) in
                sensor.channels.iter().zip(channels).filter(|own| !own.1.points.is_empty())
            {
                let dots = |far: bool| {
                    own.points
                        .iter()
                        .copied()
                        .filter(move |point| (point[1].abs() > motes_core::filter::OUTLIER) == far)
                };
                let reach = own
                    .points
                    .iter()
                    .fold(3.5f64, |reach, point| reach.max(1.05 * point[1].abs()))
                    .min(RESIDUAL_EDGE);
                let series = vec![
                    Series::new(
                        Mark::Band,
                        "",
                        GREY,
                        [[0.0, -BAND, BAND], [trace.duration, -BAND, BAND]],
                    ),
                    Series::new(Mark::Dots, "", BLUE, dots(false)),
                    Series::new(Mark::Dots, "", RED, dots(true)),
                ];
                let mut plot = Plot::over_time(&format!("{} {channel}", sensor.name()), series);
                plot.bounds[1] = [-reach, reach];
                plots.push(plot);
            }
        }
        plots
    }

    fn over_time(&self, trace: &Trace, has_map: bool) -> [Section; 5] {
        let own = self.setup.model.components();
        let shown = in_euler_angles(own);
        let chosen = |parameters: bool| {
            let is_chosen = |index: &usize| {
                (shown[*index].kind() == Kind::Parameter) == parameters
                    && !shown[*index].is_auxiliary
            };
            let mut chosen: Vec<_> = (0..shown.len()).filter(is_chosen).collect();
            // In three dimensions, the height and the attitude come before the rest.
            let is_pose = |index: usize| {
                own[index].kind() == Kind::Rotation || ["x", "y", "z"].contains(&own[index].name())
            };
            motes_core::math::order::sort_by(&mut chosen, |&a, &b| is_pose(b).cmp(&is_pose(a)));
            chosen.into_iter()
        };
        let plot = |index: usize| {
            let mut series = state(&shown[index], &trace.states[index]);
            series.extend(
                (index == 0 && !has_map)
                    .then(|| Series::new(Mark::Frames, "particles", ORANGE, trace.frames.clone())),
            );
            Plot::over_time(shown[index].name(), series)
        };
        let has_truth = trace.states.iter().any(|state| state.coverage[1] > 0);
        let is_scored = |index: &usize| {
            own[*index].kind() != Kind::Discrete
                && (!has_truth || trace.states[*index].coverage[1] > 0)
        };
        let errors = chosen(false).filter(is_scored).take(6);
        let errors = errors.map(|index| {
            error(if has_truth { &own[index] } else { &shown[index] }, &trace.states[index])
        });
        let ess = trace.ess.points.iter().copied().filter(|_| !self.setup.filter.is_exact);
        let mut ess = Plot::over_time("particles", vec![Series::new(Mark::Line, "", BLUE, ess)]);
        ess.bounds[1][0] = 0.0;
        let whose = trace.name.as_ref().map_or(String::new(), |name| {
            format!(" For the longest track, {}.", name.chars().take(60).collect::<String>())
        });
        let thinned = if trace.residuals.iter().flatten().any(|series| series.is_thinned) {
            " The log is long, so the extremes of each stretch are overrepresented."
        } else {
            ""
        };
        let section = |name, title, caption: &str, plots| Section {
            name,
            title,
            caption: format!("{caption}{whose}"),
            plots,
        };
        let (title, caption) = if has_truth {
            (
                "Errors",
                "The estimate less the truth. An honest filter keeps about 95% of that inside its band.",
            )
        } else {
            ("Uncertainty", "Each state's 95% band, round zero.")
        };
        let residuals = format!(
            "Each reading less its prediction, in predicted standard deviations. With a sound model 95% fall in the grey band, without pattern. Outliers are red, and drawn at the edge if beyond it.{thinned}"
        );
        [
            section("errors", title, caption, errors.collect()),
            section("residuals", "Residuals", &residuals, self.residuals(trace)),
            section(
                "states",
                "States",
                "Each with its 95% band.",
                chosen(false).map(plot).collect(),
            ),
            section(
                "parameters",
                "Parameters",
                "A band that does not narrow means that the log says little of that parameter.",
                chosen(true).map(plot).collect(),
            ),
            section(
                "ess",
                "Effective sample size",
                "After each reading, before resampling. Near zero, a few particles carry the whole estimate.",
                vec![ess],
            ),
        ]
    }

    pub(crate) fn files(&self) -> Result<Files> {
        let mut page = super::page(self.setup, "replay");
        self.verdict(&mut page);
        let map = super::map::plot(self.setup, self.frame, &self.traces, &self.readings);
        let detailed = self.traces.iter().find(|trace| trace.is_detailed());
        let over_time = detailed.map(|trace| self.over_time(trace, map.is_map));
        let which = (self.traces.len() >= MOST_TRACKS)
            .then(|| format!(" The first {MOST_TRACKS} tracks are drawn."));
        let caption = format!(
            "Seen from above. A reading that gives no position is marked on the track if it was not used.{}",
            which.unwrap_or_default()
        );
        let track = Section { name: "track", title: "Track", caption, plots: vec![map] };
        let sections = [track].into_iter().chain(over_time.into_iter().flatten()).collect();
        motes_report::viewer::add(&mut page, sections, &format!("seconds from {}", self.start))?;
        Ok(page.finish())
    }
}
