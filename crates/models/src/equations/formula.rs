//! One expression over named numbers, for computed columns and scripted controls.

use alloc::vec::Vec;

use motes_core::error::Result;

use super::compiler::{Compiler, Field, Part, Scope};
use super::graph::{CLOCK, Graph, Id, Node};
use crate::keys::Definition;

#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Formula {
    graph: Graph,
    output: Id,
    /// Every name in it.
    pub fields: Vec<Field>,
}

impl Formula {
    #[doc(hidden)]
    pub fn new(key: &str, text: &str) -> Result<Self> {
        let definition = Definition::default();
        let mut compiler = Compiler::new(&definition, &[], Part::Column, true);
        let output = compiler.expression(key, text, Scope::User)?;
        Ok(Self { graph: compiler.graph, output, fields: compiler.fields })
    }

    /// `values` are in the order of `fields`.
    pub fn evaluate(&self, values: &[f64]) -> f64 {
        self.graph.evaluate(|node| {
            if let Node::Input(index) = node { values[index - CLOCK.len()] } else { f64::NAN }
        })[self.output]
    }
}
