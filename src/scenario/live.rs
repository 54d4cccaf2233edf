//! A tracker that takes rows like those of a scenario's logs.

use std::path::Path;
use std::sync::Arc;

use super::{Feed, Frame, Port};
use crate::equations::{Control, EquationModel, Reading};
use crate::error::{Error, Result, require};
use crate::filter::{Outcome, Report};
use crate::model::Model;
use crate::suggest::hint;
use crate::tracker::Tracker;
use crate::tracker::checkpoint::{ANOTHER_MODEL, Rows, another_model, format1};

/// The rows of one log that never reached the filter.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dropped {
    pub(crate) missing: u64,
    pub(crate) repeated: u64,
    pub(crate) unknown_landmarks: u64,
}

#[derive(Clone)]
struct Seen {
    dropped: Dropped,
    /// The last row, for telling a repeat.
    time: Option<i64>,
    row: Vec<f64>,
}

/// A [`Tracker`] for a scenario, from [`Scenario::tracker`](crate::Scenario::tracker).
///
/// It turns latitude and longitude into the local frame, looks up landmarks and drops empty and
/// repeated rows, just as a replay does, so the two give the same bits. Values are in metres,
/// seconds and radians, or degrees of latitude and longitude: the logs' units and offsets do not apply.
///
/// ```
/// let mut robot = motes::Scenario::open("scenarios/rover.toml")?.tracker()?;
/// robot.push("motion", 0, &[1.5, 0.0], None)?; // speed and turn rate
/// robot.push("gps", 300_000_000, &[48.137, 11.575], None)?;
/// robot.push("beacons", 600_000_000, &[41.2], Some("A"))?;
/// assert!(robot.tracker().estimate().sd(0) < 3.0);
/// # Ok::<(), motes::Error>(())
/// ```
pub struct ScenarioTracker {
    pub(crate) tracker: Tracker<EquationModel>,
    pub(crate) ports: Arc<[Port]>,
    pub(crate) frame: Option<Frame>,
    /// The frame that it was built with, which a checkpoint has to share.
    given_frame: Option<Frame>,
    seen: Vec<Seen>,
    control: Control,
    reading: Reading,
}

impl ScenarioTracker {
    pub(crate) fn new(
        tracker: Tracker<EquationModel>,
        ports: Arc<[Port]>,
        frame: Option<Frame>,
    ) -> Self {
        let seen = ports
            .iter()
            .map(|port| Seen {
                dropped: Dropped::default(),
                time: None,
                row: vec![0.0; port.width()],
            })
            .collect();
        let (control, reading) = tracker.model().blanks();
        Self {
            tracker,
            ports,
            frame,
            given_frame: frame,
            seen,
            control: control.unwrap_or_default(),
            reading: reading.unwrap_or_default(),
        }
    }

    /// The tracker inside, for estimates, particles and health.
    pub fn tracker(&mut self) -> &mut Tracker<EquationModel> {
        &mut self.tracker
    }

    pub(crate) fn port(&self, source: &str) -> Result<usize> {
        let names = || self.ports.iter().map(|port| port.name.as_str());
        names().position(|name| name == source).ok_or_else(|| {
            Error::model(
                "sensors",
                None,
                format!("there is no source `{source}`{}", hint(source, names())),
            )
        })
    }

    /// The names of the values that `motion` or a sensor takes, in order. A laser takes `ranges`.
    ///
    /// # Errors
    /// There is no such source.
    pub fn columns(&self, source: &str) -> Result<Vec<&str>> {
        let port = &self.ports[self.port(source)?];
        Ok(port.wanted[..port.wanted.len() - usize::from(port.landmarks.is_some())]
            .iter()
            .map(|column| column.name.as_str())
            .collect())
    }

    /// Takes a row for `motion` or a sensor, with NaN for a missing value. A scan is one row; with data
    /// association, give all the detections of one time, row after row.
    ///
    /// A control that is taken has the outcome `Fused`. An empty or repeated row, or one with an
    /// unknown landmark, is `Skipped`.
    ///
    /// # Errors
    /// The source is unknown, the number of values is wrong, or one is infinite.
    pub fn push(
        &mut self,
        source: &str,
        time: i64,
        values: &[f64],
        landmark: Option<&str>,
    ) -> Result<Outcome> {
        let index = self.port(source)?;
        let landmarks = self.ports[index].landmarks.as_ref();
        require(
            landmarks.is_some() == landmark.is_some(),
            "a landmark's id",
            "given for a sensor with landmarks, and for no other",
        )?;
        let landmark =
            landmarks.zip(landmark).and_then(|(landmarks, id)| landmarks.table.labels.find(id));
        let report = self.take(index, time, values, landmark, true)?;
        if report.is_none() {
            self.tracker.advance_to(time)?;
        }
        Ok(report.map_or(Outcome::Skipped, |report| report.outcome))
    }

    /// Returns no report for a row that was dropped.
    pub(crate) fn take(
        &mut self,
        index: usize,
        time: i64,
        values: &[f64],
        landmark: Option<u32>,
        arrived: bool,
    ) -> Result<Option<Report>> {
        let (port, seen, width) =
            (&self.ports[index], &mut self.seen[index], self.ports[index].width());
        let sensor = port.sensor.map(|sensor| &self.tracker.model().0.sensors[sensor]);
        let associates = sensor.is_some_and(|sensor| sensor.associates());
        require(
            if associates { values.len().is_multiple_of(width) } else { values.len() == width },
            "the values",
            "one for each of the source's columns",
        )?;
        let Some(sensor) = sensor else {
            if values.iter().any(|value| value.is_nan()) {
                seen.dropped.missing += 1;
                return Ok(None);
            }
            self.control.values.copy_from_slice(values);
            let taken = self.tracker.take_control(time, &self.control, arrived)?;
            return Ok(Some(Report {
                outcome: if taken { Outcome::Fused } else { Outcome::Late },
                ..Report::default()
            }));
        };
        let is_empty = values.iter().all(|value| value.is_nan()) && !values.is_empty();
        if is_empty || port.landmarks.is_some() && landmark.is_none() {
            *(if is_empty {
                &mut seen.dropped.missing
            } else {
                &mut seen.dropped.unknown_landmarks
            }) += 1;
            return Ok(None);
        }
        if seen.time.is_some_and(|last| time.abs_diff(last) < port.repeats_within.unsigned_abs())
            && seen.row == values
        {
            (seen.time, seen.dropped.repeated) = (Some(time), seen.dropped.repeated + 1);
            return Ok(None);
        }
        let (mut frame, fields) = (self.frame, &mut self.reading.values);
        fields.clear();
        for row in values.chunks(width) {
            let start = fields.len();
            fill(port, row, landmark, &mut frame, fields)?;
            if !sensor.can_score(&fields[start..])
                || associates && fields[start..].iter().any(|value| value.is_nan())
            {
                fields.truncate(start);
            }
        }
        if fields.is_empty() && !values.is_empty() {
            seen.dropped.missing += 1;
            return Ok(None);
        }
        self.reading.sensor = index;
        let report = self.tracker.push_reading(time, &self.reading)?;
        if !associates {
            seen.time = Some(time);
            seen.row.copy_from_slice(values);
        }
        self.frame = frame;
        Ok(Some(report))
    }

    pub(crate) fn dropped(&self) -> impl Iterator<Item = Dropped> + '_ {
        self.seen.iter().map(|seen| seen.dropped)
    }

    /// The latitude and longitude of a local position, once the frame has an origin.
    pub fn to_geodetic(&self, x: f64, y: f64) -> Option<[f64; 2]> {
        self.frame.map(|frame| frame.to_geodetic(x, y))
    }

    /// All that it remembers, as bytes.
    ///
    /// # Errors
    /// Memory is short.
    pub fn checkpoint(&self) -> Result<Vec<u8>> {
        let store = |seen: &Seen| {
            let Dropped { missing, repeated, unknown_landmarks } = seen.dropped;
            let dropped = format1::Dropped { missing, repeated, unknown_landmarks };
            format1::Seen { dropped, time: seen.time, row: seen.row.clone() }
        };
        let seen = self.seen.iter().map(store).collect();
        self.tracker.checkpoint_with(Some(Rows { origin: self.frame.map(|frame| frame.0), seen }))
    }

    /// Goes on from a checkpoint of the same scenario, with the same bits as an unbroken run.
    ///
    /// # Errors
    /// The bytes are damaged, or come from another model, cloud size or a later format.
    pub fn restore(&mut self, checkpoint: &[u8]) -> Result<()> {
        self.resume(checkpoint).map_err(|error| error.typed_if(self.tracker.typed_errors))
    }

    pub(crate) fn resume(&mut self, checkpoint: &[u8]) -> Result<()> {
        let mut opened = self.tracker.open(checkpoint)?;
        let rows = opened.rows.take().ok_or_else(|| another_model(ANOTHER_MODEL))?;
        let saved = rows.origin.map(Frame);
        if let Some(Frame([latitude, longitude, height])) =
            saved.filter(|saved| self.given_frame.is_some_and(|given| given != *saved))
        {
            return Err(another_model(&format!(
                "it was saved with the frame's origin at [{latitude}, {longitude}, {height}]"
            )));
        }
        self.tracker.resume(opened)?;
        self.frame = saved.or(self.given_frame);
        for (own, saved) in self.seen.iter_mut().zip(rows.seen) {
            let format1::Dropped { missing, repeated, unknown_landmarks } = saved.dropped;
            own.dropped = Dropped { missing, repeated, unknown_landmarks };
            own.time = saved.time.filter(|_| own.row.len() == saved.row.len());
            own.row.iter_mut().zip(saved.row).for_each(|(own, saved)| *own = saved);
        }
        Ok(())
    }

    /// Writes a checkpoint, replacing the file only once it is whole.
    ///
    /// # Errors
    /// The file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        crate::files::save(path.as_ref(), &self.checkpoint()?)
            .map_err(|error| error.typed_if(self.tracker.typed_errors))
    }
}

/// Appends the model's fields for one row.
fn fill(
    port: &Port,
    row: &[f64],
    landmark: Option<u32>,
    frame: &mut Option<Frame>,
    fields: &mut Vec<f64>,
) -> Result<()> {
    if port.feeds.is_empty() {
        fields.extend(row);
    }
    let mut fix = [f64::NAN; 3];
    if port.is_geodetic() && Frame::is_fix(row[0], row[1]) {
        require(
            Frame::is_on_earth(row[0], row[1]),
            "latitude and longitude",
            "in degrees; set the column's `unit`, as in \"1e-7 deg\", or name the value in `missing`",
        )?;
        let height = if port.feeds.contains(&Feed::Fix(2)) { row[2] } else { f64::NAN };
        let frame = frame.get_or_insert(Frame([
            row[0],
            row[1],
            if height.is_finite() { height } else { 0.0 },
        ]));
        let [x, y] = frame.to_local(row[0], row[1]);
        fix = [x, y, height - frame.0[2]];
    }
    fields.extend(port.feeds.iter().map(|feed| match (*feed, &port.landmarks, landmark) {
        (Feed::Column(column), ..) => row[column],
        (Feed::Fix(axis), ..) => fix[axis],
        (Feed::Landmark(column), Some(landmarks), Some(landmark)) => {
            landmarks.value(landmark as usize, column, frame)
        }
        _ => f64::NAN,
    }));
    Ok(())
}
