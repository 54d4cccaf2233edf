//! The rules that go by the order of time, and so are rewound with the filter.

use alloc::vec::Vec;
use alloc::{format, vec};

use motes_core::filter::{Conflict, Outcome, Report, Widening};
use motes_core::health::{Archive, Fault, Incident, Ledger, Place};
use motes_core::math::columns::reusable;
use motes_core::math::seconds;
use motes_core::model::Description;

use super::readings::{ReadingWatch, Row, Ruling};
use super::silence::ControlWatch;

/// A start stands once this many readings have agreed with it.
const CONFIRMED: u64 = 5;
/// It is tried again at most this often, so that noise that is too small still shows.
const MOST_RESTARTS: u64 = 3;
/// Metres a second past which a second fix shows a bad first one, and not a fast target.
const FASTEST: f64 = 3000.0;
/// A reading this many standard deviations from a fresh start is of another place.
const ELSEWHERE: f64 = 100.0;
/// An update takes one variance from another, and rounding leaves 2% of error in the result at this ratio of their roots.
const SHARPEST: f64 = 1e7;
/// Controls that begin this many seconds after the start may be why a track went wrong.
const LATE: f64 = 5.0;

/// When a sensor was last heard, and what had happened by then.
#[derive(Clone, Copy, Debug, Default)]
struct Heard {
    ever: bool,
    place: Place,
    /// The time of its last reading that was not an echo.
    spoke: i64,
    activity: Activity,
}

/// Running totals, whose growth says what went on during a silence.
#[derive(Clone, Copy, Debug, Default)]
struct Activity {
    /// Seconds in which the controls had the robot moving.
    moving: f64,
    readings: u64,
    /// Readings from sensors that locate.
    fixes: u64,
}

impl Activity {
    fn archive(&mut self, archive: &mut Archive) {
        archive.field("moving", &mut self.moving);
        archive.field("readings", &mut self.readings);
        archive.field("fixes", &mut self.fixes);
    }
}

reusable! {
    pub(crate) struct Inspector {
        controls: ControlWatch,
        sensors: Vec<ReadingWatch>,
        heard: Vec<Heard>,
        activity: Activity,
        /// The reading that placed the cloud, and the latest that bore on its place.
        start: Place,
        latest_fix: i64,
        /// How many readings the start still needs to be confirmed, and how often it was tried again.
        unconfirmed: u64,
        restarts: u64,
        /// A first fix that the second was far from, and the speed between them, until a third tells why.
        leap: (Place, f64),
        /// The seconds before the first control.
        unguided: f64,
    }
}

impl Inspector {
    pub(crate) fn new(description: &Description) -> Self {
        Self {
            controls: ControlWatch::new(description),
            sensors: vec![ReadingWatch::default(); description.sensors.len()],
            heard: vec![Heard::default(); description.sensors.len()],
            activity: Activity::default(),
            start: Place::default(),
            latest_fix: i64::MIN,
            unconfirmed: CONFIRMED,
            restarts: 0,
            leap: Default::default(),
            unguided: 0.0,
        }
    }

    /// If the control is stale in the step between these times: for each of its columns, the standard
    /// deviation of the amount (rate times seconds) that the step may be off by.
    pub(crate) fn doubts(
        &self,
        description: &Description,
        from: i64,
        to: i64,
    ) -> Option<impl Iterator<Item = f64>> {
        let staleness = move |column: usize| self.controls.staleness(description, column, from, to);
        let doubt = move |column: usize| {
            let clipped = self
                .controls
                .clippings
                .get(column)
                .map_or(0.0, |clipping| clipping.doubt(from, to));
            staleness(column)
                .map_or(0.0, |size| size * self.controls.doubt(description, column))
                .max(clipped)
        };
        let columns = 0..description.controls.len();
        let judged = if self.controls.is_in_parts() { columns.len() } else { 1 };
        let is_stale = columns.clone().take(judged).any(|column| staleness(column).is_some());
        let is_clipped = self.controls.clippings.iter().any(|clipping| clipping.is_clipped);
        (is_stale || is_clipped || self.controls.is_parked(description, to))
            .then(|| columns.map(doubt))
    }

    /// Stops the speeds that have been stale for long, for a step between these times.
    pub(crate) fn stop_stale(
        &self,
        description: &Description,
        (from, to): (i64, i64),
        values: &mut [f64],
    ) {
        values.iter_mut().enumerate().for_each(|(column, value)| {
            *value *= self.controls.held(description, column, self.latest_fix, from, to)
        });
    }

    pub(crate) fn pass_time(&mut self, from: i64, to: i64) {
        if to > from {
            self.controls.pass_time();
        }
        if self.latest_fix == i64::MIN {
            self.latest_fix = from;
        }
        if !self.controls.has_begun() {
            self.unguided += seconds(to.saturating_sub(from));
        } else if !self.controls.at_rest {
            self.activity.moving += seconds(to.saturating_sub(from));
        }
    }

    pub(crate) fn control(
        &mut self,
        description: &Description,
        place: Place,
        until: i64,
        values: &[f64],
    ) {
        self.controls.observe(description, place, until, values);
    }

    pub(crate) fn last_heard(&self, sensor: usize) -> Option<i64> {
        self.heard[sensor].ever.then_some(self.heard[sensor].place.time)
    }

    /// Whether a sensor that only repeats itself should have had something new to say by this time.
    pub(crate) fn is_held_too_long(&self, sensor: usize, time: i64) -> bool {
        let rhythm = &self.sensors[sensor].rhythm;
        rhythm.is_known()
            && seconds(time.saturating_sub(self.heard[sensor].spoke)) > 4.0 * rhythm.mean
    }

    /// Decides on a reading from its report, before that is committed.
    pub(crate) fn judge(&self, description: &Description, row: &Row, report: &Report) -> Ruling {
        let has_witness = self.controls.has_begun() || description.sensors.len() > 1;
        let info = &description.sensors[row.sensor];
        let ruling =
            self.sensors[row.sensor].judge(row, info, report, has_witness, description.leaps);
        let is_new = self.unconfirmed > 0 && self.restarts < MOST_RESTARTS;
        if !(is_new
            && info.locates
            && report.outlier
            && matches!(ruling, Ruling::Use | Ruling::LeaveOut(Fault::Wild)))
        {
            return ruling;
        }
        let elapsed = seconds(row.place.time.saturating_sub(self.latest_fix.max(i64::MIN / 2)));
        let miss =
            report.residuals().iter().fold(0.0, |most, residual| residual.miss.abs().max(most));
        let relocates = description.starts_unknown;
        if !description.open_velocities.is_empty()
            && ruling == Ruling::Use
            && miss > 0.0
            && miss < FASTEST * elapsed
        {
            return Ruling::Widen(Widening { speed: miss / elapsed, relocates });
        }
        if relocates && ruling == Ruling::Use && report.worst_residual() > ELSEWHERE {
            return Ruling::Widen(Widening { speed: 0.0, relocates });
        }
        ruling
    }

    /// Takes note of a reading once it has been dealt with. One that was not due has no report.
    pub(crate) fn reading(
        &mut self,
        description: &Description,
        row: &Row,
        report: Option<&Report>,
        ruling: Ruling,
    ) {
        let info = &description.sensors[row.sensor];
        let is_used = matches!(ruling, Ruling::Use | Ruling::UseDespite(_) | Ruling::Widen(_));
        self.hear(description, row, is_used);
        match report.and_then(|report| report.conflict) {
            Some(Conflict::Step(size)) => {
                self.sensors[row.sensor].ledger.note(Fault::Stepped, row.place, size)
            }
            Some(Conflict::SetAside(sensor)) => self.sensors[sensor].ledger.note(
                Fault::SetAside,
                Place { line: 0, ..row.place },
                0.0,
            ),
            None => {}
        }
        let watch = &mut self.sensors[row.sensor];
        let is_news = !watch.repeats(row);
        if row.is_echo {
            watch.echo(row.place);
        }
        let Some(report) = report else { return };
        watch.observe(row, info, report, ruling);
        if report.undefined {
            watch.ledger.note(Fault::Undefined, row.place, 0.0);
        }
        let is_swamped = |own: &motes_core::filter::PredictiveResidual| {
            own.noise_sd > 0.0 && own.sd > SHARPEST * own.noise_sd
        };
        if is_used && report.outcome == Outcome::Fused && report.residuals().iter().any(is_swamped)
        {
            watch.ledger.note(Fault::Swamped, row.place, 0.0);
        }
        if is_used && info.locates {
            let (first, speed) = core::mem::take(&mut self.leap);
            let elapsed = seconds(row.place.time.saturating_sub(self.latest_fix));
            let is_slow = |residual: &motes_core::filter::PredictiveResidual| {
                residual.miss.abs() < 0.2 * speed * elapsed
            };
            if !report.residuals().is_empty() && report.residuals().iter().all(is_slow) {
                watch.ledger.note(Fault::BadStart, first, 0.0);
            }
        }
        if let Ruling::Widen(widening) = ruling {
            self.restarts += 1;
            if widening.relocates && self.unconfirmed == CONFIRMED {
                self.leap = (self.start, widening.speed);
            }
            if widening.speed == 0.0 {
                watch.ledger.note(Fault::BadStart, self.start, 0.0);
            }
        }
        if is_used {
            self.controls.vouch(description, row.place.time, !report.outlier);
        }
        if !is_used || !info.locates {
            return;
        }
        self.latest_fix = row.place.time;
        match report.outcome {
            Outcome::Located | Outcome::Recovered => {
                self.start = row.place;
                self.unconfirmed = CONFIRMED;
                self.restarts =
                    if report.outcome == Outcome::Recovered { 0 } else { self.restarts };
            }
            _ => self.unconfirmed = self.unconfirmed.saturating_sub(u64::from(is_news)),
        }
    }

    fn hear(&mut self, description: &Description, row: &Row, is_used: bool) {
        let Row { sensor, place, is_echo, .. } = *row;
        if let Some((fault, incident)) = self.gap(description, sensor, place.time, false) {
            self.sensors[sensor].ledger.add(fault, incident);
        }
        let heard = &mut self.heard[sensor];
        if heard.ever && !is_echo {
            self.sensors[sensor].rhythm.observe(seconds(place.time.saturating_sub(heard.spoke)));
        }
        self.activity.readings = self.activity.readings.wrapping_add(1);
        let is_fix =
            is_used && (description.sensors[sensor].locates || description.sensors[sensor].maps);
        self.activity.fixes = self.activity.fixes.wrapping_add(u64::from(is_fix));
        let spoke = if is_echo { heard.spoke } else { place.time };
        *heard = Heard { ever: true, place, spoke, activity: self.activity };
    }

    /// A sensor's silence until this time, if it matters: the state moved, and no other sensor located it.
    fn gap(
        &self,
        description: &Description,
        sensor: usize,
        time: i64,
        lasts: bool,
    ) -> Option<(Fault, Incident)> {
        let (heard, info) = (&self.heard[sensor], &description.sensors[sensor]);
        let size = seconds(time.saturating_sub(heard.place.time));
        let limit = self.sensors[sensor].rhythm.limit(info.timeout);
        if !heard.ever || size <= limit || info.is_switched {
            return None;
        }
        let has_moved = if self.controls.has_begun() {
            self.activity.moving - heard.activity.moving > limit
        } else {
            self.activity.readings != heard.activity.readings
        };
        let is_covered = self.activity.fixes != heard.activity.fixes;
        // Landmarks go out of sight, so a sensor of them is often silent. An IMU is there to bridge outages.
        let is_noise = |name: &str| name == "accuracy" || name.starts_with("covariance_");
        let is_steady = description.inertial.is_none()
            && info.columns.iter().all(|column| column.observed || is_noise(&column.name));
        let fault = match (has_moved, is_covered) {
            _ if info.timeout.is_some() => Fault::Silent,
            (true, false) if is_steady && size > 1.5 * limit => Fault::Silent,
            (true, false) if size > 1.5 * limit => Fault::Pause,
            (true, true) if lasts && size > 3.0 * limit => Fault::Pause,
            _ => return None,
        };
        Some((fault, Incident { count: 1, first: heard.place, until: time, size }))
    }

    /// All that is known against a source by now. The motion comes after the sensors.
    pub(crate) fn account(&self, description: &Description, source: usize, now: i64) -> Ledger {
        let Some(watch) = self.sensors.get(source) else {
            return self.controls.account(description, now);
        };
        let mut ledger = watch.account();
        self.gap(description, source, now, true)
            .into_iter()
            .for_each(|(fault, incident)| ledger.add(fault, incident));
        ledger
    }

    /// A robot may well stand silent until it is first driven, so this is a fault only of a track that went wrong.
    pub(crate) fn late_start(&self, start: i64) -> Ledger {
        let mut ledger = Ledger::default();
        if self.controls.has_begun() && self.unguided > LATE {
            let until = start.saturating_add((self.unguided * 1e9) as i64);
            let first = Place { time: start, line: 0 };
            ledger.add(Fault::LateStart, Incident { count: 1, first, until, size: self.unguided });
        }
        ledger
    }

    /// All that is known against a column of controls that come in parts.
    pub(crate) fn account_input(
        &self,
        description: &Description,
        column: usize,
        now: i64,
    ) -> Ledger {
        self.controls.account_input(description, column, now)
    }

    pub(crate) fn archive(&mut self, archive: &mut Archive) {
        archive.within("controls", &mut |archive| self.controls.archive(archive));
        for (index, (watch, heard)) in self.sensors.iter_mut().zip(&mut self.heard).enumerate() {
            archive.within(&format!("sensors.{index}"), &mut |archive| {
                watch.archive(archive);
                archive.field("ever", &mut heard.ever);
                heard.place.archive("heard", archive);
                archive.field("spoke", &mut heard.spoke);
                heard.activity.archive(archive);
            });
        }
        self.activity.archive(archive);
        self.start.archive("start", archive);
        archive.field("latest_fix", &mut self.latest_fix);
        archive.field("unconfirmed", &mut self.unconfirmed);
        self.leap.0.archive("leap", archive);
        archive.field("leap.speed", &mut self.leap.1);
        archive.field("unguided", &mut self.unguided);
        archive.field("restarts", &mut self.restarts);
    }
}
