//! Refuses or notes a log whose unit or form could be another than the one assumed.

use motes_core::error::{Error, Result};
use motes_core::health::{Fault, Incident, Verdict};

use super::cells::Decimal;
use super::columns::{Role, Wanted};
use super::log::Log;
use super::row::RowReader;
use super::source::Source;
use super::spec::LogSpec;
use super::time::{SECOND, TimeForm, TimeReader};

/// Unix times in 2001 and 2040, in seconds.
const LIKELY_DATES: std::ops::Range<i64> = 1_000_000_000..2_200_000_000;

impl Log {
    pub(super) fn check_angles(
        &self,
        source: &Source,
        spec: &LogSpec,
        wanted: &[Wanted],
        reader: &RowReader,
    ) -> Result<()> {
        // A few such angles are a logger's slips. Many may just as well be in another unit.
        let is_common = |(fault, incident): &(Fault, Incident)| {
            *fault == Fault::NoAngle
                && fault.verdict(incident.count, self.len() as u64) != Verdict::Ok
        };
        if let Some((_, Incident { count, first, size, .. })) =
            self.ledger.incidents().find(is_common)
        {
            let cause = format!(
                "{count} angles are more than a turn, up to {size:.0} degrees; if that means no value, name it in `{}.missing`, or else correct the column's `unit`",
                spec.key
            );
            return Err(source.error_at(first.line, cause));
        }
        for (index, column) in wanted.iter().enumerate() {
            if column.role == Role::Angle
                && !reader.has_unit(index)
                && let Some(row) = (0..self.len()).find(|&row| self.row(row)[index].abs() > 7.0)
            {
                let (name, value) = (&column.name, self.row(row)[index]);
                let advice = format!(
                    "set `{}.columns.{name}.unit` to \"deg\", \"compass\" or \"rad\"",
                    spec.key
                );
                let cause = format!("`{name}` is {value}, more than a turn in radians; {advice}");
                return Err(source.error_at(self.line(row), cause));
            }
        }
        Ok(())
    }

    /// A message whose covariance is zero or -1 has none, and takes the largest of the others.
    pub(super) fn fill_accuracy(
        &mut self,
        source: &Source,
        spec: &LogSpec,
        wanted: &[Wanted],
    ) -> Result<()> {
        let column = wanted.iter().position(|column| column.name == "accuracy");
        let Some(column) = column.filter(|_| spec.has_covariance && self.ends.is_empty()) else {
            return Ok(());
        };
        let largest = (0..self.len()).fold(0.0, |largest, row| self.row(row)[column].max(largest));
        // A receiver that never says has the accuracy of its class.
        if largest == 0.0 && wanted[column].optional {
            for (column, _) in
                wanted.iter().enumerate().filter(|(_, wanted)| wanted.name.ends_with("accuracy"))
            {
                self.values
                    .iter_mut()
                    .skip(column)
                    .step_by(self.width)
                    .for_each(|value| *value = f64::NAN);
            }
            return Ok(());
        }
        if largest == 0.0 {
            let cause = format!(
                "{} gives no covariance, so this source needs a `noise`",
                source.path.display()
            );
            return Err(Error::model(&format!("{}.file", spec.key), None, cause));
        }
        let lacking = self
            .values
            .iter_mut()
            .skip(column)
            .step_by(self.width)
            .filter(|value| value.is_nan() || **value == 0.0);
        let count = lacking.map(|value| *value = largest).count();
        let note = || {
            format!(
                "{}: {count} row(s) give no covariance, and took the largest of the others",
                source.path.display()
            )
        };
        self.notes.extend((count > 0).then(note));
        Ok(())
    }

    /// Whether the stamps, read as seconds, are really hours, minutes and seconds run together. Those skip
    /// from 59 to 100 at each minute.
    fn is_packed(&self, offset: i64) -> bool {
        let number = |row: usize| self.time(row).wrapping_sub(offset) / SECOND;
        let is_time = |number: i64| {
            (0..240_000).contains(&number) && number % 100 < 60 && number / 100 % 100 < 60
        };
        let usual = self.intervals().1 / SECOND;
        let skips = |row: usize| {
            number(row) / 100 != number(row - 1) / 100
                && number(row) - number(row - 1) <= 4042 + usual
        };
        usual < 20
            && number(0) >= 100
            && (0..self.len()).all(|row| is_time(number(row)))
            && (1..self.len()).any(skips)
            && (1..self.len())
                .filter(|&row| skips(row))
                .all(|row| (number(row) - number(row - 1) - 40) % 4000 <= 2 * usual + 1)
    }

    pub(super) fn check_times(
        &mut self,
        source: &Source,
        spec: &LogSpec,
        reader: &TimeReader,
    ) -> Result<()> {
        let path = source.path.display();
        let key = format!("{}.columns.time", spec.key);
        if reader.is_ambiguous() {
            return Err(Error::file(
                &source.path,
                format!(
                    "its dates could have the day or the month first; set `{key}.format`, as in \"%d/%m/%Y %H:%M:%S\""
                ),
            ));
        }
        if reader.assumed && self.is_packed(spec.offset) {
            return Err(Error::file(
                &source.path,
                format!(
                    "its times look like hhmmss; set `{key}.format` to \"%H%M%S%.f\", or its `unit` to \"s\""
                ),
            ));
        }
        let stamp = |time: &i64| time.wrapping_sub(spec.offset);
        // A spreadsheet counts days from 1900, and these are the years 2009 to 2036.
        let is_serial = |time: &i64| (40_000 * SECOND..50_000 * SECOND).contains(&stamp(time));
        if reader.assumed && self.times.iter().all(is_serial) {
            self.notes.push(format!(
                "{path}: its times were read as seconds, but may be a spreadsheet's dates; set `{key}.unit` to \"s\" or \"days\""
            ));
        }
        let is_date = |time: &i64| {
            let number = stamp(time) / SECOND;
            (19_000_000..21_000_000).contains(&number)
                && (1..=12).contains(&(number / 100 % 100))
                && (1..=31).contains(&(number % 100))
        };
        let is_whole = reader.decimal == Decimal::Unknown;
        if reader.assumed && is_whole && self.times.iter().all(is_date) {
            self.notes.push(format!(
                "{path}: its times were read as seconds, but may be dates; set `{key}.format` to \"%Y%m%d\", or its `unit` to \"s\""
            ));
        }
        let step = self.intervals().1 / SECOND;
        if reader.assumed
            && is_whole
            && step >= 10
            && self.times.iter().all(|time| stamp(time) % SECOND == 0)
        {
            let doubt = format!("its times are whole numbers about {step} apart");
            if step >= 100 {
                return Err(Error::file(
                    &source.path,
                    format!(
                        "{doubt}, in an unknown unit; set `{key}.unit` to \"s\", \"ms\", \"us\" or \"ns\""
                    ),
                ));
            }
            self.notes.push(format!(
                "{path}: {doubt}, and were read as seconds; set `{key}.unit` to be sure"
            ));
        }
        // A count of microseconds since a machine started passes through the range of Unix times.
        let is_odd = step >= 1000 && step % 60 != 0
            || step >= 10 && !LIKELY_DATES.contains(&(stamp(&self.time(0)) / SECOND));
        if reader.is_by_size && is_whole && is_odd {
            let unit = reader.form.as_ref().map_or(String::new(), TimeForm::describe);
            self.notes.push(format!(
                "{path}: its times were read as Unix times in {unit}, which puts rows {step} s apart; if they count from a machine's start, set `{key}.unit`"
            ));
        }
        Ok(())
    }
}
