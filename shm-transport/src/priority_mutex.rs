//! A mutex with priority inheritance, for state that a real-time thread shares with a normal one.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::{Mutex, PoisonError};

/// While a thread waits for it, the holder runs at that thread's priority.
pub(crate) struct PriorityMutex<T> {
    /// Boxed, since a `pthread_mutex_t` must not move.
    raw: Box<UnsafeCell<libc::pthread_mutex_t>>,
    /// Locked only while `raw` is, so never contended.
    value: Mutex<T>,
}

// SAFETY: `raw` is used only through the thread-safe pthread functions.
unsafe impl<T: Send> Sync for PriorityMutex<T> {}

struct RawGuard<'a>(&'a UnsafeCell<libc::pthread_mutex_t>);

impl Drop for RawGuard<'_> {
    fn drop(&mut self) {
        // SAFETY: this thread locked the mutex when it created the guard.
        unsafe { libc::pthread_mutex_unlock(self.0.get()) };
    }
}

impl<T> PriorityMutex<T> {
    /// On a kernel without priority inheritance, it is an ordinary mutex.
    pub fn new(value: T) -> Self {
        let raw = Box::new(UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER));
        let mut attributes = MaybeUninit::uninit();
        // SAFETY: `attributes` is initialized by the first call, and nothing else refers to `raw`.
        unsafe {
            libc::pthread_mutexattr_init(attributes.as_mut_ptr());
            libc::pthread_mutexattr_setprotocol(
                attributes.as_mut_ptr(),
                libc::PTHREAD_PRIO_INHERIT,
            );
            libc::pthread_mutex_init(raw.get(), attributes.as_ptr());
            libc::pthread_mutexattr_destroy(attributes.as_mut_ptr());
        }
        Self { raw, value: Mutex::new(value) }
    }

    /// Calls `action` with the mutex locked.
    pub fn run_locked<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: `new` initialized the mutex, and it has not moved.
        let is_locked = unsafe { libc::pthread_mutex_lock(self.raw.get()) } == 0;
        let _guard = is_locked.then(|| RawGuard(&self.raw));
        action(&mut self.value.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
