//! Finds the wanted columns, and reads a record's time, track and values from them.

use std::borrow::Cow;

use super::cells::{Decimal, is_missing, list, number};
use super::columns::{Role, Wanted};
use super::extract::{Cells, Extract, Fault, Numbers};
use super::layout::{Layout, Preview, is_comment};
use super::reader::{Labels, Log, MAX_TRACKS};
use super::source::Source;
use super::spec::LogSpec;
use super::time::{TimeReader, nanoseconds};
use crate::error::{Error, Result};

pub(super) struct TimeColumn {
    pub(super) reader: TimeReader,
    column: usize,
    nanoseconds: Option<usize>,
    date: Option<usize>,
    offset: i64,
    missing: Vec<String>,
}

pub(super) struct RowReader {
    pub(super) time: Option<TimeColumn>,
    track: Option<usize>,
    tag: Option<(usize, String)>,
    extracts: Vec<Extract>,
    /// The columns that may hold lists, which make a row for each item.
    listed: Vec<usize>,
    /// Every column that a wanted value comes from.
    pub(super) columns: Vec<usize>,
    pub(super) width: usize,
    pub(super) described: Vec<(String, Option<String>)>,
    pub(super) notes: Vec<String>,
}

impl RowReader {
    pub(super) fn new(
        source: &Source,
        spec: &LogSpec,
        preview: &Preview,
        wanted: &[Wanted],
        timed: bool,
    ) -> Result<Self> {
        let layout = &preview.layout;
        let heading = |column: usize| layout.header.get(column);
        let describe = |column: usize| {
            heading(column)
                .map_or(format!("column {}", column + 1), |heading| format!("`{}`", heading.text))
        };
        let decimal = |column: usize| {
            let doubt = || {
                Error::File(format!(
                    "{}: the commas in {} could be decimal or group thousands; set `{}.decimal`",
                    source.path.display(),
                    describe(column),
                    spec.key
                ))
            };
            spec.decimal.map(Decimal::Given).or_else(|| preview.decimal(column)).ok_or_else(doubt)
        };
        let numbers = |wanted: &Wanted, column: usize| {
            let own = spec.column(&wanted.name);
            let missing = own
                .missing
                .iter()
                .chain(&spec.missing)
                .map(|text| (text.clone(), number(text)))
                .collect();
            let unit = own.unit_or(
                heading(column).and_then(|heading| heading.unit.as_ref()),
                wanted.is_catalogue(),
            )?;
            Ok::<_, Error>(Numbers {
                name: heading(column).map_or(&wanted.name, |heading| &heading.text).clone(),
                column,
                unit,
                decimal: decimal(column)?,
                missing,
            })
        };
        let tag = spec
            .tag
            .as_ref()
            .map(|(place, text)| Ok::<_, Error>((place.find(layout, source)?, text.clone())))
            .transpose()?;
        let mut reader = Self {
            time: None,
            track: None,
            tag,
            extracts: Vec::new(),
            listed: Vec::new(),
            columns: Vec::new(),
            width: wanted.iter().map(Wanted::width).sum(),
            described: Vec::new(),
            notes: Vec::new(),
        };
        if timed {
            let (own, column) = (
                spec.column("time"),
                spec.locate(&Wanted::new("time", Role::Number), layout, source)?.unwrap_or(0),
            );
            let unit = own
                .unit
                .as_ref()
                .or(heading(column).and_then(|heading| heading.unit.as_ref()))
                .filter(|unit| unit.quantity == "time");
            let mut time = TimeReader::new(
                heading(column).map_or("", |heading| &heading.name),
                unit,
                own.format.as_deref(),
            );
            time.decimal = decimal(column)?;
            let [nanoseconds, date] = [own.nanoseconds, own.date]
                .map(|place| place.map(|place| place.find(layout, source)).transpose());
            let is_clock = preview.rows[0]
                .get(column)
                .is_some_and(|cell| cell.find(':').is_some_and(|place| place <= 2));
            let date = date?.or(layout.find("date").ok().flatten().filter(|_| is_clock));
            reader.time = Some(TimeColumn {
                reader: time,
                column,
                nanoseconds: nanoseconds?,
                date,
                offset: spec.offset,
                missing: own.missing,
            });
            reader.described.push(("time".into(), Some(describe(column))));
            if spec.names("track") {
                reader.track = spec.locate(&Wanted::new("track", Role::Label), layout, source)?;
                reader.described.push(("track".into(), reader.track.map(describe)));
            }
        }
        for wanted in wanted {
            let own = spec.column(&wanted.name);
            let (extract, described) = if let Some(formula) = &own.formula {
                let operand = |field: &crate::equations::Field| {
                    let operand = Wanted {
                        origin: Some(field.clone()),
                        ..Wanted::new(&field.name, Role::Number)
                    };
                    let plain = if spec.column(&field.name).formula.is_some() {
                        &LogSpec::default()
                    } else {
                        spec
                    };
                    let column = field
                        .name
                        .parse::<usize>()
                        .ok()
                        .and_then(|position| position.checked_sub(1));
                    let column = column
                        .map_or_else(
                            || plain.locate(&operand, layout, source),
                            |column| Ok(Some(column)),
                        )?
                        .unwrap_or(0);
                    // A unit on the computed column belongs to its result.
                    numbers(
                        &Wanted {
                            name: if field.name == own.name {
                                String::new()
                            } else {
                                field.name.clone()
                            },
                            ..operand
                        },
                        column,
                    )
                };
                let operands = formula.fields.iter().map(operand).collect::<Result<Vec<_>>>()?;
                reader.columns.extend(operands.iter().map(|operand| operand.column));
                let described = format!(
                    "computed from {}",
                    operands
                        .iter()
                        .map(|operand| describe(operand.column))
                        .collect::<Vec<_>>()
                        .join(", ")
                );
                (
                    Extract::Computed(formula.clone(), operands, own.unit_or(None, false)?),
                    Some(described),
                )
            } else if let Some(column) = spec.locate(wanted, layout, source)? {
                let numbers = numbers(wanted, column)?;
                if let Some(heading) =
                    heading(column).filter(|_| numbers.unit.is_none() && wanted.is_catalogue())
                {
                    reader.notes.extend(own.doubt_unit(heading, source)?);
                }
                let described = describe(column)
                    + &numbers
                        .unit
                        .as_ref()
                        .map_or(String::new(), |unit| format!(" in {}", unit.name));
                reader.listed.extend((!matches!(wanted.role, Role::Ranges(_))).then_some(column));
                reader.columns.push(column);
                let extract = match wanted.role {
                    Role::Label => Extract::Label(column),
                    Role::Ranges(count) => Extract::Ranges(numbers, count),
                    _ => Extract::Number(numbers),
                };
                (extract, Some(described))
            } else {
                (Extract::Absent, None)
            };
            reader.extracts.push(extract);
            reader.described.push((wanted.name.clone(), described));
        }
        reader.listed.retain(|&column| {
            preview.rows.is_empty()
                || preview
                    .rows
                    .iter()
                    .any(|row| row.get(column).is_some_and(|cell| list(cell).is_some()))
        });
        Ok(reader)
    }

    /// Whether the user has said what a wanted column is in.
    pub(super) fn has_unit(&self, index: usize) -> bool {
        !matches!(&self.extracts[index], Extract::Number(Numbers { unit: None, .. }))
    }

    /// Whether a row is commented out. A track's id or a tag may begin like a comment.
    #[inline]
    pub(super) fn is_comment(&self, record: &csv::ByteRecord) -> bool {
        matches!(record.as_slice().first(), Some(b'#' | b'%' | b'/'))
            && self.track != Some(0)
            && self.tag.as_ref().is_none_or(|tag| tag.0 != 0)
            && is_comment(&String::from_utf8_lossy(&record[0]))
    }

    #[inline]
    pub(super) fn read(
        &mut self,
        record: &csv::ByteRecord,
        layout: &Layout,
        log: &mut Log,
        tracks: Option<&mut Labels>,
    ) -> Result<(), Fault> {
        let mut cells =
            Cells { record, text: std::str::from_utf8(record.as_slice()).ok(), item: None };
        if let Some((column, tag)) = &self.tag {
            if !cells.whole(*column).is_ok_and(|cell| cell.eq_ignore_ascii_case(tag)) {
                return Ok(());
            }
        } else if record.len() != layout.width || layout.header.len() + 1 == layout.width {
            check_width(record, layout)?;
        }
        let time = match &mut self.time {
            Some(time) => time.read(&cells)?,
            None if record
                .iter()
                .all(|cell| std::str::from_utf8(cell.trim_ascii()).is_ok_and(is_missing)) =>
            {
                return Ok(());
            }
            None => 0,
        };
        let mut track = None;
        if let (Some(column), Some(tracks)) = (self.track, tracks) {
            let id =
                Some(cells.whole(column)?).filter(|id| !id.is_empty()).ok_or(Fault::Untimed)?;
            track = Some(tracks.intern(id));
            if tracks.texts.len() > MAX_TRACKS {
                return Err(Fault::Cell(format!("there may be at most {MAX_TRACKS} tracks")));
            }
        }
        let mut items = None;
        for &column in &self.listed {
            let count = list(cells.whole(column)?).map(Iterator::count);
            if count.zip(items).is_some_and(|(count, items)| count != items) {
                return Err(Fault::Cell("the lists in this row differ in length".into()));
            }
            items = items.or(count);
        }
        for item in 0..items.unwrap_or(1) {
            cells.item = items.map(|_| item);
            self.extracts.iter_mut().try_for_each(|extract| extract.read(&cells, log))?;
            log.times.push(time);
            log.tracks.extend(track);
        }
        Ok(())
    }
}

/// Only empty cells at the end may come and go.
fn check_width(record: &csv::ByteRecord, layout: &Layout) -> Result<(), Fault> {
    let named = layout
        .header
        .iter()
        .rposition(|heading| !heading.text.is_empty())
        .map_or(layout.width, |last| last + 1);
    let spare = record.iter().skip(named).all(|cell| cell.trim_ascii().is_empty());
    if spare && record.len() >= named.min(layout.width) {
        return Ok(());
    }
    let expected = if layout.header.is_empty() { "the others have" } else { "the header has" };
    Err(Fault::Cell(format!(
        "this row has {} cells and {expected} {named}; if rows differ by kind set `tag`, or else check `separator`",
        record.len()
    )))
}

impl TimeColumn {
    #[inline]
    fn read(&mut self, cells: &Cells) -> Result<i64, Fault> {
        let cell = cells.whole(self.column)?;
        let is_sentinel = |text: &String| {
            text == cell || number(text).is_some_and(|value| number(cell) == Some(value))
        };
        if self.missing.iter().any(is_sentinel) {
            return Err(Fault::Untimed);
        }
        let text = self.date.map_or(Ok(Cow::from(cell)), |date| {
            cells.whole(date).map(|date| format!("{date} {cell}").into())
        })?;
        let time = self
            .reader
            .read(&text)
            .map_err(|cause| if is_missing(cell) { Fault::Untimed } else { Fault::Cell(cause) })?;
        let fraction = |cell: &str| {
            nanoseconds(cell, 1)
                .filter(|fraction| (0..1_000_000_000).contains(fraction))
                .ok_or_else(|| {
                    Fault::Cell(format!("`{cell}` is not a count of nanoseconds under a second"))
                })
        };
        let fraction = self.nanoseconds.map_or(Ok(0), |column| fraction(cells.whole(column)?))?;
        time.checked_add(fraction)
            .and_then(|time| time.checked_add(self.offset))
            .ok_or_else(|| Fault::Cell("the time is out of range".into()))
    }
}
