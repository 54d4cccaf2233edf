//! The first steps and readings that a filter took, kept in fixed memory so that health can try other
//! readings of them.
//!
//! A step is `STEP`, its time, length and share, and its control's values and doubts. A reading is its
//! sensor, its number of values, and those values.

use alloc::vec::Vec;

use motes_core::model::{Model, Step};

/// Begins a step on the tape.
pub const STEP: f64 = -1.0;

/// The clock holds how much of it is in use, so that a rewind shortens it.
#[derive(Default)]
pub(super) struct Tape {
    pub(super) numbers: Vec<f64>,
    capacity: usize,
}

/// How much of a tape is in use.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub(super) length: u64,
    /// Once something has been left out, nothing after it makes sense.
    pub(super) is_closed: bool,
}

impl Tape {
    pub(super) fn new(capacity: usize) -> Self {
        Self { numbers: Vec::with_capacity(capacity), capacity }
    }

    fn push(&mut self, mark: &mut Mark, parts: &[&[f64]]) {
        let length = parts.iter().fold(mark.length as usize, |length, part| length + part.len());
        mark.is_closed |= length > self.capacity;
        if !mark.is_closed {
            self.numbers.truncate(mark.length as usize);
            parts.iter().for_each(|part| self.numbers.extend_from_slice(part));
            mark.length = length as u64;
        }
    }

    #[inline]
    pub(super) fn step<M: Model>(&mut self, mark: &mut Mark, model: &M, step: &Step<M::Input>) {
        if !mark.is_closed && step.dt > 0.0 {
            let offered = model.offers();
            let (values, doubts) = (offered.control(step.input), offered.doubts(step.input));
            self.push(mark, &[&[STEP, step.time, step.dt, step.share], values, doubts]);
        }
    }

    #[inline]
    pub(super) fn reading(&mut self, mark: &mut Mark, sensor: usize, values: &[f64]) {
        if !mark.is_closed {
            self.push(mark, &[&[sensor as f64, values.len() as f64], values]);
        }
    }

    /// Takes the numbers of a checkpoint, or returns false if there is no room for them.
    pub(super) fn load(&mut self, numbers: &[f64]) -> bool {
        self.numbers.clear();
        self.numbers.extend_from_slice(if numbers.len() <= self.capacity { numbers } else { &[] });
        self.numbers.len() == numbers.len()
    }
}
