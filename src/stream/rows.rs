//! Turns a line of CSV or JSON into a source's row, and pushes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use motes_core::filter::Outcome;
use motes_core::health::{Fault, Place};
use motes_core::math::seconds;
use motes_core::suggest::hint;
use motes_logs::logs::{Layout, LiveReader, Log, TimeReader, cells, is_value};
use serde_json::value::RawValue;

use super::header::{Form, Header, plain, reader};
use crate::scenario::{Port, ScenarioTracker};

/// One source's values at one time.
#[derive(Default)]
pub(super) struct Row {
    pub(super) port: usize,
    time: String,
    /// Each with its landmark's id, if the source has landmarks.
    pub(super) readings: Vec<(Vec<f64>, Option<String>)>,
    flaw: Option<(Fault, f64)>,
    is_filtered: bool,
    /// Whether its values go by name, under a heading for the time that gives no unit.
    is_as_logged: bool,
}

impl Row {
    fn extend(&mut self, port: &Port, rows: &Log) {
        self.flaw = self.flaw.or(rows.flaw);
        self.is_filtered = rows.filtered > 0 && self.readings.is_empty();
        for row in 0..rows.len() {
            let values = rows.row(row);
            let (values, id) = values.split_at(values.len() - usize::from(port.has_ids()));
            let id = id.first().map(|&index| rows.label(index).unwrap_or_default().to_owned());
            self.readings.push((values.into(), id));
        }
    }
}

pub(crate) struct RowParser {
    ports: Arc<[Port]>,
    pub(crate) clock: TimeReader,
    header: Option<Header>,
    /// For each port, a reader of its values in their own order.
    positional: Vec<LiveReader>,
    /// For each port, a reader for the keys of its latest JSON line.
    keyed: Vec<Option<(Vec<String>, LiveReader)>>,
}

impl RowParser {
    pub(crate) fn new(ports: Arc<[Port]>) -> motes_core::error::Result<Self> {
        let positional = |port: &Port| {
            let names = port.wanted.iter().map(|column| column.name.as_str());
            let names: Vec<_> = ["source"].into_iter().chain(names).collect();
            reader(port, &Layout::of_headings(&names, b','), Form::Bare)
        };
        Ok(Self {
            positional: ports.iter().map(positional).collect::<motes_core::error::Result<_>>()?,
            keyed: ports.iter().map(|_| None).collect(),
            clock: TimeReader::new("", None, None),
            header: None,
            ports,
        })
    }

    /// The row in a line, if it holds one: with its time, and the clock as it will be once the row is taken.
    pub(super) fn parse(
        &mut self,
        line: &str,
        now: Option<i64>,
    ) -> Result<Option<(Row, i64, TimeReader)>, String> {
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() || line.starts_with('#') {
            return Ok(None);
        }
        let row =
            if line.starts_with('{') { Some(self.read_json(line)?) } else { self.read_csv(line)? };
        let Some(row) = row else { return Ok(None) };
        // A bad line must not settle the form of the times.
        let spec = &self.ports[row.port].spec;
        let mut clock = Some(spec.time_reader())
            .filter(|stated| row.is_as_logged && stated.form.is_some())
            .unwrap_or_else(|| self.clock.clone());
        now.into_iter().for_each(|time| clock.follow(time));
        let time = clock.read(&row.time).map_err(|_| {
            let like = if self.clock.form.is_some() { " like those before" } else { "" };
            format!("`{}` is not a time{like}", row.time.escape_debug())
        })?;
        let time = time.saturating_add(spec.offset);
        Ok(Some((row, time, clock)))
    }

    /// Returns false for a line that holds no row.
    pub(crate) fn push(
        &mut self,
        line: &str,
        number: u64,
        tracker: &mut ScenarioTracker,
    ) -> Result<bool, String> {
        let Some((row, time, clock)) = self.parse(line, tracker.tracker.time())? else {
            return Ok(false);
        };
        let port = &self.ports[row.port];
        if let Some((fault, size)) = row.flaw {
            tracker.tracker.intake.ledgers[row.port].note(
                fault,
                Place { time, line: number },
                size,
            );
        }
        if row.is_filtered {
            return Ok(false);
        }
        let mut readings = row.readings;
        if port.associates {
            let id = readings.first().and_then(|reading| reading.1.clone());
            readings = vec![(readings.into_iter().flat_map(|reading| reading.0).collect(), id)];
        }
        let mut unknown = None;
        for (values, id) in &readings {
            if tracker
                .push_row(row.port, Place { time, line: number }, values, id.as_deref())
                .map_err(plain)?
                .outcome
                == Outcome::Late
            {
                let delay = seconds(tracker.tracker.time().unwrap_or(time).saturating_sub(time));
                return Err(format!(
                    "this came {delay} s late, too late to be used; see `filter.window`"
                ));
            }
            if let Some((table, id)) = port.landmarks.as_ref().zip(id.as_deref())
                && !id.is_empty()
                && port.mapping.is_none()
                && table.table.labels.find(id).is_none()
            {
                unknown =
                    Some(format!("there is no landmark `{}` in {}", id.escape_debug(), table.file));
            }
        }
        self.clock = clock;
        unknown.map_or(Ok(true), Err)
    }

    /// Returns no row for a header.
    fn read_csv(&mut self, line: &str) -> Result<Option<Row>, String> {
        let own = line.bytes().find(|byte| b",;\t|".contains(byte)).unwrap_or(b',');
        let separator = self.header.as_ref().map(|header| header.layout.separator);
        let separator = separator.filter(|separator| line.as_bytes().contains(separator));
        let separator = separator.unwrap_or(own);
        let cells = cells(line, separator);
        let layout = Layout::of_headings(&cells, separator);
        let is_named = |name| layout.guess(name).is_ok_and(|column| column.is_some());
        let is_wordy = cells.len() > 1 && !cells.iter().any(|cell| is_value(cell));
        if is_wordy
            && Port::find(&self.ports, &cells[0]).is_err()
            && (is_named("source") || is_named("time"))
        {
            let header = Header::new(layout, &self.ports)?;
            if self.clock.form.is_none() {
                self.clock = header.layout.time_reader(header.time);
            }
            self.header = Some(header);
            return Ok(None);
        }
        let (source, time) =
            self.header.as_ref().map_or((Some(0), 1), |header| (header.source, header.time));
        if cells.len() <= time.max(source.unwrap_or(0)) {
            return Err("a line is `source,time,values…`".into());
        }
        let index = source
            .map_or(Ok(0), |column| Port::find(&self.ports, &cells[column]).map_err(plain))?;
        let port = &self.ports[index];
        let mut row = Row { port: index, time: cells[time].clone(), ..Row::default() };
        let named = self.header.as_mut().map(|header| header.reader(index, port, cells.len()));
        if let Some(reader) = named.transpose()?.flatten() {
            row.extend(port, reader.read(&cells)?);
            row.is_as_logged = self
                .header
                .as_ref()
                .is_some_and(|header| header.layout.time_reader(time).form.is_none());
            return Ok(Some(row));
        }
        let (id, values) = match &cells[2..] {
            [values @ .., id] if port.has_ids() => (Some(id), values),
            values => (None, values),
        };
        let mut values = values.to_vec();
        if (port.least_width()..port.width()).contains(&values.len()) {
            values.resize(port.width(), String::new());
        }
        let is_list = port.is_scan() && values.len() == port.wanted.len()
            || port.is_ragged() && values.len() > port.width();
        if !(is_list
            || values.len() == port.width()
            || port.associates && values.len().is_multiple_of(port.width()))
        {
            let names: Vec<_> = port.wanted.iter().map(|column| column.name.as_str()).collect();
            return Err(format!(
                "`{}` takes {} number(s): {}",
                port.name,
                port.width(),
                names.join(", ")
            ));
        }
        for values in
            values.chunks(if port.associates { port.width() } else { values.len().max(1) })
        {
            let record: Vec<_> = [&port.name].into_iter().chain(values).chain(id).collect();
            row.extend(port, self.positional[index].read(&record)?);
        }
        Ok(Some(row))
    }

    fn read_json(&mut self, line: &str) -> Result<Row, String> {
        // Raw values keep every digit of the time.
        let object: BTreeMap<String, &RawValue> =
            serde_json::from_str(line).map_err(|cause| cause.to_string().replace(" line 1", ""))?;
        let unquoted = |raw: &RawValue| {
            serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned())
        };
        let (keys, cells): (Vec<String>, Vec<String>) =
            object.into_iter().map(|(key, raw)| (key, unquoted(raw))).unzip();
        let layout = Layout::of_headings(&keys, b',');
        let source = layout.find("source")?.ok_or("a line needs `source`")?;
        let time = layout.guess("time")?.ok_or("a line needs `time`")?;
        let index = Port::find(&self.ports, &cells[source]).map_err(plain)?;
        let port = &self.ports[index];
        if self.clock.form.is_none() {
            self.clock = layout.time_reader(time);
        }
        let known = self.keyed[index].take().filter(|known| known.0 == keys);
        let known = match known {
            Some(known) => known,
            None => (keys, reader(port, &layout, Form::Keyed).map_err(plain)?),
        };
        let (keys, reader) = self.keyed[index].insert(known);
        let is_read = |key: &usize| [source, time].contains(key) || reader.reads(*key);
        if let Some(unknown) = (0..keys.len()).find(|key| !is_read(key)).map(|key| &keys[key]) {
            let names = port.wanted.iter().map(|column| column.name.as_str());
            let hint = hint(unknown, names);
            return Err(format!(
                "`{}` has no column `{}`{hint}",
                port.name,
                unknown.escape_debug()
            ));
        }
        let is_as_logged = layout.time_reader(time).form.is_none();
        let mut row =
            Row { port: index, time: cells[time].clone(), is_as_logged, ..Row::default() };
        row.extend(port, reader.read(&cells)?);
        Ok(row)
    }
}
