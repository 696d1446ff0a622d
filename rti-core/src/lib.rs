//! The HLA services as deterministic logic: no clock, thread, memory map or socket.
//!
//! Every federate runs one [`Ambassador`]. It keeps a replica of the federation's `state`, which
//! changes only by applying the records of one shared log in order. Updates and interactions bypass
//! the log, and each federate works out its own time advance grants. All that it needs from the
//! outside world is a [`Medium`].
#![forbid(unsafe_code)]

mod ambassador;
mod callback;
mod error;
mod handles;
mod layout_sources;
mod logical_time;
mod medium;
mod message;
mod obsolete;
mod state;

pub use ambassador::{
    Ambassador, AttributeRegions, Awaiting, Creation, Joining, Parcel, ServiceGroup, Switch,
    TIMING_MODULE,
};
pub use callback::*;
pub use error::{Error, Exception, Result};
pub use handles::*;
pub use layout_sources::LAYOUT_SOURCES;
pub use logical_time::{LogicalTime, LogicalTimeInterval, Stamp, TimeType};
pub use medium::*;
pub use message::{MAX_MESSAGE_BYTES, SentRegions, Values};
pub use obsolete::{find_obsolete_messages, is_attribute_update};
pub use state::{Member, MomSwitch, Phase, RangeBounds, Role};
