//! `stream`: rows in as they come, estimates out as they are ready.

use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use motes_core::error::{Error, Result};
use motes_logs::logs::TimeForm;
use motes_logs::output::Run;

use crate::scenario::Scenario;
use crate::stream::{Follower, ManyTargets, OneObject, lines};

/// The options of [`Scenario::stream`].
///
/// ```
/// let (nile, mut out) = (motes::Scenario::open("scenarios/nile.toml")?, Vec::new());
/// let options = motes::scenario::Stream::new().csv(true);
/// nile.stream(&b"gauge,0,1120\n"[..], &mut out, &mut std::io::sink(), &options, &motes::scenario::Run::new())?;
/// assert!(out.starts_with(b"time,level"));
/// # Ok::<(), motes::Error>(())
/// ```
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

/// What became of a stream's lines. Headers, comments and empty lines are neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Streamed {
    /// The lines whose rows were taken.
    pub taken: u64,
    /// Those that were reported and skipped.
    pub refused: u64,
}

impl Scenario {
    /// Reads rows as JSON Lines or CSV, and writes an estimate after each. A bad line goes to `log` and
    /// is skipped. It ends at the end of the input, on a closed output, or when `run` says to stop.
    ///
    /// # Errors
    /// The scenario has a mistake, the checkpoint cannot be read or written, or every row was refused.
    pub fn stream(
        &self,
        input: impl Read + Send + 'static,
        output: &mut dyn Write,
        log: &mut dyn Write,
        options: &Stream,
        run: &Run,
    ) -> Result<Streamed> {
        let saved = options.checkpoint.as_ref().and_then(|(path, _)| std::fs::read(path).ok());
        let fits = |plainer: &Self| {
            saved.as_ref().is_some_and(|saved| {
                plainer.tracker().is_ok_and(|mut tracker| tracker.resume(saved).is_ok())
            })
        };
        let plainer = self.with_setup(|setup| Ok(setup.without_usual_errors()))?.filter(fits);
        plainer.as_ref().unwrap_or(self).with_setup(|setup| {
            let mut follower: Box<dyn Follower> = if setup.has_targets() {
                Box::new(ManyTargets::new(setup, options.csv)?)
            } else {
                Box::new(OneObject::new(setup, options.csv)?)
            };
            if let Some((path, _)) = &options.checkpoint {
                if path.exists() {
                    let time = TimeForm::default().text(resume(&mut *follower, path)?.unwrap_or(0));
                    let _ = writeln!(log, "resumed from {} at {time} s", path.display());
                }
                // A place that cannot be written should be found out now, and not at the end.
                follower.save(path)?;
            }
            let (lines, mut count, mut saved) = (lines(input), 0, (Instant::now(), 0));
            let (mut streamed, mut has_ended) = (Streamed::default(), false);
            while run.tell("streaming", 0.0).is_ok() {
                match lines.recv_timeout(Duration::from_millis(50)) {
                    Err(RecvTimeoutError::Disconnected) => {
                        has_ended = true;
                        break;
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Ok(line) => {
                        count += 1;
                        match line.and_then(|line| follower.take(&line, count)) {
                            Ok(has_row) => streamed.taken += u64::from(has_row),
                            Err(cause) => {
                                streamed.refused += 1;
                                let _ = writeln!(log, "line {count}: {cause}");
                            }
                        }
                        follower.warn(count, log);
                    }
                }
                if !flush(follower.written(), output)? {
                    break;
                }
                if let Some((path, every)) = &options.checkpoint
                    && saved.0.elapsed() >= *every
                    && saved.1 < count
                {
                    follower.save(path)?;
                    saved = (Instant::now(), count);
                }
            }
            // A scan that a stop has cut in two waits in the checkpoint for its other rows.
            if has_ended || options.checkpoint.is_none() {
                follower.finish(log);
            }
            options.checkpoint.iter().try_for_each(|(path, _)| follower.save(path))?;
            flush(follower.written(), output)?;
            if streamed.taken == 0 && streamed.refused > 0 {
                return Err(Error::file(
                    "the stream",
                    format!("none of its {} row(s) could be used", streamed.refused),
                ));
            }
            Ok(streamed)
        })
    }
}

/// Returns false if nobody is reading any more.
fn flush(bytes: &mut Vec<u8>, output: &mut dyn Write) -> Result<bool> {
    match output.write_all(&core::mem::take(bytes)).and_then(|()| output.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::io("cannot write the estimates", cause))
        }
        written => Ok(written.is_ok()),
    }
}

fn resume(follower: &mut dyn Follower, path: &Path) -> Result<Option<i64>> {
    let bytes = std::fs::read(path).map_err(|cause| Error::io(path, cause))?;
    follower.resume(&bytes).map_err(|error| match error {
        Error::Checkpoint { fault, message, .. } => {
            Error::checkpoint(fault, format!("{}: {message}", path.display()))
        }
        error => error,
    })
}
