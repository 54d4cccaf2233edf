//! Runs a graph for one state at a time, as a Kalman filter needs its slopes.
//!
//! Operations that do not depend on one another are sorted by their kind, so that most run in short
//! loops and not through a jump each.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use super::Lookup;
use super::fusion::fuse;
use super::graph::{CLOCK, Graph, Id, Node};
use super::operation::Operation;

pub(super) struct ScalarProgram {
    /// The constants and the leaves, and then the result of each operation in turn.
    values: Vec<f64>,
    /// What each of the first values is.
    leaves: Vec<(usize, Node)>,
    first_result: usize,
    runs: Vec<(Operation, Vec<[u32; 3]>)>,
    outputs: Vec<usize>,
    tables: Vec<Arc<Lookup>>,
}

impl ScalarProgram {
    pub(super) fn new(graph: &Graph, outputs: &[Id]) -> Self {
        let graph = fuse(graph, outputs);
        let needed = graph.needed(outputs, |_| false);
        let mut depths = vec![0; needed.len()];
        let mut order = Vec::new();
        for id in (0..needed.len()).filter(|&id| needed[id]) {
            depths[id] =
                graph.operands(id).iter().map(|&operand| depths[operand] + 1).max().unwrap_or(0);
            let operation = if let Node::Apply(operation, _) = graph.nodes[id] {
                Some(operation)
            } else {
                None
            };
            order.push((depths[id], operation, id));
        }
        motes_core::math::order::sort_by(&mut order, Ord::cmp);
        let mut places = vec![0; needed.len()];
        let mut program = Self {
            values: vec![0.0; order.len()],
            leaves: Vec::new(),
            first_result: order.partition_point(|entry| entry.0 == 0),
            runs: Vec::new(),
            outputs: Vec::new(),
            tables: graph.tables.clone(),
        };
        for (place, &(.., id)) in order.iter().enumerate() {
            places[id] = place;
            match graph.nodes[id] {
                Node::Constant(bits) => program.values[place] = f64::from_bits(bits),
                Node::Apply(operation, operands) => {
                    let operands = operands.map(|operand| places[operand] as u32);
                    match program.runs.last_mut().filter(|run| run.0 == operation) {
                        Some(run) => run.1.push(operands),
                        None => program.runs.push((operation, vec![operands])),
                    }
                }
                leaf => program.leaves.push((place, leaf)),
            }
        }
        program.outputs = outputs.iter().map(|&id| places[id]).collect();
        program
    }

    pub(super) fn run(
        &mut self,
        state: &[f64],
        clock: [f64; 3],
        fields: &[f64],
    ) -> impl Iterator<Item = f64> + use<'_> {
        let values = &mut self.values[..];
        for &(place, leaf) in &self.leaves {
            values[place] = match leaf {
                Node::State(index) => state[index],
                Node::Input(index) if index < CLOCK.len() => clock[index],
                Node::Input(index) => fields.get(index - CLOCK.len()).copied().unwrap_or(f64::NAN),
                _ => f64::NAN,
            };
        }
        let mut next = self.first_result;
        for (operation, run) in &self.runs {
            macro_rules! each {
                (|$a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
                    for operands in run {
                        let [$a, $b, $c] = operands.map(|place| values[place as usize]);
                        values[next] = $result;
                        next += 1;
                    }
                };
            }
            match operation {
                Operation::Add => each!(|a, b, _| a + b),
                Operation::Subtract => each!(|a, b, _| a - b),
                Operation::Multiply => each!(|a, b, _| a * b),
                Operation::MultiplyAdd => each!(|a, b, c| a * b + c),
                Operation::SubtractProduct => each!(|a, b, c| c - a * b),
                other => each!(|a, b, c| other.apply([a, b, c], &self.tables)),
            }
        }
        self.outputs.iter().map(|&place| self.values[place])
    }
}
