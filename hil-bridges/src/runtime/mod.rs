//! A running bridge: the frame's side of it, and the thread that serves the device.

mod cycle;
mod device;
mod inbox;
mod outbox;
#[cfg(test)]
mod simulation;
mod source_faults;
mod status;

pub(crate) use cycle::Attachments;
pub use device::send_safe;
pub use inbox::{Inputs, Reading};
pub use status::{Counts, Status};

use crate::driver::{BuiltIn, Open};
use crate::safety::{Command, Demand, Fault};
use crate::{Bridge, Nanos, now, os};
use cycle::DeviceCycle;
use nix::sys::eventfd::{EfdFlags, EventFd};
use pacer_rti::signals::Value;
use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

/// Hooks that run on the device's thread, and so must not block.
pub trait Observer: Send + 'static {
    /// The thread has started: the place to set its priority. Under `SCHED_FIFO` it needs a higher
    /// one than the frame's thread, which may be spinning on the same core.
    fn started(&mut self) {}

    /// A value with a new [origin](Port::set_origin) went to the device this long after it.
    fn delay(&mut self, _probe: usize, _delay: Nanos) {}
}

impl Observer for () {}

/// The device input behind an output's value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    /// When it was received.
    pub received_at: Nanos,
    /// How long the rig has been frozen since then, which is left out of the delay.
    pub frozen_ns: Nanos,
}

/// The outputs of one frame.
#[derive(Clone)]
pub(crate) struct Frame {
    demands: Vec<Demand>,
    origins: Vec<Origin>,
    source_faults: source_faults::SourceFaults,
    at: Nanos,
    logical_ns: u64,
}

impl Frame {
    fn new(bridge: &Bridge) -> Self {
        Self {
            demands: vec![Demand::default(); bridge.outputs.len()],
            origins: vec![Origin::default(); bridge.probes.len()],
            source_faults: source_faults::SourceFaults::new(bridge.outputs.len()),
            at: 0,
            logical_ns: 0,
        }
    }
}

struct Shared {
    device_wakeup: EventFd,
    frame_wakeup: EventFd,
    /// Notified when the arming in `status` changes.
    status_wakeup: EventFd,
    is_closing: AtomicBool,
    status: Mutex<Status>,
}

impl Shared {
    fn new() -> io::Result<Self> {
        let create_wakeup = || EventFd::from_flags(EfdFlags::EFD_NONBLOCK | EfdFlags::EFD_CLOEXEC);
        Ok(Self {
            device_wakeup: create_wakeup()?,
            frame_wakeup: create_wakeup()?,
            status_wakeup: create_wakeup()?,
            is_closing: AtomicBool::new(false),
            status: Mutex::default(),
        })
    }
}

fn notify(wakeup: &EventFd) {
    // It fails only when the count is full, and then the sleeper wakes anyway.
    let _ = wakeup.write(1);
}

/// Operates a running bridge from any thread.
#[derive(Clone)]
pub struct Control {
    commands: SyncSender<(Command, Nanos)>,
    shared: Arc<Shared>,
}

impl Control {
    /// Gives a command, which takes effect without waiting for a frame.
    pub fn send(&self, command: Command) {
        // After the bridge has closed, its outputs are safe and there is nothing left to command.
        if self.commands.send((command, now())).is_ok() {
            notify(&self.shared.device_wakeup);
        }
    }

    /// The present state. This takes a lock, which the device's thread never waits for.
    pub fn status(&self) -> Status {
        self.shared.status.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Begins to ramp the outputs to their safe values and to close the device.
    pub fn begin_closing(&self) {
        self.shared.is_closing.store(true, Ordering::Relaxed);
        notify(&self.shared.device_wakeup);
    }

    /// Readable when the arming in the status has changed.
    pub(crate) fn status_wakeup(&self) -> &EventFd {
        &self.shared.status_wakeup
    }
}

/// A running bridge, as the federate's frame sees it. Dropping it leaves the outputs safe.
pub struct Port {
    inputs: triple_buffer::Output<Inputs>,
    outputs: triple_buffer::Input<Frame>,
    frame: Frame,
    /// The number of the inputs that were sampled last.
    sampled: u64,
    wait: Nanos,
    control: Control,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Port {
    /// Opens the device, disarmed, with the driver that its `kind` names.
    pub fn open(bridge: &Bridge) -> io::Result<Self> {
        Self::open_with(bridge, BuiltIn, ())
    }

    /// Opens the device, disarmed, with any driver. It must be there now, unless it is optional;
    /// later it is opened again whenever the link goes down.
    pub fn open_with(
        bridge: &Bridge,
        opener: impl Open,
        observer: impl Observer,
    ) -> io::Result<Self> {
        Self::open_attached(bridge, opener, observer, Attachments::default())
    }

    pub(crate) fn open_attached(
        bridge: &Bridge,
        mut opener: impl Open,
        observer: impl Observer,
        attachments: Attachments,
    ) -> io::Result<Self> {
        let opened = opener.open(bridge);
        let opened = if bridge.optional { opened } else { Ok(opened?) };
        let shared = Arc::new(Shared::new()?);
        let (cycle, channels) = DeviceCycle::new(bridge, Box::new(observer), attachments);
        let device = device::Device { cycle, shared: shared.clone() };
        let thread = std::thread::Builder::new().name("pacer-device".into());
        Ok(Self {
            inputs: channels.inputs,
            outputs: channels.frames,
            frame: Frame::new(bridge),
            sampled: 0,
            wait: bridge.wait,
            control: Control { commands: channels.commands, shared },
            thread: Some(thread.spawn(move || device.run(&mut opener, opened))?),
        })
    }

    /// Arms, disarms, freezes and watches the bridge.
    pub fn control(&self) -> &Control {
        &self.control
    }

    /// The newest inputs. If none has come since the last call, waits up to the bridge's `wait`.
    pub fn sample(&mut self) -> &Inputs {
        if self.wait > 0 {
            let (wakeup, until) = (&self.control.shared.frame_wakeup, now() + self.wait);
            while self.inputs.read().number == self.sampled && now() < until {
                os::wait([wakeup.as_fd()], until);
                let _ = wakeup.read();
            }
        }
        self.sampled = self.inputs.read().number;
        self.inputs.output_buffer()
    }

    /// Gives an output the value that arrived for it at `at`, by [`now`]. It is fresh for its timeout
    /// from then, so call this only when its source has sent something.
    #[inline]
    pub fn set(&mut self, output: usize, value: impl Into<Value>, at: Nanos) {
        let value = value.into();
        if !value.to_f64().is_finite() {
            self.frame.source_faults.record_fault(output, Fault::NotANumber(output));
        }
        self.frame.demands[output] = Demand { value, at };
    }

    /// Disarms the outputs, and takes this one's value away so that arming cannot revive it.
    pub fn withdraw(&mut self, output: usize, fault: Fault) {
        self.control.send(Command::Trip(fault));
        self.clear(output);
    }

    /// Takes an output's value away. If it is live, its source counts as stale.
    pub fn clear(&mut self, output: usize) {
        if std::mem::take(&mut self.frame.demands[output]).at != 0 {
            self.frame.source_faults.record_fault(output, Fault::StaleSource(output));
        }
    }

    /// Names the input behind the value at one of [`Bridge::probes`], for [`Observer::delay`].
    pub fn set_origin(&mut self, probe: usize, origin: Origin) {
        self.frame.origins[probe] = origin;
    }

    /// Sets the frame's logical time, in nanoseconds since the first frame, for the bridge's events.
    pub fn set_logical_ns(&mut self, logical_ns: u64) {
        self.frame.logical_ns = logical_ns;
    }

    /// Ends the frame and sends the outputs. Live outputs are disarmed if this is not called within
    /// each timeout.
    pub fn commit(&mut self) {
        if self.frame.demands.is_empty() {
            return;
        }
        let next = self.outputs.input_buffer_mut();
        next.demands.copy_from_slice(&self.frame.demands);
        next.origins.copy_from_slice(&self.frame.origins);
        next.source_faults.copy_from(&self.frame.source_faults);
        next.logical_ns = self.frame.logical_ns;
        next.at = now();
        self.outputs.publish();
        notify(&self.control.shared.device_wakeup);
    }

    /// Ramps the outputs to their safe values and closes the device. An error means that those
    /// values may not have reached it.
    pub fn close(mut self) -> io::Result<()> {
        self.stop()
    }

    fn stop(&mut self) -> io::Result<()> {
        let Some(thread) = self.thread.take() else { return Ok(()) };
        self.control.begin_closing();
        thread.join().unwrap_or_else(|_| Err(io::Error::other("the driver panicked")))
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
