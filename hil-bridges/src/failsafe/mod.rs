//! Sends a device its safe values, from another process, when its bridge is stopped or killed.

mod events;
mod memory;
mod output_log;
mod watchdog;

pub use events::{BridgeEvent, BridgeEventKind};
pub use memory::BridgeMemory;
pub(crate) use memory::Sender;
pub(crate) use output_log::OutputLog;
pub use watchdog::FailsafeWatchdog;
