//! A server for the Federate Protocol of HLA 4 (IEEE 1516.1-2025), by which a federate on another
//! machine, in any language, joins a federation on this one.
//!
//! Each session is one ordinary federate. A session outlives its connection for a while, so that a
//! client can resume it with nothing lost or repeated.
#![forbid(unsafe_code)]

mod channel;
mod connection;
pub mod frame;
mod guard;
mod input;
pub mod link;
mod local_users;
mod outbox;
pub mod protobuf;
mod server;
mod services;
mod socket_table;

pub use guard::{Guard, StartError};
pub use server::{Config, Server};

/// What one server takes on.
pub mod limits {
    /// The size of a message from a client that has connected.
    pub const MESSAGE_BYTES: usize = 80 << 20;
    /// The size of a message before that.
    pub const GREETING_BYTES: usize = 64 << 10;
    /// The members of one set or map in a call.
    pub const ENTRIES: usize = 1 << 20;
    /// Sessions whose clients have connected.
    pub const SESSIONS: usize = 256;
    /// Connections whose clients have yet to. One more displaces the oldest.
    pub const STRANGERS: usize = 128;
    /// The federations that one session has created and not destroyed.
    pub const FEDERATIONS: usize = 16;
    /// Callbacks wait while a client has not acknowledged this much.
    pub const WINDOW_BYTES: usize = 8 << 20;
    /// A session ends when its client has not acknowledged this much.
    pub const QUEUED_BYTES: usize = 320 << 20;
}

use std::sync::{Mutex, MutexGuard, PoisonError};

/// How much is read, or gathered to be written, at once.
const BUFFER_BYTES: usize = 64 << 10;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
