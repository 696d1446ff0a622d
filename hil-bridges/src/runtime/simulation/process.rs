//! A modelled device, and the processes that serve it.

use super::super::Frame;
use super::super::cycle::{Attachments, DeviceCycle, FrameChannels};
use super::super::device::create_failsafe_cycle;
use crate::control::RigLink;
use crate::driver::{Driver, Sink};
use crate::failsafe::{BridgeMemory, OutputLog, Sender};
use crate::safety::{Command, Demand};
use crate::{Mapping, Nanos, RigSnapshot};
use pacer_rti::control::ControlBlock;
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::atomic::Ordering::Relaxed;

/// Times in it are those of the simulation, which are the first host's.
#[derive(Default)]
pub struct DeviceMock {
    pub now: Nanos,
    pub silent_until: Nanos,
    pub gate_open_until: Nanos,
    pub unplugged_until: Nanos,
    /// Frames that the bridge has yet to read.
    pub input_queue: Vec<u8>,
    /// When the bridge last read a frame, and when it last read one with the gate open.
    pub read_at: Option<Nanos>,
    pub open_gate_read_at: Option<Nanos>,
    /// The output messages since the oracle last looked.
    pub received: Vec<[f64; 3]>,
}

impl DeviceMock {
    pub fn is_plugged_in(&self) -> bool {
        self.now >= self.unplugged_until
    }
}

impl Driver for DeviceMock {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn receive(&mut self, _: Nanos, sink: &mut dyn Sink) -> io::Result<()> {
        for byte in self.input_queue.drain(..) {
            sink.frame(0, &[byte]);
            self.read_at = Some(self.now);
            if byte != 1 {
                self.open_gate_read_at = Some(self.now);
            }
        }
        Ok(())
    }

    fn send(&mut self, _: u32, frame: &[u8]) -> io::Result<bool> {
        self.received
            .push(std::array::from_fn(|index| f64::from_le_bytes(frame.as_chunks().0[index])));
        Ok(true)
    }
}

struct RunningProcess {
    cycle: DeviceCycle,
    channels: FrameChannels,
    frame: Frame,
    is_link_up: bool,
    /// When its thread wakes, by its host's clock.
    deadline: Nanos,
}

pub struct SimulatedBridge<'a> {
    mapping: &'a Mapping,
    index: usize,
    block: ControlBlock,
    /// Its host's clock minus the simulation's.
    clock_offset: Nanos,
    memory: BridgeMemory,
    process: Option<RunningProcess>,
    failsafe: Option<DeviceCycle>,
    pub device: DeviceMock,
    pub stopped_until: Nanos,
    pub dead_until: Nanos,
    /// When its thread last ran, and when it last found the link down.
    pub ran_at: Nanos,
    pub link_lost_at: Option<Nanos>,
}

impl<'a> SimulatedBridge<'a> {
    pub fn new(
        mapping: &'a Mapping,
        index: usize,
        block: ControlBlock,
        clock_offset: Nanos,
    ) -> Self {
        Self {
            mapping,
            index,
            block,
            clock_offset,
            memory: BridgeMemory::create(&mapping.bridges[index], &RigSnapshot::default()).unwrap(),
            process: None,
            failsafe: None,
            device: DeviceMock::default(),
            stopped_until: 0,
            dead_until: 0,
            ran_at: 0,
            link_lost_at: None,
        }
    }

    pub fn is_alive(&self) -> bool {
        self.process.is_some()
    }

    pub fn is_stopped(&self) -> bool {
        self.is_alive() && self.device.now < self.stopped_until
    }

    pub fn trip_count(&self) -> u64 {
        self.process.as_ref().map_or(0, |process| process.cycle.safety.trip_count())
    }

    pub fn kill(&mut self, until: Nanos) {
        self.process = None;
        self.dead_until = until;
    }

    fn start_process(&mut self) {
        let bridge = &self.mapping.bridges[self.index];
        let record_indices = Vec::from_iter(0..self.mapping.bridges.len());
        let is_restart = self.memory.register_start();
        let attachments = Attachments {
            rig_link: Some(RigLink::new(
                self.block.clone(),
                self.mapping,
                self.index,
                &record_indices,
                is_restart,
            )),
            output_log: Some(OutputLog::new(bridge, self.memory.clone(), Sender::Bridge)),
        };
        let (mut cycle, channels) = DeviceCycle::new(bridge, Box::new(()), attachments);
        cycle.open_link();
        self.stopped_until = 0;
        self.device.input_queue.clear();
        self.process = Some(RunningProcess {
            cycle,
            channels,
            frame: Frame::new(bridge),
            is_link_up: true,
            deadline: 0,
        });
        self.send_command(Command::Start);
    }

    /// What the bridge's frame thread does. A stopped process does nothing.
    pub fn send_command(&mut self, command: Command) {
        let (now, is_stopped) = (self.device.now + self.clock_offset, self.is_stopped());
        if let Some(process) = self.process.as_mut().filter(|_| !is_stopped) {
            process.channels.commands.try_send((command, now)).unwrap();
            process.deadline = 0;
        }
    }

    /// Ends a frame in which the outputs got `value`. With `is_lost` they have none any more.
    pub fn commit_frame(&mut self, value: Option<f64>, is_lost: bool) {
        let now = self.device.now + self.clock_offset;
        let Some(process) = &mut self.process else { return };
        if let Some(value) = value {
            process.frame.demands.fill(Demand { value: value.into(), at: now });
        } else if is_lost {
            process.frame.demands.fill(Demand::default());
        }
        process.frame.at = now;
        process.channels.frames.write(process.frame.clone());
        process.deadline = 0;
    }

    /// Runs whichever threads are due at this tick.
    pub fn run_threads(&mut self) {
        let now = self.device.now + self.clock_offset;
        if !self.is_alive()
            && self.failsafe.is_none()
            && self.device.now >= self.dead_until
            && self.device.is_plugged_in()
        {
            self.start_process();
        }
        if !self.is_stopped() {
            self.run_device_thread(now);
        }
        self.run_failsafe(now);
    }

    pub fn discard_events(&self) {
        self.memory.take_events();
    }

    fn run_device_thread(&mut self, now: Nanos) {
        let Some(process) = &mut self.process else { return };
        let is_plugged_in = self.device.is_plugged_in();
        let mut cycle_count = 0;
        while now >= process.deadline
            || !self.device.input_queue.is_empty()
            || process.is_link_up != is_plugged_in
        {
            cycle_count += 1;
            assert!(cycle_count < 10, "the device's thread never sleeps");
            self.ran_at = self.device.now;
            if process.is_link_up && !is_plugged_in {
                process.cycle.fail_link(&io::Error::other("unplugged"), true);
            }
            process.cycle.evaluate(now, false);
            if !is_plugged_in {
                self.link_lost_at = Some(self.device.now);
                self.device.input_queue.clear();
            } else if !process.is_link_up {
                process.cycle.open_link();
                process.cycle.evaluate(now, false);
            }
            process.is_link_up = is_plugged_in;
            if is_plugged_in {
                process.cycle.send_frames(&mut self.device, now).unwrap();
                process.cycle.receive_frames(&mut self.device, now).unwrap();
            }
            process.cycle.update_status(now);
            process.deadline = process.cycle.get_deadline(now);
        }
    }

    /// What the watchdog of `pacer run` does.
    fn run_failsafe(&mut self, now: Nanos) {
        let record = self.block.bridge_record(self.index);
        let heartbeat_deadline = record.heartbeat_deadline.load(Relaxed);
        if !self.is_alive() {
            record.expire_inputs();
        }
        if self.failsafe.is_none()
            && heartbeat_deadline != 0
            && (now >= heartbeat_deadline || !self.is_alive())
        {
            self.memory.set_taken_over(true);
            let mut cycle =
                create_failsafe_cycle(&self.mapping.bridges[self.index], Some(&self.memory), now);
            cycle.open_link();
            self.failsafe = Some(cycle);
        }
        self.failsafe.take_if(|cycle| cycle.is_superseded());
        let Some(cycle) = &mut self.failsafe else { return };
        if !self.device.is_plugged_in() {
            return self.memory.set_skips_ramps(true);
        }
        cycle.evaluate(now, true);
        if cycle.safety.is_safe() {
            cycle.open_link();
        }
        cycle.send_frames(&mut self.device, now).unwrap();
        if cycle.safety.is_safe() {
            self.failsafe = None;
            self.memory.set_skips_ramps(false);
            record.heartbeat_deadline.store(0, Relaxed);
        }
    }
}
