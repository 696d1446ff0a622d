//! What the time master is told, and what it reports.

use crate::overruns::Overrun;
use crate::units::{Period, Scale};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// What follows an overrun.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnOverrun {
    /// Frames run back to back until they are on time again, unless they are over `max_lag` behind.
    #[default]
    CatchUp,
    /// All later deadlines move.
    Slip,
    /// The run ends.
    Stop,
}

/// What releases the frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Drive {
    /// The monotonic clock, which [`steer`](super::Master::steer) can tie to another.
    #[default]
    Clock,
    /// Each [`pulse`](super::Master::pulse).
    Ticks,
    /// A federate. Deadlines only serve to measure it.
    Federate,
}

/// How the clock runs.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The time between frames.
    pub step: Period,
    /// The scale at the start.
    pub scale: Scale,
    /// What follows an overrun.
    pub on_overrun: OnOverrun,
    /// Further behind than this, catching up becomes a slip.
    pub max_lag: Duration,
    /// The logical time at which the run ends.
    pub end: Option<u64>,
    /// What releases the frames.
    pub drive: Drive,
}

/// What the operator or the manager wants. Each takes effect on a frame boundary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    /// Start once every runner has asked for its first advance.
    Start,
    /// Halt.
    Freeze,
    /// Go on, with the next frame one period from now.
    Resume,
    /// Run this many frames, and halt.
    Step(u64),
    /// Change the scale.
    Scale(Scale),
    /// End the run.
    Stop,
    /// Logical time has jumped by the restore with this number. Start again from where it is.
    Restart(u64),
    /// While this is on, and for one more frame, a standstill counts as a freeze.
    Excuse(bool),
}

/// What the master reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The clock runs, for the first time or again.
    Running,
    /// The clock is halted, and every runner has got there.
    Frozen,
    /// The last frame is over.
    Ended,
    /// A step's data came too late.
    Overrun(Overrun),
    /// All later deadlines have moved by this many nanoseconds.
    Slip(u64),
}

/// How far a federate that the rig waits for has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The time that it waits for, or was last granted. All its earlier data is sent.
    pub wanted: Option<u64>,
    /// Its logical time.
    pub granted: u64,
    /// The time between its frames.
    pub step: u64,
}

impl Progress {
    /// The time for which it has yet to send its data.
    pub fn next_due(&self) -> Option<u64> {
        self.wanted.map(|wanted| wanted.saturating_add(self.step))
    }
}
