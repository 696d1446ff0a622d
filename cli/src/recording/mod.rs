//! Recordings in MCAP. `docs/observing.md` describes the format.

mod reader;
pub mod record;
pub mod replay;
mod stage;
mod timing;
mod writer;

use pacer_rti::{Period, Scale, TimeType, Timebase};
use serde::{Deserialize, Serialize};

/// The version of the format. Version 1 lacks the events of bridges, operators and overruns.
const VERSION: &str = "2";
const READABLE_VERSIONS: [&str; 2] = ["1", VERSION];
/// The name of the metadata record that holds the version and the [`Header`].
const METADATA: &str = "pacer";
/// The topic of all but updates and interactions.
const EVENTS: &str = "/events";

/// What a recording says about its federation.
#[derive(Clone, Serialize, Deserialize)]
struct Header {
    federation: String,
    time_type: TimeType,
    /// Where on the timeline the recording begins.
    start_ns: u64,
    /// Only a rig has one.
    clock: Option<Clock>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Clock {
    timebase: Timebase,
    step: Period,
    scale: Scale,
}
