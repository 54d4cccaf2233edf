//! `simulate`: truth and logs from the scenario that a replay reads.

mod driver;
mod files;
mod sensor;
mod world;

use std::io::Read;

use super::sheet::{Cell, Sheet};
use super::{Output, Run};
use crate::error::Result;
use crate::scenario::{Scenario, Setup};
pub(super) use world::World;

/// A row of a log before it is written: values in the order of its port's columns.
pub(super) struct Row {
    time: i64,
    arrival: i64,
    values: Vec<f64>,
    landmark: Option<usize>,
}

impl Scenario {
    /// Draws a true track and the logs that its sensors would give, under the names that a replay reads.
    ///
    /// In memory there is a table `truth`, one for each source, and the logs themselves in
    /// [`contents`](Output::contents), ready to [`supply`](Self::supply).
    ///
    /// # Errors
    /// The scenario has a mistake, or an output cannot be written.
    pub fn simulate(&self, run: &Run) -> Result<Output> {
        self.with_setup(|setup| {
            let (world, folder) =
                (World::simulate(setup, setup.filter.seed(), run)?, run.folder(setup));
            let mut output =
                Output { contents: files::write(setup, &world, true)?, ..Output::default() };
            output.text = format!("simulated {} rows of truth", world.truth.len());
            output.text.extend(
                setup
                    .ports
                    .iter()
                    .zip(&world.logs)
                    .map(|(port, rows)| format!(", {} of {}", rows.len(), port.name))
                    .chain(["\n".into()]),
            );
            // The folder should replay on its own, so it gets the landmarks and maps too.
            for name in &setup.tables {
                let (source, mut bytes) = (setup.source(name), Vec::new());
                let is_there =
                    folder.as_ref().is_some_and(|folder| folder.is_input(&folder.path.join(name)));
                if !is_there
                    && files::is_inside(name)
                    && output.contents.iter().all(|file| file.0 != *name)
                {
                    source
                        .bytes()?
                        .read_to_end(&mut bytes)
                        .map_err(|cause| crate::files::io_error(&source.path, cause))?;
                    output.contents.push((name.clone(), bytes));
                }
            }
            if folder.is_none() {
                tables(setup, &world, &mut output)?;
            }
            let parameters: serde_json::Value = world.parameters.iter().cloned().collect();
            output.finish(
                super::summary::with_provenance(
                    serde_json::json!({ "true_parameters": parameters }),
                    setup,
                    "simulate",
                ),
                folder,
            )
        })
    }
}

fn tables(setup: &Setup, world: &World, output: &mut Output) -> Result<()> {
    let sheet = |name: &str, columns: &mut dyn Iterator<Item = String>| {
        Sheet::new(
            name,
            &["time".into()].into_iter().chain(columns).collect::<Vec<_>>(),
            &Default::default(),
            None,
        )
    };
    let mut truth = sheet("truth", &mut world.names.iter().cloned())?;
    world.truth.iter().try_for_each(|(time, state)| {
        truth.push([Cell::Time(*time)].into_iter().chain(state.iter().copied().map(Cell::Number)))
    })?;
    truth.finish(None, output);
    for (port, rows) in setup.ports.iter().zip(&world.logs) {
        let names = |column: &crate::logs::Wanted| {
            (0..column.width())
                .map(|ray| {
                    if column.width() > 1 {
                        format!("{}{ray}", column.name)
                    } else {
                        column.name.clone()
                    }
                })
                .collect::<Vec<_>>()
        };
        let mut log = sheet(&port.name, &mut port.wanted.iter().flat_map(names))?;
        for row in rows {
            let id = port.landmarks.as_ref().map(|landmarks| {
                Cell::Text(row.landmark.map_or("", |index| &landmarks.table.labels.texts[index]))
            });
            log.push(
                [Cell::Time(row.time)]
                    .into_iter()
                    .chain(row.values.iter().copied().map(Cell::Number))
                    .chain(id),
            )?;
        }
        log.finish(None, output);
    }
    Ok(())
}

impl World {
    /// The scenario with these logs in place of its own.
    pub(crate) fn supply(&self, setup: &Setup) -> Result<Scenario> {
        Ok(files::write(setup, self, false)?
            .into_iter()
            .fold(setup.scenario.clone(), |scenario, (name, contents)| {
                scenario.supply(&name, contents)
            }))
    }
}
