//! Keeping a `SCHED_FIFO` thread from taking the machine.

use crate::realtime::{self, Refused};
use nix::sys::signal::SigSet;
use nix::unistd::{Pid, gettid};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

/// A thread that has not slept ahead of a deadline for this long is behind, hung or polling.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Shared {
    /// Odd while the thread rests.
    rests: AtomicU64,
    is_demoted: AtomicBool,
}

/// Runs a thread under `SCHED_FIFO` for as long as it keeps resting between frames.
///
/// Without real-time throttling, FIFO threads that never sleep starve everything else, the
/// operator's shell included. So a watchdog hands such a thread back to the normal scheduler,
/// until it is ahead of its deadlines again.
pub struct Governor {
    thread: Pid,
    priority: u8,
    shared: Arc<Shared>,
}

impl Governor {
    /// Puts the calling thread under `SCHED_FIFO` until this is dropped.
    pub fn start(priority: u8) -> Result<Self, Refused> {
        // First the watchdog's priority: a thread must not run under FIFO without one.
        let above = (priority + 1).min(*realtime::PRIORITIES.end());
        let (thread, shared) = (gettid(), Arc::<Shared>::default());
        let watched = Arc::downgrade(&shared);
        let (answer, answered) = std::sync::mpsc::sync_channel(1);
        let watchdog =
            std::thread::Builder::new().name("pacer-governor".into()).stack_size(128 << 10);
        _ = watchdog.spawn(move || {
            _ = SigSet::all().thread_block();
            _ = answer.send(realtime::set_fifo(above));
            let mut seen = u64::MAX;
            while let Some(shared) = watched.upgrade() {
                let rests = shared.rests.load(Relaxed);
                if std::mem::replace(&mut seen, rests) == rests && rests % 2 == 0 {
                    _ = realtime::set_policy(thread, libc::SCHED_OTHER, 0);
                    shared.is_demoted.store(true, Relaxed);
                }
                drop(shared);
                std::thread::sleep(PATIENCE);
            }
        });
        answered.recv().map_err(|_| {
            realtime::refused(
                "SCHED_FIFO",
                "no thread could be started to watch it",
                "raise RLIMIT_NPROC",
            )
        })??;
        realtime::set_fifo(priority)?;
        Ok(Self { thread, priority, shared })
    }

    /// A handle with which to report rests.
    pub fn rests(&self) -> Rests {
        Rests { thread: self.thread, priority: self.priority, shared: Arc::downgrade(&self.shared) }
    }
}

impl Drop for Governor {
    fn drop(&mut self) {
        _ = realtime::set_policy(self.thread, libc::SCHED_OTHER, 0);
    }
}

/// Tells a [`Governor`] when its thread sleeps ahead of a deadline.
pub struct Rests {
    thread: Pid,
    priority: u8,
    shared: std::sync::Weak<Shared>,
}

impl Rests {
    /// Runs `sleep` as a rest.
    pub fn during<T>(&self, sleep: impl FnOnce() -> T) -> T {
        let Some(shared) = self.shared.upgrade() else { return sleep() };
        shared.rests.fetch_add(1, Relaxed);
        if shared.is_demoted.swap(false, Relaxed) {
            _ = realtime::set_policy(self.thread, libc::SCHED_FIFO, self.priority);
        }
        let result = sleep();
        shared.rests.fetch_add(1, Relaxed);
        result
    }
}
