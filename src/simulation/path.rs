//! The readings of an IMU that is carried along a path.
//!
//! The true state moves by the motion's own equations, noise and all. Each row is the one that brings it back
//! onto the path, so the rows carry that noise and the true biases, as a real IMU's do.

use motes_core::error::Result;
use motes_core::math::rotation;
use motes_core::math::rotation::{Quaternion, Vector};
use motes_core::model::groups::triple;
use motes_core::model::{Description, STANDARD_GRAVITY};
use motes_models::catalog::axes::Axes;
use motes_models::equations::{Formula, ModelBuilder};

use super::driver::script;
use crate::scenario::Setup;

/// The seconds over which the path is differenced.
const STEP: f64 = 1e-3;
/// Under this speed there is no course to face along.
const CREEPING: f64 = 1e-3;

pub(super) struct Path {
    /// For `x`, `y`, `z`, `roll`, `pitch` and `yaw`.
    scripts: Vec<Option<Formula>>,
    tilts: bool,
    axes: Axes,
    /// The course that was last faced, which holds while the body stands.
    course: std::cell::Cell<f64>,
}

impl Path {
    pub(super) fn read(setup: &Setup) -> Result<Option<Self>> {
        let (simulate, section) =
            (setup.document.section("simulate"), setup.document.section("simulate.path"));
        if !simulate.has("path") {
            return Ok(None);
        }
        if setup.model.0.description.inertial.is_none() {
            return Err(
                simulate.error("path", "a `path` is for the motions `inertial` and `attitude`")
            );
        }
        if setup.builder.definition.section("motion").has("mount") {
            return Err(simulate.error("path", "a `path` carries an IMU that has no `mount`"));
        }
        let scripts =
            ["x", "y", "z", "roll", "pitch", "yaw"].into_iter().map(|name| script(&section, name));
        let path = Self {
            scripts: scripts.collect::<Result<_>>()?,
            tilts: section.value("tilts")?,
            axes: Axes::read(&setup.document.section("motion"))?,
            course: 0.0.into(),
        };
        // A body that waits at first already faces the way that it will set off.
        (0..36_000)
            .map(|tenth| path.velocity(0.1 * f64::from(tenth)))
            .find(|velocity| path.face(*velocity));
        Ok(Some(path))
    }

    fn at(&self, first: usize, time: f64) -> Vector {
        [0, 1, 2].map(|part| {
            self.scripts[first + part].as_ref().map_or(0.0, |script| script.evaluate(&[time]))
        })
    }

    fn velocity(&self, time: f64) -> Vector {
        let [before, after] = [time - STEP, time + STEP].map(|time| self.at(0, time));
        [0, 1, 2].map(|axis| (after[axis] - before[axis]) / (2.0 * STEP))
    }

    fn face(&self, [east, north, _]: Vector) -> bool {
        let is_moving = east.hypot(north) > CREEPING;
        if is_moving {
            self.course.set(north.atan2(east));
        }
        is_moving
    }

    fn attitude(&self, time: f64) -> Quaternion {
        let mut angles = self.at(3, time);
        if self.scripts[5].is_none() {
            self.face(self.velocity(time));
            angles[2] = self.course.get();
        }
        let [before, after] = [time - STEP, time + STEP].map(|time| self.velocity(time));
        let mut thrust = [0, 1, 2]
            .map(|axis| if self.tilts { (after[axis] - before[axis]) / (2.0 * STEP) } else { 0.0 });
        thrust[2] += STANDARD_GRAVITY;
        rotation::compose(
            rotation::inverse(rotation::exp(rotation::upright(thrust))),
            rotation::from_euler(angles),
        )
    }

    /// Starts the true model on the path.
    pub(super) fn start(
        &self,
        mut builder: ModelBuilder,
        description: &Description,
    ) -> ModelBuilder {
        let attitude = self.attitude(0.0);
        let sway = rotation::rotate(rotation::inverse(attitude), self.velocity(0.0));
        for (prefix, values) in [("", self.at(0, 0.0)), ("v", self.velocity(0.0)), ("sway_", sway)]
        {
            for (name, value) in
                ["x", "y", "z"].map(|axis| format!("{prefix}{axis}")).into_iter().zip(values)
            {
                if description.index(&name).is_some() {
                    builder = builder.set(&format!("initial.{name}"), value);
                }
            }
        }
        let [w, x, y, z] = attitude;
        builder.set("initial.attitude", format!("quaternion({w}, {x}, {y}, {z})"))
    }

    /// The force and the rate of turn for the `dt` seconds after this time, along the IMU's axes.
    pub(super) fn row(
        &self,
        description: &Description,
        state: &[f64],
        time: f64,
        dt: f64,
    ) -> [Vector; 2] {
        let vector = |first: &str| description.index(first).map(|first| triple(state, first));
        let attitude = rotation::exp(vector("attitude.rx").unwrap_or_default());
        let turn =
            rotation::log(rotation::compose(rotation::inverse(attitude), self.attitude(time + dt)));
        let velocity = vector("vx")
            .or(vector("sway_x").map(|sway| rotation::rotate(attitude, sway)))
            .unwrap_or_default();
        let (wanted, place) = (self.velocity(time + dt), self.at(0, time));
        // What the position has strayed is made up within about a second.
        let lag = vector("x")
            .map_or([0.0; 3], |own| [0, 1, 2].map(|axis| (place[axis] - own[axis]) / dt.max(1.0)));
        let mut force = [0, 1, 2].map(|axis| (wanted[axis] + lag[axis] - velocity[axis]) / dt);
        force[2] += STANDARD_GRAVITY;
        let middle = rotation::compose(attitude, rotation::exp(turn.map(|part| 0.5 * part)));
        let force = rotation::rotate(rotation::inverse(middle), force);
        [(force, "accelerometer_bias_x"), (turn.map(|part| part / dt), "gyro_bias_x")].map(
            |(values, bias)| {
                let bias = vector(bias).unwrap_or_default();
                self.axes.0.map(|(axis, is_reversed)| {
                    (values[axis] + bias[axis]) * if is_reversed { -1.0 } else { 1.0 }
                })
            },
        )
    }
}
