//! What the manager directs the bridges to do: the arm record and the forces.

use crate::signals::Value;
use serde::{Deserialize, Serialize};

/// The most signals that can be forced at one time.
pub const MAX_FORCES: usize = 256;

const HEADER_WORDS: usize = 7;
const FORCE_WORDS: usize = 4;
pub(super) const DIRECTIVE_WORDS: usize = HEADER_WORDS + MAX_FORCES * FORCE_WORDS;

/// A command to arm the outputs. Instants are those of this host's `CLOCK_MONOTONIC`.
///
/// Arming has two phases, so that a command that fails moves nothing: each bridge first checks for
/// faults, and outputs go live only once all have passed and the manager has committed the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArmRecord {
    /// Increases with each arm and force. It is never 0.
    pub serial: u64,
    /// The epoch in which the operator gave the command. Any later disarm cancels it.
    pub epoch: u64,
    /// The operator's process id.
    pub sender: u32,
    /// When the operator gave it. A bridge that has had a fault since then refuses it.
    pub issued_ns: u64,
    /// When the operator stops waiting. A bridge that sees it later ignores it.
    pub deadline_ns: u64,
    /// Whether outputs may go live.
    pub is_committed: bool,
}

/// A value in place of a signal that a bridge maps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ForceRecord {
    /// Increases with each arm and force.
    pub serial: u64,
    /// The epoch in which the operator gave the command. Any later disarm releases it.
    pub epoch: u64,
    /// The signal's number in the rig's mapping.
    pub signal_id: u32,
    /// What the signal is forced to.
    pub value: Value,
}

/// The records that only the manager writes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Directives {
    /// The version in the control block that these were read from.
    pub(super) version: u64,
    /// Whether the rig has outputs that need arming.
    pub has_outputs: bool,
    /// Whether all bridges with such outputs have `accept_replay = true`.
    pub accepts_replay: bool,
    /// The latest command to arm, unless it has failed.
    pub arm: Option<ArmRecord>,
    /// At most [`MAX_FORCES`], each for another signal.
    pub forces: Vec<ForceRecord>,
}

impl Directives {
    /// The forces that no disarm has released by `epoch`.
    pub fn forces_in(&self, epoch: u64) -> impl Iterator<Item = &ForceRecord> {
        self.forces.iter().filter(move |force| force.epoch == epoch)
    }

    pub(super) fn encode(&self) -> impl Iterator<Item = u64> {
        let forces = &self.forces[..self.forces.len().min(MAX_FORCES)];
        let is_committed = self.arm.is_some_and(|arm| arm.is_committed);
        let flags = u64::from(self.has_outputs)
            | u64::from(self.accepts_replay) << 1
            | u64::from(is_committed) << 2;
        let arm = self.arm.map_or([0; 5], |arm| {
            [arm.serial, arm.epoch, arm.sender.into(), arm.issued_ns, arm.deadline_ns]
        });
        let force_words = forces.iter().flat_map(|force| {
            let (type_tag, bits) = encode_value(force.value);
            [force.serial, force.epoch, u64::from(force.signal_id) << 8 | u64::from(type_tag), bits]
        });
        [flags, forces.len() as u64].into_iter().chain(arm).chain(force_words)
    }

    pub(super) fn decode(&mut self, words: &[u64; DIRECTIVE_WORDS]) {
        let [flags, force_count, serial, epoch, sender, issued_ns, deadline_ns, force_words @ ..] =
            words;
        self.has_outputs = flags & 1 != 0;
        self.accepts_replay = flags & 2 != 0;
        self.arm = (*serial != 0).then_some(ArmRecord {
            serial: *serial,
            epoch: *epoch,
            sender: *sender as u32,
            issued_ns: *issued_ns,
            deadline_ns: *deadline_ns,
            is_committed: flags & 4 != 0,
        });
        self.forces.clear();
        for &[serial, epoch, id_and_tag, bits] in
            force_words.as_chunks::<FORCE_WORDS>().0.iter().take(*force_count as usize)
        {
            let value = decode_value(id_and_tag as u8, bits);
            self.forces.push(ForceRecord {
                serial,
                epoch,
                signal_id: (id_and_tag >> 8) as u32,
                value,
            });
        }
    }
}

/// A value as a type tag and 64 bits, for shared memory.
#[inline]
pub fn encode_value(value: Value) -> (u8, u64) {
    match value {
        Value::F64(float) => (0, float.to_bits()),
        Value::I64(integer) => (1, integer.cast_unsigned()),
        Value::U64(integer) => (2, integer),
        Value::Bool(flag) => (3, flag.into()),
    }
}

/// The inverse of [`encode_value`].
#[inline]
pub fn decode_value(type_tag: u8, bits: u64) -> Value {
    match type_tag {
        1 => Value::I64(bits.cast_signed()),
        2 => Value::U64(bits),
        3 => Value::Bool(bits != 0),
        _ => Value::F64(f64::from_bits(bits)),
    }
}
