//! Decides what each output sends. It does no I/O and reads no clock: the caller supplies the time.

mod channel;
mod fault;
mod terms;

pub use fault::{Fault, InputFault};
pub use terms::*;

use crate::tables::{OnFreeze, Rearm, SafeValue};
use crate::time::SECOND;
use crate::{Bridge, NEVER, Nanos};
use channel::{Channel, Target};
use pacer_rti::signals::Value;

/// How long armed outputs wait for a required input that has never been heard. A board that resets
/// when its port opens needs a few seconds.
pub const START_UP: Nanos = 5 * SECOND;

/// The state of one bridge's outputs.
#[derive(Clone, Debug)]
pub struct Safety {
    policy: Policy,
    channels: Vec<Channel>,
    values: Vec<Value>,
    summary: OutputSummary,
    arming: Arming,
    inhibit: Option<Fault>,
    trip_count: u64,
    last_trip: Option<Fault>,
    /// The latest fault, armed or not, and when it was last seen.
    last_fault: Option<(Fault, Nanos)>,
    /// A source's fault since the last update, which the next update's values may no longer show.
    reported_source_fault: Option<Fault>,
    /// When the freeze was last confirmed.
    frozen_at: Option<Nanos>,
    armed_at: Nanos,
    resumed_at: Nanos,
    updated_at: Nanos,
    deadline: Nanos,
    is_following: bool,
    /// Another process has sent the device values since the last update.
    was_taken_over: bool,
}

impl Safety {
    /// Disarmed outputs at their safe values.
    pub fn new(bridge: &Bridge) -> Self {
        let rules = bridge.outputs.iter().map(|output| output.rule);
        Self {
            policy: bridge.policy,
            channels: rules.clone().map(Channel::new).collect(),
            values: rules.map(|rule| rule.initial.into()).collect(),
            summary: OutputSummary::default(),
            arming: Arming::Disarmed,
            inhibit: None,
            trip_count: 0,
            last_trip: None,
            last_fault: None,
            reported_source_fault: None,
            frozen_at: None,
            armed_at: 0,
            resumed_at: 0,
            updated_at: 0,
            deadline: NEVER,
            is_following: false,
            was_taken_over: false,
        }
    }

    /// What each output sends. A NaN stands for no value yet, and is never packed.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Why an output has its value.
    #[inline]
    pub fn state(&self, output: usize) -> OutputState {
        self.channels[output].state
    }

    /// What was true of any output at the last update.
    pub fn summary(&self) -> OutputSummary {
        self.summary
    }

    /// Whether the outputs are armed, or why not.
    pub fn arming(&self) -> Arming {
        self.arming
    }

    /// How often a fault has disarmed the outputs.
    pub fn trip_count(&self) -> u64 {
        self.trip_count
    }

    /// The last fault that did.
    pub fn last_trip(&self) -> Option<Fault> {
        self.last_trip
    }

    /// Whether this output follows its signal, as opposed to a force, a ramp or its safe value.
    pub fn is_tracking(&self, output: usize) -> bool {
        matches!(
            self.state(output),
            OutputState::Live | OutputState::Saturated | OutputState::RateLimited
        )
    }

    /// Whether the operator has forced this output.
    pub fn is_forced(&self, output: usize) -> bool {
        self.channels[output].forced_value.is_some()
    }

    /// Whether every output has reached its safe value.
    pub fn is_safe(&self) -> bool {
        self.channels.iter().zip(&self.values).all(|(channel, value)| channel.is_safe(*value))
    }

    /// When the next update is due: something goes stale, or a ramp moves on.
    pub fn deadline(&self) -> Nanos {
        self.deadline
    }

    /// Replaces the forces: each is an output's index and its value. Arming and limits still apply.
    pub fn set_forces(&mut self, forces: impl IntoIterator<Item = (usize, Value)>) {
        self.channels.iter_mut().for_each(|channel| channel.forced_value = None);
        for (output, value) in forces {
            self.channels[output].forced_value = Some(value);
        }
    }

    /// Makes the next [`Self::update`] act as if its values still had this `fault` of `output`'s
    /// source, which is `NotANumber` or `StaleSource`.
    pub(crate) fn report_source_fault(&mut self, output: usize, fault: Fault) {
        let is_following = self.channels[output].is_live && self.frozen_at.is_none();
        if !self.is_forced(output) && (is_following || fault == Fault::NotANumber(output)) {
            self.reported_source_fault.get_or_insert(fault);
        }
    }

    /// Goes on from the values that another process sent the device last. Live outputs trip.
    pub fn resume_from(&mut self, sent_values: impl IntoIterator<Item = Value>, now: Nanos) {
        let outputs = self.channels.iter_mut().zip(&mut self.values);
        for ((channel, value), sent_value) in outputs.zip(sent_values) {
            *value = sent_value;
            channel.has_caught_up = false;
            channel.changed_at = now;
        }
        self.was_taken_over = true;
    }

    /// Puts the outputs at their safe values at once, with no ramp.
    pub fn skip_ramps(&mut self) {
        for (channel, value) in self.channels.iter_mut().zip(&mut self.values) {
            if let SafeValue::Number(safe) = channel.rule.safe {
                *value = Value::F64(safe);
                channel.state = OutputState::Safe;
            }
        }
    }

    /// Takes a command that was given at `now`. It acts on the values at the next [`Self::update`].
    pub fn command(&mut self, command: Command, now: Nanos) {
        match command {
            Command::Arm => {
                self.prepare(NEVER, now);
                self.commit(now);
            }
            Command::Prepare { issued_at } => self.prepare(issued_at, now),
            Command::Commit => self.commit(now),
            Command::Disarm => self.arming = Arming::Disarmed,
            Command::Freeze => self.frozen_at = Some(now),
            Command::Resume if self.frozen_at.is_some() => {
                self.frozen_at = None;
                self.resumed_at = now;
            }
            Command::Inhibit(fault) => {
                self.inhibit = fault;
                // At once, so that a fault that ends before the next update is not missed.
                if let Some(fault) = fault {
                    self.raise_fault(fault, now);
                }
            }
            Command::Trip(fault) => self.raise_fault(fault, now),
            Command::Resume | Command::Start => {}
        }
    }

    fn prepare(&mut self, issued_at: Nanos, now: Nanos) {
        if self.arming == Arming::Armed || self.policy.display {
            return;
        }
        self.channels.iter_mut().for_each(|channel| channel.is_live = false);
        self.armed_at = now;
        self.arming = match self.last_fault {
            Some((fault, seen_at)) if seen_at >= issued_at => Arming::Refused(fault),
            _ => Arming::Prepared,
        };
    }

    fn commit(&mut self, now: Nanos) {
        match self.arming {
            Arming::Prepared => self.arming = Arming::Armed,
            Arming::Refused(fault) => self.trip(fault, now),
            Arming::Disarmed | Arming::Armed | Arming::Tripped(_) => {}
        }
    }

    fn raise_fault(&mut self, fault: Fault, now: Nanos) {
        self.last_fault = Some((fault, now));
        match self.arming {
            Arming::Armed => self.trip(fault, now),
            Arming::Prepared => self.arming = Arming::Refused(fault),
            Arming::Disarmed | Arming::Refused(_) | Arming::Tripped(_) => {}
        }
    }

    fn trip(&mut self, fault: Fault, now: Nanos) {
        self.arming = Arming::Tripped(fault);
        self.trip_count += 1;
        self.last_trip = Some(fault);
        self.last_fault = Some((fault, now));
        if self.frozen_at.is_some() {
            // Otherwise `rearm = "auto"` would go on holding.
            self.channels.iter_mut().for_each(|channel| channel.is_live = false);
        }
    }

    /// Computes the values for `now`, given the time of the federation's last frame. Returns true if
    /// the outputs have just stopped following the federation or reached their safe values, which the
    /// device must be sent at once.
    pub fn update(
        &mut self,
        now: Nanos,
        demands: &[Demand],
        frame_at: Nanos,
        health: Health,
    ) -> bool {
        let elapsed = now.saturating_sub(self.updated_at);
        // A process that was stopped may wake to fresh values; only this shows the gap.
        let has_missed_deadline =
            self.was_taken_over || now >= self.deadline && elapsed > self.policy.timeout;
        self.updated_at = now;
        self.deadline = NEVER;
        self.was_taken_over = false;
        let reported_fault = self.reported_source_fault.take();
        if self.policy.display {
            self.update_display(demands, frame_at);
            return false;
        }
        let device_fault = match health {
            Health::Failed(fault) => Some(fault),
            _ => None,
        };
        if let Some(fault) = self.inhibit.or(device_fault) {
            self.raise_fault(fault, now);
        } else if !matches!(self.arming, Arming::Disarmed | Arming::Refused(_)) {
            let fault = match health {
                Health::Unheard(fault, limit) if now >= self.armed_at + limit => Some(fault),
                _ => self.find_source_fault(now, has_missed_deadline, demands, frame_at),
            };
            let fault = fault.or(reported_fault);
            match (fault, self.arming) {
                (Some(fault), Arming::Prepared | Arming::Armed) => self.raise_fault(fault, now),
                (None, Arming::Tripped(_)) if self.policy.rearm == Rearm::Auto => {
                    self.arming = Arming::Armed
                }
                _ => {}
            }
        }
        let is_enabled = self.arming == Arming::Armed && health == Health::Good;
        if health == Health::Failed(Fault::LinkDown) {
            // A device that was out of reach must not get the rest of a ramp when it returns.
            self.skip_ramps();
        }
        // A late update must not turn a ramp into a jump.
        let max_interval = elapsed.clamp(self.policy.step, 2 * self.policy.step);
        let was_ramping = self.summary.is_ramping_to_safe;
        self.update_values(now, max_interval, demands, frame_at, is_enabled);
        let was_following = self.is_following;
        self.is_following = is_enabled && self.frozen_at.is_none();
        was_following && !self.is_following || was_ramping && !self.summary.is_ramping_to_safe
    }

    fn update_display(&mut self, demands: &[Demand], frame_at: Nanos) {
        let has_any_value = demands.iter().any(|demand| demand.at != 0);
        self.summary = OutputSummary::default();
        for ((channel, value), demand) in
            self.channels.iter_mut().zip(&mut self.values).zip(demands)
        {
            let demand = channel.select_demand(demand, frame_at);
            let target = if demand.at != 0 && demand.value.to_f64().is_finite() {
                Target::Follow(demand.value)
            } else {
                Target::Hold
            };
            channel.move_value(value, target, 0, 0, &mut self.summary);
            if has_any_value && value.to_f64().is_nan() {
                // One missing signal should not blank the display.
                *value = channel.saturate(Value::F64(0.0)).0;
            }
        }
    }

    /// Looks for the faults of the federation, and sets the deadline by which one may come.
    fn find_source_fault(
        &mut self,
        now: Nanos,
        has_missed_deadline: bool,
        demands: &[Demand],
        frame_at: Nanos,
    ) -> Option<Fault> {
        let (mut deadline, mut is_any_live, mut stale) = (NEVER, false, None);
        for (output, (channel, demand)) in self.channels.iter().zip(demands).enumerate() {
            let demand = channel.select_demand(demand, frame_at);
            let expiry = demand.at.max(self.resumed_at).saturating_add(channel.rule.timeout);
            if !demand.value.to_f64().is_finite() && now < expiry {
                return Some(Fault::NotANumber(output));
            }
            is_any_live |= channel.is_live;
            if channel.is_live && self.frozen_at.is_none() {
                deadline = deadline.min(expiry);
                if (now >= expiry || demand.at == 0) && stale.is_none() {
                    stale = Some(Fault::StaleSource(output));
                }
            }
        }
        // A freeze that began while this process was stopped does not hide the gap.
        if is_any_live && has_missed_deadline && self.is_following {
            return Some(Fault::Stalled);
        }
        if is_any_live && (self.frozen_at.is_none() || self.policy.on_freeze == OnFreeze::Hold) {
            let confirmed_at = self.frozen_at.unwrap_or(frame_at.max(self.resumed_at));
            let expiry = confirmed_at + self.policy.timeout;
            if now >= expiry || has_missed_deadline {
                return Some(Fault::Stalled);
            }
            deadline = deadline.min(expiry);
        }
        self.deadline = if stale.is_none() { deadline } else { NEVER };
        stale
    }

    fn update_values(
        &mut self,
        now: Nanos,
        max_interval: Nanos,
        demands: &[Demand],
        frame_at: Nanos,
        is_enabled: bool,
    ) {
        let can_follow = is_enabled && self.frozen_at.is_none();
        let can_hold = is_enabled && self.policy.on_freeze == OnFreeze::Hold;
        let mut summary = OutputSummary::default();
        for ((channel, value), demand) in
            self.channels.iter_mut().zip(&mut self.values).zip(demands)
        {
            let demand = channel.select_demand(demand, frame_at);
            let expiry = demand.at.saturating_add(channel.rule.timeout);
            let is_current =
                demand.at > self.resumed_at || channel.rule.timeout == NEVER && demand.at != 0;
            let is_usable = is_current && now < expiry && demand.value.to_f64().is_finite();
            let target = if can_follow && is_usable {
                if !channel.is_live {
                    channel.is_live = true;
                    self.deadline = self.deadline.min(expiry).min(now + self.policy.timeout);
                }
                Target::Follow(demand.value)
            } else if can_hold && channel.is_live {
                Target::Hold
            } else {
                Target::Safe
            };
            channel.move_value(value, target, now, max_interval, &mut summary);
            if matches!(channel.state, OutputState::Ramping | OutputState::RateLimited) {
                self.deadline = self.deadline.min(now + self.policy.step);
            }
        }
        self.summary = summary;
    }
}
