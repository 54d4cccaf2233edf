//! The view from above: tracks, truth, landmarks, walls and uncertainty, still and in motion.

use std::f64::consts::TAU;
use std::ops::Range;

use serde_json::{Value, json};

use super::chart::{
    BLUE, Figure, GREEN, GREY, INK, Layer, ORANGE, Panel, Point, RED, Shape, WIDTH, around, colour,
};
use super::page::Page;
use super::trace::{FRAMES, Thinned, Trace};
use crate::catalog::{Occupancy, OccupancyGrid};
use crate::scenario::{Frame, Setup};

/// The radius that holds 95% of a normal in the plane.
const ELLIPSE: f64 = 2.448;
const MOST_LANDMARKS: usize = 300;
const MOST_MAPPED: usize = 2000;
const MOST_WALLS: usize = 8000;

pub(super) struct Map<'a> {
    traces: &'a [Trace],
    landmarks: Vec<(String, Point)>,
    /// Pairs of opposite corners.
    walls: Vec<Point>,
}

/// Runs of occupied squares along the world's axes, on a grid coarse enough to keep them few.
fn walls(grid: &OccupancyGrid) -> Vec<Point> {
    let mut size = grid.resolution
        * (grid.width.max(grid.height) as f64 / 500.0).max(1.0)
        * if grid.origin[2] == 0.0 { 1.0 } else { 1.5 };
    loop {
        let occupied =
            (0..grid.cells.len()).filter(|&cell| grid.cells[cell] == Occupancy::Occupied);
        let square = |cell: usize| {
            grid.to_world((cell % grid.width) as f64 + 0.5, (cell / grid.width) as f64 + 0.5)
                .map(|value| (value / size).floor() as i64)
        };
        let squares: Vec<_> = occupied
            .map(square)
            .map(|[x, y]| (y, x))
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect();
        let corners = |run: &[(i64, i64)]| {
            [(run[0].1, run[0].0), (run[run.len() - 1].1 + 1, run[0].0 + 1)]
                .map(|(x, y)| (x as f64 * size, y as f64 * size))
        };
        let corners: Vec<_> =
            squares.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1).flat_map(corners).collect();
        if corners.len() <= 2 * MOST_WALLS {
            return corners;
        }
        size *= 1.3;
    }
}

fn positions(path: &Thinned) -> impl Iterator<Item = Point> {
    path.points.iter().map(|point| (point[1], point[2]))
}

impl<'a> Map<'a> {
    pub(super) fn new(setup: &Setup, mut frame: Option<Frame>, traces: &'a [Trace]) -> Self {
        let mut landmarks = Vec::new();
        for (table, [x, y]) in setup
            .ports
            .iter()
            .filter(|port| port.mapping.is_none())
            .flat_map(|port| &port.landmarks)
            .filter_map(|table| Some((table, table.plane?)))
        {
            for (index, name) in
                table.table.labels.texts.iter().enumerate().take(MOST_LANDMARKS - landmarks.len())
            {
                let name = if table.table.len() > 40 {
                    String::new()
                } else {
                    name.chars().take(30).collect()
                };
                landmarks.push((
                    name,
                    (table.value(index, x, &mut frame), table.value(index, y, &mut frame)),
                ));
            }
        }
        let mapped: Vec<_> = traces
            .iter()
            .flat_map(|trace| &trace.landmarks)
            .filter(|own| !own.mean[0].is_nan())
            .collect();
        landmarks.extend(mapped.iter().take(MOST_MAPPED).map(|own| {
            (
                own.id.chars().take(if mapped.len() > 40 { 0 } else { 30 }).collect(),
                (own.mean[0], own.mean[1]),
            )
        }));
        let laser = setup.model.0.sensors.iter().find_map(|sensor| sensor.laser.as_ref());
        Self { traces, landmarks, walls: laser.map_or(Vec::new(), |laser| walls(&laser.grid)) }
    }

    fn bounds(&self) -> [Range<f64>; 2] {
        let paths = || self.traces.iter().flat_map(|trace| &trace.path).flat_map(positions);
        let points = || {
            paths()
                .chain(self.landmarks.iter().map(|landmark| landmark.1))
                .chain(self.walls.iter().copied())
        };
        [around(points().map(|point| point.0)), around(points().map(|point| point.1))]
    }

    fn height(&self) -> u32 {
        let [x, y] = self.bounds();
        (f64::from(WIDTH) * (y.end - y.start) / (x.end - x.start)).clamp(360.0, 720.0) as u32
    }

    pub(super) fn figure(&self) -> Figure {
        let (mut layers, single) =
            (vec![Layer::new(Shape::Boxes, self.walls.clone(), GREY, "")], self.traces.len() == 1);
        for (index, trace) in self.traces.iter().enumerate() {
            let label = |label| if single { label } else { "" };
            let mapped = trace
                .landmarks
                .iter()
                .filter(|own| own.covariance[0][0] > 0.0)
                .take(MOST_LANDMARKS);
            let mapped = mapped.map(|own| {
                [
                    own.mean[0],
                    own.mean[1],
                    own.covariance[0][0],
                    own.covariance[0][1],
                    own.covariance[1][1],
                ]
            });
            for (number, [x, y, xx, xy, yy]) in
                trace.ellipses.iter().copied().chain(mapped).enumerate()
            {
                let (a, b) = (xx.sqrt(), xy / xx.sqrt().max(1e-300));
                let rim = |step: i32| (f64::from(step) * TAU / 32.0).sin_cos();
                let outline: Vec<_> = (0..=32)
                    .map(rim)
                    .map(|(sine, cosine)| {
                        (
                            x + ELLIPSE * a * cosine,
                            y + ELLIPSE * (b * cosine + (yy - b * b).max(0.0).sqrt() * sine),
                        )
                    })
                    .collect();
                layers.push(Layer::new(Shape::Area, outline.clone(), ORANGE, ""));
                layers.push(Layer::new(
                    Shape::Line,
                    outline,
                    ORANGE,
                    if number == 0 { "95% region" } else { "" },
                ));
            }
            layers.push(Layer::new(Shape::Line, positions(&trace.path[2]), INK, label("truth")));
            layers.push(Layer::new(
                Shape::Line,
                positions(&trace.path[0]),
                if single { BLUE } else { colour(index) },
                label("estimate"),
            ));
            layers.push(Layer::new(
                Shape::Line,
                positions(&trace.path[1]),
                GREEN,
                label("smoothed"),
            ));
            layers.push(Layer::new(
                Shape::Dots,
                positions(&trace.path[0]).last(),
                if single { BLUE } else { colour(index) },
                "",
            ));
        }
        layers.extend(
            self.landmarks
                .iter()
                .map(|(name, point)| Layer::new(Shape::Mark(name.clone()), [*point], RED, "")),
        );
        let [x, y] = self.bounds();
        // The legend gets room of its own.
        let x = x.start..x.end + if single { 0.17 * (x.end - x.start) } else { 0.0 };
        let panel = Panel {
            x: Some(x),
            y: Some(y),
            equal_axes: true,
            ..Panel::new("x (m)", "y (m)", layers)
        };
        Figure { name: "track", panels: vec![panel], columns: 1, row_height: self.height() }
    }

    /// Adds the cloud over time: in the plane, or else the first state against time.
    pub(super) fn player(&self, page: &mut Page, planar: bool, first_state: &str) {
        let Some(detailed) =
            self.traces.iter().find(|trace| !trace.states.is_empty() && !trace.frames.is_empty())
        else {
            return;
        };
        let values = || {
            detailed.frames.iter().flat_map(|frame| &frame.1).map(|particle| f64::from(particle[1]))
        };
        let [x, y] = if planar {
            self.bounds()
        } else {
            [around([0.0, detailed.duration].into_iter()), around(values())]
        };
        // Five digits across the picture leave room to zoom in, and keep the page small.
        let scale = 10f64.powf((5.0 - (y.end - y.start).log10()).ceil().clamp(-100.0, 100.0));
        let (round, when) =
            (|value: f64| (value * scale).round() / scale, |time: f64| (time * 1e3).floor() / 1e3);
        let line = |trace: &Trace, version: usize| -> Value {
            let source = if planar { &trace.path[version] } else { &trace.states[0][version] };
            source
                .points
                .iter()
                .map(|&[time, a, b]| {
                    if planar {
                        json!([when(time), round(a), round(b)])
                    } else {
                        json!([when(time), when(time), round(a)])
                    }
                })
                .collect()
        };
        let particle = |&[a, b]: &[f32; 2]| {
            if planar { json!([round(a.into()), round(b.into())]) } else { json!(round(b.into())) }
        };
        // Written frame by frame, since a tree of all the particles would be most of a replay's memory.
        let frame = |(time, cloud): &(f64, Vec<[f32; 2]>)| {
            json!([when(*time), cloud.iter().map(particle).collect::<Value>()]).to_string()
        };
        let track = |trace: &Trace| {
            format!(
                "{{\"path\":{},\"truth\":{},\"frames\":[{}]}}",
                line(trace, 0),
                line(trace, 2),
                trace.frames.iter().map(frame).collect::<Vec<_>>().join(",")
            )
        };
        let tracks: Vec<_> = self
            .traces
            .iter()
            .filter(|trace| planar || !trace.states.is_empty())
            .map(track)
            .collect();
        let data = json!({
            "planar": planar,
            "duration": detailed.duration,
            "bounds": [[x.start, x.end], [y.start, y.end]],
            "landmarks": self.landmarks.iter().map(|(name, point)| json!([name, point.0, point.1])).collect::<Value>(),
            "walls": self.walls.chunks(2).map(|corners| corners.iter().map(|point| json!([round(point.0), round(point.1)])).collect::<Value>()).collect::<Value>(),
        });
        let data = format!("{{\"tracks\":[{}],{}", tracks.join(","), &data.to_string()[1..])
            .replace('<', "\\u003c");
        let shown = if planar {
            "seen from above".into()
        } else {
            format!("as values of {first_state} over time")
        };
        page.heading("The cloud", &format!("A sample of the particles in orange, {shown}, with the estimate in blue and any truth in grey."));
        let follow = if planar && self.traces.len() == 1 {
            "<label><input id=\"follow\" type=\"checkbox\"> Zoom to the cloud</label>"
        } else {
            ""
        };
        page.html += &format!(
            "<div class=\"controls\"><button id=\"play\">Play</button><input id=\"scrub\" type=\"range\" min=\"0\" max=\"{FRAMES}\" value=\"{}\" aria-label=\"Time\"><output id=\"clock\"></output>{follow}</div>\n\
            <canvas id=\"cloud\" width=\"{}\" height=\"{}\"></canvas>\n<script id=\"cloud-data\" type=\"application/json\">{data}</script>\n<script>{}</script>\n",
            FRAMES / 3,
            2 * WIDTH,
            if planar { 2 * self.height().min(600) } else { 640 },
            include_str!("player.js"),
        );
    }
}
