//! What to believe of the motion while its controls are silent.
//!
//! A control that has gone stale is taken as off by an unknown constant, about as large as the controls
//! have varied. After T seconds that has moved the state by T times as much. Each step gets the white
//! noise that adds its part of that variance, so the spread does not depend on how time is cut up.

use alloc::vec;
use alloc::vec::Vec;

use motes_core::health::{Archive, Fault, Incident, Ledger, Place, Rhythm};
use motes_core::math::columns::reusable;
use motes_core::math::{seconds, sqrt};
use motes_core::model::{Description, Quantity, Timing};

use super::clipping::Clipping;
use super::stamps::SharedStamps;

/// The number of controls that the moments remember.
const MEMORY: u64 = 1000;
/// A control under this share of its usual size says that the robot is standing.
const AT_REST: f64 = 0.1;
/// So does a turn within this many times its jitter, beside a speed that is at rest.
const NOISE: f64 = 2.5;
/// A shorter silence, in seconds, is only a remark.
const GRAVE: f64 = 1.5;
/// A held speed whose rhythm is not known may be a command that was sent once. It goes stale only after this many
/// seconds with no reading either.
const FIRST_TIMEOUT: f64 = 10.0;
/// A stale speed is held for this many seconds more, or as long as fixes come. By then the robot has as likely stopped as not.
const COASTING: f64 = 10.0;
/// A silent command is doubted after this many seconds with no reading to bear it out.
const UNWITNESSED: f64 = 3.0;
/// White noise turns back two times in three. Commands hardly do, however smoothly they vary.
const NOISY: f64 = 0.25;

/// Whether a column is a speed or a rate of turn that holds until the next.
fn is_held_rate(description: &Description, column: usize) -> bool {
    description.timing == Timing::Held
        && description.inertial.is_none()
        && matches!(
            description.controls[column].quantity,
            Some(Quantity::Speed | Quantity::TurnRate)
        )
}

fn silence_fault(description: &Description, silence: f64) -> Fault {
    if silence > GRAVE || description.timeout.is_some() { Fault::Silent } else { Fault::Pause }
}

fn is_new(rhythm: &Rhythm, description: &Description) -> bool {
    description.timeout.is_none()
        && !rhythm.is_known()
        && (0..description.controls.len()).any(|own| is_held_rate(description, own))
}

/// One column of controls that come in parts, which can fall silent while the others go on.
#[derive(Clone, Copy, Default)]
struct InputWatch {
    rhythm: Rhythm,
    count: u64,
    last: Place,
    ledger: Ledger,
}

reusable! {
    pub(super) struct ControlWatch {
        rhythm: Rhythm,
        count: u64,
        /// The latest control, and the end of the time that it accounts for.
        last: Place,
        accounted: i64,
        /// The time of the latest reading that bore the controls out, and whether one has since contradicted them.
vouched: i64,
/// Set from then until the next step, which has to make up for all the silence.
is_refuted: bool,
/// The share of the changes of each column that turn back, and the sign of the last.
reversals: Vec<f64>,
changes: Vec<f64>,
        pub(super) at_rest: bool,
        /// Each column's latest rate, and its mean and mean square.
        rates: Vec<f64>,
        means: Vec<f64>,
        squares: Vec<f64>,
/// The mean size of its change from row to row, which for a measurement is about its noise.
jitters: Vec<f64>,
inputs: Vec<InputWatch>,
/// Empty unless the controls are an IMU's.
pub(super) clippings: Vec<Clipping>,
stamps: SharedStamps,
        ledger: Ledger,
    }
}

impl ControlWatch {
    pub(super) fn new(description: &Description) -> Self {
        let zeros = vec![0.0; description.controls.len()];
        Self {
            rhythm: Rhythm::default(),
            count: 0,
            last: Place::default(),
            accounted: 0,
            vouched: i64::MIN,
            is_refuted: false,
            reversals: zeros.clone(),
            changes: zeros.clone(),
            at_rest: false,
            rates: zeros.clone(),
            means: zeros.clone(),
            squares: zeros.clone(),
            jitters: zeros,
            // Only controls that hold can come in parts.
            inputs: vec![
                InputWatch::default();
                if description.timing == Timing::Held {
                    description.controls.len()
                } else {
                    0
                }
            ],
            stamps: SharedStamps::default(),
            clippings: vec![
                Clipping::default();
                if description.inertial.is_some() {
                    description.controls.len()
                } else {
                    0
                }
            ],
            ledger: Ledger::default(),
        }
    }

    pub(super) fn has_begun(&self) -> bool {
        self.count > 0
    }

    /// The seconds of silence up to this time, if they are too many: of whole controls, or of one column.
    fn silence(&self, description: &Description, column: Option<usize>, time: i64) -> Option<f64> {
        self.silence_and_limit(description, column, time).map(|own| own.0)
    }

    /// Whether the controls have fallen silent at rest by this time. What is left of them is then only their last noise.
    pub(super) fn is_parked(&self, description: &Description, time: i64) -> bool {
        self.at_rest
            && !self.is_in_parts()
            && (0..self.rates.len()).all(|column| is_held_rate(description, column))
            && self.rhythm.is_known()
            && seconds(time.saturating_sub(self.accounted)) > self.rhythm.limit(description.timeout)
    }

    /// The share of a step between these times in which a column still holds.
    pub(super) fn held(
        &self,
        description: &Description,
        column: usize,
        latest_fix: i64,
        from: i64,
        to: i64,
    ) -> f64 {
        if self.is_parked(description, to) {
            return 0.0;
        }
        let silence = self
            .silence_and_limit(description, Some(column), to)
            .filter(|_| is_held_rate(description, column));
        silence.map_or(1.0, |(silence, limit)| {
            let unchecked = (silence - limit).min(seconds(to.saturating_sub(latest_fix)));
            (1.0 - (unchecked - COASTING) / seconds(to.saturating_sub(from).max(1))).clamp(0.0, 1.0)
        })
    }

    fn silence_and_limit(
        &self,
        description: &Description,
        column: Option<usize>,
        time: i64,
    ) -> Option<(f64, f64)> {
        let (since, rhythm, has_begun) = match column.filter(|_| self.is_in_parts()) {
            // A source that says zero may well say no more.
            Some(column) => {
                let input = &self.inputs[column];
                (input.last.time, &input.rhythm, input.count > 0 && self.rates[column] != 0.0)
            }
            None => (self.accounted, &self.rhythm, self.count > 0 && !self.is_in_parts()),
        };
        let (since, limit) = match is_new(rhythm, description) {
            false if self.are_commands(description) && self.vouched > since => {
                (self.vouched, rhythm.limit(None).max(UNWITNESSED))
            }
            true => (since.max(self.vouched), FIRST_TIMEOUT.max(10.0 * rhythm.mean)),
            false => (since, rhythm.limit(description.timeout)),
        };
        let silence = seconds(time.saturating_sub(since));
        (has_begun && !self.at_rest && silence > limit).then_some((silence, limit))
    }

    /// Whether the controls have none of a measurement's noise. Such commands may be sent only when they change.
    fn are_commands(&self, description: &Description) -> bool {
        description.timeout.is_none()
            && (0..self.rates.len())
                .all(|column| is_held_rate(description, column) && self.reversals[column] < NOISY)
    }

    /// A silent command is taken to hold for as long as readings agree, and to have been lost once one does not.
    pub(super) fn vouch(&mut self, description: &Description, time: i64, agrees: bool) {
        if self.are_commands(description) && !is_new(&self.rhythm, description) {
            let is_silent = seconds(time.saturating_sub(self.accounted)) > self.rhythm.limit(None);
            let was_believed = self.vouched > self.accounted;
            self.is_refuted = is_silent && was_believed && !agrees;
            if !is_silent || was_believed {
                self.vouched = if self.is_refuted { i64::MIN } else { time };
            }
            return;
        }
        let gap = self.gap(description, None, time).filter(|_| is_new(&self.rhythm, description));
        gap.into_iter().for_each(|(fault, incident)| self.ledger.add(fault, incident));
        self.vouched = time;
    }

    pub(super) fn pass_time(&mut self) {
        self.is_refuted = false;
    }

    pub(super) fn is_in_parts(&self) -> bool {
        self.inputs.iter().any(|input| input.count > 0)
    }

    /// For a step between these times: the square root of the T² that it adds, if the column is stale.
    pub(super) fn staleness(
        &self,
        description: &Description,
        column: usize,
        from: i64,
        to: i64,
    ) -> Option<f64> {
        let after = self.silence(description, Some(column), to)?;
        let before = self
            .silence(description, Some(column), from)
            .filter(|_| !self.is_refuted)
            .unwrap_or(0.0);
        (after > before).then(|| sqrt((after - before) * (after + before)))
    }

    /// The standard deviation of a column's rate during a silence.
    pub(super) fn doubt(&self, description: &Description, column: usize) -> f64 {
        let (rate, mean) = (self.rates[column], self.means[column]);
        if description.timing == Timing::Increment {
            return sqrt(self.squares[column]);
        }
        let variance =
            (self.squares[column] - mean * mean).max(0.0) + (rate - mean) * (rate - mean);
        // However steadily a vehicle has gone, it may have stopped.
        let quantity = description.controls[column].quantity;
        let may_stop = quantity.is_some_and(|own| own != Quantity::Acceleration) || variance == 0.0;
        sqrt(variance + if may_stop { 0.25 * rate * rate } else { 0.0 })
    }

    /// Takes note of the columns that a part of a control gives.
    fn observe_inputs(&mut self, description: &Description, place: Place, values: &[f64]) {
        for column in (0..values.len()).filter(|&column| !values[column].is_nan()) {
            let is_first = values[..column].iter().all(|value| value.is_nan());
            let gap = self
                .gap(description, Some(column), place.time)
                .filter(|_| is_first && self.is_in_parts());
            let input = &mut self.inputs[column];
            gap.into_iter().for_each(|(fault, incident)| input.ledger.add(fault, incident));
            if input.count > 0 {
                input.rhythm.observe(seconds(place.time.saturating_sub(input.last.time)));
            }
            (input.count, input.last) = ((input.count + 1).min(MEMORY), place);
        }
    }

    /// Takes a control that applies from `place`, and describes the time `until`. NaN leaves a column as it was.
    pub(super) fn observe(
        &mut self,
        description: &Description,
        place: Place,
        until: i64,
        values: &[f64],
    ) {
        if self.is_in_parts()
            || !self.inputs.is_empty() && values.iter().any(|value| value.is_nan())
        {
            self.observe_inputs(description, place, values);
        }
        if let Some((fault, incident)) = self.gap(description, None, place.time) {
            self.ledger.add(fault, incident);
        }
        if self.count > 0 {
            self.rhythm.observe(seconds(place.time.saturating_sub(self.last.time)));
        }
        // A row that repeats whole is a steady input, and no clipped one.
        for ((clipping, &value), info) in self
            .clippings
            .iter_mut()
            .zip(values)
            .zip(&description.controls)
            .filter(|_| values != self.rates)
        {
            if clipping.observe(value, info.quantity, self.last.time) {
                self.ledger.note(Fault::Saturated, place, value.abs());
            }
        }
        let length = seconds(until.saturating_sub(place.time));
        let is_increment = description.timing == Timing::Increment;
        let rate = |value: f64| {
            if is_increment { value / length.max(self.rhythm.mean).max(1e-9) } else { value }
        };
        let share = |column: usize| rate(values[column]).abs() / sqrt(self.squares[column]);
        // One row's worth of movement after a long silence means that the rows between were lost.
        let is_short = !is_increment
            || (0..values.len()).all(|column| share(column) < 0.3 || values[column] == 0.0);
        let is_long = length > self.rhythm.limit(description.timeout) && !self.at_rest;
        let follows_loss = is_long && !description.cumulative && is_short;
        // Running totals say how far it went in a silence, but not by which way.
        // With a `timeout` the way between is doubted as any stale control is. The total then counts for less too.
        let is_detour = is_long && description.cumulative && !is_short;
        if is_detour && description.timeout.is_none() {
            let incident = Incident { count: 1, first: place, until, size: length };
            self.ledger.add(silence_fault(description, length), incident);
        }
        self.vouched =
            self.vouched.max(place.time.saturating_add(i64::from(self.are_commands(description))));
        self.last = place;
        self.accounted = if follows_loss || is_detour && description.timeout.is_some() {
            place.time
        } else {
            until
        };
        if follows_loss {
            return;
        }
        self.count = (self.count + 1).min(MEMORY);
        let weight = 1.0 / self.count as f64;
        self.at_rest = !values.is_empty();
        for (column, &value) in values.iter().enumerate() {
            let rate = if value.is_nan() { self.rates[column] } else { rate(value) };
            self.jitters[column] += weight
                * ((rate - self.rates[column]).abs() * f64::from(self.count > 1)
                    - self.jitters[column]);
            let change = rate - self.rates[column];
            if change != 0.0 {
                let turns_back =
                    change * core::mem::replace(&mut self.changes[column], change) < 0.0;
                self.reversals[column] += weight * (f64::from(turns_back) - self.reversals[column]);
            }
            self.rates[column] = rate;
            self.means[column] += weight * (rate - self.means[column]);
            self.squares[column] += weight * (rate * rate - self.squares[column]);
            // A steering angle moves nothing by itself.
            let is_setting =
                !is_increment && description.controls[column].quantity == Some(Quantity::Angle);
            self.at_rest &= is_setting
                || rate.abs() <= NOISE * self.jitters[column] && column > 0
                || rate * rate <= AT_REST * AT_REST * self.squares[column];
        }
        if let (Timing::Held, Some(&first)) =
            (description.timing, values.first().filter(|first| !first.is_nan()))
        {
            self.stamps.observe(place, [first, 0.0]);
        }
    }

    /// The silence that lasts until this time, if it is too long.
    fn gap(
        &self,
        description: &Description,
        column: Option<usize>,
        time: i64,
    ) -> Option<(Fault, Incident)> {
        let size = self.silence(description, column, time)?;
        let whole = Place { time: self.accounted, ..self.last };
        let first =
            column.and_then(|column| self.inputs.get(column)).map_or(whole, |input| input.last);
        Some((silence_fault(description, size), Incident { count: 1, first, until: time, size }))
    }

    pub(super) fn account(&self, description: &Description, now: i64) -> Ledger {
        let mut ledger = self.ledger;
        self.gap(description, None, now)
            .into_iter()
            .for_each(|(fault, incident)| ledger.add(fault, incident));
        // Of several commands under one stamp only the last acts, which matters if stamps are far apart.
        if let Some(incident) = self.stamps.crowding().filter(|_| self.rhythm.mean >= 0.5) {
            ledger.add(Fault::CoarseStamps, incident);
        }
        ledger
    }

    pub(super) fn account_input(
        &self,
        description: &Description,
        column: usize,
        now: i64,
    ) -> Ledger {
        let mut ledger = self.inputs.get(column).map(|input| input.ledger).unwrap_or_default();
        let gap = self.gap(description, Some(column), now).filter(|_| self.is_in_parts());
        gap.into_iter().for_each(|(fault, incident)| ledger.add(fault, incident));
        ledger
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        for (index, input) in self.inputs.iter_mut().enumerate() {
            archive.within(&alloc::format!("inputs.{index}"), &mut |archive| {
                input.rhythm.archive(archive);
                archive.field("count", &mut input.count);
                input.count = input.count.min(MEMORY);
                input.last.archive("last", archive);
                input.ledger.archive(archive);
            });
        }
        for (index, clipping) in self.clippings.iter_mut().enumerate() {
            archive.within(&alloc::format!("clippings.{index}"), &mut |archive| {
                clipping.archive(archive)
            });
        }
        self.rhythm.archive(archive);
        archive.field("count", &mut self.count);
        self.count = self.count.min(MEMORY);
        self.last.archive("last", archive);
        archive.field("accounted", &mut self.accounted);
        archive.field("vouched", &mut self.vouched);
        archive.field("at_rest", &mut self.at_rest);
        archive.field("is_refuted", &mut self.is_refuted);
        archive.list("reversals", &mut self.reversals);
        archive.list("changes", &mut self.changes);
        archive.list("rates", &mut self.rates);
        archive.list("means", &mut self.means);
        archive.list("squares", &mut self.squares);
        archive.list("jitters", &mut self.jitters);
        self.stamps.archive(archive);
        self.ledger.archive(archive);
    }
}
