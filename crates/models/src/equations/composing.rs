//! Decides whether the steps of a wheeled motion can be composed, and compiles what that needs of each.

use alloc::vec::Vec;

use motes_core::model::Description;

use super::graph::{FIRST_COMPOSED, Graph, Id, Node};
use super::program::Program;
use super::start::Start;

/// The program for a step's [`Leg`](motes_core::model::Leg). `value` finds a name of the catalogue's equations, and `next` is the state after the step.
///
/// None if a setting goes by the time, by a column or by the pose, since that would change between the steps.
pub(super) fn leg(
    graph: &Graph,
    value: &dyn Fn(&str) -> Option<Id>,
    next: &[Id],
    start: &Start,
    description: &mut Description,
) -> Option<Program> {
    let values = |names: &[&str]| names.iter().map(|name| value(name)).collect::<Option<Vec<_>>>();
    let replaced = values(&["ahead", "aside", "turned", "travelled", "turning"])?;
    let reads = |outputs: &[Id], is_barred: &dyn Fn(Node) -> bool| {
        let needed = graph.needed(outputs, |id| replaced.contains(&id));
        graph.nodes.iter().zip(needed).any(|(&node, needed)| needed && is_barred(node))
    };
    let pose = ["x", "y", "heading"].map(|name| description.index(name));
    let is_timed = |node| matches!(node, Node::Input(0 | 2..FIRST_COMPOSED));
    let is_placed = |node| matches!(node, Node::State(index) if pose.contains(&Some(index)));
    if replaced.iter().any(|&id| graph.varies[id])
        || reads(next, &is_timed)
        || reads(&values(&["turn", "forward", "sideways"])?, &is_placed)
    {
        return None;
    }

    // An unknown scale or bias of the turn hardly bends one short arc, so the middle of its prior serves for that.
    let middle = start.stage.graph.evaluate(|_| 0.0);
    let mut graph = graph.clone();
    let mut usual = Vec::new();
    for (index, &first) in start.stage.outputs.iter().enumerate() {
        usual.push((graph.node(Node::State(index)), graph.constant(middle[first])));
    }
    usual.push((graph.node(Node::Input(FIRST_COMPOSED)), graph.constant(0.0)));
    let plain = graph.substitute(graph.nodes.len(), &usual);
    let outputs = values(&["ahead", "aside", "turned", "usual_turn", "travelled"])?;
    Some(Program::new(
        &graph,
        &outputs.iter().map(|&id| plain[id]).collect::<Vec<_>>(),
        description,
    ))
}
