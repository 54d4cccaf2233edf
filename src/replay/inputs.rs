//! All of a scenario's logs, read and checked against each other.

use motes_core::error::{Error, Result};
use motes_core::model::Kind;
#[cfg(feature = "recordings")]
use motes_logs::logs::Request;
#[cfg(feature = "recordings")]
use motes_logs::logs::read_topics;
use motes_logs::logs::{Labels, Log, LogSpec, Role, Source, TimeForm, Wanted};
use motes_logs::output::Run;
#[cfg(feature = "recordings")]
use motes_logs::recordings::Format;

use crate::scenario::{Frame, Port, Setup};

#[derive(Clone)]
pub(crate) struct Inputs {
    /// One for each port.
    pub(crate) logs: Vec<Log>,
    pub(crate) sources: Vec<Source>,
    /// For each port: the landmark that each of its log's ids names.
    pub(crate) landmarks: Vec<Vec<Option<u32>>>,
    /// A column for each state, with a quaternion's `x`, `y` and `z` for a rotation; then each `w`; then latitude and longitude.
    pub(crate) truth: Option<Log>,
    /// Empty unless the logs hold several objects.
    pub(crate) tracks: Vec<String>,
    pub(crate) frame: Option<Frame>,
    pub(crate) form: TimeForm,
    pub(crate) start: Option<i64>,
    pub(crate) span: (i64, i64),
    pub(crate) notes: Vec<String>,
    /// What was asked of each log, and then of the truth, with the source that answered.
    requests: Vec<(String, Source)>,
}

/// What is wanted of a log.
type Asked<'a> = (&'a LogSpec, &'a [Wanted]);

/// The outcome of reading a log early, or none if it has to wait its turn.
type Ahead = Option<Result<(Source, Log)>>;

/// All that decides what a log is read as, within one scenario's folder.
fn request(asked: Asked) -> String {
    format!("{asked:?}")
}

/// The logs that need not wait their turn: those that `earlier` holds already, and text that has no tracks, which is read side by side.
fn read_ahead(
    setup: &Setup,
    asked: &[Asked],
    earlier: Option<&Inputs>,
    run: &Run,
) -> Result<Vec<Ahead>> {
    crate::parallel::map(setup.filter.threads, asked.len(), &|index| {
        let (spec, wanted) = asked[index];
        if let Some(held) = earlier.and_then(|earlier| earlier.holds(asked[index])) {
            return Ok(Some(Ok(held)));
        }
        if spec.topic.is_some() || spec.names("track") || setup.has_targets() {
            return Ok(None);
        }
        run.tell("reading", index as f64 / asked.len() as f64)?;
        let mut tracks = Labels::default();
        let read = source_of(setup, spec).and_then(|source| {
            Log::read(&source, spec, wanted, Some(&mut tracks)).map(|log| (source, log))
        });
        Ok(tracks.texts.is_empty().then_some(read))
    })
}

/// The file of a source's log, which has to exist.
fn source_of(setup: &Setup, spec: &LogSpec) -> Result<Source> {
    let key = format!("{}.file", spec.key);
    let lacking =
        || Error::model(&key, None, format!("`{}` needs the `file` of its log", spec.key));
    let source = setup.source(spec.file.as_deref().ok_or_else(lacking)?);
    let simulated = setup.document.section("").has("simulate");
    source
        .require(&key, if simulated { ", or make the logs with `motes simulate`" } else { "" })?;
    #[cfg(feature = "recordings")]
    if spec.topic.is_none() && Format::of(&source).is_some_and(|format| format != Format::Nmea) {
        let topics = motes_logs::recordings::describe(&source, &Run::new())?;
        return Err(Error::model(
            &key,
            None,
            format!("this is a recording, so `{}` needs a `topic`. It has:\n{topics}", spec.key),
        ));
    }
    super::targets::mot::read(setup, &spec.key, source)
}

/// Reads each source's columns from its log. A recording is read once, for all the sources that name it.
/// Those that were read `ahead` are taken as they are.
fn read_all(
    setup: &Setup,
    asked: &[Asked],
    ahead: Vec<Ahead>,
    tracks: &mut Labels,
    run: &Run,
) -> Result<Vec<(Source, Log)>> {
    let mut logs = ahead.into_iter().map(Option::transpose).collect::<Result<Vec<_>>>()?;
    logs.resize(asked.len(), None);
    for (index, &(spec, wanted)) in asked.iter().enumerate() {
        if logs[index].is_some() {
            continue;
        }
        let source = source_of(setup, spec)?;
        if spec.topic.is_none() {
            run.tell("reading", index as f64 / asked.len() as f64)?;
            logs[index] = Some((source.clone(), Log::read(&source, spec, wanted, Some(tracks))?));
        }
        #[cfg(feature = "recordings")]
        if logs[index].is_none() {
            let shares = |other: &usize| {
                asked[*other].0.file == spec.file
                    && asked[*other].0.topic.is_some()
                    && logs[*other].is_none()
            };
            let sharing: Vec<_> = (index..asked.len()).filter(shares).collect();
            let requests: Vec<_> = sharing
                .iter()
                .map(|&other| Request { spec: asked[other].0, wanted: asked[other].1 })
                .collect();
            sharing
                .into_iter()
                .zip(read_topics(&source, &requests, tracks, run)?)
                .for_each(|(other, log)| logs[other] = Some(log));
        }
    }
    Ok(logs.into_iter().flatten().collect())
}

pub(crate) fn read_port(setup: &Setup, port: &Port) -> Result<Log> {
    Ok(read_all(
        setup,
        &[(&port.spec, &port.wanted)],
        Vec::new(),
        &mut Labels::default(),
        &Run::new(),
    )?
    .remove(0)
    .1)
}

/// The columns that a truth file may have.
pub(crate) fn truth_columns(setup: &Setup) -> Vec<Wanted> {
    let components = setup.model.components();
    let states = components.iter().filter(|component| component.kind() != Kind::Parameter);
    let mut all: Vec<_> = states
        .map(|state| {
            (
                state.name().to_owned(),
                if state.kind() == Kind::Angle { Role::Angle } else { Role::Number },
            )
        })
        .collect();
    for first in motes_core::model::groups::rotations(components) {
        let [w, vector @ ..] =
            super::QUATERNION.map(|part| (components[first].heading(part), Role::Number));
        all[first..][..3].clone_from_slice(&vector);
        all.push(w);
    }
    all.extend(["latitude", "longitude"].map(|name| (name.into(), Role::Number)));
    all.into_iter()
        .map(|(name, role)| Wanted { optional: true, ..Wanted::new(&name, role) })
        .collect()
}

/// A scenario is often tried on logs that have no truth, so its absence is only noted.
fn truth_spec(setup: &Setup, notes: &mut Vec<String>) -> Result<Option<LogSpec>> {
    let section = setup.document.section("truth");
    let mut spec = LogSpec::read(&section)?;
    #[cfg(feature = "recordings")]
    setup.mounts.apply(&mut spec);
    spec.columns
        .extend((setup.has_targets() && !spec.names("track")).then(|| spec.column("track")));
    let Some(source) = spec.file.as_deref().map(|name| setup.source(name)) else {
        return if section.names().is_empty() {
            Ok(None)
        } else {
            Err(Error::model("truth", None, "`truth` needs a `file`"))
        };
    };
    spec.check_names(&truth_columns(setup))?;
    if spec.unknown_offset.is_some() {
        return Err(section.error(
            "time_offset",
            "the filter never sees the truth, so its offset has to be known",
        ));
    }
    notes.extend(
        (!source.exists())
            .then(|| format!("there is no {}, so the track is not scored", source.path.display())),
    );
    Ok(source.exists().then_some(spec))
}

impl Inputs {
    pub(crate) fn read(setup: &Setup, run: &Run) -> Result<Self> {
        Self::read_after(None, setup, run)
    }

    /// The log that it read for just this request, unless that has since been fitted to other logs.
    fn holds(&self, asked: Asked) -> Option<(Source, Log)> {
        let (request, logs) = (request(asked), self.logs.iter().chain(&self.truth));
        let ((_, source), log) = self.requests.iter().zip(logs).find(|held| held.0.0 == request)?;
        log.stands_alone().then(|| (source.clone(), log.clone()))
    }

    /// `earlier` is of the same scenario with other keys. A log that those do not bear on is not read again.
    pub(crate) fn read_after(earlier: Option<&Self>, setup: &Setup, run: &Run) -> Result<Self> {
        let (mut tracks, mut notes) = (Labels::default(), Vec::new());
        #[cfg(feature = "recordings")]
        notes.extend(setup.mounts.notes.iter().cloned());
        let (truth, columns) = (truth_spec(setup, &mut notes)?, truth_columns(setup));
        let mut asked: Vec<_> =
            setup.ports.iter().map(|port| (&port.spec, &port.wanted[..])).collect();
        asked.extend(truth.iter().map(|spec| (spec, &columns[..])));
        let (mut ahead, mut requests) = (
            read_ahead(setup, &asked, earlier, run)?,
            asked.iter().map(|&own| request(own)).collect::<Vec<_>>(),
        );
        // The truth is taken last if it can be, so that ids which only it has make no tracks.
        let is_last =
            truth.as_ref().is_some_and(|spec| spec.topic.is_none() || spec.names("track"));
        asked.truncate(asked.len() - usize::from(is_last));
        let truth_ahead = ahead.split_off(asked.len());
        let mut read = read_all(setup, &asked, ahead, &mut tracks, run)?;
        let recorded_truth = read.split_off(setup.ports.len());
        let (sources, mut logs): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        Log::share_boot_clock(&mut logs);
        let form = logs
            .first()
            .ok_or_else(|| Error::model("sensors", None, "there is no log to read: add a sensor"))?
            .form
            .clone();
        let find = |(port, log): (&Port, &Log)| {
            log.labels
                .texts
                .iter()
                .map(|id| port.landmarks.as_ref()?.table.labels.find_from(&log.labels, id))
                .collect()
        };
        let span = logs
            .iter()
            .map(Log::span)
            .fold((i64::MAX, i64::MIN), |all, span| (all.0.min(span.0), all.1.max(span.1)));
        let tables =
            setup.ports.iter().flat_map(|port| &port.landmarks).map(|landmarks| &landmarks.table);
        let mut inputs = Self {
            landmarks: setup.ports.iter().zip(&logs).map(find).collect(),
            notes: notes
                .into_iter()
                .chain(logs.iter().chain(tables).flat_map(|log| log.notes.clone()))
                .collect(),
            frame: setup.frame.or_else(|| first_fix(setup, &logs)),
            start: setup.start(Some(&form))?,
            truth: None,
            tracks: tracks.texts.clone(),
            requests: requests.drain(..sources.len()).zip(sources.iter().cloned()).collect(),
            logs,
            sources,
            form,
            span,
        };
        inputs.notes.dedup();
        inputs.check_overlap(setup)?;
        if let Some(spec) = &truth {
            let read =
                || read_all(setup, &[(spec, &columns)], truth_ahead, &mut tracks, &Run::new());
            let (source, log) = Some(recorded_truth)
                .filter(|read| !read.is_empty())
                .map_or_else(read, Ok)?
                .remove(0);
            inputs.take_truth(setup, &source, log)?;
            inputs.requests.extend(requests.pop().map(|request| (request, source)));
        }
        if let Some(start) = inputs.start {
            if start > span.1 {
                return Err(Error::model(
                    "initial.time",
                    None,
                    format!("the logs end before this, at {}", inputs.form.text(span.1)),
                ));
            }
            inputs.span.0 = start;
        }
        Ok(inputs)
    }

    fn describe_span(&self, log: &Log) -> String {
        format!("{} to {}", self.form.text(log.span().0), self.form.text(log.span().1))
    }

    fn check_overlap(&self, setup: &Setup) -> Result<()> {
        for (index, log) in self.logs.iter().enumerate().filter(|_| self.logs.len() > 1) {
            // A short log may fall between two rows of a slow one.
            let meets = |(other, another): (usize, &Log)| {
                let slack = log.intervals().1.max(another.intervals().1);
                other != index
                    && log.span().0 <= another.span().1.saturating_add(slack)
                    && another.span().0 <= log.span().1.saturating_add(slack)
            };
            if !self.logs.iter().enumerate().any(meets) && self.logs.iter().any(|log| log.len() > 1)
            {
                let other = usize::from(index == 0);
                let [own, others] = [index, other].map(|log| {
                    format!(
                        "{} runs from {}",
                        self.sources[log].path.display(),
                        self.describe_span(&self.logs[log])
                    )
                });
                let offset = motes_core::math::seconds(
                    self.logs[other]
                        .span()
                        .0
                        .saturating_sub(log.span().0)
                        .saturating_add(setup.ports[index].spec.offset),
                );
                let message = format!(
                    "the logs do not overlap in time: {own}, but {others}; check each time's `unit`, or set `time_offset` ({offset} would align their starts)"
                );
                return Err(Error::model(
                    &format!("{}.file", setup.ports[index].spec.key),
                    None,
                    message,
                ));
            }
        }
        Ok(())
    }

    fn take_truth(&mut self, setup: &Setup, source: &Source, log: Log) -> Result<()> {
        let (section, wanted) = (setup.document.section("truth"), truth_columns(setup));
        if !log
            .columns
            .iter()
            .any(|column| column.1.is_some() && wanted.iter().any(|wanted| wanted.name == column.0))
        {
            return Err(section.error(
                "file",
                format!(
                    "{} has no column named like a state; place them with `columns`",
                    source.path.display()
                ),
            ));
        }
        if log.span().0 > self.span.1 || log.span().1 < self.span.0 {
            self.notes.push(format!(
                "{} runs from {}, outside the logs, so the track is not scored",
                source.path.display(),
                self.describe_span(&log)
            ));
        }
        let mut damage = motes_core::health::Health::default();
        log.ledger.report("truth", log.len() as u64, &mut damage);
        let note = |finding: &motes_core::health::Finding| {
            format!("{}:{}: {}", source.path.display(), finding.line.unwrap_or(1), finding.message)
        };
        self.notes.extend(damage.findings.iter().map(note));
        self.truth = Some(log);
        Ok(())
    }

    pub(crate) fn track_count(&self) -> u32 {
        self.tracks.len().max(1) as u32
    }

    pub(crate) fn rows_of(&self, track: u32) -> usize {
        self.logs.iter().map(|log| log.rows_of(track).len()).sum()
    }
}

fn first_fix(setup: &Setup, logs: &[Log]) -> Option<Frame> {
    let mut fixes = Vec::new();
    for (port, log) in setup.ports.iter().zip(logs) {
        if let Some(row) = port.is_geodetic().then(|| first_sound_fix(log)).flatten() {
            fixes.push((log.time(row), Some(Frame::at(port, log.row(row)))));
        }
        if let Some(landmarks) = port.landmarks.as_ref().filter(|landmarks| landmarks.geodetic) {
            let mut frame = None;
            landmarks.plane.iter().for_each(|plane| _ = landmarks.value(0, plane[0], &mut frame));
            fixes.push((log.span().0, frame));
        }
    }
    fixes.into_iter().min_by_key(|fix| fix.0)?.1
}

/// The earliest fix that most of those after it agree with. A receiver often starts with the place where
/// it was last switched off.
fn first_sound_fix(log: &Log) -> Option<usize> {
    const JURY: usize = 25;
    let is_valid = |&row: &usize| {
        Frame::is_fix(log.row(row)[0], log.row(row)[1])
            && Frame::is_on_earth(log.row(row)[0], log.row(row)[1])
    };
    let first = (0..log.len()).filter(is_valid).min_by_key(|&row| log.time(row))?;
    let mut rows =
        (first..log.len()).take_while(|&row| log.track(row) == log.track(first)).filter(is_valid);
    let mut jury: Vec<usize> = Vec::new();
    while let Some(row) = rows.next().filter(|_| jury.len() < JURY) {
        jury.extend(
            jury.last().is_none_or(|&last| log.row(last)[..2] != log.row(row)[..2]).then_some(row),
        );
    }
    // Neighbours are compared, since a target that is fast enough can reach anywhere in the end.
    let is_leap = |pair: &[usize]| {
        let seconds =
            motes_core::math::seconds(log.time(pair[1]).saturating_sub(log.time(pair[1] - 1)));
        let (from, to) = (log.row(pair[0]), log.row(pair[1]));
        Frame([from[0], from[1], 0.0]).is_out_of_reach(to[0], to[1], seconds)
    };
    let stretches = jury.chunk_by(|&a, &b| !is_leap(&[a, b]));
    stretches.rev().max_by_key(|stretch| stretch.len()).map(|stretch| stretch[0])
}
