//! Wall-clock time, which staleness is measured in.

pub use pacer_rt_clock::clock::now_ns as now;
use pacer_rt_clock::units::Period;
use serde::Deserialize;

/// Nanoseconds: a length of time, or an instant of `CLOCK_MONOTONIC`.
pub type Nanos = u64;

/// A timeout that never ends, or an instant that never comes.
pub const NEVER: Nanos = Nanos::MAX;

pub(crate) const MILLISECOND: Nanos = 1_000_000;
pub(crate) const SECOND: Nanos = 1_000_000_000;

/// A length of time in a rig file: `"50ms"`, a rate such as `"60Hz"`, or `"never"`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Interval {
    /// From 1 µs to an hour.
    Of(Period),
    /// Without end.
    Never,
}

impl Interval {
    /// The length to the nearest nanosecond, or [`NEVER`].
    pub fn nanos(self) -> Nanos {
        match self {
            Self::Of(period) => period.frame_ns(1),
            Self::Never => NEVER,
        }
    }
}

impl TryFrom<String> for Interval {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text == "never" {
            return Ok(Self::Never);
        }
        let interval = Self::Of(text.parse::<Period>().map_err(|error| error.to_string())?);
        if !(1000..=3600 * SECOND).contains(&interval.nanos()) {
            return Err(format!("{text:?} is not a time from 1us to an hour"));
        }
        Ok(interval)
    }
}
