//! What a reader gets of a signal, and what a writer gives it.

use super::Value;
use crate::LogicalTime;
use crate::fom::wire::WireError;
use serde::{Deserialize, Serialize};

/// Whether a signal's value is current. The variants are ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quality {
    /// The value is its source's current one.
    Valid,
    /// The source is joined, but has no current value or computes it from a stale input.
    Stale,
    /// The source has left the federation, or the instance was deleted.
    Lost,
}

/// The newest value of a signal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The last value that was received.
    pub value: Value,
    /// Its timestamp, if it was sent with one.
    pub timestamp: Option<LogicalTime>,
    /// Whether it is still current.
    pub quality: Quality,
}

/// The latest change of a signal that is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Update {
    /// Its source sent a value, which may equal the previous one. The quality is valid or stale.
    Sample(Sample),
    /// It became stale, and no value was sent.
    Stale,
    /// Its source has left the federation, or its instance was deleted.
    Lost,
    /// Its source sent bytes that do not contain it. It is stale, and has no value.
    Unreadable(WireError),
}

/// What a writer gives a signal in one send.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    /// A current value.
    Valid(Value),
    /// A value that is sent, and that readers of the signal see as stale.
    Stale(Value),
    /// No value is sent, and readers of the signal see their last one as stale.
    Withheld,
    /// No value is sent, and the quality stays as it is.
    Unchanged,
}
