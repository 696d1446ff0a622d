//! One output: its limits, its rates and its safe value.

use super::{Demand, OutputState, OutputSummary, Rule};
use crate::Nanos;
use crate::layout::clamp;
use crate::tables::SafeValue;
use crate::time::SECOND;
use pacer_rti::signals::Value;

/// What an output does in one update.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Follow(Value),
    /// It keeps its value during a freeze.
    Hold,
    Safe,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Channel {
    pub rule: Rule,
    pub state: OutputState,
    /// It has had a fresh value since it was armed, so its source must keep sending.
    pub is_live: bool,
    pub forced_value: Option<Value>,
    /// It has reached its source's value, so `ramp` no longer applies.
    pub has_caught_up: bool,
    /// When its value last changed. Only an output with a rate keeps this.
    pub changed_at: Nanos,
}

impl Channel {
    pub fn new(rule: Rule) -> Self {
        Self {
            rule,
            state: if rule.safe == SafeValue::Hold { OutputState::Held } else { OutputState::Safe },
            is_live: false,
            forced_value: None,
            has_caught_up: false,
            changed_at: 0,
        }
    }

    /// A forced value counts as sent with each frame.
    #[inline]
    pub fn select_demand(&self, demand: &Demand, frame_at: Nanos) -> Demand {
        self.forced_value.map_or(*demand, |value| Demand { value, at: frame_at })
    }

    /// `value`, or the limit that it is beyond. An integer within the limits stays exact.
    #[inline]
    pub fn saturate(&self, value: Value) -> (Value, OutputState) {
        let float = value.to_f64();
        match clamp(float, self.rule.limits) {
            limited if limited == float => (value, OutputState::Live),
            limited => (Value::F64(limited), OutputState::Saturated),
        }
    }

    /// Moves `value` towards `target`, by no more than its rate allows in the time since it last
    /// changed, or in `max_interval` if that is less.
    #[inline]
    pub fn move_value(
        &mut self,
        value: &mut Value,
        target: Target,
        now: Nanos,
        max_interval: Nanos,
        summary: &mut OutputSummary,
    ) {
        let is_following = matches!(target, Target::Follow(_));
        let (mut next_value, mut state) = match (target, self.rule.safe) {
            (Target::Follow(requested), _) => self.saturate(requested),
            (Target::Safe, SafeValue::Number(safe)) => (Value::F64(safe), OutputState::Safe),
            (Target::Hold, _) | (Target::Safe, SafeValue::Hold) => (*value, OutputState::Held),
        };
        summary.is_live |= is_following;
        summary.is_saturated |= state == OutputState::Saturated;
        if is_following && self.forced_value.is_some() {
            state = OutputState::Forced;
        }
        let mut has_reached_target = true;
        if self.rule.ramp.is_some() || self.rule.max_rate.is_some() {
            let (current, requested) = (value.to_f64(), next_value.to_f64());
            let (rate, limited_state) = self.select_rate(is_following);
            let interval = now.saturating_sub(self.changed_at).min(max_interval);
            let max_change =
                rate.map_or(f64::INFINITY, |rate| rate * interval as f64 / SECOND as f64);
            if (requested - current).abs() > max_change {
                next_value = Value::F64(current + max_change.copysign(requested - current));
                state = limited_state;
                has_reached_target = false;
                summary.is_ramping_to_safe |= !is_following;
                summary.is_rate_limited |= state == OutputState::RateLimited;
            }
            if requested != current {
                self.changed_at = now;
            }
        }
        self.has_caught_up = is_following && (self.has_caught_up || has_reached_target);
        self.state = state;
        *value = next_value;
    }

    /// The rate that applies, and the state of an output that it limits.
    fn select_rate(&self, is_following: bool) -> (Option<f64>, OutputState) {
        let Rule { ramp, max_rate, .. } = self.rule;
        let is_ramp_slower = ramp.is_some_and(|ramp| max_rate.is_none_or(|rate| ramp <= rate));
        if !is_following || !self.has_caught_up && is_ramp_slower {
            (ramp, OutputState::Ramping)
        } else {
            (max_rate, OutputState::RateLimited)
        }
    }

    pub fn is_safe(&self, value: Value) -> bool {
        match self.rule.safe {
            SafeValue::Number(safe) => safe == value.to_f64(),
            SafeValue::Hold => true,
        }
    }
}
