//! A scenario as the user gives it: its text, changes to it, and where its logs are.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use motes_core::error::{Error, Result};
use motes_models::equations::EquationModel;
use serde::{Deserialize, Serialize};

use super::{ScenarioTracker, Setup};

pub(super) const MAX_BYTES: usize = 1 << 20;

/// A scenario file, with any changes to its keys. Each command is one of its methods.
///
/// Mistakes show when it is used, as an [`Error::InvalidScenario`] that quotes the line.
///
/// ```
/// use motes::{scenario::Run, Scenario};
///
/// let scenario = Scenario::open("scenarios/nile.toml")?.set("filter.particles", 500);
/// let output = scenario.replay(&Run::new())?;
/// let level = output.table("estimates").and_then(|table| table.numbers("level")).unwrap();
/// assert_eq!(level.len(), 100);
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Scenario {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) changes: Vec<(String, String)>,
    pub(crate) data: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) supplied: Vec<(String, Arc<[u8]>)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) relocated: Vec<(String, PathBuf)>,
    #[serde(skip)]
    pub(crate) maps: Vec<(String, motes_models::catalog::OccupancyGrid)>,
    /// What its recordings say of their robots, which its copies share.
    #[cfg(feature = "recordings")]
    #[serde(skip)]
    pub(crate) robots: Arc<
        std::sync::Mutex<std::collections::BTreeMap<String, Arc<motes_logs::recordings::Robot>>>,
    >,
}

impl Scenario {
    /// Reads a file. The names of logs are relative to its folder.
    ///
    /// # Errors
    /// It cannot be read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut text) = (path.as_ref(), String::new());
        let read = |file| {
            encoding_rs_io::DecodeReaderBytesBuilder::new()
                .strip_bom(true)
                .build(file)
                .take(MAX_BYTES as u64 + 4)
                .read_to_string(&mut text)
        };
        std::fs::File::open(path).and_then(read).map_err(|cause| Error::io(path, cause))?;
        Ok(Self::from_text(text, path))
    }

    /// Takes text as if it were the file at `path`.
    pub fn from_text(text: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            text: text.into(),
            changes: Vec::new(),
            data: None,
            supplied: Vec::new(),
            relocated: Vec::new(),
            maps: Vec::new(),
            #[cfg(feature = "recordings")]
            robots: Arc::default(),
        }
    }

    /// Gives a dotted key a TOML value. Text that is no TOML value is taken as a string.
    pub fn set(mut self, key: &str, value: impl std::fmt::Display) -> Self {
        self.changes.push((key.trim().into(), value.to_string()));
        self
    }

    /// Makes the names of logs relative to this folder.
    pub fn data(self, folder: impl Into<PathBuf>) -> Self {
        Self { data: Some(folder.into()), ..self }
    }

    /// Supplies the contents of a file that the scenario names, in place of the disk.
    pub fn supply(mut self, name: &str, contents: impl Into<Arc<[u8]>>) -> Self {
        self.supplied.push((name.into(), contents.into()));
        self
    }

    /// Gives a laser its map from memory, in place of any that the scenario names.
    pub fn map(mut self, sensor: &str, map: motes_models::catalog::OccupancyGrid) -> Self {
        self.maps.retain(|own| own.0 != sensor);
        self.maps.push((sensor.into(), map));
        self
    }

    /// Reads a file that the scenario names from another path, as suits a recording too large for memory.
    pub fn relocate(mut self, name: &str, path: impl Into<PathBuf>) -> Self {
        self.supplied.retain(|file| file.0 != name);
        self.relocated.push((name.into(), path.into()));
        self
    }

    /// Its model, for a filter of your own.
    ///
    /// # Errors
    /// The scenario has a mistake, or its map or landmarks cannot be read.
    pub fn model(&self) -> Result<EquationModel> {
        self.with_setup(|setup| Ok(setup.model.clone()))
    }

    /// A tracker for its model and filter, which takes rows like those of its logs.
    ///
    /// # Errors
    /// As for [`model`](Self::model), or memory is short.
    pub fn tracker(&self) -> Result<ScenarioTracker> {
        self.with_setup(Setup::live_tracker)
    }

    /// A tracker for its `targets`, which takes scans like those of its logs.
    ///
    /// # Errors
    /// The scenario has a mistake, or no `targets`.
    pub fn targets(&self) -> Result<super::ScenarioTargets> {
        self.with_setup(|setup| {
            super::ScenarioTargets::new(setup, setup.targets(&setup.model, &[])?, setup.frame)
        })
    }

    /// For each source or map that comes from a recording: its key, as in `sensors.laser.map`, its `topic` and its `file`.
    ///
    /// # Errors
    /// The scenario is not TOML.
    pub fn topics(&self) -> Result<Vec<[String; 3]>> {
        let document = super::document::Document::new(self)?;
        let top = document.section("");
        let entry = |key: &str| {
            let (key, topic) =
                (key.strip_suffix(".topic").filter(|own| *own != "truth")?, top.text(key)?);
            let owners = core::iter::successors(Some(key), |own| Some(own.rsplit_once('.')?.0));
            let file = owners.filter_map(|own| top.text(&format!("{own}.file"))).next();
            Some([key, topic, file.unwrap_or_default()].map(String::from))
        };
        Ok(top.settings().filter_map(|(key, _)| entry(key)).collect())
    }

    /// The frame whose pose is estimated, and then every frame that its recording fixes to that one. Each has its pose
    /// there: x, y and z, and a quaternion's x, y, z and w. It is empty if no recording names a frame.
    ///
    /// # Errors
    /// The scenario is not TOML, or a recording is damaged.
    #[cfg(feature = "recordings")]
    pub fn frames(&self) -> Result<Vec<(String, [f64; 7])>> {
        let document = super::document::Document::new(self)?;
        let folder = super::setup::folder(self, &document);
        let frames = super::mounts::frames(self, &document.section(""), &|name| {
            super::setup::find(self, &folder, name)
        })?;
        let numbers = |(name, pose): (String, motes_core::nalgebra::Isometry3<f64>)| {
            let (place, turn) = (pose.translation, pose.rotation);
            (name, [place.x, place.y, place.z, turn.i, turn.j, turn.k, turn.w])
        };
        Ok(frames.into_iter().map(numbers).collect())
    }

    /// A JSON Schema of the file, for editors.
    pub fn schema() -> String {
        format!("{:#}\n", super::schema::schema())
    }

    /// Does work that may blame a key, and shows such an error at its line.
    pub(crate) fn with_setup<T>(&self, work: impl FnOnce(&Setup) -> Result<T>) -> Result<T> {
        Setup::new(self)
            .and_then(|setup| work(&setup).map_err(|error| setup.document.explain(error)))
    }
}
