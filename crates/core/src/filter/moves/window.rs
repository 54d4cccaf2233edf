//! The recent past that rejuvenation may revise.
//!
//! Each particle keeps an anchor, its state a few transitions ago, and the noise of the transitions
//! since. Replaying that noise from the anchor gives its present state and its likelihood.

use alloc::vec::Vec;

use crate::cloud::Cloud;
use crate::error::Result;
use crate::filter::particle::blocks::{Blocks, Motion, Observed, Slot};
use crate::filter::particle::plan::Plan;
use crate::filter::particle::workers::{Noises, Worker};
use crate::math::columns::{Columns, reusable};
use crate::math::gather::gather;
use crate::math::lanes::{BLOCK, Column, Draws, lanes, vectorised};
use crate::model::{Description, Scratch, wrap_angles};

#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Entry {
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

impl Entry {
    pub(crate) fn motion(self) -> Option<Motion> {
        let Self::Move { slot, dt, time, share } = self else { return None };
        Some(Motion { time, dt, share, input: Slot::Kept(slot) })
    }
}

/// The slots in one of a window's two rings, and the one to be written next.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Ring {
    pub slots: usize,
    pub next: usize,
}

impl Ring {
    fn take(&mut self) -> usize {
        let slot = self.next;
        self.next = (slot + 1) % self.slots;
        slot
    }
}

reusable! {
#[doc(hidden)]
    pub struct Window {
        /// Oldest first. The first is never a reading.
        pub entries: Vec<Option<Entry>>,
        /// This ring has one slot more than the window is long.
        pub moves: Ring,
        pub reads: Ring,
        /// The noise columns in each slot.
        pub draws: usize,
        pub anchor: Columns<f64>,
        pub noise: Columns<f32>,
    }
}

/// The scratch room of a window.
pub(crate) struct WindowRoom {
    anchor: Columns<f64>,
    noise: Columns<f32>,
    /// The noise of the latest pass, which joins the window if that pass is committed.
    fresh: Columns<f32>,
    draws: usize,
}

impl WindowRoom {
    pub(crate) fn new(plan: &Plan) -> Result<Self> {
        let Window { anchor, noise, moves, draws, .. } = Window::new(plan)?;
        let fresh = Columns::new(noise.len() / moves.slots.max(1))?;
        Ok(Self { anchor, noise, draws: if fresh.is_empty() { 0 } else { draws }, fresh })
    }

    /// Empty if the filter keeps no window.
    pub(crate) fn fresh_noise(&mut self) -> Noises<'_> {
        Noises { columns: &mut self.fresh, per_block: self.draws }
    }
}

/// A window without its noise, which a move is free to change meanwhile.
pub(crate) struct Script<'a> {
    pub(crate) model: &'a dyn Blocks,
    pub(crate) description: &'a Description,
    entries: &'a [Option<Entry>],
    draws: usize,
    anchor: &'a [Column],
}

impl Window {
    pub(crate) fn new(plan: &Plan) -> Result<Self> {
        let model = &plan.description;
        let (blocks, moves, reads) = match plan.settings.window() {
            0 => (0, 0, 0),
            length => (plan.settings.particles.div_ceil(BLOCK), length + 1, 4 * length + 12),
        };
        let draws = model.draws.max(model.start_draws);
        Ok(Self {
            entries: alloc::vec![None; moves + reads],
            moves: Ring { slots: moves, next: 0 },
            reads: Ring { slots: reads, next: 0 },
            draws,
            anchor: Columns::new(blocks * model.dimension())?,
            noise: Columns::new(blocks * moves * draws)?,
        })
    }

    /// Whether a stored window has this one's sizes, and names only slots that exist.
    pub(crate) fn same_shape(&self, other: &Self) -> bool {
        let shape = |window: &Self| {
            let Self { entries, moves, reads, draws, anchor, noise } = window;
            [entries.len(), moves.slots, reads.slots, *draws, anchor.len(), noise.len()]
        };
        let exists = |entry: &Entry| match *entry {
            Entry::Start { slot } | Entry::Move { slot, .. } => slot < self.moves.slots,
            Entry::Read { slot, .. } => slot < self.reads.slots,
        };
        shape(self) == shape(other)
            && [other.moves, other.reads].iter().all(|ring| ring.next < ring.slots.max(1))
            && other.entries.iter().flatten().all(exists)
            && other.entries.is_sorted_by_key(Option::is_none)
    }

    pub(crate) fn is_used(&self) -> bool {
        self.moves.slots > 0
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.first().is_none_or(Option::is_none)
    }

    /// Noise columns for each block.
    fn stride(&self) -> usize {
        self.moves.slots * self.draws
    }

    /// Call when states change other than by a transition.
    pub(crate) fn clear(&mut self) {
        self.entries.fill(None);
    }

    fn push(&mut self, entry: Entry) {
        if let Some(free) = self.entries.iter_mut().find(|entry| entry.is_none()) {
            *free = Some(entry);
        }
    }

    fn read_count(&self) -> usize {
        self.entries.iter().filter(|entry| matches!(entry, Some(Entry::Read { .. }))).count()
    }

    /// Copies the latest pass's noise into the next slot, and returns that slot.
    fn take_noise(&mut self, room: &WindowRoom) -> usize {
        let slot = self.moves.take();
        let stride = self.stride();
        for (own, fresh) in self.noise.chunks_mut(stride).zip(room.fresh.chunks(self.draws)) {
            own[slot * self.draws..][..self.draws].copy_from_slice(fresh);
        }
        slot
    }

    pub(crate) fn push_start(&mut self, room: &WindowRoom) {
        if self.is_used() {
            let slot = self.take_noise(room);
            self.push(Entry::Start { slot });
        }
    }

    pub(crate) fn push_move(
        &mut self,
        Motion { time, dt, share, .. }: Motion,
        model: &mut dyn Blocks,
        size: (&Plan, usize),
        worker: &mut Worker,
        room: &WindowRoom,
    ) {
        if self.entries.iter().flatten().count() - self.read_count() + 1 >= self.moves.slots {
            self.evict(model, size, worker);
        }
        let slot = self.take_noise(room);
        model.keep_input(slot);
        self.push(Entry::Move { slot, dt, time, share });
    }

    pub(crate) fn push_read(
        &mut self,
        observed: Observed,
        model: &mut dyn Blocks,
        size: (&Plan, usize),
        worker: &mut Worker,
    ) {
        while self.read_count() >= self.reads.slots {
            self.evict(model, size, worker);
        }
        if !self.is_empty() {
            let slot = self.reads.take();
            model.keep_observation(slot);
            self.push(Entry::Read { slot, time: observed.time, power: 1.0 });
        }
    }

    pub(crate) fn set_last_power(&mut self, value: f64) {
        if let Some(Entry::Read { power, .. }) = self.entries.iter_mut().flatten().last() {
            *power = value;
        }
    }

    /// Call before a transition. A window that is empty, or one step long, starts at this cloud.
    pub(crate) fn anchor_if_due(&mut self, cloud: &Cloud, plan: &Plan) {
        if self.is_empty() || plan.settings.window() == 1 {
            self.clear();
            let anchors = self.anchor.chunks_exact_mut(plan.description.dimension());
            for (block, anchor) in anchors.take(cloud.blocks()).enumerate() {
                anchor.copy_from_slice(cloud.states(block));
            }
        }
    }

    /// Gives each child its ancestor's past.
    pub(crate) fn follow(&mut self, ancestors: &[u32], plan: &Plan, room: &mut WindowRoom) {
        let dimension = plan.description.dimension();
        let stride = self.stride();
        for (block, chosen) in ancestors.chunks(BLOCK).enumerate() {
            let anchor = &mut room.anchor[block * dimension..][..dimension];
            gather(&self.anchor, dimension, chosen, anchor);
            gather(&self.noise, stride, chosen, &mut room.noise[block * stride..][..stride]);
        }
        core::mem::swap(&mut self.anchor, &mut room.anchor);
        core::mem::swap(&mut self.noise, &mut room.noise);
    }

    pub(crate) fn script<'a>(
        &'a mut self,
        model: &'a dyn Blocks,
        description: &'a Description,
    ) -> (Script<'a>, Noises<'a>) {
        let per_block = self.stride();
        let Self { entries, draws, anchor, noise, .. } = self;
        let script = Script { model, description, entries, draws: *draws, anchor };
        (script, Noises { columns: noise, per_block })
    }

    /// Moves the anchor past the oldest transition, and forgets the readings that depend on it alone.
    fn evict(
        &mut self,
        model: &dyn Blocks,
        (plan, particles): (&Plan, usize),
        worker: &mut Worker,
    ) {
        let Some(&Some(oldest)) = self.entries.first() else { return };
        let dimension = plan.description.dimension();
        let Worker { states: [moved, _], scratch, .. } = worker;
        for block in 0..particles.div_ceil(BLOCK) {
            scratch.len = (particles - block * BLOCK).min(BLOCK);
            let (script, noises) = self.script(model, &plan.description);
            let noise = &noises.columns[block * noises.per_block..];
            script.apply(oldest, script.anchor(block), noise, moved, scratch);
            self.anchor[block * dimension..][..dimension].copy_from_slice(moved);
        }
        let is_read = |entry: &&Option<Entry>| matches!(entry, Some(Entry::Read { .. }));
        let gone = 1 + self.entries[1..].iter().take_while(is_read).count();
        self.entries[..gone].fill(None);
        self.entries.rotate_left(gone);
    }
}

impl Script<'_> {
    pub(crate) fn anchor(&self, block: usize) -> &[Column] {
        &self.anchor[block * self.description.dimension()..][..self.description.dimension()]
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry> {
        self.entries.iter().flatten().copied()
    }

    /// The noise columns that an entry uses.
    pub(crate) fn columns(&self, entry: Entry) -> core::ops::Range<usize> {
        let (slot, draws) = match entry {
            Entry::Start { slot } => (slot, self.description.start_draws),
            Entry::Move { slot, .. } => (slot, self.description.draws),
            Entry::Read { .. } => (0, 0),
        };
        slot * self.draws..slot * self.draws + draws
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
        match entry.motion() {
            Some(motion) => self.model.transition(motion, from, noise, out, scratch),
            None => self.model.initial(noise, out, scratch),
        }
        wrap_angles(&self.description.components, out, scratch.len);
    }

    /// Adds a reading's log-likelihood to `total`, and does nothing for other entries.
    pub(crate) fn score(
        &self,
        entry: Entry,
        states: &[Column],
        total: &mut Column,
        scratch: &mut Scratch,
    ) {
        if let Entry::Read { slot, time, power } = entry {
            let mut scores = [0.0; BLOCK];
            let observed = Observed { time, observation: Slot::Kept(slot) };
            self.model.score(observed, states, &mut scores, scratch);
            vectorised!(for lane in lanes(scratch.len) {
                total[lane] += power * scores[lane];
            });
        }
    }

    /// Leaves the final states in `states[0]` and returns the log-likelihood of the window's readings.
    pub(crate) fn replay(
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
                let from = if position == 0 { self.anchor(block) } else { current };
                self.apply(entry, from, noise, next, scratch);
                states.swap(0, 1);
            }
        }
        total
    }
}
