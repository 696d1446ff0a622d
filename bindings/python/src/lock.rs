//! The lock of a federate, and how it goes with the GIL.
//!
//! Giving the GIL to a busy thread costs milliseconds, so a service keeps it unless it must wait.
//! No thread waits for this lock while it has the GIL, so the lock's holder can always get that.

use pacer_rti::fork::{require_same_process, track_forks};
use pacer_rti::{Error, Evoker, Exception, Federate, Result, Services};
use pyo3::prelude::*;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

const INTERRUPTED: &str = "a signal has interrupted the wait";
/// How often a thread tries the lock before it gives up the GIL, and how long it then sleeps.
const SPINS: u32 = 200;
const RETRY: Duration = Duration::from_micros(50);

thread_local! {
    /// What a signal handler has raised, on its way out of a service.
    static INTERRUPTION: Cell<Option<PyErr>> = const { Cell::new(None) };
}

fn this_thread() -> usize {
    INTERRUPTION.with(|cell| std::ptr::from_ref(cell).addr())
}

/// A slow reader may be a thread of this interpreter, and its sender may be told to stop.
fn pause_without_gil(pause: &(dyn Fn() + Sync)) -> Result<()> {
    let signals = Python::attach(|py| {
        py.detach(pause);
        py.check_signals()
    });
    signals.map_err(|raised| {
        INTERRUPTION.set(Some(raised));
        Error::new(Exception::RTIinternalError, INTERRUPTED)
    })
}

/// The exception of the signal handler, if that is what `error` stands for.
pub fn interruption(error: &Error) -> Option<PyErr> {
    INTERRUPTION.take().filter(|_| error.cause() == INTERRUPTED)
}

/// A panic has become a Python exception by now, and the program may go on.
pub fn lock_ignoring_poison<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Lock {
    federate: Mutex<Federate>,
    /// The thread that has it, or zero.
    holder: AtomicUsize,
    fork_count: u64,
}

struct Holding<'a>(&'a AtomicUsize);

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}

impl Lock {
    pub fn new(mut federate: Federate) -> Self {
        Evoker::share(&federate);
        Evoker::pause_with(&mut federate, pause_without_gil);
        Self { federate: federate.into(), holder: 0.into(), fork_count: track_forks() }
    }

    /// Calls services. `py` says whether this thread has the GIL.
    #[inline]
    pub fn with<T>(
        &self,
        py: Option<Python<'_>>,
        action: impl FnOnce(&mut Services) -> Result<T>,
    ) -> Result<T> {
        let thread = this_thread();
        if self.holder.load(Relaxed) == thread {
            let cause = "a signal handler cannot call services while a send waits; raise instead";
            return Err(Error::new(Exception::CallNotAllowedFromWithinCallback, cause));
        }
        let mut federate = match py {
            Some(_) => self.lock_with_gil()?,
            None => {
                require_same_process(self.fork_count)?;
                lock_ignoring_poison(&self.federate)
            }
        };
        self.holder.store(thread, Relaxed);
        let _holding = Holding(&self.holder);
        action(&mut federate)
    }

    /// A thread that looks for callbacks lets go at once. One whose send waits may never.
    #[inline]
    fn lock_with_gil(&self) -> Result<MutexGuard<'_, Federate>> {
        let mut spins = 0..SPINS;
        loop {
            match self.federate.try_lock() {
                Ok(federate) => return Ok(federate),
                Err(TryLockError::Poisoned(poisoned)) => return Ok(poisoned.into_inner()),
                Err(_) if spins.next().is_some() => std::hint::spin_loop(),
                Err(_) => {
                    require_same_process(self.fork_count)?;
                    pause_without_gil(&|| std::thread::sleep(RETRY))?;
                }
            }
        }
    }
}
