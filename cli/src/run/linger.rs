//! Keeps Zenoh's sockets from lingering.
//!
//! Zenoh sets `SO_LINGER` on every connection, so that closing one blocks its only thread: for 10 s
//! if the other end has gone. A stranger's connection could then cost the rig its hosts. There is no
//! setting for that and no access to the sockets, so this program has a `setsockopt` of its own.

use nix::libc::{self, c_int, c_void, socklen_t};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_FORBIDDEN: AtomicBool = AtomicBool::new(false);

/// From now on, this process's sockets close in the background.
pub fn forbid() {
    IS_FORBIDDEN.store(true, Relaxed);
}

/// Takes the place of the C library's, which is the bare system call too.
///
/// # Safety
///
/// As for setsockopt(2).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn setsockopt(
    socket: c_int,
    level: c_int,
    name: c_int,
    value: *const c_void,
    length: socklen_t,
) -> c_int {
    if (level, name) == (libc::SOL_SOCKET, libc::SO_LINGER) && IS_FORBIDDEN.load(Relaxed) {
        return 0;
    }
    // SAFETY: the caller vouches for `value`, which only the kernel reads.
    unsafe { libc::syscall(libc::SYS_setsockopt, socket, level, name, value, length) as c_int }
}
