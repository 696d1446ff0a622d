//! What a rig tells the federates that join it.

use crate::{Period, Scale, Timebase};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The part of a rig file that federates need. It is stored with the federation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// How logical time maps to seconds.
    pub timebase: Timebase,
    /// The time between frames.
    pub step: Period,
    /// The scale at the start.
    pub scale: Scale,
    /// How long the run lasts, in nanoseconds of logical time.
    pub end_ns: Option<u64>,
    /// Whether federates ask for real-time scheduling and locked memory.
    pub realtime: Realtime,
    /// The folder for saves.
    pub saves: PathBuf,
    /// The expected federates, by name. Others may join too.
    pub federates: BTreeMap<String, FederatePlan>,
}

/// Whether a rig uses real-time scheduling and locked memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Realtime {
    /// Where that is allowed.
    #[default]
    Try,
    /// It does not start without them.
    Require,
    /// Never.
    Off,
}

/// How one federate runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FederatePlan {
    /// The time between its frames.
    pub step: Period,
    /// Whether the rig waits for it. If not, it never regulates time.
    pub is_critical: bool,
    /// The CPU of the thread that advances its time.
    pub cpu: Option<usize>,
    /// That thread's `SCHED_FIFO` priority. Without one it stays with the normal scheduler.
    pub priority: Option<u8>,
    /// See [`Member::ownership_priority`](crate::Member::ownership_priority).
    pub ownership_priority: i32,
    /// The bytes that it can send ahead of its slowest reader.
    pub backlog: Option<u64>,
}

impl FederatePlan {
    /// A critical federate with no special scheduling.
    pub fn new(step: Period) -> Self {
        Self {
            step,
            is_critical: true,
            cpu: None,
            priority: None,
            ownership_priority: 0,
            backlog: None,
        }
    }
}

impl Plan {
    /// How the federate called `name` runs, listed or not.
    pub fn federate(&self, name: &str) -> FederatePlan {
        self.federates.get(name).cloned().unwrap_or_else(|| FederatePlan::new(self.step))
    }
}
