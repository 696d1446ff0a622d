//! Logical time in seconds and in frames.

use crate::{LogicalTime, LogicalTimeInterval, Period, TimeType};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// How a federation's logical time maps to seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timebase {
    /// The length of one unit of logical time.
    pub unit: Period,
    /// The time of the first frame.
    pub start: LogicalTime,
}

impl Timebase {
    /// A timebase whose first frame is `start` after time zero. The default unit is a microsecond
    /// for integers, and a second for floats.
    pub fn new(time_type: TimeType, unit: Option<Period>, start: Duration) -> Self {
        let default_ns = if time_type == TimeType::Integer64 { 1000 } else { 1_000_000_000 };
        let unit = unit.or(Period::new(default_ns, 1)).expect("the defaults are not zero");
        let start = match time_type {
            TimeType::Integer64 => LogicalTime::Integer64(units_in(start.as_nanos(), 1, unit)),
            TimeType::Float64 => LogicalTime::Float64(start.as_secs_f64() / unit.as_secs_f64()),
        };
        Self { unit, start }
    }

    /// The implementation of logical time.
    pub fn time_type(&self) -> TimeType {
        match self.start {
            LogicalTime::Integer64(_) => TimeType::Integer64,
            LogicalTime::Float64(_) => TimeType::Float64,
        }
    }

    fn unit_ns(&self) -> f64 {
        self.unit.numerator() as f64 / self.unit.denominator() as f64
    }

    /// The nanoseconds from the first frame to `time`; zero for an earlier time.
    #[inline]
    pub fn elapsed_ns(&self, time: LogicalTime) -> u64 {
        match self.start {
            LogicalTime::Integer64(start) => {
                self.unit.frame_ns(time.as_i64().saturating_sub(start).max(0) as u64)
            }
            LogicalTime::Float64(start) => {
                ((time.as_f64() - start) * self.unit_ns()).round() as u64
            }
        }
    }

    /// `time` in seconds.
    pub fn seconds(&self, time: LogicalTime) -> f64 {
        time.as_f64() * self.unit_ns() / 1e9
    }

    /// The time of frame `number`. It is worked out from the number, so nothing drifts.
    pub fn frame_time(&self, step: Period, number: u64) -> LogicalTime {
        let numerator_ns = u128::from(number) * u128::from(step.numerator());
        match self.start {
            LogicalTime::Integer64(start) => {
                start.saturating_add(units_in(numerator_ns, step.denominator(), self.unit)).into()
            }
            LogicalTime::Float64(start) => {
                (start + numerator_ns as f64 / (step.denominator() as f64 * self.unit_ns())).into()
            }
        }
    }

    /// The first frame at or after `time`.
    pub fn first_frame_from(&self, step: Period, time: LogicalTime) -> u64 {
        let near = step.frames_in(self.elapsed_ns(time)).saturating_sub(1);
        (near..near.saturating_add(3))
            .find(|&number| self.frame_time(step, number) >= time)
            .unwrap_or(near)
    }

    /// The longest lookahead with which every frame can still send at the next frame's time.
    pub fn lookahead(&self, step: Period) -> LogicalTimeInterval {
        let units = step.numerator() as f64 / (step.denominator() as f64 * self.unit_ns());
        match self.start {
            LogicalTime::Integer64(_) => (units as i64).into(),
            // Frame times are rounded; this leaves room for that over 10^12 frames.
            LogicalTime::Float64(start) => {
                (units - units / 1024.0 - 2.0 * f64::EPSILON * start).max(0.0).into()
            }
        }
    }

    /// How far rounding can put a frame's time from its exact place.
    pub(crate) fn slack_ns(&self, step: Period) -> u64 {
        let rounding = if self.time_type() == TimeType::Integer64 && !step.is_multiple_of(self.unit)
        {
            self.unit_ns() / 2.0
        } else {
            0.0
        };
        rounding as u64 + (step.frame_ns(1) / 16).min(1000)
    }
}

/// `numerator_ns / denominator` nanoseconds, to the nearest `unit`.
fn units_in(numerator_ns: u128, denominator: u64, unit: Period) -> i64 {
    let divisor = u128::from(denominator) * u128::from(unit.numerator());
    let units = numerator_ns.saturating_mul(unit.denominator().into()).saturating_add(divisor / 2)
        / divisor;
    i64::try_from(units).unwrap_or(i64::MAX)
}
