//! The fixed facts about a model: its components, its sensors, and how its inputs are timed.

use alloc::{string::String, sync::Arc, vec::Vec};

use serde::{Deserialize, Serialize};

use super::{Carried, LinearPart};
use crate::error::{Result, require};
use crate::math::lanes::{Column, lanes, vectorised};
use crate::math::{round, seconds, wrap_angle};

/// The most components that a state may have.
pub(crate) const MAX_COMPONENTS: usize = 64;

/// What sort of number a component is.
///
/// ```
/// let mut robot = motes::Scenario::open("scenarios/rover.toml")?.tracker()?;
/// robot.push("gps", 0, &[48.137, 11.575], None)?;
/// assert_eq!(robot.tracker().components()[2].kind(), motes::Kind::Angle);
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// An ordinary number.
    Real,
    /// Radians: wrapped into `[-π, π]` after each transition, and averaged on the circle.
    Angle,
    /// A whole number or a label. It is never jittered.
    Discrete,
    /// An unknown constant, which the transition leaves alone.
    Parameter,
    /// One of three in a row that hold a rotation vector: the axis, times the angle in radians. Their
    /// covariance is that of a small further turn about the world's axes.
    Rotation,
}

/// One number of the state.
///
/// ```
/// let charge = motes::Component::new("charge", motes::Kind::Real).bounded(0.0, 1.0);
/// assert_eq!(charge.name(), "charge");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Component {
    name: String,
    kind: Kind,
    pub(crate) bounds: (f64, f64),
    /// Set where the equations show that it is always a whole number.
    #[serde(skip)]
    pub(crate) is_count: bool,
    /// Set for one that only helps a filter along, and has no true value to be scored against.
    #[serde(skip)]
    pub(crate) is_auxiliary: bool,
}

impl Component {
    /// A component without bounds.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
            bounds: (f64::NEG_INFINITY, f64::INFINITY),
            is_count: false,
            is_auxiliary: false,
        }
    }

    /// Keeps regularisation between these values, such as a noise level above zero.
    #[must_use]
    pub fn bounded(self, low: f64, high: f64) -> Self {
        Self { bounds: (low, high), ..self }
    }

    /// Its name in outputs.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What sort of number it is.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub(crate) fn is_discrete(&self) -> bool {
        self.kind == Kind::Discrete || self.is_count
    }

    /// The value in its usual range: wrapped, for an angle. Also right for a difference of values.
    #[inline(always)]
    pub(crate) fn wrap(&self, value: f64) -> f64 {
        if self.kind == Kind::Angle { wrap_angle(value) } else { value }
    }
}

/// What a column measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Quantity {
    /// A coordinate or a displacement, which has a sign.
    Length,
    /// A length that cannot be negative.
    Range,
    Speed,
    Angle,
    /// An angle from the way that the observer faces.
    Bearing,
    TurnRate,
    /// What an accelerometer reads.
    Acceleration,
    MagneticField,
    Pressure,
}

impl Quantity {
    pub(crate) fn is_angle(self) -> bool {
        matches!(self, Self::Angle | Self::Bearing)
    }
}

/// One number of a control or a reading.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ColumnInfo {
    pub(crate) name: String,
    pub(crate) quantity: Option<Quantity>,
    /// False for one that only says what was looked at, or how well.
    pub(crate) observed: bool,
}

/// How a filter treats one sensor's observations.
///
/// ```
/// let gps = motes::SensorInfo::new("gps").gate(4.0).locates();
/// assert_eq!(gps.name(), "gps");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SensorInfo {
    pub(crate) name: String,
    pub(crate) gate: Option<f64>,
    pub(crate) locates: bool,
    pub(crate) maps: bool,
    pub(crate) is_scan: bool,
    /// The names of its residuals, where known.
    pub(crate) channels: Vec<String>,
    /// Whether it has a `scale` and a `bias` that a finding can tell the user to estimate.
    pub(crate) calibrated: bool,
    /// The share of outliers that its density has room for.
    pub(crate) tolerance: Option<f64>,
    /// Whether its noise is an allowance for errors that last, so that its misses are neither white nor
    /// as large as that.
    pub(crate) is_loose: bool,
    /// Whether it raises its own noise while it is disturbed.
    pub(crate) adapts: bool,
    /// Whether its rows only say that a constraint holds.
    pub(crate) is_switched: bool,
    /// Whether a reading places the state only somewhere along a line of sight.
    pub(crate) leaves_a_ray: bool,
    /// Whether its residuals hold all that a reading says. Unknown for a model in Rust.
    pub(crate) is_gaussian: bool,
    /// Empty for a model in Rust.
    pub(crate) columns: Vec<ColumnInfo>,
    /// The seconds of silence that are a fault, if its rhythm is not to decide.
    pub(crate) timeout: Option<f64>,
}

impl SensorInfo {
    /// A sensor with this name in counts and findings.
    pub fn new(name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            name,
            gate: None,
            locates: false,
            maps: false,
            is_scan: false,
            channels: Vec::new(),
            calibrated: false,
            tolerance: None,
            is_loose: false,
            adapts: false,
            is_switched: false,
            leaves_a_ray: false,
            is_gaussian: false,
            columns: Vec::new(),
            timeout: None,
        }
    }

    /// Skips an observation with a residual past this many predicted standard deviations.
    /// It needs [`residuals`](crate::StateSpaceModel::residuals).
    #[must_use]
    pub fn gate(self, standard_deviations: f64) -> Self {
        Self { gate: Some(standard_deviations), ..self }
    }

    /// Says that [`sample_from_observation`](crate::StateSpaceModel::sample_from_observation) serves
    /// this sensor, so that the filter can start and recover from it.
    #[must_use]
    pub fn locates(self) -> Self {
        Self { locates: true, ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Which stretch of time a time-stamped control describes.
///
/// ```
/// // In a model whose controls are the distances since the one before:
/// # struct Gauge;
/// # impl Gauge {
/// fn timing(&self) -> motes::Timing {
///     motes::Timing::Increment
/// }
/// # }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Timing {
    /// From its stamp until the next control: a command.
    #[default]
    Held,
    /// From the control before until its stamp: a speed measured over that interval.
    Preceding,
    /// As `Preceding`, but a total such as a distance, of which each step takes its
    /// [`share`](crate::Step::share).
    Increment,
}

/// Everything that the engine needs to size its buffers.
#[derive(Clone, Debug, Default)]
pub struct Description {
    pub(crate) components: Vec<Component>,
    pub(crate) sensors: Vec<SensorInfo>,
    /// Normals for one transition.
    pub(crate) draws: usize,
    /// Normals for a first state, whether from the prior or from an observation.
    pub(crate) start_draws: usize,
    pub(crate) registers: usize,
    pub(crate) scalars: usize,
    pub(crate) spare_columns: usize,
    pub(crate) starts_unknown: bool,
    pub(crate) fixed_step: Option<f64>,
    /// A longer gap is taken in equal parts.
    pub(crate) max_step: Option<f64>,
    pub(crate) timing: Timing,
    /// Whether controls are running totals, of which only differences count.
    pub(crate) cumulative: bool,
    /// The columns of a control. Empty for a model in Rust.
    pub(crate) controls: Vec<ColumnInfo>,
    /// The seconds of silence after which a control is stale, if its rhythm is not to decide.
    pub(crate) timeout: Option<f64>,
    /// The velocities whose first value is only the catalogue's guess.
    pub(crate) open_velocities: Vec<usize>,
    /// The first component of an attitude that is unknown at the start, and that the controls can level.
    pub(crate) levels: Option<usize>,
    /// Components that stay near zero, each with the spread of its mean over one second.
    pub(crate) restraints: Vec<(usize, f64)>,
    /// The first component of a gyro's bias that is to be read off whenever the IMU lies still.
    pub(crate) rests: Option<usize>,
    /// The first components of the velocity and the attitude, where an accelerometer joins them.
    pub(crate) strapdown: Option<[usize; 2]>,
    /// Whether an IMU drives the motion.
    pub(crate) is_inertial: bool,
    /// Whether the motion can move a state by many standard deviations.
    pub(crate) leaps: bool,
    pub(crate) digests: Digests,
    /// Whether some sensor maps its landmarks.
    pub(crate) maps: bool,
    /// What a model in Rust has declared.
    pub(crate) linear_part: Option<LinearPart>,
    /// Set for the model that a filter runs when it marginalises.
    pub(crate) carried: Option<Arc<Carried>>,
}

/// These tell one set of equations from another, in a checkpoint. They are zero for a model in Rust.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Digests {
    /// Of the settings as they were typed.
    pub(crate) text: u64,
    /// Of their tokens, which leaves out comments and spacing.
    pub(crate) tokens: u64,
    pub(crate) maps: u64,
}

impl Description {
    pub(crate) fn dimension(&self) -> usize {
        self.components.len()
    }

    /// The columns of a particle: its components, and what it carries.
    pub(crate) fn width(&self) -> usize {
        self.dimension() + self.carried.as_ref().map_or(0, |carried| carried.columns)
    }

    pub(crate) fn is_marginalised(&self, component: usize) -> bool {
        self.carried.as_ref().is_some_and(|carried| carried.components.contains(&component))
    }

    /// Whether only a Kalman filter can run it.
    pub(crate) fn needs_gaussians(&self) -> bool {
        self.levels.or(self.rests).is_some() || !self.restraints.is_empty()
    }

    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.components.iter().any(|component| component.kind == kind)
    }

    pub(crate) fn index(&self, name: &str) -> Option<usize> {
        self.components.iter().position(|component| component.name == name)
    }

    pub(crate) fn check(&self) -> Result<()> {
        require(
            (1..=MAX_COMPONENTS).contains(&self.dimension()),
            "the state",
            "1 to 64 components",
        )?;
        require(
            super::groups::are_whole(&self.components),
            "a rotation",
            "three components in a row",
        )?;
        require(self.draws.max(self.start_draws) <= 256, "the draws of one step", "at most 256")?;
        let ordered =
            self.components.iter().all(|component| component.bounds.0 <= component.bounds.1);
        require(ordered, "a component's bounds", "in rising order")?;
        let gates = self.sensors.iter().all(|sensor| sensor.gate.is_none_or(|gate| gate > 0.0));
        require(gates, "a gate", "above 0")?;
        let step = self.fixed_step.is_none_or(|step| (1e-9..1e9).contains(&step));
        require(step, "a fixed step", "between a nanosecond and 1e9 seconds")?;
        let found = !self.starts_unknown || self.sensors.iter().any(|sensor| sensor.locates);
        require(found, "a model with an unknown start", "given a sensor that locates")
    }

    /// The equal steps that this much time is taken in, unless the step is fixed.
    pub(crate) fn parts(&self, seconds: f64) -> f64 {
        self.max_step.map_or(1.0, |most| (-crate::math::floor(1e-6 - seconds / most)).max(1.0))
    }

    /// The number of steps from `now` to a time, the length of each, and the end of the last in seconds.
    /// A fixed-step model takes an event at its nearest step from the start.
    pub(crate) fn steps(&self, start: i64, now: i64, time: i64) -> (f64, f64, f64) {
        let Some(step) = self.fixed_step else {
            let gap = seconds(time.saturating_sub(now));
            let parts = self.parts(gap);
            return (parts, gap / parts, seconds(time));
        };
        let [from, to] = [now, time].map(|time| round(seconds(time.saturating_sub(start)) / step));
        (to - from, if to > from { step } else { 0.0 }, seconds(start) + to * step)
    }

    /// Refuses a step that no filter could take.
    pub(crate) fn check_step(&self, dt: f64) -> Result<()> {
        let fits = self.fixed_step.is_none_or(|step| dt == 0.0 || (dt - step).abs() <= 1e-6 * step);
        let fits = fits && self.parts(dt) == 1.0;
        if dt >= 0.0 && dt.is_finite() && fits {
            Ok(())
        } else {
            Err(crate::Error::InvalidStep(dt))
        }
    }

    pub(crate) fn sensor(&self, index: usize) -> Result<&SensorInfo> {
        let requirement = "one that the model lists";
        self.sensors
            .get(index)
            .ok_or(crate::Error::InvalidArgument { name: "the sensor", requirement })
    }
}

pub(crate) fn wrap_angles(components: &[Component], states: &mut [Column], len: usize) {
    for (_, column) in
        components.iter().zip(states).filter(|(component, _)| component.kind == Kind::Angle)
    {
        vectorised!(for lane in lanes(len) {
            column[lane] = wrap_angle(column[lane]);
        });
    }
}
