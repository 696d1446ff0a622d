//! What a running bridge reports.

use crate::layout::Reject;
use crate::safety::{Arming, Fault};
use std::sync::Arc;

/// Totals since the bridge started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Counts {
    /// Good frames from the device.
    pub received: u64,
    /// Frames, or runs of bytes, that were dropped.
    pub bad: u64,
    /// Frames that never came, going by the device's counters.
    pub missed: u64,
    /// Frames in which an interlock was open, however briefly.
    pub interlock_open: u64,
    /// Frames sent to the device.
    pub sent: u64,
    /// Times that the link went down.
    pub link_losses: u64,
    /// Times that a fault disarmed the outputs.
    pub trips: u64,
    /// Those of `trips` that are no failure of the bench: the operator's force caused them, an
    /// optional device was never there, or the models resigned to end the run.
    #[serde(default)]
    pub expected_trips: u64,
    /// Frames in which an output was live.
    #[serde(default)]
    pub live_frames: u64,
    /// Times that the device stopped sending a message for longer than its timeout.
    #[serde(default)]
    pub silences: u64,
    /// Frames in which a value was outside its limits, and inputs that were outside their FOM type.
    #[serde(default)]
    pub saturated: u64,
    /// Frames in which `max_rate` limited an output.
    #[serde(default)]
    pub rate_limited: u64,
}

/// What an operator sees of a bridge.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    /// Why the link is down, or `None` while it is up.
    pub link_error: Option<Arc<str>>,
    /// Whether the outputs are armed, or why not.
    pub arming: Arming,
    /// The last fault that disarmed them.
    pub last_fault: Option<Fault>,
    /// Whether a message that the device should be sending is missing.
    pub is_silent: bool,
    /// Whether the run is ending. `arming`, `last_fault` and `is_silent` are then as they were before.
    pub has_ended: bool,
    /// Frame and error counts.
    pub counts: Counts,
    /// Why the last bad frame was dropped.
    pub last_reject: Option<Reject>,
}
