//! Applies the timeline's verdicts to a whole file, whose later rows are at hand.
//!
//! Disorder goes back in time and soon comes forward again, or fills a hole. A clock that is set back
//! stays back.

use motes_core::health::{Break, Fault, Place};
use motes_core::math::order::{order, sort_by};
use motes_core::math::seconds;

use super::log::Log;
use super::spec::ClockPolicy;
use super::time::{SECOND, TimeForm};

/// The rows on either side of a step back within which disorder would undo it.
const NEIGHBOURS: usize = 8;
const DAY: i64 = 86_400 * SECOND;

/// The rows of one track, in the order that they were written.
struct Sequence<'a> {
    log: &'a mut Log,
    rows: Vec<u32>,
    /// The median step forward.
    usual: i64,
}

impl Log {
    /// Call before sorting.
    pub(super) fn mend_clock(&mut self, policy: Option<ClockPolicy>) {
        if policy == Some(ClockPolicy::Sort) {
            return;
        }
        if self.times.is_sorted() {
            return self.join_boot_clock(policy);
        }
        let tracks = self.tracks.clone();
        let by_track = order(self.times.len(), &|a, b| tracks.get(a).cmp(&tracks.get(b)));
        for rows in by_track.chunk_by(|&a, &b| tracks.get(a as usize) == tracks.get(b as usize)) {
            Sequence::new(self, rows.into()).mend(policy);
        }
    }

    /// Call after sorting. Spaces the rows of each stamp evenly up to the next. The first stamp's rows end there, and the
    /// last's begin at their own, since a log may start and stop anywhere.
    pub(super) fn spread_stamps(&mut self) {
        let rows: Vec<_> = (0..self.len())
            .map(|row| (self.track(row), self.time(row), self.stored(row)))
            .collect();
        for track in rows.chunk_by(|a, b| a.0 == b.0) {
            let stamps: Vec<_> = track.chunk_by(|a, b| a.1 == b.1).collect();
            let steps = stamps.windows(2).map(|pair| pair[1][0].1.saturating_sub(pair[0][0].1));
            let Some(resolution) = steps.min() else { continue };
            for (index, own) in stamps.iter().enumerate() {
                let whole = stamps[index.clamp(1, stamps.len().saturating_sub(2).max(1))]
                    .len()
                    .max(own.len());
                let skipped = if index == 0 { whole - own.len() } else { 0 };
                for (place, &(_, time, row)) in (skipped..).zip(*own) {
                    self.times[row] = time.saturating_add(resolution / whole as i64 * place as i64);
                }
            }
        }
    }

    /// A computer with no battery counts from 1970 until the network tells it the time. A receiver may know the time of
    /// day at once, and the date only later.
    fn join_boot_clock(&mut self, policy: Option<ClockPolicy>) {
        let Some(set) =
            self.times.windows(2).position(|pair| pair[1].saturating_sub(pair[0]) > 365 * DAY)
        else {
            return;
        };
        let set = set + 1;
        let (before, after) = self.times.split_at(set);
        let ([first, .., last], [next, .., end]) = (before, after) else { return };
        let is_dense = *first >= 0 && last - first < 30 * DAY && end - next < 365 * DAY;
        if !is_dense || *next < 30 * 365 * DAY || before.len().min(after.len()) <= 3 {
            return;
        }
        let (step, leap) = ((last - first) / (set as i64 - 1), next - last);
        let is_redated = step < 60 * SECOND && (1..=5 * step).contains(&(leap % DAY));
        if !is_redated && *last >= 365 * DAY {
            return;
        }
        let (shift, time) = (leap - if is_redated { leap % DAY } else { step }, *next);
        self.times[..set].iter_mut().for_each(|time| *time += shift);
        self.boot = Some((set, shift));
        if policy.is_none() {
            let place = Place { time, line: self.line_of_stored(set) };
            self.ledger.note(Fault::SetForward, place, seconds(shift));
        }
    }

    /// Logs on one clock were all set by one amount. Rows that are missing round that moment only make it seem larger.
    pub fn share_boot_clock(logs: &mut [Self]) {
        let Some(least) = logs.iter().filter_map(|log| Some(log.boot?.1)).min() else { return };
        for log in logs {
            if let Some((rows, shift)) = log.boot.filter(|own| own.1 - least < 600 * SECOND) {
                log.times[..rows]
                    .iter_mut()
                    .for_each(|time| *time = time.saturating_sub(shift - least));
            }
        }
    }

    /// Call after sorting. Leaves out a few rows at either end whose stamps are far from all others.
    pub(super) fn drop_strays(&mut self) {
        let count = self.times.len();
        if count < 10 {
            return;
        }
        let times = &self.times;
        let is_sorted = times.is_sorted();
        let by_time =
            if is_sorted { Vec::new() } else { order(count, &|a, b| times[a].cmp(&times[b])) };
        let row = |rank: usize| by_time.get(rank).map_or(rank, |&row| row as usize);
        let few = (count / 100).max(3);
        let span = times[row(count - 1 - few)].saturating_sub(times[row(few)]);
        let usual = span / (count - 2 * few) as i64;
        let mut strays = Vec::new();
        for from_end in [false, true] {
            let row = |rank: usize| row(if from_end { count - 1 - rank } else { rank });
            let gap = |rank: usize| {
                times[row(rank)].abs_diff(times[row(rank - 1)]).min(i64::MAX as u64) as i64
            };
            // A row at an end of the file may really come from long before or after the rest.
            let is_inside = |rank: usize| (few..count - few).contains(&row(rank));
            let is_apart = |&rank: &usize| {
                span > 0
                    && (gap(rank) > DAY.max(span.saturating_mul(1000))
                        || gap(rank) / 50 > usual
                            && (0..rank).all(is_inside)
                            && self.tracks.is_empty())
            };
            if let Some(rank) = (1..=few).rfind(is_apart) {
                let size = seconds(gap(rank));
                strays.extend((0..rank).map(|stray| (row(stray), size)));
            }
        }
        if strays.is_empty() {
            return;
        }
        sort_by(&mut strays, |a, b| a.0.cmp(&b.0));
        let is_stray = |row: usize| strays.binary_search_by_key(&row, |stray| stray.0).is_ok();
        for &(row, size) in &strays {
            let neighbour =
                (row..count).chain((0..row).rev()).find(|&row| !is_stray(row)).unwrap_or(row);
            let place = Place { time: self.times[neighbour], line: self.line_of_stored(row) };
            self.ledger.note(Fault::StrayStamp, place, size);
        }
        self.retain(&|row| !is_stray(row));
    }
}

impl<'a> Sequence<'a> {
    fn new(log: &'a mut Log, mut rows: Vec<u32>) -> Self {
        let steps = |rows: &[u32]| -> Vec<i64> {
            let time = |row: u32| log.times[row as usize];
            rows.windows(2).map(|pair| time(pair[1]).saturating_sub(time(pair[0]))).collect()
        };
        if steps(&rows).iter().map(|step| step.signum()).sum::<i64>() < 0 {
            rows.reverse();
        }
        let mut forward = steps(&rows[..rows.len().min(10_000)]);
        forward.retain(|&step| step > 0);
        sort_by(&mut forward, i64::cmp);
        Self { log, rows, usual: forward.get(forward.len() / 2).copied().unwrap_or(0) }
    }

    fn time(&self, index: usize) -> i64 {
        self.log.times[self.rows[index] as usize]
    }

    /// The step to this row from the one before.
    fn step(&self, index: usize) -> i64 {
        self.time(index).saturating_sub(self.time(index - 1))
    }

    /// The places where time goes back and stays back.
    fn setbacks(&self) -> Vec<usize> {
        let count = self.rows.len();
        let is_back = |&index: &usize| self.step(index) / 2 < -self.usual;
        // A step back can also be the return from a stamp that leapt ahead.
        let stays = |&index: &usize| {
            let is_return = (index.saturating_sub(NEIGHBOURS).max(1)..index).any(|earlier| {
                self.step(earlier) >= (self.step(index) / -2).saturating_add(self.usual)
            });
            !is_return && self.judge(index) != Break::Returns
        };
        let backs: Vec<_> = (1..count).filter(is_back).collect();
        // Rows that arrive with random delays go back all the time.
        if backs.len() > (count / NEIGHBOURS).max(1) {
            Vec::new()
        } else {
            backs.into_iter().filter(stays).collect()
        }
    }

    /// What the step to this row was, by the rows after it. Those are moved back by the time that they would take anyway.
    fn judge(&self, index: usize) -> Break {
        let unit = if let TimeForm::Number(unit) = self.log.form { unit } else { SECOND };
        let later = (index + 1..self.rows.len().min(index + NEIGHBOURS)).map(|row| {
            self.time(row).saturating_sub(self.usual.saturating_mul((row - index) as i64))
        });
        Break::of([self.time(index - 1), self.time(index)], later, [self.usual, unit])
    }

    /// The period of a counter that this step back is one turn of.
    fn period(&self, index: usize) -> Option<i64> {
        if let Break::Wraps(period) = self.judge(index) { Some(period) } else { None }
    }

    /// How much rougher the values are in order of their stamps than as they were written.
    fn roughening(&self, sorted: &[u32]) -> f64 {
        let variation = |column: usize, place: &dyn Fn(usize) -> usize| {
            let value = |index: usize| {
                self.log
                    .stored_row(self.rows[place(index)] as usize)
                    .get(column)
                    .copied()
                    .unwrap_or(0.0)
            };
            let changes = (1..self.rows.len()).map(|index| (value(index) - value(index - 1)).abs());
            changes.filter(|change| change.is_finite()).sum::<f64>()
        };
        let ratio = |column| {
            variation(column, &|index| sorted[index] as usize) / variation(column, &|index| index)
                - 1.0
        };
        (0..self.log.width.clamp(1, 4)).map(ratio).filter(|ratio| ratio.is_finite()).sum()
    }

    /// Whether the rows of each landmark are in order, as in a file that is sorted by id first.
    fn is_grouped_by_label(&self) -> bool {
        let mut latest = vec![i64::MIN; self.log.labels.texts.len()];
        latest.len() > 1
            && (0..self.rows.len()).all(|index| {
                let label = self
                    .log
                    .stored_row(self.rows[index] as usize)
                    .last()
                    .map_or(0, |&label| label as usize);
                latest.get_mut(label).is_none_or(|latest| {
                    std::mem::replace(latest, self.time(index)) <= self.time(index)
                })
            })
    }

    fn mend(self, policy: Option<ClockPolicy>) {
        let count = self.rows.len();
        let setbacks = if self.usual > 0 { self.setbacks() } else { Vec::new() };
        if setbacks.is_empty() || policy.is_none() && self.is_grouped_by_label() {
            return;
        }
        let sorted = order(count, &|a, b| self.time(a).cmp(&self.time(b)));
        let sorted_step =
            |pair: &[u32]| self.time(pair[1] as usize).saturating_sub(self.time(pair[0] as usize));
        let segment = |index: u32| setbacks.partition_point(|&setback| setback <= index as usize);
        let joins: Vec<_> = sorted
            .windows(2)
            .filter(|pair| segment(pair[0]) != segment(pair[1]))
            .map(sorted_step)
            .collect();
        // Whole stretches in the wrong order, or a block that came late, fit together when sorted.
        let fits = joins.len() <= 2 * setbacks.len()
            && joins.iter().all(|&step| step > self.usual / 4 && step / 10 <= self.usual);
        // So few rows, so far from the rest, are strays.
        let is_stray = matches!(setbacks[..], [index] if (index <= 3 || index + 3 >= count) && self.step(index) < -DAY && self.period(index).is_none());
        if policy.is_none() && (fits || is_stray) {
            return;
        }
        let continues = policy.is_some() || self.roughening(&sorted) > 0.0;
        let mendings: Vec<_> =
            setbacks.iter().map(|&index| (index, self.period(index), self.step(index))).collect();
        let mut mendings = mendings.into_iter().peekable();
        let mut shift = 0i64;
        for (index, &row) in self.rows.iter().enumerate() {
            let mending = mendings.next_if(|mending| mending.0 == index);
            shift = shift.saturating_add(match mending {
                Some((_, Some(period), _)) => period,
                Some((_, None, step)) if continues => self.usual.saturating_sub(step),
                _ => 0,
            });
            let time = self.log.times[row as usize].saturating_add(shift);
            self.log.times[row as usize] = time;
            let place = || Place { time, line: self.log.line_of_stored(row as usize) };
            match mending.map(|mending| (mending, place())) {
                Some(((_, Some(period), _), place)) => {
                    self.log.ledger.note(Fault::Wrapped, place, seconds(period))
                }
                Some(((_, None, step), place)) if policy.is_none() => {
                    let fault = if continues { Fault::Restarted } else { Fault::Interleaved };
                    self.log.ledger.note(fault, place, -seconds(step))
                }
                _ => {}
            }
        }
    }
}
