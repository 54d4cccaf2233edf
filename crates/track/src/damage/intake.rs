//! The checks on controls that go by the order of arrival, which a rewind does not undo.

use alloc::vec::Vec;
use alloc::{format, vec};

use motes_core::health::{Archive, Fault, Ledger, Place, Rhythm, Timeline};
use motes_core::math::columns::reusable;
use motes_core::math::seconds;
use motes_core::model::{Description, Quantity, Timing};

use super::hang::Hang;
use super::overlap::Overlap;

/// No control is judged until this many have been seen.
const FEWEST: u64 = 10;
/// A leap goes this many times beyond every rate so far; or, for a column of unknown meaning, this many.
const BEYOND: f64 = 8.0;
const FAR_BEYOND: f64 = 20.0;
/// Leaps that go on for this many rows are believed.
const LONGEST_SPIKE: u64 = 10;

/// What to do with a control.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Screening {
    Sound,
    /// No vehicle can do this, so the last sound control takes its place.
    Impossible,
    /// This column leaps. It is a spike if the next row falls back.
    Suspect(usize),
}

/// A suspect control that has been taken for now.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Suspect {
    is_open: bool,
    column: u64,
    value: f64,
    pub(crate) place: Place,
    /// The time from which it applies.
    pub(crate) from: i64,
}

reusable! {
    pub struct Intake {
        /// For each sensor, then for the motion.
        pub ledgers: Vec<Ledger>,
        /// For each column of controls that come in parts.
pub(crate) inputs: Vec<Ledger>,
pub(crate) timeline: Timeline,
        /// The controls so far, and how many equalled the one before.
        pub(crate) controls: u64,
        repeats: u64,
        rhythm: Rhythm,
        pub(crate) stamp: i64,
        /// Each column's last sound rate, and the largest so far.
        rates: Vec<f64>,
        peaks: Vec<f64>,
        spike_run: u64,

        hang: Hang,
        pub(crate) overlap: Overlap,
        suspect: Suspect,
    }
}

impl Intake {
    pub(crate) fn new(description: &Description) -> Self {
        Self {
            ledgers: vec![Ledger::default(); description.sensors.len() + 1],
            inputs: vec![Ledger::default(); description.controls.len()],
            timeline: Timeline::default(),
            controls: 0,
            repeats: 0,
            rhythm: Rhythm::default(),
            stamp: 0,
            rates: vec![0.0; description.controls.len()],
            peaks: vec![0.0; description.controls.len()],
            spike_run: 0,

            hang: Hang::default(),
            overlap: Overlap::default(),
            suspect: Suspect::default(),
        }
    }

    pub(crate) fn note_motion(&mut self, fault: Fault, place: Place) {
        self.ledgers.last_mut().into_iter().for_each(|ledger| ledger.note(fault, place, 0.0));
    }

    /// Notes a fault of the source that gives this column, or of the whole motion.
    pub(crate) fn note_input(&mut self, input: Option<usize>, fault: Fault, place: Place) {
        match input {
            Some(column) => self.inputs[column].note(fault, place, 0.0),
            None => self.note_motion(fault, place),
        }
    }

    /// Takes note of the stamp of a whole control that is within the window.
    pub(crate) fn watch_order(&mut self, place: Place) {
        if let Some(ledger) = self.ledgers.last_mut() {
            self.overlap.observe(place, ledger);
        }
    }

    /// Whether controls differ so reliably that an equal one under the same stamp must be a copy.
    pub(crate) fn seldom_repeats(&self) -> bool {
        self.repeats <= self.controls / 5
    }

    /// The seconds that a control's values are spread over: 1 unless they are an increment.
    fn length(&self, description: &Description, time: i64) -> f64 {
        if description.timing != Timing::Increment {
            return 1.0;
        }
        // Rows that are stamped as they arrive come in bursts, so a short interval proves nothing.
        seconds(time.saturating_sub(self.stamp)).max(self.rhythm.mean).max(1e-9)
    }

    pub(crate) fn screen(&self, description: &Description, time: i64, values: &[f64]) -> Screening {
        if self.controls < FEWEST || self.spike_run >= LONGEST_SPIKE || time < self.stamp {
            return Screening::Sound;
        }
        let length = self.length(description, time);
        let interval = seconds(time.saturating_sub(self.stamp)).max(self.rhythm.mean);
        let mut screening = Screening::Sound;
        for (column, (value, info)) in values.iter().zip(&description.controls).enumerate() {
            let rate = value / length;
            if rate.is_nan() || rate.abs() <= BEYOND * self.peaks[column] {
                continue;
            }
            // The change of rate that is unusual for a vehicle, and how fast it can add to that.
            let (unusual, acceleration) = match info.quantity {
                Some(Quantity::Speed | Quantity::Length) => (5.0, 10.0),
                // A knock can take an IMU to the end of its range from one row to the next.
                Some(Quantity::Acceleration) => (300.0, 0.0),
                Some(Quantity::TurnRate) if description.inertial.is_some() => (40.0, 0.0),
                // A kerb or a spin on the spot can turn a robot as fast as a usual gyro reads, which is 500 degrees a second.
                Some(Quantity::TurnRate | Quantity::Angle) => (8.7, 3.0),
                _ if rate.abs() > FAR_BEYOND * self.peaks[column]
                    && self.peaks[column] > 0.0
                    && self.seldom_repeats() =>
                {
                    screening = Screening::Suspect(column);
                    continue;
                }
                _ => continue,
            };
            let excess = (rate - self.rates[column]).abs() / (unusual + acceleration * interval);
            // A running total that jumps does not fall back, so the next row could not tell.
            if excess > 10.0 || excess > 1.0 && description.cumulative && self.spike_run < 2 {
                return Screening::Impossible;
            }
            if excess > 1.0 {
                screening = Screening::Suspect(column);
            }
        }
        screening
    }

    /// Overwrites a control that ends or starts at this time with the last sound rates.
    pub(crate) fn mend(&self, description: &Description, interval: f64, values: &mut [f64]) {
        let length = if description.timing == Timing::Increment { interval } else { 1.0 };
        values
            .iter_mut()
            .zip(&self.rates)
            .filter(|pair| !pair.0.is_nan())
            .for_each(|(value, rate)| *value = rate * length);
    }

    /// The suspect control before these values, if they show that it was a spike; and whether its column
    /// is known well enough to mend it.
    pub(crate) fn spike_before(
        &self,
        description: &Description,
        values: &[f64],
    ) -> Option<(Suspect, bool)> {
        let Suspect { is_open, column, value, .. } = self.suspect;
        let info = description.controls.get(column as usize).filter(|_| is_open)?;
        Self::falls_back(value, values[column as usize])
            .then_some((self.suspect, info.quantity.is_some()))
    }

    pub(crate) fn falls_back(value: f64, next: f64) -> bool {
        next.abs() < 0.25 * value.abs()
    }

    /// Takes note of a control that has been taken, and applies `from` that time.
    pub(crate) fn observe(
        &mut self,
        description: &Description,
        place: Place,
        from: i64,
        values: &[f64],
        screening: Screening,
    ) {
        if self.controls > 0 && place.time < self.stamp {
            return;
        }
        let length = self.length(description, place.time);
        let is_timed = self.controls > 0 || description.timing != Timing::Increment;
        if self.controls > 0 {
            self.rhythm.observe(seconds(place.time.saturating_sub(self.stamp)));
        }
        // A suspect waits for the next value of its own column.
        let is_answered =
            values.get(self.suspect.column as usize).is_none_or(|value| !value.is_nan());
        let was_suspect = is_answered && core::mem::take(&mut self.suspect).is_open;
        self.controls = self.controls.saturating_add(1);
        self.stamp = place.time;

        match screening {
            Screening::Impossible => self.spike_run += 1,
            Screening::Suspect(column) if !was_suspect => {
                self.suspect = Suspect {
                    is_open: true,
                    column: column as u64,
                    value: values[column],
                    place,
                    from,
                };
            }
            _ if is_timed => {
                let mut repeats = true;
                for ((value, rate), peak) in values.iter().zip(&mut self.rates).zip(&mut self.peaks)
                {
                    if value.is_nan() {
                        continue;
                    }
                    repeats &= (value / length - *rate).abs() <= 1e-6 * rate.abs();
                    *rate = value / length;
                    *peak = peak.max(rate.abs());
                }
                self.repeats = self.repeats.saturating_add(u64::from(repeats));
                self.spike_run = 0;
                let is_moving =
                    self.rates.iter().zip(&self.peaks).any(|(rate, peak)| rate.abs() > 0.3 * peak);
                // An IMU that lies still reads gravity, and a coarse one can repeat that.
                if let (Some(&first), Some(ledger), false) =
                    (self.rates.first(), self.ledgers.last_mut(), description.inertial.is_some())
                {
                    self.hang.observe(place, first, [repeats, is_moving], ledger);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn archive(&mut self, archive: &mut Archive) {
        for (index, ledger) in self.ledgers.iter_mut().enumerate() {
            archive.within(&format!("sources.{index}"), &mut |archive| ledger.archive(archive));
        }
        for (index, ledger) in self.inputs.iter_mut().enumerate() {
            archive.within(&format!("inputs.{index}"), &mut |archive| ledger.archive(archive));
        }
        self.timeline.archive(archive);
        archive.within("suspect", &mut |archive| {
            archive.field("is_open", &mut self.suspect.is_open);
            archive.field("column", &mut self.suspect.column);
            archive.field("value", &mut self.suspect.value);
            self.suspect.place.archive("place", archive);
            archive.field("from", &mut self.suspect.from);
        });

        archive.field("controls", &mut self.controls);
        archive.field("repeats", &mut self.repeats);
        self.rhythm.archive(archive);
        archive.field("stamp", &mut self.stamp);
        archive.list("rates", &mut self.rates);
        archive.list("peaks", &mut self.peaks);
        archive.within("hang", &mut |archive| self.hang.archive(archive));
        archive.within("overlap", &mut |archive| self.overlap.archive(archive));

        archive.field("spike_run", &mut self.spike_run);
    }
}
