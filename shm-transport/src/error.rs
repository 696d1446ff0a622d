//! What can go wrong in the transport.

use crate::version::PACKAGE_VERSION;
use std::{io, path::PathBuf};

/// The result of a transport operation.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure of the transport.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant and fields are")]
pub enum Error {
    #[error("it already exists")]
    Exists,
    #[error("it does not exist")]
    Missing,
    #[error("the name is empty or too long: at most 200 bytes fit, counting 3 for each symbol")]
    BadName,
    #[error("{} belongs to another user or group, or is open to everybody", .0.display())]
    Foreign(PathBuf),
    #[error("{} is being removed by a process that has stopped", .0.display())]
    Stuck(PathBuf),
    #[error(
        "it was created by {creator} with layout {theirs:x}, and this program has Pacer \
         {PACKAGE_VERSION} with layout {ours:x}; build or install the `pacer` command, the bindings \
         and all federates from the same source"
    )]
    Version { creator: String, theirs: u64, ours: u64 },
    #[error(
        "shared memory is full: {} more kB are needed; free or enlarge /dev/shm \
         (in Docker: --shm-size), or lower the backlog or the loans",
        .0.div_ceil(1024)
    )]
    NoSpace(usize),
    #[error("all {0} seats of this host are taken")]
    NoSeat(usize),
    #[error("this host is cut off from the federation: {0}")]
    Unlinked(String),
    #[error("the buffer was loaned to another federate")]
    ForeignLoan,
    #[error("this observer fell behind in the control log; call the service again")]
    LogSkipped,
    #[error("this federate was expelled")]
    Expelled,
    #[error(
        "this process was forked from the one that joined, and cannot use its federate; \
         call the service in the parent, or join again in the child"
    )]
    Forked,
    #[error("the shared memory is corrupt: {0}")]
    Corrupt(&'static str),
    #[error("cannot use {folder} for shared memory: {1}", folder = .0.display())]
    Folder(PathBuf, io::Error),
    #[error("shared memory: {0}")]
    Io(#[from] io::Error),
}

impl From<nix::Error> for Error {
    fn from(errno: nix::Error) -> Self {
        Self::Io(errno.into())
    }
}
