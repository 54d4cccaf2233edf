//! The slopes of a model's motion and sensors, for the extended Kalman filter.

use alloc::vec::Vec;

use super::EquationModel;
use super::graph::{Graph, Id, Node};
use super::program::{Arguments, Program};
use crate::error::Result;
use crate::math::columns::Columns;
use crate::model::{Description, Scratch, Step};

/// The entries of a Jacobian that are not zero.
struct Sparse {
    program: Program,
    /// The row, the column and the latest value of each, row by row.
    entries: Vec<(usize, usize, f64)>,
}

impl Sparse {
    /// By the state, with every draw at zero.
    fn new(graph: &Graph, outputs: &[Id], description: &mut Description) -> Self {
        let mut graph = graph.clone();
        let zero = graph.constant(0.0);
        let draws: Vec<_> = (0..graph.nodes.len())
            .filter(|&id| matches!(graph.nodes[id], Node::Draw(_)))
            .map(|id| (id, zero))
            .collect();
        let quiet = graph.substitute(graph.nodes.len(), &draws);
        let states: Vec<_> =
            (0..description.dimension()).map(|index| graph.node(Node::State(index))).collect();
        let rows =
            graph.jacobian(&outputs.iter().map(|&id| quiet[id]).collect::<Vec<_>>(), &states);
        let (mut entries, mut ids) = (Vec::new(), Vec::new());
        for (row, slopes) in rows.into_iter().enumerate() {
            for (column, slope) in slopes.into_iter().enumerate().filter(|pair| pair.1 != zero) {
                entries.push((row, column, 0.0));
                ids.push(slope);
            }
        }
        Self { program: Program::new(&graph, &ids, description), entries }
    }

    fn at(&mut self, arguments: &Arguments, scratch: &mut Scratch) -> &[(usize, usize, f64)] {
        let outputs = self.program.run(arguments, scratch);
        self.entries
            .iter_mut()
            .enumerate()
            .for_each(|(index, entry)| entry.2 = outputs.get(index).first());
        &self.entries
    }
}

pub(crate) struct Linearisation {
    motion: Sparse,
    /// Each has a row for each of its statements.
    sensors: Vec<Sparse>,
    point: Columns<f64>,
    scratch: Scratch,
}

impl Linearisation {
    pub(crate) fn new(model: &EquationModel) -> Result<Self> {
        let description = &mut model.0.description.clone();
        let stage = &model.0.motion.stage;
        let motion = Sparse::new(&stage.graph, &stage.outputs, description);
        let mut sensors = Vec::new();
        for sensor in &model.0.sensors {
            sensors.push(Sparse::new(&sensor.readout.graph, &sensor.readout.misses, description));
        }
        Ok(Self {
            motion,
            sensors,
            point: Columns::new(description.dimension())?,
            scratch: Scratch::new(description)?,
        })
    }

    fn place(&mut self, mean: &[f64]) {
        self.point.iter_mut().zip(mean).for_each(|(column, &value)| column[0] = value);
    }

    /// The slope of each new component by each old one.
    pub(crate) fn motion(&mut self, mean: &[f64], step: &Step<&[f64]>) -> &[(usize, usize, f64)] {
        self.place(mean);
        let arguments = Arguments {
            clock: [step.time, step.dt, step.share],
            fields: step.input,
            states: &self.point,
            ..Arguments::default()
        };
        self.motion.at(&arguments, &mut self.scratch)
    }

    /// The slope of each statement's miss by each component.
    pub(crate) fn sensor(
        &mut self,
        mean: &[f64],
        sensor: usize,
        (time, fields): (f64, &[f64]),
    ) -> &[(usize, usize, f64)] {
        self.place(mean);
        let arguments = Arguments {
            clock: [time, 0.0, 0.0],
            fields,
            states: &self.point,
            ..Arguments::default()
        };
        self.sensors[sensor].at(&arguments, &mut self.scratch)
    }
}
