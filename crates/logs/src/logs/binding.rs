//! Binds what a scenario wants to the columns that a file has.

use motes_core::error::{Error, Result};
use motes_core::model::Quantity;
use motes_models::equations::{Field, Formula};

use super::cells::{Decimal, list, number};
use super::columns::{Role, Wanted};
use super::extract::{Computed, Extract, Numbers};
use super::layout::{Heading, Preview};
use super::row::{RowReader, TimeColumn};
use super::source::Source;
use super::spec::LogSpec;
use super::time::TimeReader;
use super::units::Unit;

pub(super) struct Binding<'a> {
    pub(super) source: &'a Source,
    pub(super) spec: &'a LogSpec,
    pub(super) preview: &'a Preview,
}

impl Binding<'_> {
    fn heading(&self, column: usize) -> Option<&Heading> {
        self.preview.layout.header.get(column)
    }

    fn describe(&self, column: usize) -> String {
        self.heading(column)
            .map_or(format!("column {}", column + 1), |heading| format!("`{}`", heading.text))
    }

    fn locate(&self, wanted: &Wanted) -> Result<Option<usize>> {
        self.spec.locate(wanted, &self.preview.layout, self.source)
    }

    fn decimal(&self, column: usize) -> Result<Decimal> {
        let doubt = || {
            Error::file(
                &self.source.path,
                format!(
                    "the commas in {} could be decimal or group thousands; set `{}.decimal`",
                    self.describe(column),
                    self.spec.key
                ),
            )
        };
        self.spec
            .decimal
            .map(Decimal::Given)
            .or_else(|| self.preview.decimal(column))
            .ok_or_else(doubt)
    }

    /// The unit in a column's heading. A sign that was lost in decoding may have been a degree.
    fn heading_unit(&self, column: usize, is_overruled: bool) -> Result<Option<&Unit>> {
        match self.heading(column) {
            Some(heading) if heading.is_garbled && !is_overruled => Err(Error::file(
                &self.source.path,
                format!(
                    "the unit of `{}` is not UTF-8; set `encoding`, as in \"windows-1252\"",
                    heading.name
                ),
            )),
            heading => Ok(heading.and_then(|heading| heading.unit.as_ref())),
        }
    }

    fn numbers(&self, wanted: &Wanted, column: usize) -> Result<Numbers> {
        let own = self.spec.column(&wanted.name);
        let missing = own.missing.iter().chain(&self.spec.missing);
        let unit = own.unit_or(self.heading_unit(column, own.unit.is_some())?, wanted)?;
        if let Some(unit) = unit
            .as_ref()
            .filter(|unit| unit.is_compass() && wanted.quantity() == Some(Quantity::Bearing))
        {
            let message = format!(
                "`{}` counts from north, but this sensor's angles count from its own heading; set `absolute = true` if they are from north, or the unit \"-1 deg\" if they run clockwise from ahead",
                unit.name
            );
            return Err(Error::model(&own.key, None, message));
        }
        if own.wrap.is_some() && own.unit.is_none() && unit.is_some() {
            return Err(Error::model(
                &own.key,
                None,
                "a column with `wrap` needs its `unit` given here too",
            ));
        }
        Ok(Numbers {
            name: self.heading(column).map_or(&wanted.name, |heading| &heading.text).clone(),
            column,
            last_degrees: (wanted.role == Role::Angle
                && unit.as_ref().is_some_and(Unit::is_degrees))
            .then_some([f64::NAN; 2]),
            unit,
            decimal: self.decimal(column)?,
            grouping: self.preview.grouping(column),
            missing: missing.map(|text| (text.clone(), number(text))).collect(),
        })
    }

    /// `result` names the column that the formula makes, whose unit belongs to that result.
    fn computed(&self, formula: &Formula, result: &str) -> Result<Computed> {
        let operand = |field: &Field| {
            let operand =
                Wanted { origin: Some(field.clone()), ..Wanted::new(&field.name, Role::Number) };
            let spec = if self.spec.column(&field.name).formula.is_some() {
                &LogSpec::default()
            } else {
                self.spec
            };
            let position =
                field.name.parse::<usize>().ok().and_then(|position| position.checked_sub(1));
            let column = match position {
                Some(column) => column,
                None => spec.locate(&operand, &self.preview.layout, self.source)?.unwrap_or(0),
            };
            let name = if field.name == result { String::new() } else { field.name.clone() };
            self.numbers(&Wanted { name, ..operand }, column)
        };
        let operands = formula.fields.iter().map(operand).collect::<Result<_>>()?;
        Ok(Computed { formula: formula.clone(), operands, values: Vec::new() })
    }

    fn time(&self, reader: &mut RowReader) -> Result<TimeColumn> {
        let layout = &self.preview.layout;
        let own = self.spec.column("time");
        let column = self.locate(&Wanted::new("time", Role::Number))?.unwrap_or(0);
        let heading = self.heading(column);
        let is_given = own.unit.is_some() || own.format.is_some();
        let unit = own
            .unit
            .as_ref()
            .or(self.heading_unit(column, is_given)?)
            .filter(|unit| unit.quantity == "time");
        let mut time = TimeReader::new(
            heading.map_or("", |heading| &heading.name),
            unit,
            own.format.as_deref(),
        );
        time.decimal = self.decimal(column)?;
        let first = self.preview.rows.first().and_then(|row| row.get(column));
        if let Some(heading) = heading
            .filter(|_| time.form.is_none() && first.is_some_and(|cell| number(cell).is_some()))
            && (heading.unknown_unit().is_some()
                || heading.implied_unit().is_some_and(|unit| unit.quantity == "time"))
        {
            reader.notes.push(format!(
                "{}: the unit in `{}` was not applied; set `{}.unit` to be sure",
                self.source.path.display(),
                heading.text,
                own.key
            ));
        }
        let [nanoseconds, date] = [own.nanoseconds, own.date]
            .map(|place| place.map(|place| place.find(layout, self.source)).transpose());
        let is_clock = first.is_some_and(|cell| cell.find(':').is_some_and(|place| place <= 2));
        let date = date?.or(layout.find("date").ok().flatten().filter(|_| is_clock));
        reader.described.push(("time".into(), Some(self.describe(column))));
        Ok(TimeColumn {
            reader: time,
            column,
            nanoseconds: nanoseconds?,
            date,
            offset: self.spec.offset,
            missing: own.missing,
        })
    }

    /// How to read one wanted column, and that in words unless the file lacks it.
    fn extract(
        &self,
        wanted: &Wanted,
        reader: &mut RowReader,
    ) -> Result<(Extract, Option<String>)> {
        let own = self.spec.column(&wanted.name);
        if let Some(formula) = &own.formula {
            let computed = self.computed(formula, &own.name)?;
            reader.columns.extend(computed.columns());
            let described: Vec<_> =
                computed.columns().map(|column| self.describe(column)).collect();
            let extract = Extract::Computed {
                computed,
                unit: own.unit.clone().map(|unit| own.in_own_terms(unit)),
                is_rotation: own.is_quaternion,
            };
            return Ok((extract, Some(format!("computed from {}", described.join(", ")))));
        }
        let Some(column) = self.locate(wanted)? else { return Ok((Extract::Absent, None)) };
        let numbers = self.numbers(wanted, column)?;
        if let Some(heading) =
            self.heading(column).filter(|_| numbers.unit.is_none() && wanted.is_catalogue())
        {
            reader.notes.extend(own.doubt_unit(heading, wanted, self.source)?);
        }
        let unit = numbers.unit.as_ref().map_or(String::new(), |unit| format!(" in {}", unit.name));
        let rows = &self.preview.rows;
        let has_lists = rows.is_empty()
            || rows.iter().any(|row| row.get(column).is_some_and(|cell| list(cell).is_some()));
        reader.columns.push(column);
        reader
            .listed
            .extend((has_lists && !matches!(wanted.role, Role::Ranges(_))).then_some(column));
        let extract = match wanted.role {
            Role::Label => Extract::Label(column),
            Role::Ranges(count) => Extract::Ranges(numbers, count),
            _ => Extract::Number(numbers),
        };
        Ok((extract, Some(self.describe(column) + &unit)))
    }

    /// A table of landmarks is not `timed`.
    pub(super) fn reader(&self, wanted: &[Wanted], timed: bool) -> Result<RowReader> {
        let spec = self.spec;
        let mut reader = RowReader {
            width: wanted.iter().map(Wanted::width).sum(),
            is_ragged: wanted.iter().any(|wanted| wanted.role == Role::Ranges(None)),
            has_comments: spec.comments != Some(false),
            keep: spec.keep.iter().map(|keep| self.computed(keep, "")).collect::<Result<_>>()?,
            ..RowReader::default()
        };
        if let Some((place, text)) = &spec.tag {
            reader.tag = Some((place.find(&self.preview.layout, self.source)?, text.clone()));
        }
        if timed {
            reader.time = Some(self.time(&mut reader)?);
            if spec.names("track") {
                reader.track = self.locate(&Wanted::new("track", Role::Label))?;
                reader
                    .described
                    .push(("track".into(), reader.track.map(|column| self.describe(column))));
            }
        }
        for wanted in wanted {
            let (extract, described) = self.extract(wanted, &mut reader)?;
            reader.extracts.push(extract);
            reader.described.push((wanted.name.clone(), described));
        }
        Ok(reader)
    }
}
