//! Kalman's equations, written into a graph. Whatever is zero folds away, and whatever all the particles
//! share is worked out once.

use alloc::vec;
use alloc::vec::Vec;

use motes_core::filter::marginal::SPENT;

use crate::equations::graph::{Graph, Id};
use crate::equations::operation::Operation::*;

/// The mean and covariance of some variables.
#[derive(Clone)]
pub(super) struct Joint {
    pub(super) mean: Vec<Id>,
    pub(super) covariance: Vec<Vec<Id>>,
}

pub(super) fn dot(graph: &mut Graph, a: &[Id], b: &[Id]) -> Id {
    let zero = graph.constant(0.0);
    a.iter().zip(b).filter(|pair| *pair.0 != zero && *pair.1 != zero).fold(zero, |sum, (&a, &b)| {
        let product = graph.binary(Multiply, a, b);
        graph.binary(Add, sum, product)
    })
}

/// A measurement: its miss, that miss's slope by each variable, and its noise.
pub(super) struct Measurement<'a> {
    pub(super) miss: Id,
    pub(super) slopes: &'a [Id],
    pub(super) sd: Id,
    pub(super) degrees: Option<Id>,
}

impl Joint {
    fn set(&mut self, row: usize, column: usize, entry: Id) {
        (self.covariance[row][column], self.covariance[column][row]) = (entry, entry);
    }

    /// Some outputs with this mean. Each row of `slopes` goes by these variables, and then by independent normals.
    pub(super) fn mapped(&self, graph: &mut Graph, mean: Vec<Id>, slopes: &[Vec<Id>]) -> Self {
        let mut moved = Self { covariance: vec![vec![0; mean.len()]; mean.len()], mean };
        for (row, own) in slopes.iter().enumerate() {
            let mut spread: Vec<_> =
                self.covariance.iter().map(|column| dot(graph, own, column)).collect();
            spread.extend(&own[self.mean.len()..]);
            for (column, other) in slopes[..=row].iter().enumerate() {
                moved.set(row, column, dot(graph, &spread, other));
            }
        }
        moved
    }

    /// Moves the mean by `gains` times `amount`, and takes `gains` times `others` off the covariance.
    fn condition(&mut self, graph: &mut Graph, [gains, others]: [&[Id]; 2], amount: Id) {
        for (row, &gain) in gains.iter().enumerate() {
            let shift = graph.binary(Multiply, gain, amount);
            self.mean[row] = graph.binary(Add, self.mean[row], shift);
            for (column, &other) in others[..=row].iter().enumerate() {
                let explained = graph.binary(Multiply, gain, other);
                self.set(
                    row,
                    column,
                    graph.binary(Subtract, self.covariance[row][column], explained),
                );
            }
        }
    }

    /// Draws these variables in turn, and conditions the rest on each. `normal` gives a fresh standard normal.
    pub(super) fn draw(
        &mut self,
        graph: &mut Graph,
        variables: &[usize],
        normal: &mut dyn FnMut(&mut Graph) -> Id,
    ) {
        let (zero, one) = (graph.constant(0.0), graph.constant(1.0));
        let floors: Vec<_> = variables
            .iter()
            .map(|&own| graph.with(Multiply, self.covariance[own][own], SPENT))
            .collect();
        for (&own, floor) in variables.iter().zip(floors) {
            let variance = self.covariance[own][own];
            if variance == zero {
                continue;
            }
            let (sd, floor) = (graph.unary(Sqrt, variance), graph.binary(Max, floor, zero));
            let (is_spent, inverse) =
                (graph.binary(AtMost, variance, floor), graph.binary(Divide, one, sd));
            let inverse = graph.apply(Select, [is_spent, zero, inverse]);
            let gains: Vec<_> = self.covariance[own]
                .iter()
                .map(|&entry| graph.binary(Multiply, entry, inverse))
                .collect();
            let normal = normal(graph);
            self.condition(graph, [&gains; 2], normal);
            (0..self.mean.len()).for_each(|other| self.set(own, other, zero));
        }
    }

    /// Each variable's covariance with a miss, and that miss's variance apart from its noise.
    fn spread(&self, graph: &mut Graph, slopes: &[Id]) -> (Vec<Id>, Id) {
        let across: Vec<_> = self.covariance.iter().map(|row| dot(graph, row, slopes)).collect();
        let variance = dot(graph, slopes, &across);
        (across, graph.with(Max, variance, 0.0))
    }

    pub(super) fn predicted_sd(&self, graph: &mut Graph, slopes: &[Id], sd: Id) -> Id {
        let (spread, noise) = (self.spread(graph, slopes).1, graph.binary(Multiply, sd, sd));
        let variance = graph.binary(Add, spread, noise);
        graph.unary(Sqrt, variance)
    }

    /// Takes a measurement, and returns its predictive log-density.
    pub(super) fn measure(&mut self, graph: &mut Graph, measurement: Measurement) -> Id {
        let Measurement { miss, slopes, sd, degrees } = measurement;
        let ((across, spread), mut noise) =
            (self.spread(graph, slopes), graph.binary(Multiply, sd, sd));
        let predicted = self.predicted_sd(graph, slopes, sd);
        let mut density = graph.binary(NormalDensity, miss, predicted);
        if let Some(degrees) = degrees {
            density = graph.apply(StudentDensity, [miss, predicted, degrees]);
            // Student's t is a normal whose variance is larger the further out the reading is.
            let standard = graph.binary(Divide, miss, predicted);
            let square = graph.binary(Multiply, standard, standard);
            let (top, bottom) = (graph.binary(Add, degrees, square), graph.with(Add, degrees, 1.0));
            let widening = graph.binary(Divide, top, bottom);
            let widening = graph.with(Max, widening, 1.0);
            noise = graph.binary(Multiply, noise, widening);
        }
        let (variance, one) = (graph.binary(Add, spread, noise), graph.constant(1.0));
        let inverse = graph.binary(Divide, one, variance);
        let gains: Vec<_> =
            across.iter().map(|&entry| graph.binary(Multiply, entry, inverse)).collect();
        let back = graph.with(Multiply, miss, -1.0);
        self.condition(graph, [&gains, &across], back);
        // A noise that is not above zero is a mistake, whatever the state's spread adds to it.
        let (zero, nan) = (graph.constant(0.0), graph.constant(f64::NAN));
        let is_valid = graph.binary(Less, zero, sd);
        graph.apply(Select, [is_valid, density, nan])
    }

    /// Goes back to `before` unless the condition holds.
    pub(super) fn only_if(&mut self, graph: &mut Graph, condition: Id, before: &Self) {
        let own = self.mean.iter_mut().chain(self.covariance.iter_mut().flatten());
        for (own, &before) in own.zip(before.mean.iter().chain(before.covariance.iter().flatten()))
        {
            *own = graph.apply(Select, [condition, *own, before]);
        }
    }

    /// Leaves out the first variables.
    pub(super) fn after(&self, count: usize) -> Self {
        Self {
            mean: self.mean[count..].into(),
            covariance: self.covariance[count..].iter().map(|row| row[count..].into()).collect(),
        }
    }
}
