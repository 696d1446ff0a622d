//! A bridge's reply to the arm record, in one word of its own record.

use crate::safety::Arming;
use pacer_rti::control::{ControlBlock, RunFlag};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ArmingPhase {
    Disarmed,
    /// Prepared, and waiting for an input to be heard.
    Waiting,
    /// Prepared, with no fault.
    Ready,
    Armed,
    /// Refused or tripped. The record's `fault` says why.
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ArmingState {
    pub phase: ArmingPhase,
    /// The serial number of the latest arm record that the bridge has applied.
    pub arm_serial: u64,
    /// Counts trips, and wraps.
    pub trip_count: u8,
}

/// Whether the bridge last published that it is armed, and nothing has disarmed it since.
pub(crate) fn is_bridge_armed(block: &ControlBlock, record_index: usize) -> bool {
    let record = block.bridge_record(record_index).load();
    ArmingState::from_word(record.arming_state).phase == ArmingPhase::Armed
        && record.applied_epoch == block.epoch()
        && !block.has_flag(RunFlag::OutputsEnded)
}

impl ArmingPhase {
    pub fn new(arming: Arming, is_ready: bool) -> Self {
        match arming {
            Arming::Disarmed => Self::Disarmed,
            Arming::Prepared if is_ready => Self::Ready,
            Arming::Prepared => Self::Waiting,
            Arming::Armed => Self::Armed,
            Arming::Refused(_) | Arming::Tripped(_) => Self::Failed,
        }
    }
}

impl ArmingState {
    pub fn to_word(self) -> u64 {
        self.arm_serial << 16 | u64::from(self.trip_count) << 8 | self.phase as u64
    }

    pub fn from_word(word: u64) -> Self {
        use ArmingPhase::{Armed, Disarmed, Failed, Ready, Waiting};
        let phases = [Disarmed, Waiting, Ready, Armed, Failed];
        Self {
            phase: phases.get(usize::from(word as u8)).copied().unwrap_or(Failed),
            arm_serial: word >> 16,
            trip_count: (word >> 8) as u8,
        }
    }
}
