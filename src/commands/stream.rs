//! `stream`: rows in as they come, estimates out as they are ready.

use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::files;
use crate::logs::TimeForm;
use crate::output::Run;
use crate::scenario::{Scenario, ScenarioTracker, Setup};
use crate::stream::{EstimateWriter, RowParser, Warnings, lines};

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
        self.with_setup(|setup| {
            let mut tracker = begin(setup, options, log)?;
            let mut parser = RowParser::new(&tracker)?;
            let mut writer = EstimateWriter::new(setup, &tracker, options.csv);
            let lines = lines(input);
            let mut warnings = Warnings::default();
            let mut next_search = 0;
            let mut count = 0;
            let mut saved = (Instant::now(), 0);
            while run.tell("streaming", 0.0).is_ok() {
                match lines.recv_timeout(Duration::from_millis(50)) {
                    Err(RecvTimeoutError::Disconnected) => break,
                    Err(RecvTimeoutError::Timeout) => {}
                    Ok(line) => {
                        count += 1;
                        let taken = line.and_then(|line| {
                            let has_row = parser.push(&line, count, &mut tracker)?;
                            let form = parser.clock.form.clone().unwrap_or_default();
                            if has_row { writer.push(&mut tracker, &form) } else { Ok(()) }
                        });
                        if let Err(cause) = taken {
                            let _ = writeln!(log, "line {count}: {cause}");
                        }
                        warnings.update(&tracker, log);
                        if tracker.tracker.is_lost() && count >= next_search {
                            warnings.search_units(&tracker, log);
                            next_search = 2 * count;
                        }
                    }
                }
                match output.write_all(&writer.bytes).and_then(|()| output.flush()) {
                    Ok(()) => writer.bytes.clear(),
                    Err(cause) if cause.kind() == ErrorKind::BrokenPipe => break,
                    Err(cause) => {
                        return Err(Error::File(format!("cannot write the estimates: {cause}")));
                    }
                }
                if let Some((path, every)) = &options.checkpoint
                    && saved.0.elapsed() >= *every
                    && saved.1 < count
                {
                    tracker.save(path)?;
                    saved = (Instant::now(), count);
                }
            }
            options.checkpoint.iter().try_for_each(|(path, _)| tracker.save(path))?;
            warnings.search_units(&tracker, log);
            Ok(())
        })
    }
}

fn begin(setup: &Setup, options: &Stream, log: &mut dyn Write) -> Result<ScenarioTracker> {
    if let Some(port) = setup.ports.iter().find(|port| port.spec.names("track")) {
        let key = format!("{}.columns.track", port.spec.key);
        return Err(Error::model(&key, None, "a stream follows one object"));
    }
    let mut tracker = setup.live_tracker()?;
    if let Some((path, _)) = &options.checkpoint {
        if path.exists() {
            resume(&mut tracker, path)?;
            let time = TimeForm::default().text(tracker.tracker.time().unwrap_or(0));
            let _ = writeln!(log, "resumed from {} at {time} s", path.display());
        }
        // A place that cannot be written should be found out now, and not at the end.
        tracker.save(path)?;
    }
    Ok(tracker)
}

fn resume(tracker: &mut ScenarioTracker, path: &Path) -> Result<()> {
    let bytes = std::fs::read(path).map_err(|cause| files::io_error(path, cause))?;
    tracker.resume(&bytes).map_err(|error| match error {
        Error::Checkpoint { fault, message } => {
            Error::Checkpoint { fault, message: format!("{}: {message}", path.display()) }
        }
        error => error,
    })
}
