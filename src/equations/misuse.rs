//! Traces a NaN back to the call whose arguments were out of range.

use alloc::{format, string::String, vec::Vec};
use core::ops::Range;

use super::compiler::Compiler;
use super::graph::{Graph, Id, Node};
use super::program::{Arguments, Program};
use crate::error::Error;
use crate::math::lanes::{Column, lanes, vectorised};
use crate::model::Scratch;

/// What one call needs of its arguments.
#[derive(Clone, Debug)]
pub(super) struct Requirement {
    pub(super) key: String,
    pub(super) span: Option<Range<usize>>,
    /// Zero where it is not met.
    pub(super) holds: Id,
    pub(super) message: String,
    /// The values that the message ends with.
    pub(super) shown: Vec<Id>,
}

/// The requirements of one part of a model. Without any, it costs nothing.
#[derive(Debug, Default)]
pub(super) struct Requirements {
    graph: Graph,
    all: Vec<Requirement>,
}

impl Requirements {
    pub(super) fn of(compiler: &Compiler) -> Self {
        let all = compiler.requirements.clone();
        if all.is_empty() { Self::default() } else { Self { graph: compiler.graph.clone(), all } }
    }

    /// If a result is NaN, leaves the reason in the scratch, for whoever reports the failure.
    pub(super) fn explain(&self, arguments: &Arguments, results: &[Column], scratch: &mut Scratch) {
        if self.all.is_empty() || scratch.misuse.is_some() {
            return;
        }
        let len = scratch.len;
        let has_nan = |column: &&Column| {
            vectorised!(lanes(len).fold(false, |found, lane| found | column[lane].is_nan()))
        };
        let column = results.iter().find(has_nan);
        let Some(lane) = column.and_then(|column| column.iter().position(|value| value.is_nan()))
        else {
            return;
        };
        let values = self.graph.evaluate(|node| match node {
            Node::Input(index) => Program::input(arguments, index),
            Node::State(index) => arguments.states.get(index).map_or(f64::NAN, |state| state[lane]),
            Node::Draw(index) => arguments.noise.get(index).map_or(0.0, |draw| draw[lane].into()),
            _ => f64::NAN,
        });
        // A NaN argument has another cause, or belongs to a statement whose column is missing.
        let is_broken = |own: &&Requirement| {
            values[own.holds] == 0.0 && own.shown.iter().all(|&id| !values[id].is_nan())
        };
        scratch.misuse = self.all.iter().find(is_broken).map(|own| {
            let shown: Vec<_> = own.shown.iter().map(|&id| format!("{}", values[id])).collect();
            Error::model(&own.key, own.span.clone(), own.message.replace("{}", &shown.join(", ")))
        });
    }
}
