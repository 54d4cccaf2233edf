//! A model compiled from equations and the catalogue, and the values that it reads.

use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{format, vec};

use motes_core::error::{Error, Result};
use motes_core::math::columns::reusable;
use motes_core::model::{Component, Description, Model, Scan, SensorInfo};
use motes_core::suggest::hint;

use super::ModelBuilder;
use super::compiler::Field;
use super::motion::Motion;
use super::program::Arguments;
use super::sensor::Sensor;
use super::start::{Prior, Start};

/// The most detections at one time, with data association.
pub(crate) const MAX_DETECTIONS: usize = 256;

reusable! {
    /// A control for an [`EquationModel`].
    #[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
    pub struct Control {
        #[doc(hidden)] pub values: Vec<f64>,
        /// The standard deviation of each value, which a tracker sets while the control is stale.
        #[serde(skip)]
        #[doc(hidden)] pub doubts: Vec<f64>,
        /// Empty unless a tracker has made it stand for several steps.
        #[serde(skip)]
        pub(super) composed: Vec<f64>,
    }
}

reusable! {
    /// A reading for an [`EquationModel`].
    #[derive(Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
    pub struct Reading {
        #[doc(hidden)] pub sensor: usize,
        #[doc(hidden)] pub values: Vec<f64>,
    }
}

impl PartialEq for Control {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

impl Control {
    #[doc(hidden)]
    pub fn new(values: Vec<f64>) -> Self {
        Self { doubts: vec![0.0; values.len()], values, composed: Vec::new() }
    }

    #[doc(hidden)]
    pub fn is_stale(&self) -> bool {
        self.doubts.iter().any(|&doubt| doubt != 0.0)
    }

    /// Its numbers, to overwrite without allocating, in the order of [`EquationModel::control_columns`].
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }
}

impl Reading {
    /// Its numbers, in the order of [`EquationModel::reading_columns`]. NaN is a missing one.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Its numbers, to overwrite without allocating.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }
}

#[derive(Debug)]
pub struct Compiled {
    pub description: Description,
    pub(super) start: Start,
    pub prior: Prior,
    pub(super) motion: Motion,
    pub sensors: Vec<Sensor>,
    /// Whether the user gave the first heading.
    pub(super) keeps_heading: bool,
}

/// A model made of catalogue models and equations, with the keys of a scenario file.
/// It is cheap to clone.
///
/// ```
/// use motes::{EquationModel, ParticleFilter};
///
/// let model = EquationModel::builder()
///     .set("initial.x", "normal(0, 1)")
///     .set("initial.y", "normal(0, 1)")
///     .set("motion.model", "constant_velocity")
///     .set("motion.noise", 0.1)
///     .set("sensors.camera.equations", "offset ~ normal(x - y, 0.2)")
///     .build()?;
/// let mut filter = ParticleFilter::builder(model.clone()).build()?;
/// filter.step(0.1, &model.control(&[])?, &model.reading("camera", &[("offset", 1.0)])?)?;
/// let mean = filter.estimate().mean();
/// assert!((mean[0] - mean[1] - 1.0).abs() < 0.1);
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EquationModel(#[doc(hidden)] pub Arc<Compiled>);

fn arrange(key: &str, fields: &[Field], values: &[(&str, f64)]) -> Result<Vec<f64>> {
    let mut arranged = vec![f64::NAN; fields.len()];
    for &(name, value) in values {
        let names = || fields.iter().map(|field| field.name.as_str());
        let unknown = || {
            Error::model(key, None, format!("there is no column `{name}`{}", hint(name, names())))
        };
        arranged[names().position(|field| field == name).ok_or_else(unknown)?] = value;
    }
    Ok(arranged)
}

impl EquationModel {
    /// Starts defining a model.
    pub fn builder() -> ModelBuilder {
        ModelBuilder::default()
    }

    /// The states, then the unknown parameters.
    pub fn components(&self) -> &[Component] {
        &self.0.description.components
    }

    /// The sensors, in the order that they were defined.
    pub fn sensors(&self) -> &[SensorInfo] {
        &self.0.description.sensors
    }

    #[doc(hidden)]
    pub fn control_fields(&self) -> &[Field] {
        &self.0.motion.fields
    }

    #[doc(hidden)]
    pub fn has_density(&self) -> bool {
        self.0.motion.density.is_some()
    }

    /// For a model with states that reset: whether an interval ends at this time in seconds.
    #[doc(hidden)]
    pub fn ends_interval(&self, time: f64) -> Option<bool> {
        let clock = [time + self.0.description.fixed_step?, 0.0, 0.0];
        let [begins] = self
            .0
            .motion
            .begins_interval
            .as_ref()?
            .run_shared(&Arguments { clock, ..Arguments::default() })?;
        Some(begins != 0.0)
    }

    #[doc(hidden)]
    pub fn sensor_index(&self, name: &str) -> Result<usize> {
        let names = || self.sensors().iter().map(SensorInfo::name);
        names().position(|sensor| sensor == name).ok_or_else(|| {
            Error::model(
                "sensors",
                None,
                format!("there is no sensor `{name}`{}", hint(name, names())),
            )
        })
    }

    /// The columns that the motion reads.
    pub fn control_columns(&self) -> impl Iterator<Item = &str> {
        self.control_fields().iter().map(|field| field.name.as_str())
    }

    /// The columns that a sensor reads.
    ///
    /// # Errors
    /// There is no such sensor.
    pub fn reading_columns(&self, sensor: &str) -> Result<impl Iterator<Item = &str> + use<'_>> {
        Ok(self.0.sensors[self.sensor_index(sensor)?]
            .fields
            .iter()
            .map(|field| field.name.as_str()))
    }

    /// A control, from a value for each of the motion's columns.
    ///
    /// # Errors
    /// A column is unknown, missing or not finite.
    pub fn control(&self, values: &[(&str, f64)]) -> Result<Control> {
        let control = Control::new(arrange("motion", self.control_fields(), values)?);
        self.check_input(&control).map(|()| control)
    }

    /// A reading, from values for a sensor's columns. Statements that lack one are left out.
    ///
    /// # Errors
    /// The sensor or a column is unknown, or no statement has all its columns.
    pub fn reading(&self, sensor: &str, values: &[(&str, f64)]) -> Result<Reading> {
        let values = arrange(
            &format!("sensors.{sensor}"),
            &self.0.sensors[self.sensor_index(sensor)?].fields,
            values,
        )?;
        self.scan(sensor, &values)
    }

    /// A laser's ranges, after any settings that it takes from columns; or, with data association, each detection's columns one after another.
    ///
    /// # Errors
    /// The sensor is unknown, or the number of values is wrong for it.
    pub fn scan(&self, sensor: &str, values: &[f64]) -> Result<Reading> {
        let reading = Reading { sensor: self.sensor_index(sensor)?, values: values.into() };
        self.source(&reading).map(|_| reading)
    }
}

impl Sensor {
    /// The numbers in one row, apart from the ranges of scans that differ in length.
    pub fn width(&self) -> usize {
        self.fields.len() + self.laser.as_ref().and_then(|laser| laser.rays).unwrap_or(0)
    }

    pub(crate) fn is_ragged(&self) -> bool {
        self.laser.as_ref().is_some_and(|laser| laser.rays.is_none())
    }

    /// A laser's reading, whose ranges follow any settings that its rows give.
    pub fn scan<'a>(&'a self, values: &'a [f64]) -> Option<Scan<'a>> {
        let finder = self.laser.as_ref()?;
        let (fields, ranges) = values.split_at(self.fields.len().min(values.len()));
        let arguments = Arguments { fields, ..Arguments::default() };
        let geometry = self
            .geometry
            .as_ref()
            .map(|program| program.run_shared(&arguments).unwrap_or([f64::NAN; 4]));
        Some(Scan { finder, ranges, geometry, view: Default::default() })
    }

    #[doc(hidden)]
    pub fn associates(&self) -> bool {
        self.association.is_some() || self.is_unnamed
    }

    /// Whether a row holds anything to score.
    pub fn can_score(&self, values: &[f64]) -> bool {
        self.laser.is_some() || self.channels.iter().any(|channel| channel.is_present(values))
    }
}
