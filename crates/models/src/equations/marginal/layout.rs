//! Which entries of the covariance a particle has to carry, and the programs that write them.

use alloc::vec;
use alloc::vec::Vec;

use motes_core::math::lanes::{BLOCK, Column};
use motes_core::model::{Carried, Description, Scratch, Slot};

use super::algebra::Joint;
use crate::equations::graph::{Graph, Id, Node};
use crate::equations::program::{Arguments, Program};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Need {
    Zero,
    Shared,
    Own,
}

pub(super) struct Layout {
    pub(super) linear: Vec<usize>,
    /// The components, and any columns of a map.
    pub(super) leading: usize,
    /// For the lower triangle, row by row.
    needs: Vec<Need>,
}

/// What a stage makes of a particle.
pub(super) struct Written {
    pub(super) graph: Graph,
    pub(super) leading: Vec<Id>,
    /// Only its covariance counts, and only that of the first variables.
    pub(super) joint: Joint,
    pub(super) draws: usize,
}

impl Layout {
    /// It starts with no covariance at all.
    pub(super) fn new(linear: Vec<usize>, leading: usize) -> Self {
        Self { needs: vec![Need::Zero; linear.len() * (linear.len() + 1) / 2], linear, leading }
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..self.linear.len()).flat_map(|row| (0..=row).map(move |column| (row, column)))
    }

    /// Each entry that is kept, by its row and column among the marginalised components.
    fn slots(&self) -> Vec<(usize, usize, Slot)> {
        let with = |need: Need| {
            self.pairs().zip(&self.needs).filter(move |pair| *pair.1 == need).map(|pair| pair.0)
        };
        let own = with(Need::Own)
            .zip(self.leading..)
            .map(|((row, column), place)| (row, column, Slot::Column(place)));
        own.chain(
            with(Need::Shared)
                .zip(0..)
                .map(|((row, column), place)| (row, column, Slot::Shared(place))),
        )
        .collect()
    }

    pub(super) fn own_entries(&self) -> usize {
        self.needs.iter().filter(|need| **need == Need::Own).count()
    }

    pub(super) fn has_variance(&self, row: usize) -> bool {
        self.needs[row * (row + 3) / 2] != Need::Zero
    }

    /// A particle as it stands, in a graph.
    pub(super) fn read(&self, graph: &mut Graph) -> (Vec<Id>, Joint) {
        let leading: Vec<_> =
            (0..self.leading).map(|column| graph.node(Node::State(column))).collect();
        let mut covariance = vec![vec![graph.constant(0.0); self.linear.len()]; self.linear.len()];
        for (row, column, slot) in self.slots() {
            let entry = graph.node(match slot {
                Slot::Column(place) => Node::State(place),
                Slot::Shared(place) => Node::Shared(place),
            });
            (covariance[row][column], covariance[column][row]) = (entry, entry);
        }
        let mean = self.linear.iter().map(|&component| leading[component]).collect();
        (leading, Joint { mean, covariance })
    }

    /// Makes room for what a stage writes, and returns whether any was lacking.
    pub(super) fn admit(&mut self, written: &Written) -> bool {
        let mut has_grown = false;
        for ((row, column), need) in self.pairs().zip(&mut self.needs) {
            let entry = written.joint.covariance[row][column];
            let wanted = match () {
                () if written.graph.varies[entry] => Need::Own,
                () if written.graph.value(entry) == Some(0.0) => Need::Zero,
                () => Need::Shared,
            };
            if wanted > *need {
                (*need, has_grown) = (wanted, true);
            }
        }
        has_grown
    }

    pub(super) fn carried(&self, dimension: usize) -> Carried {
        let entries: Vec<_> = self
            .slots()
            .into_iter()
            .map(|(row, column, slot)| (self.linear[row], self.linear[column], slot))
            .collect();
        let shared_columns = (entries.len() - self.own_entries()).div_ceil(BLOCK);
        let columns = self.leading - dimension + self.own_entries() + shared_columns;
        Carried { components: self.linear.clone(), entries, columns, shared_columns }
    }

    pub(super) fn compile(&self, written: &Written, description: &mut Description) -> Writer {
        let entries =
            self.slots().into_iter().map(|(row, column, _)| written.joint.covariance[row][column]);
        let outputs: Vec<_> = written.leading.iter().copied().chain(entries).collect();
        let columns = self.leading + self.own_entries();
        Writer {
            program: Program::new(&written.graph, &outputs, description),
            columns,
            shared: outputs.len() - columns,
        }
    }
}

/// A program that writes whole particles.
#[derive(Debug, Default)]
pub(super) struct Writer {
    program: Program,
    columns: usize,
    shared: usize,
}

impl Writer {
    pub(super) fn run(&self, arguments: &Arguments, out: &mut [Column], scratch: &mut Scratch) {
        let (own, shared) = out.split_at_mut(self.columns);
        let outputs = self.program.run_into(arguments, scratch, own);
        let (entries, rest) = shared.as_flattened_mut().split_at_mut(self.shared);
        entries
            .iter_mut()
            .zip(self.columns..)
            .for_each(|(entry, output)| *entry = outputs.get(output).first());
        rest.fill(0.0);
    }
}

/// Hands out the draws of a stage, in order.
pub(super) fn normals(count: &mut usize) -> impl FnMut(&mut Graph) -> Id {
    move |graph| {
        *count += 1;
        graph.node(Node::Draw(*count - 1))
    }
}

impl Layout {
    /// Finishes a stage whose outputs have these values at the mean, and these slopes.
    pub(super) fn advance(
        &self,
        mut graph: Graph,
        values: &[Id],
        slopes: &[Vec<Id>],
        driven: &[usize],
        mut draws: usize,
    ) -> Written {
        let (mut leading, before) = self.read(&mut graph);
        let rows = || driven.iter().chain(&self.linear);
        let slopes: Vec<_> = rows().map(|&row| slopes[row].clone()).collect();
        let mut joint =
            before.mapped(&mut graph, rows().map(|&row| values[row]).collect(), &slopes);
        joint.draw(&mut graph, &(0..driven.len()).collect::<Vec<_>>(), &mut normals(&mut draws));
        leading[..values.len()].copy_from_slice(values);
        rows().zip(&joint.mean).for_each(|(&row, &mean)| leading[row] = mean);
        Written { graph, leading, joint: joint.after(driven.len()), draws }
    }

    /// A program that draws a plain state from each particle, and the normals that it takes.
    pub(super) fn sampler(
        &self,
        dimension: usize,
        description: &mut Description,
    ) -> (Program, usize) {
        let (mut graph, mut draws) = (Graph::default(), 0);
        let (mut leading, mut joint) = self.read(&mut graph);
        joint.draw(
            &mut graph,
            &(0..self.linear.len()).collect::<Vec<_>>(),
            &mut normals(&mut draws),
        );
        self.linear.iter().zip(&joint.mean).for_each(|(&row, &value)| leading[row] = value);
        (Program::new(&graph, &leading[..dimension], description), draws)
    }
}
