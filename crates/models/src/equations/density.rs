//! Derives a transition's density, where each state is a shift and scaling of one new draw.

use alloc::vec::Vec;

use motes_core::model::Kind;

use super::compiler::{Compiler, Variate};
use super::graph::{Graph, Id, Node};
use super::library::{Family, distribution};
use super::operation::Operation::*;

/// Writes `output` as `offset + slope * draw`, if it has that form.
fn affine(graph: &mut Graph, output: Id, draw: Id) -> Option<(Id, Id)> {
    let (zero, one, needed) =
        (graph.constant(0.0), graph.constant(1.0), graph.needed(&[output], |id| id == draw));
    let mut forms: Vec<(Id, Id)> = (0..=output).map(|id| (id, zero)).collect();
    *forms.get_mut(draw)? = (zero, one);
    for id in (draw + 1..=output).filter(|&id| needed[id]) {
        let Node::Apply(operation, operands) = graph.nodes[id] else { continue };
        let [a, b, c] = operands.map(|operand| forms[operand]);
        forms[id] = match operation {
            _ if [a, b, c].iter().all(|form| form.1 == zero) => continue,
            Add | Subtract => {
                (graph.binary(operation, a.0, b.0), graph.binary(operation, a.1, b.1))
            }
            Multiply | Divide if b.1 == zero => {
                (graph.binary(operation, a.0, b.0), graph.binary(operation, a.1, b.0))
            }
            Multiply if a.1 == zero => {
                (graph.binary(Multiply, a.0, b.0), graph.binary(Multiply, a.0, b.1))
            }
            _ => return None,
        };
    }
    Some(forms[output]).filter(|form| form.1 != zero)
}

/// The log-density of `Next` given `State`. The draws are solved for one at a time.
pub(super) fn derive(compiler: &mut Compiler) -> Option<Id> {
    if compiler.components.iter().any(|own| own.kind() == Kind::Rotation) {
        return None;
    }
    let (variates, count) = (compiler.variates.clone(), compiler.graph.nodes.len());
    let mut waiting: Vec<_> = compiler.state().into_iter().enumerate().collect();
    let (mut solved, mut terms): (Vec<(Id, Id)>, _) = (Vec::new(), Vec::new());
    while !waiting.is_empty() {
        let is_solved = |id: Id| solved.iter().any(|pair| pair.0 == id);
        let only_draw = |output: Id| {
            let needed = compiler.graph.needed(&[output], is_solved);
            let open: Vec<_> = variates
                .iter()
                .filter(|variate| needed[variate.value] && !is_solved(variate.value))
                .collect();
            (open.len() == 1).then(|| open[0])
        };
        let (position, variate) = waiting
            .iter()
            .enumerate()
            .find_map(|(position, state)| Some((position, only_draw(state.1)?)))?;
        let (component, output) = waiting.remove(position);
        let known = compiler.graph.substitute(count, &solved);
        let (offset, slope) = affine(&mut compiler.graph, known[output], known[variate.value])?;
        let next = compiler.graph.node(Node::Next(component));
        let mut variate = Variate {
            arguments: variate.arguments.iter().map(|&id| known[id]).collect(),
            ..variate.clone()
        };
        let bindings = [("next", next), ("offset", offset), ("slope", slope)];
        let original = variate.value;
        let (value, term) = if compiler.components[component].kind() == Kind::Angle {
            (variate.distribution.family == Family::Normal).then_some(())?;
            let value = compiler
                .about(&variate, "a + wrap(next - offset - slope * a) / slope", &bindings)
                .ok()?;
            (
                value,
                compiler
                    .about(
                        &variate,
                        "_wrapped(next - offset - slope * a, abs(slope) * b)",
                        &bindings,
                    )
                    .ok()?,
            )
        } else {
            variate.value = compiler.formula("(next - offset) / slope", &bindings).ok()?;
            if variate.distribution.discrete {
                // Undoing a shift and scaling leaves a count slightly off its whole number.
                let whole = "if(abs(v - round(v)) < 1e-6, round(v), v)";
                variate.value = compiler.about(&variate, whole, &[]).ok()?;
            }
            if variate.distribution.angular {
                variate.distribution = distribution("normal")?;
            }
            let density = compiler.density(&variate).ok()?;
            let stretch = compiler
                .formula(
                    if variate.distribution.discrete { "0" } else { "ln(abs(slope))" },
                    &bindings,
                )
                .ok()?;
            (variate.value, compiler.graph.binary(Subtract, density, stretch))
        };
        solved.push((original, value));
        terms.push(term);
    }
    Some(compiler.total(&terms))
}
