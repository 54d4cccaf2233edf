//! An HTML page, with its figures inside it and beside it.

use super::chart::Figure;
use crate::error::Result;
use crate::scenario::Setup;

pub(super) type Files = Vec<(String, Vec<u8>)>;

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Escapes text, and sets what is between backticks as code.
pub(super) fn prose(text: &str) -> String {
    escape(text)
        .split('`')
        .enumerate()
        .map(
            |(index, part)| {
                if index % 2 == 1 { format!("<code>{part}</code>") } else { part.into() }
            },
        )
        .collect()
}

/// The first row holds the headings.
pub(super) fn table(rows: &[Vec<String>], marked: Option<usize>) -> String {
    let row = |(index, cells): (usize, &Vec<String>)| {
        let (tag, class) = (
            if index == 0 { "th" } else { "td" },
            if Some(index) == marked { " class=\"marked\"" } else { "" },
        );
        let cell = |cell: &String| {
            format!("<{tag}>{}</{tag}>", escape(&cell.chars().take(400).collect::<String>()))
        };
        format!("<tr{class}>{}</tr>", cells.iter().map(cell).collect::<String>())
    };
    format!(
        "<div class=\"rows\" tabindex=\"0\"><table>{}</table></div>\n",
        rows.iter().enumerate().map(row).collect::<String>()
    )
}

pub(super) struct Page {
    pub(super) html: String,
    files: Files,
}

impl Page {
    pub(super) fn new(setup: &Setup, command: &str) -> Self {
        let name = setup.scenario.path.file_name().unwrap_or_default().to_string_lossy();
        Self::titled(&name, command, &format!(", seed {}", setup.filter.seed()))
    }

    pub(super) fn titled(name: &str, command: &str, more: &str) -> Self {
        let name = escape(name);
        let head = format!(
            "<meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\"><link rel=\"icon\" href=\"data:,\"><title>{name}: motes {command}</title>"
        );
        let about = format!("motes {} {command}{more}", env!("CARGO_PKG_VERSION"));
        Self {
            html: format!(
                "<!doctype html>\n<html lang=\"en\">{head}\n<style>{}</style>\n<h1>{name} <small>{about}</small></h1>\n",
                include_str!("page.css")
            ),
            files: Vec::new(),
        }
    }

    pub(super) fn heading(&mut self, title: &str, caption: &str) {
        self.html +=
            &format!("<h2>{}</h2>\n<p class=\"caption\">{}</p>\n", escape(title), escape(caption));
    }

    pub(super) fn text(&mut self, text: &str) {
        self.html += &format!("<pre>{}</pre>\n", escape(text));
    }

    /// A figure without panels is left out.
    pub(super) fn figure(&mut self, title: &str, caption: &str, figure: Figure) -> Result<()> {
        if !figure.panels.is_empty() {
            let svg = self.still(&figure)?;
            self.heading(title, caption);
            self.html += &format!("<figure id=\"{}\">{svg}</figure>\n", figure.name);
        }
        Ok(())
    }

    /// Puts a figure beside the page, and returns its SVG.
    pub(super) fn still(&mut self, figure: &Figure) -> Result<String> {
        let (svg, png) = figure.render()?;
        self.files.extend([
            (format!("{}.svg", figure.name), svg.clone().into()),
            (format!("{}.png", figure.name), png),
        ]);
        Ok(svg)
    }

    pub(super) fn finish(mut self) -> Files {
        self.files.insert(0, ("report.html".into(), (self.html + "</html>\n").into()));
        self.files
    }
}
