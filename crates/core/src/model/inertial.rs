//! The capability of a model that an IMU drives.

use alloc::vec::Vec;

use super::{Component, Description, Kind};
use crate::error::{Result, require};

/// In metres a second squared.
#[doc(hidden)]
pub const STANDARD_GRAVITY: f64 = 9.806_65;

/// A motion that an accelerometer and a gyro drive, in a world whose third axis is up.
pub trait Inertial<Input> {
    /// Where the state keeps what they drive.
    fn states(&self) -> InertialStates;

    /// The specific force in metres a second squared, and then the rate of turn in radians a second, along the
    /// body's axes. None if the control does not hold them.
    fn force_and_rate(&self, input: &Input) -> Option<[[f64; 3]; 2]>;
}

/// The components that an IMU drives. Each index is that of the first of three in a row.
///
/// ```
/// // Position, velocity, attitude and the gyro's bias, in that order.
/// let states = motes_core::model::InertialStates::new(6).velocity(3).gyro_bias(9).levelled();
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct InertialStates {
    attitude: usize,
    #[doc(hidden)]
    pub velocity: Option<usize>,
    #[doc(hidden)]
    pub gyro_bias: Option<usize>,
    is_levelled: bool,
    /// Components that stay near zero, each with the spread of its mean over one second.
    #[doc(hidden)]
    pub restraints: Vec<(usize, f64)>,
    /// Biases whose spread at the start is only a default, each with that spread.
    #[doc(hidden)]
    pub open_biases: Vec<(usize, f64)>,
}

impl InertialStates {
    /// The rotation from the body's axes to the world's begins at this component.
    pub fn new(attitude: usize) -> Self {
        Self {
            attitude,
            velocity: None,
            gyro_bias: None,
            is_levelled: false,
            restraints: Vec::new(),
            open_biases: Vec::new(),
        }
    }

    /// The velocity in the world, which the accelerometer drives. A Kalman filter then allows for the gravity
    /// that a doubtful attitude leaks into it.
    pub fn velocity(self, first: usize) -> Self {
        Self { velocity: Some(first), ..self }
    }

    /// The gyro's bias, which a Kalman filter then reads off whenever the IMU lies still.
    pub fn gyro_bias(self, first: usize) -> Self {
        Self { gyro_bias: Some(first), ..self }
    }

    /// Says that the first attitude is unknown. A Kalman filter then finds the tilt from the accelerometer,
    /// and the heading from the readings.
    pub fn levelled(self) -> Self {
        Self { is_levelled: true, ..self }
    }

    pub(super) fn check(&self, components: &[Component]) -> Result<()> {
        let is_rotation = super::groups::rotations(components).any(|first| first == self.attitude);
        let is_vector = |first: usize| {
            let parts = components.get(first..).and_then(|rest| rest.get(..3));
            parts.is_some_and(|parts| parts.iter().all(|part| part.kind() != Kind::Rotation))
        };
        require(
            is_rotation && self.velocity.into_iter().chain(self.gyro_bias).all(is_vector),
            "the inertial states",
            "a rotation, and three numbers each for the velocity and the bias",
        )
    }
}

#[doc(hidden)]
impl Description {
    /// The attitude, if it is unknown at the start and the controls can level it.
    pub fn levels(&self) -> Option<usize> {
        self.inertial.as_ref().filter(|states| states.is_levelled).map(|states| states.attitude)
    }

    /// The gyro's bias, if it is to be read off whenever the IMU lies still.
    pub fn rests(&self) -> Option<usize> {
        self.inertial.as_ref()?.gyro_bias
    }

    /// The velocity and the attitude, where an accelerometer joins them.
    pub fn strapdown(&self) -> Option<[usize; 2]> {
        let states = self.inertial.as_ref()?;
        Some([states.velocity?, states.attitude])
    }

    pub fn restraints(&self) -> &[(usize, f64)] {
        self.inertial.as_ref().map_or(&[], |states| &states.restraints)
    }

    /// Whether only a Kalman filter can run it.
    pub fn needs_gaussians(&self) -> bool {
        self.levels().or(self.rests()).is_some() || !self.restraints().is_empty()
    }
}
