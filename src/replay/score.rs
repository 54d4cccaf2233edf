//! The error of a track against its truth, with estimates interpolated to the truth's times.

use std::ops::Range;

use motes_core::error::Result;
use motes_core::math::rotation;
use motes_core::model::groups::{minus, plus, rotations, triple};
use motes_core::model::{Component, MAX_COMPONENTS};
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

    pub(super) fn numbers<'a>(
        &'a self,
        state: &'a [f64],
        errors: &'a [f64],
    ) -> impl Iterator<Item = f64> + 'a {
        let distance = self
            .position
            .iter()
            .map(|&own| errors[own] * errors[own])
            .reduce(|a, b| a + b)
            .map(f64::sqrt);
        self.states.iter().flat_map(|&own| [state[own], errors[own]]).chain(distance)
    }
}

pub(super) struct Scorer<'a> {
    setup: &'a Setup,
    inputs: &'a Inputs,
    rows: Range<usize>,
    settling: i64,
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
    if let (Some(x), Some(y), Some(frame)) =
        (description.index("x"), description.index("y"), inputs.frame)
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
            errors: Errors::default(),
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
            let [mut between, mut error] = [[0.0; MAX_COMPONENTS]; 2];
            between[..state.len()].copy_from_slice(&earlier[..state.len()]);
            minus(components, mean, earlier, &mut error);
            plus(components, &mut between, &error.map(|change| share * change));
            minus(components, if time == *before { mean } else { &between }, &state, &mut error);
            if when >= *from {
                note(when, &state, &error[..state.len()])?;
            }
            // A rotation is scored once, by its whole angle.
            for first in rotations(components) {
                let angle = rotation::length(triple(&error, first));
                error[first..][..3].copy_from_slice(&[angle, f64::NAN, f64::NAN]);
            }
            for (index, component) in components
                .iter()
                .enumerate()
                .filter(|pair| when >= *from && !error[pair.0].is_nan())
            {
                let square = error[index].powi(2);
                self.errors.0[index] =
                    [self.errors.0[index][0] + square, self.errors.0[index][1] + 1.0];
                if ["x", "y", "z"].contains(&component.name()) {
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
