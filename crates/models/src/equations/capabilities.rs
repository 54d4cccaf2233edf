//! What a model of equations offers beyond its densities.

use alloc::borrow::ToOwned;
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use motes_core::error::Result;
use motes_core::filter::marginal::{Marginal, Request};
use motes_core::math::lanes::{BLOCK, Column};
use motes_core::model::{
    ColumnInfo, Composition, Description, Factors, Foreseeable, Inertial, InertialStates, Leg,
    LinearMiss, Linearisation, Numbers, Odometer, Scan, Scanner, Scratch, Step, Symbolic, Values,
};
use motes_core::random::{Key, fill_normals};

use super::blocks::moving;
use super::extended::Jacobians;
use super::factors::Groups;
use super::graph::Node;
use super::program::{Arguments, Program};
use super::{Control, EquationModel, Reading};

impl Values<Control, Reading> for EquationModel {
    fn control_columns(&self) -> Vec<ColumnInfo> {
        self.0.description.controls.clone()
    }

    #[inline]
    fn control<'a>(&self, control: &'a Control) -> &'a [f64] {
        &control.values
    }

    #[inline]
    fn control_mut<'a>(&self, control: &'a mut Control) -> &'a mut [f64] {
        &mut control.values
    }

    #[inline]
    fn doubts<'a>(&self, control: &'a Control) -> &'a [f64] {
        &control.doubts
    }

    #[inline]
    fn doubts_mut<'a>(&self, control: &'a mut Control) -> &'a mut [f64] {
        &mut control.doubts
    }

    #[inline]
    fn composed<'a>(&self, control: &'a Control) -> &'a [f64] {
        &control.composed
    }

    #[inline]
    fn reading<'a>(&self, reading: &'a Reading) -> &'a [f64] {
        &reading.values
    }
}

impl Odometer<Control> for EquationModel {
    fn travel(&self, step: &Step<Control>) -> [f64; 2] {
        let travel = self.0.motion.travel.as_ref();
        travel
            .and_then(|program| program.run_shared(&moving(step, &[])))
            .unwrap_or([f64::INFINITY; 2])
    }

    fn leg(&self, step: &Step<Control>) -> Option<Leg> {
        let [ahead, aside, turned, turn, travelled] =
            self.0.motion.leg.as_ref()?.run_shared(&moving(step, &[]))?;
        Some(Leg { ahead, aside, turned, turn, travelled })
    }

    fn compose(&self, steps: &Composition, control: &mut Control) {
        let [ahead, aside, turned, travelled, turning] = steps.arc();
        [1.0, ahead, aside, turned, travelled, turning][..].clone_into(&mut control.composed);
    }
}

impl Inertial<Control> for EquationModel {
    fn states(&self) -> InertialStates {
        self.0.description.inertial.clone().unwrap_or(InertialStates::new(0))
    }

    fn force_and_rate(&self, control: &Control) -> Option<[[f64; 3]; 2]> {
        let arguments = Arguments { fields: &control.values, ..Arguments::default() };
        let [ax, ay, az, gx, gy, gz] = self.0.motion.imu.as_ref()?.run_shared(&arguments)?;
        Some([[ax, ay, az], [gx, gy, gz]])
    }
}

impl Scanner<Reading> for EquationModel {
    fn scan<'a>(&'a self, reading: &'a Reading) -> Option<Scan<'a>> {
        self.0.sensors.get(reading.sensor)?.scan(&reading.values)
    }
}

impl Symbolic for EquationModel {
    fn marginalise(
        &self,
        request: &Request,
        locates: bool,
    ) -> Result<(Vec<Option<String>>, Option<Marginal>)> {
        super::marginal::compile(self, request, locates)
    }

    fn factors(&self, description: &mut Description) -> Option<Box<dyn Factors>> {
        Some(Box::new(Groups::find(self, description)?))
    }

    fn is_scale_mixture(&self) -> bool {
        super::marginal::is_scale_mixture(&self.0)
    }

    fn linear_misses(&self, reading: Numbers) -> Vec<LinearMiss> {
        let (sensor, arguments) = (
            &self.0.sensors[reading.sensor],
            Arguments { clock: reading.clock, fields: reading.values, ..Arguments::default() },
        );
        // A long step keeps the slopes' digits beside a large reading.
        const STEP: f64 = 1_048_576.0;
        let values = |moved: Option<usize>| {
            sensor.readout.graph.evaluate(|node| match node {
                Node::State(component) => STEP * f64::from(moved == Some(component)),
                Node::Input(index) => Program::input(&arguments, index),
                _ => f64::NAN,
            })
        };
        let (at_zero, moved): (_, Vec<_>) =
            (values(None), (0..self.components().len()).map(Some).map(values).collect());
        let present = sensor
            .readout
            .statements
            .iter()
            .filter(|statement| sensor.channels[statement.channel].is_present(reading.values));
        present
            .map(|statement| LinearMiss {
                at_zero: at_zero[statement.miss],
                slopes: moved
                    .iter()
                    .map(|moved| (moved[statement.miss] - at_zero[statement.miss]) / STEP)
                    .collect(),
                scale: at_zero[statement.sd],
                degrees: statement.degrees.map(|id| at_zero[id]),
            })
            .collect()
    }

    fn linearisation(&self) -> Box<dyn Linearisation> {
        Box::new(Jacobians::new(self))
    }

    fn field(&self, fields: &[f64], sensor: usize) -> Option<[f64; 3]> {
        let field = self
            .0
            .sensors
            .get(sensor)?
            .field
            .as_ref()?
            .run_shared(&Arguments { fields, ..Arguments::default() });
        field.filter(|field| field.iter().all(|part| part.is_finite()))
    }

    fn foreseeable(&self) -> Vec<Foreseeable> {
        let mut columns = Vec::new();
        for (index, sensor) in self.0.sensors.iter().enumerate() {
            let channels = sensor.channels.iter().enumerate();
            columns.extend(channels.filter(|(_, channel)| channel.is_foreseeable).map(
                |(place, channel)| Foreseeable {
                    sensor: index,
                    channel: place,
                    name: sensor.fields[channel.field].name.clone(),
                    is_angle: channel.angular,
                },
            ));
        }
        columns
    }

    fn foresee(
        &self,
        column: &Foreseeable,
        (states, time): (&[Column], f64),
        key: Key,
        out: &mut Column,
        scratch: &mut Scratch,
    ) {
        let sensor = &self.0.sensors[column.sensor];
        let Some((program, draws)) = &sensor.draw else { return };
        let (mut noise, len) = (vec![[0.0; BLOCK]; *draws], scratch.len);
        fill_normals(key, len, &mut noise);
        let arguments =
            Arguments { clock: [time, 0.0, 0.0], states, noise: &noise, ..Arguments::default() };
        program.run(&arguments, scratch).get(column.channel).copy_to(out, len);
        sensor.requirements.explain(&arguments, core::slice::from_ref(out), scratch);
    }
}
