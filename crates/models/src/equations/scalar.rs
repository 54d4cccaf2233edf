//! Runs a graph for one state at a time, as a Kalman filter needs its slopes.
//!
//! Operations that do not depend on one another are sorted by their kind, so that most run in short
//! loops and not through a jump each.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use super::Lookup;
use super::fusion::fuse;
use super::graph::{Graph, Id, Node};
use super::operation::Operation;
use super::program::{Arguments, Program};

pub(super) struct ScalarProgram {
    /// The constants and the leaves, and then the result of each operation in turn. There is a power of two of them,
    /// so that a mask can stand in for each check of a bound.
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
            values: vec![0.0; order.len().next_power_of_two()],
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
        arguments: &Arguments,
    ) -> impl Iterator<Item = f64> + use<'_> {
        let mask = self.values.len().max(1) - 1;
        let values = &mut self.values[..mask + 1];
        for &(place, leaf) in &self.leaves {
            values[place] = match leaf {
                Node::State(index) => state[index],
                Node::Input(index) => Program::input(arguments, index),
                _ => f64::NAN,
            };
        }
        let mut next = self.first_result;
        for (operation, run) in &self.runs {
            macro_rules! each {
                ($operation:expr) => {
                    for &[a, b, c] in run {
                        let operands = [
                            values[a as usize & mask],
                            values[b as usize & mask],
                            values[c as usize & mask],
                        ];
                        values[next & mask] = $operation.apply(operands, &self.tables);
                        next += 1;
                    }
                };
            }
            match operation {
                Operation::Add => each!(Operation::Add),
                Operation::Subtract => each!(Operation::Subtract),
                Operation::Multiply => each!(Operation::Multiply),
                Operation::MultiplyAdd => each!(Operation::MultiplyAdd),
                Operation::SubtractProduct => each!(Operation::SubtractProduct),
                other => each!(other),
            }
        }
        self.outputs.iter().map(|&place| self.values[place])
    }
}
