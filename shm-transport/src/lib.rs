//! Lock-free rings and an ordered log in shared memory, with no daemon.
//!
//! A [`Segment`] is one file in `/dev/shm`. It starts with a fixed control area (see `layout`),
//! followed by *extents*: rings, pools and chunks of the log. An extent's offset is never used twice, so
//! it doubles as an identity, and a process that was stopped for long cannot write into anything
//! that is still in use. A process takes part through a [`Port`].
//!
//! Any process may die or be stopped at any instruction: everything is published by one store or
//! compare-and-swap, after its content is complete.
#![cfg_attr(loom, allow(dead_code, reason = "the model has no files and no deaths"))]

mod bell;
mod error;
mod fork;
mod hosts;
mod layout;
mod loan;
mod lock;
mod log;
#[cfg_attr(loom, path = "memory_loom.rs")]
mod memory;
mod port;
mod priority_mutex;
#[cfg(not(loom))]
mod reserved;
mod ring;
mod seats;
#[cfg(not(loom))]
mod segment;
#[cfg(not(loom))]
mod sentinel;
mod version;

pub use bell::{Awaited, Interest, Nap, Waker};
pub use error::{Error, Result};
pub use fork::{require_same_process, track_forks};
#[cfg(not(loom))]
pub use hosts::{Doorbell, Gateway};
pub use hosts::{Hosts, MAX_HOSTS};
pub use layout::{Mask, RESERVED_WORDS, SEATS, bit, common_seats, seats_in};
pub use loan::{Borrowed, Loan, MAX_BUFFERS, MAX_POOLS};
pub use log::Log;
pub use memory::{AtomicU64, Region, Store, fence};
pub use port::{Port, Urgency};
#[cfg(not(loom))]
pub use reserved::ReservedRegion;
pub use ring::{
    Attachment, CREDIT_STEPS, MAX_OVERFLOW_BYTES, Notes, ObsoleteFilter, OverflowWorker, Piece,
    Proxy, ReaderKind, SendMode, Tap,
};
pub use seats::{Absence, Address, Flags, Seats};
#[cfg(not(loom))]
pub use segment::{Scope, Segment};
#[cfg(not(loom))]
pub use sentinel::Sentinel;
pub use version::{LAYOUT_HASH, hash_sources};
