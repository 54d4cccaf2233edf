//! States that add up over an interval, such as this week's cases, and then start again from zero.
//!
//! The intervals are a function of time alone. So a reading that never comes cannot leave the next one with
//! a double count, and smoothers, forecasts and checkpoints need know nothing of them.

use alloc::format;
use alloc::vec::Vec;

use motes_core::error::Result;
use motes_core::model::Kind;
use motes_core::suggest::hint;

use super::compiler::{Compiler, Part, Scope};
use super::graph::{Id, Node};
use super::misuse::Requirement;
use super::operation::Operation::*;
use crate::keys::Section;

fn section<'d>(compiler: &Compiler<'d>) -> Section<'d> {
    compiler.definition.section("motion.reset")
}

fn states(compiler: &Compiler) -> Result<Vec<usize>> {
    let section = section(compiler);
    let keys =
        section.settings().map(|pair| pair.0).filter(|key| key.split('.').next() == Some("states"));
    let find = |key: &str| {
        let name = section.text(key).unwrap_or_default().trim_matches('"');
        let states = compiler.components.iter().filter(|own| own.kind() != Kind::Parameter);
        compiler
            .component(name)
            .filter(|&index| compiler.components[index].kind() != Kind::Parameter)
            .ok_or_else(|| {
                section.error(
                    key,
                    format!(
                        "there is no state `{name}`{}",
                        hint(name, states.map(|own| own.name()))
                    ),
                )
            })
    };
    keys.map(find).collect()
}

/// Whether one interval ends, and another begins, this many steps before `t`.
fn is_boundary(compiler: &mut Compiler, steps_ago: f64) -> Result<Id> {
    let (motion, section) = (compiler.definition.section("motion"), section(compiler));
    let step = motion.of(&[crate::keys::MOTION]).get::<f64>("step")?;
    let step = step.ok_or_else(|| motion.error("reset", "`reset` needs a fixed `step`"))?;
    let (open, part) = (
        core::mem::replace(&mut compiler.open, false),
        core::mem::replace(&mut compiler.part, Part::Sensor),
    );
    let mut read = |name: &str| {
        let text = section.text(name);
        text.map(|text| compiler.expression(&section.key(name), text, Scope::User)).transpose()
    };
    let given = [read("every")?, read("at")?, read("interval")?];
    (compiler.open, compiler.part) = (open, part);
    let time = compiler.graph.node(Node::Input(0));
    let (name, interval) = match given {
        [Some(every), at, None] => {
            if !compiler.graph.value(every).is_some_and(|every| every >= step * (1.0 - 1e-9)) {
                return Err(section
                    .error("every", "`every` must be a number of seconds, at least one `step`"));
            }
            let at = at.unwrap_or(compiler.graph.constant(0.0));
            ("at", compiler.formula("floor((t - a) / b)", &[("t", time), ("a", at), ("b", every)])?)
        }
        [None, None, Some(interval)] => ("interval", interval),
        _ => {
            return Err(
                motion.error("reset", "`reset` needs `states`, and either `every` or `interval`")
            );
        }
    };
    if compiler.graph.varies[interval] || !compiler.fields_of(&[interval]).is_empty() {
        return Err(section
            .error(name, format!("`{name}` may depend only on `t`, tables and known parameters")));
    }
    // The middle of a step is safe from rounding.
    let [before, after] = [0.5, -0.5].map(|half| {
        let then = compiler.graph.with(Subtract, time, (steps_ago + half) * step);
        compiler.graph.substitute(interval.max(time) + 1, &[(time, then)])[interval]
    });
    compiler.formula("abs(a - b) > 0", &[("a", before), ("b", after)])
}

/// Zeroes the states at the start of a step that begins an interval, and returns whether this one does.
pub(super) fn begin_step(compiler: &mut Compiler) -> Result<Option<Id>> {
    let motion = compiler.definition.section("motion");
    if !motion.has("reset") {
        return Ok(None);
    }
    let (states, begins) = (states(compiler)?, is_boundary(compiler, 1.0)?);
    if states.is_empty() {
        return Err(motion.error("reset", "`reset` needs `states`, as in `states = [\"cases\"]`"));
    }
    let zero = compiler.graph.constant(0.0);
    for index in states {
        compiler.values[index] =
            compiler.values[index].map(|old| compiler.graph.apply(Select, [begins, zero, old]));
    }
    Ok(Some(begins))
}

/// For a sensor that sees such a state: whether a reading comes as an interval ends, as it has to.
pub(super) fn is_due(compiler: &mut Compiler, sees: &[usize]) -> Result<Option<Id>> {
    let Some(state) = states(compiler)?.into_iter().find(|state| sees.contains(state)) else {
        return Ok(None);
    };
    let (holds, time) = (is_boundary(compiler, 0.0)?, compiler.graph.node(Node::Input(0)));
    let message = format!(
        "`{}` is read at {{}} s, in the middle of an interval; set `at` to the time of any reading, and `every` to their spacing",
        compiler.components[state].name()
    );
    let key = "motion.reset".into();
    compiler.requirements.push(Requirement {
        key,
        span: None,
        holds,
        message,
        shown: [time].into(),
    });
    Ok(Some(holds))
}
