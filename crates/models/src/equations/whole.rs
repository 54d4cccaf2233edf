//! Finds the states that are always whole numbers, which regularisation must not jitter.

use alloc::vec::Vec;

use super::compiler::Compiler;
use super::graph::Node;
use super::operation::Operation::*;

/// Which components end as whole numbers, given which began so. What all particles share counts as whole:
/// it has no spread for jitter to act on.
pub(super) fn stay_whole(compiler: &Compiler, before: &[bool]) -> Vec<bool> {
    let graph = &compiler.graph;
    let mut whole: Vec<bool> = Vec::with_capacity(graph.nodes.len());
    for (&node, &varies) in graph.nodes.iter().zip(&graph.varies) {
        whole.push(match node {
            _ if !varies => true,
            Node::State(index) => before[index],
            Node::Apply(Floor | Round | Less | AtMost | Equal | PoissonDraw | BinomialDraw, _) => {
                true
            }
            Node::Apply(Add | Subtract | Multiply | Min | Max | Abs, [a, b, _]) => {
                whole[a] && whole[b]
            }
            Node::Apply(Select, [_, b, c]) => whole[b] && whole[c],
            _ => false,
        });
    }
    compiler.state().into_iter().map(|id| whole[id]).collect()
}

/// The largest set of those that start whole which the motion keeps so.
pub(super) fn always_whole(motion: &Compiler, mut whole: Vec<bool>) -> Vec<bool> {
    loop {
        let after = stay_whole(motion, &whole);
        let kept: Vec<_> =
            after.into_iter().zip(&whole).map(|(after, &before)| after && before).collect();
        if kept == whole {
            return whole;
        }
        whole = kept;
    }
}
