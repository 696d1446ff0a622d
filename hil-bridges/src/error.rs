//! Mistakes in a rig file's mapping.

use std::ops::Range;

/// A range of bytes in the rig file.
pub type Span = Range<usize>;

/// A mistake in a `[[bridge]]` or `[[path]]` table.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct MappingError {
    /// The cause and its remedy.
    pub message: String,
    /// Where the mistake is.
    pub span: Span,
    /// The entry that this one conflicts with.
    pub other: Option<Span>,
}

pub(crate) type Result<T> = std::result::Result<T, MappingError>;

impl MappingError {
    /// A mistake at `span`.
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, other: None }
    }
}

/// Returns a [`MappingError`] at a span, optionally `with` the span that it conflicts with.
macro_rules! refuse {
    ($span:expr, with $other:expr, $($message:tt)+) => {
        return Err($crate::MappingError { message: format!($($message)+), span: $span, other: $other.into() })
    };
    ($span:expr, $($message:tt)+) => {
        return Err($crate::MappingError::new($span, format!($($message)+)))
    };
}
pub(crate) use refuse;

/// The end of a message about an unknown name: the nearest known one, if any is near.
pub(crate) fn suggestion<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    let nearest = pacer_rti::fom::nearest(name, known);
    nearest.map_or_else(String::new, |other| format!("; did you mean {:?}?", other.as_ref()))
}
