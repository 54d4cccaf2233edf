//! Models written as equations, compiled once to operations on whole columns.
//!
//! Text is parsed straight into a `graph`, which folds constants and shares subexpressions. A
//! `program` orders the graph's nodes: those that all particles share are worked out once a step.

mod arrays;
mod blocks;
mod builder;
mod calls;
mod capabilities;
mod compiler;
mod composing;
mod density;
mod derivative;
mod extended;
mod factors;
mod formula;
mod fusion;
mod graph;
mod lexer;
mod library;
mod lookup;
mod mapped;
mod marginal;
mod matrices;
mod misuse;
mod model;
mod motion;
mod names;
mod observations;
mod operation;
mod parser;
mod program;
mod ranges;
mod rates;
mod reset;
mod rotations;
mod scalar;
mod sensor;
mod slow;
mod spatial;
mod stage;
mod staged;
mod start;
mod whole;

#[doc(hidden)]
pub use builder::MAX_SETTINGS;
pub use builder::ModelBuilder;
#[doc(hidden)]
pub use builder::TABLES;
#[doc(hidden)]
pub use compiler::Field;
#[doc(hidden)]
pub use formula::Formula;
pub use lookup::{Lookup, Outside};
#[doc(hidden)]
pub use mapped::Readers;
pub use model::{Control, EquationModel, Reading};
#[doc(hidden)]
pub use sensor::Sensor;
#[doc(hidden)]
pub use start::Prior;
#[doc(hidden)]
pub use start::is_drawn;
