//! Turns cells into numbers in SI units.

use super::cells::{Decimal, is_missing, list};
use super::reader::Log;
use super::units::Unit;
use crate::equations::Formula;

pub(super) enum Fault {
    /// The row has no time, and is left out.
    Untimed,
    Cell(String),
}

/// One column of numbers.
pub(super) struct Numbers {
    pub(super) name: String,
    pub(super) column: usize,
    pub(super) unit: Option<Unit>,
    pub(super) decimal: Decimal,
    pub(super) missing: Vec<(String, Option<f64>)>,
}

pub(super) enum Extract {
    Absent,
    Number(Numbers),
    Label(usize),
    Ranges(Numbers, usize),
    Computed(Formula, Vec<Numbers>, Option<Unit>),
}

/// A record's cells as text.
pub(super) struct Cells<'a> {
    pub(super) record: &'a csv::ByteRecord,
    /// All of them together, if they are UTF-8.
    pub(super) text: Option<&'a str>,
    pub(super) item: Option<usize>,
}

impl<'a> Cells<'a> {
    #[inline(always)]
    pub(super) fn whole(&self, column: usize) -> Result<&'a str, Fault> {
        let range = self.record.range(column).ok_or_else(|| {
            Fault::Cell(format!(
                "the row has {} cells, and column {} is needed",
                self.record.len(),
                column + 1
            ))
        })?;
        let text = self
            .text
            .and_then(|text| text.get(range))
            .or_else(|| std::str::from_utf8(&self.record[column]).ok());
        text.map(str::trim_ascii).ok_or_else(|| {
            Fault::Cell(format!(
                "column {} is not UTF-8; set `encoding`, as in \"windows-1252\"",
                column + 1
            ))
        })
    }

    #[inline(always)]
    fn get(&self, column: usize) -> Result<&'a str, Fault> {
        let cell = self.whole(column)?;
        Ok(self.item.and_then(|item| list(cell)?.nth(item)).unwrap_or(cell))
    }
}

impl Numbers {
    #[inline(always)]
    fn parse(&mut self, cell: &str) -> Result<f64, Fault> {
        let parsed: Option<f64> = if self.decimal == Decimal::Point {
            cell.parse().ok()
        } else {
            self.decimal.normalise(cell).and_then(|text| text.parse().ok())
        };
        let Some(value) = parsed else { return self.parse_slowly(cell) };
        if self.missing.iter().any(|sentinel| sentinel.1 == Some(value)) {
            return Ok(f64::NAN);
        }
        Ok(self.unit.as_ref().map_or(value, |unit| unit.convert(value)))
    }

    #[cold]
    fn parse_slowly(&mut self, cell: &str) -> Result<f64, Fault> {
        let tidy = cell.trim().trim_matches('"').replace('\u{2212}', "-");
        if is_missing(&tidy)
            || self.missing.iter().any(|sentinel| sentinel.0.eq_ignore_ascii_case(&tidy))
        {
            return Ok(f64::NAN);
        }
        if let Some(truth) =
            ["false", "true"].iter().position(|word| tidy.eq_ignore_ascii_case(word))
        {
            return Ok(truth as f64);
        }
        if tidy != cell {
            return self.parse(&tidy);
        }
        let numeric =
            cell.contains([',', '.']) && cell.replace([',', '.'], "").parse::<f64>().is_ok();
        let advice = if numeric && matches!(self.decimal, Decimal::Given(_)) {
            "its marks disagree with `decimal`"
        } else if cell.starts_with('(') && list(cell).is_none() {
            "write a negative number with a minus sign"
        } else if numeric {
            "if that is a decimal comma or groups thousands, set `decimal`"
        } else {
            "if it means no value, add it to `missing`"
        };
        Err(Fault::Cell(format!(
            "`{}` in `{}` is not a number; {advice}",
            cell.chars().take(60).collect::<String>(),
            self.name
        )))
    }

    #[inline(always)]
    fn read(&mut self, cells: &Cells) -> Result<f64, Fault> {
        let value = self.parse(cells.get(self.column)?)?;
        if value.is_infinite() {
            Err(Fault::Cell(format!(
                "`{}` is infinite; if that means no value, set `missing = \"inf\"`",
                self.name
            )))
        } else {
            Ok(value)
        }
    }
}

impl Extract {
    #[inline(always)]
    pub(super) fn read(&mut self, cells: &Cells, log: &mut Log) -> Result<(), Fault> {
        let value = match self {
            Self::Absent => f64::NAN,
            Self::Number(numbers) => numbers.read(cells)?,
            Self::Label(column) => Some(cells.get(*column)?)
                .filter(|id| !id.is_empty())
                .map_or(f64::NAN, |id| log.labels.intern(id).into()),
            Self::Computed(formula, operands, unit) => {
                let values = operands
                    .iter_mut()
                    .map(|operand| operand.read(cells))
                    .collect::<Result<Vec<_>, _>>()?;
                let (value, whole) =
                    (formula.evaluate(&values), values.iter().all(|value| !value.is_nan()));
                if whole && !value.is_finite() {
                    return Err(Fault::Cell(format!("a computed column works out as {value}")));
                }
                if whole {
                    unit.as_ref().map_or(value, |unit| unit.convert(value))
                } else {
                    f64::NAN
                }
            }
            Self::Ranges(numbers, count) => {
                let start = log.values.len();
                match list(cells.whole(numbers.column)?) {
                    Some(mut items) => items.try_for_each(|item| {
                        numbers.parse(item).map(|range| log.values.push(range))
                    })?,
                    None => (0..*count).try_for_each(|ray| {
                        numbers
                            .parse(cells.whole(numbers.column + ray)?)
                            .map(|range| log.values.push(range))
                    })?,
                }
                let found = log.values.len() - start;
                return if found == *count {
                    Ok(())
                } else {
                    Err(Fault::Cell(format!("the scan has {found} ranges, and `rays` is {count}")))
                };
            }
        };
        log.values.push(value);
        Ok(())
    }
}
