//! An estimate as a row of a table.

use std::borrow::Cow;

use motes_core::cloud::{Attitude, Estimate};
use motes_core::math::rotation;
use motes_core::model::groups::{in_euler_angles, rotations, triple};
use motes_core::model::{Component, Description};
use motes_logs::output::Cell;

use crate::scenario::{Frame, Setup};

/// The states that are the world's axes, with those that are the body's after them.
const WORLD: [&str; 3] = ["", "v", "a"];
const BODY: [&str; 4] = ["gyro_bias_", "accelerometer_bias_", "rate_", "sway_"];

/// The metres in a degree of latitude, at most.
const DEGREE: f64 = 1.12e5;
/// A quaternion is written as if its doubt were at most this, so that it keeps its length.
const UNIT_LENGTH: f64 = 1e-3;

/// The columns of an estimate after its time and track.
#[derive(Clone)]
pub(crate) struct Row<'a> {
    pub(super) description: &'a Description,
    /// Each with its place in the state. Slow errors are left out, since calibration may add them to any scenario.
    shown: Vec<(usize, Component)>,
    pub(crate) frame: Option<Frame>,
    plane: Option<(usize, usize)>,
    /// The first component of each rotation.
    rotations: Vec<usize>,
    /// The probabilities of its quantiles.
    levels: &'a [f64],
    /// For north, east and down: the component that each takes its value from, and the sign.
    exchange: Option<Vec<(usize, f64)>>,
}

impl<'a> Row<'a> {
    pub(crate) fn new(setup: &'a Setup, frame: Option<Frame>) -> Self {
        let description = &setup.model.0.description;
        let is_shown = |(_, component): &(usize, Component)| !component.is_slow_error;
        Self {
            description,
            shown: in_euler_angles(&description.components)
                .into_iter()
                .enumerate()
                .filter(is_shown)
                .collect(),
            levels: &setup.filter.builder.settings.quantiles,
            frame,
            rotations: rotations(&description.components).collect(),
            plane: description.index("x").zip(description.index("y")),
            exchange: setup.is_north_east_down.then(|| exchange(description)),
        }
    }

    pub(crate) fn headings(&self, tracked: bool) -> Vec<String> {
        let components = &self.description.components;
        let states = self
            .shown
            .iter()
            .flat_map(|(_, own)| [own.name().into(), format!("{}_sd", own.name())]);
        let quaternions = rotations(components)
            .flat_map(|first| QUATERNION.map(|part| components[first].heading(part)));
        let geodetic = self
            .frame
            .zip(self.plane)
            .into_iter()
            .flat_map(|_| ["latitude", "longitude"])
            .map(String::from);
        let quantiles = self
            .shown
            .iter()
            .flat_map(|(_, component)| quantile_headings(component.name(), self.levels));
        let first = ["time"].into_iter().chain(tracked.then_some("track")).map(String::from);
        first
            .chain(states)
            .chain(quaternions)
            .chain(geodetic)
            .chain(quantiles)
            .chain(self.plane.map(|_| "x_y_correlation".into()))
            .collect()
    }

    pub(crate) fn fix(&self, estimate: &Estimate) -> Option<[f64; 2]> {
        self.frame
            .zip(self.plane)
            .map(|(frame, (x, y))| frame.to_geodetic(estimate.mean[x], estimate.mean[y]))
    }

    /// In the frame that the scenario asks for.
    pub(super) fn framed<'b>(&self, estimate: &'b Estimate) -> Cow<'b, Estimate> {
        let Some(exchange) = &self.exchange else { return Cow::Borrowed(estimate) };
        let (size, levels) = (exchange.len(), estimate.quantiles.len() / exchange.len());
        let entry = |entry: usize| {
            let [row, column] = [exchange[entry / size], exchange[entry % size]];
            row.1 * column.1 * estimate.covariance[row.0 * size + column.0]
        };
        let quantile = |place: usize| {
            let (from, sign) = exchange[place / levels];
            if sign > 0.0 { estimate.quantiles[from * levels + place % levels] } else { f64::NAN }
        };
        let mut mean: Vec<_> =
            exchange.iter().map(|&(from, sign)| sign * estimate.mean[from]).collect();
        for first in rotations(&self.description.components) {
            let turned = rotation::compose(
                [0.0, 1.0, 1.0, 0.0],
                rotation::exp(triple(&estimate.mean, first)),
            );
            mean[first..][..3]
                .copy_from_slice(&rotation::log(rotation::compose(turned, [0.0, 1.0, 0.0, 0.0])));
        }
        let (covariance, quantiles) =
            ((0..size * size).map(entry).collect(), (0..size * levels).map(quantile).collect());
        Cow::Owned(Estimate { mean, covariance, quantiles, names: Default::default() })
    }

    /// Adds the numbers that come after the time and the track.
    pub(crate) fn extend(&self, cells: &mut Vec<Cell>, estimate: &Estimate, fix: Option<[f64; 2]>) {
        let (estimate, components) = (self.framed(estimate), &self.description.components);
        let start = cells.len();
        for &(index, _) in &self.shown {
            let sd = estimate.sd(index);
            cells.push(Cell::Measured(estimate.mean[index], sd));
            cells.push(Cell::Measured(sd, sd));
        }
        for &first in &self.rotations {
            let Attitude { quaternion, angles, sds, .. } = estimate.attitude(first);
            let place = start + 2 * self.shown.partition_point(|own| own.0 < first);
            let mut doubt = UNIT_LENGTH;
            for part in [0, 1, 2] {
                cells[place + 2 * part] = Cell::Measured(angles[part], sds[part]);
                cells[place + 2 * part + 1] = Cell::Measured(sds[part], sds[part]);
                doubt = doubt.min(estimate.sd(first + part));
            }
            cells.extend_from_slice(&quaternion.map(|part| Cell::Measured(part, doubt)));
        }
        let [x_sd, y_sd] = self.plane.map_or([0.0; 2], |(x, y)| [estimate.sd(x), estimate.sd(y)]);
        if let Some(fix) = fix {
            cells.extend_from_slice(
                &fix.map(|degrees| Cell::Measured(degrees, x_sd.min(y_sd) / DEGREE)),
            );
        }
        if !self.levels.is_empty() {
            let shown = estimate.in_euler_angles(components);
            for (index, component) in &self.shown {
                let quantiles = shown.quantiles_of(*index, component, self.levels);
                cells.extend(quantiles.map(|quantile| Cell::Measured(quantile, shown.sd(*index))));
            }
        }
        if let Some((x, y)) = self.plane {
            let covariance = estimate.covariance[x * components.len() + y];
            let correlation =
                if x_sd * y_sd > 0.0 { (covariance / (x_sd * y_sd)).clamp(-1.0, 1.0) } else { 0.0 };
            // The width of a thin ellipse depends on what is left to 1.
            cells.push(Cell::Measured(correlation, 1.0 - correlation.abs()));
        }
    }

    pub(crate) fn cells<'b>(
        &self,
        time: i64,
        track: Option<&'b str>,
        estimate: &Estimate,
        fix: Option<[f64; 2]>,
    ) -> Vec<Cell<'b>> {
        let mut cells = Vec::with_capacity(2 * self.shown.len() + 9);
        cells.push(Cell::Time(time));
        cells.extend(track.map(Cell::Text));
        self.extend(&mut cells, estimate, fix);
        cells
    }
}

pub(crate) const QUATERNION: [&str; 4] = ["qw", "qx", "qy", "qz"];

/// East, north and up become north, east and down; and forward, left and up become forward, right and down.
fn exchange(description: &Description) -> Vec<(usize, f64)> {
    let mut exchange: Vec<_> = (0..description.dimension()).map(|index| (index, 1.0)).collect();
    let axes =
        |prefix: &str| ["x", "y", "z"].map(|axis| description.index(&format!("{prefix}{axis}")));
    let turns =
        rotations(&description.components).map(|first| [first, first + 1, first + 2].map(Some));
    for [x, y, z] in WORLD.into_iter().map(axes).chain(turns) {
        x.zip(y).into_iter().for_each(|(x, y)| exchange.swap(x, y));
        z.into_iter().for_each(|z| exchange[z].1 = -1.0);
    }
    for [_, y, z] in BODY.map(axes) {
        y.into_iter().chain(z).for_each(|own| exchange[own].1 = -1.0);
    }
    exchange
}

/// `NAME_q5` for a probability of 0.05.
pub(super) fn quantile_headings(name: &str, levels: &[f64]) -> impl Iterator<Item = String> {
    levels.iter().map(move |level| format!("{name}_q{}", (level * 1e8).round() / 1e6))
}
