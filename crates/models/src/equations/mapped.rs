//! What a mapper asks of a model's sensors, for one state at a time.

use alloc::vec;
use alloc::vec::Vec;

use motes_core::filter::SightLine;

use super::EquationModel;
use super::graph::{CLOCK, Graph, Id, Node};
use super::operation::Operation::*;
use super::program::Arguments;
use super::scalar::ScalarProgram;
use super::sensor::Sensor;

impl Sensor {
    /// Where a reading puts its landmark: the sensor's own x and y, then the distance in the
    /// plane and its noise, then the direction and its noise. What the sensor does not measure is NaN.
    pub(super) fn sight_line(&self) -> Option<(Graph, Vec<Id>)> {
        let ([_, x, y, _], [east, north, up, distance]) = (self.mapping?, self.readout.sight?);
        let mut graph = self.readout.graph.clone();
        let (zero, one, angle) =
            (graph.constant(0.0), graph.constant(1.0), graph.binary(Atan2, north, east));
        let [x, y] = [x, y].map(|field| (graph.node(Node::Input(CLOCK.len() + field)), zero));
        let mut outputs = vec![graph.constant(f64::NAN); 6];
        let count = graph.nodes.len();
        let unplaced = graph.substitute(count, &[x, y]);
        for (output, part) in outputs.iter_mut().zip([east, north]) {
            *output = graph.with(Multiply, unplaced[part], -1.0);
        }
        let at = |graph: &mut Graph, range: Id, direction: Id| {
            graph.substitute(count, &[x, y, (distance, range), (angle, direction)])
        };
        for statement in &self.readout.statements {
            let near = at(&mut graph, zero, zero);
            if self.channels[statement.channel].angular {
                outputs[4..].copy_from_slice(&[
                    near[statement.miss],
                    at(&mut graph, one, zero)[statement.sd],
                ]);
                continue;
            }
            // The miss falls in proportion to the distance, and the true one makes it zero.
            let further = at(&mut graph, one, zero)[statement.miss];
            let scale = graph.binary(Subtract, near[statement.miss], further);
            let length = graph.binary(Divide, near[statement.miss], scale);
            let noise = at(&mut graph, length, zero)[statement.sd];
            let [whole, height] =
                [length, unplaced[up]].map(|part| graph.binary(Multiply, part, part));
            let level = graph.binary(Subtract, whole, height);
            let level = graph.with(Max, level, 0.0);
            outputs[2..4]
                .copy_from_slice(&[graph.unary(Sqrt, level), graph.binary(Divide, noise, scale)]);
        }
        Some((graph, outputs))
    }

    /// Whether its readings depend on any of these components.
    #[doc(hidden)]
    pub fn sees_any(&self, components: &[usize]) -> bool {
        self.sees.iter().any(|own| components.contains(own))
    }
}

fn reading(time: f64, fields: &[f64]) -> Arguments<'_> {
    Arguments { clock: [time, 0.0, 0.0], fields, ..Arguments::default() }
}

/// For each sensor: its line of sight if it maps landmarks, and otherwise its misses.
#[doc(hidden)]
pub struct Readers(Vec<ScalarProgram>);

#[doc(hidden)]
impl Readers {
    pub fn new(model: &EquationModel) -> Self {
        let program = |sensor: &Sensor| match sensor.sight_line() {
            Some((graph, outputs)) => ScalarProgram::new(&graph, &outputs),
            None => ScalarProgram::new(&sensor.readout.graph, &sensor.readout.misses),
        };
        Self(model.0.sensors.iter().map(program).collect())
    }

    pub fn sight_line(
        &mut self,
        sensor: usize,
        time: f64,
        state: &[f64],
        fields: &[f64],
    ) -> SightLine {
        let mut values = self.0[sensor].run(state, &reading(time, fields));
        let [origin, distance, direction] =
            [(); 3].map(|()| [(); 2].map(|()| values.next().unwrap_or(f64::NAN)));
        SightLine { origin, distance, direction }
    }

    /// NaN for a channel that has none.
    pub fn miss(
        &mut self,
        model: &EquationModel,
        [sensor, channel]: [usize; 2],
        time: f64,
        state: &[f64],
        fields: &[f64],
    ) -> f64 {
        let channels = &model.0.sensors[sensor].channels;
        let place = channels.iter().take(channel).filter(|own| own.has_residual()).count();
        self.0[sensor].run(state, &reading(time, fields)).nth(place).unwrap_or(f64::NAN)
    }
}
