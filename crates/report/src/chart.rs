//! Figures as plain data, drawn by plotters to SVG and PNG.

use std::ops::Range;
use std::sync::Once;

use image::ImageEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use motes_core::error::{Error, Result};
use plotters::coord::Shift;
use plotters::prelude::*;

pub(crate) const WIDTH: u32 = 960;
pub const BLUE: RGBColor = RGBColor(31, 111, 196);
pub const ORANGE: RGBColor = RGBColor(224, 122, 16);
pub const GREEN: RGBColor = RGBColor(16, 142, 98);
pub const RED: RGBColor = RGBColor(200, 45, 60);
pub const PURPLE: RGBColor = RGBColor(133, 88, 190);
pub const INK: RGBColor = RGBColor(40, 44, 52);
pub const GREY: RGBColor = RGBColor(150, 156, 166);
const SERIES: [RGBColor; 8] = [
    BLUE,
    ORANGE,
    GREEN,
    RED,
    PURPLE,
    RGBColor(20, 160, 180),
    RGBColor(140, 100, 60),
    RGBColor(210, 90, 170),
];
const FONT: &str = "sans-serif";
const LEFT: u32 = 78;
const BOTTOM: u32 = 40;
const MARGIN: u32 = 10;
/// Plotters rounds to whole pixels, so an SVG is drawn this many times its size.
const SVG_SCALE: u32 = 8;

pub fn colour(index: usize) -> RGBColor {
    SERIES[index % SERIES.len()]
}

pub(crate) type Point = (f64, f64);

pub enum Shape {
    Line,
    /// A filled outline, drawn faintly.
    Area,
    Dots,
    /// Pairs of opposite corners.
    Boxes,
    /// One point with its name.
    Mark(String),
}

pub struct Layer {
    pub(crate) shape: Shape,
    pub(crate) points: Vec<Point>,
    pub(crate) colour: RGBColor,
    /// For the legend; empty for none.
    pub(crate) label: String,
}

impl Layer {
    pub fn new(
        shape: Shape,
        points: impl IntoIterator<Item = Point>,
        colour: RGBColor,
        label: &str,
    ) -> Self {
        Self {
            shape,
            points: points.into_iter().filter(|point| (point.0 + point.1).is_finite()).collect(),
            colour,
            label: label.into(),
        }
    }

    /// The area between a lower and an upper curve, given as x, low and high.
    pub fn band(rows: &[[f64; 3]], colour: RGBColor) -> Self {
        Self::new(
            Shape::Area,
            rows.iter()
                .map(|row| (row[0], row[1]))
                .chain(rows.iter().rev().map(|row| (row[0], row[2]))),
            colour,
            "",
        )
    }
}

#[derive(Default)]
pub struct Panel {
    pub x_label: String,
    pub y_label: String,
    pub layers: Vec<Layer>,
    /// By default, all the points. Anything outside is drawn at the edge.
    pub x: Option<Range<f64>>,
    pub y: Option<Range<f64>>,
    pub equal_axes: bool,
    /// Whether y grows downwards.
    pub is_flipped: bool,
}

/// A range that holds these values with a little room.
pub fn around(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values.fold((f64::INFINITY, f64::NEG_INFINITY), |range, value| {
        (range.0.min(value), range.1.max(value))
    });
    let (low, high) = if low <= high {
        (low.clamp(-1e150, 1e150), high.clamp(-1e150, 1e150))
    } else {
        (0.0, 1.0)
    };
    let room =
        (0.05 * (high - low)).max(1e-9 * high.abs()).max(if high > low { 1e-12 } else { 0.5 });
    low - room..high + room
}

fn tick(value: f64, range: &Range<f64>) -> String {
    let (span, size) = (range.end - range.start, range.end.abs().max(range.start.abs()));
    if !(1e-4..1e8).contains(&size) {
        return format!("{value:.2e}");
    }
    let text = format!("{:.*}", (2.5 - span.log10()).clamp(0.0, 9.0) as usize, value);
    let text =
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
    if text == "-0" { "0".into() } else { text.into() }
}

impl Panel {
    pub fn new(x_label: &str, y_label: &str, layers: Vec<Layer>) -> Self {
        Self { x_label: x_label.into(), y_label: y_label.into(), layers, ..Self::default() }
    }

    fn draw<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        scale: u32,
    ) -> Result<(), DrawingAreaErrorKind<B::ErrorType>> {
        let points = || self.layers.iter().flat_map(|layer| &layer.points);
        let mut x = self.x.clone().unwrap_or_else(|| around(points().map(|point| point.0)));
        let mut y = self.y.clone().unwrap_or_else(|| around(points().map(|point| point.1)));
        let (width, height) = (area.dim_in_pixel().0 / scale, area.dim_in_pixel().1 / scale);
        let (unit, font) = (scale as i32, (FONT, 14 * scale));
        if self.equal_axes {
            let pixels =
                [f64::from(width - LEFT - 2 * MARGIN), f64::from(height - BOTTOM - 2 * MARGIN)];
            let scale = ((x.end - x.start) / pixels[0]).max((y.end - y.start) / pixels[1]);
            let widen = |range: Range<f64>, pixels: f64| {
                (range.start + range.end - scale * pixels) / 2.0
                    ..(range.start + range.end + scale * pixels) / 2.0
            };
            (x, y) = (widen(x, pixels[0]), widen(y, pixels[1]));
        }
        let mut chart = ChartBuilder::on(area)
            .margin(MARGIN * scale)
            .x_label_area_size(BOTTOM * scale)
            .y_label_area_size(LEFT * scale)
            .build_cartesian_2d(
                x.clone(),
                if self.is_flipped { y.end..y.start } else { y.clone() },
            )?;
        let (across, up) = (|value: &f64| tick(*value, &x), |value: &f64| tick(*value, &y));
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(clean(&self.x_label))
            .y_desc(clean(&self.y_label))
            .x_label_formatter(&across)
            .y_label_formatter(&up);
        mesh.x_labels(width as usize / 80).y_labels(height as usize / 36).max_light_lines(0);
        mesh.bold_line_style(RGBColor(232, 234, 238).stroke_width(scale.div_ceil(2)))
            .axis_style(GREY.stroke_width(scale.div_ceil(2)))
            .set_all_tick_mark_size(5 * scale)
            .label_style(font.into_font().color(&INK))
            .draw()?;
        for Layer { shape, points, colour, label } in &self.layers {
            let points: Vec<_> = points
                .iter()
                .map(|point| (point.0.clamp(x.start, x.end), point.1.clamp(y.start, y.end)))
                .collect();
            let radius = if points.len() > 60 { 2 * scale } else { 3 * scale };
            let series =
                match shape {
                    _ if points.is_empty() => continue,
                    Shape::Line if points.len() > 1 => {
                        chart.draw_series([PathElement::new(points, colour.stroke_width(scale))])?
                    }
                    Shape::Line => {
                        chart.draw_series([Circle::new(points[0], 2 * scale, colour.filled())])?
                    }
                    Shape::Area => chart.draw_series([Polygon::new(points, colour.mix(0.2))])?,
                    Shape::Dots => chart.draw_series(
                        points
                            .into_iter()
                            .map(|point| Circle::new(point, radius, colour.mix(0.7).filled())),
                    )?,
                    Shape::Boxes => chart.draw_series(points.chunks_exact(2).map(|corners| {
                        Rectangle::new([corners[0], corners[1]], colour.filled())
                    }))?,
                    Shape::Mark(name) => chart.draw_series([EmptyElement::at(points[0])
                        + TriangleMarker::new((0, 0), 6 * scale, colour.filled())
                        + Text::new(clean(name), (8 * unit, -14 * unit), font)])?,
                };
            if !label.is_empty() {
                let colour = *colour;
                series.label(clean(label)).legend(move |(x, y)| {
                    Rectangle::new([(x, y - 2 * unit), (x + 18 * unit, y + unit)], colour.filled())
                });
            }
        }
        if self.layers.iter().any(|layer| !layer.label.is_empty() && !layer.points.is_empty()) {
            chart
                .configure_series_labels()
                .position(SeriesLabelPosition::UpperRight)
                .label_font(font)
                .margin(10 * scale)
                .legend_area_size(30 * scale)
                .background_style(WHITE.mix(0.85))
                .border_style(GREY.mix(0.5))
                .draw()?;
        }
        Ok(())
    }
}

/// XML has no way to hold a control character.
fn clean(text: &str) -> String {
    text.chars().filter(|letter| !letter.is_control()).take(60).collect()
}

/// Panels in rows.
pub struct Figure {
    pub name: &'static str,
    pub panels: Vec<Panel>,
    pub columns: usize,
    pub row_height: u32,
}

impl Figure {
    fn draw<B: DrawingBackend>(&self, backend: B, scale: u32) -> Result<()> {
        let root = backend.into_drawing_area();
        let areas = root.split_evenly((self.panels.len().div_ceil(self.columns), self.columns));
        // A bitmap begins white.
        let drawn = if scale == SVG_SCALE { root.fill(&WHITE) } else { Ok(()) }
            .and_then(|()| {
                self.panels.iter().zip(&areas).try_for_each(|(panel, area)| panel.draw(area, scale))
            })
            .and_then(|()| root.present());
        drawn.map_err(|cause| Error::file(self.name, format!("cannot draw it: {cause}")))
    }

    /// As SVG and as PNG.
    pub(crate) fn render(&self) -> Result<(String, Vec<u8>)> {
        static FONTS: Once = Once::new();
        FONTS.call_once(|| {
            _ = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
        });
        let size = (WIDTH, self.row_height * self.panels.len().div_ceil(self.columns) as u32);
        let fine = (SVG_SCALE * size.0, SVG_SCALE * size.1);
        let (mut svg, mut pixels, mut png) =
            (String::new(), vec![255; 3 * (size.0 * size.1) as usize], Vec::new());
        self.draw(SVGBackend::with_string(&mut svg, fine), SVG_SCALE)?;
        let sized =
            |scale: u32| format!("width=\"{}\" height=\"{}\"", fine.0 / scale, fine.1 / scale);
        let svg = svg.replacen(&sized(1), &(sized(SVG_SCALE) + " stroke-linejoin=\"round\""), 1);
        self.draw(BitMapBackend::with_buffer(&mut pixels, size), 1)?;
        let encoded = PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up)
            .write_image(&pixels, size.0, size.1, image::ColorType::Rgb8);
        encoded
            .map(|()| (svg, png))
            .map_err(|cause| Error::file(self.name, format!("cannot draw it: {cause}")))
    }
}
