//! The tracker of many targets.

use std::path::PathBuf;
use std::sync::Mutex;

use motes::scenario::ScenarioTargets;
use motes::track::Target;
use pyo3::prelude::*;

use crate::{Scenario, in_turn, raise};

/// The id, existence, confirmation, label, detection, mean and covariance.
type Fields = (u64, f64, bool, Option<String>, Option<(usize, f64)>, Vec<f64>, Vec<f64>);

#[pyclass(frozen)]
pub struct TargetTracker(Mutex<ScenarioTargets>);

#[pymethods]
impl TargetTracker {
    #[new]
    fn new(py: Python, scenario: Scenario) -> PyResult<Self> {
        let scenario = scenario.into_native()?;
        py.detach(|| scenario.targets()).map(|tracker| Self(Mutex::new(tracker))).map_err(raise)
    }

    fn components(&self, py: Python) -> PyResult<Vec<String>> {
        in_turn(py, &self.0, |own| {
            Ok(own.tracker().components().iter().map(|own| own.name().into()).collect())
        })
    }

    fn columns(&self, py: Python, source: &str) -> PyResult<Vec<String>> {
        in_turn(py, &self.0, |own| Ok(own.columns(source)?.into_iter().map(String::from).collect()))
    }

    fn push(
        &self,
        py: Python,
        source: &str,
        time: i64,
        values: Vec<f64>,
        ids: Vec<String>,
    ) -> PyResult<bool> {
        in_turn(py, &self.0, |own| {
            own.push(source, time, &values, &ids.iter().map(String::as_str).collect::<Vec<_>>())
        })
    }

    fn targets(&self, py: Python) -> PyResult<Vec<Fields>> {
        in_turn(py, &self.0, |own| {
            let fields = |target: &Target| {
                let (label, estimate) = (own.label(target).map(String::from), &target.estimate);
                (
                    target.id,
                    target.existence,
                    target.is_confirmed,
                    label,
                    target.detection,
                    estimate.mean().into(),
                    estimate.covariance().into(),
                )
            };
            Ok(own.tracker().targets().iter().map(fields).collect())
        })
    }

    fn status(&self, py: Python) -> PyResult<(Option<i64>, f64)> {
        in_turn(py, &self.0, |own| Ok((own.tracker().time(), own.tracker().log_likelihood())))
    }

    fn health(&self, py: Python) -> PyResult<String> {
        in_turn(py, &self.0, |own| Ok(serde_json::json!(own.tracker().health()).to_string()))
    }

    fn to_geodetic(&self, py: Python, x: f64, y: f64) -> PyResult<Option<(f64, f64)>> {
        in_turn(py, &self.0, |own| Ok(own.to_geodetic(x, y).map(Into::into)))
    }

    fn checkpoint(&self, py: Python) -> PyResult<Vec<u8>> {
        in_turn(py, &self.0, |own| own.checkpoint())
    }

    fn restore(&self, py: Python, checkpoint: &[u8]) -> PyResult<()> {
        in_turn(py, &self.0, |own| own.restore(checkpoint))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        in_turn(py, &self.0, |own| own.save(path))
    }
}
