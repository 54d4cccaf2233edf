//! The recent past that rejuvenation may revise.
//!
//! Each particle keeps an anchor, its state a few transitions ago, and the noise of the transitions
//! since. Replaying that noise from the anchor gives its present state and its likelihood.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::cloud::Cloud;
use crate::error::Result;
use crate::math::columns::{Columns, reusable};
use crate::math::gather::gather;
use crate::math::lanes::{BLOCK, Column, Draws, lanes, vectorised};
use crate::model::{Description, Evidence, Model, Scratch, Step, wrap_angles};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Entry {
    /// The draw of the initial state, which stands in for a transition.
    Start {
        slot: usize,
    },
    Move {
        slot: usize,
        dt: f64,
        time: f64,
        share: f64,
    },
    /// `power` is under 1 partway through a tempered update.
    Read {
        slot: usize,
        time: f64,
        power: f64,
    },
}

reusable! {
    pub(super) struct Window<Input, Observation> {
        /// Oldest first. The first is never a reading.
        pub(super) entries: Vec<Option<Entry>>,
        /// Rings, with one slot to spare for a transition that may yet fail.
        inputs: Vec<Option<Input>>,
        observations: Vec<Option<Observation>>,
        next_move: usize,
        next_read: usize,
        pub(super) draws: usize,
        pub(super) anchor: Columns<f64>,
        pub(super) noise: Columns<f32>,
    }
}

/// A window without its noise, which a move is free to change meanwhile.
pub(super) struct Script<'a, M: Model> {
    pub(super) model: &'a M,
    pub(super) description: &'a Description,
    entries: &'a [Option<Entry>],
    inputs: &'a [Option<M::Input>],
    observations: &'a [Option<M::Observation>],
    pub(super) draws: usize,
    anchor: &'a [Column],
}

/// Overwrites a slot, reusing its storage.
pub(crate) fn store<T: Clone>(slot: &mut Option<T>, value: &T) {
    match slot {
        Some(held) => held.clone_from(value),
        None => *slot = Some(value.clone()),
    }
}

impl<I: Clone, O: Clone> Window<I, O> {
    pub(super) fn new(
        model: &Description,
        length: usize,
        particles: usize,
        blanks: (Option<I>, Option<O>),
    ) -> Result<Self> {
        let (blocks, moves, reads) = if length == 0 {
            (0, 0, 0)
        } else {
            (particles.div_ceil(BLOCK), length + 1, 4 * length + 12)
        };
        let draws = model.draws.max(model.start_draws);
        Ok(Self {
            entries: alloc::vec![None; moves + reads],
            inputs: alloc::vec![blanks.0; moves],
            observations: alloc::vec![blanks.1; reads],
            next_move: 0,
            next_read: 0,
            draws,
            anchor: Columns::new(blocks * model.dimension())?,
            noise: Columns::new(blocks * moves * draws)?,
        })
    }

    pub(super) fn same_shape(&self, other: &Self) -> bool {
        let shape = |w: &Self| {
            (
                w.entries.len(),
                w.inputs.len(),
                w.observations.len(),
                w.draws,
                w.anchor.len(),
                w.noise.len(),
            )
        };
        shape(self) == shape(other)
    }

    pub(super) fn is_used(&self) -> bool {
        !self.inputs.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.first().is_none_or(Option::is_none)
    }

    /// Noise columns for each block.
    pub(super) fn stride(&self) -> usize {
        self.inputs.len() * self.draws
    }

    /// The first column of the slot that the next transition writes.
    pub(super) fn free_column(&self) -> usize {
        self.next_move * self.draws
    }

    /// Call when states change other than by a transition.
    pub(super) fn clear(&mut self) {
        self.entries.fill(None);
    }

    fn push(&mut self, entry: Entry) {
        if let Some(free) = self.entries.iter_mut().find(|entry| entry.is_none()) {
            *free = Some(entry);
        }
    }

    fn reads(&self) -> usize {
        self.entries.iter().filter(|entry| matches!(entry, Some(Entry::Read { .. }))).count()
    }

    /// Whether the oldest transition has to go before another entry of this sort comes.
    pub(super) fn is_full(&self, for_move: bool) -> bool {
        let moves = self.entries.iter().flatten().count() - self.reads();
        if for_move {
            moves + 1 >= self.inputs.len()
        } else {
            self.reads() >= self.observations.len()
        }
    }

    pub(super) fn length(&self) -> usize {
        self.inputs.len().saturating_sub(1)
    }

    /// Takes the noise in the free slot as that of a transition, or with no step as the start.
    pub(super) fn push_move(&mut self, step: Option<&Step<I>>) {
        let slot = self.next_move;
        self.next_move = (slot + 1) % self.inputs.len();
        let Some(step) = step else { return self.push(Entry::Start { slot }) };
        store(&mut self.inputs[slot], step.input);
        self.push(Entry::Move { slot, dt: step.dt, time: step.time, share: step.share });
    }

    pub(super) fn push_read(&mut self, evidence: &Evidence<O>) {
        if !self.is_empty() {
            let slot = self.next_read;
            self.next_read = (slot + 1) % self.observations.len();
            store(&mut self.observations[slot], evidence.observation);
            self.push(Entry::Read { slot, time: evidence.time, power: 1.0 });
        }
    }

    pub(super) fn set_last_power(&mut self, value: f64) {
        if let Some(Entry::Read { power, .. }) = self.entries.iter_mut().flatten().last() {
            *power = value;
        }
    }

    pub(super) fn anchor_at(&mut self, cloud: &Cloud, dimension: usize) {
        self.clear();
        for (block, anchor) in
            self.anchor.chunks_exact_mut(dimension).take(cloud.blocks()).enumerate()
        {
            anchor.copy_from_slice(cloud.states(block));
        }
    }

    /// Gives each child its ancestor's past. The free slot is kept if it is already the child's own.
    pub(super) fn follow(
        &mut self,
        ancestors: &[u32],
        dimension: usize,
        spare: &mut (Columns<f64>, Columns<f32>),
    ) {
        let (stride, free) = (self.stride(), self.free_column());
        for (block, chosen) in ancestors.chunks(BLOCK).enumerate() {
            gather(&self.anchor, dimension, chosen, &mut spare.0[block * dimension..][..dimension]);
            let noise = &mut spare.1[block * stride..][..stride];
            gather(&self.noise, stride, chosen, &mut noise[..free]);
            noise[free..][..self.draws]
                .copy_from_slice(&self.noise[block * stride + free..][..self.draws]);
            gather(
                &self.noise[free + self.draws..],
                stride,
                chosen,
                &mut noise[free + self.draws..],
            );
        }
        core::mem::swap(&mut self.anchor, &mut spare.0);
        core::mem::swap(&mut self.noise, &mut spare.1);
    }

    pub(super) fn script<'a, M>(
        &'a mut self,
        model: &'a M,
        description: &'a Description,
    ) -> (Script<'a, M>, &'a mut [Draws])
    where
        M: Model<Input = I, Observation = O>,
    {
        let Self { entries, inputs, observations, draws, anchor, noise, .. } = self;
        (Script { model, description, entries, inputs, observations, draws: *draws, anchor }, noise)
    }

    /// Moves the anchor past the oldest transition, and forgets the readings that depend on it alone.
    pub(super) fn evict<M>(
        &mut self,
        model: &M,
        description: &Description,
        particles: usize,
        worker: &mut super::workers::Worker,
    ) where
        M: Model<Input = I, Observation = O>,
    {
        let (Some(Some(oldest)), dimension, stride) =
            (self.entries.first().copied(), description.dimension(), self.stride())
        else {
            return;
        };
        for block in 0..particles.div_ceil(BLOCK) {
            worker.scratch.len = (particles - block * BLOCK).min(BLOCK);
            let (script, noise) = self.script(model, description);
            script.apply(
                oldest,
                script.anchor(block),
                &noise[block * stride..],
                &mut worker.states[0],
                &mut worker.scratch,
            );
            self.anchor[block * dimension..][..dimension].copy_from_slice(&worker.states[0]);
        }
        let gone = 1 + self.entries[1..]
            .iter()
            .take_while(|entry| matches!(entry, Some(Entry::Read { .. })))
            .count();
        self.entries[..gone].fill(None);
        self.entries.rotate_left(gone);
    }
}

impl<M: Model> Script<'_, M> {
    pub(super) fn anchor(&self, block: usize) -> &[Column] {
        &self.anchor[block * self.description.dimension()..][..self.description.dimension()]
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry> {
        self.entries.iter().flatten().copied()
    }

    /// The noise columns that an entry uses.
    pub(super) fn columns(&self, entry: Entry) -> core::ops::Range<usize> {
        match entry {
            Entry::Start { slot } => {
                slot * self.draws..slot * self.draws + self.description.start_draws
            }
            Entry::Move { slot, .. } => {
                slot * self.draws..slot * self.draws + self.description.draws
            }
            Entry::Read { .. } => 0..0,
        }
    }

    pub(super) fn step(&self, entry: Entry) -> Option<Step<'_, M::Input>> {
        let Entry::Move { slot, dt, time, share } = entry else { return None };
        Some(Step { dt, time, share, input: self.inputs[slot].as_ref()? })
    }

    fn apply(
        &self,
        entry: Entry,
        from: &[Column],
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        let noise = &noise[self.columns(entry)];
        match self.step(entry) {
            Some(step) => self.model.transition_block(from, &step, noise, out, scratch),
            None => self.model.initial_block(noise, out, scratch),
        }
        wrap_angles(&self.description.components, out, scratch.len);
    }

    /// Adds a reading's log-likelihood to `total`; does nothing for other entries.
    pub(super) fn score(
        &self,
        entry: Entry,
        states: &[Column],
        total: &mut Column,
        scratch: &mut Scratch,
    ) {
        if let Entry::Read { slot, time, power } = entry
            && let Some(observation) = &self.observations[slot]
        {
            let mut scores = [0.0; BLOCK];
            self.model.score_block(states, &Evidence { observation, time }, &mut scores, scratch);
            vectorised!(for lane in lanes(scratch.len) {
                total[lane] += power * scores[lane];
            });
        }
    }

    /// Leaves the final states in `states[0]` and returns the log-likelihood of the window's readings.
    pub(super) fn replay(
        &self,
        block: usize,
        noise: &[Draws],
        states: &mut [Columns<f64>; 2],
        scratch: &mut Scratch,
    ) -> Column {
        let mut total = [0.0; BLOCK];
        for (position, entry) in self.entries().enumerate() {
            let [current, next] = states;
            if matches!(entry, Entry::Read { .. }) {
                self.score(entry, current, &mut total, scratch);
            } else {
                self.apply(
                    entry,
                    if position == 0 { self.anchor(block) } else { current },
                    noise,
                    next,
                    scratch,
                );
                states.swap(0, 1);
            }
        }
        total
    }
}
