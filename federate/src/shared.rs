//! A federate that several threads use, and the immediate callback model.

use crate::evoking::{Access, Evoker};
use crate::federate::Membership;
use crate::fork::{require_same_process, track_forks};
use crate::{Callback, Federate, Result, Services};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::thread::JoinHandle;
use std::time::Duration;

/// A mutex for which a forked child does not wait.
struct ProcessMutex<T> {
    mutex: Mutex<T>,
    fork_count: u64,
}

impl<T> ProcessMutex<T> {
    fn new(value: T) -> Self {
        Self { mutex: Mutex::new(value), fork_count: track_forks() }
    }

    #[inline]
    fn lock(&self) -> Result<MutexGuard<'_, T>> {
        match self.mutex.try_lock() {
            Ok(guard) => Ok(guard),
            Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => {
                require_same_process(self.fork_count)?;
                Ok(self.mutex.lock().unwrap_or_else(PoisonError::into_inner))
            }
        }
    }
}

/// A [`Federate`] whose services any thread can call, also while another waits for callbacks.
/// Callbacks never overlap.
pub struct SharedFederate {
    membership: ProcessMutex<Membership>,
    evoker: ProcessMutex<Evoker>,
}

impl From<Federate> for SharedFederate {
    fn from(federate: Federate) -> Self {
        federate.medium().leave_thread();
        Self {
            membership: ProcessMutex::new(federate.membership),
            evoker: ProcessMutex::new(federate.evoker),
        }
    }
}

impl Access for &ProcessMutex<Membership> {
    #[inline]
    fn with<T>(&mut self, action: impl FnOnce(&mut Services) -> Result<T>) -> Result<T> {
        action(&mut self.lock()?.0)
    }
}

impl SharedFederate {
    /// Calls services. A callback's handler must use the services that it is given instead.
    ///
    /// # Panics
    /// In a child process that was forked while another thread was calling a service.
    #[inline]
    pub fn with<T>(&self, action: impl FnOnce(&mut Services) -> T) -> T {
        self.without_waking(|services| {
            let result = action(services);
            // A service may have queued a callback for a thread that is asleep.
            Evoker::wake(services);
            result
        })
    }

    /// As [`Self::with`], for a caller that knows when to call [`Evoker::wake`].
    #[doc(hidden)]
    #[inline]
    pub fn without_waking<T>(&self, action: impl FnOnce(&mut Services) -> T) -> T {
        action(&mut self.membership.lock().unwrap_or_else(|error| panic!("{error}")).0)
    }

    /// See [`Federate::evoke_callback`].
    #[inline]
    pub fn evoke_callback(
        &self,
        timeout: Duration,
        handler: impl FnMut(&mut Services, Callback<'_>),
    ) -> Result<bool> {
        self.evoker.lock()?.evoke(&mut &self.membership, timeout, handler)
    }

    /// See [`Federate::evoke_multiple_callbacks`].
    pub fn evoke_multiple_callbacks(
        &self,
        min: Duration,
        max: Duration,
        handler: impl FnMut(&mut Services, Callback<'_>),
    ) -> Result<usize> {
        self.evoker.lock()?.evoke_multiple(&mut &self.membership, min, max, handler)
    }
}

/// A federate whose callbacks are delivered on a thread of the RTI, as soon as they are due: the
/// standard's `HLA_IMMEDIATE`. The thread ends when the federate leaves, or this is dropped.
///
/// ```
/// use pacer_rti::{Callback, Federate, Immediate};
///
/// # let _rig = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doctests/rig.rs"));
/// let (sender, names) = std::sync::mpsc::channel();
/// let federate = Immediate::new(Federate::join_rig()?, move |_, callback| {
///     if let Callback::ObjectInstanceNameReservationSucceeded(name) = callback {
///         _ = sender.send(name);
///     }
/// });
/// federate.with(|services| services.reserve_object_instance_name("left"))?;
/// assert_eq!(names.recv()?, "left");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Immediate {
    federate: Arc<SharedFederate>,
    is_stopping: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Immediate {
    /// Starts to deliver the callbacks of `federate` to `handler`.
    pub fn new(
        federate: Federate,
        mut handler: impl FnMut(&mut Services, Callback<'_>) + Send + 'static,
    ) -> Self {
        let (federate, is_stopping) =
            (Arc::new(SharedFederate::from(federate)), Arc::<AtomicBool>::default());
        let shared = (federate.clone(), is_stopping.clone());
        let thread = std::thread::spawn(move || {
            let (federate, is_stopping) = shared;
            while !is_stopping.load(Relaxed) {
                if let Err(error) = federate.evoke_callback(Duration::MAX, &mut handler) {
                    // No caller gets this error, so the handler must hear of it.
                    let (min, max) = (Duration::ZERO, Duration::from_secs(1));
                    _ = federate.evoke_multiple_callbacks(min, max, &mut handler);
                    let lost = Callback::ConnectionLost { reason: error.cause().into() };
                    return federate.with(|services| {
                        if services.is_joined() {
                            handler(services, lost);
                        }
                    });
                }
            }
        });
        Self { federate, is_stopping, thread: Some(thread) }
    }
}

impl std::ops::Deref for Immediate {
    type Target = SharedFederate;

    fn deref(&self) -> &SharedFederate {
        &self.federate
    }
}

impl Drop for Immediate {
    fn drop(&mut self) {
        if require_same_process(self.federate.membership.fork_count).is_err() {
            // The thread does not exist in a forked child.
            return std::mem::forget(self.thread.take());
        }
        self.is_stopping.store(true, Relaxed);
        // With that, the thread's wait ends in an error.
        _ = self.federate.with(Services::resign_automatically);
        _ = self.thread.take().map(JoinHandle::join);
    }
}
