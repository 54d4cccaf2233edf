//! The stages of a long log in little memory. Most are a step and nothing else, and those are kept as rows of numbers.

use std::path::Path;

use motes_core::error::Result;
use motes_core::filter::{Stage, Stages};
use motes_models::equations::{Control, Reading};

use super::paged::Paged;

/// A step's time, length and share come before its control.
const CLOCK: usize = 3;

pub(super) struct Tape {
    steps: Paged,
    count: usize,
    /// The stages that are more than that, each with its place.
    others: Vec<(usize, Stage<Control, Reading>)>,
    /// Room for the step at hand.
    row: Vec<f64>,
    stage: Stage<Control, Reading>,
}

impl Tape {
    /// For about this many stages, whose controls have this many columns.
    pub(super) fn new(columns: usize, stages: usize, folder: Option<&Path>) -> Result<Self> {
        let motion = Some((0.0, 0.0, Control::new(vec![0.0; columns])));
        Ok(Self {
            steps: Paged::new(CLOCK + columns, stages, folder)?,
            count: 0,
            others: Vec::new(),
            row: Vec::new(),
            stage: Stage { time: 0.0, motion, observations: Vec::new(), widening: None },
        })
    }

    pub(super) fn push(&mut self, mut stage: Stage<Control, Reading>) -> Result<()> {
        match &stage.motion {
            Some((dt, share, control))
                if stage.observations.is_empty()
                    && stage.widening.is_none()
                    && !control.is_stale() =>
            {
                self.row.clear();
                self.row.extend([stage.time, *dt, *share].iter().chain(&control.values));
                self.steps.set(self.count, &self.row)?;
            }
            _ => {
                stage.observations.shrink_to_fit();
                self.others.push((self.count, stage));
            }
        }
        self.count += 1;
        Ok(())
    }
}

impl Stages<Control, Reading> for Tape {
    fn count(&self) -> usize {
        self.count
    }

    fn at(&mut self, index: usize) -> Result<&Stage<Control, Reading>> {
        if let Ok(found) = self.others.binary_search_by_key(&index, |other| other.0) {
            return Ok(&self.others[found].1);
        }
        self.steps.get(index, &mut self.row)?;
        if let Some((dt, share, control)) = &mut self.stage.motion {
            (self.stage.time, *dt, *share) = (self.row[0], self.row[1], self.row[2]);
            control.values.copy_from_slice(&self.row[CLOCK..]);
        }
        Ok(&self.stage)
    }
}
