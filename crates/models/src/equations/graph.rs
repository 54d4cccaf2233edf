//! Expressions as a graph in which equal ones are one node, and constants are already folded.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use super::Lookup;
use super::operation::Operation;
use super::operation::Operation::*;

/// A node. Its operands always have smaller numbers.
pub(super) type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Node {
    Constant(u64),
    /// `t`, `dt`, `share`, then the row's fields.
    Input(usize),
    State(usize),
    /// The state after the step, in a transition density.
    Next(usize),
    Draw(usize),
    /// An entry of a covariance that all the particles have in common.
    Shared(usize),
    /// One of the graph's `symbols`. It has no value, and no program reads it.
    Symbol(usize),
    Apply(Operation, [Id; 3]),
}

/// The inputs before a row's fields.
pub(super) const CLOCK: [&str; 3] = ["t", "dt", "share"];
/// The inputs of a control that stands for several steps, which are 0 in any other. They are numbered from `FIRST_COMPOSED`.
pub(super) const COMPOSED: [&str; 6] = [
    "is_composed",
    "composed_ahead",
    "composed_aside",
    "composed_turned",
    "composed_travelled",
    "composed_turning",
];
pub(super) const FIRST_COMPOSED: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    pub(super) nodes: Vec<Node>,
    /// Whether each node differs between particles.
    pub(super) varies: Vec<bool>,
    pub(super) tables: Vec<Arc<Lookup>>,
    /// The vectors and rotations that equations pass round, and the small turns in their derivatives.
    pub(super) symbols: Vec<super::rotations::Value>,
    /// The arrays among them, but for vectors of three.
    pub(super) arrays: Vec<super::arrays::Array>,
    /// Derivatives that are known in closed form: a sum of other nodes' derivatives, each with a factor.
    pub(super) rules: BTreeMap<Id, Vec<(Id, Id)>>,
    /// How many numbers all the arrays hold.
    pub(super) held: usize,
    known: BTreeMap<Node, Id>,
    arithmetic: Arithmetic,
}

/// The scalar operations, behind a pointer so that a program which makes no graph does not link them.
#[derive(Clone, Copy, Debug)]
struct Arithmetic(Apply);
type Apply = fn(Operation, [f64; 3], &[Arc<Lookup>]) -> f64;

impl Default for Arithmetic {
    fn default() -> Self {
        Self(Operation::apply)
    }
}

impl Graph {
    pub(super) fn node(&mut self, node: Node) -> Id {
        if let Some(&id) = self.known.get(&node) {
            return id;
        }
        self.varies.push(match node {
            Node::Constant(_) | Node::Input(_) | Node::Shared(_) => false,
            Node::Apply(_, operands) => operands.iter().any(|&operand| self.varies[operand]),
            _ => true,
        });
        self.nodes.push(node);
        self.known.insert(node, self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    pub(super) fn constant(&mut self, value: f64) -> Id {
        self.node(Node::Constant(value.to_bits()))
    }

    pub(super) fn value(&self, id: Id) -> Option<f64> {
        if let Node::Constant(bits) = self.nodes[id] { Some(f64::from_bits(bits)) } else { None }
    }

    pub(super) fn operands(&self, id: Id) -> &[Id] {
        if let Node::Apply(operation, operands) = &self.nodes[id] {
            &operands[..operation.arity()]
        } else {
            &[]
        }
    }

    pub(super) fn unary(&mut self, operation: Operation, a: Id) -> Id {
        self.apply(operation, [a; 3])
    }

    pub(super) fn binary(&mut self, operation: Operation, a: Id, b: Id) -> Id {
        self.apply(operation, [a, b, a])
    }

    pub(super) fn with(&mut self, operation: Operation, a: Id, constant: f64) -> Id {
        let b = self.constant(constant);
        self.binary(operation, a, b)
    }

    /// A product with a constant zero is zero, whatever the other factor.
    pub(super) fn apply(&mut self, operation: Operation, operands @ [a, b, c]: [Id; 3]) -> Id {
        match (operation, operands.map(|operand| self.value(operand))) {
            (_, [Some(a), Some(b), Some(c)]) => {
                self.constant(operation.apply([a, b, c], &self.tables))
            }
            (Add | Subtract, [_, Some(0.0), _])
            | (Multiply | Divide, [_, Some(1.0), _])
            | (Multiply, [Some(0.0), ..]) => a,
            (Add, [Some(0.0), ..]) | (Multiply, [Some(1.0), ..] | [_, Some(0.0), _]) => b,
            (Select, [Some(condition), ..]) => {
                if condition == 0.0 {
                    c
                } else {
                    b
                }
            }
            (Select, _) if b == c => b,
            (Divide, [_, Some(divisor @ (2.0 | 4.0)), _]) => self.with(Multiply, a, 1.0 / divisor),
            (Add | Multiply, _) => {
                self.node(Node::Apply(operation, [a.min(b), a.max(b), a.min(b)]))
            }
            _ => self.node(Node::Apply(operation, operands)),
        }
    }

    /// Small whole powers are products, which are exact and fast.
    pub(super) fn power(&mut self, base: Id, exponent: Id) -> Id {
        match self.value(exponent) {
            Some(0.5) => self.unary(Sqrt, base),
            Some(whole) if whole.abs() <= 64.0 && motes_core::math::floor(whole) == whole => {
                let one = self.constant(1.0);
                let (mut product, mut square, mut rest) = (one, base, whole.abs() as u32);
                while rest > 0 {
                    if rest % 2 == 1 {
                        product = self.binary(Multiply, product, square);
                    }
                    (square, rest) = (self.binary(Multiply, square, square), rest / 2);
                }
                if whole < 0.0 { self.binary(Divide, one, product) } else { product }
            }
            _ => self.binary(Power, base, exponent),
        }
    }

    /// Marks the nodes that these need, without looking behind those where `stop` holds.
    pub(super) fn needed(&self, outputs: &[Id], stop: impl Fn(Id) -> bool) -> Vec<bool> {
        let mut needed = vec![false; self.nodes.len()];
        outputs.iter().for_each(|&id| needed[id] = true);
        for id in (0..needed.len()).rev() {
            if needed[id] && !stop(id) {
                self.operands(id).iter().for_each(|&operand| needed[operand] = true);
            }
        }
        needed
    }

    /// Every node so far, with some replaced.
    pub(super) fn substitute(&mut self, count: usize, replacements: &[(Id, Id)]) -> Vec<Id> {
        let mut new: Vec<Id> = Vec::with_capacity(count);
        for id in 0..count {
            let replaced = match (replacements.iter().find(|pair| pair.0 == id), self.nodes[id]) {
                (Some(pair), _) => pair.1,
                (None, Node::Apply(operation, operands)) => {
                    self.apply(operation, operands.map(|operand| new[operand]))
                }
                _ => id,
            };
            new.push(replaced);
        }
        new
    }

    /// Every node's value, one at a time. For work outside the filter's loop.
    pub(super) fn evaluate(&self, leaf: impl Fn(Node) -> f64) -> Vec<f64> {
        let mut values: Vec<f64> = Vec::with_capacity(self.nodes.len());
        for &node in &self.nodes {
            values.push(match node {
                Node::Constant(bits) => f64::from_bits(bits),
                Node::Apply(operation, operands) => self.arithmetic.0(
                    operation,
                    operands.map(|operand| values[operand]),
                    &self.tables,
                ),
                _ => leaf(node),
            });
        }
        values
    }
}
