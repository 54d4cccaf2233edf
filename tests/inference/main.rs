//! Equations, the catalogue, tracking, smoothing and fitting, held against exact answers.
#![cfg(feature = "scenario")]

mod arrays;
mod capabilities;
mod checkpoints;
#[allow(dead_code)] // Only part of it is needed here.
#[path = "../../crates/core/tests/core/support.rs"]
mod common;
mod composing;
mod counts;
mod distributions;
mod expressions;
mod fitting;
mod forecasts;
mod health;
mod inputs;
mod kalman;
mod kidnapping;
mod late;
mod mapping;
mod marginal;
mod mistakes;
mod motions;
mod parameters;
mod poses;
mod quasi;
mod rotations;
mod sensors;
mod smoothing;
mod support;
mod survival;
mod tables;
mod targets;
mod tracking;
mod unscented;
