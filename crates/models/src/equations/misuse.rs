//! Traces a NaN back to the call whose arguments were out of range.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use motes_core::error::{Error, Result};
use motes_core::math::lanes::{Column, lanes, vectorised};
use motes_core::model::{Description, Scratch};

use super::compiler::Compiler;
use super::graph::{Graph, Id, Node};
use super::program::{Arguments, Program};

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
    /// Counts those that a row breaks by itself, whatever the state.
    of_row: Option<Program>,
}

impl Requirements {
    pub(super) fn of(compiler: &Compiler) -> Self {
        let all = compiler.requirements.clone();
        if all.is_empty() {
            Self::default()
        } else {
            Self { graph: compiler.graph.clone(), all, of_row: None }
        }
    }

    /// The same, able to check a row before any filter sees it.
    pub(super) fn with_rows(
        compiler: &mut Compiler,
        description: &mut Description,
    ) -> Result<Self> {
        let mut count = compiler.graph.constant(0.0);
        for Requirement { holds, shown, .. } in compiler.requirements.clone() {
            if !compiler.graph.varies[holds] && !compiler.fields_of(&[holds]).is_empty() {
                let mut broken = compiler.formula("a == 0", &[("a", holds)])?;
                for value in shown {
                    broken = compiler.formula("a * (b == b)", &[("a", broken), ("b", value)])?;
                }
                count = compiler.formula("a + b", &[("a", count), ("b", broken)])?;
            }
        }
        let of_row = compiler
            .graph
            .value(count)
            .is_none()
            .then(|| Program::new(&compiler.graph, &[count], description));
        Ok(Self { of_row, ..Self::of(compiler) })
    }

    pub(super) fn check_row(&self, fields: &[f64]) -> Result<()> {
        let arguments = Arguments { clock: [f64::NAN; 3], fields, ..Arguments::default() };
        let count = self.of_row.as_ref().and_then(|program| program.run_shared(&arguments));
        count
            .filter(|[count]| *count > 0.0)
            .and_then(|_| self.broken(&arguments, 0))
            .map_or(Ok(()), Err)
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
        scratch.misuse = self.broken(arguments, lane);
    }

    fn broken(&self, arguments: &Arguments, lane: usize) -> Option<Error> {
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
        self.all.iter().find(is_broken).map(|own| {
            let shown: Vec<_> = own.shown.iter().map(|&id| format!("{}", values[id])).collect();
            Error::model(&own.key, own.span.clone(), own.message.replace("{}", &shown.join(", ")))
        })
    }
}
