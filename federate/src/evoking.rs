//! The loop that waits for a callback and delivers it.

use crate::waiting::{Pause, Waiter};
use crate::{Callback, Result, Services};
use std::time::{Duration, Instant};

type Parcel = pacer_rti_core::Parcel<pacer_shm_transport::Borrowed>;

/// A way to reach a federate's services, which is given up while waiting.
pub trait Access {
    /// Calls services. An error ends the wait.
    fn with<T>(&mut self, action: impl FnOnce(&mut Services) -> Result<T>) -> Result<T>;
}

impl Access for Services {
    #[inline]
    fn with<T>(&mut self, action: impl FnOnce(&mut Services) -> Result<T>) -> Result<T> {
        action(self)
    }
}

/// Takes a pause by calling it. An error ends the send that waits.
pub type Pauser = fn(pause: &(dyn Fn() + Sync)) -> Result<()>;

/// Waits for the callbacks of services that are kept elsewhere, as a language binding does.
#[derive(Default)]
pub struct Evoker {
    parcel: Parcel,
    pub(crate) waiter: Waiter,
}

impl Evoker {
    /// Makes a thread that is asleep in a wait for these services look again.
    #[inline]
    pub fn wake(services: &mut Services) {
        services.medium_mut().port.end_nap();
    }

    /// Says that any thread may evoke for these services, so a sender can always wait for them.
    pub fn share(services: &Services) {
        services.medium().leave_thread();
    }

    /// Has every pause of a send that waits for a slow reader taken by `pauser`.
    pub fn pause_with(services: &mut Services, pauser: Pauser) {
        services.medium_mut().pauser = pauser;
    }

    #[inline]
    pub(crate) fn evoke(
        &mut self,
        access: &mut impl Access,
        timeout: Duration,
        mut handler: impl FnMut(&mut Services, Callback<'_>),
    ) -> Result<bool> {
        self.wait(access, timeout, |services, parcel| {
            if let Some(callback) = parcel.open() {
                handler(services, callback);
            }
            parcel.close();
        })
    }

    /// Takes a callback for [`hand_over`](Self::hand_over) if one is there for the asking. False
    /// does not mean that there is none.
    #[inline(always)]
    pub fn poll(&mut self, services: &mut Services) -> Result<bool> {
        Ok(!services.waits_for_regulators() && services.fetch_callback(&mut self.parcel)?)
    }

    /// Waits up to `timeout` for a callback, and takes it for [`hand_over`](Self::hand_over).
    #[inline]
    pub fn wait_for(&mut self, access: &mut impl Access, timeout: Duration) -> Result<bool> {
        self.wait(access, timeout, |_, _| {})
    }

    /// Whether what was taken is an update, an interaction or a removal.
    #[inline(always)]
    pub fn holds_message(&self) -> bool {
        self.parcel.holds_message()
    }

    /// Gives `handler` what was taken. That needs no services, so it can wait for a thread that
    /// has them.
    #[inline(always)]
    #[allow(clippy::manual_map, reason = "`map` is not always inlined, and a callback is large")]
    pub fn hand_over<T>(&mut self, handler: impl FnOnce(Callback<'_>) -> T) -> Option<T> {
        let result = match self.parcel.open() {
            Some(callback) => Some(handler(callback)),
            None => None,
        };
        self.parcel.close();
        result
    }

    /// Waits until the parcel holds a callback, and shows it to `on_arrival`.
    #[inline]
    fn wait(
        &mut self,
        access: &mut impl Access,
        timeout: Duration,
        mut on_arrival: impl FnMut(&mut Services, &mut Parcel),
    ) -> Result<bool> {
        self.waiter.begin(timeout);
        loop {
            let pause = access.with(|services| {
                if self.waiter.gives_way(services) {
                    return Ok(Some(Pause::Yield));
                }
                if !services.fetch_callback(&mut self.parcel)? {
                    return Ok(Some(self.waiter.plan(services)));
                }
                self.waiter.end();
                on_arrival(services, &mut self.parcel);
                Ok(None)
            });
            match pause {
                Ok(None) => return Ok(true),
                Ok(Some(Pause::Spin)) => std::hint::spin_loop(),
                Ok(Some(pause)) if self.waiter.take(pause) => {}
                over => {
                    self.waiter.end();
                    return over.map(|_| false);
                }
            }
        }
    }

    pub(crate) fn evoke_multiple(
        &mut self,
        access: &mut impl Access,
        min: Duration,
        max: Duration,
        mut handler: impl FnMut(&mut Services, Callback<'_>),
    ) -> Result<usize> {
        let (start, mut count) = (Instant::now(), 0);
        let mut elapsed = Duration::ZERO;
        while self.evoke(access, min.saturating_sub(elapsed), &mut handler)? {
            (count, elapsed) = (count + 1, start.elapsed());
            if elapsed >= max.max(min) {
                break;
            }
        }
        Ok(count)
    }
}
