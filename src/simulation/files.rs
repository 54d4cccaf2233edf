//! Lays simulated rows out as the scenario says that its logs are.

use std::path::{Component, Path};

use super::{Row, World};
use crate::error::{Error, Result};
use crate::logs::{LogSpec, Role, SECOND, TimeForm, Unit, Wanted, push_number, push_text};
use crate::scenario::Setup;

/// One file, which several sources may share.
#[derive(Default)]
struct File {
    name: String,
    spec: LogSpec,
    headings: Vec<Option<String>>,
    /// Whether any column is found by its heading.
    named: bool,
    /// Each with its time of arrival.
    lines: Vec<(i64, Vec<Vec<u8>>)>,
}

/// Whether a name stays inside the folder that it is relative to.
pub(super) fn is_inside(name: &str) -> bool {
    Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl File {
    /// The index of a column, and of as many after it as `width` asks for.
    fn column(
        &mut self,
        place: Option<&crate::logs::Place>,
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

    fn add(
        &mut self,
        spec: &LogSpec,
        wanted: &[Wanted],
        rows: &[Row],
        ids: &[String],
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
                wanted.iter().find(|wanted| wanted.name == column.name).map_or(1, Wanted::width),
            )?;
        }
        let (form, stamp) = (spec.time_reader().form, self.column(time.place.as_ref(), "time", 1)?);
        let track = spec
            .names("track")
            .then(|| self.column(spec.column("track").place.as_ref(), "track", 1))
            .transpose()?;
        let mut columns: Vec<(usize, Option<Unit>, Role)> = Vec::new();
        for wanted in wanted {
            let own = spec.column(&wanted.name);
            let (first, unit) = (
                self.column(own.place.as_ref(), &wanted.name, wanted.width())?,
                own.unit_or(own.place.as_ref().and_then(|place| place.unit()).as_ref(), false)?,
            );
            columns.extend(
                (0..wanted.width()).map(|offset| (first + offset, unit.clone(), wanted.role)),
            );
        }
        let arrival = (self.named && rows.iter().any(|row| row.arrival != row.time))
            .then(|| self.column(None, "arrival", 1))
            .transpose()?;
        let form = form.unwrap_or_default();
        let mark = |cell: &mut Vec<u8>| {
            let points = cell.iter_mut().filter(|byte| **byte == b'.');
            points.for_each(|byte| *byte = spec.decimal.unwrap_or('.') as u8);
        };
        for row in rows {
            let mut cells = vec![Vec::new(); self.headings.len()];
            let slow = form == TimeForm::default()
                && rows.len() > 1
                && rows[1].time - rows[0].time >= 10 * SECOND;
            form.write(row.time.saturating_sub(spec.offset), &mut cells[stamp]);
            // Large whole numbers alone would not say what unit they are in.
            if slow && !cells[stamp].contains(&b'.') {
                cells[stamp].extend(b".0");
            }
            arrival.iter().for_each(|&column| {
                form.write(row.arrival.saturating_sub(spec.offset), &mut cells[column])
            });
            if matches!(form, TimeForm::Number(_)) {
                arrival.into_iter().chain([stamp]).for_each(|column| mark(&mut cells[column]));
            }
            tag.iter().for_each(|(column, text)| cells[*column] = text.as_bytes().into());
            track.iter().for_each(|&column| cells[column] = b"1".into());
            for (index, (column, unit, role)) in columns.iter().enumerate() {
                cells[*column].clear();
                if *role == Role::Label {
                    row.landmark
                        .iter()
                        .for_each(|&landmark| push_text(&ids[landmark], &mut cells[*column]));
                } else {
                    let value = unit
                        .as_ref()
                        .map_or(row.values[index], |unit| unit.revert(row.values[index]));
                    push_number(
                        format!("{value:.11e}").parse().unwrap_or(value),
                        &mut cells[*column],
                    );
                    mark(&mut cells[*column]);
                }
            }
            self.lines.push((row.arrival, cells));
        }
        Ok(())
    }

    fn contents(mut self) -> (String, Vec<u8>) {
        let separator =
            self.spec.separator.unwrap_or(if self.spec.decimal == Some(',') { b';' } else { b',' });
        let heading = |(index, heading): (usize, &Option<String>)| {
            let mut cell = Vec::new();
            push_text(heading.as_ref().unwrap_or(&format!("column{}", index + 1)), &mut cell);
            cell
        };
        let header = (self.spec.header.unwrap_or(self.named))
            .then(|| self.headings.iter().enumerate().map(heading).collect());
        crate::math::order::sort_by(&mut self.lines, |a, b| a.0.cmp(&b.0));
        // A byte-order mark overrules the scenario's `encoding`.
        let mut bytes = Vec::from(if self.spec.encoding.is_some() { "\u{feff}" } else { "" });
        bytes.extend(b"# simulated\n".repeat(self.spec.skip));
        for mut cells in header.into_iter().chain(self.lines.into_iter().map(|line| line.1)) {
            cells.resize(self.headings.len(), Vec::new());
            cells
                .iter_mut()
                .filter(|cell| cell.is_empty() && separator == b' ')
                .for_each(|cell| cell.extend(b"nan"));
            bytes.extend(cells.join(&separator));
            bytes.push(b'\n');
        }
        (self.name, bytes)
    }
}

/// The logs by name; `with_truth`, also `truth.csv` and whatever the scenario's own `truth` reads.
pub(super) fn write(
    setup: &Setup,
    world: &World,
    with_truth: bool,
) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files: Vec<File> = Vec::new();
    let mut add = |spec: &LogSpec, wanted: &[Wanted], rows: &[Row], ids: &[String]| {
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
        if rows.is_empty() {
            return Err(Error::model(
                &format!("simulate.sensors.{}", port.name),
                None,
                format!("`{}` gave no reading in this simulation", port.name),
            ));
        }
        add(
            &port.spec,
            &port.wanted,
            rows,
            port.landmarks.as_ref().map_or(&[], |landmarks| &landmarks.table.labels.texts),
        )?;
    }
    if with_truth {
        let wanted: Vec<_> =
            world.names.iter().map(|name| Wanted::new(name, Role::Number)).collect();
        let mut rows: Vec<_> = world
            .truth
            .iter()
            .map(|(time, state)| Row {
                time: *time,
                arrival: *time,
                values: state.clone(),
                landmark: None,
            })
            .collect();
        let own = LogSpec::read(&setup.document.section("truth"))?;
        let plain =
            LogSpec { key: "truth".into(), file: Some("truth.csv".into()), ..LogSpec::default() };
        if own.file != plain.file {
            add(&plain, &wanted, &rows, &[])?;
        }
        if own.file.is_some() {
            let kept: Vec<_> = (0..wanted.len())
                .filter(|&index| {
                    own.file == plain.file
                        || own.names(&wanted[index].name)
                        || own.columns.iter().all(|column| column.name == "time")
                })
                .collect();
            rows.iter_mut()
                .for_each(|row| row.values = kept.iter().map(|&index| row.values[index]).collect());
            add(
                &own,
                &kept.iter().map(|&index| wanted[index].clone()).collect::<Vec<_>>(),
                &rows,
                &[],
            )?;
        }
    }
    Ok(files.into_iter().map(File::contents).collect())
}
