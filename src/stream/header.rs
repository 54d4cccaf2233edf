//! Decides where a source's values are in a stream's lines.

use motes_core::error::{Error, Result};
use motes_logs::logs::{Layout, LiveReader, LogSpec, Wanted};

use crate::scenario::Port;

pub(super) fn plain(error: Error) -> String {
    if let Error::Model(error) = error { error.message } else { error.to_string() }
}

/// How a line says which value is which.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Bare,
    Headed,
    Keyed,
}

/// A reader of the port's values under these headings.
///
/// A column has the unit that the scenario gives it, under the heading that it has in the log or else under the model's name.
/// Bare values have no heading to go by, and are in metres, seconds and radians like pushed ones.
pub(super) fn reader(port: &Port, layout: &Layout, form: Form) -> Result<LiveReader> {
    let has = |name: &str| layout.find(name).is_ok_and(|column| column.is_some());
    let mut spec = LogSpec { key: port.spec.key.clone(), ..LogSpec::default() };
    spec.missing.clone_from(&port.spec.missing);
    // Rows that lack what `keep` asks about have been chosen by their sender.
    let is_given = |name: &str| {
        layout.guess(name).is_ok_and(|column| column.is_some())
            || port.spec.column(name).place.is_some_and(|place| has(&place.text))
    };
    let keep =
        port.spec.keep.iter().filter(|keep| keep.fields.iter().all(|field| is_given(&field.name)));
    spec.keep = keep.cloned().collect();
    for column in &port.spec.columns {
        let is_as_logged = match (&column.place, &column.formula) {
            _ if form == Form::Bare => false,
            (Some(place), _) => place.position().is_none() && has(&place.text),
            _ if has(&column.name) => false,
            (None, Some(formula)) => formula.fields.iter().all(|field| has(&field.name)),
            (None, None) => false,
        };
        let mut own = if is_as_logged { column.clone() } else { spec.column(&column.name) };
        own.missing.clone_from(&column.missing);
        let states_unit = |heading: &str| {
            layout.header.iter().any(|own| own.name == heading && own.unit.is_some())
        };
        if form != Form::Bare
            && !is_as_logged
            && column.formula.is_none()
            && !states_unit(&column.name)
        {
            own.unit = column.unit.clone().or(column.place.as_ref().and_then(|place| place.unit()));
        }
        let is_needed =
            is_as_logged || has(&own.name) && (own.unit.is_some() || !own.missing.is_empty());
        spec.columns.extend((is_needed && own.name != "time").then_some(own));
    }
    let wanted: Vec<_> = port
        .wanted
        .iter()
        .map(|wanted| Wanted { optional: form == Form::Keyed || wanted.optional, ..wanted.clone() })
        .collect();
    LiveReader::new(layout, &spec, &wanted)
}

/// A line of headings, which holds for the lines after it.
pub(super) struct Header {
    pub(super) layout: Layout,
    /// A scenario with one source needs no column for it.
    pub(super) source: Option<usize>,
    pub(super) time: usize,
    /// For each port: its reader, or why the headings do not serve it.
    readers: Vec<Result<LiveReader, String>>,
}

impl Header {
    pub(super) fn new(layout: Layout, ports: &[Port]) -> Result<Self, String> {
        let source = layout.find("source")?;
        if source.is_none() && ports.len() > 1 {
            return Err("a header needs a column `source`".into());
        }
        let logged = ports.iter().filter_map(|port| port.spec.column("time").place);
        let mut logged = logged.filter_map(|place| layout.find(&place.text).ok().flatten());
        let time =
            layout.guess("time")?.or(logged.next()).ok_or("a header needs a column `time`")?;
        let readers =
            ports.iter().map(|port| reader(port, &layout, Form::Headed).map_err(plain)).collect();
        Ok(Self { layout, source, time, readers })
    }

    /// The port's reader for a line of this many cells, or none if its values go by position.
    pub(super) fn reader(
        &mut self,
        index: usize,
        port: &Port,
        cells: usize,
    ) -> Result<Option<&mut LiveReader>, String> {
        let is_usual = self.source == Some(0) && self.time == 1;
        let is_placeholder = |name: &str| {
            let stem =
                name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '_');
            ["", "a", "b", "c", "d", "v", "val", "value", "values", "col", "column", "data"]
                .contains(&stem.to_lowercase().as_str())
        };
        // Headings that are not meant for this source say nothing of the order of its values.
        let is_silent = port.wanted.len() == 1
            || cells != self.layout.width
            || self.readers.iter().any(Result::is_ok)
            || self.layout.names().skip(2).all(is_placeholder);
        match &mut self.readers[index] {
            Ok(reader) => {
                let fits = reader.columns().iter().all(|&column| column < cells);
                // Where both readings agree on the order, a line of another length goes by position.
                if cells != self.layout.width
                    && is_usual
                    && reader.columns().is_sorted()
                    && (cells > self.layout.width || !fits)
                {
                    return Ok(None);
                }
                let short = || {
                    format!("this line has {cells} cells and the header has {}", self.layout.width)
                };
                fits.then_some(Some(reader)).ok_or_else(short)
            }
            Err(_) if is_usual && is_silent => Ok(None),
            Err(cause) => Err(format!("`{}` cannot be read under the header: {cause}", port.name)),
        }
    }
}
