//! The part of a state that a filter carries as a mean and a covariance in each particle.

use alloc::vec::Vec;

/// The components of a [`StateSpaceModel`](crate::model::StateSpaceModel) that are linear and Gaussian given the rest.
///
/// With the other components and draws held still, every new component must be a constant plus multiples of
/// these components and draws, and so must what each residual expects. The filter checks that as it runs.
///
/// ```
/// // In a model whose component 1 is linear, and takes the second normal of each method:
/// # struct Gauge;
/// # impl Gauge {
/// fn linear_part(&self) -> Option<motes_core::model::LinearPart> {
///     Some(motes_core::model::LinearPart::new(&[1], &[1], &[1]))
/// }
/// # }
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct LinearPart {
    pub(crate) components: Vec<usize>,
    pub(crate) draws: [Vec<usize>; 2],
}

impl LinearPart {
    /// These components, with the normals that make them Gaussian, counted from 0 in the order that
    /// `sample_initial` and `sample_transition` draw theirs.
    pub fn new(components: &[usize], initial_draws: &[usize], transition_draws: &[usize]) -> Self {
        Self {
            components: components.into(),
            draws: [initial_draws.into(), transition_draws.into()],
        }
    }
}

/// Where an entry of a covariance is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    /// In this column, for each particle.
    Column(usize),
    /// Once for a whole block, at this place in its last columns.
    Shared(usize),
}

/// The columns after a particle's components. They follow it through resampling, and are not jittered.
#[derive(Debug, Default, PartialEq)]
pub struct Carried {
    /// The components whose columns hold a mean.
    pub components: Vec<usize>,
    /// The covariance of two components, for each pair that has one.
    pub entries: Vec<(usize, usize, Slot)>,
    #[doc(hidden)]
    pub columns: usize,
    /// How many of those, at the end, hold the shared entries.
    pub shared_columns: usize,
}
