//! The commands, run without the interpreter's lock.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use motes::scenario::{Column, Output, Run, Study, recorded};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::{Scenario, buffer, floats, raise};

/// Works on another thread, since only this one can notice Ctrl-C.
fn interruptible<T: Send>(
    py: Python,
    run: Run,
    work: impl FnOnce(&Run) -> motes::Result<T> + Send,
) -> PyResult<T> {
    let stop = Arc::new(AtomicBool::new(false));
    let (run, (finished, done)) = (
        {
            let stop = stop.clone();
            run.progress(move |_, _| !stop.load(Relaxed))
        },
        mpsc::channel::<()>(),
    );
    py.detach(move || {
        std::thread::scope(|scope| {
            let worker = scope.spawn(move || (work(&run), drop(finished)).0);
            while done.recv_timeout(Duration::from_millis(50))
                == Err(mpsc::RecvTimeoutError::Timeout)
            {
                Python::attach(|py| py.check_signals())
                    .inspect_err(|_| stop.store(true, Relaxed))?;
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(raise)
        })
    })
}

fn options(out: Option<PathBuf>, report: bool) -> Run {
    out.into_iter().fold(Run::new().report(report), Run::out)
}

fn fields(py: Python, output: Output) -> PyResult<Bound<PyDict>> {
    let (tables, all) = (PyDict::new(py), PyDict::new(py));
    for table in output.tables {
        let columns = PyDict::new(py);
        for (name, column) in table.columns {
            match column {
                Column::Times(times) => columns.set_item(
                    name,
                    ("times", buffer(py, times.iter().map(|time| time.to_ne_bytes()))),
                )?,
                Column::Numbers(numbers) => {
                    columns.set_item(name, ("numbers", floats(py, &numbers)))?
                }
                Column::Texts(texts) => columns.set_item(name, ("texts", texts))?,
                _ => {}
            }
        }
        tables.set_item(table.name, columns)?;
    }
    all.set_item("tables", tables)?;
    all.set_item("text", output.text)?;
    all.set_item("summary", output.summary)?;
    all.set_item("contents", output.contents)?;
    all.set_item("files", output.files)?;
    all.set_item("failed", output.failed).map(|()| all)
}

#[pyfunction]
pub fn run<'py>(
    py: Python<'py>,
    command: &str,
    scenario: Scenario,
    out: Option<PathBuf>,
    report: bool,
    smooth: bool,
    forecast: Option<&str>,
) -> PyResult<Bound<'py, PyDict>> {
    let (scenario, run) = (
        scenario.into_native()?,
        forecast.iter().fold(options(out, report).smooth(smooth), Run::forecast),
    );
    let command = match command {
        "simulate" => motes::Scenario::simulate,
        "fit" => motes::Scenario::fit,
        _ => motes::Scenario::replay,
    };
    fields(py, interruptible(py, run, |run| command(&scenario, run))?)
}

#[pyfunction]
pub fn check(py: Python, scenario: Scenario) -> PyResult<String> {
    let scenario = scenario.into_native()?;
    py.detach(|| scenario.check()).map_err(raise)
}

#[pyfunction]
pub fn is_recording(path: PathBuf) -> bool {
    recorded::is_recording(path)
}

#[pyfunction]
pub fn topics(py: Python, recording: PathBuf) -> PyResult<String> {
    interruptible(py, Run::new(), |run| recorded::check(recording, run))
}

#[pyfunction]
pub fn export(py: Python, recording: PathBuf, out: Option<PathBuf>) -> PyResult<Bound<PyDict>> {
    fields(py, interruptible(py, options(out, false), |run| recorded::export(recording, run))?)
}

#[pyfunction]
pub fn compare(
    py: Python,
    folders: Vec<PathBuf>,
    out: Option<PathBuf>,
    report: bool,
) -> PyResult<Bound<PyDict>> {
    fields(
        py,
        interruptible(py, options(out, report), |run| motes::scenario::compare(&folders, run))?,
    )
}

type Sweeps = Vec<(String, Vec<String>)>;

fn design(scenario: motes::Scenario, runs: usize, sweeps: Sweeps) -> Study {
    sweeps
        .into_iter()
        .fold(Study::new(scenario, runs), |study, (key, values)| study.sweep(&key, values))
}

/// One trial, as JSON.
#[pyfunction]
pub fn trial(
    py: Python,
    scenario: Scenario,
    runs: usize,
    sweeps: Sweeps,
    index: usize,
) -> PyResult<String> {
    let study = design(scenario.into_native()?, runs, sweeps);
    Ok(serde_json::json!(interruptible(py, Run::new(), |run| study.trial(index, run))?).to_string())
}

/// Summarises these trials, or without any runs them here.
#[pyfunction]
pub fn study(
    py: Python,
    scenario: Scenario,
    runs: usize,
    sweeps: Sweeps,
    trials: Option<Vec<String>>,
    out: Option<PathBuf>,
    report: bool,
) -> PyResult<Bound<PyDict>> {
    let parse = |trials: Vec<String>| {
        trials.iter().map(|trial| serde_json::from_str(trial)).collect::<Result<Vec<_>, _>>()
    };
    let (study, trials) = (
        design(scenario.into_native()?, runs, sweeps),
        trials.map(parse).transpose().map_err(|cause| PyValueError::new_err(cause.to_string()))?,
    );
    fields(
        py,
        interruptible(py, options(out, report), |run| {
            trials.map_or_else(|| study.run(run), |trials| study.summarise(&trials, run))
        })?,
    )
}

#[pyfunction]
pub fn scenario_topics(scenario: Scenario) -> PyResult<Vec<(String, String, String)>> {
    Ok(scenario.into_native()?.topics().map_err(raise)?.into_iter().map(Into::into).collect())
}

#[pyfunction]
pub fn scenario_frames(scenario: Scenario) -> PyResult<Vec<(String, [f64; 7])>> {
    scenario.into_native()?.frames().map_err(raise)
}
