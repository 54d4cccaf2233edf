//! Turns a graph into a list of operations on columns, and runs it on a block.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use motes_core::math::angles::sines_and_cosines;
use motes_core::math::lanes::{BLOCK, Column, Draws, lanes, vectorised};
use motes_core::model::{Description, Numbers, Scratch};

use super::fusion::{as_scatter, fuse, uses};
use super::graph::{FIRST_COMPOSED, Graph, Id, Node};
use super::operation::{Operand, Operation, scatter};
use super::{Lookup, staged};

#[derive(Clone, Copy, Debug)]
enum Place {
    Scalar(usize),
    State(usize),
    Next(usize),
    Register(usize),
}

#[derive(Clone, Copy, Debug)]
enum Instruction {
    Widen { draw: usize },
    Scatter { draw: usize, operands: [Place; 2] },
    Apply(Operation, [Place; 3]),
    SinCos { angle: Place, cosine: usize },
}

/// What a program reads.
#[derive(Clone, Copy, Default)]
pub(super) struct Arguments<'a> {
    pub(super) clock: [f64; 3],
    pub(super) fields: &'a [f64],
    /// These follow the fields as inputs.
    pub(super) doubts: &'a [f64],
    pub(super) composed: &'a [f64],
    pub(super) shared: &'a [f64],
    pub(super) states: &'a [Column],
    pub(super) next: &'a [Column],
    pub(super) noise: &'a [Draws],
}

impl<'a> From<Numbers<'a>> for Arguments<'a> {
    fn from(Numbers { clock, values, doubts, composed, .. }: Numbers<'a>) -> Self {
        Self { clock, fields: values, doubts, composed, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    /// The nodes that all particles share, with operands renumbered. They are worked out once a step.
    prelude: Vec<Node>,
    /// Where this program keeps them in a scratch, after a flag that says that it has.
    offset: usize,
    /// Each with the register that it writes.
    body: Vec<(Instruction, usize)>,
    /// For each instruction, the output that it may write in place of a register that nothing reads.
    sinks: Vec<Option<usize>>,
    outputs: Vec<Place>,
    /// Whether an instruction writes each output in that way.
    has_sink: Vec<bool>,
    tables: Vec<Arc<Lookup>>,
    interpreter: Interpreter,
}

/// Behind a pointer, so that firmware with a model in Rust does not link the operations.
#[derive(Clone, Copy, Debug)]
struct Interpreter(fn(&Program, &Arguments, &mut Scratch, &mut [Column]));

impl Default for Interpreter {
    fn default() -> Self {
        Self(Program::interpret)
    }
}

/// The results of a run.
pub(super) struct Outputs<'a> {
    places: &'a [Place],
    banks: Banks<'a>,
}

impl<'a> Outputs<'a> {
    pub(super) fn get(&self, index: usize) -> Operand<'a> {
        self.banks.fetch(self.places[index])
    }
}

#[derive(Clone, Copy)]
struct Banks<'a> {
    scalars: &'a [f64],
    states: &'a [Column],
    next: &'a [Column],
    /// The registers on either side of the one being written.
    registers: [&'a [Column]; 2],
}

impl<'a> Banks<'a> {
    #[inline(always)]
    fn fetch(&self, place: Place) -> Operand<'a> {
        let [before, after] = self.registers;
        match place {
            Place::Scalar(index) => Operand::Scalar(self.scalars[index]),
            Place::State(index) => Operand::Column(&self.states[index]),
            Place::Next(index) => Operand::Column(&self.next[index]),
            Place::Register(index) => Operand::Column(
                before.get(index).unwrap_or_else(|| &after[index - before.len() - 1]),
            ),
        }
    }
}

impl Program {
    /// Also makes room for it in the scratch that `description` describes.
    pub(super) fn new(graph: &Graph, outputs: &[Id], description: &mut Description) -> Self {
        let graph = &fuse(graph, outputs);
        let needed = graph.needed(outputs, |_| false);
        let order: Vec<Id> = (0..needed.len()).filter(|&id| needed[id]).collect();
        let mut last_use = vec![0; needed.len()];
        for &id in &order {
            graph.operands(id).iter().for_each(|&operand| last_use[operand] = id);
        }
        outputs.iter().for_each(|&id| last_use[id] = usize::MAX);
        let mut reads = uses(graph, outputs);
        order
            .iter()
            .filter_map(|&id| as_scatter(graph, id))
            .for_each(|(draw, ..)| reads[draw] -= 1);
        let mut program =
            Self { offset: description.scalars, tables: graph.tables.clone(), ..Self::default() };
        let (mut places, mut free, mut registers) = (vec![None; needed.len()], Vec::new(), 0);
        for (position, &id) in order.iter().enumerate() {
            let mut take = || free.pop().unwrap_or_else(|| (registers, registers += 1).0);
            let place_of =
                |places: &[Option<Place>], id: Id| places[id].unwrap_or(Place::Scalar(0));
            match graph.nodes[id] {
                _ if places[id].is_some() || reads[id] == 0 => {}
                Node::State(index) => places[id] = Some(Place::State(index)),
                Node::Next(index) => places[id] = Some(Place::Next(index)),
                mut node if !graph.varies[id] => {
                    if let Node::Apply(_, operands) = &mut node {
                        *operands = operands.map(|operand| {
                            if let Some(Place::Scalar(slot)) = places[operand] { slot } else { 0 }
                        });
                    }
                    places[id] = Some(Place::Scalar(program.prelude.len()));
                    program.prelude.push(node);
                }
                _ if let Some((_, draw, operands)) = as_scatter(graph, id) => {
                    let (operands, register) =
                        (operands.map(|operand| place_of(&places, operand)), take());
                    places[id] = Some(Place::Register(register));
                    program.body.push((Instruction::Scatter { draw, operands }, register));
                }
                Node::Apply(operation, operands) => {
                    let twin = match operation {
                        Operation::Sin => Some(Node::Apply(Operation::Cos, operands)),
                        Operation::Cos => Some(Node::Apply(Operation::Sin, operands)),
                        _ => None,
                    };
                    let twin = twin.and_then(|twin| {
                        order[position..].iter().find(|&&other| graph.nodes[other] == twin)
                    });
                    let (operands, register) =
                        (operands.map(|operand| place_of(&places, operand)), take());
                    places[id] = Some(Place::Register(register));
                    program.body.push(if let Some(&twin) = twin {
                        let other = take();
                        places[twin] = Some(Place::Register(other));
                        let (sine, cosine) = if operation == Operation::Sin {
                            (register, other)
                        } else {
                            (other, register)
                        };
                        (Instruction::SinCos { angle: operands[0], cosine }, sine)
                    } else {
                        (Instruction::Apply(operation, operands), register)
                    });
                }
                Node::Draw(draw) => {
                    let register = take();
                    places[id] = Some(Place::Register(register));
                    program.body.push((Instruction::Widen { draw }, register));
                }
                Node::Constant(_) | Node::Input(_) | Node::Shared(_) | Node::Symbol(_) => {}
            }
            if let Some((instruction, _)) = program.body.get(program.sinks.len()) {
                let is_final = reads[id] == 1 && !matches!(instruction, Instruction::SinCos { .. });
                program.sinks.push(outputs.iter().position(|&output| is_final && output == id));
            }
            // Freed only now, so that no instruction writes a register that it reads.
            for &operand in graph.operands(id) {
                if let Some(Place::Register(register)) =
                    places[operand].filter(|_| last_use[operand] == id)
                    && !free.contains(&register)
                {
                    free.push(register);
                }
            }
        }
        program.outputs = outputs.iter().filter_map(|&id| places[id]).collect();
        program.has_sink =
            (0..outputs.len()).map(|output| program.sinks.contains(&Some(output))).collect();
        description.scalars += 1 + program.prelude.len();
        // Two more are room for operations in stages.
        description.registers = description.registers.max(registers + 2);
        program
    }

    #[inline(always)]
    pub(super) fn input(arguments: &Arguments, index: usize) -> f64 {
        if let Some(index) = index.checked_sub(FIRST_COMPOSED) {
            return arguments.composed.get(index).copied().unwrap_or(0.0);
        }
        arguments
            .clock
            .get(index)
            .or_else(|| arguments.fields.get(index - 3))
            .or_else(|| arguments.doubts.get(index - 3 - arguments.fields.len()))
            .copied()
            .unwrap_or(f64::NAN)
    }

    fn run_prelude(&self, arguments: &Arguments, scalars: &mut [f64]) {
        for (slot, &node) in self.prelude.iter().enumerate() {
            scalars[slot] = match node {
                Node::Constant(bits) => f64::from_bits(bits),
                Node::Input(index) => Self::input(arguments, index),
                Node::Shared(index) => arguments.shared[index],
                Node::Apply(operation, [a, b, c]) => {
                    operation.apply([scalars[a], scalars[b], scalars[c]], &self.tables)
                }
                _ => f64::NAN,
            };
        }
    }

    /// The outputs of a short program that reads no particle.
    pub(super) fn run_shared<const N: usize>(&self, arguments: &Arguments) -> Option<[f64; N]> {
        let (mut scalars, mut results) = ([0.0; 64], [0.0; N]);
        self.run_prelude(arguments, scalars.get_mut(..self.prelude.len())?);
        for (result, place) in results.iter_mut().zip(&self.outputs) {
            let Place::Scalar(slot) = place else { return None };
            *result = scalars[*slot];
        }
        Some(results)
    }

    pub(super) fn run<'a>(
        &'a self,
        arguments: &Arguments<'a>,
        scratch: &'a mut Scratch,
    ) -> Outputs<'a> {
        self.run_with_sinks(arguments, scratch, &mut [])
    }

    /// Leaves output `k` in column `k`. Those that have no column can be read from what it returns.
    pub(super) fn run_into<'a>(
        &'a self,
        arguments: &Arguments<'a>,
        scratch: &'a mut Scratch,
        out: &mut [Column],
    ) -> Outputs<'a> {
        let len = scratch.len;
        // An instruction also writes the spare lanes of a short block, which are the caller's.
        let is_full = len == BLOCK;
        let outputs = self.run_with_sinks(arguments, scratch, if is_full { out } else { &mut [] });
        vectorised!(
            for (index, (out, &has_sink)) in out.iter_mut().zip(&self.has_sink).enumerate() {
                if !(is_full && has_sink) {
                    outputs.get(index).copy_to(out, len);
                }
            }
        );
        outputs
    }

    fn run_with_sinks<'a>(
        &'a self,
        arguments: &Arguments<'a>,
        scratch: &'a mut Scratch,
        sinks: &mut [Column],
    ) -> Outputs<'a> {
        self.interpreter.0(self, arguments, scratch, sinks);
        let (scalars, registers) =
            (&scratch.scalars[self.offset + 1..], [&scratch.registers[..], &[]]);
        Outputs {
            places: &self.outputs,
            banks: Banks { scalars, states: arguments.states, next: arguments.next, registers },
        }
    }

    fn interpret(&self, arguments: &Arguments, scratch: &mut Scratch, sinks: &mut [Column]) {
        let (ready, scalars) =
            scratch.scalars[self.offset..][..=self.prelude.len()].split_at_mut(1);
        let unchanged = |(node, value): (&Node, &f64)| match *node {
            Node::Input(index) => Self::input(arguments, index).to_bits() == value.to_bits(),
            Node::Shared(index) => arguments.shared[index].to_bits() == value.to_bits(),
            _ => true,
        };
        if ready[0] == 0.0 || !self.prelude.iter().zip(&*scalars).all(unchanged) {
            self.run_prelude(arguments, scalars);
            ready[0] = 1.0;
        }
        let shared = Banks {
            scalars,
            states: arguments.states,
            next: arguments.next,
            registers: [&[], &[]],
        };
        // Whole vectors only: the spare lanes are computed and ignored.
        let (len, registers) = (scratch.len.next_multiple_of(8), &mut scratch.registers[..]);
        let (used, Some((registers, room))) = (scratch.len, registers.split_last_chunk_mut())
        else {
            return;
        };
        vectorised!(with simd => for (&(instruction, register), sink) in self.body.iter().zip(&self.sinks) {
            if let Instruction::SinCos { angle, cosine } = instruction {
                let (angles, outputs) = match angle {
                    Place::Register(own) => match registers.get_disjoint_mut([own, register, cosine]) {
                        Ok([angles, sines, cosines]) => (Operand::Column(angles), Ok([sines, cosines])),
                        Err(_) => continue,
                    },
                    _ => (shared.fetch(angle), registers.get_disjoint_mut([register, cosine])),
                };
                if let (Operand::Column(angles), Ok([sines, cosines])) = (angles, outputs) {
                    sines_and_cosines(simd, angles, sines, cosines, &mut room[0], used);
                }
                continue;
            }
            let sink = sink.and_then(|output| sinks.get_mut(output));
            execute(instruction, (register, sink), &shared, (arguments.noise, &self.tables), (registers, room), len);
        });
    }
}

#[inline(always)]
fn execute(
    instruction: Instruction,
    (register, sink): (usize, Option<&mut Column>),
    shared: &Banks,
    (noise, tables): (&[Draws], &[Arc<Lookup>]),
    (registers, room): (&mut [Column], &mut [Column; 2]),
    len: usize,
) {
    let (before, rest) = registers.split_at_mut(register);
    let Some((out, after)) = rest.split_first_mut() else { return };
    let (out, banks) = (sink.unwrap_or(out), Banks { registers: [before, after], ..*shared });
    match instruction {
        Instruction::Widen { draw } => {
            let draws = &noise[draw];
            for lane in lanes(len) {
                out[lane] = draws[lane].into();
            }
        }
        Instruction::Scatter { draw, operands: [scale, centre] } => {
            scatter(&noise[draw], [banks.fetch(scale), banks.fetch(centre)], out, len)
        }
        Instruction::Apply(operation, [a, b, c]) => {
            let operands = [banks.fetch(a), banks.fetch(b), banks.fetch(c)];
            if !staged::apply(operation, operands, out, room, len) {
                operation.apply_to_columns(operands, tables, out, len);
            }
        }
        Instruction::SinCos { .. } => {}
    }
}
