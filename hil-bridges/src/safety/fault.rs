//! The faults that disarm outputs.

use crate::Mapping;
use serde::{Deserialize, Serialize};

/// Why outputs are disarmed. Indices are those of the [`Bridge`](crate::Bridge).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// The frames stopped.
    Stalled,
    /// The source of this output stopped sending.
    StaleSource(usize),
    /// The source of this output sent a NaN or an infinity.
    NotANumber(usize),
    /// The source of this output left the federation, or deleted its instance.
    LostSource(usize),
    /// The source of this output sent bytes that do not hold the signal.
    Unreadable(usize),
    /// The device stopped sending this incoming message.
    SilentDevice(usize),
    /// This input is not at its interlock value.
    Interlock(usize),
    /// The device is unplugged, or its bus is off.
    LinkDown,
    /// The device refused a command or did not answer it.
    Unacknowledged,
    /// Logical time does not run at the speed of the wall clock.
    ScaledClock,
    /// An input that the outputs depend on has failed, on the bridge at this index of the mapping.
    Dependency(u8, InputFault),
}

/// What is wrong with an input. Indices are those of its [`Bridge`](crate::Bridge).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputFault {
    /// This incoming message is stale, or has never come.
    Stale(usize),
    /// This input is not at its interlock value.
    Open(usize),
    /// The operator has forced this input to NaN, or this interlock open.
    Forced(usize),
}

impl Fault {
    /// The fault in technical English, for the bridge at `bridge_index`.
    pub fn describe(self, mapping: &Mapping, bridge_index: usize) -> String {
        let bridge = &mapping.bridges[bridge_index];
        let output_signal = |output: usize| &bridge.outputs[output].signal;
        match self {
            Self::StaleSource(output) => format!("{} is stale", output_signal(output)),
            Self::NotANumber(output) => format!("{} is NaN or infinite", output_signal(output)),
            Self::LostSource(output) => format!("the source of {} is gone", output_signal(output)),
            Self::Unreadable(output) => {
                format!("{} is not in what its source sent", output_signal(output))
            }
            Self::SilentDevice(message) => {
                format!("the device is not sending {}", bridge.incoming[message].name)
            }
            Self::Interlock(input) => InputFault::Open(input).describe(mapping, bridge_index),
            Self::LinkDown => "the link to the device went down".into(),
            Self::Unacknowledged => "the device did not acknowledge a command".into(),
            Self::Stalled => "the bridge's frames stopped".into(),
            Self::ScaledClock => "the clock's scale is not 1".into(),
            Self::Dependency(source, fault) => fault.describe(mapping, source.into()),
        }
    }

    /// The fault in one word of shared memory.
    pub(crate) fn to_word(self) -> u64 {
        let mut bytes = [0; 8];
        // Three bytes of tags leave five for the index, which is enough for 35 bits.
        postcard::to_slice(&self, &mut bytes).expect("an index is below 2^35");
        u64::from_le_bytes(bytes)
    }

    /// The inverse of [`Self::to_word`].
    pub(crate) fn from_word(word: u64) -> Self {
        postcard::from_bytes(&word.to_le_bytes()).unwrap_or(Self::Stalled)
    }
}

impl InputFault {
    fn describe(self, mapping: &Mapping, bridge_index: usize) -> String {
        let bridge = &mapping.bridges[bridge_index];
        match self {
            Self::Stale(message) => {
                let message = &bridge.incoming[message];
                match bridge.inputs[message.signals.clone()].first() {
                    Some(input) => format!("the input {} is stale", input.signal),
                    None => format!("{} is not sending {}", bridge.name, message.name),
                }
            }
            Self::Open(input) => format!("interlock {} is open", bridge.inputs[input].signal),
            Self::Forced(input) => {
                let input = &bridge.inputs[input];
                match input.interlock {
                    Some(_) => format!("interlock {} is open, as it is forced", input.signal),
                    None => format!("the input {} is stale, as it is forced to NaN", input.signal),
                }
            }
        }
    }
}
