//! A bridge's end of the rig's control block.

use super::arming_state::{ArmingPhase, ArmingState};
use super::dependencies::Dependencies;
use super::forces::{ForceTargets, is_released_by_trip};
use super::input_state::{InputCheck, InputGroup, InputLevel, InputState};
use crate::safety::{Command, Fault, Health, InputFault, Safety};
use crate::{Bridge, Mapping, Nanos};
use pacer_rti::control::{ControlBlock, Directives, RunFlag};
use std::sync::atomic::Ordering::Release;

/// The relative difference from its value beyond which a forced interlock is open.
const INTERLOCK_TOLERANCE: f64 = 1e-6;

pub(crate) struct RigLink {
    block: ControlBlock,
    record_index: usize,
    directives: Directives,
    applied_epoch: u64,
    /// The latest arm record that has been applied, or that a restarted bridge must ignore.
    arm_serial: u64,
    /// Whether that record is in force here, and if so whether it is committed.
    arm_commitment: Option<bool>,
    /// Whether this is a restart that the safety rules have yet to count as a fault.
    is_restart_pending: bool,
    input_targets: ForceTargets,
    output_targets: ForceTargets,
    /// A trip has released the forces of outputs up to this serial number.
    released_force_serial: u64,
    /// For each [`InputGroup`], the fault that a force causes.
    forced_faults: [Option<InputFault>; 2],
    input_states: [InputState; 2],
    was_input_good: [bool; 2],
    dependencies: Dependencies,
}

impl RigLink {
    /// With `is_restart`, the arm record and the forces of outputs that exist already have no effect.
    pub fn new(
        block: ControlBlock,
        mapping: &Mapping,
        bridge_index: usize,
        record_indices: &[usize],
        is_restart: bool,
    ) -> Self {
        let record_index = record_indices[bridge_index];
        let input_states =
            block.bridge_record(record_index).load().input_states.map(InputState::from_word);
        let earlier = if is_restart { block.read_directives() } else { Directives::default() };
        Self {
            record_index,
            directives: Directives::default(),
            applied_epoch: 0,
            arm_serial: earlier.arm.map_or(0, |arm| arm.serial),
            arm_commitment: None,
            is_restart_pending: is_restart,
            input_targets: ForceTargets::for_inputs(mapping, bridge_index),
            output_targets: ForceTargets::for_outputs(mapping, bridge_index),
            released_force_serial: get_latest_force_serial(&earlier),
            forced_faults: [None; 2],
            input_states,
            was_input_good: input_states.map(|state| state.level != InputLevel::Unheard),
            dependencies: Dependencies::new(mapping, bridge_index, record_indices),
            block,
        }
    }

    pub fn has_flag(&self, flag: RunFlag) -> bool {
        self.block.has_flag(flag)
    }

    /// Gives `safety` the disarms, arm records and forces that are new. An arm record waits until
    /// the clock `is_started`, so that a slow start uses up no timeout.
    pub fn apply_directives(
        &mut self,
        bridge: &Bridge,
        safety: &mut Safety,
        is_started: bool,
        now: Nanos,
    ) {
        if std::mem::take(&mut self.is_restart_pending) {
            // An arm request from before the restart may still be on its way.
            safety.command(Command::Trip(Fault::Stalled), now);
        }
        // Directives first: the epoch must be at least as new as they are.
        let has_new_directives = self.block.refresh_directives(&mut self.directives);
        let epoch = self.block.epoch();
        let is_new_epoch = epoch != self.applied_epoch;
        self.applied_epoch = epoch;
        if has_new_directives || is_new_epoch {
            self.apply_output_forces(safety);
            self.find_forced_faults(bridge);
        }
        let arm = self.directives.arm.filter(|arm| arm.epoch == epoch && bridge.actuates());
        if is_new_epoch || arm.is_none() && self.arm_commitment.is_some() {
            self.arm_commitment = None;
            safety.command(Command::Disarm, now);
        }
        let Some(arm) = arm.filter(|_| is_started) else { return };
        if arm.serial > self.arm_serial && now < arm.deadline_ns {
            self.arm_serial = arm.serial;
            self.arm_commitment = Some(false);
            safety.command(Command::Prepare { issued_at: arm.issued_ns }, now);
        }
        if arm.serial == self.arm_serial && arm.is_committed && self.arm_commitment == Some(false) {
            self.arm_commitment = Some(true);
            safety.command(Command::Commit, now);
        }
    }

    fn apply_output_forces(&self, safety: &mut Safety) {
        let forces = self.directives.forces_in(self.applied_epoch);
        let forces = forces.filter(|force| {
            force.serial > self.released_force_serial || !is_released_by_trip(force)
        });
        safety.set_forces(self.output_targets.resolve(forces));
    }

    /// Releases the forces of outputs after a trip, so that the next arm does not revive them.
    pub fn release_output_forces(&mut self, safety: &mut Safety) {
        self.released_force_serial = get_latest_force_serial(&self.directives);
        self.apply_output_forces(safety);
    }

    /// Forcing an input can raise a fault, and never hides one.
    fn find_forced_faults(&mut self, bridge: &Bridge) {
        self.forced_faults = [None; 2];
        for (input, value) in
            self.input_targets.resolve(self.directives.forces_in(self.applied_epoch))
        {
            let value = value.to_f64();
            let group = match bridge.inputs[input].interlock {
                Some(closed) if (closed - value).abs() <= INTERLOCK_TOLERANCE * closed.abs() => {
                    continue;
                }
                Some(_) => InputGroup::Interlocks,
                None if value.is_nan() => InputGroup::Device,
                None => continue,
            };
            self.forced_faults[group as usize] = Some(InputFault::Forced(input));
        }
    }

    /// Publishes the state of the bridge's inputs. It is valid until `heartbeat_deadline` at most.
    pub fn publish_inputs(&mut self, checks: [InputCheck; 2], heartbeat_deadline: Nanos) {
        let record = self.block.bridge_record(self.record_index);
        for (group, mut check) in checks.into_iter().enumerate() {
            check.fault = check.fault.or(self.forced_faults[group]);
            let state = self.input_states[group].advance(check, self.was_input_good[group]);
            self.input_states[group] = state;
            self.was_input_good[group] |= state.level == InputLevel::Good;
            record.input_deadlines[group].store(check.stale_at.min(heartbeat_deadline), Release);
            record.input_states[group].store(state.to_word(), Release);
        }
    }

    /// The state of the inputs that the outputs depend on.
    pub fn check_dependencies(&mut self, now: Nanos) -> Health {
        self.dependencies.check(&self.block, now)
    }

    /// When [`Self::check_dependencies`] must be called again.
    pub fn deadline(&self) -> Nanos {
        self.dependencies.deadline()
    }

    /// Publishes the state of the outputs. `is_ready` says that they need not wait for an input.
    pub fn publish_outputs(&self, safety: &Safety, is_ready: bool, heartbeat_deadline: Nanos) {
        let record = self.block.bridge_record(self.record_index);
        let state = ArmingState {
            phase: ArmingPhase::new(safety.arming(), is_ready),
            arm_serial: self.arm_serial,
            trip_count: safety.trip_count() as u8,
        };
        record.heartbeat_deadline.store(heartbeat_deadline, Release);
        if let Some(fault) = safety.arming().fault() {
            record.fault.store(Fault::to_word(fault), Release);
        }
        record.arming_state.store(state.to_word(), Release);
        record.applied_epoch.store(self.applied_epoch, Release);
    }

    /// Publishes that the device has its safe values and is closed.
    pub fn publish_closed(&self) {
        let record = self.block.bridge_record(self.record_index);
        record.expire_inputs();
        record.heartbeat_deadline.store(0, Release);
    }
}

fn get_latest_force_serial(directives: &Directives) -> u64 {
    directives.forces.iter().map(|force| force.serial).max().unwrap_or(0)
}
