//! The ranges that states and parameters keep to, which regularisation must not jitter them out of.
//!
//! Each node gets an interval that holds all its values. Moore (1966), "Interval analysis".

use alloc::vec;
use alloc::vec::Vec;

use motes_core::error::Result;
use motes_core::math::{exp, ln, sqrt};

use super::compiler::Compiler;
use super::graph::{Id, Node};
use super::library::Family;
use super::operation::Operation::*;

pub(super) type Range = [f64; 2];

const ANY: Range = [f64::NEG_INFINITY, f64::INFINITY];

/// For each node that is a draw, the values that its distribution can give.
fn supports(compiler: &mut Compiler) -> Result<Vec<(Id, Range)>> {
    let mut variates = compiler.variates.clone();
    variates.retain(|variate| variate.distribution.family != Family::Normal);
    let mut supports = Vec::new();
    for variate in variates {
        let mut range = ANY;
        for (bound, text) in range.iter_mut().zip(variate.distribution.support) {
            let id = compiler.about(&variate, text, &[])?;
            *bound = compiler.graph.value(id).unwrap_or(*bound);
        }
        supports.push((variate.value, range));
    }
    Ok(supports)
}

fn product(a: Range, b: Range) -> Range {
    // An infinite end is never reached, so zero times it is zero.
    let corners = [a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]]
        .map(|corner| if corner.is_nan() { 0.0 } else { corner });
    [f64::min, f64::max].map(|pick| corners.into_iter().fold(corners[0], pick))
}

fn of_nodes(compiler: &Compiler, supports: &[(Id, Range)], states: &[Range]) -> Vec<Range> {
    let mut ranges = vec![ANY; compiler.graph.nodes.len()];
    supports.iter().for_each(|&(id, support)| ranges[id] = support);
    for (id, &node) in compiler.graph.nodes.iter().enumerate() {
        let [low, high] = match node {
            Node::Constant(bits) => [f64::from_bits(bits); 2],
            Node::State(index) => states[index],
            Node::Apply(operation, operands) => {
                let [a, b, c] = operands.map(|operand| ranges[operand]);
                match operation {
                    Add => [a[0] + b[0], a[1] + b[1]],
                    Subtract => [a[0] - b[1], a[1] - b[0]],
                    Multiply if operands[0] == operands[1] => [0.0, product(a, a)[1]],
                    Multiply => product(a, b),
                    Divide if b[0] >= 0.0 => product(a, [1.0 / b[1], 1.0 / b[0].abs()]),
                    Min => [a[0].min(b[0]), a[1].min(b[1])],
                    Max => [a[0].max(b[0]), a[1].max(b[1])],
                    Select => [b[0].min(c[0]), b[1].max(c[1])],
                    Abs => [0.0, a[1].max(-a[0])],
                    Exp => a.map(exp),
                    Ln => a.map(ln),
                    Sqrt => a.map(|end| sqrt(end.max(0.0))),
                    Power if a[0] >= 0.0 => [0.0, f64::INFINITY],
                    NormalCdf | Less | AtMost | Equal => [0.0, 1.0],
                    _ => ANY,
                }
            }
            _ => ANY,
        };
        // These also pass over an end that is NaN.
        ranges[id] = [ranges[id][0].max(low), ranges[id][1].min(high)];
    }
    ranges
}

/// The range of each component at the start.
pub(super) fn at_start(compiler: &mut Compiler) -> Result<Vec<Range>> {
    let supports = supports(compiler)?;
    let state = compiler.state();
    let ranges = of_nodes(compiler, &supports, &vec![ANY; state.len()]);
    Ok(state.into_iter().map(|id| ranges[id]).collect())
}

/// Widens those ranges until the motion keeps to them. An end that moves goes at once to 0, 1 or infinity.
pub(super) fn always(motion: &mut Compiler, mut states: Vec<Range>) -> Result<Vec<Range>> {
    let supports = supports(motion)?;
    loop {
        let (ranges, before) = (of_nodes(motion, &supports, &states), states.clone());
        for (own, id) in states.iter_mut().zip(motion.state()) {
            let [low, high] = ranges[id];
            if low < own[0] {
                own[0] = if low >= 0.0 { 0.0 } else { ANY[0] };
            }
            if high > own[1] {
                own[1] = if high <= 1.0 { 1.0 } else { ANY[1] };
            }
        }
        if states == before {
            return Ok(states);
        }
    }
}
