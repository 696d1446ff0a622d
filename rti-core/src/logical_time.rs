//! Logical time, as federates see it and as the RTI compares it.

use crate::error::error;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fmt;

macro_rules! time_value {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
        pub enum $name {
            /// In a federation that uses `HLAinteger64Time`.
            Integer64(i64),
            /// In a federation that uses `HLAfloat64Time`.
            Float64(f64),
        }

        impl $name {
            /// The value as a float, which rounds an integer above 2^53.
            pub fn as_f64(self) -> f64 {
                match self {
                    Self::Integer64(value) => value as f64,
                    Self::Float64(value) => value,
                }
            }

            /// The value as an integer, which drops a float's fraction.
            pub fn as_i64(self) -> i64 {
                match self {
                    Self::Integer64(value) => value,
                    Self::Float64(value) => value as i64,
                }
            }
        }

        impl From<i64> for $name {
            #[inline]
            fn from(value: i64) -> Self {
                Self::Integer64(value)
            }
        }

        impl From<f64> for $name {
            #[inline]
            fn from(value: f64) -> Self {
                Self::Float64(value)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    Self::Integer64(value) => fmt::Display::fmt(value, f),
                    Self::Float64(value) => fmt::Debug::fmt(value, f),
                }
            }
        }
    };
}

time_value! {
    /// A point in logical time. It must be of the federation's [`TimeType`], and not negative.
    LogicalTime
}
time_value! {
    /// A length of logical time. It must be of the federation's [`TimeType`], and not negative.
    LogicalTimeInterval
}

/// A time or an interval as its rank among all values of its type.
///
/// Floats that are not negative sort like their bits, so one comparison serves both types, and
/// "strictly after `t`" is simply the [next](Self::next) stamp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(pub u64);

impl Stamp {
    /// The initial time, or an empty interval.
    pub const ZERO: Self = Self(0);
    /// Later than the final time.
    pub const NEVER: Self = Self(u64::MAX);

    /// The smallest later stamp.
    #[inline]
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

/// A federation's implementation of logical time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimeType {
    /// `HLAinteger64Time`.
    Integer64,
    /// `HLAfloat64Time`.
    Float64,
}

impl TimeType {
    /// The type with the standard's `name`. An empty name means `HLAfloat64Time`.
    pub fn from_name(name: &str) -> Result<Self> {
        match name {
            "HLAinteger64Time" => Ok(Self::Integer64),
            "HLAfloat64Time" | "" => Ok(Self::Float64),
            _ => Err(error!(
                CouldNotCreateLogicalTimeFactory,
                "{name:?} is neither HLAinteger64Time nor HLAfloat64Time"
            )),
        }
    }

    /// The standard's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Integer64 => "HLAinteger64Time",
            Self::Float64 => "HLAfloat64Time",
        }
    }

    /// The latest finite time.
    pub fn final_time(self) -> LogicalTime {
        self.time(self.last())
    }

    #[inline]
    pub(crate) fn last(self) -> Stamp {
        match self {
            Self::Integer64 => Stamp(i64::MAX as u64),
            Self::Float64 => Stamp(f64::MAX.to_bits()),
        }
    }

    /// The stamp of a time that a federate gave.
    #[inline]
    pub fn stamp(self, time: LogicalTime) -> Result<Stamp> {
        match (self, time) {
            (Self::Integer64, LogicalTime::Integer64(value)) if value >= 0 => {
                Ok(Stamp(value as u64))
            }
            (Self::Float64, LogicalTime::Float64(value)) if value >= 0.0 => {
                Ok(Stamp(value.abs().to_bits()))
            }
            _ => Err(self.invalid(time)),
        }
    }

    #[cold]
    fn invalid(self, time: LogicalTime) -> Error {
        error!(InvalidLogicalTime, "{time:?} is not an {} of zero or more", self.name())
    }

    /// The time of a stamp. Stamps beyond the final time give the final time.
    #[inline]
    pub fn time(self, stamp: Stamp) -> LogicalTime {
        match self {
            Self::Integer64 => LogicalTime::Integer64(stamp.min(self.last()).0 as i64),
            Self::Float64 if stamp.0 > f64::INFINITY.to_bits() => LogicalTime::Float64(f64::MAX),
            Self::Float64 => LogicalTime::Float64(f64::from_bits(stamp.0)),
        }
    }

    pub(crate) fn lookahead(self, interval: LogicalTimeInterval) -> Result<Stamp> {
        let time = match interval {
            LogicalTimeInterval::Integer64(value) => value.into(),
            LogicalTimeInterval::Float64(value) => value.into(),
        };
        self.stamp(time).map_err(|invalid| error!(InvalidLookahead, "{}", invalid.cause()))
    }

    pub(crate) fn interval(self, stamp: Stamp) -> LogicalTimeInterval {
        match self.time(stamp) {
            LogicalTime::Integer64(value) => value.into(),
            LogicalTime::Float64(value) => value.into(),
        }
    }

    /// The lowest stamp that a regulator at `time` may send. Without lookahead that is `time`
    /// itself only if messages at `time` are still `available` to it.
    #[inline]
    pub(crate) fn floor(self, time: Stamp, lookahead: Stamp, available: bool) -> Stamp {
        if lookahead == Stamp::ZERO && available {
            return time;
        }
        let sum = match self {
            Self::Integer64 => Stamp(time.0.saturating_add(lookahead.0)),
            Self::Float64 => {
                Stamp((f64::from_bits(time.0) + f64::from_bits(lookahead.0)).to_bits())
            }
        };
        Some(sum.max(time.next())).filter(|&floor| floor <= self.last()).unwrap_or(Stamp::NEVER)
    }

    /// `later - earlier`, or zero.
    pub(crate) fn difference(self, later: Stamp, earlier: Stamp) -> Stamp {
        let later = later.min(self.last());
        match self {
            _ if later <= earlier => Stamp::ZERO,
            Self::Integer64 => Stamp(later.0 - earlier.0),
            Self::Float64 => Stamp((f64::from_bits(later.0) - f64::from_bits(earlier.0)).to_bits()),
        }
    }
}
