//! The slopes of a model's motion and sensors, for the extended Kalman filter.

use alloc::vec::Vec;

use motes_core::model::{Linearisation, Numbers, Slope};

use super::EquationModel;
use super::graph::{Graph, Id, Node};
use super::scalar::ScalarProgram;

/// Some values and the entries of their Jacobians that are not zero, with every draw at zero.
struct Sparse {
    program: ScalarProgram,
    /// By the state, row by row; and then by the draws, column by column.
    entries: Vec<Slope>,
    by_state: usize,
}

impl Sparse {
    fn new(graph: &Graph, values: &[Id], outputs: &[Id], size: usize, draws: usize) -> Self {
        let mut graph = graph.clone();
        let zero = graph.constant(0.0);
        let leaves = (0..size).map(Node::State).chain((0..draws).map(Node::Draw));
        let variables: Vec<_> = leaves.map(|leaf| graph.node(leaf)).collect();
        let rows = graph.tangent_jacobian(outputs, &variables);
        let is_draw = |&id: &Id| matches!(graph.nodes[id], Node::Draw(_));
        let silenced: Vec<_> =
            (0..graph.nodes.len()).filter(is_draw).map(|id| (id, zero)).collect();
        let quiet = graph.substitute(graph.nodes.len(), &silenced);
        let by_state = (0..rows.len()).flat_map(|row| (0..size).map(move |column| (row, column)));
        let by_draw =
            (size..size + draws).flat_map(|column| (0..rows.len()).map(move |row| (row, column)));
        let slope = |&(row, column, _): &Slope| quiet[rows[row][column]];
        let entries = by_state.chain(by_draw).map(|(row, column)| (row, column, 0.0));
        let entries: Vec<_> =
            entries.filter(|entry| graph.value(slope(entry)) != Some(0.0)).collect();
        let ids: Vec<_> =
            values.iter().map(|&id| quiet[id]).chain(entries.iter().map(slope)).collect();
        Self {
            program: ScalarProgram::new(&graph, &ids),
            by_state: entries.partition_point(|entry| entry.1 < size),
            entries,
        }
    }

    fn run(&mut self, state: &[f64], numbers: Numbers, values: &mut [f64]) {
        let mut results = self.program.run(state, &numbers.into());
        values.iter_mut().zip(&mut results).for_each(|(value, result)| *value = result);
        self.entries.iter_mut().zip(results).for_each(|(entry, result)| entry.2 = result);
    }
}

pub(super) struct Jacobians {
    motion: Sparse,
    /// Whether the slopes by its draws stand for the motion's noise.
    has_linear_noise: bool,
    /// Each has a row for each of its statements.
    sensors: Vec<Sparse>,
}

impl Jacobians {
    pub(super) fn new(model: &EquationModel) -> Self {
        let (size, stage) = (model.components().len(), &model.0.motion.stage);
        let draws = stage.is_normal.len();
        let motion = Sparse::new(&stage.graph, &stage.outputs, &stage.tangents, size, draws);
        let needed = stage.graph.needed(&stage.outputs, |_| false);
        let has_slope = |(node, needed): (&Node, bool)| match *node {
            Node::Draw(draw) if needed => {
                stage.is_normal[draw] && motion.entries.iter().any(|entry| entry.1 == size + draw)
            }
            _ => true,
        };
        let of_sensor = |sensor: &super::sensor::Sensor| {
            Sparse::new(&sensor.readout.graph, &[], &sensor.readout.misses, size, 0)
        };
        Self {
            has_linear_noise: !model.0.motion.jumps
                && stage.graph.nodes.iter().zip(needed).all(has_slope),
            motion,
            sensors: model.0.sensors.iter().map(of_sensor).collect(),
        }
    }
}

impl Linearisation for Jacobians {
    fn motion(&mut self, mean: &[f64], step: Numbers, next: &mut [f64]) -> bool {
        self.motion.run(mean, step, next);
        let noise = self.of_motion()[1].iter().fold(true, |all, entry| all & entry.2.is_finite());
        self.has_linear_noise && noise && next.iter().all(|value| value.is_finite())
    }

    fn of_motion(&self) -> [&[Slope]; 2] {
        self.motion.entries.split_at(self.motion.by_state).into()
    }

    fn sensor(&mut self, mean: &[f64], reading: Numbers) -> &[Slope] {
        let sensor = &mut self.sensors[reading.sensor];
        sensor.run(mean, reading, &mut []);
        &sensor.entries
    }
}
