//! Connects physical devices to a federation, safely.
//!
//! The [`tables`] of a rig file are checked and compiled into a [`Mapping`]. Each [`Bridge`] in it
//! is started as a [`Port`], behind which a thread of its own runs the [`driver`] and the
//! [`safety`] rules on the wall clock. The federate's frame only exchanges numbers with that
//! thread, by the index of each input and output. [`serve`] is that federate.

mod bridge;
mod compile;
pub mod control;
pub mod driver;
mod error;
pub mod failsafe;
mod federate;
pub mod layout;
mod os;
mod runtime;
pub mod safety;
mod snapshot;
pub mod tables;
mod time;

pub use bridge::{Bridge, Input, Mapping, Message, Output, Path, PathEnd, Probe};
pub use error::{MappingError, Span};
pub use federate::{Condition, serve};
pub use pacer_rti::signals::{Carrier, Signal};
pub use runtime::{Control, Counts, Inputs, Observer, Origin, Port, Reading, Status, send_safe};
pub use snapshot::RigSnapshot;
pub use time::{Interval, NEVER, Nanos, now};

/// How long `pacer run` waits for the ramps at the end of a run, and so the most that one may take.
pub const LONGEST_RAMP: std::time::Duration = std::time::Duration::from_secs(60);
