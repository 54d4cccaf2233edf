//! A tracker of many targets that takes rows like those of a scenario's logs.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use motes_core::error::{Error, Result, require};
use motes_models::equations::{EquationModel, Reading};
use motes_track::targets::{Detection, Target, TargetBuilder, TargetTracker};

use super::rows::{blank_unmeasured, fill};
use super::targets::Weighing;
use super::{Frame, Port, Setup, Sighted};

/// A [`TargetTracker`] for a scenario with `targets`, from [`Scenario::targets`](crate::scenario::Scenario::targets).
///
/// Values are in metres, seconds and radians, or degrees of latitude and longitude.
///
/// ```
/// let mut radar = motes::Scenario::open("scenarios/crossing.toml")?.targets()?;
/// for second in 0..6 {
///     radar.push("radar", second * 1_000_000_000, &[3.0 * second as f64, 40.0], &[])?;
/// }
/// assert_eq!(radar.tracker().targets()[0].id, 1);
/// # Ok::<(), motes::Error>(())
/// ```
pub struct ScenarioTargets {
    pub(crate) tracker: TargetTracker<EquationModel>,
    pub(crate) ports: Arc<[Port]>,
    pub(crate) frame: Option<Frame>,
    weighings: Vec<Weighing>,
    /// For each sensor, its fields as they last were, for a scan that does not say where it was made from.
    latest: Vec<Vec<f64>>,
    /// The text of each id that detections have given.
    labels: BTreeMap<u64, String>,
    /// The detections of the latest scan, each with its place among that scan's rows.
    pub(crate) taken: Vec<(usize, Reading)>,
    pub(crate) open: Option<OpenScan>,
}

/// A scan whose rows a stream is still gathering: its sensor, its time, and each row's values and id.
pub(crate) type OpenScan = (usize, i64, Vec<(Vec<f64>, Option<String>)>);

/// What a checkpoint holds beside the tracker's own.
#[derive(serde::Deserialize)]
struct Extra(
    Option<[f64; 3]>,
    Vec<Vec<f64>>,
    BTreeMap<u64, String>,
    #[serde(default)] Option<OpenScan>,
);

impl ScenarioTargets {
    pub(crate) fn new(
        setup: &Setup,
        (builder, weighings): (TargetBuilder<EquationModel>, Vec<Weighing>),
        frame: Option<Frame>,
    ) -> Result<Self> {
        let tracker = builder.build().map_err(|error| match error {
            Error::Unsupported(_) | Error::InvalidArgument { .. } => {
                Error::model("targets", None, error.to_string())
            }
            error => setup.blame(error),
        })?;
        if setup.filter.kalman.is_some() && tracker.particles().is_some() {
            return Err(Error::model(
                "filter.method",
                None,
                "these targets need particles: their model has a discrete state or a wide angle, or a detection leaves a ring or a ray",
            ));
        }
        // Any number serves for what a sensor observes, or for its noise.
        let blank = |sensor: &motes_models::equations::Sensor| {
            let is_any = |field| {
                sensor.channels.iter().any(|own| own.field == field)
                    || sensor.noises.contains(&field)
            };
            (0..sensor.fields.len())
                .map(|field| if is_any(field) { 1.0 } else { f64::NAN })
                .collect()
        };
        let latest = tracker.model().0.sensors.iter().map(blank).collect();
        Ok(Self {
            tracker,
            ports: setup.ports.clone(),
            frame,
            weighings,
            latest,
            labels: BTreeMap::new(),
            taken: Vec::new(),
            open: None,
        })
    }

    /// The tracker inside, for its targets and its health.
    pub fn tracker(&self) -> &TargetTracker<EquationModel> {
        &self.tracker
    }

    /// The names of the values in each of a sensor's rows, in order.
    ///
    /// # Errors
    /// There is no such sensor.
    pub fn columns(&self, source: &str) -> Result<Vec<&str>> {
        Ok(self.ports[Port::find(&self.ports, source)?].columns())
    }

    /// Takes a scan: a row for each detection, one after another. A row of NaN is no detection, but can say where the
    /// sensor was. `ids` is empty, or has each row's, with "" for none. Returns false if the scan came too late.
    ///
    /// # Errors
    /// The sensor is unknown, the number of values or of ids is wrong, or a value is one that it cannot have.
    pub fn push(&mut self, source: &str, time: i64, values: &[f64], ids: &[&str]) -> Result<bool> {
        self.take(Port::find(&self.ports, source)?, time, values, ids)
    }

    pub(crate) fn take(
        &mut self,
        sensor: usize,
        time: i64,
        values: &[f64],
        ids: &[&str],
    ) -> Result<bool> {
        let (port, compiled, weighing) =
            (&self.ports[sensor], &self.tracker.model().0.sensors[sensor], &self.weighings[sensor]);
        require(
            values.len().is_multiple_of(port.width()),
            "the values",
            "one for each of the source's columns in each row",
        )?;
        require(
            ids.is_empty() || ids.len() * port.width() == values.len(),
            "the ids",
            "none, or one for each row",
        )?;
        let (mut frame, mut latest) = (self.frame, self.latest[sensor].clone());
        let (mut detections, mut taken, mut labels) = (Vec::new(), Vec::new(), Vec::new());
        for (place, row) in values.chunks(port.width()).enumerate() {
            let mut fields = Vec::with_capacity(latest.len());
            fill(port, row, Sighted::default(), &mut frame, &mut fields)?;
            blank_unmeasured(compiled, &mut fields);
            latest
                .iter_mut()
                .zip(&fields)
                .filter(|own| !own.1.is_nan())
                .for_each(|(latest, own)| *latest = *own);
            if !compiled.can_score(&fields) {
                continue;
            }
            let at = |expression: &super::targets::Expression| {
                Some(expression.at(&[&fields[..], row].concat())).filter(|own| !own.is_nan())
            };
            let clutter = weighing
                .clutter
                .as_ref()
                .and_then(|(own, [mean, _])| Some(at(own)? / mean))
                .unwrap_or(1.0);
            let evidence =
                weighing.evidence.as_ref().and_then(at).unwrap_or(0.0).clamp(-100.0, 100.0);
            let text = ids
                .get(place)
                .map(|id| motes_logs::logs::canonical(id.trim()))
                .filter(|id| !id.is_empty());
            let id = text.map(|text| (motes_core::digest::digest([&*text]), text.into_owned()));
            let reading = Reading { sensor, values: fields };
            taken.push((place, reading.clone()));
            detections.push(Detection {
                reading,
                clutter,
                evidence,
                id: id.as_ref().map(|id| id.0),
            });
            labels.extend(id);
        }
        let like = Reading { sensor, values: latest };
        // Until a moving sensor has said where it is, an empty scan says nothing.
        if !compiled.can_score(&like.values) {
            self.taken.clear();
            return Ok(true);
        }
        let is_taken = self.tracker.push_scan(time, &like, &detections)?;
        if self.labels.len() > 2 * self.tracker.track_count() + 1024 {
            let alive = self.tracker.labels();
            self.labels.retain(|label, _| alive.contains(label));
        }
        self.labels.extend(labels);
        (self.frame, self.latest[sensor], self.taken) = (frame, like.values, taken);
        Ok(is_taken)
    }

    /// Whether a sensor's row at this time belongs to its scan that began at `start`.
    pub(crate) fn is_in_scan(&self, sensor: usize, start: i64, time: i64) -> bool {
        time.abs_diff(start) <= self.weighings[sensor].sweep.unsigned_abs()
    }

    /// The id that detections have given a target, as they spelled it.
    pub fn label(&self, target: &Target) -> Option<&str> {
        self.labels.get(&target.label?).map(String::as_str)
    }

    /// The latitude and longitude of a local position, once the frame has an origin.
    pub fn to_geodetic(&self, x: f64, y: f64) -> Option<[f64; 2]> {
        self.frame.map(|frame| frame.to_geodetic(x, y))
    }

    /// All that it believes, as bytes.
    ///
    /// # Errors
    /// Memory is short.
    pub fn checkpoint(&self) -> Result<Vec<u8>> {
        self.tracker.checkpoint_with((
            self.frame.map(|frame| frame.0),
            &self.latest,
            &self.labels,
            &self.open,
        ))
    }

    /// Goes on from a checkpoint of the same scenario.
    ///
    /// # Errors
    /// As for [`TargetTracker::restore`].
    pub fn restore(&mut self, checkpoint: &[u8]) -> Result<()> {
        self.tracker.restore_with(checkpoint, |Extra(origin, latest, labels, open)| {
            let is_elsewhere = self.frame.zip(origin).is_some_and(|(own, saved)| own.0 != saved);
            if is_elsewhere || !latest.iter().map(Vec::len).eq(self.latest.iter().map(Vec::len)) {
                return Err(motes_track::tracker::checkpoint::another_model(
                    "it was saved with another origin or other columns",
                ));
            }
            (self.frame, self.latest, self.labels) =
                (origin.map(Frame).or(self.frame), latest, labels);
            self.open = open.filter(|open| open.0 < self.latest.len());
            Ok(())
        })
    }

    /// Writes a checkpoint, replacing the file only once it is whole.
    ///
    /// # Errors
    /// The file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        motes_core::files::save(path.as_ref(), &self.checkpoint()?)
    }
}
