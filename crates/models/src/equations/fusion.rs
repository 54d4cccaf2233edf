//! Joins operations, so that a block makes fewer trips through the registers.

use alloc::vec;
use alloc::vec::Vec;

use super::graph::{Graph, Id, Node};
use super::operation::Operation;
use super::staged::NARROW;

/// How many of the outputs, and of the nodes that they need, read each node.
pub(super) fn uses(graph: &Graph, outputs: &[Id]) -> Vec<usize> {
    let (needed, mut uses) = (graph.needed(outputs, |_| false), vec![0; graph.nodes.len()]);
    let operands = (0..needed.len()).filter(|&id| needed[id]).flat_map(|id| graph.operands(id));
    operands.chain(outputs).for_each(|&id| uses[id] += 1);
    uses
}

/// Joins a product that is used once to its sum or difference, two squares to their root, and a miss or an exponential to its density.
pub(super) fn fuse(graph: &Graph, outputs: &[Id]) -> Graph {
    let uses = uses(graph, outputs);
    let product = |id: Id| match graph.nodes[id] {
        Node::Apply(Operation::Multiply, [a, b, _]) if uses[id] == 1 && graph.varies[id] => {
            Some((a, b))
        }
        _ => None,
    };
    let exponent = |id: Id| match graph.nodes[id] {
        Node::Apply(Operation::Exp, [a, ..]) if graph.varies[id] => Some(a),
        _ => None,
    };
    let square = |id: Id| product(id).filter(|(a, b)| a == b).map(|(a, _)| a);
    let sides = |id: Id| match graph.nodes[id] {
        Node::Apply(Operation::Add, [a, b, _]) if uses[id] == 1 => square(a).zip(square(b)),
        _ => None,
    };
    // A reading less each particle's prediction.
    let miss = |id: Id| match graph.nodes[id] {
        Node::Apply(Operation::Subtract, [a, b, _])
            if uses[id] == 1 && !graph.varies[a] && graph.varies[b] =>
        {
            Some((a, b))
        }
        _ => None,
    };
    let mut fused = graph.clone();
    for node in &mut fused.nodes {
        let (operation, parts) = match *node {
            Node::Apply(Operation::Add, [a, b, _]) => {
                (Operation::MultiplyAdd, product(b).zip(Some(a)).or(product(a).zip(Some(b))))
            }
            Node::Apply(Operation::Subtract, [a, b, _]) => {
                (Operation::SubtractProduct, product(b).zip(Some(a)))
            }
            Node::Apply(Operation::Sqrt, [sum, ..]) => {
                (Operation::Length, sides(sum).map(|sides| (sides, sides.0)))
            }
            Node::Apply(Operation::NormalDensity, [own, sd, _]) if !graph.varies[sd] => {
                (Operation::NormalDensityAbout, miss(own).zip(Some(sd)))
            }
            Node::Apply(Operation::WrappedDensity, [own, sd, _])
                if graph.value(sd).is_some_and(|sd| sd < NARROW) =>
            {
                (Operation::WrappedDensityAbout, miss(own).zip(Some(sd)))
            }
            Node::Apply(Operation::NormalDensity, [miss, sd, _]) => {
                (Operation::NormalDensityOfLogSd, exponent(sd).map(|log_sd| ((miss, log_sd), miss)))
            }
            _ => continue,
        };
        if let Some(((a, b), c)) = parts {
            *node = Node::Apply(operation, [a, b, c]);
        }
    }
    fused
}

/// For a node that scales and shifts a draw: the draw's node and number, the scale and the centre.
pub(super) fn as_scatter(graph: &Graph, id: Id) -> Option<(Id, usize, [Id; 2])> {
    let Node::Apply(Operation::MultiplyAdd, [a, b, centre]) = graph.nodes[id] else { return None };
    match (graph.nodes[a], graph.nodes[b]) {
        (Node::Draw(draw), _) => Some((a, draw, [b, centre])),
        (_, Node::Draw(draw)) => Some((b, draw, [a, centre])),
        _ => None,
    }
}
