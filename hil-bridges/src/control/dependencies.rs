//! Checks the inputs that a bridge's outputs depend on.

use super::input_state::{InputGroup, InputLevel, InputState};
use crate::safety::{Fault, Health, InputFault, START_UP};
use crate::{Mapping, NEVER, Nanos};
use pacer_rti::control::ControlBlock;
use std::sync::atomic::Ordering::Acquire;

struct Dependency {
    bridge_index: u8,
    record_index: usize,
    group: InputGroup,
    /// How long after arming it may stay unheard; `None` if it blocks nothing until it is heard.
    start_timeout: Option<Nanos>,
    /// `None` before the first check.
    seen_fault_count: Option<u8>,
}

pub(super) struct Dependencies {
    dependencies: Vec<Dependency>,
    deadline: Nanos,
}

impl Dependencies {
    /// Those of the bridge at `own_index`: every interlock of the rig, the devices that it depends
    /// on, and its own device, whose inputs the operator can force.
    pub fn new(mapping: &Mapping, own_index: usize, record_indices: &[usize]) -> Self {
        let own_bridge = &mapping.bridges[own_index];
        let mut dependencies = Vec::new();
        for (index, source) in mapping.bridges.iter().enumerate().filter(|_| own_bridge.actuates())
        {
            let message_timeouts = source.incoming.iter().map(|message| message.timeout);
            let longest_timeout = message_timeouts.filter(|timeout| *timeout != NEVER).max();
            let start_timeout = longest_timeout.unwrap_or(0).max(START_UP);
            let mut add_dependency = |group, is_required: bool| {
                dependencies.push(Dependency {
                    bridge_index: index as u8,
                    record_index: record_indices[index],
                    group,
                    start_timeout: is_required.then_some(start_timeout),
                    seen_fault_count: None,
                });
            };
            if source.inputs.iter().any(|input| input.interlock.is_some()) {
                add_dependency(InputGroup::Interlocks, true);
            }
            if own_bridge.dependencies.contains(&index) {
                add_dependency(InputGroup::Device, !source.optional);
            } else if index == own_index && !source.incoming.is_empty() {
                add_dependency(InputGroup::Device, false);
            }
        }
        Self { dependencies, deadline: NEVER }
    }

    /// The worst state among them. A fault that has come and gone since the last call counts.
    pub fn check(&mut self, block: &ControlBlock, now: Nanos) -> Health {
        let mut health = Health::Good;
        self.deadline = NEVER;
        for dependency in &mut self.dependencies {
            let record = block.bridge_record(dependency.record_index);
            let group = dependency.group as usize;
            let state = InputState::from_word(record.input_states[group].load(Acquire));
            let deadline = record.input_deadlines[group].load(Acquire);
            let has_new_fault =
                dependency.seen_fault_count.is_some_and(|seen| seen != state.fault_count);
            dependency.seen_fault_count = Some(state.fault_count);
            let to_fault = |fault| Fault::Dependency(dependency.bridge_index, fault);
            let stale = to_fault(InputFault::Stale(state.message));
            health = health.combine(match state.level {
                _ if has_new_fault => Health::Failed(to_fault(state.fault)),
                InputLevel::Failed => Health::Failed(to_fault(state.fault)),
                InputLevel::Unheard => dependency
                    .start_timeout
                    .map_or(Health::Good, |timeout| Health::Unheard(stale, timeout)),
                InputLevel::Good if now >= deadline => Health::Failed(stale),
                InputLevel::Good => {
                    self.deadline = self.deadline.min(deadline);
                    Health::Good
                }
            });
        }
        health
    }

    /// When the first of them goes stale, unless it is renewed.
    pub fn deadline(&self) -> Nanos {
        self.deadline
    }
}
