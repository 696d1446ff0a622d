//! Lets a wrapper of a federate fail in a forked child before it waits for a lock. The thread that
//! held the lock at the fork does not exist in the child, and would never release it.

use crate::Result;
use crate::medium::failure;
pub use pacer_shm_transport::track_forks;

/// Fails in a forked child of the process in which [`track_forks`] returned `fork_count`.
#[inline]
pub fn require_same_process(fork_count: u64) -> Result<()> {
    pacer_shm_transport::require_same_process(fork_count).map_err(failure)
}
