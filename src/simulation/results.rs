//! Hands a simulated world over, as files or as tables in memory.

use std::io::Read;

use motes_core::error::{Error, Result};
use motes_logs::output::{Cell, Output, Run, Sheet};

use super::files;
use super::world::World;
use crate::commands::with_provenance;
use crate::scenario::{Scenario, Setup};

pub(crate) fn simulate(setup: &Setup, run: &Run) -> Result<Output> {
    let world = World::simulate(setup, setup.filter.seed(), run)?;
    let mut folder = run.folder(setup.input_paths());
    let mut output = Output::default();
    let logs = files::lay_out(setup, &world, true)?;
    for log in &logs {
        match &mut folder {
            Some(folder) => folder.write_with(&log.name, |out| log.write(out))?,
            None => output.contents.push((log.name.clone(), log.contents())),
        }
    }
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
            && logs.iter().all(|log| log.name != *name)
            && output.contents.iter().all(|file| file.0 != *name)
        {
            source
                .bytes()?
                .read_to_end(&mut bytes)
                .map_err(|cause| Error::io(&source.path, cause))?;
            output.contents.push((name.clone(), bytes));
        }
    }
    if folder.is_none() {
        tables(setup, &world, &mut output)?;
    }
    let parameters: serde_json::Value = world.parameters.iter().cloned().collect();
    output.finish(
        with_provenance(serde_json::json!({ "true_parameters": parameters }), setup, "simulate"),
        folder,
    )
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
    let mut truth = sheet("truth", &mut world.table().0.iter().cloned())?;
    for (row, &time) in world.truth.times.iter().enumerate() {
        truth.push(
            [Cell::Time(time)]
                .into_iter()
                .chain(world.table().1.values(row).iter().copied().map(Cell::Number)),
        )?;
    }
    truth.finish(None, output)?;
    for (port, rows) in setup.ports.iter().zip(&world.logs) {
        let names = |column: &motes_logs::logs::Wanted| {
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
        for (row, &time) in rows.times.iter().enumerate() {
            let ids = port
                .landmarks
                .as_ref()
                .map_or(&world.ids, |landmarks| &landmarks.table.labels.texts);
            let id = port
                .has_ids()
                .then(|| Cell::Text(rows.landmark(row).map_or("", |index| &ids[index])));
            log.push(
                [Cell::Time(time)]
                    .into_iter()
                    .chain(rows.values(row).iter().copied().map(Cell::Number))
                    .chain(id),
            )?;
        }
        log.finish(None, output)?;
    }
    Ok(())
}

impl World {
    /// The scenario with these logs in place of its own.
    pub(crate) fn supply(&self, setup: &Setup) -> Result<Scenario> {
        let logs = files::lay_out(setup, self, setup.has_targets())?;
        Ok(logs.iter().fold(setup.scenario.clone(), |scenario, log| {
            scenario.supply(&log.name, log.contents())
        }))
    }
}
