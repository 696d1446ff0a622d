//! Open-file-description locks: the kernel drops them when their process dies, whatever its PID
//! namespace, which is how the living are told from the dead.

use crate::Result;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// Each open [`Locks`] as `its descriptor << 32 | a stand-in`, for [`disown_after_fork`].
static OPEN: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];

/// A description of a file that is never mapped, so that only its descriptor keeps it open.
pub(crate) struct Locks {
    file: File,
    stand_in: File,
}

impl Locks {
    pub fn new(of: &File) -> Result<Self> {
        static AT_FORK: Once = Once::new();
        AT_FORK.call_once(|| {
            // SAFETY: the handler makes only async-signal-safe calls.
            unsafe { libc::pthread_atfork(None, None, Some(disown_after_fork)) };
        });
        let file = File::options().read(true).write(true).open(proc_path(of))?;
        let locks = Self { file, stand_in: File::open("/dev/null")? };
        OPEN.iter()
            .find(|slot| slot.compare_exchange(0, locks.entry(), SeqCst, SeqCst).is_ok())
            .ok_or(Errno::EMFILE)?;
        Ok(locks)
    }

    fn entry(&self) -> u64 {
        (self.file.as_raw_fd() as u64) << 32 | self.stand_in.as_raw_fd() as u64
    }

    pub fn try_shared(&self, byte: u64) -> Result<bool> {
        self.set(byte, libc::F_RDLCK)
    }

    pub fn try_exclusive(&self, byte: u64) -> Result<bool> {
        self.set(byte, libc::F_WRLCK)
    }

    pub fn unlock(&self, byte: u64) {
        _ = self.set(byte, libc::F_UNLCK);
    }

    /// Whether another description holds a lock on `byte`.
    pub fn is_held_elsewhere(&self, byte: u64) -> bool {
        let mut lock = request(byte, libc::F_WRLCK);
        fcntl(&self.file, FcntlArg::F_OFD_GETLK(&mut lock)).is_err()
            || i32::from(lock.l_type) != libc::F_UNLCK
    }

    fn set(&self, byte: u64, kind: i32) -> Result<bool> {
        match fcntl(&self.file, FcntlArg::F_OFD_SETLK(&request(byte, kind))) {
            Ok(_) => Ok(true),
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
            Err(errno) => Err(errno.into()),
        }
    }
}

impl Drop for Locks {
    fn drop(&mut self) {
        OPEN.iter().any(|slot| slot.compare_exchange(self.entry(), 0, SeqCst, SeqCst).is_ok());
    }
}

/// A path to an open file that works even when the file has no name.
pub(crate) fn proc_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn request(byte: u64, kind: i32) -> libc::flock {
    let (l_type, l_whence) = (kind as i16, libc::SEEK_SET as i16);
    libc::flock { l_type, l_whence, l_start: byte as i64, l_len: 1, l_pid: 0 }
}

/// A forked child must not keep its parent looking alive.
extern "C" fn disown_after_fork() {
    for entry in OPEN.iter().map(|slot| slot.load(SeqCst)).filter(|&entry| entry != 0) {
        // SAFETY: both descriptors belong to a live `Locks`, which still closes each once.
        unsafe { libc::dup3(entry as i32, (entry >> 32) as i32, libc::O_CLOEXEC) };
    }
}
