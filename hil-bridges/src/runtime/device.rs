//! The thread that serves one device. It runs on the wall clock and waits for nobody, so outputs go
//! safe whatever becomes of the frame.

use super::cycle::{Attachments, DeviceCycle};
use super::{Shared, notify};
use crate::driver::{Driver, Open};
use crate::failsafe::{BridgeMemory, OutputLog, Sender};
use crate::time::MILLISECOND;
use crate::{Bridge, Nanos, now, os};
use std::io;
use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The time between attempts to open a device that has gone.
const REOPEN_INTERVAL: Nanos = 100 * MILLISECOND;

/// After reading for longer than this, the thread leaves the device unread for as long again, so
/// that a flood cannot take a whole core from everything of lower priority.
const LONG_READ: Nanos = 30_000;

pub(super) struct Device {
    pub cycle: DeviceCycle,
    pub shared: Arc<Shared>,
}

impl Device {
    pub fn run(
        mut self,
        opener: &mut dyn Open,
        opened: io::Result<Box<dyn Driver>>,
    ) -> io::Result<()> {
        self.cycle.observer.started();
        let mut driver = opened.inspect_err(|error| self.cycle.fail_link(error, false)).ok();
        while let Some(mut open_driver) = driver.take().or_else(|| self.reopen(opener)) {
            let served = catch_unwind(AssertUnwindSafe(|| self.serve(&mut *open_driver)));
            match served.unwrap_or_else(|_| Err(io::Error::other("the driver panicked"))) {
                Ok(()) => {
                    self.cycle.publish_closed();
                    return Ok(());
                }
                Err(error) => self.cycle.fail_link(&error, true),
            }
        }
        if self.cycle.has_been_open() && self.cycle.bridge.actuates() {
            let mut driver = opener.open_to_send(&remove_inputs(&self.cycle.bridge))?;
            self.cycle.send_last_frames(&mut *driver, now())?;
        }
        self.cycle.publish_closed();
        Ok(())
    }

    fn is_closing(&self) -> bool {
        self.shared.is_closing.load(Relaxed)
    }

    /// Runs an open device until the bridge closes or the link goes down.
    fn serve(&mut self, driver: &mut dyn Driver) -> io::Result<()> {
        let (mut is_readable, mut skip_reading_until) = (false, 0);
        self.cycle.open_link();
        loop {
            // Safety comes before receiving, so that data which queued up during a stall cannot hide it.
            let (time, is_closing) = (now(), self.is_closing());
            self.cycle.evaluate(time, is_closing);
            if self.cycle.is_failsafe() && self.cycle.is_superseded() {
                return Ok(());
            }
            if is_closing {
                self.publish_status(time);
            }
            if is_closing && !self.cycle.bridge.actuates() {
                return Ok(());
            } else if is_closing && self.cycle.safety.is_safe() {
                return self.cycle.send_last_frames(driver, time);
            }
            self.cycle.send_frames(driver, time)?;
            if is_readable || time >= driver.deadline() {
                let start = now();
                let has_new_inputs = self.cycle.receive_frames(driver, start)?;
                let duration = now() - start;
                if duration > LONG_READ {
                    skip_reading_until = start + duration + duration.min(MILLISECOND);
                }
                if has_new_inputs && self.cycle.bridge.wait > 0 {
                    notify(&self.shared.frame_wakeup);
                }
            }
            let deadline = self.cycle.get_deadline(time).min(driver.deadline());
            is_readable = match time < skip_reading_until {
                true => self.sleep(None, time, deadline.min(skip_reading_until)),
                false => self.sleep(Some(driver), time, deadline),
            };
        }
    }

    /// Tries to open the device again, until that works or the bridge closes.
    fn reopen(&mut self, opener: &mut dyn Open) -> Option<Box<dyn Driver>> {
        loop {
            let retry_at = now() + REOPEN_INTERVAL;
            while now() < retry_at {
                let (time, is_closing) = (now(), self.is_closing());
                self.cycle.evaluate(time, is_closing);
                if is_closing {
                    self.publish_status(time);
                    return None;
                }
                self.sleep(None, time, retry_at.min(self.cycle.get_deadline(time)));
            }
            match opener.open(&self.cycle.bridge) {
                Ok(driver) => {
                    // A command to arm that came while the device was away must fail.
                    self.cycle.evaluate(now(), false);
                    return Some(driver);
                }
                Err(error) => self.cycle.fail_link(&error, false),
            }
        }
    }

    /// Publishes the status of the cycle at `time`. Returns false if a reader has the lock.
    fn publish_status(&mut self, time: Nanos) -> bool {
        let status = self.cycle.update_status(time);
        let Ok(mut published) = self.shared.status.try_lock() else { return false };
        let has_changed =
            (published.arming, published.has_ended) != (status.arming, status.has_ended);
        published.clone_from(status);
        drop(published);
        if has_changed {
            notify(&self.shared.status_wakeup);
        }
        true
    }

    /// Publishes the status and sleeps. Returns whether the driver has something to read.
    fn sleep(&mut self, driver: Option<&dyn Driver>, time: Nanos, mut deadline: Nanos) -> bool {
        if !self.publish_status(time) {
            deadline = deadline.min(now() + MILLISECOND);
        }
        let wakeup = &self.shared.device_wakeup;
        let [is_notified, is_readable] = match driver.and_then(Driver::source) {
            Some(source) => os::wait([wakeup.as_fd(), source], deadline),
            None => [os::wait([wakeup.as_fd()], deadline)[0], false],
        };
        if is_notified {
            let _ = wakeup.read();
        }
        is_readable
    }
}

/// The bridge with only what is needed to send to its device.
pub(crate) fn remove_inputs(bridge: &Bridge) -> Bridge {
    Bridge { inputs: Vec::new(), incoming: Vec::new(), probes: Vec::new(), ..bridge.clone() }
}

/// The cycle that takes a bridge's outputs from their last values to the safe ones.
pub(crate) fn create_failsafe_cycle(
    bridge: &Bridge,
    memory: Option<&BridgeMemory>,
    now: Nanos,
) -> DeviceCycle {
    let output_log = memory.map(|memory| OutputLog::new(bridge, memory.clone(), Sender::Failsafe));
    let attachments = Attachments { rig_link: None, output_log };
    let (mut cycle, _) = DeviceCycle::new(&remove_inputs(bridge), Box::new(()), attachments);
    cycle.resume_from_memory(now);
    cycle
}

/// Sends a device its safe values on behalf of a bridge whose process was killed or stopped.
/// `opener` is [`BuiltIn`](crate::driver::BuiltIn) unless the driver is the user's own.
///
/// Ramps, held outputs and rolling counters go on from the last values in `memory`, or without it
/// from the initial ones. This returns early if the bridge runs again.
pub fn send_safe(
    bridge: &Bridge,
    opener: &mut dyn Open,
    memory: Option<&BridgeMemory>,
) -> io::Result<()> {
    if !bridge.actuates() || memory.is_some_and(|memory| !memory.is_taken_over()) {
        return Ok(());
    }
    let mut driver = opener.open_to_send(&remove_inputs(bridge))?;
    let shared = Shared::new()?;
    shared.is_closing.store(true, Relaxed);
    let cycle = create_failsafe_cycle(bridge, memory, now());
    Device { cycle, shared: Arc::new(shared) }.serve(&mut *driver)
}
