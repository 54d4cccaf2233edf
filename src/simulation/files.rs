//! Lays simulated rows out as the scenario says that its logs are.

use std::io::{self, Write};
use std::path::{Component, Path};

use motes_core::error::{Error, Result};
use motes_core::math::order::sort_by;
use motes_logs::logs::{LogSpec, Role, SECOND, TimeForm, Unit, Wanted, push_number, push_text};

use super::World;
use super::rows::Rows;
use crate::scenario::Setup;

/// One file, which several sources may share.
#[derive(Default)]
pub(super) struct File<'a> {
    pub(super) name: String,
    spec: LogSpec,
    headings: Vec<Option<String>>,
    /// Whether any column is found by its heading.
    named: bool,
    parts: Vec<Part<'a>>,
}

/// One source's rows, and where their cells go.
struct Part<'a> {
    rows: &'a Rows,
    ids: &'a [String],
    spec: LogSpec,
    form: TimeForm,
    stamp: usize,
    arrival: Option<usize>,
    /// The tag and the track, which are the same in every row.
    constants: Vec<(usize, String)>,
    columns: Vec<Column>,
}

struct Column {
    /// Its place among a row's values, and in the file.
    value: usize,
    cell: usize,
    unit: Option<Unit>,
    wrap: Option<f64>,
    is_label: bool,
}

impl Part<'_> {
    fn fill(&self, row: usize, cells: &mut [Vec<u8>]) {
        let Self { rows, spec, form, .. } = self;
        let mark = |cell: &mut Vec<u8>| {
            let points = cell.iter_mut().filter(|byte| **byte == b'.');
            points.for_each(|byte| *byte = spec.decimal.unwrap_or('.') as u8);
        };
        form.write(rows.times[row].saturating_sub(spec.offset), &mut cells[self.stamp]);
        // Large whole numbers alone would not say what unit they are in.
        let is_slow = *form == TimeForm::default()
            && rows.len() > 1
            && rows.times[1] - rows.times[0] >= 10 * SECOND;
        if is_slow && !cells[self.stamp].contains(&b'.') {
            cells[self.stamp].extend(b".0");
        }
        if let Some(column) = self.arrival {
            form.write(rows.arrival(row).saturating_sub(spec.offset), &mut cells[column]);
        }
        if matches!(form, TimeForm::Number(_)) {
            self.arrival
                .into_iter()
                .chain([self.stamp])
                .for_each(|column| mark(&mut cells[column]));
        }
        self.constants.iter().for_each(|(column, text)| cells[*column] = text.as_bytes().into());
        for column in &self.columns {
            let cell = &mut cells[column.cell];
            cell.clear();
            if column.is_label {
                rows.landmark(row)
                    .into_iter()
                    .for_each(|landmark| push_text(&self.ids[landmark], cell));
                continue;
            }
            let value = rows.values(row)[column.value];
            let value = column.unit.as_ref().map_or(value, |unit| unit.revert(value));
            let value = column.wrap.map_or(value, |wrap| value.rem_euclid(wrap));
            push_number(format!("{value:.11e}").parse().unwrap_or(value), cell);
            mark(cell);
        }
    }
}

/// Whether a name stays inside the folder that it is relative to.
pub(super) fn is_inside(name: &str) -> bool {
    Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl<'a> File<'a> {
    /// The index of a column, and of as many after it as `width` asks for.
    fn column(
        &mut self,
        place: Option<&motes_logs::logs::Place>,
        name: &str,
        width: usize,
    ) -> Result<usize> {
        let (position, heading) = (
            place.and_then(|place| place.position()),
            place.filter(|place| place.position().is_none()).map_or(name, |place| &place.text),
        );
        self.named |= position.is_none();
        let index = position
            .or(self.headings.iter().position(|other| other.as_deref() == Some(heading)))
            .unwrap_or(self.headings.len());
        if index + width > 20_000 {
            return Err(Error::model(&self.spec.key, None, "a row may have at most 20000 cells"));
        }
        self.headings.resize(self.headings.len().max(index + width), None);
        for (offset, own) in self.headings[index..index + width].iter_mut().enumerate() {
            own.get_or_insert_with(|| {
                if offset == 0 { heading.into() } else { format!("{name}{offset}") }
            });
        }
        Ok(index)
    }

    /// Each wanted column comes with its place among a row's values.
    fn add(
        &mut self,
        spec: &LogSpec,
        wanted: &[(usize, &Wanted)],
        rows: &'a Rows,
        ids: &'a [String],
    ) -> Result<()> {
        let time = spec.column("time");
        if let Some(column) = spec.columns.iter().find(|column| {
            column.formula.is_some() || column.nanoseconds.is_some() || column.date.is_some()
        }) {
            return Err(Error::model(
                &column.key,
                None,
                "a column that is computed from others cannot be simulated",
            ));
        }
        if spec.topic.is_some() {
            return Err(Error::model(
                &format!("{}.topic", spec.key),
                None,
                "`simulate` writes CSV files, and no topics; name such a `file` for this run",
            ));
        }
        let is_written = |name: &str| wanted.iter().any(|wanted| wanted.1.name == name);
        if let Some(field) =
            spec.keep.iter().flat_map(|keep| &keep.fields).find(|field| !is_written(&field.name))
        {
            let message = format!(
                "`keep` reads `{}`, which a simulation does not write; take `keep` out for this run",
                field.name
            );
            return Err(Error::model(&field.key, field.span.clone(), message));
        }
        // Columns with a position of their own are placed before the rest take the next free ones.
        let placed = spec
            .columns
            .iter()
            .filter(|column| column.place.as_ref().is_some_and(|place| place.position().is_some()));
        let tag = spec
            .tag
            .as_ref()
            .map(|(place, text)| self.column(Some(place), "tag", 1).map(|column| (column, text)))
            .transpose()?;
        for column in placed {
            self.column(
                column.place.as_ref(),
                &column.name,
                wanted
                    .iter()
                    .find(|wanted| wanted.1.name == column.name)
                    .map_or(1, |wanted| wanted.1.width()),
            )?;
        }
        let (form, stamp) = (spec.time_reader().form, self.column(time.place.as_ref(), "time", 1)?);
        let track = spec
            .names("track")
            .then(|| self.column(spec.column("track").place.as_ref(), "track", 1))
            .transpose()?;
        let mut columns = Vec::new();
        for &(value, wanted) in wanted {
            let own = spec.column(&wanted.name);
            let first = self.column(own.place.as_ref(), &wanted.name, wanted.width())?;
            let heading = own.place.as_ref().and_then(|place| place.unit());
            let unit = own.unit.clone().or(heading).map(|unit| own.in_own_terms(unit));
            columns.extend((0..wanted.width()).map(|offset| Column {
                value: value + offset,
                cell: first + offset,
                unit: unit.clone(),
                wrap: own.wrap,
                is_label: wanted.role == Role::Label,
            }));
        }
        let arrival = (self.named && rows.is_delayed())
            .then(|| self.column(None, "arrival", 1))
            .transpose()?;
        let tag = tag.map(|(column, text)| (column, text.clone()));
        let constants = tag.into_iter().chain(track.map(|column| (column, "1".into()))).collect();
        let form = form.unwrap_or_default();
        self.parts.push(Part {
            rows,
            ids,
            spec: spec.clone(),
            form,
            stamp,
            arrival,
            constants,
            columns,
        });
        Ok(())
    }

    pub(super) fn contents(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        // Memory takes any write.
        let _ = self.write(&mut bytes);
        bytes
    }

    /// The lines go in their order of arrival.
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let separator =
            self.spec.separator.unwrap_or(if self.spec.decimal == Some(',') { b';' } else { b',' });
        let heading = |(index, heading): (usize, &Option<String>)| {
            let mut cell = Vec::new();
            push_text(heading.as_ref().unwrap_or(&format!("column{}", index + 1)), &mut cell);
            cell
        };
        let mut line = Vec::new();
        let mut write = |out: &mut dyn Write, cells: &mut [Vec<u8>]| {
            for cell in cells {
                line.extend(if cell.is_empty() && separator == b' ' { b"nan" } else { &cell[..] });
                line.push(separator);
                cell.clear();
            }
            line.pop();
            line.push(b'\n');
            out.write_all(&line).map(|()| line.clear())
        };
        // A byte-order mark overrules the scenario's `encoding`.
        out.write_all(if self.spec.encoding.is_some() { "\u{feff}" } else { "" }.as_bytes())?;
        out.write_all(&b"# simulated\n".repeat(self.spec.skip))?;
        let mut cells: Vec<_> = self.headings.iter().enumerate().map(heading).collect();
        if self.spec.header.unwrap_or(self.named) {
            write(out, &mut cells)?;
        }
        cells.iter_mut().for_each(Vec::clear);
        let rows = |(index, part): (usize, &Part)| {
            (0..part.rows.len() as u32).map(move |row| (index as u32, row))
        };
        let mut order: Vec<_> = self.parts.iter().enumerate().flat_map(rows).collect();
        let arrival =
            |&(part, row): &(u32, u32)| self.parts[part as usize].rows.arrival(row as usize);
        if !order.is_sorted_by_key(arrival) {
            sort_by(&mut order, |a, b| arrival(a).cmp(&arrival(b)));
        }
        for (part, row) in order {
            self.parts[part as usize].fill(row as usize, &mut cells);
            write(out, &mut cells)?;
        }
        Ok(())
    }
}

/// The logs; `with_truth`, also `truth.csv` and whatever the scenario's own `truth` reads.
pub(super) fn lay_out<'a>(
    setup: &'a Setup,
    world: &'a World,
    with_truth: bool,
) -> Result<Vec<File<'a>>> {
    let mut files: Vec<File> = Vec::new();
    let mut add = |spec: &LogSpec,
                   wanted: &[(usize, &Wanted)],
                   rows: &'a Rows,
                   ids: &'a [String]| {
        let key = format!("{}.file", spec.key);
        let name = spec.file.clone().ok_or_else(|| {
            Error::model(&key, None, format!("`{}` needs the `file` of its log", spec.key))
        })?;
        if with_truth && !is_inside(&name) {
            return Err(Error::model(
                &key,
                None,
                "a simulated log goes inside the output folder, so its name cannot be absolute or hold `..`",
            ));
        }
        let index = files.iter().position(|file| file.name == name).unwrap_or(files.len());
        files.extend((index == files.len()).then(|| File {
            name,
            spec: spec.clone(),
            ..File::default()
        }));
        files[index].add(spec, wanted, rows, ids)
    };
    for (port, rows) in setup.ports.iter().zip(&world.logs) {
        if rows.len() == 0 {
            let message = format!("`{}` gave no reading in this simulation", port.name);
            return Err(Error::model(&format!("simulate.sensors.{}", port.name), None, message));
        }
        let mut spec = port.spec.clone();
        if let Some((_, seconds)) =
            world.parameters.iter().find(|pair| Some(&pair.0) == spec.unknown_offset.as_ref())
        {
            spec.offset = (seconds * 1e9).round() as i64;
        }
        let ids =
            port.landmarks.as_ref().map_or(&world.ids, |landmarks| &landmarks.table.labels.texts);
        add(&spec, &port.wanted.iter().enumerate().collect::<Vec<_>>(), rows, ids)?;
    }
    if with_truth {
        let states: Vec<_> =
            world.table().0.iter().map(|name| Wanted::new(name, Role::Number)).collect();
        let mut wanted: Vec<_> = states.iter().enumerate().collect();
        let own = LogSpec::read(&setup.document.section("truth"))?;
        let plain =
            LogSpec { key: "truth".into(), file: Some("truth.csv".into()), ..LogSpec::default() };
        if own.file != plain.file {
            add(&plain, &wanted, world.table().1, &[])?;
        }
        if own.file.is_some() {
            let has_all =
                own.file == plain.file || own.columns.iter().all(|column| column.name == "time");
            wanted.retain(|state| has_all || own.names(&state.1.name));
            add(&own, &wanted, world.table().1, &[])?;
        }
    }
    Ok(files)
}
