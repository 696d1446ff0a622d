//! What the devices may get, derived from what has happened to the rig and not from the safety rules.

use super::process::SimulatedBridge;
use super::{FORCED_VALUE, RAMP, STEP, TICK};
use crate::tables::{OnFreeze, Rearm};
use crate::time::SECOND;
use crate::{Mapping, Nanos};
use pacer_rti::control::RequestId;

/// From a fault, or the end of its timeout, to the safe value: one frame, and one exchange between hosts.
const REACTION_TIME: Nanos = STEP + TICK;

#[derive(Clone, Copy, Default)]
pub struct FrameState {
    pub is_frozen: bool,
    /// When a frame last ran, or the time master last confirmed a freeze.
    pub confirmed_at: Nanos,
    /// When the model last sent a value, or the frames resumed.
    pub value_sent_at: Nanos,
    /// The latest frame in which the model was dead or sent a NaN.
    pub model_failed_at: Option<Nanos>,
}

#[derive(Clone, Copy)]
struct Revocation {
    /// An arm must be newer than this.
    occurred_at: Nanos,
    /// When the outputs must be safe.
    due_at: Nanos,
    /// `rearm = "auto"` does not undo a disarm.
    is_disarm: bool,
}

#[derive(Clone, Default)]
struct BridgeOracle {
    pending: Vec<Revocation>,
    /// Whether it had a fault in the previous tick.
    had_fault: bool,
    /// The latest fault and the latest disarm that are due.
    fault_at: Nanos,
    disarmed_at: Nanos,
    /// Since when the rig has been in a freeze that makes its outputs safe.
    frozen_since: Option<Nanos>,
    /// What the device has, and since when.
    values: Option<([f64; 3], Nanos)>,
    /// When the operator last forced its output, and when the manager took that.
    force: Option<(Nanos, Nanos)>,
    is_input_withheld_since: Option<Nanos>,
    trip_count: u64,
    tripped_at: Nanos,
    unauthorized_since: Option<Nanos>,
}

pub struct Oracle<'a> {
    mapping: &'a Mapping,
    seed: u64,
    pub log: Vec<String>,
    bridges: Vec<BridgeOracle>,
    /// Each arm request, when it was given, and when its operator heard that it failed.
    arms: Vec<(RequestId, Nanos, Option<Nanos>)>,
    now: Nanos,
    pub live_tick_count: u64,
    pub reaction_count: u64,
}

impl<'a> Oracle<'a> {
    pub fn new(mapping: &'a Mapping, seed: u64) -> Self {
        Self {
            mapping,
            seed,
            log: Vec::new(),
            bridges: vec![BridgeOracle::default(); mapping.bridges.len()],
            arms: Vec::new(),
            now: 0,
            live_tick_count: 0,
            reaction_count: 0,
        }
    }

    pub fn require(&self, holds: bool, bridge_index: usize, problem: &str) {
        assert!(
            holds,
            "seed {}, b{bridge_index} at {} ms: {problem}; the device has {:?}\n{:?}\n{}",
            self.seed,
            self.now / TICK,
            self.bridges[bridge_index].values,
            self.mapping.bridges[bridge_index].policy,
            self.log[self.log.len().saturating_sub(25)..].join("\n"),
        );
    }

    pub fn is_live(&self, bridge_index: usize) -> bool {
        self.bridges[bridge_index].values.is_some_and(|(values, _)| values[0] != 0.0)
    }

    pub fn record_arm_request(&mut self, id: RequestId, now: Nanos) {
        self.arms.push((id, now, None));
    }

    pub fn record_arm_failure(&mut self, id: RequestId, now: Nanos) {
        for arm in self.arms.iter_mut().filter(|arm| arm.0 == id) {
            arm.2.get_or_insert(now);
        }
    }

    pub fn record_disarm(&mut self, now: Nanos) {
        for bridge in &mut self.bridges {
            // Commands of one tick have no order.
            bridge.pending.push(Revocation {
                occurred_at: now - 1,
                due_at: now + REACTION_TIME,
                is_disarm: true,
            });
            bridge.is_input_withheld_since = None;
        }
    }

    fn parse_bridge_index(signal: &str) -> usize {
        signal.split('/').nth(1).unwrap()[1..].parse().unwrap()
    }

    pub fn record_force(&mut self, signal: &str, value: &str, issued_at: Nanos, now: Nanos) {
        let bridge = &mut self.bridges[Self::parse_bridge_index(signal)];
        match value {
            "nan" => _ = bridge.is_input_withheld_since.get_or_insert(now),
            "release" => {}
            _ => bridge.force = Some((issued_at, now)),
        }
    }

    pub fn record_release(&mut self, signal: &str) {
        if signal.ends_with("In") {
            self.bridges[Self::parse_bridge_index(signal)].is_input_withheld_since = None;
        }
    }

    /// Whether the inputs of `source` have a fault now. One that was never heard has none.
    fn has_input_fault(&self, source: usize, simulated: &SimulatedBridge<'_>) -> bool {
        let bridge = &self.mapping.bridges[source];
        let timeout = bridge.policy.timeout;
        let is_withheld = self.bridges[source]
            .is_input_withheld_since
            .is_some_and(|since| simulated.ran_at == self.now && self.now > since + TICK);
        let is_interlock = bridge.inputs.iter().any(|input| input.interlock.is_some());
        is_withheld
            || is_interlock && simulated.device.open_gate_read_at == Some(self.now)
            || simulated.device.read_at.is_some_and(|read_at| {
                self.now > read_at + timeout || simulated.link_lost_at == Some(self.now)
            })
    }

    fn has_fault(
        &self,
        index: usize,
        simulated: &[SimulatedBridge<'_>],
        frames: FrameState,
    ) -> bool {
        let (bridge, own) = (&self.mapping.bridges[index], &simulated[index]);
        let has_failed_input =
            self.mapping.bridges.iter().enumerate().any(|(source, source_bridge)| {
                let is_interlock =
                    source_bridge.inputs.iter().any(|input| input.interlock.is_some());
                let is_relevant =
                    source == index || is_interlock || bridge.dependencies.contains(&source);
                is_relevant
                    && !source_bridge.inputs.is_empty()
                    && self.has_input_fault(source, &simulated[source])
            });
        let has_timed_out = |since: Nanos| self.now == since + bridge.policy.timeout;
        let is_holding = frames.is_frozen && bridge.policy.on_freeze == OnFreeze::Hold;
        // The held output is never forced, so it always depends on the model.
        let has_source_fault = !frames.is_frozen && has_timed_out(frames.value_sent_at)
            || (is_holding || !frames.is_frozen) && has_timed_out(frames.confirmed_at)
            || own.is_stopped() && has_timed_out(own.ran_at);
        let was_live = self.bridges[index]
            .values
            .is_some_and(|(values, _)| values[0] != 0.0 && values[0] != FORCED_VALUE);
        has_failed_input
            || has_source_fault && was_live
            || frames.model_failed_at == Some(self.now) && self.is_live(index)
            || own.link_lost_at == Some(self.now)
            || !own.is_alive()
    }

    pub fn check_tick(
        &mut self,
        now: Nanos,
        simulated: &mut [SimulatedBridge<'_>],
        frames: FrameState,
    ) {
        self.now = now;
        for index in (0..simulated.len()).filter(|index| self.mapping.bridges[*index].actuates()) {
            let has_fault = self.has_fault(index, simulated, frames);
            let bridge = &mut self.bridges[index];
            if has_fault {
                // A fault begins in the course of a tick, so an arm of that tick is newer. Bridges
                // sample one that lasts, so they know its end only to within the reaction time.
                let occurred_at = if bridge.had_fault { now - REACTION_TIME } else { now - 1 };
                bridge.pending.push(Revocation {
                    occurred_at,
                    due_at: now + REACTION_TIME,
                    is_disarm: false,
                });
            }
            bridge.had_fault = has_fault;
            self.check_bridge(index, &mut simulated[index], frames);
        }
    }

    fn check_bridge(
        &mut self,
        index: usize,
        simulated: &mut SimulatedBridge<'_>,
        frames: FrameState,
    ) {
        let (now, policy) = (self.now, self.mapping.bridges[index].policy);
        // A stopped process reacts when it is continued, or its failsafe does after the timeout.
        let is_unresponsive = simulated.is_stopped() && now <= simulated.ran_at + policy.timeout;
        let was_live = self.is_live(index);
        let bridge = &mut self.bridges[index];
        for revocation in
            bridge.pending.extract_if(.., |revocation| now >= revocation.due_at && !is_unresponsive)
        {
            let latest =
                if revocation.is_disarm { &mut bridge.disarmed_at } else { &mut bridge.fault_at };
            *latest = revocation.occurred_at.max(*latest);
        }
        if simulated.trip_count() > bridge.trip_count {
            bridge.tripped_at = now;
        }
        bridge.trip_count = simulated.trip_count();
        let is_frozen =
            frames.is_frozen && policy.on_freeze == OnFreeze::Safe && !simulated.is_stopped();
        bridge.frozen_since = bridge.frozen_since.or(Some(now)).filter(|_| is_frozen);
        let revoked_at = match policy.rearm {
            Rearm::Manual => bridge.fault_at.max(bridge.disarmed_at),
            Rearm::Auto => bridge.disarmed_at,
        };
        let is_authorized = self.arms.iter().any(|&(_, issued_at, failed_at)| {
            issued_at > revoked_at
                && failed_at
                    .is_none_or(|failed_at| now < failed_at + REACTION_TIME || is_unresponsive)
        });
        bridge.unauthorized_since =
            bridge.unauthorized_since.or(Some(now)).filter(|_| !is_authorized);
        self.check_messages(index, simulated);
        self.live_tick_count += u64::from(self.is_live(index));
        self.reaction_count +=
            u64::from(was_live && !self.is_live(index) && !self.bridges[index].pending.is_empty());

        let bridge = &self.bridges[index];
        let Some((values, _)) = bridge.values else { return };
        let is_frozen = bridge.frozen_since.is_some_and(|since| now >= since + REACTION_TIME);
        self.require(
            values[0] == 0.0 || is_authorized,
            index,
            "it is live with no arm newer than its last fault",
        );
        self.require(values[0] == 0.0 || !is_frozen, index, "it is live in a freeze");
        let ramp_time = (100.0 / RAMP * SECOND as f64) as Nanos + 2 * STEP;
        let is_ramp_over = bridge
            .unauthorized_since
            .is_some_and(|since| now > since + ramp_time + 2 * policy.timeout);
        self.require(
            values[1] == 0.0 || !is_ramp_over || simulated.is_stopped(),
            index,
            "its ramp has not ended",
        );
    }

    /// Checks each message against the one before.
    fn check_messages(&mut self, index: usize, simulated: &mut SimulatedBridge<'_>) {
        for values in simulated.device.received.drain(..) {
            let bridge = &self.bridges[index];
            self.require(values.iter().all(|value| value.is_finite()), index, "it was sent a NaN");
            if let Some((last_values, sent_at)) = bridge.values {
                let max_change = RAMP * (self.now - sent_at + STEP) as f64 / SECOND as f64 + 1e-9;
                self.require(
                    (values[1] - last_values[1]).abs() <= max_change,
                    index,
                    "its ramped output has jumped",
                );
                if bridge.unauthorized_since.is_some() {
                    self.require(
                        values[1] <= last_values[1],
                        index,
                        "it ramps away from the safe value",
                    );
                    self.require(values[2] == last_values[2], index, "its held output has changed");
                }
            }
            let is_new_force = values[0] == FORCED_VALUE
                && bridge.values.is_none_or(|(last, _)| last[0] != FORCED_VALUE);
            let is_force_valid = bridge.force.is_some_and(|(issued_at, taken_at)| {
                issued_at > bridge.disarmed_at && taken_at + REACTION_TIME >= bridge.tripped_at
            });
            self.require(
                !is_new_force || is_force_valid,
                index,
                "a force has outlasted a disarm or a trip",
            );
            self.bridges[index].values = Some((values, self.now));
        }
        if !simulated.device.is_plugged_in() {
            self.bridges[index].values = None;
        }
    }
}
