//! What a link between hosts runs on: ordered, reliable batches of bytes in a full mesh.
//!
//! Hosts are numbered as the rig file lists them. A host that is lost never comes back.
//!
//! | file | job |
//! |---|---|
//! | `mesh` | the wire on Zenoh, with the feature `zenoh`, as are all below |
//! | `session` | Zenoh's settings |
//! | `secret`, `loopback`, `issuers` | which users may connect without a password, and which certificates are trusted |
//! | `greeting` | the handshake |
//! | `frames`, `outgoing`, `incoming` | numbered frames, and their way out and in |
//! | `losses` | timeouts, and agreeing on who is lost |
//! | `offset` | the first host's clock |

#[cfg(feature = "zenoh")]
mod frames;
#[cfg(feature = "zenoh")]
mod greeting;
#[cfg(feature = "zenoh")]
mod incoming;
#[cfg(feature = "zenoh")]
mod issuers;
#[cfg(feature = "zenoh")]
mod loopback;
#[cfg(feature = "zenoh")]
mod losses;
#[cfg(feature = "zenoh")]
mod mesh;
#[cfg(feature = "zenoh")]
mod offset;
#[cfg(feature = "zenoh")]
mod outgoing;
#[cfg(feature = "zenoh")]
mod secret;
#[cfg(feature = "zenoh")]
pub mod session;

#[cfg(feature = "zenoh")]
pub use mesh::{Config, Mesh};

use std::sync::Arc;

/// What one host takes on.
pub mod limits {
    use std::ops::RangeInclusive;
    use std::time::Duration;

    /// The hosts of a federation.
    pub const HOSTS: usize = crate::link::MAX_HOSTS;
    /// The size of a batch.
    pub const BATCH_BYTES: usize = 128 << 20;
    /// What may wait to be sent to one host.
    pub const QUEUED_BYTES: usize = 512 << 20;
    /// Connections that have logged in, and also those that have yet to.
    pub const CONNECTIONS: usize = 64;
    /// The time for a connection to log in, and again for a host's first beats.
    pub const GREETING: Duration = Duration::from_secs(10);
    /// The size of a message in the handshake.
    pub const GREETING_BYTES: usize = 16 << 10;
    /// The timeouts for a silent host.
    pub const TIMEOUTS: RangeInclusive<Duration> =
        Duration::from_millis(200)..=Duration::from_secs(3600);
}

/// How often a host shows each other that it lives, and reads the clock for it.
#[cfg(feature = "zenoh")]
const BEAT: std::time::Duration = std::time::Duration::from_millis(25);

/// The host that sequences the log, and has the time master.
pub const FIRST: usize = 0;

/// With this variable, Zenoh does all its work on one thread. That saves each message a hop, and
/// TLS needs it. It must be set before the first session opens.
pub const RUNTIME: (&str, &str) = (
    "ZENOH_RUNTIME",
    "(rx: (worker_threads: 1), app: (handover: rx), acc: (handover: rx), tx: (handover: rx), net: (handover: rx))",
);

/// How this host's monotonic clock stands to the first host's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offset {
    /// The first host's reading minus this host's, at the same instant.
    pub ns: i64,
    /// How far the truth can be from `ns`, either way.
    pub uncertainty_ns: u64,
}

/// Takes what comes in. Calls about one host come in order and never overlap.
pub trait Listener: Send + Sync {
    /// The next batch from a host. It comes on the wire's own thread, which must not be kept waiting.
    fn batch(&self, from: usize, batch: &[u8]);
    /// The last call about a host. All that it sent up to some batch has come, and nothing after.
    fn lost(&self, host: usize, cause: &str);
}

/// One host's connections to all the others.
///
/// The hosts agree on who is lost: one that any of them loses is cut off by all. A host that loses
/// the first one loses all.
pub trait Wire: Send + Sync {
    /// The names of all hosts.
    fn hosts(&self) -> &[String];
    /// This host's number.
    fn here(&self) -> usize;
    /// Gives `listener` all that has come so far, and all that will. Call it once.
    fn listen(&self, listener: Arc<dyn Listener>);
    /// Sends a batch at once, or queues it if the host is behind. It never waits for the host.
    /// A batch or a queue beyond the [`limits`] loses the host.
    fn send(&self, to: usize, batch: &[u8]);
    /// The bytes that wait to be sent to a host.
    fn queued(&self, to: usize) -> usize;
    /// Gives a host up, and tells it why if it still listens. `lost` follows, on another thread.
    fn cut(&self, host: usize, cause: &str);
    /// The present estimate. It is zero on the first host.
    fn offset(&self) -> Offset;
}

/// A wire that also carries notes between the programs that own it. They are ordered like batches,
/// and kept until they are taken.
pub trait Network: Wire {
    /// Sends a note, as [`Wire::send`] does a batch.
    fn send_note(&self, to: usize, note: &[u8]);
    /// The oldest note from a host.
    fn take_note(&self, from: usize) -> Option<Vec<u8>>;
    /// Why a host is lost, if it is. Its last notes have come by then.
    fn loss(&self, host: usize) -> Option<String>;
    /// Leaves, tells the others why, and gives what is queued the timeout to get out.
    fn close(&self, cause: &str);
}
