//! The part of a page that can be explored: a map and plots against time, under one cursor.

use motes_core::error::Result;

use crate::chart::{Figure, WIDTH};
use crate::page::{Page, escape};
use crate::plot::Plot;

/// The most plots of a section on the page, and in its still figure.
const MOST_PLOTS: usize = 32;
const MOST_PANELS: usize = 12;
const HELP: &str = "Point at a plot to move the cursor, and click to leave it there. Drag to pan. To zoom, pinch, or scroll with Ctrl or after a click. In a plot, the arrow keys move, + and − zoom, and 0 shows everything.";

pub struct Section {
    /// Also the name of its files.
    pub name: &'static str,
    pub title: &'static str,
    pub caption: String,
    pub plots: Vec<Plot>,
}

impl Section {
    fn figure(&self, axis: &str) -> Figure {
        let plots = self.plots.iter().take(MOST_PANELS).enumerate();
        let row_height = match &self.plots[..] {
            [Plot { is_map: true, bounds: [x, y], .. }] => {
                (f64::from(WIDTH) * (y[1] - y[0]) / (x[1] - x[0])).clamp(360.0, 720.0) as u32
            }
            [_] => 300,
            _ => 200,
        };
        let panels = plots.map(|(index, plot)| plot.panel(axis, index == 0)).collect();
        Figure { name: self.name, panels, columns: 1, row_height }
    }
}

/// Adds the sections to a page, and their still figures to its files. `axis` names the time.
pub fn add(page: &mut Page, mut sections: Vec<Section>, axis: &str) -> Result<()> {
    for section in &mut sections {
        section.plots.retain(|plot| !plot.series.is_empty());
        section.plots.truncate(MOST_PLOTS);
    }
    sections.retain(|section| !section.plots.is_empty());
    let (mut data, mut columns) = (String::new(), [String::new(), String::new()]);
    for section in &sections {
        page.still(&section.figure(axis))?;
        let Section { name, title, caption, plots } = section;
        columns[usize::from(!plots[0].is_map)] += &format!(
            "<section id=\"{name}\" data-plots=\"{}\"><h2>{title}</h2><p class=\"caption\">{}</p></section>\n",
            plots.len(),
            escape(caption)
        );
        for plot in plots {
            data.push(if data.is_empty() { '[' } else { ',' });
            plot.write(&mut data);
        }
    }
    if data.is_empty() {
        return Ok(());
    }
    let [map, plots] = columns;
    let scripts = [
        include_str!("canvas.js"),
        include_str!("series.js"),
        include_str!("map.js"),
        include_str!("viewer.js"),
    ];
    page.html += &format!(
        r#"<div class="controls"><button id="play">Play</button><input id="scrub" type="range" step="any" aria-label="Time"><output id="clock"></output><button id="closer" aria-label="Zoom in on time">+</button><button id="farther" aria-label="Zoom out of time">−</button><button id="whole">All</button></div>
<p class="caption">Times are {}. {HELP}</p><fieldset id="switches"><legend>Show</legend></fieldset>
<noscript>The plots need JavaScript. They are also beside this file, as PNG and SVG.</noscript>
<div class="viewer">{map}<div>{plots}</div></div>
<script id="plots" type="application/json">{}]</script>
<script>"use strict";
{{
{}}}</script>
"#,
        escape(axis),
        data.replace('<', "\\u003c"),
        scripts.concat()
    );
    Ok(())
}
