//! The typed value of a signal.

use serde::{Deserialize, Serialize};
use std::fmt;

/// A signal's value. Integers are exact over their whole range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// A boolean.
    Bool(bool),
    /// A signed integer or an enumerator.
    I64(i64),
    /// An unsigned integer.
    U64(u64),
    /// A floating-point number.
    F64(f64),
}

impl Value {
    /// The nearest 64-bit float. A boolean is 0 or 1.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(flag) => flag.into(),
            Self::I64(integer) => integer as f64,
            Self::U64(integer) => integer as f64,
            Self::F64(float) => float,
        }
    }

    /// The exact integer, or `None` for [`Value::F64`]. A boolean is 0 or 1.
    #[inline]
    pub fn to_integer(self) -> Option<i128> {
        match self {
            Self::Bool(flag) => Some(flag.into()),
            Self::I64(integer) => Some(integer.into()),
            Self::U64(integer) => Some(integer.into()),
            Self::F64(_) => None,
        }
    }
}

impl Default for Value {
    fn default() -> Self {
        Self::F64(0.0)
    }
}

impl From<f64> for Value {
    #[inline]
    fn from(float: f64) -> Self {
        Self::F64(float)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(formatter),
            Self::I64(integer) => integer.fmt(formatter),
            Self::U64(integer) => integer.fmt(formatter),
            Self::F64(float) => float.fmt(formatter),
        }
    }
}
