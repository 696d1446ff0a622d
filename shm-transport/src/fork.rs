//! Detects, without a system call, that this process is a forked child.

use crate::{Error, Result};
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static FORK_COUNT: AtomicU64 = AtomicU64::new(0);

/// A number that is higher in a forked child than in its parent, once `track_forks` was called.
#[inline]
pub(crate) fn get_fork_count() -> u64 {
    FORK_COUNT.load(Relaxed)
}

/// Starts to count forks, and returns the count for [`require_same_process`].
pub fn track_forks() -> u64 {
    extern "C" fn count_fork() {
        FORK_COUNT.fetch_add(1, Relaxed);
    }
    static REGISTRATION: Once = Once::new();
    REGISTRATION.call_once(|| {
        // SAFETY: the handler is async-signal-safe.
        unsafe { libc::pthread_atfork(None, None, Some(count_fork)) };
    });
    get_fork_count()
}

/// Fails in a forked child of the process in which [`track_forks`] returned `fork_count`.
#[inline]
pub fn require_same_process(fork_count: u64) -> Result<()> {
    if fork_count == get_fork_count() { Ok(()) } else { Err(Error::Forked) }
}
