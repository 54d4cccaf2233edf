//! The error of a track against its truth, with estimates interpolated to the truth's times.

use std::borrow::Cow;
use std::ops::Range;

use motes_core::error::Result;
use motes_core::math::rotation;
use motes_core::model::groups::{minus, plus, rotations, triple};
use motes_core::model::{Component, MAX_COMPONENTS};
use motes_logs::output::Cell;
use serde_json::{Value, json};

use super::inputs::Inputs;
use crate::scenario::{Frame, Setup};

/// Sums of squared errors with their counts: for each state, then for the position.
#[derive(Clone, Debug, Default)]
pub(super) struct Errors(Vec<[f64; 2]>);

impl Errors {
    pub(super) fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), [0.0; 2]);
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(own, other)| *own = [own[0] + other[0], own[1] + other[1]]);
    }

    pub(super) fn json(&self, components: &[Component]) -> Option<Value> {
        let names = components
            .iter()
            .map(Component::group)
            .take(self.0.len().checked_sub(1)?)
            .chain(["position"]);
        let scored: serde_json::Map<_, _> = names
            .zip(&self.0)
            .filter(|pair| pair.1[1] > 0.0)
            .map(|(name, sums)| (name.into(), json!((sums[0] / sums[1]).sqrt())))
            .collect();
        (!scored.is_empty()).then(|| scored.into())
    }
}

type Note<'a> = &'a mut dyn FnMut(i64, &[f64], &[f64]) -> Result<()>;

/// The columns of `errors.csv`: the states that the truth has, and those of them that are the position.
pub(super) struct Scored {
    states: Vec<usize>,
    position: Vec<usize>,
}

impl Scored {
    pub(super) fn new(setup: &Setup, inputs: &Inputs) -> Option<Self> {
        let (truth, mut is_known) = (inputs.truth.as_ref()?, [false; MAX_COMPONENTS]);
        for row in (0..truth.len()).step_by(truth.len().div_ceil(1000).max(1)) {
            let state = true_state(setup, inputs, truth.row(row));
            is_known
                .iter_mut()
                .zip(state)
                .for_each(|(is_known, value)| *is_known |= !value.is_nan());
        }
        let states: Vec<_> = (0..MAX_COMPONENTS).filter(|&own| is_known[own]).collect();
        let is_axis =
            |own: &usize| ["x", "y", "z"].contains(&setup.model.components()[*own].name());
        let position: Vec<_> = states.iter().copied().filter(is_axis).collect();
        Some(Self { states, position: if position.len() > 1 { position } else { Vec::new() } })
    }

    pub(super) fn headings(&self, setup: &Setup) -> Vec<String> {
        let names = self.states.iter().map(|&own| setup.model.components()[own].name());
        let position = (!self.position.is_empty()).then(|| "position_error".into());
        names.flat_map(|name| [name.into(), format!("{name}_error")]).chain(position).collect()
    }

    pub(super) fn extend(&self, cells: &mut Vec<Cell>, state: &[f64], errors: &[f64]) {
        for &own in &self.states {
            cells.push(Cell::Measured(state[own], errors[own]));
            cells.push(Cell::Measured(errors[own], errors[own]));
        }
        if !self.position.is_empty() {
            let distance =
                self.position.iter().fold(0.0, |sum, &own| sum + errors[own] * errors[own]).sqrt();
            cells.push(Cell::Measured(distance, distance));
        }
    }
}

pub(super) struct Scorer<'a> {
    setup: &'a Setup,
    inputs: &'a Inputs,
    rows: Range<usize>,
    settling: i64,
    /// Where `x`, `y` and `z` are in the state.
    axes: [Option<usize>; 3],
    error: Vec<f64>,
    /// When scoring starts, and the last estimate.
    previous: Option<(i64, i64, Vec<f64>)>,
    pub(super) errors: Errors,
}

/// The states in one row of truth, NaN where it has none.
pub(super) fn true_state(setup: &Setup, inputs: &Inputs, row: &[f64]) -> Vec<f64> {
    let (mut state, fix) = (row[..row.len() - 2].to_vec(), &row[row.len() - 2..]);
    let description = &setup.model.0.description;
    let scalars = state.split_off(state.len() - rotations(&description.components).count());
    for (first, w) in rotations(&description.components).zip(scalars) {
        let [x, y, z] = triple(&state, first);
        let is_rotation = w * w + x * x + y * y + z * z > 0.0;
        state[first..][..3].copy_from_slice(&if is_rotation {
            rotation::log([w, x, y, z])
        } else {
            [f64::NAN; 3]
        });
    }
    if let Some(frame) = inputs.frame
        && let (Some(x), Some(y)) = (description.index("x"), description.index("y"))
        && x.max(y) < state.len()
        && state[x].is_nan()
        && Frame::is_fix(fix[0], fix[1])
    {
        [state[x], state[y]] = frame.to_local(fix[0], fix[1]);
    }
    state
}

impl<'a> Scorer<'a> {
    pub(super) fn new(setup: &'a Setup, inputs: &'a Inputs, track: u32) -> Result<Self> {
        let settling = setup.document.section("truth").get::<f64>("settling")?;
        let rows = inputs.truth.as_ref().map_or(0..0, |truth| truth.rows_of(track));
        Ok(Self {
            setup,
            inputs,
            rows,
            settling: (settling.unwrap_or(0.0) * 1e9) as i64,
            previous: None,
            axes: ["x", "y", "z"].map(|name| setup.model.0.description.index(name)),
            error: vec![0.0; setup.model.components().len()],
            errors: Errors::default(),
        })
    }

    /// Whether a row of truth that is still to be scored has just this time.
    #[cfg(feature = "report")]
    pub(super) fn has_truth_at(&self, time: i64) -> bool {
        self.inputs.truth.as_ref().is_some_and(|truth| {
            self.rows.clone().map(|row| truth.time(row)).find(|&own| own >= time) == Some(time)
        })
    }

    /// `note` gets the time, the state and the errors of each row of truth that is scored.
    pub(super) fn push(&mut self, time: i64, mean: &[f64], note: Note) -> Result<()> {
        let Some(truth) = &self.inputs.truth else { return Ok(()) };
        let (from, before, earlier) = self
            .previous
            .get_or_insert_with(|| (time.saturating_add(self.settling), time, mean.into()));
        while !self.rows.is_empty() && truth.time(self.rows.start) <= time {
            let (when, state) = (
                truth.time(self.rows.start),
                true_state(self.setup, self.inputs, truth.row(self.rows.start)),
            );
            self.rows.start += 1;
            self.errors.0.resize(state.len() + 1, [0.0; 2]);
            let (share, mut position) = (
                when.saturating_sub(*before) as f64 / time.saturating_sub(*before).max(1) as f64,
                (0.0, 0),
            );
            let components = &self.setup.model.components()[..state.len()];
            let error = &mut self.error[..state.len()];
            let mut between = Cow::Borrowed(mean);
            if when != time && time != *before {
                minus(components, mean, earlier, error);
                error.iter_mut().for_each(|change| *change *= share);
                between = Cow::Owned(earlier.clone());
                plus(components, between.to_mut(), error);
            }
            minus(components, &between, &state, error);
            if when >= *from {
                note(when, &state, error)?;
            }
            // A rotation is scored once, by its whole angle.
            for first in rotations(components) {
                let angle = rotation::length(triple(error, first));
                error[first..][..3].copy_from_slice(&[angle, f64::NAN, f64::NAN]);
            }
            for (index, &error) in
                error.iter().enumerate().filter(|pair| when >= *from && !pair.1.is_nan())
            {
                let square = error * error;
                self.errors.0[index] =
                    [self.errors.0[index][0] + square, self.errors.0[index][1] + 1.0];
                if self.axes.contains(&Some(index)) {
                    position = (position.0 + square, position.1 + 1);
                }
            }
            if let ([sum, count], (square, 2..)) = (&mut self.errors.0[state.len()], position) {
                (*sum, *count) = (*sum + square, *count + 1.0);
            }
        }
        *before = time;
        earlier.copy_from_slice(mean);
        Ok(())
    }
}
