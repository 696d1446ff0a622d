//! A mutex that costs no atomic operation while only one thread has used it.
//!
//! Most federates have one thread, and an ordinary mutex would cost them as much as an update. The
//! first thread to lock becomes the owner, and from then on only sets a flag. When a second thread
//! comes, it ends that for good, and pays for both sides with `membarrier(2)`.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicUsize, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// What `owner` holds when it is not a thread.
const UNUSED: usize = 0;
const SHARED: usize = 1;

/// A number that no other living thread has, and that is neither of the two above.
#[inline(always)]
pub fn this_thread() -> usize {
    let thread: usize;
    // SAFETY: each gives the thread pointer. A call would cost a service the registers of its arguments.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, fs:0", out(reg) thread, options(pure, nomem, nostack));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, tpidr_el0", out(reg) thread, options(pure, nomem, nostack));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        (thread = libc::pthread_self() as usize);
    }
    thread
}

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: it touches no memory.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

pub struct Lock<T> {
    owner: AtomicUsize,
    /// The thread that holds it as the owner, and the one that holds it by the mutex; or zero.
    holding_owner: AtomicUsize,
    holding_sharer: AtomicUsize,
    mutex: Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only through a guard, and there is one at a time.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self {
            owner: AtomicUsize::new(UNUSED),
            holding_owner: AtomicUsize::new(0),
            holding_sharer: AtomicUsize::new(0),
            mutex: Mutex::new(()),
            value: UnsafeCell::new(value),
        }
    }

    /// Whether this thread would get it the cheap way.
    pub fn suits_this_thread(&self) -> bool {
        [UNUSED, this_thread()].contains(&self.owner.load(Relaxed))
    }

    fn holders(&self) -> [usize; 2] {
        [self.holding_owner.load(Relaxed), self.holding_sharer.load(Relaxed)]
    }

    pub fn is_held(&self) -> bool {
        self.holders() != [0, 0]
    }

    pub fn is_held_by_this_thread(&self) -> bool {
        self.holders().contains(&this_thread())
    }

    /// Locks the cheap way, if this thread is the owner and does not hold it already.
    #[inline(always)]
    pub fn lock_as_owner(&self) -> Option<Owned<'_, T>> {
        let thread = this_thread();
        if self.owner.load(Relaxed) == thread && self.holding_owner.load(Relaxed) == 0 {
            self.holding_owner.store(thread, Relaxed);
            // The membarrier makes this a full fence: either the flag is seen there, or SHARED here.
            compiler_fence(SeqCst);
            if self.owner.load(Relaxed) == thread {
                return Some(Owned(self));
            }
            self.holding_owner.store(0, Release);
        }
        crate::rarely();
        None
    }

    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, T> {
        match self.lock_as_owner() {
            Some(owned) => Guard::Owned(owned),
            None => Guard::Shared(self.lock_mutex()),
        }
    }

    /// Locks after `lock_as_owner` has failed.
    #[inline(never)]
    pub fn lock_mutex(&self) -> Shared<'_, T> {
        let guard = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
        match self.owner.load(Relaxed) {
            SHARED => {}
            UNUSED => {
                let can_revoke = membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
                self.owner.store(if can_revoke { this_thread() } else { SHARED }, Relaxed);
            }
            _ => {
                self.owner.store(SHARED, SeqCst);
                membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED);
                while self.holding_owner.load(Acquire) != 0 {
                    std::thread::sleep(Duration::from_micros(50));
                }
            }
        }
        self.holding_sharer.store(this_thread(), Relaxed);
        Shared(self, guard)
    }
}

pub struct Owned<'a, T>(&'a Lock<T>);

pub struct Shared<'a, T>(
    &'a Lock<T>,
    #[expect(dead_code, reason = "it is held")] MutexGuard<'a, ()>,
);

pub enum Guard<'a, T> {
    /// No other thread has ever held the lock.
    Owned(Owned<'a, T>),
    Shared(Shared<'a, T>),
}

impl<T> Drop for Owned<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.holding_owner.store(0, Release);
    }
}

impl<T> Drop for Shared<'_, T> {
    fn drop(&mut self) {
        self.0.holding_sharer.store(0, Relaxed);
    }
}

impl<T> Owned<'_, T> {
    #[inline(always)]
    pub fn value(&mut self) -> &mut T {
        // SAFETY: this is the only guard.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Guard<'_, T> {
    #[inline(always)]
    pub fn value(&mut self) -> &mut T {
        let (Self::Owned(Owned(lock)) | Self::Shared(Shared(lock, ..))) = self;
        // SAFETY: this is the only guard.
        unsafe { &mut *lock.value.get() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_increment_is_lost_when_a_second_thread_comes() {
        for _ in 0..100 {
            let lock = Lock::new(0);
            let count = || (0..5000).for_each(|_| *lock.lock().value() += 1);
            count();
            std::thread::scope(|scope| {
                scope.spawn(count);
                count();
            });
            let mut total = lock.lock();
            assert!(*total.value() == 15000 && matches!(total, Guard::Shared(_)));
        }
    }
}
