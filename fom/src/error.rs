//! What goes wrong, and where, while modules are loaded.

use std::fmt;

/// The class of an [`Error`], after the standard's exceptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The file could not be read.
    CouldNotOpen,
    /// The file is not a well-formed object model, or exceeds a limit.
    Reading,
    /// Two definitions contradict each other.
    Inconsistent,
}

/// Why modules could not be loaded. Prints as `file:line:column: cause`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Error {
    kind: ErrorKind,
    place: String,
    cause: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, place: &str, cause: impl fmt::Display) -> Self {
        Self { kind, place: printable(place), cause: printable(&cause.to_string()) }
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// Something doubtful that does not stop a model from loading. Prints as `file:line:column: cause`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Warning {
    /// `file:line:column`.
    pub place: String,
    /// What was found, and what was done about it.
    pub cause: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.cause)
    }
}

/// Text from a file, with the control characters that could drive a terminal replaced.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
