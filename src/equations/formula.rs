//! One expression over named numbers, for computed columns and scripted controls.

use alloc::vec::Vec;

use super::compiler::{Compiler, Field, Part, Scope};
use super::graph::{CLOCK, Graph, Id, Node};
use crate::catalog::Definition;
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct Formula {
    graph: Graph,
    output: Id,
    /// Every name in it.
    pub(crate) fields: Vec<Field>,
}

impl Formula {
    pub(crate) fn new(key: &str, text: &str) -> Result<Self> {
        let definition = Definition::default();
        let mut compiler = Compiler::new(&definition, &[], Part::Column, true);
        let output = compiler.expression(key, text, Scope::User)?;
        Ok(Self { graph: compiler.graph, output, fields: compiler.fields })
    }

    /// `values` are in the order of `fields`.
    pub(crate) fn evaluate(&self, values: &[f64]) -> f64 {
        self.graph.evaluate(|node| {
            if let Node::Input(index) = node { values[index - CLOCK.len()] } else { f64::NAN }
        })[self.output]
    }
}
