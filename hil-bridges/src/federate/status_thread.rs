//! Publishes a bridge's condition and waits for signals, so that its frames do neither.

use super::condition::{Condition, StatusRegion};
use crate::time::{MILLISECOND, SECOND};
use crate::{Control, Mapping, NEVER, Nanos, now, os};
use nix::sys::signalfd::SignalFd;
use std::io::PipeReader;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How often the condition is published, unless the arming changes sooner.
const PUBLISH_INTERVAL: Nanos = 20 * MILLISECOND;
/// How long the last condition waits for the device's thread to see that the bridge is closing.
const LAST_STATUS_TIMEOUT: Nanos = SECOND;

/// The inputs that the bridge cannot send, by their index.
pub(super) struct Ownership {
    /// The first that it does not own now.
    pub unowned_input: Option<usize>,
    pub never_owned_inputs: Vec<usize>,
}

/// What the frames share with the status thread.
pub(super) struct FrameStatus {
    pub is_interrupted: AtomicBool,
    /// The input values that were limited by their type in the FOM.
    pub saturation_count: AtomicU64,
    ownership: Mutex<Ownership>,
}

impl FrameStatus {
    pub fn new(input_count: usize) -> Self {
        let ownership =
            Ownership { unowned_input: None, never_owned_inputs: (0..input_count).collect() };
        Self {
            is_interrupted: AtomicBool::new(false),
            saturation_count: AtomicU64::new(0),
            ownership: Mutex::new(ownership),
        }
    }

    fn lock_ownership(&self) -> MutexGuard<'_, Ownership> {
        self.ownership.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes which inputs are unowned now. Returns false if the status thread has the lock.
    pub fn try_set_unowned(&self, unowned_inputs: impl Iterator<Item = usize>) -> bool {
        let Ok(mut ownership) = self.ownership.try_lock() else { return false };
        let mut unowned_inputs = Vec::from_iter(unowned_inputs);
        ownership.unowned_input = unowned_inputs.first().copied();
        unowned_inputs.sort_unstable();
        ownership.never_owned_inputs.retain(|input| unowned_inputs.binary_search(input).is_ok());
        true
    }
}

pub(super) struct StatusThread<'a> {
    pub mapping: &'a Mapping,
    pub bridge_index: usize,
    pub control: &'a Control,
    pub region: &'a StatusRegion,
    pub frame_status: &'a FrameStatus,
}

impl StatusThread<'_> {
    /// Runs until `frames_ended` is closed and the last condition is out.
    pub fn run(self, stop_signals: &SignalFd, frames_ended: PipeReader) {
        let wakeup = self.control.status_wakeup();
        let mut end_deadline = NEVER;
        loop {
            let deadline = now() + PUBLISH_INTERVAL;
            if end_deadline != NEVER {
                os::wait([wakeup.as_fd()], deadline);
            } else if let [_, _, true] =
                os::wait([stop_signals.as_fd(), wakeup.as_fd(), frames_ended.as_fd()], deadline)
            {
                end_deadline = now() + LAST_STATUS_TIMEOUT;
            }
            _ = wakeup.read();
            if let Ok(Some(_)) = stop_signals.read_signal() {
                self.frame_status.is_interrupted.store(true, Relaxed);
                self.control.begin_closing();
            }
            let mut status = self.control.status();
            status.counts.saturated += self.frame_status.saturation_count.load(Relaxed);
            let condition = Condition::new(
                self.mapping,
                self.bridge_index,
                &status,
                &self.frame_status.lock_ownership(),
            );
            self.region.publish(&condition);
            if end_deadline != NEVER && status.has_ended || now() >= end_deadline {
                return;
            }
        }
    }
}
