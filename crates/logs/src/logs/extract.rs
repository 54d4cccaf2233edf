//! Turns cells into numbers in SI units.

use motes_core::health::Fault;
use motes_models::catalog::MAX_RAYS;
use motes_models::equations::Formula;

use super::cells::{Decimal, Grouping, is_missing, list};
use super::log::Log;
use super::units::Unit;

/// Why a record makes no row.
pub(super) enum Refusal {
    /// The row has no time, and is left out.
    Untimed,
    /// The row has this fault, and is left out.
    Flawed(Fault),
    /// The row has the marks of two lines run together.
    Torn(String),
    Cell(String),
}

/// Whether a cell looks like the start of one number with another after it.
pub(super) fn is_run_together(cell: &str) -> bool {
    let rest = cell.trim_start_matches('-');
    rest.bytes().all(|byte| byte.is_ascii_digit() || b".-".contains(&byte))
        && rest.contains(|letter: char| letter.is_ascii_digit())
        && (rest.matches('.').count() == 2 || rest.matches('-').count() == 1)
}

/// One column of numbers.
pub(super) struct Numbers {
    pub(super) name: String,
    pub(super) column: usize,
    pub(super) unit: Option<Unit>,
    pub(super) decimal: Decimal,
    pub(super) grouping: Grouping,
    /// For an angle in degrees: the last one, and the last that was believed.
    pub(super) last_degrees: Option<[f64; 2]>,
    pub(super) missing: Vec<(String, Option<f64>)>,
}

/// A formula of other columns.
pub(super) struct Computed {
    pub(super) formula: Formula,
    pub(super) operands: Vec<Numbers>,
    /// The operands in the row at hand.
    pub(super) values: Vec<f64>,
}

impl Computed {
    pub(super) fn columns(&self) -> impl Iterator<Item = usize> {
        self.operands.iter().map(|operand| operand.column)
    }

    /// Its value for a row, unless that needs an operand that is missing.
    pub(super) fn evaluate(&mut self, cells: &Cells) -> Result<Option<f64>, Refusal> {
        self.values.clear();
        for operand in &mut self.operands {
            self.values.push(operand.read(cells)?);
        }
        let value = self.formula.evaluate(&self.values);
        Ok(Some(value).filter(|value| !value.is_nan() || self.is_whole()))
    }

    fn is_whole(&self) -> bool {
        self.values.iter().all(|value| !value.is_nan())
    }
}

pub(super) enum Extract {
    Absent,
    Number(Numbers),
    Label(usize),
    Ranges(Numbers, Option<usize>),
    Computed { computed: Computed, unit: Option<Unit>, is_rotation: bool },
}

/// A record's cells as text.
pub(super) struct Cells<'a> {
    pub(super) record: &'a csv::ByteRecord,
    /// All of them together, if they are UTF-8.
    pub(super) text: Option<&'a str>,
    /// The items of each column that holds a list, and the one being read.
    pub(super) items: Vec<(usize, Vec<&'a str>)>,
    pub(super) item: usize,
}

impl<'a> Cells<'a> {
    #[inline(always)]
    pub(super) fn whole(&self, column: usize) -> Result<&'a str, Refusal> {
        let range = self.record.range(column).ok_or_else(|| {
            Refusal::Torn(format!(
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
            Refusal::Cell(format!(
                "column {} is not UTF-8; set `encoding`, as in \"windows-1252\"",
                column + 1
            ))
        })
    }

    #[inline(always)]
    fn get(&self, column: usize) -> Result<&'a str, Refusal> {
        match self.items.iter().find(|list| list.0 == column) {
            Some(list) => Ok(list.1[self.item]),
            None => self.whole(column),
        }
    }
}

impl Numbers {
    #[inline(always)]
    fn parse(&mut self, cell: &str) -> Result<f64, Refusal> {
        let parsed: Option<f64> = if self.decimal == Decimal::Point {
            cell.parse().ok()
        } else {
            if self.decimal == Decimal::Unknown && self.grouping.doubts(cell) {
                return Err(Refusal::Cell(format!(
                    "the mark in `{cell}` in `{}` could be decimal or group thousands; set `decimal`",
                    self.name
                )));
            }
            self.decimal.normalise(cell).and_then(|text| text.parse().ok())
        };
        let Some(value) = parsed else { return self.parse_slowly(cell) };
        if self.missing.iter().any(|sentinel| sentinel.1 == Some(value)) {
            return Ok(f64::NAN);
        }
        Ok(value)
    }

    #[inline(always)]
    fn convert(&self, value: f64) -> f64 {
        self.unit.as_ref().map_or(value, |unit| unit.convert(value))
    }

    #[cold]
    fn parse_slowly(&mut self, cell: &str) -> Result<f64, Refusal> {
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
        } else if cell.starts_with(['<', '>']) {
            "for a detection limit, log the limit alone and give the sensor `censor`"
        } else {
            "if it means no value, add it to `missing`"
        };
        let start: String = cell.chars().take(60).flat_map(char::escape_debug).collect();
        let cause = format!("`{start}` in `{}` is not a number; {advice}", self.name);
        Err(if is_run_together(cell) && self.decimal == Decimal::Point {
            Refusal::Torn(cause)
        } else {
            Refusal::Cell(cause)
        })
    }

    #[inline(always)]
    fn read(&mut self, cells: &Cells) -> Result<f64, Refusal> {
        let value = self.read_as_written(cells)?;
        // A receiver writes the hemisphere in the next cell.
        let is_negative = self.unit.as_ref().is_some_and(Unit::is_packed)
            && cells.whole(self.column + 1).is_ok_and(|next| ["S", "W"].contains(&next));
        Ok(self.convert(if is_negative { -value.abs() } else { value }))
    }

    /// An angle past a turn is a code for "no value", unless it has wound up to there.
    fn read_degrees(
        &mut self,
        cells: &Cells,
        last: [f64; 2],
        log: &mut Log,
    ) -> Result<f64, Refusal> {
        let value = self.read_as_written(cells)?;
        let degrees = self.unit.as_ref().map_or(value, |unit| (value * unit.factor).to_degrees());
        let [last, believed] = last;
        let has_wound =
            (degrees - believed).abs() < 30.0 || degrees != last && (degrees - last).abs() < 30.0;
        if degrees.abs() > 360.001 && !has_wound {
            log.flaw = Some((Fault::NoAngle, degrees.abs()));
            self.last_degrees = Some([degrees, believed]);
            return Ok(f64::NAN);
        }
        if !degrees.is_nan() {
            self.last_degrees = Some([degrees; 2]);
        }
        Ok(self.convert(value))
    }

    #[inline(always)]
    fn read_as_written(&mut self, cells: &Cells) -> Result<f64, Refusal> {
        let value = self.parse(cells.get(self.column)?)?;
        if value.is_infinite() {
            Err(Refusal::Cell(format!(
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
    pub(super) fn read(&mut self, cells: &Cells, log: &mut Log) -> Result<(), Refusal> {
        let value = match self {
            Self::Absent => f64::NAN,
            Self::Number(numbers) => match numbers.last_degrees {
                Some(last) => numbers.read_degrees(cells, last, log)?,
                None => numbers.read(cells)?,
            },
            Self::Label(column) => Some(cells.get(*column)?)
                .filter(|id| !id.is_empty())
                .map_or(f64::NAN, |id| log.labels.intern(id).into()),
            Self::Computed { computed, unit, is_rotation } => match computed
                .evaluate(cells)?
                .filter(|_| computed.is_whole())
            {
                None => f64::NAN,
                Some(_) if *is_rotation && computed.values.iter().all(|part| part.abs() < 1e-3) => {
                    log.flaw = Some((Fault::NullQuaternion, 0.0));
                    f64::NAN
                }
                Some(value) if value.is_finite() => {
                    unit.as_ref().map_or(value, |unit| unit.convert(value))
                }
                Some(value) => {
                    return Err(Refusal::Cell(format!("a computed column works out as {value}")));
                }
            },
            Self::Ranges(numbers, count) => {
                return numbers.read_scan(cells, *count, &mut log.values);
            }
        };
        log.values.push(value);
        Ok(())
    }
}

impl Numbers {
    /// Without a `count`, the ranges run to the end of the row.
    fn read_scan(
        &mut self,
        cells: &Cells,
        count: Option<usize>,
        out: &mut Vec<f64>,
    ) -> Result<(), Refusal> {
        let start = out.len();
        if let Some(items) = list(cells.whole(self.column)?) {
            for item in items {
                let range = self.parse(item)?;
                out.push(self.convert(range));
            }
        } else {
            for ray in 0..count.unwrap_or(cells.record.len() - self.column) {
                let range = self.parse(cells.whole(self.column + ray)?)?;
                out.push(self.convert(range));
            }
        }
        match (out.len() - start, count) {
            (found, Some(count)) if found != count => Err(Refusal::Cell(format!(
                "the scan has {found} ranges, and `rays` is {count}; leave `rays` out if scans differ in length"
            ))),
            (found, _) if found > MAX_RAYS => {
                Err(Refusal::Cell(format!("a scan may have at most {MAX_RAYS} ranges")))
            }
            _ => Ok(()),
        }
    }
}
