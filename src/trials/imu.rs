//! Looks for the usual mistakes with an IMU: a wrong unit, a mirrored axis, and a delay against the fixes.
//!
//! A unit shows in the size of the values. For the others the tape is filtered again with the mistake undone.

use alloc::vec::Vec;
use alloc::{format, vec};

use motes_core::health::{Finding, FindingKind};
use motes_core::math::sqrt;
use motes_core::model::{ColumnInfo, Quantity, STANDARD_GRAVITY};
use motes_models::equations::{EquationModel, Reading};

use super::refilter::{Change, Tape, run};
use super::units::{SOUND, finding};

/// No gyro reads this many radians a second.
const FASTEST_TURN: f64 = 70.0;

fn of_quantity(columns: &[ColumnInfo], quantity: Quantity) -> Vec<usize> {
    (0..columns.len()).filter(|&own| columns[own].quantity == Some(quantity)).collect()
}

/// A quantile of the lengths of some columns.
fn size<'a>(rows: impl Iterator<Item = &'a [f64]>, columns: &[usize], share: f64) -> Option<f64> {
    let length = |row: &[f64]| sqrt(columns.iter().map(|&column| row[column] * row[column]).sum());
    let mut lengths: Vec<_> = rows.map(length).filter(|&length| length > 0.0).collect();
    motes_core::math::order::sort_numbers(&mut lengths);
    lengths.get((share * lengths.len() as f64) as usize).copied().filter(|_| lengths.len() >= 10)
}

fn in_unit(source: &str, device: &str, columns: &str, unit: &str) -> Finding {
    let what = format!("{source}'s {device} reads in {unit}, to judge by the size of its values");
    Finding::new(
        FindingKind::Unit,
        &what,
        &format!("give {columns} `unit = \"{unit}\"` in `columns`"),
    )
    .of(source)
}

fn by_size(model: &EquationModel, tape: &Tape) -> Option<Finding> {
    let controls = || tape.stages.iter().filter_map(|stage| Some(&stage.step()?.input.values[..]));
    let columns = |quantity| of_quantity(&model.0.description.controls, quantity);
    let force = size(controls(), &columns(Quantity::Acceleration), 0.5);
    // Gravity never lets up, as a vehicle's own acceleration does.
    let least = size(controls(), &columns(Quantity::Acceleration), 0.05);
    let is_steady = force.zip(least).is_some_and(|(force, least)| least > 0.6 * force);
    for (unit, gravity) in [("g", 1.0), ("mg", 1e3)] {
        if is_steady && force.is_some_and(|force| (0.7..2.0).contains(&(force / gravity))) {
            return Some(in_unit("motion", "accelerometer", "`ax`, `ay` and `az`", unit));
        }
    }
    if let Some(force) = force.filter(|force| !(0.3..5.0).contains(&(force / STANDARD_GRAVITY))) {
        let what = format!(
            "motion's accelerometer reads about {force:.2}, where gravity alone would give 9.8"
        );
        let remedy =
            "give it the raw specific force, with gravity left in, and its `unit` in `columns`";
        return Some(Finding::new(FindingKind::Unit, &what, remedy).of("motion"));
    }
    if size(controls(), &columns(Quantity::TurnRate), 0.99).is_some_and(|rate| rate > FASTEST_TURN)
    {
        return Some(in_unit("motion", "gyro", "`gx`, `gy` and `gz`", "deg/s"));
    }
    model.sensors().iter().enumerate().find_map(|(sensor, info)| {
        let median = |quantity| {
            let readings = tape.stages.iter().flat_map(|stage| &stage.observations);
            let rows = readings.filter(|own| own.sensor == sensor).map(Reading::values);
            size(rows, &of_quantity(&info.columns, quantity), 0.5)
        };
        if let Some(pressure) = median(Quantity::Pressure) {
            let mut units = [("hPa", 100.0), ("kPa", 1e3)].into_iter();
            let unit = units.find(|unit| (5e4..1.1e5).contains(&(pressure * unit.1)))?;
            return Some(in_unit(&info.name, "barometer", "`pressure`", unit.0));
        }
        let field = median(Quantity::MagneticField)?;
        let units = [("tesla", 1e6), ("gauss", 100.0), ("mgauss", 0.1), ("nT", 1e-3)];
        let unit = units.into_iter().find(|unit| (20.0..80.0).contains(&(field * unit.1)))?;
        Some(in_unit(&info.name, "magnetometer", "`mx`, `my` and `mz`", unit.0))
    })
}

/// Each mistake that could be undone, with its finding.
fn mistakes(model: &EquationModel) -> Vec<(Change, Finding)> {
    let controls = &model.0.description.controls;
    let [force, rate] =
        [Quantity::Acceleration, Quantity::TurnRate].map(|own| of_quantity(controls, own));
    let degrees = Change {
        columns: rate.clone(),
        factor: core::f64::consts::PI / 180.0,
        ..Change::default()
    };
    let remedy = "give `gx`, `gy` and `gz` `unit = \"deg/s\"` in `columns`";
    let mut all = vec![(degrees, finding("motion", "gyro", "as degrees a second", remedy))];
    let mut mirror = |sensor: Option<usize>, columns: Vec<usize>| {
        let (source, infos) = sensor.map_or(("motion", controls), |own| {
            (&model.sensors()[own].name, &model.sensors()[own].columns)
        });
        let names = columns
            .iter()
            .map(|&own| format!("`{}`", infos[own].name))
            .collect::<Vec<_>>()
            .join(" and ");
        let remedy = format!("put a factor of -1 in the `unit` of {names}, as in `unit = \"-1\"`");
        let found =
            finding(source, &names.replace('`', ""), "mirrored, with the other sign", &remedy);
        all.extend(
            (!columns.is_empty()).then_some((Change { sensor, columns, factor: -1.0 }, found)),
        );
    };
    force.iter().chain(&rate).for_each(|&column| mirror(None, vec![column]));
    // Mirroring any one axis of both devices is the same mistake but for the mounting.
    mirror(None, force.last().into_iter().chain(rate.last()).copied().collect());
    [force, rate].into_iter().for_each(|columns| mirror(None, columns));
    for (sensor, info) in model.sensors().iter().enumerate() {
        let field = of_quantity(&info.columns, Quantity::MagneticField);
        field.iter().for_each(|&column| mirror(Some(sensor), vec![column]));
    }
    all
}

pub(crate) fn find(model: &EquationModel, tape: &Tape) -> Option<Finding> {
    if let Some(finding) = by_size(model, tape) {
        return Some(finding);
    }
    let own = run(model, tape, &Change::default())?;
    if own.misfit > SOUND {
        let tried = mistakes(model)
            .into_iter()
            .filter_map(|(change, finding)| Some((run(model, tape, &change)?.misfit, finding)));
        let best = tried
            .filter(|pair| pair.0 < SOUND.min(0.5 * own.misfit))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, finding)) = best {
            return Some(finding);
        }
    }
    super::delay::find(model, tape)
}
