//! Looks for the usual mistakes with an IMU: a wrong unit, a mirrored axis, and a delay against the fixes.
//!
//! A unit shows in the size of the values. For the others the tape is filtered again with the mistake undone.

use alloc::{format, vec, vec::Vec};

use super::units::{CAP, SOUND, finding};
use super::{Estimator, Recording};
use crate::catalog::STANDARD_GRAVITY;
use crate::damage::is_disturbed;
use crate::filter::{Outcome, UnscentedFilter};
use crate::math::{ln, sqrt};
use crate::model::{ColumnInfo, Quantity};
use crate::{Control, EquationModel, Finding, FindingKind, Reading, Step};

/// No gyro reads this many radians a second.
const FASTEST_TURN: f64 = 70.0;
/// A body's sway counts as a residual with this standard deviation, in metres a second, twice a second.
const USUAL_SWAY: f64 = 0.7;
/// A delay is reported from these seconds up, if it makes the readings this much likelier, as a logarithm.
const SHORTEST_DELAY: f64 = 0.02;
const LIKELIER: f64 = 20.0;

type Tape = Recording<Control, Reading>;

/// Some columns of the motion or of a sensor, all multiplied by one factor.
#[derive(Clone, Default)]
struct Change {
    sensor: Option<usize>,
    columns: Vec<usize>,
    factor: f64,
    /// The seconds by which the sensors that are not loose are stamped late.
    delay: f64,
}

/// How well a run went.
#[derive(Clone, Copy)]
struct Fit {
    /// The largest mean squared residual of any sensor.
    misfit: f64,
    log_likelihood: f64,
}

fn run(model: &EquationModel, tape: &Tape, change: &Change) -> Option<Fit> {
    let description = &model.0.description;
    let mut estimator =
        Estimator::Unscented(UnscentedFilter::suited(model.clone(), tape.start()).ok()?.into());
    let apply = |values: &mut [f64]| {
        change.columns.iter().for_each(|&column| values[column] *= change.factor)
    };
    let timed = |(time, reading): (f64, &'_ Reading)| {
        time - if description.sensors[reading.sensor].is_loose { 0.0 } else { change.delay }
    };
    let all = tape
        .stages
        .iter()
        .flat_map(|stage| stage.observations.iter().map(|reading| (stage.time, reading)));
    let mut readings: Vec<_> = all.map(|own| (timed(own), own.1)).collect();
    crate::math::order::sort_by(&mut readings, |a, b| a.0.total_cmp(&b.0));
    let mut readings = readings.into_iter().peekable();
    let (mut control, mut reading) = (Control::default(), Reading::default());
    // For each sensor and then for the sway: the squares, their count, and the least noise.
    let (mut sums, mut log_likelihood) = (vec![[0.0; 3]; description.sensors.len() + 1], 0.0);
    for step in tape.stages.iter().filter_map(|stage| stage.step()) {
        control.clone_from(step.input);
        if change.sensor.is_none() {
            apply(&mut control.values);
        }
        let mut now = step.time - step.dt;
        let mut part = |time: f64| {
            let dt = (time - now).max(0.0);
            now += dt;
            Step { dt, time: now, input: &control, share: 1.0 }
        };
        while let Some((time, own)) = readings.next_if(|own| own.0 <= step.time) {
            reading.clone_from(own);
            if change.sensor == Some(own.sensor) {
                apply(&mut reading.values);
            }
            let report = estimator.advance(Some(&part(time)), Some(&reading)).ok()?;
            let [squares, count, least] = &mut sums[own.sensor];
            let is_wrong = report.outcome == Outcome::Recovered
                || description.sensors[own.sensor].adapts && is_disturbed(&report, least);
            for residual in report.residuals() {
                let square = if is_wrong {
                    CAP
                } else {
                    (residual.standardised() * residual.standardised()).min(CAP)
                };
                (*squares, *count) = (*squares + square, *count + 1.0);
                log_likelihood -= if description.sensors[own.sensor].is_loose {
                    0.0
                } else {
                    0.5 * square + ln(residual.sd)
                };
            }
        }
        estimator.advance(Some(&part(step.time)), None).ok()?;
        for &(component, _) in &description.restraints {
            let (sway, [squares, count, _]) =
                (estimator.estimate().mean[component] / USUAL_SWAY, sums.last_mut()?);
            (*squares, *count) =
                (*squares + 2.0 * step.dt * (sway * sway).min(CAP), *count + 2.0 * step.dt);
        }
    }
    let misfits = sums.iter().filter(|own| own[1] >= 15.0).map(|own| own[0] / own[1]);
    Some(Fit { misfit: misfits.fold(0.0, f64::max), log_likelihood })
}

fn of_quantity(columns: &[ColumnInfo], quantity: Quantity) -> Vec<usize> {
    (0..columns.len()).filter(|&own| columns[own].quantity == Some(quantity)).collect()
}

/// A quantile of the lengths of some columns.
fn size<'a>(rows: impl Iterator<Item = &'a [f64]>, columns: &[usize], share: f64) -> Option<f64> {
    let length = |row: &[f64]| sqrt(columns.iter().map(|&column| row[column] * row[column]).sum());
    let mut lengths: Vec<_> = rows.map(length).filter(|&length| length > 0.0).collect();
    crate::math::order::sort_numbers(&mut lengths);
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
    for (unit, gravity) in [("g", 1.0), ("mg", 1e3)] {
        if force.is_some_and(|force| (0.7..2.0).contains(&(force / gravity))) {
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
        let readings = tape
            .stages
            .iter()
            .flat_map(|stage| &stage.observations)
            .filter(|own| own.sensor == sensor);
        let field = size(
            readings.map(Reading::values),
            &of_quantity(&info.columns, Quantity::MagneticField),
            0.5,
        )?;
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
            (!columns.is_empty())
                .then_some((Change { sensor, columns, factor: -1.0, delay: 0.0 }, found)),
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

/// Climbs the likelihood in growing steps, and ends at the top of the parabola through the last three.
fn delay(model: &EquationModel, tape: &Tape, own: Fit) -> Option<(f64, Fit)> {
    let at = |delay: f64| Some((delay, run(model, tape, &Change { delay, ..Change::default() })?));
    let height = |point: (f64, Fit)| point.1.log_likelihood;
    let mut points = [at(-SHORTEST_DELAY)?, (0.0, own), at(SHORTEST_DELAY)?];
    if height(points[0]) > height(points[2]) {
        points.reverse();
    }
    while height(points[2]) > height(points[1]) && points[2].0.abs() < 2.0 {
        points = [points[1], points[2], at(2.0 * points[2].0)?];
    }
    let [a, b, c] = points;
    let slopes = [(a, b), (b, c)].map(|(from, to)| (height(to) - height(from)) / (to.0 - from.0));
    let top = 0.5 * (a.0 + b.0) + 0.5 * (c.0 - a.0) * slopes[0] / (slopes[0] - slopes[1]);
    let best =
        Some(top).filter(|top| top.abs() >= SHORTEST_DELAY && top.abs() < 3.0).and_then(at)?;
    (height(best) - own.log_likelihood > LIKELIER * best.1.misfit.max(1.0)).then_some(best)
}

pub(super) fn find(model: &EquationModel, tape: &Tape) -> Option<Finding> {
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
    let sensor = model.sensors().iter().find(|sensor| sensor.locates)?.name();
    let (delay, _) = delay(model, tape, own).filter(|best| best.1.misfit < 2.0 * SOUND)?;
    let side = if delay > 0.0 { "late" } else { "early" };
    let what = format!("{sensor}'s stamps are about {:.3} s {side} against the IMU's", delay.abs());
    let remedy = format!(
        "add {:.3} to the `time_offset` of {sensor}, and of any sensor on its clock",
        -delay
    );
    Some(Finding::new(FindingKind::Clock, &what, &remedy).of(sensor))
}
