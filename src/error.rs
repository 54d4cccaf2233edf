//! The one error type.

use alloc::{boxed::Box, string::String};
use core::{fmt, ops::Range};

/// A result whose error is [`Error`].
///
/// ```
/// fn rover() -> motes::Result<motes::ScenarioTracker> {
///     motes::Scenario::open("scenarios/rover.toml")?.tracker()
/// }
/// ```
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// Why a call failed. A filter or tracker that returns one is as it was before the call.
///
/// ```
/// let mut robot = motes::Scenario::open("scenarios/rover.toml")?.tracker()?;
/// robot.push("gps", 0, &[48.137, 11.575], None)?;
/// let error = robot.push("gps", 1, &[48.137], None).unwrap_err();
/// assert!(matches!(error, motes::Error::InvalidArgument { .. }));
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// A setting or argument is outside its range.
    #[non_exhaustive]
    InvalidArgument {
        /// What was given.
        name: &'static str,
        /// What it has to be.
        requirement: &'static str,
    },
    /// The time step is negative or not finite, or is not the model's fixed step.
    InvalidStep(f64),
    /// A log-density was NaN or plus infinity.
    #[non_exhaustive]
    InvalidScore {
        /// The first particle or sample with such a score.
        particle: usize,
    },
    /// The model produced a state that is not finite.
    #[non_exhaustive]
    InvalidState {
        /// The first particle with such a state.
        particle: usize,
        /// The index of the component.
        component: usize,
    },
    /// A matrix is not a covariance, for the reason given.
    InvalidCovariance(&'static str),
    /// The target density rose above the rejection sampler's envelope.
    #[non_exhaustive]
    EnvelopeViolated {
        /// The logarithm of target over envelope at that point.
        log_excess: f64,
    },
    /// The rejection sampler used up its proposals.
    #[non_exhaustive]
    BudgetExhausted {
        /// How many samples it had accepted.
        accepted: usize,
    },
    /// The method cannot serve this model, for the reason given.
    Unsupported(&'static str),
    /// The machine does not have the memory.
    #[non_exhaustive]
    OutOfMemory {
        /// About how much was needed.
        bytes: u64,
    },
    /// A mistake in a model's equations or settings.
    Model(Box<ModelError>),
    /// A file could not be read, understood or written. The text names the file, line and cause.
    File(String),
    /// The caller asked for the work to stop.
    Interrupted,
    /// The system could not read or write a file. Like the three variants below, it comes only to a
    /// caller who asks for [`typed_errors`](crate::Scenario::typed_errors); others get `File`.
    #[cfg(feature = "scenario")]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: std::path::PathBuf,
        /// What went wrong.
        kind: std::io::ErrorKind,
        /// The same in words.
        cause: String,
    },
    /// One line of a log, a table or a map's description cannot be used.
    #[cfg(feature = "scenario")]
    #[non_exhaustive]
    InvalidLine {
        /// The file.
        path: std::path::PathBuf,
        /// The line, counted from 1.
        line: u64,
        /// What is wrong with it.
        cause: String,
    },
    /// A scenario has a mistake.
    #[cfg(feature = "scenario")]
    #[non_exhaustive]
    InvalidScenario {
        /// The key that is to blame; empty if the text is not TOML.
        key: String,
        /// What is wrong, with the line quoted.
        message: String,
    },
    /// A checkpoint was refused.
    #[cfg(feature = "scenario")]
    #[non_exhaustive]
    Checkpoint {
        /// Why.
        fault: CheckpointFault,
        /// The same in words.
        message: String,
    },
}

/// Why a checkpoint was refused.
///
/// ```
/// use motes::{CheckpointFault, Error, Scenario};
///
/// let mut robot = Scenario::open("scenarios/rover.toml")?.typed_errors().tracker()?;
/// let refusal = robot.restore(b"half a file");
/// assert!(matches!(refusal, Err(Error::Checkpoint { fault: CheckpointFault::Damaged, .. })));
/// # Ok::<(), Error>(())
/// ```
#[cfg(feature = "scenario")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckpointFault {
    /// It is cut short, altered, or no checkpoint at all.
    Damaged,
    /// A later release wrote it.
    LaterFormat,
    /// Its equations, origin, landmarks or map are not this tracker's.
    AnotherModel,
    /// Its kind of filter, number of particles or rejuvenation window is not this tracker's.
    AnotherFilter,
}

/// A mistake in an [`EquationModel`](crate::EquationModel), with its place.
///
/// ```
/// let built = motes::EquationModel::builder().set("motion.model", "unicylce").build();
/// assert!(matches!(built, Err(motes::Error::Model(error)) if error.key == "motion.model"));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModelError {
    /// The key that holds the mistake, as a scenario file spells it: `sensors.radio.noise`.
    pub key: String,
    /// The bytes of that key's text that are wrong, if only part of it is.
    pub span: Option<Range<usize>>,
    /// What is wrong, and what may have been meant.
    pub message: String,
}

impl Error {
    pub(crate) fn model(key: &str, span: Option<Range<usize>>, message: impl Into<String>) -> Self {
        Self::Model(Box::new(ModelError { key: key.into(), span, message: message.into() }))
    }

    /// Programs written for the first release match on `File`, so the rest has to be asked for.
    #[cfg(feature = "scenario")]
    pub(crate) fn typed_if(self, typed: bool) -> Self {
        match self {
            Self::Io { .. }
            | Self::InvalidLine { .. }
            | Self::InvalidScenario { .. }
            | Self::Checkpoint { .. }
                if !typed =>
            {
                Self::File(self.to_string())
            }
            error => error,
        }
    }
}

pub(crate) fn require(holds: bool, name: &'static str, requirement: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidArgument { name, requirement }) }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidArgument { name, requirement } => {
                write!(f, "{name} must be {requirement}")
            }
            Self::InvalidStep(dt) => write!(
                f,
                "cannot step by {dt} s: a step is finite, not negative, and equal to the model's fixed step if it has one"
            ),
            Self::InvalidScore { particle } => {
                write!(f, "the log-density of particle {particle} is NaN or infinite")
            }
            Self::InvalidState { particle, component } => {
                write!(f, "component {component} of particle {particle} is not finite")
            }
            Self::InvalidCovariance(reason) => write!(f, "not a covariance matrix: {reason}"),
            Self::EnvelopeViolated { log_excess } => {
                write!(
                    f,
                    "the target exceeds the envelope: raise the log bound by at least {log_excess}"
                )
            }
            Self::BudgetExhausted { accepted } => {
                write!(f, "the budget of proposals ran out with {accepted} samples accepted")
            }
            Self::Unsupported(reason) => f.write_str(reason),
            Self::OutOfMemory { bytes } => {
                write!(
                    f,
                    "this needs about {} MB, more memory than is available",
                    bytes / 1_000_000
                )
            }
            Self::Model(error) => write!(f, "{}: {}", error.key, error.message),
            Self::File(message) => f.write_str(message),
            Self::Interrupted => f.write_str("interrupted"),
            #[cfg(feature = "scenario")]
            Self::Io { path, cause, .. } => write!(f, "{}: {cause}", path.display()),
            #[cfg(feature = "scenario")]
            Self::InvalidLine { path, line, cause } => {
                write!(f, "{}:{line}: {cause}", path.display())
            }
            #[cfg(feature = "scenario")]
            Self::InvalidScenario { message, .. } | Self::Checkpoint { message, .. } => {
                f.write_str(message)
            }
        }
    }
}

impl core::error::Error for Error {}
