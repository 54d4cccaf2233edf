//! `stream`: rows in as they come, estimates out as they are ready.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use serde_json::value::RawValue;

use super::Run;
use super::sheet::{Cell, push_line};
use super::track::Row;
use crate::error::{Error, Result};
use crate::files;
use crate::filter::Outcome;
use crate::logs::{TimeReader, is_missing};
use crate::scenario::{Frame, Scenario, ScenarioTracker};
use crate::suggest::hint;
use crate::tracker::seconds;

const MAX_LINE: u64 = 1 << 20;

/// The options of [`Scenario::stream`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Stream {
    checkpoint: Option<(PathBuf, Duration)>,
    csv: bool,
}

impl Stream {
    /// Writes JSON Lines, and keeps no checkpoint.
    pub fn new() -> Self {
        Self::default()
    }

    /// Resumes from this file if it exists, and saves to it this often and at the end.
    pub fn checkpoint(self, path: impl Into<PathBuf>, every: Duration) -> Self {
        Self { checkpoint: Some((path.into(), every)), ..self }
    }

    /// Whether to write CSV in place of JSON Lines.
    pub fn csv(self, csv: bool) -> Self {
        Self { csv, ..self }
    }
}

/// One line of input.
#[derive(Default)]
struct Line {
    source: String,
    time: String,
    values: Vec<f64>,
    landmark: Option<String>,
}

fn number(cell: &str) -> Result<f64, String> {
    if is_missing(cell) {
        Ok(f64::NAN)
    } else {
        cell.parse().map_err(|_| format!("`{}` is not a number", cell.escape_debug()))
    }
}

fn split(text: &str) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .trim(csv::Trim::All)
        .buffer_capacity(256)
        .from_reader(text.as_bytes());
    let record = reader.records().next().and_then(|record| record.ok()).unwrap_or_default();
    record.iter().map(String::from).collect()
}

/// The cells in their source's own order, if the header names each of its columns.
fn by_name<'a>(
    cells: &'a [String],
    header: &[String],
    tracker: &ScenarioTracker,
) -> Option<Vec<&'a String>> {
    let cell = |name: &str| {
        cells.get(header.iter().position(|heading| heading.eq_ignore_ascii_case(name))?)
    };
    let source = cell("source").filter(|_| cells.len() == header.len())?;
    let wanted = &tracker.ports[tracker.port(source).ok()?].wanted;
    ["source", "time"]
        .into_iter()
        .chain(wanted.iter().map(|column| column.name.as_str()))
        .map(cell)
        .collect()
}

impl Line {
    fn from_csv(
        cells: &[String],
        header: &[String],
        tracker: &ScenarioTracker,
    ) -> Result<Self, String> {
        let cells = by_name(cells, header, tracker).unwrap_or_else(|| cells.iter().collect());
        let [source, time, cells @ ..] = &cells[..] else {
            return Err("a line is `source,time,values…`".into());
        };
        let named = tracker.ports[tracker.port(source).map_err(plain)?].landmarks.is_some();
        let (landmark, cells) = cells
            .split_last()
            .filter(|_| named)
            .map_or((None, cells), |(id, cells)| (Some(id.to_string()), cells));
        Ok(Self {
            source: source.to_string(),
            time: time.to_string(),
            values: cells.iter().map(|cell| number(cell)).collect::<Result<_, _>>()?,
            landmark,
        })
    }

    fn from_json(text: &str, tracker: &ScenarioTracker) -> Result<Self, String> {
        // Raw values keep every digit of the time.
        let mut object: BTreeMap<String, &RawValue> =
            serde_json::from_str(text).map_err(|cause| cause.to_string().replace(" line 1", ""))?;
        let unquoted = |raw: &RawValue| {
            serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned())
        };
        let mut take = |key: &str| object.remove(key).map(unquoted);
        let (source, time, landmark) = (
            take("source").ok_or("a line needs `source`")?,
            take("time").ok_or("a line needs `time`")?,
            take("landmark"),
        );
        let names = tracker.columns(&source).map_err(plain)?;
        if let Some(unknown) = object.keys().find(|key| !names.contains(&key.as_str())) {
            return Err(format!(
                "`{source}` has no column `{}`{}",
                unknown.escape_debug(),
                hint(unknown, names.iter().copied())
            ));
        }
        let column = |name: &&str| {
            let items = object
                .get(*name)
                .map(|&raw| serde_json::from_str(raw.get()).unwrap_or_else(|_| vec![raw]));
            items.map_or(Ok(vec![f64::NAN]), |items| {
                items.into_iter().map(|item| number(&unquoted(item))).collect()
            })
        };
        let columns = names.iter().map(column).collect::<Result<Vec<_>, _>>()?;
        if columns.iter().any(|column| column.len() != columns[0].len()) {
            return Err("the lists differ in length".into());
        }
        let values = (0..columns[0].len())
            .flat_map(|row| columns.iter().map(move |column| column[row]))
            .collect();
        Ok(Self { source, time, values, landmark })
    }
}

fn plain(error: Error) -> String {
    if let Error::Model(error) = error { error.message } else { error.to_string() }
}

/// Reads on a thread of its own, so that a quiet input cannot hold up a stop or a checkpoint.
fn lines(input: impl Read + Send + 'static) -> std::sync::mpsc::Receiver<Result<String, String>> {
    let (sender, receiver) = sync_channel(256);
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        loop {
            let mut bytes = Vec::new();
            let line = match input.by_ref().take(MAX_LINE).read_until(b'\n', &mut bytes) {
                Ok(0) | Err(_) => return,
                Ok(_) if bytes.len() as u64 == MAX_LINE && !bytes.ends_with(b"\n") => {
                    (
                        input.skip_until(b'\n'),
                        Err(format!("a line may be at most {MAX_LINE} bytes long")),
                    )
                        .1
                }
                Ok(_) => String::from_utf8(bytes).map_err(|_| "this is not UTF-8".into()),
            };
            let sent = match line {
                Ok(line) => {
                    line.trim_end().split('\r').try_for_each(|part| sender.send(Ok(part.into())))
                }
                line => sender.send(line),
            };
            if sent.is_err() {
                return;
            }
        }
    });
    receiver
}

impl Scenario {
    /// Reads rows as JSON Lines or CSV, and writes an estimate after each. A bad line goes to `log` and
    /// is skipped. It ends at the end of the input, on a closed output, or when `run` says to stop.
    ///
    /// # Errors
    /// The scenario has a mistake, or the checkpoint cannot be read or written.
    pub fn stream(
        &self,
        input: impl Read + Send + 'static,
        output: &mut dyn Write,
        log: &mut dyn Write,
        options: &Stream,
        run: &Run,
    ) -> Result<()> {
        let (mut tracker, model) = self.with_setup(|setup| {
            if let Some(port) = setup.ports.iter().find(|port| port.spec.names("track")) {
                return Err(Error::model(
                    &format!("{}.columns.track", port.spec.key),
                    None,
                    "a stream follows one object",
                ));
            }
            Ok((setup.live_tracker()?, setup.model.clone()))
        })?;
        let (mut clock, mut header) = (TimeReader::new("", None, None), Vec::new());
        if let Some((path, _)) = &options.checkpoint {
            if path.exists() {
                tracker
                    .restore(&std::fs::read(path).map_err(|cause| files::error(path, cause))?)
                    .map_err(|cause| files::error(path, cause))?;
                let _ = writeln!(
                    log,
                    "resumed from {} at {} s",
                    path.display(),
                    clock
                        .form
                        .clone()
                        .unwrap_or_default()
                        .text(tracker.tracker.time().unwrap_or(0))
                );
            }
            tracker.save(path)?;
        }
        let geodetic =
            tracker.frame.is_some() || tracker.ports.iter().any(|port| port.is_geodetic());
        let headings =
            Row::new(&model.0.description, geodetic.then_some(Frame([0.0; 3]))).headings(false);
        let (lines, mut number, mut saved, mut bytes) =
            (lines(input), 0, (Instant::now(), 0), Vec::new());
        if options.csv {
            push_line(
                headings.iter().map(String::as_str).chain(["lost"]).map(Cell::Text),
                &Default::default(),
                &mut bytes,
            );
        }
        while run.tell("streaming", 0.0).is_ok() {
            match lines.recv_timeout(Duration::from_millis(50)) {
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {}
                Ok(line) => {
                    number += 1;
                    match line.and_then(|line| {
                        push(
                            line.trim_start_matches('\u{feff}').trim(),
                            &mut tracker,
                            &mut clock,
                            &mut header,
                        )
                    }) {
                        Ok(true) => write_estimate(
                            &mut tracker,
                            &model,
                            &headings,
                            &clock,
                            options.csv,
                            &mut bytes,
                        ),
                        Ok(false) => {}
                        Err(cause) => _ = writeln!(log, "line {number}: {cause}"),
                    }
                }
            }
            match output.write_all(&bytes).and_then(|()| output.flush()) {
                Err(cause) if cause.kind() == ErrorKind::BrokenPipe => break,
                written => written
                    .map_err(|cause| Error::File(format!("cannot write the estimates: {cause}")))?,
            }
            bytes.clear();
            if let Some((path, _)) = options
                .checkpoint
                .as_ref()
                .filter(|(_, every)| saved.0.elapsed() >= *every && saved.1 < number)
            {
                tracker.save(path)?;
                saved = (Instant::now(), number);
            }
        }
        options.checkpoint.iter().try_for_each(|(path, _)| tracker.save(path))
    }
}

/// Returns false for a line that holds no row.
fn push(
    text: &str,
    tracker: &mut ScenarioTracker,
    clock: &mut TimeReader,
    header: &mut Vec<String>,
) -> Result<bool, String> {
    if text.is_empty() || text.starts_with('#') {
        return Ok(false);
    }
    let line = if text.starts_with('{') {
        Line::from_json(text, tracker)
    } else {
        let cells = split(text);
        if ["source", "time"]
            .iter()
            .all(|name| cells.iter().any(|cell| cell.eq_ignore_ascii_case(name)))
        {
            *header = cells;
            return Ok(false);
        }
        Line::from_csv(&cells, header, tracker)
    }?;
    // A bad line must not settle the form of the times.
    let mut tried = clock.clone();
    let time = tried.read(&line.time).map_err(|_| {
        format!(
            "`{}` is not a time{}",
            line.time.escape_debug(),
            if clock.form.is_some() { " like those before" } else { "" }
        )
    })?;
    let port = &tracker.ports[tracker.port(&line.source).map_err(plain)?];
    let unknown = port
        .landmarks
        .as_ref()
        .zip(line.landmark.as_deref())
        .filter(|(landmarks, id)| !id.is_empty() && landmarks.table.labels.find(id).is_none());
    let unknown = unknown.map(|(landmarks, id)| {
        format!("there is no landmark `{}` in {}", id.escape_debug(), landmarks.file)
    });
    if !line.values.len().is_multiple_of(port.width()) {
        let names: Vec<_> = port.wanted.iter().map(|column| column.name.as_str()).collect();
        return Err(format!(
            "`{}` takes {} number(s): {}",
            port.name,
            port.width(),
            names.join(", ")
        ));
    }
    if tracker.push(&line.source, time, &line.values, line.landmark.as_deref()).map_err(plain)?
        == Outcome::Late
    {
        let delay = seconds(tracker.tracker.time().unwrap_or(time).saturating_sub(time));
        return Err(format!("this came {delay} s late, too late to be used; see `filter.window`"));
    }
    *clock = tried;
    unknown.map_or(Ok(true), Err)
}

fn write_estimate(
    tracker: &mut ScenarioTracker,
    model: &crate::EquationModel,
    headings: &[String],
    clock: &TimeReader,
    csv: bool,
    out: &mut Vec<u8>,
) {
    let (row, form) =
        (Row::new(&model.0.description, tracker.frame), clock.form.clone().unwrap_or_default());
    let (time, lost) = (tracker.tracker.time().unwrap_or(0), tracker.tracker.is_lost());
    let estimate = tracker.tracker.estimate();
    let cells = Row::cells(time, None, estimate, row.fix(estimate))
        .chain([Cell::Number(f64::NAN); 2])
        .take(headings.len());
    if csv {
        return push_line(cells.chain([Cell::Number(f64::from(u8::from(lost)))]), &form, out);
    }
    out.push(b'{');
    for (heading, cell) in headings.iter().zip(cells) {
        let _ = match (cell, &form) {
            (Cell::Number(number), _) => {
                write!(out, "\"{heading}\":{},", serde_json::json!(number))
            }
            (_, crate::logs::TimeForm::Number(_)) => write!(out, "\"time\":{},", form.text(time)),
            _ => write!(out, "\"time\":\"{}\",", form.text(time)),
        };
    }
    let _ = writeln!(out, "\"lost\":{lost}}}");
}
