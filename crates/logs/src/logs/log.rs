//! A log's rows in memory.

use std::collections::HashMap;

use motes_core::health::{Fault, Ledger};
use motes_core::math::order::{order, sort_by};

use super::labels::Labels;
use super::layout::Layout;
use super::time::TimeForm;

/// A log in memory. Rows are counted in order of track and time.
#[derive(Clone, Debug, Default)]
pub struct Log {
    pub(super) times: Vec<i64>,
    /// Row after row; an id is its index in `labels`.
    pub(super) values: Vec<f64>,
    pub(super) tracks: Vec<u32>,
    /// Each row that is not on the line after the row before, with its line.
    pub(super) lines: Vec<(u32, u32)>,
    /// Where each row's values end, if rows differ in length.
    pub(super) ends: Vec<usize>,
    /// The first rows, if they were stamped from a boot, and the nanoseconds by which they were moved up.
    pub(super) boot: Option<(usize, i64)>,
    /// Empty if all the rows are used as they stand.
    order: Vec<u32>,
    pub width: usize,
    pub labels: Labels,
    pub form: TimeForm,
    pub layout: Layout,
    /// Each wanted column's name, and how it was read; `None` if the file lacks it.
    pub columns: Vec<(String, Option<String>)>,
    /// Rows stamped before the row above them, of the same track.
    pub disordered: usize,
    pub untimed: usize,
    /// The rows that `keep` left out.
    pub filtered: usize,
    /// The damage found in reading it, and any in the row at hand with its size.
    pub ledger: Ledger,
    pub flaw: Option<(Fault, f64)>,
    pub notes: Vec<String>,
}

impl Log {
    pub(super) fn of_width(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// The id that a value of a column of ids stands for.
    pub fn label(&self, value: f64) -> Option<&str> {
        self.labels.texts.get(value as usize).filter(|_| !value.is_nan()).map(String::as_str)
    }

    /// Notes that the rows from `first` on came from this line, and makes room for more. A log can be far
    /// larger than its file, so running out of memory is an error like any other.
    pub(super) fn note_lines(&mut self, first: usize, line: u64) -> Result<(), &'static str> {
        for row in first..self.times.len() {
            let (Ok(row), Ok(line)) = (u32::try_from(row), u32::try_from(line)) else {
                return Err("a log may have at most 4 billion rows");
            };
            let follows =
                |last: &(u32, u32)| u64::from(last.1) + u64::from(row - last.0) == u64::from(line);
            if !self.lines.last().is_some_and(follows) {
                self.lines.push((row, line));
            }
        }
        fn has_room<T>(items: &mut Vec<T>, more: usize) -> bool {
            let doubled = 2 * size_of_val(&items[..]) as u64;
            items.is_empty()
                || items.capacity() - items.len() >= more
                || motes_core::memory::check(doubled).is_ok() && items.try_reserve(more).is_ok()
        }
        let rows = 64.max(self.times.len() - first);
        let width = self.values.len() / self.times.len().max(1) + 1;
        let fits = has_room(&mut self.values, rows * width)
            && has_room(&mut self.times, rows)
            && has_room(&mut self.tracks, rows)
            && has_room(&mut self.lines, rows)
            && has_room(&mut self.ends, rows);
        fits.then_some(()).ok_or("the log does not fit in memory")
    }

    /// Forgets the rows from this one on, and their values from this one on.
    pub(super) fn truncate(&mut self, rows: usize, values: usize) {
        self.times.truncate(rows);
        self.tracks.truncate(rows);
        self.ends.truncate(rows);
        self.values.truncate(values);
    }

    /// Keeps only the rows whose place in the file passes. At least one has to.
    pub(super) fn retain(&mut self, passes: &dyn Fn(usize) -> bool) {
        self.order = (0..self.len())
            .map(|row| self.stored(row) as u32)
            .filter(|&row| passes(row as usize))
            .collect();
    }

    /// Leaves out the rows on these lines, but never all.
    pub(super) fn ignore(&mut self, stretches: &[[u64; 2]]) {
        let is_kept = |row: usize| {
            stretches
                .iter()
                .all(|[first, last]| !(*first..=*last).contains(&self.line_of_stored(row)))
        };
        let kept: Vec<_> = if stretches.is_empty() {
            Vec::new()
        } else {
            (0..self.times.len()).map(is_kept).collect()
        };
        if kept.contains(&true) {
            self.filtered += kept.iter().filter(|kept| !**kept).count();
            self.retain(&|row| kept[row]);
        }
    }

    /// Keeps only the rows in this span of time, or returns false if there are none.
    pub fn trim(&mut self, span: std::ops::RangeInclusive<i64>) -> bool {
        let inside: Vec<_> = self.times.iter().map(|time| span.contains(time)).collect();
        let is_left = (0..self.len()).any(|row| inside[self.stored(row)]);
        if is_left {
            self.retain(&|row| inside[row]);
        }
        is_left
    }

    pub fn shift(&mut self, nanoseconds: i64) {
        self.times.iter_mut().for_each(|time| *time = time.saturating_add(nanoseconds));
    }

    pub(super) fn sort(&mut self) {
        let (times, tracks) = (&self.times, &self.tracks);
        let key = |row: &u32| (tracks.get(*row as usize), times[*row as usize], *row);
        if !(0..times.len() as u32).is_sorted_by_key(|row| key(&row)) {
            self.order = order(times.len(), &|a, b| key(&(a as u32)).cmp(&key(&(b as u32))));
            let mut last = HashMap::new();
            self.disordered = (0..times.len())
                .filter(|&row| {
                    last.insert(tracks.get(row), times[row])
                        .is_some_and(|before| times[row] < before)
                })
                .count();
        }
    }

    /// The longest interval between rows with the row that ends it, and the median of a sample of those above zero.
    pub fn intervals(&self) -> ((i64, usize), i64) {
        let steps = || {
            (1..self.len())
                .filter(|&row| self.track(row) == self.track(row - 1))
                .map(|row| (self.time(row).saturating_sub(self.time(row - 1)), row))
        };
        let mut sample: Vec<_> =
            steps().map(|step| step.0).filter(|&step| step > 0).take(10_000).collect();
        sort_by(&mut sample, i64::cmp);
        (steps().max().unwrap_or_default(), sample.get(sample.len() / 2).copied().unwrap_or(0))
    }

    /// Leaves out the rows whose time and values are not wanted, but never all of them.
    pub fn keep_rows(&mut self, is_wanted: &dyn Fn(i64, &[f64]) -> bool) {
        let kept = (0..self.len()).filter(|&row| is_wanted(self.time(row), self.row(row)));
        let kept: Vec<_> = kept.map(|row| self.stored(row) as u32).collect();
        if !kept.is_empty() {
            self.order = kept;
        }
    }

    /// Whether it has neither tracks nor a clock that it shares with other logs.
    pub fn stands_alone(&self) -> bool {
        self.tracks.is_empty() && self.boot.is_none()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn len(&self) -> usize {
        if self.order.is_empty() { self.times.len() } else { self.order.len() }
    }

    #[inline]
    pub(super) fn stored(&self, row: usize) -> usize {
        self.order.get(row).map_or(row, |&stored| stored as usize)
    }

    #[inline]
    pub fn time(&self, row: usize) -> i64 {
        self.times[self.stored(row)]
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        self.stored_row(self.stored(row))
    }

    #[inline]
    pub(super) fn stored_row(&self, stored: usize) -> &[f64] {
        match self.ends.get(stored) {
            Some(&end) => {
                &self.values[stored.checked_sub(1).map_or(0, |before| self.ends[before])..end]
            }
            None => &self.values[stored * self.width..][..self.width],
        }
    }

    pub fn track(&self, row: usize) -> Option<u32> {
        self.tracks.get(self.stored(row)).copied()
    }

    pub fn line(&self, row: usize) -> u64 {
        self.line_of_stored(self.stored(row))
    }

    pub(super) fn line_of_stored(&self, stored: usize) -> u64 {
        let stored = stored as u32;
        let (first, line) = self.lines[self.lines.partition_point(|run| run.0 <= stored) - 1];
        u64::from(line) + u64::from(stored - first)
    }

    /// A log without ids belongs to every track.
    pub fn rows_of(&self, track: u32) -> std::ops::Range<usize> {
        let below = |limit: u32| match &self.order[..] {
            [] => self.tracks.partition_point(|&other| other < limit),
            order => order.partition_point(|&row| self.tracks[row as usize] < limit),
        };
        if self.tracks.is_empty() { 0..self.len() } else { below(track)..below(track + 1) }
    }

    pub fn span(&self) -> (i64, i64) {
        (0..self.len())
            .map(|row| self.time(row))
            .fold((i64::MAX, i64::MIN), |span, time| (span.0.min(time), span.1.max(time)))
    }
}
