//! The one error type.

use alloc::boxed::Box;
use alloc::string::String;
use core::fmt;
use core::ops::Range;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// Why a call failed. A filter or tracker that returns one is as it was before the call.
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
    /// The caller asked for the work to stop.
    Interrupted,
    /// The system could not read or write a file.
    #[cfg(feature = "std")]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: std::path::PathBuf,
        /// What went wrong.
        kind: std::io::ErrorKind,
        /// The same in words.
        cause: String,
    },
    /// A file was read, but does not hold what it has to.
    #[cfg(feature = "std")]
    #[non_exhaustive]
    InvalidFile {
        /// The file.
        path: std::path::PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// One line of a log, a table or a map's description cannot be used.
    #[cfg(feature = "std")]
    #[non_exhaustive]
    InvalidLine {
        /// The file.
        path: std::path::PathBuf,
        /// The line, counted from 1.
        line: u64,
        /// What is wrong with it.
        cause: String,
    },
    /// A command was asked for something that it cannot do.
    #[non_exhaustive]
    InvalidRequest {
        /// What was asked, and what could be.
        message: String,
    },
    /// A scenario has a mistake.
    #[non_exhaustive]
    InvalidScenario {
        /// The key that is to blame; empty if the text is not TOML.
        key: String,
        /// What is wrong, with the line quoted.
        message: String,
    },
    /// A checkpoint was refused.
    #[non_exhaustive]
    Checkpoint {
        /// Why.
        fault: CheckpointFault,
        /// The same in words.
        message: String,
    },
}

/// Why a checkpoint was refused.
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

impl CheckpointFault {
    /// Its name in the bindings: `damaged`, `later_format`, `another_model` or `another_filter`.
    pub fn name(self) -> &'static str {
        ["damaged", "later_format", "another_model", "another_filter"][self as usize]
    }
}

/// A mistake in an `EquationModel`, with its place.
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

/// The variants can gain fields, so the other motes crates make them with these.
#[doc(hidden)]
impl Error {
    pub fn argument(name: &'static str, requirement: &'static str) -> Self {
        Self::InvalidArgument { name, requirement }
    }

    pub fn state(component: usize) -> Self {
        Self::InvalidState { particle: 0, component }
    }

    pub fn score(particle: usize) -> Self {
        Self::InvalidScore { particle }
    }

    pub fn memory(bytes: u64) -> Self {
        Self::OutOfMemory { bytes }
    }

    pub fn model(key: &str, span: Option<Range<usize>>, message: impl Into<String>) -> Self {
        Self::Model(Box::new(ModelError { key: key.into(), span, message: message.into() }))
    }

    pub fn request(message: impl Into<String>) -> Self {
        Self::InvalidRequest { message: message.into() }
    }

    pub fn scenario(key: String, message: String) -> Self {
        Self::InvalidScenario { key, message }
    }

    pub fn checkpoint(fault: CheckpointFault, message: String) -> Self {
        Self::Checkpoint { fault, message }
    }

    #[cfg(feature = "std")]
    pub fn io(path: impl AsRef<std::path::Path>, cause: std::io::Error) -> Self {
        Self::Io { path: path.as_ref().into(), kind: cause.kind(), cause: cause.to_string() }
    }

    #[cfg(feature = "std")]
    pub fn file(path: impl AsRef<std::path::Path>, cause: impl fmt::Display) -> Self {
        Self::InvalidFile { path: path.as_ref().into(), cause: cause.to_string() }
    }

    #[cfg(feature = "std")]
    pub fn line(path: impl AsRef<std::path::Path>, line: u64, cause: impl fmt::Display) -> Self {
        Self::InvalidLine { path: path.as_ref().into(), line, cause: cause.to_string() }
    }
}

/// The range of a setting that is a whole number, and its default.
#[derive(Clone, Copy)]
pub struct Count {
    pub least: usize,
    pub most: usize,
    pub usual: usize,
}

impl Count {
    pub fn holds(self, value: usize) -> bool {
        (self.least..=self.most).contains(&value)
    }
}

#[inline]
pub fn require(holds: bool, name: &'static str, requirement: &'static str) -> Result<()> {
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
            Self::Interrupted => f.write_str("interrupted"),
            #[cfg(feature = "std")]
            Self::Io { path, cause, .. } | Self::InvalidFile { path, cause } => {
                write!(f, "{}: {cause}", path.display())
            }
            #[cfg(feature = "std")]
            Self::InvalidLine { path, line, cause } => {
                write!(f, "{}:{line}: {cause}", path.display())
            }
            Self::InvalidRequest { message }
            | Self::InvalidScenario { message, .. }
            | Self::Checkpoint { message, .. } => f.write_str(message),
        }
    }
}

impl core::error::Error for Error {}
