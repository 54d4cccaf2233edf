//! A scenario, with changes to it and files from memory.

use std::ffi::c_char;

use motes::Scenario;

use crate::MotesStatus;
use crate::guard::{Result, create, destroy, guarded, items, place, text};

/// A scenario. Its mistakes show when a tracker is created from it.
pub struct MotesScenario(pub Scenario);

unsafe fn change(
    scenario: *mut MotesScenario,
    change: impl FnOnce(Scenario) -> Result<Scenario>,
) -> MotesStatus {
    guarded(|| {
        let scenario = unsafe { place(scenario, "scenario") }?;
        scenario.0 = change(scenario.0.clone())?;
        Ok(())
    })
}

/// Reads a scenario file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_scenario_open(
    path: *const c_char,
    scenario: *mut *mut MotesScenario,
) -> MotesStatus {
    guarded(|| unsafe {
        create(scenario, || Ok(MotesScenario(Scenario::open(text(path, "path")?)?)))
    })
}

/// Takes TOML as a scenario in the current folder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_scenario_from_text(
    toml: *const c_char,
    scenario: *mut *mut MotesScenario,
) -> MotesStatus {
    guarded(|| unsafe {
        create(scenario, || {
            Ok(MotesScenario(Scenario::from_text(text(toml, "toml")?, "scenario.toml")))
        })
    })
}

/// Gives a dotted key a TOML value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_scenario_set(
    scenario: *mut MotesScenario,
    key: *const c_char,
    value: *const c_char,
) -> MotesStatus {
    unsafe { change(scenario, |own| Ok(own.set(text(key, "key")?, text(value, "value")?))) }
}

/// Makes the names of landmarks and maps relative to this folder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_scenario_data(
    scenario: *mut MotesScenario,
    folder: *const c_char,
) -> MotesStatus {
    unsafe { change(scenario, |own| Ok(own.data(text(folder, "folder")?))) }
}

/// Copies the contents of a file that the scenario names, such as its landmarks, in place of the disk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_scenario_supply(
    scenario: *mut MotesScenario,
    name: *const c_char,
    bytes: *const u8,
    length: usize,
) -> MotesStatus {
    unsafe {
        change(scenario, |own| Ok(own.supply(text(name, "name")?, items(bytes, length, "bytes")?)))
    }
}

/// Copies a laser's map from memory, as a ROS `OccupancyGrid` has it: percentages, or -1 where unknown, row after row
/// from the corner at `x` and `y`, with the rows along `heading`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_scenario_map(
    scenario: *mut MotesScenario,
    sensor: *const c_char,
    cells: *const i8,
    cell_count: usize,
    width: usize,
    resolution: f64,
    x: f64,
    y: f64,
    heading: f64,
) -> MotesStatus {
    unsafe {
        change(scenario, |own| {
            let cells = items(cells, cell_count, "cells")?;
            let map =
                motes::OccupancyGrid::from_percentages(cells, width, resolution, [x, y, heading])?;
            Ok(own.map(text(sensor, "sensor")?, map))
        })
    }
}

/// Destroys a scenario, which its trackers do not need. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_scenario_destroy(scenario: *mut MotesScenario) {
    unsafe { destroy(scenario) }
}
