//! What a model can offer beyond its densities. No filter needs any of it.

use alloc::vec::Vec;
use core::fmt;

use super::{ColumnInfo, Composition, Inertial, Leg, Numbers, Scan, Scanner, Step, Symbolic};

/// The optional capabilities of a model, from [`StateSpaceModel::capabilities`](super::StateSpaceModel::capabilities).
///
/// | Offer | And get |
/// |---|---|
/// | [`Values`] | A tracker's checks for spikes, frozen sensors and controls that fall silent |
/// | [`Odometer`] | Sensors that are used only [`every`](super::SensorInfo::every) so often along the way |
/// | [`Inertial`] | A Kalman filter that levels itself, searches for its heading and reads its gyro's bias at rest |
/// | [`Scanner`] | A laser's vectorised likelihood, its search of the map, and its checks for obstructions |
///
/// ```
/// use motes_core::model::{Capabilities, Odometer, Step};
///
/// /// Its control is a speed and a turn rate.
/// struct Rover;
///
/// impl Odometer<[f64; 2]> for Rover {
///     fn travel(&self, step: &Step<[f64; 2]>) -> [f64; 2] {
///         step.input.map(|rate| rate * step.dt)
///     }
/// }
///
/// // The body of `capabilities` in the rover's `StateSpaceModel`:
/// fn capabilities(rover: &Rover) -> Capabilities<'_, [f64; 2], f64> {
///     Capabilities::new().with_odometer(rover)
/// }
/// ```
#[must_use]
pub struct Capabilities<'a, Input, Observation> {
    pub(super) values: Option<&'a dyn Values<Input, Observation>>,
    odometer: Option<&'a dyn Odometer<Input>>,
    pub(super) inertial: Option<&'a dyn Inertial<Input>>,
    pub(super) scanner: Option<&'a dyn Scanner<Observation>>,
    #[doc(hidden)]
    pub symbolic: Option<&'a dyn Symbolic>,
}

/// Shows the numbers in a model's controls and readings, so that a tracker can check them.
///
/// A reading's numbers are in the order of its sensor's [`columns`](super::SensorInfo::columns).
#[allow(unused_variables)]
pub trait Values<Input, Observation> {
    /// What each number of a control measures.
    fn control_columns(&self) -> Vec<ColumnInfo> {
        Vec::new()
    }

    /// A control's numbers, in that order.
    fn control<'a>(&self, input: &'a Input) -> &'a [f64] {
        &[]
    }

    /// The same, for the tracker to mend a spike or to stop a speed that has long been stale.
    fn control_mut<'a>(&self, input: &'a mut Input) -> &'a mut [f64] {
        &mut []
    }

    /// A standard deviation for each of those numbers, if the control has room for them. They are zero until
    /// the controls fall silent. The transition should then add that much noise to each number.
    fn doubts<'a>(&self, input: &'a Input) -> &'a [f64] {
        &[]
    }

    /// The same, for the tracker to set.
    fn doubts_mut<'a>(&self, input: &'a mut Input) -> &'a mut [f64] {
        &mut []
    }

    /// The arc of several steps, if the control stands for those.
    #[doc(hidden)]
    fn composed<'a>(&self, input: &'a Input) -> &'a [f64] {
        &[]
    }

    /// A reading's numbers.
    fn reading<'a>(&self, observation: &'a Observation) -> &'a [f64] {
        &[]
    }
}

/// Says how far a control takes the body.
pub trait Odometer<Input> {
    /// The distance in metres and the turn in radians, over one step.
    fn travel(&self, step: &Step<Input>) -> [f64; 2];

    /// None unless the model's steps can be composed.
    #[doc(hidden)]
    fn leg(&self, _step: &Step<Input>) -> Option<Leg> {
        None
    }

    /// Makes a control stand for several steps.
    #[doc(hidden)]
    fn compose(&self, _steps: &Composition, _control: &mut Input) {}
}

impl<Input, Observation> Default for Capabilities<'_, Input, Observation> {
    fn default() -> Self {
        Self { values: None, odometer: None, inertial: None, scanner: None, symbolic: None }
    }
}

impl<'a, Input, Observation> Capabilities<'a, Input, Observation> {
    /// None at all.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds [`Values`].
    pub fn with_values(self, values: &'a dyn Values<Input, Observation>) -> Self {
        Self { values: Some(values), ..self }
    }

    /// Adds an [`Odometer`].
    pub fn with_odometer(self, odometer: &'a dyn Odometer<Input>) -> Self {
        Self { odometer: Some(odometer), ..self }
    }

    /// Adds [`Inertial`].
    pub fn with_inertial(self, inertial: &'a dyn Inertial<Input>) -> Self {
        Self { inertial: Some(inertial), ..self }
    }

    /// Adds a [`Scanner`].
    pub fn with_scanner(self, scanner: &'a dyn Scanner<Observation>) -> Self {
        Self { scanner: Some(scanner), ..self }
    }
}

/// Each capability's answer, or what stands for it in a model that lacks it.
#[doc(hidden)]
impl<'a, Input, Observation> Capabilities<'a, Input, Observation> {
    pub fn control<'b>(&self, input: &'b Input) -> &'b [f64] {
        self.values.map_or(&[], |values| values.control(input))
    }

    pub fn control_mut<'b>(&self, input: &'b mut Input) -> &'b mut [f64] {
        self.values.map_or(&mut [], |values| values.control_mut(input))
    }

    pub fn doubts<'b>(&self, input: &'b Input) -> &'b [f64] {
        self.values.map_or(&[], |values| values.doubts(input))
    }

    pub fn doubts_mut<'b>(&self, input: &'b mut Input) -> &'b mut [f64] {
        self.values.map_or(&mut [], |values| values.doubts_mut(input))
    }

    pub fn reading<'b>(&self, observation: &'b Observation) -> &'b [f64] {
        self.values.map_or(&[], |values| values.reading(observation))
    }

    /// A step as a model's programs read it.
    #[inline]
    pub fn numbers<'b>(&self, step: &Step<'b, Input>) -> Numbers<'b> {
        Numbers {
            clock: [step.time, step.dt, step.share],
            values: self.control(step.input),
            doubts: self.doubts(step.input),
            composed: self.values.map_or(&[], |values| values.composed(step.input)),
            ..Numbers::default()
        }
    }

    #[inline]
    pub fn leg(&self, step: &Step<Input>) -> Option<Leg> {
        self.odometer?.leg(step)
    }

    /// The one step that stands for these, which end at this time. It is written into `room`.
    pub fn composed<'b>(
        &self,
        steps: &Composition,
        time: f64,
        room: &'b mut Input,
    ) -> Step<'b, Input> {
        if let Some(odometer) = self.odometer {
            odometer.compose(steps, room);
        }
        Step::new(time, steps.seconds, room)
    }

    pub fn has_odometer(&self) -> bool {
        self.odometer.is_some()
    }

    pub fn travel(&self, step: &Step<Input>) -> [f64; 2] {
        self.odometer.map_or([f64::INFINITY; 2], |odometer| odometer.travel(step))
    }

    pub fn imu(&self, input: &Input) -> Option<[[f64; 3]; 2]> {
        self.inertial?.force_and_rate(input)
    }

    pub fn scan(&self, observation: &'a Observation) -> Option<Scan<'a>> {
        self.scanner?.scan(observation)
    }
}

impl<Input, Observation> fmt::Debug for Capabilities<'_, Input, Observation> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Capabilities")
            .field("values", &self.values.is_some())
            .field("odometer", &self.odometer.is_some())
            .field("inertial", &self.inertial.is_some())
            .field("scanner", &self.scanner.is_some())
            .finish()
    }
}
