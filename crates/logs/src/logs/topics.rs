//! Reads the topics of a recording into logs, all in one pass, with the row reader of a CSV file.

use motes_core::error::{Error, Result};
use motes_core::health;
use motes_core::math::seconds;

use super::binding::Binding;
use super::columns::Wanted;
use super::extract::Refusal;
use super::labels::Labels;
use super::layout::{Layout, Preview};
use super::log::Log;
use super::row::RowReader;
use super::source::Source;
use super::spec::LogSpec;
use super::units::Unit;
use crate::output::{Run, brief};
use crate::recordings::{Listener, Message, Scan, Table, Topic};

/// Stamps this many seconds from the recorder's clock come from another.
const ANOTHER_CLOCK: f64 = 10.0;

/// What a source asks of a recording. Its `spec` has a topic.
pub struct Request<'a> {
    pub spec: &'a LogSpec,
    pub wanted: &'a [Wanted],
}

/// One request, once its topic has been met.
pub struct TopicReader {
    topic: usize,
    source: Source,
    spec: LogSpec,
    table: Table,
    reader: RowReader,
    /// The table's columns that the reader is given, and a layout as wide as those.
    cells: Vec<usize>,
    layout: Layout,
    record: csv::ByteRecord,
    reads_received: bool,
    log: Log,
    rows: u64,
    /// The latest stamp less the time that it was received, and the count of stamps that were zero.
    lead: Option<i64>,
    unstamped: u64,
}

impl TopicReader {
    fn new(index: usize, topic: &Topic, request: &Request, recording: &Source) -> Result<Self> {
        let key = format!("{}.topic", request.spec.key);
        let mut table = Table::new(topic).map_err(|cause| Error::model(&key, None, cause))?;
        // An item of a list has a column only if it is asked for.
        let fields = request.wanted.iter().map(|wanted| wanted.name.as_str());
        request.spec.mentioned().chain(fields).for_each(|path| _ = table.column(path));
        let layout = Layout::of_headings(&table.headings, b',');
        let mut spec = request.spec.with_conventions(&layout, request.wanted)?;
        (spec.decimal, spec.comments) = (Some('.'), Some(false));

        let mut time = spec.column("time");
        time.unit = time.unit.or_else(|| {
            Unit::parse("s").filter(|_| {
                time.place
                    .as_ref()
                    .is_none_or(|place| ["time", "received"].contains(&place.text.as_str()))
            })
        });
        spec.columns.insert(0, time);
        // With no tree of frames to say more, the odometry is the transform from the frame `odom` (REP 105).
        if spec.tag.is_none()
            && spec.keep.is_empty()
            && !spec.names("track")
            && table.column("transform.rotation.w").is_some()
            && topic.kind.contains("tf")
        {
            spec.select("header.frame_id", "odom");
        }
        let source = recording.topic(&topic.name);
        let preview = Preview { layout, rows: Vec::new() };
        let mut reader = Binding { source: &source, spec: &spec, preview: &preview }
            .reader(request.wanted, true)?;
        let mut columns: Vec<_> = reader
            .all_columns()
            .chain([0])
            .filter(|&column| column < table.headings.len())
            .collect();
        motes_core::math::order::sort_by(&mut columns, Ord::cmp);
        columns.dedup();
        table.choose(columns.iter().copied());
        // A message has scores of fields, so the reader is given only those that it reads, if it finds them by name.
        let headings: Vec<_> =
            columns.iter().map(|&column| table.headings[column].clone()).collect();
        let preview = Preview { layout: Layout::of_headings(&headings, b','), rows: Vec::new() };
        let narrow = Binding { source: &source, spec: &spec, preview: &preview }
            .reader(request.wanted, true)
            .ok();
        let is_same = |own: &RowReader| {
            own.all_columns()
                .map(|column| columns.get(column).copied())
                .eq(reader.all_columns().map(Some))
        };
        let cells = match narrow.filter(is_same) {
            Some(narrow) => {
                reader = narrow;
                columns.clone()
            }
            None => (0..=columns[columns.len() - 1]).collect(),
        };
        // Numbers that were decoded here have a point and no grouping.
        reader.expect_points(&|column| cells.get(column).is_some_and(|&own| !table.is_text(own)));
        reader.listed.retain(|&column| cells.get(column).is_some_and(|&own| table.is_list(own)));
        Ok(Self {
            topic: index,
            reads_received: table.has_received() && columns.contains(&1),
            log: Log::of_width(reader.width),
            layout: Layout { width: cells.len(), ..Layout::default() },
            cells,
            record: csv::ByteRecord::new(),
            source,
            spec,
            table,
            reader,
            rows: 0,
            lead: None,
            unstamped: 0,
        })
    }

    /// For messages that come one at a time.
    pub fn live(topic: &Topic, request: &Request) -> Result<Self> {
        Self::new(0, topic, request, &Source { path: "ROS".into(), contents: None })
    }

    /// The rows that one such message makes, with any damage to them.
    pub fn rows_of(&mut self, topic: &str, received: i64, bytes: &[u8]) -> Result<&Log> {
        self.log = Log::of_width(self.reader.width);
        // There are no earlier rows to move onto the stamps' clock.
        self.lead.get_or_insert(0);
        self.hear(&Message::live(topic, self.rows + 1, received, bytes)).map(|()| &self.log)
    }

    fn hear(&mut self, message: &Message) -> Result<()> {
        let Self { table, reader, layout, record, log, source, .. } = self;
        let uses_stamps = reader.time.as_ref().is_some_and(|time| time.column == 0);
        table.rows(message, &mut |mut row| {
            self.rows += 1;
            row.stamp = row.stamp.filter(|_| uses_stamps);
            self.unstamped += u64::from(row.stamp == Some(0) && row.received.is_some());
            if let Some(lead) = row.lead()
                && self.lead.replace(lead).is_none()
            {
                log.shift(lead);
            }
            row.set_time(0, row.time(self.lead.unwrap_or(0)));
            if self.reads_received {
                row.set_time(1, row.received);
            }
            record.clear();
            self.cells.iter().for_each(|&column| record.push_field(&row.cells[column]));
            let (rows, values) = (log.times.len(), log.values.len());
            let flaw = match reader.read(record, layout, log) {
                Ok(()) => log.flaw.take(),
                Err(Refusal::Cell(cause) | Refusal::Torn(cause)) => {
                    return Err(source.error_at(self.rows, cause));
                }
                Err(_) => {
                    log.truncate(rows, values);
                    log.untimed += 1;
                    None
                }
            };
            let place =
                health::Place { time: log.times.last().copied().unwrap_or(0), line: self.rows };
            flaw.into_iter().for_each(|(fault, size)| log.ledger.note(fault, place, size));
            log.note_lines(rows, self.rows).map_err(|cause| source.error_at(self.rows, cause))
        })
    }

    /// `leads` holds those of the other clocks that have been remarked on.
    fn finish(
        mut self,
        wanted: &[Wanted],
        tracks: &mut Labels,
        leads: &mut Vec<f64>,
    ) -> Result<(Source, Log)> {
        let (path, key) = (self.source.path.display(), &self.spec.key);
        // A simulation's first stamp is rightly zero.
        if self.unstamped > u64::from(self.lead.is_some()) {
            self.log.notes.push(format!(
                "{path}: {} stamp(s) are zero, so the recorder's clock stood in for them",
                self.unstamped
            ));
        }
        let is_new = |lead: &f64| leads.iter().all(|known| (lead - known).abs() > ANOTHER_CLOCK);
        if let Some(lead) = self.lead.map(seconds).filter(is_new) {
            leads.push(lead);
            self.log.notes.push(format!(
                "{path}: its stamps are on another clock than the recorder's, {} s {}; to use the recorder's, set `{key}.columns.time = \"received\"`",
                brief(lead.abs(), 4),
                if lead > 0.0 { "ahead" } else { "behind" }
            ));
        }
        let log = self.log.settle(&self.source, &self.spec, wanted, self.reader, Some(tracks))?;
        Ok((self.source, log))
    }
}

struct Readings<'a> {
    source: &'a Source,
    requests: &'a [Request<'a>],
    /// One for each request.
    readings: Vec<Option<TopicReader>>,
    topics: usize,
}

impl Listener for Readings<'_> {
    fn wants(&mut self, topic: &Topic) -> Result<bool> {
        let mut is_wanted = false;
        for (request, reading) in self.requests.iter().zip(&mut self.readings) {
            if reading.is_none()
                && request.spec.topic.as_ref().is_some_and(|name| topic.is_called(name))
            {
                *reading = Some(TopicReader::new(self.topics, topic, request, self.source)?);
                is_wanted = true;
            }
        }
        self.topics += 1;
        Ok(is_wanted)
    }

    fn hear(&mut self, message: &Message) -> Result<bool> {
        let mut own =
            self.readings.iter_mut().flatten().filter(|reading| reading.topic == message.topic);
        own.try_for_each(|reading| reading.hear(message)).map(|()| true)
    }
}

/// A log for each request, with a source that names its topic too.
pub fn read_topics(
    source: &Source,
    requests: &[Request],
    tracks: &mut Labels,
    run: &Run,
) -> Result<Vec<(Source, Log)>> {
    let mut all =
        Readings { source, requests, readings: requests.iter().map(|_| None).collect(), topics: 0 };
    let contents = Scan::run(source, &mut all, run)?;
    let (mut logs, mut leads) = (Vec::new(), vec![0.0]);
    for (Request { spec, wanted }, reading) in requests.iter().zip(all.readings) {
        let lacking = || {
            let cause = contents.lacks(&source.path, spec.topic.as_deref().unwrap_or_default());
            let warnings =
                contents.warnings.iter().fold(cause, |text, warning| format!("{text}; {warning}"));
            Error::model(&format!("{}.topic", spec.key), None, warnings)
        };
        logs.push(
            reading
                .filter(|reading| reading.rows > 0)
                .ok_or_else(lacking)?
                .finish(wanted, tracks, &mut leads)?,
        );
    }
    logs.iter_mut()
        .take(1)
        .for_each(|first| first.1.notes.extend(contents.warnings.iter().cloned()));
    Ok(logs)
}
