//! The state of a bridge's inputs, as it publishes it for the outputs that depend on them.

use crate::safety::InputFault;
use crate::{NEVER, Nanos};

/// The inputs whose state is published together. Each is an index of the bridge's record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InputGroup {
    /// All of the device's messages.
    Device,
    /// Its interlocks, which all outputs of the rig depend on.
    Interlocks,
}

/// What a bridge finds when it checks an [`InputGroup`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct InputCheck {
    pub fault: Option<InputFault>,
    /// A message that must come before outputs go live, and never has.
    pub unheard_message: Option<usize>,
    /// The message that goes stale first, and when.
    pub next_stale_message: usize,
    pub stale_at: Nanos,
}

impl Default for InputCheck {
    fn default() -> Self {
        Self { fault: None, unheard_message: None, next_stale_message: 0, stale_at: NEVER }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum InputLevel {
    Unheard,
    Good,
    Failed,
}

/// An [`InputGroup`]'s state. A word of zeros is that of a bridge that has not started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct InputState {
    pub level: InputLevel,
    /// Counts the faults and wraps, so that a reader sees one that began and ended between two reads.
    pub fault_count: u8,
    /// The latest fault.
    pub fault: InputFault,
    /// The message that is awaited, or that goes stale first.
    pub message: usize,
}

const INDEX_BITS: u32 = 26;
const INDEX_MASK: u64 = (1 << INDEX_BITS) - 1;

impl InputState {
    /// The state after `check`. Inputs that were good and are unheard again, as after a restart of
    /// the bridge, are stale.
    pub fn advance(self, check: InputCheck, was_good: bool) -> Self {
        let lost_message = check.unheard_message.filter(|_| was_good).map(InputFault::Stale);
        match (check.fault.or(lost_message), check.unheard_message) {
            (Some(fault), _) => Self {
                level: InputLevel::Failed,
                fault_count: self
                    .fault_count
                    .wrapping_add(u8::from(self.level != InputLevel::Failed)),
                fault,
                ..self
            },
            (None, Some(message)) => Self { level: InputLevel::Unheard, message, ..self },
            (None, None) => {
                Self { level: InputLevel::Good, message: check.next_stale_message, ..self }
            }
        }
    }

    pub fn to_word(self) -> u64 {
        let (fault_kind, fault_index) = match self.fault {
            InputFault::Stale(message) => (0, message),
            InputFault::Open(input) => (1, input),
            InputFault::Forced(input) => (2, input),
        };
        self.level as u64
            | fault_kind << 2
            | u64::from(self.fault_count) << 4
            | (fault_index as u64 & INDEX_MASK) << 12
            | (self.message as u64) << (12 + INDEX_BITS)
    }

    pub fn from_word(word: u64) -> Self {
        let fault_index = (word >> 12 & INDEX_MASK) as usize;
        Self {
            level: match word & 3 {
                0 => InputLevel::Unheard,
                1 => InputLevel::Good,
                _ => InputLevel::Failed,
            },
            fault: match word >> 2 & 3 {
                0 => InputFault::Stale(fault_index),
                1 => InputFault::Open(fault_index),
                _ => InputFault::Forced(fault_index),
            },
            fault_count: (word >> 4) as u8,
            message: (word >> (12 + INDEX_BITS)) as usize,
        }
    }
}
