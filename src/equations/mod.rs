//! Models written as equations, compiled once to operations on whole columns.
//!
//! Text is parsed straight into a `graph`, which folds constants and shares subexpressions. A
//! `program` orders the graph's nodes: those that all particles share are worked out once a step.

mod blocks;
mod builder;
mod calls;
mod compiler;
mod density;
mod derivative;
mod extended;
#[cfg(feature = "scenario")]
mod formula;
mod fusion;
mod graph;
mod lexer;
mod library;
mod lookup;
pub(crate) mod marginal;
mod misuse;
mod model;
mod motion;
mod names;
mod observations;
mod operation;
mod parser;
mod program;
mod ranges;
mod reset;
mod rotations;
mod scalar;
mod sensor;
mod spatial;
mod stage;
mod staged;
mod start;
mod whole;

pub use builder::ModelBuilder;
pub(crate) use extended::{Linearisation, Slope};
pub use lookup::{Lookup, Outside};
pub(crate) use model::as_equations;
pub use model::{Control, EquationModel, Reading};
#[cfg(feature = "threads")]
pub(crate) use start::Prior;
#[cfg(feature = "scenario")]
pub(crate) use {
    builder::{MAX_SETTINGS, TABLES},
    compiler::Field,
    formula::Formula,
    sensor::Sensor,
    start::is_drawn,
};
