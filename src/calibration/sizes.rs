//! The units that physics gives away: gravity, the Earth's field and the air's pressure are the same for everyone.

use motes_core::sampling::quantile;
use motes_logs::logs::Log;

use super::{Change, Trial};

/// A device's columns, the quantile of their length that tells, and each unit with the range that it puts that in.
type Device = (&'static [&'static str], f64, &'static [(&'static str, f64, f64)]);

pub(crate) const DEVICES: [Device; 4] = [
    // Gravity never lets up, as a vehicle's own acceleration does, so a low quantile shows it.
    (&["ax", "ay", "az"], 0.1, &[("g", 0.7, 1.3), ("mg", 700.0, 1300.0)]),
    (&["gx", "gy", "gz"], 0.99, &[("deg/s", 40.0, 4000.0)]),
    (
        &["mx", "my", "mz"],
        0.5,
        &[("tesla", 1e-5, 2e-4), ("gauss", 0.1, 2.0), ("mgauss", 200.0, 2000.0), ("nT", 1e4, 2e5)],
    ),
    (&["pressure"], 0.5, &[("hPa", 500.0, 1100.0), ("kPa", 50.0, 110.0)]),
];

/// The unit of these columns of a log, unless that is the model's own.
pub(crate) fn unit_by_size(
    (_, share, units): Device,
    log: &Log,
    columns: &[usize],
) -> Option<&'static str> {
    let length =
        |row: usize| columns.iter().map(|&column| log.row(row)[column].powi(2)).sum::<f64>().sqrt();
    let lengths: Vec<_> = (0..log.len())
        .step_by(log.len() / 5000 + 1)
        .map(length)
        .filter(|&length| length > 0.0)
        .collect();
    let size = quantile(&lengths, share);
    // A force with gravity taken out can be of any size, but not a steady one.
    let is_steady = share >= 0.5 || quantile(&lengths, 0.5) < 1.5 * size;
    units
        .iter()
        .find(|(_, least, most)| {
            is_steady && lengths.len() >= 10 && (*least..*most).contains(&size)
        })
        .map(|unit| unit.0)
}

pub(super) fn changes(trial: &Trial) -> Vec<Change> {
    let mut changes = Vec::new();
    for source in trial.sources().filter(|source| !source.model.is_empty()) {
        for device in DEVICES {
            let place =
                |name: &&str| source.port.columns().iter().position(|column| column == name);
            let columns = device.0.iter().map(place).collect::<Option<Vec<_>>>();
            let unit = columns.and_then(|columns| unit_by_size(device, source.log, &columns));
            if let Some(alternative) = unit.and_then(|unit| source.in_unit(device.0, unit)) {
                changes.push(Change {
                    what: format!("{}, to judge by the size of the values", alternative.what),
                    ..alternative.change(None)
                });
            }
        }
    }
    changes
}
