//! The system calls that the drivers share; all of the crate's `unsafe`.

use crate::Nanos;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd};
use std::time::Duration;

/// Sleeps until one of `sources` can be read, or until `deadline`. Says which can be read.
pub fn wait<const N: usize>(sources: [BorrowedFd<'_>; N], deadline: Nanos) -> [bool; N] {
    let mut polled = sources.map(|source| PollFd::new(source, PollFlags::POLLIN));
    let timeout = Duration::from_nanos(deadline.saturating_sub(crate::now()));
    // An interrupted sleep is an early wake-up, which every caller allows for.
    let _ = ppoll(&mut polled, Some(timeout.into()), None);
    polled.map(|source| source.any().unwrap_or(true))
}

/// `None` if the call would have blocked, or the interface's queue is full.
pub fn unless_busy<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(None)
        }
        Err(error) if error.raw_os_error() == Some(libc::ENOBUFS) => Ok(None),
        Err(error) => Err(error),
    }
}

pub fn set_nonblocking(file: impl AsFd) -> io::Result<()> {
    nix::fcntl::fcntl(file, nix::fcntl::F_SETFL(nix::fcntl::OFlag::O_NONBLOCK))?;
    Ok(())
}

/// Whether a terminal has passed everything written to it on to the hardware.
pub fn terminal_is_drained(terminal: impl AsFd) -> io::Result<bool> {
    let mut queued: libc::c_int = 0;
    // SAFETY: the descriptor is open, and TIOCOUTQ writes one int, which `queued` is.
    Errno::result(unsafe {
        libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCOUTQ, &mut queued)
    })?;
    Ok(queued == 0)
}

/// Whether everything sent on a socket has left the kernel. CAN sockets lack `SIOCOUTQ`.
pub fn socket_is_drained(socket: impl AsFd) -> io::Result<bool> {
    let mut memory = [0_u32; libc::SK_MEMINFO_WMEM_ALLOC as usize + 1];
    let mut size = size_of_val(&memory) as libc::socklen_t;
    let (socket, target) = (socket.as_fd().as_raw_fd(), memory.as_mut_ptr().cast());
    // SAFETY: the descriptor is open, and the kernel writes at most `size` bytes to `memory`.
    Errno::result(unsafe {
        libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_MEMINFO, target, &mut size)
    })?;
    Ok(memory[libc::SK_MEMINFO_WMEM_ALLOC as usize] == 0)
}

/// Takes over a port's descriptor, to read and write it without the port's own waiting.
pub fn into_file(port: serialport::TTYPort) -> File {
    // SAFETY: `into_raw_fd` gives up the port's ownership of an open descriptor.
    unsafe { File::from_raw_fd(port.into_raw_fd()) }
}

/// Whether this network interface exists and cannot carry frames.
pub fn lacks_carrier(interface: &str) -> io::Result<bool> {
    let own = nix::ifaddrs::getifaddrs()?.find(|it| it.interface_name == interface);
    Ok(own.is_some_and(|it| !it.flags.contains(nix::net::if_::InterfaceFlags::IFF_RUNNING)))
}
