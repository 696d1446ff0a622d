//! Keeps what a device was sent: the last values for the failsafe, and events for recordings.

use super::{BridgeEvent, BridgeEventKind, BridgeMemory, Sender};
use crate::safety::{Fault, OutputState, Safety};
use crate::{Bridge, Nanos};
use pacer_rti::signals::Value;

pub(crate) struct OutputLog {
    pub memory: BridgeMemory,
    pub sender: Sender,
    /// Each output's state and value in its latest event.
    reported: Vec<Option<(OutputState, Value)>>,
    /// A display's values are neither made safe nor reported.
    is_enabled: bool,
}

impl OutputLog {
    pub fn new(bridge: &Bridge, memory: BridgeMemory, sender: Sender) -> Self {
        Self {
            memory,
            sender,
            reported: vec![None; bridge.outputs.len()],
            is_enabled: bridge.actuates(),
        }
    }

    /// Whether the other [`Sender`] is now the one to send to the device.
    #[inline]
    pub fn is_superseded(&self) -> bool {
        self.memory.is_taken_over() == (self.sender == Sender::Bridge)
    }

    /// Notes that the outgoing message at `message_index` has left with the values of `safety`.
    #[inline]
    pub fn record_message(
        &mut self,
        bridge: &Bridge,
        message_index: usize,
        next_sequence: u64,
        safety: &Safety,
        now: Nanos,
    ) {
        if !self.is_enabled || self.is_superseded() {
            return;
        }
        self.memory.store_sequence(message_index, next_sequence);
        for output in bridge.outgoing[message_index].signals.clone() {
            let (state, value) = (safety.state(output), safety.values()[output]);
            self.memory.store_value(output, value);
            let is_changed =
                self.reported[output].is_none_or(|(reported_state, reported_value)| {
                    // The other half of the ring is kept for changes of state.
                    reported_state != state
                        || state != OutputState::Live
                            && reported_value != value
                            && !self.memory.event_ring(self.sender).is_half_full()
                });
            if is_changed {
                self.reported[output] = Some((state, value));
                self.push_event(BridgeEventKind::Output { output, state, sent: value }, now);
            }
        }
    }

    /// Keeps values that the device was not sent, as its link is down, for a ramp to start from.
    pub fn store_values(&self, values: &[Value]) {
        for (output, value) in values.iter().enumerate() {
            self.memory.store_value(output, *value);
        }
    }

    /// Makes the next message report each output's state, as another process has sent since.
    pub fn reset_reported(&mut self) {
        self.reported.fill(None);
    }

    pub fn record_trip(&self, fault: Fault, now: Nanos) {
        self.push_event(BridgeEventKind::Trip(fault), now);
    }

    #[cold]
    fn push_event(&self, kind: BridgeEventKind, wall_ns: Nanos) {
        let event = BridgeEvent { wall_ns, logical_ns: self.memory.logical_ns(), kind };
        self.memory.event_ring(self.sender).push(event);
    }
}
