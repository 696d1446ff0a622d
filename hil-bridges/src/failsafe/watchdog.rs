//! Watches a bridge's heartbeat from `pacer run`.

use super::BridgeMemory;
use crate::control::is_bridge_armed;
use crate::time::MILLISECOND;
use crate::{Bridge, Nanos, now};
use pacer_rti::control::ControlBlock;
use std::io;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, TryRecvError, channel};
use std::thread::JoinHandle;
use std::time::Duration;

/// The time between attempts to reach a device that could not be opened.
const RETRY_INTERVAL: Nanos = 100 * MILLISECOND;

/// Watches the processes of one bridge. Dropping it counts as the death of the latest, and waits
/// until the device has its safe values.
pub struct FailsafeWatchdog {
    /// Takes a message for each process that has ended.
    process_ends: Option<Sender<()>>,
    /// Gives the result for each.
    results: Receiver<io::Result<()>>,
    is_finishing: bool,
    thread: Option<JoinHandle<()>>,
}

struct HeartbeatMonitor<F> {
    block: ControlBlock,
    record_index: usize,
    memory: BridgeMemory,
    send_safe_values: F,
}

impl<F: FnMut() -> io::Result<()>> HeartbeatMonitor<F> {
    fn heartbeat_deadline(&self) -> Nanos {
        self.block.bridge_record(self.record_index).heartbeat_deadline.load(Acquire)
    }

    /// Sends the safe values for a bridge whose heartbeat has stopped at `deadline`.
    fn take_over(&mut self, deadline: Nanos) -> io::Result<()> {
        self.memory.set_taken_over(true);
        let result =
            if self.memory.has_opened_device() { (self.send_safe_values)() } else { Ok(()) };
        // A device that is reached only later may have been reset, so it gets no ramp.
        self.memory.set_skips_ramps(result.is_err());
        result?;
        let heartbeat = self.block.bridge_record(self.record_index).heartbeat_deadline;
        // If this fails, the bridge runs again.
        _ = heartbeat.compare_exchange(deadline, 0, AcqRel, Acquire);
        Ok(())
    }

    /// Takes over if the heartbeat has stopped. Returns the time until the next check.
    fn check_heartbeat(&mut self, timeout: Nanos) -> Nanos {
        let (time, deadline) = (now(), self.heartbeat_deadline());
        if deadline == 0 {
            timeout / 2
        } else if time < deadline {
            // The deadline moves closer when a bridge that was closing has finished.
            (deadline - time).min(timeout)
        } else {
            if !self.memory.is_taken_over() && is_bridge_armed(&self.block, self.record_index) {
                self.memory.record_failsafe_trip(time);
            }
            self.take_over(deadline).map_or(RETRY_INTERVAL, |()| 0)
        }
    }

    /// Sends the safe values, unless the process that has ended had closed its device.
    fn finish(&mut self) -> io::Result<()> {
        self.block.bridge_record(self.record_index).expire_inputs();
        match self.heartbeat_deadline() {
            0 => Ok(()),
            deadline => self.take_over(deadline),
        }
    }
}

impl FailsafeWatchdog {
    /// Calls `send_safe_values`, on a thread of its own with this `SCHED_FIFO` priority, whenever the
    /// heartbeat in the bridge's record stops. That bridge disarms itself when it runs again.
    pub fn start(
        bridge: &Bridge,
        block: ControlBlock,
        record_index: usize,
        memory: BridgeMemory,
        priority: Option<u8>,
        send_safe_values: impl FnMut() -> io::Result<()> + Send + 'static,
    ) -> io::Result<Self> {
        let (process_ends, process_ended) = channel();
        let (result_sender, results) = channel();
        let timeout = bridge.policy.timeout;
        let mut monitor = HeartbeatMonitor { block, record_index, memory, send_safe_values };
        let run = move || {
            _ = nix::sys::signal::SigSet::all().thread_block();
            _ = priority.map(pacer_rt_clock::realtime::set_fifo);
            loop {
                let interval = Duration::from_nanos(monitor.check_heartbeat(timeout));
                match process_ended.recv_timeout(interval) {
                    Err(RecvTimeoutError::Timeout) => {}
                    Ok(()) => _ = result_sender.send(monitor.finish()),
                    Err(RecvTimeoutError::Disconnected) => return drop(monitor.finish()),
                }
            }
        };
        let thread = std::thread::Builder::new().name("pacer-failsafe".into()).spawn(run)?;
        Ok(Self {
            process_ends: Some(process_ends),
            results,
            is_finishing: false,
            thread: Some(thread),
        })
    }

    /// Says that the bridge's process has ended, and does not wait. Call it until it gives a result,
    /// when the device has its safe values. An error means that they may not have arrived.
    pub fn poll_finish(&mut self) -> Option<io::Result<()>> {
        if let Some(process_ends) = self.process_ends.as_ref().filter(|_| !self.is_finishing) {
            _ = process_ends.send(());
        }
        let result = match self.results.try_recv() {
            Ok(result) => Some(result),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => Some(Err(io::Error::other("the driver panicked"))),
        };
        self.is_finishing = result.is_none();
        result
    }

    /// Whether [`poll_finish`](Self::poll_finish) has yet to give its result.
    pub fn is_finishing(&self) -> bool {
        self.is_finishing
    }
}

impl Drop for FailsafeWatchdog {
    fn drop(&mut self) {
        self.process_ends = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}
